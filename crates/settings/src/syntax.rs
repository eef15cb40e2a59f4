//! Syntax trees of the shell, Python, Scala and Java, from tree-sitter.

use crate::findings::{Place, ReadOutcome};
use regex::Regex;
use shufflesim_model::limits::CODE_BYTES;
use std::sync::LazyLock;
use tree_sitter::{Node, Parser, Tree};

/// The readers recurse. A chain of calls takes two levels for each.
pub const MAX_DEPTH: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    Shell,
    Python,
    Scala,
    Java,
}

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

pub struct SourceText {
    pub text: String,
    pub language: Grammar,
    start: Place,
    tree: Tree,
}

impl SourceText {
    pub fn parse(text: String, language: Grammar, start: Place) -> ReadOutcome<Self> {
        if text.len() > CODE_BYTES {
            return Err(start.problem(format!(
                "this code is longer than the limit of {} MiB. Give only the part that sets Spark's settings",
                CODE_BYTES >> 20
            )));
        }
        let grammar = match language {
            Grammar::Shell => tree_sitter_bash::LANGUAGE,
            Grammar::Python => tree_sitter_python::LANGUAGE,
            Grammar::Scala => tree_sitter_scala::LANGUAGE,
            Grammar::Java => tree_sitter_java::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammar fits this release of tree-sitter");
        let text = text + "\n";
        let tree = parser.parse(&text, None).expect("a parser with a language gives a tree");
        let source = Self { text, language, start, tree };
        let too_deep = source.nodes().find(|(_, depth)| *depth > MAX_DEPTH).map(|(node, _)| source.place(node));
        match too_deep {
            Some(place) => Err(place.problem(format!("this code is nested deeper than the limit of {MAX_DEPTH}. Give only the part that sets Spark's settings"))),
            None => Ok(source),
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn of(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn place(&self, node: Node) -> Place {
        self.start.below(node.start_position().row)
    }

    /// Every node in the order of the text, with its depth.
    pub fn nodes(&self) -> impl Iterator<Item = (Node<'_>, usize)> {
        let mut open = vec![(self.root(), 0)];
        std::iter::from_fn(move || {
            let (node, depth) = open.pop()?;
            let first = open.len();
            open.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
            open[first..].reverse();
            Some((node, depth))
        })
    }

    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.nodes().filter(|(node, _)| node.kind().ends_with("comment")).map(|(node, _)| self.of(node))
    }

    pub fn is_valid(&self) -> bool {
        !self.root().has_error()
    }

    /// Fails at a syntax error on lines that could set anything. The grammars reject some valid code,
    /// so an error elsewhere does not count.
    pub fn check(&self) -> ReadOutcome {
        static SETS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i-u:spark|conf)|--[a-z]|[A-Za-z0-9_] ?\+?=[^=>~]"));
        let lines: Vec<&str> = self.text.split('\n').collect();
        let could_set = |node: &Node| {
            let rows = node.start_position().row..=node.end_position().row;
            lines.get(rows).is_none_or(|lines| lines.iter().any(|line| SETS.is_match(line)))
        };
        let errors = self.nodes().map(|(node, _)| node).filter(|node| node.is_error() || node.is_missing());
        errors.into_iter().find(could_set).map_or(Ok(()), |node| {
            let language = format!("{:?}", self.language).replace("Shell", "shell");
            Err(self.place(node).other_form(format!(
                "this is not valid {language} code. Look for a quote or a bracket that is not closed"
            )))
        })
    }
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// The child in the first of these fields that the node has.
pub fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}
