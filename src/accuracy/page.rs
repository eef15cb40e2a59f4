//! The tables of `docs/accuracy.md`.

use super::cases::{
    Case, FIGURES, FOLDERS, MISSED_WHEN_BLIND, RESIDENT, cases, ending, errors, quantile, resident_errors, share_right,
};
use super::in_folders;
use std::collections::BTreeSet;

fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = vec!["---".to_owned(); header.len()];
    [header, rule].into_iter().chain(rows).map(line).collect()
}

fn row(first: &str, rest: impl IntoIterator<Item = String>) -> Vec<String> {
    std::iter::once(first.to_owned()).chain(rest).collect()
}

fn spread(errors: &[f64]) -> String {
    [0.5, 0.9, 1.0].map(|share| format!("{:.0}", 100.0 * quantile(errors, share))).join(" / ")
}

fn count((right, all): (usize, usize)) -> String {
    format!("{right} of {all}")
}

fn by_folder() -> String {
    let sets = FOLDERS.map(|(folder, _)| in_folders(&[folder]));
    let header = row(
        "",
        FOLDERS.map(|(folder, fitted)| format!("`{folder}`, {}", if fitted { "fitted" } else { "**not fitted**" })),
    );
    let questions = [
        ("Outcome right", Case::outcome_is_right as fn(&Case) -> Option<bool>),
        ("Kind of failure right", Case::kind_is_right),
        ("Spills or not, right", Case::spilling_is_right),
    ];
    let shares =
        questions.map(|(label, question)| row(label, sets.iter().map(|set| count(share_right(set, question)))));
    let figures = FIGURES.map(|figure| row(figure.label, sets.iter().map(|set| spread(&errors(set, figure.field)))));
    table(header, shares.into_iter().chain(figures))
}

fn yarn() -> String {
    let sets = [
        ("Held-out third", &["yarn-held-out"][..]),
        ("Fresh", &["yarn-fresh"]),
        ("All", &["yarn", "yarn-held-out", "yarn-fresh"]),
    ];
    let header =
        row("", ["Outcome right", "Kind right", "Peak resident memory, killed jobs included"].map(String::from));
    let line = |(label, folders)| {
        let set = in_folders(folders);
        row(
            label,
            [
                count(share_right(&set, Case::outcome_is_right)),
                count(share_right(&set, Case::kind_is_right)),
                spread(&resident_errors(&set)),
            ],
        )
    };
    table(header, sets.into_iter().map(line))
}

fn confusion() -> String {
    let kinds: BTreeSet<&str> = cases().iter().flat_map(|case| [ending(&case.real), ending(&case.simulated)]).collect();
    let cell = |real: &str, simulated: &str| match cases()
        .iter()
        .filter(|case| (ending(&case.real), ending(&case.simulated)) == (real, simulated))
        .count()
    {
        0 => String::new(),
        count => count.to_string(),
    };
    let rows = kinds.iter().map(|real| row(real, kinds.iter().map(|simulated| cell(real, simulated))));
    table(row("Real \\ simulated", kinds.iter().map(|kind| (*kind).to_owned())), rows)
}

fn misses() -> String {
    let miss = |case: &Case| {
        let what = if ending(&case.real) != ending(&case.simulated) {
            let marginal = case.simulated["marginal"].as_array().is_some_and(|limits| !limits.is_empty());
            format!(
                "really {}, simulated as {}{}",
                ending(&case.real),
                ending(&case.simulated),
                if marginal { " (marginal)" } else { "" }
            )
        } else if case.spilling_is_right() == Some(false) {
            "wrong on whether it spills".into()
        } else {
            let far = FIGURES
                .iter()
                .filter_map(|figure| Some((figure, case.error(figure.field).filter(|&error| error > 0.45)?)));
            far.map(|(figure, error)| format!("{} {:.0}%", figure.label.to_lowercase(), 100.0 * error))
                .collect::<Vec<_>>()
                .join(", ")
        };
        (!what.is_empty()).then(|| vec![format!("`{}/{}`", case.folder, case.name), what])
    };
    table(row("Recording", ["Miss".to_owned()]), cases().iter().filter_map(miss))
}

pub fn results() -> String {
    format!(
        "\nErrors are in percent, as median / 90th percentile / worst, over the jobs that really succeeded.\n\n{}\n\
         ### Container kills\n\n{}\n### Confusion matrix\n\nAll {} recordings.\n\n{}\n\
         ### Known misses\n\nEvery wrong answer, and every error above 45%.\n\n{}",
        by_folder(),
        yarn(),
        cases().len(),
        confusion(),
        misses()
    )
}

/// What reports quote: only the recordings that the model was not built on.
pub fn summary_json() -> String {
    let unseen: Vec<&Case> = cases().iter().filter(|case| case.blind).collect();
    let median = |field| (quantile(&errors(&unseen, field), 0.5) * 100.0).round() / 100.0;
    let is_right = |case: &&&Case| case.outcome_is_right() == Some(true) && !MISSED_WHEN_BLIND.contains(&&*case.name);
    let summary = serde_json::json!({
        "recordings": unseen.len(),
        "outcomes_right": unseen.iter().filter(is_right).count(),
        "median_error": { "memory_spill_bytes": median("memory_spill_bytes"), RESIDENT: median(RESIDENT), "runtime_s": median("runtime_s") },
    });
    format!("{summary:#}\n")
}
