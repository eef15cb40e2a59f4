//! What a cure covers, and its odds.

use crate::desk::*;
use serde_json::{Value, json};

fn tuned(desk: &Desk) -> Value {
    json(shufflesim("tune", &desk.scenario()).arg("--no-report"))
}

fn range_of(desk: &Desk, ending: &str) -> Value {
    let all = desk.toml()["assumed"].take();
    all.as_array().unwrap().iter().find(|it| it["key"].as_str().unwrap().ends_with(ending)).unwrap().clone()
}

#[test]
fn a_cure_has_odds_that_follow_the_range_and_a_saving_has_none() {
    let desk = imported("corpus/blind-4/agent-logs/crowded");
    let odds = |desk: &Desk| tuned(desk)["choices"][0]["odds"].as_f64();
    let usual = odds(&desk).unwrap();
    assert!((0.9..0.98).contains(&usual), "{usual}");
    assert!(stdout(shufflesim("tune", &desk.scenario()).arg("--no-report")).contains("the chance of a clean next run"));
    std::fs::write(desk.scenario(), desk.text().replace("beyond = 0.05", "beyond = 0.5")).unwrap();
    assert!(odds(&desk).unwrap() < 0.75);
    assert_eq!(odds(&imported("corpus/blind-1/costly-views/roomy")), None);
}

/// Real Spark died again under each of these, with over half of the heap free but in gaps too small for an array.
#[test]
fn a_driver_that_may_find_no_gap_for_its_relation_is_not_called_cured() {
    for (run, heap) in [("blind-5/buyer-events/tight", "896m"), ("failures/receipts/small-driver", "1g")] {
        let run = imported(&format!("corpus/{run}")).run(&[&format!("spark.driver.memory={heap}")]);
        assert_ne!(run["verdict"], "works", "{heap}");
    }
}

#[test]
fn a_group_that_no_task_measured_may_hold_nine_rows_in_ten() {
    let desk = imported("corpus/failures-2/coupon-trails/small");
    let nulls = range_of(&desk, "keys.nulls");
    assert!(nulls["high"].as_f64() > Some(0.7));
    let changes = tuned(&desk)["choices"][0]["changes"].take();
    let setting = |it: &Value| format!("{}={}", it["key"].as_str().unwrap(), it["after"]["value"].as_str().unwrap());
    let mut changes = Vec::from_iter(changes.as_array().unwrap().iter().map(setting));
    changes.push(format!("{}={}", nulls["key"].as_str().unwrap(), nulls["high"]));
    assert_eq!(desk.run(&Vec::from_iter(changes.iter().map(String::as_str)))["outcome"], "success");
}

#[test]
fn a_death_that_may_be_the_heaps_or_the_containers_is_cured_of_both() {
    let desk = imported("corpus/blind-4/agent-logs/crowded");
    let text = desk.text().replace("\"standalone\"", "\"yarn\"");
    let changed = |text: &str| {
        std::fs::write(desk.scenario(), text).unwrap();
        Vec::from_iter(tuned(&desk)["choices"][0]["changes"].as_array().unwrap().iter().map(|it| it["key"].to_string()))
    };
    let raises_overhead = |keys: &[String]| keys.iter().any(|key| key.contains("Overhead") || key.contains("cores"));
    assert!(!raises_overhead(&changed(&text)));
    let both = text.replace("cause = \"heap_oom\"", "cause = \"heap_oom\"\nother_cause = \"container_killed\"");
    assert!(raises_overhead(&changed(&both)));
    assert_eq!(desk.run(&["spark.executor.memory=3g"])["verdict"], "fails");
    assert!(stdout(shufflesim("tune", &desk.scenario()).arg("--no-report")).contains("heap OOM, or else "));
}

#[test]
fn an_exit_code_that_two_kinds_of_memory_share_keeps_both() {
    let logged = &imported("corpus/blind-1/device-pages/tight").toml()["logged"][0];
    let mut causes = [&logged["cause"], &logged["other_cause"]].map(|cause| cause.as_str().unwrap());
    causes.sort_unstable();
    assert_eq!(causes, ["direct_oom", "heap_oom"]);
}

