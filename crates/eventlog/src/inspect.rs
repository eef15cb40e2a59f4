//! What happened in a logged run. Field names are those of `inspect --json`.

use crate::cache::LoggedCache;
use crate::{Cause, Death, Deaths, End, EventLog, LogFlaw, Stage, Task, seconds};
use serde::Serialize;
use shufflesim_model::FailureKind;
use shufflesim_model::units::{GIB, MIB, format_bytes, format_seconds};
use std::collections::BTreeMap;

/// A task this many times the median is skewed, if it is also large enough to matter.
const SKEW_FACTOR: f64 = 3.0;
const SKEW_FLOOR_BYTES: f64 = 16.0 * MIB as f64;
/// The share of task time from which Spark UI colours GC time red.
const HEAVY_SHARE: f64 = 0.1;

#[derive(Serialize)]
pub struct Inspection {
    pub spark_version: Option<String>,
    pub app_name: Option<String>,
    pub app_id: Option<String>,
    /// `success`, `failed` or `unfinished`.
    pub outcome: &'static str,
    pub failure: Option<DeathCount>,
    /// Whether memory killed anything, or cost much through spill, GC or a cache that does not fit.
    pub memory_problem: bool,
    /// Whether anything was lost for a cause that the log does not give, which may be memory.
    pub unexplained_losses: bool,
    /// Whether a stream's state was still growing where the log ends.
    pub growing_state: bool,
    pub findings: Vec<String>,
    pub runtime_s: Option<f64>,
    pub jobs: usize,
    /// From here to `disk_spill_bytes`, over every task end, failed attempts included.
    pub stages: usize,
    pub tasks: usize,
    pub failed_tasks: usize,
    pub shuffle_write_bytes: Option<u64>,
    pub shuffle_read_bytes: Option<u64>,
    pub memory_spill_bytes: Option<u64>,
    pub disk_spill_bytes: Option<u64>,
    pub tasks_without_metrics: usize,
    /// The most that ran at once.
    pub executors: Option<u32>,
    pub executor_cores: Option<u32>,
    pub executor_pool_bytes: Option<u64>,
    pub peak_executor_heap_bytes: Option<u64>,
    pub peak_executor_rss_bytes: Option<u64>,
    pub task_deaths: Vec<DeathCount>,
    pub executor_deaths: Vec<DeathCount>,
    pub stage_details: Vec<StageDetail>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct DeathCount {
    pub kind: &'static str,
    pub memory: bool,
    /// Whether the kind is inferred from an exit code or a symptom.
    pub inferred: bool,
    /// Another kind that the evidence allows.
    #[serde(serialize_with = "as_name")]
    pub alternative: Option<Cause>,
    pub count: u64,
    /// Of the first.
    pub stage: Option<u32>,
    /// With `frame`, of the one that tells most.
    pub message: String,
    /// The line of the job's own code.
    pub frame: Option<String>,
    #[serde(skip)]
    pub cause: Cause,
}

/// Over successful attempts, as Spark UI shows a stage. `None` is a metric that the log lacks.
#[derive(Serialize)]
pub struct StageDetail {
    pub id: u32,
    pub name: String,
    pub attempts: u32,
    pub tasks: usize,
    pub failed_tasks: usize,
    pub duration_s: Option<f64>,
    pub task_time_s: Option<f64>,
    pub median_task_time_s: Option<f64>,
    pub max_task_time_s: Option<f64>,
    pub gc_time_s: Option<f64>,
    pub fetch_wait_s: Option<f64>,
    pub shuffle_write_bytes: Option<u64>,
    pub shuffle_read_bytes: Option<u64>,
    pub median_task_shuffle_read_bytes: Option<u64>,
    pub max_task_shuffle_read_bytes: Option<u64>,
    pub memory_spill_bytes: Option<u64>,
    pub disk_spill_bytes: Option<u64>,
    pub max_task_peak_execution_bytes: Option<u64>,
}

fn as_name<S: serde::Serializer>(cause: &Option<Cause>, serializer: S) -> Result<S::Ok, S::Error> {
    cause.map(Cause::name).serialize(serializer)
}

fn sum<'a>(tasks: impl Iterator<Item = &'a Task>, figure: fn(&Task) -> u64) -> Option<u64> {
    tasks.filter(|task| task.measured).map(figure).reduce(u64::saturating_add)
}

/// Where task events were dropped, the stage's own sum of memory (0) or disk (1) spill is whole.
fn spill(stage: &Stage, kind: usize, of_tasks: Option<u64>) -> Option<u64> {
    of_tasks.max(stage.lacks_task_events().then_some(stage.summed_spill_bytes[kind]))
}

impl EventLog {
    /// Whether events may be missing from before the place where it stops.
    pub fn lacks_events(&self) -> bool {
        self.flaws.iter().any(|&flaw| flaw != LogFlaw::CutOff)
    }

