//! What the job's own code, or an operator that is not modelled, may have held in a run that
//! survived. No log shows it, but it was no more than the room that was left.

use crate::draft::Draft;
use crate::fragments::Fragments;
use crate::layout::Layout;
use crate::log::{EventLog, PlanNode, Stage};
use crate::range::{SHORT_OF_THE_EDGE, first_failure};
use crate::result::{Limit, RunResult};
use crate::scenario::{AggregateMode, Function, InputError, Language, Op, Step};
use crate::units::MIB;
use crate::unknown::UnknownInput;
use std::collections::BTreeSet;

/// The groups of these ranges. Each may have filled the room alone, so they are tried apart.
pub const HEAP: &str = "heap";
pub const CONTAINER: &str = "container";
pub const LISTS: &str = "lists";
/// A list as UTF-16 text in a buffer that doubles, against the list and its copies as rows.
const MOST_LIST_COPIES: f64 = 3.0;
const OF_LISTS: &str = "the plan does not show what the job makes of the lists that it collects";
const MOST_STAGES: usize = 8;
const LEAST_BYTES: f64 = 16.0 * MIB as f64;
const OBJECT_OPERATORS: [&str; 6] =
    ["MapElements", "MapPartitions", "MapGroups", "CoGroup", "AppendColumns", "FlatMapGroupsWithState"];
const IN_THE_HEAP: &str = "this stage runs the job's own code or an operator that is not modelled, or reads long texts, which may have held all the heap that was left";
const IN_THE_CONTAINER: &str = "the job's own code may have held all of the container that was left";

pub fn makes_lists(step: &Step) -> bool {
    matches!(&step.op, Op::Aggregate(own) if own.mode != AggregateMode::Partial && own.gathering.function != Function::Fixed)
}

fn calls_jvm_code(node: &PlanNode) -> bool {
    let calls = ["UDF(", "UDF:", "HiveSimpleUDF", "HiveGenericUD", "scalaaggregator"]
        .iter()
        .any(|word| node.text.contains(word));
    calls && !node.name.contains("Python") || OBJECT_OPERATORS.contains(&node.name.trim())
}

/// The stages that run code in the JVM whose memory is not modelled.
pub fn stages_with_jvm_code(log: &EventLog, fragments: &Fragments) -> BTreeSet<u32> {
    let is_pythons = log.stages.values().flat_map(|stage| &stage.rdds).any(|rdd| &*rdd.name == "PythonRDD");
    let in_plan = |index: usize| {
        let (root, mut found) = (fragments.all[index].root, false);
        let mut open = vec![root];
        while let Some(node) = open.pop() {
            found |= calls_jvm_code(node);
            open.extend(node.children.iter().filter(|child| fragments.rooted_at(child).is_none()));
        }
        found
    };
    // Listing files and reading a schema are Spark's own jobs, which read no rows.
    let has_rows =
        |stage: &Stage| stage.tasks.iter().any(|task| task.input_rows + task.read_rows + task.written_rows > 0);
    let has_code = |stage: &&Stage| match fragments.of_stage.get(&stage.id) {
        Some(&index) => in_plan(index),
        None => !is_pythons && has_rows(stage) && !stage.rdds.iter().any(|rdd| &*rdd.name == "FileScanRDD"),
    };
    log.stages_run().filter(has_code).map(|stage| stage.id).collect()
}

impl Draft {
    /// A plan does not show what an aggregate makes of its lists, such as a sorted copy or JSON.
    fn open_lists(&mut self, result: &RunResult) {
        let stages =
            BTreeSet::from_iter(self.job.steps.iter().filter(|step| makes_lists(step)).filter_map(|step| step.stage));
        let ran = |id: &u32| result.stages.iter().any(|stage| stage.spark_stage_id == Some(*id));
        let range = |id| {
            Some((
                UnknownInput::MemoryFactor(id),
                Some(id),
                (MOST_LIST_COPIES - 1.0) * self.get(UnknownInput::MemoryFactor(id))?,
            ))
        };
        let ranges = stages.into_iter().filter(ran).filter_map(range).take(MOST_STAGES).collect();
        self.open_group(LISTS, ranges, OF_LISTS);
    }

