//! The job so far, and what every operator's translation needs to add to it.

use crate::batches::Batches;
use crate::columns::{Column, Columns, WORD_BYTES};
use crate::fragments::{Fragments, inputs};
use crate::job::FittedJob;
use crate::log::{EventLog, PlanNode, SqlMetric, Stage};
use crate::place::{InputPlace, NEEDS_A_GOOD_RUN, OpenInput};
use crate::plan::Settings;
use crate::scenario::{Exchange, Input, NamedKey, Op, Partitioner, Step, When};
use crate::walk::{ReaderFacts, Walk};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

const LEAST_FREE_STACK_BYTES: usize = 512 << 10;
const STACK_SEGMENT_BYTES: usize = 2 << 20;
const UNSEEN_SHARE: &str =
    "no task that ran this operator finished, so the log does not show how many rows it produces";
pub const PLAIN_EXCHANGE: Exchange = Exchange {
    partitioner: Partitioner::Hash,
    when: When::Needed,
    adaptive: None,
    estimate_factor: None,
    replanned_factor: None,
    dense: false,
    long_key: false,
};
/// A source's row has its null bits, its key and its payload's offset beside the payload.
pub const SOURCE_ROW_BYTES: f64 = 3.0 * WORD_BYTES;
/// What lz4 leaves of ordinary rows, for those that the log never saw compressed.
pub const USUAL_PACKED_SHARE: f64 = 0.5;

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

/// Adds the steps of a plan's node. The builder is handed it, so that no operator has to know the others.
pub type Translate<'a> = fn(&mut Builder<'a>, &'a PlanNode, &mut Walk<'a>, &ReaderFacts) -> StepRows;

