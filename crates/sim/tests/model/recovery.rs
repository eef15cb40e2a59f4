//! Pauses, stragglers, full disks and lost executors, and what Spark does about them.

use crate::support::{fails, message, passes, run};
use shufflesim_sim::result::FailureKind::{DiskFull, FetchFailed, HeapOom, HeartbeatTimeout};
use shufflesim_sim::result::Limit;

/// The driver outwaits any pause, and the executor's peers do not.
const IMPATIENT_PEERS: &str = "spark.network.timeout=7200s spark.shuffle.io.connectionTimeout=30s";
const SERVICE: &str = "spark.shuffle.service.enabled=true";
/// One task runs for minutes after the others are done.
const STRAGGLER: &str = "variant=hot spark.sql.shuffle.partitions=40 step.2.cpu_ns_per_row=100000";

#[test]
fn a_pause_longer_than_the_network_timeout_loses_the_executor() {
    let result = fails("pause", "spark.task.maxFailures=1", HeartbeatTimeout);
    assert!(message(&result).contains("Executor heartbeat timed out"));
    assert!(result.totals.longest_gc_pause_s > 180.0);
    assert!(passes("pause", "spark.network.timeout=7200s").totals.longest_gc_pause_s > 180.0);
    assert!(passes("pause", "profile.full_gc_object_ns=default").totals.longest_gc_pause_s < 60.0);
}

#[test]
fn a_long_pause_fails_the_fetches_of_peers_and_the_stage_is_retried() {
    let result = run("pause", IMPATIENT_PEERS);
    assert_eq!(result.retried[0].kind, FetchFailed);
    assert!(result.stages[1].attempts > 1);
    assert_eq!(result.totals.executors_lost, 0);
    fails("pause", &format!("{IMPATIENT_PEERS} spark.stage.maxConsecutiveAttempts=1"), FetchFailed);
}

#[test]
fn retries_longer_waits_or_the_shuffle_service_ride_the_pause_out() {
    for cure in ["spark.shuffle.io.maxRetries=200", "spark.shuffle.io.retryWait=2000s", SERVICE] {
        assert!(passes("pause", &format!("{IMPATIENT_PEERS} {cure}")).totals.longest_gc_pause_s > 180.0);
    }
}

#[test]
fn the_shuffle_service_keeps_a_dead_executors_map_output() {
    let [without, with] = ["", SERVICE].map(|changes| fails("hot-key-in-collect-list", changes, HeapOom));
    assert!(without.stages[0].metrics.tasks > 80);
    assert_eq!((with.stages[0].metrics.tasks, with.stages[0].attempts), (80, 1));
    assert_eq!(with.totals.executors_lost, 4);
}

#[test]
fn speculation_overtakes_unlucky_tasks_and_waits_longer_from_spark_4() {
    let unlucky = "profile.task_jitter=1 spark.sql.shuffle.partitions=100 cluster.nodes=8 \
                   spark.executor.instances=25 step.2.cpu_ns_per_row=500000";
    let runtime_s = |changes| passes("sort", &format!("{unlucky} {changes}")).runtime_s;
    let speculating_s = runtime_s("spark.speculation=true");
    assert!(speculating_s < 0.5 * runtime_s(""));
    assert!(runtime_s("spark.speculation=true cluster.spark=4.0") > 1.2 * speculating_s);
}

#[test]
fn speculation_does_not_help_a_task_that_has_more_to_do() {
    let runtime_s = |changes| passes("sort", &format!("{STRAGGLER} {changes}")).runtime_s;
    assert!(runtime_s("spark.speculation=true") > 0.8 * runtime_s(""));
}

#[test]
fn shuffle_files_or_spills_fill_the_local_disk() {
    let written = fails("sort", "cluster.local_disk=500m", DiskFull);
    assert!(message(&written).contains("No space left on device"));
    let spilled = fails("sort", "cluster.local_disk=1200m", DiskFull);
    assert_eq!([written, spilled].map(|result| result.failure.unwrap().stage), [Some(0), Some(1)]);
    passes("sort", "cluster.local_disk=1200m spark.executor.memory=8g");
    passes("sort", "cluster.local_disk=1200m cluster.nodes=8 spark.executor.instances=8 spark.executor.cores=1");
}

#[test]
fn dynamic_allocation_grows_to_its_maximum_and_frees_executors_whose_output_is_safe() {
    let dynamic = "spark.dynamicAllocation.enabled=true spark.dynamicAllocation.maxExecutors=8";
    let with = |changes: &str| passes("sort", &format!("{STRAGGLER} {changes}"));
    assert_eq!(with(&format!("{dynamic} spark.executor.instances=1")).totals.executors, 8);
    let fixed = with("spark.executor.instances=8");
    let [tracked, served] = ["", SERVICE].map(|more| with(&format!("{dynamic} spark.executor.instances=8 {more}")));
    assert!(tracked.cost.gb_hours > 0.95 * fixed.cost.gb_hours);
    assert!(served.cost.gb_hours < 0.4 * fixed.cost.gb_hours);
    assert!(served.runtime_s < 1.1 * fixed.runtime_s);
}

#[test]
fn a_success_close_to_a_limit_is_marginal_and_names_it() {
    let roomy = "variant=cure-driver-heap-and-limit";
    let result = passes("result-too-large", roomy);
    assert_eq!(result.marginal, []);
    let results = result.headroom.iter().find(|headroom| headroom.limit == Limit::ResultSize).unwrap();
    let limit =
        |factor: f64| format!("{roomy} spark.driver.maxResultSize={}", (results.peak_bytes as f64 * factor) as u64);
    assert_eq!(passes("result-too-large", &limit(1.01)).marginal, [Limit::ResultSize]);
    let failed = run("result-too-large", &limit(0.99));
    assert!(failed.failure.is_some() && failed.marginal.is_empty());
}

#[test]
fn a_nearly_full_heap_is_marginal() {
    let streaming = "step.2.op=project spark.executor.memory=8g";
    assert_eq!(passes("sort", &format!("{streaming} code.executor_heap=4g")).marginal, []);
    assert!(passes("sort", &format!("{streaming} code.executor_heap=7600m")).marginal.contains(&Limit::Heap));
}
