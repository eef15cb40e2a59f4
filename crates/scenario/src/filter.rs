//! Putting a filter straight after a source.

use super::{Input, Scenario};
use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, value};

/// Moves every path that names a step by its number up by one.
struct Renumbering;

fn next_number(number: &str) -> Option<String> {
    Some((number.parse::<usize>().ok()? + 1).to_string())
}

fn renumbered(path: &str) -> Option<String> {
    let (number, rest) = path.strip_prefix("step.")?.split_once('.')?;
    Some(format!("step.{}.{rest}", next_number(number)?))
}

fn rename_keys(table: &mut dyn TableLike, rename: fn(&str) -> Option<String>) {
    if table.iter().all(|(key, _)| rename(key).is_none()) {
        return;
    }
    let keys: Vec<Key> = table.iter().filter_map(|(key, _)| table.key(key).cloned()).collect();
    let entries: Vec<_> = keys.into_iter().filter_map(|key| Some((table.remove(&key)?, key))).collect();
    for (item, key) in entries {
        let key = rename(&key).map_or(key.clone(), |name| Key::new(name).with_leaf_decor(key.leaf_decor().clone()));
        table.entry_format(&key).or_insert(item);
    }
}

impl VisitMut for Renumbering {
    fn visit_table_like_mut(&mut self, table: &mut dyn TableLike) {
        rename_keys(table, renumbered);
        // A path without quotes nests.
        if let Some(steps) = table.get_mut("step").and_then(Item::as_table_like_mut) {
            rename_keys(steps, next_number);
        }
        if let Some(path) = table.get("key").and_then(Item::as_str).and_then(renumbered) {
            table.insert("key", value(path));
        }
        visit_mut::visit_table_like_mut(self, table);
    }
}

impl Scenario {
    /// A copy whose step 1 is a `filter` with this flag, which all readers of the source read.
    #[doc(hidden)]
    pub fn with_filter(&self, source: usize, flag: &str) -> Option<Self> {
        let mut file: DocumentMut = self.to_toml().parse().ok()?;
        Renumbering.visit_document_mut(&mut file);
        let old = std::mem::take(file.get_mut("step")?).into_array_of_tables().ok()?;
        let name = |input: Input| match input {
            Input::Source(index) if index == source => "1".to_owned(),
            Input::Source(index) => self.sources[index].name.clone(),
            Input::Step(index) => self.steps[index].name.clone().unwrap_or((index + 2).to_string()),
        };
        let mut filter = Table::new();
        filter.extend([("op", value("filter")), ("input", value(&self.sources[source].name)), (flag, value(true))]);
        filter.set_position(old.get(0)?.position());
        let mut tables = vec![filter];
        for (index, (mut table, step)) in old.into_iter().zip(&self.steps).enumerate() {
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
        Some(Self::parse(&file.to_string(), &self.name).ok()?.limited_to(self.most_events))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Join, Op};

    #[test]
    fn a_filter_on_the_right_side_of_a_join_keeps_every_other_link() {
        let source = |name| {
            format!(
                "[[source]]\nname = '{name}'\nrows = 1000\npayload_bytes = 8\npartitions = 2\nkeys = {{ distribution = 'uniform', count = 10, hot = [0.5] }}\n"
            )
        };
        let steps = "[[step]]\nop = 'project'\n[[step]]\nop = 'join'\ninput = '1'\nwith = 'right'\n[sweep]\n'step.2.salt' = '1,2'\nstep.1.payload_bytes = '8,16'\n[[assumed]]\nkey = 'step.2.salt'\nwhy = 'see step.2.salt'\n";
        let scenario = Scenario::parse(&(source("left") + &source("right") + steps), "job").unwrap();
        let filtered = scenario.with_filter(1, "drop_hot").unwrap();
        let inputs: Vec<Input> = filtered.steps.iter().map(|step| step.input).collect();
        assert_eq!(inputs, [Input::Source(1), Input::Source(0), Input::Step(1)]);
        assert!(matches!(filtered.steps[2].op, Op::Join(Join { with: Input::Step(0), .. })));
        assert_eq!(filtered.study.sweep[0].0, "step.3.salt");
        assert_eq!(filtered.study.sweep[1].0, "step.2.payload_bytes");
        let assumed = &filtered.study.assumed[0];
        assert_eq!([&assumed.key, &assumed.why], ["step.3.salt", "see step.2.salt"]);
    }
}
