//! The program claims only what a log supports.

use shufflesim::*;
use shufflesim_testing::{files, in_workspace};
use std::path::Path;

const OVERSIZED: &str = "tests/corpus/oversized-2/order-extract/4g.eventlog.zstd";
const KILLED_WORKER: &str = "tests/recordings/yarn/python-worker-holds-300m.eventlog.zstd";

fn text_of(path: impl AsRef<Path>) -> String {
    String::from_utf8(zstd::decode_all(std::fs::File::open(in_workspace(path)).unwrap()).unwrap()).unwrap()
}

fn job_of(log: &str) -> Option<Scenario> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    Some(import(&[EventLog::read(file.path()).ok()?], ImportOptions::default()).ok()?.scenario)
}

fn seeds(job: &Scenario) -> Seeds {
    Seeds::new(job, DEFAULT_SEED, None)
}

fn tuned(job: &Scenario) -> Tuning {
    tune(job, TuneRequest { goal: Goal::Smallest, seeds: seeds(job), code: false }, &()).unwrap()
}

fn keys_of(choice: &Choice) -> Vec<&str> {
    choice.changes.iter().map(|change| change.key.as_str()).collect()
}

/// As an engine that nobody has heard of would name them.
fn with_other_operators(log: &str) -> String {
    let rename =
        |log: String, name| log.replace(&format!("\"nodeName\":\"{name}\""), &format!("\"nodeName\":\"Zeta{name}\""));
    ["Filter", "Project", "HashAggregate", "Sort", "Window"].into_iter().fold(log.into(), rename)
}

fn without_executor_metrics(log: &str) -> String {
    log.replace("\"JVMHeapMemory\"", "\"Hidden\"").replace("RSSMemory\"", "Hidden\"")
}

fn cut(log: &str) -> String {
    let lines = Vec::from_iter(log.split_inclusive('\n'));
    lines[..lines.iter().rposition(|line| line.contains("SparkListenerTaskEnd")).unwrap_or(0)].concat()
}

/// The least memory that a safe choice gives an executor.
fn least_bytes(tuning: &Tuning) -> u64 {
    let offered = tuning.choices.iter().map(|choice| choice.outlook.container_bytes);
    offered.chain([tuning.today.container_bytes]).min().unwrap()
}

/// Another fit moves an estimate a little either way, which can carry it across the line where marginal ends.
fn straddles(whole: &Tuning, less: &Tuning) -> bool {
    let [before, after] = [whole, less].map(|it| it.today.tightest().map_or(1.0, |room| room.free_share));
    let is_only_close = whole.today.standing == Standing::Marginal && whole.today.logged.is_none();
    is_only_close && whole.depends_on.is_none() && after > before && after - before < 0.1
}

#[test]
fn less_evidence_never_makes_a_verdict_greener_or_a_saving_larger() {
    let stride = std::env::var("SHUFFLESIM_TEST_STRIDE").map_or(23, |text| text.parse().unwrap());
    let mut greener = Vec::new();
    for path in files("tests/corpus", "zstd").into_iter().step_by(stride) {
        let log = text_of(&path);
        let whole = tuned(&job_of(&log).unwrap());
        let edits =
            [("renamed", with_other_operators(&log)), ("hidden", without_executor_metrics(&log)), ("cut", cut(&log))];
        for (edit, job) in edits.into_iter().filter_map(|(edit, log)| Some((edit, job_of(&log)?))) {
            let less = tuned(&job);
            let is_green = |tuning: &Tuning| tuning.today.standing == Standing::Succeeds;
            // A stream has no end to wait for, so it is judged by the batches that it finished.
            let may_be_green =
                (is_green(&whole) || straddles(&whole, &less)) && (edit != "cut" || whole.today.state.is_some());
            if is_green(&less) && !may_be_green || least_bytes(&less) < least_bytes(&whole) {
                greener.push((path.clone(), edit));
            }
        }
    }
    assert_eq!(greener, []);
}

#[test]
fn memory_that_is_not_seen_gets_a_trial_and_no_saving() {
    let log = text_of(OVERSIZED);
    let seen = tuned(&job_of(&log).unwrap());
    assert!(seen.assessment.sight.is_empty() && least_bytes(&seen) < 2 << 30);
    assert_eq!(keys_of(&seen.trial.unwrap()), ["spark.driver.memory"]);

    let bounded = tuned(&job_of(&with_other_operators(&log)).unwrap());
    let unseen = &bounded.assessment.sight[0];
    assert_eq!((unseen.limit, unseen.sight, &unseen.holder[..4]), (Limit::Heap, Sight::Bounded, "Zeta"));
    assert_eq!(least_bytes(&bounded), 4 << 30);
    assert_eq!(bounded.trial.unwrap().scenario.value("spark.executor.memory").unwrap(), "3g");
}

#[test]
fn a_driver_is_cut_only_by_trials_and_not_below_sparks_default() {
    let job = job_of(&text_of("logs/oversized.zstd")).unwrap();
    let trial = |heap| {
        let tuning = tuned(&job.with(&[("spark.driver.memory", heap), ("spark.executor.memory", "1g")]).unwrap());
        assert!(tuning.choices.iter().flat_map(keys_of).all(|key| !key.contains("driver")));
        tuning.trial.and_then(|it| it.scenario.value("spark.driver.memory"))
    };
    assert_eq!(["8g", "1280m", "1g"].map(trial), [Some("6g".into()), Some("1g".into()), None]);
}

