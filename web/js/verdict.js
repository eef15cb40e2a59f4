// How the run ended and its main figures, each beside the pinned run's.

import { div, el, fill } from "./dom.js";
import { bytes, capital, most, percent, seconds } from "./format.js";

/** @import { Prospect, Result, Run, SightLine } from "./types.js" */
/** @typedef {{ name: string, of: (run: Run, result: Result) => [number, string], partial?: true, noise?: number }} Figure
 * It gives an amount and its text. A `partial` figure counts only tasks that succeeded, so it would flatter a job that failed.
 */

/** A smaller change than this gets no arrow. */
const NOISE = 0.02;
/** The model's error, within which two runtimes tie. */
const RUNTIME_NOISE = 0.1;

/** @param {number} amount @param {(amount: number) => string} text @returns {[number, string]} */
const as = (amount, text) => [amount, text(amount)];

/** @type {Figure[]} */
const FIGURES = [
  { name: "Run time", of: (_, result) => as(result.runtime_s, seconds), noise: RUNTIME_NOISE },
  { name: "Cost", partial: true, of: (run) => run.headline.cost ?? [0, "–"], noise: RUNTIME_NOISE },
  {
    name: "Spilled to disk",
    partial: true,
    of: (_, { totals }) => as(totals.disk_spill_bytes, (size) => (size ? bytes(size) : "none")),
  },
  {
    name: "Slowest task",
    partial: true,
    of: (_, { stages }) => as(most(stages.map((stage) => stage.max_task_time_s)), seconds),
  },
  {
    name: "Time in GC",
    partial: true,
    of: (_, { totals }) =>
      as(Math.round((100 * totals.gc_time_s) / (totals.task_time_s || 1)) / 100, percent),
  },
  { name: "Peak resident", of: (_, { totals }) => as(totals.peak_executor_rss_bytes, bytes) },
];

/**
 * @param {Figure} figure
 * @param {Run} run
 * @param {Run | null} pinned
 */
function figureCell({ name, of, partial, noise = NOISE }, run, pinned) {
  const [now, was] = [run, pinned].map((run) => {
    if (!run?.result) return null;
    const [[amount, text], failed] = [of(run, run.result), Boolean(run.result.failure)];
    return { amount, failed, text: partial && failed ? "–" : text };
  });
  if (!now) return null;
  const [figure, unit] = now.text.split(/ (?=\w+-hours$)/);
  const cell = div(
    "",
    el("dt", {}, unit ? `${name}, ${unit}` : name),
    el("dd", { class: "figure" }, figure),
  );
  if (!was) return cell;
  const change = (now.amount - was.amount) / (was.amount || 1e-9);
  // A failed run's figures stop early, so they are neither better nor worse.
  const judged = !now.failed && !was.failed && Math.abs(change) > noise;
  const [mood, arrow] = !judged ? ["", ""] : change < 0 ? ["better", "▼ "] : ["worse", "▲ "];
  const before = unit ? was.text.replace(` ${unit}`, "") : was.text;
  cell.append(el("dd", { class: `was ${mood}` }, `${arrow}was ${before}`));
  return cell;
}

/** @param {Run["unpinned"]} differences */
function pinnedSettings(differences) {
  const parts = differences.map(({ label, was, now }) => `${label} ${was} (now ${now})`);
  return parts.join(", ") || "the same settings";
}

/** How well the log shows each limit, with the reasons folded away. @param {SightLine[]} lines */
function sightOf(lines) {
  const chips = lines.map(({ ledger, sight }) =>
    el("span", { class: sight }, `${ledger}: ${sight}`),
  );
  const reasons = lines.map(({ ledger, sight, text }) =>
    el("p", {}, el("b", {}, `${capital(ledger)}: ${sight}. `), text),
  );
  return [el("summary", {}, "What the log shows ", ...chips), ...reasons];
}

export class Verdict {
  /** Whether the run on screen has yet to be tried on other seeds and across its unknowns. */
  awaitsProspect = false;
  #outcome = el("div", { role: "status" });
  #figures = el("dl");
  #prospect = el("p", { class: "prospect" });
  #pinned = el("p", { class: "pinned" });
  #sight = el("details", { class: "sight", hidden: true });
  #pin;
  #own = { mood: "", text: "", detail: "", cluster: "" };
  /** @type {Prospect | null} */
  #known = null;

  /**
   * @param {HTMLElement} root
   * @param {() => void} onPin
   */
  constructor(root, onPin) {
    const title = "Keep this run to compare with the next (P)";
    this.#pin = el("button", { id: "pin", title, onclick: onPin });
    root.append(this.#outcome, this.#figures, this.#pin, this.#prospect, this.#pinned, this.#sight);
  }

  /**
   * @param {Run} run
   * @param {Run | null} pinned
   * @param {{ canPin: boolean, awaitsSeeds: boolean, isJudged: boolean }} how `isJudged` if the last prospect is still this job's.
   */
  show(run, pinned, { canPin, awaitsSeeds, isJudged }) {
    this.#own = run.headline;
    fill(this.#figures, ...FIGURES.map((figure) => figureCell(figure, run, pinned)));
    this.#pin.hidden = !canPin;
    this.#pin.textContent = pinned ? "Unpin" : "Pin";
    this.#pinned.hidden = !pinned;
    this.#pinned.textContent =
      pinned && `Pinned: ${pinned.headline.text}, with ${pinnedSettings(run.unpinned)}.`;
    this.#prospect.hidden = !awaitsSeeds;
    if (!awaitsSeeds) this.#sight.hidden = true;
    this.#known = isJudged ? this.#known : null;
    this.#draw();
  }

  /** @param {Prospect} prospect */
  add(prospect) {
    this.#known = prospect;
    this.#draw();
  }

  /** One good seed is not yet green. */
  #draw() {
    const [{ mood, text, detail, cluster }, prospect] = [this.#own, this.#known];
    this.awaitsProspect = !this.#prospect.hidden && !prospect;
    const pending = this.awaitsProspect && mood === "good" ? "" : mood;
    this.#outcome.className = `outcome ${prospect?.mood ?? pending}`;
    fill(
      this.#outcome,
      el("small", {}, "Simulated"),
      el("b", {}, text),
      el("small", {}, prospect?.doubt ?? detail),
    );
    this.#prospect.ariaBusy = String(this.awaitsProspect);
    this.#prospect.textContent = `${prospect?.text ?? "Simulating more runs…"} ${cluster}`.trim();
    // It stays while the next is awaited, so that nothing below it jumps.
    if (!prospect) return;
    this.#sight.hidden = !prospect.sight.length;
    fill(this.#sight, ...sightOf(prospect.sight));
  }
}
