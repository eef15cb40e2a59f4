//! An input that the log does not give: where it stands in the scenario, and its range.

use crate::scenario::{Section, significant};
use crate::units::MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InputPlace {
    SourceRows(usize),
    ReaderHeap(usize),
    HotShare(usize),
    KeyCount(usize),
    Emits(usize),
    RowBytes(usize),
    Gathers(usize),
    ElementBytes(usize),
    ElementHeapBytes(usize),
    Copies(usize),
    TablePartitions(usize),
    TaskHeap(usize),
    RowNs(usize),
    StateAdds(usize),
    KeptBatches(usize),
    MostStateRows(usize),
    GroupRowBytes(usize),
    PartitionRowBytes(usize),
    MemoryFactor(u32),
    /// These three are sizes under `[code]`.
    DriverHeap,
    ExecutorNative,
    PythonWorker,
    /// A constant under `[profile]`.
    Profile(&'static str),
}

#[derive(Clone, Debug)]
pub struct OpenInput {
    pub place: InputPlace,
    /// The end that needs less memory, and the end that needs more.
    pub ends: [f64; 2],
    /// The logged stages whose memory it decides.
    pub stages: Vec<u32>,
    /// Set if its end was found with all the unknowns of other groups at their estimates.
    pub group: Option<&'static str>,
    pub why: &'static str,
    pub measure: String,
}

pub const NEEDS_A_GOOD_RUN: &str = "If you have the log of a good run, give it along with this one.";
pub const UNSEEN_KEY: &str = "no task finished reading these partitions, so the log does not show how skewed they are";
/// What a note calls `InputPlace::TaskHeap`. A later note on typed code replaces the note that has these words.
pub(crate) const OWN_TASK_HEAP: &str = "the heap that your own code holds in each task";

impl InputPlace {
    fn step_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::HotShare(step) | Self::KeyCount(step) | Self::Emits(step) | Self::RowBytes(step) => Some(step),
            Self::ElementBytes(step) | Self::ElementHeapBytes(step) => Some(step),
            Self::Gathers(step) | Self::Copies(step) | Self::TaskHeap(step) | Self::RowNs(step) => Some(step),
            Self::TablePartitions(step) => Some(step),
            Self::StateAdds(step) | Self::KeptBatches(step) | Self::MostStateRows(step) => Some(step),
            Self::GroupRowBytes(step) | Self::PartitionRowBytes(step) => Some(step),
            _ => None,
        }
    }

    pub fn step(mut self) -> Option<usize> {
        self.step_mut().copied()
    }

    /// Follows its source or step to where these lists put it. Gives whether it is still there.
    pub fn follow(&mut self, sources: &[Option<usize>], steps: &[Option<usize>]) -> bool {
        let own = match self {
            Self::SourceRows(source) | Self::ReaderHeap(source) => Some((source, sources)),
            _ => self.step_mut().map(|step| (step, steps)),
        };
        own.is_none_or(|(index, places)| places[*index].map(|place| *index = place).is_some())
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
            Self::ElementBytes(_) => "element_bytes",
            Self::ElementHeapBytes(_) => "element_heap_bytes",
            Self::Copies(_) => "copies",
            Self::TablePartitions(_) => "table_partitions",
            Self::TaskHeap(_) => "task_heap",
            Self::RowNs(_) => "cpu_ns_per_row",
            Self::StateAdds(_) => "adds",
            Self::KeptBatches(_) => "kept_batches",
            Self::MostStateRows(_) => "most_rows",
            Self::GroupRowBytes(_) => "group_row_bytes",
            Self::PartitionRowBytes(_) => "partition_row_bytes",
            Self::MemoryFactor(_) => "memory_factor",
            Self::DriverHeap => "driver_heap",
            Self::ExecutorNative => "executor_native",
            Self::PythonWorker => "python_worker",
            Self::Profile(key) => key,
        }
    }

    /// With its place in a list.
    pub fn full_key(self) -> &'static str {
        if let Self::HotShare(_) = self { "keys.hot.0" } else { self.key() }
    }

    pub fn section(self) -> Section {
        match self {
            Self::SourceRows(source) | Self::ReaderHeap(source) => Section::Source(source),
            Self::MemoryFactor(stage) => Section::Stage(stage),
            Self::Profile(_) => Section::Profile,
            _ => self.step().map_or(Section::Code, Section::Step),
        }
    }

    /// With the digits that a file gives it.
    pub fn rounded(self, value: f64) -> f64 {
        match self {
            Self::SourceRows(_)
            | Self::ReaderHeap(_)
            | Self::KeyCount(_)
            | Self::TaskHeap(_)
            | Self::MostStateRows(_) => value.clamp(1.0, 1e15).round_ties_even(),
            Self::TablePartitions(_) => value.clamp(1.0, crate::limits::PARTITIONS as f64).round(),
            Self::DriverHeap | Self::ExecutorNative | Self::PythonWorker => (value / MIB as f64).ceil() * MIB as f64,
            _ => figure(value),
        }
    }
}

/// With the digits that a measurement deserves.
pub fn figure(value: f64) -> f64 {
    significant(value, 6)
}