    fn spill_bytes(&self, kind: usize, figure: fn(&Task) -> u64) -> Option<u64> {
        let each = self.stages.values().filter_map(|stage| spill(stage, kind, sum(stage.tasks.iter(), figure)));
        each.reduce(u64::saturating_add)
    }

    /// Of all task attempts. `None` if none was measured.
    pub fn disk_spill_bytes(&self) -> Option<u64> {
        self.spill_bytes(1, |task| task.disk_spill_bytes)
    }
}

impl DeathCount {
    fn new(deaths: &Deaths) -> Self {
        let Death { cause, alternative, message, frame, .. } = deaths.clearest.clone();
        Self {
            kind: cause.name(),
            memory: cause.is_memory(),
            inferred: matches!(cause, Cause::Likely(_)),
            alternative,
            count: deaths.count,
            stage: deaths.first.stage,
            message,
            frame,
            cause,
        }
    }
}

impl StageDetail {
    fn of(stage: &Stage) -> Self {
        let total = |figure| sum(stage.successes(), figure);
        let median_and_max = |figure: fn(&Task) -> u64| {
            let mut values: Vec<u64> = stage.successes().map(figure).collect();
            values.sort_unstable();
            let middle = values.len().saturating_sub(1) / 2;
            (values.get(middle).copied(), values.last().copied())
        };
        let in_seconds = |ms: Option<u64>| ms.map(|ms| seconds(ms as i64));
        let (median_ms, max_ms) = median_and_max(|task| task.run_ms.into());
        let (median_read, max_read) = median_and_max(|task| task.read_bytes);
        Self {
            id: stage.id,
            name: stage.name.clone(),
            attempts: stage.attempts,
            tasks: stage.successes().count(),
            failed_tasks: stage.tasks.iter().filter(|task| task.end != End::Success).count(),
            duration_s: stage.start_ms.zip(stage.end_ms).map(|(start, end)| seconds((end - start).max(0))),
            task_time_s: in_seconds(total(|task| task.run_ms.into())),
            median_task_time_s: in_seconds(median_ms),
            max_task_time_s: in_seconds(max_ms),
            gc_time_s: in_seconds(total(|task| task.gc_ms.into())).filter(|_| stage.has_gc),
            fetch_wait_s: in_seconds(total(|task| task.fetch_wait_ms.into())),
            shuffle_write_bytes: total(|task| task.written_bytes),
            shuffle_read_bytes: total(|task| task.read_bytes),
            median_task_shuffle_read_bytes: median_read,
            max_task_shuffle_read_bytes: max_read,
            memory_spill_bytes: spill(stage, 0, total(|task| task.memory_spill_bytes)),
            disk_spill_bytes: spill(stage, 1, total(|task| task.disk_spill_bytes)),
            max_task_peak_execution_bytes: median_and_max(|task| task.peak_bytes).1.filter(|_| stage.has_peak),
        }
    }

    fn skew(&self) -> Option<String> {
        let (median, max) = (self.median_task_shuffle_read_bytes?, self.max_task_shuffle_read_bytes?);
        (max as f64 > SKEW_FLOOR_BYTES.max(SKEW_FACTOR * median as f64)).then(|| {
            format!(
                "Stage {} is skewed: its largest task read {}, and the median task {}.",
                self.id,
                format_bytes(max),
                format_bytes(median)
            )
        })
    }

    /// Photon logs only what it spilled to disk, and Spark 1 only what it spilled from memory.
    pub fn spilled_bytes(&self) -> Option<u64> {
        self.memory_spill_bytes.filter(|&bytes| bytes > 0).or(self.disk_spill_bytes)
    }

    fn spill(&self) -> Option<String> {
        let sizes =
            match [self.memory_spill_bytes?, self.disk_spill_bytes?].map(|it| (it > 0).then(|| format_bytes(it))) {
                [None, None] => return None,
                [Some(memory), Some(disk)] => format!("{memory} from memory. That is {disk} on disk"),
                [Some(memory), None] => format!("{memory} from memory. The log does not give its size on disk"),
                [None, Some(disk)] => format!("{disk} to disk. The log does not give its size in memory"),
            };
        Some(format!("Stage {} spilled {sizes}.", self.id))
    }

    /// The share of task time that `part_s` took, if that is much.
    fn heavy(&self, part_s: Option<f64>) -> Option<f64> {
        let share = part_s? / self.task_time_s.filter(|&time_s| time_s >= 1.0)?;
        (share > HEAVY_SHARE).then_some(100.0 * share)
    }
}

