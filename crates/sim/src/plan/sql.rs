//! SQL steps that shuffle by key. Mirrors `AggUtils` and `EnsureRequirements`.

use super::frame::{Frame, Partitioning};
use super::optimizer::is_bare;
use super::planner::{Planned, Planner};
use super::rows::{RowLayout, RowShape};
use super::slice::{Tasks, View};
use super::{PythonWork, Spec};
use crate::application::{Op, Salt};
use crate::conf::SparkVersion;
use crate::keys::KeyClass;
use crate::keys::hash::Hasher;

impl Frame {
    /// Each row draws a salt, which becomes part of its key.
    pub fn salted(self, salt: Salt, hot_end_rank: u64, class: impl Fn(KeyClass) -> KeyClass) -> Self {
        if salt.ways == 1 {
            return self;
        }
        let keys = self.rows.keys.map_salted(salt, hot_end_rank, class);
        Self { exchange: None, reads: Vec::new(), ..self.with_keys(keys).with_shape(|shape| shape.extra_fields += 1.0) }
    }

    pub fn unsalted(self) -> Self {
        let keys = self.rows.keys.map(KeyClass::unsalted);
        self.with_keys(keys).with_shape(|shape| shape.extra_fields = 0.0).unordered()
    }

    /// Over how many tasks each key's rows lie.
    pub fn tasks_with_a_key(&self) -> f64 {
        let by_key = self.partitioning != Partitioning::Unknown;
        if by_key { 1.0 } else { self.task_count().into() }
    }

    /// AQE takes an aggregate to be as large as the shuffle between its halves, if there is one.
    pub fn aggregated(mut self, shuffled_bytes: Option<f64>) -> Self {
        if let Some(bytes) = shuffled_bytes {
            self.estimate = self.estimate.measured(self.depth, bytes);
        }
        self.estimate.has_distinct_keys = true;
        self
    }

    /// One row for each key, with a count for its payload.
    pub fn counted(self) -> Self {
        let keys = self.rows.keys.map(|class| class.combined(1.0, false));
        let shape =
            RowShape { extra_fields: self.rows.shape.extra_fields, ..RowShape::new(8.0, 0.0, RowLayout::Bytes) };
        self.giving(keys, shape)
    }
}

