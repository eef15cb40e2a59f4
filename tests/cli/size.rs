//! `shufflesim size`, and sweeps over machines.

use crate::desk::{Desk, assert_near, json, log, refusal, shufflesim, stdout};
use assert_cmd::Command;

const JOB: &str = "
cluster = { platform = 'databricks', machine = 'm5.xlarge', nodes = 2 }
conf = { spark.sql.shuffle.partitions = 16, spark.sql.autoBroadcastJoinThreshold = -1 }
[[source]]
name = 'orders'
rows = 20_000_000
payload_bytes = 92
partitions = 16
keys = { count = 1_000_000 }
[[source]]
name = 'users'
rows = 1_000_000
payload_bytes = 92
partitions = 2
[[step]]
op = 'join'
input = 'orders'
with = 'users'
";

fn desk() -> Desk {
    let desk = Desk::new();
    std::fs::write(desk.scenario(), JOB).unwrap();
    desk
}

fn size(desk: &Desk, arguments: &str) -> Command {
    let mut size = shufflesim("size", &desk.scenario());
    size.current_dir(desk.0.path()).args(["--seeds", "1"]).args(arguments.split(' '));
    size
}

#[test]
fn more_data_in_the_same_time_takes_more_machines() {
    let desk = desk();
    let deadline_s = 2.0 * desk.run(&[])["runtime_s"].as_f64().unwrap();
    let found = json(&mut size(&desk, &format!("--data 8x --deadline {deadline_s}s --save sized.toml")));
    assert!(found["today"]["runtime_s"].as_f64().unwrap() > deadline_s);
    let clusters = found["clusters"].as_array().unwrap();
    assert!(clusters.len() > 1 && clusters.is_sorted_by_key(|it| it["outlook"]["money"].as_f64()), "{clusters:?}");
    // The answer passes a check of its own, and no cluster that was tried beats it by much.
    let saved = desk.0.path().join("sized.toml");
    shufflesim("run", &saved).args(["--check", "--seeds", "1"]).assert().success();
    assert!(json(&mut shufflesim("run", &saved))["totals"]["task_slots"].as_u64().unwrap() > 8);
    let in_time = found["tried"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["runtime_s"].as_f64().is_some_and(|s| s < 0.9 * deadline_s));
    let least = in_time.filter_map(|it| it["cost"].as_f64()).reduce(f64::min).unwrap();
    assert!(clusters[0]["outlook"]["money"].as_f64().unwrap() < 1.1 * least);
    assert!(found["commands"]["apply"].as_str().unwrap().contains("num_workers"));
    assert!(desk.0.path().join("output/job-size/cost.png").exists());
}

#[test]
fn a_deadline_that_nothing_meets_is_said_so() {
    let found = json(&mut size(&desk(), "--deadline 0.1s --keep cluster.machine --no-report"));
    assert_eq!((&found["finding"], &found["clusters"][0]["shape"]), (&"over_budget".into(), &"m5.xlarge".into()));
}

