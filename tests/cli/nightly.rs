//! `fleet` night after night: its files for the next run, and what it makes of the logs that follow.

use crate::desk::{Desk, in_tests, json, refusal, shufflesim, stdout};
use crate::fleet::{Logs, before_last, column, night};
use serde_json::{Value, json};
use shufflesim_model::units::{MIB, parse_spark_size};
use std::collections::BTreeMap;
use std::fs;

/// Its reader's memory is not logged, so a step down is a trial.
const BOUNDED: &str = "oversized/page-sizes/4g";
const ROOMY: &str = "oversized/sessionize/4g";
const MEMORY: &str = "spark.executor.memory";

type Settings = BTreeMap<String, String>;

fn properties(text: &str) -> Settings {
    let lines = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    lines.map(|(name, value)| (name.into(), value.into())).collect()
}

fn heap_mib(settings: &Settings) -> u64 {
    parse_spark_size(&settings[MEMORY], MIB).unwrap() as u64
}

/// The log as Spark would have written it under these settings, had all else gone alike.
fn under(log: &str, settings: &Settings) -> String {
    let line = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        if event["Event"] == "SparkListenerEnvironmentUpdate" {
            settings.iter().for_each(|(name, value)| event["Spark Properties"][name] = value.as_str().into());
        } else if event["Event"] == "SparkListenerResourceProfileAdded" {
            event["Executor Resource Requests"]["memory"]["Amount"] = heap_mib(settings).into();
        } else if event["Event"] == "SparkListenerBlockManagerAdded"
            && event["Block Manager ID"]["Executor ID"] != "driver"
        {
            let pool = json!((heap_mib(settings) - 300) * MIB * 6 / 10);
            (event["Maximum Memory"], event["Maximum Onheap Memory"]) = (pool.clone(), pool);
        }
        format!("{event}\n")
    };
    log.lines().map(line).collect()
}

/// The same run, with its time drawn out.
fn slower(log: &str, times: i64) -> String {
    fn stretch(value: &mut Value, start_ms: &mut Option<i64>, times: i64) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|field| stretch(field, start_ms, times)),
            _ if let Some(ms) = value.as_i64().filter(|ms| (1e12..2e12).contains(&(*ms as f64))) => {
                let start_ms = *start_ms.get_or_insert(ms);
                *value = (start_ms + (ms - start_ms) * times).into();
            }
            _ => {}
        }
    }
    let mut start_ms = None;
    let line = |line: &str| {
        let mut event = serde_json::from_str(line).unwrap();
        stretch(&mut event, &mut start_ms, times);
        format!("{event}\n")
    };
    log.lines().map(line).collect()
}

impl Logs {
    fn file(&self, name: &str) -> Settings {
        properties(&fs::read_to_string(self.path(&format!("out/next/job/{name}.properties"))).unwrap())
    }

    /// The morning after a first run.
    fn begun(run: &str) -> (Self, Value) {
        let logs = Self::new();
        let fleet = json(&mut logs.put("0", night(run, "job", 0)).fleet());
        (logs, fleet)
    }

    /// The log of a run that takes the file.
    fn fed(&self, run: &str, day: i64) -> String {
        under(&night(run, "job", day), &self.file("next"))
    }

    fn morning(&self, day: i64, log: String) -> Value {
        json(&mut self.put(&day.to_string(), log).fleet())
    }
}

fn made(fleet: &Value) -> Vec<&Value> {
    fleet["forecasts"].as_array().unwrap().iter().filter(|it| it["made"].is_string()).collect()
}

