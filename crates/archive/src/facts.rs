//! What a log says of its run, without the simulator.

use crate::Vitals;
use crate::names::without_ids;
use serde::{Deserialize, Serialize};
use shufflesim_eventlog::{Cause, EventLog, LogFlaw, Task, tables_and_keys};
use std::collections::BTreeSet;

/// How a log ends. Where it just stops, only the clock can tell whether its driver still lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunEnd {
    Succeeded,
    Failed,
    Cancelled,
    /// All its jobs ended, on a platform that never logs an application's end.
    Idle,
    /// It stops after a whole batch of a stream, which has no end to log.
    Streaming,
    InMidJob,
    #[default]
    BetweenJobs,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunFacts {
    pub name: String,
    pub application: String,
    pub start_ms: i64,
    pub last_ms: i64,
    pub date: String,
    pub end: RunEnd,
    /// Whether it holds the application's end. One that failed need not.
    pub has_last_event: bool,
    pub has_jobs: bool,
    pub flaws: BTreeSet<LogFlaw>,
    /// The reader's.
    pub warnings: Vec<String>,
    pub tables: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    pub input_rows: u64,
    pub input_bytes: u64,
    pub runtime_s: f64,
    pub disk_spill_bytes: u64,
    pub vitals: Vitals,
}

/// Databricks calls every application `Databricks Shell`, and has the job's name among its cluster's tags.
fn databricks_name(log: &EventLog) -> Option<String> {
    #[derive(Deserialize)]
    struct Tag {
        key: String,
        value: String,
    }
    let tags: Vec<Tag> =
        serde_json::from_str(log.property("spark.databricks.clusterUsageTags.clusterAllTags")?).ok()?;
    let tag = |key: &str| tags.iter().find(|tag| tag.key == key).map(|tag| tag.value.replace(char::is_control, " "));
    tag("RunName").or_else(|| tag("ClusterName"))
}

impl RunFacts {
    pub fn of(log: &EventLog) -> Self {
        let [tables, keys] = tables_and_keys(log).map(|names| names.iter().map(|it| without_ids(it)).collect());
        let tasks = Vec::from_iter(log.stages.values().flat_map(|stage| stage.finished()));
        let total = |figure: fn(&Task) -> u64| tasks.iter().copied().map(figure).fold(0, u64::saturating_add);
        let name = log.app_name.clone().unwrap_or_default();
        let end = match log.failure() {
            Some(death) if death.cause == Cause::Requested => RunEnd::Cancelled,
            Some(_) => RunEnd::Failed,
            None if log.ended => RunEnd::Succeeded,
            None if log.is_running_stream() => RunEnd::Streaming,
            None if log.is_unfinished() => RunEnd::InMidJob,
            None if log.never_logs_its_end() && !log.flaws.contains(&LogFlaw::CutOff) => RunEnd::Idle,
            None => RunEnd::BetweenJobs,
        };
        let (mut flaws, mut warnings) = (log.flaws.clone(), log.warnings.clone());
        // A cut after the application's end costs nothing, and the log of a running stream is always cut.
        flaws.retain(|&flaw| flaw != LogFlaw::CutOff || !log.ended && end != RunEnd::Streaming);
        if log.app_name.is_none() && flaws.insert(LogFlaw::PartsMissing) {
            warnings.push(
                "The application's start is missing from the log. Give all of the log's files if you have them.".into(),
            );
        }
        Self {
            name: databricks_name(log).filter(|_| name == "Databricks Shell").unwrap_or(name),
            application: log.app_id.clone().unwrap_or_default(),
            start_ms: log.start_ms.or(log.span_ms().map(|span| span.0)).unwrap_or(log.last_ms),
            last_ms: log.last_ms.max(log.start_ms.unwrap_or(0)),
            date: log.date(),
            end,
            has_last_event: log.ended,
            has_jobs: !log.jobs.is_empty(),
            flaws,
            warnings,
            tables,
            keys,
            input_rows: total(|task| task.input_rows),
            input_bytes: total(|task| task.input_bytes),
            runtime_s: log.runtime_s().unwrap_or(0.0),
            disk_spill_bytes: log.disk_spill_bytes().unwrap_or(0),
            vitals: Vitals::of(log, &tasks),
        }
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.end, RunEnd::Succeeded | RunEnd::Idle | RunEnd::Streaming)
    }

    /// Whether the log shows all that the job does.
    pub fn is_whole(&self) -> bool {
        self.has_succeeded() && self.has_jobs && self.flaws.is_empty()
    }

    /// Whether a job can be fitted to it. A failure counts however much else is damaged.
    pub fn is_evidence(&self) -> bool {
        self.has_jobs && (self.end == RunEnd::Failed || self.has_succeeded() && !self.flaws.contains(&LogFlaw::Damaged))
    }
}
