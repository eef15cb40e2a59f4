//! What tells one job from another of the same name, whatever plan Spark chose for it.

use crate::EventLog;
use crate::expressions::{aggregate_keys, attributes, is_aggregate, lists, plain, table_of};
use std::collections::BTreeSet;

/// The tables that a run reads, and the columns that it joins, groups and windows by. A run without
/// SQL has the calls that made its RDDs.
pub fn tables_and_keys(log: &EventLog) -> [BTreeSet<String>; 2] {
    let (mut tables, mut keys) = (BTreeSet::new(), BTreeSet::new());
    for node in log.plan_nodes() {
        let (name, lists) = (plain(&node.name), lists(&node.text));
        let by = match name {
            _ if is_aggregate(node) => vec![aggregate_keys(node)],
            _ if name.ends_with("Join") => lists.into_iter().take(2).collect(),
            "Window" => lists.into_iter().skip(1).take(1).collect(),
            "FlatMapGroupsInPandas" => lists.into_iter().take(1).collect(),
            _ => Vec::new(),
        };
        let columns = by.into_iter().flat_map(attributes).filter(|column| !column.name.is_empty());
        keys.extend(columns.map(|column| column.name.to_lowercase()));
        tables.extend(table_of(node).filter(|_| node.children.is_empty() && name.ends_with("Scan")));
    }
    if log.queries.is_empty() {
        keys.extend(log.stages.values().flat_map(|stage| &stage.rdds).map(|rdd| rdd.scope.to_string()));
    }
    [tables, keys]
}
