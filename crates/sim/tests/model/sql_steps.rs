//! The steps that import writes, as a person would write them.

use crate::support::MIB;
use shufflesim_scenario::Scenario;
use shufflesim_sim::result::{FailureKind, RunResult};
use shufflesim_sim::sim::{DEFAULT_SEED, estimate};

const SOURCES: &str = "
[conf]
'spark.executor.memory' = '2g'
'spark.executor.cores' = 2
'spark.sql.adaptive.enabled' = false
'spark.sql.shuffle.partitions' = 8
[[source]]
name = 'events'
rows = 4_000_000
payload_bytes = 96
partitions = 4
keys = { count = 100_000, hot = [0.25] }
[[source]]
name = 'users'
rows = 50_001
payload_bytes = 400
partitions = 3
";

/// Steps are parted by `;`, and their keys by `,` before a space.
fn scenario(steps: &str, more: &str) -> Scenario {
    let steps: String =
        steps.split(';').map(|step| format!("[[step]]\n{}\n", step.trim().replace(", ", "\n"))).collect();
    Scenario::parse(&format!("{SOURCES}{steps}{more}"), "job").unwrap()
}

fn run(steps: &str, changes: &[(&str, &str)]) -> RunResult {
    estimate(&scenario(steps, "").with(changes).unwrap(), DEFAULT_SEED).unwrap()
}

/// The rows that these steps give.
fn rows(steps: &str) -> f64 {
    let result = run(&format!("{steps}; op = 'round_robin', partitions = 2"), &[]);
    result.stages[result.stages.len() - 2].metrics.shuffle_write_records as f64
}

fn held_mib(result: &RunResult) -> f64 {
    result.totals.metrics.max_task_held_bytes as f64 / MIB
}

#[test]
fn semi_and_anti_joins_split_the_left_side_between_them() {
    let [semi, anti, existence] =
        ["semi", "anti", "existence"].map(|how| rows(&format!("op = 'join', with = 'users', how = '{how}'")));
    // Users has the hot key and half of the others.
    assert!((semi - 2.5e6).abs() < 1e3 && (anti - 1.5e6).abs() < 1e3 && existence == 4e6, "{semi} {anti} {existence}");
}

#[test]
fn a_cartesian_product_has_a_task_for_each_pair_and_a_nested_loop_broadcasts() {
    let product = run("op = 'join', with = 'users', strategy = 'cartesian', emits = 0.5", &[]);
    assert_eq!((product.stages.len(), product.totals.metrics.tasks), (1, 12));
    let looped = run("op = 'join', with = 'users', strategy = 'nested_loop', emits = 0.5", &[]);
    assert_eq!((looped.totals.metrics.tasks, looped.totals.metrics.shuffle_write_bytes), (7, 0));
    assert_eq!(rows("op = 'join', with = 'users', strategy = 'cartesian', emits = 0.5"), 2e6);
}

#[test]
fn rows_that_are_together_by_some_columns_are_together_by_more() {
    let stages =
        |by: &str| run(&format!("op = 'exchange', by = ['user']; op = 'aggregate', by = {by}"), &[]).stages.len();
    assert_eq!([stages("['user','day']"), stages("['day']"), stages("[]")], [2, 3, 3]);
}

#[test]
fn an_exchange_that_two_joins_read_is_written_once() {
    let join = "op = 'join', with = 'people', strategy = 'sort_merge'";
    let twice =
        run(&format!("op = 'exchange', name = 'people', input = 'users'; {join}, input = 'events'; {join}"), &[]);
    assert_eq!(twice.totals.metrics.shuffle_write_records, 4_050_001);
}

#[test]
fn smaller_splits_leave_more_of_a_partial_aggregate_unless_keys_lie_in_runs() {
    let shuffled = |keys: &str, splits| {
        let steps = format!("op = 'aggregate', by = ['k'], keys = {keys}");
        run(&steps, &[("source.events.partitions", splits)]).totals.metrics.shuffle_write_records as f64
    };
    assert!(shuffled("{count=100000}", "64") > 7.0 * shuffled("{count=100000}", "4"));
    assert_eq!(shuffled("{run=40}", "64"), shuffled("{run=40}", "4"));
}

#[test]
fn a_set_holds_less_than_a_list_and_a_sum_holds_no_group() {
    let held =
        |more: &str| held_mib(&run(&format!("op = 'aggregate', by = [], {more}"), &[("spark.executor.memory", "8g")]));
    let (list, set) = (held("function = 'collect_list'"), held("function = 'collect_set', gathers = 0.1"));
    assert!(list > 4e6 * 96.0 / MIB && set < list / 5.0 && held("using = 'sort'") < 5.0, "{list} {set}");
    let percentile = run("op = 'aggregate', by = [], function = 'percentile', gathers = 20", &[]);
    assert_eq!(percentile.failure.map(|failure| failure.kind), Some(FailureKind::HeapOom));
}