#[test]
fn a_saving_that_was_made_is_scored_and_stays_in_the_file() {
    let (logs, first) = Logs::begun(ROOMY);
    let (next, rollback) = (logs.file("next"), logs.file("rollback"));
    assert!(heap_mib(&next) < 2048 && rollback[MEMORY] == "4g" && next["spark.task.maxFailures"] == "1", "{next:?}");
    assert_eq!(
        (&first["jobs"][0]["fix_kind"], &first["forecasts"][0]["outcome"]),
        (&json!("saving"), &json!("offered"))
    );
    // A night without the change scores nothing.
    assert!(made(&logs.morning(1, night(ROOMY, "job", 1))).is_empty());

    let next = logs.file("next");
    let fleet = logs.morning(2, logs.fed(ROOMY, 2));
    let scored = made(&fleet)[0];
    assert_eq!((&scored["outcome"], &scored["made"]), (&json!("held"), &json!("2026-06-03")), "{scored}");
    // The runs took the same time, so their costs are as their memory: the heap, a tenth of it and the driver's.
    let container_mib = |heap_mib: u64| (heap_mib + (heap_mib / 10).max(384) + 1408) as f64;
    let [before, after] = ["logged_before", "logged_after"].map(|side| scored[side]["gb_hours"].as_f64().unwrap());
    assert!((after / before * container_mib(4096) / container_mib(heap_mib(&next)) - 1.0).abs() < 0.2, "{scored}");
    assert!(heap_mib(&logs.file("next")) <= heap_mib(&next));
    assert!(
        fs::read_to_string(logs.path("out/fleet.html")).unwrap().contains("Of the 1 change that was made, 1 held.")
    );

    // The score outlives its logs and the cache, and no run counts twice.
    fs::remove_dir_all(logs.path("out/.cache")).unwrap();
    fs::remove_file(logs.path("logs/0")).unwrap();
    assert_eq!(made(&json(&mut logs.fleet())), [scored]);
}

#[test]
fn a_trial_that_held_takes_its_next_step_and_one_that_failed_is_rolled_back_for_good() {
    let (logs, first) = Logs::begun(BOUNDED);
    let job = &first["jobs"][0];
    assert!(job["standing"] == "oversized" && job["fix_kind"] == "trial" && job["flags"].is_string(), "{job}");
    assert_eq!(first["net_saving_gb_hours"], 0.0);
    let held = logs.file("next");
    assert_eq!(made(&logs.morning(1, logs.fed(BOUNDED, 1)))[0]["outcome"], "held");
    let failed = logs.file("next");
    assert!(heap_mib(&failed) < heap_mib(&held) && heap_mib(&held) < 4096, "{held:?} and then {failed:?}");

    let fleet = logs.morning(2, before_last(&logs.fed(BOUNDED, 2), "TaskEnd"));
    assert_eq!(column(&json!(made(&fleet)), "outcome"), ["failed", "held"]);
    assert_eq!((&fleet["jobs"][0]["fix_kind"], logs.file("next")), (&json!("rollback"), held.clone()));
    assert!(fs::read_to_string(logs.path("out/fleet.prom")).unwrap().contains("rollback_due{spark_job=\"job\"} 1"));

    // Even once the log of the failure is gone.
    fs::remove_file(logs.path("logs/2")).unwrap();
    let fleet = logs.morning(3, logs.fed(BOUNDED, 3));
    assert!(heap_mib(&logs.file("next")) > heap_mib(&failed) && fleet["jobs"][0]["fix_kind"] != "rollback", "{fleet}");

    let careful = Logs::new();
    let fleet = json(careful.put("0", night(BOUNDED, "job", 0)).fleet().arg("--no-trials"));
    assert!(fleet["jobs"][0]["fix"].is_null() && careful.file("next")[MEMORY] == "4g", "{fleet}");
}

#[test]
fn a_trial_that_a_cure_took_back_is_not_offered_again() {
    let (logs, _) = Logs::begun(BOUNDED);
    let tried = logs.file("next");
    logs.morning(1, logs.fed(BOUNDED, 1));
    // Its second step stands in for a cure that goes back up.
    let path = logs.path("out/track-record.json");
    let step = logs.file("next")[MEMORY].clone();
    let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let offered = &mut record["jobs"][0]["forecasts"][1]["forecast"];
    assert_eq!(offered["settings"][MEMORY], step, "{offered}");
    (offered["kind"], offered["settings"][MEMORY]) = (json!("cure"), json!("4g"));
    fs::write(&path, record.to_string()).unwrap();

    let fleet = logs.morning(2, night(BOUNDED, "job", 2));
    assert_eq!(column(&json!(made(&fleet)), "kind"), ["cure", "trial"]);
    assert!(heap_mib(&logs.file("next")) > heap_mib(&tried), "{fleet}");
}

