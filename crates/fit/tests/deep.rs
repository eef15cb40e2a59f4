//! Plans as deep as a loop in a job's code makes them import on a test thread's small stack.

use serde_json::{Value, json};
use shufflesim_eventlog::EventLog;
use shufflesim_testing::in_workspace;

const LOG: &str = "tests/corpus/first/tpch-q18/roomy.eventlog.zstd";
const PROJECT: (&str, &str) = ("Project", "Project [id#2L]");

/// The log with each plan under these operators, over and over.
fn deepened(operators: &[(&str, &str)], levels: usize) -> EventLog {
    let bytes = zstd::decode_all(std::fs::File::open(in_workspace(LOG)).unwrap()).unwrap();
    let scan = json!({ "nodeName": "Range", "simpleString": "Range (0, 9, step=1, splits=1)", "children": [] });
    let opening = |(name, text): &(&str, &str)| {
        let sibling = if name.ends_with("Join") || *name == "Union" { format!("{scan},") } else { String::new() };
        format!(r#"{{"nodeName":"{name}","simpleString":"{text}","children":[{sibling}"#)
    };
    let above: String = operators.iter().cycle().take(levels).map(opening).collect();
    let line = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        let Some(plan) = event.get_mut("sparkPlanInfo").map(|plan| std::mem::replace(plan, "PLAN".into())) else {
            return format!("{line}\n");
        };
        format!("{event}\n").replace("\"PLAN\"", &format!("{above}{plan}{}", "]}".repeat(levels)))
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, String::from_iter(String::from_utf8(bytes).unwrap().lines().map(line))).unwrap();
    EventLog::read(file.path()).unwrap()
}

#[test]
fn a_plan_near_the_limit_of_depth_is_walked_whole() {
    let join = ("SortMergeJoin", "SortMergeJoin [id#1L], [id#2L], Inner");
    let exchange = ("Exchange", "Exchange hashpartitioning(id#2L, 200), ENSURE_REQUIREMENTS");
    let aggregate = ("HashAggregate", "HashAggregate(keys=[id#2L], functions=[count(1)])");
    for operators in [&[PROJECT][..], &[("Union", "Union")], &[join], &[aggregate, exchange]] {
        let log = deepened(operators, 340);
        assert_eq!(log.warnings, [""; 0]);
        let job = shufflesim_fit::import(&[log], Default::default()).unwrap().scenario;
        assert!(job.to_toml().contains("lineitem"), "{operators:?}");
    }
}

#[test]
fn a_plan_past_the_limit_is_imported_from_its_rdds() {
    let log = deepened(&[PROJECT], 5000);
    assert!(log.warnings[0].contains("over 400 levels"));
    let replay = shufflesim_fit::import(&[log], Default::default()).unwrap().replay.unwrap();
    let tasks = replay.figures.iter().find(|figure| figure.name == "tasks").unwrap();
    assert_eq!(replay.simulated_outcome, "success");
    assert!(tasks.error.unwrap().abs() < 0.1, "{} tasks", tasks.simulated);
}
