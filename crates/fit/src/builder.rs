//! Walks a log's actions in order, and adds the sources and steps that each needs.

use crate::columns::{Column, Columns, WORD_BYTES};
use crate::fragments::{FragmentEnd, Fragments, StageMetrics};
use crate::job::{Action, FittedJob};
use crate::log::{EventLog, Stage};
use crate::plan::Settings;
use crate::scenario::{Collected, FileFormat, Input, NamedKey, Op, Step};
use crate::units::KIB;
use crate::unknown::{Unknown, UnknownInput};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

/// A source's row has its null bits, its key and its payload's offset beside the payload.
pub const SOURCE_ROW_BYTES: f64 = 3.0 * WORD_BYTES;
/// What lz4 leaves of ordinary rows, for those that the log never saw compressed.
pub const USUAL_PACKED_SHARE: f64 = 0.5;
/// What the simulator takes a row in an Arrow batch to be narrower by.
const ARROW_SAVES_BYTES: f64 = 12.0;
/// A task's result has its metrics too, so a smaller one holds no rows to speak of.
const LEAST_RESULT_BYTES: f64 = 64.0 * KIB as f64;

/// The rows that leave a source or a step, as far as later steps must know them.
#[derive(Clone, Debug)]
pub struct StepRows {
    pub at: Input,
    pub rows: f64,
    pub tasks: f64,
    pub row_bytes: f64,
    /// Whether the simulator will take them to be that wide without being told again.
    pub is_sized: bool,
    /// Whether that width rests on a measurement.
    pub is_weighed: bool,
    /// Whether they are whole lists, whose widths follow their keys.
    pub has_lists: bool,
    /// The share that lz4 left of them when they were last shuffled.
    pub packed_share: f64,
    /// What AQE estimates once the stages below have finished.
    pub replanned_bytes: f64,
    pub columns: Rc<[Column]>,
    /// Spark's own estimate, which knows nothing of filters.
    pub estimated_bytes: f64,
    /// The keys by which the tasks were cut; after a join, either side's.
    pub placed_by: Vec<Vec<String>>,
    /// The hot keys of that cut.
    pub spread: crate::lumps::HotKeys,
    /// The key of the partial aggregate that they come from, and the step that has its keys.
    pub partial: Option<(Vec<String>, usize)>,
    /// Whether other steps read `at` too, so that it must stay as it is.
    pub is_shared: bool,
}

pub struct Builder<'a> {
    pub log: &'a EventLog,
    pub settings: &'a Settings,
    pub fragments: &'a Fragments<'a>,
    pub columns: &'a Columns,
    pub python: bool,
    pub job: FittedJob,
    /// The logged stage that is being translated, and whether any of its tasks finished.
    pub stage: Option<u32>,
    pub is_measured: bool,
    pub by_fragment: HashMap<usize, StepRows>,
    pub by_rdd: HashMap<u32, StepRows>,
    pub claimed: BTreeSet<u32>,
    /// How many partitions of an RDD earlier rounds of a `take` have run.
    taken: HashMap<u32, u32>,
    call_sites: HashMap<u32, &'a str>,
    fresh_stages: Vec<u32>,
    name_counts: HashMap<String, usize>,
    /// With `--anonymize`, what stands in for each name.
    aliases: Option<BTreeMap<(&'static str, String), String>>,
}

impl StepRows {
    pub fn new(at: Input, rows: f64, tasks: f64, row_bytes: f64) -> Self {
        Self {
            at,
            rows,
            tasks,
            row_bytes,
            is_sized: true,
            is_weighed: false,
            has_lists: false,
            packed_share: USUAL_PACKED_SHARE,
            replanned_bytes: f64::INFINITY,
            columns: Rc::default(),
            estimated_bytes: f64::INFINITY,
            placed_by: Vec::new(),
            spread: Default::default(),
            partial: None,
            is_shared: false,
        }
    }

    pub fn step(&self) -> usize {
        match self.at {
            Input::Step(index) => index,
            Input::Source(_) => unreachable!("a step was just added"),
        }
    }
}

impl<'a> Builder<'a> {
    pub fn build(
        log: &'a EventLog,
        fragments: &'a Fragments<'a>,
        settings: &'a Settings,
        python: bool,
        anonymize: bool,
    ) -> FittedJob {
        let columns = Columns::of(log, fragments);
        let sites = log
            .jobs
            .values()
            .flat_map(|job| job.stages.iter().filter_map(|&stage| Some((stage, job.call_site.as_deref()?))));
        let mut builder = Builder {
            log,
            settings,
            fragments,
            columns: &columns,
            python,
            job: FittedJob::default(),
            stage: None,
            is_measured: true,
            by_fragment: HashMap::new(),
            by_rdd: HashMap::new(),
            claimed: BTreeSet::new(),
            taken: HashMap::new(),
            call_sites: sites.collect(),
            fresh_stages: Vec::new(),
            name_counts: HashMap::new(),
            aliases: anonymize.then(BTreeMap::new),
        };
        builder.add_actions();
        builder.job
    }

