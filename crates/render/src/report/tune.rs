//! The sections that describe what a search found.

use super::commands::{Commands, Syntax};
use super::doc::{Doc, Table, Tone, and_list, percent, plural};
use super::pasted;
use super::words::{self, assignment, least_free, outcome};
use crate::assessment::Standing;
use crate::compare::{ChangeKind, ScenarioChange};
use crate::layout::Layout;
use crate::scenario::{Ending, Scenario};
use crate::tune::{Choice, Finding, Goal, Timeline, Tuning};
use crate::units::{format_bytes, format_seconds};

/// With these a log has the executors' peak memory.
pub(super) const METRICS: &str =
    "spark.executor.processTreeMetrics.enabled=true and spark.eventLog.logStageExecutorMetrics=true";

fn is_limited(scenario: &Scenario) -> bool {
    scenario.study.limits.container_bytes.is_some() || scenario.study.limits.executors.is_some()
}

/// What is wrong today, to follow "the job".
pub(super) fn today(scenario: &Scenario, tuning: &Tuning) -> String {
    let outlook = &tuning.today;
    let tight = outlook.tightest().is_some_and(|room| room.free_share < tuning.margin);
    match tuning.today_breaches.first() {
        _ if outlook.standing != Standing::Succeeds => outcome(outlook),
        _ if tuning.finding == Finding::AlreadySafe => outcome(outlook),
        _ if tight => format!("succeeds with only {} free", least_free(outlook)),
        Some(breach) => format!("succeeds, but its {}", words::breach(scenario, breach)),
        None if is_limited(scenario) => "succeeds, but asks for more than the limits allow".into(),
        None if tuning.hard_cases.is_empty() => outcome(outlook),
        None => format!("succeeds, but does not hold on {}", tuning.hard_cases.join(" or ")),
    }
}

pub(super) fn summary(scenario: &Scenario, choice: &Choice) -> String {
    let shown = choice.changes.iter().filter(|c| c.key != "job" && !c.key.ends_with("hot_only"));
    let count = |change: &ScenarioChange| match (change.key.rsplit('.').next()?, words::side(&change.after)) {
        // These two are names in the outline of the code.
        ("salt", count) => Some(format!(" (SALT = {count})")),
        ("partitions", count) => Some(format!(" (PARTITIONS = {count})")),
        ("kept_batches", count) => Some(format!(" after at most {count} batches")),
        _ => None,
    };
    let counts: String = shown.filter(|c| c.kind == ChangeKind::Code).filter_map(count).collect();
    let settings: Vec<String> = pasted::settings(&choice.changes, scenario).iter().map(assignment).collect();
    let counts = counts + if choice.keeps_result { "" } else { ", which changes the job's result" };
    let rest = match (&choice.code, settings.is_empty()) {
        (Some(code), true) => Some(format!("{code}{counts}")),
        (Some(code), false) => Some(format!("{code}{counts}, and set {}", and_list(&settings))),
        (None, true) => None,
        (None, false) => Some(format!("Set {}", and_list(&settings))),
    };
    super::platform::summary(scenario, &choice.changes, rest)
}

pub(super) fn saves(tuning: &Tuning, choice: &Choice) -> bool {
    choice.outlook.cost() < 0.99 * tuning.today.cost()
}

/// Nothing if it costs no less.
pub(super) fn saving(scenario: &Scenario, tuning: &Tuning, choice: &Choice) -> String {
    let (before, after) = (tuning.today.cost(), choice.outlook.cost());
    if !saves(tuning, choice) {
        return String::new();
    }
    format!(" That saves {} a run, or {}.", words::cost(scenario, before - after), percent(1.0 - after / before))
}

pub fn dependence(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning) {
    if let Some(input) = &tuning.depends_on {
        super::run::dependence(doc, scenario, input, tuning.today.standing == Standing::Fails);
        tuning.choices.iter().take(1).for_each(|_| doc.text("Every choice here is safe either way."));
    }
}

