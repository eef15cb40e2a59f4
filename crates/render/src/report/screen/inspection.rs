//! What a log shows.

use super::{Paragraph, Part, Screen};
use crate::report::doc::plural;
use crate::report::{logs, tune};
use crate::units::format_bytes;
use shufflesim_eventlog::Inspection;

const MOST_FINDINGS: usize = 5;
const MOST_DEATHS: usize = 3;
const MOST_MESSAGE_CHARS: usize = 240;

fn size(log: &Inspection) -> String {
    let executors = log.executors.map_or(String::new(), |count| format!(" on {}", plural(count.into(), "executor")));
    let moved =
        |verb: &str, bytes: Option<u64>| Some(format!(" It {verb} {}.", format_bytes(bytes.filter(|&it| it > 0)?)));
    let (shuffled, spilled) = (moved("shuffled", log.shuffle_write_bytes), moved("spilled", log.disk_spill_bytes));
    format!(
        "It ran {} in {}{executors}.{}{}",
        plural(log.tasks as u64, "task"),
        plural(log.stages as u64, "stage"),
        shuffled.unwrap_or_default(),
        spilled.unwrap_or_default()
    )
}

/// `name` is the log's, as a shell takes it.
pub fn inspection(log: &Inspection, name: &str) -> Screen {
    let mut screen = {
        let (tone, text) = logs::ending(log, &logs::application(log));
        Screen::new(tone, text + ".")
    };
    screen.say(Part::Happened, size(log));
    let deaths = [("task", &log.task_deaths), ("executor", &log.executor_deaths)];
    let lost = deaths.iter().flat_map(|(noun, deaths)| deaths.iter().map(move |death| (*noun, death)));
    let mut lost = Vec::from_iter(lost.filter(|(_, death)| death.kind != "requested"));
    lost.sort_by_key(|(_, death)| std::cmp::Reverse((death.memory, death.count)));
    for (noun, death) in lost.into_iter().take(MOST_DEATHS) {
        screen.say(Part::Happened, format!("It lost {}: {}.", plural(death.count, noun), logs::cause(death)));
    }
    if let Some(failure) = &log.failure {
        let message = String::from_iter(failure.message.chars().take(MOST_MESSAGE_CHARS));
        let cut = if message.len() < failure.message.len() { "…" } else { "" };
        screen.add(Part::Happened, Paragraph::Text(format!("The log says: {message}{cut}")));
    }
    for (at, finding) in log.findings.iter().take(MOST_FINDINGS).enumerate() {
        screen.add(Part::Why, if at == 0 { Paragraph::Text } else { Paragraph::Item }(finding.clone()));
    }
    let command = format!("shufflesim tune {name}");
    let (action, command) = match &log.failure {
        Some(failure) if !failure.memory => {
            ("Start from Spark's message, and from the driver's and the executors' own logs.", None)
        }
        _ if log.tasks == 0 && log.failure.is_none() => ("Inspect the log of a run in which tasks ended.", None),
        _ if log.memory_problem || log.growing_state => ("Search for a fix:", Some(command)),
        _ => ("Nothing needs fixing for memory. To see whether the job could do with less:", Some(command)),
    };
    screen.say(Part::Action, action);
    command.into_iter().for_each(|command| screen.add(Part::Action, Paragraph::Code(command)));
    screen.say(Part::Sure, "All of this is read from the log, and nothing is simulated.");
    if log.failure.as_ref().is_some_and(|it| it.inferred) {
        screen.say(Part::Sure, "The cause is inferred from its symptoms, since the log does not name it.");
    }
    if log.peak_executor_rss_bytes.is_none() {
        screen
            .say(Part::Surer, format!("To log how much memory the executors really held, run with {}.", tune::METRICS));
    }
    screen
}
