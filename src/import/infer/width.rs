//! How wide a shuffle's rows are, how well they compress, and whether a few are huge.

use super::{Mark, median};
use crate::import::graph::{Load, Shuffle};
use crate::scenario::LargeRows;
use crate::units::MIB;

/// What lz4 does to typical rows, for logs that give only compressed sizes.
const USUAL_RATIO: f64 = 2.0;
const UNSEEN_PAYLOAD_BYTES: f64 = 100.0;
/// A shuffled row's key and framing after compression. The replay corrects what this gets wrong.
const PACKED_KEY_BYTES: f64 = 17.0;
/// A SQL sorter holds each row's 24 bytes of key and framing, its length and, on average, 40 bytes
/// of pointer array.
const IN_SORTER_BYTES: f64 = 68.0;
const FROM_MEMORY: Mark = Mark::Inferred("from the tasks' peaks and spills");
const ONLY_COMPRESSED: Mark = Mark::Assumed(
    "the log gives only compressed sizes, and rows were taken to compress 2 to 1",
    "Cache a sample of the rows, and divide its size on Spark UI's Storage tab by its rows.",
);
const UNSEEN: Mark =
    Mark::Assumed("no task that wrote these rows finished", "Import with --baseline and the log of a good run.");

/// How the step that makes the shuffle lays a payload out in a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Row,
    /// With one more field.
    WindowRow,
    Buffers,
    /// Lists that hold this many payloads in all.
    Lists(f64),
    /// An RDD's pair, which takes this many bytes beside the payload in its collection.
    Objects(f64),
}

#[derive(Clone, Debug)]
pub struct RowShape {
    pub payload_bytes: f64,
    pub payload_mark: Mark,
    pub compression_ratio: f64,
    pub ratio_mark: Mark,
    pub large: Option<LargeRows>,
}

/// The bytes by which a few tasks exceed what their rows explain, where all others agree.
fn excesses(loads: &[Load]) -> Vec<f64> {
    let loads: Vec<&Load> = loads.iter().filter(|load| load.rows >= 100.0).collect();
    let usual_bytes = loads.iter().map(|load| load.bytes / load.rows).fold(f64::INFINITY, f64::min);
    let usual_rows = median(loads.iter().map(|load| load.rows).collect()).unwrap_or(0.0);
    let excess = |load: &Load| load.bytes - load.rows * usual_bytes;
    let stands_out = |load: &&Load| excess(load) > (MIB as f64).max(0.1 * load.rows * usual_bytes);
    let (large, usual): (Vec<&Load>, Vec<&Load>) = loads.into_iter().partition(stands_out);
    let agree = usual.iter().all(|load| excess(load) <= 0.03 * load.bytes);
    // A task with more rows as well holds a hot key whose rows are wider.
    let few = large.len() <= 3 * usual.len() && large.iter().all(|load| load.rows < 4.0 * usual_rows);
    large.into_iter().filter(|_| agree && few).map(excess).collect()
}

/// How many rows are huge, and their compressed bytes in all. Rows that are only wider in some
/// files reach every reducer, so the reading side must show them too.
fn large_rows(shuffle: &Shuffle) -> Option<(f64, f64)> {
    let finished: Vec<Load> = shuffle.reads.iter().flatten().copied().collect();
    let (written, read) = (excesses(&shuffle.writes), excesses(&finished));
    let (written_bytes, read_bytes): (f64, f64) = (written.iter().sum(), read.iter().sum());
    let all_read = !finished.is_empty() && finished.len() == shuffle.reads.len();
    let found = match (written.is_empty(), all_read) {
        (false, true) if shuffle.reads.len() > 1 && read_bytes < 0.5 * written_bytes => {
            return None;
        }
        (false, false) if shuffle.culprit.is_none() => return None,
        (false, _) => written,
        (true, true) if finished.len() >= 2 * read.len() => read,
        (true, _) => return None,
    };
    let bytes: f64 = found.iter().sum();
    Some(((bytes / found.into_iter().reduce(f64::min)?).round(), bytes))
}

impl RowShape {
    /// Rows that nothing holds in memory.
    pub fn filler(payload_bytes: f64) -> Self {
        Self {
            payload_bytes,
            payload_mark: Mark::Filler,
            compression_ratio: USUAL_RATIO,
            ratio_mark: Mark::Filler,
            large: None,
        }
    }

