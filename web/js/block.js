// One labelled, coloured stretch of memory. Blocks are kept and moved, so that they animate.

import { el, place } from "./dom.js";
import { bytes } from "./format.js";

export class Block {
  #label = el("b");
  #size = el("small");
  #meaning;

  /**
   * @param {HTMLElement} parent
   * @param {string} kind Its classes.
   * @param {string} [meaning] Shown on hover.
   */
  constructor(parent, kind, meaning = "") {
    const text = el("span", {}, this.#label, " ", this.#size);
    this.element = el("div", { class: `block ${kind}` }, text);
    this.#meaning = meaning;
    parent.append(this.element);
  }

  /**
   * @param {string} label
   * @param {number} start In bytes from the parent's left edge.
   * @param {number} size
   * @param {number} scale The bytes that the parent's whole width stands for.
   * @returns {number} Where the next block starts.
   */
  set(label, start, size, scale) {
    place(this.element, start / (scale || 1), size / (scale || 1));
    this.#label.textContent = label;
    this.#size.textContent = bytes(size);
    this.element.title = `${label} ${bytes(size)}\n${this.#meaning}`.trim();
    this.element.classList.toggle("empty", size <= 0);
    this.element.style.setProperty("--letters", String(label.length));
    return start + size;
  }
}
