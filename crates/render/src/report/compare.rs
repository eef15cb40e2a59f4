//! The sections that describe a comparison.

use super::doc::{Doc, Table, and_list, figure, percent};
use super::words::{self, outcome, relative};
use crate::assessment::{Outlook, Standing};
use crate::compare::{Comparison, Contribution, Role};
use crate::result::Limit;
use crate::scenario::Scenario;
use crate::units::{format_bytes, format_seconds};

/// For the terminal.
pub fn describe(after: &Scenario, comparison: &Comparison) -> Doc {
    let mut doc = Doc::default();
    verdict(&mut doc, comparison);
    side_by_side(&mut doc, after, comparison);
    contributions(&mut doc, comparison);
    super::assumptions::describe(&mut doc, after, &comparison.assumptions);
    readings(&mut doc, comparison);
    doc
}

pub fn verdict(doc: &mut Doc, comparison: &Comparison) {
    let Comparison { before, after, .. } = comparison;
    let rank = |outlook: &Outlook| (outlook.standing, u32::MAX - outlook.failed_runs);
    let worse = rank(after) < rank(before);
    let price = words::high_price(before, after);
    let unread = comparison.changes.iter().filter(|it| it.role == Role::NotModelled);
    let unread = Vec::from_iter(unread.map(|it| it.change.key.clone()));
    let tone = words::tone(after.standing, price.is_some() || !unread.is_empty());
    let (was, is) = (outcome(before), outcome(after));
    let lead = match after.standing {
        _ if comparison.changes.is_empty() => {
            format!("Nothing differs between the two: the job {is}.")
        }
        _ if worse => format!("The change makes it worse. Before, the job {was}; after, it {is}."),
        Standing::Succeeds if before.standing != Standing::Succeeds => {
            format!("The change fixes it. Before, the job {was}; after, it {is}.")
        }
        _ if was == is && after.standing == Standing::Succeeds => {
            format!("The job {is}, before and after.")
        }
        _ if was == is => format!("The change does not fix it: before and after, the job {is}."),
        _ => format!("The change does not make it safe. Before, the job {was}; after, it {is}."),
    };
    let figures = match (before.ever_finishes(), after.ever_finishes()) {
        _ if comparison.changes.is_empty() => String::new(),
        (true, true) => format!(
            " Runtime: {}. Cost: {}.",
            words::relative_runtime(before.runtime_s, after.runtime_s),
            relative(before.cost(), after.cost())
        ),
        (false, true) => format!(" It takes {}.", format_seconds(after.runtime_s)),
        _ => String::new(),
    };
    let lead = lead + &price.map(|price| format!(" But it {price}.")).unwrap_or_default();
    let unread = match &unread[..] {
        [] => String::new(),
        keys => format!(
            " That leaves out {}, which the simulation does not read. Only a real run can vouch for the change.",
            and_list(keys)
        ),
    };
    doc.verdict(tone, lead + &figures + &unread);
    super::sight::describe(doc, &comparison.assessments[1].sight);
    if comparison.changes.len() > 1 {
        doc.text(roles(&comparison.changes));
    }
    for (side, outlook) in [("Before", before), ("After", after)] {
        if let Some(reason) = &outlook.refusal {
            doc.text(format!("{side}, Spark refuses it: {reason}"));
        }
    }
}

pub(super) fn roles(changes: &[Contribution]) -> String {
    let groups: [(&[Role], &str); 6] = [
        (&[Role::Decisive, Role::Needed], "Needed"),
        (&[Role::Redundant], "Would help alone, but not needed with the rest"),
        (&[Role::Helps, Role::Mixed], "Some effect"),
        (&[Role::Harms], "Harmful"),
        (&[Role::Placebo], "No effect"),
        (&[Role::NotModelled], "Not modelled"),
    ];
    let sentence = |(roles, title): (&[Role], &str)| {
        let members = changes.iter().filter(|c| roles.contains(&c.role));
        let keys: Vec<&str> = members.map(|c| c.change.key.as_str()).collect();
        (!keys.is_empty()).then(|| format!("{title}: {}.", and_list(&keys)))
    };
    groups.into_iter().filter_map(sentence).collect::<Vec<_>>().join(" ")
}