/// When the data's growth reaches the job's limits.
pub fn timeline(scenario: &Scenario, timeline: &Timeline) -> String {
    let when = |(does, when): (&str, &Option<crate::tune::When>)| {
        let when = when.as_ref()?;
        Some(match (&when.month, when.months.round() as u64) {
            _ if when.months == 0.0 => format!("{does} already"),
            (_, 0) => format!("{does} within a month"),
            (Some(month), months) => format!("{does} in {month}, after {}", plural(months, "month")),
            (None, months) => format!("{does} after {}", plural(months, "month")),
        })
    };
    let events: Vec<String> =
        [("first spills", &timeline.spills), ("fails", &timeline.breaks)].into_iter().filter_map(when).collect();
    let events =
        if events.is_empty() { "does not fail at any size that was tried".into() } else { events.join(", and ") };
    let cure = match (&timeline.another_year, &timeline.breaks) {
        (Some(choice), _) => format!(" For another year: {}.", summary(scenario, choice)),
        (None, Some(_)) => " Nothing that was tried buys another year.".into(),
        (None, None) => String::new(),
    };
    format!("At {:.1}% a month the job {events}.{cure}", 100.0 * timeline.monthly)
}

/// And what is left to try.
pub(super) fn why_nothing_helps(tuning: &Tuning) -> String {
    match (&tuning.today.refusal, tuning.today.logged.as_ref().filter(|run| !run.replays)) {
        (Some(reason), _) => format!("Spark's reason: {reason}"),
        (_, Some(run)) => format!(
            "{} No setting that was tried gives that. Try larger nodes, or fewer tasks on each. To see what held the memory, run it again with {METRICS}.",
            words::logged_sentence(run)
        ),
        _ => "No setting within this cluster and these limits helps enough, alone or with the others. The next things to try are larger nodes, looser limits, or less data in one key or row.".into(),
    }
}

pub fn verdict(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning, choice: Option<&Choice>) {
    verdict_as(doc, "Today", scenario, tuning, choice);
}

