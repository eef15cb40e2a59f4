//! `inspect` and `import`, on event logs of real Spark.

use crate::desk::*;
use serde_json::Value;
use std::path::PathBuf;

const PROPERTIES: &str = "\"Spark Properties\":{";

#[test]
fn inspect_counts_what_the_recorder_counted() {
    let name = "standalone/window-zipf";
    let (seen, real) = (json(&mut shufflesim("inspect", &log(name))), observed(name));
    for figure in ["tasks", "shuffle_write_bytes", "shuffle_read_bytes", "memory_spill_bytes", "disk_spill_bytes"] {
        assert_eq!(seen[figure], real["totals"][figure], "{figure}");
    }
    assert_eq!(seen["runtime_s"], real["runtime_s"]);
    assert!(seen["findings"].to_string().contains("Stage 1 is skewed"));
}

#[test]
fn inspect_names_the_death_behind_a_fetch_failure() {
    let seen = json(&mut shufflesim("inspect", &log("standalone/group-hot-70-retries")));
    assert_eq!((&seen["outcome"], &seen["failure"]["kind"]), (&"failed".into(), &"heap_oom".into()));
    assert!(seen["findings"][1].as_str().unwrap().contains("1 of 8 tasks never finished. It had 289.2 MiB"));
}

#[test]
fn inspect_says_when_the_problem_is_not_memory() {
    let desk = Desk::new();
    for (reason, kind) in
        [("Container c on host: h was preempted.", "preempted"), ("Executor decommission: spot instance", "node_lost")]
    {
        let log = desk.edited("standalone/group-hot-70", &[("Command exited with code 52", reason)]);
        let seen = json(&mut shufflesim("inspect", &log));
        assert_eq!((&seen["failure"]["kind"], &seen["memory_problem"]), (&kind.into(), &false.into()));
    }
    let log = desk.edited(
        "standalone/write-bypass-big-buffers",
        &[
            ("java.lang.OutOfMemoryError", "java.lang.NumberFormatException"),
            ("Java heap space", "abc"),
            ("with code 52", "with code 0"),
        ],
    );
    assert!(stdout(&mut shufflesim("inspect", &log)).contains("Memory did not end this run"));
}

#[test]
fn a_metric_that_the_log_lacks_is_missing_and_not_zero() {
    let desk = Desk::new();
    let log = desk.edited(
        "standalone/sort-12-partitions",
        &[("Peak Execution Memory", "Other"), ("peakExecutionMemory", "other")],
    );
    let seen = json(&mut shufflesim("inspect", &log));
    assert!(seen["stage_details"][2]["max_task_peak_execution_bytes"].is_null());
    assert!(stdout(shufflesim("inspect", &log).arg("-v")).contains("peak resident memory missing"));
}

#[test]
fn a_message_keeps_its_cause_and_drops_its_stack_trace() {
    let said = stdout(shufflesim("inspect", &log("yarn-held-out/python-limit-640m")).arg("-v"));
    assert_eq!(said.matches("PythonException: MemoryError").count(), 3, "{said}");
    let said = stdout(shufflesim("inspect", &log("yarn/python-apply-hot-heap-1g")).arg("-v"));
    assert!(said.lines().take(3).any(|line| line.contains("GB physical memory used")), "{said}");
}

#[test]
fn a_log_in_place_of_a_scenario_gives_what_its_import_does() {
    let (desk, log) = (Desk::new(), log("standalone/group-hot-70"));
    desk.import(&log).assert().success();
    assert_eq!(json(&mut shufflesim("run", &log)), desk.run(&[]));
}

#[test]
fn a_fraction_that_the_job_never_had_is_not_tuned() {
    let desk = Desk::new();
    let edit = ("\"spark.executor.memory\":\"2g\"", "\"spark.executor.memory\":\"1800m\"");
    stdout(&mut desk.import(&desk.edited("standalone/sort-4-partitions-2g", &[edit])));
    assert_eq!(desk.toml()["limits"]["keep"][0], "spark.memory.fraction");
}

#[test]
fn a_file_that_is_no_event_log_is_refused() {
    let error = refusal(&mut shufflesim("inspect", &recording("standalone/pipeline", "toml")));
    assert!(error.contains("holds no Spark events"), "{error}");
    let error = refusal(&mut shufflesim("inspect", log("standalone/pipeline").parent().unwrap()));
    assert!(error.contains("event logs, such as"), "{error}");
}

#[test]
fn import_finds_the_rows_and_keys_of_the_job_that_ran() {
    let desk = Desk::new();
    desk.import(&log("standalone/join-skew-aqe")).assert().success();
    assert_eq!(
        (&desk.toml()["source"][0]["rows"], &desk.step("exchange")["row_bytes"]),
        (&2_500_000.into(), &280.0.into())
    );
    assert_near(&desk.step("exchange")["keys"]["hot"][0], 0.5, 0.02);

    desk.import(&log("standalone/large-rows-120m-3g")).arg("--force").assert().success();
    assert_near(&desk.toml()["source"][0]["large_rows"]["payload_bytes"], 125_829_120.0, 0.02);
    assert!(desk.step("exchange")["keys"]["hot"].is_null());
}

