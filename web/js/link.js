// The page's state as the fragment of its address, which a browser never sends anywhere.

/** @import { Changes, Job } from "./types.js" */

export const STEPS = /** @type {const} */ (["predict", "run", "why", "challenge"]);

/**
 * @typedef {object} State
 * @property {Job} job
 * @property {Job | null} pinned
 * @property {typeof STEPS[number]} step
 * @property {number | null} choice The learner's prediction.
 * @property {string[]} axes The map's keys, if the user chose them.
 * @property {number | null} moment The one to show; the run's highlight if null.
 */

/**
 * @param {URLSearchParams} fields
 * @param {string} prefix
 * @param {Job} job
 * @param {string} known Scenario text that need not be written.
 */
function writeJob(fields, prefix, job, known) {
  if (job.lesson) fields.set(`${prefix}lesson`, job.lesson);
  else fields.set(`${prefix}scenario`, job.scenario === known ? "" : job.scenario);
  for (const [key, value] of job.changes) fields.append(`${prefix}set`, `${key}=${value}`);
}

/**
 * @param {URLSearchParams} fields
 * @param {string} prefix
 * @param {string} known
 * @returns {Job | null}
 */
function readJob(fields, prefix, known) {
  const lesson = fields.get(`${prefix}lesson`);
  const scenario = fields.get(`${prefix}scenario`);
  if (lesson === null && scenario === null) return null;
  /** @type {Changes} */
  const changes = fields.getAll(`${prefix}set`).map((pair) => {
    const [key, ...value] = pair.split("=");
    return [key, value.join("=")];
  });
  return { lesson, scenario: scenario || known, changes };
}

/** @param {string | null} text */
function readIndex(text) {
  return /^\d+$/.test(text ?? "") ? Number(text) : null;
}

/** @param {State} state */
export function toFragment(state) {
  const fields = new URLSearchParams();
  writeJob(fields, "", state.job, "");
  if (state.pinned) writeJob(fields, "pin-", state.pinned, state.job.scenario);
  if (state.job.lesson) fields.set("step", state.step);
  if (state.choice !== null) fields.set("choice", String(state.choice));
  for (const key of state.axes) fields.append("axis", key);
  if (state.moment !== null) fields.set("moment", String(state.moment));
  return `#${fields}`;
}

/**
 * @param {string} fragment
 * @returns {State | null}
 */
export function fromFragment(fragment) {
  const fields = new URLSearchParams(fragment.slice(1));
  const job = readJob(fields, "", "");
  return (
    job && {
      job,
      pinned: readJob(fields, "pin-", job.scenario),
      step: STEPS.find((step) => step === fields.get("step")) ?? "predict",
      choice: readIndex(fields.get("choice")),
      axes: fields.getAll("axis").slice(0, 2),
      moment: readIndex(fields.get("moment")),
    }
  );
}

/**
 * The state in which a lesson or a scenario opens.
 * @param {string | null} lesson
 * @param {string} [scenario]
 * @returns {State}
 */
export function fresh(lesson, scenario = "") {
  const job = { lesson, scenario, changes: [] };
  return { job, pinned: null, step: "predict", choice: null, axes: [], moment: null };
}
