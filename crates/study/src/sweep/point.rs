//! One setting of every axis, and what its runs came to.

use super::axis::Value;
use super::doubt::{Doubt, Prospects};
use super::metric::{Band, Metric};
use super::odds::Odds;
use crate::assessment::{Standing, fatal_kind, strictly};
use crate::result::{FailureKind, RunResult};
use crate::scenario::{InputError, Scenario};
use crate::sim::SimError;
use serde::Serialize;
use std::collections::BTreeMap;

/// How a point's runs ended, from the best to the worst. A failure is the commonest among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "status", content = "failure", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// No run failed, and the median run did not spill.
    Clean,
    Spills,
    /// Fewer than half of the runs failed.
    SometimesFails(FailureKind),
    Fails(FailureKind),
    /// Spark or the cluster manager would not start it.
    Refused,
    /// Its values do not go together, or it is past one of the simulator's limits.
    NotSimulated,
}

impl Status {
    /// Whether every run succeeded.
    pub fn is_safe(self) -> bool {
        self <= Self::Spills
    }

    /// `success`, the failure's kind, `refused` or `not_simulated`.
    #[doc(hidden)]
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Clean | Self::Spills => "success",
            Self::SometimesFails(kind) | Self::Fails(kind) => kind.name(),
            Self::Refused => "refused",
            Self::NotSimulated => "not_simulated",
        }
    }

    /// For legends and sentences.
    #[doc(hidden)]
    pub fn label(self) -> String {
        match self {
            Self::Clean => "no spill".into(),
            Self::Spills => "spills".into(),
            Self::SometimesFails(kind) => format!("{} in some runs", kind.label()),
            Self::Fails(kind) => kind.label().into(),
            Self::Refused => "does not start".into(),
            Self::NotSimulated => "not simulated".into(),
        }
    }
}

/// What a chart shows at a point, from the best to the worst: its status, unless that is in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    Runs(Status),
    Depends,
    Stops(Status),
}

impl Zone {
    fn of(status: Status, depends: bool) -> Self {
        match status {
            _ if depends && status < Status::Refused => Self::Depends,
            _ if status.is_safe() => Self::Runs(status),
            _ => Self::Stops(status),
        }
    }

    pub fn is_safe(self) -> bool {
        self < Self::Depends
    }

    /// `None` where it depends.
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Runs(status) | Self::Stops(status) => Some(status),
            Self::Depends => None,
        }
    }

    /// For legends and sentences.
    pub fn label(self) -> String {
        self.status().map_or("may fail".into(), Status::label)
    }
}

impl From<Status> for Zone {
    fn from(status: Status) -> Self {
        Self::of(status, false)
    }
}

/// One value of every axis, and a summary of the runs with those values.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// In the order of the axes.
    pub values: Vec<Value>,
    #[serde(flatten)]
    pub status: Status,
    /// A run succeeded within the model's error of a limit, or only because Spark retried. It is also
    /// set for a point that would be the fastest or the cheapest, but is not safe on the usual seeds and days.
    pub marginal: bool,
    /// Whether a run would end otherwise at another value of an unknown input.
    pub depends: bool,
    /// What it depends on.
    pub doubt: Option<Doubt>,
    /// That the job runs, given what its unknowns leave open. `None` for a job without any.
    pub chance: Option<f64>,
    /// Why it failed or did not run.
    pub reason: Option<String>,
    pub odds: Odds,
    #[doc(hidden)]
    pub figures: BTreeMap<Metric, Band>,
}

/// What is kept of one run, so that memory grows with neither tasks nor stages.
pub(super) struct Sample {
    pub status: Status,
    pub marginal: bool,
    pub prospects: Prospects,
    pub reason: Option<String>,
    pub figures: [Option<f64>; Metric::ALL.len()],
}

