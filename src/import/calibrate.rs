//! Speeds and compression that make a simulated run's stages match the logged ones. It changes
//! nothing that decides memory, so spill and failures stay predictions.

use super::draft::{Draft, Line, set};
use super::graph::{Graph, Work};
use super::infer::Mark;
use super::render::figure;
use crate::result::{RunResult, StageResult};
use crate::scenario::{InputError, Profile, Scenario};
use crate::sim::{DEFAULT_SEED, simulate};
use crate::units::MIB;
use std::collections::BTreeMap;

const SPEED_ROUNDS: usize = 2;
const STAGE_ROUNDS: usize = 6;
/// Processors differ by about this much. A larger gap is the job's own code, which is a stage's.
const SPEEDS: (f64, f64) = (0.4, 2.5);
/// A stage gets a correction of its own if it is off by both these shares: of its own time, and
/// of the run's.
const STAGE_TOLERANCE: f64 = 0.1;
const RUN_TOLERANCE: f64 = 0.01;
const BYTES_TOLERANCE: f64 = 0.005;
/// Where a stage's rows take less of a task than this, more time for each row would explain little.
const SHORT_TASK_S: f64 = 0.05;

pub fn replay(draft: &Draft) -> Result<RunResult, InputError> {
    let scenario = Scenario::parse(&draft.to_toml(), "the imported scenario")?;
    simulate(&scenario, DEFAULT_SEED).map_err(|error| InputError(error.to_string()))
}

/// The simulated stages that ran to their end, by the last probe in each.
fn stages_by_probe<'a>(draft: &Draft, result: &'a RunResult) -> BTreeMap<usize, Vec<&'a StageResult>> {
    let probes: Vec<usize> = draft.probes().map(|(step, _)| step).collect();
    let mut stages: BTreeMap<usize, Vec<&StageResult>> = BTreeMap::new();
    let mut unfinished = Vec::new();
    for stage in &result.stages {
        let mut steps = stage.steps.iter().rev().map(|&step| step as usize - 1);
        // A cache that has no stage of its own in the log is filled by the next stage there.
        let next = || probes.iter().copied().find(|&probe| Some(probe as u32) >= stage.steps.last().copied());
        if let Some(probe) = steps.find(|step| probes.binary_search(step).is_ok()).or_else(next) {
            stages.entry(probe).or_default().push(stage);
            if result
                .failure
                .as_ref()
                .is_some_and(|failure| stage.end_s >= failure.time_s || failure.stage == Some(stage.id))
            {
                unfinished.push(probe);
            }
        }
    }
    unfinished.iter().for_each(|probe| _ = stages.remove(probe));
    stages
}

/// One logged stage beside its simulated ones.
struct Pair<'a> {
    step: usize,
    logged: &'a Work,
    simulated_s: f64,
    simulated_tasks: f64,
}

fn pairs<'a>(draft: &Draft, graph: &'a Graph, result: &RunResult) -> Vec<Pair<'a>> {
    let stages = stages_by_probe(draft, result);
    let pair = |(step, probe): (usize, &super::draft::Probe)| {
        let (logged, stages) =
            (graph.nodes[probe.node].work.as_ref().filter(|work| work.complete)?, stages.get(&step)?);
        let tasks = stages.iter().map(|stage| stage.metrics.tasks as f64).sum::<f64>().max(1.0);
        // The logged time counts each partition once, however often a lost executor had it redone.
        let is_redone = stages.iter().any(|stage| stage.attempts > 1);
        let once = if is_redone { (f64::from(logged.tasks.max(1)) / tasks).min(1.0) } else { 1.0 };
        Some(Pair {
            step,
            logged,
            simulated_s: once * stages.iter().map(|stage| stage.metrics.task_time_s).sum::<f64>().max(1e-6),
            simulated_tasks: once * tasks,
        })
    };
    draft.probes().filter_map(pair).collect()
}

/// Returns whether anything changed. A shuffled row's size is piecewise linear in the inverse of the ratio.
fn match_compression(draft: &mut Draft, graph: &Graph, result: &RunResult) -> bool {
    let mut changes = Vec::new();
    for (step, probe) in draft.probes() {
        let writes =
            |stage: &&StageResult| stage.steps.contains(&(step as u32 + 1)) && stage.metrics.shuffle_write_records > 0;
        if let Some((place, payload_bytes)) = probe.compression
            && let Some(logged) = graph.shuffle(probe.node).and_then(|shuffle| shuffle.written)
            && let Some(stage) = result.stages.iter().find(writes)
            && logged.bytes > MIB as f64
            && 2.0 * stage.metrics.shuffle_write_records as f64 > logged.rows
        {
            let row_bytes = stage.metrics.shuffle_write_bytes as f64 / stage.metrics.shuffle_write_records as f64;
            let wanted_bytes = logged.bytes / logged.rows;
            if (wanted_bytes - row_bytes).abs() > BYTES_TOLERANCE * row_bytes {
                changes.push((place, row_bytes, wanted_bytes, payload_bytes));
            }
        }
    }
    let mut changed = false;
    for (place, row_bytes, wanted_bytes, payload_bytes) in changes {
        if let Some(rows) = draft.rows_mut(place) {
            let large_bytes =
                rows.shape.large.map_or(0.0, |large| large.count as f64 * large.payload_bytes as f64 / rows.count);
            let (share, knee) = (rows.shape.compression_ratio.recip(), (rows.shape.payload_bytes + 1.0).recip());
            // Once under a byte of payload is left, the key and the framing shrink with it.
            let share = match share <= knee * 1.001 && (wanted_bytes < row_bytes || share < knee * 0.999) {
                true => (share * wanted_bytes / row_bytes).min(knee),
                false => (share + (wanted_bytes - row_bytes) / (payload_bytes + large_bytes).max(1.0)).max(knee),
            };
            let ratio = share.clamp(1e-6, if payload_bytes > 0.0 { 10.0 } else { 1.0 }).recip();
            changed |= (ratio / rows.shape.compression_ratio - 1.0).abs() > BYTES_TOLERANCE;
            rows.shape.compression_ratio = ratio;
        }
    }
    changed
}

