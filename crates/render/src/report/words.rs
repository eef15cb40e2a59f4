//! Outlooks, shifts and breaches in words.

use super::doc::{Tone, figure, percent, plural};
use crate::assessment::{Breach, Budget};
use crate::assessment::{Outlook, Seeds, Standing};
use crate::compare::{ChangeSide, ScenarioChange, Shift};
use crate::result::{Ending, LoggedRun};
use crate::scenario::Scenario;
use crate::units::{GIB, format_bytes, format_seconds};
use shufflesim_model::Cause;

/// From here on, a change that works still needs weighing.
const HIGH_PRICE_RATIO: f64 = 1.5;
/// From here on Spark UI marks an executor's GC time red.
const HEAVY_GC_SHARE: f64 = 0.1;

pub fn money(scenario: &Scenario, amount: f64) -> String {
    super::doc::in_currency(amount, scenario.currency().unwrap_or_default())
}

/// What a figure of `Outlook::cost` is shown in, and what it is multiplied by for that.
pub fn cost_unit(scenario: &Scenario) -> (&str, f64) {
    match scenario.currency() {
        Some(currency) => (currency, 1.0),
        // Counted in today's machines, so that those of another size compare.
        None if scenario.cluster.pays_for_machines() => ("machine-hours", GIB as f64 / scenario.machine_bytes() as f64),
        None => ("GB-hours", 1.0),
    }
}

/// A figure of `Outlook::cost`.
pub fn cost(scenario: &Scenario, amount: f64) -> String {
    let (unit, factor) = cost_unit(scenario);
    super::doc::in_currency(amount * factor, unit)
}

fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::Refused => "does not start",
        Standing::Fails => "fails",
        Standing::Retries => "needs retries",
        Standing::Marginal => "is marginal",
        Standing::Succeeds => "succeeds",
    }
}

/// Green only for a job that succeeds, with nothing to weigh against that, such as a high price.
pub fn tone(standing: Standing, has_a_catch: bool) -> Tone {
    match standing {
        Standing::Succeeds if !has_a_catch => Tone::Good,
        _ if standing.finishes() => Tone::Warning,
        _ => Tone::Bad,
    }
}

/// What a real run did, to follow "it": `lost 5 tasks (heap OOM) in stage 7`.
pub fn logged(run: &LoggedRun) -> String {
    let cause = match run.typed_cause() {
        Cause::Unknown => "the log names no cause",
        cause => cause.noun(),
    };
    let cause = if run.likely { format!("likely {cause}") } else { cause.into() };
    let cause = match run.other_cause.as_deref() {
        Some(other) => format!("{cause}, or else {}", Cause::named(other).noun()),
        None => cause,
    };
    let stage = run.spark_stage_id.map_or(String::new(), |id| format!(" in stage {id}"));
    let stage = stage + &run.frame.as_ref().map_or(String::new(), |frame| format!(" at {frame}"));
    match run.ending {
        Ending::Failed => format!("failed ({cause}){stage}"),
        Ending::Retried if run.lost_tasks == 0 => format!("lost an executor ({cause})"),
        Ending::Retried => format!("lost {} ({cause}){stage}", plural(run.lost_tasks, "task")),
        Ending::Unfinished => "was cancelled, or its log is not whole".into(),
        _ => format!("came close to a {cause}"),
    }
}

/// The log's own word, and whether the simulation agrees.
pub fn logged_sentence(run: &LoggedRun) -> String {
    let day = run.date.as_ref().map_or("The logged run".into(), |date| format!("The logged run of {date}"));
    let remedy = run.typed_cause().remedy().map_or(String::new(), |remedy| format!(" {remedy}"));
    format!("{day} {}.{}{remedy}", logged(run), logged_doubt(run))
}

