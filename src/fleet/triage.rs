//! Which logs are runs to learn from. The others are skipped, but still count against their jobs.

use super::gather::Found;
use crate::{SkipKind, Skipped};
use shufflesim_archive::{Period, RunEnd, RunFacts};
use shufflesim_eventlog::{LogFlaw, Unreadable};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A log that is silent for this long is not being written. Databricks logs no end, so only this closes its runs.
const LONGEST_SILENCE_S: f64 = 3600.0;

pub struct Run {
    pub facts: RunFacts,
    pub source: String,
    pub kept: PathBuf,
    /// Why no job is fitted to it.
    pub skipped: Option<SkipKind>,
    is_closed: bool,
    silence_s: f64,
}

impl Run {
    /// Whether nothing more will come of it, given how long its job usually takes.
    pub fn is_over(&self, usual_s: f64) -> bool {
        self.is_closed || self.facts.has_last_event || self.silence_s > usual_s.max(LONGEST_SILENCE_S)
    }

    pub fn is_damaged(&self) -> bool {
        self.facts.flaws.contains(&LogFlaw::Damaged)
    }

    fn why_skipped(&self) -> Option<(SkipKind, String)> {
        let facts = &self.facts;
        Some(match facts.end {
            RunEnd::Idle if facts.has_jobs && !self.is_over(0.0) => {
                (SkipKind::Unfinished, "Its last job ended within the hour, so more may follow.".into())
            }
            _ if facts.is_evidence() => return None,
            _ if self.is_damaged() => (SkipKind::Damaged, facts.warnings.join(" ")),
            // Spark closes a log only after its last event. This one may not even say whose it is.
            RunEnd::BetweenJobs if self.is_closed && !facts.has_jobs => (SkipKind::Damaged, facts.warnings.join(" ")),
            RunEnd::InMidJob | RunEnd::BetweenJobs => (SkipKind::Unfinished, facts.warnings.join(" ")),
            RunEnd::Cancelled => (SkipKind::Unfinished, "The run was cancelled.".into()),
            // Compaction can leave nothing of a run that did much.
            _ if !facts.flaws.is_empty() => (SkipKind::Damaged, facts.warnings.join(" ")),
            _ => (SkipKind::NoJob, "The application ran no job.".into()),
        })
    }

    /// What the copies of one run have in common.
    fn identity(&self) -> (String, String, i64) {
        (self.facts.application.clone(), self.facts.name.clone(), self.facts.start_ms)
    }
}

fn unreadable(name: String, why: Unreadable) -> Skipped {
    let (kind, cause) = match why {
        Unreadable::NoEvents => (SkipKind::NoLog, "It holds no Spark events.".into()),
        Unreadable::Unavailable(_) => (SkipKind::Unreachable, format!("It could not be read this time: {why}.")),
        Unreadable::Invalid(_) => (SkipKind::Damaged, format!("It cannot be read: {why}.")),
    };
    Skipped { name, kind, cause }
}

fn keep_latest(runs: &mut Vec<Run>, limit: usize) {
    let mut all = Vec::from_iter(runs.iter().map(|run| &run.facts));
    all.sort_by_key(|facts| Reverse(facts.last_ms));
    let mut latest = BTreeSet::new();
    for facts in all {
        if latest.len() < limit {
            latest.insert(facts.application.clone());
        }
    }
    runs.retain(|run| latest.contains(&run.facts.application));
}

/// One log for each run of the period, and all that is skipped.
pub fn sort_out(found: Vec<Found>, period: &Period, now_ms: i64) -> (Vec<Run>, Vec<Skipped>) {
    let (mut runs, mut skipped) = (Vec::new(), Vec::new());
    for Found { heading, kept, is_closed, listed } in found {
        let (facts, unread) = match heading.run {
            Ok(facts) => (Some(facts), None),
            Err(why) => (listed, Some(unreadable(heading.source.clone(), why))),
        };
        // A log that stops before its first time is of any period.
        if facts.as_ref().is_some_and(|facts| facts.start_ms > 0 && !period.holds(facts.start_ms)) {
            continue;
        }
        runs.extend(facts.map(|facts| Run {
            silence_s: (now_ms - facts.last_ms) as f64 / 1e3,
            facts,
            source: heading.source,
            kept: kept.unwrap_or_default(),
            skipped: unread.as_ref().map(|it| it.kind),
            is_closed,
        }));
        skipped.extend(unread);
    }
    if let Some(limit) = period.limit {
        keep_latest(&mut runs, limit);
    }
    // Of several copies, the one that reaches furthest speaks for the run.
    runs.sort_by_key(|run| (Reverse(run.facts.last_ms), !run.facts.has_last_event, run.facts.flaws.len()));
    let mut seen: BTreeMap<_, String> = BTreeMap::new();
    runs.retain_mut(|run| {
        let first = seen.get(&run.identity()).cloned();
        let duplicate = || Some((SkipKind::Duplicate, format!("It is the same run as {}.", first.as_ref()?)));
        if run.skipped.is_none()
            && let Some((kind, cause)) = run.why_skipped().or_else(duplicate)
        {
            run.skipped = Some(kind);
            skipped.push(Skipped { name: run.source.clone(), kind, cause });
        }
        seen.entry(run.identity()).or_insert_with(|| run.source.clone());
        first.is_none()
    });
    (runs, skipped)
}
