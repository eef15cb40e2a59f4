//! Reads the sections that make up a `Study`.

use super::change::check_setting_name;
use super::field::FieldTable;
use super::format::{ASSUMED, SCENARIO, VARIANT};
use super::path::{self, KeyPath};
use super::problem::Problem;
use super::quantity;
use super::tree::{TreeEntry, TreeNode, TreeValue};
use super::{Assumption, DayRange, Limits, Prices, Scenario, Study, Variant};
use crate::conf;
use crate::limits;
use crate::units::quote;

/// The entries of a table whose keys are settings or paths.
pub fn keyed(table: &FieldTable, section: &str) -> Result<Vec<TreeEntry>, Problem> {
    let entries = table.node(section).map(TreeNode::flatten).unwrap_or_default();
    let most = if section == "conf" { limits::SETTINGS } else { limits::CHANGES };
    if entries.len() > most {
        return Err(table.problem(section, format!("{section} has more keys than the limit of {most}")));
    }
    let mut seen = std::collections::HashSet::new();
    match entries.iter().find(|entry| !seen.insert(entry.key.clone())) {
        Some(twice) => Err(Problem::at(&twice.key_span, format!("{} is given twice. Keep one", quote(&twice.key)))),
        None => Ok(entries),
    }
}

pub fn read(root: &TreeNode) -> Result<Study, Problem> {
    let file = &FieldTable::new(root, SCENARIO);
    let (prices, limits) = (file.table("prices"), file.table("limits"));
    let axis = |entry: &TreeEntry| {
        let values: Vec<String> = entry.node.items().iter().map(TreeNode::to_text).collect();
        (entry.key.to_string(), values.join(","))
    };
    let assumption = |node| {
        let table = FieldTable::new(node, ASSUMED);
        Assumption {
            key: table.string("key").unwrap_or_default(),
            low: table.string("low"),
            high: table.string("high"),
            group: table.string("group"),
            why: table.string("why").unwrap_or_default(),
            measure: table.string("measure"),
        }
    };
    let current_name = |name: &str| conf::find(name).map_or(name, |setting| setting.name).to_owned();
    Ok(Study {
        sweep: keyed(file, "sweep")?.iter().map(axis).collect(),
        variants: read_variants(file.items("variant"))?,
        days: keyed(file, "days")?.iter().map(|entry| read_day(root, entry)).collect::<Result<_, _>>()?,
        prices: file.has("prices").then(|| Prices {
            currency: prices.string("currency").unwrap_or_default(),
            gb_hour: prices.sure("gb_hour"),
            core_hour: prices.sure("core_hour"),
            node_hour: prices.sure("node_hour"),
        }),
        limits: Limits {
            container_bytes: limits.whole("container"),
            executors: limits.whole("executors").map(|n| n as u32),
            keep: limits.texts("keep").map(current_name).collect(),
            deadline_s: limits.number("deadline"),
            gb_hours: limits.number("gb_hours"),
            cost: limits.number("cost"),
            disk_spill_bytes: limits.whole("disk_spill"),
            margin: limits.number("margin"),
        },
        assumed: file.items("assumed").iter().map(assumption).collect(),
        measured_from: file.string("measured_from"),
        logged: file.items("logged").iter().map(super::history::read_logged).collect(),
        submitted: keyed(file, "submitted")?.iter().map(|e| (current_name(&e.key), e.node.to_text())).collect(),
    })
}

fn read_variants(nodes: &[TreeNode]) -> Result<Vec<Variant>, Problem> {
    let mut variants: Vec<Variant> = Vec::new();
    for table in nodes.iter().map(|node| FieldTable::new(node, VARIANT)) {
        let (name, set) = (table.string("name").unwrap_or_default(), keyed(&table, "set")?);
        if variants.iter().any(|other| other.name == name) {
            return Err(table.problem("name", format!("two variants are named {}. Rename one", quote(&name))));
        }
        if let Some(entry) = set.iter().find(|entry| entry.key.trim() == "variant") {
            return Err(Problem::at(&entry.key_span, "a variant cannot set another. Repeat the other's changes here"));
        }
        let changes = set.iter().map(|entry| (entry.key.to_string(), entry.node.to_text())).collect();
        variants.push(Variant { name, changes, reading: table.flag("reading") });
    }
    Ok(variants)
}

