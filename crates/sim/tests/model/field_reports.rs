//! Other people's measurements and failures, whose sources the files in `tests/field-reports`
//! name. With `--nocapture` these tests print the tables of `docs/field-reports.md`.

use crate::support::{MIB, fails, held, largest_read, message, passes, run, scenario};
use shufflesim_sim::result::FailureKind::{ContainerKilled, ExecutionOom, FetchFailed, HeapOom};
use shufflesim_sim::result::Metrics;
use shufflesim_sim::sim::estimate;

/// The first series has 8 GiB of nominal rows, which came to 7.745 GiB; the later ones have 8 GiB.
const FIRST_ROWS: f64 = 33_554_432.0;
const LATER_ROWS: f64 = FIRST_ROWS * 8.0 / 7.745;

fn hot_share(skew: f64) -> f64 {
    (skew - 1.0) / (199.0 + skew)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}

fn lists_at(skew: f64) -> String {
    let parts = [("cold", 1.0 - hot_share(skew)), ("hot", hot_share(skew))];
    let sizes = parts.map(|(name, share)| {
        let (rows, bytes) = (LATER_ROWS * share, 8192.0 * MIB * share);
        format!("source.{name}.rows={rows:.0} source.{name}.bytes={bytes:.0}")
    });
    sizes.join(" ")
}

#[test]
fn report_1_finishes_at_skew_8_and_runs_out_from_16_whenever_it_falls_back() {
    for variant in ["", "variant=early-fallback"] {
        let result = passes("1-collect-list", &format!("{} {variant}", lists_at(8.0)));
        let read_mib = largest_read(&result) / MIB;
        println!("skew 8 {variant}: {} map tasks, hot read {read_mib:.0} MiB", result.stages[0].metrics.tasks);
        assert!((read_mib / 292.8 - 1.0).abs() < 0.1, "{read_mib}");
        // The report has no spill with the early fallback either, where the model has some.
        let spill_mib = result.totals.metrics.disk_spill_bytes as f64 / MIB;
        println!("skew 8 {variant}: spill {spill_mib:.0} MiB");
        assert!(spill_mib == 0.0 || !variant.is_empty());
        for skew in [16.0, 24.0, 32.0] {
            let result = fails("1-collect-list", &format!("{} {variant}", lists_at(skew)), HeapOom);
            println!("skew {skew} {variant}: heap OOM in stage {:?}", result.failure.unwrap().stage);
        }
    }
    fails("1-collect-list", &format!("{} variant=small-splits", lists_at(32.0)), HeapOom);
    passes("1-collect-list", &format!("{} variant=count", lists_at(32.0)));
}

/// Prints a series, as medians of five seeds, and gives the error of each read, peak and spill.
fn series<const N: usize>(variant: &str, rows: f64, skews: [f64; N], reported: [[f64; N]; 3]) -> [Vec<f64>; 3] {
    let runs = skews.map(|skew| {
        let keys = if skew > 1.0 { hot_share(skew) } else { 1e-9 };
        let job = scenario(
            "2-sort-and-window",
            &format!("{variant} source.rows.rows={rows:.0} source.rows.keys.hot.0={keys}"),
        );
        [0, 1, 2, 3, 4].map(|seed| {
            let result = estimate(&job, seed).unwrap();
            assert!(result.failure.is_none());
            let Metrics { max_task_shuffle_read_bytes, max_task_peak_execution_bytes, disk_spill_bytes, .. } =
                result.totals.metrics;
            [max_task_shuffle_read_bytes, max_task_peak_execution_bytes, disk_spill_bytes]
                .map(|bytes| bytes as f64 / MIB)
        })
    });
    println!("{variant} {skews:?}");
    [0, 1, 2].map(|figure| {
        let ours = runs.map(|seeds| median(seeds.iter().map(|run| run[figure]).collect()));
        let pairs = || reported[figure].into_iter().zip(ours);
        let cells: Vec<_> = pairs().map(|(theirs, ours)| format!("{theirs:.0} / {ours:.0}")).collect();
        println!("| {} | {} |", ["Largest read", "Peak execution memory", "Disk spill"][figure], cells.join(" | "));
        let errors = pairs().filter(|&pair| pair != (0.0, 0.0));
        errors.map(|(theirs, ours)| (ours / theirs - 1.0).abs()).collect()
    })
}

