//! A scenario in the making: its typed values, how each is known, and its replays.

use crate::conf::Entry;
use crate::job::FittedJob;
use crate::place::{InputPlace, OWN_TASK_HEAP, figure};
use crate::result::RunResult;
use crate::scenario::{Application, Distribution, InputError, Op, Section, UnknownInput};
use crate::sim::{DEFAULT_SEED, replay};
use crate::units::quote;
use std::cell::RefCell;
use std::rc::Rc;

/// How a value of the scenario is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance {
    Measured,
    /// Worked out from measurements, in the way that the text says, if it says any.
    Inferred(&'static str),
    /// Not in the log. The texts say why it is needed, and how to measure it.
    Assumed(&'static str, &'static str),
    /// Not in the log, and among the job's unknowns or of a stage that never finished.
    Ranged,
    /// Not in the log, and of little consequence.
    Incidental,
}

#[derive(Clone)]
pub struct Draft {
    /// All but the job: the cluster, the settings, the code's sizes, the profile and the growth.
    pub setup: Application,
    /// How the values of `setup` are known, in the order in which they were set.
    pub marks: Vec<(UnknownInput, Provenance)>,
    pub job: FittedJob,
    pub stage_start_s: f64,
    pub warm_up: Rc<crate::warm_up::WarmUp>,
    last_replay: RefCell<Option<(Application, Rc<RunResult>)>>,
}

fn run_alike(a: &Application, b: &Application) -> bool {
    (&a.cluster, &a.code, &a.profile, a.is_sampled) == (&b.cluster, &b.code, &b.profile, b.is_sampled)
        && a.conf.entries().map(|it| (&it.name, &it.text)).eq(b.conf.entries().map(|it| (&it.name, &it.text)))
        && *a.stages == *b.stages
        && (a.sources.is_shared_with(&b.sources) || *a.sources == *b.sources)
        && (a.steps.is_shared_with(&b.steps) || *a.steps == *b.steps)
}

pub fn run(application: &Application) -> Result<RunResult, InputError> {
    replay(application, DEFAULT_SEED).map_err(|error| InputError(error.to_string()))
}

impl Draft {
    pub fn of(setup: Application) -> Self {
        Self {
            setup,
            marks: Vec::new(),
            job: FittedJob::default(),
            stage_start_s: 0.0,
            warm_up: Rc::default(),
            last_replay: RefCell::default(),
        }
    }

    fn mark_input(&mut self, input: UnknownInput, mark: Provenance) {
        match self.marks.iter_mut().find(|(own, _)| *own == input) {
            Some((_, old)) => *old = mark,
            None => self.marks.push((input, mark)),
        }
    }

    /// Says how a value of `setup` is known, and gives `setup` to set it in.
    pub fn marked(&mut self, section: Section, key: &str, mark: Provenance) -> &mut Application {
        self.mark_input(UnknownInput::Value(section, key.into()), mark);
        &mut self.setup
    }

    pub fn setting(&mut self, name: &str, text: impl ToString, mark: Provenance) -> Result<(), InputError> {
        self.setup.conf.overlay(vec![Entry::new(name, &text.to_string()).map_err(InputError)?]);
        self.mark_input(UnknownInput::Setting(name.into()), mark);
        Ok(())
    }

    /// Keeps advice from changing a setting.
    pub fn keep(&mut self, name: &str, why: &'static str) {
        let kept = &mut self.marked(Section::Limits, "keep", Provenance::Inferred(why)).study.limits.keep;
        if kept.iter().all(|other| other != name) {
            kept.push(name.into());
        }
    }

    /// Sets one of the profile's.
    pub fn constant(&mut self, key: &str, value: f64, mark: Provenance) {
        let profile = &mut self.marked(Section::Profile, key, mark).profile;
        *profile.constant_mut(key).expect("the profile has it") = figure(value);
    }

    /// As `Scenario::with` takes it.
    pub fn path(&self, place: InputPlace) -> String {
        let key = place.full_key();
        match place.section() {
            Section::Step(step) => format!("step.{}.{key}", self.job.steps[step].name.as_deref().unwrap_or_default()),
            Section::Source(source) => format!("source.{}.{key}", self.job.sources[source].name),
            Section::Stage(stage) => format!("stage.{stage}.{key}"),
            Section::Code => format!("code.{key}"),
            _ => format!("profile.{key}"),
        }
    }

