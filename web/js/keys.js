// Keyboard shortcuts, and the list of them.

import { el } from "./dom.js";

/** @typedef {{ keys: string[], does: string, act: (which: number) => void }} Shortcut */

/** @type {Record<string, string>} */
const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→" };

/**
 * Whether the focused control has its own use for the key.
 * @param {EventTarget | null} target
 * @param {string} key
 */
function isTaken(target, key) {
  if (!(target instanceof Element) || target.matches("#scrubber")) return false;
  if (target.closest("dialog, select, .stages")) return true;
  if (key === "Space") return target.matches("button, summary, [type=radio]");
  return target.matches("input") && /←|→|Home|End/.test(key);
}

/**
 * @param {HTMLElement} list
 * @param {Shortcut[]} shortcuts `act` is told which of its keys was pressed.
 */
export function listen(list, shortcuts) {
  for (const { keys, does } of shortcuts) {
    const caps = keys.flatMap((key) => [el("kbd", {}, key), " "]);
    list.append(el("dt", {}, ...caps), el("dd", {}, does));
  }
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const name = NAMES[event.key] ?? (event.key.length > 1 ? event.key : event.key.toUpperCase());
    const key = event.shiftKey && event.key.startsWith("Arrow") ? `Shift ${name}` : name;
    const shortcut = shortcuts.find(({ keys }) => keys.includes(key));
    if (!shortcut || isTaken(event.target, key)) return;
    event.preventDefault();
    shortcut.act(shortcut.keys.indexOf(key));
  });
}