#[test]
fn report_2s_tables_are_reproduced_within_the_stated_errors() {
    let (skews, read, peak) = ([8.0, 16.0, 24.0, 32.0], [291.5, 564.6, 818.0, 1053.9], [200.0, 560.0, 712.0, 712.0]);
    let first = [
        [54.0, 70.0, 142.0, 283.0, 547.0, 1022.0, 1798.0],
        [72.0, 96.0, 176.0, 184.0, 544.0, 712.0, 712.0],
        [0.0, 0.0, 137.0, 137.0, 137.0, 687.0, 1238.0],
    ];
    let all = [
        series("", FIRST_ROWS, [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0], first),
        series("", LATER_ROWS, skews, [read, peak, [136.5, 136.5, 687.2, 689.4]]),
        series("variant=window", LATER_ROWS, skews, [read, peak, [136.5, 463.8, 1293.0, 1529.3]]),
    ];
    // The bounds are the measured errors, rounded up. At skew 4 the model is on the edge of its
    // first spill, so one spill may be missed altogether.
    for (figure, median_bound, worst_bound, misses) in [(0, 0.10, 0.15, 0), (1, 0.05, 0.20, 0), (2, 0.10, 0.35, 1)] {
        let mut errors: Vec<f64> = all.iter().flat_map(|series| series[figure].clone()).collect();
        errors.sort_by(|a, b| b.total_cmp(a));
        let (worst, median) = (errors[misses], median(errors.clone()));
        println!("median error {median:.3}, worst {:.3?}", &errors[..2]);
        assert!(median <= median_bound && worst <= worst_bound, "figure {figure}: {errors:?}");
    }
}

#[test]
fn report_3s_kill_during_the_write_becomes_a_heap_oom_when_heap_moves_to_overhead() {
    let killed = fails("3-kill-then-heap-oom", "", ContainerKilled);
    assert!(message(&killed).contains("of 33 GB physical memory used"));
    assert_eq!(killed.failure.unwrap().stage, Some(2));
    fails("3-kill-then-heap-oom", "variant=more-overhead", HeapOom);
    passes("3-kill-then-heap-oom", "variant=more-partitions");
}

#[test]
fn report_4s_block_is_too_large_a_frame_unless_it_is_fetched_to_disk() {
    assert!(message(&fails("4-block-over-2-gib", "", FetchFailed)).contains("Too large frame"));
    assert!(passes("4-block-over-2-gib", "variant=fetch-to-disk").totals.metrics.remote_bytes_read_to_disk > 0);
    passes("4-block-over-2-gib", "variant=no-skew");
}

#[test]
fn report_6s_hash_join_is_refused_a_gib_and_a_sort_merge_join_passes() {
    let text = message(&fails("6-hash-join", "", ExecutionOom));
    assert!(text.contains("Can't acquire 1073741824 bytes memory to build hash relation"), "{text}");
    passes("6-hash-join", "variant=sort-merge");
}

#[test]
fn report_7s_680_readers_take_2_gb_and_fewer_files_pass() {
    let readers_mib = held(&fails("7-spill-files", "", HeapOom), "spill file readers") / MIB;
    assert!((2.9..3.2).contains(&(readers_mib / 680.0)), "{readers_mib}");
    passes("7-spill-files", "variant=fewer-files");
}

#[test]
fn report_8s_worker_outgrows_the_container_unless_it_spills() {
    let killed = fails("8-python-group", "", ContainerKilled);
    assert_eq!(killed.failure.unwrap().holders[0].who, "Python");
    let peak_mib = |changes| run("8-python-group", changes).totals.peak_executor_rss_bytes as f64 / MIB;
    let (whole, spilling) = (peak_mib("cluster.enforcement=none"), peak_mib("variant=spilling"));
    println!("container: {whole:.0} MiB without spilling, {spilling:.0} MiB with");
    assert!((5000.0..8000.0).contains(&whole), "{whole}");
    assert!(passes("8-python-group", "variant=spilling").totals.metrics.disk_spill_bytes > 0);
}
