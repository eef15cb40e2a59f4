// The row of lessons in the header, and the ways to the course's end and to the sandbox.

import { el } from "./dom.js";
import { forGood } from "./keeping.js";
import { ENDING, SANDBOX } from "./state.js";

/** @import { Start } from "./types.js" */

/** The ids of the lessons whose challenge was solved. @returns {string[]} */
export const solved = () => forGood.get("solved", []);

export class Nav {
  #places;
  #buttons;
  #here = -1;

  /**
   * @param {HTMLElement} root
   * @param {Start} start
   * @param {(place: string) => void} onGo
   */
  constructor(root, { lessons }, onGo) {
    this.#places = [...lessons.map((lesson) => lesson.id), ENDING, SANDBOX];
    this.#buttons = [
      ...lessons.map(({ title }, index) => {
        const name = `Lesson ${index + 1}: ${title}`;
        return el("button", { title: name, "aria-label": name }, String(index + 1));
      }),
      el("button", { title: "The end of the course" }, "End"),
      el("button", { class: "sandbox" }, "Sandbox"),
    ];
    this.#buttons.forEach((button, index) => {
      button.onclick = () => index !== this.#here && onGo(this.#places[index]);
    });
    root.append(el("span", {}, "Lesson"), ...this.#buttons);
    this.#tick();
  }

  /** @param {string | null} place */
  show(place) {
    this.#here = this.#places.indexOf(place ?? "");
    this.#buttons.forEach((button, index) => {
      button.ariaCurrent = index === this.#here ? "page" : null;
    });
  }

  /** @param {number} by */
  move(by) {
    this.#buttons[this.#here + by]?.click();
  }

  /** @param {string} lesson */
  markSolved(lesson) {
    forGood.set("solved", [...new Set([...solved(), lesson])]);
    this.#tick();
  }

  #tick() {
    for (const id of solved()) this.#buttons[this.#places.indexOf(id)]?.classList.add("won");
  }
}
