//! An input that was not measured, in the words of the job's owner, who has never seen a scenario's keys.

use crate::scenario::{Dimension, Scenario, Section, UnknownInput};
use crate::sweep::to_label;
use crate::units::{format_bytes, format_seconds, parse_bytes, parse_count, parse_seconds};
use crate::words::percent;

/// By the end of the key. `KEY` stands for the key's columns.
const PHRASES: &[(&str, &str)] = &[
    (".hot.0", "the share of the rows that the hottest KEY has"),
    (".keys.count", "the number of distinct values of KEY"),
    (".keys.nulls", "the share of the rows in which KEY is null"),
    (".exponent", "the skew of KEY"),
    (".emits", "the number of rows that come out for each row that goes in"),
    (".memory_factor", "the factor by which tasks hold more than Spark counts"),
    (".array_gap_share", "the bytes of heap wasted for each byte of a large array"),
    (".reader_heap", "the heap that reading the files takes"),
    (".task_heap", "the heap that your code holds in a task"),
    (".executor_heap", "the heap that your code holds in an executor"),
    (".driver_heap", "the heap that your code holds in the driver"),
    (".executor_native", "the memory that native libraries hold"),
    (".python_worker", "the memory that a Python worker holds"),
    (".group_row_bytes", "the memory that your function keeps for each row of a group"),
    (".partition_row_bytes", "the memory that your function keeps for each row of a partition"),
    (".payload_bytes", "the size of a row"),
    (".rows", "the number of rows"),
    (".copies", "the number of copies of its rows that your function holds"),
    ("growth.keys", "how the number of keys grows with the data"),
    ("growth.hints", "whether the job's code asks for its broadcasts"),
    ("cluster.nodes", "the number of machines"),
    ("cluster.node_memory", "the memory of a machine"),
    ("cluster.node_cores", "the number of cores of a machine"),
    ("cluster.machine", "the type of machine"),
    ("cluster.min_allocation", "the step by which YARN rounds containers up"),
    ("cluster.max_allocation", "the largest container that YARN allows"),
];
const SHARES: [&str; 3] = [".hot.0", ".keys.nulls", "_share"];

/// A key's columns. Spark's analyzer names one that groups by an expression `_groupingexpression`.
pub fn columns(names: &[String]) -> Vec<String> {
    let shown =
        |name: &String| if name.starts_with("_groupingexpression") { "computed key".into() } else { name.clone() };
    names.iter().map(shown).collect()
}

/// Such as `the heap that your code holds in a task of stage 7 (Sessions.java:18)`. Whoever wrote the scenario gets its key.
pub fn name(scenario: &Scenario, key: &str) -> String {
    if scenario.study.measured_from.is_none() || key.starts_with("spark.") {
        return key.into();
    }
    let (named, table, stage) = match scenario.input(key) {
        Some(UnknownInput::Value(Section::Step(index), _)) => {
            let step = &scenario.steps[index];
            (step.key.as_ref().map(|key| columns(&key.columns).join(", ")), None, step.stage)
        }
        Some(UnknownInput::Value(Section::Stage(id), _)) => (None, None, Some(id)),
        Some(UnknownInput::Value(Section::Source(index), _)) => {
            let source = &scenario.sources[index];
            (None, source.table.as_ref(), source.stage)
        }
        _ => (None, None, None),
    };
    let columns = named.filter(|names| !names.is_empty());
    let mut text = match PHRASES.iter().find(|(ending, _)| key.ends_with(ending)) {
        Some((_, phrase)) => phrase.replace("KEY", columns.as_deref().unwrap_or("key")),
        None => format!("the {}", key.rsplit('.').next().unwrap_or(key).replace('_', " ")),
    };
    text.extend(table.map(|table| format!(" in {table}")));
    text.extend(stage.map(|id| format!(" {} stage {id}", if key.ends_with(".task_heap") { "of" } else { "in" })));
    let line = stage.and_then(|id| scenario.logged_stage(id)?.line.as_ref());
    text + &line.map_or(String::new(), |line| format!(" ({line})"))
}

/// A value of that input, such as `222 MiB` for `222m`, or `31%` for a share of `0.31`.
pub fn value(scenario: &Scenario, key: &str, text: &str) -> String {
    let shown = match scenario.dimension(key) {
        Some(Dimension::Real | Dimension::Whole) if key.ends_with("_bytes") => {
            parse_count(text).map(|bytes| format_bytes(bytes as u64))
        }
        // A range that starts at nothing is written from one byte.
        Some(Dimension::Bytes) => {
            parse_bytes(text).map(|bytes| if bytes <= 1.0 { "0".into() } else { format_bytes(bytes as u64) })
        }
        Some(Dimension::Seconds) => parse_seconds(text).map(format_seconds),
        Some(Dimension::Whole) => parse_count(text).map(|count| to_label(Dimension::Whole, count)),
        Some(Dimension::Real) => text.parse().ok().map(|number: f64| {
            match SHARES.iter().any(|end| key.ends_with(end)) && !key.ends_with("gap_share") {
                true if key.ends_with(".hot.0") && number <= 1e-6 => "no more than any other has".into(),
                true if number >= 0.01 => percent(number),
                true => format!("{}%", to_label(Dimension::Real, 100.0 * number)),
                false => to_label(Dimension::Real, number),
            }
        }),
        None => None,
    };
    shown.unwrap_or(text.into())
}
