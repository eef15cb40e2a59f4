//! Records in pages with a pointer array. Mirrors `UnsafeExternalSorter` and
//! `ShuffleExternalSorter`. It departs in giving all but the widest records the mean size.

use super::NEVER;
use crate::plan::{Codec, ForcedSpill, Serializer, TaskRows, Width};
use crate::sim::Env;
use crate::sim::context::{Attempted, Stop, TaskContext, Work};
use crate::sim::memory::ConsumerId;
use crate::trace::SpillCause;
use crate::units::MIB;

/// What differs between Spark's sorters.
#[derive(Clone, Copy)]
pub struct SorterKind {
    pub name: &'static str,
    /// 16 with a key prefix, 8 without.
    pub entry_bytes: u64,
    pub initial_entries: u64,
    /// Radix sort needs as much spare array as it sorts.
    pub radix: bool,
    pub sorts: bool,
    pub page_bytes: u64,
    pub forced: ForcedSpill,
    pub codec: Codec,
}

impl SorterKind {
    pub fn sql(name: &'static str, radix: bool, env: &Env) -> Self {
        let (write, page_bytes) = (&env.settings.write, env.settings.layout.page_bytes);
        Self {
            name,
            entry_bytes: 16,
            initial_entries: 4096,
            radix,
            sorts: true,
            page_bytes,
            forced: write.forced,
            codec: write.spill_codec,
        }
    }
}

/// The records that a sorter is given.
#[derive(Clone, Debug)]
pub struct Records {
    pub count: f64,
    pub each_bytes: f64,
    /// Records too wide to average: how many, and the size of each.
    pub wide: Vec<(f64, f64)>,
    pub widest_bytes: f64,
    pub disk_share: f64,
}

impl Records {
    pub fn even(count: f64, each_bytes: f64, disk_share: f64) -> Self {
        Self { count: count.round(), each_bytes, wide: Vec::new(), widest_bytes: each_bytes, disk_share }
    }

    pub fn of(rows: &TaskRows, in_page: Width, on_disk: Width, page_bytes: u64) -> Self {
        let (bytes, wide) = (rows.bytes(in_page), rows.wide_rows(in_page, page_bytes as f64 / 4.0));
        let count = (rows.rows - wide.iter().map(|wide| wide.0).sum::<f64>()).round().max(0.0);
        let narrow_bytes = bytes - wide.iter().map(|wide| wide.0 * wide.1).sum::<f64>();
        // Rounding keeps a whole-number size from drifting across a page's end.
        let each_bytes = ((narrow_bytes / (rows.rows - wide.iter().map(|wide| wide.0).sum::<f64>()).max(1.0))
            .max(in_page.row)
            * 1e6)
            .round()
            / 1e6;
        Self {
            count,
            each_bytes,
            wide,
            widest_bytes: rows.widest_row_bytes(in_page),
            disk_share: rows.bytes(on_disk) / bytes.max(1.0),
        }
    }

    pub fn bytes(&self) -> f64 {
        self.count * self.each_bytes + self.wide.iter().map(|wide| wide.0 * wide.1).sum::<f64>()
    }
}

/// Records and their bytes, with the size of the widest.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub records: f64,
    pub bytes: f64,
    widest_bytes: f64,
}

impl Batch {
    pub fn new(records: f64, each_bytes: f64) -> Self {
        Self { records, bytes: records * each_bytes, widest_bytes: each_bytes }
    }
}

pub struct Sorter {
    kind: SorterKind,
    pub consumer: ConsumerId,
    pub records: Records,
    inserted: f64,
    wide_inserted: Vec<f64>,
    pages_bytes: u64,
    page_free_bytes: f64,
    array_bytes: u64,
    pub in_memory: Batch,
    pub on_disk: Batch,
    pub files: f64,
    /// The row buffers that readers of those files will need.
    reader_buffer_bytes: f64,
    reader_native_bytes: f64,
    pub peak_bytes: u64,
}

impl Sorter {
    pub fn new(kind: SorterKind, records: Records, task: &mut TaskContext) -> Self {
        let consumer = task.new_consumer(kind.name, task.tungsten_mode());
        Self::for_consumer(kind, records, consumer)
    }

    pub fn for_consumer(kind: SorterKind, records: Records, consumer: ConsumerId) -> Self {
        Self {
            kind,
            consumer,
            wide_inserted: vec![0.0; records.wide.len()],
            records,
            inserted: 0.0,
            pages_bytes: 0,
            page_free_bytes: 0.0,
            array_bytes: 0,
            in_memory: Batch::default(),
            on_disk: Batch::default(),
            files: 0.0,
            reader_buffer_bytes: 0.0,
            reader_native_bytes: 0.0,
            peak_bytes: 0,
        }
    }

