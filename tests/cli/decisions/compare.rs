use super::{Job, assert_has, items};
use serde_json::Value;

fn change<'a>(json: &'a Value, key: &str) -> &'a Value {
    items(&json["changes"]).iter().find(|change| change["key"] == key).unwrap()
}

#[test]
fn the_setting_that_cures_is_told_from_placebos_and_from_what_is_not_modelled() {
    let json = Job::recorded("hash-join-4-partitions").json(
        "compare job.toml --no-report -c spark.sql.shuffle.partitions=64 -c spark.shuffle.io.maxRetries=9 \
         -c spark.shuffle.memoryFraction=0.4 -c spark.app.name=x",
    );
    assert_eq!((&json["before"]["standing"], &json["after"]["standing"]), (&"fails".into(), &"succeeds".into()));
    assert_eq!(change(&json, "spark.sql.shuffle.partitions")["role"], "decisive");
    assert_eq!(change(&json, "spark.sql.shuffle.partitions")["needs_restart"], false);
    assert_eq!(change(&json, "spark.shuffle.io.maxRetries")["role"], "placebo");
    assert_eq!(change(&json, "spark.shuffle.memoryFraction")["role"], "placebo");
    assert_eq!(change(&json, "spark.app.name")["role"], "not_modelled");
}

#[test]
fn two_settings_that_work_only_together_name_each_other() {
    let json = Job::doubly_broken()
        .json("compare job.toml --no-report --seeds 2 -c spark.driver.maxResultSize=8g -c spark.driver.memory=8g");
    assert_eq!(change(&json, "spark.driver.memory")["role"], "needed");
    assert_eq!(change(&json, "spark.driver.memory")["partners"][0], "spark.driver.maxResultSize");
}

#[test]
fn a_second_file_a_variant_and_flags_give_the_same_comparison() {
    let variant = "\n[[variant]]\nname = 'big'\nset = { 'spark.executor.memory' = '2g' }\n";
    let job = Job::edited("collect-list-hot-80", |text| text + variant);
    std::fs::write(job.path("after.toml"), job.read("job.toml").replace("\"512m\"", "\"2g\"")).unwrap();
    let by_flag = job.json("compare job.toml --no-report -c spark.executor.memory=2g");
    assert_eq!(items(&by_flag["changes"]).len(), 1);
    assert_eq!(by_flag, job.json("compare job.toml after.toml --no-report"));
    assert_eq!(by_flag, job.json("compare job.toml --variant big --no-report"));
}

#[test]
fn other_steps_count_as_one_change_beside_the_settings() {
    let json = Job::recorded("group-hot-70")
        .json("compare job.toml --no-report -c step.1.op=reduce_by_key -c spark.shuffle.io.maxRetries=9");
    assert_eq!(change(&json, "job")["role"], "decisive");
    assert_eq!(change(&json, "spark.shuffle.io.maxRetries")["role"], "placebo");
}

#[test]
fn a_side_that_spark_refuses_is_an_outcome() {
    let text = Job::recorded("sort-4-partitions-2g").text("compare job.toml --no-report -c spark.executor.memory=100m");
    assert_has(&text, &["makes it worse", "Spark refuses it", "must be at least"]);
}

#[test]
fn one_file_and_no_change_is_refused() {
    assert_has(&Job::recorded("sort-4-partitions").error("compare job.toml"), &["nothing to compare"]);
}

#[test]
fn an_event_log_checks_the_forecast() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/standalone/group-hot-70.eventlog.zstd");
    let json = Job::recorded("sort-4-partitions-2g").json(&format!("compare job.toml {}", shell_words::quote(log)));
    assert_eq!(json["holds"], false);
}
