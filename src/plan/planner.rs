//! Walks the steps in order, growing a frame for each and ending stages and jobs.

use super::frame::Frame;
use super::rows::{Large, Layout, Rows, Shape};
use super::settings::Settings;
use super::slice::{Tasks, View};
use super::{Job, Output, Part, Plan, PythonWork, Side, Spec, Stage, scan};
use crate::conf::SparkVersion;
use crate::keys::KeySet;
use crate::scenario::{Input, JoinStrategy, Language, Op, Scenario, Source, Splits, Step, StepCode};
use crate::units::format_count;

pub const MOST_TASKS: u64 = 5_000_000;
const MOST_OPERATORS_IN_A_STAGE: usize = 1000;

/// The error says which limit the job is past.
pub type Planned<T> = Result<T, String>;

pub struct Planner<'a> {
    pub scenario: &'a Scenario,
    pub settings: &'a Settings,
    pub seed: u64,
    pub python: bool,
    pub plan: Plan,
    /// The step being planned.
    pub step: usize,
    frames: Vec<Frame>,
    readers: Vec<Vec<usize>>,
    tasks: u64,
}

pub fn plan(scenario: &Scenario, settings: &Settings, seed: u64) -> Planned<Plan> {
    let mut readers = vec![Vec::new(); scenario.steps.len()];
    for (index, step) in scenario.steps.iter().enumerate() {
        for input in std::iter::once(step.input).chain(step.op.second_input()) {
            if let Input::Step(earlier) = input {
                readers[earlier].push(index);
            }
        }
    }
    let python = scenario.cluster.language == Language::Python;
    let mut planner = Planner {
        scenario,
        settings,
        seed,
        python,
        plan: Plan::default(),
        step: 0,
        frames: Vec::new(),
        readers,
        tasks: 0,
    };
    let mut job_steps = Vec::new();
    for (index, step) in scenario.steps.iter().enumerate() {
        planner.step = index;
        let frame = planner.plan_step(step)?;
        if planner.readers[index].is_empty() || matches!(step.op, Op::Collect | Op::Write { .. }) {
            let stage = planner.end_job(frame.clone(), &step.op)?;
            let after = match &step.after {
                Some(steps) => steps.iter().filter_map(|step| job_steps.binary_search(step).ok()).collect(),
                None => job_steps.len().checked_sub(1).into_iter().collect(),
            };
            planner.plan.jobs.push(Job { stage, after, wait_s: step.wait_s });
            job_steps.push(index);
        }
        planner.frames.push(frame);
    }
    if scenario.steps.is_empty() {
        let frame = planner.input(Input::Source(0))?;
        let stage = planner.end_stage(frame, Output::Discard)?;
        planner.plan.jobs.push(Job { stage, after: Vec::new(), wait_s: 0.0 });
    }
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    pub fn current(&self) -> &'a Step {
        &self.scenario.steps[self.step]
    }

    /// Whether Spark generates code for an operator that has had it since this release.
    pub fn generates_code(&self, since: SparkVersion) -> bool {
        self.settings.sql.whole_stage && self.settings.version >= since
    }

    pub fn note(&mut self, text: String) {
        self.plan.notes.push(format!("Step {}: {text}.", self.step + 1));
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
            Input::Step(index) => Ok(self.frames[index].clone()),
            Input::Source(index) => self.scan(&self.scenario.sources[index]),
        }
    }

    fn scan(&self, source: &Source) -> Planned<Frame> {
        let (tasks, files, file_bytes) = match source.splits {
            Splits::Partitions(count) => (count.into(), 0, 0),
            Splits::Files { files, bytes } => (scan::file_tasks(files, bytes, self.settings), files, bytes),
        };
        self.check_tasks(tasks)?;
        let shape = Shape {
            object_bytes: source.object_bytes.map(|bytes| bytes as f64),
            large: source.large_rows.map(|large| Large {
                count: large.count as f64,
                payload_bytes: large.payload_bytes as f64,
                places: None,
            }),
            ..Shape::new(source.payload_bytes as f64, source.compression_ratio.recip(), Layout::Bytes)
        };
        let rows = Rows::new(KeySet::new(&source.keys, source.rows as f64, source.key_bytes), shape);
        let feed = Spec::Scan { file_bytes: file_bytes as f64 / tasks, files: (files as f64 / tasks).ceil() };
        let mut frame = Frame::new(feed, rows, Tasks::mixed(tasks as u32), View::Whole);
        frame.rdd = self.first_api_is_rdd();
        if file_bytes > 0 {
            frame.estimated_bytes = file_bytes as f64;
        }
        Ok(frame)
    }

    /// Rows are objects from the start if the first step that cares is an RDD's.
    fn first_api_is_rdd(&self) -> bool {
        let neutral = |op: &Op| {
            matches!(
                op,
                Op::Cache { .. }
                    | Op::Unpersist
                    | Op::Filter(_)
                    | Op::Project { .. }
                    | Op::Explode { .. }
                    | Op::Rekey { .. }
                    | Op::Coalesce
                    | Op::Union { .. }
                    | Op::Measured(_)
            )
        };
        self.scenario.steps[self.step..].iter().find(|step| !neutral(&step.op)).is_some_and(|step| step.op.is_rdd())
    }

    fn plan_step(&mut self, step: &Step) -> Planned<Frame> {
        let frame = self.input(step.input)?;
        let mut frame = match step.op {
            Op::Repartition => self.repartition(frame)?,
            Op::RoundRobin => self.round_robin(frame)?,
            Op::Coalesce => self.coalesce(frame),
            Op::Sort => self.sort(frame)?,
            Op::SortWithinPartitions => self.sorted(frame),
            Op::Window => self.window(frame)?,
            Op::Aggregate { state_bytes } => {
                self.aggregate(frame, state_bytes as f64, self.state_random_share(step))?
            }
            Op::Distinct => self.aggregate(frame, 0.0, 0.0)?,
            Op::CollectList { salt, keep_list } => self.collect_list(frame, salt, keep_list)?,
            Op::Join { with, strategy, how, salt } => self.join(frame, self.input(with)?, strategy, how, salt)?,
            Op::Union { with } => self.union(frame, self.input(with)?),
            Op::Filter(filter) => self.filter(frame, filter),
            Op::Project { payload_bytes } => self.project(frame, payload_bytes),
            Op::Explode { factor, payload_bytes } => self.explode(frame, factor, payload_bytes),
            Op::Rekey { ref keys } => self.rekey(frame, keys),
            Op::Measured(ref measured) => self.measured(frame, measured),
            Op::Cache { level } => self.cache(frame, level)?,
            Op::Unpersist => self.unpersist(frame)?,
            Op::Collect | Op::Write { .. } => frame,
            Op::PartitionBy => self.partition_by(frame)?,
            Op::SortByKey => self.sort_by_key(frame)?,
            Op::ReduceByKey => self.reduce_by_key(frame)?,
            Op::GroupByKey { salt } => self.group_by_key(frame, salt)?,
            Op::RddJoin { with } => self.cogroup(frame, self.input(with)?, true)?,
            Op::Cogroup { with } => self.cogroup(frame, self.input(with)?, false)?,
            Op::MapInPandas { copies } => frame.stream(Spec::Python(PythonWork::ArrowBatches { copies })).unordered(),
            Op::ApplyInPandas { copies } => self.apply_in_pandas(frame, copies)?,
        };
        if step.code != StepCode::default() {
            frame = frame.stream(Spec::Stream { name: "user code", code: step.code, copies_rows: false });
        }
        frame.steps.push(self.step as u32 + 1);
        if frame.branches.iter().map(|branch| branch.part.nodes.len()).sum::<usize>() > MOST_OPERATORS_IN_A_STAGE {
            return Err(format!(
                "step {} makes a stage of more than {MOST_OPERATORS_IN_A_STAGE} operators, which is the simulator's limit",
                self.step + 1
            ));
        }
        Ok(frame)
    }

    /// Plans all that the current step reads once more, with its caches left out.
    pub fn plan_again_uncached(&mut self) -> Planned<Frame> {
        let (steps, last) = (&self.scenario.steps, self.step);
        let mut needed = vec![false; last + 1];
        needed[last] = true;
        for index in (0..last).rev() {
            needed[index] = self.readers[index].iter().any(|&reader| reader <= last && needed[reader]);
        }
        let notes = self.plan.notes.len();
        for index in (0..last).filter(|&index| needed[index]) {
            self.step = index;
            self.frames[index] = match steps[index].op {
                Op::Cache { .. } | Op::Unpersist => self.input(steps[index].input)?,
                _ => self.plan_step(&steps[index])?,
            };
        }
        self.plan.notes.truncate(notes);
        self.step = last;
        self.input(steps[last].input)
    }

    /// Aggregation buffers do not compress, unless a `measured` step just before says how well.
    fn state_random_share(&self, step: &Step) -> f64 {
        match step.input {
            Input::Step(index) if let Op::Measured(measured) = &self.scenario.steps[index].op => {
                measured.compression_ratio.map_or(1.0, f64::recip)
            }
            _ => 1.0,
        }
    }

    fn end_job(&mut self, frame: Frame, op: &Op) -> Planned<usize> {
        let (rows, rdd) = (frame.rows.clone(), frame.rdd);
        match *op {
            Op::Collect => {
                self.end_stage(frame.add(&[Side::Fill], |_| Spec::Collect { rdd }), Output::Collect { rows, rdd })
            }
            Op::Write { open_files, buffer_bytes } => {
                let spec = Spec::WriteFiles { open_files: open_files.into(), buffer_bytes: buffer_bytes as f64 };
                self.end_stage(frame.stream(spec), Output::Discard)
            }
            _ => self.end_stage(frame, Output::Discard),
        }
    }

    pub fn end_stage(&mut self, mut frame: Frame, output: Output) -> Planned<usize> {
        frame.end_generated_code();
        self.check_tasks(frame.task_count().into())?;
        self.tasks += u64::from(frame.task_count());
        let Frame { branches, mut parents, mut steps, task_time_s, time_factor, rdd, .. } = frame;
        if self.step < self.scenario.steps.len() {
            steps.push(self.step as u32 + 1);
        }
        steps.sort_unstable();
        steps.dedup();
        parents.sort_unstable();
        parents.dedup();
        let parts = branches.into_iter().map(|branch| Part { is_sql: !rdd, ..branch.part }).collect();
        self.plan.stages.push(Stage { parts, output, parents, steps, task_time_s, time_factor });
        Ok(self.plan.stages.len() - 1)
    }

    /// Whether a step that `found` accepts reads this one, directly or through steps that `passes`.
    fn leads_to(&self, step: usize, passes: fn(&Op) -> bool, found: fn(&Op) -> bool) -> bool {
        let mut seen = std::collections::BTreeSet::new();
        let mut open = self.readers[step].clone();
        while let Some(reader) = open.pop() {
            let op = &self.scenario.steps[reader].op;
            if found(op) {
                return true;
            }
            if passes(op) && seen.insert(reader) {
                open.extend(&self.readers[reader]);
            }
        }
        false
    }

    /// AQE leaves the partitions of a cached plan alone.
    pub fn is_cached_later(&self, step: usize) -> bool {
        self.leads_to(step, |_| true, |op| matches!(op, Op::Cache { .. }))
    }

    /// Whether a later step of the same stage counts on this one's partitions.
    pub fn partitioning_is_used(&self) -> bool {
        self.leads_to(
            self.step,
            |op| {
                matches!(
                    op,
                    Op::Filter(_)
                        | Op::Project { .. }
                        | Op::Explode { .. }
                        | Op::Measured(_)
                        | Op::SortWithinPartitions
                        | Op::Join { .. }
                )
            },
            |op| match op {
                Op::Join { strategy, salt, .. } => *strategy != Some(JoinStrategy::Broadcast) && salt.ways == 1,
                Op::CollectList { salt, .. } => salt.ways == 1,
                other => matches!(
                    other,
                    Op::Aggregate { .. } | Op::Distinct | Op::Window | Op::ApplyInPandas { .. } | Op::Coalesce
                ),
            },
        )
    }

    /// Whether every step that reads this one is of a kind that makes it pointless.
    pub fn only_read_by(&self, kind: fn(&Op) -> bool) -> bool {
        let readers = &self.readers[self.step];
        !readers.is_empty() && readers.iter().all(|&reader| kind(&self.scenario.steps[reader].op))
    }
}
