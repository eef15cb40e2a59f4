//! An event log into a scenario: the graph, its translation, calibration and the closing replay.

use super::baseline::{borrow_times, changes};
use super::calibrate::calibrate;
use super::cluster::sql_partitions;
use super::draft::{Draft, Line, set};
use super::forecast::{ForecastCheck, check_replay};
use super::graph::Graph;
use super::infer::Mark;
use super::log::{Cause, EventLog};
use super::render::{OTHER_READING, figure, settling_sql};
use super::reproduce::reproduce;
use super::timeline::{Timeline, Timing, executor_start_s};
use super::translate::{Context, translate};
use crate::layout::Layout;
use crate::scenario::{Input, InputError, Language, Profile, Scenario};
use crate::sim::{DEFAULT_SEED, simulate};
use crate::units::format_count;
use std::collections::BTreeSet;

/// Translation recurses along a job's lineage, which in an iterative job is thousands of stages.
const STACK_BYTES: usize = 256 << 20;
const MOST_OPERATORS: usize = 200_000;
const UNTIMED: Mark = Mark::Assumed(
    "a stage never finished in the log, so runtime and cost after a fix are not calibrated",
    "Import with --baseline and the log of a good run.",
);

#[derive(Clone, Copy, Default)]
pub struct ImportOptions<'a> {
    /// Leave out the names of the application, its tables, columns and source files.
    pub anonymize: bool,
    /// The keys' counts will be given, which leaves one reading of a large partition.
    pub keys_are_known: bool,
    /// A good run of the same job, to fill what a failed run never measured.
    pub baseline: Option<&'a EventLog>,
}

pub struct Imported {
    pub toml: String,
    pub notes: Vec<String>,
    /// What differs from the baseline.
    pub changes: Vec<String>,
    /// Queries that settle how to read a large partition.
    pub questions: Vec<String>,
    /// `None` if the scenario cannot be simulated; a note then says why.
    pub replay: Option<ForecastCheck>,
}

pub(super) struct Calibrated {
    pub draft: Draft,
    graph: Graph,
    timeline: Timeline,
    pub speed: Option<f64>,
    notes: Vec<String>,
    changes: Vec<String>,
}

fn calibrated(log: &EventLog, options: ImportOptions) -> Result<Calibrated, InputError> {
    let mut graph = Graph::of(log);
    if graph.actions.is_empty() {
        return Err(InputError("the log holds no job to import".into()));
    }
    if graph.nodes.len() > MOST_OPERATORS {
        let limit = format_count(MOST_OPERATORS as u64);
        return Err(InputError(format!("the log has more than the limit of {limit} operators")));
    }
    let mut notes = Vec::new();
    let mut draft = Draft::for_cluster_of(log, &graph, &mut notes)?;
    let machines = draft.machines()?;
    let (conf, layout) = (&machines.conf, Layout::unchecked(&machines));
    let is_dynamic = conf.flag("spark.dynamicAllocation.enabled");
    let mut timeline = Timeline::of(&graph, log, is_dynamic);

    draft.stage_start_s = timeline.stage_start_s;
    let slowest_ms = log.stages_run().filter_map(|stage| stage.successes().map(|task| task.duration_ms).max());
    draft.quickest_stage_s = slowest_ms.min().map_or(f64::INFINITY, |ms| f64::from(ms) / 1e3);
    let backlog_s = conf.seconds("spark.dynamicAllocation.schedulerBacklogTimeout").filter(|_| is_dynamic);
    if let Some(start_s) = backlog_s.and_then(|backlog_s| executor_start_s(log, backlog_s)) {
        draft.profile.push(Line::new("executor_start_s", figure(start_s), Mark::Measured));
    }

    let (mut baseline, mut changed) = (None, Vec::new());
    if let Some(good_log) = options.baseline {
        if good_log.failure().is_some() {
            return Err(InputError("the baseline is of a run that failed too. Give the log of a good run".into()));
        }
        let (good, unfilled) = (calibrated(good_log, ImportOptions { baseline: None, ..options })?, graph.clone());
        let filled = graph.fill_from(&good.graph, log.failure().is_some() || log.is_unfinished());
        let filled = filled
            .ok_or_else(|| InputError("the baseline is of another job: the two logs have no step in common".into()))?;
        changed = changes(log, &unfilled, good_log, &good.graph, &filled);
        for &(theirs, action) in &filled.added {
            if let Some(job) = good.timeline.jobs.iter().find(|job| job.action == theirs) {
                let after = timeline.jobs.last().map(|job| job.action);
                timeline.jobs.push(Timing { action, after, ..job.clone() });
            }
        }
        notes.push(format!(
            "What this run never measured comes from the baseline, with {:.2} times its rows.",
            filled.growth
        ));
        baseline = Some((good, filled));
    }

    let executors = EventLog::most_at_once(log.workers()).max(1);
    let context = Context {
        sql_partitions: sql_partitions(conf, conf.flag("spark.sql.adaptive.enabled")),
        default_parallelism: conf
            .given("spark.default.parallelism")
            .and(conf.int("spark.default.parallelism"))
            .map(|count| count as u32),
        advisory_bytes: conf.bytes("spark.sql.adaptive.advisoryPartitionSizeInBytes").unwrap_or(0) as f64,
        slots: executors.saturating_mul(layout.slots).max(1),
        python: machines.cluster.language == Language::Python,
        anonymize: options.anonymize,
    };
    translate(&graph, log, &timeline, &context, &mut draft);
    draft.keep_files_that_split_as_logged(&machines);
    let speed = calibrate(&mut draft, &graph, context.slots).unwrap_or(None);
    if let Some((good, filled)) = &baseline {
        borrow_times(&mut draft, &graph, good, filled, speed);
    }
    Ok(Calibrated { draft, graph, timeline, speed, notes, changes: changed })
}