    fn capacity(&self) -> f64 {
        ((self.array_bytes / 8) as f64 / if self.kind.radix { 2.0 } else { 1.5 } / (self.kind.entry_bytes / 8) as f64)
            .floor()
    }

    /// The next wide record: its share of the way through the input, and its class.
    fn next_wide(&self) -> Option<(f64, usize)> {
        let left =
            self.records.wide.iter().zip(&self.wide_inserted).enumerate().filter(|(_, (wide, done))| **done < wide.0);
        left.map(|(class, (wide, done))| ((done + 0.5) / wide.0, class)).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Makes room for the records that are due at this share of the input, and gives the share at
    /// which room runs out again.
    pub fn fill(&mut self, share: f64, task: &mut TaskContext) -> Attempted<f64> {
        loop {
            let (count, each_bytes) = (self.records.count, self.records.each_bytes);
            let narrow_at = if self.inserted < count { self.inserted / count } else { NEVER };
            let (wide_at, class) = self.next_wide().unwrap_or((NEVER, 0));
            if narrow_at.min(wide_at) > share {
                return Ok(narrow_at.min(wide_at));
            }
            if wide_at <= narrow_at {
                let bytes = self.records.wide[class].1;
                self.make_room(bytes, task)?;
                self.wide_inserted[class] += 1.0;
                self.insert(1.0, bytes, task);
                continue;
            }
            self.make_room(each_bytes, task)?;
            let forced = self.kind.forced;
            let fitting = (self.page_free_bytes / each_bytes)
                .floor()
                .min(((forced.bytes - self.in_memory.bytes) / each_bytes).ceil());
            let allowed = self.capacity().min(forced.records) - self.in_memory.records;
            let records = fitting.min(allowed).min((wide_at.min(1.0) * count).ceil() - self.inserted).max(1.0);
            self.inserted += records;
            self.insert(records, each_bytes, task);
        }
    }

    fn insert(&mut self, records: f64, each_bytes: f64, task: &mut TaskContext) {
        self.page_free_bytes -= records * each_bytes;
        let Batch { records: before, bytes, widest_bytes } = self.in_memory;
        self.in_memory = Batch {
            records: before + records,
            bytes: bytes + records * each_bytes,
            widest_bytes: widest_bytes.max(each_bytes),
        };
        task.consumer(self.consumer).spills_for_itself = true;
    }

    fn make_room(&mut self, record_bytes: f64, task: &mut TaskContext) -> Attempted {
        let (id, forced) = (self.consumer, self.kind.forced);
        if self.in_memory.records > 0.0
            && (self.in_memory.records >= forced.records || self.in_memory.bytes >= forced.bytes)
        {
            self.spill(SpillCause::Threshold, task)?;
            return Err(Stop::Wait);
        }
        while self.in_memory.records >= self.capacity() {
            // The old array is held while the new one is asked for.
            let bytes = (2 * self.array_bytes).max(self.kind.initial_entries * self.kind.entry_bytes);
            task.array(id, "pointer array", bytes)?.map_err(|refused| task.unable_to_acquire(id, refused))?;
            if self.array_bytes > 0 {
                task.free(id, self.array_bytes);
            }
            self.array_bytes = bytes;
        }
        if self.page_free_bytes < record_bytes {
            let bytes = task
                .page(id, self.kind.page_bytes, record_bytes.ceil() as u64)?
                .map_err(|refused| task.unable_to_acquire(id, refused))?;
            if record_bytes > self.kind.page_bytes as f64 {
                task.note_need(id, if self.in_memory.records > 0.0 { bytes } else { 0 });
            }
            self.pages_bytes += bytes;
            self.page_free_bytes = bytes as f64;
        }
        self.peak_bytes = self.peak_bytes.max(self.pages_bytes + self.array_bytes);
        Ok(())
    }

    pub fn sort_work(&self, env: &Env) -> Work {
        match self.kind {
            SorterKind { sorts: false, .. } => Work::default(),
            // Partition ids take a pass or two, where a key takes eight.
            SorterKind { entry_bytes: 8, radix, .. } => env.sort(self.in_memory.records, radix).times(0.25),
            SorterKind { radix, .. } => env.sort(self.in_memory.records, radix),
        }
    }

    pub fn write_work(&self, batch: Batch, env: &Env) -> Work {
        env.encode(batch.records, batch.bytes, Serializer::UnsafeRow, self.kind.codec)
    }

    /// Writes a batch as one more file.
    pub fn write_file(&mut self, batch: Batch, freed_bytes: u64, why: SpillCause, task: &mut TaskContext) -> Attempted {
        task.work(self.write_work(batch, task.env));
        self.on_disk.records += batch.records;
        self.on_disk.bytes += batch.bytes;
        self.files += 1.0;
        let averaged_bytes = if self.records.wide.is_empty() { self.records.widest_bytes } else { 0.0 };
        self.reader_buffer_bytes += task
            .footprint(batch.widest_bytes.max(averaged_bytes).max(task.env.settings.write.reader_buffer_bytes as f64));
        task.spilled(self.kind.name, freed_bytes as f64, batch.bytes * self.records.disk_share, why)
    }

    fn empty(&mut self, kept_bytes: u64, task: &mut TaskContext) {
        task.free_after_work(self.consumer, kept_bytes);
        (self.pages_bytes, self.page_free_bytes, self.array_bytes, self.in_memory) =
            (kept_bytes, 0.0, 0, Batch::default());
    }

    pub fn spill(&mut self, why: SpillCause, task: &mut TaskContext) -> Attempted {
        task.work(self.sort_work(task.env));
        self.write_file(self.in_memory, self.pages_bytes, why, task)?;
        self.empty(0, task);
        Ok(())
    }

    /// Opens every spill file at once, as the merge does.
    pub fn open_readers(&mut self, task: &mut TaskContext) -> Attempted {
        let env = task.env;
        let (codec_heap, codec_native) = env.codec_buffers(self.kind.codec, false);
        let buffer_bytes = env.settings.write.reader_buffer_bytes as f64;
        let read_ahead_bytes = if env.settings.write.read_ahead { 2.0 * task.footprint(buffer_bytes) } else { 0.0 };
        let native_bytes = self.files * (buffer_bytes.max(MIB as f64) + codec_native);
        task.change_native(std::mem::replace(&mut self.reader_native_bytes, native_bytes), native_bytes);
        task.hold(self.readers_name(), self.reader_buffer_bytes + self.files * (read_ahead_bytes + codec_heap), 0.0)
    }

    fn readers_name(&self) -> &'static str {
        if self.kind.name == FIRST_KEYS { "readers of the first keys' spill files" } else { "spill file readers" }
    }

