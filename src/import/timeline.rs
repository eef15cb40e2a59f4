//! When jobs ran: which overlapped, and how long the driver worked alone between them.

use super::graph::Graph;
use super::log::{EventLog, Task, seconds};

/// The smallest jobs are folded into the driver's time while together they stay under this share
/// of the task time. That keeps a scenario short enough to read.
const FOLDED_SHARE: f64 = 0.03;
const MOST_JOBS: usize = 200;
/// A stage that launches no task for longer than this is waiting for a slot, not for the driver.
const LAUNCH_MS: i64 = 500;

#[derive(Clone, Debug)]
pub struct Timing {
    pub action: usize,
    /// The action of the job that it waited for.
    pub after: Option<usize>,
    pub wait_s: f64,
    /// Whether all that was cached had been dropped by its start, and not yet by the last job's.
    pub drops_caches: bool,
}

pub struct Timeline {
    /// The driver's time before each stage, which the jobs' waits leave out.
    pub stage_start_s: f64,
    pub jobs: Vec<Timing>,
    /// Jobs that only count as waiting, and their share of the task time.
    pub folded: (usize, f64),
}

/// The time that any of these spans covers, in their own unit.
pub fn covered(mut spans: Vec<(i64, i64)>) -> i64 {
    spans.sort_unstable();
    let mut reached = i64::MIN;
    let mut add = |&(start, end): &(i64, i64)| {
        let from = start.max(reached);
        reached = reached.max(end);
        (end - from).max(0)
    };
    spans.iter().map(&mut add).sum()
}

/// The time in which any of these tasks ran.
pub fn busy_ms<'a>(tasks: impl Iterator<Item = &'a Task>) -> i64 {
    covered(tasks.map(|task| (task.launch_ms, task.launch_ms + i64::from(task.duration_ms))).collect())
}

struct Span {
    action: usize,
    start_ms: i64,
    end_ms: i64,
    /// Between its stages.
    idle_ms: i64,
    stages: usize,
    task_time_s: f64,
    /// It spilled or did not finish.
    troubled: bool,
}

fn spans(graph: &Graph, log: &EventLog, ready_ms: i64) -> Vec<Span> {
    let mut seen = vec![false; graph.nodes.len()];
    let span = |&action: &usize| {
        let nodes = graph.reach(action, &mut seen);
        let works: Vec<_> = nodes.iter().filter_map(|&node| graph.nodes[node].work.as_ref()).collect();
        let stages = works.iter().flat_map(|work| &work.stages).filter_map(|id| log.stages.get(id));
        let times = stages.filter_map(|stage| {
            let submitted_ms = stage.start_ms?.max(ready_ms);
            let launched_ms = stage.tasks.iter().map(|task| task.launch_ms).min().unwrap_or(submitted_ms);
            Some((launched_ms.clamp(submitted_ms, submitted_ms + LAUNCH_MS), stage.end_ms.unwrap_or(log.last_ms)))
        });
        let times: Vec<(i64, i64)> = times.collect();
        let start_ms = times.iter().map(|time| time.0).min().unwrap_or(log.last_ms);
        let end_ms = times.iter().map(|time| time.1).max().unwrap_or(start_ms).max(start_ms);
        Span {
            action,
            start_ms,
            end_ms,
            stages: times.len().max(1),
            idle_ms: end_ms - start_ms - covered(times),
            task_time_s: works.iter().map(|work| work.task_time_s).sum(),
            troubled: works.iter().any(|work| work.memory_spill_bytes > 0.0 || !work.complete),
        }
    };
    graph.actions.iter().map(span).collect()
}

/// How long the cluster took to answer dynamic allocation's first request, if the log shows one.
pub fn executor_start_s(log: &EventLog, backlog_s: f64) -> Option<f64> {
    let backlog_ms = (backlog_s * 1e3) as i64;
    let queued = |stage: &super::log::Stage| {
        let asked_ms = stage.start_ms? + backlog_ms;
        stage.tasks.iter().any(|task| task.launch_ms > asked_ms).then_some(asked_ms)
    };
    let asked_ms = log.stages_run().filter_map(queued).min()?;
    let added_ms = log.workers().map(|executor| executor.added_ms).filter(|&ms| ms > asked_ms).min()?;
    Some(seconds(added_ms - asked_ms))
}

