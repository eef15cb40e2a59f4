//! A simulated run against a logged one. Field names are those of the JSON output.

use super::cluster::logged_conf;
use super::log::{Cause, End, EventLog, Task, busy_ms, covered, seconds};
use crate::layout::Layout;
use crate::result::RunResult;
use crate::scenario::{DEFAULT, InputError, Scenario, Unknown};
use crate::units::{MIB, format_seconds};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct ForecastCheck {
    /// Whether both runs end alike, and every figure that has a tolerance is within it.
    pub holds: bool,
    /// `success`, a kind of failure, or for a log also `unfinished` or a cause outside the model.
    pub simulated_outcome: &'static str,
    pub logged_outcome: &'static str,
    /// Whether the logged run ended in a way that a simulated one can.
    #[serde(skip)]
    pub is_comparable: bool,
    pub figures: Vec<CheckedFigure>,
    /// The stages whose tasks, shuffle, spill or peak are off.
    pub stages: Vec<StageCheck>,
    /// Settings that differ between the scenario and the logged run.
    pub settings: Vec<SettingChange>,
    /// What in the log the model lacks.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckedFigure {
    pub name: &'static str,
    #[serde(skip)]
    pub label: &'static str,
    pub simulated: f64,
    /// `None` if the log lacks it.
    pub logged: Option<f64>,
    /// The simulated figure over the logged one, less 1.
    pub error: Option<f64>,
    /// Only figures that a decision rests on are judged, and only for runs that succeeded.
    pub tolerance: Option<f64>,
    pub within: Option<bool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct StageCheck {
    pub spark_stage_id: u32,
    /// Those that are outside their tolerance.
    pub figures: Vec<CheckedFigure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SettingChange {
    pub name: &'static str,
    pub from: Option<String>,
    pub to: Option<String>,
}

const RUNTIME_TOLERANCE: f64 = 0.2;
const SPILL_TOLERANCE: f64 = 0.35;
const SHUFFLE_TOLERANCE: f64 = 0.35;
const TASKS_TOLERANCE: f64 = 0.1;
const PEAK_TOLERANCE: f64 = 0.35;
/// In one stage, a page more or less is no miss.
const SLIGHT_STAGE_BYTES: f64 = 32.0 * MIB as f64;
/// Sizes that differ by less than this agree, whatever their ratio.
const SLIGHT_BYTES: f64 = MIB as f64;

impl CheckedFigure {
    /// Figures that differ by no more than `slight` agree, whatever their ratio.
    fn of(
        (name, label): (&'static str, &'static str),
        simulated: f64,
        logged: Option<f64>,
        tolerance: Option<f64>,
        slight: f64,
    ) -> Self {
        let within = logged.zip(tolerance).map(|(own, share)| (simulated - own).abs() <= slight.max(share * own));
        let error = logged.filter(|&logged| logged > 0.0).map(|logged| simulated / logged - 1.0);
        Self { name, label, simulated, logged, error, tolerance, within }
    }
}

/// The settings whose values in force differ.
pub fn setting_changes(from: &crate::conf::Conf, to: &crate::conf::Conf) -> Vec<SettingChange> {
    let change = |setting: &'static crate::conf::Setting| {
        from.given(setting.name).or(to.given(setting.name))?;
        let [from, to] = [from, to].map(|conf| conf.value(setting.name));
        let parsed = |text: Option<&str>| text.map(|text| format!("{:?}", setting.parse(text)));
        (setting.modelled && parsed(from) != parsed(to)).then(|| SettingChange {
            name: setting.name,
            from: from.map(Into::into),
            to: to.map(Into::into),
        })
    };
    crate::conf::settings().filter_map(change).collect()
}

/// For a scenario that was imported from another run, whose tables were of another size.
fn other_data(scenario: &Scenario, log: &EventLog) -> Option<String> {
    let is_another =
        scenario.study.measured_from.as_ref().zip(log.app_id.as_ref()).is_some_and(|(from, id)| from != id);
    let tables = scenario.sources.iter().filter(|source| source.table.is_some());
    let simulated: f64 = tables.map(|source| source.rows as f64).sum();
    let logged: f64 = log.stages.values().flat_map(|stage| stage.finished()).map(|task| task.input_rows as f64).sum();
    let ratio = Some(logged / simulated).filter(|ratio| ratio.is_normal() && (ratio - 1.0).abs() > 0.25)?;
    let is_of_rows = |it: &Unknown| it.is_bounded() && scenario.key_of(&it.input).ends_with(".rows");
    (is_another && log.failure().is_none()).then(|| match scenario.study.unknowns.iter().any(is_of_rows) {
        true => format!(
            "The earlier log did not count its tables' rows, and this run read {ratio:.2} times as many as we took them to have."
        ),
        false => format!(
            "The run read {ratio:.2} times the rows of the scenario's tables. To compare like with like, add --conf growth.factor={ratio:.2}."
        ),
    })
}

fn outside_the_model(log: &EventLog, result: &RunResult) -> Vec<String> {
    let mut notes = Vec::new();
    if log.is_unfinished() {
        notes.push("The log stops while a job is running, but the simulation runs that job to its end, so their totals differ.".into());
    }
    let is_foreign = |cause: Cause| match cause.kind() {
        Some(kind) => result.failure.is_none() && result.retried.iter().all(|failure| failure.kind != kind),
        None => !matches!(cause, Cause::Requested | Cause::Resubmitted),
    };
    for (cause, deaths) in log.task_deaths.iter().filter(|(cause, _)| is_foreign(**cause)) {
        notes.push(format!(
            "The real run lost {} to {}. The simulation does not, so it leaves out the time spent on retries.",
            crate::words::plural(deaths.count, "task attempt"),
            cause.label()
        ));
    }
    if log.release().is_some_and(|release| release < crate::conf::SparkVersion::OLDEST) {
        notes.push("This Spark release is older than any that is simulated, and sorts and spills differently. Treat the figures for spill as rough.".into());
    }
    let waited_ms: u64 = log.tasks().map(|task| u64::from(task.fetch_wait_ms)).sum();
    if 10 * waited_ms > log.tasks().map(|task| u64::from(task.run_ms)).sum() {
        notes.push("Tasks waited long for shuffle fetches, and the simulation counts that wait as CPU time. If you know a node's network speed, give it with --conf cluster.network_rate=BYTES_PER_SECOND.".into());
    }
    notes
}

/// Which part of the runtime is off: the gaps between stages, the tasks' time, or how tasks overlap.
fn runtime_gap(log: &EventLog, result: &RunResult) -> Option<String> {
    let spans_us = result.stages.iter().map(|stage| ((stage.start_s * 1e6) as i64, (stage.end_s * 1e6) as i64));
    let busy = [covered(spans_us.collect()) as f64 / 1e6, seconds(busy_ms(log.tasks()))];
    let idle = [result.runtime_s - busy[0], log.runtime_s()? - busy[1]];
    let logged_ms: f64 =
        log.tasks().filter(|task| task.end == End::Success).map(|task| f64::from(task.duration_ms)).sum();
    let tasks = [result.totals.metrics.task_time_s, logged_ms / 1e3];
    let off_s = |[simulated_s, logged_s]: [f64; 2]| (simulated_s - logged_s).abs();
    let (part, times, lack) = if off_s(idle) > off_s(busy) {
        ("The gaps between stages take", idle, "The model gives every stage of a job the same wait for the driver.")
    } else if off_s(tasks) / tasks[1] > off_s(busy) / busy[1] / 2.0 {
        ("Tasks take", tasks, "The model lacks some of what decides their speed in this job.")
    } else {
        (
            "The tasks' total time is close, but running stages take",
            busy,
            "The model fits each stage's total, not its single tasks or how they overlap on the cores.",
        )
    };
    let [simulated, logged] = times.map(|time_s| format_seconds(time_s.max(0.0)));
    Some(format!("No single cause is known. {part} {simulated} in the simulation and {logged} in the log. {lack}"))
}

/// Stage by stage, for a scenario that knows its stages by this log's ids.
fn stages_that_are_off(scenario: &Scenario, result: &RunResult, log: &EventLog) -> Vec<StageCheck> {
    if scenario.study.measured_from.as_ref().is_none_or(|from| {
        Some(from) != log.app_id.as_ref() && !["an event log", crate::key_counts::ANONYMIZED].contains(&from.as_str())
    }) {
        return Vec::new();
    }
    let mut simulated: std::collections::BTreeMap<u32, [f64; 4]> = Default::default();
    // The batches of a stream all have the ids of one.
    let mut met = std::collections::HashSet::new();
    for stage in result.stages.iter().filter(|stage| met.insert((stage.spark_stage_id, &stage.steps, &stage.name))) {
        if let Some(sums) = stage.spark_stage_id.map(|id| simulated.entry(id).or_default()) {
            let own = &stage.metrics;
            (sums[0], sums[1]) = (sums[0] + own.tasks as f64, sums[1] + own.shuffle_write_bytes as f64);
            sums[2] += own.memory_spill_bytes as f64;
            sums[3] = sums[3].max(own.max_task_peak_execution_bytes as f64);
        }
    }
    let is_native = crate::native::ran_in(log);
    let check = |(&id, sums): (&u32, &[f64; 4])| {
        let stage = log.stages.get(&id).filter(|stage| stage.succeeded && result.failure.is_none())?;
        let tasks = stage.finished();
        let sum = |figure: fn(&Task) -> u64| tasks.iter().map(|task| figure(task) as f64).sum::<f64>();
        let peak = tasks.iter().map(|task| task.peak_bytes as f64).fold(0.0, f64::max);
        let (peak, spill) = (if stage.has_peak { peak } else { sums[3] }, sum(|task| task.memory_spill_bytes));
        let (peak, spill) = if is_native { (sums[3], sums[2]) } else { (peak, spill) };
        let logged = [
            ("tasks", "Tasks", f64::from(stage.task_count), TASKS_TOLERANCE, 1.0),
            ("shuffle_write_bytes", "Shuffle written", sum(|task| task.written_bytes), SHUFFLE_TOLERANCE, SLIGHT_BYTES),
            ("memory_spill_bytes", "Spill from memory", spill, SPILL_TOLERANCE, SLIGHT_STAGE_BYTES),
            ("max_task_peak_execution_bytes", "Largest task's peak", peak, PEAK_TOLERANCE, SLIGHT_STAGE_BYTES),
        ];
        let figures = logged.into_iter().zip(*sums).map(|((name, label, logged, share, slight), simulated)| {
            CheckedFigure::of((name, label), simulated, Some(logged), Some(share), slight)
        });
        let figures = Vec::from_iter(figures.filter(|figure| figure.within == Some(false)));
        (!figures.is_empty()).then_some(StageCheck { spark_stage_id: id, figures })
    };
    simulated.iter().filter_map(check).collect()
}

/// For a scenario that was imported from this very log.
pub(super) fn check_replay(scenario: &Scenario, result: &RunResult, log: &EventLog) -> ForecastCheck {
    // The scenario's settings are the log's, but for the corrections that import's notes name.
    let mut check = ForecastCheck { settings: Vec::new(), ..check_forecast(scenario, result, log) };
    let is_off = check.figures.iter().any(|figure| figure.name == "runtime_s" && figure.within == Some(false));
    if is_off && check.notes.is_empty() {
        check.notes.extend(runtime_gap(log, result));
    }
    check
}

/// Those in which the logged run differs from the scenario.
fn other_settings(scenario: &Scenario, log: &EventLog) -> Vec<SettingChange> {
    // What the log does not set, the platform may have, so only its own settings are compared.
    let logged = logged_conf(log, scenario.cluster.spark).0;
    let mut settings = setting_changes(&scenario.conf, &logged);
    let is_platforms =
        |name| ["spark.executor.cores", "spark.executor.instances", "spark.task.maxFailures"].contains(&name);
    settings.retain(|change| logged.given(change.name).is_some() || !is_platforms(change.name));
    // On standalone Spark that is how a count of executors is given.
    let slots = scenario.conf.int("spark.executor.instances").zip(scenario.conf.int("spark.executor.cores"));
    let is_the_count = slots.map(|(count, cores)| count.saturating_mul(cores)) == logged.int("spark.cores.max");
    settings.retain(|change| !(change.name == "spark.cores.max" && change.from.is_none() && is_the_count));
    settings
}

/// The job under the settings that this run of it had.
pub fn with_logged_settings(scenario: &Scenario, log: &EventLog) -> Result<Scenario, InputError> {
    let changes = other_settings(scenario, log);
    scenario.with(&Vec::from_iter(changes.iter().map(|it| (it.name, it.to.as_deref().unwrap_or(DEFAULT)))))
}

pub fn check_forecast(scenario: &Scenario, result: &RunResult, log: &EventLog) -> ForecastCheck {
    let logged_outcome = match log.failure() {
        Some(death) => death.cause.name(),
        None if log.is_unfinished() => "unfinished",
        None => "success",
    };
    let simulated_outcome = result.failure.as_ref().map_or("success", |failure| failure.kind.name());
    let can_be = |(death, failure): (_, &crate::result::Failure)| log.can_be(&death, failure.kind);
    let ends_alike =
        logged_outcome == simulated_outcome || log.failure().zip(result.failure.as_ref()).is_some_and(can_be);
    let is_judged = [logged_outcome, simulated_outcome] == ["success"; 2];
    let done = || log.tasks().filter(|task| task.end == End::Success && task.measured);
    let sum = |figure: fn(&Task) -> u64| done().map(|task| figure(task) as f64).reduce(|a, b| a + b);
    let most = |figure: fn(&Task) -> u64| done().map(figure).max().map(|most| most as f64);
    let (totals, memory_spill) = (&result.totals.metrics, sum(|task| task.memory_spill_bytes));
    // Spark 1 did not count what SQL operators spilled to disk.
    let disk_spill = sum(|task| task.disk_spill_bytes).filter(|&bytes| bytes > 0.0 || memory_spill == Some(0.0));
    let peak = most(|task| task.peak_bytes).filter(|_| log.stages_run().any(|stage| stage.has_peak));
    let (memory_spill, peak) = if crate::native::ran_in(log) { (None, None) } else { (memory_spill, peak) };
    let driver_cores = f64::from(u8::from(Layout::unchecked(scenario).driver_container_bytes > 0));
    let figure = |name: &'static str, label, simulated: f64, logged: Option<f64>, tolerance: Option<f64>| {
        let slight = if name.ends_with("_bytes") { SLIGHT_BYTES } else { 0.0 };
        CheckedFigure::of((name, label), simulated, logged, tolerance.filter(|_| is_judged), slight)
    };
    let (task_time_s, written) =
        (sum(|task| task.duration_ms.into()).map(|ms| ms / 1e3), sum(|task| task.written_bytes));
    let size = |name, label, bytes: u64, logged, tolerance| figure(name, label, bytes as f64, logged, tolerance);
    let read = most(|task| task.read_bytes);
    let mut figures = vec![
        figure("runtime_s", "Runtime", result.runtime_s, log.runtime_s(), Some(RUNTIME_TOLERANCE)),
        figure("task_time_s", "Task time", totals.task_time_s, task_time_s, None),
        figure("tasks", "Tasks", totals.tasks as f64, sum(|_| 1), None),
        figure("core_hours", "Core hours", result.cost.core_hours, log.core_hours(driver_cores), None),
        size("shuffle_write_bytes", "Shuffle written", totals.shuffle_write_bytes, written, Some(SHUFFLE_TOLERANCE)),
        size("max_task_shuffle_read_bytes", "Largest task's read", totals.max_task_shuffle_read_bytes, read, None),
        size("memory_spill_bytes", "Spill from memory", totals.memory_spill_bytes, memory_spill, Some(SPILL_TOLERANCE)),
        size("disk_spill_bytes", "Spill on disk", totals.disk_spill_bytes, disk_spill, Some(SPILL_TOLERANCE)),
        size("max_task_peak_execution_bytes", "Largest task's peak", totals.max_task_peak_execution_bytes, peak, None),
    ];
    if let Some(bytes) = log.peak_rss_bytes {
        let simulated = result.totals.peak_executor_rss_bytes;
        figures.push(size("peak_executor_rss_bytes", "Peak resident memory", simulated, Some(bytes as f64), None));
    }
    ForecastCheck {
        holds: ends_alike && figures.iter().all(|figure| figure.within != Some(false)),
        simulated_outcome,
        logged_outcome,
        figures,
        stages: stages_that_are_off(scenario, result, log),
        settings: other_settings(scenario, log),
        notes: other_data(scenario, log).into_iter().chain(outside_the_model(log, result)).collect(),
        is_comparable: log.failure().map_or(!log.is_unfinished(), |death| death.cause.kind().is_some()),
    }
}