/// What the stage's parents wrote and none of its finished tasks read.
fn unread(log: &EventLog, stage: &Stage) -> Option<String> {
    let finished = stage.finished();
    let written = |id: &u32| {
        let writer = log.writer_of(*id)?;
        sum(writer.finished().into_iter(), |task| task.written_bytes)
    };
    let total: u64 = stage.parents.iter().map(written).sum::<Option<u64>>()?;
    let rest = total.checked_sub(finished.iter().map(|task| task.read_bytes).sum())?;
    let unfinished = (stage.task_count as usize).checked_sub(finished.len())?;
    (rest > 0 && unfinished > 0).then(|| {
        format!(
            "In stage {}, {unfinished} of {} never finished. {} had {} of its {} to read.",
            stage.id,
            shufflesim_model::words::plural(stage.task_count.into(), "task"),
            if unfinished == 1 { "It" } else { "They" },
            format_bytes(rest),
            format_bytes(total)
        )
    })
}

impl Inspection {
    pub fn of(log: &EventLog) -> Self {
        let failure = log.failure();
        let mut removed = BTreeMap::new();
        log.lost_executors().for_each(|death| Deaths::of(death.clone()).count_into(&mut removed));
        let mut inspection = Self {
            spark_version: log.version.clone(),
            app_name: log.app_name.clone(),
            app_id: log.app_id.clone(),
            outcome: match failure {
                Some(_) => "failed",
                None if log.is_unfinished() => "unfinished",
                None => "success",
            },
            failure: failure.map(|death| DeathCount::new(&Deaths::of(death))),
            memory_problem: false,
            unexplained_losses: false,
            growing_state: false,
            findings: Vec::new(),
            runtime_s: log.runtime_s(),
            jobs: log.jobs.len(),
            stages: log.stages_run().count(),
            tasks: log.tasks().count(),
            failed_tasks: log.tasks().filter(|task| task.end != End::Success).count(),
            shuffle_write_bytes: sum(log.tasks(), |task| task.written_bytes),
            shuffle_read_bytes: sum(log.tasks(), |task| task.read_bytes),
            memory_spill_bytes: log.spill_bytes(0, |task| task.memory_spill_bytes),
            disk_spill_bytes: log.disk_spill_bytes(),
            tasks_without_metrics: log.tasks().filter(|task| !task.measured).count(),
            executors: Some(EventLog::most_at_once(log.workers())).filter(|&count| count > 0),
            executor_cores: log.workers().map(|executor| executor.cores).max(),
            executor_pool_bytes: log.workers().filter_map(|executor| executor.pool_bytes).max(),
            peak_executor_heap_bytes: log.peak_heap_bytes,
            peak_executor_rss_bytes: log.peak_rss_bytes,
            task_deaths: log.task_deaths.values().map(DeathCount::new).collect(),
            executor_deaths: removed.values().map(DeathCount::new).collect(),
            stage_details: log.stages_run().map(StageDetail::of).collect(),
            warnings: log.warnings.clone(),
        };
        inspection.diagnose(log);
        inspection
    }

    /// Stages that lost tasks, spilled or took a real part of the time; the longest first.
    pub fn stages_that_matter(&self, most: usize) -> Vec<&StageDetail> {
        let time_s = |stage: &StageDetail| stage.task_time_s.unwrap_or(0.0);
        let total_s: f64 = self.stage_details.iter().map(time_s).sum();
        let failed = self.failure.as_ref().and_then(|failure| failure.stage);
        let troubled = |stage: &StageDetail| stage.failed_tasks > 0 || stage.spilled_bytes() > Some(0);
        let weight = |stage: &StageDetail| {
            time_s(stage)
                + total_s * (f64::from(u8::from(troubled(stage))) + 2.0 * f64::from(u8::from(failed == Some(stage.id))))
        };
        let mut stages: Vec<_> = self.stage_details.iter().filter(|stage| weight(stage) >= 0.02 * total_s).collect();
        if stages.is_empty() {
            stages = self.stage_details.iter().collect();
        }
        stages.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        stages.truncate(most);
        stages
    }

