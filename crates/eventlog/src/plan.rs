//! A query's physical plan, as a tree with its metrics.

use super::wire;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// A deeper plan is left out, and its stages are imported from their RDDs. This bounds every walk of a plan.
pub const MAX_DEPTH: usize = 400;

/// The SQL metrics that we keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SqlMetric {
    Rows,
    DataBytes,
    RowsWritten,
    RowsRead,
    /// One value for each task that reads an adaptive shuffle.
    PartitionBytes,
    Files,
    FileBytes,
    Partitions,
    WriteTime,
    PeakBytes,
    /// What a native engine's operator held of the off-heap pool.
    NativePeakBytes,
    SpillBytes,
    /// Directories that a partitioned write made, and the files in them.
    WrittenPartitions,
    WrittenFiles,
    /// Kept only because it ties an operator to its stage.
    Other,
}

impl SqlMetric {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "number of output rows" | "rows output" | "output rows" | "number of hash probe output rows" => Self::Rows,
            "data size" | "data size total (min, med, max)" | "data size (bytes)" => Self::DataBytes,
            "shuffle records written" => Self::RowsWritten,
            "records read" => Self::RowsRead,
            "partition data size" => Self::PartitionBytes,
            "number of files read" => Self::Files,
            "size of files read" => Self::FileBytes,
            "number of partitions" => Self::Partitions,
            "peak memory" | "peak memory total (min, med, max)" => Self::PeakBytes,
            // Photon's, Gluten's and Comet's.
            "peak memory usage"
            | "peak memory bytes"
            | "hash build peak memory bytes"
            | "peak native aggregate memory" => Self::NativePeakBytes,
            "spill size" | "spill size total (min, med, max)" => Self::SpillBytes,
            "number of dynamic part" => Self::WrittenPartitions,
            "number of written files" => Self::WrittenFiles,
            "shuffle write time" => Self::WriteTime,
            "duration" | "duration total (min, med, max)" | "op time" | "task commit time" => Self::Other,
            _ => return None,
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PlanNode {
    pub name: String,
    /// Spark's one-line description, the only place for keys and join types.
    pub text: String,
    /// For a scan of files: its columns' types, and where the files lie.
    pub schema: Option<String>,
    pub location: Option<String>,
    pub children: Vec<PlanNode>,
    /// Each with its accumulator's id.
    pub metrics: Vec<(SqlMetric, u64)>,
}

impl PlanNode {
    /// Real plans nest deeper than serde_json's recursion limit, so the top of such a plan is parsed one
    /// level at a time. `None` if any part is unreadable or too deep, since a part of a plan misleads.
    pub fn parse(raw: &RawValue, depth: usize, clean: &dyn Fn(&str) -> String) -> Option<Self> {
        match serde_json::from_str(raw.get()) {
            Ok(whole) => Self::of_whole(whole, depth, clean),
            Err(_) => {
                let top = serde_json::from_str(raw.get()).ok()?;
                Self::of(top, depth, clean, |child| Self::parse(child, depth + 1, clean))
            }
        }
    }

    fn of_whole(whole: wire::WholePlan, depth: usize, clean: &dyn Fn(&str) -> String) -> Option<Self> {
        Self::of(whole.0, depth, clean, |child| Self::of_whole(child, depth + 1, clean))
    }

    fn of<Child>(
        node: wire::PlanNode<Child>,
        depth: usize,
        clean: &dyn Fn(&str) -> String,
        child: impl Fn(Child) -> Option<Self>,
    ) -> Option<Self> {
        let (files, metrics) = (node.files.unwrap_or_default(), node.metrics.iter());
        let mut children = Vec::with_capacity(node.children.len());
        for own in (depth <= MAX_DEPTH).then_some(node.children)? {
            children.push(child(own)?);
        }
        Some(Self {
            name: clean(node.name.trim()),
            text: clean(&node.text),
            schema: files.schema.as_deref().map(clean),
            location: files.location.as_deref().map(clean),
            children,
            metrics: metrics.filter_map(|metric| Some((SqlMetric::named(&metric.name)?, metric.id))).collect(),
        })
    }

    pub(crate) fn and_all_below(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || open.pop().inspect(|node| open.extend(node.children.iter().rev())))
    }

    pub fn accumulator(&self, metric: SqlMetric) -> Option<u64> {
        let found = self.metrics.iter().find(|(kind, _)| *kind == metric);
        found.map(|(_, id)| *id)
    }
}

/// What only the plan's long description tells.
#[derive(Default)]
pub struct Description<'a> {
    pub relations: Vec<&'a str>,
    /// Each aggregate's functions and results.
    pub results: Vec<(&'a str, &'a str)>,
}

impl<'a> Description<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut description, mut functions, mut before) = (Self::default(), None, "");
        for line in text.lines() {
            let list = || line.split_once(": ").map(|(_, list)| list);
            if line.starts_with("Functions") {
                functions = list();
            } else if line.starts_with("Results [") {
                description.results.extend(functions.take().zip(list()));
            } else if before.ends_with(") LogicalRelation") {
                description
                    .relations
                    .extend(line.find('[').and_then(|start| Some(&line[start..=start + line[start..].find(']')?])));
            }
            before = line.trim_end();
        }
        description
    }
}