#[test]
fn one_runs_log_predicts_another_run() {
    for (from, changes, to) in [
        ("sort-4-partitions", &["spark.executor.memory=1g"][..], "sort-4-partitions-1g"),
        ("sort-4-partitions", &["spark.sql.shuffle.partitions=32"], "sort-32-partitions"),
        ("window-zipf", &["spark.sql.shuffle.partitions=200"], "window-zipf-200-partitions"),
        ("join-skew-aqe", &["spark.sql.adaptive.enabled=false"], "join-skew-no-aqe"),
        ("write-bypass", &["spark.sql.shuffle.partitions=201"], "write-serialized"),
        ("group-hot-70-1g", &["spark.executor.memory=512m"], "group-hot-70"),
        ("hash-join-64-partitions", &["spark.sql.shuffle.partitions=4"], "hash-join-4-partitions"),
    ] {
        let desk = Desk::new();
        desk.import(&log(&format!("standalone/{from}"))).assert().success();
        let (predicted, real) = (desk.run(changes), observed(&format!("standalone/{to}")));
        assert_eq!(predicted["failure"]["kind"], real["failure"]["kind"], "{to}");
        for (figure, share) in
            [("shuffle_write_bytes", 0.225), ("max_task_shuffle_read_bytes", 0.45), ("memory_spill_bytes", 0.525)]
        {
            if real["failure"].is_null() {
                assert_near(&predicted["totals"][figure], real["totals"][figure].as_f64().unwrap(), share);
            }
        }
    }
}

#[test]
fn every_recorded_failure_fails_again_from_its_own_log() {
    let (mut failures, mut missed) = (0, Vec::new());
    for folder in ["standalone", "steps", "yarn"] {
        for file in std::fs::read_dir(log(folder).with_file_name(folder)).unwrap() {
            let file = file.unwrap().file_name().into_string().unwrap();
            let Some(name) = file.strip_suffix(".observed.json").map(|stem| format!("{folder}/{stem}")) else {
                continue;
            };
            let real = observed(&name);
            if real["outcome"] == "failed" {
                failures += 1;
                let replay = json(&mut Desk::new().import(&log(&name)))["replay"].take();
                missed.extend((replay["simulated_outcome"] != real["failure"]["kind"]).then_some(name));
            }
        }
    }
    assert_eq!((failures, missed), (27, Vec::new()));
}

#[test]
fn assumed_heap_spares_the_stages_that_really_succeeded() {
    for name in ["steps/code-task-heap-too-large", "yarn/split-heap-0512m"] {
        let desk = Desk::new();
        stdout(&mut desk.import(&log(name)));
        assert!(desk.text().contains("task_heap"), "{name}");
        let (run, real) = (desk.run(&[]), observed(name));
        assert_eq!(run["failure"]["kind"], "heap_oom", "{name}");
        assert_near(
            &run["totals"]["shuffle_write_bytes"],
            real["totals"]["shuffle_write_bytes"].as_f64().unwrap(),
            0.1,
        );
    }
}

#[test]
fn a_large_partition_is_one_key_with_a_range_until_the_keys_are_counted() {
    let desk = Desk::new();
    let said = stdout(&mut desk.import(&log("standalone/join-skew-no-aqe")));
    assert!(said.contains("SELECT key, count(*) AS n FROM"), "{said}");
    let range = &desk.toml()["assumed"][0];
    assert_eq!(range["key"], "step.exchange_key.keys.hot.0");
    assert!(range["low"].as_f64() < Some(0.3) && range["high"].as_f64() >= Some(0.49), "{range}");
    let more = "spark.sql.shuffle.partitions=1001";
    let largest = |run: Value| run["totals"]["max_task_shuffle_read_bytes"].as_f64().unwrap();
    assert!(largest(desk.run(&[more])) > 0.9 * largest(desk.run(&[])));

    let counts = desk.0.path().join("counts.csv");
    std::fs::write(
        &counts,
        "key,n
1,310000
2,310000
3,310000
4,310000
",
    )
    .unwrap();
    let counted = json(shufflesim("run", &desk.scenario()).args(["--conf", more, "--keys"]).arg(&counts));
    assert!(largest(counted) < 0.3 * largest(desk.run(&[])));
}

