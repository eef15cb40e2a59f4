//! Changes to the job's code, for when settings cannot help.

use super::knob::Knob;
use crate::scenario::{Distribution, Input, Join, JoinStrategy, JoinType, Op, Salt, Scenario, Source, Step};
use toml_edit::{DocumentMut, Item, Table, value};

const MOST_SALT: u64 = 4096;
const MOST_PARTITIONS: u64 = 20_000;

#[derive(Clone, Debug)]
pub struct CodeChange {
    pub summary: String,
    /// What must be true of the job for the change to be allowed.
    pub caveat: Option<&'static str>,
    /// Whether the job's result can stay what it is.
    pub keeps_result: bool,
    /// The count that the search chooses, such as the salt.
    pub knob: Option<Knob>,
    edit: Edit,
}

#[derive(Clone, Debug)]
enum Edit {
    Set(Vec<(String, String)>),
    /// A filter with this flag, straight after a source.
    Filter {
        source: usize,
        flag: &'static str,
    },
}

impl CodeChange {
    fn set(summary: String, number: usize, values: &[(&str, &str)]) -> Self {
        let change = |&(key, value): &(&str, &str)| (format!("step.{number}.{key}"), value.into());
        let edit = Edit::Set(values.iter().map(change).collect());
        Self { summary, caveat: None, keeps_result: true, knob: None, edit }
    }

    fn only_if(self, caveat: &'static str) -> Self {
        Self { caveat: Some(caveat), ..self }
    }

    fn changing_result(self) -> Self {
        Self { keeps_result: false, ..self }
    }

    pub fn apply(&self, scenario: &Scenario) -> Option<Scenario> {
        match &self.edit {
            Edit::Set(changes) => scenario.with(changes).ok(),
            Edit::Filter { source, flag } => with_filter(scenario, *source, flag),
        }
    }
}

/// `suspects` are step numbers, whose changes come first.
pub fn code_changes(scenario: &Scenario, suspects: &[u32]) -> Vec<CodeChange> {
    let mut numbers: Vec<usize> = (1..=scenario.steps.len()).collect();
    numbers.sort_by_key(|&number| !suspects.contains(&(number as u32)));
    let of_steps = |numbers: &[usize]| -> Vec<CodeChange> {
        numbers.iter().flat_map(|&n| of_step(scenario, n, &scenario.steps[n - 1])).collect()
    };
    let (first, rest) = numbers.split_at(suspects.len().min(numbers.len()));
    let mut changes = of_steps(first);
    changes.extend(scenario.sources.iter().enumerate().flat_map(filters));
    changes.extend(of_steps(rest));
    changes
}

fn of_step(scenario: &Scenario, number: usize, step: &Step) -> Vec<CodeChange> {
    let place = format!("step {number}");
    let set = |summary: String, values: &[(&str, &str)]| CodeChange::set(summary, number, values);
    const COMBINABLE: &str =
        "Each key's result must be one that can be folded row by row, such as a sum, a count or a top N.";
    const MERGEABLE: &str = "The results for the parts of a key must be small, and possible to merge.";
    let mut changes = Vec::new();
    match step.op {
        Op::GroupByKey { salt } => {
            changes.push(salted(scenario, number, salt, "groupByKey").only_if(MERGEABLE));
            let summary = format!("Combine on the map side: reduceByKey in place of groupByKey in {place}");
            changes.push(set(summary, &[("op", "reduce_by_key")]).only_if(COMBINABLE).changing_result());
        }
        Op::CollectList { salt, .. } => {
            changes.push(salted(scenario, number, salt, "collect_list").only_if(MERGEABLE));
            let summary = format!("Combine on the map side: a plain aggregate in place of collect_list in {place}");
            changes.push(set(summary, &[("op", "aggregate")]).only_if(COMBINABLE).changing_result());
        }
        Op::Join(Join { strategy: Some(JoinStrategy::NestedLoop | JoinStrategy::Cartesian), .. }) => {}
        Op::Join(Join { strategy, how, salt, with, .. }) => {
            if how == JoinType::Inner && salt.ways == 1 && strategy != Some(JoinStrategy::Broadcast) {
                let name = |input: Input| match input {
                    Input::Source(index) => scenario.sources[index].name.clone(),
                    Input::Step(index) => (index + 1).to_string(),
                };
                let summary = format!("Swap the sides of the join in {place}, as Spark holds the right one's rows");
                changes.push(set(summary, &[("input", &name(with)), ("with", &name(step.input))]));
            }
            if strategy != Some(JoinStrategy::SortMerge) {
                changes.push(set(format!("Make the join in {place} a sort-merge join"), &[("strategy", "sort_merge")]));
            }
            if strategy != Some(JoinStrategy::Broadcast) && matches!(how, JoinType::Inner | JoinType::Left) {
                changes.push(set(
                    format!("Broadcast the right side of the join in {place}"),
                    &[("strategy", "broadcast")],
                ));
                changes.push(salted(scenario, number, salt, "join"));
            }
        }
        Op::Collect { .. } => {
            let summary = format!("Write the rows out in {place}, and do not collect them");
            changes.push(
                set(summary, &[("op", "write")]).only_if("Whatever used the rows on the driver must read the files."),
            );
        }
        Op::Write { open_files: 2.., .. } => {
            let summary = format!("Keep one file open at a time in {place}");
            changes.push(
                set(summary, &[("open_files", "1")])
                    .only_if("The rows must reach the writer sorted by their output partition."),
            );
        }
        _ => {}
    }
    if let Some(count) = step.partitions {
        let key = format!("step.{number}.partitions");
        let most = (u64::from(count) * 64).min(MOST_PARTITIONS);
        let knob = Some(Knob::in_code(&key, u64::from(count) * 2, most));
        let summary = format!("Raise the partition count that {place} sets");
        changes.push(CodeChange { knob, ..set(summary, &[("partitions", &(u64::from(count) * 2).to_string())]) });
    }
    changes
}