    /// Rows known only by their compressed size, if at all.
    pub fn packed(packed_row_bytes: Option<f64>) -> Self {
        let payload_bytes = packed_row_bytes.map(|bytes| (USUAL_RATIO * (bytes - PACKED_KEY_BYTES)).max(0.0).round());
        Self {
            payload_mark: if payload_bytes.is_some() { ONLY_COMPRESSED } else { UNSEEN },
            ratio_mark: if payload_bytes.is_some() {
                Mark::Inferred("from the compressed bytes")
            } else {
                Mark::Filler
            },
            ..Self::filler(payload_bytes.unwrap_or(UNSEEN_PAYLOAD_BYTES))
        }
    }

    /// Rows of a known size, with their compressed size if that is known too.
    pub fn sized(payload_bytes: f64, payload_mark: Mark, packed_row_bytes: Option<f64>) -> Self {
        let mut shape = Self { payload_mark, ..Self::filler(payload_bytes.max(0.0).round()) };
        if let Some(bytes) = packed_row_bytes {
            shape.compression_ratio = match bytes - PACKED_KEY_BYTES {
                left @ 1.0.. if shape.payload_bytes > 0.0 => (shape.payload_bytes / left).max(0.1),
                _ => (shape.payload_bytes + 1.0) * (PACKED_KEY_BYTES / bytes.max(1.0)).max(1.0),
            };
            shape.ratio_mark = Mark::Inferred("from the bytes shuffled");
        }
        shape
    }

    /// Rows known only by what each took in a SQL sorter.
    pub fn in_sorter(held_bytes: f64) -> Self {
        Self::sized(held_bytes - IN_SORTER_BYTES, FROM_MEMORY, None)
    }

    pub fn of(shuffle: &Shuffle, layout: Layout) -> Self {
        let Some(Load { rows, bytes }) = shuffle.written.filter(|load| load.rows > 0.0) else {
            return if shuffle.written.is_some() { Self::filler(0.0) } else { Self::packed(None) };
        };
        let large = large_rows(shuffle).filter(|_| !matches!(layout, Layout::Lists(_) | Layout::Buffers));
        let (large_count, large_packed_bytes) = large.unwrap_or_default();
        let payloads = match layout {
            Layout::Lists(payloads) => payloads.max(rows),
            _ => rows,
        };
        let packed_row_bytes = Some((bytes - large_packed_bytes) / payloads);
        let row_bytes = match (large, shuffle.narrowest_row_bytes) {
            (Some(_), Some(narrowest)) => Some(narrowest),
            _ => shuffle.data_bytes.map(|bytes| bytes / rows),
        };

        // UnsafeRows are whole words, and so are the simulator's.
        let words = |bytes: f64| (bytes / 8.0).round() * 8.0;
        let (payload_bytes, mark) = match (layout, row_bytes, shuffle.held_row_bytes) {
            (Layout::Row, Some(row), _) => (words(row - 24.0), Mark::Measured),
            (Layout::WindowRow, Some(row), _) => (words(row - 32.0), Mark::Measured),
            (Layout::Buffers, Some(row), _) => (words(row - 16.0), Mark::Measured),
            (Layout::Lists(_), Some(row), _) => (words((row - 40.0) * rows / payloads - 8.0), Mark::Measured),
            (Layout::Objects(beside), _, Some(held)) => (held - beside, FROM_MEMORY),

            (Layout::Row | Layout::WindowRow, None, Some(held)) => (words(held - IN_SORTER_BYTES), FROM_MEMORY),
            _ => return Self::packed(packed_row_bytes),
        };
        let least_bytes = packed_row_bytes.filter(|_| mark != Mark::Measured).map_or(0.0, |bytes| bytes - 24.0);
        let mut shape = Self::sized(payload_bytes.max(least_bytes), mark, packed_row_bytes);
        shape.large = large.map(|_| {
            let counted = shuffle.data_bytes.zip(row_bytes).map(|(all, row)| all - row * rows);
            let bytes = counted.filter(|&bytes| bytes > 0.0).unwrap_or(large_packed_bytes * shape.compression_ratio);
            LargeRows { count: large_count as u64, payload_bytes: (bytes / large_count) as u64 }
        });
        shape
    }
}
