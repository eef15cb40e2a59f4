// The shapes that the server sends. src/bin/shufflesim/serve and the types that it names are the authority.

/**
 * Keys and values laid over a scenario.
 * @typedef {[string, string][]} Changes
 */

/**
 * What to run: a lesson's scenario if `lesson` is set, else the TOML in `scenario`.
 * @typedef {{ lesson: string | null, scenario: string, changes: Changes }} Job
 */

/**
 * @typedef {object} Start
 * @property {{ id: string, title: string }[]} lessons
 * @property {{ name: string, text: string }[]} examples
 * @property {string | null} scenario The one that the server was started with.
 * @property {number} upload_limit_bytes
 */

/**
 * @typedef {object} Knob
 * @property {string} key
 * @property {string} label
 * @property {string} value The stop at which the scenario stands.
 * @property {{ value: string, text: string }[]} stops
 */

/**
 * @typedef {object} Opened
 * @property {string} name
 * @property {string} description
 * @property {string} scenario
 * @property {string[]} warnings
 * @property {Knob[]} knobs
 * @property {string[]} axes The keys that the map starts with.
 * @property {Lesson | null} lesson
 */

/**
 * @typedef {object} Lesson
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {string} setup
 * @property {Changes} change
 * @property {string} question
 * @property {{ text: string, right: boolean }[]} choices
 * @property {string} why
 * @property {string} takeaway
 * @property {{ text: string, start: Changes, hint: string, solution: Changes, answer: string }} challenge
 */

/**
 * @typedef {object} Judgement
 * @property {boolean} won
 * @property {{ text: string, met: boolean, found: string }[]} goals
 * @property {string[]} not_allowed
 */

/**
 * @typedef {object} Run
 * @property {Layout} layout
 * @property {number} reserved_bytes
 * @property {number} window_bytes
 * @property {{ bytes: number, room: number, executors: number }} node
 * @property {boolean} contained Whether the executor has a container.
 * @property {boolean} enforced Whether it is killed for outgrowing it.
 * @property {string | null} refusal
 * @property {Result | null} result
 * @property {Record<string, string>} failure_labels
 * @property {number} executor
 * @property {Moment[]} moments
 * @property {number} moments_seen
 * @property {number} highlight The moment that shows best what the run is about.
 * @property {{ slot: number, start_s: number, end_s: number, failed: boolean, spilled: boolean }[]} tasks
 */

/**
 * @typedef {object} Layout
 * @property {{ heap_bytes: number, max_memory_bytes: number }} jvm
 * @property {number} overhead_bytes
 * @property {number} off_heap_bytes
 * @property {number} pyspark_bytes
 * @property {number} container_bytes
 * @property {number} unified_bytes
 * @property {number} storage_region_bytes
 * @property {number} off_heap_storage_region_bytes
 * @property {number} page_bytes
 * @property {number} slots
 */

/**
 * @typedef {object} Result
 * @property {Failure | null} failure
 * @property {Failure[]} retried
 * @property {string[]} marginal
 * @property {number} runtime_s
 * @property {Totals} totals
 * @property {{ id: number, name: string, writer: string | null, start_s: number, end_s: number, max_task_time_s: number }[]} stages
 * @property {{ limit: string, peak_bytes: number, limit_bytes: number }[]} headroom
 */

/**
 * @typedef {object} Totals
 * @property {number} failed_tasks
 * @property {number} disk_spill_bytes
 * @property {number} task_time_s
 * @property {number} gc_time_s
 * @property {number} peak_executor_rss_bytes
 * @property {number} executors
 */

/** @typedef {{ who: string, what: string, bytes: number, tracked: boolean }} Holder */

/**
 * @typedef {object} Failure
 * @property {string} kind
 * @property {string[]} message
 * @property {string} cause
 * @property {number} time_s
 * @property {number | null} executor
 * @property {number} limit_bytes
 * @property {Holder[]} holders
 */

/** @typedef {{ stage: number, index: number, attempt: number }} TaskId */

/**
 * @typedef {object} Moment
 * @property {number} time_s
 * @property {TaskId | null} task
 * @property {{ kind: string, asked_bytes?: number, granted_bytes?: number }} event
 * @property {Snapshot} memory
 * @property {string} reason
 * @property {boolean} notable
 * @property {string | null} failure
 * @property {number} cap_bytes
 */

/**
 * @typedef {object} Snapshot
 * @property {Pools} on_heap
 * @property {Pools} off_heap
 * @property {number} live_heap_bytes
 * @property {number} executor_untracked_bytes
 * @property {Record<`${"heap_touched" | "direct" | "off_heap" | "native" | "python"}_bytes`, number>} resident
 * @property {TaskSnapshot[]} tasks
 */

/** @typedef {Record<`${"execution" | "storage"}_${"pool" | "used"}_bytes`, number>} Pools */

/**
 * @typedef {object} TaskSnapshot
 * @property {TaskId} task
 * @property {number} slot
 * @property {number} execution_bytes
 * @property {number} pages
 * @property {number} untracked_heap_bytes
 * @property {number} fetch_buffer_bytes
 * @property {number} python_bytes
 * @property {number} spill_files
 * @property {boolean} blocked
 */

/**
 * @typedef {object} OutcomeMap
 * @property {{ key: string, values: { text: string }[] }[]} axes
 * @property {{ label: string, color: string, runtime_s: number | null }[]} cells Row by row, from the bottom.
 */

export {};
