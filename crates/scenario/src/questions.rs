//! Reads the sections that ask questions of a job: variants, days, unknowns and the sweep.

use super::field::FieldTable;
use super::format::{ASSUMED, VARIANT};
use super::given::{Given, current_name};
use super::problem::Problem;
use super::steps::{self, InputNames};
use super::tree::{TreeEntry, TreeNode, TreeValue};
use crate::limits;
use crate::units::quote;
use shufflesim_model::application::*;

/// The entries of a table whose keys are settings or paths.
pub fn keyed(table: &FieldTable, section: &str) -> Result<Vec<TreeEntry>, Problem> {
    let entries = table.node(section).map(TreeNode::flatten).unwrap_or_default();
    let most = if section == "conf" { limits::SETTINGS } else { limits::CHANGES };
    if entries.len() > most {
        return Err(table.problem(section, format!("{section} has more keys than the limit of {most}. Remove some")));
    }
    let mut seen = std::collections::HashSet::new();
    match entries.iter().find(|entry| !seen.insert(entry.key.clone())) {
        Some(twice) => Err(Problem::at(&twice.key_span, format!("{} is given twice. Keep one", quote(&twice.key)))),
        None => Ok(entries),
    }
}

/// Fills the study of a job whose other sections have been read.
pub fn read(given: &mut Given, file: &FieldTable) -> Result<(), Problem> {
    let axis = |entry: &TreeEntry| {
        let values: Vec<String> = entry.node.items().iter().map(TreeNode::to_text).collect();
        (entry.key.to_string(), values.join(","))
    };
    given.job.study.variants = read_variants(&given.job, file.items("variant"))?.into();
    let unknowns = file.items("assumed").iter().map(|node| read_unknown(given, &FieldTable::new(node, ASSUMED)));
    given.job.study = Study {
        sweep: keyed(file, "sweep")?.iter().map(axis).collect(),
        days: keyed(file, "days")?.iter().map(|entry| read_day(given, entry)).collect::<Result<_, _>>()?,
        unknowns: unknowns.collect::<Result<_, _>>()?,
        logged: file.items("logged").iter().map(super::history::read_logged).collect(),
        submitted: keyed(file, "submitted")?.iter().map(|e| (current_name(&e.key), e.node.to_text())).collect(),
        ..given.job.study.clone()
    };
    check(given, file)
}

fn read_variants(job: &Application, nodes: &[TreeNode]) -> Result<Vec<Variant>, Problem> {
    let mut variants: Vec<Variant> = Vec::new();
    for table in nodes.iter().map(|node| FieldTable::new(node, VARIANT)) {
        let (name, set) = (table.string("name").unwrap_or_default(), keyed(&table, "set")?);
        if variants.iter().any(|other| other.name == name) {
            return Err(table.problem("name", format!("two variants are named {}. Rename one", quote(&name))));
        }
        if let Some(entry) = set.iter().find(|entry| entry.key.trim() == "variant") {
            return Err(Problem::at(&entry.key_span, "a variant cannot set another. Repeat the other's changes here"));
        }
        let steps =
            table.has("step").then(|| read_steps(&job.sources, &[], &table, job.cluster.language)).transpose()?;
        let changes = set.iter().map(|entry| (entry.key.to_string(), entry.node.to_text())).collect();
        variants.push(Variant { name, changes, steps: steps.map(|(steps, _)| steps.into()) });
    }
    Ok(variants)
}

/// The steps of a file or of a variant. `source_nodes` are where the sources stand, for errors.
pub fn read_steps(
    sources: &[Source],
    source_nodes: &[TreeNode],
    table: &FieldTable,
    language: Language,
) -> Result<(Vec<Step>, InputNames), Problem> {
    let nodes = table.items("step");
    if nodes.is_empty() {
        return Err(table.problem("step", "a scenario needs at least one [[step]]"));
    }
    let span = |input| match input {
        Input::Source(index) => source_nodes.get(index)?.get("name")?.span.clone(),
        Input::Step(index) => nodes[index].get("name")?.span.clone(),
    };
    let names = InputNames::of(sources, nodes.iter().map(|node| node.get("name")?.text()), span)?;
    Ok((steps::read(nodes, &names, language)?, names))
}