/// Makes a run that died of memory die so again, and drops the idle probes.
fn finalize(mut draft: Draft, graph: &Graph, log: &EventLog, notes: &mut Vec<String>) -> Result<Draft, InputError> {
    let death = log.failure().filter(|death| death.cause.is_memory());
    let failed_in = |node: usize| {
        graph.nodes[node]
            .work
            .as_ref()
            .zip(death.as_ref())
            .is_some_and(|(work, death)| work.stages.first() == death.stage.as_ref())
    };
    let closing = draft.probes().find(|(_, probe)| failed_in(probe.node)).map(|(step, _)| step);
    if let Some(Input::Step(step)) = closing.map(|step| draft.steps[step].input) {
        draft.steps[step].suspect = true;
    }
    let machines = draft.machines()?;
    let python = machines.cluster.language == Language::Python;
    if let Some(kind) = death.and_then(|death| death.cause.kind())
        && let Some(assumed) = reproduce(&mut draft, kind, closing, &Layout::unchecked(&machines), python)
    {
        notes.push(format!(
            "What the log measured does not explain the failure, so the scenario assumes {assumed}. That is about the least that fails so, and the truth may be more."
        ));
    }
    Ok(draft.without_idle_probes())
}

/// Writes what the log cannot vouch for into the scenario, since its reports outlive these notes.
fn add_doubts(draft: &mut Draft, graph: &Graph, log: &EventLog, options: ImportOptions, notes: &mut Vec<String>) {
    let (mut doubts, death) = (Vec::new(), log.failure());
    match &death {
        Some(death) if death.cause == Cause::Requested => {
            doubts.push("The logged run was cancelled, so the replay cannot be judged.");
        }
        None if log.is_unfinished() => doubts.push("The log is cut off in mid-run, so the replay cannot be judged."),
        _ => {}
    }
    let is_untimed = graph.nodes.iter().filter_map(|node| node.work.as_ref()).any(|work| !work.complete);
    if is_untimed && options.baseline.is_none() && (death.is_some() || log.is_unfinished()) {
        let doubt = "A stage never finished in the log, so runtime and cost after a fix are not calibrated. Import with --baseline and the log of a good run.";
        doubts.push(doubt);
        notes.push(doubt.into());
        let speed = draft.profile.iter().find(|line| line.key == "cpu_speed");
        let speed = speed.map_or(figure(Profile::default().cpu_speed), |line| line.value.clone());
        set(&mut draft.profile, Line::new("cpu_speed", speed, UNTIMED));
    }
    draft.description = doubts.join(" ");
}

fn finish(log: &EventLog, options: ImportOptions) -> Result<Imported, InputError> {
    let Calibrated { draft, graph, timeline, mut notes, changes, .. } = calibrated(log, options)?;
    let mut draft = finalize(draft, &graph, log, &mut notes)?;
    add_doubts(&mut draft, &graph, log, options, &mut notes);
    draft.keys_are_known = options.keys_are_known;
    let named = |text: &Option<String>| text.clone().filter(|text| !options.anonymize && !text.is_empty());
    draft.name = named(&log.app_name).unwrap_or("Imported job".into());
    draft.measured_from = named(&log.app_id).unwrap_or("an event log".into());
    if let (count @ 1.., share) = timeline.folded {
        notes.push(format!(
            "Small jobs ({count}, with {:.1}% of the task time) only count as time between the others.",
            100.0 * share
        ));
    }
    let unmodelled: BTreeSet<&str> =
        draft.probes().flat_map(|(_, probe)| probe.unmodelled()).map(String::as_str).collect();
    if !unmodelled.is_empty() {
        let names = Vec::from_iter(unmodelled).join(", ");
        notes.push(format!("These operators keep their measured time, and their memory is not simulated: {names}."));
    }
    let mut questions: Vec<String> = draft.ambiguous().iter().map(|(_, keys)| settling_sql(keys)).collect();
    questions.dedup();
    if !questions.is_empty() {
        notes.push(format!(
            "A large partition may be one hot key or several that collide. The scenario assumes one, and its variant {OTHER_READING} the other; tune tests both."
        ));
    }
    let toml = draft.to_toml();
    let scenario = Scenario::parse(&toml, "the imported scenario")?;
    let result =
        simulate(&scenario, DEFAULT_SEED).inspect_err(|error| notes.push(format!("There is no replay: {error}")));
    let replay = result.ok().map(|result| check_replay(&scenario, &result, log));
    Ok(Imported { toml, notes, changes, questions, replay })
}

/// Writes a scenario that does what the logged run did, and replays it against the log.
pub fn import(log: &EventLog, options: &ImportOptions) -> Result<Imported, InputError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || finish(log, *options));
        let joined = thread.map_err(|error| InputError(format!("cannot start a thread: {error}")))?.join();
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