fn salted(scenario: &Scenario, number: usize, salt: Salt, what: &str) -> CodeChange {
    let only_hot_keys = |source: &Source| !matches!(source.keys.distribution, Distribution::Zipf { .. });
    let sources = &scenario.sources;
    // Salting every key multiplies the small ones' work, so it is kept for a tail that is skewed too.
    let hot_only = sources.iter().all(only_hot_keys) && sources.iter().any(|s| !s.keys.hot.is_empty());
    let ways = u64::from(salt.ways) * 2;
    let keys = if hot_only { "hot keys" } else { "keys" };
    let values = [("salt", &*ways.to_string()), ("salt_hot_only", &*hot_only.to_string())];
    let values = &values[..if hot_only == salt.hot_only { 1 } else { 2 }];
    CodeChange {
        knob: Some(Knob::in_code(&format!("step.{number}.salt"), ways, MOST_SALT)),
        ..CodeChange::set(format!("Salt the {keys} of the {what} in step {number}"), number, values)
    }
}

fn filters((index, source): (usize, &Source)) -> impl Iterator<Item = CodeChange> {
    let kinds = [
        (source.keys.nulls > 0.0, "drop_nulls", "null keys"),
        (source.large_rows.is_some(), "drop_large", "oversized rows"),
        (!source.keys.hot.is_empty(), "drop_hot", "hot keys"),
    ];
    kinds.into_iter().filter(|(present, ..)| *present).map(move |(_, flag, rows)| CodeChange {
        summary: format!("Filter the {rows} out of {}", source.name),
        caveat: Some("Those rows must be useless, or be handled apart."),
        keeps_result: false,
        knob: None,
        edit: Edit::Filter { source: index, flag },
    })
}

/// The filter becomes step 1, so every reference to a step by number moves up.
fn with_filter(scenario: &Scenario, source: usize, flag: &str) -> Option<Scenario> {
    let mut text = scenario.to_toml();
    for number in (1..=scenario.steps.len()).rev() {
        text = text.replace(&format!("step.{number}."), &format!("step.{}.", number + 1));
    }
    let mut file: DocumentMut = text.parse().ok()?;
    let old = std::mem::take(file.get_mut("step")?).into_array_of_tables().ok()?;
    let name = |input: Input| match input {
        Input::Source(index) if index == source => "1".to_owned(),
        Input::Source(index) => scenario.sources[index].name.clone(),
        Input::Step(index) => scenario.steps[index].name.clone().unwrap_or((index + 2).to_string()),
    };
    let mut filter = Table::new();
    filter.extend([("op", value("filter")), ("input", value(&scenario.sources[source].name)), (flag, value(true))]);
    filter.set_position(old.get(0)?.position());
    let mut tables = vec![filter];
    for (index, (mut table, step)) in old.into_iter().zip(&scenario.steps).enumerate() {
        if table.contains_key("input") || (index == 0 && source != 0) {
            table["input"] = value(name(step.input));
        }
        if let Some(with) = step.op.second_input() {
            table["with"] = value(name(with));
        }
        if let Some(after) = &step.after {
            table["after"] = value(toml_edit::Array::from_iter(after.iter().map(|&i| name(Input::Step(i)))));
        }
        tables.push(table);
    }
    file["step"] = Item::ArrayOfTables(tables.into_iter().collect());
    Scenario::parse(&file.to_string(), &scenario.name).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swapping_the_sides_of_a_join_cures_a_hot_key_on_its_right() {
        let text = include_str!("../../scenarios/ways-to-run-out/hot-key-in-join-buffer.toml");
        let scenario = Scenario::parse(text, "job").unwrap();
        let swap = code_changes(&scenario, &[1]).into_iter().find(|change| change.summary.starts_with("Swap"));
        let fails = |job: &Scenario| crate::simulate(job, crate::DEFAULT_SEED).unwrap().failure.is_some();
        assert!(fails(&scenario) && !fails(&swap.unwrap().apply(&scenario).unwrap()));
    }

    #[test]
    fn a_filter_on_the_right_side_of_a_join_keeps_every_other_link() {
        let source = |name| {
            format!(
                "[[source]]\nname = '{name}'\nrows = 1000\npayload_bytes = 8\npartitions = 2\nkeys = {{ distribution = 'uniform', count = 10, hot = [0.5] }}\n"
            )
        };
        let steps = "[[step]]\nop = 'project'\n[[step]]\nop = 'join'\ninput = '1'\nwith = 'right'\n[sweep]\n'step.2.salt' = '1,2'\n";
        let scenario = Scenario::parse(&(source("left") + &source("right") + steps), "job").unwrap();
        let filtered = with_filter(&scenario, 1, "drop_hot").unwrap();
        let inputs: Vec<Input> = filtered.steps.iter().map(|step| step.input).collect();
        assert_eq!(inputs, [Input::Source(1), Input::Source(0), Input::Step(1)]);
        assert!(matches!(filtered.steps[2].op, Op::Join(Join { with: Input::Step(0), .. })));
        assert_eq!(filtered.study.sweep[0].0, "step.3.salt");
    }
}
