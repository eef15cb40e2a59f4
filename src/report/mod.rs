//! Results as documents, and documents as terminal text.

pub mod doc;
pub mod run;
pub mod terminal;
mod warning_levels;
