//! Ordinary SQL and PySpark jobs, imported from their logs and held against their other runs.

use crate::desk::*;
use serde_json::Value;

const MIB: f64 = 1024.0 * 1024.0;

fn real(run: &str) -> Value {
    serde_json::from_slice(&std::fs::read(in_tests(&format!("corpus/{run}.observed.json"))).unwrap()).unwrap()
}

/// The forecast of one run from the log of another, and that run as it went.
fn forecast(job: &str, from: &str, to: &str) -> (Value, Value) {
    let (before, after) = (real(&format!("{job}/{from}")), real(&format!("{job}/{to}")));
    let changed = after["conf"].as_object().unwrap().iter().filter(|(name, value)| before["conf"][name] != **value);
    let changes: Vec<String> = changed.map(|(name, value)| format!("{name}={}", value.as_str().unwrap())).collect();
    (imported(&format!("corpus/{job}/{from}")).run(&Vec::from_iter(changes.iter().map(String::as_str))), after)
}

fn inspected(name: &str) -> Value {
    json(&mut shufflesim("inspect", &in_tests(&format!("{name}.eventlog.zstd"))))
}

#[test]
fn a_query_of_many_joins_replays_stage_by_stage_with_no_hot_key() {
    let desk = Desk::new();
    let replay = json(&mut desk.import(&in_tests("corpus/first/tpch-q18/roomy.eventlog.zstd")))["replay"].take();
    assert_eq!((&replay["holds"], &replay["stages"]), (&true.into(), &Value::Array(Vec::new())));
    assert!(!desk.text().contains("keys.hot") && !desk.text().contains("op = \"measured\""));
    let run = desk.run(&[]);
    let stage = run["stages"].as_array().unwrap().iter().find(|stage| stage["spark_stage_id"] == 17).unwrap();
    assert_eq!(stage["tables"], serde_json::json!(["customer", "lineitem", "orders"]));
    assert!(stage["operators"].to_string().contains("SortMergeJoin") && stage["key_columns"][0].is_string(), "{stage}");
}

#[test]
fn the_threshold_switches_a_join_both_ways_unless_it_was_hinted() {
    for (from, to) in [("roomy", "broadcast"), ("broadcast", "roomy")] {
        let (guess, real) = forecast("first/enrich-and-write", from, to);
        assert_near(
            &guess["totals"]["shuffle_write_bytes"],
            real["totals"]["shuffle_write_bytes"].as_f64().unwrap(),
            0.35,
        );
    }
    let hinted = imported("corpus/first/order-lines/tuned");
    assert_eq!(hinted.step("join")["strategy"], "broadcast");
    assert_eq!(hinted.run(&["spark.sql.autoBroadcastJoinThreshold=-1"])["totals"]["shuffle_write_bytes"], 0);
}

#[test]
fn partitions_that_aqe_merged_come_apart_evenly_without_it() {
    let run = imported("corpus/first/customer-revenue/first").run(&["spark.sql.adaptive.enabled=false"]);
    assert!(run["failure"].is_null() && run["totals"]["max_task_shuffle_read_bytes"].as_f64() < Some(5e6));
}

#[test]
fn the_log_of_a_success_shows_the_heap_ooms_of_other_runs() {
    for to in ["small", "few"] {
        let (guess, real) = forecast("first/user-paths", "roomy", to);
        assert_eq!((&guess["failure"]["kind"], &real["failure"]["kind"]), (&"heap_oom".into(), &"heap_oom".into()));
        assert!([10, 12].map(Value::from).contains(&guess["failure"]["spark_stage_id"]), "{}", guess["failure"]);
    }
    assert_eq!(forecast("first/user-paths", "roomy", "crowded").0["verdict"], "depends");
}

#[test]
fn a_list_is_held_whatever_its_columns_are_called_and_with_no_key() {
    for name in ["list-by-long-names", "list-without-keys"] {
        let run = imported(&format!("fixtures/event-logs/{name}")).run(&["spark.driver.memory=512m"]);
        assert!(!run["failure"].is_null() || run["marginal"] != serde_json::json!([]), "{name}");
    }
}

#[test]
fn a_window_after_a_star_join_keeps_its_peak() {
    let run = imported("fixtures/event-logs/window-after-star-join").run(&[]);
    assert_near(&run["totals"]["max_task_peak_execution_bytes"], 145.0 * MIB, 0.35);
}

#[test]
fn a_semi_join_is_one() {
    assert_eq!(imported("fixtures/event-logs/semi-join").step("join")["how"], "semi");
}

#[test]
fn five_hundred_equal_queries_are_one_that_repeats() {
    let desk = imported("fixtures/event-logs/500-queries");
    assert_eq!(desk.toml()["step"].as_array().unwrap().last().unwrap()["repeat"], 500);
    let run = desk.run(&["spark.executor.instances=1", "spark.cores.max=2"]);
    assert!(run["totals"]["tasks"] == 4000 && run["runtime_s"].as_f64() > Some(2700.0), "{}", run["runtime_s"]);
}