#[test]
fn data_is_a_factor_a_size_or_one_for_each_table() {
    let job = shufflesim::Scenario::parse(JOB, "job").unwrap();
    let rows = |job: &shufflesim::Scenario, data| {
        let grown = shufflesim::with_data(job, data).unwrap();
        let again = shufflesim::Scenario::parse(&grown.to_toml(), "job").unwrap();
        [again.sources[0].rows, again.sources[1].rows]
    };
    assert_eq!(rows(&job, "10x"), [200_000_000, 10_000_000]);
    assert_eq!(rows(&job, "orders=10x"), [200_000_000, 1_000_000]);
    assert_eq!(rows(&job, "orders=10x, users=0.5x"), [200_000_000, 500_000]);
    assert_eq!(rows(&job.with(&[("growth.factor", "2")]).unwrap(), "users=3x"), [40_000_000, 6_000_000]);
    assert_near(&rows(&job, "21g")[1].into(), 1e7 * 1.073741824, 1e-4);
    assert_near(&rows(&job, "users=1g,orders=2x")[1].into(), 1e7 * 1.073741824, 1e-4);
    for (data, cause) in [
        ("10", "a factor such as 10x"),
        ("order=2x", "It reads orders, users"),
        ("5000x", "a thousand times"),
        ("orders=2x,3x", "names no table"),
    ] {
        let message = refusal(&mut size(&desk(), &format!("--data {data}")));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_log_is_sized_in_one_step() {
    let mut size = shufflesim("size", &log("standalone/sort-4-partitions-2g"));
    let text = stdout(size.args(["--data", "10x", "--seeds", "1", "--no-report"]));
    assert!(text.starts_with("For ") && text.contains("cores, ") && text.contains("To be surer"), "{text}");
}

#[test]
fn the_unknown_that_rules_out_a_cheaper_cluster_is_named() {
    let desk = desk();
    let unknown = "[code]\ntask_heap = '100m'\n[[assumed]]\nkey = 'code.task_heap'\nlow = '100m'\nhigh = '5g'\nwhy = 'a model is loaded'";
    std::fs::write(desk.scenario(), format!("{JOB}{unknown}")).unwrap();
    let found = json(&mut size(&desk, "--no-report"));
    assert_eq!(found["measure"]["key"], "code.task_heap");
    assert!(
        found["measure"]["rules_out"]["cost"].as_f64().unwrap()
            < found["clusters"][0]["outlook"]["money"].as_f64().unwrap()
    );
}

#[test]
fn a_larger_machine_has_the_cores_that_the_logged_node_lacked() {
    let job = shufflesim::Scenario::parse(&format!("profile.usable_cores = 2\n{JOB}"), "job").unwrap();
    let usable = |job: &shufflesim::Scenario| job.value("profile.usable_cores").unwrap();
    assert_eq!([usable(&job), usable(&job.with(&[("cluster.machine", "m5.4xlarge")]).unwrap())], ["2", "8"]);
}

#[test]
fn a_sweep_over_machines_charts_cost_against_runtime() {
    let desk = desk();
    let mut sweep = shufflesim("sweep", &desk.scenario());
    sweep.current_dir(desk.0.path()).args([
        "--vary",
        "cluster.machine=m5.xlarge,r5.xlarge",
        "--vary",
        "cluster.nodes=1,4",
    ]);
    let points = json(&mut sweep)["points"].clone();
    let figure = |point: usize, name: &str| points[point]["figures"][name]["median"].as_f64().unwrap();
    assert!(figure(2, "runtime_s") < 0.6 * figure(0, "runtime_s") && figure(3, "money") > figure(2, "money"));
    let mut files = std::fs::read_dir(desk.0.path().join("output")).unwrap();
    assert!(files.any(|file| file.unwrap().file_name().to_string_lossy().ends_with("-cost.svg")));
}

#[test]
fn a_key_is_not_hot_on_both_sides_of_a_join_that_gave_few_rows() {
    let run = crate::desk::imported("corpus/large-1/events-with-users/sample").run(&["growth.factor=100"]);
    assert!(run["outcome"] == "success" && run["totals"]["failed_tasks"] == 0, "{}", run["failure"]);
}

#[test]
fn further_executors_of_a_logged_cluster_bring_their_nodes() {
    let desk = Desk::new();
    let on_yarn = [(r#""spark.master":"local-cluster["#, r#""spark.master":"yarn","was":"["#)];
    desk.import(&desk.edited("standalone/sort-4-partitions-2g", &on_yarn)).assert().success();
    let started = |more: &[&str]| {
        desk.run(&[&["spark.executor.instances=200"], more].concat())["totals"]["executors"].as_u64().unwrap()
    };
    assert_eq!(started(&[]), 200);
    assert!(started(&["cluster.nodes=2"]) < 200);
}

#[test]
fn more_partitions_are_not_kept_where_they_need_a_heap_that_todays_do_not() {
    let job = shufflesim_testing::in_workspace("tests/fixtures/advice/running-totals.toml");
    let found = json(shufflesim("size", &job).args(["--data", "500x", "--deadline", "30min", "--no-report"]));
    let [today, sized] = [&found["today"], &found["clusters"][0]["outlook"]].map(|it| it["gb_hours"].as_f64().unwrap());
    assert!(sized < today, "{sized} against {today}");
}