    /// What a note calls the input, for a reader who has a log and has seen no scenario.
    pub(crate) fn in_words(&self, place: InputPlace) -> String {
        let step = place.step().map(|step| &self.job.steps[step]);
        let table = |source: usize| {
            let source = &self.job.sources[source];
            quote(source.table.as_deref().unwrap_or(source.name.as_str()))
        };
        let key = match step.and_then(|step| step.key.as_ref()).filter(|key| !key.columns.is_empty()) {
            // Spark's analyzer gives this name to whatever expression a job groups by.
            Some(key) if !key.columns[0].starts_with("_groupingexpression") => quote(&key.columns.join(", ")),
            _ => "key".to_owned(),
        };
        let what: String = match place {
            InputPlace::SourceRows(source) => format!("the number of rows in {}", table(source)),
            InputPlace::ReaderHeap(source) => format!("the heap that a task needs to read {}", table(source)),
            InputPlace::HotShare(_) => format!("the share of rows with the most common {key}"),
            InputPlace::KeyCount(_) => format!("the number of rows for each {key}"),
            InputPlace::Emits(_) => "the number of rows produced".into(),
            InputPlace::RowBytes(_) => "the size of a row".into(),
            InputPlace::Gathers(_) => "the number of elements collected into lists".into(),
            InputPlace::ElementBytes(_) => "the size of a list's elements".into(),
            InputPlace::ElementHeapBytes(_) => "the heap that a list's elements take".into(),
            InputPlace::Copies(_) => "the copies that your function makes of its input".into(),
            InputPlace::TablePartitions(_) => "the number of table partitions written".into(),
            InputPlace::TaskHeap(_) => OWN_TASK_HEAP.into(),
            InputPlace::RowNs(_) => "the time that your code spends on a row".into(),
            InputPlace::StateAdds(_) => "the rows that each batch adds to the stream's state".into(),
            InputPlace::KeptBatches(_) => "how long the stream's state keeps a row".into(),
            InputPlace::MostStateRows(_) => "the number of keys in the stream's state".into(),
            InputPlace::GroupRowBytes(_) => "what your function keeps for each row of a group".into(),
            InputPlace::PartitionRowBytes(_) => "what your function keeps for each row of a partition".into(),
            InputPlace::MemoryFactor(stage) => format!("the memory that Spark does not track in stage {stage}"),
            InputPlace::DriverHeap => "the heap that your code holds on the driver".into(),
            InputPlace::ExecutorNative => "the memory that an executor holds outside its heap".into(),
            InputPlace::PythonWorker => "the memory that each Python worker holds".into(),
            InputPlace::Profile("array_gap_share") => "the heap lost to gaps between large arrays".into(),
            InputPlace::Profile(name) => format!("the simulator's constant {name}"),
        };
        match step.and_then(|step| step.stage) {
            Some(stage) => format!("{what} in stage {stage}"),
            None => what,
        }
    }

    pub fn get(&self, place: InputPlace) -> Option<f64> {
        let (step, code) = (place.step().map(|step| &self.job.steps[step]), &self.setup.code);
        let keys = || step?.key.as_ref()?.keys.as_ref();
        match place {
            InputPlace::SourceRows(source) => Some(self.job.sources[source].rows as f64),
            InputPlace::ReaderHeap(source) => Some(self.job.sources[source].reader_heap_bytes as f64),
            InputPlace::HotShare(_) => keys()?.hot.first().copied(),
            InputPlace::KeyCount(_) => match keys()?.distribution {
                Distribution::Uniform { count } => Some(count as f64),
                _ => None,
            },
            InputPlace::Emits(_) => step?.load.emits,
            InputPlace::RowBytes(_) => step?.load.row_bytes,
            InputPlace::ElementBytes(_) | InputPlace::ElementHeapBytes(_) => match (&step?.op, place) {
                (Op::Aggregate(own), InputPlace::ElementBytes(_)) => own.gathering.element_bytes,
                (Op::Aggregate(own), _) => own.gathering.element_heap_bytes,
                _ => None,
            },
            InputPlace::Gathers(_) => match &step?.op {
                Op::Aggregate(aggregate) => Some(aggregate.gathering.share),
                Op::Window(window) => Some(window.gathering.share),
                _ => None,
            },
            InputPlace::Copies(_) => match step?.op {
                Op::ApplyInPandas { copies, .. } | Op::MapInPandas { copies } => Some(copies),
                _ => None,
            },
            InputPlace::TablePartitions(_) => match step?.op {
                Op::Write(write) => Some(write.partitioned?.table_partitions.into()),
                _ => None,
            },
            InputPlace::StateAdds(_) | InputPlace::KeptBatches(_) | InputPlace::MostStateRows(_) => {
                match (place, &step?.op) {
                    (InputPlace::StateAdds(_), Op::State(state)) => Some(state.adds),
                    (InputPlace::KeptBatches(_), Op::State(state)) => state.kept_batches,
                    (_, Op::State(state)) => state.most_rows.map(|rows| rows as f64),
                    _ => None,
                }
            }
            InputPlace::GroupRowBytes(_) | InputPlace::PartitionRowBytes(_) => match (place, &step?.op) {
                (InputPlace::GroupRowBytes(_), Op::Typed(typed)) => Some(typed.group_row_bytes),
                (_, Op::Typed(typed)) => Some(typed.partition_row_bytes),
                _ => None,
            },
            InputPlace::TaskHeap(_) => Some(step?.code.task_heap_bytes),
            InputPlace::RowNs(_) => Some(step?.code.cpu_ns_per_row),
            InputPlace::MemoryFactor(stage) => Some(self.job.known_stage(stage)?.memory_factor),
            InputPlace::DriverHeap => Some(code.driver_heap_bytes as f64),
            InputPlace::ExecutorNative => Some(code.executor_native_bytes as f64),
            InputPlace::PythonWorker => Some(code.python_worker_bytes as f64),
            InputPlace::Profile(key) => self.setup.profile.clone().constant_mut(key).copied(),
        }
    }

