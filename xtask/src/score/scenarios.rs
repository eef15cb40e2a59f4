//! Each recording beside its simulation, and how the two are compared.

use super::{quantile, read_json};
use serde_json::{Value, json};
use shufflesim::{DEFAULT_SEED, Scenario, SimError, simulate};
use std::sync::LazyLock;

/// Each folder, and whether it was recorded after the constants were fitted.
pub const FOLDERS: [(&str, bool); 7] = [
    ("standalone", false),
    ("steps", false),
    ("yarn", false),
    ("yarn-held-out", false),
    ("out-of-sample", true),
    ("yarn-fresh", true),
    ("fan-out", true),
];

pub struct ScoredFigure {
    pub field: &'static str,
    pub label: &'static str,
    /// The highest median and 90th-percentile errors allowed.
    pub targets: [f64; 2],
}

const fn figure(field: &'static str, label: &'static str, targets: [f64; 2]) -> ScoredFigure {
    ScoredFigure { field, label, targets }
}

pub const RESIDENT: &str = "peak_executor_rss_bytes";
pub const FIGURES: [ScoredFigure; 7] = [
    figure("shuffle_write_bytes", "Bytes shuffled", [0.05, 0.15]),
    figure("max_task_shuffle_read_bytes", "Largest read", [0.10, 0.30]),
    figure("memory_spill_bytes", "Memory spill", [0.10, 0.35]),
    figure("disk_spill_bytes", "Disk spill", [0.10, 0.35]),
    figure("max_task_peak_execution_bytes", "Peak execution memory", [0.10, 0.40]),
    figure(RESIDENT, "Peak resident memory", [0.10, 0.25]),
    figure("runtime_s", "Runtime", [0.15, 0.35]),
];

pub struct ScoredRecording {
    pub folder: &'static str,
    pub is_after_the_fit: bool,
    pub name: String,
    pub real: Value,
    pub simulated: Value,
}

pub fn cases() -> &'static [ScoredRecording] {
    static CASES: LazyLock<Vec<ScoredRecording>> =
        LazyLock::new(|| FOLDERS.into_iter().flat_map(|(folder, _)| read_folder(folder)).collect());
    &CASES
}

pub fn read_folder(folder: &'static str) -> Vec<ScoredRecording> {
    let root = format!("tests/recordings/{folder}");
    let speed_factor = read_json(shufflesim_testing::in_workspace(format!("{root}/batch.json")))
        .map_or(1.0, |batch| batch["speed_factor"].as_f64().unwrap());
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
        ScoredRecording { folder, is_after_the_fit: FOLDERS.contains(&(folder, true)), name, real, simulated }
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

impl ScoredRecording {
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
pub fn share_right(cases: &[&ScoredRecording], question: fn(&ScoredRecording) -> Option<bool>) -> (usize, usize) {
    let answers: Vec<bool> = cases.iter().filter_map(|case| question(case)).collect();
    (answers.iter().filter(|&&right| right).count(), answers.len())
}

pub fn errors(cases: &[&ScoredRecording], field: &str) -> Vec<f64> {
    cases.iter().filter_map(|case| case.error(field)).collect()
}

/// Over every job that started, the killed ones too.
pub fn resident_errors(cases: &[&ScoredRecording]) -> Vec<f64> {
    let started = cases.iter().filter(|case| case.real["outcome"] != "refused");
    started.map(|case| (value(&case.simulated, RESIDENT) / value(&case.real, RESIDENT) - 1.0).abs()).collect()
}

pub fn in_folders(folders: &[&str]) -> Vec<&'static ScoredRecording> {
    cases().iter().filter(|case| folders.contains(&case.folder)).collect()
}

/// The targets that today's model misses.
pub fn missed_targets() -> Vec<String> {
    let mut missed = Vec::new();
    let mut share = |what: &str, folders: &[&str], question, target: f64| {
        let (right, all) = share_right(&in_folders(folders), question);
        missed.extend(
            (all == 0 || (right as f64) < target * all as f64)
                .then(|| format!("{what} in {folders:?}: {right} of {all}")),
        );
    };
    let on_yarn = [&["yarn-held-out"][..], &["yarn", "yarn-held-out", "yarn-fresh"]];
    share("outcome", &["standalone"], ScoredRecording::outcome_is_right as fn(&ScoredRecording) -> Option<bool>, 0.95);
    share("kind", &["standalone"], ScoredRecording::kind_is_right, 0.90);
    share("spills or not", &["standalone"], ScoredRecording::spilling_is_right, 0.92);
    for folders in on_yarn {
        share("outcome", folders, ScoredRecording::outcome_is_right, 0.9);
        share("kind", folders, ScoredRecording::kind_is_right, 0.9);
    }
    let mut error = |what: &str, errors: &[f64], share: f64, target: f64| {
        let found = quantile(errors, share);
        missed.extend((found > target).then(|| format!("{what}: an error of {found:.2} at the quantile {share}")));
    };
    for ScoredFigure { field, targets, .. } in FIGURES {
        let errors = errors(&in_folders(&["standalone"]), field);
        error(field, &errors, 0.5, targets[0]);
        error(field, &errors, 0.9, targets[1]);
    }
    on_yarn
        .iter()
        .for_each(|folders| error("resident memory on YARN", &resident_errors(&in_folders(folders)), 0.5, 0.1));
    error("spill of the other steps", &errors(&in_folders(&["steps"]), "memory_spill_bytes"), 0.5, 0.1);
    missed
}
