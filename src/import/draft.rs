//! A scenario in the making, with how each of its values is known.

use super::infer::{KeyFit, Mark, RowShape};
use crate::keys::hash::Hasher;
use crate::scenario::{Input, Scenario};

/// A line of a table: its key, its value as TOML, and how that is known.
#[derive(Clone, Debug)]
pub struct Line {
    pub key: String,
    pub value: String,
    pub mark: Option<Mark>,
}

impl Line {
    pub fn new(key: &str, value: impl ToString, mark: impl Into<Option<Mark>>) -> Self {
        Self { key: key.into(), value: value.to_string(), mark: mark.into() }
    }

    pub fn text(key: &str, text: &str, mark: impl Into<Option<Mark>>) -> Self {
        Self::new(key, quoted(text), mark)
    }
}

pub fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// Sets a line, in its place if the table has it.
pub fn set(table: &mut Vec<Line>, line: Line) {
    match table.iter_mut().find(|old| old.key == line.key) {
        Some(old) => *old = line,
        None => table.push(line),
    }
}

#[derive(Clone, Debug)]
pub struct Rows {
    pub count: f64,
    pub mark: Mark,
    pub shape: RowShape,
}

/// Keys, with the shuffle that they were read from.
#[derive(Clone, Debug)]
pub struct Keyed {
    pub fit: KeyFit,
    pub hasher: Hasher,
    /// Only for a hash shuffle, where keys can collide.
    pub partitions: Option<u32>,
    /// Whether the other side of a join lists the same hot keys, so that neither can change alone.
    pub paired: bool,
    /// Whether the log tells anything of the partitions' sizes.
    pub seen: bool,
    pub columns: Vec<String>,
    pub table: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub rows: Rows,
    pub partitions: u32,
    pub partitions_mark: Mark,
    /// How many files and their size, to write in place of `partitions`.
    pub files: Option<(u64, u64)>,
    pub keys: Keyed,
    /// Whether a shuffle or a broadcast has set its rows, so that no other may.
    pub settled: bool,
}

/// The `measured` step that closes a logged stage. It finds that stage in a simulated run, and
/// holds what makes the two take equally long. It is left out where it would change nothing.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The graph's node that ends the stage.
    pub node: usize,
    pub operators: Vec<String>,
    pub rows: Option<Rows>,
    /// The source or probe whose compression decides this stage's shuffle, and the bytes of
    /// payload in each shuffled row.
    pub compression: Option<(Input, f64)>,
    pub task_time_s: f64,
    pub time_factor: f64,
}

#[derive(Clone, Debug)]
pub enum Body {
    Plain(&'static str, Vec<Line>),
    Rekey(Keyed),
    Probe(Probe),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub input: Input,
    pub with: Option<Input>,
    pub body: Body,
    pub comment: Option<String>,
    pub ends_job: Option<JobEnd>,
    /// Whether it is the last operator of the stage in which the logged run failed.
    pub suspect: bool,
    /// The heap that the job's own code is assumed to hold there.
    pub held: Option<Line>,
}

#[derive(Clone, Debug)]
pub struct JobEnd {
    /// The last step of the job that it waits for.
    pub after: Option<usize>,
    pub wait_s: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub name: String,
    pub description: String,
    pub measured_from: String,
    pub cluster: Vec<Line>,
    pub conf: Vec<Line>,
    pub code: Vec<Line>,
    pub profile: Vec<Line>,
    pub limits: Vec<Line>,
    pub stage_start_s: f64,
    /// The least time that any stage's slowest task took.
    pub quickest_stage_s: f64,
    pub sources: Vec<Source>,
    pub steps: Vec<Step>,
    /// Whether the user gave the keys' counts, which leaves one reading.
    pub keys_are_known: bool,
}

/// Operators so ordinary that they alone are no reason to keep a `measured` step.
const ROUTINE: [&str; 16] = [
    "Filter",
    "map",
    "mapValues",
    "mapPartitions",
    "mapPartitionsWithIndex",
    "filter",
    "keyBy",
    "range",
    "values",
    "SerializeFromObject",
    "DeserializeToObject",
    "OverwriteByExpression",
    "AppendData",
    "LocalLimit",
    "CollectLimit",
    "InsertIntoHadoopFsRelationCommand",
];

impl Probe {
    pub fn unmodelled(&self) -> impl Iterator<Item = &String> {
        self.operators.iter().filter(|operator| !ROUTINE.contains(&operator.as_str()))
    }

