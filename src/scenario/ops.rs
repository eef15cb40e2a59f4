//! The steps that a scenario may name, and the keys that each takes.

use super::field::{Field, Holds::*};
use super::format::{COMPRESSION, KEYS, MEMORY, PARTITIONS, ROW_SIZE, ROWS, SHARE};
use crate::limits;
use crate::units::{GIB, KIB, MIB};

pub struct OpFormat {
    pub name: &'static str,
    pub about: &'static str,
    pub fields: &'static [Field],
}

const fn op(name: &'static str, about: &'static str, fields: &'static [Field]) -> OpFormat {
    OpFormat { name, about, fields }
}

/// What every step takes.
#[rustfmt::skip]
pub const STEP: &[Field] = &[
    Field::new("op", Text, "what the step does").required(),
    Field::new("name", Text, "what other steps and changes call it"),
    Field::new("input", Text, "the source or earlier step that it reads; the step before unless given"),
    Field::new("cpu_ns_per_row", Number(0.0, 1e12), "time that the job's own code takes on each row that leaves the step").or("0"),
    Field::new("garbage_bytes_per_row", Number(0.0, 1e10), "garbage that this code makes for each row").or("0"),
    Field::new("task_heap", MEMORY, "heap that this code holds in each task, until the step's rows end").or("0"),
    Field::new("after", List(&Text, limits::STEPS), "on a job's last step: the jobs that it waits for, by their last steps; the job before unless given"),
    Field::new("wait", Time, "on a job's last step: time in which only the driver works, before the job starts").or("0s"),
];

const WIDTH: Field = Field::new("partitions", PARTITIONS, "partitions of the shuffle; Spark's setting unless given");
const EXACT_WIDTH: Field = Field::new("partitions", PARTITIONS, "partitions to make").required();
const WITH: Field = Field::new("with", Text, "the source or earlier step on the right side").required();
const SALT: Field = Field::new("salt", Count(1, limits::PARTITIONS), "ways to split each key").or("1");
const HOT_ONLY: Field = Field::new("salt_hot_only", Flag, "split only the hot keys").or("false");
const PAYLOAD: Field = Field::new("payload_bytes", ROW_SIZE, "the new payload width; the same unless given");
const COPIES: Field = Field::new("copies", Number(0.0, 1e3), "copies of its input that the function holds").or("1");
const LEVELS: &[&str] =
    &["MEMORY_ONLY", "MEMORY_ONLY_SER", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY", "OFF_HEAP"];

#[rustfmt::skip]
pub const OPS: &[OpFormat] = &[
    op("repartition", "SQL: hash repartition by key", &[WIDTH]),
    op("round_robin", "SQL: `repartition(n)`", &[EXACT_WIDTH]),
    op("coalesce", "Merges partitions without a shuffle", &[EXACT_WIDTH]),
    op("sort", "SQL: global order by key, with its sampling job", &[WIDTH]),
    op("sort_within_partitions", "SQL: orders each partition by key", &[]),
    op("window", "SQL: an aggregate over the whole window of each key", &[WIDTH]),
    op("aggregate", "SQL: partial and final hash aggregation; one row a key", &[
        Field::new("state_bytes", Size(0, MIB), "each key's aggregation buffers").or("8"),
        WIDTH,
    ]),
    op("distinct", "SQL: the distinct keys, without payload", &[WIDTH]),
    op("collect_list", "SQL: each key's payloads in a list; one row a key", &[
        Field::new("keep_list", Flag, "copy each list into its output row, instead of counting it").or("false"),
        SALT, HOT_ONLY, WIDTH,
    ]),
    op("join", "SQL: join on the key; the right side is the build side, and is copied for each salt", &[
        WITH,
        Field::new("strategy", Word(&["sort_merge", "shuffled_hash", "broadcast"]), "how to join; as Spark plans it unless given"),
        Field::new("how", Word(&["inner", "left", "right", "full"]), "which unmatched rows are kept").or("inner"),
        SALT, HOT_ONLY, WIDTH,
    ]),
    op("union", "Both inputs' partitions", &[WITH]),
    op("filter", "Drops rows", &[
        Field::new("keep", SHARE, "share of rows kept, at random").or("1"),
        Field::new("drop_hot", Flag, "drop the hot keys").or("false"),
        Field::new("drop_large", Flag, "drop the large rows").or("false"),
        Field::new("drop_nulls", Flag, "drop null keys").or("false"),
    ]),
    op("project", "Changes the rows' width, or only runs the job's own code", &[PAYLOAD]),
    op("explode", "Turns each row into several with the same key", &[
        Field::new("factor", Number(0.0, 1e9), "rows out for each row in").required(),
        PAYLOAD,
    ]),
    op("rekey", "Each row draws a new key", &[Field::new("keys", Table(KEYS), "as in a source").required()]),
    op("cache", "Persists the rows, filled by a count job of its own", &[
        Field::new("level", Word(LEVELS), "the storage level").or("MEMORY_AND_DISK"),
    ]),
    op("unpersist", "Counts the rows so far, then drops every cache", &[]),
    op("collect", "Sends all rows to the driver, and ends a job", &[]),
    op("write", "Writes Parquet, and ends a job", &[
        Field::new("open_files", Count(1, 100_000), "files that each task writes at once").or("1"),
        Field::new("buffer", Size(KIB, 16 * GIB), "the row group that each open file buffers").or("128m"),
    ]),
    op("partition_by", "RDD: `partitionBy`", &[WIDTH]),
    op("sort_by_key", "RDD: `sortByKey`, with its sampling job", &[WIDTH]),
    op("reduce_by_key", "RDD: keeps one payload a key, on both sides of the shuffle", &[WIDTH]),
    op("group_by_key", "RDD: each key's payloads in one group; one row a key", &[SALT, HOT_ONLY, WIDTH]),
    op("rdd_join", "RDD: `join`", &[WITH, WIDTH]),
    op("cogroup", "RDD: `cogroup`; one row a key", &[WITH, WIDTH]),
    op("map_in_pandas", "PySpark: `mapInPandas` on each Arrow batch", &[COPIES]),
    op("apply_in_pandas", "PySpark: `groupBy(key).applyInPandas`; one row a key", &[COPIES, WIDTH]),
    op("measured", "Work that is not modelled and keeps its measured cost", &[
        Field::new("operators", Text, "what Spark called it"),
        Field::new("rows", ROWS, "rows out; the same unless given"),
        PAYLOAD,
        Field::new("compression_ratio", COMPRESSION, "the new payload's; the same unless given"),
        Field::new("task_time", Time, "added to each task of the stage").or("0s"),
        Field::new("time_factor", Number(0.0001, 1e6), "multiplies the stage's CPU time").or("1"),
    ]),
];

pub fn find(name: &str) -> Option<&'static OpFormat> {
    OPS.iter().find(|op| op.name.eq_ignore_ascii_case(name.trim()))
}
