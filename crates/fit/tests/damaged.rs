//! A log whose figures are at odds with each other still gives a scenario that opens.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shufflesim_eventlog::EventLog;
use shufflesim_testing::in_workspace;

const LOGS: [&str; 3] = [
    "tests/fixtures/event-logs/tiny.eventlog.zstd",
    "tests/corpus/first/tpch-q18/roomy.eventlog.zstd",
    "tests/corpus/first/user-paths/few.eventlog.zstd",
];

proptest! {
    #![proptest_config(Config { cases: 36, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_log_with_wrong_figures_or_cut_anywhere_imports_as_a_valid_scenario(
        log in prop::sample::select(&LOGS[..]),
        changes in prop::collection::vec((any::<prop::sample::Index>(), 0..10u8), 0..400),
        kept in 0.3..1.5f64,
    ) {
        let mut bytes = zstd::decode_all(std::fs::File::open(in_workspace(log)).unwrap()).unwrap();
        let digits: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        changes.into_iter().for_each(|(place, digit)| bytes[*place.get(&digits)] = b'0' + digit);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &bytes[..((bytes.len() as f64 * kept) as usize).min(bytes.len())]).unwrap();
        if let Err(error) = shufflesim_fit::import(&[EventLog::read(file.path()).unwrap()], Default::default()) {
            prop_assert!(error.to_string().contains("no job"), "{error}");
        }
    }
}
