//! The figures by which one run of a job is set against the others.

use serde::{Deserialize, Serialize};
use shufflesim_eventlog::{Cause, End, EventLog, Task, seconds};
use shufflesim_model::conf;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vitals {
    pub shuffle_bytes: u64,
    pub slowest_task_s: f64,
    /// From a shuffle, by one task.
    pub largest_read_bytes: u64,
    pub task_time_s: f64,
    pub gc_s: f64,
    pub failed_tasks: usize,
    /// The execution memory of the task that took the most.
    pub peak_task_bytes: u64,
    /// That as a share of an executor's pools.
    pub pool_share: f64,
    /// The executors' and the driver's.
    pub core_hours: f64,
    /// Whether it failed, or lost tasks or executors, in a way that its settings can be to blame for.
    pub ran_short: bool,
    /// What the most skewed task read beyond its stage's median, as a share of all shuffled rows.
    pub skew_share: f64,
    pub executors: u32,
    pub lost_executors: usize,
    /// The joins and aggregates, each of which Spark can plan in several ways.
    pub strategies: BTreeSet<String>,
    /// Those that bear on the simulation, by their current names.
    pub settings: BTreeMap<String, String>,
}

fn skew_share(log: &EventLog) -> f64 {
    let (mut most, mut all) = (0, 0.0);
    for stage in log.stages_run() {
        let mut rows = Vec::from_iter(stage.successes().map(|task| task.read_rows));
        rows.sort_unstable();
        most = most.max(rows.last().map_or(0, |largest| largest - rows[(rows.len() - 1) / 2]));
        all += rows.iter().map(|&rows| rows as f64).sum::<f64>();
    }
    most as f64 / all.max(1.0)
}

fn ran_short(log: &EventLog) -> bool {
    let is_suspect = |cause: Cause| cause.is_memory() || cause.is_unexplained();
    let mut losses = log.task_deaths.values().map(|deaths| &deaths.first).chain(log.lost_executors());
    log.failure().is_some_and(|death| is_suspect(death.cause) || death.cause.kind().is_some())
        || losses.any(|death| is_suspect(death.cause))
}

impl Vitals {
    /// `finished` has one success for each partition.
    pub fn of(log: &EventLog, finished: &[&Task]) -> Self {
        let total_s = |ms: fn(&Task) -> u32| seconds(finished.iter().map(|task| i64::from(ms(task))).sum());
        // A cluster may take its executors back while the application shuts down.
        let end_ms = log.span_ms().map_or(0, |span| span.1);
        let removals = log.executors.values().filter_map(|executor| executor.removed.as_ref());
        let settings = log.properties.iter().chain(log.queries.values().flat_map(|query| &query.settings));
        let is_local = log.executors.get("driver").is_some_and(|driver| driver.cores > 0);
        let bearing = |(name, value): (&String, &String)| {
            // In local mode the master gives the number of threads.
            let bears = |it: &&conf::Setting| it.modelled || is_local && it.name == "spark.master";
            let setting = conf::find(name).filter(bears).filter(|it| !it.name.ends_with("Options"))?;
            Some((setting.name.to_owned(), value.clone()))
        };
        let peak_task_bytes = finished.iter().map(|task| task.peak_bytes).max().unwrap_or(0);
        let pools = log.workers().filter_map(|it| Some(it.pool_bytes?.saturating_add(it.off_heap_pool_bytes)));
        Self {
            shuffle_bytes: finished.iter().map(|task| task.written_bytes).fold(0, u64::saturating_add),
            slowest_task_s: seconds(finished.iter().map(|task| task.run_ms).max().unwrap_or(0).into()),
            largest_read_bytes: finished.iter().map(|task| task.read_bytes).max().unwrap_or(0),
            task_time_s: total_s(|task| task.run_ms),
            gc_s: total_s(|task| task.gc_ms),
            failed_tasks: log.tasks().filter(|task| matches!(task.end, End::Failed | End::Threw)).count(),
            peak_task_bytes,
            pool_share: pools.max().map_or(0.0, |bytes| (peak_task_bytes as f64 / bytes.max(1) as f64).min(1.0)),
            core_hours: log.core_hours(if is_local { 0.0 } else { 1.0 }).unwrap_or(0.0),
            ran_short: ran_short(log),
            skew_share: skew_share(log),
            executors: EventLog::most_at_once(log.workers()),
            lost_executors: removals.filter(|death| death.cause != Cause::Requested && death.time_ms < end_ms).count(),
            strategies: log.strategies(),
            settings: settings.filter_map(bearing).collect(),
        }
    }
}