pub struct Builder<'a> {
    translate: Translate<'a>,
    pub log: &'a EventLog,
    pub settings: &'a Settings,
    pub fragments: &'a Fragments<'a>,
    pub columns: &'a Columns,
    pub batches: &'a Batches<'a>,
    pub python: bool,
    pub job: FittedJob,
    /// The logged stage that is being translated, and whether any of its tasks finished.
    pub stage: Option<u32>,
    pub is_measured: bool,
    pub by_fragment: HashMap<usize, StepRows>,
    pub by_rdd: HashMap<u32, StepRows>,
    pub caches: BTreeMap<u32, crate::log::LoggedCache<'a>>,
    pub claimed: BTreeSet<u32>,
    /// How many partitions of an RDD earlier rounds of a `take` have run.
    pub taken: HashMap<u32, u32>,
    call_sites: HashMap<u32, &'a str>,
    /// Those claimed since the last action.
    pub fresh_stages: Vec<u32>,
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
    pub fn new(
        (log, fragments, columns, batches): (&'a EventLog, &'a Fragments<'a>, &'a Columns, &'a Batches<'a>),
        settings: &'a Settings,
        translate: Translate<'a>,
        python: bool,
        anonymize: bool,
    ) -> Self {
        let sites = log
            .jobs
            .values()
            .flat_map(|job| job.stages.iter().filter_map(|&stage| Some((stage, job.call_site.as_deref()?))));
        Self {
            log,
            settings,
            fragments,
            columns,
            batches,
            translate,
            python,
            job: FittedJob::default(),
            stage: None,
            is_measured: true,
            by_fragment: HashMap::new(),
            by_rdd: HashMap::new(),
            caches: log.caches(),
            claimed: BTreeSet::new(),
            taken: HashMap::new(),
            call_sites: sites.collect(),
            fresh_stages: Vec::new(),
            name_counts: HashMap::new(),
            aliases: anonymize.then(BTreeMap::new),
        }
    }

    /// Each operator asks for its inputs' rows, so a deep plan goes on in stack segments from the heap.
    pub fn node(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        stacker::maybe_grow(LEAST_FREE_STACK_BYTES, STACK_SEGMENT_BYTES, || (self.translate)(self, node, walk, above))
    }

    /// Its first input's rows. A leaf gives its own.
    pub fn input(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        self.node(inputs(node).next().unwrap_or(node), walk, above)
    }

    pub fn call_site<'s>(&self, stage: &'s Stage) -> &'s str
    where
        'a: 's,
    {
        self.call_sites.get(&stage.id).copied().unwrap_or(&stage.name)
    }

    pub fn on_driver(&self, node: &PlanNode, metric: SqlMetric) -> Option<u64> {
        self.log.driver_metrics.get(&node.accumulator(metric)?).map(|values| values.iter().sum())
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
            let site = self.call_site(stage);
            let is_users = site.contains(" at ")
                && !["NativeMethod", "$anonfun", "<unknown>", "FutureTask", "ThreadPool"]
                    .iter()
                    .any(|word| site.contains(word));
            self.job.stage(stage.id).line = (is_users && self.aliases.is_none()).then(|| site.to_owned());
        }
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

    /// Says how well the step's rows compress, from their total size if the log has it.
    pub fn pack(&mut self, stream: &StepRows, packed_bytes: Option<f64>) {
        let share = packed_bytes.map(|bytes| bytes / (stream.rows * (stream.row_bytes + 4.0)).max(1.0));
        self.last(stream).load.packed_share = Some(share.unwrap_or(stream.packed_share).min(1e6));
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

    /// One that can stand in a path such as `step.NAME.keys`, whatever the column or table is called.
    pub fn fresh_name(&mut self, wanted: String) -> String {
        let words = wanted.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let wanted = Vec::from_iter(words).join("_");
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

    pub fn unknown(&mut self, place: InputPlace, ends: [f64; 2], why: &'static str, measure: &str) {
        let (stages, measure) = (Vec::from_iter(self.stage), measure.into());
        self.job.unknowns.push(OpenInput { place, ends, stages, group: None, why, measure });
    }

    pub fn note_opaque(&mut self, operator: &str) {
        if let Some(stage) = self.stage {
            self.job.opaque.entry(stage).or_default().insert(operator.into());
        }
    }

    pub fn key_of(&mut self, columns: &[Column], keys: Option<crate::scenario::Keys>) -> NamedKey {
        let row_bytes = self.columns.row_bytes(columns).round();
        let is_usual = row_bytes == WORD_BYTES * (1 + columns.len()) as f64;
        NamedKey { columns: self.names(columns), keys, row_bytes: (!is_usual).then_some(row_bytes) }
    }

    /// The rows with this node's columns. What was measured of their width carries over.
    pub fn with_columns(&mut self, stream: StepRows, node: &PlanNode) -> StepRows {
        let columns = self.columns.output(node);
        if std::rc::Rc::ptr_eq(&columns, &stream.columns) {
            return stream;
        }
        let has_lists = stream.has_lists && columns.iter().any(|column| column.is_list);
        let change_bytes = self.columns.row_bytes(&columns) - self.columns.row_bytes(&stream.columns);
        let row_bytes = if stream.has_lists || change_bytes < 0.0 {
            self.columns.row_bytes(&columns)
        } else {
            stream.row_bytes + change_bytes
        };
        let planned = |columns: &[Column]| WORD_BYTES + columns.iter().map(|column| column.default_bytes).sum::<f64>();
        StepRows {
            is_sized: stream.is_sized
                && has_lists == stream.has_lists
                && (row_bytes - stream.row_bytes).abs() < 0.01 * row_bytes,
            is_weighed: self.columns.are_measured(&columns),
            estimated_bytes: stream.estimated_bytes * planned(&columns) / planned(&stream.columns),
            replanned_bytes: stream.replanned_bytes * planned(&columns) / planned(&stream.columns),
            row_bytes: if has_lists { stream.row_bytes } else { row_bytes },
            has_lists,
            columns,
            ..stream
        }
    }

    /// Says what the last step emits: what was logged, or else the guess with this range around it.
    pub fn logged_or(&mut self, stream: StepRows, rows: Option<f64>, guess: f64, ends: [f64; 2]) -> StepRows {
        if rows.is_none() && ends[0] < ends[1] {
            self.unknown(InputPlace::Emits(stream.step()), ends, UNSEEN_SHARE, NEEDS_A_GOOD_RUN);
        }
        let rows = rows.unwrap_or(stream.rows * guess);
        self.emits(stream, rows)
    }
}
