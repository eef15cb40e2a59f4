// How the run ended and its main figures, each beside the pinned run's.

import { div, el, fill } from "./dom.js";
import { bytes, capital, most, percent, plural, seconds } from "./format.js";

/** @import { Result, Run } from "./types.js" */
/** @typedef {{ name: string, of: (result: Result) => number, text: (value: number) => string, partial?: true, noise?: number }} Figure
 * A `partial` figure counts only tasks that succeeded, so it would flatter a job that failed.
 */

/** A smaller change than this is not called better or worse. */
const NOISE = 0.02;
/** The model's error, within which two runtimes tie. */
const RUNTIME_NOISE = 0.1;

/** @type {Figure[]} */
const FIGURES = [
  { name: "Run time", of: (result) => result.runtime_s, text: seconds, noise: RUNTIME_NOISE },
  {
    name: "Spilled to disk",
    partial: true,
    of: (result) => result.totals.disk_spill_bytes,
    text: (size) => (size ? bytes(size) : "none"),
  },
  {
    name: "Slowest task",
    partial: true,
    of: (result) => most(result.stages.map((stage) => stage.max_task_time_s)),
    text: seconds,
  },
  {
    name: "Time in GC",
    partial: true,
    of: ({ totals }) => Math.round((100 * totals.gc_time_s) / (totals.task_time_s || 1)) / 100,
    text: percent,
  },
  { name: "Peak resident", of: (result) => result.totals.peak_executor_rss_bytes, text: bytes },
];

/** @param {Run} run */
function outcome({ result, failure_labels: labels }) {
  if (!result) return { mood: "failed", text: "Never starts", detail: "" };
  const { failed_tasks: retries, disk_spill_bytes: spill } = result.totals;
  if (result.failure) {
    const detail = `the job fails after ${seconds(result.runtime_s)}`;
    return { mood: "failed", text: capital(labels[result.failure.kind]), detail };
  }
  if (retries) {
    const detail = plural(retries, "failed task");
    return { mood: "strained", text: "Succeeds on retry", detail };
  }
  const detail = result.marginal.length ? "close to a limit" : "";
  return spill
    ? { mood: "strained", text: "Succeeds, spilling", detail }
    : { mood: "", text: "Succeeds", detail };
}

/**
 * @param {Figure} figure
 * @param {Result} result
 * @param {Result | null} pinned
 */
function figureCell({ name, of, text, partial, noise = NOISE }, result, pinned) {
  /** @param {Result} result */
  const shown = (result) => (partial && result.failure ? "–" : text(of(result)));
  const cell = div("", el("dt", {}, name), el("dd", { class: "figure" }, shown(result)));
  if (!pinned) return cell;
  const change = (of(result) - of(pinned)) / (of(pinned) || 1e-9);
  // A failed run's figures stop early, so they are neither better nor worse.
  const judged = !result.failure && !pinned.failure && Math.abs(change) > noise;
  const [mood, arrow] = !judged ? ["", ""] : change < 0 ? ["better", "▼ "] : ["worse", "▲ "];
  cell.append(el("dd", { class: `was ${mood}` }, `${arrow}was ${shown(pinned)}`));
  return cell;
}

export class Verdict {
  #outcome = el("div", { role: "status" });
  #figures = el("dl");
  #pin;

  /**
   * @param {HTMLElement} root
   * @param {() => void} onPin
   */
  constructor(root, onPin) {
    const title = "Keep this run to compare with the next (P)";
    this.#pin = el("button", { id: "pin", title, onclick: onPin });
    root.append(this.#outcome, this.#figures, this.#pin);
  }

  /**
   * @param {Run} run
   * @param {Run | null} pinned
   * @param {boolean} canPin
   */
  show(run, pinned, canPin) {
    const { mood, text, detail } = outcome(run);
    const was = pinned && `was: ${outcome(pinned).text}`;
    this.#outcome.className = `outcome ${mood}`;
    fill(this.#outcome, el("b", {}, text), el("small", {}, was ?? detail));
    const { result } = run;
    const cells = result ? FIGURES.map((f) => figureCell(f, result, pinned?.result ?? null)) : [];
    fill(this.#figures, ...cells);
    this.#pin.hidden = !canPin;
    this.#pin.textContent = pinned ? "Unpin" : "Pin";
  }
}
