//! Typed Java code, held against real runs of a function that keeps an array for each row.

use crate::desk::*;
use std::ops::RangeInclusive;

/// An array of 60 longs, and the reference to it.
const HELD_BYTES: f64 = 500.0;

#[test]
fn each_typed_operator_is_a_step_or_a_stage_with_a_range() {
    let desk = Desk::new();
    let said = json(&mut desk.import(&log("typed/five-kinds")));
    assert!(said["replay"]["holds"] == true && said["opaque_share"] == 0.0, "{said}");
    let job = desk.toml();
    let functions = job["step"].as_array().unwrap().iter().filter(|step| step["op"] == "map_groups");
    assert_eq!(Vec::from_iter(functions.map(|step| step["with"].is_string())), [false, true]);
    // The aggregator and the named UDF are the job's own code too.
    let ranges = job["assumed"].to_string();
    for key in
        ["map_groups.partition_row_bytes", "map_groups_2.group_row_bytes", "aggregate.task_heap", "project_2.task_heap"]
    {
        assert!(ranges.contains(key), "{key}");
    }
}

#[test]
fn a_healthy_function_is_not_called_safe_on_fewer_partitions() {
    let desk = imported("recordings/typed/hold-partition-32");
    assert_eq!(desk.run(&[])["verdict"], "works");
    assert_eq!(desk.run(&["spark.sql.shuffle.partitions=4"])["verdict"], "depends");
}

/// The scenario of these runs, and the notes of its import.
fn of_runs(names: &[&str]) -> (Desk, String) {
    let (desk, mut logs) = (Desk::new(), names.iter().map(|name| log(&format!("typed/{name}"))));
    let notes = json(desk.import(&logs.next().unwrap()).args(logs))["notes"].to_string();
    (desk, notes)
}

fn range(desk: &Desk, key: &str) -> Option<RangeInclusive<f64>> {
    let job = desk.toml();
    let unknown = job["assumed"].as_array().unwrap().iter().find(|it| it["key"].as_str().unwrap().ends_with(key))?;
    Some(unknown["low"].as_f64()?..=unknown["high"].as_f64()?)
}

/// The keys that the first choice changes, and the changes to the code among all choices.
fn advice(desk: &Desk) -> (String, String) {
    let tuning = json(shufflesim("tune", &desk.scenario()).arg("--no-report"));
    let code = tuning["choices"].as_array().unwrap().iter().filter_map(|choice| choice["code"].as_str());
    (tuning["choices"][0]["changes"].to_string(), code.collect())
}

#[test]
fn one_death_leaves_open_whether_partitions_help() {
    let (desk, notes) = of_runs(&["hold-partition-4"]);
    assert!(notes.contains("died at Typed.java:27") && notes.contains("its partition, or stay the same"), "{notes}");
    assert!(
        !notes.contains("own code holds in each task")
            && range(&desk, "partition_row_bytes").unwrap().contains(&HELD_BYTES)
    );
    assert_eq!(desk.run(&["spark.sql.shuffle.partitions=32"])["verdict"], "depends");
    let (first, code) = advice(&desk);
    assert!(first.contains("spark.executor.memory") && code.contains("one by one"), "{first} {code}");
}

#[test]
fn a_run_with_more_partitions_shows_that_they_do() {
    let (desk, notes) = of_runs(&["hold-partition-32", "hold-partition-4"]);
    assert!(notes.contains("must grow with its partition") && range(&desk, "map_partitions.task_heap").is_none());
    let (first, _) = advice(&desk);
    assert!(first.contains("spark.sql.shuffle.partitions") && !first.contains("memory"), "{first}");
}

#[test]
fn partitions_never_divide_a_group_that_is_held() {
    let (desk, _) = of_runs(&["hold-group-32"]);
    assert_eq!(desk.run(&["spark.sql.shuffle.partitions=2000"])["outcome"], "failed");
    assert_eq!(desk.run(&["spark.executor.memory=1g"])["outcome"], observed("typed/hold-group-32-1g")["outcome"]);
    let (first, code) = advice(&desk);
    assert!(!first.contains("partitions") && code.contains("Fold each group's rows"), "{first} {code}");
    let both = range(&of_runs(&["hold-group-32", "hold-group-32-1g"]).0, "group_row_bytes").unwrap();
    assert!(both.contains(&HELD_BYTES) && *both.end() < 2.0 * both.start(), "{both:?}");
}

#[test]
fn a_large_buffer_of_an_aggregate_is_not_taken_for_its_key() {
    let desk = imported("corpus/typed-1/category-centres/roomy");
    // Two dense vectors of 2^18 doubles.
    assert_near(&desk.step("aggregate")["state_bytes"], 2.0 * 8.0 * 262_144.0, 0.01);
    assert_eq!(desk.run(&["spark.executor.memory=1g"])["outcome"], "success");
}