#[test]
fn a_run_ends_as_its_log_shows_even_where_the_words_mislead_or_are_lost() {
    for (name, kind) in [
        ("corpus/first/user-scores/first", "direct_oom"),
        ("corpus/first/user-trail/first", "heap_oom"),
        ("fixtures/event-logs/disk-full-in-spill", "disk_full"),
        ("fixtures/event-logs/result-limit-on-databricks", "result_too_large"),
        ("fixtures/event-logs/lost-job-start", "heap_oom"),
        ("fixtures/event-logs/unable-to-acquire-a-lock", "user_code"),
    ] {
        assert_eq!(inspected(name)["failure"]["kind"], kind, "{name}");
    }
    assert!(
        inspected("fixtures/event-logs/lost-job-start")["warnings"][0].as_str().unwrap().contains("start is missing")
    );
    assert_near(&inspected("fixtures/event-logs/dropped-task-events")["memory_spill_bytes"], 112.0 * MIB, 0.02);
}

#[test]
fn a_sort_that_only_the_stages_rdds_show_is_simulated() {
    let (guess, real) = forecast("blind-2/delta-purchases", "plain", "small");
    assert_near(&guess["totals"]["memory_spill_bytes"], real["totals"]["memory_spill_bytes"].as_f64().unwrap(), 0.35);
}

#[test]
fn a_full_outer_join_queues_no_more_for_a_key_than_it_was_seen_to_give() {
    let desk = imported("corpus/failures/reconcile-users/small");
    assert_eq!(
        [&[][..], &["spark.executor.memory=4g"]].map(|heap| desk.run(heap)["verdict"].take()),
        ["fails", "works"]
    );
}

#[test]
fn the_skew_of_a_join_that_never_finished_is_open() {
    let run = imported("corpus/blind-1/costly-views/crowded").run(&["spark.sql.shuffle.partitions=30"]);
    assert!(run["depends_on"]["key"].as_str().unwrap().ends_with("keys.hot.0"), "{}", run["depends_on"]);
}

#[test]
fn a_windows_key_that_merged_tasks_hide_may_fill_one_of_them() {
    // AQE made four equal tasks of its partitions.
    let text = imported("corpus/blind-5/session-gaps/plain").text();
    let range = text.split("key = \"step.exchange_session.keys.hot.0\"").nth(1).unwrap();
    assert!(range.lines().nth(2).unwrap().starts_with("high = 0.25"), "{range}");
}

#[test]
fn a_drivers_range_reaches_the_heap_that_really_died_again() {
    let run = imported("corpus/blind-5/buyer-events/tight").run(&["spark.driver.memory=896m"]);
    assert_ne!(run["verdict"], "works");
}

#[test]
fn aqe_that_had_nothing_to_merge_still_merges_more_partitions() {
    // With 6 partitions, real Spark made 3 tasks and still spilled 33 MiB.
    let run = imported("fixtures/event-logs/two-partitions")
        .run(&["spark.sql.shuffle.partitions=6", "spark.driver.memory=512m"]);
    assert!((2..=3).contains(&run["stages"][1]["tasks"].as_u64().unwrap()), "{}", run["stages"][1]);
    assert!(run["totals"]["disk_spill_bytes"].as_f64().unwrap() > 10.0 * MIB);
    // On one local core it made one task of 3 partitions.
    let run = imported("fixtures/event-logs/two-partitions")
        .run(&["spark.sql.shuffle.partitions=3", "spark.executor.cores=1"]);
    assert_eq!(run["stages"][1]["tasks"], 1);
}

#[test]
fn a_context_that_was_shut_down_does_not_rule_memory_out() {
    let seen = inspected("fixtures/event-logs/local-heap-oom");
    assert_eq!((&seen["outcome"], &seen["failure"]["kind"]), (&"failed".into(), &"heap_oom".into()));
    assert!(seen["findings"][0].as_str().unwrap().starts_with("Memory probably ended"));
    let mut tune = shufflesim("tune", &in_tests("fixtures/event-logs/local-heap-oom.eventlog.zstd"));
    let text = stdout(tune.arg("--no-report"));
    assert!(text.contains("--conf spark.driver.memory=") && text.contains("failed (likely heap OOM)"), "{text}");
}

#[test]
fn a_stage_that_the_log_never_reached_has_an_id_of_its_own() {
    let run = imported("fixtures/event-logs/list-after-window").run(&["spark.executor.memory=16g"]);
    let ids = Vec::from_iter(run["stages"].as_array().unwrap().iter().map(|stage| stage["shown_id"].as_u64().unwrap()));
    assert_eq!((ids.iter().filter(|&&id| id == 8).count(), ids.last()), (1, Some(&12)), "{ids:?}");
}

#[test]
fn a_death_among_built_in_operators_is_not_blamed_on_objects_that_never_shrink() {
    let job = imported("fixtures/event-logs/list-after-window");
    assert!(!job.text().contains("task_heap"));
    assert_eq!(job.run(&[])["failure"]["kind"], "heap_oom");
    // Real Spark finished with this much of the data.
    assert_ne!(job.run(&["growth.factor=0.4167"])["verdict"], "fails");
}
