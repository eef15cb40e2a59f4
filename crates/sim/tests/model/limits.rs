//! Jobs past a limit of the simulator are refused with the limit's name.

use shufflesim_scenario::Scenario;
use shufflesim_sim::result::RunResult;
use shufflesim_sim::sim::{DEFAULT_SEED, SimError, estimate};

const JOB: &str = r#"
    cluster = { nodes = 2, node_cores = 32 }
    [conf]
    spark.executor.cores = 4
    spark.executor.memory = "8g"
    [[source]]
    name = "logs"
    rows = "3b"
    payload_bytes = 16
    partitions = 100
    keys = { count = "20m", hot = [0.4] }
"#;

pub fn run(steps: &str, changes: &[(&str, &str)]) -> Result<RunResult, SimError> {
    let scenario = Scenario::parse(&format!("step = [{steps}]\n{JOB}"), "job").unwrap();
    estimate(&scenario.with(changes).unwrap(), DEFAULT_SEED)
}

#[track_caller]
fn assert_refused(steps: &str, changes: &[(&str, &str)], words: &str) {
    match run(steps, changes) {
        Err(SimError::TooLarge(message)) => assert!(message.contains(words), "{message}"),
        other => panic!("not refused as too large: {:?}", other.map(|result| result.outcome)),
    }
}

#[test]
fn billions_of_spills_are_refused_before_the_run() {
    let forced = [("spark.shuffle.spill.numElementsForceSpillThreshold", "1")];
    for op in ["sort", "collect_list", "group_by_key", "sort_by_key", "window"] {
        assert_refused(&format!("{{ op = '{op}' }}"), &forced, "it would spill about");
    }
}

#[test]
fn spills_that_only_the_run_reveals_are_refused_too() {
    let changes = [
        ("spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", "1"),
        ("spark.sql.sortMergeJoinExec.buffer.spill.threshold", "1"),
        ("spark.sql.adaptive.enabled", "false"),
        ("source.logs.rows", "1b"),
    ];
    let join = "{ op = 'join', with = 'logs', partitions = 1 }";
    assert_refused(join, &changes, "spill more than 1,000,000 times");
}

#[test]
fn one_task_with_terabytes_to_spill_is_refused() {
    let changes = [("source.logs.rows", "1t"), ("spark.executor.memory", "1g"), ("spark.executor.cores", "1")];
    let sort = "{ op = 'sort_by_key', partitions = 1 }";
    assert_refused(sort, &changes, "spill more than 1,000,000 times");
}

#[test]
fn too_many_pages_are_refused_before_the_run() {
    assert_refused("{ op = 'sort' }", &[("spark.buffer.pageSize", "1k")], "it would fill about");
}

#[test]
fn too_many_tasks_are_refused() {
    let steps = "{ op = 'round_robin', partitions = 1_000_000 }, { op = 'filter' },".repeat(5);
    assert_refused(&steps, &[], "more than 5,000,000 tasks");
    let files = [("source.logs.partitions", "default"), ("source.logs.files", "1"), ("source.logs.bytes", "900t")];
    assert_refused("{ op = 'project' }", &files, "more than 5,000,000 tasks");
}

#[test]
fn too_many_task_slots_are_refused() {
    let changes = [("cluster.nodes", "100000"), ("spark.executor.instances", "100000"), ("spark.executor.cores", "32")];
    assert_refused("{ op = 'project' }", &changes, "more than 2,000,000 task slots");
}

#[test]
fn too_many_operators_in_a_stage_are_refused() {
    assert_refused(&"{ op = 'project' },".repeat(1000), &[], "more than 1000 operators");
}

#[test]
fn a_job_that_outlasts_the_clock_is_refused() {
    let slow = "{ op = 'project', cpu_ns_per_row = 1e9 }";
    assert_refused(slow, &[("source.logs.rows", "1t")], "more than 500 years");
}
