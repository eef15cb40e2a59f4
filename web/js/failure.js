// The card that says what died, why, who held the memory and what Spark would print.

import { div, el, fill, inline, place } from "./dom.js";
import { bytes, capital, most } from "./format.js";

/** @import { Failure, Holder } from "./types.js" */

const MOST_HOLDERS = 4;

/**
 * @param {Holder} holder
 * @param {number} scale
 */
function holderRow(holder, scale) {
  const bar = div(`block ${holder.tracked ? "execution" : "untracked"}`);
  place(bar, 0, holder.bytes / scale);
  const name = [holder.who, holder.what].filter(Boolean).join(": ");
  return el(
    "li",
    { title: `${name} (${holder.tracked ? "tracked" : "not tracked"} by Spark)` },
    el("span", {}, name),
    div("track", bar),
    el("span", {}, bytes(holder.bytes)),
  );
}

/**
 * @param {HTMLElement} root
 * @param {string} label The kind of failure, in words.
 * @param {Failure} failure
 */
export function showFailure(root, label, failure) {
  const holders = failure.holders.slice(0, MOST_HOLDERS);
  const scale = most(holders.map((holder) => holder.bytes)) || 1;
  fill(
    root,
    div("cause", el("p", {}, el("b", {}, `${capital(label)}. `), ...inline(failure.cause))),
    holders.length > 0 &&
      el("ul", { "aria-label": "Who held the memory" }, ...holders.map((h) => holderRow(h, scale))),
    el("pre", { tabindex: 0, "aria-label": "What Spark prints" }, failure.message.join("\n")),
  );
}

/**
 * @param {HTMLElement} root
 * @param {string} reason Why the application is not started.
 */
export function showRefusal(root, reason) {
  fill(root, div("cause", el("p", {}, el("b", {}, "It never starts. "), reason)));
}
