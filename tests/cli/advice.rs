//! Verdicts that the log outranks, choices that hold across the ranges, and settings that can be pasted.

use crate::desk::*;
use assert_cmd::Command;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

fn fixture(name: &str) -> PathBuf {
    in_tests(&format!("fixtures/advice/{name}.toml"))
}

fn corpus(run: &str) -> PathBuf {
    in_tests(&format!("corpus/{run}.eventlog.zstd"))
}

fn with(command: &str, path: &Path, changes: &[&str]) -> Command {
    let mut command = shufflesim(command, path);
    command.args(changes.iter().flat_map(|change| ["--conf", change]));
    command
}

fn tuned(path: &Path, flags: &[&str]) -> Value {
    json(shufflesim("tune", path).arg("--no-report").args(flags))
}

/// The first choice's changes, as `--conf` takes them.
fn changes(tuning: &Value) -> Vec<String> {
    let text =
        |change: &Value| format!("{}={}", change["key"].as_str().unwrap(), change["after"]["value"].as_str().unwrap());
    tuning["choices"][0]["changes"].as_array().unwrap().iter().map(text).collect()
}

fn commands(path: &Path, changes: &[&str], syntax: &str) -> [String; 2] {
    let said = json(with("compare", path, changes).args(["--no-report", "--syntax", syntax]));
    ["apply", "rollback"].map(|side| said["commands"][side].as_str().unwrap().into())
}

#[test]
fn a_run_that_lost_tasks_is_not_safe_unchanged_or_after_a_placebo() {
    let log = corpus("first/country-audience/first");
    for placebo in [&[][..], &["spark.task.maxFailures=8"], &["spark.network.timeout=300s"]] {
        with("run", &log, placebo).arg("--check").assert().code(5);
    }
    let tuning = tuned(&log, &[]);
    assert_eq!((&tuning["finding"], &tuning["today"]["logged"]["lost_tasks"]), (&"settings_help".into(), &5.into()));
    let cure = changes(&tuning);
    with("run", &log, &Vec::from_iter(cure.iter().map(String::as_str))).arg("--check").assert().code(0);
    let said = stdout(with("compare", &log, &["spark.task.maxFailures=8"]).arg("--no-report"));
    assert!(said.starts_with("The change does not"), "{said}");
}

#[test]
fn a_death_that_the_simulation_misses_needs_clearly_more_room() {
    let desk = Desk::new();
    let job = std::fs::read_to_string(in_tests("fixtures/jobs/sort.toml")).unwrap();
    let logged = "\n[[logged]]\nending = 'failed'\ncause = 'heap_oom'\nroom = '4g'\n";
    std::fs::write(desk.scenario(), job + logged).unwrap();
    let heap = |size: &str| {
        with("run", &desk.scenario(), &["spark.executor.cores=1", &format!("spark.executor.memory={size}")])
    };
    let said = stdout(&mut heap("6g"));
    assert!(said.starts_with("FAILED") && said.contains("does not fail as the real run did"), "{said}");
    heap("6g").arg("--check").assert().code(3);
    heap("8g").arg("--check").assert().code(0);
}

#[test]
fn a_failure_that_was_not_memory_gets_no_advice() {
    let log = in_tests("fixtures/event-logs/unable-to-acquire-a-lock.eventlog.zstd");
    let tuning = tuned(&log, &[]);
    assert_eq!(
        (&tuning["finding"], &tuning["choices"], &tuning["simulations"]),
        (&"not_memory".into(), &Value::Array(Vec::new()), &0.into())
    );
    shufflesim("run", &log).arg("--check").assert().code(3);
}

#[test]
fn a_saving_leaves_room_for_what_the_jobs_own_code_may_have_held() {
    for name in ["yarn/split-heap-0864m", "fan-out/explode-below"] {
        let desk = Desk::new();
        let (truth, conf) = (recording(name, "toml"), changes(&tuned(&log(name), &["--goal", "cheapest"])));
        std::fs::copy(truth, desk.scenario()).unwrap();
        let run = desk.run(&Vec::from_iter(conf.iter().map(String::as_str)));
        assert!(run["failure"].is_null(), "{name} with {conf:?}");
    }
}

