// The crossover map: the outcome over two knobs, with the present settings marked on it.

import { div, el, fill } from "./dom.js";
import { seconds } from "./format.js";
import { textOf, valueOf } from "./sliders.js";

/** @import { Changes, Knob, OutcomeMap } from "./types.js" */

/**
 * @typedef {object} Actions
 * @property {(values: string[]) => void} go
 * @property {(axis: number, key: string) => void} chooseAxis
 * @property {() => void} draw
 * @property {() => void} cancel
 */

export class CrossoverMap {
  #root;
  #actions;
  #selects = ["Across", "Up"].map((name) => el("select", { "aria-label": name }));
  #grid = el("div", { class: "grid", role: "group", "aria-label": "Outcomes" });
  #legend = div("legend");
  /** @type {HTMLButtonElement[]} */
  #cells = [];
  #columns = 1;

  /**
   * @param {HTMLElement} root
   * @param {Actions} actions
   */
  constructor(root, actions) {
    this.#root = root;
    this.#actions = actions;
    this.#selects.forEach((select, axis) => {
      select.addEventListener("change", () => actions.chooseAxis(axis, select.value));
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

  /** @param {import("./dom.js").Child} reason Why there is no map. */
  clear(reason) {
    fill(this.#grid);
    fill(this.#legend, reason);
    if (reason) this.busy = false;
  }

  /** @param {string} label */
  offerToDraw(label) {
    this.clear(el("button", { class: "quiet", onclick: this.#actions.draw }, label));
  }

  /** @param {string} text */
  showProgress(text) {
    const told = this.#legend.querySelector("output");
    const cancel = el(
      "button",
      { class: "quiet", onclick: this.#actions.cancel },
      "Cancel the map",
    );
    if (told) told.textContent = text;
    else fill(this.#legend, el("output", {}, text), cancel);
  }

  /**
   * @param {Knob[]} knobs The one or two axes.
   * @param {OutcomeMap} map
   * @param {Changes} changes
   */
  show(knobs, map, changes) {
    const [across, up = [""]] = map.axes.map((axis) => axis.values.map(({ text }) => text));
    // Less data is always faster, and no choice.
    const isChoice = knobs.every(({ key }) => !/^(source|growth)\./.test(key));
    const safe = map.cells.filter((cell) => isChoice && cell.runtime_s !== null && !cell.marginal);
    const fastest = safe.toSorted((a, b) => Number(a.runtime_s) - Number(b.runtime_s)).at(0);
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
    const depends = el("span", {}, el("i", { class: "depends" }), "depends on an unknown");
    fill(
      this.#legend,
      here,
      ...keys,
      map.cells.some((cell) => cell.depends) && depends,
      map.cells.some((cell) => cell.marginal && !cell.depends) && el("span", {}, "! marginal"),
      fastest && el("span", {}, "★ fastest of the safe"),
    );
    this.busy = false;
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
    const doubt = outcome.depends
      ? " (depends on an unknown)"
      : outcome.marginal
        ? " (marginal)"
        : "";
    const title = `${where.join(", ")}: ${outcome.label}${doubt}${time === null ? "" : `, ${seconds(time)}`}`;
    const here = knobs.every((knob, axis) => valueOf(knob, changes) === values[axis]);
    const cell = el(
      "button",
      {
        title,
        class: `${time === null ? "failed" : ""} ${outcome.depends ? "depends" : ""}`,
        "aria-label": title,
        "aria-current": here && "location",
        tabindex: -1,
        onclick: () => this.#actions.go(values),
      },
      // Failure is marked as well as coloured, for those who cannot tell the colours apart.
      time === null ? "✕" : isFastest ? "★" : outcome.marginal && !outcome.depends && "!",
    );
    cell.style.backgroundColor = outcome.color;
    return cell;
  }
}