    fn diagnose(&mut self, log: &EventLog) {
        let (mut findings, mut misses) = (log.growing_states(), Vec::from_iter(log.caches().into_values()));
        misses.sort_by(|a, b| b.lost_s().total_cmp(&a.lost_s()));
        self.growing_state = !findings.is_empty();
        findings.extend(log.filling_states());
        findings.extend(misses.iter().filter_map(LoggedCache::sentence).take(3));
        let stage = self.failure.as_ref().and_then(|failure| log.stages.get(&failure.stage?));
        findings.extend(stage.and_then(|stage| unread(log, stage)));
        if self.tasks == 0 && self.executors.is_none() && self.jobs > 0 {
            findings.push("No executor ever registered: its container may fit no node, or the queue was full. Compare the executor's memory and cores with a node's, and check the queue.".into());
        }
        findings.extend(log.gpu.findings());
        let mut heavy_gc_s = 0.0;
        for stage in self.stages_that_matter(5) {
            findings.extend(stage.skew().into_iter().chain(stage.spill()));
            if let Some(percent) = stage.heavy(stage.gc_time_s) {
                heavy_gc_s += stage.gc_time_s.unwrap_or(0.0);
                findings.push(format!("Stage {} spent {percent:.0}% of its task time in GC.", stage.id));
            }
            if let Some(percent) = stage.heavy(stage.fetch_wait_s) {
                findings.push(format!("Stage {} spent {percent:.0}% of its task time waiting for fetches.", stage.id));
            }
        }
        // Tasks that were still running at a failure may have no event of their end.
        if let Some((start_ms, end_ms)) = log.span_ms().filter(|_| self.outcome == "success") {
            let idle_ms = end_ms - start_ms - super::busy_ms(log.tasks());
            if 3 * idle_ms > end_ms - start_ms && idle_ms > 10_000 {
                findings.push(format!(
                    "For {} no task ran: the driver worked alone, or waited for executors.",
                    format_seconds(seconds(idle_ms))
                ));
            }
        }
        let spilled = self.memory_spill_bytes.max(self.disk_spill_bytes).unwrap_or(0);
        let task_time_s: f64 = self.stage_details.iter().filter_map(|stage| stage.task_time_s).sum();
        let recomputing_s: f64 = misses.iter().map(LoggedCache::lost_s).sum();
        // A small stage's GC costs the run little, however large its share of that stage.
        let strained = heavy_gc_s.max(recomputing_s) > HEAVY_SHARE * task_time_s
            || misses.iter().any(LoggedCache::is_much_on_disk)
            || spilled > GIB.min(self.shuffle_write_bytes.unwrap_or(0) / 10);
        let killed = self.deaths().any(|deaths| deaths.memory);
        let unexplained = self.deaths().any(|deaths| deaths.cause.is_unexplained());
        (self.memory_problem, self.unexplained_losses) = (killed || strained, unexplained);
        let told = self.failure.as_ref().or_else(|| self.deaths().find(|deaths| deaths.cause.remedy().is_some()));
        let remedy = told.and_then(|deaths| deaths.cause.remedy());
        findings.splice(..0, [self.verdict(log, strained)].into_iter().chain(remedy.map(Into::into)));
        self.findings = findings;
    }

    fn deaths(&self) -> impl Iterator<Item = &DeathCount> {
        self.failure.iter().chain(&self.task_deaths).chain(&self.executor_deaths)
    }

    /// Whether memory is the problem.
    fn verdict(&self, log: &EventLog, strained: bool) -> String {
        let thrashing = log.final_gc_share().map(|share| format!("{:.0}% of their time in GC", 100.0 * share));
        let may_be_memory = |death: &DeathCount| death.alternative.is_some_and(Cause::is_memory);
        match (&self.failure, thrashing) {
            (Some(failure), Some(gc)) if failure.cause == Cause::Likely(FailureKind::HeapOom) => {
                return format!("Memory probably ended this run: its last tasks spent {gc}.");
            }
            (Some(failure), _) if failure.memory && failure.inferred => {
                "Memory probably ended this run. To be sure, look at the driver's and the executors' own logs."
            }
            (Some(failure), _) if failure.memory => "Memory ended this run.",
            (Some(failure), _) if failure.cause.is_unexplained() || may_be_memory(failure) => {
                "The log does not show whether memory ended this run. Look at the driver's and the executors' own logs."
            }
            (Some(_), _) => "Memory did not end this run, so memory settings will not cure it.",
            _ if self.deaths().any(|deaths| deaths.memory && !deaths.inferred) => {
                "Memory killed tasks or executors, and Spark retried their work."
            }
            _ if self.deaths().any(|deaths| deaths.memory) => {
                "Memory probably cost this run tasks or executors, and Spark retried their work."
            }
            (_, Some(gc)) if self.outcome == "unfinished" => {
                return format!("The heap was running out where the log stops: the last tasks spent {gc}.");
            }
            _ if self.unexplained_losses => {
                "Tasks or executors were lost, and the log does not show whether memory was the cause. Look at the executors' own logs."
            }
            _ if self.growing_state => "Nothing has died of memory yet, but a stream's state keeps growing.",
            _ if strained => "Nothing ran out of memory, but memory is tight enough to slow the job.",
            _ if self.tasks == 0 => "No task ended, so the log says nothing about memory.",
            _ if log.lacks_events() => "Nothing here points to memory, but events are missing from the log.",
            _ if self.outcome == "unfinished" => "Memory was no problem up to where the log stops.",
            _ => "Memory is not a problem in this run.",
        }
        .into()
    }
}
