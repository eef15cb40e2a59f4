//! A first lesson from a real run: its log to read, one change to predict, and its cheapest fix to find.

use super::check::positions;
use super::{Changes, Lesson, Slider};
use crate::assessment::{Seeds, Standing};
use crate::result::{FailureKind, RunResult};
use crate::scenario::{Ending, Scenario};
use crate::sim::DEFAULT_SEED;
use crate::simulate;
use crate::sliders::{Control, ControlKind, Controls};
use crate::tune::{Goal, TuneRequest, is_tighter, tune};
use anyhow::{Context, bail};
use rayon::prelude::*;
use shufflesim_model::digest::LogDigest;
use toml_edit::{Array, DocumentMut, InlineTable, Item, value};

const MOST_SLIDERS: usize = 3;
const MOST_STOPS: usize = 7;
const MOST_STAGES: usize = 20;
/// A fix within the model's error of the cheapest is as good.
const NEAR_CHEAPEST: f64 = 1.0 + crate::tie::RUNTIME_ERROR;
const GROWTH: &str = "growth.factor";

/// The texts that are the same for every job. `draft` adds the rest.
const OUTLINE: &str = include_str!("draft.toml");

/// A few of its stops, evenly spread, with the job's own and the advised among them.
fn slider(scenario: &Scenario, control: &Control, advised: Option<&String>) -> Slider {
    let own = scenario.value(&control.key).unwrap_or_default();
    let is_own = |text: &String| {
        scenario.with(&[(&control.key, text)]).is_ok_and(|it| match it.quantity(&control.key) {
            Some(quantity) => Some(quantity) == scenario.quantity(&control.key),
            None => it.value(&control.key).as_ref() == Some(&own),
        })
    };
    let (count, last) = (control.values.len().min(MOST_STOPS), control.values.len() - 1);
    let is_picked = |at: usize| (0..count).any(|nth| (nth * last).div_ceil((count - 1).max(1)) == at);
    let stops =
        control.values.iter().enumerate().filter(|(at, text)| is_picked(*at) || is_own(text) || Some(*text) == advised);
    let values = stops.map(|(_, text)| if is_own(text) && text != "default" { own.clone() } else { text.clone() });
    Slider { key: control.key.clone(), label: control.label.clone(), values: values.collect(), locked: false }
}

/// The safe position of the sliders that costs the least, with only the changes that it makes.
fn cheapest(start: &Scenario, sliders: &[Slider]) -> Option<(Changes, RunResult)> {
    let tried = positions(sliders.iter()).into_par_iter().filter_map(|mut changes| {
        changes.retain(|(key, text)| text != "default" && start.value(key).as_ref() != Some(text));
        let run = simulate(&start.with(&changes).ok()?, DEFAULT_SEED).ok()?;
        (Standing::of(&run) == Standing::Succeeds).then_some((changes, run))
    });
    let tried: Vec<_> = tried.collect();
    tried.into_iter().min_by(|a, b| a.1.cost.gb_hours.total_cmp(&b.1.cost.gb_hours).then(a.0.len().cmp(&b.0.len())))
}

fn inline(changes: &[(String, String)]) -> Item {
    value(InlineTable::from_iter(changes.iter().map(|(key, text)| (key.as_str(), text.as_str()))))
}

/// One item a line.
fn listed<T: serde::Serialize>(items: &[T]) -> anyhow::Result<Item> {
    let items = items.iter().map(|item| Ok(toml::Value::try_from(item)?.to_string().parse::<toml_edit::Value>()?));
    let mut array = items.collect::<anyhow::Result<Array>>()?;
    array.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
    array.set_trailing_comma(true);
    array.set_trailing("\n");
    Ok(value(array))
}

fn log_table(mut log: LogDigest) -> anyhow::Result<Item> {
    // Spark's own words and import's notes can hold names and data.
    (log.message, log.notes) = (None, Vec::new());
    log.stages.truncate(MOST_STAGES);
    let mut table = toml::to_string(&log)?.parse::<DocumentMut>()?.as_table().clone();
    table.remove("replay");
    table.remove("notes");
    table["stages"] = listed(&log.stages)?;
    if let Some(replay) = &log.replay {
        table["replay"] = value(toml::Value::try_from(replay)?.to_string().parse::<toml_edit::Value>()?);
    }
    let mut fresh = toml_edit::Table::new();
    fresh.extend(table.iter().map(|(key, item)| (key, item.clone())));
    Ok(Item::Table(fresh))
}

fn topic(kind: Option<FailureKind>) -> &'static str {
    use FailureKind::*;
    match kind {
        Some(kind) if kind.is_on_driver() => "driver",
        Some(ContainerKilled | DirectOom | PythonOom) => "resident",
        _ => "heap",
    }
}