    fn add_actions(&mut self) {
        let (log, fragments) = (self.log, self.fragments);
        let read: BTreeSet<u32> = log
            .stages
            .values()
            .flat_map(|stage| &stage.parents)
            .filter_map(|&id| Some(log.writer_of(id)?.id))
            .collect();
        let samples = crate::rdd::sampling_stages(log, fragments);
        let is_last = |stage: &&Stage| match fragments.of_stage.get(&stage.id).map(|&index| fragments.all[index].ending)
        {
            Some(FragmentEnd::Shuffle | FragmentEnd::Broadcast) => false,
            _ => !read.contains(&stage.id) && !stage.wrote_a_shuffle() && !samples.contains(&stage.id),
        };
        let mut last: Vec<&Stage> = log.stages_run().filter(is_last).collect();
        last.sort_by_key(|stage| (stage.end_ms.unwrap_or(i64::MAX), stage.id));
        for stage in last {
            let stream = self.stage_rows(stage);
            self.end_action(stream, Some(stage), fragments.of_stage.get(&stage.id).copied());
        }
        self.add_what_was_cut_short();
        // What is left was cancelled, or is read by nothing that ran.
        for stage in log.stages_run().collect::<Vec<_>>().into_iter().rev() {
            let fragment = fragments.of_stage.get(&stage.id).copied();
            let is_rerun = fragment.is_some_and(|index| self.by_fragment.contains_key(&index))
                || log.writer_of(stage.id).is_some_and(|writer| writer.id != stage.id);
            if !self.claimed.contains(&stage.id) && !is_rerun {
                match fragment.filter(|&index| fragments.all[index].ending == FragmentEnd::Shuffle) {
                    Some(index) => {
                        let stream = self.exchange(index, Default::default());
                        self.note_action(&stream);
                    }
                    None if stage.wrote_a_shuffle() => {
                        let stream = self.unread_shuffle(stage);
                        self.note_action(&stream);
                    }
                    None => {
                        let stream = self.stage_rows(stage);
                        self.end_action(stream, Some(stage), None);
                    }
                }
            }
        }
    }

    /// The rest of the job that was running when the run died or the log stopped.
    fn add_what_was_cut_short(&mut self) {
        let log = self.log;
        let died_ms = log.failure().map(|death| death.time_ms);
        if died_ms.is_none() && log.ended {
            return;
        }
        let is_last = |job: &&crate::log::LoggedJob| job.end_ms.is_none() || job.failure.is_some() && died_ms.is_some();
        let last_started = log.jobs.values().next_back().filter(|job| job.query.is_some());
        let cut: Vec<_> = log.jobs.values().rev().take(16).filter(is_last).chain(last_started).collect();
        for job in cut.into_iter().rev() {
            match job.query.and_then(|id| self.fragments.of_query.get(&id)) {
                Some(&index) if self.fragments.all[index].stages.iter().all(|stage| stage.tasks.is_empty()) => {
                    let has_work =
                        !self.fragments.all[index].children.is_empty() || !self.fragments.all[index].stages.is_empty();
                    if has_work && !self.by_fragment.contains_key(&index) {
                        let stage = self.fragments.all[index].witness();
                        let stream = self.fragment_rows(index, stage, Default::default());
                        self.by_fragment.insert(index, stream.clone());
                        self.end_action(stream, stage, Some(index));
                    }
                }
                Some(_) => {}
                None => {
                    let last = job.stages.iter().max().and_then(|id| log.stages.get(id));
                    if let Some(stage) = last.filter(|stage| !self.claimed.contains(&stage.id)) {
                        let stream = self.stage_rows(stage);
                        self.end_action(stream, Some(stage), None);
                    }
                }
            }
        }
    }

    /// The rows at the end of a stage's operators.
    pub fn stage_rows(&mut self, stage: &'a Stage) -> StepRows {
        match self.fragments.of_stage.get(&stage.id) {
            Some(&index) if self.fragments.all[index].ending == FragmentEnd::Cache => {
                let stream = self.cached_plan(index);
                self.enter(Some(stage));
                stream
            }
            Some(&index) => self.fragment_rows(index, Some(stage), Default::default()),
            None => self.rdd_rows(stage),
        }
    }

