//! What may be changed of a stream with state. Its checkpoint fixes the partition count and the kind of store.

use super::code::CodeChange;
use super::examples::Names;
use super::knob::{Today, Tunable, counts, round_counts};
use super::problem::Hazard::*;
use crate::conf::SparkVersion;
use crate::result::StateForecast;
use crate::scenario::{
    Op, ROCKSDB_BOUND, ROCKSDB_CACHE, ROCKSDB_IS_BOUNDED, ROCKSDB_STORE, STATE_STORE, STATE_VERSIONS, Scenario, State,
    StateKind, uses_rocksdb,
};
use crate::sim::{DEFAULT_SEED, estimate};

const EXECUTOR_COUNTS: [&str; 3] =
    ["spark.executor.instances", "spark.cores.max", "spark.dynamicAllocation.maxExecutors"];
/// The batch that adds a row does not yet drop it.
const FEWEST_KEPT_BATCHES: u64 = 2;
const STARTS_EMPTY: &str = "A checkpoint keeps the store that it began with, so the stream must start on a new one, with no state. Read its input again from the start if it needs the old state.";
const FORGETS: &str = "With a watermark or a timeout, rows that come later than its delay are dropped, and a key that returns after it counts as new. The stream must start on a new checkpoint.";
const BEFORE_ITS_WINDOW: &str =
    "<LEFT>.withWatermark(EVENT_TIME, DELAY)  # before your groupBy; keeps a row for DELAY plus the window's length";
const NEW_CHECKPOINT: &str = "result.writeStream.option(\"checkpointLocation\", NEW_PATH).start()";

fn states(scenario: &Scenario) -> impl Iterator<Item = (usize, State)> {
    (1..).zip(scenario.steps.iter()).filter_map(|(number, step)| match step.op {
        Op::State(state) => Some((number, state)),
        _ => None,
    })
}

/// Adds the store's settings, takes away the partition count, and lets more executors share the state.
pub fn adapt(today: &Today, knobs: &mut Vec<Tunable>) {
    if states(today.0).next().is_none() {
        return;
    }
    knobs.retain(|knob| knob.key != "spark.sql.shuffle.partitions");
    for knob in knobs.iter_mut().filter(|knob| EXECUTOR_COUNTS.contains(&&*knob.key)) {
        knob.up = &[Disk, Heap, Container];
    }
    if uses_rocksdb(&today.0.conf) {
        knobs.push(today.switch(ROCKSDB_IS_BOUNDED, "true").up(&[Container]));
        knobs.push(match today.0.conf.flag(ROCKSDB_IS_BOUNDED) {
            true => today.count(ROCKSDB_BOUND, &[500, 1000, 2000, 4000]).down(&[Container]),
            false => today.count(ROCKSDB_CACHE, &[8]).down(&[Container]),
        });
    } else {
        knobs.push(today.count(STATE_VERSIONS, &[1, 2]).down(&[Heap]));
    }
}

/// What a change of this key asks of a stream, however it was arrived at.
pub fn condition_of(key: &str) -> Option<&'static str> {
    (key == STATE_STORE).then_some(STARTS_EMPTY).or(key.ends_with(".kept_batches").then_some(FORGETS))
}

fn to_rocksdb(scenario: &Scenario) -> Option<CodeChange> {
    let (release, summary) = (scenario.cluster.spark, "Keep the state in RocksDB, with a new checkpoint");
    let bounded = (release >= SparkVersion(3, 5)).then_some((ROCKSDB_IS_BOUNDED, "true"));
    let values =
        [(STATE_STORE, ROCKSDB_STORE)].into_iter().chain(bounded).map(|(key, value)| (key.into(), value.into()));
    (release >= SparkVersion(3, 2) && !uses_rocksdb(&scenario.conf))
        .then(|| CodeChange::of_values(summary.into(), NEW_CHECKPOINT.into(), values.collect()).only_if(STARTS_EMPTY))
}

fn with_expiry(kind: StateKind, release: SparkVersion) -> (&'static str, &'static str) {
    match kind {
        StateKind::Deduplicate if release >= SparkVersion(3, 5) => (
            "deduplication",
            "<LEFT>.withWatermark(EVENT_TIME, DELAY).dropDuplicatesWithinWatermark([<ON>])  # keeps a key for twice DELAY, so give half the time",
        ),
        StateKind::Deduplicate => (
            "deduplication",
            "<LEFT>.withWatermark(EVENT_TIME, DELAY).dropDuplicates([<ON>, EVENT_TIME])  # keeps a key for DELAY",
        ),
        StateKind::Aggregate => (
            "aggregate",
            "<LEFT>.withWatermark(EVENT_TIME, DELAY).groupBy(F.window(EVENT_TIME, LENGTH), <KEY>)  # keeps a row for DELAY plus LENGTH",
        ),
        StateKind::Join => (
            "join",
            "left, right = <LEFT>.withWatermark(\"sent\", DELAY), <RIGHT>.withWatermark(\"seen\", DELAY)
left.join(right, same_key & F.col(\"seen\").between(F.col(\"sent\"), F.col(\"sent\") + LAG))  # keeps a row for DELAY plus LAG",
        ),
        StateKind::Arbitrary => (
            "state",
            "if state.hasTimedOut:  # with GroupStateTimeout.ProcessingTimeTimeout
    state.remove()
else:
    state.setTimeoutDuration(DELAY_MS)",
        ),
    }
}

/// The search starts from the longest that rows stay today, and finds the longest that is safe.
fn expiring(scenario: &Scenario, forecast: &StateForecast, (number, state): (usize, State)) -> Option<CodeChange> {
    let until_death = forecast.death.as_ref().map_or(f64::INFINITY, |death| death.batch as f64 + 1.0);
    let kept = state.kept_batches.unwrap_or(f64::INFINITY).min(forecast.lifetime_s / forecast.batch_interval_s);
    let most = kept.min(if state.initial_rows > 0 { f64::INFINITY } else { until_death }) as u64;
    let rungs = Vec::from_iter(round_counts(FEWEST_KEPT_BATCHES, most.saturating_sub(1)));
    let (key, longest) = (format!("step.{number}.kept_batches"), *rungs.last()?);
    let (what, example) = with_expiry(state.kind, scenario.cluster.spark);
    let names = Names::of(scenario, number, what);
    // `TimeWindowing` gives a window's column this name.
    let has_window = state.kind == StateKind::Aggregate && names.key.contains("\"window\"");
    let example = if has_window { BEFORE_ITS_WINDOW } else { example };
    let means = if state.kind == StateKind::Arbitrary { "a timeout" } else { "a watermark" };
    let summary = format!("In {}, have {means} drop old rows", names.place);
    let change = CodeChange::of_values(summary, names.fill(example), vec![(key.clone(), longest.to_string())]);
    let mut change = change.only_if(FORGETS).changing_result();
    change.knob = Some(Tunable::new(&key, counts(longest, rungs)).down(&[Heap, Container, Disk, Pause]));
    Some(change)
}

pub fn code_changes(scenario: &Scenario) -> Vec<CodeChange> {
    let forecast =
        states(scenario).next().and_then(|_| estimate(&scenario.sampled(true, None), DEFAULT_SEED).ok()?.state);
    let Some(forecast) = forecast else { return Vec::new() };
    let gaining = states(scenario).filter(|(_, state)| state.adds > 0.0 || state.row_growth_bytes > 0.0);
    to_rocksdb(scenario).into_iter().chain(gaining.filter_map(|own| expiring(scenario, &forecast, own))).collect()
}