#[test]
fn a_saving_that_runs_out_of_memory_is_rolled_back_but_a_bug_in_the_job_is_not_held_against_it() {
    let (logs, _) = Logs::begun("oversized/user-history/4g");
    let out_of_memory = logs.fed("fitted/user-history/small", 2);
    let bug = logs.fed("fitted/user-history/small", 1);
    let bug = bug
        .replace("java.lang.OutOfMemoryError", "java.lang.ArithmeticException")
        .replace("Java heap space", "by zero");
    let bug = String::from_iter(bug.split_inclusive('\n').filter(|line| !line.contains("exited with code 52")));
    let offered = logs.file("next");
    let fleet = logs.morning(1, bug);
    assert!(made(&fleet).is_empty() && fleet["jobs"][0]["standing"] == "failing", "{fleet}");
    let fleet = logs.morning(2, out_of_memory);
    assert_eq!(
        (&made(&fleet)[0]["outcome"], &made(&fleet)[0]["settings"][MEMORY]),
        (&json!("failed"), &json!(offered[MEMORY]))
    );
    assert_eq!(logs.file("next")[MEMORY], "4g");
    assert!(stdout(&mut logs.fleet()).starts_with("1 job needs a person today."));
}

#[test]
fn a_saving_that_fails_later_goes_back_to_what_ran_unless_a_cure_has_more_memory() {
    let (logs, _) = Logs::begun("oversized/user-history/4g");
    logs.morning(1, logs.fed("oversized/user-history/4g", 1));
    let fleet = logs.morning(2, logs.fed("fitted/user-history/small", 2));
    assert_eq!(column(&json!(made(&fleet)), "outcome"), ["failed_later"]);
    assert!(fleet["jobs"][0]["fix_kind"] == "rollback" && logs.file("next")[MEMORY] == "4g", "{fleet}");
    assert!(stdout(&mut logs.fleet()).contains("spark.executor.memory=4g"));
}

#[test]
fn a_half_copied_log_counts_against_a_change_only_until_it_is_whole() {
    let (logs, _) = Logs::begun(ROOMY);
    let (offered, whole) = (logs.file("next"), logs.fed(ROOMY, 1));
    assert_eq!(made(&logs.morning(1, before_last(&whole, "TaskEnd")))[0]["outcome"], "failed");
    let fleet = logs.morning(1, whole);
    assert_eq!((&made(&fleet)[0]["outcome"], &made(&fleet)[0]["clean_runs"]), (&json!("held"), &json!(1)));
    assert!(heap_mib(&logs.file("next")) <= heap_mib(&offered), "{fleet}");
}

#[test]
fn a_check_fails_on_a_log_cut_before_its_name_and_on_an_edited_settings_file() {
    let (logs, _) = Logs::begun(ROOMY);
    let whole = logs.fed(ROOMY, 1);
    let start = before_last(&whole, "ApplicationStart");
    for cut in [&start[..], &start[..start.len() / 2], &start[..300]] {
        logs.put("1", cut).fleet().arg("--check").assert().code(5);
    }
    fs::rename(logs.path("logs/1"), logs.path("logs/1.inprogress")).unwrap();
    logs.fleet().arg("--check").assert().success();
    fs::write(logs.path("out/next/job/next.properties"), "spark.executor.memory 9g\n").unwrap();
    logs.fleet().arg("--check").assert().code(5);
}

#[test]
fn an_edited_table_is_left_and_holds_up_nothing_else() {
    let (logs, _) = Logs::begun(ROOMY);
    fs::write(logs.path("out/fleet.csv"), "mine").unwrap();
    logs.put("1", before_last(&logs.fed(ROOMY, 1), "TaskEnd")).fleet().arg("--check").assert().code(3);
    logs.fleet().assert().code(2);
    assert_eq!(fs::read_to_string(logs.path("out/fleet.csv")).unwrap(), "mine");
    assert!(fs::read_to_string(logs.path("out/fleet.prom")).unwrap().contains("rollback_due{spark_job=\"job\"} 1"));
}

#[test]
fn a_saving_that_costs_more_on_two_nights_is_rolled_back() {
    let (logs, _) = Logs::begun(BOUNDED);
    let changed = logs.file("next");
    let fleet = logs.morning(1, slower(&logs.fed(BOUNDED, 1), 3));
    assert!(made(&fleet)[0]["outcome"] == "held" && logs.file("next") == changed, "{fleet}");
    let fleet = logs.morning(2, slower(&logs.fed(BOUNDED, 2), 3));
    assert!(made(&fleet)[0]["outcome"] == "costlier" && logs.file("next")[MEMORY] == "4g", "{fleet}");
}

