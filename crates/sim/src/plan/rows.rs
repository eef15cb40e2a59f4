//! A data set between two steps: its keys, and a row's size in each form that Spark gives it.
//!
//! Sizes mirror `UnsafeRow`, `UnsafeArrayData` and `SizeEstimator`. Compressed sizes depart from
//! running a codec: they count the bytes that cannot compress, plus what each format spends on
//! the matches between them.

use super::settings::{Codec, Serializer};
use crate::keys::{DistinctCurve, KeySet};
use std::cell::OnceCell;
use std::rc::Rc;

/// A sorted file brings a key's rows together about as well as this many partitions do.
const SPILL_PARTITIONS: u32 = 1000;

/// Bytes as a linear function of rows, payloads, and the payload bytes of large rows.
#[derive(Clone, Copy, Debug)]
pub struct Width {
    pub row: f64,
    pub item: f64,
    pub large_share: f64,
}

impl Width {
    pub fn plus(self, row_bytes: f64) -> Self {
        Self { row: self.row + row_bytes, ..self }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { row: self.row * factor, item: self.item * factor, large_share: self.large_share * factor }
    }

    /// One row with this many payloads.
    pub fn of(self, items: f64) -> f64 {
        self.row + self.item * items
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowLayout {
    /// One variable-length field.
    Bytes,
    /// Fixed-width aggregation buffers.
    Fields,
    List,
}

#[derive(Clone, Debug)]
pub struct Large {
    pub count: f64,
    pub payload_bytes: f64,
    /// Where they lie among the rows, sorted, from 0 to 1; evenly spaced if `None`.
    pub places: Option<Rc<[f64]>>,
}

impl Large {
    pub fn before(&self, place: f64) -> f64 {
        match &self.places {
            Some(places) => places.partition_point(|&other| other < place) as f64,
            None => (place * self.count - 0.5 - 1e-9).ceil(),
        }
    }
}

/// What a row looks like, whatever its key.
#[derive(Clone, Debug)]
pub struct RowShape {
    pub payload_bytes: f64,
    /// The share of the payload that cannot compress.
    pub random_share: f64,
    pub layout: RowLayout,
    /// 8-byte fields beside key and payload, such as a salt.
    pub extra_fields: f64,
    pub object_bytes: Option<f64>,
    pub large: Option<Large>,
    /// The size as an `UnsafeRow`, and the share of it that lz4 leaves, where they were measured.
    pub exact: Option<Width>,
    pub packed_share: Option<f64>,
}

impl RowShape {
    pub fn new(payload_bytes: f64, random_share: f64, layout: RowLayout) -> Self {
        Self {
            payload_bytes,
            random_share,
            layout,
            extra_fields: 0.0,
            object_bytes: None,
            large: None,
            exact: None,
            packed_share: None,
        }
    }
}

#[derive(Debug)]
pub struct Rows {
    pub keys: KeySet,
    pub shape: RowShape,
    pub count: f64,
    pub items: f64,
    curve: OnceCell<DistinctCurve>,
    repeated_in_spills: OnceCell<f64>,
}

pub fn align8(bytes: f64) -> f64 {
    (bytes / 8.0).ceil() * 8.0
}

impl Rows {
    pub fn new(keys: KeySet, mut shape: RowShape) -> Rc<Self> {
        let items = keys.items();
        // A step that leaves few rows, such as a join with no matches, leaves no more large ones.
        if let Some(large) = shape.large.as_mut().filter(|large| large.count > items.round()) {
            (large.count, large.places) = (items.round(), None);
        }
        Rc::new(Self {
            count: keys.rows(),
            items,
            keys,
            shape,
            curve: OnceCell::new(),
            repeated_in_spills: OnceCell::new(),
        })
    }

    pub fn curve(&self) -> &DistinctCurve {
        self.curve.get_or_init(|| DistinctCurve::new(&self.keys))
    }

    pub fn bytes(&self, width: Width) -> f64 {
        let large = self.shape.large.as_ref().map_or(0.0, |large| large.count * large.payload_bytes);
        self.count * width.row + self.items * width.item + large * width.large_share
    }

    /// Spark's `data size`.
    pub fn data_bytes(&self) -> f64 {
        self.bytes(self.unsafe_row())
    }

    /// The planner counts no offset for a field of varying length.
    pub fn planned_row_bytes(&self) -> f64 {
        let has_offset =
            self.shape.exact.is_none() && self.shape.layout == RowLayout::Bytes && self.shape.payload_bytes > 0.0;
        self.unsafe_row().of(1.0) - if has_offset { 8.0 } else { 0.0 }
    }

    /// The key alone as an `UnsafeRow`.
    pub fn key_row_bytes(&self) -> f64 {
        self.keys.row_bytes.unwrap_or(16.0)
            + 8.0 * self.shape.extra_fields
            + self.keys.text_bytes.map_or(0.0, |width| align8(width as f64))
    }

    pub fn unsafe_row(&self) -> Width {
        if let Some(width) = self.shape.exact {
            return width;
        }
        let payload = align8(self.shape.payload_bytes);
        let (row, item) = match self.shape.layout {
            RowLayout::Bytes if payload > 0.0 => (8.0, payload),
            RowLayout::Bytes | RowLayout::Fields => (0.0, payload),
            // A row around an array, whose elements each have an offset and a null bit.
            RowLayout::List => (40.0, payload + 8.125),
        };
        Width { row: self.key_row_bytes() + row, item, large_share: 1.0 }
    }

    /// The key as an object: a `Long` or a `String`, in a pair with its salt if it has one.
    pub fn key_object_bytes(&self) -> f64 {
        self.keys.text_bytes.map_or(24.0, |width| 24.0 + align8(16.0 + width as f64)) + 24.0 * self.shape.extra_fields
    }

    pub fn value_object_bytes(&self) -> f64 {
        let stated = self.shape.object_bytes.map(|bytes| (bytes - self.key_object_bytes()).max(16.0));
        stated.unwrap_or(align8(16.0 + self.shape.payload_bytes))
    }

    /// A pair of key and value as objects.
    pub fn objects(&self) -> Width {
        Width { row: 24.0 + self.key_object_bytes(), item: self.value_object_bytes(), large_share: 1.0 }
    }

    /// Serialized, before compression.
    pub fn serialized(&self, serializer: Serializer) -> Width {
        let key = self.keys.text_bytes.map_or(8.0, |width| width as f64) + 4.0 * self.shape.extra_fields;
        let framing = match serializer {
            Serializer::UnsafeRow => return self.unsafe_row().plus(4.0),
            Serializer::Kryo => 6.0,
            Serializer::Java => 18.0,
        };
        Width { row: key + framing, item: self.shape.payload_bytes, large_share: 1.0 }
    }

    /// In Spark's columnar cache, or in an Arrow batch.
    pub fn columns(&self) -> Width {
        let key = self.keys.text_bytes.map_or(8.0, |width| width as f64 + 4.0);
        Width { row: key + 4.0, item: self.shape.payload_bytes, large_share: 1.0 }
    }

    /// In a block that holds one of `partitions` parts of the keys.
    pub fn in_shuffle(&self, serializer: Serializer, codec: Codec, partitions: u32) -> Width {
        self.compressed(serializer, codec, self.repeated_key_share(self.serialized(serializer), partitions))
    }

    /// In a file of one task's rows.
    pub fn in_spill(&self, serializer: Serializer, codec: Codec) -> Width {
        self.compressed(
            serializer,
            codec,
            *self.repeated_in_spills.get_or_init(|| self.repeated_key_share(self.unsafe_row(), SPILL_PARTITIONS)),
        )
    }

    fn compressed(&self, serializer: Serializer, codec: Codec, repeated_key_share: f64) -> Width {
        let raw = self.serialized(serializer);
        if let Some(share) = self.shape.packed_share {
            return raw.times(codec.packed_share(share));
        }
        let RowShape { payload_bytes, random_share, .. } = self.shape;
        let padding_bytes = payload_bytes * (1.0 - random_share);
        let mixed = f64::from(u8::from(padding_bytes >= 4.0 && random_share > 0.0));
        // A sequence costs a token and an offset; a row has about two, and a mixed payload two more.
        let (framing, run_bytes, per_byte) = match codec {
            Codec::None => return raw,
            Codec::Lz4 => (4.7, 5.3 * mixed, 0.01),
            Codec::Snappy => (5.0, 4.0 * mixed + padding_bytes * 3.0 / 64.0, 0.003),
            Codec::Zstd => (1.0, mixed, 0.001),
        };
        let framing = framing + if serializer == Serializer::Java { 2.0 } else { 0.0 }
            - if serializer == Serializer::Kryo { framing * 0.4 } else { 0.0 };
        let key = self.keys.text_bytes.map_or(8.0, |width| (width as f64).min(16.0)) * (1.0 - repeated_key_share);
        // Rows said to compress to less than a byte of payload stand for real rows whose keys compress too.
        let squeeze = if random_share > 0.0 { ((payload_bytes + 1.0) * random_share).min(1.0) } else { 1.0 };
        let element = if self.shape.layout == RowLayout::List { 3.7 } else { 0.0 };
        Width {
            row: (key + framing + 2.0 * self.shape.extra_fields) * squeeze,
            item: payload_bytes * random_share + (payload_bytes * per_byte + run_bytes) * squeeze + element,
            large_share: random_share + per_byte / 2.0,
        }
    }

    /// The share of rows whose key is already in the codec's 32 KiB block.
    fn repeated_key_share(&self, raw: Width, partitions: u32) -> f64 {
        let (earlier_rows, mean_rows) = (16384.0 / raw.of(1.0), self.count / f64::from(partitions));
        let repeated = self.keys.classes.iter().filter(|class| class.trials.is_infinite()).map(|class| {
            let in_partition = class.rows_per_key() / (class.rows_per_key() + mean_rows);
            class.rows() * (1.0 - (-earlier_rows * in_partition).exp())
        });
        repeated.sum::<f64>() / self.count.max(f64::MIN_POSITIVE)
    }
}
