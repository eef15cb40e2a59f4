//! A new scenario, table by table, with a comment on each value.

use super::literal::quoted;
use super::{FORMAT, InputError, Literal, Scenario};
use std::fmt::Write;

const COMMENT_COLUMN: usize = 44;
/// Their keys are settings and paths, whose dots do not nest.
const QUOTED_KEYS: [&str; 3] = ["conf", "submitted", "days"];
const REPEATED: [&str; 5] = ["source", "step", "stage", "assumed", "logged"];

pub struct Outline(String);

impl Outline {
    /// `top` has the texts that stand before any table, such as `name`.
    pub fn new(comment: &str, top: &[(&str, &str)]) -> Self {
        let mut text: String = comment.lines().map(|line| format!("# {line}\n")).collect();
        _ = writeln!(text, "format = {FORMAT}");
        text.extend(top.iter().map(|(key, value)| format!("{key} = {}\n", quoted(value))));
        Self(text)
    }

    /// Adds a table of keys, values and comments, unless it is empty.
    pub fn table<'a>(&mut self, name: &str, rows: impl IntoIterator<Item = (&'a str, &'a Literal, Option<String>)>) {
        for (nth, (key, value, comment)) in rows.into_iter().enumerate() {
            if nth == 0 {
                self.0 += &if REPEATED.contains(&name) { format!("\n[[{name}]]\n") } else { format!("\n[{name}]\n") };
            }
            let key = if QUOTED_KEYS.contains(&name) { quoted(key) } else { key.into() };
            let line = format!("{key} = {}", value.to_toml());
            _ = match comment {
                Some(comment) => writeln!(self.0, "{line:COMMENT_COLUMN$} # {comment}"),
                None => writeln!(self.0, "{line}"),
            };
        }
    }

    /// `origin` names it in error messages.
    pub fn finish(self, origin: &str) -> Result<Scenario, InputError> {
        Scenario::parse(&self.0, origin)
    }
}
