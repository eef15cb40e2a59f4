//! Generated code queues all the rows that one input row gives, unless a sort or aggregate takes them.

use crate::support::{fails, held, passes, run};
use shufflesim_sim::result::FailureKind::HeapOom;

const JOB: &str = "many-matches-for-one-row";
const QUEUE: &str = "the queued output of one row";

/// The heap that the queue takes at its longest: what generated code adds to the peak.
fn queued_bytes(changes: &str) -> f64 {
    let [generated, plain] = [true, false].map(|whole_stage| {
        let changes = format!(
            "spark.executor.memory=40g spark.executor.cores=1 spark.sql.codegen.wholeStage={whole_stage} {changes}"
        );
        let result = run(JOB, &changes);
        result.headroom.iter().find(|room| room.limit == shufflesim_sim::result::Limit::Heap).unwrap().peak_bytes as f64
    });
    generated - plain
}

#[test]
fn the_queue_holds_one_joined_row_for_each_match() {
    // The hot key's million rows, each with its key, both payloads, and its objects in a linked list.
    let expected_bytes = 1e6 * (24.0 + 4000.0 + 40.0 + 80.0);
    for strategy in ["sort_merge", "shuffled_hash", "broadcast"] {
        let bytes = queued_bytes(&format!("step.1.strategy={strategy} spark.driver.memory=4g"));
        assert!((bytes / expected_bytes - 1.0).abs() < 0.05, "{strategy}: {bytes}");
    }
}

#[test]
fn a_join_queues_only_from_the_release_that_generates_its_code() {
    for (join, before, since) in [
        ("step.1.strategy=shuffled_hash", "3.0", "3.1"),
        ("step.1.how=left", "3.1", "3.2"),
        ("step.1.how=full", "3.2", "3.3"),
    ] {
        passes(JOB, &format!("{join} cluster.spark={before}"));
        let result = fails(JOB, &format!("{join} cluster.spark={since}"), HeapOom);
        assert!(held(&result, QUEUE) > 1e9, "{join}");
    }
}
