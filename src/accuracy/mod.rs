//! The simulator against the stored recordings of real Spark: the targets that it must meet, and
//! the figures that the manual publishes. Errors are defined as in `tests/lab/score`.

mod cases;
mod page;
mod plot;

use cases::{Case, FIGURES, Figure, cases, errors, quantile, share_right};
use shufflesim_testing::{assert_file_is_current, assert_page_is_current};

fn in_folders(folders: &[&str]) -> Vec<&'static Case> {
    cases().iter().filter(|case| folders.contains(&case.folder)).collect()
}

fn assert_share(what: &str, (right, all): (usize, usize), target: f64) {
    assert!(all > 0 && right as f64 >= target * all as f64, "{what}: {right} of {all} right");
}

#[test]
fn the_standalone_recordings_meet_every_target() {
    let cases = in_folders(&["standalone"]);
    assert_eq!(cases.len(), 65);
    assert_share("outcome", share_right(&cases, Case::outcome_is_right), 0.95);
    assert_share("kind", share_right(&cases, Case::kind_is_right), 0.90);
    assert_share("spills or not", share_right(&cases, Case::spilling_is_right), 0.92);
    for Figure { field, targets, .. } in FIGURES {
        let errors = errors(&cases, field);
        let got = [0.5, 0.9].map(|share| quantile(&errors, share));
        assert!(got[0] <= targets[0] && got[1] <= targets[1], "{field}: {got:?}");
    }
}

#[test]
fn kills_are_predicted_on_the_held_out_third_and_on_the_whole() {
    for folders in [&["yarn-held-out"][..], &["yarn", "yarn-held-out", "yarn-fresh"]] {
        let cases = in_folders(folders);
        assert_share("outcome", share_right(&cases, Case::outcome_is_right), 0.9);
        assert_share("kind", share_right(&cases, Case::kind_is_right), 0.9);
        assert!(quantile(&cases::resident_errors(&cases), 0.5) <= 0.1, "{folders:?}");
    }
}

#[test]
fn the_other_steps_end_as_they_really_did() {
    let cases = in_folders(&["steps"]);
    assert_share("outcome", share_right(&cases, Case::outcome_is_right), 0.95);
    assert!(quantile(&errors(&cases, "memory_spill_bytes"), 0.5) <= 0.1);
}

#[test]
fn no_choice_of_tune_that_really_failed_is_called_safe() {
    let tuned = cases::read_folder("tuned");
    let failed: Vec<&Case> = tuned.iter().filter(|case| case.real["outcome"] == "failed").collect();
    assert!(!failed.is_empty());
    for Case { name, simulated, .. } in failed {
        assert!(simulated["outcome"] == "failed" || simulated["marginal"][0] == "heap", "{name}");
    }
}

#[test]
fn generated_codes_queue_fills_the_heap_where_it_really_did() {
    assert_share("outcome", share_right(&in_folders(&["fan-out"]), Case::outcome_is_right), 1.0);
}

#[test]
fn the_accuracy_reference_is_current() {
    assert_page_is_current("docs/accuracy.md", &page::results());
    assert_file_is_current("docs/accuracy.json", &page::summary_json());
    let chart = plot::predicted_against_real();
    chart.assert_legible();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write("docs/accuracy.png", chart.png(&crate::chart::Fonts::default()).unwrap().bytes).unwrap();
    }
}

#[test]
fn the_profile_reference_is_current() {
    let schema = serde_json::to_value(schemars::schema_for!(crate::scenario::Profile)).unwrap();
    let mut table = String::from("\n| Constant | Value | Meaning |\n| --- | --- | --- |\n");
    for (name, field) in schema["properties"].as_object().unwrap() {
        let (value, meaning) = (field["default"].as_f64().unwrap(), field["description"].as_str().unwrap());
        table += &format!("| `{name}` | {value} | {meaning} |\n");
    }
    assert_page_is_current("docs/model.md", &table);
}
