//! The cluster that `size` found.

use super::sureness::{self, Claim};
use super::{Part, Screen};
use crate::report::commands::{Commands, Syntax};
use crate::report::doc::{Doc, DocBlock, Tone, and_list};
use crate::report::{platform, sizing, words};
use crate::scenario::significant;
use crate::tune::{Finding, Sizing};
use crate::units::{format_bytes, format_seconds};

const SHORT_SAMPLE_S: f64 = 60.0;
/// Sizing was checked by real runs on this many times a sample.
const MOST_TESTED_GROWTH: f64 = 10.0;

pub fn sizing(found: &Sizing, syntax: Syntax) -> Screen {
    let (job, mut in_full) = (&found.scenario, Doc::default());
    sizing::verdict(&mut in_full, found);
    let (tone, verdict) = in_full.lead().unwrap_or((Tone::Warning, ""));
    let answer = found.clusters.first();
    let is_found = answer.is_some_and(|it| it.breaches.is_empty());
    let mut screen = Screen::new(tone, if is_found { sizing::title(found) + "." } else { verdict.into() });
    for block in &in_full.blocks {
        if let DocBlock::Text(text) = block {
            screen.say(Part::Action, text);
        }
    }
    if found.finding == Finding::NotMemory {
        return screen;
    }
    if job.growth.factor != 1.0 {
        let factor = significant(job.growth.factor, 3);
        screen.say(Part::Happened, format!("We simulated the job on {factor} times its data."));
    }
    screen.say(Part::Happened, sizing::unchanged(found));
    if let Some(first) = answer {
        let outlook = &first.outlook;
        screen.say(Part::Why, found.cause.as_deref().unwrap_or_default());
        if is_found {
            let in_time = if found.deadline_s.is_some() { " and in time" } else { "" };
            screen.say(
                Part::Why,
                format!("Of the clusters that are safe{in_time}, this is the fastest among the cheapest."),
            );
        }
        if is_found {
            screen.say(Part::Why, format!("On it at least {} stays free.", words::least_free(outlook)));
        } else {
            screen.say(Part::Why, "Safe clusters were found, but none of them is within all your limits.");
            screen.say(Part::Action, "Relax that limit, or give the job less to do. The closest is as follows.");
        }
        let settings = sizing::settings(found, first);
        let with = if settings.is_empty() { String::new() } else { format!(", with {}", and_list(&settings)) };
        let spill = match outlook.disk_spill_bytes {
            0 => String::new(),
            bytes => format!(", and {} of spill, which is safe", format_bytes(bytes)),
        };
        screen.say(
            Part::Action,
            format!(
                "Use {}{with}. Expect {} a run, for {}{spill}.",
                sizing::cluster(job, first.count, &first.shape),
                format_seconds(outlook.runtime_s),
                words::cost(job, outlook.cost())
            ),
        );
        screen.paste(Commands::of(&first.changes, job, syntax));
    } else if tone == Tone::Warning {
        screen.say(Part::Action, "Measure that first, or try that cluster on a run that may fail.");
    }
    if found.was_local {
        screen.say(Part::Action, sizing::WAS_LOCAL);
    }
    screen.say(Part::Sure, sureness::record(job, Claim::Size));
    screen.say(Part::Sure, "The runtime is rougher, and takes your cores to be as fast as those of the logged run.");
    sureness::unseen(&mut screen, &crate::assessment::unseen(job));
    screen.say(Part::Sure, platform::price_basis(job).unwrap_or_default());
    let (measure, how) = sizing::narrowing(found);
    // On a short run, starting the JVM and compiling its code hide how fast the rows really go.
    let sample_s = job.study.logged.last().and_then(|run| run.runtime_s).filter(|_| found.deadline_s.is_some());
    if let Some(seconds) =
        sample_s.filter(|&seconds| seconds < SHORT_SAMPLE_S && job.growth.factor > MOST_TESTED_GROWTH)
    {
        let took = format_seconds(seconds);
        screen.say(Part::Surer, format!("The logged run took only {took}, much of it warming up, so the runtime and the number of executors may be several times off. Run on ten times as much data, and size that log."));
        return screen;
    }
    screen.say(Part::Surer, measure);
    how.into_iter().for_each(|how| screen.measure_by(how));
    screen
}
