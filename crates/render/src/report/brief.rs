//! A report's first screen: what to approve, why, at what cost and at what risk.

use super::doc::{Doc, DocBlock, Table, Tone, figure};
use super::sight::some_of;
use super::words::{self, assignment, outcome};
use super::{pasted, tune};
use crate::assessment::{Outlook, Standing};
use crate::compare::{ChangeKind, Comparison, Role, Sensitivity, Shift, effect};
use crate::result::{Ending, RunResult, StageResult};
use crate::review::Review;
use crate::scenario::Scenario;
use crate::tune::{Finding, condition_of};
use crate::units::{format_bytes, format_seconds};

/// Such as `stage 7 (events, by user_id)`.
fn stage_name(stage: &StageResult) -> String {
    let tables = Some(some_of(&stage.tables)).filter(|_| !stage.tables.is_empty());
    let columns = (!stage.key_columns.is_empty())
        .then(|| format!("by {}", some_of(&crate::unknown_words::columns(&stage.key_columns))));
    let known_by = Vec::from_iter(tables.into_iter().chain(columns)).join(", ");
    format!("stage {} ({})", stage.shown_id, if known_by.is_empty() { &stage.name } else { &known_by })
}

/// Where the run dies, or else where it spills the most. The log's stage outranks the simulation's.
pub(super) fn trouble(run: &RunResult) -> Option<String> {
    let logged_id = run.logged.as_ref().and_then(|logged| logged.spark_stage_id);
    let logged = run.stages.iter().find(|stage| logged_id.is_some() && stage.spark_stage_id == logged_id);
    let failure = run.root_failure();
    let simulated = failure.and_then(|failure| run.stages.iter().find(|stage| Some(stage.id) == failure.stage));
    let cause = failure.map_or("", |failure| &failure.cause);
    Some(match (logged, simulated) {
        (Some(real), Some(stage)) if real.shown_id != stage.shown_id => {
            format!("The logged trouble is in {}, the simulated in {}. {cause}", stage_name(real), stage_name(stage))
        }
        (Some(stage), _) | (_, Some(stage)) => format!("The trouble is in {}. {cause}", stage_name(stage)),
        (None, None) => {
            let stage = run.stages.iter().max_by_key(|stage| stage.metrics.disk_spill_bytes)?;
            let bytes = Some(stage.metrics.disk_spill_bytes).filter(|&bytes| bytes > 0)?;
            format!("Most of the spill, {}, is in {}.", format_bytes(bytes), stage_name(stage))
        }
    })
}

/// What took the most of the memory that ran out, over all tasks.
pub(super) fn holdings(run: &RunResult) -> Option<String> {
    let mut sizes = std::collections::BTreeMap::<&str, u64>::new();
    for holder in &run.root_failure()?.holders {
        *sizes.entry(if holder.what.is_empty() { &holder.who } else { &holder.what }).or_default() += holder.bytes;
    }
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    let largest =
        Vec::from_iter(sizes.iter().take(2).map(|(what, bytes)| format!("{what} ({})", format_bytes(*bytes))));
    (!largest.is_empty()).then(|| format!("In the simulation the most went to {}.", some_of(&largest)))
}

pub(super) fn cost(scenario: &Scenario, before: Option<&Outlook>, after: &Outlook) -> String {
    if !after.ever_finishes() {
        return "Not known, since the job does not finish.".into();
    }
    let (time, amount) = (format_seconds(after.runtime_s), words::cost(scenario, after.cost()));
    match before {
        Some(before) if before.ever_finishes() => format!(
            "{time} a run ({}), for {amount} ({}).",
            words::relative_runtime(before.runtime_s, after.runtime_s),
            words::relative(before.cost(), after.cost())
        ),
        Some(before) if before.container_bytes != after.container_bytes => format!(
            "{time} a run, for {amount}. An executor goes from {} to {}.",
            format_bytes(before.container_bytes),
            format_bytes(after.container_bytes)
        ),
        _ => format!("{time} a run, for {amount}."),
    }
}