fn read_day(given: &Given, entry: &TreeEntry) -> Result<DayRange, Problem> {
    let input = given.input(&entry.key).map_err(|message| Problem::at(&entry.key_span, message))?;
    let ends: Vec<_> = entry.node.items().iter().map(|end| given.measure(&input, end.text()?)?.1).collect();
    match ends[..] {
        [Some(low), Some(high)] if low <= high => Ok(DayRange { key: entry.key.to_string(), low, high }),
        _ => Err(Problem::at(&entry.node.span, "write what varies from day to day as two numbers, [low, high]")),
    }
}

/// The end that needs more memory, where the file does not say.
pub fn usual_worse_end(given: &Given, input: &UnknownInput) -> RangeEnd {
    let eases = match input {
        UnknownInput::Value(Section::Cluster, _) => true,
        UnknownInput::Value(section, key) => given.find(*section, key).is_ok_and(|(_, path)| path.eases),
        UnknownInput::Setting(name) => crate::conf::find(name).is_some(),
        _ => false,
    };
    if eases { RangeEnd::Low } else { RangeEnd::High }
}

fn read_unknown(given: &Given, table: &FieldTable) -> Result<Unknown, Problem> {
    let (key, ends) = (table.text("key").unwrap_or_default(), ["low", "high"].map(|end| table.text(end)));
    let wrong = |message| table.problem("", message);
    let (input, [low, high]) = match (given.input(key), ends) {
        (_, [None, Some(name)]) if key == "variant" => {
            if given.job.study.variants.iter().all(|variant| variant.name != name) {
                return Err(wrong(format!("there is no variant {}. Add a [[variant]] with that name", quote(name))));
            }
            (UnknownInput::Variant(name.into()), [None, Some(1.0)])
        }
        (Err(_), [None, None]) => (UnknownInput::Other(key.into()), [None, None]),
        (input, _) => {
            let input = input.map_err(wrong)?;
            let number = |end: &str| {
                let number = given.measure(&input, end).and_then(|measure| measure.1);
                number.ok_or_else(|| wrong(format!("{} is no number that {} takes", quote(end), quote(key))))
            };
            let [low, high] = ends.map(|end| end.map(number).transpose());
            (input, [low?, high?])
        }
    };
    if low.zip(high).is_some_and(|(low, high)| low > high) {
        return Err(wrong(format!("`low` is above `high` for {}. Swap them", quote(key))));
    }
    let worse = match table.word("worse") {
        Some("low") => RangeEnd::Low,
        Some(_) => RangeEnd::High,
        None => usual_worse_end(given, &input),
    };
    let (why, measure) = (table.string("why").unwrap_or_default(), table.string("measure"));
    Ok(Unknown { input, low, high, worse, beyond: table.number("beyond"), group: table.string("group"), why, measure })
}

/// Tries what a study will later do, so that a slip is reported with its line.
fn check(given: &Given, file: &FieldTable) -> Result<(), Problem> {
    let tried = |changes: &[(&str, &str)], node: &TreeNode| -> Result<Given, Problem> {
        let mut changed = given.clone();
        changed.apply(changes).map_err(|problem| Problem { span: node.span.clone(), ..problem })?;
        Ok(changed)
    };
    let mut variants = Vec::new();
    for (variant, node) in given.job.study.variants.iter().zip(file.items("variant")) {
        variants.push(tried(&[("variant", &variant.name)], node.get("set").unwrap_or(node))?);
    }
    let days = keyed(file, "days")?;
    for end in 0..2 {
        let texts: Vec<_> = days.iter().map(|day| day.node.items()[end].to_text()).collect();
        let changes: Vec<_> = days.iter().zip(&texts).map(|(day, text)| (&*day.key, text.as_str())).collect();
        if let Some(node) = file.node("days") {
            tried(&changes, if let [only] = &days[..] { &only.node } else { node })?;
        }
    }
    let known = |key: &str, span| match given.input(key) {
        Err(message) if variants.iter().all(|variant| variant.input(key).is_err()) => Err(Problem::at(span, message)),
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
