//! Results as documents, and documents as terminal text, Markdown and HTML.

mod accuracy;
pub mod answers;
mod assumptions;
mod brief;
mod by_hand;
mod caches;
pub mod change_files;
mod check;
pub mod commands;
mod compare;
pub mod digest;
pub mod doc;
pub(crate) mod doubt;
mod figures;
pub mod fixes;
pub mod fleet;
pub mod fleet_row;
pub mod handout;
pub mod headline;
mod html;
pub mod layout;
pub mod logs;
mod markdown;
mod page;
mod pasted;
mod platform;
pub mod prometheus;
pub mod run;
pub mod screen;
mod sight;
pub mod sizing;
pub(crate) mod state;
pub mod story;
pub mod sweep;
pub mod sweep_files;
pub mod sweep_words;
mod terminal;
mod track_record;
mod tune;
mod warning_levels;
pub mod words;

pub use page::report;

impl doc::Doc {
    /// For a terminal, with or without colours.
    pub fn to_text(&self, colour: bool) -> String {
        terminal::render(self, colour)
    }

    /// GitHub's Markdown, which links each of `figures` as `NAME.png`.
    pub fn to_markdown(&self) -> String {
        markdown::render(self)
    }

    /// One page that loads nothing and runs nothing.
    pub fn to_html(&self) -> anyhow::Result<String> {
        Ok(html::render(self)?)
    }
}
