use super::{Job, assert_has};

#[test]
fn a_failure_leads_with_the_verdict_and_says_who_held_the_memory() {
    let text = Job::recorded("collect-list-hot-80").text("run job.toml");
    assert!(text.starts_with("FAILS") && !text.contains('\x1b'), "{text}");
    assert_has(&text, &["OutOfMemoryError", "Where: stage", "Who held the memory", "Headroom"]);
}

#[test]
fn a_success_shows_stages_rules_of_thumb_and_settings_without_effect() {
    let text = Job::recorded("sort-4-partitions-1g").text("run job.toml -c spark.app.name=x");
    assert!(text.starts_with("SUCCEEDS"), "{text}");
    assert_has(&text, &["Spill (disk)", "GC time / task time", "twice the data", "GB-hours", "spark.app.name"]);
}

#[test]
fn settings_that_spark_refuses_give_its_reason() {
    let error = Job::recorded("sort-4-partitions").error("run job.toml -c spark.executor.memory=100m");
    assert_has(&error, &["must be at least 471859200"]);
}

#[test]
fn each_verdict_of_a_check_has_its_own_exit_code() {
    assert_eq!(Job::recorded("collect-list-hot-80").code("run job.toml --check --deadline 1s"), 3);
    let job = Job::recorded("sort-4-partitions-2g");
    assert_eq!(job.code("run job.toml --check --seeds 3 --deadline 1h"), 0);
    assert_eq!(job.code("run job.toml --check --deadline 1s"), 4);
    assert_eq!(job.code("run job.toml --check --max-container 1g"), 4);
    let job = Job::recorded("group-hot-30");
    assert_eq!(job.code("run job.toml --check --margin 0.9"), 5);
    assert_eq!(job.code("run job.toml --check --margin 0.9 --deadline 1s"), 4);
}

#[test]
fn a_flag_overrides_the_budget_in_the_file() {
    let job = Job::edited("sort-4-partitions-2g", |text| text + "\n[limits]\ndeadline = '1s'\n");
    let output = job.output("run job.toml --check --seeds 1 --json");
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(json["check"]["breaches"][0]["budget"], "deadline");
    assert_eq!(json["check"]["breaches"][0]["value"], json["runtime_s"]);
    assert_eq!(job.code("run job.toml --check --deadline 1h"), 0);
}

#[test]
fn a_budget_that_would_be_ignored_is_refused() {
    let job = Job::recorded("sort-4-partitions");
    assert_has(&job.error("run job.toml --deadline 1h"), &["--check"]);
    assert_has(&job.error("run job.toml --check --max-cost 5"), &["[prices]"]);
}

#[test]
fn sizes_that_lack_their_unit_get_a_warning() {
    let line = "run job.toml -c code.task_heap=512 -c step.1.task_heap=64 -c spark.driver.maxResultSize=4096";
    let said = String::from_utf8(Job::recorded("group-hot-70").output(line).stderr).unwrap();
    assert_has(&said, &["write 512m", "write 64m", "write 4096m"]);
}
