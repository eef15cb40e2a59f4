use super::*;

#[test]
fn every_recorded_scenario_is_read_and_written_back() {
    for entry in std::fs::read_dir("tests/recordings/standalone").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|e| e == "toml") {
            let text = std::fs::read_to_string(&path).unwrap();
            let scenario = Scenario::parse(&text, "a.toml").unwrap();
            assert_eq!(scenario.to_toml(), text);
            let changed = scenario
                .with(&[
                    ("spark.executor.memory", "3g"),
                    ("source.1.rows", "5m"),
                    ("cluster.java", "11"),
                ])
                .unwrap();
            let again = Scenario::parse(&changed.to_toml(), "b.toml").unwrap();
            assert_eq!(
                crate::layout::Layout::unchecked(&again).jvm.heap_bytes,
                3 << 30
            );
            assert_eq!((again.sources[0].rows, again.cluster.java), (5_000_000, 11));
        }
    }
}
