//! `fleet` on folders of real logs.

use crate::desk::{Desk, in_tests, json, refusal, shufflesim, stdout};
use assert_cmd::Command;
use serde_json::Value;
use shufflesim_testing::nights::{Night, as_night};
use std::fs;
use std::path::{Path, PathBuf};

fn corpus(run: &str) -> PathBuf {
    in_tests(&format!("corpus/{run}.eventlog.zstd"))
}

pub fn night(run: &str, name: &str, day: i64) -> String {
    as_night(&corpus(run), &Night { name, id: &format!("app-{}-{day}", run.replace('/', "-")), day })
}

pub struct Logs(Desk);

impl Logs {
    pub fn new() -> Self {
        let logs = Self(Desk::new());
        fs::create_dir(logs.path("logs")).unwrap();
        logs
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path("logs").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub fn add(&self, run: &str, name: &str, day: i64) -> &Self {
        self.put(&format!("{}-{day}", run.replace('/', "-")), night(run, name, day))
    }

    pub fn fleet(&self) -> Command {
        let mut command = shufflesim("fleet", &self.path("logs"));
        command.arg("--out").arg(self.path("out"));
        command
    }
}

pub fn column(list: &Value, field: &str) -> Vec<String> {
    let text = |item: &Value| item[field].as_str().map_or(item[field].to_string(), Into::into);
    list.as_array().unwrap().iter().map(text).collect()
}

#[test]
fn every_job_of_the_corpus_is_one_row_that_agrees_with_tune_on_its_logs() {
    let desk = Desk::new();
    let out = desk.0.path().join("out");
    let fleet = json(shufflesim("fleet", &in_tests("corpus/blind-5")).arg("--out").arg(&out));
    // Each recording has a summary beside its log, and the batch has its forecasts.
    assert_eq!(column(&fleet["skipped"], "kind"), ["no_log"; 34]);
    assert_eq!(column(&fleet["jobs"], "runs"), ["3"; 11]);
    for job in fleet["jobs"].as_array().unwrap() {
        let logs = shufflesim_testing::files(format!("tests/corpus/blind-5/{}", job["name"].as_str().unwrap()), "zstd");
        desk.import(&logs[0]).args(&logs[1..]).arg("--force").assert().success();
        let choice = job["choice"].as_u64().unwrap_or(1).to_string();
        let tuned = json(shufflesim("tune", &desk.scenario()).args(["--no-report", "--choice", &choice]));
        assert_eq!((&job["finding"], &job["gb_hours"]), (&tuned["finding"], &tuned["today"]["gb_hours"]), "{job}");
        assert!(job["choice"].is_null() || job["flags"] == tuned["commands"]["apply"], "{job}");
        assert!(out.join(job["report"].as_str().unwrap()).is_file());
    }
}

#[test]
fn the_worst_comes_first_and_check_gives_it_as_the_exit_code() {
    let logs = Logs::new();
    logs.add("oversized/crm-export/4g", "crm", 0).fleet().arg("--check").assert().code(0);
    logs.add("first/country-audience/first", "audience", 0).fleet().arg("--check").assert().code(5);
    logs.add("first/user-paths/roomy", "paths 2026-06-01", 0).add("first/user-paths/small", "paths 2026-06-02", 1);
    logs.fleet().arg("--check").assert().code(3);
    let fleet = json(&mut logs.fleet());
    assert_eq!(column(&fleet["jobs"], "name"), ["paths", "audience", "crm"]);
    assert_eq!(column(&fleet["jobs"], "standing"), ["failing", "retrying", "oversized"]);
    assert!(
        fleet["saving_gb_hours"].as_f64() > Some(0.0)
            && fleet["saving_gb_hours"] == fleet["jobs"][2]["saving_gb_hours"]
    );
    assert!(stdout(&mut logs.fleet()).starts_with("2 jobs need a person today."));
    // The failure was on the second day.
    assert_ne!(json(logs.fleet().args(["--until", "2026-06-01"]))["jobs"][0]["standing"], "failing");
    assert_eq!(column(&json(logs.fleet().args(["--since", "2026-06-02"]))["jobs"], "runs"), ["1"]);
    assert_eq!(column(&json(logs.fleet().args(["--limit", "1"]))["jobs"], "name"), ["paths"]);
}

#[test]
fn a_change_of_join_strategy_splits_no_job_and_other_tables_do() {
    let logs = Logs::new();
    logs.add("blind-5/item-revenue/broadcast", "pyspark-shell", 0).add(
        "blind-5/item-revenue/shuffled",
        "pyspark-shell",
        1,
    );
    logs.add("blind-5/tpcds-q46/plain", "pyspark-shell", 2);
    let mut runs = column(&json(&mut logs.fleet())["jobs"], "runs");
    runs.sort();
    assert_eq!(runs, ["1", "2"]);
}

#[test]
fn a_growing_job_has_the_month_in_which_it_breaks_and_what_buys_another_year() {
    let logs = Logs::new();
    for (days_earlier, share) in [(0, 1.0), (130, 0.5)] {
        let log = crate::nights::resized(&logs.0, "fitted/price-percentiles/plain", days_earlier, share);
        logs.put(&days_earlier.to_string(), fs::read(log).unwrap());
    }
    let job = json(&mut logs.fleet())["jobs"][0].take();
    assert!((job["monthly_growth"].as_f64().unwrap() - 0.176).abs() < 0.01, "{job}");
    assert!(
        job["standing"] == "near_limit" && job["limit_month"].as_str() > Some("2026-12") && job["fix"].is_string(),
        "{job}"
    );
}

#[test]
fn what_is_no_whole_run_is_listed_with_its_cause_and_stops_nothing() {
    let (logs, text) = (Logs::new(), night("blind-5/item-revenue/plain", "revenue", 0));
    let (first, second) = text.split_at(text[..text.len() / 2].rfind('\n').unwrap() + 1);
    logs.put("eventlog_v2_a/events_1_a", first)
        .put("eventlog_v2_a/events_2_a", second)
        .put("eventlog_v2_a/appstatus_a", "");
    logs.put("twice", &text).put("running.inprogress", first).put("notes.txt", "hello").put("empty", "");
    logs.put("broken", text.replacen("{\"Event\":\"SparkListenerTaskEnd", "\0\0\0", 1))
        .put("half.zip", b"PK\x03\x04...");
    let fleet = json(&mut logs.fleet());
    assert_eq!(column(&fleet["jobs"], "runs"), ["1"]);
    assert_eq!(
        column(&fleet["skipped"], "name"),
        ["broken", "half.zip", "running.inprogress", "twice", "empty", "notes.txt"]
    );
    assert_eq!(
        column(&fleet["skipped"], "kind"),
        ["damaged", "damaged", "unfinished", "duplicate", "no_log", "no_log"]
    );
    assert!(refusal(&mut shufflesim("fleet", Path::new("no-such-folder"))).contains("no-such-folder"));
    Logs::new().put("notes.txt", "hello").fleet().arg("--check").assert().code(2);
}

#[test]
fn a_second_run_reads_only_what_is_new_and_leaves_no_stale_report() {
    let logs = Logs::new();
    logs.add("blind-5/item-revenue/plain", "revenue", 0).add("blind-5/sorted-events/plain", "sorted", 0);
    let (first, second) = (json(&mut logs.fleet()), json(&mut logs.fleet()));
    assert_eq!((&first["logs_read"], &second["logs_read"], &first["jobs"]), (&2.into(), &0.into(), &second["jobs"]));
    fs::write(logs.path("out/reports/mine.html"), "mine").unwrap();
    let third = json(&mut logs.add("blind-5/item-revenue/shuffled", "revenue", 1).fleet());
    assert_eq!(third["logs_read"], 1);
    assert_eq!(fs::read_dir(logs.path("out/reports")).unwrap().count(), 3);

    // As an interrupted run leaves it: summaries, and no rows yet.
    shufflesim_testing::files(logs.path("out/.cache"), "json").iter().for_each(|row| fs::remove_file(row).unwrap());
    let resumed = json(&mut logs.fleet());
    assert_eq!((&resumed["logs_read"], &resumed["jobs"]), (&0.into(), &third["jobs"]));
}

#[test]
fn a_name_stays_text_in_the_page_the_table_and_the_reports_path() {
    let logs = Logs::new();
    let fleet = json(&mut logs.add("blind-5/item-revenue/plain", "+cmd|<script>../订单", 0).fleet());
    assert_eq!(fleet["jobs"][0]["name"], "+cmd|<script>../订单");
    assert!(fleet["jobs"][0]["report"].as_str().unwrap().starts_with("reports/cmd-script-订单-"));
    let [page, table] =
        ["html", "csv"].map(|kind| fs::read_to_string(logs.path(&format!("out/fleet.{kind}"))).unwrap());
    assert!(page.contains("订单") && !page.contains("<script") && !page.contains("://"));
    assert!(table.lines().nth(1).unwrap().starts_with("'+cmd"), "{table}");
}

#[test]
fn a_job_whose_driver_has_since_died_is_failing_and_not_told_to_shrink() {
    let logs = Logs::new();
    let cut = |day| {
        let text = night("oversized/crm-export/4g", "crm", day);
        text[..text.rfind("{\"Event\":\"SparkListenerTaskEnd").unwrap()].to_owned()
    };
    logs.add("oversized/crm-export/4g", "crm", -399).put("before.inprogress", cut(-400));
    assert_eq!(json(&mut logs.fleet())["jobs"][0]["standing"], "oversized");
    // Ten years on, it may still be running.
    let running = json(&mut logs.put("running.inprogress", cut(3650)).fleet())["jobs"][0].take();
    assert!(running["standing"] == "oversized" && running["notes"].to_string().contains("did not finish"), "{running}");
    let fleet = json(&mut logs.put("after.inprogress", cut(-398)).fleet());
    assert!(fleet["jobs"][0]["standing"] == "failing" && fleet["jobs"][0]["fix"].is_null(), "{fleet}");
    assert_eq!(fleet["saving_gb_hours"], 0.0);
    logs.fleet().arg("--check").assert().code(3);
}

const GOOD: &str = "first/user-paths/roomy";
const ROOMY: &str = "oversized/crm-export/4g";
const FAILED: &str = "first/user-paths/small";

pub fn before_last(text: &str, event: &str) -> String {
    text[..text.rfind(&format!("{{\"Event\":\"SparkListener{event}")).unwrap()].into()
}

fn damaged(text: &str) -> String {
    text.replacen("{\"Event\":\"SparkListenerTaskStart", "XXXX", 1).replacen(
        "{\"Event\":\"SparkListenerBlockManagerAdded",
        "XXXX",
        1,
    )
}

/// The exit code of `--check`, and the JSON.
fn checked(logs: &Logs) -> (i32, Value) {
    let output = logs.fleet().args(["--check", "--json"]).output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn a_later_log_that_is_not_whole_never_leaves_its_job_green() {
    let (good, failed) = (night(ROOMY, "paths", -398), night(FAILED, "paths", -398));
    let logs = Logs::new();
    assert_eq!(checked(logs.add(ROOMY, "paths", -399)).0, 0);
    for (name, text, code, standing) in [
        ("later", damaged(&failed), 3, "failing"),
        ("later", damaged(&good), 5, "unknown"),
        ("later", before_last(&good, "ApplicationEnd"), 5, "unknown"),
        ("later", good[..good.find(r#"{"Event":"SparkListenerJobStart"#).unwrap()].into(), 5, "unknown"),
        ("events_1_a.compact", good.clone(), 5, "unknown"),
        ("events_2_a", good.clone(), 5, "unknown"),
        ("later", good.replacen("SparkListenerTaskEnd", "Dropped", 1), 5, "unknown"),
    ] {
        let (found, fleet) = checked(logs.put(name, text));
        let job = &fleet["jobs"][0];
        assert_eq!((found, job["standing"].as_str().unwrap()), (code, standing), "{name}: {fleet}");
        assert!(
            code == 3 || job["fix"].is_null() && job["report"].is_null() && fleet["saving_gb_hours"] == 0.0,
            "{job}"
        );
        fs::remove_file(logs.path("logs").join(name)).unwrap();
    }
    let packed = zstd::encode_all(failed.as_bytes(), 1).unwrap();
    for (name, bytes) in [("application_1700000000000_0001", &[][..]), ("cut", &packed[..200])] {
        let (code, fleet) = checked(logs.put(name, bytes));
        assert_eq!((code, column(&fleet["skipped"], "kind")), (5, vec!["damaged".into()]), "{name}");
        fs::remove_file(logs.path("logs").join(name)).unwrap();
    }
}

#[test]
fn a_job_whose_only_run_lost_its_driver_has_a_row() {
    let logs = Logs::new();
    let (code, fleet) = checked(logs.put("only", before_last(&night(GOOD, "paths", -398), "TaskEnd")));
    assert_eq!((code, column(&fleet["jobs"], "name")), (3, vec!["paths".into()]));
}

#[test]
fn a_second_attempt_after_a_killed_driver_is_on_retries() {
    let attempt = |day| as_night(&corpus(ROOMY), &Night { name: "crm", id: "application_1700000000000_0001", day });
    let logs = Logs::new();
    let (code, fleet) =
        checked(logs.put("1.inprogress", before_last(&attempt(-399), "TaskEnd")).put("2", attempt(-398)));
    assert_eq!((code, column(&fleet["jobs"], "standing")), (5, vec!["retrying".into()]));
}

#[test]
fn a_databricks_log_without_an_end_is_a_run_of_the_job_in_its_tags() {
    let on_databricks = |day| {
        let tags = r#""Spark Properties":{"spark.databricks.clusterUsageTags.clusterAllTags":"[{\"key\":\"RunName\",\"value\":\"paths\"}]","#;
        before_last(&night(ROOMY, "Databricks Shell", day), "ApplicationEnd").replace(r#""Spark Properties":{"#, tags)
    };
    let logs = Logs::new();
    let (code, fleet) = checked(logs.put("a/eventlog", on_databricks(-398)).put("b/eventlog", on_databricks(3650)));
    assert_eq!(
        (code, &fleet["jobs"][0]["name"], &fleet["jobs"][0]["runs"]),
        (0, &"paths".into(), &1.into()),
        "{fleet}"
    );
    assert_eq!(column(&fleet["skipped"], "kind"), ["unfinished"]);
}

#[test]
fn a_databricks_log_that_lacks_a_middle_part_is_not_whole() {
    let (logs, text) = (Logs::new(), night(ROOMY, "paths", -398));
    let (first, last) = text.split_at(text.rfind("{\"Event\":\"SparkListenerApplicationEnd").unwrap());
    let part = |number: u32, events: &str| {
        format!(
            "{{\"Event\":\"DBCEventLoggingListenerMetadata\",\"Spark Version\":\"3.5.0\",\"Rollover Number\":{number}}}\n{events}"
        )
    };
    let (code, fleet) = checked(logs.put("eventlog-2025-04-29--01-00", part(0, first)).put("eventlog", part(2, last)));
    assert!(code == 5 && fleet["jobs"][0]["why"].to_string().contains("rollover number 1 is missing"), "{fleet}");
    assert_eq!(checked(logs.put("eventlog-2025-04-29--02-00", part(1, ""))).0, 0);
}

#[test]
fn grouping_hides_no_failure() {
    let tenants = Logs::new();
    let (code, fleet) = checked(tenants.add(FAILED, "paths-tenant-1001", 0).add(GOOD, "paths-tenant-1002", 1));
    assert_eq!((code, &fleet["jobs"][0]["name"]), (3, &"paths-tenant-1001".into()));
    let hours = Logs::new();
    // Adds 10,000 seconds to every time.
    let later = night(GOOD, "paths-20260601-h04", 0).replace("\":178027", "\":178028");
    let (code, fleet) = checked(hours.add(FAILED, "paths-20260601-h01", 0).put("later", later));
    assert_eq!((code, column(&fleet["jobs"], "runs")), (5, vec!["2".into()]), "{fleet}");
    assert!(fleet.to_string().contains("paths-20260601-h01 failed"), "{fleet}");
    let nights = Logs::new();
    let said = stdout(nights.add(FAILED, "paths", 0).add(GOOD, "paths", 1).fleet().arg("--verbose"));
    assert!(said.contains("1 earlier run failed, the last on 2026-06-01"), "{said}");
}

#[test]
fn a_look_at_a_few_runs_keeps_the_other_reports_and_a_new_run_keeps_an_edited_one() {
    let logs = Logs::new();
    let fleet = json(&mut logs.add(GOOD, "paths", 0).add("blind-5/item-revenue/plain", "revenue", 1).fleet());
    let mut kept = Vec::from_iter(column(&fleet["jobs"], "report").iter().map(|it| logs.path("out").join(it)));
    kept.push(logs.path("out/reports/incident-2026123007490900.html"));
    fs::write(&kept[2], "mine").unwrap();
    logs.fleet().args(["--limit", "1"]).assert().success();
    assert!(kept.iter().all(|path| path.is_file()));
    kept.iter().for_each(|path| fs::write(path, fs::read_to_string(path).unwrap() + "Approved").unwrap());
    fs::remove_dir_all(logs.path("out/.cache")).unwrap();
    logs.add(GOOD, "paths", 2).fleet().assert().success();
    assert!(kept.iter().all(|path| fs::read_to_string(path).unwrap().ends_with("Approved")));
}

#[test]
fn a_second_fleet_in_one_folder_waits_for_the_first() {
    use std::io::BufRead;
    let logs = Logs::new();
    fs::create_dir_all(logs.add(GOOD, "paths", 0).path("out/.cache")).unwrap();
    let first = fs::File::create(logs.path("out/.cache/lock")).unwrap();
    first.lock().unwrap();
    let mut second = std::process::Command::new(env!("CARGO_BIN_EXE_shufflesim"));
    second.args(["fleet", "logs", "-o", "out"]).current_dir(logs.path(""));
    let mut second = second.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let said = std::io::BufReader::new(second.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.starts_with("Waiting") && logs.path("out/.cache").read_dir().unwrap().count() == 1, "{said}");
    drop(first);
    assert!(second.wait().unwrap().success() && logs.path("out/fleet.html").is_file());
}

#[test]
fn a_run_that_is_worse_than_the_jobs_own_is_reported_with_its_reason() {
    let logs = Logs::new();
    for day in 0..5 {
        logs.add("blind-5/item-revenue/broadcast", "revenue", day);
    }
    assert!(json(&mut logs.fleet())["jobs"][0]["regression"].is_null());
    let found =
        json(&mut logs.add("blind-5/item-revenue/shuffled", "revenue", 5).fleet())["jobs"][0]["regression"].take();
    assert!(
        found["reasons"][0] == "another_plan" && column(&found["figures"], "name").contains(&"shuffle_bytes".into()),
        "{found}"
    );
    assert!(Vec::from_iter(stdout(&mut logs.fleet()).split_whitespace()).join(" ").contains("was worse than usual"));
    logs.fleet().args(["--check", "--fail-on-regression"]).assert().code(5);
}

#[test]
fn a_key_that_turns_hot_is_reported_before_it_costs_time() {
    let logs = Logs::new();
    for day in 0..5 {
        let log = crate::desk::log(if day < 4 { "standalone/group-hot-10" } else { "standalone/group-hot-30" });
        logs.put(&day.to_string(), as_night(&log, &Night { name: "groups", id: &format!("app-{day}"), day }));
    }
    let found = json(&mut logs.fleet())["jobs"][0]["regression"].take();
    assert!(found["reasons"].as_array().is_some_and(|reasons| reasons.contains(&"hotter_key".into())), "{found}");
}

#[test]
fn a_period_without_a_run_leaves_the_earlier_results() {
    let logs = Logs::new();
    let report = json(&mut logs.add("blind-5/item-revenue/plain", "revenue", 0).fleet())["jobs"][0]["report"].take();
    let table = fs::read(logs.path("out/fleet.csv")).unwrap();
    logs.fleet().args(["--since", "2040-01-01"]).assert().code(2);
    assert_eq!(fs::read(logs.path("out/fleet.csv")).unwrap(), table);
    assert!(logs.path("out").join(report.as_str().unwrap()).is_file());
    assert!(refusal(logs.fleet().args(["--since", "2026-06-02", "--until", "2026-06-01"])).contains("after the last"));
}

#[test]
fn a_folder_is_taken_as_spark_names_it_and_other_stores_are_named() {
    let logs = Logs::new();
    let url = format!("file://{}", logs.add("blind-5/item-revenue/plain", "revenue", 0).path("logs").display());
    assert_eq!(json(shufflesim("fleet", Path::new(&url)).arg("--out").arg(logs.path("out")))["logs_read"], 1);
    for command in ["fleet", "inspect", "tune"] {
        assert!(refusal(&mut shufflesim(command, Path::new("dbfs://cluster/logs"))).contains("Copy them here"));
        assert!(refusal(&mut shufflesim(command, Path::new("history:18080"))).contains("with http://"));
    }
}

#[test]
fn this_weeks_failure_comes_before_an_old_one() {
    let order = |days: [i64; 2]| {
        let logs = Logs::new();
        logs.add("first/user-paths/small", "one", days[0]).add("first/user-paths/small", "other", days[1]);
        column(&json(&mut logs.fleet())["jobs"], "name")
    };
    assert_eq!([order([0, 30]), order([30, 0])], [["other", "one"], ["one", "other"]]);
}
