//! String literals, and the ways of putting values into them.

use super::SourceWalk;
use crate::data::Data;
use crate::findings::ReadOutcome;
use crate::syntax::{children, field, regex};
use regex::{Captures, Regex};
use std::sync::LazyLock;
use tree_sitter::Node;

fn unescape(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| regex(r#"\\[\nnt"'\\]"#));
    let plain = |escape: &Captures| match &escape[0][1..] {
        "\n" => String::new(),
        "n" => "\n".into(),
        "t" => "\t".into(),
        other => other.into(),
    };
    ESCAPE.replace_all(text, plain).into_owned()
}

impl<'a> SourceWalk<'a, '_> {
    /// A literal of any of the languages, with what it interpolates.
    pub(super) fn string(&mut self, node: Node<'a>) -> ReadOutcome<String> {
        let source = self.source;
        let whole = source.of(node);
        let (prefix, quoted) = whole.split_at(whole.find(['"', '\'']).unwrap_or(0));
        let quotes =
            if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''")) { 3 } else { 1 };
        let is_raw = prefix.contains(['r', 'R']) || quotes == 3 && prefix.is_empty() && !self.is_python();
        let is_formatted = self.is_python() && prefix.contains(['f', 'F']);
        let literal = |from: usize, to: usize| {
            let text = source.text.get(from..to).unwrap_or_default();
            let text = if is_raw { text.into() } else { unescape(text) };
            if is_formatted { text.replace("{{", "{").replace("}}", "}") } else { text }
        };
        let body = children(node).into_iter().find(|part| part.kind() == "interpolated_string").unwrap_or(node);
        let (mut text, mut next) = (String::new(), node.start_byte() + prefix.len() + quotes);
        for part in children(body).into_iter().filter(|part| part.kind() == "interpolation") {
            text += &literal(next, part.start_byte());
            next = part.end_byte();
            let is_plain = field(part, &["format_specifier"]).is_none_or(|format| source.of(format) == ":d");
            let value = children(part).first().map(|inner| self.evaluate(*inner)).transpose()?;
            text += &match value.filter(|_| is_plain) {
                Some(value) => self.spelt(&value, part)?,
                None => self.unknown_text(part),
            };
        }
        Ok(text + &literal(next, node.end_byte().saturating_sub(quotes)))
    }

    /// The value as text. A list or a map is read for settings instead, and stands as unknown.
    pub(super) fn spelt(&mut self, data: &Data, node: Node) -> ReadOutcome<String> {
        match data.scalar() {
            Some(text) => Ok(text),
            None => crate::document::read(data, self.findings).map(|()| self.unknown_text(node)),
        }
    }

    /// `format` with braces, or `%` and `String.format` with percent signs.
    pub(super) fn formatted(
        &mut self,
        template: &str,
        braces: bool,
        values: &[Data],
        named: &[(String, Data)],
        node: Node,
    ) -> String {
        static BRACES: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{|\}\}|\{([^{}]*)\}"));
        static PERCENT: LazyLock<Regex> = LazyLock::new(|| regex(r"%%|%(?:\(([^()]*)\))?[0-9.]*[a-z]"));
        let mut in_order = values.iter();
        let fill = |place: &Captures| {
            if ["{{", "}}", "%%"].contains(&&place[0]) {
                return place[0][1..].to_owned();
            }
            let name = place.get(1).map_or("", |name| name.as_str());
            let value = match name.parse::<usize>() {
                Ok(index) => values.get(index),
                Err(_) if name.is_empty() => in_order.next(),
                Err(_) => named.iter().find(|entry| entry.0 == name).map(|entry| &entry.1),
            };
            let is_plain = braces || place[0].ends_with(['s', 'd']);
            value.filter(|_| is_plain).and_then(Data::scalar).unwrap_or_else(|| self.unknown_text(node))
        };
        if braces { &BRACES } else { &PERCENT }.replace_all(template, fill).into_owned()
    }
}