#[test]
fn advice_names_the_line_of_the_jobs_own_code_unless_it_is_anonymized() {
    let (desk, log) = (Desk::new(), in_tests("corpus/failures-2/java-buyer-ladders/crowded.eventlog.zstd"));
    assert!(stdout(shufflesim("tune", &log).arg("--no-report")).contains(" at Typed.java:"));
    desk.import(&log).arg("--anonymize").assert().success();
    assert!(!desk.text().contains("Typed.java"));
}

#[test]
fn a_safe_job_is_told_of_heavy_gc_and_of_executors_that_it_lost() {
    let desk = Desk::new();
    let removal =
        json!({"Event": "SparkListenerExecutorRemoved", "Executor ID": "0", "Removed Reason": "Container preempted"});
    let end = "{\"Event\":\"SparkListenerJobEnd\",\"Job ID\":0,";
    desk.import(&desk.edited("standalone/group-hot-10", &[(end, &format!("{removal}\n{end}"))])).assert().success();
    let said = |text: &str| {
        std::fs::write(desk.scenario(), text).unwrap();
        Vec::from_iter(stdout(shufflesim("tune", &desk.scenario()).arg("--no-report")).split_whitespace()).join(" ")
    };
    let plain = said(&desk.text());
    assert!(plain.contains("lost 1 executor") && !plain.contains("in GC"), "{plain}");
    assert!(
        said(&desk.text().replace("[[logged]]", "[[logged]]\ngc_share = 0.2"))
            .contains("took 20% of the logged tasks' time")
    );
}

#[test]
fn a_dimension_keeps_its_size_when_the_data_grows() {
    let desk = imported("corpus/fitted/tpch-q9/broadcast");
    let fixed = desk.toml()["growth"]["fixed"].take();
    assert!(fixed.as_array().unwrap().contains(&"nation".into()) && !fixed.to_string().contains("orders"), "{fixed}");
    assert!(stdout(shufflesim("sweep", &desk.scenario()).arg("--growth")).contains("keep their size: nation"));
}

/// On ten times its data this window spilled 2.4 GiB, for a key that does not stand out in the log.
#[test]
fn a_key_that_the_log_hides_may_spill_on_more_data() {
    let desk = imported("fixtures/event-logs/latest-event-tenth");
    let data = &json(shufflesim("sweep", &desk.scenario()).arg("--growth"))[0];
    let soonest = data["may_spill_at"].as_f64().or(data["spills_at"].as_f64());
    assert!(soonest.is_some_and(|factor| factor <= 10.0), "{data}");
}

#[test]
fn several_broadcasts_that_fail_together_point_to_the_driver() {
    let tuning = tuned(&imported("corpus/failures-2/tpcds-q64/broadcast"));
    assert_eq!(
        (&tuning["today"]["logged"]["cause"], &tuning["finding"]),
        (&"driver_oom".into(), &"settings_help".into())
    );
}

#[test]
fn a_python_function_on_an_rdd_has_a_worker_that_can_fill_the_container() {
    assert_eq!(imported("corpus/failures-2/parsed-props/small").toml()["logged"][0]["replays"], true);
}

/// Real Spark died on five times the data of each: of hinted broadcasts, and of a key that a lone task hid.
#[test]
fn growth_is_not_called_safe_past_what_a_sample_cannot_show() {
    for job in ["star-orders", "coupon-trails"] {
        let data =
            &json(shufflesim("sweep", &imported(&format!("corpus/samples/{job}/sample")).scenario()).arg("--growth"))
                [0];
        assert!(data["passes_at"].as_f64() < Some(5.0), "{data}");
    }
    let desk = imported("corpus/samples/star-orders/sample");
    let verdict = |hints| desk.run(&["growth.factor=10", hints])["verdict"].clone();
    assert_eq!([verdict("growth.hints=0"), verdict("growth.hints=1")], ["works", "fails"]);
    // Real Spark died so too, since a hint overrules the threshold.
    assert_eq!(
        desk.run(&["growth.factor=10", "growth.hints=1", "spark.sql.autoBroadcastJoinThreshold=-1"])["verdict"],
        "fails"
    );
}

/// Real Spark got through the first half with this heap, and died in the second.
#[test]
fn lists_that_were_larger_than_their_columns_stay_so_in_the_stage_that_merges_them() {
    let desk = imported("fixtures/event-logs/list-of-wide-rows");
    assert_ne!(desk.run(&["spark.executor.memory=1280m"])["verdict"], "works");
}
