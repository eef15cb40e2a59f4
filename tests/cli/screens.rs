//! What the commands print unless they are asked for more.

use assert_cmd::cargo::cargo_bin_cmd;
use rayon::prelude::*;
use shufflesim_testing::in_workspace;

const MOST_LINES: usize = 32;
const PARTS: [&str; 5] = ["What happened", "Why", "What to do", "How sure", "To be surer"];
const OUR_WORDS: [&str; 8] = ["seed", " day ", "reading", "ledger", "step.", "source.", "code.", "[["];

/// Standard error and then standard output. A word that starts with `logs` or `tests/` is a path in the checkout.
fn printed(line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let is_path = |word: &str| word.starts_with("logs") || word.starts_with("tests/");
    let words = line.split(' ').map(|word| if is_path(word) { in_workspace(word) } else { word.into() });
    let done = cargo_bin_cmd!("shufflesim").current_dir(&folder).args(words).assert().success();
    String::from_utf8([&done.get_output().stderr[..], &done.get_output().stdout].concat()).unwrap()
}

fn unwrapped(line: &str) -> String {
    Vec::from_iter(printed(line).split_whitespace()).join(" ")
}

#[test]
fn an_answer_fits_one_screen_and_has_every_part_in_the_users_words() {
    let lines = [
        "tune logs/failed.zstd --no-report",
        "tune logs/oversized.zstd --no-report",
        "tune logs/stream.zstd --no-report",
        "tune logs/typed.zstd --no-report",
        "size logs/sample.zstd --data 10x --no-report",
        "inspect logs/failed.zstd",
        "compare logs/typed.zstd --conf spark.executor.memory=600m --no-report",
        "compare logs/failed.zstd logs/fixed.zstd",
        "fleet logs",
    ];
    lines.par_iter().for_each(|line| {
        let text = printed(line);
        let rows: usize = text.lines().map(|line| line.chars().count().div_ceil(100).max(1)).sum();
        assert!(rows <= MOST_LINES, "{line} takes {rows} lines:\n{text}");
        for part in PARTS {
            assert!(text.lines().any(|line| line.starts_with(part)), "{line} lacks {part}:\n{text}");
        }
        let prose = text.replace("step. ", "").replace("code. ", "").replace("code.\n", "");
        assert_eq!(OUR_WORDS.iter().find(|word| prose.contains(**word)), None, "{line}:\n{text}");
    });
}

#[test]
fn a_saving_comes_with_the_flags_of_the_cheapest_choice() {
    let tuning: serde_json::Value =
        serde_json::from_str(&printed("tune logs/oversized.zstd --goal cheapest --no-report --json")).unwrap();
    let text = unwrapped("tune logs/oversized.zstd --no-report");
    let flags = Vec::from_iter(tuning["commands"]["apply"].as_str().unwrap().split_whitespace()).join(" ");
    assert!(text.contains(&flags) && text.contains("could cost"), "{flags} in {text}");
}

#[test]
fn two_logs_say_whether_the_fix_held() {
    let held = unwrapped("compare logs/failed.zstd logs/fixed.zstd");
    assert!(held.contains("The new run succeeded") && held.contains("spark.executor.memory from 512m"), "{held}");
    assert!(!held.contains("ends differently"), "{held}");
    let in_full = unwrapped("compare logs/failed.zstd logs/fixed.zstd --verbose");
    assert!(in_full.contains("Keep the change") && in_full.contains("Simulated Logged"), "{in_full}");
    let again = unwrapped("compare logs/failed.zstd logs/failed.zstd");
    assert!(again.contains("not clean either") && !again.contains("Keep the change"), "{again}");
}

#[test]
fn a_change_that_kills_the_job_is_not_offered_to_paste() {
    let text = unwrapped("compare logs/fixed.zstd --conf spark.executor.memory=480m --no-report");
    assert!(text.contains("Do not make this change") && !text.contains("give spark-submit"), "{text}");
}

#[test]
fn the_record_that_is_quoted_is_that_of_the_kind_of_job_and_its_platform() {
    assert!(unwrapped("tune logs/stream.zstd --no-report").contains("for small streams held"));
    let on_glue = "compare logs/oversized.zstd -c cluster.platform=glue -c cluster.machine=G.1X --no-report";
    assert!(unwrapped(on_glue).contains("None of our tests ran on"));
}

#[test]
fn a_good_log_beside_a_failed_one_gives_the_size_of_the_data_and_the_latest_counts_as_today() {
    let runtime_s = |line| {
        let printed = printed(line);
        let tuning: serde_json::Value = serde_json::from_str(&printed[printed.find("{\n").unwrap()..]).unwrap();
        (tuning["today"]["standing"].clone(), tuning["choices"][0]["outlook"]["runtime_s"].as_f64().unwrap())
    };
    let (alone, both) = (
        runtime_s("tune logs/failed.zstd --no-report --json"),
        runtime_s("tune logs/failed.zstd logs/fixed.zstd --no-report --json"),
    );
    assert!(alone.0 == "fails" && both.0 != "fails" && both.1 < alone.1 / 2.0, "{alone:?}, then {both:?}");
    assert_eq!(runtime_s("tune logs/fixed.zstd logs/failed.zstd --no-report --json"), both);
}

