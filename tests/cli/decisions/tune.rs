use super::{Job, assert_has, items};
use serde_json::Value;

fn keys(choice: &Value) -> Vec<&str> {
    items(&choice["changes"]).iter().map(|change| change["key"].as_str().unwrap()).collect()
}

fn container_bytes(choice: &Value) -> u64 {
    choice["outlook"]["container_bytes"].as_u64().unwrap()
}

#[test]
fn the_printed_change_passes_a_check_and_its_rollback_fails_again() {
    for name in ["group-hot-70-retries", "hash-join-4-partitions", "write-bypass-big-buffers", "collect-result-limit"] {
        let job = Job::recorded(name);
        let json = job.json("tune job.toml --no-report --seeds 2 --save tuned.toml");
        assert_eq!(json["finding"], "settings_help", "{name}");
        let [apply, rollback] = ["apply", "rollback"].map(|side| json["commands"][side].as_str().unwrap());
        assert_eq!(job.code(&format!("run job.toml --check --seeds 2 --margin 0.1 {apply}")), 0, "{name}");
        assert_eq!(job.code("run tuned.toml --check --seeds 2 --margin 0.1"), 0, "{name}");
        assert_eq!(job.code(&format!("run tuned.toml --check {rollback}")), 3, "{name}");
    }
}

#[test]
fn every_setting_of_the_smallest_change_is_needed() {
    let job = Job::doubly_broken();
    let json = job.json("tune job.toml --no-report --seeds 2 --save tuned.toml");
    assert_eq!(keys(&json["choices"][0]).len(), 2);
    for change in items(&json["choices"][0]["changes"]) {
        let undo = format!("{}={}", change["key"].as_str().unwrap(), change["before"]["value"].as_str().unwrap());
        assert_ne!(job.code(&format!("run tuned.toml --check --seeds 2 --margin 0.1 -c {undo}")), 0, "{undo}");
    }
}

#[test]
fn when_no_allowed_heap_holds_the_key_the_code_must_change() {
    let job = Job::recorded("group-hot-70");
    let json = job.json("tune job.toml --no-report --seeds 2 --max-container 512m --save tuned.toml");
    assert_eq!(json["finding"], "only_code_helps");
    assert!(keys(&json["choices"][0]).contains(&"step.1.salt"));
    assert!(items(&json["choices"]).iter().all(|choice| container_bytes(choice) <= 512 << 20));
    assert_has(&json["choices"].to_string(), &["reduceByKey", "Filter the hot keys"]);
    assert_eq!(job.code("run tuned.toml --check"), 0);
}

#[test]
fn a_kept_setting_is_in_no_choice() {
    let job = Job::recorded("hash-join-4-partitions");
    let first = job.json("tune job.toml --no-report --seeds 2");
    let key = keys(&first["choices"][0])[0];
    let json = job.json(&format!("tune job.toml --no-report --seeds 2 --keep {key}"));
    assert!(!items(&json["choices"]).is_empty());
    assert!(items(&json["choices"]).iter().all(|choice| !keys(choice).contains(&key)));
    assert_has(&job.error("tune job.toml --keep spark.executor.memroy"), &["spark.executor.memory"]);
}

#[test]
fn memory_is_not_lowered_while_an_input_is_assumed() {
    let line = "tune job.toml --no-report --seeds 2 --goal cheapest -c spark.executor.memory=8g";
    let measured = Job::recorded("group-hot-10").json(line);
    assert!(container_bytes(&measured["choices"][0]) < 8 << 30);
    let assumed = "\n[[assumed]]\nkey = 'source.events.keys.hot.0'\nwhy = 'a guess'\nmeasure = 'SELECT 1'\n";
    let job = Job::edited("group-hot-10", |text| text + assumed);
    assert!(items(&job.json(line)["choices"]).iter().all(|choice| container_bytes(choice) >= 8 << 30));
    assert_has(&job.text(line), &["so less memory was not tried"]);
}

#[test]
fn assumed_machines_do_not_keep_memory_from_being_lowered() {
    let entries = ["cluster.node_cores", "cluster.node_memory", "profile.cpu_speed"];
    let assumed = entries.map(|key| format!("\n[[assumed]]\nkey = '{key}'\nwhy = 'a guess'\n")).concat();
    let job = Job::edited("group-hot-10", |text| text + &assumed);
    let json = job.json("tune job.toml --no-report --seeds 2 --goal cheapest -c spark.executor.memory=8g");
    assert_eq!(json["held_by_assumptions"], false);
    assert!(container_bytes(&json["choices"][0]) < 8 << 30);
}

#[test]
fn only_an_input_that_turns_the_verdict_or_is_untested_is_to_be_measured() {
    let advice = |recording, key: &str| {
        let assumed = format!("\n[[assumed]]\nkey = '{key}'\nwhy = 'a guess'\nmeasure = 'SELECT 1'\n");
        Job::edited(recording, |text| text + &assumed).text("tune job.toml --no-report --seeds 2 --verbose")
    };
    let turns = advice("group-hot-70", "source.events.rows");
    assert_has(&turns, &["Measure source.events.rows first", "SELECT 1"]);
    assert_has(&advice("group-hot-10", "cluster.manager"), &["Measure cluster.manager first"]);
    let harmless = advice("group-hot-10", "profile.cpu_speed");
    assert!(harmless.contains("Assumptions") && !harmless.contains("SELECT 1"), "{harmless}");
}

#[test]
fn advice_survives_an_unknown_variant_and_the_heaviest_day() {
    let reading = "[[variant]]\nname = 'more'\nreading = true\nset = { 'source.events.rows' = 3_000_000 }";
    let days = "[days]\n'source.events.rows' = [400_000, 3_000_000]";
    for study in [reading, days] {
        let job = Job::edited("group-hot-70", |text| format!("{text}\n{study}\n"));
        job.text("tune job.toml --no-report --seeds 2 --save tuned.toml");
        assert_eq!(job.code("run job.toml --check -c source.events.rows=3000000"), 3, "{study}");
        assert_eq!(job.code("run tuned.toml --check --margin 0.1 --seeds 2"), 0, "{study}");
        assert!(job.text("run tuned.toml -c source.events.rows=3000000").contains("finishes in"), "{study}");
    }
}

#[test]
fn a_deadline_that_nothing_meets_is_said_so() {
    let json = Job::recorded("sort-4-partitions").json("tune job.toml --no-report --seeds 2 --deadline 10ms");
    assert_eq!(json["finding"], "over_budget");
    assert_eq!(json["choices"][0]["breaches"][0]["budget"], "deadline");
}

#[test]
fn a_container_that_fits_no_node_is_made_to_fit() {
    let job = Job::recorded("sort-4-partitions");
    let json = job.json("tune job.toml --no-report --seeds 2 -c spark.executor.memory=64g");
    assert_eq!(json["today"]["standing"], "refused");
    assert_eq!(keys(&json["choices"][0]), ["spark.executor.memory"]);
}

#[test]
fn no_choice_pads_the_overhead_to_run_fewer_executors() {
    let job = Job::recorded("group-hot-70");
    job.text("init --job window --data 200g --hot 5% --executors 20 --out job.toml --force");
    let json =
        job.json("tune job.toml --no-report --seeds 1 -c spark.executor.memoryOverhead=384m -c prices.node_hour=2");
    let choices = items(&json["choices"]);
    assert!(choices.len() > 1 && keys(&choices[0]).contains(&"spark.executor.memoryOverhead"));
    assert!(choices.iter().all(|choice| container_bytes(choice) <= 2 * container_bytes(&choices[0])), "{choices:#?}");
}
