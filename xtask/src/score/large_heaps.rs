//! The first tries at runs with heaps of 6g to 16g, and today's model on the same runs.

use super::scenarios::{ScoredRecording, ending, errors, read_folder};
use super::{quantile, read_lines};
use shufflesim_model::words::percent;
use shufflesim_testing::in_workspace;

pub const COLUMNS: [&str; 4] = ["Outcomes right", "Whether it spills", "Median error of spill", "Of resident memory"];

pub fn today() -> Vec<ScoredRecording> {
    read_folder("large-heaps")
}

pub fn first_tries() -> Vec<ScoredRecording> {
    let stored = read_lines(&in_workspace("tests/recordings/large-heaps/forecasts.jsonl"));
    let first_try = |case: ScoredRecording| {
        let simulated = stored.iter().find(|line| line["name"] == case.name).expect("a stored forecast").clone();
        ScoredRecording { simulated, ..case }
    };
    today().into_iter().map(first_try).collect()
}

pub fn row(cases: &[ScoredRecording]) -> Vec<String> {
    let right = cases.iter().filter(|case| ending(&case.real) == ending(&case.simulated)).count();
    let spilling = Vec::from_iter(cases.iter().filter_map(ScoredRecording::spilling_is_right));
    let error = |field| percent(quantile(&errors(&Vec::from_iter(cases), field), 0.5));
    vec![
        format!("{right} of {}", cases.len()),
        format!("{} of {}", spilling.iter().filter(|&&is_right| is_right).count(), spilling.len()),
        error("memory_spill_bytes"),
        error("peak_executor_rss_bytes"),
    ]
}
