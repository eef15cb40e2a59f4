//! An event log into a scenario: the job, its speeds, its ranges and the closing replay.

use crate::baseline::{MatchedSteps, changes};
use crate::batches::Batches;
use crate::bounds::{self, Evidence, LoggedNight};
use crate::calibrate::{calibrate, is_large, outlast_kill, set_speed, start_from_logged_times};
use crate::conf::Conf;
use crate::draft::{Draft, Provenance, run};
use crate::forecast::{ForecastCheck, check_replay};
use crate::fragments::Fragments;
use crate::log::{Cause, EventLog};
use crate::logged::Trouble;
use crate::place::{InputPlace, NEEDS_A_GOOD_RUN, OWN_TASK_HEAP};
use crate::plan::Settings;
use crate::result::{FailureKind, RunResult};
use crate::scenario::{Application, Ending, InputError, Language, LoggedRun, Scenario, Section, usual_cluster};
use crate::units::format_count;
use crate::{
    actions, cluster, dimensions, finish, history, limits, logged, own_code, regrouping, repeats, timeline, widths,
    workloads,
};
use std::collections::{BTreeMap, BTreeSet};

const UNTIMED: Provenance = Provenance::Assumed(
    "a stage never finished in the log, so the runtime and cost after a fix are rough guesses",
    NEEDS_A_GOOD_RUN,
);

/// How to import. The default suits one log.
#[derive(Clone, Copy, Default)]
pub struct ImportOptions<'a> {
    /// Leave out the names of the application, its tables, columns and source files.
    pub anonymize: bool,
    /// A good run of the same job, to fill what a failed run never measured. Unless given, the last good one of the logs.
    pub baseline: Option<&'a EventLog>,
    /// What error messages call the scenario.
    pub origin: Option<&'a str>,
    /// A lower limit on the events of each run, as in `Scenario::limited_to`.
    pub most_events: Option<u64>,
}

/// A scenario from logs, with what its user should know.
#[non_exhaustive]
pub struct Imported {
    pub scenario: Scenario,
    pub notes: Vec<String>,
    /// What differs from the baseline.
    pub changes: Vec<String>,
    /// Queries that measure the keys whose size is open.
    pub questions: Vec<String>,
    /// The share of the logged task time in stages that have an opaque operator.
    pub opaque_share: f64,
    /// `None` if the scenario cannot be simulated; a note then says why.
    pub replay: Option<ForecastCheck>,
    /// The run behind `replay`: of the whole scenario as it was imported, with the default seed.
    #[doc(hidden)]
    pub replayed: Option<RunResult>,
}

#[derive(Clone, Debug, Default)]
pub struct StageNames {
    pub tables: Vec<String>,
    pub columns: Vec<String>,
    pub operators: Vec<String>,
}

impl Imported {
    /// What the owner knows each of Spark's stages by. It plans the whole job.
    #[doc(hidden)]
    pub fn stage_names(&self) -> BTreeMap<u32, StageNames> {
        // The last wins, since a sampling job precedes the stage whose id it shares.
        let named = crate::sim::stage_origins(&self.scenario).into_iter().filter_map(|origin| {
            let tables = origin.tables.iter().map(ToString::to_string).collect();
            Some((
                origin.spark_stage_id?,
                StageNames { tables, columns: origin.key_columns, operators: origin.operators },
            ))
        });
        named.collect()
    }
}

