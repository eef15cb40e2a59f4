//! Parts of a value that only running the text would tell.
//!
//! Each stands in its string as one private-use character. It so survives being joined, split and
//! parsed again, and only a setting that ends up holding one is an error.

use regex::{Captures, Regex};
use shufflesim_model::units::quote;
use std::collections::HashMap;
use std::sync::LazyLock;

const FIRST: u32 = 0xF0000;
const MOST: usize = 0x1FFFE;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct UnknownPart {
    /// As the text spells it.
    source: String,
    /// Follows the source in a sentence.
    why: &'static str,
}

#[derive(Default)]
pub struct Unknowns {
    all: Vec<UnknownPart>,
    indexes: HashMap<UnknownPart, usize>,
}

pub fn is_unknown(c: char) -> bool {
    u32::from(c) >= FIRST
}

pub fn has_unknown(text: &str) -> bool {
    text.contains(is_unknown)
}

impl Unknowns {
    /// The stand-in for `source`.
    pub fn add(&mut self, source: &str, why: &'static str) -> String {
        let source = self.spell(&source[..source.floor_char_boundary(200)]);
        let unknown = UnknownPart { source: source.split_whitespace().collect::<Vec<_>>().join(" "), why };
        let index = *self.indexes.entry(unknown.clone()).or_insert_with(|| {
            self.all.push(unknown);
            self.all.len() - 1
        });
        char::from_u32(FIRST + index.min(MOST) as u32).unwrap_or(char::MAX).into()
    }

    fn get(&self, c: char) -> Option<&UnknownPart> {
        self.all.get(u32::from(c).checked_sub(FIRST)? as usize)
    }

    /// The text as it was written.
    pub fn spell(&self, text: &str) -> String {
        text.chars().map(|c| self.get(c).map_or_else(|| c.into(), |unknown| unknown.source.clone())).collect()
    }

    /// Why the text cannot be read, if any of it is unknown.
    pub fn why(&self, text: &str) -> Option<String> {
        let unknown = self.get(text.chars().find(|c| is_unknown(*c))?);
        Some(
            unknown.map_or("it holds a private-use character".into(), |it| format!("{} {}", quote(&it.source), it.why)),
        )
    }

    fn replace(&mut self, pattern: &Regex, text: &str, why: &'static str) -> String {
        pattern.replace_all(text, |found: &Captures| self.add(&found[0], why)).into_owned()
    }

    /// Stands in for each `{{ ... }}` of Airflow, Helm or Argo, and each `<placeholder>` of a manual.
    pub fn in_template(&mut self, text: &str) -> String {
        static FIELD: LazyLock<Regex> =
            LazyLock::new(|| crate::syntax::regex(r"\$?\{\{[^{}\n]*\}\}|\B<[A-Za-z][0-9A-Za-z_ ./-]*[0-9A-Za-z_]>"));
        self.replace(&FIELD, text, "is a placeholder that is filled in elsewhere")
    }

    /// The same, and for each `$NAME` or `${...}` in text that no shell has expanded.
    pub fn in_value(&mut self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| crate::syntax::regex(r"\$\{[^{}]*\}|\$\([^()]*\)|\$[A-Za-z_][0-9A-Za-z_]*"));
        let text = self.in_template(text);
        self.replace(&VARIABLE, &text, "is a variable whose value is not in this text")
    }
}
