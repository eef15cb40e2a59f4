//! Reads `[[step]]` and `[[stage]]` tables, and checks that the steps form jobs.

use super::field::{FieldTable, suggestion};
use super::operation;
use super::problem::{Problem, Span};
use super::step_list::table;
use super::tree::TreeNode;
use crate::units::quote;
use shufflesim_model::application::{Input, Language, Load, LoggedStage, Op, Repeat, Source, Step, StepCode};
use std::collections::BTreeMap;

/// What sources and steps are called.
#[derive(Debug, Default)]
pub struct InputNames(BTreeMap<String, Input>);

impl InputNames {
    /// `span` gives the place of an input's name, for one that is taken.
    pub fn of<'a>(
        sources: &[Source],
        steps: impl Iterator<Item = Option<&'a str>>,
        span: impl Fn(Input) -> Span,
    ) -> Result<Self, Problem> {
        let mut names = BTreeMap::new();
        let mut add = |name: &str, input| match (names.insert(name.to_owned(), input), input) {
            (None, _) => Ok(()),
            (_, Input::Source(_)) => {
                Err(Problem::at(&span(input), format!("two sources are named {}. Rename one", quote(name))))
            }
            _ => Err(Problem::at(
                &span(input),
                format!("{} already names a source or step. Choose another name", quote(name)),
            )),
        };
        sources.iter().enumerate().try_for_each(|(index, source)| add(&source.name, Input::Source(index)))?;
        steps.enumerate().try_for_each(|(index, name)| name.map_or(Ok(()), |name| add(name, Input::Step(index))))?;
        Ok(Self(names))
    }

    pub fn of_job(sources: &[Source], steps: &[Step]) -> Result<Self, Problem> {
        Self::of(sources, steps.iter().map(|step| step.name.as_deref()), |_| None)
    }

    pub fn get(&self, name: &str) -> Option<Input> {
        self.0.get(name).copied()
    }

    /// A sentence to append, if `typed` is nearly the name of a wanted input.
    pub fn suggestion(&self, typed: &str, is_wanted: impl Fn(Input) -> bool + Copy) -> Option<String> {
        suggestion(typed, self.0.iter().filter(move |(_, input)| is_wanted(**input)).map(|(name, _)| name.as_str()))
    }
}

/// What a step may name: the sources, and the steps above it.
pub struct Earlier<'a> {
    pub names: &'a InputNames,
    pub steps: &'a [Step],
}

impl Earlier<'_> {
    /// A name, or a step's number from 1.
    fn find(&self, step: &FieldTable, key: &str, name: &str) -> Result<Input, Problem> {
        let is_earlier = |input: Input| input.step().is_none_or(|index| index < self.steps.len());
        let numbered = || name.parse().ok().filter(|n| (1..=self.steps.len()).contains(n));
        let named = self.names.get(name).filter(|&input| is_earlier(input));
        named.or_else(|| numbered().map(|n| Input::Step(n - 1))).ok_or_else(|| {
            let advice = self.names.suggestion(name, is_earlier);
            let advice = advice.as_deref().unwrap_or(". Give that name to a source, or to a step above this one");
            step.problem(key, format!("no source or earlier step is named {}{advice}", quote(name)))
        })
    }

    fn rows_from(&self, step: &FieldTable, key: &str) -> Result<Input, Problem> {
        step.text(key).map_or(Ok(usual_input(self.steps.len())), |name| self.find(step, key, name))
    }

    fn after(&self, step: &FieldTable) -> Result<Option<Vec<usize>>, Problem> {
        let index = |name: &str| match self.find(step, "after", name)? {
            Input::Step(i) => Ok(i),
            Input::Source(_) => Err(step.problem("after", format!("{} is a source; `after` names steps", quote(name)))),
        };
        step.has("after").then(|| step.texts("after").map(index).collect()).transpose()
    }

    /// The step that follows them.
    pub fn read(&self, step: &FieldTable) -> Result<Step, Problem> {
        Ok(Step {
            name: step.string("name"),
            op: operation::read(step, || self.rows_from(step, "with"))?,
            input: self.rows_from(step, "input")?,
            partitions: step.whole("partitions").map(|n| n as u32),
            code: StepCode {
                cpu_ns_per_row: step.sure("cpu_ns_per_row"),
                garbage_bytes_per_row: step.sure("garbage_bytes_per_row"),
                task_heap_bytes: step.sure("task_heap"),
            },
            after: self.after(step)?,
            wait_s: step.sure("wait"),
            repeat: Repeat {
                times: step.sure("repeat") as u32,
                jobs: step.sure("repeat_jobs") as u32,
                stage_stride: step.sure("stage_stride") as u32,
            },
            key: operation::read_key(step)?,
            load: Load {
                emits: step.number("emits"),
                row_bytes: step.number("row_bytes"),
                packed_share: step.number("packed"),
            },
            stage: step.whole("stage").map(|id| id as u32),
            operator: step.string("operator"),
            statement: operation::read_statement(step)?,
            resources: step.has("resources").then(|| operation::read_resources(&step.table("resources")).into()),
        })
    }
}

