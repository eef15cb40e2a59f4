//! A finished run as Spark UI would show it, with headroom and cost.

use super::Driver;
use crate::engine::{Time, to_seconds};
use crate::plan::Output;
use crate::result::{Cost, Limit, Metrics, Outcome, RunResult, Spread, StageResult, Totals, Verdict};
use crate::sim::context::TaskMetrics;
use crate::sim::headroom::{is_marginal, limit_of};
use crate::units::GIB;

/// One successful task.
#[derive(Clone, Copy)]
pub struct FinishedTask {
    pub duration_s: f64,
    pub held_bytes: u64,
    pub metrics: TaskMetrics,
}

pub fn spread(values: &mut [f64]) -> Spread {
    if values.is_empty() {
        return Spread::default();
    }
    let (min, max) =
        values.iter().fold((f64::INFINITY, 0.0_f64), |(min, max), &value| (min.min(value), max.max(value)));
    let even = values.len().is_multiple_of(2);
    let (below, &mut upper, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    let lower = if even { below.iter().copied().fold(min, f64::max) } else { upper };
    Spread { min, median: (lower + upper) / 2.0, max }
}

fn metrics<'a>(samples: impl Iterator<Item = &'a FinishedTask> + Clone, failed_tasks: u64) -> Metrics {
    let sum =
        |of: fn(&TaskMetrics) -> f64| samples.clone().map(|sample| of(&sample.metrics)).sum::<f64>().round() as u64;
    let max = |of: fn(&TaskMetrics) -> f64| {
        samples.clone().map(|sample| of(&sample.metrics)).fold(0.0, f64::max).round() as u64
    };
    let mut times: Vec<f64> = samples.clone().map(|sample| sample.duration_s).collect();
    let (task_time_s, duration) = (times.iter().fold(0.0, |sum, time| sum + time), spread(&mut times));
    Metrics {
        tasks: times.len() as u64,
        failed_tasks,
        shuffle_write_bytes: sum(|task| task.shuffle_write_bytes),
        shuffle_write_records: sum(|task| task.shuffle_write_records),
        shuffle_read_bytes: sum(|task| task.shuffle_read_bytes),
        remote_bytes_read_to_disk: sum(|task| task.remote_bytes_to_disk),
        max_task_shuffle_read_bytes: max(|task| task.shuffle_read_bytes),
        memory_spill_bytes: sum(|task| task.memory_spill_bytes),
        disk_spill_bytes: sum(|task| task.disk_spill_bytes),
        max_task_peak_execution_bytes: max(|task| task.peak_execution_bytes),
        max_task_held_bytes: samples.clone().map(|sample| sample.held_bytes).max().unwrap_or(0),
        task_time_s,
        median_task_time_s: duration.median,
        max_task_time_s: duration.max,
        gc_time_s: sum(|task| task.gc_ns) as f64 / 1e9,
    }
}

