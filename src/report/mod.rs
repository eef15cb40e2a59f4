//! Results as documents, and documents as terminal text, Markdown and HTML.

mod accuracy;
pub mod assumptions;
mod by_hand;
pub mod check;
pub mod commands;
pub mod compare;
pub mod doc;
mod figures;
pub mod handout;
pub mod html;
pub mod layout;
pub mod logs;
pub mod markdown;
mod page;
mod pasted;
pub mod run;
pub mod story;
pub mod sweep;
pub mod sweep_files;
pub mod sweep_words;
pub mod terminal;
pub mod tune;
mod warning_levels;
pub mod words;

pub use page::{Report, change, one_run, page};
