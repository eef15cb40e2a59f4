// The executor's memory and tasks over time, under the scrubber.

import { el, fill, svg } from "./dom.js";
import { bytes, most, seconds } from "./format.js";
import { heapParts, residentParts, total } from "./ledgers.js";

/** @import { Moment, Run } from "./types.js" */

/** The plot's own units; it is stretched to fit. */
const WIDTH = 1000;
const MEMORY_HEIGHT = 72;
const TASKS_TOP = 77;
const HEIGHT = 100;

/**
 * When the run's executor starts, and for how long it lives. One that replaces another starts late.
 * @param {Run | null} run
 */
function lifetime(run) {
  const start = run?.moments[0]?.time_s ?? 0;
  return { start, span: (run?.moments.at(-1)?.time_s ?? 0) - start };
}

/**
 * @param {string} className
 * @param {number} left A share of the width.
 * @param {number} top In the plot's units.
 * @param {string} text
 */
function label(className, left, top, text) {
  const element = el("span", { class: className }, text);
  element.style.left = `${left * 100}%`;
  element.style.top = `${(top / HEIGHT) * 100}%`;
  return element;
}

/**
 * @param {HTMLElement} root
 * @param {Run} run
 * @param {Run | null} pinned Drawn as a dotted outline.
 * @param {boolean} withResident
 * @returns {{ start: number, span: number }} The seconds that the plot covers.
 */
export function drawTimeline(root, run, pinned, withResident) {
  const { start } = lifetime(run);
  const span = Math.max(lifetime(run).span, lifetime(pinned).span) || 1;
  /** @param {number} time */
  const share = (time) => (time - start) / span;
  /** @param {number} value */
  const clamp = (value) => Math.max(0, Math.min(1, value));
  const { layout, moments } = run;
  /** @param {Moment} moment */
  const live = (moment) => moment.memory.live_heap_bytes;
  /** @param {Moment} moment */
  const resident = (moment) => total(residentParts(moment.memory));
  const limits = [{ name: "heap", bytes: layout.jvm.max_memory_bytes }];
  if (withResident && run.enforced)
    limits.push({ name: "container", bytes: layout.container_bytes });
  const ceiling = most([
    ...limits.map((limit) => limit.bytes),
    ...moments.map(withResident ? resident : live),
    ...(pinned?.moments.map(live) ?? []),
  ]);
  /** @param {number} elapsed */
  const x = (elapsed) => ((elapsed / span) * WIDTH).toFixed(2);
  /** @param {number} size */
  const y = (size) => MEMORY_HEIGHT * (1 - size / ceiling);
  /**
   * @param {Moment[]} series
   * @param {(moment: Moment) => number} value
   */
  const steps = (series, value) =>
    `M0 ${MEMORY_HEIGHT}` +
    series
      .map((moment) => `H${x(moment.time_s - series[0].time_s)}V${y(value(moment)).toFixed(2)}`)
      .join("");

  // Each area is the sum of its part and those below, so the tallest is drawn first.
  const areas = ["execution", "storage", "untracked", "base"].map((kind, index) => {
    const outline = steps(moments, (moment) => total(heapParts(moment.memory).slice(0, index + 1)));
    return svg("path", { class: `area ${kind}`, d: `${outline}V${MEMORY_HEIGHT}z` });
  });
  const laneHeight = (HEIGHT - TASKS_TOP) / Math.max(layout.slots, 1);
  const tasks = run.tasks.map((task) =>
    svg("rect", {
      class: `task ${task.failed ? "failed" : task.spilled ? "spilled" : ""}`,
      x: x(task.start_s - start),
      width: x(task.end_s - task.start_s),
      y: TASKS_TOP + task.slot * laneHeight,
      height: laneHeight,
    }),
  );
  const stages = (run.result?.stages ?? []).map((stage, at, all) => {
    // Stages overlap when they run at once or are retried, and their names must not.
    const follows = all.filter(({ start_s }, other) => (start_s - stage.start_s || other - at) > 0);
    const end = follows.reduce((end, other) => Math.min(end, other.start_s), stage.end_s);
    const [left, right] = [stage.start_s, end].map((time) => clamp(share(time)));
    const writer = stage.writer ? ` (${stage.writer} writer)` : "";
    const element = label("stage-name", left, HEIGHT, stage.name + writer);
    element.style.width = `${(right - left) * 100}%`;
    return right - left > 0.08 && element;
  });
  const thinned = run.moments_seen > moments.length;
  const deaths = moments.filter((moment) => moment.failure);
  fill(
    root,
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      withResident &&
        svg("path", { class: "resident", d: `${steps(moments, resident)}V${MEMORY_HEIGHT}` }),
      ...areas.reverse(),
      pinned && svg("path", { class: "pinned", d: steps(pinned.moments, live) }),
      ...limits.map((limit) =>
        svg("path", { class: "ceiling", d: `M0 ${y(limit.bytes)}H${WIDTH}` }),
      ),
      svg("path", { class: "axis", d: `M0 ${MEMORY_HEIGHT}H${WIDTH}` }),
      ...tasks,
    ),
    ...limits.map(({ name, bytes: size }) =>
      label(`axis-name ${name}`, 0, y(size), `${name} ${bytes(size)}`),
    ),
    label("axis-name", 0, (TASKS_TOP + HEIGHT) / 2, "tasks"),
    label("axis-name", 0, HEIGHT + 9, `over ${seconds(span)}${thinned ? ", sampled" : ""}`),
    ...stages,
    ...deaths.map((moment) =>
      label(
        "death",
        share(moment.time_s),
        y((moment.failure === "container_killed" && withResident ? resident : live)(moment)),
        "✕",
      ),
    ),
  );
  return { start, span };
}