pub fn side_by_side(doc: &mut Doc, scenario: &Scenario, comparison: &Comparison) {
    let sides = [&comparison.before, &comparison.after];
    let row = |name: &str, [before, after]: [String; 2], change: String| vec![name.into(), before, after, change];
    // A figure of a job that fails covers only the part that ran.
    let number = |name: &str, of: fn(&Outlook) -> f64, text: &dyn Fn(f64) -> String| {
        let cell = |o: &Outlook| match (o.runs, o.ever_finishes()) {
            (0, _) => String::new(),
            (_, true) => text(of(o)),
            (_, false) => format!("{} until it fails", text(of(o))),
        };
        let whole = sides.iter().all(|outlook| outlook.ever_finishes());
        let change = if name == "Runtime" { words::relative_runtime } else { relative };
        row(name, sides.map(cell), if whole { change(of(sides[0]), of(sides[1])) } else { String::new() })
    };
    let bytes = |bytes: f64| format_bytes(bytes as u64);
    let executors = |o: &Outlook| match o.runs {
        0 => format_bytes(o.container_bytes),
        _ => format!("{} of {}", o.executors, format_bytes(o.container_bytes)),
    };
    let mut rows = vec![
        row("Outcome", sides.map(outcome), String::new()),
        number("Runtime", |o| o.runtime_s, &format_seconds),
        number("Spilled to disk", |o| o.disk_spill_bytes as f64, &bytes),
        row("Executors", sides.map(executors), String::new()),
        number("GB-hours", |o| o.gb_hours, &figure),
        number("Core-hours", |o| o.core_hours, &figure),
    ];
    if sides.iter().all(|outlook| outlook.money.is_some() || outlook.runs == 0) && scenario.currency().is_some() {
        rows.push(number("Cost of a run", Outlook::cost, &|amount| words::money(scenario, amount)));
    }
    for limit in tight_limits(sides) {
        let free = |o: &Outlook| {
            let room = o.headroom.iter().find(|room| room.limit == limit);
            // Of a stream that is yet to die, only the logged batches are measured.
            let when = if o.state.as_ref().is_some_and(|it| it.death.is_some()) { " so far, and falling" } else { "" };
            room.map(|room| if room.free_share > 0.0 { percent(room.free_share) + when } else { "none".into() })
                .unwrap_or_default()
        };
        rows.push(row(&format!("Least free: {}", limit.label()), sides.map(free), String::new()));
    }
    doc.heading("Before and after");
    doc.table(Table::new(&["", ">Before", ">After", ">Change"], rows));
    doc.text(format!("The figures of each side are medians of {}.", words::seeds(scenario, comparison.seeds)));
}

/// The heap and the container always, and any other limit that is more than half used.
fn tight_limits(sides: [&Outlook; 2]) -> Vec<Limit> {
    let mut limits = Vec::new();
    for room in sides.iter().flat_map(|outlook| &outlook.headroom) {
        let shown = room.free_share < 0.5 || matches!(room.limit, Limit::Heap | Limit::Container);
        if shown && !limits.contains(&room.limit) {
            limits.push(room.limit);
        }
    }
    limits
}

pub fn contributions(doc: &mut Doc, comparison: &Comparison) {
    if comparison.changes.len() < 2 {
        return;
    }
    let mut changes: Vec<&Contribution> = comparison.changes.iter().collect();
    changes.sort_by_key(|contribution| contribution.role);
    let row = |c: &Contribution| {
        let role = match c.role {
            Role::Decisive => "decisive",
            Role::Needed => "needed",
            Role::Redundant => "redundant",
            Role::Helps => "helps",
            Role::Mixed => "mixed",
            Role::Harms => "harms",
            Role::Placebo => "placebo",
            Role::NotModelled => "not modelled",
        };
        let effect = |shifts| {
            if c.role == Role::NotModelled { "unknown".into() } else { words::shifts(shifts) }
        };
        vec![words::assignment(&c.change), role.into(), effect(&c.alone), effect(&c.with_others)]
    };
    doc.heading("What each change does");
    doc.table(Table::new(&["Change", "Role", "Alone", "On top of all the others"], changes.iter().map(|c| row(c))));
    let needed = changes.iter().filter(|c| c.role <= Role::Needed).map(|c| c.change.key.as_str());
    let together = changes.iter().any(|c| c.role == Role::Needed && !c.partners.is_empty());
    let together = together.then(|| format!("{} are needed together.", and_list(&needed.collect::<Vec<_>>())));
    let beside = changes.iter().filter(|c| c.role != Role::Needed && !c.partners.is_empty());
    let beside = beside.map(|c| format!("{} helps only beside {}.", c.change.key, c.partners.join(" or ")));
    doc.list(together.into_iter().chain(beside).collect());
}

pub fn readings(doc: &mut Doc, comparison: &Comparison) {
    if !comparison.readings.is_empty() {
        doc.heading("If the job is really another variant");
        let rows = comparison.readings.iter().map(|r| vec![r.name.clone(), outcome(&r.before), outcome(&r.after)]);
        doc.table(Table::new(&["Variant", "Before", "After"], rows));
    }
}
