//! A logged run into a job with ranges. Each stage keeps the load that the log gives it, so that a
//! wrong guess in one cannot reach the next.

mod actions;
mod baseline;
mod batches;
mod bounds;
mod builder;
mod calibrate;
mod cluster;
mod columns;
mod contention;
mod dimensions;
mod draft;
mod finish;
mod forecast;
mod fragments;
mod from_log;
mod history;
mod job;
pub mod key_counts;
mod keys;
mod lineage;
mod logged;
mod lumps;
mod native;
mod own_code;
mod place;
mod range;
mod rdd;
mod recomputing;
mod regrouping;
mod repeats;
mod sources;
mod sql;
mod state_trend;
mod statements;
#[cfg(test)]
mod tests;
mod timeline;
mod walk;
mod warm_up;
mod widths;
mod workloads;

pub use forecast::{CheckedFigure, ForecastCheck, StageCheck, check_forecast, setting_changes, with_logged_settings};
pub use from_log::{ImportOptions, Imported, StageNames, import};

use shufflesim_eventlog::{self as log, expressions};
use shufflesim_model::{conf, layout, limits, units, words};
use shufflesim_scenario as scenario;
use shufflesim_sim::{plan, result, sim};