#[test]
fn a_baseline_fills_what_a_failed_run_never_measured_and_says_what_changed() {
    let (desk, failed) = (Desk::new(), log("standalone/collect-list-hot-80"));
    let said = json(desk.import(&failed).arg("--baseline").arg(log("standalone/collect-list-hot-80-1g")));
    assert_eq!(said["changes"][0], "spark.executor.memory went from 1g to 512m.");
    assert_near(&desk.step("aggregate")["element_bytes"], 408.0, 0.01);
    assert_near(&desk.step("aggregate")["keys"]["hot"][0], 0.8, 0.05);
    let error = refusal(desk.import(&failed).args(["--force", "--baseline"]).arg(log("standalone/sort-by-key")));
    assert!(error.contains("another job"), "{error}");
}

#[test]
fn secrets_reach_neither_scenario_nor_report() {
    let desk = Desk::new();
    let properties = format!(
        "{PROPERTIES}\"spark.hadoop.fs.s3a.secret.key\":\"hunter2-one\",\"spark.shop.url\":\"jdbc:x?password=hunter2-two\","
    );
    let log = desk.edited(
        "standalone/hash-join-4-partitions",
        &[
            (PROPERTIES, &properties),
            ("-Djava.net.preferIPv6Addresses=false", "-Ddb.pass=hunter2-three -XX:+UseG1GC"),
            ("to build hash relation", "to build hash relation for hunter2-one and hunter2-two"),
        ],
    );
    let said = [stdout(&mut desk.import(&log)), stdout(shufflesim("inspect", &log).arg("--json")), desk.text()];
    assert!(said[1].contains("for (redacted) and (redacted)") && said[2].contains("-XX:+UseG1GC"));
    assert!(!said.concat().contains("hunter2"));
}

#[test]
fn anonymize_leaves_out_names() {
    let desk = Desk::new();
    let log = desk.edited(
        "standalone/join-skew-no-aqe",
        &[("key#", "patient#"), ("\"nodeName\":\"Range\"", "\"nodeName\":\"Scan parquet clinic.visits\"")],
    );
    let names = ["patient", "visits", "ScenarioJob", "join-skew", "app-20"];
    let said = stdout(&mut desk.import(&log)) + &desk.text();
    assert!(names.iter().all(|name| said.contains(name)), "{said}");
    let said = stdout(desk.import(&log).args(["--force", "--anonymize"])) + &desk.text();
    assert!(!names.iter().any(|name| said.contains(name)), "{said}");
}

#[test]
fn a_mistyped_setting_is_a_warning_and_the_registered_pool_wins_over_the_properties() {
    let desk = Desk::new();
    let log =
        desk.edited("standalone/sort-4-partitions-2g", &[("\"spark.executor.memory\"", "\"spark.executor.memroy\"")]);
    let said = stdout(&mut desk.import(&log));
    assert!(said.contains("If you meant spark.executor.memory,"), "{said}");
    assert_eq!(desk.toml()["conf"]["spark.executor.memory"], "2048m");
}

#[test]
fn import_keeps_an_existing_file_and_takes_changes() {
    let (desk, log) = (Desk::new(), log("standalone/fetch-48m"));
    std::fs::write(desk.scenario(), "my edits").unwrap();
    assert!(refusal(&mut desk.import(&log)).contains("--force"));
    refusal(desk.import(&log).args(["--force", "--conf", "spark.executor.memory=lots"]));
    assert_eq!(desk.text(), "my edits");
    desk.import(&log).args(["--force", "--conf", "spark.executor.memory=3g"]).assert().success();
    assert_eq!(desk.toml()["conf"]["spark.executor.memory"], "3g");
}

#[test]
fn resident_memory_beyond_a_full_heap_is_taken_as_the_jobs_own() {
    let desk = Desk::new();
    let rss = ("\"ProcessTreeJVMRSSMemory\":0", "\"ProcessTreeJVMRSSMemory\":2000000000");
    desk.import(&desk.edited("standalone/sort-4-partitions", &[rss])).assert().success();
    let bytes = desk.run(&[])["totals"]["peak_executor_rss_bytes"].as_f64().unwrap();
    assert!((2e9 - 512.0 * 1048576.0..2e9).contains(&bytes), "{bytes}");
}

