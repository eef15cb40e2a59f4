// The server's routes. They are internal to the page and may change in any release.

/** @import { Job, Judgement, Opened, OutcomeMap, Run, Start } from "./types.js" */
/** @typedef {{ key: string, values: string[] }} Axis */

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
async function request(route, options) {
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Is `shufflesim serve` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {string} route
 * @param {object} body
 */
function post(route, body) {
  const headers = { "content-type": "application/json" };
  return request(route, { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * Input that the engine cannot use is an answer and not an HTTP error, as it is everyday work.
 * @param {Promise<Response>} pending
 */
async function answer(pending) {
  const body = await (await pending).json();
  if ("problem" in body) throw new Error(body.problem);
  return body;
}

/** @returns {Promise<Start>} */
export const start = () => answer(request("start"));

/** @param {Job} job @returns {Promise<Opened>} */
export const open = (job) => answer(post("open", job));

/** @param {Job} job @returns {Promise<Run>} */
export const run = (job) => answer(post("run", job));

/** @param {Job} job @returns {Promise<Judgement>} */
export const judge = (job) => answer(post("judge", job));

/** @param {Job} job @param {Axis[]} axes @returns {Promise<OutcomeMap>} */
export const map = (job, axes) => answer(post("map", { job, axes }));

/**
 * @param {string} kind
 * @param {{ job: Job, pinned: Job | null, axes: Axis[] }} body
 * @returns {Promise<{ name: string, text: string }>}
 */
export const download = (kind, body) => answer(post("download", { kind, ...body }));

/** @param {File} file @returns {Promise<{ scenario: string, notes: string[] }>} */
export const upload = (file) =>
  answer(request(`upload?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file }));

/**
 * Wraps work so that only one call runs at a time, and calls made meanwhile become one more.
 * A dragged slider therefore never queues runs that nobody will see.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let wanted = false;
  const drain = async () => {
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}