#[test]
fn taking_the_advice_is_no_regression_and_hides_none() {
    let logs = Logs::new();
    (0..4).for_each(|day| _ = logs.add(ROOMY, "job", day));
    logs.fleet().assert().success();
    assert!(logs.morning(4, logs.fed(ROOMY, 4))["jobs"][0]["regression"].is_null());
    let found = logs.morning(5, slower(&logs.fed(ROOMY, 5), 4))["jobs"][0]["regression"].take();
    assert!(found["figures"][0]["name"] == "runtime_s" && !found.to_string().contains("changed_setting"), "{found}");
}

#[test]
fn an_edited_file_is_left_and_a_look_at_earlier_days_changes_nothing() {
    let (logs, _) = Logs::begun(BOUNDED);
    logs.morning(1, logs.fed(BOUNDED, 1));
    let kept = || (logs.file("next"), fs::read(logs.path("out/track-record.json")).unwrap());
    let before = kept();
    assert!(json(logs.fleet().args(["--until", "2026-06-01"]))["jobs"][0]["next_file"].is_null());
    assert!(kept() == before);

    let (path, log) = (logs.path("out/next/job/next.properties"), logs.fed(BOUNDED, 2));
    fs::write(&path, "spark.executor.memory 9g\n").unwrap();
    let job = logs.morning(2, log)["jobs"][0].take();
    assert!(job["edited_files"] == json!(["next/job/next.properties"]) && job["is_fix_in_file"] == false, "{job}");
    assert_eq!(logs.file("next")[MEMORY], "9g");
    fs::remove_file(path).unwrap();
    assert_eq!(json(&mut logs.fleet())["jobs"][0]["edited_files"], json!([]));
}

#[test]
fn a_file_that_a_killed_run_had_not_yet_replaced_is_still_ours() {
    let (logs, _) = Logs::begun(BOUNDED);
    let path = logs.path("out/next/job/next.properties");
    let old = fs::read(&path).unwrap();
    logs.morning(1, logs.fed(BOUNDED, 1));
    let new = logs.file("next");
    fs::write(&path, old).unwrap();
    fs::write(logs.path("out/next/job/.next.properties.new"), "spark.exec").unwrap();
    logs.fleet().assert().success();
    assert_eq!((logs.file("next"), logs.path("out/next/job").read_dir().unwrap().count()), (new, 2));
}

#[test]
fn a_stored_track_record_opens_whole_and_one_that_cannot_be_read_is_never_replaced() {
    let (logs, stored) = (Logs::new(), fs::read_to_string(in_tests("fixtures/track-record/format-1.json")).unwrap());
    let path = logs.add("blind-5/item-revenue/plain", "another", 0).path("out/track-record.json");
    fs::create_dir(logs.path("out")).unwrap();
    for (text, said) in [
        (stored.replace("\"format\": 1", "\"format\": 2"), "a later release"),
        (stored[..200].into(), "is no track record"),
        (stored.replace("\"folder\": \"", "\"folder\": \"../"), "is no track record"),
    ] {
        fs::write(&path, &text).unwrap();
        assert!(refusal(&mut logs.fleet()).contains(said) && fs::read_to_string(&path).unwrap() == text, "{said}");
    }
    fs::write(&path, &stored).unwrap();
    assert_eq!(column(&json!(made(&json(&mut logs.fleet()))), "outcome"), ["failed", "held"]);
    let [before, after] =
        [stored, fs::read_to_string(path).unwrap()].map(|it| serde_json::from_str::<Value>(&it).unwrap());
    assert_eq!(before["jobs"][0], after["jobs"][0]);
}