/// The cluster and the job as the log gives them, before any simulation.
fn drafted(log: &EventLog, options: ImportOptions, notes: &mut Vec<String>) -> Result<Draft, InputError> {
    let fragments = Fragments::of(log);
    let mut draft = cluster::of(log, &fragments, notes)?;
    let setup = &mut draft.setup;
    (setup.most_events, setup.is_sampled) =
        (options.most_events.unwrap_or(u64::MAX).min(limits::EVENTS), is_large(log));
    let settings = Settings::of(setup).or_else(|_| Settings::of(&Application::on(usual_cluster())));
    let settings = settings.map_err(|refusal| InputError(refusal.0))?;
    let (batches, python) = (Batches::of(log), setup.cluster.language == Language::Python);
    draft.job = actions::build((log, &fragments, &batches), &settings, python, options.anonymize);
    batches.repeat(&mut draft.job);
    draft.job.unseen.extend(own_code::stages_with_jvm_code(log, &fragments));
    notes.extend(log.overridden.iter().cloned());
    workloads::follow_checkpoints(&mut draft, log, &settings, notes);
    crate::statements::mark(&mut draft.job, log, options.anonymize);
    cluster::follow_profiles(&mut draft, log, notes);
    workloads::doubt_shuffle_plugin(&mut draft, log, notes);
    if draft.job.actions.is_empty() {
        return Err(InputError(
            "the log holds no job to import. Give the log of a run that started at least one Spark job".into(),
        ));
    }
    // A verdict names the first range that turns it, and these matter least.
    draft.job.unknowns.sort_by_key(|unknown| matches!(unknown.place, InputPlace::ReaderHeap(_)));
    let is_dynamic = draft.setup.conf.flag("spark.dynamicAllocation.enabled");
    draft.stage_start_s = timeline::arrange(&mut draft.job, log, &batches, is_dynamic);
    if let Some(jitter) = timeline::task_jitter(log) {
        draft.constant("task_jitter", jitter, Provenance::Inferred("from tasks with equal loads"));
    }
    let backlog_s = draft.setup.conf.seconds("spark.dynamicAllocation.schedulerBacklogTimeout").filter(|_| is_dynamic);
    if let Some(start_s) = backlog_s.and_then(|backlog_s| timeline::executor_start_s(log, backlog_s)) {
        draft.constant("executor_start_s", start_s.min(limits::SECONDS), Provenance::Measured);
    }
    Ok(draft)
}

/// Gives the processors' speed, if any stage tells it. A job that cannot be simulated stays as it is.
fn fit_to_finished_stages(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) -> Option<f64> {
    start_from_logged_times(draft, log);
    // What no log shows must not end these runs early.
    let mut roomy = draft.clone();
    let fails = roomy.replay().ok()?.failure.is_some();
    roomy.job.stages.iter_mut().filter(|_| fails).for_each(|stage| stage.memory_factor = 0.01);
    let fixed = regrouping::match_task_counts(&mut roomy, log);
    if !fixed.is_empty() {
        let stages = Vec::from_iter(fixed.iter().take(10).map(u32::to_string)).join(", ");
        notes.push(format!("The simulation of AQE does not arrive at the logged number of tasks in some stages ({stages}), so it keeps the logged number whatever the settings. Check any change to their partitions with a real run."));
    }
    // Spilling takes time, so it is matched before the times are.
    crate::native::match_spill(&mut roomy, log);
    let speed = calibrate(&mut roomy, log).ok()?;
    outlast_kill(&mut roomy, log);
    widths::weigh(&mut roomy, log);
    roomy.job.stages.iter_mut().for_each(|stage| stage.memory_factor = 1.0);
    *draft = roomy;
    speed
}

fn add_baseline(
    draft: &mut Draft,
    log: &EventLog,
    good_log: &EventLog,
    options: ImportOptions,
    notes: &mut Vec<String>,
) -> Result<(Vec<String>, Option<f64>), InputError> {
    if good_log.failure().is_some() {
        return Err(InputError("the baseline is of a run that failed too. Give the log of a good run".into()));
    }
    let mut good = drafted(good_log, options, &mut Vec::new())?;
    let speed = fit_to_finished_stages(&mut good, good_log, &mut Vec::new());
    let twins = MatchedSteps::of(&draft.job, &good.job);
    let twins = twins
        .ok_or_else(|| InputError("the baseline is of another job: the two logs have no step in common. Give the log of a good run of the same job".into()))?;
    let changes = changes((log, &draft.job), (good_log, &good.job), &twins);
    let growth = twins.fill(&mut draft.job, &good.job, log.failure().is_some() || log.is_unfinished());
    notes.push(format!("What this run never got far enough to measure is taken from the good run, scaled to {growth:.2} times its rows."));
    Ok((changes, speed))
}