/// What a run in trouble leaves open, with a space before it.
pub(super) fn logged_doubt(run: &LoggedRun) -> &'static str {
    match run.memory_failure() {
        None if run.ending == Ending::Unfinished => " So it does not show all that the job needs.",
        None if matches!(run.typed_cause(), Cause::Unsimulated(_)) => " That memory is not simulated.",
        None if run.typed_cause().is_unexplained() => " The log does not show whether memory was the cause.",
        None => " The log does not blame memory for that, so memory settings are not known to cure it.",
        Some(_) if !run.replays => {
            " The simulation does not fail as the real run did, so a fix must give each task clearly more memory."
        }
        Some(_) if run.other_cause.is_some() => " The log allows both, so a fix must cover both.",
        Some(_) => "",
    }
}

/// In whole percents, and never as a certainty.
pub fn odds(chance: f64) -> String {
    percent(chance.min(0.99))
}

/// What slowed a run that was not in trouble.
pub fn burdens(run: &LoggedRun) -> Vec<String> {
    let gc = run.gc_share.filter(|&share| share >= HEAVY_GC_SHARE).map(|share| {
        format!("Garbage collection took {} of the logged tasks' time. A larger heap, or fewer cores for each executor, lowers that.", percent(share))
    });
    let lost = (run.lost_executors > 0).then(|| {
        let executors = plural(run.lost_executors, "executor");
        format!("The logged run lost {executors}, though not to memory. `shufflesim inspect LOG` gives the causes.")
    });
    gc.into_iter().chain(lost).collect()
}

/// What the job does, to follow "it": `fails (heap OOM) in 3 of 5 simulated runs`.
pub fn outcome(outlook: &Outlook) -> String {
    if let Some(outcome) = super::state::outcome(outlook.state.as_ref()) {
        return if outlook.depends_on.is_some() { format!("most likely {outcome}") } else { outcome };
    }
    match (&outlook.logged, outlook.fails_at_heap_bytes, &outlook.depends_on) {
        _ if outlook.failure.is_some() => {}
        (Some(run), ..) => return format!("is not safe, since its logged run {}", logged(run)),
        (_, _, Some(unknown)) => return format!("may fail, depending on {unknown}"),
        (_, Some(bytes), _) => return format!("is marginal, since it fails with a heap of {}", format_bytes(bytes)),
        _ => {}
    }
    let cause = match (outlook.failure, outlook.tightest()) {
        (Some(kind), _) => {
            let kinds = [kind].into_iter().chain(outlook.other_failures.iter().copied());
            format!(" ({})", kinds.map(|kind| kind.label()).collect::<Vec<_>>().join(" or "))
        }
        (None, Some(room)) if outlook.standing == Standing::Marginal => {
            format!(" ({})", room.limit.label())
        }
        _ => String::new(),
    };
    let (failed, runs) = (outlook.failed_runs, outlook.runs);
    let often = match outlook.standing {
        Standing::Fails if failed == 0 && outlook.logged.is_none() => " on its largest input".into(),
        Standing::Fails if failed < runs => format!(" in {failed} of {runs} simulated runs"),
        Standing::Fails | Standing::Succeeds if runs == 2 => " in both simulated runs".into(),
        Standing::Fails | Standing::Succeeds if runs > 2 => format!(" in all {runs} simulated runs"),
        _ => String::new(),
    };
    format!("{}{cause}{often}", standing(outlook.standing))
}

/// Such as `12% of the executor heap`.
pub fn least_free(outlook: &Outlook) -> String {
    let room = outlook.tightest();
    room.map(|room| format!("{} of the {}", percent(room.free_share), room.limit.label())).unwrap_or_default()
}

/// Such as `The tightest limit is the executor heap, where the job needs 1.1 GiB of 8.0 GiB.`
/// As `least_free`, for a change to the executors, of which the driver's room says nothing.
pub(super) fn executor_free(outlook: &Outlook) -> String {
    let own = outlook.headroom.iter().filter(|room| room.executor.is_some());
    match own.min_by(|a, b| a.free_share.total_cmp(&b.free_share)) {
        Some(room) => format!("{} of the {}", percent(room.free_share), room.limit.label()),
        None => least_free(outlook),
    }
}

pub(super) fn fullest(outlook: &Outlook) -> String {
    outlook.tightest().map_or(String::new(), |room| {
        let (used, size) = (format_bytes(room.peak_bytes), format_bytes(room.limit_bytes));
        format!("The tightest limit is the {}, where the job needs {used} of {size}.", room.limit.label())
    })
}