fn match_stage_times(draft: &mut Draft, pairs: &[Pair], slots: f64) -> bool {
    // A stage of few tasks holds up the run for longer than its task time suggests.
    let wall_s = |pair: &Pair, time_s: f64| time_s / f64::from(pair.logged.tasks).clamp(1.0, slots);
    let run_s: f64 = pairs.iter().map(|pair| wall_s(pair, pair.logged.task_time_s)).sum();
    let least_s = run_s * RUN_TOLERANCE.min(STAGE_TOLERANCE / pairs.len() as f64);
    let mut changed = false;
    for pair in pairs {
        let missing_s = pair.logged.task_time_s - pair.simulated_s;
        let Some(probe) = draft.probe_mut(pair.step) else {
            continue;
        };
        let is_corrected = probe.task_time_s > 0.0 || probe.time_factor != 1.0;
        let tolerance = if is_corrected { STAGE_TOLERANCE / 4.0 } else { STAGE_TOLERANCE };
        if missing_s.abs() <= tolerance * pair.logged.task_time_s || wall_s(pair, missing_s.abs()) <= least_s {
            continue;
        }
        let is_short = pair.simulated_s / pair.simulated_tasks < SHORT_TASK_S || !pair.logged.has_rows;
        if probe.task_time_s > 0.0 || is_short && missing_s > 0.0 && !is_corrected {
            probe.task_time_s = (probe.task_time_s + missing_s / pair.simulated_tasks).max(0.0);
        } else {
            probe.time_factor = (probe.time_factor * pair.logged.task_time_s / pair.simulated_s).clamp(1e-3, 1e5);
        }
        changed = true;
    }
    changed
}

pub fn set_speed(draft: &mut Draft, speed: f64) {
    // Logged tasks are timed from launch to finish, and simulated ones leave these out.
    let in_tasks = Mark::Inferred("counted in the logged task time");
    let between = Mark::Inferred("from the gaps between stages");
    // The simulator divides the driver's work by the speed too.
    let lines = [
        Line::new("cpu_speed", figure(speed), Mark::Inferred("to match the logged task time")),
        Line::new("stage_start_s", figure(draft.stage_start_s * speed), between),
        Line::new("replan_s", "0.0", Mark::Inferred("counted in stage_start_s")),
        Line::new("task_launch_s", "0.0", in_tasks),
        Line::new("first_task_s", "0.0", in_tasks),
        Line::new("stage_load_s", "0.0", in_tasks),
    ];
    lines.into_iter().for_each(|line| set(&mut draft.profile, line));
    // No time factor shortens class loading, so it must fit into the quickest logged stage.
    let usual = Profile::default();
    let share = draft.quickest_stage_s * speed / (usual.first_stage_s + usual.first_operator_s);
    for (key, seconds) in [("first_stage_s", usual.first_stage_s), ("first_operator_s", usual.first_operator_s)] {
        draft.profile.retain(|line| line.key != key);
        if share < 1.0 {
            draft.profile.push(Line::new(key, figure(seconds * share), Mark::Inferred("from the quickest stage")));
        }
    }
}

/// Returns the processors' speed, if any stage finished both in the log and here.
pub fn calibrate(draft: &mut Draft, graph: &Graph, slots: u32) -> Result<Option<f64>, InputError> {
    let mut speed = None;
    for round in 0..SPEED_ROUNDS + STAGE_ROUNDS {
        let result = replay(draft)?;
        let mut changed = match_compression(draft, graph, &result);
        let pairs = pairs(draft, graph, &result);
        if round >= SPEED_ROUNDS {
            changed |= match_stage_times(draft, &pairs, slots.max(1).into());
            if !changed {
                break;
            }
        } else if !pairs.is_empty() {
            let (logged_s, simulated_s) = pairs
                .iter()
                .fold((1e-6, 0.0), |sums, pair| (sums.0 + pair.logged.task_time_s, sums.1 + pair.simulated_s));
            let faster = (speed.unwrap_or(1.0) * simulated_s / logged_s).clamp(SPEEDS.0, SPEEDS.1);
            set_speed(draft, faster);
            speed = Some(faster);
        }
    }
    Ok(speed)
}
