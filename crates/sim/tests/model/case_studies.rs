//! Case studies 2 to 6 do what their comments say.

use crate::support::{MIB, fails, held, largest_read, noted, passes, run, try_run};
use shufflesim_sim::result::FailureKind::{DriverOom, HeapOom};
use shufflesim_sim::result::Limit;
use shufflesim_sim::sim::SimError;

const KRYO: &str = "spark.serializer=org.apache.spark.serializer.KryoSerializer";
const LOGS: &str = "case-2-log-analysis";
const MERCHANT: &str = "case-3-big-merchant";
const SMALL: &str = "case-4-small-cluster";
const DRIVER: &str = "case-6-driver";

#[test]
fn in_case_2_the_large_rows_kill_and_the_hot_key_only_slows() {
    let before = fails(LOGS, "", HeapOom);
    assert!(held(&before, "spill file readers") > 3000.0 * MIB);
    let [filtered, bigger, salted, after] =
        ["filtered", "more-hardware", "salted", "after"].map(|name| passes(LOGS, &format!("variant={name}")));
    for slow in [&filtered, &bigger] {
        let metrics = &slow.totals.metrics;
        assert!(metrics.max_task_time_s > 0.6 * slow.runtime_s);
        assert!(metrics.gc_time_s < 0.1 * metrics.task_time_s);
    }
    assert!(salted.runtime_s < 0.6 * filtered.runtime_s);
    assert!(after.runtime_s < salted.runtime_s && noted(&after, "AQE split"));
    assert_eq!(largest_read(&run(LOGS, "variant=aqe")), largest_read(&filtered));
    assert_eq!(run(LOGS, &format!("variant=filtered {KRYO}")).runtime_s, filtered.runtime_s);
}

#[test]
fn in_case_3_only_salt_or_a_far_larger_heap_saves_the_list() {
    assert_eq!(fails(MERCHANT, "", HeapOom).stages[1].metrics.tasks, 199);
    for name in ["more-partitions", "fewer-cores", "more-memory", "aqe"] {
        fails(MERCHANT, &format!("variant={name}"), HeapOom);
    }
    for name in ["after", "much-more-memory", "summed"] {
        passes(MERCHANT, &format!("variant={name}"));
    }
    let window = passes(MERCHANT, "variant=window");
    let last = &window.stages[1].metrics;
    assert!(last.disk_spill_bytes > 0 && last.max_task_time_s > 50.0 * last.median_task_time_s);
}

#[test]
fn in_case_4_off_heap_memory_costs_half_the_executors_and_half_of_each_share() {
    let [before, after, old] = ["", "variant=after", "variant=spark-2.4"].map(|changes| passes(SMALL, changes));
    assert_eq!([&before, &after, &old].map(|result| result.totals.executors), [3, 6, 6]);
    assert!(after.runtime_s < 0.9 * before.runtime_s);
    let [less, more] = [&before, &after].map(|result| result.stages[2].task_peak_execution_bytes.median / MIB);
    assert!(less < 750.0 && more > 1200.0, "{less} {more}");
    let spill = |changes| run(SMALL, changes).totals.metrics.disk_spill_bytes;
    assert!(spill("") > 0 && spill("") == spill("spark.memory.fraction=0.6"));
    assert!(matches!(try_run(SMALL, "variant=sibling"), Err(SimError::Refused(_))));
}

#[test]
fn in_case_6_the_driver_dies_below_its_result_limit() {
    for changes in ["", "variant=no-result-limit", "variant=broadcast"] {
        let result = fails(DRIVER, changes, DriverOom);
        let mut others = result.headroom.iter().filter(|headroom| headroom.limit != Limit::DriverHeap);
        assert!(others.all(|headroom| headroom.free_share > 0.3), "{changes}");
    }
    passes(DRIVER, "variant=after");
    passes(DRIVER, "variant=bigger-driver");
    assert!(noted(&passes(DRIVER, "variant=broadcast-after"), "sort-merge"));
}
