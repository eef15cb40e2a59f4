// Everything that follows the playhead: the executor, its lanes, the reason and the timeline.

import { fill, find, findAs, inline, place } from "./dom.js";
import { Executor } from "./executor.js";
import { showFailure, showRefusal } from "./failure.js";
import { most, seconds } from "./format.js";
import { Lanes } from "./lanes.js";
import { emptyMemory, residentParts, total } from "./ledgers.js";
import { Player } from "./player.js";
import { drawTimeline } from "./timeline.js";

/** @import { Failure, Run } from "./types.js" */

const SPEEDS = [1, 2, 4, 0.5];

/** The parts of the picture that each of a lesson's topics needs. @type {Record<string, string>} */
const TOPICS = {
  container: "node resident",
  pool: "tasks spill",
  storage: "tasks spill",
  spill: "tasks spill heap",
  fetch: "tasks fetch resident",
  heap: "tasks spill heap",
  resident: "tasks fetch heap resident",
  driver: "driver",
  everything: "tasks spill fetch heap resident",
};

/** The part in which each failure shows, whatever the topic. @type {Record<string, string>} */
const FAILING_PARTS = {
  heap_oom: "heap",
  container_killed: "resident",
  direct_oom: "resident fetch",
  python_oom: "resident",
  driver_oom: "driver",
  result_too_large: "driver",
};

/** @param {Run} run */
function failures({ result }) {
  return result ? [...result.retried, ...(result.failure ? [result.failure] : [])] : [];
}

/**
 * The failure to explain at a moment. One that is not this executor's shows at the end.
 * @param {Run} run
 * @param {number} index
 * @returns {Failure | undefined}
 */
function failureAt(run, index) {
  const moment = run.moments[index];
  const last = index >= run.moments.length - 1;
  if (last && run.result?.failure) return run.result.failure;
  /** @param {Failure} failure */
  const distance = (failure) => Math.abs(failure.time_s - moment.time_s);
  const alike = failures(run).filter((failure) => failure.kind === moment?.failure);
  return alike.sort((a, b) => distance(a) - distance(b))[0];
}

export class Theatre {
  player = new Player(() => this.#draw());
  #executor = new Executor(find("#executor"));
  #lanes = new Lanes(find("#lanes"));
  #scrubber = findAs("#scrubber", HTMLInputElement);
  /** @type {Run | null} */
  #run = null;
  /** The simulated seconds that the timeline covers. */
  #window = { start: 0, span: 1 };
  #drawn = -1;
  #onRest;

  /** @param {() => void} onRest Called whenever the playhead stops somewhere. */
  constructor(onRest) {
    const { player } = this;
    this.#onRest = onRest;
    find("#play").onclick = () => player.toggle();
    find("#back").onclick = () => player.show(player.index - 1);
    find("#forward").onclick = () => player.show(player.index + 1);
    find("#speed").onclick = () => {
      player.speed = SPEEDS[(SPEEDS.indexOf(player.speed) + 1) % SPEEDS.length];
      find("#speed").textContent = `${player.speed}×`.replace("0.5", "½");
    };
    this.#scrubber.oninput = () =>
      player.seek(this.#window.start + this.#scrubber.valueAsNumber * this.#window.span);
  }

  /**
   * @param {Run} run
   * @param {Run | null} pinned
   * @param {string} topic
   * @param {number} leastScale Bytes, so that a container is seen to shrink and grow.
   * @param {number} index
   */
  load(run, pinned, topic, leastScale, index) {
    const failing = [run, pinned].flatMap((run) => (run ? failures(run) : []));
    const parts = [TOPICS[topic], ...failing.map(({ kind }) => FAILING_PARTS[kind])].join(" ");
    const withResident = parts.includes("resident");
    /** The picture leaves out what is outside the heap unless that matters. @param {Run} run */
    const extent = ({ layout, moments }) =>
      withResident || layout.off_heap_bytes
        ? [layout.container_bytes, ...moments.map(({ memory }) => total(residentParts(memory)))]
        : [layout.jvm.heap_bytes, ...moments.map(({ memory }) => memory.live_heap_bytes)];
    find("main").dataset.parts = parts;
    this.#run = run;
    this.#drawn = -1;
    this.#executor.load(run, most([leastScale, ...extent(run), ...extent(pinned ?? run)]));
    this.#lanes.load(run);
    this.#window = drawTimeline(find("#timeline .plot"), run, pinned, withResident);
    this.player.load(run.moments, index);
  }

  /** Plays the stage that leads up to the run's highlight, and rests there. */
  playToHighlight() {
    if (!this.#run || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const { moments, highlight } = this.#run;
    const stage = moments.slice(0, highlight + 1).findLast((moment) => moment.task)?.task?.stage;
    this.player.show(moments.findIndex((moment) => moment.task?.stage === stage));
    this.player.play(highlight);
  }

  #draw() {
    const { index, time, playing } = this.player;
    const run = this.#run;
    if (!run) return;
    const share = Math.max(0, time - this.#window.start) / this.#window.span;
    this.#scrubber.valueAsNumber = share;
    place(find(".playhead"), share);
    const task = run.moments[index]?.task;
    const who = task ? `, task ${task.index}` : "";
    find("#reason time").textContent = run.moments.length ? seconds(time) + who : "";
    find("#play").ariaLabel = playing ? "Pause" : "Play";
    if (index !== this.#drawn) this.#drawMoment(run, index);
    if (index !== this.#drawn || !playing) this.#narrate(run, index, playing);
    this.#drawn = index;
    if (!playing) this.#onRest();
  }

  /**
   * @param {Run} run
   * @param {number} index
   */
  #drawMoment(run, index) {
    const failure = failureAt(run, index);
    const card = find("#failure");
    card.hidden = !failure && !run.refusal;
    if (run.refusal) showRefusal(card, run.refusal);
    if (failure) showFailure(card, run.failure_labels[failure.kind], failure);
    const moment = run.moments[index];
    this.#executor.show(run, moment?.memory ?? emptyMemory(run.layout), moment?.failure ?? null);
    this.#lanes.show(run, index);
  }

  /**
   * @param {Run} run
   * @param {number} index
   * @param {boolean} playing
   */
  #narrate(run, index, playing) {
    const moment = run.moments[index];
    const line = find("#reason");
    line.classList.toggle("failed", Boolean(moment?.failure));
    // A screen reader could not keep up with playback.
    line.ariaLive = playing ? "off" : "polite";
    fill(find("#reason span"), ...inline(moment?.reason ?? ""));
    this.#scrubber.ariaValueText = `${seconds(this.player.time)}, event ${index + 1} of ${run.moments.length}`;
  }
}
