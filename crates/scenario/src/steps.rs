//! Reads `[[step]]` tables, and checks that they form jobs.

use super::field::{FieldTable, suggestion};
use super::problem::Problem;
use super::step_list::{self, OPS, STEP};
use super::tree::TreeNode;
use super::{Input, Language, Load, LoggedStage, Op, Repeat, Source, Step, StepCode, operation};
use crate::units::quote;
use std::collections::BTreeMap;

/// A step with the keys of its `op`.
pub fn table(node: &TreeNode) -> FieldTable<'_> {
    let common = FieldTable::new(node, STEP);
    common.and(common.text("op").and_then(step_list::find).map_or(&[], |op| op.fields))
}

pub fn check(node: &TreeNode) -> Result<(), Problem> {
    let step = table(node);
    let names = OPS.iter().map(|op| op.name);
    let all = || format!(". The steps are {}", names.clone().collect::<Vec<_>>().join(", "));
    let Some(typed) = step.text("op") else {
        return Err(step.problem("op", format!("a step needs `op`{}", all())));
    };
    let op = step_list::find(typed).ok_or_else(|| {
        let advice = suggestion(typed, names.clone()).unwrap_or_else(all);
        step.problem("op", format!("there is no step {}{advice}", quote(typed)))
    })?;
    for entry in node.entries().iter().filter(|e| step.field(&e.key).is_none()) {
        let takers = OPS.iter().filter(|op| op.fields.iter().any(|f| *f.name == *entry.key));
        let takers: Vec<&str> = takers.map(|op| op.name).collect();
        if !takers.is_empty() {
            let message = format!("{} takes no `{}`. It belongs on {}", op.name, entry.key, takers.join(", "));
            return Err(Problem::at(&entry.key_span, message));
        }
    }
    step.check(op.name)
}

/// The sources, and the steps read so far.
struct Earlier<'a> {
    names: BTreeMap<&'a str, Input>,
    steps: Vec<Step>,
}

impl Earlier<'_> {
    /// A name, or a step's number from 1.
    fn find(&self, step: &FieldTable, key: &str, name: &str) -> Result<Input, Problem> {
        let numbered = || name.parse().ok().filter(|n| (1..=self.steps.len()).contains(n));
        let found = self.names.get(name).copied().or_else(|| numbered().map(|n| Input::Step(n - 1)));
        found.ok_or_else(|| {
            let advice = suggestion(name, self.names.keys().copied());
            let advice = advice.as_deref().unwrap_or(". Give that name to a source, or to a step above this one");
            step.problem(key, format!("no source or earlier step is named {}{advice}", quote(name)))
        })
    }

    fn rows_from(&self, step: &FieldTable, key: &str) -> Result<Input, Problem> {
        let input = match step.text(key) {
            Some(name) => self.find(step, key, name)?,
            None => self.steps.len().checked_sub(1).map_or(Input::Source(0), Input::Step),
        };
        match input {
            Input::Step(i) if matches!(self.steps[i].op, Op::Collect { .. }) => Err(step.problem(
                key,
                format!("collect leaves no rows for this step. Name a source or another step in `{key}`"),
            )),
            _ => Ok(input),
        }
    }

    fn after(&self, step: &FieldTable) -> Result<Option<Vec<usize>>, Problem> {
        let index = |name: &str| match self.find(step, "after", name)? {
            Input::Step(i) => Ok(i),
            Input::Source(_) => Err(step.problem("after", format!("{} is a source; `after` names steps", quote(name)))),
        };
        step.has("after").then(|| step.texts("after").map(index).collect()).transpose()
    }
}

