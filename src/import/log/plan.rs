//! A query's physical plan, cut down to what import reads.

use super::wire;
use serde_json::value::RawValue;

/// Deeper operators are left out, and their stages are imported from their RDDs.
const MAX_DEPTH: usize = 400;
const MAX_TEXT_CHARS: usize = 300;

/// The SQL metrics that we keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Rows,
    DataBytes,
    RowsWritten,
    RowsRead,
    /// One value for each task that reads an adaptive shuffle.
    PartitionBytes,
    Files,
    FileBytes,
    /// Kept only because it ties an operator to its stage.
    Other,
}

impl Metric {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "number of output rows" | "rows output" => Self::Rows,
            "data size" | "data size total (min, med, max)" | "data size (bytes)" => Self::DataBytes,
            "shuffle records written" => Self::RowsWritten,
            "records read" => Self::RowsRead,
            "partition data size" => Self::PartitionBytes,
            "number of files read" => Self::Files,
            "size of files read" => Self::FileBytes,
            "duration" | "duration total (min, med, max)" | "peak memory" => Self::Other,
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub struct PlanNode {
    pub name: String,
    /// Spark's one-line description, the only place for keys and join types.
    pub text: String,
    pub children: Vec<PlanNode>,
    /// Each with its accumulator's id.
    pub metrics: Vec<(Metric, u64)>,
}

impl PlanNode {
    /// Children are parsed one level at a time, because real plans nest deeper than serde_json's
    /// recursion limit.
    pub fn parse(raw: &RawValue, depth: usize, clean: &dyn Fn(&str) -> String) -> Option<Self> {
        let node: wire::PlanNode = serde_json::from_str(raw.get()).ok()?;
        let short = |text: &str| clean(text).chars().take(MAX_TEXT_CHARS).collect();
        let children = node.children.iter().filter(|_| depth < MAX_DEPTH);
        let metrics = node.metrics.iter();
        Some(Self {
            name: short(node.name.trim()),
            text: short(&node.text),
            children: children.filter_map(|child| Self::parse(child, depth + 1, clean)).collect(),
            metrics: metrics.filter_map(|metric| Some((Metric::named(&metric.name)?, metric.id))).collect(),
        })
    }

    pub fn accumulator(&self, metric: Metric) -> Option<u64> {
        let found = self.metrics.iter().find(|(kind, _)| *kind == metric);
        found.map(|(_, id)| *id)
    }
}
