//! A stream after its simulated batches. One later batch is run with the state that it would have by then, and
//! a search among such batches finds the first that fails. Nothing in Spark corresponds to this.

use super::operators::state::{IN_ROCKSDB, ONE_ROW, STATE_MAPS, STATE_ROWS, Store};
use super::{Env, replay};
use crate::application::{Application, Enforcement, Op, Repeat};
use crate::conf::Entry;
use crate::limits;
use crate::plan::{Plan, Spec, StateSpec};
use crate::result::{Failure, FailureKind, Limit, RunResult, Verdict};
use serde::Serialize;
use shufflesim_model::bisect::bisect;
use std::collections::BTreeMap;

/// State that gains less than this share is as large as it will be.
const LEAST_GROWTH: f64 = 1.005;
/// The search ends when its two batches lie this close.
const PRECISION: f64 = 1.01;
/// A failure is the state's if that held this share of the limit.
const LEAST_BLAMED_SHARE: f64 = 0.25;
/// State that still grows after so many batches never levels off.
const ENDLESS_BATCHES: f64 = 1e9;
/// A batch that is too large to simulate gives way to one this many times nearer.
const RETREAT: f64 = 32.0;
const LEAST_INTERVAL_S: f64 = 1e-3;
const POINTS: u32 = 120;
/// How far past a death, or past the batch in which state levels off, its curve goes on.
const CURVE_BEYOND: f64 = 1.25;

/// How a stream's state goes on. Batches are numbered as Spark numbers them, by the stream with the most state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StateForecast {
    pub in_rocksdb: bool,
    /// The last of the simulated batches, and the rows of all state after it.
    pub last_batch: u64,
    pub rows: u64,
    /// What the next batch adds to those, less what it drops.
    pub rows_per_batch: f64,
    /// What it adds to each row that stays.
    pub row_bytes_per_batch: f64,
    pub batch_interval_s: f64,
    /// `None` if it grows for ever.
    pub levels_off_at_rows: Option<u64>,
    /// How long the stream must go on, and what RocksDB then has on the disks of all executors.
    pub lifetime_s: f64,
    pub final_disk_bytes: u64,
    /// `None` if it lasts that long.
    pub death: Option<StateDeath>,
    #[serde(skip)]
    #[doc(hidden)]
    pub curve: Vec<StatePoint>,
}

impl StateForecast {
    /// Whether the state grows until the stream fails, so that more room only puts that off.
    #[doc(hidden)]
    pub fn is_endless(&self) -> bool {
        self.death.is_some() && self.levels_off_at_rows.is_none()
    }
}

/// The first batch in which something runs out. Spark may retry it, but the state only comes back.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StateDeath {
    pub batch: u64,
    /// From the end of the simulated batches; 0 if it is one of them.
    pub after_s: f64,
    /// Only if `growth.date` says when they ran.
    pub date: Option<String>,
    pub rows: u64,
    pub failure: Failure,
}

/// The state on an executor, in one batch.
#[derive(Clone, Copy, Debug)]
pub struct StatePoint {
    pub batch: f64,
    /// On the heap, or in RocksDB's files.
    pub row_bytes: f64,
    /// The maps of the kept versions and of running tasks, or RocksDB's memory.
    pub store_bytes: f64,
}

/// One `state` step, over all its batches.
struct Series<'p> {
    spec: &'p StateSpec,
    /// The index of the step that repeats it.
    repeated_by: Option<usize>,
    /// Those that the job has, and those of them that this run simulated, which in a sample are fewer.
    batches: f64,
    simulated: f64,
    interval_s: f64,
}

impl Series<'_> {
    fn rows_after(&self, batches: f64) -> f64 {
        self.spec.state.rows_after(batches, self.spec.rows_in)
    }

    fn bytes_after(&self, batches: f64) -> f64 {
        self.rows_after(batches) * self.spec.row_bytes_after(batches)
    }

    /// How many batches are done this long after the job's.
    fn batches_after(&self, ahead_s: f64) -> f64 {
        self.batches + (ahead_s / self.interval_s).round()
    }
}

/// Each turn of a `state` step, with the id of its stage.
fn turns(plan: &Plan) -> impl Iterator<Item = (u32, &StateSpec)> {
    plan.stages.iter().flat_map(|stage| {
        stage.parts[0].nodes.iter().filter_map(|node| match &node.spec {
            Spec::State(spec) => Some((stage.origin.id, &**spec)),
            _ => None,
        })
    })
}