/// Writes what the log cannot vouch for into the scenario, since its reports outlive these notes.
fn add_doubts(draft: &mut Draft, log: &EventLog, options: ImportOptions, notes: &mut Vec<String>) {
    let (mut doubts, death) = (Vec::new(), log.failure());
    match &death {
        Some(death) if death.cause == Cause::Requested => {
            doubts.push("The logged run was cancelled, so the simulation cannot be checked against how it ended.");
        }
        None if log.is_unfinished() => {
            doubts.push("The log is cut off in mid-run, so the simulation cannot be checked against how the run ended.")
        }
        _ => {}
    }
    let is_untimed = draft
        .job
        .steps
        .iter()
        .any(|step| step.stage.and_then(|id| log.stages.get(&id)).is_none_or(|stage| !stage.succeeded));
    if is_untimed && options.baseline.is_none() && (death.is_some() || log.is_unfinished()) {
        let doubt = "A stage never finished in the log, so the runtime and cost after a fix are rough guesses. If you have the log of a good run, give it along with this one.";
        doubts.push(doubt);
        notes.push(doubt.into());
        draft.marked(Section::Profile, "cpu_speed", UNTIMED);
    }
    draft.setup.description = doubts.join(" ");
}

fn opaque_share(draft: &Draft, log: &EventLog, notes: &mut Vec<String>) -> f64 {
    let time_ms = |stage: &crate::log::Stage| stage.tasks.iter().map(|task| f64::from(task.duration_ms)).sum::<f64>();
    let opaque_ms = draft.job.opaque.keys().filter_map(|id| log.stages.get(id)).map(time_ms).sum::<f64>() + 0.0;
    let share = opaque_ms / log.stages.values().map(time_ms).sum::<f64>().max(1.0);
    let names: BTreeSet<&str> = draft.job.opaque.values().flatten().map(String::as_str).collect();
    if !names.is_empty() {
        notes.push(format!(
            "These operators are not modelled, and keep their logged time, rows and peak memory: {}. Their stages have {:.0}% of the task time. What they hold outside Spark's pools is not simulated, so try any cut in memory on a real run first.",
            Vec::from_iter(names).join(", "),
            100.0 * share
        ));
    }
    share
}

/// Narrows the ranges by how this run went, and gives its entry for `[[logged]]`.
fn add_ending(draft: &mut Draft, evidence: &Evidence, notes: &mut Vec<String>) -> LoggedRun {
    // A job that cannot be simulated keeps its ranges as they are.
    notes.extend(bounds::by_survival(draft, evidence).and_then(|()| bounds::by_ending(draft, evidence)).ok().flatten());
    let trouble = Trouble::of(evidence.log, &draft.setup);
    let replays = match trouble {
        Some(Trouble { ending: Ending::Retried, cause, stage, .. }) => {
            cause.kind().is_some_and(|kind| bounds::by_losses(draft, kind, stage))
        }
        Some(Trouble { ending: Ending::Failed, .. }) => {
            draft.replay().is_ok_and(|result| evidence.is_the_death(&result))
        }
        _ => {
            bounds::by_room_left(draft, evidence.log).ok();
            false
        }
    };
    logged::entry(draft, evidence.log, trouble, replays)
}

/// The job with the settings and the data of an earlier night.
fn as_on(draft: &Draft, night: &history::Night, conf: &Conf) -> Draft {
    let mut then = draft.clone();
    (then.setup.conf, then.setup.growth.factor) = (conf.clone(), night.size(draft));
    then.setup.conf.version = draft.setup.conf.version;
    night.heat(&mut then);
    then
}