/// What the step at this index reads unless it says otherwise.
pub fn usual_input(index: usize) -> Input {
    index.checked_sub(1).map_or(Input::Source(0), Input::Step)
}

pub fn read(nodes: &[TreeNode], names: &InputNames, language: Language) -> Result<Vec<Step>, Problem> {
    let mut steps = Vec::with_capacity(nodes.len());
    for node in nodes {
        steps.push(Earlier { names, steps: &steps }.read(&table(node))?);
    }
    check_jobs(&steps, language, |index, key| table(&nodes[index]).span(key))?;
    Ok(steps)
}

/// `span` gives the place of a step's key.
pub fn check_jobs(steps: &[Step], language: Language, span: impl Fn(usize, &str) -> Span) -> Result<(), Problem> {
    let mut ends_job = vec![true; steps.len()];
    for index in steps.iter().flat_map(Step::inputs).filter_map(Input::step) {
        ends_job[index] = matches!(steps[index].op, Op::Write { .. });
    }
    let mut jobs_since_a_repeat = 0;
    for (i, step) in steps.iter().enumerate() {
        let problem = |key: &str, message: String| Err(Problem::at(&span(i, key), message));
        if language == Language::Jvm
            && matches!(step.op, Op::MapInPandas { .. } | Op::ApplyInPandas { .. } | Op::PythonUdf)
        {
            return problem("op", "this step runs in Python. Set language = \"python\" under [cluster]".into());
        }
        let is_collected = |input: Input| input.step().is_some_and(|at| matches!(steps[at].op, Op::Collect { .. }));
        if let Some((key, _)) = ["input", "with"].into_iter().zip(step.inputs()).find(|it| is_collected(it.1)) {
            return problem(
                key,
                format!("collect leaves no rows for this step. Name a source or another step in `{key}`"),
            );
        }
        let of_jobs = [("after", step.after.is_some()), ("wait", step.wait_s > 0.0), ("repeat", step.repeat.times > 1)];
        if let Some((key, _)) = of_jobs.into_iter().find(|(_, is_given)| *is_given && !ends_job[i]) {
            return problem(key, format!("`{key}` belongs on the last step of a job, but a later step reads this one"));
        }
        jobs_since_a_repeat += u32::from(ends_job[i]);
        if step.repeat.times > 1 && step.repeat.jobs > std::mem::take(&mut jobs_since_a_repeat) {
            return problem(
                "repeat_jobs",
                "this repeats more jobs than have ended since the start or the last repeat. Lower it".into(),
            );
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

pub fn read_stage(table: &FieldTable) -> LoggedStage {
    LoggedStage {
        id: table.sure("id") as u32,
        line: table.string("line"),
        sampled_in: table.whole("sampled_in").map(|id| id as u32),
        broadcast_in: table.whole("broadcast_in").map(|id| id as u32),
        time_factor: table.sure("time_factor"),
        task_time_s: table.sure("task_time"),
        memory_factor: table.sure("memory_factor"),
    }
}

pub fn read_stages(nodes: &[TreeNode]) -> Result<Vec<LoggedStage>, Problem> {
    let mut stages = BTreeMap::new();
    for table in nodes.iter().map(|node| FieldTable::new(node, super::format::STAGE)) {
        let stage = read_stage(&table);
        if let Some(twin) = stages.insert(stage.id, stage) {
            return Err(table.problem("id", format!("two stages have the id {}. Keep one", twin.id)));
        }
    }
    Ok(stages.into_values().collect())
}
