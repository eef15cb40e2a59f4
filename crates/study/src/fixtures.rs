//! What the tests of verdicts and advice share: tiny jobs, and runs that end as a test wants them to.

use crate::assessment::{Assessment, Seeds};
use crate::result::{Dependence, Ending, Failure, FailureKind, Headroom, Limit, LoggedRun, RunResult, Verdict};
use crate::scenario::{LoggedCircumstances, Scenario};
use crate::sim::estimate;
use std::sync::LazyLock;

pub const EVENTS: &str = "source = [{ name = 'events', rows = 400_000, payload_bytes = 96, partitions = 4 }]";

/// On one executor with two cores, a heap of 2 GiB and a container of 3 GiB.
pub fn job(text: &str) -> Scenario {
    let conf = "conf = { 'spark.executor.memory' = '2g', 'spark.executor.cores' = 2, 'spark.executor.instances' = 1 }";
    Scenario::parse(&format!("{conf}\n{text}"), "job").unwrap()
}

/// Four tasks that each hold this much. Two at once are marginal from about 780m, and fail from about 975m.
pub fn holding(task_heap: &str, more: &str) -> Scenario {
    job(&format!("{EVENTS}\nstep = [{{ op = 'project', task_heap = '{task_heap}' }}]\n{more}"))
}

/// So many tasks that take 800 s in all, so that more executors pay until each task has a core.
pub fn busy(tasks: u32, more: &str) -> Scenario {
    let source = format!("source = [{{ name = 'events', rows = 800_000, payload_bytes = 8, partitions = {tasks} }}]");
    job(&format!("{source}\nstep = [{{ op = 'project', cpu_ns_per_row = 1e6, task_heap = '100m' }}]\n{more}"))
}

/// On three of the smallest workers.
pub fn on_glue(job: &Scenario) -> Scenario {
    job.with(&[("cluster.platform", "glue"), ("cluster.machine", "G.1X"), ("cluster.nodes", "3")]).unwrap()
}

/// An unknown for `holding`.
pub fn task_heap_between(low: &str, high: &str) -> String {
    format!("[[assumed]]\nkey = 'step.1.task_heap'\nlow = '{low}'\nhigh = '{high}'\n")
}

/// Enough queries to be sampled, each of one task and one step, of which a sample leaves out the 77th.
pub fn notebook(more: &str) -> Scenario {
    let query = |nth| {
        format!(
            "[[source]]\nname = 't{nth}'\nrows = 1000\npayload_bytes = 8\npartitions = 1
            [[step]]\nop = 'project'\ninput = 't{nth}'\n"
        )
    };
    job(&format!("{more}\n{}", String::from_iter((0..200).map(query))))
}

pub fn set(job: &Scenario, key: &str, value: &str) -> Scenario {
    job.with(&[(key, value)]).unwrap()
}

pub fn seeds(count: u32) -> Seeds {
    Seeds { first: 0, count }
}

pub fn assess(job: &Scenario, seed_count: u32) -> Assessment {
    Assessment::of(job, seeds(seed_count)).unwrap()
}

static CLEAN: LazyLock<RunResult> = LazyLock::new(|| estimate(&holding("100m", ""), 0).unwrap());
static FAILED: LazyLock<RunResult> = LazyLock::new(|| estimate(&holding("3g", ""), 0).unwrap());

pub fn edited<T>(mut value: T, edit: impl FnOnce(&mut T)) -> T {
    edit(&mut value);
    value
}

/// A clean run that is near no limit.
pub fn costing(gb_hours: f64, runtime_s: f64) -> RunResult {
    edited(CLEAN.clone(), |run| (run.cost.gb_hours, run.runtime_s, run.headroom) = (gb_hours, runtime_s, Vec::new()))
}

pub fn clean() -> RunResult {
    costing(1.0, 100.0)
}

/// A clean run that leaves these shares free.
pub fn leaving(shares: &[(Limit, f64)]) -> RunResult {
    let room = |&(limit, share): &(Limit, f64)| -> Headroom {
        edited(CLEAN.headroom[0].clone(), |room| (room.limit, room.free_share) = (limit, share))
    };
    edited(clean(), |run| run.headroom = shares.iter().map(room).collect())
}

pub fn failure(kind: FailureKind, stage: u32) -> Failure {
    edited(FAILED.failure.clone().unwrap(), |it| (it.kind, it.stage, it.shown_id) = (kind, Some(stage), Some(stage)))
}

pub fn failing(kind: FailureKind, stage: u32) -> RunResult {
    edited(clean(), |run| (run.failure, run.verdict) = (Some(failure(kind, stage)), Verdict::Fails))
}

pub fn retrying(kind: FailureKind) -> RunResult {
    edited(clean(), |run| run.retried.push(failure(kind, 0)))
}

pub fn marginal() -> RunResult {
    edited(clean(), |run| run.marginal.push(Limit::Heap))
}

/// The same run, if its ending turned on an unknown.
pub fn depending(run: RunResult) -> RunResult {
    let [key, value, turns_at, why] = ["code.task_heap", "1m", "1g", ""].map(String::from);
    let on = Dependence { key, value, turns_at, failure: FailureKind::HeapOom, why, measure: None };
    edited(run, |run| (run.verdict, run.depends_on, run.marginal) = (Verdict::Depends, Some(on), vec![Limit::Heap]))
}

/// The same run, under a logged one's trouble.
pub fn under_log(run: RunResult, ending: Ending, cause: Option<&str>) -> RunResult {
    let circumstances = LoggedCircumstances { rows: 0, room_bytes: 0, code: None, conf: Vec::new() };
    let mut logged = LoggedRun::new(ending, circumstances);
    logged.cause = cause.map(Into::into);
    logged.uncured.extend(logged.memory_failure());
    edited(run, |run| run.logged = Some(logged))
}

/// It finishes in this heap of 7 GiB, and not in a slightly larger one.
pub fn fragile() -> Scenario {
    let job = Scenario::parse(&shufflesim_testing::read("tests/fixtures/advice/fails-at-8g.toml"), "fragile").unwrap();
    job.with(&[("spark.executor.memory", "7g"), ("spark.executor.memoryOverhead", "2g")]).unwrap()
}