fn read_day(root: &TreeNode, entry: &TreeEntry) -> Result<DayRange, Problem> {
    check_key(root, &entry.key).map_err(|message| Problem::at(&entry.key_span, message))?;
    let ends: Vec<_> =
        entry.node.items().iter().map(|end| quantity::read(root, &entry.key, Some(end.text()?))?.1).collect();
    match ends[..] {
        [Some(low), Some(high)] if low <= high => Ok(DayRange { key: entry.key.to_string(), low, high }),
        _ => Err(Problem::at(&entry.node.span, "write what varies from day to day as two numbers, [low, high]")),
    }
}

fn check_range(root: &TreeNode, assumption: &Assumption) -> Result<(), String> {
    let key = &assumption.key;
    let number = |end: &String| {
        check_key(root, key)?;
        let number = quantity::read(root, key, Some(end)).and_then(|quantity| quantity.1);
        number.ok_or_else(|| format!("{} is no number that {} takes", quote(end), quote(key)))
    };
    let [low, high] = [&assumption.low, &assumption.high].map(|end| end.as_ref().map(number).transpose());
    match (low?, high?) {
        (Some(low), Some(high)) if low > high => Err(format!("`low` is above `high` for {}. Swap them", quote(key))),
        _ => Ok(()),
    }
}

pub fn check_key(root: &TreeNode, key: &str) -> Result<(), String> {
    match key {
        "variant" | "heap_share" => Ok(()),
        _ if path::is_path(key) => KeyPath::resolve(root, key).map(drop),
        _ => check_setting_name(key),
    }
}

/// Tries what the study will later do, so that a slip is reported with its line.
pub fn check(scenario: &Scenario, file: &FieldTable) -> Result<(), Problem> {
    let tried = |changes: &[(&str, &str)], node: &TreeNode| {
        let mut changed = scenario.clone();
        changed.apply(changes).map_err(|problem| Problem { span: problem.span.or(node.span.clone()), ..problem })?;
        Ok(changed.root)
    };
    let mut roots = vec![scenario.root.clone()];
    for (variant, node) in scenario.study.variants.iter().zip(file.items("variant")) {
        roots.push(tried(&[("variant", &variant.name)], node.get("set").unwrap_or(node))?);
    }
    let days = keyed(file, "days")?;
    for end in 0..2 {
        let texts: Vec<_> = days.iter().map(|day| day.node.items()[end].to_text()).collect();
        let changes: Vec<_> = days.iter().zip(&texts).map(|(day, text)| (&*day.key, text.as_str())).collect();
        if let Some(node) = file.node("days") {
            tried(&changes, if let [only] = &days[..] { &only.node } else { node })?;
        }
    }
    for (assumption, node) in scenario.study.assumed.iter().zip(file.items("assumed")) {
        check_range(&scenario.root, assumption).map_err(|message| Problem::at(&node.span, message))?;
    }
    let known = |key: &str, span| match check_key(&scenario.root, key) {
        Err(message) if roots.iter().all(|root| check_key(root, key).is_err()) => Err(Problem::at(span, message)),
        _ => Ok(()),
    };
    let axes = keyed(file, "sweep")?;
    for entry in &axes {
        known(&entry.key, &entry.key_span)?;
        if matches!(&entry.node.value, TreeValue::List(values) if values.is_empty()) {
            return Err(Problem::at(&entry.node.span, "an axis needs at least one value"));
        }
    }
    let kept = file.table("limits").items("keep");
    kept.iter().try_for_each(|node| known(node.text().unwrap_or_default(), &node.span))
}
