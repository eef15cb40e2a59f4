//! The cluster that `size` found.

use super::sureness::{self, Claim};
use super::{Part, Screen};
use crate::assessment::Budget;
use crate::report::commands::{Commands, Syntax};
use crate::report::doc::{Doc, DocBlock, Tone, and_list};
use crate::report::{platform, sizing, words};
use crate::scenario::significant;
use crate::tune::{Finding, SizedCluster, Sizing};
use crate::units::{format_bytes, format_seconds};

/// The answer is the cheapest, which a reader may take for the least that the deadline needs.
fn fewest_in_time(found: &Sizing, answer: &SizedCluster) -> Option<String> {
    let most_s = found.deadline_s.map_or(f64::INFINITY, |seconds| seconds * (1.0 - found.margin));
    let in_time =
        found.tried.iter().filter_map(|it| Some((it.count, it.runtime_s.filter(|&seconds| seconds <= most_s)?)));
    let (count, runtime_s) = in_time.min_by_key(|it| it.0).filter(|it| 2 * it.0 <= answer.count)?;
    Some(format!(
        "For a smaller cluster, add --max-executors {count}. Expect about {} a run on that.",
        format_seconds(runtime_s)
    ))
    .filter(|_| !found.scenario.cluster.pays_for_machines())
}

pub fn sizing(found: &Sizing, syntax: Syntax) -> Screen {
    let (job, mut in_full) = (&found.scenario, Doc::default());
    sizing::verdict(&mut in_full, found);
    let (tone, verdict) = in_full.lead().unwrap_or((Tone::Warning, ""));
    let answer = found.clusters.first();
    let is_found = answer.is_some_and(|it| it.breaches.is_empty());
    let is_rough = sizing::short_sample(found).is_some() && answer.is_some_and(|it| it.count > 1);
    let mut screen = match (is_found, is_rough) {
        (true, true) => Screen::new(
            Tone::Warning,
            sizing::title(found) + ". From so short a sample, their number is only a first guess.",
        ),
        (true, false) => Screen::new(tone, sizing::title(found) + "."),
        (false, _) => Screen::new(tone, verdict),
    };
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
            screen.say(Part::Why, format!("No cluster that was found safe{in_time} costs clearly less."));
            if first.count > 1 {
                screen.say(Part::Why, "A smaller one would run for longer, and its driver costs for all that time.");
            }
            screen.say(Part::Why, format!("On this one at least {} stays free.", words::executor_free(outlook)));
        } else {
            screen.say(Part::Why, "Safe clusters were found, but none of them is within all your limits.");
            let is_late = first.breaches.iter().any(|it| it.budget == Budget::Deadline);
            let remedy = match sizing::short_sample(found).filter(|_| is_late) {
                Some(_) => {
                    "So short a sample cannot settle the runtime, so size a longer run before you relax the deadline."
                }
                None => "Relax that limit, or give the job less to do.",
            };
            screen.say(Part::Action, format!("{remedy} The closest is as follows."));
        }
        let settings = sizing::settings(found, first);
        let with = if settings.is_empty() { String::new() } else { format!(", with {}", and_list(&settings)) };
        let spill = match outlook.disk_spill_bytes {
            0 => String::new(),
            bytes => format!(", and {} of spill, for which the disks need room", format_bytes(bytes)),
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
        screen.say(Part::Action, fewest_in_time(found, first).filter(|_| is_found).unwrap_or_default());
    } else if tone == Tone::Warning {
        screen.say(Part::Action, "Measure that first, or try that cluster on a run that may fail.");
    }
    if found.was_local {
        screen.say(Part::Action, sizing::WAS_LOCAL);
    }
    screen.say(Part::Sure, sureness::record(job, Claim::Size));
    let usual = "The runtime is rougher, and takes your cores to be as fast as those of the logged run.";
    screen.say(Part::Sure, sizing::short_sample(found).unwrap_or(usual.into()));
    sureness::unseen(&mut screen, &crate::assessment::unseen(job));
    screen.say(Part::Sure, platform::price_basis(job).unwrap_or_default());
    if sizing::short_sample(found).is_some() && answer.is_some() {
        screen.say(Part::Surer, "Run the job on enough data to take a few minutes, and size that log.");
        return screen;
    }
    let (measure, how) = sizing::narrowing(found);
    screen.say(Part::Surer, measure);
    how.into_iter().for_each(|how| screen.measure_by(how));
    screen
}
