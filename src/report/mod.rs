//! Results as documents, and documents as terminal text.

pub mod doc;
pub mod handout;
pub mod layout;
pub mod logs;
pub mod run;
pub mod story;
pub mod sweep;
pub mod sweep_files;
pub mod sweep_words;
pub mod terminal;
mod warning_levels;
