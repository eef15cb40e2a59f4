// A unified pool: execution fills it from the left, storage from the right, and the boundary moves.

import { Block } from "./block.js";
import { div, el, place } from "./dom.js";
import { bytes } from "./format.js";

/** @import { Pools, TaskSnapshot } from "./types.js" */

/** More pages than this would draw as a blur. */
const MOST_CELLS = 700;

export class Pool {
  #floor = div("floor");
  #cells = div("cells");
  #protected = el("div", {
    class: "protected",
    title: "Execution may evict cached blocks only as far as this line (storageFraction).",
  });
  #boundary = el("div", { class: "boundary", title: "The boundary between the two pools" });
  #executionLabel = el("span");
  #storageLabel = el("span");
  #storageSide = new Block(this.#floor, "storage-side");
  #cached = new Block(this.#floor, "storage", "Cached blocks and broadcasts");
  /** @type {Block[]} */
  #tasks = [];
  #size = 0;
  #page = 1;

  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.#protected.append(el("span", {}, "protected →"));
    this.#floor.append(this.#cells, this.#protected, this.#boundary);
    const sides = div("sides", this.#executionLabel, this.#storageLabel);
    this.element = div("pool", sides, this.#floor);
    parent.append(this.element);
    new ResizeObserver(() => this.#rule()).observe(this.#floor);
  }

  /**
   * @param {number} size
   * @param {number} protectedSize
   * @param {number} pageSize
   */
  resize(size, protectedSize, pageSize) {
    this.#size = size;
    this.#page = pageSize;
    this.element.hidden = size === 0;
    place(this.#protected, 1 - protectedSize / (size || 1));
    this.#protected.classList.toggle("narrow", protectedSize < size / 3);
    this.#rule();
  }

  /** Rules the pool into nearly square cells, each with the area of one page. */
  #rule() {
    const { clientWidth: width, clientHeight: height } = this.#floor;
    const pages = this.#size / this.#page;
    const rows = Math.max(1, Math.round(Math.sqrt((pages * height) / (width || 1))));
    this.#cells.hidden = pages > MOST_CELLS;
    this.#cells.style.backgroundSize = `${(100 * rows) / (pages || 1)}% ${100 / rows}%`;
  }

  /**
   * @param {Pools} pools
   * @param {TaskSnapshot[]} tasks Those whose pages lie in this pool.
   */
  show(pools, tasks) {
    const size = this.#size;
    const boundary = pools.execution_pool_bytes;
    const cached = pools.storage_used_bytes;
    this.#executionLabel.textContent = `execution ${bytes(boundary)}`;
    this.#storageLabel.textContent = `storage ${bytes(pools.storage_pool_bytes)}`;
    this.#storageSide.set("", boundary, size - boundary, size);
    this.#cached.set("cached", size - cached, cached, size);
    this.#protected.hidden = cached === 0;
    place(this.#boundary, boundary / (size || 1));

    for (const task of tasks) {
      while (this.#tasks.length <= task.slot) {
        const shade = `execution shade-${this.#tasks.length % 2}`;
        this.#tasks.push(new Block(this.#floor, shade, "Execution memory granted to this task"));
      }
    }
    let start = 0;
    this.#tasks.forEach((block, slot) => {
      const task = tasks.find((task) => task.slot === slot);
      // A task's figure covers both pools, and it may hold a little of the other one.
      const held = Math.min(task?.execution_bytes ?? 0, pools.execution_used_bytes - start);
      start = block.set(task ? `task ${task.task.index}` : "", start, held, size);
    });
  }
}
