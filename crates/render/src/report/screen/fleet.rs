//! What a fleet needs today. Its page has every job.

use super::{Paragraph, Part, Screen};
use crate::fleet::{Fleet, FleetJob};
use crate::report::doc::plural;
use crate::report::{fleet, track_record};
use shufflesim_study::track::FixKind;

const MOST_JOBS: usize = 4;
const MOST_CAUSES: usize = 2;
const MOST_SKIPPED: usize = 3;

pub fn fleet(fleet: &Fleet) -> Screen {
    let concerns = fleet::concerns(fleet);
    let (tone, headline) = fleet::headline(fleet, &concerns);
    let mut screen = Screen::new(tone, headline);
    if fleet.jobs.is_empty() {
        for skipped in fleet.skipped.iter().take(MOST_SKIPPED) {
            screen.add(Part::Why, Paragraph::Item(format!("{}: {}", skipped.name, skipped.cause)));
        }
        screen.say(Part::Action, "Give the folder that spark.eventLog.dir names, and check any --since or --until.");
        return screen;
    }
    let (of_jobs, of_logs): (Vec<_>, Vec<_>) = concerns.iter().partition(|it| it.job.is_some());
    let urgent = Vec::from_iter(of_jobs.iter().filter_map(|it| it.job));
    for (at, job) in urgent.iter().take(MOST_JOBS).enumerate() {
        let worse = job.regression.as_ref().map_or("", |it| &it.text);
        screen.add(Part::Happened, Paragraph::Item(format!("{}: {} {worse}", job.name, job.why).trim_end().into()));
        for cause in job.cause.iter().filter(|_| at < MOST_CAUSES) {
            screen.add(Part::Why, Paragraph::Item(format!("{}: {cause}", job.name)));
        }
        for file in &job.edited_files {
            screen.add(Part::Action, Paragraph::Item(fleet::edited(file)));
        }
    }
    if urgent.len() > MOST_JOBS {
        screen.say(Part::Happened, format!("The page has {} more.", urgent.len() - MOST_JOBS));
    } else if urgent.is_empty() {
        screen.say(Part::Happened, "No latest run failed, came close to a limit, or was worse than usual.");
    }
    of_logs.iter().for_each(|it| screen.say(Part::Happened, &it.text));
    let is_calm = |job: &&FleetJob| job.fix.is_some() && !urgent.iter().any(|it| std::ptr::eq(*it, *job));
    let mut calm = Vec::from_iter(fleet.jobs.iter().filter(is_calm));
    calm.sort_by(|a, b| b.net_saving_gb_hours.total_cmp(&a.net_saving_gb_hours));
    let fixes = urgent.iter().take(MOST_JOBS).chain(&calm).map(|job| (job, fleet::fix(job)));
    let fixes = Vec::from_iter(fixes.filter(|(_, fix)| !fix.is_empty()));
    for (job, fix) in fixes.iter().take(MOST_JOBS) {
        let saving = if job.net_saving_gb_hours > 0.0 && job.fix_kind != Some(FixKind::Cure) {
            format!(" That saves {} a run.", fleet::saving(job))
        } else {
            let flags = job.flags.as_ref().filter(|_| job.fix_kind == Some(FixKind::Rollback));
            flags.map_or(String::new(), |flags| format!(" That is {}.", flags.replace("\\\n", "")))
        };
        screen.add(Part::Action, Paragraph::Item(format!("{}: {fix}.{saving}", job.name)));
    }
    match fixes.len() {
        0 if urgent.is_empty() => screen.say(Part::Action, "Leave the jobs as they are."),
        0 => screen.say(Part::Action, "Open the page, which has each job's runs."),
        count if count > MOST_JOBS => screen.say(Part::Action, "The page has a change for more jobs."),
        _ => {}
    }
    screen.say(Part::Action, fleet::totals(fleet).unwrap_or_default());
    screen.say(
        Part::Sure,
        "What happened is read from the logs. The changes are simulated, and each job's report gives its risk.",
    );
    screen.say(Part::Sure, track_record::summary(fleet).unwrap_or_default());
    if !fleet.skipped.is_empty() && of_logs.is_empty() {
        let skipped = plural(fleet.skipped.len() as u64, "file");
        screen.say(Part::Sure, format!("We skipped {skipped}, and --verbose says why."));
    }
    screen.say(
        Part::Surer,
        "Run this after every night. It learns what is usual for each job, and checks each change that you make.",
    );
    screen
}