/// `label` names the job that was tuned, before "the job".
pub fn verdict_as(doc: &mut Doc, label: &str, scenario: &Scenario, tuning: &Tuning, choice: Option<&Choice>) {
    let today = format!("{label} the job {}.", today(scenario, tuning));
    let logged = tuning.today.logged.as_ref().map(words::logged_sentence);
    let Some(choice) = choice else {
        if let Some(logged) = logged.clone().filter(|_| tuning.finding == Finding::NotMemory) {
            doc.verdict(Tone::Bad, logged);
            return doc.text("Nothing was searched. `shufflesim inspect LOG` shows how it ended. Tune the log of a run that finishes without losses, or that runs out of memory which is simulated.");
        }
        if !tuning.complete {
            return doc.verdict(Tone::Bad, format!("Interrupted before a safe change was found. {today}"));
        }
        doc.verdict(Tone::Bad, format!("Nothing that was tried makes it safe. {today}"));
        doc.text(why_nothing_helps(tuning));
        return;
    };
    let (change, outlook) = (summary(scenario, choice), &choice.outlook);
    let result = format!(
        "finishes in {} for {}, with at least {} free{}{}",
        format_seconds(outlook.runtime_s),
        words::cost(scenario, outlook.cost()),
        least_free(outlook),
        if scenario.study.days.is_empty() { "" } else { " on the largest input" },
        super::sight::caveat(&tuning.assessment.sight),
    );
    let breaches: Vec<_> = choice.breaches.iter().map(|b| words::breach(scenario, b)).collect();
    let is_limited = is_limited(scenario) || !scenario.study.limits.keep.is_empty();
    let within = if is_limited { " within the limits" } else { " on these nodes" };
    let (tone, text) = match tuning.finding {
        _ if !breaches.is_empty() => (
            Tone::Warning,
            format!("No safe change was found within the limits. The closest: {change}. Its {}.", and_list(&breaches)),
        ),
        Finding::AlreadySafe if tuning.today.state.as_ref().is_some_and(|it| it.levels_off_at_rows.is_none()) => (
            Tone::Warning,
            format!("The stream's memory is safe, but its state keeps growing. {change}. It then {result}."),
        ),
        _ if choice.changes.is_empty() => (Tone::Good, format!("The job is already safe. It {result}.")),
        Finding::AlreadySafe => (
            Tone::Good,
            format!(
                "The job is already safe, and can do better. {change}. It then {result}.{}",
                saving(scenario, tuning, choice)
            ),
        ),
        Finding::OnlyCodeHelps => (
            Tone::Warning,
            format!(
                "{today} Settings alone are not enough{within}, so it takes a change to the code. {change}. It then {result}."
            ),
        ),
        _ => (Tone::Good, format!("{today} {change}. It then {result}.")),
    };
    match words::high_price(&tuning.today, outlook) {
        Some(price) => doc.verdict(Tone::Warning, format!("{text} But it {price}.")),
        None if outlook.standing != Standing::Succeeds => {
            doc.verdict(Tone::Warning, format!("{text} But it {}.", outcome(outlook)))
        }
        None => doc.verdict(tone, text),
    }
    if !tuning.complete {
        doc.text("The search was interrupted, so this is only the best choice so far.");
    }
    logged.into_iter().chain(choice.caveat.map(Into::into)).for_each(|text| doc.text(text));
    if let Some(overflow) = tuning.assessment.worst_run().and_then(super::caches::overflow) {
        doc.text(format!("Today: {overflow}"));
    }
    choice.example.iter().for_each(|example| doc.code(example));
    if let Some(chance) = choice.odds {
        doc.text(format!(
            "The chance that the next run is clean is about {}. A failed run shows only the least that the job needs, so this comes from how much more our recorded failures needed.",
            words::odds(chance)
        ));
    }
    let healthy = scenario.study.logged.last().filter(|run| run.ending == Ending::Succeeded);
    healthy.into_iter().flat_map(words::burdens).for_each(|text| doc.text(text));
    super::state::of_choice(doc, tuning.today.state.as_ref(), outlook.state.as_ref());
    if tuning.finding == Finding::AlreadySafe && tuning.today.disk_spill_bytes > 0 {
        doc.text(format!(
            "Today it spills {} to disk. That is safe, and `--max-disk-spill 0` looks for settings without it.",
            format_bytes(tuning.today.disk_spill_bytes)
        ));
    }
    super::sight::describe(doc, &tuning.assessment.sight);
    let cheapest = (1..).zip(&tuning.choices).min_by(|a, b| a.1.outlook.cost().total_cmp(&b.1.outlook.cost()));
    if let Some((number, cheapest)) =
        cheapest.filter(|(_, other)| choice.changes.is_empty() && !saving(scenario, tuning, other).is_empty())
    {
        doc.text(format!(
            "It has more than it needs. Choice {number}: {}.{}",
            summary(scenario, cheapest),
            saving(scenario, tuning, cheapest)
        ));
    }
    let layout = Layout::unchecked(&choice.scenario);
    let is_dynamic = scenario.conf.flag("spark.dynamicAllocation.enabled");
    if layout.executors_fit < layout.executors_wanted && !is_dynamic {
        doc.text(format!(
            "The nodes hold only {} of the {} executors that it asks for, and these figures allow for that.",
            layout.executors_fit, layout.executors_wanted
        ));
    }
    let far_cheaper = |other: &Choice| other.code.is_some() && other.outlook.cost() < outlook.cost() / 2.0;
    let mut numbered = (1..).zip(&tuning.choices).filter(|_| choice.code.is_none());
    if let Some((number, other)) = numbered.find(|(_, other)| far_cheaper(other)) {
        doc.text(format!(
            "If the code can change, choice {number} is far cheaper. {}: {} for {}.",
            summary(scenario, other),
            format_seconds(other.outlook.runtime_s),
            words::cost(scenario, other.outlook.cost()),
        ));
    }
}

