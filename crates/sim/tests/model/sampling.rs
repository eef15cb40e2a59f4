//! A large cluster by a sample of its executors, against the whole.

use shufflesim_scenario::Scenario;
use shufflesim_sim::sim::estimate;

#[test]
fn a_sample_of_a_large_cluster_ends_as_the_whole_does_at_nearly_its_cost() {
    let job = Scenario::parse(include_str!("../../../../tests/fixtures/advice/two-terabytes.toml"), "job").unwrap();
    let job = job.with(&[("growth.factor", "0.25"), ("spark.task.maxFailures", "1")]).unwrap();
    for (heap, hot, fails) in [("8g", "0.2", true), ("8g", "0.0001", false), ("40g", "0.001", false)] {
        let job = job
            .with(&[
                ("spark.executor.memory", heap),
                ("step.18.keys.hot.0", hot),
                ("spark.executor.memoryOverhead", "4g"),
            ])
            .unwrap();
        let [whole, sample] = [false, true].map(|is_sampled| estimate(&job.sampled(is_sampled), 0).unwrap());
        let [real, guess] =
            [&whole, &sample].map(|run| run.failure.as_ref().map(|failure| (failure.kind, failure.stage)));
        assert_eq!((guess, real.is_some()), (real, fails), "{heap} {hot}");
        if !fails {
            assert_eq!(
                [sample.totals.metrics.tasks, sample.totals.executors.into()],
                [whole.totals.metrics.tasks, whole.totals.executors.into()]
            );
            let ratio = sample.cost.gb_hours / whole.cost.gb_hours;
            assert!(ratio != 1.0 && (0.85..1.15).contains(&ratio), "{heap} {hot}: {ratio}");
        }
    }
}
