//! Streams, caches, resource profiles, shuffle plug-ins, and the limits of cluster managers.

use crate::desk::*;
use serde_json::Value;
use std::path::{Path, PathBuf};

const MIB: f64 = 1024.0 * 1024.0;

fn fixture(name: &str) -> PathBuf {
    in_tests(&format!("fixtures/event-logs/{name}.eventlog.zstd"))
}

fn edited(desk: &Desk, name: &str, edits: &[(&str, &str)]) -> PathBuf {
    desk.edited(&format!("../fixtures/event-logs/{name}"), edits)
}

/// What `import` prints, on one line.
fn import(desk: &Desk, log: &Path) -> String {
    Vec::from_iter(stdout(&mut desk.import(log)).split_whitespace()).join(" ")
}

fn inspect(log: &Path) -> (Value, String) {
    let seen = json(&mut shufflesim("inspect", log));
    let findings = seen["findings"].to_string();
    (seen, findings)
}

fn changed_keys(desk: &Desk) -> Vec<String> {
    let choices = choices(&desk.scenario());
    let changes = choices.iter().flat_map(|choice| choice["changes"].as_array().unwrap());
    changes.map(|change| change["key"].as_str().unwrap().into()).collect()
}

#[test]
fn a_stream_keeps_the_partitions_of_its_checkpoint() {
    let tasks_at_16 = |edits: &[(&str, &str)]| {
        let desk = Desk::new();
        let said = import(&desk, &edited(&desk, "stream-one-batch", edits)).contains("checkpoint");
        (desk.run(&["spark.sql.shuffle.partitions=16"])["totals"]["tasks"].as_u64().unwrap(), said)
    };
    let (on_4_1, stateless) = ((r#""Spark Version":"3.5.7""#, r#""Spark Version":"4.1.1""#), ("StateStoreRDD", "RDD"));
    assert_eq!([tasks_at_16(&[]), tasks_at_16(&[on_4_1]), tasks_at_16(&[stateless])], [(4, true); 3]);
    assert_eq!(tasks_at_16(&[on_4_1, stateless]), (18, false));
}

#[test]
fn state_that_keeps_growing_gets_no_all_clear() {
    let (seen, findings) = inspect(&fixture("stream-growing-state"));
    assert!(seen["growing_state"] == true && findings.contains("in 6 batches"), "{findings}");
    assert!(!findings.contains("not a problem"));
    assert_eq!(inspect(&fixture("stream-one-batch")).0["growing_state"], false);
}

#[test]
fn a_watermark_that_will_drop_rows_is_told_from_one_that_never_does() {
    let logs = ["watermark-not-in-key", "watermark-yet-to-drop"].map(fixture);
    let [(before, never), (after, later)] = logs.each_ref().map(|log| inspect(log));
    assert!(
        before["growing_state"] == true && never.contains("3.0 s a batch, but its watermark drops nothing"),
        "{never}"
    );
    assert!(after["growing_state"] == false && later.contains("drops a row after 4.7 min"), "{later}");
    let compared = stdout(shufflesim("compare", &logs[0]).arg(&logs[1]));
    assert!(compared.contains("Keep the change"), "{compared}");
}

#[test]
fn a_key_within_a_measured_one_is_no_hotter_than_the_largest_task() {
    let desk = Desk::new();
    import(&desk, &fixture("list-by-finer-key"));
    let saved = std::fs::read_to_string(desk.scenario()).unwrap();
    assert!(saved.contains("as many rows as the largest task read") && !saved.contains("no task finished"), "{saved}");
}

#[test]
fn a_cache_that_does_not_fit_is_a_memory_problem() {
    let desk = Desk::new();
    let without_block_updates = ("SparkListenerBlockUpdated", "Hidden");
    let (seen, findings) = inspect(&edited(&desk, "cache-overflow", &[without_block_updates]));
    assert!(findings.contains("46 of its 64 partitions had to be computed again in 7 later stages"), "{findings}");
    assert_eq!(seen["memory_problem"], true);
    assert!(inspect(&log("yarn/cache-dropped-before-fetch")).1.contains("6 of its 16 partitions"));
    let uncached = inspect(&edited(&desk, "cache-overflow", &[(r#""Use Memory":true"#, r#""Use Memory":false"#)]));
    for (seen, findings) in [uncached, inspect(&fixture("small-cache-after-shuffle"))] {
        assert!(seen["memory_problem"] == false && !findings.contains("cache"), "{findings}");
    }
}

#[test]
fn a_small_cache_is_not_weighed_by_the_rows_that_were_shuffled_before_it() {
    let totals = &imported("fixtures/event-logs/small-cache-after-shuffle").run(&[])["totals"];
    assert_eq!(totals["disk_spill_bytes"], 0);
    assert_near(&totals["max_task_peak_execution_bytes"], 66.8 * MIB, 0.35);
}

#[test]
fn advice_leaves_alone_what_a_resource_profile_sets() {
    let desk = Desk::new();
    assert!(import(&desk, &fixture("resource-profile")).contains("resource profile"));
    assert_eq!(desk.toml()["conf"]["spark.executor.memory"], "4g");
    assert_eq!(desk.run(&["spark.executor.memory=16g"])["failure"]["limit_bytes"], 512 << 20);
    let keys = changed_keys(&desk);
    assert!(keys.iter().all(|key| !key.starts_with("spark.executor.")), "{keys:?}");
    assert!(keys.iter().any(|key| key.ends_with(".resources.memory")), "{keys:?}");
}

#[test]
fn a_shuffle_plugin_is_named_and_bounds_what_is_known() {
    let with_manager = |class: &str| {
        let (desk, properties) = (Desk::new(), r#""Spark Properties":{"#);
        let set = format!(r#"{properties}"spark.shuffle.manager":"{class}","#);
        let said = import(&desk, &desk.edited("standalone/sort-4-partitions", &[(properties, &set)]));
        assert!(!said.contains("does not read"), "{said}");
        (said.contains("plug-in"), desk.text().contains("spark.reducer.maxSizeInFlight"))
    };
    assert_eq!(with_manager("org.apache.spark.shuffle.celeborn.SparkShuffleManager"), (true, true));
    assert_eq!(with_manager("SORT"), (false, false));
}

#[test]
fn yarns_limits_are_the_logs_if_the_run_fits_them() {
    let limited = |most_mib: u32, node_mib: i32| {
        let (desk, properties) = (Desk::new(), r#""Hadoop Properties":{"#);
        let set = format!(
            r#"{properties}"yarn.scheduler.maximum-allocation-mb":"{most_mib}","yarn.nodemanager.resource.memory-mb":"{node_mib}""#
        );
        import(&desk, &desk.edited("yarn/split-heap-0512m", &[(properties, &set)]));
        desk
    };
    let desk = limited(12288, 16384);
    let cluster = &desk.toml()["cluster"];
    assert_eq!([&cluster["max_allocation"], &cluster["node_memory"]], ["12g", "16g"]);
    assert!(refusal(shufflesim("run", &desk.scenario()).args(["-c", "spark.executor.memory=12g"])).contains("12288"));
    for (most_mib, node_mib) in [(8192, -1), (256, 256)] {
        assert!(!limited(most_mib, node_mib).text().contains("max_allocation"));
    }
}

#[test]
fn a_release_after_those_that_were_checked_is_named() {
    let is_named = |release: &str| {
        let mut layout = shufflesim("layout", &in_tests("fixtures/jobs/sort.toml"));
        let output = layout.args(["-c", &format!("cluster.spark={release}")]).output().unwrap();
        String::from_utf8(output.stderr).unwrap().contains("is unchecked")
    };
    assert_eq!(["4.3", "4.4"].map(is_named), [false, true]);
}
