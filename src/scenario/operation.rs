//! Reads what one step does.

use super::field::Table;
use super::ops;
use super::problem::Problem;
use super::sources::read_keys;
use super::{Filter, Input, JoinStrategy, JoinType, Measured, Op, Salt, StorageLevel};

/// `with` finds the right side, for the steps that have one.
pub fn read(step: &Table, with: impl Fn() -> Result<Input, Problem>) -> Result<Op, Problem> {
    let salt = || Salt { ways: step.sure("salt") as u32, hot_only: step.flag("salt_hot_only") };
    let payload_bytes = step.whole("payload_bytes");
    Ok(match step.text("op").and_then(ops::find).map_or("", |op| op.name) {
        "repartition" => Op::Repartition,
        "round_robin" => Op::RoundRobin,
        "coalesce" => Op::Coalesce,
        "sort" => Op::Sort,
        "sort_within_partitions" => Op::SortWithinPartitions,
        "window" => Op::Window,
        "aggregate" => Op::Aggregate { state_bytes: step.sure("state_bytes") as u64 },
        "distinct" => Op::Distinct,
        "collect_list" => Op::CollectList { salt: salt(), keep_list: step.flag("keep_list") },
        "join" => read_join(step, with()?, salt())?,
        "union" => Op::Union { with: with()? },
        "filter" => Op::Filter(Filter {
            keep: step.sure("keep"),
            drop_hot: step.flag("drop_hot"),
            drop_large: step.flag("drop_large"),
            drop_nulls: step.flag("drop_nulls"),
        }),
        "project" => Op::Project { payload_bytes },
        "explode" => Op::Explode { factor: step.sure("factor"), payload_bytes },
        "rekey" => Op::Rekey { keys: read_keys(&step.table("keys"))? },
        "cache" => Op::Cache {
            level: match step.word("level") {
                Some("MEMORY_ONLY") => StorageLevel::MemoryOnly,
                Some("MEMORY_ONLY_SER") => StorageLevel::MemoryOnlySer,
                Some("MEMORY_AND_DISK_SER") => StorageLevel::MemoryAndDiskSer,
                Some("DISK_ONLY") => StorageLevel::DiskOnly,
                Some("OFF_HEAP") => StorageLevel::OffHeap,
                _ => StorageLevel::MemoryAndDisk,
            },
        },
        "unpersist" => Op::Unpersist,
        "collect" => Op::Collect,
        "write" => Op::Write { open_files: step.sure("open_files") as u32, buffer_bytes: step.sure("buffer") as u64 },
        "partition_by" => Op::PartitionBy,
        "sort_by_key" => Op::SortByKey,
        "reduce_by_key" => Op::ReduceByKey,
        "group_by_key" => Op::GroupByKey { salt: salt() },
        "rdd_join" => Op::RddJoin { with: with()? },
        "cogroup" => Op::Cogroup { with: with()? },
        "map_in_pandas" => Op::MapInPandas { copies: step.sure("copies") },
        "apply_in_pandas" => Op::ApplyInPandas { copies: step.sure("copies") },
        "measured" => Op::Measured(Measured {
            operators: step.string("operators").unwrap_or_default(),
            rows: step.whole("rows"),
            payload_bytes,
            compression_ratio: step.number("compression_ratio"),
            task_time_s: step.sure("task_time"),
            time_factor: step.sure("time_factor"),
        }),
        other => unreachable!("`{other}` passed the check but has no reader"),
    })
}

fn read_join(step: &Table, with: Input, salt: Salt) -> Result<Op, Problem> {
    let strategy = step.word("strategy").map(|word| match word {
        "shuffled_hash" => JoinStrategy::ShuffledHash,
        "broadcast" => JoinStrategy::Broadcast,
        _ => JoinStrategy::SortMerge,
    });
    let how = match step.word("how") {
        Some("left") => JoinType::Left,
        Some("right") => JoinType::Right,
        Some("full") => JoinType::Full,
        _ => JoinType::Inner,
    };
    if strategy == Some(JoinStrategy::Broadcast) && matches!(how, JoinType::Right | JoinType::Full) {
        return Err(step.problem(
            "strategy",
            "Spark cannot broadcast the right side of a right or full join. Swap the sides, or choose sort_merge",
        ));
    }
    Ok(Op::Join { with, strategy, how, salt })
}