#[test]
fn an_oversized_job_is_told_what_it_can_save() {
    let log = corpus("oversized/tpch-q18/4g");
    let tuning = tuned(&log, &["--goal", "cheapest"]);
    let [before, after] =
        [&tuning["today"], &tuning["choices"][0]["outlook"]].map(|outlook| outlook["gb_hours"].as_f64().unwrap());
    assert!(tuning["finding"] == "already_safe" && after < 0.6 * before, "{before} to {after}");
    assert!(stdout(shufflesim("tune", &log).arg("--no-report")).starts_with("The job is safe, and could cost"));
}

#[test]
fn a_heap_just_below_one_that_fails_is_marginal_and_never_advised() {
    let run = json(&mut with("run", &fixture("fails-at-8g"), &["spark.executor.memory=7g"]));
    assert_eq!((&run["outcome"], &run["marginal"][0]), (&"success".into(), &"heap".into()));
    assert!(run["fails_at_heap_bytes"].as_u64().is_some_and(|bytes| (7 << 30..=8 << 30).contains(&bytes)), "{run}");
    let tuning = tuned(
        &fixture("fails-at-8g"),
        &["--conf", "spark.executor.memory=7g", "--conf", "spark.executor.memoryOverhead=2g"],
    );
    assert_ne!(tuning["finding"], "already_safe");

    let desk = Desk::new();
    let sweep = stdout(
        shufflesim("sweep", &fixture("fails-again"))
            .args(["--vary", "spark.executor.memory=1g..4g:32m", "--out"])
            .arg(desk.0.path()),
    );
    assert!(sweep.lines().next().unwrap().contains("but fails again at"), "{sweep}");
}

#[test]
fn the_check_covers_days_and_readings_unasked() {
    shufflesim("run", &fixture("days")).arg("--check").assert().code(3);
    shufflesim("run", &fixture("readings")).arg("--check").assert().code(5);
}

#[test]
fn a_change_to_the_code_names_its_place_and_says_what_it_does_to_the_result() {
    let tuning = tuned(&corpus("first/order-lines/first"), &["--code"]);
    let choice = tuning["choices"].as_array().unwrap().iter().find(|choice| choice["code"].is_string()).unwrap();
    assert!(choice["code"].as_str().unwrap().contains("lineitem and orders by l_orderkey"), "{choice}");
    assert!(
        choice["keeps_result"] == true && choice["example"].as_str().unwrap().starts_with("lineitem.join(orders.hint(")
    );

    let said = stdout(shufflesim("tune", &in_tests("../scenarios/case-1-tag-aggregation.toml")).args([
        "--no-report",
        "--code",
        "--verbose",
        "--seeds",
        "1",
        "--conf",
        "growth.factor=0.02",
    ]));
    assert!(said.split_whitespace().collect::<Vec<_>>().join(" ").contains("changes the job's"), "{said}");
}

#[test]
fn only_an_inner_join_has_its_sides_swapped() {
    let job = in_tests("../scenarios/ways-to-run-out/hot-key-in-join-buffer.toml");
    for (how, is_swapped) in [("inner", true), ("semi", false), ("anti", false), ("left", false)] {
        let tuning = tuned(&job, &["--code", "--seeds", "1", "--conf", &format!("step.1.how={how}")]);
        assert_eq!(tuning.to_string().contains("Swap the sides"), is_swapped, "{how}");
    }
}

#[test]
fn an_old_release_gets_its_own_names_and_syntax() {
    let job = fixture("spark-2-4");
    let [apply, rollback] = commands(
        &job,
        &["spark.maxRemoteBlockSizeFetchToMem=200m", "spark.sql.autoBroadcastJoinThreshold=1m"],
        "defaults",
    );
    assert_eq!(apply, "spark.maxRemoteBlockSizeFetchToMem 200m\nspark.sql.autoBroadcastJoinThreshold 1048576");
    assert!(rollback.ends_with("spark.sql.autoBroadcastJoinThreshold 10485760"), "{rollback}");
    assert_eq!(
        commands(&job, &["spark.sql.shuffle.partitions=800"], "sql")[1],
        "SET spark.sql.shuffle.partitions=200;"
    );
    let warned = with("run", &job, &["spark.network.maxRemoteBlockSizeFetchToMem=1m"]).assert().success();
    assert!(String::from_utf8_lossy(&warned.get_output().stderr).contains("does nothing in Spark 2.4"));
}

