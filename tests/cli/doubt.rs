//! The band of doubt in sweeps and reports, and a report's reason to approve.

use crate::desk::{Desk, choices, imported, json, shufflesim, stdout};
use serde_json::Value;
use std::path::Path;

const HEAP: &str = "spark.executor.memory";

fn read(desk: &Desk, name: &str) -> String {
    std::fs::read_to_string(desk.0.path().join(name)).unwrap()
}

fn sweep(desk: &Desk, args: &[&str]) -> Value {
    json(shufflesim("sweep", &desk.scenario()).args(args).arg("--out").arg(desk.0.path()))
}

fn report(desk: &Desk, command: &str, args: &[&str]) -> String {
    stdout(shufflesim(command, &desk.scenario()).args(args).arg("--out").arg(desk.0.path().join("report")));
    read(desk, "report/report.md")
}

#[test]
fn the_band_lies_between_sure_failure_and_safety_and_is_what_a_check_finds() {
    let desk = imported("corpus/first/user-paths/small");
    let found = sweep(&desk, &["--vary", &format!("{HEAP}=640m,1536m,2g,3g,6g")]);
    let points = found["points"].as_array().unwrap();
    let chances = Vec::from_iter(points.iter().map(|point| point["chance"].as_f64().unwrap()));
    assert!(chances[0] == 0.0 && chances.is_sorted_by(|a, b| a < b) && chances[4] > 0.9, "{chances:?}");
    for point in points {
        let heap = format!("{HEAP}={}", point["values"][0]["text"].as_str().unwrap());
        let check =
            shufflesim("run", &desk.scenario()).args(["--check", "--seeds", "1", "--json", "-c", &heap]).output();
        let assessment = serde_json::from_slice::<Value>(&check.unwrap().stdout).unwrap()["assessment"].take();
        assert_eq!(point["doubt"]["key"], assessment["depends_on"]["key"], "{heap}");
    }
    let changes = found["crossovers"].as_array().unwrap().iter().map(|it| &it["change"]);
    let begins = Vec::from_iter(changes.filter(|it| it["kind"] == "doubt").map(|it| it["begins"] == true));
    assert!(begins.first() == Some(&true) && begins.last() == Some(&false), "{begins:?}");
    let chart = read(&desk, "job-sweep.svg");
    for words in ["may fail up to", "Chance that it runs", "\nmeasured: failed\n", "that depends on the "] {
        assert!(chart.contains(words), "{words}");
    }
    let title = chart.lines().find(|line| line.starts_with("<title>")).unwrap();
    let digits = |word: &str| word.trim_end_matches(['0', 'm', 'g', ',']).chars().filter(char::is_ascii_digit).count();
    assert!(title.split(' ').all(|word| digits(word) <= 2), "{title}");
}

#[test]
fn a_good_run_stays_marked_where_it_was_when_the_job_is_changed() {
    let desk = imported("corpus/first/user-paths/roomy");
    let logged = desk.toml()["conf"][HEAP].as_str().unwrap().to_owned();
    let mut command = shufflesim("sweep", &desk.scenario());
    command.args(["-c", &format!("{HEAP}=9g"), "--vary", &format!("{HEAP}={logged},9g"), "--resolution=0", "--out"]);
    let said = stdout(command.arg(desk.0.path()));
    assert!(
        said.contains(&format!("A real run (heap {logged}), measured: ran in")) && !said.contains("(other"),
        "{said}"
    );
}