fn risk(scenario: &Scenario, outlook: &Outlook, assumed: &[Sensitivity]) -> String {
    let state = match outlook.standing {
        Standing::Succeeds => format!(
            "At its tightest, {} stays free{}.",
            words::least_free(outlook),
            super::sight::caveat(&crate::assessment::unseen(scenario))
        ),
        _ => format!("The job {}.", outcome(outlook)),
    };
    let deciding = assumed.iter().filter(|input| input.flips_after.is_some());
    let deciding = Vec::from_iter(deciding.map(|input| crate::unknown_words::name(scenario, &input.key)));
    let doubt = match (assumed.len(), deciding.is_empty()) {
        (0, _) => String::new(),
        (_, false) => format!(" Another value of {}, which is assumed, would change that.", some_of(&deciding)),
        (1, true) => " One input is assumed, and no value of it that was tried changes that.".into(),
        (count, true) => format!(" {count} inputs are assumed, and no value that was tried changes that."),
    };
    state + &doubt
}

/// The latest logged run beside each side's forecast.
fn figures(doc: &mut Doc, scenario: &Scenario, sides: &[(&str, &Outlook)]) {
    let logged = scenario.study.logged.last().map(|run| {
        let ending = if run.ending == Ending::Succeeded { "succeeded".into() } else { words::logged(run) };
        let spill = run.disk_spill_bytes.map(format_bytes).unwrap_or_default();
        let title = run.date.as_ref().map_or("The logged run".into(), |date| format!("The run of {date}"));
        vec![
            title,
            "measured".into(),
            ending,
            run.runtime_s.map(format_seconds).unwrap_or_default(),
            spill,
            String::new(),
        ]
    });
    let simulated = sides.iter().map(|&(title, outlook)| {
        let whole = |text: String| if outlook.ever_finishes() { text } else { String::new() };
        let figures =
            [format_seconds(outlook.runtime_s), format_bytes(outlook.disk_spill_bytes), figure(outlook.gb_hours)];
        [title.into(), "simulated".into(), outcome(outlook)].into_iter().chain(figures.map(whole)).collect()
    });
    let titles = ["", "Source", "Outcome", ">Runtime", ">Spilled to disk", ">GB-hours"];
    doc.table(Table::new(&titles, logged.into_iter().chain(simulated)));
}

fn state(label: &str, today: &str, run: Option<&RunResult>) -> String {
    format!("{label} the job {today}. {}", run.and_then(trouble).unwrap_or_default()).trim_end().into()
}

/// What a change is for.
#[derive(PartialEq)]
enum Purpose {
    /// The job is in trouble, or too close to it.
    Cure,
    /// It would save, if what the log does not show still fits.
    Trial,
    Saving,
    Speed,
    LessSpill,
    Room,
    Nothing,
}

impl Purpose {
    fn of(before: &Outlook, after: &Outlook, is_safe_today: bool) -> Self {
        let (shifts, costs_less) = (effect(before, after), after.cost() < before.cost());
        let gains = |is: fn(&Shift) -> bool| shifts.iter().any(|shift| is(shift) && shift.helps() == Some(true));
        match after.standing {
            _ if !is_safe_today => Self::Cure,
            Standing::Marginal if costs_less && after.depends_on.is_some() => Self::Trial,
            _ if gains(|shift| matches!(shift, Shift::Cost { .. })) => Self::Saving,
            _ if gains(|shift| matches!(shift, Shift::RuntimeS { .. })) => Self::Speed,
            _ if gains(|shift| matches!(shift, Shift::DiskSpillBytes { .. })) => Self::LessSpill,
            _ if gains(|shift| matches!(shift, Shift::FreeShare { .. })) => Self::Room,
            _ => Self::Nothing,
        }
    }

    /// To follow the job's state.
    fn reason(&self, before: &Outlook) -> String {
        match self {
            Self::Cure => String::new(),
            Self::Trial => " It may have more than it needs, which only a real run can show.".into(),
            Self::Saving => " It has more than it needs, and costs less with the change.".into(),
            Self::Speed => format!(" It takes {}, and is faster with the change.", format_seconds(before.runtime_s)),
            Self::LessSpill => " It spills less with the change.".into(),
            Self::Room => " It has more room to spare with the change.".into(),
            Self::Nothing => " The simulation finds nothing that the change gains.".into(),
        }
    }
}

