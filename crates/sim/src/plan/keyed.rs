//! Named keys, measured loads, and the `exchange` step that carries both. Mirrors
//! `EnsureRequirements`; departs in comparing keys by the names of their columns.

use super::estimate::Estimate;
use super::frame::{Frame, Partitioning};
use super::planner::{Planned, Planner};
use super::rows::{RowLayout, Rows, Width};
use super::slice::{Tasks, View};
use crate::application::{Distribution, Exchange, Keys, Load, NamedKey, Op, Partitioner, When};
use crate::keys::hash::Hasher;
use crate::keys::{KeyClass, KeySet, Relation};

/// A row's null bits, and one field.
const WORD_BYTES: f64 = 8.0;

impl Frame {
    /// The rows as spread over another key. Each task keeps as many as it had.
    pub fn keyed(mut self, key: Option<&NamedKey>) -> Self {
        let Some(NamedKey { columns, keys, row_bytes }) = key else {
            return self;
        };
        let is_same = self.key.contains(columns);
        let covered = |placed: &Vec<String>| placed.iter().all(|column| columns.contains(column));
        let placed = self.placed_by.as_ref().filter(|(keys, _)| keys.iter().any(covered));
        let is_placed = placed.is_some_and(|(keys, _)| keys.contains(columns));
        self.partitioning = placed.map_or(Partitioning::Unknown, |placed| placed.1);
        let (count, width) = (self.rows.count, self.rows.unsafe_row());
        let mut new = self.rows.keys.clone();
        if !is_same || keys.is_some() {
            let unknown =
                Keys::of(if columns.is_empty() { Distribution::Uniform { count: 1 } } else { Distribution::Unique });
            let items_per_row = self.rows.items / count.max(f64::MIN_POSITIVE);
            new = KeySet::new(keys.as_ref().unwrap_or(&unknown), count, None)
                .map(|class| KeyClass { items_per_row, ..class });
            let follows_placement = is_placed && self.branches.iter().all(|branch| matches!(branch.view, View::Whole));
            if !follows_placement {
                let view = if self.partitioning == Partitioning::Unknown { View::Remixed } else { View::Divided };
                self = self.viewed(view, count);
            }
        }
        if !is_same || row_bytes.is_some() {
            new.row_bytes = Some(row_bytes.unwrap_or(WORD_BYTES * (1 + columns.len()) as f64));
        }
        if !is_same {
            (self.key, self.sorted) = (vec![columns.clone()], false);
            self.estimate.has_distinct_keys = false;
        }
        let mut shape = self.rows.shape.clone();
        shape.exact = Some(width);
        Self { rows: Rows::new(new, shape), ..self }
    }

    /// Puts what was measured of the rows in place of what was derived.
    pub fn loaded(mut self, load: Load, rows_in: f64) -> Self {
        if let Some(rows) = load.emits.map(|emits| emits * rows_in) {
            let count = self.rows.count;
            self = match count > 0.0 {
                true => self.scaled((rows / count).min(1e15)),
                false => self,
            };
        }
        if let Some(row_bytes) = load.row_bytes {
            let keys = self.rows.keys.map(|class| KeyClass { items_per_row: 1.0, ..class });
            let payload_bytes = (row_bytes - self.rows.key_row_bytes() - WORD_BYTES).max(0.0);
            self = self.with_keys(keys);
            let large_bytes =
                self.rows.bytes(Width { row: 0.0, item: 0.0, large_share: 1.0 }) / self.rows.count.max(1.0);
            self = self.with_shape(|shape| {
                (shape.payload_bytes, shape.layout, shape.object_bytes) =
                    ((payload_bytes - large_bytes).max(0.0), RowLayout::Bytes, None);
                shape.exact =
                    Some(Width { row: (row_bytes - large_bytes).max(WORD_BYTES), item: 0.0, large_share: 1.0 });
            });
        }
        match load.packed_share {
            Some(share) => self.with_shape(|shape| shape.packed_share = Some(share)),
            None => self,
        }
    }

    pub fn placed(mut self, partitioning: Partitioning) -> Self {
        self.partitioning = partitioning;
        self.placed_by = (partitioning != Partitioning::Unknown).then(|| (self.key.clone(), partitioning));
        self
    }
}

impl Planner<'_> {
    /// A later round of a repeat shuffles anew.
    pub fn forget_exchange(&mut self) {
        self.reused_shuffles.extract_if((self.step, 0)..(self.step + 1, 0), |_, _| true).for_each(drop);
        self.reused_broadcasts.remove(&self.step);
    }

    pub fn exchange(&mut self, frame: Frame, exchange: Exchange) -> Planned<Frame> {
        let (step, index, rows_in) = (self.current(), self.step, frame.rows.count);
        self.forget_exchange();
        let unkeyed = self.close_step(frame.loaded(step.load, rows_in))?;
        let mut frame = unkeyed.clone().keyed(step.key.as_ref());
        if exchange.dense || exchange.long_key {
            let mut keys = frame.rows.keys.clone();
            keys.relation = if exchange.long_key { Relation::Packed } else { Relation::Dense };
            frame = frame.with_keys(keys);
        }
        if let Some(factor) = exchange.estimate_factor {
            frame.estimate = Estimate::of(factor * frame.rows.data_bytes().max(1.0));
        }
        match exchange.when {
            When::Always => frame = frame.unordered(),
            When::Never if frame.partitioning == Partitioning::Unknown => {
                let (tasks, count) = (frame.task_count(), frame.rows.count);
                frame = frame.viewed(View::Divided, count).placed(Partitioning::Hash(Hasher::Sql, tasks));
            }
            _ => {}
        }
        frame.exchange = Some(index);
        let decides = |op: &Op| matches!(op, Op::Join(_)) || op.is_rdd();
        if self.readers.of_step(index).is_empty() || self.readers.only_read_by(index, decides) {
            self.unkeyed.insert(index, unkeyed);
            return Ok(frame);
        }
        let partitions = self.sql_partitions();
        match exchange.partitioner {
            _ if frame.partitioning != Partitioning::Unknown => Ok(frame),
            Partitioner::Hash => self.hash_exchange(frame, Hasher::Sql, partitions, None),
            Partitioner::Range => self.range_exchange(frame, partitions, self.settings.sql.range_samples),
            Partitioner::RoundRobin => {
                let written = self.write_in_turn(frame, partitions)?;
                let tasks = std::rc::Rc::into_inner(Tasks::mixed(partitions)).expect("they were just made");
                Ok(self.read_whole(&written, tasks, Partitioning::Unknown))
            }
        }
    }
}