fn all_series<'p>(application: &Application, plan: &'p Plan, result: &RunResult) -> Vec<Series<'p>> {
    let mut ends = BTreeMap::new();
    for turn @ (_, spec) in turns(plan) {
        ends.entry(spec.step).or_insert([turn; 2])[1] = turn;
    }
    let series = |[(first_stage, spec), (last_stage, last)]: [(u32, &'p StateSpec); 2]| {
        let steps = &application.steps;
        let repeated_by =
            (spec.step as usize - 1..steps.len()).find(|&index| last.round > 0 && steps[index].repeat.times > 1);
        let ran = || result.stages.iter().filter(|stage| stage.steps.contains(&spec.step));
        let own = ran().filter(|stage| (first_stage..=last_stage).contains(&stage.id)).map(|stage| stage.start_s);
        let simulated_s = match (own.clone().count(), own.clone().next().zip(own.clone().next_back())) {
            (count @ 2.., Some((first_s, last_s))) => (last_s - first_s) / (count - 1) as f64,
            _ => result.runtime_s,
        };
        Series {
            spec,
            repeated_by,
            batches: repeated_by.map_or(1, |index| steps[index].repeat.times).into(),
            simulated: f64::from(last.round + 1),
            interval_s: spec.state.batch_interval_s.unwrap_or(simulated_s).max(LEAST_INTERVAL_S),
        }
    };
    ends.into_values().map(series).collect()
}

/// The batch that ends this long after the job's last, run without retries.
fn later_batch(env: &Env, all: &[Series], ahead_s: f64) -> Option<RunResult> {
    let mut later = env.application.clone();
    for series in all {
        let done = series.batches_after(ahead_s) - 1.0;
        if let Op::State(state) = &mut later.steps[series.spec.step as usize - 1].op {
            state.initial_rows = series.rows_after(done).min(limits::ROWS as f64) as u64;
            state.first_batch = state.first_batch.saturating_add(done as u64);
        }
        series.repeated_by.inspect(|&index| later.steps[index].repeat = Repeat::ONCE);
    }
    later.conf.overlay(Entry::new("spark.task.maxFailures", "1").into_iter().collect());
    // State stays, so some poll is sure to find it.
    if later.cluster.enforcement() == Enforcement::Polling {
        later.cluster.given_enforcement = Some(Enforcement::Strict);
    }
    (later.sample, later.study.logged) = (None, Default::default());
    replay(&later, env.seed).ok()
}

/// The batch that is so many ahead, or if that is too large to simulate, an earlier one that is not.
fn latest_batch(env: &Env, all: &[Series], ahead: f64, interval_s: f64) -> Option<(f64, RunResult)> {
    let mut earlier = std::iter::successors(Some(ahead), |&ahead| (ahead > 1.0).then(|| (ahead / RETREAT).ceil()));
    earlier.find_map(|ahead| Some((ahead, later_batch(env, all, ahead * interval_s)?)))
}

/// How many batches after the job's the first fails, given that the last of them does, and how.
fn first_to_fail(env: &Env, all: &[Series], interval_s: f64, last: (f64, Failure)) -> (f64, Failure) {
    let between = |&(safe, _): &(f64, Option<Failure>), &(fatal, _): &(f64, Option<Failure>)| {
        let middle = (safe.max(0.5) * fatal).sqrt().round().max(safe + 1.0);
        let failure = || later_batch(env, all, middle * interval_s)?.failure;
        (middle < fatal && fatal > safe * PRECISION).then(|| (middle, failure()))
    };
    let turn = bisect([(0.0, None), (last.0, Some(last.1))], |trial| trial.1.is_some(), between).pop();
    turn.and_then(|[_, (batches, failure)]| Some((batches, failure?))).expect("one end fails, and the other does not")
}

fn is_the_states(failure: &Failure) -> bool {
    let own =
        failure.holders.iter().filter(|holder| [STATE_ROWS, STATE_MAPS, IN_ROCKSDB, ONE_ROW].contains(&&*holder.what));
    own.map(|holder| holder.bytes as f64).sum::<f64>() >= LEAST_BLAMED_SHARE * failure.limit_bytes.max(1) as f64
}

/// The later batch's limits count where they are tighter.
fn take_headroom(result: &mut RunResult, later: RunResult) {
    for room in later.headroom {
        match result.headroom.iter_mut().find(|own| own.limit == room.limit) {
            Some(own) if own.free_share <= room.free_share => {}
            Some(own) => *own = room,
            None => result.headroom.push(room),
        }
    }
    let new = Vec::from_iter(later.marginal.into_iter().filter(|limit| !result.marginal.contains(limit)));
    result.marginal.extend(new);
}

/// All the state on an executor, in the batch that ends this long after the job's last.
fn point(env: &Env, all: &[Series], executors: u32, batch: f64, ahead_s: f64) -> StatePoint {
    let (store, layout) = (env.settings.state_store, &env.settings.layout);
    let (mut row_bytes, mut store_bytes) = (0.0, 0.0);
    for series in all {
        let (spec, round) = (series.spec, (series.batches_after(ahead_s) - 1.0).max(0.0));
        let held = spec.partitions.div_ceil(executors.max(1));
        let (held, running) = (f64::from(held), f64::from(held.min(layout.slots)));
        let each = spec.partition_bytes(round, f64::from(spec.partitions).recip(), store, &layout.jvm);
        row_bytes += held * (each.rows + each.disk);
        store_bytes += match store {
            Store::Heap { versions } => (held * versions + running * spec.state.kind.working_maps()) * each.map,
            Store::RocksDb { .. } => held * each.native + running * each.write_buffers,
        };
    }
    StatePoint { batch, row_bytes, store_bytes: store.bounded(store_bytes) }
}

