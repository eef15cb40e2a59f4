//! A discrete-event simulator of Apache Spark's shuffle memory.
//!
//! Parse a [`Scenario`], change it with [`Scenario::with`], and [`simulate`] it. A job that runs out
//! of memory is a [`RunResult`] like any other. [`SweepPlan`] runs a grid and finds the crossovers.
//!
//! ```
//! use shufflesim::{DEFAULT_SEED, FailureKind, Outcome, Scenario, simulate};
//!
//! let job = Scenario::parse(
//!     r#"
//!     [conf]
//!     "spark.executor.memory" = "2g"
//!
//!     [[source]]
//!     name = "orders"
//!     rows = 50_000_000
//!     payload_bytes = 100
//!     partitions = 64
//!     keys = { distribution = "uniform", count = 1_000_000, hot = [0.5] }
//!
//!     [[step]]
//!     op = "collect_list"
//!     "#,
//!     "orders.toml",
//! )?;
//! let today = simulate(&job, DEFAULT_SEED)?;
//! assert_eq!(today.failure.map(|failure| failure.kind), Some(FailureKind::HeapOom));
//!
//! let salted = simulate(&job.with(&[("step.1.salt", "32")])?, DEFAULT_SEED)?;
//! assert_eq!(salted.outcome, Outcome::Success);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(test)]
mod accuracy;
mod chart;
#[doc(hidden)]
pub mod cli;
mod compare;
mod explain;
mod import;
mod lesson;
mod report;
mod serve;
mod sweep;
mod tune;

use shufflesim_model::{conf, layout, limits, scenario, units};
use shufflesim_sim::{result, sim, trace};

pub use result::{
    Cost, Dependence, Ending, Failure, FailureKind, Headroom, Holder, Limit, LoggedRun, Metrics, Outcome, RunResult,
    Spread, StageResult, Totals, Verdict,
};
pub use scenario::{InputError, Scenario};
pub use sim::{DEFAULT_SEED, SimError, simulate};
pub use sweep::{Axis, Band, Change, Crossover, Metric, Odds, Point, Status, Sweep, SweepPlan, Value};