/// Whether every RDD that was cached before this time has been dropped again.
fn is_uncached(log: &EventLog, ms: i64) -> bool {
    let earlier = log.stages_run().filter(|stage| stage.start_ms < Some(ms - LAUNCH_MS));
    let mut cached = earlier.flat_map(|stage| &stage.rdds).filter(|rdd| rdd.level.is_some());
    cached.all(|rdd| log.unpersisted_ms.get(&rdd.id).is_some_and(|&dropped_ms| dropped_ms <= ms))
}

impl Timeline {
    /// With `waits_for_executors` the simulator itself accounts for their start.
    pub fn of(graph: &Graph, log: &EventLog, waits_for_executors: bool) -> Self {
        let first_executor_ms = log.workers().map(|executor| executor.added_ms).min();
        let ready_ms = first_executor_ms.filter(|_| !waits_for_executors).unwrap_or(0);
        let mut spans = spans(graph, log, ready_ms);
        let total_s: f64 = spans.iter().map(|span| span.task_time_s).sum();
        // The first and last jobs stay, since the runtime is counted between them.
        let last = spans.pop();
        let first = (0..spans.len()).min_by_key(|&index| spans[index].start_ms).map(|index| spans.remove(index));
        spans.sort_by(|a, b| a.troubled.cmp(&b.troubled).then(a.task_time_s.total_cmp(&b.task_time_s)));
        let (mut folded, mut folded_s) = (0, 0.0);
        for span in &spans {
            let is_small = !span.troubled && folded_s + span.task_time_s <= FOLDED_SHARE * total_s;
            if !is_small && spans.len() - folded < MOST_JOBS {
                break;
            }
            (folded, folded_s) = (folded + 1, folded_s + span.task_time_s);
        }
        spans.drain(..folded);
        spans.extend(first);
        spans.sort_by_key(|span| (span.end_ms, span.action));
        spans.extend(last);

        let origin_ms = log.span_ms().map_or(0, |span| span.0);
        let timing = |(index, span): (usize, &Span)| {
            let before = spans[..index].iter().rfind(|other| other.end_ms <= span.start_ms);
            let wait_ms = span.start_ms - before.map_or(origin_ms, |other| other.end_ms) + span.idle_ms;
            Timing {
                action: span.action,
                after: before.map(|other| other.action),
                wait_s: seconds(wait_ms.max(0)),
                drops_caches: index > 0
                    && is_uncached(log, span.start_ms)
                    && !is_uncached(log, spans[index - 1].end_ms - 1),
            }
        };
        let mut jobs: Vec<Timing> = spans.iter().enumerate().map(timing).collect();
        let for_each_stage = jobs.iter().zip(&spans).map(|(job, span)| job.wait_s / span.stages as f64);
        let stage_start_s = for_each_stage.reduce(f64::min).unwrap_or(0.0);
        jobs.iter_mut().zip(&spans).for_each(|(job, span)| job.wait_s -= stage_start_s * span.stages as f64);
        // A simulated runtime leaves out the first job's wait, so the jobs after it take that over.
        let first: Vec<&Timing> = jobs.iter().filter(|job| job.after.is_none()).collect();
        let lead_s = first.iter().map(|job| job.wait_s).fold(f64::INFINITY, f64::min);
        let first: Vec<usize> = first.iter().map(|job| job.action).collect();
        for job in &mut jobs {
            job.wait_s += job.after.map_or(-lead_s, |after| if first.contains(&after) { lead_s } else { 0.0 });
            job.wait_s = (job.wait_s.max(0.0) * 1e3).round() / 1e3;
        }
        Self { stage_start_s, jobs, folded: (folded, folded_s / total_s.max(1e-9)) }
    }
}