/// A run that dies shows only where it stopped, so its peak is not set beside another's.
fn figures(kind: Option<FailureKind>, dies: bool) -> String {
    let (whose, held, limit) = match (kind, topic(kind)) {
        (Some(FailureKind::ResultTooLarge), _) => {
            ("the size of the results", "result_size", "of {after.spark.driver.maxResultSize}")
        }
        (Some(FailureKind::ContainerKilled), _) => {
            ("an executor's resident memory", "resident", "in a container of {after.container}")
        }
        (_, "resident") => ("an executor's resident memory", "resident", "with a heap of {after.heap}"),
        (_, "driver") => ("the driver's heap", "driver_held", "of {after.driver_heap}"),
        _ => ("an executor's live heap", "live_heap", "of {after.heap}"),
    };
    let after = format!("With {{after.growth.factor}} times the data, {whose} reaches {{after.{held}}} {limit}.");
    match dies {
        true => format!("{after}\nThat is simulated: the log shows only the least that the job needed when it died."),
        false => format!("{after}\nWith the logged data it reaches {{before.{held}}}."),
    }
}

/// The text of a lesson file that passes its own check. `scenario` is the job of `log`.
pub fn draft(scenario: &Scenario, log: LogDigest) -> anyhow::Result<String> {
    let trouble = scenario.logged_trouble();
    if trouble.is_some_and(|run| run.ending == Ending::Unfinished || run.memory_failure().is_none()) {
        bail!(
            "the run was cut short by something other than memory, so there is no memory lesson in it. Give the log of a run that finishes, or that dies of memory"
        );
    }
    let controls = Controls::of_scenario(scenario).sliders;
    let mut settings =
        Vec::from_iter(controls.into_iter().filter(|it| it.kind == ControlKind::Free && it.key.starts_with("spark.")));
    // A job may have a second limit behind its first, which only a search finds.
    let request = TuneRequest { goal: Goal::Smallest, seeds: Seeds::new(scenario, DEFAULT_SEED, None), code: false };
    let advised =
        tune(scenario, request, &())?.choices.into_iter().next().map(|choice| choice.changes).unwrap_or_default();
    settings.sort_by_key(|control| advised.iter().all(|change| change.key != control.key));
    settings.truncate(MOST_SLIDERS);
    // As `tune` has it: a run that died does not show that less room would do.
    for control in settings.iter_mut().filter(|_| trouble.is_some()) {
        control.values.retain(|value| !is_tighter(scenario, &control.key, value));
    }
    settings.retain(|control| control.values.len() > 1);
    let mut sliders = Vec::from_iter(settings.iter().map(|control| {
        let change = advised.iter().find(|change| change.key == control.key);
        slider(scenario, control, change.and_then(|change| change.after.value.as_ref()))
    }));
    let today = simulate(scenario, DEFAULT_SEED)?;
    // A job that dies is tried with half the data, and one that lives with more.
    // The answer should not turn on what the log left open.
    let is_settled = |factor: &&str| {
        let run = scenario.with(&[(GROWTH, *factor)]).ok().and_then(|it| simulate(&it, DEFAULT_SEED).ok());
        run.is_some_and(|run| run.depends_on.is_none())
    };
    let less = [["0.5", "0.25", "0.1"].into_iter().find(is_settled).unwrap_or("2")];
    let factors: &[&str] = if today.failure.is_some() { &less } else { &["2", "4", "8"] };
    let starts = [("before", factors[0])].into_iter().chain(factors.iter().map(|factor| ("after", *factor)));
    let mut starts = starts.filter_map(|(name, factor)| {
        let start = if name == "before" { scenario.clone() } else { scenario.with(&[(GROWTH, factor)]).ok()? };
        let (solution, best) = cheapest(&start, &sliders)?;
        let run = simulate(&start, DEFAULT_SEED).ok()?;
        let is_won =
            Standing::of(&run) == Standing::Succeeds && run.cost.gb_hours <= NEAR_CHEAPEST * best.cost.gb_hours;
        (!is_won).then_some((name, factor, solution))
    });
    let (start, factor, solution) = starts.next().context(
        "no small change of settings makes this job safe, or cheaper than it is, so it gives no challenge. `shufflesim tune` also tries changes to the code",
    )?;
    let map = Array::from_iter(sliders.iter().take(2).map(|slider| slider.key.as_str()));
    let sizes = ["0.1", "0.25", "0.5", "1", "2", "4", "8"].map(String::from).into();
    sliders.push(Slider { key: GROWTH.into(), label: "Data size".into(), values: sizes, locked: true });

    let mut file: DocumentMut = OUTLINE.parse()?;
    let lesson = &mut file["lesson"];
    let kind = trouble.and_then(|run| run.memory_failure());
    lesson["about"] = value(topic(kind));
    let rest = lesson["why"].as_str().unwrap_or_default();
    lesson["why"] = value(format!("{}\n\n{rest}", figures(kind, today.failure.is_some())));
    lesson["change"] = inline(&[(GROWTH.into(), factor.into())]);
    if map.len() == 2 {
        lesson["map"] = value(map);
    }
    lesson["slider"] = listed(&sliders)?;
    lesson["challenge"]["start"] = value(start);
    lesson["challenge"]["solution"] = inline(&solution);
    lesson["log"] = log_table(log)?;
    let job = scenario.with(&[("name", "A job of our own")])?.to_toml();
    let text = format!("{}\n\n{file}", job.trim_end());
    let faults = Lesson::parse(&text, "the new lesson")?.faults()?;
    anyhow::ensure!(faults.is_empty(), "this job gives no sound lesson: {}", faults.join("; "));
    Ok(text)
}
