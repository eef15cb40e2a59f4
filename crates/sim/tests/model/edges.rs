//! Empty and enormous data, where random scenarios found faults.

use crate::limits::run;
use shufflesim_sim::result::FailureKind;
use shufflesim_sim::sim::SimError;

#[test]
fn a_python_merger_with_no_rows_ends() {
    let changes = [("cluster.language", "python"), ("source.logs.rows", "10"), ("source.logs.keys.count", "2")];
    let result = run("{ op = 'reduce_by_key', partitions = 50 }", &changes).unwrap();
    assert_eq!((result.failure.is_none(), result.totals.metrics.tasks), (true, 150));
}

#[test]
fn a_stage_whose_last_result_ends_the_job_ends_with_it() {
    let changes = [("source.logs.rows", "10k"), ("source.logs.partitions", "1"), ("spark.driver.maxResultSize", "1k")];
    let result = run("{ op = 'collect' }", &changes).unwrap();
    assert_eq!(result.failure.unwrap().kind, FailureKind::ResultTooLarge);
    assert_eq!(result.stages[0].end_s, result.runtime_s);
}

#[test]
fn a_join_without_matches_passes_on_no_large_rows() {
    let steps =
        "{ op = 'filter', keep = 0 }, { op = 'rdd_join', with = 'logs' }, { op = 'round_robin', partitions = 3 }";
    let changes = [
        ("source.logs.rows", "10k"),
        ("source.logs.large_rows.count", "1"),
        ("source.logs.large_rows.payload_bytes", "10m"),
    ];
    let result = run(steps, &changes).unwrap();
    let written: Vec<bool> = result.stages.iter().map(|stage| stage.metrics.shuffle_write_bytes > 0).collect();
    assert_eq!(written, [false, true, false, false]);
}

#[test]
fn more_unique_keys_than_an_integer_counts_are_refused() {
    let steps =
        "{ op = 'join', with = 'logs' }, { op = 'rekey', keys = { distribution = 'unique' } }, { op = 'group_by_key' }";
    let result = run(steps, &[("source.logs.rows", "1t")]);
    assert!(matches!(result, Err(SimError::TooLarge(_))));
}