/// Weighs what the job's typed functions hold, by the latest run and these earlier ones.
fn add_typed_code(
    draft: &mut Draft,
    log: &EventLog,
    earlier: &[(&history::Night, &(Option<Trouble>, Conf))],
    notes: &mut Vec<String>,
) {
    // A run that ended otherwise says nothing of the heap.
    let died_in = |trouble: Option<Trouble>| match trouble.filter(|trouble| trouble.ending < Ending::Close) {
        Some(Trouble { cause, stage, .. }) => {
            (cause.kind()? == FailureKind::HeapOom).then_some(Some(draft.job.first_round(stage?)))
        }
        None => Some(None),
    };
    let Some(latest) = died_in(Trouble::of(log, &draft.setup)) else { return };
    let whole =
        earlier.iter().filter(|(_, (trouble, _))| trouble.is_none_or(|trouble| trouble.ending != Ending::Unfinished));
    let mut nights = Vec::from_iter(whole.filter_map(|&(night, (trouble, conf))| {
        Some(LoggedNight { as_then: Box::new(move |draft| as_on(draft, night, conf)), died_in: died_in(*trouble)? })
    }));
    nights.push(LoggedNight { as_then: Box::new(Draft::clone), died_in: latest });
    let own = bounds::by_typed_code(draft, log, &nights);
    // They take the place of the first guess at a death.
    notes.retain(|note| own.is_empty() || !note.contains(OWN_TASK_HEAP));
    notes.extend(own);
}