#[test]
fn a_forecast_is_checked_against_the_next_run() {
    let desk = Desk::new();
    desk.import(&log("standalone/sort-4-partitions")).assert().success();
    let check = |name: &str| {
        let output = shufflesim("compare", &desk.scenario()).arg(log(name)).arg("-v").output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(check("standalone/sort-4-partitions").contains("The forecast matches the log."));
    let said = check("standalone/sort-4-partitions-2g");
    assert!(said.contains("is off on") && said.contains("512m in the scenario, 2g in the log"), "{said}");
}

#[test]
fn a_stage_that_was_redone_is_timed_once() {
    let desk = Desk::new();
    desk.import(&log("standalone/group-hot-70-retries")).assert().success();
    let real_s = observed("standalone/group-hot-70-1g")["runtime_s"].as_f64().unwrap();
    assert_near(&desk.run(&["spark.executor.memory=1g"])["runtime_s"], real_s, 0.3);
}

#[test]
fn uncounted_pandas_groups_are_assumed_to_have_a_thousand_rows() {
    let desk = Desk::new();
    desk.import(&log("yarn/python-apply-hot-heap-1g")).assert().success();
    assert_eq!(desk.step("exchange")["keys"]["count"], 1500);
    assert!(desk.toml()["assumed"].to_string().contains("step.exchange_key.keys.hot.0"));
}

#[test]
fn a_stage_that_never_finished_leaves_runtime_uncalibrated_unless_there_is_a_baseline() {
    let (desk, failed) = (Desk::new(), log("standalone/collect-list-hot-80"));
    assert!(stdout(&mut desk.import(&failed)).contains("rough guesses"));
    assert!(desk.toml()["description"].as_str().unwrap().contains("rough guesses"));
    assert!(desk.toml()["assumed"].to_string().contains("profile.cpu_speed"));
    let said =
        stdout(desk.import(&failed).args(["--force", "--baseline"]).arg(log("standalone/collect-list-hot-80-1g")));
    assert!(!(said + &desk.text()).contains("rough guesses"));
}

#[test]
fn a_scenario_says_that_its_run_was_cut_off_or_cancelled() {
    let desk = Desk::new();
    let path = desk.edited("standalone/sort-4-partitions", &[]);
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, &text[..text.rfind("{\"Event\":\"SparkListenerTaskEnd\"").unwrap()]).unwrap();
    desk.import(&path).assert().success();
    assert!(desk.toml()["description"].as_str().unwrap().contains("cut off"));

    let cancelled = r#""Result":"JobFailed","Exception":{"Message":"Job 0 cancelled"}"#;
    let path = desk.edited("standalone/fetch-48m", &[(r#""Result":"JobSucceeded""#, cancelled)]);
    let said = stdout(desk.import(&path).arg("--force"));
    assert!(said.contains("the run was cancelled") && !said.contains("requested"), "{said}");
    assert!(desk.toml()["description"].as_str().unwrap().contains("was cancelled"));
}

/// A recording's log with each finished task's event changed.
fn with_tasks(desk: &Desk, name: &str, change: impl Fn(&mut Value)) -> PathBuf {
    let path = desk.edited(name, &[]);
    let line = |line: &str| {
        if !line.contains("SparkListenerTaskEnd") {
            return format!("{line}\n");
        }
        let mut event: Value = serde_json::from_str(line).unwrap();
        change(&mut event);
        // Spark writes the event's name first.
        event.as_object_mut().unwrap().remove("Event");
        format!("{{\"Event\":\"SparkListenerTaskEnd\",{}\n", &event.to_string()[1..])
    };
    let text: String = std::fs::read_to_string(&path).unwrap().lines().map(line).collect();
    std::fs::write(&path, text).unwrap();
    path
}

#[test]
fn gc_makes_memory_tight_only_if_it_costs_the_whole_run() {
    for (other_task_ms, is_tight) in [(100_000, false), (100, true)] {
        let desk = Desk::new();
        let log = with_tasks(&desk, "standalone/write-bypass", |task| {
            let (run_ms, gc_ms) = if task["Stage ID"] == 0 { (10_000, 5000) } else { (other_task_ms, 0) };
            let metrics = &mut task["Task Metrics"];
            (metrics["Executor Run Time"], metrics["JVM GC Time"]) = (run_ms.into(), gc_ms.into());
            // A byte of spill keeps a small stage among those that matter.
            metrics["Memory Bytes Spilled"] = 1.into();
        });
        let said = stdout(&mut shufflesim("inspect", &log));
        assert!(said.contains("Stage 0 spent 50% of its task time in GC"), "{said}");
        assert_eq!(said.contains("tight enough"), is_tight, "{said}");
    }
}

#[test]
fn a_replay_that_is_off_says_which_part_of_the_time_is() {
    let desk = Desk::new();
    // Far more tasks at once than there are cores, which no replay can match.
    let starts = std::cell::RefCell::new(std::collections::BTreeMap::new());
    let log = with_tasks(&desk, "standalone/sort-32-partitions", |task| {
        let [launch, finish] = ["Launch Time", "Finish Time"].map(|key| task["Task Info"][key].as_i64().unwrap());
        let start = *starts.borrow_mut().entry(task["Stage ID"].as_u64()).or_insert(launch);
        task["Task Info"]["Launch Time"] = (start - 3 * (finish - launch)).into();
        task["Task Info"]["Finish Time"] = start.into();
    });
    let said = stdout(&mut desk.import(&log));
    assert!(said.contains("The tasks' total time is close, but running stages take"), "{said}");
}
