// The one piece of long work in hand, with its progress and a way to cancel it.

import { find } from "./dom.js";

/** @import { Watch } from "./api.js" */

/** @type {AbortController | null} */
let inHand = null;

export function cancelWork() {
  inHand?.abort();
  inHand = null;
  find("#work").hidden = true;
}

/**
 * Cancels any earlier work, so that a late answer never replaces a newer one.
 * @template T
 * @param {string} label
 * @param {(watch: Watch) => Promise<T>} work
 * @returns {Promise<T | null>} Null if it was cancelled.
 */
export async function withProgress(label, work) {
  cancelWork();
  const own = (inHand = new AbortController());
  /** @param {string} [progress] */
  const onProgress = (progress) => {
    if (own === inHand)
      find("#work span").textContent = progress ? `${label}: ${progress}` : `${label}…`;
  };
  onProgress();
  find("#work").hidden = false;
  try {
    const answer = await work({ signal: own.signal, onProgress });
    return own.signal.aborted ? null : answer;
  } catch (error) {
    if (own.signal.aborted) return null;
    throw error;
  } finally {
    if (own === inHand) cancelWork();
  }
}