#[test]
fn a_death_that_is_not_replayed_has_a_band_and_real_values_keep_their_digits() {
    let desk = imported("corpus/first/user-paths/small");
    let unexplained = desk.text().replace("\nreplays = true", "").replace("\"640m\"", "\"4444m\"");
    std::fs::write(desk.scenario(), unexplained.replace("room = \"320m\"", "room = \"2222m\"")).unwrap();
    let axis = format!("{HEAP}=4g,6g,9g,24g");
    let points = sweep(&desk, &["--vary", &axis])["points"].take();
    let zones = [0, 1, 2, 3].map(|at| (points[at]["status"] == "fails", points[at]["depends"] == true));
    assert_eq!(zones, [(true, false), (true, true), (false, false), (false, false)]);
    let said = stdout(shufflesim("sweep", &desk.scenario()).args(["--vary", &axis, "--out"]).arg(desk.0.path()));
    for words in ["is likely to run", "how much memory the failed run lacked", "Today (heap 4.34g)"] {
        assert!(said.contains(words), "{words}: {said}");
    }
}

#[test]
fn a_cure_lies_past_the_band_with_the_odds_that_tune_gives() {
    for run in ["first/user-paths/small", "failures-2/market-receipts/small", "blind-5/tpcds-q17/broadcast"] {
        let desk = imported(&format!("corpus/{run}"));
        let choice = choices(&desk.scenario()).remove(0);
        let axis = |change: &Value| {
            format!("--vary={}={}", change["key"].as_str().unwrap(), change["after"]["value"].as_str().unwrap())
        };
        let axes = Vec::from_iter(choice["changes"].as_array().unwrap().iter().map(axis));
        let point = sweep(&desk, &Vec::from_iter(axes.iter().map(String::as_str)))["points"][0].take();
        assert!(point["depends"] == false && point["chance"] == choice["odds"], "{run}: {point} {}", choice["odds"]);
    }
}

#[test]
fn the_fastest_point_of_one_seed_passes_a_check_on_all() {
    let job = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/hot-share-against-salt.toml");
    let desk = Desk::new();
    let args = ["--vary", "step.1.salt=1..256:x2", "--resolution", "0", "--out"];
    let said = stdout(shufflesim("sweep", &job).args(args).arg(desk.0.path()));
    let salt = said.split("Fastest (salt ").nth(1).unwrap().split(')').next().unwrap();
    shufflesim("run", &job).args(["--check", "-c", &format!("step.1.salt={salt}")]).assert().success();
}

#[test]
fn a_drivers_failure_is_charted_along_the_drivers_heap() {
    let desk = imported("corpus/blind-5/tpcds-q17/broadcast");
    let report = report(&desk, "compare", &["-c", "spark.sql.autoBroadcastJoinThreshold=-1"]);
    assert!(
        report.contains("values of spark.driver.memory") && !report.contains("values of spark.executor"),
        "{report}"
    );
}

#[test]
fn a_reports_reason_fits_its_case() {
    let desk = Desk::new();
    std::fs::write(desk.scenario(), include_str!("../browser/job.toml").replace("\"1g\"", "\"8g\"")).unwrap();
    for (command, args, reason) in [
        ("tune", ["--goal", "cheapest"], "It has more than it needs"),
        ("compare", ["-c", "spark.memory.storageFraction=0.4"], "Safe, but no gain"),
        ("compare", ["-c", "spark.sql.parquet.columnarReaderBatchSize=4000000"], "The effect is unknown"),
    ] {
        let report = report(&desk, command, &args);
        let first_screen = report.split("In full").next().unwrap();
        assert!(first_screen.contains(reason) && !first_screen.contains("succeeds, but"), "{first_screen}");
    }
    let desk = imported("corpus/oversized/page-sizes/4g");
    assert!(report(&desk, "tune", &[]).contains("No change is needed. A trial, which may fail"));
    let trial = desk.0.path().join("trial.properties");
    std::fs::copy(desk.0.path().join("report/trial.properties"), &trial).unwrap();
    let tried = report(&desk, "compare", &["--settings", trial.to_str().unwrap()]);
    assert!(tried.contains("Approve only as a trial"), "{tried}");
    let desk = imported("corpus/first/user-paths/small");
    assert!(report(&desk, "tune", &[]).contains("**Why:** Today the job fails (heap OOM)"));
}