pub fn read(nodes: &[TreeNode], sources: &[Source], language: Language) -> Result<Vec<Step>, Problem> {
    let named = sources.iter().enumerate().map(|(i, s)| (s.name.as_str(), Input::Source(i)));
    let mut earlier = Earlier { names: named.collect(), steps: Vec::with_capacity(nodes.len()) };
    for (index, node) in nodes.iter().enumerate() {
        let step = table(node);
        let op = operation::read(&step, || earlier.rows_from(&step, "with"))?;
        if language == Language::Jvm && matches!(op, Op::MapInPandas { .. } | Op::ApplyInPandas { .. } | Op::PythonUdf)
        {
            return Err(step.problem("op", "this step runs in Python. Set language = \"python\" under [cluster]"));
        }
        earlier.steps.push(Step {
            name: step.string("name"),
            input: earlier.rows_from(&step, "input")?,
            op,
            partitions: step.whole("partitions").map(|n| n as u32),
            code: StepCode {
                cpu_ns_per_row: step.sure("cpu_ns_per_row"),
                garbage_bytes_per_row: step.sure("garbage_bytes_per_row"),
                task_heap_bytes: step.sure("task_heap"),
            },
            after: earlier.after(&step)?,
            wait_s: step.sure("wait"),
            repeat: Repeat {
                times: step.sure("repeat") as u32,
                jobs: step.sure("repeat_jobs") as u32,
                stage_stride: step.sure("stage_stride") as u32,
            },
            key: operation::read_key(&step)?,
            load: Load {
                emits: step.number("emits"),
                row_bytes: step.number("row_bytes"),
                packed_share: step.number("packed"),
            },
            stage: step.whole("stage").map(|id| id as u32),
            operator: step.string("operator"),
        });
        if let Some(name) = step.text("name")
            && earlier.names.insert(name, Input::Step(index)).is_some()
        {
            return Err(
                step.problem("name", format!("{} already names a source or step. Choose another name", quote(name)))
            );
        }
    }
    check_jobs(nodes, &earlier.steps)?;
    Ok(earlier.steps)
}

fn check_jobs(nodes: &[TreeNode], steps: &[Step]) -> Result<(), Problem> {
    let mut ends_job = vec![true; steps.len()];
    for input in steps.iter().flat_map(Step::inputs) {
        if let Input::Step(i) = input {
            ends_job[i] = matches!(steps[i].op, Op::Write { .. });
        }
    }
    let mut jobs_since_a_repeat = 0;
    for (i, step) in steps.iter().enumerate() {
        let problem = |key: &str, message: String| Err(table(&nodes[i]).problem(key, message));
        let of_jobs = [("after", step.after.is_some()), ("wait", step.wait_s > 0.0), ("repeat", step.repeat.times > 1)];
        if let Some((key, _)) = of_jobs.into_iter().find(|(_, is_given)| *is_given && !ends_job[i]) {
            return problem(key, format!("`{key}` belongs on the last step of a job, but a later step reads this one"));
        }
        jobs_since_a_repeat += u32::from(ends_job[i]);
        if step.repeat.times > 1 && step.repeat.jobs > std::mem::take(&mut jobs_since_a_repeat) {
            return problem("repeat_jobs", "fewer jobs end here since the start or the last repeat. Lower it".into());
        }
        if let Some(open) = step.after.iter().flatten().find(|&&other| !ends_job[other]) {
            return problem(
                "after",
                format!("step {} does not end a job, since a later step reads it. Name that job's last step", open + 1),
            );
        }
    }
    Ok(())
}

pub fn read_stages(nodes: &[TreeNode]) -> Result<Vec<LoggedStage>, Problem> {
    let mut stages = BTreeMap::new();
    for table in nodes.iter().map(|node| FieldTable::new(node, super::format::STAGE)) {
        let stage = LoggedStage {
            id: table.sure("id") as u32,
            line: table.string("line"),
            sampled_in: table.whole("sampled_in").map(|id| id as u32),
            broadcast_in: table.whole("broadcast_in").map(|id| id as u32),
            time_factor: table.sure("time_factor"),
            task_time_s: table.sure("task_time"),
            memory_factor: table.sure("memory_factor"),
        };
        if let Some(twin) = stages.insert(stage.id, stage) {
            return Err(table.problem("id", format!("two stages have the id {}. Keep one", twin.id)));
        }
    }
    Ok(stages.into_values().collect())
}
