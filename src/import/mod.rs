//! Turns what users already have into scenarios and changes to them.

pub mod key_counts;
pub mod settings;
