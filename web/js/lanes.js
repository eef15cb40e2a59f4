// One lane for each task slot, read as the rows flow: fetched, held in memory, spilled to disk.

import { Block } from "./block.js";
import { div, el, fill, place } from "./dom.js";
import { bytes, most } from "./format.js";

/** @import { Moment, Run, TaskSnapshot } from "./types.js" */
/** @typedef {{ memory: number, fetch: number, window: number, page: number }} Scales */

const MOST_LANES = 32;
const MOST_FILES = 9;
const MOST_PAGES = 150;

/** A word for what a task does at its own moment, if it is notable. @param {Moment | null} own */
function deed(own) {
  if (!own?.notable) return "";
  /** @type {Record<string, string>} */
  const words = { spilled: "spills", evicted: "evicts", task_ended: "fails" };
  return words[own.event.kind] ?? (own.failure ? "dies" : "is refused");
}

class Lane {
  #name = el("b");
  #deed = el("small");
  #window = div("track window");
  #fetched = new Block(this.#window, "fetch", "Fetched blocks, in direct memory");
  #windowEnd = el("div", { class: "window-end", title: "spark.reducer.maxSizeInFlight" });
  #memory = div("track");
  #share = el("div", { class: "share", title: "The most that one task may take now" });
  #pages = new Block(this.#memory, "execution paged", "Granted by the pool");
  #untracked = new Block(this.#memory, "untracked", "Heap that Spark does not know of");
  #python = new Block(this.#memory, "python", "This task’s Python worker");
  #asked = new Block(this.#memory, "asked", "Asked for and not granted");
  #files = div("files");
  #fileCount = el("small");

  /** @param {number} slot */
  constructor(slot) {
    this.#pages.element.classList.add(`shade-${slot % 2}`);
    this.#window.append(this.#windowEnd);
    this.#memory.prepend(this.#share);
    this.element = div(
      "lane",
      div("lane-name", this.#name, " ", this.#deed),
      div("part-fetch", this.#window),
      this.#memory,
      div("part-spill disk", this.#files, this.#fileCount),
    );
  }

  /**
   * @param {TaskSnapshot | undefined} task
   * @param {Moment | null} own The moment, if it is this task's.
   * @param {number} cap
   * @param {Scales} scales
   */
  show(task, own, cap, scales) {
    this.element.classList.toggle("idle", !task);
    this.element.classList.toggle("acting", own !== null);
    this.element.classList.toggle("burst", Boolean(own?.failure));
    this.#name.textContent = task ? `task ${task.task.index}` : "idle";
    this.#deed.textContent = task?.blocked ? "waits" : deed(own);
    this.#fetched.set("", 0, task?.fetch_buffer_bytes ?? 0, scales.fetch);
    place(this.#windowEnd, Math.min(1, scales.window / scales.fetch));

    const scale = scales.memory;
    const held = task?.execution_bytes ?? 0;
    let at = this.#pages.set("", 0, held, scale);
    at = this.#untracked.set("untracked", at, task?.untracked_heap_bytes ?? 0, scale);
    at = this.#python.set("Python", at, task?.python_bytes ?? 0, scale);
    const { asked_bytes: asked = 0, granted_bytes: granted = 0 } = own?.event ?? {};
    this.#asked.set("refused", at, asked - granted, scale);
    place(this.#share, 0, task ? Math.min(1, cap / scale) : 0);
    const paged = Boolean(task?.pages) && scale < MOST_PAGES * scales.page;
    this.#pages.element.style.backgroundSize = paged ? `${(100 * scales.page) / held}%` : "0";

    const files = task?.spill_files ?? 0;
    const drawn = Math.min(files, MOST_FILES);
    while (this.#files.children.length > drawn) this.#files.lastChild?.remove();
    while (this.#files.children.length < drawn) this.#files.append(el("i"));
    this.#fileCount.textContent = files ? String(files) : "";
  }
}

export class Lanes {
  #root;
  #shareTitle = el("span");
  #windowTitle = el("span", { class: "part-fetch" });
  /** @type {Lane[]} */
  #lanes = [];
  /** @type {Scales} */
  #scales = { memory: 1, fetch: 1, window: 1, page: 1 };

  /** @param {HTMLElement} root */
  constructor(root) {
    this.#root = root;
  }

  /** @param {Run} run */
  load(run) {
    const { layout } = run;
    const tasks = run.moments.flatMap((moment) => moment.memory.tasks);
    const held = tasks.map((t) => t.execution_bytes + t.untracked_heap_bytes + t.python_bytes);
    const fetched = tasks.map((task) => task.fetch_buffer_bytes);
    this.#scales = {
      memory: Math.max(most(held), layout.off_heap_bytes || layout.unified_bytes, 1),
      fetch: Math.max(most(fetched), run.window_bytes, 1),
      window: run.window_bytes,
      page: layout.page_bytes,
    };
    this.#windowTitle.textContent = `Fetch window, ${bytes(run.window_bytes)}`;
    const count = Math.min(layout.slots, MOST_LANES);
    this.#lanes = Array.from({ length: count }, (_, slot) => this.#lanes[slot] ?? new Lane(slot));
    this.#root.classList.toggle("crowded", count > 8);
    const title = count < layout.slots ? `First ${count} tasks` : "Tasks";
    const spills = el("span", { class: "part-spill" }, "Spill files");
    fill(
      this.#root,
      div("lane titles", el("b", {}, title), this.#windowTitle, this.#shareTitle, spills),
      ...this.#lanes.map((lane) => lane.element),
    );
  }

  /**
   * @param {Run} run
   * @param {number} index
   */
  show(run, index) {
    const moment = run.moments[index];
    const tasks = moment?.memory.tasks ?? [];
    const isShared =
      tasks.some((task) => task.execution_bytes > 0) || moment?.event.kind === "granted";
    const cap = isShared ? moment.cap_bytes : 0;
    fill(
      this.#shareTitle,
      "Memory held",
      el(
        "span",
        { class: "share-key" },
        isShared ? `a task’s share is ${bytes(cap)}` : "no task draws on the pool",
      ),
    );
    this.#lanes.forEach((lane, slot) => {
      const task = tasks.find((task) => task.slot === slot);
      const id = JSON.stringify(task?.task ?? "");
      const own = id === JSON.stringify(moment?.task) ? moment : null;
      lane.show(task, own, cap, this.#scales);
    });
  }
}
