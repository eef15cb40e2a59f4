//! One key's rows, buffered by a window or a sort-merge join. Mirrors `WindowExec`,
//! `SortMergeJoinExec` and `ExternalAppendOnlyUnsafeRowArray`. It departs in following only a
//! task's largest keys, and one typical key of each class below them.

use super::Operator;
use super::groups::{GroupWalk, Visit};
use super::output_queue::{MergeQueue, Queued};
use super::sorter::{Records, Sorter, SorterKind};
use super::stream::{WIDE_ROW_BYTES, grow_row_buffer};
use crate::plan::{Elements, Group, OutputQueue, RowBufferLimits, Serializer, Side, TaskRows};
use crate::sim::Env;
use crate::sim::context::{Attempted, TaskContext, Work};
use crate::sim::memory::ConsumerId;
use crate::trace::SpillCause;

/// An `UnsafeRow`, its array's header and a reference.
pub const ROW_OBJECT_BYTES: f64 = 60.0;
const FRAME: &str = "the rows of a sliding frame";
const OUTGROWN: &str = "the outgrown result row";
const GATHERED: &str = "the window function's elements";

pub struct RowBuffer<'p> {
    is_window: bool,
    rows: TaskRows<'p>,
    /// Rows that pass without being buffered.
    streamed_rows: f64,
    limits: RowBufferLimits,
    row_bytes: f64,
    walk: GroupWalk,
    consumer: Option<ConsumerId>,
    sorter: Option<Sorter>,
    widest_bytes: Option<f64>,
    queue: MergeQueue<'p>,
    /// What a window's function gathers, and the rows that its frame copies.
    elements: Option<Elements>,
    frame_rows: f64,
}

impl<'p> RowBuffer<'p> {
    fn new(
        is_window: bool,
        rows: TaskRows<'p>,
        limits: RowBufferLimits,
        queue: MergeQueue<'p>,
        change: impl Fn(&mut Vec<Group>),
        env: &Env,
    ) -> Self {
        let row_bytes = rows.data.unsafe_row().of(rows.items / rows.rows.max(f64::MIN_POSITIVE));
        let queued_bytes = queue.bytes_for_a_buffered_row();
        let least_rows = env.least_group_items(row_bytes + ROW_OBJECT_BYTES + queued_bytes);
        let mut groups = rows.groups(least_rows.min(limits.heap_rows + 1.0));
        change(&mut groups);
        let heap_row_bytes =
            if groups.iter().any(|group| group.rows <= limits.heap_rows) { row_bytes + ROW_OBJECT_BYTES } else { 1e-9 };
        let widest_bytes = Some(rows.widest_row_bytes(rows.data.unsafe_row())).filter(|&bytes| bytes >= WIDE_ROW_BYTES);
        let walk = GroupWalk::new(groups, heap_row_bytes + queued_bytes, env);
        Self {
            is_window,
            rows,
            streamed_rows: 0.0,
            limits,
            row_bytes,
            walk,
            consumer: None,
            sorter: None,
            widest_bytes,
            queue,
            elements: None,
            frame_rows: 0.0,
        }
    }

    pub fn window(rows: TaskRows<'p>, elements: Option<Elements>, frame_rows: f64, env: &Env) -> Self {
        let buffer = Self::new(true, rows, env.settings.sql.window_buffer, MergeQueue::default(), |_| {}, env);
        Self { elements, frame_rows, ..buffer }
    }

    /// `UnsafeCartesianRDD`, whose thresholds have the same defaults as a window's.
    pub fn product(rows: TaskRows<'p>, env: &Env) -> Self {
        Self::new(false, rows, env.settings.sql.window_buffer, MergeQueue::default(), |_| {}, env)
    }

    /// A window evaluates a key once all its rows are buffered, with the buffer still held.
    fn evaluate(&self, group: &Group, task: &mut TaskContext) -> Attempted {
        let copied_rows = self.frame_rows.min(group.rows);
        task.hold(FRAME, copied_rows * (self.row_bytes + ROW_OBJECT_BYTES), 2.0 * copied_rows)?;
        if let Some(elements) = self.elements {
            let count = group.rows * elements.share;
            task.hold(GATHERED, count * elements.heap_bytes, 2.0 * count)?;
            task.hold_array(OUTGROWN, count * elements.bytes)?;
            grow_row_buffer("the window's result row", count * elements.bytes, task)?;
            task.hold(OUTGROWN, 0.0, 0.0)?;
        }
        task.hold(FRAME, 0.0, 0.0)?;
        task.hold(GATHERED, 0.0, 0.0)
    }

