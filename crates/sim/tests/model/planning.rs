//! How Spark cuts work into tasks: AQE and the splitting of files.

use crate::support::{MIB, largest_read, noted, passes, run};

const NO_AQE: &str = "spark.sql.adaptive.enabled=false";
/// What the hot key's task reads in the job `join`, roughly.
const HOT_BYTES: f64 = 900.0 * MIB;

fn is_split(changes: &str) -> bool {
    let result = run("join", changes);
    let split = noted(&result, "AQE split");
    assert!(result.failure.is_some() || split == (largest_read(&result) < 0.2 * HOT_BYTES), "{changes}");
    split
}

#[test]
fn aqe_coalesces_small_partitions_up_to_the_advisory_size() {
    let many = "spark.sql.shuffle.partitions=2000 spark.sql.adaptive.enabled=true";
    for advisory_mib in [16.0, 64.0] {
        let result = passes("sort", &format!("{many} spark.sql.adaptive.advisoryPartitionSizeInBytes={advisory_mib}m"));
        assert!((0.85..=1.0).contains(&(largest_read(&result) / MIB / advisory_mib)));
    }
    let tasks = |changes: &str| passes("sort", &format!("{many} {changes}")).stages[1].metrics.tasks;
    assert_eq!(tasks(NO_AQE), 2000);
    assert_eq!(tasks("step.1.partitions=500"), 500);
    assert_eq!(tasks("spark.sql.shuffle.partitions=4"), 4);
}

#[test]
fn aqe_splits_a_joins_skewed_partition() {
    assert!(is_split("") && is_split("step.1.how=left"));
    assert!(!is_split(NO_AQE));
    assert!(!is_split("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=2g"));
    assert!(passes("join", "").runtime_s < 0.7 * passes("join", NO_AQE).runtime_s);
}

#[test]
fn aqe_cannot_split_windows_rdds_or_the_inner_side_of_an_outer_join() {
    for changes in ["variant=window", "variant=rdd spark.executor.memory=8g", "step.1.how=right", "step.1.how=full"] {
        assert!(!is_split(changes), "{changes}");
    }
}

#[test]
fn aqe_splits_before_a_grouping_only_if_forced_or_if_a_salt_brings_a_shuffle_anyway() {
    assert!(!is_split("variant=then-aggregate"));
    assert!(is_split("variant=then-aggregate spark.sql.adaptive.forceOptimizeSkewedJoin=true"));
    assert!(is_split("variant=then-aggregate step.1.salt=2"));
}

#[test]
fn above_2000_partitions_map_statuses_hide_the_skew() {
    assert!(is_split("spark.sql.shuffle.partitions=2000"));
    assert!(!is_split("spark.sql.shuffle.partitions=2001"));
    assert!(is_split("spark.sql.shuffle.partitions=2001 spark.shuffle.accurateBlockSkewedFactor=5"));
}

#[test]
fn aqe_broadcasts_a_side_that_turns_out_small_after_both_shuffles_are_written() {
    let small = "variant=filtered-dimension spark.sql.autoBroadcastJoinThreshold=10m";
    let [switched, planned] = ["", NO_AQE].map(|more| passes("join", &format!("{small} {more}")));
    assert!(switched.stages.last().unwrap().name.contains("broadcast join"));
    assert!(planned.stages.last().unwrap().name.contains("sort-merge join"));
    assert_eq!(switched.totals.metrics.shuffle_write_bytes, planned.totals.metrics.shuffle_write_bytes);
    assert!(largest_read(&switched) < 0.1 * largest_read(&planned));
}

#[test]
fn files_are_split_and_packed_as_spark_does() {
    for (changes, tasks) in [
        ("", 80),
        ("spark.sql.files.maxPartitionBytes=1g", 10),
        // Two files of 102 MiB do not fit one task.
        ("source.rows.files=100", 100),
        // A file of 1 MiB counts as 5, so 26 fill a task.
        ("source.rows.files=10240", 394),
        ("source.rows.files=10240 spark.sql.files.openCostInBytes=0", 80),
        // A small input is still spread over the eight cores.
        ("source.rows.bytes=100m", 8),
    ] {
        assert_eq!(passes("files", changes).totals.metrics.tasks, tasks, "{changes}");
    }
}

#[test]
fn small_files_cost_time() {
    let task_time_s = |changes| passes("files", changes).totals.metrics.task_time_s;
    assert!(task_time_s("source.rows.files=200000") > 1.5 * task_time_s(""));
}

#[test]
fn aqe_merges_neighbouring_pieces_as_real_spark_did() {
    let path = "tests/recordings/tuned/join-hot-key-on-buffered-side-tuned.toml";
    let job = shufflesim_scenario::Scenario::parse(&shufflesim_testing::read(path), path).unwrap();
    let result = shufflesim_sim::sim::estimate(&job, shufflesim_sim::sim::DEFAULT_SEED).unwrap();
    assert!(result.notes.concat().contains("runs as 7 tasks"), "{:?}", result.notes);
}
