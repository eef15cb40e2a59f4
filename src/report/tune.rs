//! The sections that describe what a search found.

use super::doc::{Doc, Table, Tone, and_list, percent, plural};
use super::words::{self, assignment, least_free, outcome};
use crate::compare::{ChangeKind, Standing};
use crate::layout::Layout;
use crate::scenario::Scenario;
use crate::tune::{Choice, Finding, Goal, Tuning};
use crate::units::{format_bytes, format_seconds};

/// What is wrong today, to follow "the job".
fn today(scenario: &Scenario, tuning: &Tuning) -> String {
    let outlook = &tuning.today;
    let tight = outlook.tightest().is_some_and(|room| room.free_share < tuning.margin);
    match tuning.today_breaches.first() {
        _ if outlook.standing != Standing::Succeeds => outcome(outlook),
        _ if tight => format!("succeeds with only {} free", least_free(outlook)),
        Some(breach) => format!("succeeds, but its {}", words::breach(scenario, breach)),
        None if tuning.hard_cases.is_empty() => "succeeds, but asks for more than the limits allow".into(),
        None => format!("succeeds, but does not hold on {}", tuning.hard_cases.join(" or ")),
    }
}

fn summary(choice: &Choice) -> String {
    let shown = choice.changes.iter().filter(|c| c.key != "job" && !c.key.ends_with("hot_only"));
    let (code, settings): (Vec<_>, Vec<_>) = shown.partition(|c| c.kind == ChangeKind::Code);
    let counts = code.iter().filter(|c| c.key.ends_with(".salt") || c.key.ends_with(".partitions"));
    let counts: String = counts.map(|c| format!(" ({})", assignment(c))).collect();
    let settings: Vec<String> = settings.into_iter().map(assignment).collect();
    match (&choice.code, settings.is_empty()) {
        (Some(code), true) => format!("{code}{counts}"),
        (Some(code), false) => format!("{code}{counts}, and set {}", and_list(&settings)),
        (None, true) => "Change nothing".into(),
        (None, false) => format!("Set {}", and_list(&settings)),
    }
}

pub fn verdict(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning, choice: Option<&Choice>) {
    let today = format!("Today the job {}.", today(scenario, tuning));
    let Some(choice) = choice else {
        doc.verdict(Tone::Bad, format!("Nothing that was tried makes it safe. {today}"));
        doc.text(match &tuning.today.refusal {
            Some(reason) => format!("Spark's reason: {reason}"),
            None => "No setting within this cluster and these limits helps enough, alone or with the others. The next things to try are larger nodes, looser limits, or less data in one key or row.".into(),
        });
        return;
    };
    let (change, outlook) = (summary(choice), &choice.outlook);
    let result = format!(
        "finishes in {} for {}, with at least {} free{}",
        format_seconds(outlook.runtime_s),
        words::cost(scenario, outlook.cost()),
        least_free(outlook),
        if tuning.hard_cases.is_empty() { "" } else { " in the hardest case tried" }
    );
    let breaches: Vec<_> = choice.breaches.iter().map(|b| words::breach(scenario, b)).collect();
    let limits = &scenario.study.limits;
    let is_limited = limits.container_bytes.is_some() || limits.executors.is_some() || !limits.keep.is_empty();
    let within = if is_limited { " within the limits" } else { " on these nodes" };
    let (tone, text) = match tuning.finding {
        _ if !breaches.is_empty() => (
            Tone::Warning,
            format!("No safe change was found within the limits. The closest: {change}. Its {}.", and_list(&breaches)),
        ),
        _ if choice.changes.is_empty() => (Tone::Good, format!("The job is already safe. It {result}.")),
        Finding::AlreadySafe => {
            (Tone::Good, format!("The job is already safe, and can do better. {change}. It then {result}."))
        }
        Finding::OnlyCodeHelps => (
            Tone::Warning,
            format!(
                "{today} No settings were found that fix that{within}, but a change to the code does. {change}. It then {result}."
            ),
        ),
        _ => (Tone::Good, format!("{today} {change}. It then {result}.")),
    };
    doc.verdict(tone, text);
    if let Some(caveat) = choice.caveat {
        doc.text(caveat);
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
            summary(other),
            format_seconds(other.outlook.runtime_s),
            words::cost(scenario, other.outlook.cost()),
        ));
    }
}

/// `chosen` counts from 1.
pub fn choices(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning, chosen: usize) {
    let row = |(number, choice): (usize, &Choice)| {
        let goal = match choice.goal {
            _ if !choice.breaches.is_empty() => "over budget",
            _ if choice.code.is_some() => "code",
            Goal::Smallest => "smallest",
            Goal::Cheapest => "cheapest",
            Goal::Fastest => "fastest",
            Goal::Balanced => "balanced",
        };
        let outlook = &choice.outlook;
        vec![
            format!("{number}{} {goal}", if number == chosen { "*" } else { "" }),
            summary(choice),
            format_seconds(outlook.runtime_s),
            words::cost(scenario, outlook.cost()),
            format!("{} of {}", outlook.executors, format_bytes(outlook.container_bytes)),
            outlook.tightest().map(|room| percent(room.free_share)).unwrap_or_default(),
        ]
    };
    if tuning.choices.len() > 1 {
        doc.heading("Safe choices (* is the one described here)");
        let titles = ["Choice", "Change", ">Runtime", ">Cost", ">Executors", ">Least free"];
        doc.table(Table::new(&titles, (1..).zip(&tuning.choices).map(row)));
        let others = (1..).zip(&tuning.choices).filter(|(number, _)| *number != chosen);
        doc.list(others.filter_map(|(n, choice)| Some(format!("Choice {n}: {}", choice.caveat?))).collect());
    }
    doc.titled_list("Simulated, and not enough", tuning.code_tried_in_vain.clone());
}

pub fn method(doc: &mut Doc, scenario: &Scenario, tuning: &Tuning) {
    let mut cases = vec![words::seeds(scenario, tuning.seeds)];
    cases.extend(tuning.hard_cases.iter().cloned());
    doc.text(format!(
        "Safe means that no task fails, not even one that Spark would retry, and that {} of every memory limit stays free, on {}. The search took {}.",
        percent(tuning.margin),
        and_list(&cases),
        plural(tuning.simulations, "simulation"),
    ));
    if tuning.held_by_assumptions {
        doc.text("Some inputs are assumed, so no choice saves money by leaving a task less memory or more data. Measure them and remove their [[assumed]] entries to allow that.");
    }
}