    fn open_group(&mut self, group: &'static str, ranges: Vec<(UnknownInput, Option<u32>, f64)>, why: &'static str) {
        for (place, stage, more) in ranges {
            let matters = group == LISTS || more >= LEAST_BYTES;
            if matters && self.job.unknowns.iter().all(|unknown| unknown.place != place) {
                let now = self.get(place).unwrap_or(0.0);
                self.put(place, now);
                self.open(place, [now, now + more], stage, why);
                self.job.unknowns[0].group = Some(group);
            }
        }
        let path = self.along(1, |unknown| unknown.group == Some(group));
        let fails = |result: &RunResult| first_failure(result).is_some();
        let at_the_end = (!path.0.is_empty()).then(|| path.at(self, 1.0).replay().ok()).flatten();
        if let Some([before, _]) = at_the_end.filter(fails).and_then(|_| path.turn(self, fails)) {
            self.bound(&path, before * (1.0 + SHORT_OF_THE_EDGE) / 2.0, 1);
        }
    }
}

pub fn bound(draft: &mut Draft, log: &EventLog) -> Result<(), InputError> {
    let (machines, result) = (draft.machines()?, draft.replay()?);
    if first_failure(&result).is_some() {
        return Ok(());
    }
    let layout = Layout::unchecked(&machines);
    let room = |limit| result.headroom.iter().find(|room| room.limit == limit);
    let usable_bytes = room(Limit::Heap).map_or(layout.jvm.heap_bytes, |room| room.limit_bytes);
    let heap_bytes =
        log.peak_heap_bytes.filter(|&bytes| bytes > 0).map_or(usable_bytes, |bytes| bytes.min(usable_bytes)) as f64;
    let has_code = |id: &u32| draft.job.unseen.contains(id) || draft.job.opaque.contains_key(id);
    let mut stages: Vec<_> =
        result.stages.iter().filter(|stage| stage.spark_stage_id.as_ref().is_some_and(has_code)).collect();
    stages.sort_by(|a, b| b.metrics.task_time_s.total_cmp(&a.metrics.task_time_s));
    let in_heap = |stage: &&crate::result::StageResult| {
        let step = draft.job.steps.iter().rposition(|step| step.stage == stage.spark_stage_id)?;
        let at_once = stage.metrics.tasks.div_ceil(result.totals.executors.max(1).into()).clamp(1, layout.slots.into());
        let share_bytes = (heap_bytes - machines.profile.idle_heap_bytes) / at_once as f64;
        Some((UnknownInput::TaskHeap(step), stage.spark_stage_id, share_bytes - stage.task_peak_execution_bytes.median))
    };
    let (has_jvm_code, in_heap) = (!stages.is_empty(), stages.iter().filter_map(in_heap).take(MOST_STAGES).collect());
    draft.open_group(HEAP, in_heap, IN_THE_HEAP);
    draft.open_lists(&result);

    let runs_python = machines.cluster.language == Language::Python && crate::cluster::has_python_tasks(log);
    if let Some(room) = room(Limit::Container).filter(|_| runs_python || has_jvm_code) {
        let most_bytes =
            log.peak_rss_bytes.filter(|&bytes| bytes > 0).map_or(room.limit_bytes, |bytes| bytes.min(room.limit_bytes));
        let left_bytes = most_bytes.saturating_sub(room.peak_bytes) as f64;
        let range = match runs_python {
            true => (UnknownInput::Code("python_worker"), None, left_bytes / f64::from(layout.slots)),
            false => (UnknownInput::Code("executor_native"), None, left_bytes),
        };
        draft.open_group(CONTAINER, vec![range], IN_THE_CONTAINER);
    }
    Ok(())
}
