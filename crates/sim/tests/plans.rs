//! Our plans against real Spark's, for the random jobs in `tests/conformance/plans`.

use serde_json::Value;
use shufflesim_scenario::Scenario;
use shufflesim_sim::plan::{Part, Plan, Settings, Spec, plan};
use shufflesim_sim::sim::DEFAULT_SEED;
use shufflesim_testing::{files, read};

/// How many tasks AQE makes turns on which keys happen to share a partition.
const MOST_TASK_RATIO: f64 = 1.5;

fn chain_text(plan: &Plan, part: &Part) -> String {
    let words = part.nodes.iter().filter_map(|node| {
        Some(match &node.spec {
            Spec::Scan { table, .. } => table.as_deref()?.to_owned(),
            Spec::ShuffleRead { shuffle, local } => {
                let how = if *local { "local" } else { "shuffle" };
                format!("{how}={} {}", shuffle.partitions, stage_text(plan, shuffle.stage))
            }
            Spec::Sort { reports_peak: true, .. } => "sort".into(),
            Spec::SortMergeJoin { .. } => "merge_join".into(),
            Spec::ShuffledHashJoin { .. } => "hash_join".into(),
            Spec::BroadcastJoin { stage, .. } => format!("broadcast_join {}", stage_text(plan, *stage)),
            Spec::Cache { .. } => "cache".into(),
            _ => return None,
        })
    });
    Vec::from_iter(words).join(" ")
}

fn stage_text(plan: &Plan, index: usize) -> String {
    let stage = &plan.stages[index];
    let is_split = stage.parts.iter().any(|part| {
        part.tasks.placement.is_some() && part.tasks.slices.iter().any(|slice| slice.row_share != [1.0; 2])
    });
    let chains = Vec::from_iter(stage.parts.iter().map(|part| chain_text(plan, part))).join(" + ");
    format!("[ tasks={}{} {chains} ]", stage.task_count(), if is_split { " split" } else { "" })
}

fn agree(ours: &str, sparks: &str, is_adaptive: bool) -> bool {
    let tasks = |word: &str| word.strip_prefix("tasks=")?.parse::<f64>().ok();
    let alike = |(a, b): (&str, &str)| match tasks(a).zip(tasks(b)) {
        Some((a, b)) if is_adaptive => (a - b).abs() <= 1.0 || a.max(b) <= MOST_TASK_RATIO * a.min(b),
        _ => a == b,
    };
    ours.split(' ').count() == sparks.split(' ').count() && ours.split(' ').zip(sparks.split(' ')).all(alike)
}

/// `--nocapture` prints each job that differs, with both plans.
#[test]
fn only_the_listed_jobs_are_planned_otherwise_than_by_spark() {
    let mut differing = Vec::new();
    let mut paths = files("tests/conformance/plans", "zst");
    paths.sort();
    assert!(!paths.is_empty());
    for path in paths {
        let name = path.file_name().unwrap().to_string_lossy().replace(".jsonl.zst", "");
        let cases = String::from_utf8(zstd::decode_all(std::fs::File::open(&path).unwrap()).unwrap()).unwrap();
        let before = differing.len();
        for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let (text, sparks) = (case["scenario"].as_str().unwrap(), case["plan"].as_str().unwrap());
            let job = Scenario::parse(text, &name).unwrap();
            let plan = plan(&job, &Settings::of(&job).unwrap(), DEFAULT_SEED).unwrap();
            let ours = stage_text(&plan, plan.jobs.last().unwrap().stage);
            if !agree(&ours, sparks, job.conf.flag("spark.sql.adaptive.enabled")) {
                println!("{name} {}\n{text}Spark: {sparks}\nOurs:  {ours}\n", case["seed"]);
                differing.push(format!("{name} {}", case["seed"]));
            }
        }
        println!("{name}: {} of {} differ\n", differing.len() - before, cases.lines().count());
    }
    assert_eq!(differing, Vec::from_iter(read("tests/conformance/plans/differing.txt").lines()));
}
