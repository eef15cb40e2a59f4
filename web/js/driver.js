// The driver: its heap by holder, its results against their limit, and its story.

import { Ledger } from "./bar.js";
import { el, fill } from "./dom.js";
import { bytes, most, seconds, sum } from "./format.js";

/** @import { Part } from "./ledgers.js" */
/** @import { Driver, DriverMoment } from "./types.js" */

/**
 * @param {Driver} driver
 * @param {DriverMoment["memory"]} memory
 * @returns {Part[]}
 */
export function driverParts({ holdings }, memory) {
  const rest = Math.max(0, memory.live_heap_bytes - sum(memory.held_bytes));
  const held = holdings.map(([name, label], at) => ({
    kind: `holding ${name}`,
    label,
    bytes: memory.held_bytes[at],
  }));
  return [{ kind: "base", label: "Spark itself", bytes: rest }, ...held];
}

export class DriverView {
  #heap = new Ledger("driver", "Driver’s heap");
  #results = new Ledger("driver", "Results sent");
  #legend = el("p", { class: "holders" });
  #story = el("ol", { class: "story", tabindex: 0, "aria-label": "The driver’s story" });
  #scales = { heap: 1, results: 1 };

  /** @param {HTMLElement} root */
  constructor(root) {
    root.append(this.#heap.element, this.#legend, this.#results.element, this.#story);
  }

  /** @param {Driver} driver */
  load(driver) {
    const memories = driver.moments.map((moment) => moment.memory);
    this.#scales = {
      heap: most([driver.heap_bytes, ...memories.map((memory) => memory.live_heap_bytes)]),
      results: most([
        driver.result_limit_bytes ?? 1,
        ...memories.map((memory) => memory.result_bytes),
      ]),
    };
    const line = (/** @type {DriverMoment} */ { time_s, stage, reason }) =>
      el("li", {}, el("time", {}, `${seconds(time_s)}, stage ${stage}`), el("span", {}, reason));
    fill(this.#story, ...driver.story.map(line));
    this.#story.scrollTop = this.#story.scrollHeight;
  }

  /**
   * @param {Driver} driver
   * @param {number} index
   */
  show(driver, index) {
    const { memory, failure, time_s: now } = driver.moments[index];
    const parts = driverParts(driver, memory);
    const heapLimit = { bytes: driver.heap_bytes, label: "driver OOM" };
    this.#heap.show(parts, heapLimit, this.#scales.heap, failure === "driver_oom");
    const results = [
      { kind: "holding results", label: "this stage’s", bytes: memory.result_bytes },
    ];
    const limit = driver.result_limit_bytes
      ? { bytes: driver.result_limit_bytes, label: "maxResultSize" }
      : null;
    this.#results.show(results, limit, this.#scales.results, failure === "result_too_large");
    const key = (/** @type {Part} */ part) =>
      el("span", {}, el("i", { class: part.kind }), `${part.label} ${bytes(part.bytes)}`);
    fill(this.#legend, ...parts.filter((part) => part.bytes > 0).map(key));
    driver.story.forEach((line, at) =>
      this.#story.children[at].classList.toggle("later", line.time_s > now),
    );
  }
}
