//! Each recording beside its simulation, and how the two are compared.

use crate::{DEFAULT_SEED, Scenario, SimError, simulate};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Each folder, and whether any constant was fitted to it.
pub const FOLDERS: [(&str, bool); 7] = [
    ("standalone", true),
    ("steps", true),
    ("yarn", true),
    ("yarn-held-out", false),
    ("out-of-sample", false),
    ("yarn-fresh", false),
    ("fan-out", false),
];

const BLIND_FOLDERS: [&str; 3] = ["out-of-sample", "yarn-fresh", "fan-out"];
/// These showed a missing mechanism, so the blind score counts them as wrong whatever they give now.
pub const MISSED_WHEN_BLIND: [&str; 1] = ["edge-join-buffer-below"];

pub struct Figure {
    pub field: &'static str,
    pub label: &'static str,
    /// The highest median and 90th-percentile errors allowed.
    pub targets: [f64; 2],
}

const fn figure(field: &'static str, label: &'static str, targets: [f64; 2]) -> Figure {
    Figure { field, label, targets }
}

pub const RESIDENT: &str = "peak_executor_rss_bytes";
pub const FIGURES: [Figure; 7] = [
    figure("shuffle_write_bytes", "Bytes shuffled", [0.05, 0.15]),
    figure("max_task_shuffle_read_bytes", "Largest read", [0.10, 0.30]),
    figure("memory_spill_bytes", "Memory spill", [0.10, 0.35]),
    figure("disk_spill_bytes", "Disk spill", [0.10, 0.35]),
    figure("max_task_peak_execution_bytes", "Peak execution memory", [0.10, 0.40]),
    figure(RESIDENT, "Peak resident memory", [0.10, 0.25]),
    figure("runtime_s", "Runtime", [0.15, 0.35]),
];

pub struct Case {
    pub folder: &'static str,
    /// Whether no constant was fitted to it and no mechanism was found by it.
    pub blind: bool,
    pub name: String,
    pub real: Value,
    pub simulated: Value,
}

fn read_json(path: impl AsRef<std::path::Path>) -> Option<Value> {
    Some(serde_json::from_str(&std::fs::read_to_string(path).ok()?).unwrap())
}

pub fn cases() -> &'static [Case] {
    static CASES: LazyLock<Vec<Case>> =
        LazyLock::new(|| FOLDERS.into_iter().flat_map(|(folder, _)| read_folder(folder)).collect());
    &CASES
}

pub fn read_folder(folder: &'static str) -> Vec<Case> {
    let root = format!("tests/recordings/{folder}");
    let speed_factor =
        read_json(format!("{root}/batch.json")).map_or(1.0, |batch| batch["speed_factor"].as_f64().unwrap());
    let mut paths = shufflesim_testing::files(&root, "toml");
    paths.sort();
    let case = |path: std::path::PathBuf| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let mut real = read_json(path.with_extension("observed.json")).unwrap();
        real["runtime_s"] = json!(real["runtime_s"].as_f64().unwrap() * speed_factor);
        let scenario = Scenario::parse(&std::fs::read_to_string(&path).unwrap(), &name).unwrap();
        let simulated = match simulate(&scenario, DEFAULT_SEED) {
            Ok(result) => serde_json::to_value(result).unwrap(),
            Err(SimError::Refused(reason)) => {
                json!({ "outcome": "refused", "failure": { "kind": "refused", "message": [reason] } })
            }
            Err(error) => panic!("{name}: {error}"),
        };
        Case { folder, blind: BLIND_FOLDERS.contains(&folder), name, real, simulated }
    };
    paths.into_iter().map(case).collect()
}

/// `success`, `refused` or the kind of failure.
pub fn ending(run: &Value) -> &str {
    run["failure"]["kind"].as_str().unwrap_or("success")
}

pub fn value(run: &Value, field: &str) -> f64 {
    run.get(field).unwrap_or(&run["totals"][field]).as_f64().unwrap_or(0.0)
}

/// A refusal's first sentence, without its figures.
fn reason(run: &Value) -> String {
    let line = run["failure"]["message"][0].as_str().unwrap_or("");
    let text = line.rsplit_once("Exception: ").map_or(line, |split| split.1);
    text.split([';', '!']).next().unwrap_or("").chars().filter(|letter| letter.is_alphabetic()).collect()
}

impl Case {
    pub fn outcome_is_right(&self) -> Option<bool> {
        let same_reason = self.real["outcome"] != "refused" || reason(&self.real) == reason(&self.simulated);
        Some(self.real["outcome"] == self.simulated["outcome"] && same_reason)
    }

    pub fn kind_is_right(&self) -> Option<bool> {
        (self.real["outcome"] == "failed").then(|| ending(&self.real) == ending(&self.simulated))
    }

    pub fn spilling_is_right(&self) -> Option<bool> {
        let spills = |run| value(run, "memory_spill_bytes") > 0.0;
        (self.real["outcome"] == "success")
            .then(|| self.simulated["outcome"] == "success" && spills(&self.real) == spills(&self.simulated))
    }

    /// For a job that really succeeded; a wrong outcome counts as a guess of zero.
    pub fn error(&self, field: &str) -> Option<f64> {
        let truth = value(&self.real, field);
        let guess = if self.simulated["outcome"] == "success" { value(&self.simulated, field) } else { 0.0 };
        (self.real["outcome"] == "success" && (truth > 0.0 || guess > 0.0))
            .then(|| if truth > 0.0 { (guess / truth - 1.0).abs() } else { 1.0 })
    }
}

/// How many are right, of those that the question applies to.
pub fn share_right(cases: &[&Case], question: fn(&Case) -> Option<bool>) -> (usize, usize) {
    let answers: Vec<bool> = cases.iter().filter_map(|case| question(case)).collect();
    (answers.iter().filter(|&&right| right).count(), answers.len())
}

pub fn errors(cases: &[&Case], field: &str) -> Vec<f64> {
    cases.iter().filter_map(|case| case.error(field)).collect()
}

/// Over every job that started, the killed ones too.
pub fn resident_errors(cases: &[&Case]) -> Vec<f64> {
    let started = cases.iter().filter(|case| case.real["outcome"] != "refused");
    started.map(|case| (value(&case.simulated, RESIDENT) / value(&case.real, RESIDENT) - 1.0).abs()).collect()
}

pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = share * (sorted.len() - 1) as f64;
    if share == 0.5 {
        (sorted[place.floor() as usize] + sorted[place.ceil() as usize]) / 2.0
    } else {
        sorted[place.round_ties_even() as usize]
    }
}
