//! What each job's next run is to have, and the files that say so.

use super::judge::Job;
use super::record::JobRecord;
use super::work::Judged;
use crate::describe::{ChangeFiles, RunSettings};
use crate::{FixKind, FleetJob, FleetStanding, Forecast, ForecastOutcome, RunCost};
use shufflesim_archive::write_whole;
use std::io;
use std::path::{Path, PathBuf};

const FOLDER: &str = "next";
/// Executors start a little after the driver, so equal settings hold not quite equal memory on average.
const MORE_MEMORY_RATIO: f64 = 1.05;

/// Puts the rollback into the row, if the job runs with a change that missed and was sound without it.
fn rolled_back(record: &JobRecord, row: &mut FleetJob, offer: Option<&Forecast>) -> Option<RunSettings> {
    let (kept, open) = record.in_force()?;
    let forecast = &kept.forecast;
    let date = forecast.made.as_ref().filter(|_| forecast.logged_before.is_some())?;
    let held_gb = |cost: &RunCost| cost.gb_hours / cost.runtime_s;
    // The log of a death shows only the least that the job needs, while the earlier settings are known to have run.
    let is_cure_better = offer.is_some_and(|cure| {
        forecast.kind == FixKind::Cure
            || held_gb(&cure.simulated_after) > MORE_MEMORY_RATIO * held_gb(&forecast.simulated_before)
    });
    let how = match forecast.outcome {
        // The job was at its limit before this cure, so going back would not help it.
        ForecastOutcome::Failed if forecast.kind == FixKind::Cure && offer.is_some() => return None,
        ForecastOutcome::Failed => "did not hold",
        ForecastOutcome::Costlier => "costs more than it saves",
        ForecastOutcome::FailedLater if !is_cure_better && row.standing <= FleetStanding::Retrying => "no longer holds",
        _ => return None,
    };
    row.notes.extend(
        row.fix.as_ref().filter(|_| row.choice.is_some()).map(|fix| format!("Its report has another fix: {fix}.")),
    );
    row.withdraw_fix();
    row.why = format!("{} The change of {date} {how}, and will not be offered again.", row.why);
    let names = Vec::from_iter(forecast.settings.keys());
    row.fix = Some(format!("Roll back {}", shufflesim_model::words::and_list(&names)));
    (row.fix_kind, row.flags) = (Some(FixKind::Rollback), open.rollback_flags.clone());
    let (before, after) = (forecast.simulated_before, forecast.simulated_after);
    let [saved_gb_hours, saved_money] =
        [|run: &RunCost| Some(run.gb_hours), |run: &RunCost| run.money].map(|of| match forecast.outcome {
            ForecastOutcome::Costlier => Some(forecast.savings(of)?[1]),
            _ => Some(of(&before)? - of(&after)?),
        });
    if row.gb_hours > 0.0 {
        row.net_saving_gb_hours = -saved_gb_hours.unwrap_or(0.0);
        row.net_saving = row.cost.and(saved_money).map(|saved| -saved);
    }
    Some(open.rollback.clone())
}

/// The job's row, and its files unless they are to stay as they are. Its forecast goes into the record.
pub fn decide(record: &mut JobRecord, job: &Job, judged: Judged) -> (FleetJob, Option<ChangeFiles>) {
    let Judged { mut row, offer, settings } = judged;
    // A look at earlier days must not put their advice in the place of today's.
    let Some(latest) = job.latest().filter(|run| run.start_ms >= record.start_ms) else {
        row.notes.extend(
            (row.gb_hours > 0.0).then(|| "It has run since, so its next settings are left as they are.".into()),
        );
        return (row, None);
    };
    (record.name, record.application, record.start_ms) = (job.name.into(), latest.application.clone(), latest.start_ms);
    if job.restraint.is_waiting {
        row.notes.push("Its first run with the latest change cost more, so no further saving is offered yet.".into());
    }
    let files = if let Some(rollback) = rolled_back(record, &mut row, offer.as_ref().map(|it| &it.forecast)) {
        ChangeFiles { next: rollback.clone(), rollback }
    } else if let Some((offer, base)) = offer.zip(job.facts().last()) {
        record.offer(&offer, base, &job.tests());
        offer.files
    } else {
        let rollback = record.in_force().map(|(_, open)| open.rollback.clone());
        let files = settings.map(|next| ChangeFiles { rollback: rollback.unwrap_or(next.clone()), next });
        return (row, files);
    };
    row.is_fix_in_file = true;
    (row, Some(files))
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", twox_hash::XxHash64::oneshot(0, bytes))
}

/// Files that the record knows, and that are yet to be written. Since it is saved first, and knows each file in its
/// old form and its new, a kill at any moment leaves none that would pass for a user's.
#[derive(Default)]
pub struct Announced(Vec<(PathBuf, String)>);

impl Announced {
    pub fn add(&mut self, folder: &Path, record: &mut JobRecord, row: &mut FleetJob, files: ChangeFiles) {
        let mut add = |stem: &str, RunSettings { extension, text }| {
            let name = format!("{stem}.{extension}");
            let (shown, new) = (format!("{FOLDER}/{}/{name}", record.folder), checksum(text.as_bytes()));
            let (path, known) = (folder.join(&shown), record.written.entry(name).or_default());
            let found = path.symlink_metadata().ok();
            let old = found.as_ref().filter(|it| it.is_file()).and_then(|_| std::fs::read(&path).ok());
            match old.map(|bytes| checksum(&bytes)) {
                Some(old) if old == new => *known = vec![new],
                old if found.is_none() || old.as_ref().is_some_and(|old| known.contains(old)) => {
                    *known = Vec::from_iter([new].into_iter().chain(old));
                    self.0.push((path, text));
                }
                _ => {
                    row.edited_files.push(shown.clone());
                    row.is_fix_in_file &= stem != "next";
                }
            }
            Some(shown)
        };
        // The way back is in place before the change is.
        let (rollback, next) = (add("rollback", files.rollback), add("next", files.next));
        (row.rollback_file, row.next_file) = (rollback, next);
    }

    pub fn write(self) -> io::Result<()> {
        self.0.iter().try_for_each(|(path, text)| write_whole(path, text.as_bytes(), false))
    }
}
