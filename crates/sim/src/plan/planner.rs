//! Walks the steps in order, growing a frame for each and ending stages.

use super::exchange::Written;
use super::frame::Frame;
use super::optimizer::Optimized;
use super::readers::Readers;
use super::settings::{Adaptive, Settings};
use super::{Output, Part, Plan, PlannedStage, PythonWork, Spec};
use crate::application::{Application, Input, Language, Op, Step, StepCode};
use crate::conf::SparkVersion;
use crate::units::format_count;
use std::collections::BTreeMap;

pub const MOST_TASKS: u64 = 5_000_000;
const MOST_OPERATORS_IN_A_STAGE: usize = 1000;

/// The error says which limit the job is past.
pub type Planned<T> = Result<T, String>;

pub struct Planner<'a> {
    pub application: &'a Application,
    /// What the optimizer left of its steps, and each one's number as it was written.
    pub steps: &'a [Step],
    numbers: &'a [u32],
    pub settings: &'a Settings,
    pub seed: u64,
    pub python: bool,
    pub plan: Plan,
    /// The step being planned.
    pub step: usize,
    pub readers: Readers<'a>,
    /// What each step gives, until its last reader is planned.
    pub frames: BTreeMap<usize, Frame>,
    /// For an `exchange` that a join reads: its rows with the keys that they came with.
    pub unkeyed: BTreeMap<usize, Frame>,
    /// What was shuffled or broadcast of an `exchange`, as `ReuseExchange` finds it again.
    pub reused_shuffles: BTreeMap<(usize, u32), Written>,
    pub reused_broadcasts: BTreeMap<usize, usize>,
    /// The next job's place in the whole application, and the caches to drop after each such job.
    pub job_number: u64,
    pub drops: BTreeMap<u64, Vec<usize>>,
    /// How much higher Spark's stage ids are in this round of a repeat.
    pub stage_offset: u32,
    pub round: u32,
    tasks: u64,
}

impl<'a> Planner<'a> {
    pub fn new(application: &'a Application, optimized: &'a Optimized, settings: &'a Settings, seed: u64) -> Self {
        Self {
            application,
            steps: &optimized.steps,
            numbers: &optimized.numbers,
            settings,
            seed,
            python: application.cluster.language == Language::Python,
            plan: Plan { notes: optimized.notes.clone(), ..Plan::default() },
            step: 0,
            readers: Readers::of(&optimized.steps),
            frames: BTreeMap::new(),
            unkeyed: BTreeMap::new(),
            reused_shuffles: BTreeMap::new(),
            reused_broadcasts: BTreeMap::new(),
            job_number: 0,
            drops: BTreeMap::new(),
            stage_offset: 0,
            round: 0,
            tasks: 0,
        }
    }