#[test]
fn the_report_and_the_settings_file_are_of_the_change_on_the_screen_unless_a_program_asks() {
    let written = |more: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        let mut tune = cargo_bin_cmd!("shufflesim");
        tune.arg("tune").arg(in_workspace("logs/oversized.zstd")).arg("--out").arg(folder.path());
        tune.args(more).assert().success();
        std::fs::read_to_string(folder.path().join("next.properties")).ok()
    };
    assert!(written(&[]).unwrap().contains("spark.executor.memory 512m"));
    assert_eq!(written(&["--json"]), None);
}

#[test]
fn two_logs_are_compared_by_what_they_measured() {
    let runs = ["roomy", "small"].map(|run| format!("tests/corpus/first/user-paths/{run}.eventlog.zstd"));
    assert!(unwrapped(&format!("compare {} {}", runs[0], runs[1])).starts_with("The new run is not clean."));
    let sorts = ["-2g", ""].map(|end| format!("tests/recordings/standalone/sort-4-partitions{end}.eventlog.zstd"));
    let said = unwrapped(&format!("compare {} {}", sorts[0], sorts[1]));
    for words in ["The new run succeeded, and", "Its runtime went from", "GB-hours (-", "from 2g to 512m"] {
        assert!(said.contains(words), "{words}: {said}");
    }
}

#[test]
fn state_that_grows_on_disk_is_not_called_safe() {
    let store = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider";
    let line = format!("tune logs/stream.zstd --no-report -c spark.sql.streaming.stateStore.providerClass={store}");
    let line = line + " -c spark.sql.streaming.stateStore.rocksdb.boundedMemoryUsage=true";
    let said = unwrapped(&line);
    assert!(said.contains("its state keeps growing on disk") && !said.contains("The job is safe"), "{said}");
    assert!(unwrapped(&format!("{line} -c cluster.local_disk=100g")).contains("fills its disks"));
}

#[test]
fn a_driver_that_dies_of_a_broadcast_is_told_from_one_that_dies_of_a_collect() {
    let said = |job| unwrapped(&format!("tune tests/corpus/failures-2/{job}/tight.eventlog.zstd --no-report"));
    let (broadcast, collect) = (said("star-orders"), said("audit-pull"));
    assert!(broadcast.contains("to broadcast them") && broadcast.contains("a sort-merge join"), "{broadcast}");
    assert!(!collect.contains("broadcast") && collect.contains("Write the rows out"), "{collect}");
}

#[test]
fn a_smaller_driver_is_not_called_safe_on_the_word_of_a_log() {
    let said = unwrapped("compare logs/oversized.zstd -c spark.driver.memory=512m --no-report");
    assert!(said.contains("Try it on a run that may fail") && !said.contains("safe to make"), "{said}");
}

#[test]
fn a_streams_report_is_of_the_cure_that_lasts_and_another_choice_says_that_the_state_grows() {
    let report = |more: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        let mut tune = cargo_bin_cmd!("shufflesim");
        tune.arg("tune").arg(in_workspace("logs/stream.zstd")).arg("--out").arg(folder.path());
        tune.args(more).assert().success();
        std::fs::read_to_string(folder.path().join("report.md")).unwrap()
    };
    let (lasting, roomier) = (report(&[]), report(&["--choice", "1"]));
    assert!(lasting.contains("have a watermark") && !lasting.contains("goes on growing"), "{lasting}");
    assert!(roomier.contains("state goes on growing") && roomier.contains("Keep the old checkpoint"), "{roomier}");
}

#[test]
fn tuning_again_with_the_fixed_run_leaves_the_way_back() {
    let folder = tempfile::tempdir().unwrap();
    let tune = |logs: &[&str]| {
        let mut tune = cargo_bin_cmd!("shufflesim");
        tune.current_dir(&folder).args(["tune", "--json"]).args(logs.iter().map(in_workspace)).assert().success();
        ["next", "rollback"].map(|stem| folder.path().join(format!("output/failed-tune/{stem}.properties")).exists())
    };
    assert_eq!(tune(&["logs/failed.zstd"]), [true, true]);
    assert_eq!(tune(&["logs/failed.zstd", "logs/fixed.zstd"]), [true, true]);
    assert_eq!(tune(&["logs/fixed.zstd", "logs/failed.zstd"]), [false, true]);
}

#[test]
fn sizing_names_the_fewest_executors_that_are_in_time() {
    let line = "size tests/fixtures/event-logs/list-by-finer-key.eventlog.zstd --data 30x --no-report --deadline";
    let (easy, hard) = (unwrapped(&format!("{line} 10h")), unwrapped(&format!("{line} 90s")));
    assert!(easy.contains("only a first guess") && easy.contains("add --max-executors 1."), "{easy}");
    assert!(!hard.contains("add --max-executors 1."), "{hard}");
}
