//! The rows that generated code has made from one input row and not yet handed on. Mirrors
//! `BufferedRowIterator.currentRows`. It departs in how long they stay: a sort-merge join's queue
//! grows along with its buffer, and any other operator's longest queue stays for its whole phase.

use super::row_buffer::ROW_OBJECT_BYTES;
use crate::plan::{OutputQueue, Rows, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Attempted, TaskContext};

/// A `LinkedList` node, where a buffer has only a reference.
const LINK_BYTES: f64 = 20.0;

/// The heap that a queue takes.
#[derive(Clone, Copy, Default)]
pub struct Queued {
    rows: f64,
    bytes: f64,
}

impl Queued {
    /// For one input row that becomes this many, of one key or of any.
    pub fn of(queue: Option<&OutputQueue>, given_rows: f64, rank: Option<u64>) -> Self {
        queue.map_or(Self::default(), |queue| {
            // The first row is a later fan-out's to count, so that a chain of them counts each row once.
            let rows = (given_rows - 1.0).max(0.0) * queue.rows_for_each(rank);
            Self { rows, bytes: rows * (queue.row_bytes() + ROW_OBJECT_BYTES + LINK_BYTES) }
        })
    }

    /// The longest among keys, each given as its rank and its rows.
    fn longest(queue: Option<&OutputQueue>, keys: impl Iterator<Item = (u64, f64)>) -> Self {
        let each = keys.map(|(rank, rows)| Self::of(queue, rows, Some(rank)));
        each.max_by(|a, b| a.bytes.total_cmp(&b.bytes)).unwrap_or_default()
    }

    fn least_rows(queue: Option<&OutputQueue>, env: &Env) -> f64 {
        env.least_group_items(Self::of(queue, 2.0, None).bytes)
    }

    pub fn of_hash_join(queue: Option<&OutputQueue>, build: TaskRows, streamed: &Rows, env: &Env) -> Self {
        let groups = build.groups(Self::least_rows(queue, env));
        let matched = groups.iter().filter(|group| streamed.keys.has_match(group.rank));
        Self::longest(queue, matched.map(|group| (group.rank, group.rows)))
    }

    /// Every task has the whole relation, but only some meet a row of a rare key.
    pub fn of_broadcast(
        queue: Option<&OutputQueue>,
        build: &Rows,
        streamed: TaskRows,
        index: usize,
        env: &Env,
    ) -> Self {
        let least_rows = Self::least_rows(queue, env);
        let large = build.keys.classes.iter().filter(|class| class.rows_per_key() >= least_rows);
        let met = large.filter(|class| streamed.meets(class.first_rank..class.end_rank(), index));
        Self::longest(queue, met.map(|class| (class.first_rank, class.rows_per_key())))
    }

    pub fn hold(self, task: &mut TaskContext) -> Attempted {
        task.hold("the queued output of one row", self.bytes, 3.0 * self.rows)
    }
}

/// A sort-merge join's queue.
#[derive(Clone, Copy, Default)]
pub struct MergeQueue<'p> {
    pub queue: Option<&'p OutputQueue>,
    /// The other side of a full outer join, which joins all of a key's rows before it hands any on.
    pub all_at_once: Option<TaskRows<'p>>,
}

impl MergeQueue<'_> {
    pub fn of_key(&self, rank: u64, buffered_rows: f64) -> Queued {
        let other_rows = self.all_at_once.map_or(1.0, |other| other.rows_of_a_key(rank).max(1.0));
        // Where the join's output was measured, a key that looks hot on both sides gives no more than that.
        let most_rows = self.queue.map_or(0.0, |queue| queue.given_rows(rank)).max(buffered_rows);
        Queued::of(self.queue, (buffered_rows * other_rows).min(most_rows), Some(rank))
    }

    /// For the key with the most rows on the other side.
    pub fn bytes_for_a_buffered_row(&self) -> f64 {
        let others = self.all_at_once.iter().flat_map(|other| other.groups(2.0));
        Queued::of(self.queue, 1.0 + others.map(|group| group.rows).fold(1.0, f64::max), None).bytes
    }
}
