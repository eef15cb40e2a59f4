// The end of the course: what was solved, what to remember, and what to do next.

import { el, fill, find, inline } from "./dom.js";
import { solved } from "./nav.js";

/** @import { Start } from "./types.js" */

/**
 * @param {HTMLElement} root
 * @param {Start["lessons"]} lessons
 * @param {(string | null)[]} takeaways
 * @param {(lesson: string) => void} onGo
 */
export function showEnding(root, lessons, takeaways, onGo) {
  const done = new Set(solved());
  const count = lessons.filter(({ id }) => done.has(id)).length;
  const items = lessons.map(({ id, title }, index) =>
    el(
      "li",
      {},
      el("button", { class: "quiet", onclick: () => onGo(id) }, title),
      el(
        "small",
        { class: done.has(id) && "solved" },
        done.has(id) ? " ✓ solved" : " not solved yet",
      ),
      el("p", {}, ...inline(takeaways[index] ?? "")),
    ),
  );
  const next =
    "Now take a job of your own. Download its event log from the History Server, drop it on this page, and predict the fix before you press “Find a fix”.";
  fill(
    root,
    el("h2", {}, "The end of the course"),
    el("p", {}, el("b", {}, `You solved ${count} of ${lessons.length} challenges. `), next),
    el("button", { class: "primary", onclick: () => find("#open").click() }, "Open an event log"),
    el("h3", {}, "What to remember"),
    el("ol", {}, ...items),
  );
}
