//! Spark's operator names, as plans and RDD scopes spell them.

use super::{Buffers, By, Kind};
use crate::scenario::{JoinStrategy, JoinType};

/// Wrappers that do no work of their own.
const WRAPPERS: [&str; 16] = [
    "",
    "WholeStageCodegen",
    "InputAdapter",
    "AdaptiveSparkPlan",
    "ShuffleQueryStage",
    "BroadcastQueryStage",
    "TableCacheQueryStage",
    "ResultQueryStage",
    "AQEShuffleRead",
    "CustomShuffleReader",
    "ReusedExchange",
    "Project",
    "ColumnarToRow",
    "RowToColumnar",
    "mapPartitionsInternal",
    "WriteFiles",
];

/// The name without the table or codegen stage that follows it.
pub fn plain(name: &str) -> &str {
    let name = name.strip_prefix("Execute ").unwrap_or(name);
    name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default()
}

pub fn is_wrapper(operator: &str) -> bool {
    WRAPPERS.contains(&operator)
}

pub fn is_exchange(operator: &str) -> bool {
    ["Exchange", "ShuffleExchange", "TungstenExchange"].contains(&operator)
}

/// `sales` of `Scan parquet shop.sales`.
pub fn table(name: &str) -> Option<String> {
    let table = name.strip_prefix("Scan ")?.split(' ').nth(1)?.rsplit('.').next()?;
    let letters: String = table.chars().filter(|c| c.is_alphanumeric() || *c == '_').take(40).collect();
    letters.starts_with(char::is_alphabetic).then_some(letters)
}

/// What a SQL operator is, and whether its inputs must be swapped to put the build side second.
/// `text` is empty where there is only a scope.
pub fn sql_kind(operator: &str, text: &str) -> (Kind, bool) {
    let swap = text.contains("BuildLeft");
    let how = match (text.contains("LeftOuter"), text.contains("RightOuter")) {
        _ if text.contains("FullOuter") => JoinType::Full,
        (false, false) => JoinType::Inner,
        (left, _) if left != swap => JoinType::Left,
        _ => JoinType::Right,
    };
    let kind = match operator {
        "Sort" | "TungstenSort" => Kind::Sort,
        "Window" => Kind::Window,
        "HashAggregate" | "ObjectHashAggregate" | "SortAggregate" | "TungstenAggregate" => {
            Kind::Aggregate(match text {
                _ if text.contains("keys=[]") || text.contains("key=[]") => Buffers::Global,
                _ if text.contains("collect_list(") || text.contains("collect_set(") => Buffers::Lists,
                _ => Buffers::Fixed,
            })
        }
        "SortMergeJoin" | "SortMergeOuterJoin" => Kind::Join(Some(JoinStrategy::SortMerge), how),
        "ShuffledHashJoin" => Kind::Join(Some(JoinStrategy::ShuffledHash), how),
        "BroadcastHashJoin" | "BroadcastNestedLoopJoin" => {
            let how = if how == JoinType::Inner { how } else { JoinType::Left };
            Kind::Join(Some(JoinStrategy::Broadcast), how)
        }
        "Union" | "union" => Kind::Union,
        "Coalesce" => match text.rsplit(' ').next().and_then(|count| count.parse().ok()) {
            Some(partitions) => Kind::Coalesce(partitions),
            None => Kind::Other,
        },
        "MapInPandas" | "MapInArrow" | "PythonMapInArrow" | "ArrowEvalPython" => Kind::MapInPandas,
        "FlatMapGroupsInPandas" | "FlatMapGroupsInArrow" => Kind::ApplyInPandas,
        _ => Kind::Other,
    };
    (kind, swap)
}

/// The step that stands for the RDD call that made a shuffle.
pub fn rdd_step(call: &str) -> (&'static str, By) {
    match call {
        "groupByKey" | "groupBy" => ("group_by_key", By::Hash),
        "sortByKey" | "sortBy" => ("sort_by_key", By::Range),
        "repartitionAndSortWithinPartitions" => ("sort_by_key", By::Hash),
        "repartition" | "coalesce" => ("round_robin", By::RoundRobin),
        "reduceByKey"
        | "aggregateByKey"
        | "combineByKey"
        | "foldByKey"
        | "distinct"
        | "countByKey"
        | "countByValue"
        | "treeAggregate"
        | "treeReduce"
        | "combineByKeyWithClassTag" => ("reduce_by_key", By::Hash),
        _ => ("partition_by", By::Hash),
    }
}

/// From `Exchange hashpartitioning(key#2L, 16), ENSURE_REQUIREMENTS`: how, by which columns, and
/// into how many partitions.
pub fn partitioning(text: &str) -> (By, Vec<String>, Option<u32>) {
    let lower = text.to_ascii_lowercase();
    let by = match lower.split(['(', ',']).next().unwrap_or_default() {
        head if head.contains("singlepartition") => return (By::Single, Vec::new(), Some(1)),
        head if head.contains("rangepartitioning") => By::Range,
        head if head.contains("roundrobin") => By::RoundRobin,
        _ => By::Hash,
    };
    let (mut depth, mut arguments) = (0, vec![String::new()]);
    for c in text.split_once('(').map_or("", |(_, rest)| rest).chars() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        match (c, depth, arguments.last_mut()) {
            (_, -1, _) => break,
            (',', 0, _) => arguments.push(String::new()),
            (_, _, Some(argument)) => argument.push(c),
            _ => {}
        }
    }
    let partitions = arguments.pop().and_then(|count| count.trim().parse().ok());
    // The column inside an expression stands for it.
    let column = |argument: &String| {
        let (before, _) = argument.split_once('#')?;
        Some(before.rsplit(['(', ' ']).next()?.to_owned())
    };
    (by, arguments.iter().filter_map(column).collect(), partitions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exchange_gives_its_columns_and_partitions() {
        let text =
            "Exchange hashpartitioning(cast(shop#2 as bigint), coalesce(day#7L, 0), 64), ENSURE_REQUIREMENTS, [id=#3]";
        assert_eq!(partitioning(text), (By::Hash, vec!["shop".into(), "day".into()], Some(64)));
        let text = "Exchange RoundRobinPartitioning(40), REPARTITION_BY_NUM";
        assert_eq!(partitioning(text), (By::RoundRobin, vec![], Some(40)));
    }
}