#[test]
fn totals_are_net_in_money_and_monthly_only_for_a_schedule() {
    let logs = Logs::new();
    (0..4).for_each(|day| _ = logs.add(ROOMY, "nightly", day));
    logs.add("first/user-paths/small", "once", 3);
    let fleet = json(logs.fleet().args(["-c", "prices.gb_hour=2", "-c", "prices.currency=EUR"]));
    let of = |job: usize, field: &str| fleet["jobs"][job][field].as_f64().unwrap();
    assert!(of(0, "net_saving") < 0.0 && (of(1, "cost") - 2.0 * of(1, "gb_hours")).abs() < 1e-9, "{fleet}");
    assert_eq!(fleet["net_saving"], of(0, "net_saving") + of(1, "net_saving"));
    assert_eq!(
        (&fleet["monthly_net_saving"], &fleet["currency"]),
        (&json!(30.44 * of(1, "net_saving")), &json!("EUR"))
    );
    assert!(fleet["jobs"][0]["runs_per_month"].is_null());
    assert!(refusal(logs.fleet().args(["-c", "spark.executor.memory=1g"])).contains("only keys of prices and limits"));
    assert!(refusal(logs.fleet().args(["-c", "prices.gb_hour=cheap"])).contains("gb_hour"));
}

#[test]
fn tune_writes_its_change_and_the_rollback_as_files_that_read_back_to_the_same_jobs() {
    let (desk, log) = (Desk::new(), in_tests("corpus/first/user-paths/small.eventlog.zstd"));
    let tuned = json(shufflesim("tune", &log).arg("--out").arg(desk.0.path()));
    let fails = |name: &str| {
        let run = json(shufflesim("run", &log).args(["--settings", tuned["report"][name].as_str().unwrap()]));
        run["verdict"] == "fails"
    };
    assert_eq!([fails("next"), fails("rollback")], [false, true]);
    // A later report without a change leaves no file of this one.
    let trial =
        json(shufflesim("tune", &in_tests(&format!("corpus/{BOUNDED}.eventlog.zstd"))).arg("--out").arg(desk.0.path()));
    assert!(trial["report"]["trial"].is_string() && !desk.0.path().join("next.properties").exists(), "{trial}");
}

#[test]
fn jobs_that_are_fitted_elsewhere_give_the_same_fleet() {
    use shufflesim::{FleetOptions, FleetSource, FleetWorkers, fit_and_tune, fleet_on};
    let logs = Logs::new();
    logs.add(ROOMY, "a", 0).add("first/user-paths/small", "b", 0);
    let fleet = |out: &str, workers: Option<FleetWorkers>| {
        let options = FleetOptions { folder: logs.path(out), ..FleetOptions::default() };
        fleet_on(FleetSource::Place(&logs.path("logs")), &options, &(), workers).map(|fleet| json!(fleet))
    };
    assert!(fleet("there", Some(&|_| Ok(Vec::new()))).unwrap_err().to_string().contains("0 answers for 2 jobs"));
    let there = fleet("there", Some(&|jobs| jobs.iter().map(|job| fit_and_tune(job)).collect())).unwrap();
    assert_eq!(there["jobs"], fleet("here", None).unwrap()["jobs"]);
    assert!(logs.path("there").join(there["jobs"][0]["report"].as_str().unwrap()).is_file());
    assert_eq!(there["jobs"], fleet("there", Some(&|_| panic!("all is known"))).unwrap()["jobs"]);
    assert!(fit_and_tune(b"no job").is_err());
}

#[test]
fn a_fleet_is_priced_by_the_users_machines() {
    let logs = Logs::new();
    let tags = r#""Spark Properties":{"spark.databricks.workerNodeTypeId":"i3.xlarge","#;
    logs.put("priced", night(ROOMY, "priced", 0).replace(r#""Spark Properties":{"#, tags));
    let priced = |price: &str| {
        let list = format!("currency = 'EUR'\n[[machine]]\nname = 'i3.xlarge'\nprice = {price}\n");
        fs::write(logs.path("machines.toml"), list).unwrap();
        let mut fleet = logs.fleet();
        fleet.arg("--machines").arg(logs.path("machines.toml"));
        fleet
    };
    let [cheap, dear] = ["1", "3"].map(|price| json(&mut priced(price)));
    assert_eq!(dear["currency"], "EUR");
    crate::desk::assert_near(&dear["jobs"][0]["cost"], 3.0 * cheap["jobs"][0]["cost"].as_f64().unwrap(), 1e-6);
    assert!(refusal(&mut priced("'free'")).contains("machines.toml:4"));
}
