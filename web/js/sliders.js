// One slider for each knob. A slider moves between the stops that the server chose for it.

import { div, el, fill } from "./dom.js";

/** @import { Changes, Knob } from "./types.js" */

/** The rest are folded away, so that the map stays in sight. */
const MOST_UNFOLDED = 7;
/** A longer value gets a line of its own. */
const MOST_LETTERS = 6;

/**
 * The value that a knob has under some changes.
 * @param {Knob} knob
 * @param {Changes} changes
 */
export function valueOf(knob, changes) {
  return changes.find(([key]) => key === knob.key)?.[1] ?? knob.value;
}

/**
 * The changes with one knob moved. At its own value it is no change.
 * @param {Changes} changes
 * @param {Knob} knob
 * @param {string} value
 * @returns {Changes}
 */
export function moved(changes, knob, value) {
  const others = changes.filter(([key]) => key !== knob.key);
  return value === knob.value ? others : [...others, [knob.key, value]];
}

/**
 * @param {Knob} knob
 * @param {string} value
 */
export function textOf(knob, value) {
  return knob.stops.find((stop) => stop.value === value)?.text ?? value;
}

export class Sliders {
  #root;
  #onMove;
  #reset;
  /** @type {{ knob: Knob, row: HTMLElement, input: HTMLInputElement, output: HTMLElement }[]} */
  #sliders = [];

  /**
   * @param {HTMLElement} root
   * @param {(knob: Knob, value: string) => void} onMove
   * @param {() => void} onReset
   */
  constructor(root, onMove, onReset) {
    this.#root = root;
    this.#onMove = onMove;
    this.#reset = el("button", { class: "quiet", onclick: onReset }, "Reset");
  }

  /** @param {Knob[]} knobs */
  load(knobs) {
    this.#sliders = knobs.map((knob, index) => {
      const id = `slider-${index}`;
      const input = el("input", { id, type: "range", name: knob.key, max: knob.stops.length - 1 });
      input.addEventListener("input", () => {
        this.#onMove(knob, knob.stops[input.valueAsNumber].value);
      });
      const output = el("output", { for: id, "aria-hidden": "true" });
      const row = div("slider", el("label", { for: id }, knob.label), input, output);
      row.title = knob.key;
      row.classList.toggle(
        "wordy",
        knob.stops.some(({ text }) => text.length > MOST_LETTERS),
      );
      return { knob, row, input, output };
    });
    const rows = this.#sliders.map((slider) => slider.row);
    const folded = rows.splice(MOST_UNFOLDED);
    fill(
      this.#root,
      div("section-title", el("h3", {}, "Settings"), this.#reset),
      ...rows,
      folded.length > 0 && el("details", {}, el("summary", {}, "More settings"), ...folded),
    );
  }

  /** @param {Changes} changes */
  show(changes) {
    for (const { knob, row, input, output } of this.#sliders) {
      const value = valueOf(knob, changes);
      const stop = knob.stops.findIndex((stop) => stop.value === value);
      if (stop >= 0) input.valueAsNumber = stop;
      output.textContent = input.ariaValueText = textOf(knob, value);
      row.classList.toggle("changed", value !== knob.value);
    }
  }
}