#[test]
fn a_window_holds_what_its_frame_and_function_need() {
    let held = |more: &str| held_mib(&run(&format!("op = 'window', {more}"), &[("spark.executor.memory", "4g")]));
    let plain = held("frame = 'running'");
    assert!(held("frame = 'sliding', frame_rows = 500_000") > plain + 500e3 * 120.0 / MIB);
    assert!(held("function = 'collect_list'") > plain + 1e6 * 2.0 * 96.0 / MIB);
}

#[test]
fn limits_and_expansions_give_their_rows() {
    assert_eq!(rows("op = 'expand', projections = 3"), 12e6);
    assert_eq!(rows("op = 'top_n', limit = 10"), 40.0);
    assert_eq!(rows("op = 'exchange'; op = 'group_limit', limit = 2"), 200_002.0);
}

#[test]
fn a_lazy_cache_is_filled_by_whatever_reads_it() {
    let steps = "op = 'project', cpu_ns_per_row = 10_000; op = 'cache', name = 'kept', lazy = true; op = 'take'; op = 'project', input = 'kept'";
    let result = run(steps, &[("spark.executor.instances", "1")]);
    assert_eq!(Vec::from_iter(result.stages.iter().map(|stage| stage.metrics.tasks)), [1, 4]);
    let times = result.stages[1].task_duration_s;
    assert!(times.min < 2.0 && times.median > 8.0, "{times:?}");
}

#[test]
fn repeats_and_unequal_splits_show_in_the_tasks() {
    let repeated = run("op = 'repartition', repeat = 5", &[]).totals.metrics;
    assert_eq!((repeated.tasks, repeated.shuffle_write_records), (60, 20_000_000));
    let written =
        run("op = 'repartition'", &[("source.events.splits", "[7, 1, 1, 1]")]).stages[0].task_shuffle_write_bytes;
    assert!((written.max / written.min - 7.0).abs() < 0.01);
}

#[test]
fn to_pandas_follows_the_arrow_setting() {
    let changes = |arrow| {
        [
            ("cluster.language", "python"),
            ("spark.executor.memory", "8g"),
            ("source.events.partitions", "64"),
            ("spark.driver.memory", "800m"),
            ("spark.sql.execution.arrow.pyspark.enabled", arrow),
        ]
    };
    let ending = |arrow| run("op = 'collect', to = 'pandas'", &changes(arrow)).failure.map(|failure| failure.kind);
    assert_eq!([ending("false"), ending("true")], [Some(FailureKind::DriverOom), None]);
}

#[test]
fn a_measured_steps_time_is_added_to_each_task() {
    let task_time_s = |time: &str| {
        run(&format!("op = 'measured', input = 'events', task_time = '{time}'"), &[]).totals.metrics.task_time_s
    };
    assert!((task_time_s("10s") - task_time_s("0s") - 40.0).abs() < 2.0);
}

#[test]
fn rows_of_a_given_size_cost_a_shuffle_their_size_less_the_keys_words() {
    let written = |source_bytes: &str, load: &str| {
        let steps = format!("op = 'project', input = 'events'{load}; op = 'round_robin', partitions = 2");
        run(&steps, &[("source.events.payload_bytes", source_bytes)]).totals.metrics.shuffle_write_bytes as f64
    };
    // A null word, the key and the payload's offset come to 24 bytes.
    assert!((written("400", ", row_bytes = 120") / written("96", "") - 1.0).abs() < 0.03);
}

#[test]
fn the_second_half_of_an_aggregate_keeps_the_first_halfs_elements() {
    let held = |heap_bytes: u32| {
        let steps = format!(
            "op = 'aggregate', input = 'events', using = 'object', function = 'collect_list', element_heap_bytes = {heap_bytes}"
        );
        run(&steps, &[("spark.executor.memory", "16g")]).stages[1].metrics.max_task_held_bytes as f64
    };
    // The hot key has a million elements.
    assert!((held(1200) - held(200)) / 1e6 > 900.0);
}

#[test]
fn a_failure_names_a_key_only_if_it_has_a_tenth_of_the_task() {
    let key = |hot: &str| {
        let changes =
            [("source.events.keys.hot.0", hot), ("step.2.task_heap", "3g"), ("spark.sql.shuffle.partitions", "1")];
        run("op = 'repartition', input = 'events'; op = 'project'", &changes).failure.unwrap().key
    };
    assert!(key("0.12").is_some() && key("0.08").is_none());
}

#[test]
fn rows_that_compress_to_under_a_byte_shrink_their_keys_too() {
    let row_bytes = |ratio: &str| {
        let run =
            run("op = 'round_robin', input = 'events', partitions = 2", &[("source.events.compression_ratio", ratio)]);
        run.totals.metrics.shuffle_write_bytes as f64 / 4e6
    };
    assert!(row_bytes("1000") < 0.2 * row_bytes("97"), "{} {}", row_bytes("1000"), row_bytes("97"));
}
