// The guide to a scenario that is not a lesson.

import { el, fill, inline, paragraphs } from "./dom.js";

/** @import { Opened } from "./types.js" */

/**
 * @param {string} title
 * @param {string[]} lines
 */
function folded(title, lines) {
  const list = el("ul", {}, ...lines.map((line) => el("li", {}, ...inline(line))));
  return lines.length > 0 && el("details", {}, el("summary", {}, title), list);
}

/**
 * @param {HTMLElement} root
 * @param {Opened} opened
 * @param {string[]} importNotes What was inferred, if the scenario came from an event log.
 */
export function showSandbox(root, { name, description, warnings }, importNotes) {
  const about = el("details", {}, el("summary", {}, "About this job"), ...paragraphs(description));
  fill(
    root,
    el("h2", {}, name),
    description && about,
    folded(`Warnings (${warnings.length})`, warnings),
    folded("Read from the event log", importNotes),
  );
}
