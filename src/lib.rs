//! A discrete-event simulator of Apache Spark's shuffle memory.

#[cfg(test)]
mod accuracy;
mod chart;
#[doc(hidden)]
pub mod cli;
mod compare;
mod conf;
mod draws;
mod engine;
mod explain;
mod import;
mod keys;
mod layout;
mod lesson;
mod limits;
mod plan;
mod report;
mod result;
mod scenario;
mod serve;
mod sim;
mod sweep;
#[cfg(test)]
mod testing;
mod trace;
mod tune;
mod units;

pub use result::{
    Cost, Failure, FailureKind, Headroom, Holder, Limit, Metrics, Outcome, RunResult, Spread,
    StageResult, Totals,
};
pub use scenario::{InputError, Scenario};
pub use sim::{DEFAULT_SEED, SimError, simulate};
pub use sweep::{
    Axis, Band, Change, Crossover, Metric, Odds, Point, Status, Sweep, SweepPlan, Value,
};
