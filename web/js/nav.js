// The row of lessons in the header, and the way to the sandbox.

import { el } from "./dom.js";

/** @import { Job, Start } from "./types.js" */

export class Nav {
  /** The scenario that the sandbox last held. */
  sandbox;
  /** The lessons' ids, and then null for the sandbox. @type {(string | null)[]} */
  #places;
  #buttons;
  #here = 0;

  /**
   * @param {HTMLElement} root
   * @param {Start} start
   * @param {(lesson: string | null) => void} onGo
   */
  constructor(root, { lessons, scenario }, onGo) {
    this.sandbox = scenario ?? "";
    this.#places = [...lessons.map((lesson) => lesson.id), null];
    this.#buttons = [
      ...lessons.map(({ id, title }, index) => {
        const name = `Lesson ${index + 1}: ${title}`;
        const attributes = { title: name, "aria-label": name, onclick: () => onGo(id) };
        return el("button", attributes, String(index + 1));
      }),
      el("button", { class: "sandbox", onclick: () => onGo(null) }, "Sandbox"),
    ];
    root.append(el("span", {}, "Lesson"), ...this.#buttons);
  }

  /** @param {Job} job */
  show(job) {
    if (!job.lesson) this.sandbox = job.scenario;
    this.#here = this.#places.indexOf(job.lesson);
    this.#buttons.forEach((button, index) => {
      button.ariaCurrent = index === this.#here ? "page" : null;
    });
  }

  /** @param {number} by */
  move(by) {
    this.#buttons[this.#here + by]?.click();
  }

  /** @param {string} lesson */
  markWon(lesson) {
    this.#buttons[this.#places.indexOf(lesson)].classList.add("won");
  }
}