    /// From here on, steps belong to this stage.
    pub fn enter(&mut self, stage: Option<&Stage>) {
        self.stage = stage.map(|stage| stage.id);
        self.is_measured = stage.is_some_and(|stage| stage.successes().next().is_some());
        if let Some(stage) = stage {
            self.claim(stage);
        }
    }

    pub fn claim(&mut self, stage: &Stage) {
        if self.claimed.insert(stage.id) {
            self.fresh_stages.push(stage.id);
            let site = self.call_sites.get(&stage.id).copied().unwrap_or(&stage.name);
            let is_users = site.contains(" at ")
                && !["NativeMethod", "$anonfun", "<unknown>", "FutureTask", "ThreadPool"]
                    .iter()
                    .any(|word| site.contains(word));
            self.job.stage(stage.id).line = (is_users && self.aliases.is_none()).then(|| site.to_owned());
        }
    }

    fn end_action(&mut self, mut stream: StepRows, stage: Option<&'a Stage>, fragment: Option<usize>) {
        self.enter(stage);
        let (witness, root) = (stage.map(StageMetrics::new), fragment.map(|index| self.fragments.all[index].root));
        let sum = |figure| witness.as_ref().map_or(0.0, |witness| witness.sum(figure) / witness.coverage.max(1e-9));
        if let Some((stage, rdd)) = stage
            .and_then(|stage| Some((stage, stage.own_rdd()?)))
            .filter(|(stage, rdd)| stage.task_count < rdd.partitions)
        {
            let skipped = self.taken.entry(rdd.parents.first().copied().unwrap_or(rdd.id)).or_default();
            let first = std::mem::replace(skipped, *skipped + stage.task_count) % rdd.partitions;
            stream = self.push(stream, Op::Take { first, tasks: stage.task_count.max(1) }, None);
            stream.rows *= f64::from(stage.task_count) / f64::from(rdd.partitions);
        }
        let site = stage.map_or("", |stage| self.call_sites.get(&stage.id).copied().unwrap_or(&stage.name));
        let site = if stage.is_none() {
            self.log.jobs.values().next_back().and_then(|job| job.call_site.as_deref()).unwrap_or_default()
        } else {
            site
        };
        let (result_bytes, written_bytes) = (sum(|task| task.result_bytes), sum(|task| task.output_bytes));
        let refused_bytes = stage.and_then(|stage| self.refused_result_bytes(stage));
        let result_bytes = refused_bytes.unwrap_or(result_bytes);
        let collects = result_bytes
            > LEAST_RESULT_BYTES * stream.tasks.min(stage.map_or(1, |stage| stage.task_count).into())
            || !self.is_measured && ["collect", "toPandas"].iter().any(|call| site.starts_with(call));
        let format = root.and_then(crate::sql::written_format).or((written_bytes > 0.0).then_some(FileFormat::Parquet));
        let stream = if let Some(format) = format {
            self.write(stream, format, root, written_bytes)
        } else if collects {
            self.collect(stream, site, result_bytes)
        } else if stream.is_shared || matches!(stream.at, Input::Source(_)) {
            self.push(stream, Op::Project { payload_bytes: None }, None)
        } else {
            stream
        };
        self.note_action(&stream);
    }

    /// All that a stage would have sent, from the message with which the driver refused a part of it.
    pub fn refused_result_bytes(&self, stage: &Stage) -> Option<f64> {
        let job = self
            .log
            .jobs
            .values()
            .rev()
            .take(16)
            .find(|job| job.failure.is_some() && job.stages.contains(&stage.id))?;
        let (tasks, rest) =
            job.failure.as_ref()?.message.split_once("serialized results of ")?.1.split_once(" tasks (")?;
        let bytes = crate::units::parse_bytes(&rest.split(')').next()?.replace(' ', ""))?;
        Some(bytes * f64::from(stage.task_count) / tasks.parse::<f64>().ok()?.max(1.0))
    }

    fn collect(&mut self, mut stream: StepRows, site: &str, result_bytes: f64) -> StepRows {
        let to = match site {
            _ if site.starts_with("toPandas") => Collected::Pandas,
            _ if site.contains(".py:") || site.contains("<stdin>") => Collected::Python,
            _ => Collected::Rows,
        };
        if stream.columns.is_empty() && result_bytes > 0.0 {
            // An RDD's result is known only by its size.
            (stream.row_bytes, stream.is_sized, stream.has_lists) =
                (result_bytes / stream.rows.max(1.0) + WORD_BYTES, false, false);
        }
        // Arrow batches are not compressed, so their size is the rows' own.
        let is_arrow = to == Collected::Pandas && self.settings.arrow_to_pandas && result_bytes > 0.0;
        if is_arrow {
            (stream.row_bytes, stream.is_sized, stream.is_weighed) =
                (result_bytes / stream.rows.max(1.0) + ARROW_SAVES_BYTES, false, true);
        }
        stream = self.sized(stream);
        let stream = self.push(stream, Op::Collect { to }, None);
        self.pack(&stream, (result_bytes > 0.0 && !is_arrow).then_some(result_bytes));
        stream
    }

