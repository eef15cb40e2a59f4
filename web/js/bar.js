// The rows of a picture of memory, and the bar that fills towards a limit.

import { Block } from "./block.js";
import { div, el, fill, place } from "./dom.js";
import { bytes } from "./format.js";
import { total } from "./ledgers.js";

/** @import { Part } from "./ledgers.js" */

/**
 * A titled row of the picture.
 * @param {string} name The part's name in `data-parts`.
 * @param {string} title
 * @param {HTMLElement} note
 * @param {HTMLElement} track
 */
export function row(name, title, note, track) {
  return div(`row part-${name}`, div("row-title", el("b", {}, title), note), track);
}

/** A bar that fills towards the line at which something dies. */
export class Ledger {
  #note = el("small");
  #track = div("track");
  #room = div("room");
  #limit = div("limit");
  /** @type {Block[]} */
  #blocks = [];

  /**
   * @param {string} name
   * @param {string} title
   */
  constructor(name, title) {
    this.#track.append(this.#room, this.#limit);
    this.element = row(name, title, this.#note, this.#track);
    this.element.classList.add("ledger");
  }

  /**
   * @param {Part[]} parts
   * @param {{ bytes: number, label: string } | null} limit
   * @param {number} scale
   * @param {boolean} burst
   */
  show(parts, limit, scale, burst) {
    let start = 0;
    parts.forEach((part, index) => {
      this.#blocks[index] ??= new Block(this.#track, part.kind);
      start = this.#blocks[index].set(part.label, start, part.bytes, scale);
    });
    const used = bytes(total(parts));
    this.#note.textContent = limit ? `${used} of ${bytes(limit.bytes)}` : `${used}, no limit`;
    this.#limit.hidden = !limit;
    place(this.#room, 0, (limit?.bytes ?? scale) / scale);
    if (limit) {
      place(this.#limit, limit.bytes / scale);
      this.#limit.classList.toggle("early", limit.bytes < scale / 3);
      fill(this.#limit, el("span", {}, limit.label));
    }
    this.element.classList.toggle("burst", burst);
  }
}