impl Sample {
    pub(super) fn run(scenario: Result<Scenario, InputError>, seed: u64) -> Self {
        let trial = scenario.as_ref().map(|job| strictly(job, seed)).map_err(InputError::clone);
        match (&scenario, trial) {
            (Ok(job), Ok(Ok(run))) => Self { prospects: Prospects::of_run(job, &run), ..Self::of(&run) },
            (_, trial) => Self::of_trial(trial),
        }
    }

    pub(super) fn of_trial(trial: Result<Result<RunResult, SimError>, InputError>) -> Self {
        let (status, reason) = match trial {
            Ok(Ok(run)) => return Self::of(&run),
            Ok(Err(SimError::Refused(reason))) => (Status::Refused, reason),
            Ok(Err(error)) => (Status::NotSimulated, error.to_string()),
            Err(error) => (Status::NotSimulated, error.to_string()),
        };
        Self {
            status,
            marginal: false,
            prospects: Prospects::default(),
            reason: Some(reason),
            figures: Default::default(),
        }
    }

    fn of(run: &RunResult) -> Self {
        let status = match fatal_kind(run) {
            Some(kind) => Status::Fails(kind),
            None if run.totals.metrics.disk_spill_bytes > 0 => Status::Spills,
            None => Status::Clean,
        };
        Self {
            status,
            marginal: Standing::of(run) != Standing::Succeeds,
            prospects: Prospects::default(),
            reason: (run.eventual_failure().map(|failure| failure.cause.clone())).or_else(|| {
                fatal_kind(run).map(|_| {
                    "A real run failed in this way, and these settings add too little memory to rule that out.".into()
                })
            }),
            figures: Metric::ALL.map(|(metric, _)| metric.read(run)),
        }
    }
}

impl Point {
    pub(super) fn summarise(values: Vec<Value>, samples: &[Sample]) -> Self {
        let mut counts = BTreeMap::new();
        for sample in samples {
            *counts.entry(sample.status).or_insert(0) += 1;
        }
        let count = |wanted: fn(Status) -> bool| -> u32 {
            let matching = counts.iter().filter(|&(&status, _)| wanted(status));
            matching.map(|(_, count)| count).sum()
        };
        let runs = count(|status| status < Status::Refused);
        let failures = count(|status| matches!(status, Status::Fails(_)));
        let worst = counts
            .iter()
            .filter(|(status, _)| !status.is_safe())
            .max_by_key(|&(&status, &count)| (status >= Status::Refused, count))
            .map(|(&status, _)| status);
        let status = match worst {
            Some(Status::Fails(kind)) if 2 * failures < runs => Status::SometimesFails(kind),
            Some(status) => status,
            None if 2 * count(|status| status == Status::Spills) >= runs => Status::Spills,
            None => Status::Clean,
        };
        let band = |metric: Metric| {
            let figures = samples.iter().filter_map(|s| s.figures[metric as usize]);
            Some((metric, Band::of(figures.collect())?))
        };
        let example = samples.iter().find(|sample| Some(sample.status) == worst);
        let doubt = samples.iter().find_map(|sample| sample.prospects.doubt.clone());
        let chances = Vec::from_iter(samples.iter().filter_map(|sample| sample.prospects.chance));
        Self {
            values,
            status,
            marginal: status.is_safe() && samples.iter().any(|sample| sample.marginal),
            depends: doubt.is_some(),
            doubt,
            chance: (!chances.is_empty()).then(|| chances.iter().sum::<f64>() / chances.len() as f64),
            reason: example.and_then(|sample| sample.reason.clone()),
            odds: Odds::new(failures, runs),
            figures: Metric::ALL.iter().filter_map(|&(m, _)| band(m)).collect(),
        }
    }

    #[doc(hidden)]
    pub fn zone(&self) -> Zone {
        Zone::of(self.status, self.depends)
    }

    /// `None` if no run has it, as with the runtime of a job that always fails.
    pub fn figure(&self, metric: Metric) -> Option<Band> {
        self.figures.get(&metric).copied()
    }

    #[doc(hidden)]
    pub fn median(&self, metric: Metric) -> Option<f64> {
        Some(self.figure(metric)?.median)
    }
}
