//! Reads a table of keys and their counts, as Spark, Hive, a shell or a spreadsheet wrote it.

mod columns;
mod table;
mod totals;

pub use table::{Expected, KeyCounts, read};

use shufflesim_model::{limits, units};