impl Planner<'_> {
    pub fn sql_partitions(&self) -> u32 {
        self.current().partitions.unwrap_or(self.settings.sql.shuffle_partitions)
    }

    /// Brings each key's rows into one task, unless they already are.
    pub fn clustered(&mut self, frame: Frame) -> Planned<Frame> {
        match frame.partitioning {
            Partitioning::Hash(Hasher::Sql, _) | Partitioning::Range | Partitioning::Single if !frame.rdd => Ok(frame),
            _ => self.hash_exchange(Frame { rdd: false, ..frame }, Hasher::Sql, self.sql_partitions(), None),
        }
    }

    pub fn sorted(&self, frame: Frame) -> Frame {
        if frame.sorted {
            return frame;
        }
        self.sorted_further(frame, &[])
    }

    /// Sorts by key, and then by these columns.
    pub fn sorted_further(&self, frame: Frame, order_by: &[String]) -> Frame {
        // Radix sort needs a key that its 8-byte prefix orders fully.
        let words = frame.key.first().map_or(1, Vec::len) + order_by.len();
        let radix = self.settings.sql.radix_sort && frame.rows.keys.is_one_word() && words == 1;
        Frame { sorted: true, order_by: order_by.to_vec(), ..frame.gather(Spec::Sort { radix, reports_peak: true }) }
    }

    pub fn repartition(&mut self, mut frame: Frame) -> Planned<Frame> {
        let partitions = self.sql_partitions();
        let is_seen = !frame.is_placed_by_both || self.settings.version >= SparkVersion(3, 1);
        if frame.partitioning == Partitioning::Hash(Hasher::Sql, partitions) && is_seen {
            // A job that ends on a count of partitions gets that count.
            if self.current().partitions.is_some() && self.readers.of_step(self.step).is_empty() {
                frame.unmerge();
            }
            return Ok(frame);
        }
        let frame = Frame { rdd: false, ..frame };
        let is_joined = self.readers.of_step(self.step).iter().any(|&step| matches!(self.steps[step].op, Op::Join(_)));
        if !is_joined || !is_bare(self.current()) {
            return self.hash_exchange(frame, Hasher::Sql, partitions, None);
        }
        self.forget_exchange();
        Ok(Frame { exchange: Some(self.step), is_unshuffled: true, ..frame.unordered() })
    }

    /// Runs a repartition that waited for a join, with the partitions that it asked for.
    pub fn finish_repartition(&mut self, frame: Frame) -> Planned<Frame> {
        let Some(step) = frame.exchange.filter(|_| frame.is_unshuffled) else { return Ok(frame) };
        let reader = std::mem::replace(&mut self.step, step);
        let shuffled = self.hash_exchange(frame, Hasher::Sql, self.sql_partitions(), None);
        self.step = reader;
        shuffled
    }

    pub fn round_robin(&mut self, frame: Frame) -> Planned<Frame> {
        let partitions = self.sql_partitions();
        let written = self.write_in_turn(frame, partitions)?;
        let partitioning = if partitions == 1 { Partitioning::Single } else { Partitioning::Unknown };
        Ok(written.read(Tasks::mixed(partitions), View::Whole, partitioning, false))
    }

    pub fn sort(&mut self, frame: Frame) -> Planned<Frame> {
        let frame = match frame.partitioning {
            Partitioning::Range | Partitioning::Single if !frame.rdd => frame,
            _ => self.range_exchange(
                Frame { rdd: false, ..frame },
                self.sql_partitions(),
                self.settings.sql.range_samples,
            )?,
        };
        Ok(self.sorted(frame))
    }

    pub fn collect_list(&mut self, frame: Frame, salt: Salt, keep_list: bool) -> Planned<Frame> {
        let lists = |frame: Frame, spec: Spec| {
            let keys = frame.rows.keys.map(|class| class.combined(frame.tasks_with_a_key(), true));
            Frame {
                sorted: false,
                ..frame
                    .gather(spec)
                    .with_keys(keys)
                    .with_shape(|shape| (shape.layout, shape.exact) = (RowLayout::List, None))
            }
        };
        // Rows that are already together by key are together by key and salt, so Spark does not
        // shuffle them; the salts then only cut the lists shorter.
        let hot_end_rank = frame.rows.keys.hot_end_rank;
        let was_clustered = frame.partitioning != Partitioning::Unknown;
        let frame = frame.salted(salt, hot_end_rank, |class| class.salted(salt.ways));
        let spec = |emits_lists, merges_lists| Spec::ObjectAggregate {
            emits_lists,
            merges_lists,
            elements: None,
            sorted_input: false,
        };
        let frame = self.clustered(lists(frame, spec(true, false)))?;
        let shuffled_bytes = (!was_clustered).then(|| frame.rows.data_bytes());
        let frame = lists(frame, spec(keep_list, true));
        match (salt.ways, keep_list) {
            (1, true) => Ok(frame.aggregated(shuffled_bytes)),
            (1, false) => Ok(frame.counted().aggregated(shuffled_bytes)),
            (_, true) => Ok(frame.unsalted()),
            (_, false) => {
                let partitioning = if was_clustered { frame.partitioning } else { Partitioning::Unknown };
                self.aggregate(Frame { partitioning, ..frame.counted().unsalted() }, 8.0, 0.0)
            }
        }
    }

    pub fn apply_in_pandas(&mut self, frame: Frame, work: PythonWork) -> Planned<Frame> {
        let frame = self.clustered(frame)?;
        let frame = self.sorted(frame).stream(Spec::Python(work));
        Ok(if self.current().load.emits.is_some() { frame } else { frame.counted() }.unordered())
    }
}
