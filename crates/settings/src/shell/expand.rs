//! The shell's expansion of words, from the script's own variables.

use super::{Script, Word};
use crate::data::Data;
use crate::findings::ReadOutcome;
use crate::syntax::{children, field};
use tree_sitter::Node;

/// Where an expansion splits into several words.
const BREAK: char = '\u{1f}';
const NOT_SET: &str = "is a variable whose value is not in this text";
const NOT_RUN: &str = "depends on a command, and nothing is run";

/// Within quotes a backslash escapes only a few characters.
fn unescape(text: &str, quoted: bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match (c, chars.clone().next()) {
            ('\\', Some(next)) if !quoted || "\n\"$`\\".contains(next) => {
                plain.extend(chars.next().filter(|c| *c != '\n'))
            }
            _ => plain.push(c),
        }
    }
    plain
}

impl<'a> Script<'a> {
    pub(super) fn words(&mut self, nodes: &[Node<'a>]) -> ReadOutcome<Vec<Word>> {
        let mut joined: Vec<Word> = Vec::new();
        let mut end = None;
        for node in nodes {
            let text = self.expand(*node, false)?;
            // A backslash joins the lines, but nobody means `4g\` and `--conf` to be one word.
            let gap = end.and_then(|end| self.source.text.get(end..node.start_byte()));
            match joined.last_mut() {
                Some(last)
                    if gap == Some("")
                        || gap == Some("\\\n") && !text.starts_with("--") && !last.text.starts_with("--") =>
                {
                    last.text += &text
                }
                _ => joined.push(Word { text, place: self.source.place(*node) }),
            }
            end = Some(node.end_byte());
        }
        let split = |word: &Word| {
            Vec::from_iter(word.text.split(BREAK).map(|text| Word { text: text.into(), place: word.place }))
        };
        Ok(joined.iter().flat_map(split).filter(|word| !word.text.trim().is_empty()).collect())
    }

    /// As the right side of an assignment, which is never split.
    pub(super) fn text(&mut self, node: Node<'a>) -> ReadOutcome<String> {
        let text = if node.kind() == "word" { self.expand(node, false) } else { self.expand(node, true) };
        Ok(text?.replace(BREAK, " "))
    }

    fn expand(&mut self, node: Node<'a>, quoted: bool) -> ReadOutcome<String> {
        let source = self.source.of(node);
        let inside = |start: usize| source.get(start..source.len().saturating_sub(1)).unwrap_or_default();
        Ok(match node.kind() {
            // A backslash in a quotation of several lines is meant as a continuation.
            "raw_string" => inside(1).replace("\\\n", ""),
            "ansi_c_string" => inside(2).replace("\\n", "\n").replace("\\t", "\t"),
            "string" => self.spliced(node, 1, true)?,
            "heredoc_body" => self.spliced(node, 0, true)?,
            "concatenation" | "command_name" => self.spliced(node, 0, quoted)?,
            "simple_expansion" | "expansion" => {
                let value = self.variable(node)?;
                // Quotes within a variable are meant to hold a word together, as under `eval`.
                let words = || {
                    shell_words::split(&value).unwrap_or_else(|_| value.split_whitespace().map(str::to_owned).collect())
                };
                if quoted || !value.contains(char::is_whitespace) {
                    value
                } else {
                    pad(&value, words().join(&BREAK.to_string()))
                }
            }
            "arithmetic_expansion" => match self.sum(node)? {
                Some(number) => number.to_string(),
                None => self.findings.unknowns.add(source, "is arithmetic on a value that is not in this text"),
            },
            "command_substitution" | "process_substitution" => self.substitution(node)?,
            _ => unescape(source, false),
        })
    }

    /// The node's text with its expansions filled in, less `margin` bytes at each end.
    fn spliced(&mut self, node: Node<'a>, margin: usize, quoted: bool) -> ReadOutcome<String> {
        let between = |from: usize, to: usize| unescape(self.source.text.get(from..to).unwrap_or_default(), quoted);
        let (mut text, mut next) = (String::new(), node.start_byte() + margin);
        let parts = children(node).into_iter().filter(|part| !part.kind().ends_with("_content"));
        let mut gaps = Vec::new();
        for part in parts {
            gaps.push((between(next, part.start_byte()), part));
            next = part.end_byte();
        }
        let last = between(next, node.end_byte().saturating_sub(margin));
        for (gap, part) in gaps {
            text += &gap;
            text += &self.expand(part, quoted)?;
        }
        Ok(text + &last)
    }

    /// `$(...)` is one word. The commands in it are read too, as in `ID=$(aws emr add-steps ...)`.
    fn substitution(&mut self, node: Node<'a>) -> ReadOutcome<String> {
        let (source, parts) = (self.source.of(node), children(node));
        if parts.is_empty() {
            return Ok(String::new());
        }
        // `$(cat <<EOF ...)` is how a long text is put in a variable.
        let redirect = children(parts[0]).into_iter().find(|part| part.kind() == "heredoc_redirect");
        let body = redirect.and_then(|it| children(it).into_iter().find(|part| part.kind() == "heredoc_body"));
        if let Some(body) = body.filter(|_| self.source.of(parts[0]).starts_with("cat ")) {
            return self.text(body);
        }
        let outer = std::mem::take(&mut self.open);
        parts.into_iter().try_for_each(|part| self.run(part))?;
        self.close()?;
        self.open = outer;
        Ok(self.findings.unknowns.add(source, NOT_RUN))
    }

    fn lookup(&mut self, name: &str, index: Option<&str>) -> ReadOutcome<Option<String>> {
        let position = name.parse::<usize>().ok().and_then(|n| n.checked_sub(1));
        let is_argument = position.is_some() || name == "@" || name == "*";
        let Some(data) = self.variables.get(if is_argument { "@" } else { name }, self.findings)? else {
            return Ok(None);
        };
        let items: Vec<String> = data.items().iter().filter_map(Data::scalar).collect();
        Ok(match (data.scalar(), position.or(index.and_then(|index| index.parse().ok()))) {
            (Some(text), _) => Some(text),
            (None, Some(nth)) => Some(items.get(nth).cloned().unwrap_or_default()),
            (None, None) if is_argument || matches!(index, Some("@" | "*")) => Some(items.join(&BREAK.to_string())),
            (None, None) => items.first().cloned().filter(|_| index.is_none()),
        })
    }

    fn variable(&mut self, node: Node<'a>) -> ReadOutcome<String> {
        let (source, parts) = (self.source.of(node), children(node));
        let Some((target, operands)) = parts.split_first() else {
            return Ok(self.findings.unknowns.add(source, NOT_SET));
        };
        let name = self.source.of(field(*target, &["name"]).unwrap_or(*target));
        let value = self.lookup(name, field(*target, &["index"]).map(|index| self.source.of(index)))?;
        let operator = field(node, &["operator"]).map_or("", |operator| self.source.of(operator));
        let is_set = value.as_ref().is_some_and(|value| !value.is_empty() || !operator.starts_with(':'));
        let mut operand =
            || Ok(operands.iter().map(|part| self.text(*part)).collect::<ReadOutcome<Vec<_>>>()?.join(" "));
        Ok(match (operator.trim_start_matches(':'), value) {
            ("" | "-" | "=" | "?", Some(value)) if is_set && operator != ":" => value,
            // `${X:-}` only keeps `set -u` quiet about a variable from elsewhere.
            ("-", None) if operands.is_empty() => self.findings.unknowns.add(source, NOT_SET),
            ("-", _) => operand()?,
            ("=", _) => {
                let default: String = operand()?;
                self.variables.set(name, Data::text(&default, self.source.place(node)), self.findings);
                default
            }
            ("+", Some(value)) if !crate::unknown::has_unknown(&value) => {
                if is_set {
                    operand()?
                } else {
                    String::new()
                }
            }
            (_, Some(_)) => self.findings.unknowns.add(source, "is an expansion that is not worked out"),
            (_, None) => self.findings.unknowns.add(source, NOT_SET),
        })
    }

    fn sum(&mut self, node: Node<'a>) -> ReadOutcome<Option<i64>> {
        Ok(match (node.kind(), &children(node)[..]) {
            ("number", []) => self.source.of(node).parse().ok(),
            ("variable_name" | "word", _) => self.lookup(self.source.of(node), None)?.and_then(|it| it.parse().ok()),
            ("simple_expansion" | "expansion", _) => self.variable(node)?.parse().ok(),
            ("arithmetic_expansion" | "parenthesized_expression", [inner]) => self.sum(*inner)?,
            ("binary_expression", [left, right]) => {
                let operator = field(node, &["operator"]).map_or("", |operator| self.source.of(operator));
                self.sum(*left)?
                    .zip(self.sum(*right)?)
                    .and_then(|(left, right)| crate::code::whole(left, operator, right))
            }
            _ => None,
        })
    }
}

/// Space at either end of a value parts it from what stands beside the variable.
fn pad(value: &str, words: String) -> String {
    let edge = |is_space: bool| if is_space { BREAK.to_string() } else { String::new() };
    edge(value.starts_with(char::is_whitespace)) + &words + &edge(value.ends_with(char::is_whitespace))
}
