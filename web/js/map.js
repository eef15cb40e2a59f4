// The crossover map: the outcome over two knobs, with the present settings marked on it.

import { div, el, fill } from "./dom.js";
import { seconds } from "./format.js";
import { textOf, valueOf } from "./sliders.js";

/** @import { Changes, Knob, OutcomeMap } from "./types.js" */

const COLUMNS = 8;
const ROWS = 6;

/**
 * Up to `count` of a knob's values, evenly spread, with the present one in place of its nearest.
 * @param {Knob} knob
 * @param {string} present
 * @param {number} count
 */
function sample(knob, present, count) {
  const last = knob.stops.length - 1;
  const length = Math.min(count, last + 1);
  const picks = Array.from({ length }, (_, at) => Math.round((at * last) / (length - 1 || 1)));
  const here = knob.stops.findIndex((stop) => stop.value === present);
  if (here >= 0) {
    const distances = picks.map((pick) => Math.abs(pick - here));
    picks[distances.indexOf(Math.min(...distances))] = here;
  }
  return picks.map((pick) => knob.stops[pick].value);
}

/**
 * The values across and up that the map of these knobs has.
 * @param {Knob[]} knobs
 * @param {Changes} changes
 */
export function axesOf(knobs, changes) {
  return knobs.map((knob, axis) => ({
    key: knob.key,
    values: sample(knob, valueOf(knob, changes), axis ? ROWS : COLUMNS),
  }));
}

export class CrossoverMap {
  #root;
  #onGo;
  #selects = ["Across", "Up"].map((name) => el("select", { "aria-label": name }));
  #grid = el("div", { class: "grid", role: "group", "aria-label": "Outcomes" });
  #legend = div("legend");
  /** @type {HTMLButtonElement[]} */
  #cells = [];
  #columns = 1;

  /**
   * @param {HTMLElement} root
   * @param {(values: string[]) => void} onGo
   * @param {(axis: number, key: string) => void} onAxis
   */
  constructor(root, onGo, onAxis) {
    this.#root = root;
    this.#onGo = onGo;
    this.#selects.forEach((select, axis) => {
      select.addEventListener("change", () => onAxis(axis, select.value));
    });
    this.#grid.addEventListener("keydown", (event) => this.#move(event));
    root.append(
      div("section-title", el("h3", {}, "Crossover map")),
      div("axes", "↑", this.#selects[1], "→", this.#selects[0]),
      this.#grid,
      this.#legend,
    );
  }

  /** Arrow keys move over the cells. @param {KeyboardEvent} event */
  #move(event) {
    /** @type {Record<string, number>} */
    const strides = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -this.#columns,
      ArrowDown: this.#columns,
    };
    if (!(event.key in strides)) return;
    event.preventDefault();
    const from = this.#cells.findIndex((cell) => cell === event.target);
    this.#cells[from + strides[event.key]]?.focus();
  }

  /**
   * @param {Knob[]} knobs All that can be axes.
   * @param {Knob[]} chosen
   */
  offer(knobs, chosen) {
    this.#selects.forEach((select, axis) => {
      fill(select, ...knobs.map((knob) => el("option", { value: knob.key }, knob.label)));
      select.hidden = axis >= chosen.length;
      select.value = chosen[axis]?.key ?? "";
    });
  }

  /** @param {boolean} busy */
  set busy(busy) {
    this.#root.ariaBusy = String(busy);
  }

  /** @param {string} reason Why there is no map. */
  clear(reason) {
    fill(this.#grid);
    fill(this.#legend, reason);
  }

  /**
   * @param {Knob[]} knobs The one or two axes.
   * @param {OutcomeMap} map
   * @param {Changes} changes
   */
  show(knobs, map, changes) {
    const [across, up = [""]] = map.axes.map((axis) => axis.values.map(({ text }) => text));
    const times = map.cells.map((cell) => cell.runtime_s ?? Infinity);
    const fastest = map.cells[times.indexOf(Math.min(...times))];
    const focused = this.#cells.findIndex((cell) => cell === document.activeElement);
    this.#columns = across.length;
    this.#cells = [];
    const rows = up.map((y, row) => {
      const cells = across.map((x, column) => {
        const values = [x, y].slice(0, knobs.length);
        const outcome = map.cells[row * across.length + column];
        return this.#cell(knobs, values, outcome, outcome === fastest, changes);
      });
      this.#cells.unshift(...cells);
      return [el("span", { class: "y" }, knobs[1] && textOf(knobs[1], y)), ...cells];
    });
    const ticks = across.map((x) => el("span", {}, textOf(knobs[0], x)));
    this.#grid.style.setProperty("--columns", String(across.length));
    fill(this.#grid, ...rows.reverse().flat(), el("span"), ...ticks);
    (this.#cells.find((cell) => cell.ariaCurrent) ?? this.#cells[0]).tabIndex = 0;
    this.#cells[focused]?.focus();

    const kinds = new Map(map.cells.map((cell) => [cell.label, cell.color]));
    const keys = [...kinds].map(([label, colour]) => {
      const swatch = el("i");
      swatch.style.background = colour;
      return el("span", {}, swatch, label);
    });
    const here = el("span", {}, el("i", { class: "here" }), "you are here");
    fill(this.#legend, here, ...keys, fastest.runtime_s !== null && el("span", {}, "★ fastest"));
  }

  /**
   * @param {Knob[]} knobs
   * @param {string[]} values
   * @param {OutcomeMap["cells"][number]} outcome
   * @param {boolean} isFastest
   * @param {Changes} changes
   */
  #cell(knobs, values, outcome, isFastest, changes) {
    const time = outcome.runtime_s;
    const where = knobs.map((knob, axis) => `${knob.label} ${textOf(knob, values[axis])}`);
    const title = `${where.join(", ")}: ${outcome.label}${time === null ? "" : `, ${seconds(time)}`}`;
    const here = knobs.every((knob, axis) => valueOf(knob, changes) === values[axis]);
    const cell = el(
      "button",
      {
        title,
        class: time === null && "failed",
        "aria-label": title,
        "aria-current": here && "location",
        tabindex: -1,
        onclick: () => this.#onGo(values),
      },
      // Failure is marked as well as coloured, for those who cannot tell the colours apart.
      time === null ? "✕" : isFastest && "★",
    );
    cell.style.background = outcome.color;
    return cell;
  }
}