#[test]
fn dynamic_allocations_counts_stay_in_order() {
    let job = fixture("dynamic-allocation");
    assert!(refusal(&mut with("run", &job, &["spark.dynamicAllocation.maxExecutors=5"])).contains("minExecutors (10)"));
    let mut set = changes(&tuned(&job, &["--max-executors", "8"]));
    set.sort();
    let most = set[0].strip_prefix("spark.dynamicAllocation.maxExecutors=").unwrap();
    assert_eq!(
        set[1..],
        [format!("spark.dynamicAllocation.minExecutors={most}"), format!("spark.executor.instances={most}")]
    );
}

#[test]
fn a_standalone_master_is_told_cores_and_not_executors() {
    let (job, cores) = (fixture("standalone"), "spark.executor.cores=2");
    let [apply, rollback] = commands(&job, &["spark.executor.instances=3", cores], "defaults");
    assert!(
        apply.contains("spark.cores.max 6")
            && !apply.contains("instances")
            && rollback.contains("# remove spark.cores.max")
    );
    assert_eq!(json(&mut with("run", &job, &["spark.cores.max=6", cores]))["totals"]["executors"], 3);

    let desk = Desk::new();
    desk.import(&desk.edited("standalone/sort-4-partitions", &[("local-cluster[", "spark://master:7077?")]))
        .assert()
        .success();
    let executors = |changes| desk.run(changes)["totals"]["executors"].as_u64().unwrap();
    assert_eq!(executors(&["spark.executor.cores=1"]), 2 * executors(&[]));
    assert_eq!(commands(&desk.scenario(), &["spark.cores.max=8"], "defaults")[1], "# remove spark.cores.max");
}

#[test]
fn a_large_job_tells_todays_verdict_at_once_and_ends_well_on_ctrl_c() {
    let mut tune = std::process::Command::new(env!("CARGO_BIN_EXE_shufflesim"));
    tune.arg("tune").arg(fixture("two-terabytes")).args(["--no-report", "--json", "--seeds", "1"]);
    let mut child = tune.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.starts_with("Today the job fails"), "{first}");
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).assert().success();
    let ended = child.wait_with_output().unwrap();
    let tuning: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!(
        (ended.status.code(), &tuning["complete"], &tuning["today"]["standing"]),
        (Some(130), &false.into(), &"fails".into())
    );
}

#[test]
fn a_run_that_was_cut_off_is_not_called_safe() {
    let (desk, whole) =
        (Desk::new(), zstd::decode_all(std::fs::File::open(corpus("oversized/tpch-q18/4g")).unwrap()).unwrap());
    let (log, text) = (desk.0.path().join("cut"), String::from_utf8(whole).unwrap());
    std::fs::write(&log, &text[..text.rfind("{\"Event\":\"SparkListenerTaskEnd").unwrap()]).unwrap();
    shufflesim("run", &log).arg("--check").assert().code(5);
    let tuning = tuned(&log, &[]);
    assert_eq!(
        (&tuning["finding"], &tuning["today"]["logged"]["ending"]),
        (&"not_memory".into(), &"unfinished".into())
    );
}

#[test]
fn a_total_that_leads_a_cut_off_table_is_no_hot_key() {
    let (desk, keys) = (Desk::new(), "user_id,count\n0,600000\n7,90000\n8,500\n");
    let run = |text: String| {
        std::fs::write(desk.0.path().join("keys.csv"), text).unwrap();
        json(shufflesim("run", &corpus("fitted/user-history/roomy")).arg("--keys").arg(desk.0.path().join("keys.csv")))
    };
    assert_eq!(
        run(keys.replace("count\n", "count\n,2000000\n"))["headroom"],
        run(keys.to_owned() + "Total,2000000\n")["headroom"]
    );
}

#[test]
fn a_saving_leaves_room_for_long_texts_that_no_exchange_weighed() {
    // Real Spark ran out of heap with 1280m.
    let tuning = tuned(&corpus("oversized/page-sizes/4g"), &["--goal", "cheapest", "--keep", "spark.executor.cores"]);
    assert!(tuning["choices"][0]["outlook"]["container_bytes"].as_u64() > Some(2 << 30), "{:?}", changes(&tuning));
}
