//! A discrete-event simulator of Apache Spark's shuffle memory.
//!
//! Parse a [`Scenario`], change it with [`Scenario::with`], and [`simulate`] it. A job that runs out
//! of memory is a [`RunResult`] like any other. The command line and the playground are built
//! on the calls of this crate alone, and the guide below has an example of each.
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
//!
#![doc = include_str!("../docs/reference/library.md")]
#![warn(missing_docs)]

// The command line and the playground name the library as any other program would.
extern crate self as shufflesim;

#[doc(hidden)]
pub mod cli;
pub mod examples;
mod explain;
mod fleet;
mod logs;
mod pasted;
mod serve;

pub use explain::explain;
pub use fleet::{
    FleetOptions, FleetSource, FleetWatch, FleetWorkers, fit_and_tune, fleet, fleet_on, summarize, summarize_files,
};
pub use logs::{lesson_from_logs, names_a_log, read_log};
pub use pasted::{SettingsFile, SettingsRead, with_settings};

#[doc(hidden)]
pub use shufflesim_archive::{application_in, bare_url, local_path, without_ids};
#[doc(hidden)]
pub use shufflesim_eventlog::bare_name;
pub use shufflesim_eventlog::{EventLog, Inspection, group_files, is_event_log};
pub use shufflesim_fit::key_counts::{Coverage, KeyCountOptions, KeyType, with_key_counts};
pub use shufflesim_fit::{ForecastCheck, ImportOptions, Imported, check_forecast, import, with_logged_settings};
pub use shufflesim_model::limits;
pub use shufflesim_scenario::{
    InputError, Scenario, ScenarioChange, Starter, StarterJob, diff, json_schema, machine_changes,
};
pub use shufflesim_sim::result::{
    Cost, Dependence, Ending, Failure, FailureKind, Headroom, Holder, Limit, LoggedRun, Metrics, Outcome, RunResult,
    Spread, StageResult, Totals, Verdict,
};
pub use shufflesim_sim::sim::{DEFAULT_SEED, SimError};
pub use shufflesim_study::advice::Advice;
pub use shufflesim_study::assessment::{
    Assessment, Bottleneck, Evidence, Outlook, Seeds, Sight, Standing, Unseen, is_large,
};
pub use shufflesim_study::check::{Check, CheckVerdict, CheckedRun, check};
pub use shufflesim_study::compare::{Comparison, Sensitivity, compare};
pub use shufflesim_study::data_size::with_data;
pub use shufflesim_study::explain::{Container, Focus, Trace};
pub use shufflesim_study::fleet::{
    BaselineFigure, Fleet, FleetJob, FleetRun, FleetStanding, Regression, RegressionReason, SkipKind, Skipped,
    WorseFigure,
};
pub use shufflesim_study::lesson::{Lesson, Sheet};
pub use shufflesim_study::review::Review;
pub use shufflesim_study::simulate;
pub use shufflesim_study::sweep::{
    Axis, Band, Change, Crossover, DEFAULT_RESOLUTION, Doubt, Metric, Odds, Point, Progress, Status, Sweep, SweepPlan,
    Value,
};
pub use shufflesim_study::track::{FixKind, Forecast, ForecastOutcome, RunCost};
pub use shufflesim_study::tune::{
    Choice, DatedGrowth, Finding, Goal, Narrowing, SizedCluster, Sizing, TriedCluster, TuneRequest, Tuning, Watch,
    keeping, room_to_grow, size_cluster as size, tune,
};

/// Finished results as charts, which give SVG and PNG.
pub mod draw {
    pub use shufflesim_render::chart::{
        Chart, Fonts, Mark, Panel, container_to_scale, cost_against_runtime, driver_over_time, headroom_against_cost,
        memory_over_time, sizing_chart, state_over_batches, sweep_chart, sweep_charts, sweep_map, task_timeline,
    };
}

/// Finished results in words and tables. A [`Doc`](describe::Doc) gives terminal text, Markdown and HTML.
pub mod describe {
    pub use shufflesim_render::report::answers::{advice, best_so_far, checked, comparison, growth};
    pub use shufflesim_render::report::change_files::{ChangeFiles, RunSettings};
    pub use shufflesim_render::report::commands::{Commands, Syntax};
    pub use shufflesim_render::report::doc::{Doc, Table, Tone};
    pub use shufflesim_render::report::fleet::{csv as fleet_csv, describe as fleet, page as fleet_page};
    pub use shufflesim_render::report::handout::render as handout;
    pub use shufflesim_render::report::layout::describe as container;
    pub use shufflesim_render::report::logs::{forecast, imported, inspection};
    pub use shufflesim_render::report::prometheus::text as fleet_metrics;
    pub use shufflesim_render::report::report;
    pub use shufflesim_render::report::run::describe as run;
    pub use shufflesim_render::report::screen;
    pub use shufflesim_render::report::sizing::{describe as sizing, report as sizing_report};
    pub use shufflesim_render::report::story::{describe as story, of_driver as driver_story};
    pub use shufflesim_render::report::sweep::document as sweep;
    pub use shufflesim_render::report::sweep_files::csv as sweep_csv;
    pub use shufflesim_render::report::words::outcome;
}

/// What an interactive page shows of a job. These follow the playground, and may change in any release.
pub mod page {
    pub use shufflesim_model::digest::LogDigest;
    pub use shufflesim_render::chart::{OutcomeMap, StateCurves, marked_map};
    pub use shufflesim_render::report::digest::of as digest;
    pub use shufflesim_render::report::fixes::{Fixes, Flags, SearchStart};
    pub use shufflesim_render::report::headline::{Headline, Prospect};
    pub use shufflesim_study::assessment::size::sample;
    pub use shufflesim_study::lesson::{Judgement, Term, Topic, terms};
    pub use shufflesim_study::playback::{Followed, Playback};
    pub use shufflesim_study::sliders::{Controls, Difference, PageSlider, differences};
    pub use shufflesim_study::sweep::Prospects;
}

/// Users' text and figures, made fit for a message or a file's name. These may change in any release.
pub mod text {
    pub use crate::logs::decode;
    pub use shufflesim_model::secrets::{Secrets, redact, redact_value};
    pub use shufflesim_model::units::{format_bytes, quote};
    pub use shufflesim_model::words::{one_line, plural};
    pub use shufflesim_render::report::commands::shell_word;
    pub use shufflesim_render::report::sweep_files::file_stem;
}