    /// Sorts the last batch, which stays in memory until another consumer needs it.
    pub fn start_reading(&mut self, task: &mut TaskContext) -> Attempted {
        task.work(self.sort_work(task.env));
        let consumer = task.consumer(self.consumer);
        (consumer.spills_for_itself, consumer.spills_for_others) =
            (false, self.kind.sorts && self.in_memory.records > 0.0);
        self.open_readers(task)
    }

    pub fn read_work(&self, env: &Env) -> Work {
        let Batch { records, bytes, .. } = self.on_disk;
        let runs = if self.kind.sorts { self.files + 1.0 } else { 1.0 };
        env.decode(records, bytes, Serializer::UnsafeRow, self.kind.codec).disk(bytes * self.records.disk_share)
            + env.merge(records + self.in_memory.records, runs)
    }

    /// `SpillableIterator.spill`: the unread records go to disk, and the page in use is kept.
    pub fn spill_unread(&mut self, read_share: f64, task: &mut TaskContext) -> Attempted {
        let unread = Batch {
            records: self.in_memory.records * (1.0 - read_share),
            bytes: self.in_memory.bytes * (1.0 - read_share),
            ..self.in_memory
        };
        let kept_bytes = if read_share > 0.0 { self.kind.page_bytes.min(self.pages_bytes) } else { 0 };
        self.write_file(unread, self.pages_bytes + self.array_bytes - kept_bytes, SpillCause::ForAnother, task)?;
        task.work(
            task.env
                .decode(unread.records, unread.bytes, Serializer::UnsafeRow, self.kind.codec)
                .disk(unread.bytes * self.records.disk_share),
        );
        self.empty(kept_bytes, task);
        self.open_readers(task)
    }

    pub fn close(&mut self, task: &mut TaskContext) -> Attempted {
        self.empty(0, task);
        task.change_native(std::mem::take(&mut self.reader_native_bytes), 0.0);
        task.hold(self.readers_name(), 0.0, 0.0)
    }
}

/// The name of the object aggregate's second sorter, whose readers are held apart.
pub const FIRST_KEYS: &str = "sorter of the first keys";
