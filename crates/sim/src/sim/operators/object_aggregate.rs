//! Aggregates whose buffers are objects. Mirrors `ObjectHashAggregateExec`, `ObjectAggregationIterator`,
//! `SortAggregateExec`, `Collect` and `Percentile`.
//! It departs in following only a task's largest lists, and one typical list of each class.

use super::groups::{GroupWalk, Visit};
use super::sorter::{FIRST_KEYS, Records, Sorter, SorterKind};
use super::stream::{LARGEST_ARRAY_BYTES, WIDE_ROW_BYTES, grow_row_buffer};
use super::{NEVER, Operator};
use crate::plan::{Elements, Serializer, Side, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Attempted, Stop, TaskContext, Work};
use crate::sim::memory::ConsumerId;
use crate::trace::SpillCause;

const MAP: &str = "lists in the aggregation map";
const LIST: &str = "one key's list";
const OUTPUT: &str = "the output row's buffer";
const OUTGROWN: &str = "the output row's outgrown buffer";

pub struct ObjectAggregate<'p> {
    rows: TaskRows<'p>,
    emits_lists: bool,
    is_final: bool,
    /// A payload as an object in a list, and as an element of a serialized list.
    item_bytes: f64,
    element_bytes: f64,
    /// The progress at which the map has too many keys, and the rest goes to a sorter.
    fallback: f64,
    first_keys: Sorter,
    later_rows: Sorter,
    fell_back: bool,
    sorted_input: bool,
    /// Elements for each payload.
    kept_share: f64,
    draining: bool,
    walk: GroupWalk,
    longest_emitted_bytes: f64,
    emitting: bool,
}

impl<'p> ObjectAggregate<'p> {
    pub fn new(
        rows: TaskRows<'p>,
        emits_lists: bool,
        is_final: bool,
        elements: Option<Elements>,
        sorted_input: bool,
        task: &mut TaskContext,
    ) -> Self {
        let (env, data) = (task.env, rows.data);
        let threshold = env.settings.sql.object_aggregate_keys;
        let fallback = if sorted_input { NEVER } else { rows.distinct().progress_with(threshold) };
        let radix = env.settings.sql.radix_sort && data.keys.is_one_word();
        let kind = SorterKind::sql("aggregation sorter", radix, env);
        // A record is a key row and a whole input row.
        let in_page = data.unsafe_row().plus(8.0 + data.key_row_bytes());
        let mut later =
            Records::of(&rows, in_page, data.in_spill(Serializer::UnsafeRow, kind.codec).plus(4.0), kind.page_bytes);
        let early_share = fallback.min(1.0);
        let first = Records::even(
            threshold,
            later.count * later.each_bytes * early_share / threshold + in_page.row,
            later.disk_share,
        );
        later.count = (later.count * (1.0 - early_share)).round();
        let (element_bytes, item_bytes) = match elements {
            Some(elements) => (elements.share * elements.bytes, (elements.share * elements.heap_bytes).max(1e-9)),
            None => (data.unsafe_row().item.max(data.shape.payload_bytes + 8.0), data.value_object_bytes() + 6.0),
        };
        Self {
            rows,
            emits_lists,
            is_final,
            item_bytes,
            element_bytes,
            fallback,
            first_keys: Sorter::new(SorterKind { name: FIRST_KEYS, ..kind }, first, task),
            later_rows: Sorter::new(kind, later, task),
            fell_back: sorted_input,
            sorted_input,
            kept_share: elements.map_or(1.0, |elements| elements.share),
            draining: false,
            walk: GroupWalk::new(rows.groups(env.least_group_items(item_bytes)), item_bytes, env),
            longest_emitted_bytes: 0.0,
            emitting: false,
        }
    }

    fn total_bytes(&self) -> f64 {
        self.rows.items * self.item_bytes + self.rows.large * self.rows.large_payload_bytes()
    }

    fn fill(&mut self, task: &mut TaskContext) -> Attempted<f64> {
        let progress = task.meter.progress;
        if self.sorted_input {
            return Ok(NEVER);
        }
        if progress < self.fallback || self.fallback >= 1.0 {
            let share = (progress + task.env.heap_step_bytes() / self.total_bytes()).min(self.fallback).min(1.0);
            task.hold(MAP, self.total_bytes() * share, self.rows.items * share)?;
            return Ok(if share < 1.0 { share } else { NEVER });
        }
        if !self.fell_back {
            self.first_keys.fill(1.0, task)?;
            self.first_keys.start_reading(task)?;
            task.hold(MAP, 0.0, 0.0)?;
            self.fell_back = true;
        }
        let length = 1.0 - self.fallback;
        let share = if progress >= 1.0 { 1.0 } else { (progress - self.fallback) / length + 1e-9 };
        let at = self.later_rows.fill(share, task)?;
        Ok(if at > 1.0 { NEVER } else { (self.fallback + length * at).max(progress + 1e-12).min(1.0) })
    }

