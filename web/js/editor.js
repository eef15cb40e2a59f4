// The dialog that opens a file, an example or edited text.

import * as api from "./api.js";
import { el, fill, find, findAs } from "./dom.js";
import { messageOf } from "./notices.js";

/** @import { Start } from "./types.js" */

export class Editor {
  #dialog = findAs("#editor", HTMLDialogElement);
  #text = findAs("#text", HTMLTextAreaElement);
  #problem = find("#editor-problem");
  #onOpen;

  /**
   * @param {Start} start
   * @param {(scenario: string, how: { edited: boolean, notes: string[] }) => void} onOpen
   */
  constructor({ examples, upload_limit_bytes: limit }, onOpen) {
    this.#onOpen = onOpen;
    const select = findAs("#examples", HTMLSelectElement);
    const options = examples.map(({ name }) => el("option", {}, name));
    fill(select, el("option", { disabled: true }, "Choose…"), ...options);
    select.onchange = () => (this.#text.value = examples[select.selectedIndex - 1].text);
    find("#run-text").onclick = () =>
      this.#submit(select.selectedIndex < 1, async () => ({
        scenario: this.#text.value,
        notes: [],
      }));

    /** @param {File | undefined} file */
    const upload = (file) =>
      file &&
      this.#submit(false, () => {
        if (file.size <= limit) return api.upload(file);
        const advice = "Turn it into a scenario with `shufflesim import`, and open that.";
        throw new Error(`${file.name} is larger than ${limit / 2 ** 20} MiB. ${advice}`);
      });
    const input = findAs("#file", HTMLInputElement);
    input.onchange = async () => {
      await upload(input.files?.[0]);
      input.value = "";
    };
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      upload(event.dataTransfer.files[0]);
    });
  }

  /** @param {string} scenario */
  show(scenario) {
    this.#text.value = scenario;
    this.#problem.hidden = true;
    findAs("#examples", HTMLSelectElement).selectedIndex = 0;
    this.#dialog.showModal();
  }

  /**
   * Stays open on a scenario that cannot be used, so that it can be put right.
   * @param {boolean} edited
   * @param {() => Promise<{ scenario: string, notes: string[] }>} read
   */
  async #submit(edited, read) {
    this.#dialog.ariaBusy = "true";
    try {
      const { scenario, notes } = await read();
      this.#text.value = scenario;
      await api.open({ lesson: null, scenario, changes: [] });
      this.#dialog.close();
      this.#onOpen(scenario, { edited, notes });
    } catch (error) {
      this.#problem.textContent = messageOf(error);
      this.#problem.hidden = false;
      if (!this.#dialog.open) this.#dialog.showModal();
    } finally {
      this.#dialog.ariaBusy = "false";
    }
  }
}