    pub fn join(
        buffered: TaskRows<'p>,
        streamed: TaskRows<'p>,
        full_outer: bool,
        queue: Option<&'p OutputQueue>,
        env: &Env,
    ) -> Self {
        // A key is buffered only if the other side has it. A full outer join buffers both sides.
        let matched = |other: TaskRows<'p>| {
            move |groups: &mut Vec<Group>| groups.retain(|group| other.data.keys.has_match(group.rank))
        };
        let mut limits = env.settings.sql.join_buffer;
        let largest = |rows: &TaskRows| {
            rows.groups(1000.0).iter().map(|group| group.rows).fold(0.0, f64::max) * rows.data.unsafe_row().of(1.0)
        };
        let (mut buffered, mut streamed) = (buffered, streamed);
        if full_outer {
            limits.heap_rows = f64::INFINITY;
            if largest(&streamed) > largest(&buffered) {
                (buffered, streamed) = (streamed, buffered);
            }
        }
        let queue = MergeQueue { queue, all_at_once: full_outer.then_some(streamed) };
        Self { streamed_rows: streamed.rows, ..Self::new(false, buffered, limits, queue, matched(streamed), env) }
    }

    /// Moves a key that passed the heap threshold into pages.
    fn fill_sorter(&mut self, group: &Group, task: &mut TaskContext) -> Attempted<f64> {
        let name = if self.is_window { "window buffer" } else { "join buffer" };
        let consumer = *self.consumer.get_or_insert_with(|| task.new_consumer(name, task.tungsten_mode()));
        let sorter = self.sorter.get_or_insert_with(|| {
            let kind = SorterKind {
                initial_entries: 1024,
                sorts: false,
                forced: self.limits.forced,
                ..SorterKind::sql(name, false, task.env)
            };
            let disk_bytes = self.rows.data.in_spill(Serializer::UnsafeRow, kind.codec).of(group.items / group.rows);
            Sorter::for_consumer(
                kind,
                Records::even(group.rows, self.row_bytes + 4.0, disk_bytes / (self.row_bytes + 4.0)),
                consumer,
            )
        });
        let (length, progress) = (group.end - group.start, task.meter.progress);
        let share = if progress >= group.end { 1.0 } else { (progress - group.start) / length };
        // The small step keeps rounding from asking twice for the same moment.
        Ok((group.start + length * sorter.fill(share + 1e-9, task)?.min(1.0)).max(progress + 1e-12).min(group.end))
    }
}

impl Operator for RowBuffer<'_> {
    fn work(&self, _: Side, env: &Env) -> Work {
        let bytes = self.rows.rows * self.row_bytes;
        let per_row_ns = if self.streamed_rows > 0.0 { env.profile.compare_ns } else { env.profile.object_row_ns };
        (env.copy(bytes) + Work::cpu((self.rows.rows + self.streamed_rows) * per_row_ns))
            .garbage(bytes + self.rows.rows * ROW_OBJECT_BYTES)
    }

    fn advance(&mut self, _: Side, task: &mut TaskContext) -> Attempted<f64> {
        if let Some(bytes) = self.widest_bytes.take() {
            grow_row_buffer("a row buffer", bytes, task)?;
            if self.is_window {
                // A window is not generated code, so the projection after it writes each row again.
                grow_row_buffer("a row buffer after the window", bytes, task)?;
            }
            task.spike("copies of a large row", 2.0 * bytes)?;
        }
        loop {
            match self.walk.due(task.meter.progress) {
                Visit::Until(at) => return Ok(at),
                Visit::Grows(group, share) => {
                    let rows = (group.rows * share).min(self.limits.heap_rows);
                    task.hold("one key's buffered rows", rows * (self.row_bytes + ROW_OBJECT_BYTES), 2.0 * rows)?;
                    self.queue.of_key(group.rank, group.rows * share).hold(task)?;
                    if group.rows * share > self.limits.heap_rows {
                        task.hold("one key's buffered rows", 0.0, 0.0)?;
                        let at = self.fill_sorter(&group, task)?;
                        if task.meter.progress < group.end {
                            return Ok(at);
                        }
                    }
                }
                Visit::Ends(group) => {
                    if let Some(sorter) = &mut self.sorter {
                        sorter.open_readers(task)?;
                    }
                    self.evaluate(&group, task)?;
                    if let Some(mut sorter) = self.sorter.take() {
                        // A frame and the output each read the buffer.
                        task.work(sorter.read_work(task.env).times(2.0));
                        let others = group.keys - 1.0;
                        task.meter.metrics.memory_spill_bytes += others * sorter.on_disk.bytes;
                        task.meter.metrics.disk_spill_bytes +=
                            others * sorter.on_disk.bytes * sorter.records.disk_share;
                        sorter.close(task)?;
                    }
                    task.hold("one key's buffered rows", 0.0, 0.0)?;
                    Queued::default().hold(task)?;
                }
            }
            self.walk.pass();
        }
    }

    fn spill(&mut self, _: ConsumerId, why: SpillCause, task: &mut TaskContext) -> Attempted {
        self.sorter.as_mut().expect("only an open buffer spills").spill(why, task)
    }
}