    /// A list is written into a buffer that doubles. For a final list that is the output row; a
    /// partial one is copied out of it, and then written into the output row.
    fn emit(&mut self, items: f64, task: &mut TaskContext) -> Attempted {
        let bytes = items * self.element_bytes + self.rows.large_payload_bytes();
        let first_bytes = 2.0 * (8.125 * items * self.kept_share + 32.0);
        let doubled_bytes =
            (first_bytes * (bytes / first_bytes).log2().ceil().max(0.0).exp2()).min(LARGEST_ARRAY_BYTES);
        let grows = bytes > self.longest_emitted_bytes && bytes <= LARGEST_ARRAY_BYTES;
        if self.is_final && bytes <= LARGEST_ARRAY_BYTES {
            if grows {
                task.hold_array(OUTGROWN, doubled_bytes / 2.0)?;
                task.hold_array(OUTPUT, doubled_bytes)?;
                task.hold(OUTGROWN, 0.0, 0.0)?;
                self.longest_emitted_bytes = bytes;
            }
            task.work(task.env.copy(2.0 * bytes));
            return Ok(());
        }
        if grows {
            task.hold_array("the list's serialization buffer", doubled_bytes)?;
        }
        if bytes <= LARGEST_ARRAY_BYTES {
            task.hold_array("the serialized list", bytes)?;
        }
        self.longest_emitted_bytes = self.longest_emitted_bytes.max(bytes);
        grow_row_buffer(OUTPUT, self.longest_emitted_bytes, task)?;
        task.work(task.env.copy(3.0 * bytes));
        Ok(())
    }

    fn drain(&mut self, task: &mut TaskContext) -> Attempted<f64> {
        loop {
            match self.walk.due(task.meter.progress) {
                Visit::Until(at) => return Ok(at),
                Visit::Grows(group, share) => {
                    if self.fell_back {
                        task.hold(LIST, group.items * share * self.item_bytes, group.items * share)?;
                    }
                    let partial_bytes = group.items / group.rows * self.element_bytes;
                    if partial_bytes >= WIDE_ROW_BYTES {
                        task.hold_array("a partial list being merged", partial_bytes)?;
                    }
                }
                Visit::Ends(group) if self.emits_lists && !self.emitting => {
                    self.emit(group.items, task)?;
                    self.emitting = true;
                    return Err(Stop::Wait);
                }
                Visit::Ends(_) => {
                    self.emitting = false;
                    for what in [LIST, "the serialized list", "a partial list being merged"] {
                        task.hold(what, 0.0, 0.0)?;
                    }
                }
            }
            self.walk.pass();
        }
    }
}

impl Operator for ObjectAggregate<'_> {
    fn work(&self, side: Side, env: &Env) -> Work {
        let bytes = self.total_bytes();
        match side {
            Side::Fill => env.copy(bytes) + Work::cpu(self.rows.rows * env.profile.hash_row_ns),
            _ => {
                let objects = Work::cpu((self.rows.items + self.rows.rows) * env.profile.object_row_ns);
                let copies = if self.emits_lists { 3.0 } else { 2.0 };
                self.first_keys.read_work(env)
                    + self.later_rows.read_work(env)
                    + objects
                    + env.copy(bytes).garbage(copies * bytes)
            }
        }
    }

    fn advance(&mut self, side: Side, task: &mut TaskContext) -> Attempted<f64> {
        self.draining = side == Side::Drain;
        if self.draining { self.drain(task) } else { self.fill(task) }
    }

    fn finish(&mut self, side: Side, task: &mut TaskContext) -> Attempted {
        if side == Side::Fill {
            return self.later_rows.start_reading(task);
        }
        self.first_keys.close(task)?;
        self.later_rows.close(task)?;
        task.drop_holdings();
        Ok(())
    }

    fn spill(&mut self, consumer: ConsumerId, why: SpillCause, task: &mut TaskContext) -> Attempted {
        let sorter = if consumer == self.first_keys.consumer { &mut self.first_keys } else { &mut self.later_rows };
        match why {
            SpillCause::ForAnother => sorter.spill_unread(if self.draining { task.meter.progress } else { 0.0 }, task),
            _ => sorter.spill(why, task),
        }
    }
}
