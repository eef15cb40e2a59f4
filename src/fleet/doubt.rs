//! What a job's logs say that its simulation does not: runs that died unrecorded, logs that are not
//! whole, and failures that a later run would hide.

use super::triage::Run;
use crate::{Finding, FleetJob, FleetStanding, SkipKind, text::plural};
use serde::{Deserialize, Serialize};
use shufflesim_archive::{RunEnd, RunFacts};

/// Within this time, a run of another name is another hour's or tenant's, and not the next night's.
const SAME_NIGHT_MS: i64 = 20 * 3_600_000;

/// A standing that the job is no better than.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Doubt {
    is_failing: bool,
    why: String,
}

impl Doubt {
    pub fn failing(why: String) -> Self {
        Self { is_failing: true, why }
    }

    pub fn unknown(why: String) -> Self {
        Self { is_failing: false, why }
    }

    /// False if the row stands worse already, and only gets a note. Otherwise its advice is withdrawn.
    pub fn overrules(&self, row: &mut FleetJob) -> bool {
        let standing = if self.is_failing { FleetStanding::Failing } else { FleetStanding::Unknown };
        // Such a job is unsafe only because its log is not whole, which a doubt says better.
        let is_unproven = (row.standing, row.finding) == (FleetStanding::NearLimit, Finding::NotMemory);
        if row.standing < standing && !is_unproven || row.standing == standing && !row.why.is_empty() {
            row.notes.push(self.why.clone());
            return false;
        }
        (row.standing, row.why) = (standing, self.why.clone());
        row.withdraw_fix();
        if self.is_failing {
            (row.finding, row.free_share) = (Finding::NotMemory, 0.0);
        }
        true
    }
}

/// Of a run that was skipped. `None` if it still runs, or its end is explained.
fn of_skipped(run: &Run, usual_s: f64) -> Option<Doubt> {
    let (date, source) = (&run.facts.date, &run.source);
    Some(match (run.skipped?, run.facts.end) {
        (_, RunEnd::Failed) => {
            Doubt::failing(format!("The run of {date} failed before its first job. See the driver's own log."))
        }
        (SkipKind::Unreachable, _) => Doubt::unknown(format!(
            "The log of {date}, {source}, could not be read. Check that you may read it, and run fleet again."
        )),
        (_, RunEnd::InMidJob) if run.is_over(usual_s) => Doubt::failing(format!(
            "The log of {date} stops in mid-job, as when the cluster kills the driver. See the driver's own log."
        )),
        (SkipKind::Damaged, _) => {
            Doubt::unknown(format!("The log of {date}, {source}, is damaged. Copy it again from where Spark wrote it."))
        }
        (_, RunEnd::BetweenJobs) if run.is_over(usual_s) => Doubt::unknown(format!(
            "The log of {date} stops before the application's end. Its driver died, or the log was cut. See the driver's own log."
        )),
        _ => return None,
    })
}

/// The doubt about a job with these fitted and skipped runs, each oldest first, and the notes for its row.
pub fn of_job(fitted: &[&Run], skipped: &[&Run]) -> (Option<Doubt>, Vec<String>) {
    let latest = fitted.last().map(|run| &run.facts);
    let usual_s = latest.map_or(0.0, |run| run.runtime_s);
    let (later, earlier): (Vec<&Run>, Vec<&Run>) =
        skipped.iter().partition(|run| latest.is_none_or(|latest| run.facts.start_ms > latest.start_ms));
    let (mut doubts, mut notes) = (Vec::from_iter(later.iter().filter_map(|run| of_skipped(run, usual_s))), Vec::new());
    if let Some(run) = later.last().filter(|run| of_skipped(run, usual_s).is_none()) {
        let how = if run.skipped == Some(SkipKind::NoJob) { "ran no job" } else { "did not finish" };
        notes.push(format!("A later run, of {}, {how} and is left out.", run.facts.date));
    }
    if let Some(latest) = latest {
        let before = &fitted[..fitted.len() - 1];
        let died = earlier.iter().filter(|run| of_skipped(run, usual_s).is_some_and(|doubt| doubt.is_failing));
        let failed = before.iter().filter(|run| run.facts.end == RunEnd::Failed).chain(died).map(|run| &run.facts);
        if let Some(last) = failed.clone().max_by_key(|run| run.last_ms) {
            let name = if last.name == latest.name { String::new() } else { format!(" as {}", last.name) };
            let count = plural(failed.clone().count() as u64, "earlier run");
            notes.push(format!("{count} failed, the last on {}{name}.", last.date));
        }
        let is_open = |run: &&RunFacts| {
            latest.last_ms - run.last_ms < SAME_NIGHT_MS
                && !fitted.iter().any(|it| it.facts.name == run.name && it.facts.last_ms > run.last_ms)
        };
        doubts.extend(failed.filter(is_open).max_by_key(|run| run.last_ms).map(|run| {
            Doubt::unknown(format!(
                "{} failed on {}, and no later run has that name. Check that it was run again.",
                run.name, run.date
            ))
        }));
        let has_stopped = fitted.last().is_some_and(|run| run.facts.end == RunEnd::Streaming && run.is_over(0.0));
        doubts.extend(has_stopped.then(|| {
            Doubt::unknown(format!(
                "The stream's log has had no event since {}. Its driver died, or the log is a copy. Check that the stream still runs.",
                latest.date
            ))
        }));
        match latest.flaws.is_empty() {
            true => notes.extend(latest.warnings.iter().cloned()),
            false => {
                doubts.push(Doubt::unknown(format!("The latest log is incomplete. {}", latest.warnings.join(" "))))
            }
        }
        let incomplete = before.iter().filter(|run| run.facts.has_succeeded() && !run.facts.is_whole()).count();
        notes.extend(
            (incomplete > 0)
                .then(|| format!("The simulation leaves out {}.", plural(incomplete as u64, "incomplete log"))),
        );
    }
    let worst = doubts.iter().rposition(|doubt| doubt.is_failing).or(doubts.len().checked_sub(1));
    (worst.map(|at| doubts.swap_remove(at)), notes)
}
