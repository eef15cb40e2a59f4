//! A logged run into a job with ranges. Each stage keeps the load that the log gives it, so that a
//! wrong guess in one cannot reach the next.

mod baseline;
mod bounds;
mod builder;
mod calibrate;
mod cluster;
mod columns;
mod contention;
mod draft;
mod expressions;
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
mod range;
mod rdd;
mod regrouping;
mod repeats;
mod signature;
mod sources;
mod sql;
mod timeline;
mod unknown;
mod unseen;
mod widths;

pub use forecast::{CheckedFigure, ForecastCheck, StageCheck, check_forecast};
pub use from_log::{ImportOptions, Imported, StageNames, import};
pub use logged::date;
pub use signature::tables_and_keys;

use shufflesim_eventlog as log;
use shufflesim_model::{conf, layout, limits, units};
use shufflesim_scenario as scenario;
use shufflesim_sim::{plan, result, sim};
