//! The stated limits on input. They keep the engine's arithmetic exact and its work bounded.

use crate::units::{MIB, PIB, TIB};

pub const SCENARIO_BYTES: u64 = 64 * MIB;
/// A file of settings, or a lesson.
pub const FILE_BYTES: u64 = 8 * MIB;
/// A script, a program or a notebook's cell that settings are read from.
pub const CODE_BYTES: usize = 1 << 20;
/// A line of key counts.
pub const LINE_BYTES: usize = 256 << 10;
pub const SOURCES: usize = 100_000;
pub const STEPS: usize = 200_000;
pub const VARIANTS: usize = 100;
pub const SETTINGS: usize = 2_000;
/// Keys of `[sweep]`, of `[days]` or of a variant's `set`.
pub const CHANGES: usize = 500;
pub const HOT_KEYS: usize = 1_000;
/// Map tasks whose sizes a source lists.
pub const SPLITS: usize = 10_000;
pub const PARTITIONS: u64 = 1_000_000;
/// Also the limit on nodes.
pub const EXECUTORS: u64 = 100_000;
pub const CORES: u64 = 4_096;
/// Also the limit on distinct keys.
pub const ROWS: u64 = 1_000_000_000_000_000;
pub const ROW_BYTES: u64 = 64 << 30;
pub const DATA_BYTES: u64 = PIB;
pub const MEMORY_BYTES: u64 = 16 * TIB;
/// A year.
pub const SECONDS: f64 = 365.0 * 86_400.0;
/// A table of keys and their counts, and its rows.
pub const KEY_FILE_BYTES: u64 = 64 * MIB;
pub const COUNTED_KEYS: usize = 1_000_000;
/// Of one job, in one import.
pub const LOGS: usize = 100;
/// Of one run, unless its caller allows fewer.
pub const EVENTS: u64 = 50_000_000;
