//! Files that earlier releases wrote keep opening, and keep their meaning.

use shufflesim_scenario::Scenario;
use shufflesim_sim::sim::DEFAULT_SEED;
use shufflesim_study::simulate;
use shufflesim_testing::{files, read};

/// Beside each scenario lie the figures that the release which imported it gave.
#[test]
fn imported_scenarios_of_format_1_run_as_they_did() {
    let paths = files("tests/fixtures/scenarios/format-1", "toml");
    assert!(paths.len() >= 4);
    for path in paths {
        let scenario = Scenario::parse(&read(&path), "stored").unwrap();
        let before: serde_json::Value = serde_json::from_str(&read(path.with_extension("json"))).unwrap();
        for (variant, figures) in before.as_object().unwrap() {
            let now =
                serde_json::to_value(simulate(&scenario.variant(variant).unwrap(), DEFAULT_SEED).unwrap()).unwrap();
            assert_eq!(now["failure"]["kind"], figures["kind"], "{path:?}");
            for name in ["tasks", "shuffle_write_bytes", "memory_spill_bytes"] {
                let [now, before] = [&now["totals"][name], &figures[name]].map(|figure| figure.as_f64().unwrap());
                assert!(
                    (now - before).abs() <= 0.02 * before,
                    "{path:?} {variant}: {name} went from {before} to {now}"
                );
            }
        }
    }
}