/// Adds the forecast, unless the job has no state or fails of something else.
pub fn add(env: &Env, plan: &Plan, result: &mut RunResult) {
    let application = env.application;
    let has_state = application.steps.iter().any(|step| matches!(step.op, Op::State(_)));
    let early = result.root_failure().map(|root| result.retried.first().unwrap_or(root)).cloned();
    // All that follows state in `complete` mode holds its rows.
    let is_complete = application.steps.iter().any(|step| matches!(step.op, Op::State(state) if state.is_complete));
    if !has_state
        || early.as_ref().is_some_and(|it| it.kind != FailureKind::DiskFull && !is_complete && !is_the_states(it))
    {
        return;
    }
    let (all, lifetime_s) = (all_series(application, plan, result), application.study.limits.lifetime_s());
    let final_bytes = |series: &Series| series.bytes_after(series.batches_after(lifetime_s));
    let Some(main) = all.iter().max_by(|a, b| final_bytes(a).total_cmp(&final_bytes(b))) else { return };
    let done = |ahead: f64| all.iter().map(move |it| (it, it.batches_after(ahead * main.interval_s).max(0.0)));
    let rows_at = |ahead: f64| done(ahead).map(|(it, batches)| it.rows_after(batches)).sum::<f64>();
    let bytes_at = |ahead: f64| done(ahead).map(|(it, batches)| it.bytes_after(batches)).sum::<f64>();
    let lifetime = (lifetime_s / main.interval_s).floor();
    // How many batches after the job's last it fails, which is negative among them.
    let death = if let Some(failure) = early {
        let own = turns(plan).find(|(stage, spec)| spec.step == main.spec.step && Some(*stage) >= failure.stage);
        Some((own.map_or(0.0, |(_, spec)| f64::from(spec.round + 1) - main.batches), failure))
    } else if all.iter().any(|it| final_bytes(it) > LEAST_GROWTH * it.bytes_after(it.simulated))
        && let Some((ahead, later)) = latest_batch(env, &all, lifetime, main.interval_s)
    {
        let death = later.failure.clone().map(|failure| first_to_fail(env, &all, main.interval_s, (ahead, failure)));
        if death.is_none() {
            take_headroom(result, later);
        }
        death
    } else {
        None
    };

    let last_batch = main.spec.state.first_batch as f64 + main.batches - 1.0;
    let level_bytes = bytes_at(ENDLESS_BATCHES);
    let is_endless = bytes_at(2.0 * ENDLESS_BATCHES) > LEAST_GROWTH * level_bytes;
    let levelled = std::iter::successors(Some(1.0), |ahead| Some(ahead * CURVE_BEYOND))
        .find(|&ahead| ahead >= lifetime || LEAST_GROWTH * bytes_at(ahead) >= level_bytes);
    let shown = death.as_ref().map(|death| death.0).or(levelled).unwrap_or(0.0).max(0.0);
    let shown = if death.is_none() && shown >= lifetime {
        lifetime + main.batches
    } else {
        CURVE_BEYOND * (shown + main.batches)
    };
    let mut aheads =
        Vec::from_iter((0..=POINTS).map(|nth| ((shown - 1.0) * f64::from(nth) / f64::from(POINTS)).ceil()));
    aheads.dedup();
    let at = |ahead: f64| point(env, &all, result.totals.executors, last_batch + ahead, ahead * main.interval_s);
    let curve = aheads.into_iter().map(|done| at(done + 1.0 - main.batches)).collect();

    if let Some((_, failure)) = death.as_ref().filter(|_| result.failure.is_none()) {
        let limit = super::limit_of(failure.kind).unwrap_or(Limit::Heap);
        result.marginal.extend((!result.marginal.contains(&limit)).then_some(limit));
        result.verdict = Verdict::Fails;
    }
    let in_rocksdb = matches!(env.settings.state_store, Store::RocksDb { .. });
    result.state = Some(StateForecast {
        in_rocksdb,
        last_batch: last_batch as u64,
        rows: rows_at(0.0) as u64,
        rows_per_batch: rows_at(1.0) - rows_at(0.0),
        row_bytes_per_batch: main.spec.row_bytes_after(main.batches + 1.0) - main.spec.row_bytes_after(main.batches),
        batch_interval_s: main.interval_s,
        levels_off_at_rows: (!is_endless).then_some(rows_at(ENDLESS_BATCHES) as u64),
        lifetime_s,
        final_disk_bytes: if in_rocksdb { all.iter().map(final_bytes).sum::<f64>() as u64 } else { 0 },
        death: death.map(|(ahead, failure)| StateDeath {
            batch: (last_batch + ahead) as u64,
            after_s: ahead.max(0.0) * main.interval_s,
            date: application.growth.day_after(ahead.max(0.0) * main.interval_s),
            rows: rows_at(ahead) as u64,
            failure: Failure {
                time_s: if ahead > 0.0 { result.runtime_s + ahead * main.interval_s } else { failure.time_s },
                ..failure
            },
        }),
        curve,
    });
}