    /// Says how well the step's rows compress, from their total size if the log has it.
    pub fn pack(&mut self, stream: &StepRows, packed_bytes: Option<f64>) {
        let share = packed_bytes.map(|bytes| bytes / (stream.rows * (stream.row_bytes + 4.0)).max(1.0));
        self.last(stream).load.packed_share = Some(share.unwrap_or(stream.packed_share).min(1e6));
    }

    fn note_action(&mut self, stream: &StepRows) {
        self.job.actions.push(Action { step: stream.step(), stages: std::mem::take(&mut self.fresh_stages) });
    }

    /// A table's or a column's name, or what stands in for it.
    pub fn alias(&mut self, kind: &'static str, name: &str) -> String {
        let Some(aliases) = &mut self.aliases else {
            return name.into();
        };
        let next = format!("{kind}_{}", aliases.len() + 1);
        aliases.entry((kind, name.into())).or_insert(next).clone()
    }

    pub fn names(&mut self, columns: &[Column]) -> Vec<String> {
        columns.iter().map(|column| self.alias("column", &column.name)).collect()
    }

    pub fn fresh_name(&mut self, wanted: String) -> String {
        let count = self.name_counts.entry(wanted.clone()).or_default();
        *count += 1;
        match *count {
            1 => wanted,
            count => self.fresh_name(format!("{wanted}_{count}")),
        }
    }

    pub fn push(&mut self, stream: StepRows, op: Op, operator: Option<&str>) -> StepRows {
        self.push_keyed(stream, op, operator, None)
    }

    pub fn push_keyed(&mut self, stream: StepRows, op: Op, operator: Option<&str>, key: Option<NamedKey>) -> StepRows {
        let column = key.iter().flat_map(|key| key.columns.first()).map(|column| format!("_{column}"));
        let name = Some(self.fresh_name(op.name().to_owned() + &String::from_iter(column)));
        let step =
            Step { name, key, stage: self.stage, operator: operator.map(Into::into), ..Step::new(stream.at, op) };
        let at = Input::Step(self.job.steps.len());
        self.job.steps.push(step);
        if !self.is_measured {
            self.job.unmeasured.insert(at);
        }
        StepRows { at, is_shared: false, ..stream }
    }

    pub fn last(&mut self, stream: &StepRows) -> &mut Step {
        &mut self.job.steps[stream.step()]
    }

    /// Says that the last step gives this many rows.
    pub fn emits(&mut self, mut stream: StepRows, rows: f64) -> StepRows {
        self.last(&stream).load.emits = Some((rows / stream.rows.max(1.0)).min(1e15));
        stream.rows = rows;
        stream
    }

    /// Tells the simulator how wide the rows are, before an operator that holds them.
    pub fn sized(&mut self, mut stream: StepRows) -> StepRows {
        if stream.is_sized || stream.has_lists {
            return stream;
        }
        let is_own = |step: usize| {
            !stream.is_shared
                && !matches!(self.job.steps[step].op, Op::Aggregate(_) | Op::Cache { .. } | Op::Exchange(_))
        };
        if !matches!(stream.at, Input::Step(step) if is_own(step)) {
            stream = self.push(stream, Op::Project { payload_bytes: None }, None);
        }
        self.last(&stream).load.row_bytes = Some(stream.row_bytes.min(crate::limits::ROW_BYTES as f64));
        if !stream.is_weighed {
            self.job.unweighed.extend(self.stage.map(|stage| (stage, stream.step())));
        }
        StepRows { is_sized: true, ..stream }
    }

    pub fn unknown(&mut self, place: UnknownInput, ends: [f64; 2], why: &'static str, measure: &str) {
        self.job.unknowns.push(Unknown {
            place,
            ends,
            stages: Vec::from_iter(self.stage),
            group: None,
            why,
            measure: measure.into(),
        });
    }

    pub fn note_opaque(&mut self, operator: &str) {
        if let Some(stage) = self.stage {
            self.job.opaque.entry(stage).or_default().insert(operator.into());
        }
    }
}