#[test]
fn an_unknown_engine_keeps_the_off_heap_pool() {
    let job = job_of(&with_other_operators(&text_of(OVERSIZED))).unwrap();
    let job = job.with(&[("spark.memory.offHeap.enabled", "true"), ("spark.memory.offHeap.size", "12g")]).unwrap();
    let tuning = tuned(&job);
    assert!(tuning.choices.iter().flat_map(keys_of).all(|key| !key.contains("offHeap")));
    assert_eq!(keys_of(&tuning.trial.unwrap()), ["spark.memory.offHeap.size"]);
}

#[test]
fn memory_that_is_not_seen_may_grow_with_the_data() {
    let room = |log: &str| {
        let job = job_of(log).unwrap();
        room_to_grow(&job, seeds(&job)).unwrap().remove(0).growth
    };
    let log = text_of(OVERSIZED);
    let (seen, bounded) = (room(&log), room(&with_other_operators(&log)));
    assert!(seen.passes_at > Some(2.0) && bounded.passes_at < Some(1.5), "{seen:?} {bounded:?}");
    assert!(bounded.depends_on.unwrap().key.ends_with("task_heap"));
}

#[test]
fn a_death_that_is_not_replayed_is_cured_only_by_room_on_its_ledger() {
    let saved = job_of(&text_of(KILLED_WORKER)).unwrap().to_toml().replace("\nreplays = true", "");
    let standing = |text: &str, change: (&str, &str)| {
        let job = Scenario::parse(text, "job.toml").unwrap().with(&[change]).unwrap();
        simulate(&job, DEFAULT_SEED).unwrap().logged.map(|run| run.ending)
    };
    let (placebo, room) = (("spark.sql.shuffle.partitions", "300"), ("spark.executor.memoryOverhead", "3g"));
    // Earlier releases stored no room for a Python worker.
    let stored = without_room(&saved).replace("container_killed", "python_oom");
    for text in [&saved, &stored] {
        assert_eq!((standing(text, placebo), standing(text, room)), (Some(Ending::Failed), None));
    }
    assert_eq!(standing(&saved.replace("container_killed", "user_code"), room), Some(Ending::Failed));
}

fn without_room(scenario: &str) -> String {
    scenario.split_inclusive('\n').filter(|line| !line.starts_with("room = ")).collect()
}

#[test]
fn a_setting_that_is_not_simulated_is_never_safe_to_approve() {
    let before = job_of(&text_of(OVERSIZED)).unwrap();
    let report = |change: (&str, &str)| {
        let after = before.with(&[change]).unwrap();
        let comparison = compare(&before, &after, seeds(&before)).unwrap();
        describe::report(&Review::of_change(&before, &after, &comparison), describe::Syntax::Conf, None).to_markdown()
    };
    assert!(report(("spark.executor.memory", "3g")).contains("Safe to approve"));
    let unread = report(("spark.sql.parquet.columnarReaderBatchSize", "1000000"));
    assert!(!unread.contains("Safe to approve") && unread.contains("does not read"), "{unread}");
}

#[test]
fn growth_has_no_cliff_at_a_count_of_keys_and_says_what_it_depends_on() {
    let forecast = |count: u32, more: &[(&str, &str)]| {
        let text = format!(
            "[conf]\n'spark.executor.memory' = '1g'\n'spark.sql.objectHashAggregate.sortBased.fallbackThreshold' = 16\n[[source]]\nname = 'rows'\nrows = '2m'\npayload_bytes = 4000\npartitions = 8\nkeys.count = {count}\n[[step]]\nop = 'collect_list'\npartitions = 400\n[growth]\nfactor = 200\n"
        );
        simulate(&Scenario::parse(&text, "job.toml").unwrap().with(more).unwrap(), DEFAULT_SEED).unwrap()
    };
    for count in [9_999, 10_000] {
        assert_eq!(forecast(count, &[]).depends_on.unwrap().key, "growth.keys");
        let told = ["0", "1"].map(|share| forecast(count, &[("growth.keys", share)]).verdict);
        assert_eq!(told, [Verdict::Fails, Verdict::Works]);
    }
}

/// As if the driver had been stopped this long after its last job, before its query ended.
fn stopped_in_mid_query(path: &str, later_ms: i64) -> EventLog {
    let text = text_of(path);
    let (lines, mut edited) = (Vec::from_iter(text.lines()), String::new());
    let last_job_end = lines.iter().rposition(|line| line.contains("SparkListenerJobEnd")).unwrap();
    let end: serde_json::Value = serde_json::from_str(lines[last_job_end]).unwrap();
    lines[..=last_job_end].iter().for_each(|line| edited += &format!("{line}\n"));
    let time_ms = end["Completion Time"].as_i64().unwrap() + later_ms;
    edited += &format!("{{\"Event\":\"SparkListenerApplicationEnd\",\"Timestamp\":{time_ms}}}\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, edited).unwrap();
    EventLog::read(file.path()).unwrap()
}

#[test]
fn a_run_that_is_stopped_in_mid_query_has_not_succeeded() {
    let standing = |log: EventLog| {
        let tuning = tuned(&import(&[log], ImportOptions::default()).unwrap().scenario);
        (tuning.finding, tuning.today.logged.and_then(|run| run.memory_failure()))
    };
    let building = "tests/corpus/failures-2/tablet-context/broadcast.eventlog.zstd";
    assert_eq!(standing(stopped_in_mid_query(building, 60_000)), (Finding::SettingsHelp, Some(FailureKind::DriverOom)));
    assert_eq!(standing(stopped_in_mid_query(building, 1000)), (Finding::NotMemory, None));
    // Its broadcasts were built, so it was committing its files.
    let committing = "tests/corpus/oversized-3/star-orders/roomy.eventlog.zstd";
    assert_eq!(standing(stopped_in_mid_query(committing, 60_000)), (Finding::NotMemory, None));
}