    fn is_idle(&self) -> bool {
        self.rows.is_none() && self.task_time_s == 0.0 && self.time_factor == 1.0 && self.unmodelled().next().is_none()
    }
}

impl Draft {
    /// Files follow spark.sql.files.maxPartitionBytes in a what-if, but the simulator's are equal.
    pub fn keep_files_that_split_as_logged(&mut self, machines: &Scenario) {
        let Ok(settings) = crate::plan::Settings::of(machines) else {
            return self.sources.iter_mut().for_each(|source| source.files = None);
        };
        for source in &mut self.sources {
            let tasks = f64::from(source.partitions);
            let splits_alike = |&(files, bytes): &(u64, u64)| {
                (crate::plan::file_tasks(files, bytes, &settings) / tasks - 1.0).abs() <= 0.05
            };
            source.files = source.files.filter(splits_alike);
        }
    }

    pub fn probes(&self) -> impl Iterator<Item = (usize, &Probe)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| match &step.body {
            Body::Probe(probe) => Some((index, probe)),
            _ => None,
        })
    }

    pub fn probe_mut(&mut self, step: usize) -> Option<&mut Probe> {
        match &mut self.steps[step].body {
            Body::Probe(probe) => Some(probe),
            _ => None,
        }
    }

    /// Every source and step.
    pub fn places(&self) -> impl Iterator<Item = Input> + use<> {
        (0..self.sources.len()).map(Input::Source).chain((0..self.steps.len()).map(Input::Step))
    }

    pub fn rows_mut(&mut self, place: Input) -> Option<&mut Rows> {
        match place {
            Input::Source(index) => Some(&mut self.sources[index].rows),
            Input::Step(index) => self.probe_mut(index)?.rows.as_mut(),
        }
    }

    pub fn keys(&self, place: Input) -> Option<&Keyed> {
        match place {
            Input::Source(index) => Some(&self.sources[index].keys),
            Input::Step(index) => match &self.steps[index].body {
                Body::Rekey(keys) => Some(keys),
                _ => None,
            },
        }
    }

    pub fn keys_mut(&mut self, place: Input) -> Option<&mut Keyed> {
        match place {
            Input::Source(index) => Some(&mut self.sources[index].keys),
            Input::Step(index) => match &mut self.steps[index].body {
                Body::Rekey(keys) => Some(keys),
                _ => None,
            },
        }
    }

    /// Without the probes that change nothing. Compression places are not kept up.
    pub fn without_idle_probes(&self) -> Self {
        let mut readers = vec![0; self.steps.len()];
        for input in self.steps.iter().flat_map(|step| step.with.into_iter().chain([step.input])) {
            if let Input::Step(index) = input {
                readers[index] += 1;
            }
        }
        let mut steps: Vec<Step> = Vec::new();
        let mut moved: Vec<Input> = Vec::new();
        for step in &self.steps {
            let find = |input| match input {
                Input::Step(index) => moved[index],
                source => source,
            };
            let mut kept = Step { input: find(step.input), with: step.with.map(find), ..step.clone() };
            if let Some(end) = &mut kept.ends_job {
                end.after = end.after.and_then(|after| match moved[after] {
                    Input::Step(index) => Some(index),
                    Input::Source(_) => None,
                });
            }
            // The step before can end the job only if it is the last so far and nothing else reads it.
            let can_end = matches!(step.input, Input::Step(index) if readers[index] == 1 && moved.len() == index + 1)
                && steps.len().checked_sub(1).map(Input::Step) == Some(kept.input);
            let is_idle = matches!(&step.body, Body::Probe(probe) if probe.is_idle()) && step.held.is_none();
            match steps.last_mut() {
                _ if is_idle && kept.ends_job.is_none() => moved.push(kept.input),
                Some(last) if is_idle && can_end => {
                    last.ends_job = kept.ends_job;
                    moved.push(kept.input);
                }
                _ => {
                    moved.push(Input::Step(steps.len()));
                    steps.push(kept);
                }
            }
        }
        Self { steps, ..self.clone() }
    }
}