    pub fn put(&mut self, place: InputPlace, value: f64) {
        let Some(step) = place.step().map(|step| &mut self.job.steps[step]) else {
            return match place {
                InputPlace::SourceRows(source) => self.job.sources[source].rows = value.min(1e15) as u64,
                InputPlace::ReaderHeap(source) => self.job.sources[source].reader_heap_bytes = value as u64,
                InputPlace::MemoryFactor(stage) => self.job.stage(stage).memory_factor = value,
                InputPlace::Profile(key) => self.constant(key, value, Provenance::Ranged),
                _ => {
                    let code = &mut self.marked(Section::Code, place.key(), Provenance::Ranged).code;
                    *match place {
                        InputPlace::DriverHeap => &mut code.driver_heap_bytes,
                        InputPlace::ExecutorNative => &mut code.executor_native_bytes,
                        _ => &mut code.python_worker_bytes,
                    } = place.rounded(value) as u64
                }
            };
        };
        match (place, step.key.as_mut().and_then(|key| key.keys.as_mut()), &mut step.op) {
            (InputPlace::HotShare(_), Some(keys), _) => keys.hot[0] = value,
            (InputPlace::KeyCount(_), Some(keys), _) => {
                keys.distribution = Distribution::Uniform { count: value.max(1.0) as u64 }
            }
            (InputPlace::Gathers(_), _, Op::Aggregate(aggregate)) => aggregate.gathering.share = value,
            (InputPlace::ElementBytes(_), _, Op::Aggregate(own)) => own.gathering.element_bytes = Some(value),
            (InputPlace::ElementHeapBytes(_), _, Op::Aggregate(own)) => own.gathering.element_heap_bytes = Some(value),
            (InputPlace::Gathers(_), _, Op::Window(window)) => window.gathering.share = value,
            (InputPlace::Copies(_), _, Op::ApplyInPandas { copies, .. } | Op::MapInPandas { copies }) => {
                *copies = value
            }
            (InputPlace::TablePartitions(_), _, Op::Write(write)) => {
                write.partitioned.iter_mut().for_each(|own| own.table_partitions = place.rounded(value) as u32)
            }
            (InputPlace::StateAdds(_), _, Op::State(state)) => state.adds = value,
            (InputPlace::KeptBatches(_), _, Op::State(state)) => state.kept_batches = Some(value.clamp(1.0, 1e12)),
            (InputPlace::MostStateRows(_), _, Op::State(state)) => state.most_rows = Some(value.min(1e15) as u64),
            (InputPlace::GroupRowBytes(_), _, Op::Typed(typed)) => typed.group_row_bytes = value,
            (InputPlace::PartitionRowBytes(_), _, Op::Typed(typed)) => typed.partition_row_bytes = value,
            (InputPlace::Emits(_), ..) => step.load.emits = Some(value),
            (InputPlace::RowBytes(_), ..) => step.load.row_bytes = Some(value),
            (InputPlace::TaskHeap(_), ..) => step.code.task_heap_bytes = value,
            (InputPlace::RowNs(_), ..) => step.code.cpu_ns_per_row = value,
            _ => {}
        }
    }

    /// What a step's nulls and other hot keys leave to its first.
    pub fn most_hot_share(&self, step: usize) -> f64 {
        let keys = self.job.steps[step].key.iter().flat_map(|key| &key.keys);
        0.99 - keys.map(|keys| keys.nulls + keys.hot.iter().skip(1).sum::<f64>()).sum::<f64>()
    }

    /// It shares the job's lists, unless the data is of another size.
    pub fn application(&self) -> Application {
        let FittedJob { sources, steps, stages, .. } = &self.job;
        let mut all = Application {
            sources: sources.clone(),
            steps: steps.clone(),
            stages: stages.clone(),
            ..self.setup.clone()
        };
        if all.growth.factor != 1.0 {
            self.setup.growth.apply(&mut all.sources, &mut all.steps);
        }
        all
    }

    /// A run at the best estimates. Many parts of an import start from one and change nothing, so the last is kept.
    pub fn replay(&self) -> Result<Rc<RunResult>, InputError> {
        let application = self.application();
        let result = match self.last_replay.take().filter(|(last, _)| run_alike(last, &application)) {
            Some((_, result)) => result,
            None => Rc::new(run(&application)?),
        };
        self.last_replay.replace(Some((application, Rc::clone(&result))));
        Ok(result)
    }
}
