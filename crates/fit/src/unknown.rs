//! An input that the log does not give: where it stands in the scenario, and its range.

use crate::draft::{Draft, MarkedValue, Provenance, set};
use crate::scenario::{Distribution, Literal, Op};
use crate::units::{MIB, parse_bytes, parse_number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownInput {
    SourceRows(usize),
    ReaderHeap(usize),
    HotShare(usize),
    KeyCount(usize),
    Emits(usize),
    RowBytes(usize),
    Gathers(usize),
    Copies(usize),
    TaskHeap(usize),
    RowNs(usize),
    MemoryFactor(u32),
    /// A size under `[code]`.
    Code(&'static str),
    /// A constant under `[profile]`.
    Profile(&'static str),
}

#[derive(Clone, Debug)]
pub struct Unknown {
    pub place: UnknownInput,
    /// The end that needs less memory, and the end that needs more.
    pub ends: [f64; 2],
    /// The logged stages whose memory it decides.
    pub stages: Vec<u32>,
    /// Set if its end was found with all the unknowns of other groups at their estimates.
    pub group: Option<&'static str>,
    pub why: &'static str,
    pub measure: String,
}

pub const NEEDS_A_GOOD_RUN: &str = "Import with --baseline and the log of a good run.";

impl UnknownInput {
    pub fn step(self) -> Option<usize> {
        match self {
            Self::HotShare(step) | Self::KeyCount(step) | Self::Emits(step) | Self::RowBytes(step) => Some(step),
            Self::Gathers(step) | Self::Copies(step) | Self::TaskHeap(step) | Self::RowNs(step) => Some(step),
            _ => None,
        }
    }

    /// The same place after sources and steps have moved; `None` if it is gone.
    pub fn moved(self, source: impl Fn(usize) -> Option<usize>, step: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        Some(match self {
            Self::SourceRows(index) => Self::SourceRows(source(index)?),
            Self::ReaderHeap(index) => Self::ReaderHeap(source(index)?),
            Self::HotShare(index) => Self::HotShare(step(index)?),
            Self::KeyCount(index) => Self::KeyCount(step(index)?),
            Self::Emits(index) => Self::Emits(step(index)?),
            Self::RowBytes(index) => Self::RowBytes(step(index)?),
            Self::Gathers(index) => Self::Gathers(step(index)?),
            Self::Copies(index) => Self::Copies(step(index)?),
            Self::TaskHeap(index) => Self::TaskHeap(step(index)?),
            Self::RowNs(index) => Self::RowNs(step(index)?),
            other => other,
        })
    }

    /// Its key in its own table.
    pub fn key(self) -> &'static str {
        match self {
            Self::SourceRows(_) => "rows",
            Self::ReaderHeap(_) => "reader_heap",
            Self::HotShare(_) => "keys.hot",
            Self::KeyCount(_) => "keys.count",
            Self::Emits(_) => "emits",
            Self::RowBytes(_) => "row_bytes",
            Self::Gathers(_) => "gathers",
            Self::Copies(_) => "copies",
            Self::TaskHeap(_) => "task_heap",
            Self::RowNs(_) => "cpu_ns_per_row",
            Self::MemoryFactor(_) => "memory_factor",
            Self::Code(key) | Self::Profile(key) => key,
        }
    }

    /// A value of it, as the file has it.
    pub fn written(self, value: f64) -> Literal {
        match self {
            Self::SourceRows(_) | Self::ReaderHeap(_) | Self::KeyCount(_) | Self::TaskHeap(_) => {
                Literal::Plain(format!("{:.0}", value.clamp(1.0, 1e15)))
            }
            Self::Code(_) => Literal::Text(format!("{}m", (value / MIB as f64).ceil())),
            _ => Literal::figure(value),
        }
    }
}

impl Draft {
    /// As `Scenario::with` takes it.
    pub fn path(&self, place: UnknownInput) -> String {
        let key = place.key();
        match (place, place.step().map(|step| self.job.steps[step].name.as_deref().unwrap_or_default())) {
            (UnknownInput::HotShare(_), Some(step)) => format!("step.{step}.{key}.0"),
            (_, Some(step)) => format!("step.{step}.{key}"),
            (UnknownInput::SourceRows(source) | UnknownInput::ReaderHeap(source), _) => {
                format!("source.{}.{key}", self.job.sources[source].name)
            }
            (UnknownInput::MemoryFactor(stage), _) => format!("stage.{stage}.{key}"),
            (UnknownInput::Code(_), _) => format!("code.{key}"),
            _ => format!("profile.{key}"),
        }
    }

    pub fn get(&self, place: UnknownInput) -> Option<f64> {
        let step = place.step().map(|step| &self.job.steps[step]);
        let keys = || step?.key.as_ref()?.keys.as_ref();
        let line =
            |table: &[MarkedValue], key: &str| table.iter().find(|line| line.key == key).map(|line| line.value.clone());
        match place {
            UnknownInput::SourceRows(source) => Some(self.job.sources[source].rows as f64),
            UnknownInput::ReaderHeap(source) => Some(self.job.sources[source].reader_heap_bytes as f64),
            UnknownInput::HotShare(_) => keys()?.hot.first().copied(),
            UnknownInput::KeyCount(_) => match keys()?.distribution {
                Distribution::Uniform { count } => Some(count as f64),
                _ => None,
            },
            UnknownInput::Emits(_) => step?.load.emits,
            UnknownInput::RowBytes(_) => step?.load.row_bytes,
            UnknownInput::Gathers(_) => match &step?.op {
                Op::Aggregate(aggregate) => Some(aggregate.gathering.share),
                Op::Window(window) => Some(window.gathering.share),
                _ => None,
            },
            UnknownInput::Copies(_) => match step?.op {
                Op::ApplyInPandas { copies, .. } | Op::MapInPandas { copies } => Some(copies),
                _ => None,
            },
            UnknownInput::TaskHeap(_) => Some(step?.code.task_heap_bytes),
            UnknownInput::RowNs(_) => Some(step?.code.cpu_ns_per_row),
            UnknownInput::MemoryFactor(stage) => Some(self.job.stages.get(&stage)?.memory_factor),
            UnknownInput::Code(key) => parse_bytes(line(&self.code, key)?.scalar()?),
            UnknownInput::Profile(key) => parse_number(line(&self.profile, key)?.scalar()?),
        }
    }

    pub fn put(&mut self, place: UnknownInput, value: f64) {
        let line = MarkedValue::new(place.key(), place.written(value), Provenance::Ranged);
        let Some(step) = place.step().map(|step| &mut self.job.steps[step]) else {
            return match place {
                UnknownInput::SourceRows(source) => self.job.sources[source].rows = value.min(1e15) as u64,
                UnknownInput::ReaderHeap(source) => self.job.sources[source].reader_heap_bytes = value as u64,
                UnknownInput::MemoryFactor(stage) => self.job.stage(stage).memory_factor = value,
                UnknownInput::Code(_) => set(&mut self.code, line),
                _ => set(&mut self.profile, line),
            };
        };
        match (place, step.key.as_mut().and_then(|key| key.keys.as_mut()), &mut step.op) {
            (UnknownInput::HotShare(_), Some(keys), _) => keys.hot[0] = value,
            (UnknownInput::KeyCount(_), Some(keys), _) => {
                keys.distribution = Distribution::Uniform { count: value.max(1.0) as u64 }
            }
            (UnknownInput::Gathers(_), _, Op::Aggregate(aggregate)) => aggregate.gathering.share = value,
            (UnknownInput::Gathers(_), _, Op::Window(window)) => window.gathering.share = value,
            (UnknownInput::Copies(_), _, Op::ApplyInPandas { copies, .. } | Op::MapInPandas { copies }) => {
                *copies = value
            }
            (UnknownInput::Emits(_), ..) => step.load.emits = Some(value),
            (UnknownInput::RowBytes(_), ..) => step.load.row_bytes = Some(value),
            (UnknownInput::TaskHeap(_), ..) => step.code.task_heap_bytes = value,
            (UnknownInput::RowNs(_), ..) => step.code.cpu_ns_per_row = value,
            _ => {}
        }
    }
}
