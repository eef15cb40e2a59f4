//! Paths such as `source.orders.keys.hot.0`, which name one value of a scenario.

use super::field::{FieldTable, Holds, suggestion};
use super::format::{SCENARIO, SOURCE, STAGE};
use super::machines::constant_holds;
use super::tree::TreeNode;
use super::{step_list, steps};
use crate::units::quote;

#[derive(Clone, Debug, PartialEq)]
enum PathSegment {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug)]
pub struct KeyPath {
    parts: Vec<PathSegment>,
    pub holds: Holds,
    pub default: Option<&'static str>,
}

const SECTIONS: [&str; 12] = [
    "growth",
    "cluster",
    "code",
    "source",
    "step",
    "stage",
    "profile",
    "prices",
    "limits",
    "name",
    "description",
    "measured_from",
];

/// Whether the key is a path into the scenario, as opposed to a setting's name.
pub fn is_path(key: &str) -> bool {
    SECTIONS.contains(&key.split('.').next().unwrap_or(key))
}

/// Why a key that is neither a path nor Spark's cannot be used, unless it looks like a vendor's.
pub fn stray(key: &str) -> Option<String> {
    let first = key.split('.').next().unwrap_or(key);
    let advice = suggestion(first, SECTIONS.into_iter().chain(["variant", "heap_share"]));
    let general = ". Write a Spark setting in full, or a path such as cluster.nodes, source.NAME.rows or step.1.salt";
    let advice = advice.or_else(|| (first == key).then(|| general.into()))?;
    Some(format!("{} is neither a Spark setting nor a part of a scenario{advice}", quote(first)))
}

/// The source or step that `rest` starts with, by name or by number from 1, and what follows it.
fn item<'a>(root: &TreeNode, section: &str, rest: &'a str) -> Result<(usize, &'a str), String> {
    let items = root.list(section);
    let names = items.iter().map(|item| item.get("name").and_then(TreeNode::text));
    // Names may hold dots, so the longest that fits is meant.
    let by_name = (names.clone().enumerate())
        .filter_map(|(i, name)| Some((i, rest.strip_prefix(name?)?.strip_prefix('.')?)))
        .min_by_key(|(_, tail)| tail.len());
    let (first, tail) = rest
        .split_once('.')
        .ok_or_else(|| format!("name a {section} and one of its keys, as in {section}.1.partitions"))?;
    let by_number = first.parse().ok().filter(|n| (1..=items.len()).contains(n)).map(|n: usize| (n - 1, tail));
    by_name.or(by_number).ok_or_else(|| {
        let advice = suggestion(first, names.flatten())
            .unwrap_or_else(|| format!(". Use its name, or its number from 1 to {}", items.len()));
        format!("there is no {section} {}{advice}", quote(first))
    })
}

impl KeyPath {
    pub fn resolve(root: &TreeNode, key: &str) -> Result<Self, String> {
        let (section, rest) = key.split_once('.').unwrap_or((key, ""));
        let mut parts = vec![PathSegment::Key(section.into())];
        match section {
            "profile" => {
                parts.push(PathSegment::Key(rest.into()));
                Ok(Self { parts, holds: constant_holds(rest), default: None })
            }
            "stage" => {
                let (id, rest) =
                    rest.split_once('.').ok_or("name a stage and one of its keys, as in stage.3.time_factor")?;
                let stages = root.list(section);
                let index = stages.iter().position(|stage| stage.get("id").and_then(TreeNode::text) == Some(id));
                let index = index.ok_or_else(|| format!("no [[stage]] has the id {}", quote(id)))?;
                parts.push(PathSegment::Index(index));
                Self::descend(parts, FieldTable::new(&stages[index], STAGE), section, rest)
            }
            "source" | "step" => {
                let (index, rest) = item(root, section, rest)?;
                parts.push(PathSegment::Index(index));
                let node = &root.list(section)[index];
                let table = if section == "step" { steps::table(node) } else { FieldTable::new(node, SOURCE) };
                Self::descend(parts, table, table.text("op").unwrap_or(section), rest)
            }
            _ => Self::descend(Vec::new(), FieldTable::new(root, SCENARIO), "a scenario", key),
        }
    }

    fn descend(mut parts: Vec<PathSegment>, table: FieldTable, name: &str, path: &str) -> Result<Self, String> {
        let (key, rest) = path.split_once('.').map_or((path, None), |(key, rest)| (key, Some(rest)));
        let field = table.field(key).ok_or_else(|| table.unknown(name, key))?;
        parts.push(PathSegment::Key(key.into()));
        match (field.holds, rest) {
            (holds, None) => Ok(Self { parts, holds, default: field.default }),
            (Holds::Table(_), Some(rest)) => Self::descend(parts, table.table(key), key, rest),
            (Holds::List(item, _), Some(rest)) => {
                let next = table.items(key).len();
                let index = rest.parse().ok().filter(|&index| index <= next);
                parts
                    .push(PathSegment::Index(index.ok_or_else(|| {
                        format!("the place in `{key}` must be from 0 to {next}, not {}", quote(rest))
                    })?));
                Ok(Self { parts, holds: *item, default: None })
            }
            (_, Some(rest)) => Err(format!("`{key}` is one value, with no {} in it", quote(rest))),
        }
    }

    pub fn get<'a>(&self, root: &'a TreeNode) -> Option<&'a TreeNode> {
        self.parts.iter().try_fold(root, |node, part| match part {
            PathSegment::Key(key) => node.get(key),
            PathSegment::Index(index) => node.items().get(*index),
        })
    }

    /// Puts a value in place, or with `None` takes it out.
    pub fn set(&self, root: &mut TreeNode, value: Option<TreeNode>) {
        let Some((last, parents)) = self.parts.split_last() else {
            return;
        };
        if value.is_none() && self.get(root).is_none() {
            return;
        }
        let parent = parents.iter().fold(root, |node, part| match part {
            PathSegment::Key(key) => node.slot(key),
            PathSegment::Index(index) => &mut node.items_mut()[*index],
        });
        match (last, value) {
            (PathSegment::Key(key), Some(value)) => {
                let text = value.text().unwrap_or_default().to_ascii_lowercase();
                parent.retain(|other| !displaces(key, &text, other));
                if key == "hot" && parent.get("values").is_some() {
                    parent.slot("values").items_mut().truncate(value.items().len());
                }
                *parent.slot(key) = value;
            }
            (PathSegment::Key(key), None) => parent.retain(|other| other != key),
            (PathSegment::Index(index), value) => {
                let items = parent.items_mut();
                items.splice(*index..items.len().min(index + 1), value);
            }
        }
    }
}

/// Whether setting `key` to `value` leaves its neighbour `other` without meaning.
fn displaces(key: &str, value: &str, other: &str) -> bool {
    match (key, value) {
        ("op", _) => {
            step_list::find(value).is_some_and(|op| !op.fields.iter().chain(step_list::STEP).any(|f| f.name == other))
        }
        ("distribution", "uniform") => other == "exponent",
        ("distribution", "unique") => ["exponent", "count", "hot", "values", "run"].contains(&other),
        ("partitions", _) => ["files", "bytes"].contains(&other),
        ("files" | "bytes", _) => other == "partitions",
        _ => false,
    }
}
