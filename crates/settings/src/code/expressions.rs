//! The value of an expression. The three grammars name their nodes differently, so each arm lists them all.

use super::{SourceWalk, arithmetic};
use crate::data::{Data, DataValue};
use crate::document;
use crate::findings::ReadOutcome;
use crate::syntax::{Grammar, MAX_DEPTH, children, field};
use tree_sitter::Node;

impl<'a> SourceWalk<'a, '_> {
    pub(super) fn is_python(&self) -> bool {
        self.source.language == Grammar::Python
    }

    pub(super) fn unknown_text(&mut self, node: Node) -> String {
        let why = match node.kind() {
            "identifier" => "is a variable whose value is not in this text",
            _ => "is an expression that cannot be evaluated without running the code",
        };
        self.findings.unknowns.add(self.source.of(node), why)
    }

    pub(super) fn unknown(&mut self, node: Node) -> DataValue {
        DataValue::Text(self.unknown_text(node))
    }

    /// Evaluates code whose result goes where the walk cannot follow, and reads that result for settings.
    pub(super) fn hand_over(&mut self, node: Node<'a>) -> ReadOutcome {
        let data = self.evaluate(node)?;
        document::read(&data, self.findings)
    }

    pub(super) fn evaluate(&mut self, node: Node<'a>) -> ReadOutcome<Data> {
        let place = self.source.place(node);
        self.findings.spend(8, place)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(place.problem(format!(
                "calls are nested deeper than the limit of {MAX_DEPTH}. Give only the part that sets Spark's settings"
            )));
        }
        let value = match self.statement(node)? {
            Some(value) => value,
            None => self.expression(node)?,
        };
        self.depth -= 1;
        Ok(Data { value, place })
    }

    fn expression(&mut self, node: Node<'a>) -> ReadOutcome<DataValue> {
        let (text, parts) = (self.source.of(node), children(node));
        Ok(match (node.kind(), &parts[..]) {
            ("string" | "string_literal" | "interpolated_string_expression", _) => DataValue::Text(self.string(node)?),
            ("concatenated_string", _) => {
                DataValue::Text(parts.iter().map(|part| self.string(*part)).collect::<ReadOutcome<_>>()?)
            }
            (
                "integer"
                | "float"
                | "integer_literal"
                | "floating_point_literal"
                | "decimal_integer_literal"
                | "decimal_floating_point_literal",
                _,
            ) => arithmetic::number(text).unwrap_or_else(|| self.unknown(node)),
            ("true" | "false" | "boolean_literal", _) => DataValue::Text(text.to_ascii_lowercase()),
            ("none" | "null_literal", _) => DataValue::Null,
            ("identifier" | "attribute" | "field_expression" | "field_access", _) => {
                match self.program.variables.get(text, self.findings)? {
                    Some(data) => data.value,
                    None if parts.is_empty() => self.unknown(node),
                    None => self.call(node)?,
                }
            }
            (
                "call" | "call_expression" | "method_invocation" | "instance_expression" | "object_creation_expression",
                _,
            ) => self.call(node)?,
            ("parenthesized_expression" | "await", [inner]) => self.evaluate(*inner)?.value,
            ("list" | "tuple" | "set" | "expression_list" | "tuple_expression" | "array_initializer", _) => {
                DataValue::List(self.items(&parts)?)
            }
            ("array_creation_expression", [.., items]) => self.evaluate(*items)?.value,
            ("dictionary", _) => DataValue::Map(self.entries(&parts)?),
            ("subscript", [container, key]) => {
                let (container, key) = (self.evaluate(*container)?, self.evaluate(*key)?);
                key.pass(self.findings);
                self.element(&container, &key, node)?
            }
            ("unary_operator" | "unary_expression" | "prefix_expression", [inner]) if text.starts_with('-') => {
                let value = self.evaluate(*inner)?.value;
                arithmetic::apply(&DataValue::Int(0), "-", &value, true).unwrap_or_else(|| self.unknown(node))
            }
            ("binary_operator" | "binary_expression" | "infix_expression", [left, .., right]) => {
                let operator = field(node, &["operator"]).map_or("", |operator| self.source.of(operator));
                let (left, right) = (self.evaluate(*left)?, self.evaluate(*right)?);
                self.operate(left, operator, right, node)?
            }
            (
                "comparison_operator" | "assert_statement" | "raise_statement" | "throw_expression" | "throw_statement",
                _,
            ) => {
                self.findings.pass(text);
                self.unknown(node)
            }
            (
                "conditional_expression" | "ternary_expression" | "boolean_operator" | "lambda" | "lambda_expression",
                _,
            ) => {
                parts.iter().try_for_each(|part| self.perhaps(&[*part]))?;
                self.unknown(node)
            }
            _ => {
                parts.iter().try_for_each(|part| self.hand_over(*part))?;
                self.unknown(node)
            }
        })
    }

    pub(super) fn items(&mut self, nodes: &[Node<'a>]) -> ReadOutcome<Vec<Data>> {
        let mut items = Vec::new();
        for node in nodes {
            let spread = children(*node).into_iter().next().filter(|_| node.kind() == "list_splat");
            match self.evaluate(spread.unwrap_or(*node))? {
                Data { value: DataValue::List(more), .. } if spread.is_some() => items.extend(more),
                item => items.push(item),
            }
        }
        Ok(items)
    }

    /// Of a dictionary or of named arguments. What `**` spreads from elsewhere is an unknown key.
    pub(super) fn entries(&mut self, nodes: &[Node<'a>]) -> ReadOutcome<Vec<(String, Data)>> {
        let mut entries = Vec::new();
        for node in nodes {
            let more = match children(*node)[..] {
                [key, value] if node.kind() == "pair" => {
                    let key = self.evaluate(key)?.scalar().unwrap_or_default();
                    vec![(key, self.evaluate(value)?)]
                }
                [name, value] => vec![(self.source.of(name).into(), self.evaluate(value)?)],
                [spread] => as_entries(self.evaluate(spread)?),
                _ => Vec::new(),
            };
            self.merge(&mut entries, more)?;
        }
        Ok(entries)
    }

    /// Later keys replace earlier ones.
    pub(super) fn merge(&mut self, entries: &mut Vec<(String, Data)>, more: Vec<(String, Data)>) -> ReadOutcome {
        for (key, data) in more {
            self.findings.spend(entries.len() / 8, data.place)?;
            if let Some(at) = entries.iter().position(|entry| entry.0 == key) {
                self.findings.pass(&key);
                entries.remove(at).1.pass(self.findings);
            }
            entries.push((key, data));
        }
        Ok(())
    }

    /// One element. If it is not known which, the whole container is read.
    pub(super) fn element(&mut self, container: &Data, key: &Data, node: Node) -> ReadOutcome<DataValue> {
        let by_name =
            container.entries().iter().find(|entry| Some(&entry.0) == key.scalar().as_ref()).map(|entry| &entry.1);
        let by_index = key.scalar().and_then(|index| container.items().get(index.parse::<usize>().ok()?));
        match by_name.or(by_index) {
            Some(data) => {
                container.pass(self.findings);
                Ok(data.value.clone())
            }
            None => document::read(container, self.findings).map(|()| self.unknown(node)),
        }
    }

    pub(super) fn operate(&mut self, left: Data, operator: &str, right: Data, node: Node) -> ReadOutcome<DataValue> {
        if let Some(value) = arithmetic::apply(&left.value, operator, &right.value, self.is_python()) {
            let overflows = matches!(value, DataValue::Int(n) if i32::try_from(n).is_err()) && !self.is_python();
            let text = self.source.of(node);
            let is_int = text.chars().all(|c| !c.is_alphabetic());
            return Ok(if overflows && is_int {
                DataValue::Text(
                    self.findings.unknowns.add(text, "overflows an Int; write one of its numbers with an L"),
                )
            } else {
                value
            });
        }
        Ok(match (&left.value, operator, &right.value) {
            (_, "->", _) => DataValue::List(vec![left, right]),
            (DataValue::Map(entries), "|" | "++" | "+", _) => {
                let mut entries = entries.clone();
                self.merge(&mut entries, as_entries(right))?;
                DataValue::Map(entries)
            }
            (DataValue::List(items), "+" | "++", DataValue::List(more)) => DataValue::List([&items[..], more].concat()),
            (DataValue::List(items), "+" | "++" | ":+", _) => DataValue::List([items.clone(), vec![right]].concat()),
            (_, "+" | "++", DataValue::List(items)) => DataValue::List([vec![left], items.clone()].concat()),
            (DataValue::Text(template), "%", _) if template.contains('%') => {
                let values = if right.items().is_empty() { std::slice::from_ref(&right) } else { right.items() };
                DataValue::Text(self.formatted(template, false, values, right.entries(), node))
            }
            (DataValue::Text(_), "+", _) | (_, "+", DataValue::Text(_)) => {
                DataValue::Text(self.spelt(&left, node)? + &self.spelt(&right, node)?)
            }
            _ => {
                document::read(&left, self.findings)?;
                document::read(&right, self.findings)?;
                self.unknown(node)
            }
        })
    }
}

/// A map's entries, or a list's pairs. Anything else stands as an unknown key.
pub fn as_entries(data: Data) -> Vec<(String, Data)> {
    match data.value {
        DataValue::Map(entries) => entries,
        DataValue::List(items) => match &items[..] {
            [key, value] if key.scalar().is_some() && key.items().is_empty() => {
                vec![(key.scalar().unwrap_or_default(), value.clone())]
            }
            _ => items.into_iter().flat_map(as_entries).collect(),
        },
        DataValue::Text(unknown) => vec![(unknown, Data { value: DataValue::Null, place: data.place })],
        _ => Vec::new(),
    }
}