pub(super) fn goal(choice: &Choice) -> &'static str {
    match choice.goal {
        _ if !choice.breaches.is_empty() => "over budget",
        _ if choice.code.is_some() => "code",
        Goal::Smallest => "fewest changes",
        Goal::Cheapest => "cheapest",
        Goal::Fastest => "fastest",
        Goal::Balanced => "balanced",
    }
}

/// The step down that no simulation can vouch for, with its lines to paste.
pub fn trial(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning, syntax: Syntax) {
    if let Some(trial) = &tuning.trial {
        doc.heading("A trial");
        doc.text(format!(
            "{}.{} All that is modelled still fits, but what the log does not show may not, so the job can fail. Try it on a run that may fail. If it holds, tune that run's log for the next step.",
            summary(scenario, trial),
            saving(scenario, tuning, trial),
        ));
        Commands::of(&trial.changes, scenario, syntax).iter().for_each(|commands| commands.describe(doc));
    }
}

/// `chosen` counts from 1.
pub fn choices(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning, chosen: usize) {
    let has_odds = tuning.choices.iter().any(|choice| choice.odds.is_some());
    let row = |(number, choice): (usize, &Choice)| {
        let outlook = &choice.outlook;
        [
            format!("{number}{} {}", if number == chosen { "*" } else { "" }, goal(choice)),
            summary(scenario, choice),
            format_seconds(outlook.runtime_s),
            words::cost(scenario, outlook.cost()),
            format!("{} of {}", outlook.executors, format_bytes(outlook.container_bytes)),
            outlook.tightest().map(|room| percent(room.free_share)).unwrap_or_default(),
        ]
        .into_iter()
        .chain(has_odds.then(|| choice.odds.map(words::odds).unwrap_or_default()))
        .collect::<Vec<_>>()
    };
    if tuning.choices.len() > 1 {
        doc.heading("Safe choices (* is the one described here)");
        let titles = ["Choice", "Change", ">Runtime", ">Cost", ">Executors", ">Least free", ">Odds"];
        doc.table(Table::new(&titles[..6 + usize::from(has_odds)], (1..).zip(&tuning.choices).map(row)));
        let others = (1..).zip(&tuning.choices).filter(|(number, _)| *number != chosen);
        for (number, choice) in others {
            if let Some(example) = &choice.example {
                doc.text(format!("Choice {number}, in outline. {}", choice.caveat.unwrap_or_default()).trim_end());
                doc.code(example);
            }
        }
    }
    doc.titled_list("Simulated, and not enough", tuning.code_tried_in_vain.clone());
}

pub fn method(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning) {
    if tuning.finding == Finding::NotMemory {
        return;
    }
    super::platform::payment(doc, scenario);
    let mut cases = vec![words::seeds(scenario, tuning.seeds)];
    cases.extend(tuning.hard_cases.iter().cloned());
    doc.text(format!(
        "Safe means that no task fails, not even one that Spark would retry, and that {} of every memory limit stays free. That was checked with {}. The search took {}.",
        percent(tuning.margin),
        and_list(&cases),
        plural(tuning.simulations, "simulation"),
    ));
    if crate::assessment::is_large(scenario) {
        doc.text("The job is large, so those runs were of its heaviest tasks and queries and a sample of the rest. A run of the whole job confirmed each choice. Only the assumptions of that sample are listed, and the others were tried together.");
    }
    if scenario.study.logged.last().is_some_and(|run| run.ending < Ending::Succeeded) {
        doc.text("The latest run was in trouble, so no choice saves money by leaving a task less memory or more data. A good run's log allows that.");
    } else if tuning.assessment.is_blind() {
        doc.text("Some inputs are assumed without a range, so no choice saves money by leaving a task less memory or more data. To allow that, measure them, and remove their [[assumed]] entries from the scenario file.");
    }
}
