//! The tables of `docs/accuracy.md`.

use crate::score::advice::Trials;
use crate::score::corpus::{self, ForecastTally, Pair, numbered};
use crate::score::scenarios::{FIGURES, ScoredRecording, cases, ending, errors, share_right};
use crate::score::{deaths, kinds, large_heaps, quantile, read_json, runtime, table};
use shufflesim_model::words::percent;
use shufflesim_testing::in_workspace;

const LEAST_LISTED_ERROR: f64 = 0.75;

fn blind_pairs() -> Vec<Pair> {
    numbered("blind", "").iter().flat_map(|batch| corpus::first_tries(batch)).collect()
}

fn fitted() -> String {
    let pairs = corpus::today();
    let depending = pairs.iter().filter(|pair| pair.guess["depends"] == true).count();
    format!(
        "{}{} of the verdicts are \"depends\", and {:.1}% of the task time is in stages with an opaque operator.\n",
        corpus::summary(pairs),
        percent(depending as f64 / pairs.len() as f64),
        100.0 * corpus::opaque_share(pairs)
    )
}

/// Only the latest batch of each kind ran with Spark's default logging and retries.
fn latest_trials(name: &str) -> Trials {
    let files = numbered(&format!("advice/{name}"), ".jsonl");
    Trials::read(&files[files.len() - 1..])
}

fn cures() -> String {
    let trials = latest_trials("cures");
    format!("{}\n{}\n", table(&Trials::CURE_COLUMNS, [trials.cures()]), trials.odds())
}

fn on_yarn(pairs: &[Pair]) -> String {
    let is_on_yarn = |pair: &&Pair| !pair.is_replay() && pair.real["cluster"]["manager"] == "yarn";
    let forecasts = Vec::from_iter(pairs.iter().filter(is_on_yarn));
    let [ours, baseline] = [false, true].map(|unchanged| ForecastTally::of(&forecasts, unchanged));
    format!(
        "Of the blind forecasts of batch jobs, {} were on YARN, and {} had the right outcome ({}). Of their {} real failures, {} were called safe.\n",
        forecasts.len(),
        ours.right,
        baseline.right,
        ours.failures,
        ours.called_safe
    )
}

/// Today's model on every recording of a scenario, and its misses.
pub fn scenarios() -> String {
    let all = Vec::from_iter(cases());
    let count = |question| {
        let (right, all) = share_right(&all, question);
        format!("{right} of {all}")
    };
    let error = |field| [0.5, 0.9, 1.0].map(|share| percent(quantile(&errors(&all, field), share)));
    let rows = FIGURES.map(|figure| [&[figure.label.to_owned()][..], &error(figure.field)].concat());
    let miss = |case: &ScoredRecording| {
        let far = FIGURES
            .iter()
            .filter_map(|figure| Some((figure, case.error(figure.field).filter(|&error| error > LEAST_LISTED_ERROR)?)));
        let what = match () {
            () if ending(&case.real) != ending(&case.simulated) => {
                format!("{}, not {}", ending(&case.simulated), ending(&case.real))
            }
            () if case.spilling_is_right() == Some(false) => "whether it spills".into(),
            () => Vec::from_iter(
                far.map(|(figure, error)| format!("{} by {}", figure.label.to_lowercase(), percent(error))),
            )
            .join(", "),
        };
        (!what.is_empty()).then(|| vec![format!("`{}/{}`", case.folder, case.name), what])
    };
    format!(
        "The outcome is right in {} recordings, the kind of failure in {}, and whether the job spills in {}.\n\n{}\n{}",
        count(ScoredRecording::outcome_is_right),
        count(ScoredRecording::kind_is_right),
        count(ScoredRecording::spilling_is_right),
        table(&["Error", "Median", "90th percentile", "Worst"], rows),
        table(
            &[&format!("Wrong, or off by over {}", percent(LEAST_LISTED_ERROR)), "In what"],
            cases().iter().filter_map(miss)
        ),
    )
}

fn named(name: &str, row: Vec<String>) -> Vec<String> {
    [vec![name.into()], row].concat()
}

fn runtimes() -> String {
    let batches = numbered("timed", "");
    let today = Vec::from_iter(batches.iter().flat_map(|batch| corpus::every_pair(batch)));
    let blind = Vec::from_iter(batches.iter().flat_map(|batch| corpus::first_tries(batch)));
    let rows = [
        named("Blind", runtime::forecasts(&blind)),
        named("Fitted, from every log", runtime::forecasts(&today)),
        named("Spark against itself", runtime::spark_against_itself(&today)),
    ];
    table(&[&[""][..], &runtime::COLUMNS].concat(), rows)
}

fn large_heaps() -> String {
    let rows = [("Blind", large_heaps::first_tries()), ("Fitted", large_heaps::today())];
    table(&[&[""][..], &large_heaps::COLUMNS].concat(), rows.map(|(name, cases)| named(name, large_heaps::row(&cases))))
}

/// One for each mark of the page, in its order.
pub fn sections() -> [String; 13] {
    let blind = blind_pairs();
    [
        corpus::summary(&blind),
        fitted(),
        cures(),
        deaths::summary(&deaths::measured()),
        format!("{}\n", latest_trials("savings").savings()),
        format!("{}\n", latest_trials("growth").growths()),
        runtimes(),
        kinds::blind(),
        kinds::fitted(),
        format!("{}\n", Trials::read(&numbered("advice/sizes", ".jsonl")).sizes()),
        on_yarn(&blind),
        scenarios(),
        large_heaps(),
    ]
    .map(|text| format!("\n{text}"))
}

/// The first tries that reports quote. None is recomputed with today's model.
pub fn for_reports() -> String {
    let pairs = blind_pairs();
    let forecasts = Vec::from_iter(pairs.iter().filter(|pair| !pair.is_replay()));
    let ForecastTally { right, failures, called_safe, .. } = ForecastTally::of(&forecasts, false);
    let summary = serde_json::json!({
        "scenarios": read_json(in_workspace("tests/recordings/first-tries.json")),
        "ordinary_jobs": { "forecasts": forecasts.len(), "outcomes_right": right, "failures": failures, "failures_called_safe": called_safe },
    });
    format!("{summary:#}\n")
}