/// Sets each earlier run beside the job, which narrows its ranges and gives its trend. Gives their entries.
fn add_earlier(
    draft: &mut Draft,
    (evidence, runs): (&Evidence, &[&EventLog]),
    options: ImportOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<LoggedRun>, InputError> {
    let (log, mut nights, mut settings, mut entries) = (evidence.log, Vec::new(), Vec::new(), Vec::new());
    for earlier in runs {
        let mut then = drafted(earlier, options, &mut Vec::new())?;
        repeats::fold(&mut then.job);
        let twins = MatchedSteps::of(&draft.job, &then.job).ok_or_else(|| {
            InputError(format!(
                "the run of {} is of another job: it has no step in common with the latest. Leave its log out",
                earlier.date()
            ))
        })?;
        nights.push(history::Night::of(&draft.job, &then.job, &twins, log.last_ms.saturating_sub(earlier.last_ms)));
        settings.push((Trouble::of(earlier, &then.setup), then.setup.conf));
    }
    history::describe(draft, &nights, notes);
    add_typed_code(draft, log, &Vec::from_iter(nights.iter().zip(&settings)), notes);
    for ((earlier, night), (trouble, conf)) in runs.iter().zip(&nights).zip(settings) {
        let as_then = |draft: &Draft| as_on(draft, night, &conf);
        let death = trouble.filter(|trouble| trouble.ending < Ending::Close).map(|trouble| trouble.cause);
        // What ended otherwise says nothing of memory.
        if death.map_or(earlier.failure().is_some() || earlier.is_unfinished(), |cause| {
            cause.kind().is_none_or(|kind| !kind.is_memory())
        }) {
            continue;
        }
        let agrees = bounds::by_other_run(draft, evidence, as_then, death.and_then(Cause::kind)).unwrap_or(false);
        if !agrees {
            notes.push(format!(
                "The simulation cannot reproduce how both the run of {} and the latest run ended. If the job's code changed between them, leave the older log out.",
                earlier.date()
            ));
        }
        entries.push(logged::entry(&as_then(draft), earlier, trouble, agrees && death.is_some()));
    }
    Ok(entries)
}

/// Bounds the ranges of a calibrated draft, and replays the scenario that it then makes.
fn concluded(
    draft: &mut Draft,
    (evidence, runs): (&Evidence, &[&EventLog]),
    options: ImportOptions,
    mut notes: Vec<String>,
) -> Result<Imported, InputError> {
    let (log, latest) = (evidence.log, add_ending(draft, evidence, &mut notes));
    if runs.is_empty() {
        add_typed_code(draft, log, &[], &mut notes);
    }
    let mut entries =
        if runs.is_empty() { Vec::new() } else { add_earlier(draft, (evidence, runs), options, &mut notes)? };
    entries.push(latest);
    entries.iter_mut().filter(|_| options.anonymize).for_each(|entry| entry.frame = None);
    draft.setup.study.submitted = cluster::submitted(log, &draft.setup.conf);
    add_doubts(draft, log, options, &mut notes);
    let opaque_share = opaque_share(draft, log, &mut notes);
    let keys = draft.job.unknowns.iter().filter(|unknown| matches!(unknown.place, InputPlace::HotShare(_)));
    let questions = Vec::from_iter(BTreeSet::from_iter(keys.map(|unknown| unknown.measure.clone())));
    let origin = options.origin.unwrap_or("the imported scenario");
    let scenario = finish::scenario(draft, entries).map_err(|error| InputError(format!("{origin}: {error}")))?;
    let replayed = run(&scenario)
        .inspect_err(|error| {
            notes.push(format!(
                "The logged run could not be simulated, so the import was not checked against it: {error}"
            ))
        })
        .ok();
    let replay = replayed.as_ref().map(|result| check_replay(&scenario, result, log));
    Ok(Imported { scenario, notes, changes: Vec::new(), questions, opaque_share, replay, replayed })
}

/// A scenario that does what the latest of these runs of one job did, and its replay against that log.
pub fn import<'a>(logs: &'a [EventLog], mut options: ImportOptions<'a>) -> Result<Imported, InputError> {
    let mut runs = Vec::from_iter(logs);
    runs.sort_by_key(|log| log.last_ms);
    // The same run, given twice or in two forms, is one night.
    runs.dedup_by_key(|log| (log.last_ms, &log.app_id));
    let log =
        runs.pop().ok_or_else(|| InputError("there is no log to import. Give at least one Spark event log".into()))?;
    if log.failure().is_some() || log.is_unfinished() {
        let good = runs.iter().copied().rfind(|earlier| earlier.failure().is_none() && !earlier.is_unfinished());
        options.baseline = options.baseline.or(good);
    }
    let mut notes = Vec::new();
    let mut draft = drafted(log, options, &mut notes)?;
    let baseline = options.baseline.map(|good| add_baseline(&mut draft, log, good, options, &mut notes));
    let (changes, good_speed) = baseline.transpose()?.unwrap_or_default();
    repeats::fold(&mut draft.job);
    if draft.job.steps.len() > limits::STEPS {
        return Err(InputError(format!(
            "the log has more than the limit of {} operators. Give the log of a run with fewer queries",
            format_count(limits::STEPS as u64)
        )));
    }
    if let (None, Some(speed)) = (fit_to_finished_stages(&mut draft, log, &mut notes), good_speed) {
        set_speed(&mut draft, speed);
    }
    let named = |text: &Option<String>| text.clone().filter(|text| !options.anonymize && !text.is_empty());
    draft.setup.name = named(&log.app_name).unwrap_or("Imported job".into());
    let unnamed = if options.anonymize { crate::key_counts::ANONYMIZED } else { "an event log" };
    draft.setup.study.measured_from = Some(named(&log.app_id).unwrap_or(unnamed.into()));
    draft.marked(Section::Growth, "date", Provenance::Measured).growth.date = Some(log.date());
    dimensions::hold_fixed(&mut draft);
    let (mut evidence, mut imported) = (Evidence::of(log), None);
    evidence.death.iter_mut().for_each(|(_, death)| death.stage = death.stage.map(|id| draft.job.shown_as(id)));
    // The bounds of a large log are found by sampled runs, and found again if the whole run then ends otherwise.
    for is_sampled in [draft.setup.is_sampled, false] {
        let mut bounded = draft.clone();
        bounded.setup.is_sampled = is_sampled;
        let own = imported.insert(concluded(&mut bounded, (&evidence, &runs), options, notes.clone())?);
        let ending = |result: &RunResult| (evidence.denied(result).is_some(), evidence.is_the_death(result));
        let is_alike = |whole: &RunResult| bounded.replay().is_ok_and(|sampled| ending(&sampled) == ending(whole));
        if !is_sampled || own.replayed.as_ref().is_none_or(is_alike) {
            break;
        }
    }
    Ok(Imported { changes, ..imported.expect("it was made at least once") })
}