/// `tone` is that of the verdict in full.
pub fn of_change(doc: &mut Doc, review: &Review, comparison: &Comparison, tone: Tone) {
    let (today, Comparison { before, after, .. }) = (review.today, comparison);
    let advice = review.tuning.and_then(|(tuning, number)| Some((tuning, tuning.choices.get(number - 1)?)));
    let changes = || comparison.changes.iter().map(|contribution| &contribution.change);
    let others = changes().filter(|change| change.kind != ChangeKind::Setting);
    let settings = pasted::settings(changes(), today);
    let assignments = Vec::from_iter(settings.iter().chain(others).map(assignment));
    let (change, today_does) = match advice {
        Some((tuning, choice)) => (tune::summary(today, choice), tune::today(today, tuning)),
        None if assignments.is_empty() => ("Nothing differs".into(), outcome(before)),
        None => (format!("Set {}", some_of(&assignments)), outcome(before)),
    };
    let is_safe_today = advice.map_or(before.standing == Standing::Succeeds, |it| it.0.finding == Finding::AlreadySafe);
    let purpose = Purpose::of(before, after, is_safe_today);
    let unread = comparison.changes.iter().filter(|it| it.role == Role::NotModelled);
    let unread = Vec::from_iter(unread.map(|it| it.change.key.clone()));
    let conditions = Vec::from_iter(changes().filter_map(|change| condition_of(&change.key))).join(" ");
    let is_idle = purpose == Purpose::Nothing && tone == Tone::Good;
    let grows = after.state.as_ref().is_some_and(|it| it.levels_off_at_rows.is_none());
    let headline = match (tone, words::high_price(before, after)) {
        (Tone::Bad, _) => format!("Do not approve: with this change the job {}.", outcome(after)),
        _ if !unread.is_empty() => {
            format!(
                "The effect is unknown: the simulation does not read {}. Apart from that, the job {}.",
                some_of(&unread),
                outcome(after)
            )
        }
        _ if purpose == Purpose::Trial => {
            format!("Approve only as a trial, on a run that may fail: with this change the job {}.", outcome(after))
        }
        _ if grows && after.standing == Standing::Succeeds => {
            format!(
                "The stream's state goes on growing, so read the conditions below first. For now the job {}.",
                outcome(after)
            )
        }
        _ if is_idle => format!("Safe, but no gain: with this change the job {}, as before.", outcome(after)),
        (_, Some(price)) => format!("Weigh the cost: the job {}, but {price}.", outcome(after)),
        (Tone::Good, _) if conditions.is_empty() => {
            format!("Safe to approve: with this change the job {}.", outcome(after))
        }
        _ if after.standing == Standing::Succeeds => {
            format!("Read the conditions below first: with this change the job {}.", outcome(after))
        }
        _ => format!("Not safe yet: with this change the job {}.", outcome(after)),
    };
    doc.verdict(tone, headline);
    let reason = if purpose == Purpose::Nothing && !unread.is_empty() { String::new() } else { purpose.reason(before) };
    let odds =
        review.odds.map(|chance| format!(" The chance that the next run is clean is about {}.", words::odds(chance)));
    let mut facts = vec![
        ("What", change + "."),
        ("Why", state(review.today_label, &today_does, comparison.assessments[0].worst_run()) + &reason),
        ("Cost", cost(today, Some(before), after)),
        ("Risk", risk(today, after, &comparison.assumptions) + &odds.unwrap_or_default()),
    ];
    if !conditions.is_empty() || grows {
        let state = after.state.as_ref().map(super::state::sentences).unwrap_or_default();
        facts.push(("Conditions", format!("{conditions} {state}").trim().into()));
    }
    doc.blocks.push(DocBlock::Facts(facts));
    figures(doc, today, &[(review.today_label, before), ("With the change", after)]);
}

pub fn of_run(doc: &mut Doc, review: &Review, (run, outlook): (&RunResult, &Outlook), assumed: &[Sensitivity]) {
    let scenario = review.today;
    let trial = review.tuning.and_then(|(tuning, _)| {
        let trial = tuning.trial.as_ref()?;
        let (change, saving) = (tune::summary(scenario, trial), tune::saving(scenario, tuning, trial));
        Some(format!("No change is needed. A trial, which may fail, is described below: {change}.{saving}"))
    });
    doc.blocks.push(DocBlock::Facts(vec![
        ("What", trial.unwrap_or("No change is proposed.".into())),
        ("State", state(review.today_label, &outcome(outlook), Some(run))),
        ("Cost", cost(scenario, None, outlook)),
        ("Risk", risk(scenario, outlook, assumed)),
    ]));
    figures(doc, scenario, &[("Today", outlook)]);
}
