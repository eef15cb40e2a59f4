// Telling the user that something worked, or why it did not.

import { find } from "./dom.js";

const TOAST_MS = 2500;
let toastTimer = 0;

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error Null takes the notice away. */
export function complain(error) {
  const notice = find("#problem");
  notice.hidden = error === null;
  notice.textContent = error === null ? "" : messageOf(error);
}

/** @param {string} text */
export function toast(text) {
  find("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => (find("#toast").textContent = ""), TOAST_MS);
}

/**
 * @param {string} text
 * @param {string} done What to say afterwards.
 */
export function copy(text, done) {
  navigator.clipboard.writeText(text).then(() => toast(done), complain);
}