/// Such as `+12%`, or `3.1 times` for a large rise.
pub fn relative(from: f64, to: f64) -> String {
    match to / from {
        ratio if !ratio.is_finite() => String::new(),
        ratio if ratio >= 2.0 => format!("{ratio:.1} times"),
        ratio if (ratio - 1.0).abs() < 0.005 => "same".into(),
        ratio => format!("{:+.0}%", (ratio - 1.0) * 100.0),
    }
}

/// The same for runtimes, where a difference within the model's error is none.
pub fn relative_runtime(from_s: f64, to_s: f64) -> String {
    if shufflesim_study::tie::is_tie(from_s, to_s) { "a tie".into() } else { relative(from_s, to_s) }
}

/// Such as `takes 4.7 times as long`, for a change that is much slower or dearer than a job that finishes.
pub fn high_price(before: &Outlook, after: &Outlook) -> Option<String> {
    let ratios =
        [(after.runtime_s / before.runtime_s, "takes", "long"), (after.cost() / before.cost(), "costs", "much")];
    let steep = ratios.into_iter().filter(|(ratio, ..)| ratio.is_finite() && *ratio >= HIGH_PRICE_RATIO);
    let parts = Vec::from_iter(steep.map(|(ratio, verb, how)| format!("{verb} {ratio:.1} times as {how}")));
    (before.ever_finishes() && after.ever_finishes() && !parts.is_empty()).then(|| parts.join(" and "))
}

pub fn shifts(shifts: &[Shift]) -> String {
    let shift = |shift: &Shift| match *shift {
        Shift::Standing { from, to } => format!("{} → {}", standing(from), standing(to)),
        Shift::FailedRuns { from, to } => format!("failed runs {from} → {to}"),
        Shift::Failure { from, to } => format!("{} → {}", from.label(), to.label()),
        Shift::RuntimeS { from, to } => format!("runtime {}", relative(from, to)),
        Shift::Cost { from, to } => format!("cost {}", relative(from, to)),
        Shift::DiskSpillBytes { from, to } => {
            format!("spill {} → {}", format_bytes(from), format_bytes(to))
        }
        Shift::FreeShare { limit, from, to } => {
            format!("free {} {} → {}", limit.label(), percent(from.max(0.0)), percent(to.max(0.0)))
        }
    };
    match shifts {
        [] => "no effect".into(),
        _ => shifts.iter().map(shift).collect::<Vec<_>>().join("; "),
    }
}

pub fn side(side: &ChangeSide) -> String {
    match (&side.value, side.set) {
        (Some(value), true) => value.clone(),
        (Some(value), false) => format!("{value} (default)"),
        (None, _) => "not set".into(),
    }
}

/// Such as `spark.executor.memory=8g`.
pub fn assignment(change: &ScenarioChange) -> String {
    format!("{}={}", change.key, side(&change.after))
}

pub fn breach(scenario: &Scenario, breach: &Breach) -> String {
    let text = |number: f64| match breach.budget {
        Budget::Container | Budget::DiskSpill => format_bytes(number as u64),
        Budget::Deadline => format_seconds(number),
        Budget::Cost => money(scenario, number),
        Budget::Executors => number.to_string(),
        Budget::GbHours => format!("{} GB-hours", figure(number)),
    };
    let name = match breach.budget {
        Budget::Container => "container size",
        Budget::Executors => "executor count",
        Budget::Deadline => "longest runtime",
        Budget::GbHours | Budget::Cost => "highest cost",
        Budget::DiskSpill => "largest disk spill",
    };
    format!("{name} {} is over the limit of {}", text(breach.value), text(breach.limit))
}

/// Such as `5 simulated runs`.
pub fn seeds(scenario: &Scenario, seeds: Seeds) -> String {
    let varies = seeds.count > 1 && !scenario.study.days.is_empty();
    let days = if varies { " (over the data's usual ups and downs)" } else { "" };
    plural(seeds.count.into(), "simulated run") + days
}