impl Driver<'_> {
    fn stage_result(&self, id: usize) -> StageResult {
        let (run, stage) = (&self.stages[id], &self.plan.stages[id]);
        let over_tasks = |of: fn(&FinishedTask) -> f64| spread(&mut run.samples.iter().map(of).collect::<Vec<f64>>());
        let mut names: Vec<&str> = stage.parts[0].nodes.iter().map(|node| node.spec.name()).collect();
        names.retain(|&name| name != "joined rows");
        let finished = self.outputs.stages[id].is_complete() || run.ended > run.started;
        StageResult {
            id: id as u32,
            name: names.join(", "),
            steps: stage.steps.clone(),
            spark_stage_id: stage.origin.spark_stage_id,
            shown_id: stage.origin.shown_id,
            tables: stage.origin.tables.iter().map(|table| table.to_string()).collect(),
            key_columns: stage.origin.key_columns.clone(),
            operators: stage.origin.operators.clone(),
            code_line: stage.origin.code_line.clone(),
            writer: match &stage.output {
                Output::Shuffle(shuffle) => Some(shuffle.writer.name()),
                _ => None,
            },
            attempts: run.attempts,
            start_s: to_seconds(run.started),
            end_s: to_seconds(if finished { run.ended } else { self.now() }),
            metrics: metrics(run.samples.iter(), run.failed_tasks),
            task_duration_s: over_tasks(|task| task.duration_s),
            task_gc_time_s: over_tasks(|task| task.metrics.gc_ns / 1e9),
            task_shuffle_read_bytes: over_tasks(|task| task.metrics.shuffle_read_bytes.round()),
            task_shuffle_write_bytes: over_tasks(|task| task.metrics.shuffle_write_bytes.round()),
            task_memory_spill_bytes: over_tasks(|task| task.metrics.memory_spill_bytes.round()),
            task_disk_spill_bytes: over_tasks(|task| task.metrics.disk_spill_bytes.round()),
            task_peak_execution_bytes: over_tasks(|task| task.metrics.peak_execution_bytes.round()),
        }
    }

    fn cost(&self) -> Cost {
        let (layout, end) = (&self.env.settings.layout, self.now());
        let hours = |time: Time| to_seconds(time) / 3600.0;
        let (mut executor_hours, mut node_hours) = (0.0, 0.0);
        let mut busy_until = vec![0; self.cluster.nodes.len()];
        for executor in &self.executors {
            let (ended, until) = (executor.ended.unwrap_or(end), &mut busy_until[executor.node]);
            executor_hours += hours(ended - executor.started);
            node_hours += hours(ended.saturating_sub(executor.started.max(*until)));
            *until = ended.max(*until);
        }
        let (executor_hours, node_hours) = (executor_hours * self.sampling.weight, node_hours * self.sampling.weight);
        let driver_hours = if self.env.is_local() { 0.0 } else { hours(end) };
        let gb_hours = (executor_hours * layout.container_bytes as f64
            + driver_hours * layout.driver_container_bytes as f64)
            / GIB as f64;
        let core_hours = executor_hours * f64::from(layout.cores) + driver_hours;
        let prices = self.env.application.study.prices.as_ref();
        let money = prices
            .map(|prices| gb_hours * prices.gb_hour + core_hours * prices.core_hour + node_hours * prices.node_hour);
        Cost { gb_hours, core_hours, node_hours, money }
    }

    fn note_ledger_peaks(&mut self) {
        let container_limit_bytes = self.env.container_limit_bytes();
        for executor in &mut self.executors {
            executor.assert_all_returned(self.env);
            executor.resident.measure(&executor.heap, self.env.profile);
            self.peaks.reach(Limit::Heap, executor.heap.peak_live_bytes, executor.heap.usable_bytes, Some(executor.id));
            if let Some(limit_bytes) = container_limit_bytes {
                self.peaks.reach(
                    Limit::Container,
                    executor.resident.peak.total_bytes(),
                    limit_bytes,
                    Some(executor.id),
                );
            }
        }
        if !self.env.is_local() {
            self.peaks.reach(Limit::DriverHeap, self.memory.heap.peak_live_bytes, self.memory.heap.usable_bytes, None);
        }
        self.peaks.0.sort_by_key(|headroom| headroom.limit as u8);
    }

    pub(super) fn summarize(mut self) -> RunResult {
        self.note_ledger_peaks();
        for failure in self.failure.iter_mut().chain(&mut self.retried) {
            let origin = failure.stage.map(|stage| &self.plan.stages[stage as usize].origin);
            failure.spark_stage_id = origin.and_then(|origin| origin.spark_stage_id);
            failure.shown_id = origin.map(|origin| origin.shown_id);
        }
        let layout = &self.env.settings.layout;
        let origin = self
            .plan
            .jobs
            .iter()
            .filter(|job| job.after.is_empty())
            .map(|job| crate::engine::from_seconds(job.wait_s))
            .min()
            .unwrap_or(0);
        let fullest = self
            .executors
            .iter()
            .map(|executor| executor.resident.peak)
            .max_by_key(|peak| peak.total_bytes())
            .unwrap_or_default();
        let retried_at = |limit: Limit| self.retried.iter().any(|failure| limit_of(failure.kind) == Some(limit));
        let gap_bytes =
            |executor: Option<u32>| executor.map_or(0, |id| self.executors[id as usize].heap.largest_unmovable_bytes);
        let close = self.peaks.0.iter().filter(|headroom| {
            retried_at(headroom.limit)
                || is_marginal(headroom, &fullest, layout.jvm.heap_bytes, gap_bytes(headroom.executor))
        });
        let executors = (f64::from(self.cluster.most_alive) * self.sampling.weight).round() as u32;
        RunResult {
            name: self.env.application.name.clone(),
            seed: self.env.seed,
            outcome: if self.failure.is_some() { Outcome::Failed } else { Outcome::Success },
            verdict: if self.failure.is_some() { Verdict::Fails } else { Verdict::Works },
            depends_on: None,
            logged: None,
            fails_at_heap_bytes: None,
            marginal: close.filter(|_| self.failure.is_none()).map(|headroom| headroom.limit).collect(),
            runtime_s: to_seconds(self.now() - origin),
            totals: Totals {
                metrics: metrics(
                    self.stages.iter().flat_map(|run| &run.samples),
                    self.stages.iter().map(|run| run.failed_tasks).sum(),
                ),
                peak_executor_rss_bytes: fullest.total_bytes(),
                peak_executor_live_heap_bytes: self
                    .executors
                    .iter()
                    .map(|executor| executor.heap.peak_live_bytes)
                    .max()
                    .unwrap_or(0),
                executors,
                task_slots: executors.saturating_mul(layout.slots),
                executors_lost: self.cluster.lost,
                longest_gc_pause_s: self.longest_pause_ns / 1e9,
            },
            stages: (0..self.stages.len())
                .filter(|&id| self.stages[id].attempts > 0)
                .map(|id| self.stage_result(id))
                .collect(),
            cost: self.cost(),
            failure: self.failure,
            headroom: self.peaks.0,
            retried: self.retried,
            notes: self.notes,
        }
    }
}