    pub fn current(&self) -> &'a Step {
        &self.steps[self.step]
    }

    pub fn number(&self) -> u32 {
        self.numbers[self.step]
    }

    /// AQE's settings, if it is on for this step. Before 3.5 it is off in all of a cached plan.
    pub fn adaptive(&self) -> Option<&'a Adaptive> {
        let is_off = self.settings.version < SparkVersion(3, 5)
            && self.settings.version >= SparkVersion(3, 0)
            && self.current().stage.is_none()
            && self.readers.is_cached_later(self.step);
        self.settings.adaptive.as_ref().filter(|_| !is_off)
    }

    /// Whether Spark generates code for an operator that has had it since this release.
    pub fn generates_code(&self, since: SparkVersion) -> bool {
        self.settings.sql.whole_stage && self.settings.version >= since
    }

    pub fn note(&mut self, text: String) {
        if self.stage_offset == 0 {
            // Whoever gave a log knows its operators and stages, and has never seen the steps' numbers.
            let step = self.current();
            let place = match (&step.operator, step.stage) {
                (Some(operator), Some(stage)) => format!("{operator} in stage {stage}"),
                (None, Some(stage)) => format!("Stage {stage}"),
                (_, None) => format!("Step {}", self.number()),
            };
            self.plan.notes.push(format!("{place}: {text}."));
        }
    }

    pub fn check_tasks(&self, more: f64) -> Planned<()> {
        if self.tasks as f64 + more > MOST_TASKS as f64 {
            let limit = format_count(MOST_TASKS);
            return Err(format!(
                "the job has more than {limit} tasks, which is the simulator's limit; use fewer partitions"
            ));
        }
        Ok(())
    }

    pub fn input(&self, input: Input) -> Planned<Frame> {
        match input {
            Input::Step(index) => Ok(self.frames[&index].clone()),
            Input::Source(index) => self.scan(&self.application.sources[index]),
        }
    }

    /// An input for any reader but a join, which alone can change a repartition.
    pub fn shuffled_input(&mut self, input: Input) -> Planned<Frame> {
        self.finish_repartition(self.input(input)?)
    }

    pub fn plan_step(&mut self, step: &Step) -> Planned<Frame> {
        let is_join = matches!(step.op, Op::Join(_));
        let mut frame = if is_join { self.input(step.input)? } else { self.shuffled_input(step.input)? };
        let rows_in = frame.rows.count;
        if step.op.second_input().is_none() && !matches!(step.op, Op::Exchange(_)) {
            frame = frame.keyed(step.key.as_ref());
        }
        let mut frame = match step.op {
            Op::Exchange(exchange) => return self.exchange(frame, exchange),
            Op::Repartition => self.repartition(frame)?,
            Op::RoundRobin => self.round_robin(frame)?,
            Op::Coalesce => self.coalesce(frame),
            Op::Sort => self.sort(frame)?,
            Op::SortWithinPartitions => self.sorted(frame),
            Op::Window(ref window) => self.window(frame, window)?,
            Op::Listed(ref listed) => crate::listed::plan(self, frame, listed),
            Op::Take { first, tasks } => self.take(frame, first as usize, tasks as usize),
            Op::Aggregate(aggregate) => self.aggregate_step(frame, aggregate, self.state_random_share(step))?,
            Op::Distinct => self.aggregate(frame, 0.0, 0.0)?,
            Op::PythonUdf => frame.stream(Spec::Python(PythonWork::Rows)),
            Op::CollectList { salt, keep_list } => self.collect_list(frame, salt, keep_list)?,
            Op::Join(join) => self.join(frame, self.input(join.with)?, join)?,
            Op::Union { with } => self.shuffled_input(with).map(|other| self.union(frame, other))?,
            Op::Filter(filter) => self.filter(frame, filter),
            Op::Project { payload_bytes } => self.project(frame, payload_bytes),
            Op::Explode { factor, payload_bytes } => self.explode(frame, factor, payload_bytes),
            Op::Rekey { ref keys } => self.rekey(frame, keys),
            Op::Measured(ref measured) => self.measured(frame, measured)?,
            Op::Cache(cache) => self.cache(frame, cache)?,
            Op::State(state) => self.state(frame, state)?,
            Op::Typed(typed) => self.typed(frame, typed)?,
            Op::Unpersist => self.unpersist(frame)?,
            Op::Collect { .. } => frame,
            Op::Write(write) => self.before_write(frame, write)?,
            Op::PartitionBy => self.partition_by(frame)?,
            Op::SortByKey => self.sort_by_key(frame)?,
            Op::ReduceByKey => self.reduce_by_key(frame)?,
            Op::GroupByKey { salt } => self.group_by_key(frame, salt)?,
            Op::RddJoin { with } => self.shuffled_input(with).and_then(|other| self.cogroup(frame, other, true))?,
            Op::Cogroup { with } => self.shuffled_input(with).and_then(|other| self.cogroup(frame, other, false))?,
            Op::MapInPandas { copies } => {
                let frame = frame.stream(Spec::Python(PythonWork::ArrowBatches { copies }));
                // A scalar pandas function keeps its rows where they are.
                if step.operator.as_deref().is_some_and(|name| name.contains("Eval")) {
                    frame
                } else {
                    frame.unordered()
                }
            }
            Op::ApplyInPandas { copies, wide_columns } => {
                self.apply_in_pandas(frame, PythonWork::ArrowGroups { copies, wide_columns })?
            }
        };
        let other_rows =
            step.op.second_input().map(|input| self.input(input)).transpose()?.map(|other| other.rows.count);
        frame = frame.loaded(step.load, rows_in.max(other_rows.unwrap_or(0.0)));
        self.close_step(frame)
    }

    /// Adds the step's own code, and what it is known by.
    pub fn close_step(&mut self, mut frame: Frame) -> Planned<Frame> {
        let step = self.current();
        frame.origin.spark_stage_id = step.stage.or(frame.origin.spark_stage_id);
        frame.origin.operators.extend(step.operator.clone());
        frame.origin.code_line = step.statement.as_ref().map(ToString::to_string).or(frame.origin.code_line);
        frame.origin.resources = step.resources.as_deref().copied().or(frame.origin.resources);
        if step.code != StepCode::default() {
            frame = frame.stream(Spec::Stream { name: "user code", code: step.code, copies_rows: false });
        }
        frame.steps.push(self.number());
        if frame.branches.iter().map(|branch| branch.part.nodes.len()).sum::<usize>() > MOST_OPERATORS_IN_A_STAGE {
            return Err(format!(
                "step {} makes a stage of more than {MOST_OPERATORS_IN_A_STAGE} operators, which is the simulator's limit; merge or remove some of the steps before it",
                self.number()
            ));
        }
        Ok(frame)
    }

    /// Plans all that the current step reads once more, with its caches left out.
    pub fn plan_again_uncached(&mut self) -> Planned<Frame> {
        let (steps, last) = (self.steps, self.step);
        let mut needed = vec![false; last + 1];
        needed[last] = true;
        for index in (0..last).rev() {
            needed[index] = self.readers.of_step(index).iter().any(|&reader| reader <= last && needed[reader]);
        }
        let notes = self.plan.notes.len();
        for index in (0..last).filter(|&index| needed[index]) {
            self.step = index;
            let frame = match steps[index].op {
                Op::Cache { .. } | Op::Unpersist => self.input(steps[index].input)?,
                _ => self.plan_step(&steps[index])?,
            };
            self.frames.insert(index, frame);
        }
        self.plan.notes.truncate(notes);
        self.step = last;
        self.shuffled_input(steps[last].input)
    }

    /// Aggregation buffers do not compress, unless a `measured` step just before says how well.
    fn state_random_share(&self, step: &Step) -> f64 {
        match step.input {
            Input::Step(index) if let Op::Measured(measured) = &self.steps[index].op => {
                measured.compression_ratio.map_or(1.0, f64::recip)
            }
            _ => 1.0,
        }
    }

    pub fn end_stage(&mut self, mut frame: Frame, output: Output) -> Planned<usize> {
        frame.end_generated_code();
        self.check_tasks(frame.task_count().into())?;
        self.tasks += u64::from(frame.task_count());
        let Frame { branches, mut parents, mut steps, task_time_s, time_factor, rdd, mut origin, key, .. } = frame;
        if origin.key_columns.is_empty() && matches!(output, Output::Shuffle(_) | Output::Broadcast(_)) {
            origin.key_columns = key.first().cloned().unwrap_or_default();
        }
        let logged = origin.spark_stage_id.and_then(|id| self.application.logged_stage(id));
        origin.spark_stage_id = origin.spark_stage_id.map(|id| id.saturating_add(self.stage_offset));
        // A cached frame may come from an earlier statement.
        let statement = origin.code_line.take().filter(|_| self.current().statement.is_some());
        origin.code_line = statement.or_else(|| logged?.line.clone());
        steps.push(self.number());
        steps.sort_unstable();
        steps.dedup();
        parents.sort_unstable();
        parents.dedup();
        let parts = branches.into_iter().map(|branch| Part { is_sql: !rdd, ..branch.part }).collect();
        self.plan.stages.push(PlannedStage {
            parts,
            output,
            parents,
            steps,
            task_time_s: task_time_s + logged.map_or(0.0, |logged| logged.task_time_s),
            time_factor,
            row_factor: logged.map_or(1.0, |logged| logged.time_factor),
            memory_factor: logged.map_or(1.0, |logged| logged.memory_factor),
            origin,
        });
        Ok(self.plan.stages.len() - 1)
    }
}
