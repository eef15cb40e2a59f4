//! The work of encoding, decoding, sorting and hashing rows, from the profile's constants.

use crate::plan::{Codec, Serializer, TaskRows};
use crate::sim::Env;
use crate::sim::context::Work;
use crate::units::MIB;

/// A map larger than this misses the CPU's caches on most lookups.
const CPU_CACHE_BYTES: f64 = 8.0 * MIB as f64;

impl Codec {
    /// CPU time for a byte written and a byte read, relative to LZ4 with the copies around it.
    fn relative_cost(self) -> (f64, f64) {
        match self {
            Self::None => (0.7, 0.7),
            Self::Lz4 => (1.0, 1.0),
            Self::Snappy => (1.1, 1.1),
            Self::Zstd => (1.5, 1.2),
        }
    }
}

impl Env<'_> {
    fn serializer_row_ns(&self, serializer: Serializer) -> f64 {
        match serializer {
            Serializer::UnsafeRow => 0.0,
            Serializer::Kryo => self.profile.kryo_row_ns,
            Serializer::Java => self.profile.java_row_ns,
        }
    }

    /// Serializing and compressing rows that take `bytes` before compression.
    pub fn encode(&self, rows: f64, bytes: f64, serializer: Serializer, codec: Codec) -> Work {
        let row_ns = self.profile.write_row_ns + self.serializer_row_ns(serializer);
        Work::cpu(rows * row_ns + bytes * self.profile.write_byte_ns * codec.relative_cost().0)
    }

    pub fn decode(&self, rows: f64, bytes: f64, serializer: Serializer, codec: Codec) -> Work {
        let row_ns = self.profile.read_row_ns + self.serializer_row_ns(serializer);
        // SQL reuses one row; an RDD makes objects of each.
        let garbage_bytes = if serializer == Serializer::UnsafeRow { 0.0 } else { bytes + 64.0 * rows };
        Work::cpu(rows * row_ns + bytes * self.profile.read_byte_ns * codec.relative_cost().1).garbage(garbage_bytes)
    }

    pub fn encode_rows(&self, rows: &TaskRows, serializer: Serializer, codec: Codec) -> Work {
        self.encode(rows.rows, rows.bytes(rows.data.serialized(serializer)), serializer, codec)
    }

    pub fn decode_rows(&self, rows: &TaskRows, serializer: Serializer, codec: Codec) -> Work {
        self.decode(rows.rows, rows.bytes(rows.data.serialized(serializer)), serializer, codec)
    }

    pub fn copy(&self, bytes: f64) -> Work {
        Work::cpu(bytes * self.profile.copy_byte_ns)
    }

    pub fn sort(&self, rows: f64, radix: bool) -> Work {
        if radix { Work::cpu(rows * self.profile.radix_row_ns) } else { self.merge(rows, rows) }
    }

    pub fn merge(&self, rows: f64, runs: f64) -> Work {
        Work::cpu(rows * runs.max(1.0).log2() * self.profile.compare_ns)
    }

    pub fn lookups(&self, rows: f64, map_bytes: f64) -> Work {
        Work::cpu(
            rows * (self.profile.hash_row_ns + self.profile.cache_miss_ns * map_bytes / (map_bytes + CPU_CACHE_BYTES)),
        )
    }

    /// Heap and native bytes of one open compression stream.
    pub fn codec_buffers(&self, codec: Codec, writing: bool) -> (f64, f64) {
        let block = self.settings.write.codec_block_bytes as f64;
        match codec {
            Codec::None => (0.0, 0.0),
            Codec::Lz4 | Codec::Snappy => (2.0 * block + 200.0, 0.0),
            // Zstandard's stream buffers, and its level-1 context with a 512 KiB window.
            Codec::Zstd => (block + 131_591.0, if writing { 1.3 } else { 0.8 } * MIB as f64),
        }
    }
}
