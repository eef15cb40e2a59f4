//! Assignments, conditions, loops and the program's own functions.

use super::calls::Arguments;
use super::{SourceWalk, read_unused};
use crate::data::{Data, DataValue};
use crate::document;
use crate::findings::ReadOutcome;
use crate::syntax::{children, field};
use tree_sitter::Node;

pub fn is_function(node: Node) -> bool {
    ["function_definition", "method_declaration", "constructor_declaration"].contains(&node.kind())
}

impl<'a> SourceWalk<'a, '_> {
    /// `None` for a node that is an expression.
    pub(super) fn statement(&mut self, node: Node<'a>) -> ReadOutcome<Option<DataValue>> {
        let parts = children(node);
        match (node.kind(), &parts[..]) {
            _ if is_function(node) => {}
            ("import_statement" | "import_from_statement" | "import_declaration" | "package_declaration", _) => {}
            // A docstring.
            ("expression_statement", [text]) if text.kind() == "string" => self.findings.pass(self.source.of(node)),
            (
                "assignment"
                | "augmented_assignment"
                | "assignment_expression"
                | "val_definition"
                | "var_definition"
                | "variable_declarator",
                _,
            ) => {
                return self.assignment(node).map(Some);
            }
            // Scala's block has the value of its last expression.
            ("block" | "indented_block", [before @ .., last]) if !self.is_python() => {
                before.iter().try_for_each(|part| self.hand_over(*part))?;
                return Ok(Some(self.evaluate(*last)?.value));
            }
            ("return_statement" | "return_expression", [value]) => {
                let data = self.evaluate(*value)?;
                self.returned.push(data);
            }
            ("if_statement", [test, body, ..]) if self.source.of(*test).contains("__name__") => {
                self.hand_over(*body)?
            }
            ("if_statement" | "if_expression" | "while_statement" | "while_expression", [test, branches @ ..]) => {
                self.hand_over(*test)?;
                branches.iter().try_for_each(|branch| self.perhaps(&[*branch]))?;
                return Ok(Some(self.unknown(node)));
            }
            ("case_clause" | "except_clause" | "catch_clause" | "switch_block_statement_group" | "switch_rule", _) => {
                self.perhaps(&parts)?
            }
            ("for_statement" | "enhanced_for_statement" | "for_expression", [.., last]) => {
                let enumerator =
                    parts.iter().find(|part| part.kind() == "enumerators").and_then(|all| children(*all).pop());
                let ends = enumerator.map(children).and_then(|parts| parts.first().copied().zip(parts.last().copied()));
                match ends.or(field(node, &["left", "name"]).zip(field(node, &["right", "value"]))) {
                    Some((target, items)) => {
                        let items = self.evaluate(items)?;
                        self.for_each(target, items, &[field(node, &["body"]).unwrap_or(*last)])?;
                    }
                    None => self.perhaps(&parts)?,
                }
            }
            ("list_comprehension" | "generator_expression", [body, clause]) => {
                let Some((target, items)) = field(*clause, &["left"]).zip(field(*clause, &["right"])) else {
                    return Ok(None);
                };
                let items = self.evaluate(items)?;
                return Ok(Some(
                    self.for_each(target, items, &[*body])?.map_or_else(|| self.unknown(node), DataValue::List),
                ));
            }
            _ => return Ok(None),
        }
        Ok(Some(DataValue::Null))
    }

    /// Code that may not run.
    pub(super) fn perhaps(&mut self, nodes: &[Node<'a>]) -> ReadOutcome {
        let before = self.program.variables.save(self.findings, self.findings.start)?;
        let (branch, session) = (self.findings.new_id(), (self.program.is_running, self.program.was_stopped));
        self.findings.scope.branches.push(branch);
        nodes.iter().try_for_each(|node| self.hand_over(*node))?;
        self.findings.scope.branches.pop();
        // A session that may have been started or stopped is taken not to be in the way.
        self.program.is_running &= session.0;
        self.program.was_stopped = session.1;
        self.program.variables.doubt_changes(&before, false, self.findings);
        Ok(())
    }

    /// Walks the body for each item and gives its values, or walks it once if the items are unknown.
    pub(super) fn for_each(
        &mut self,
        target: Node<'a>,
        items: Data,
        body: &[Node<'a>],
    ) -> ReadOutcome<Option<Vec<Data>>> {
        let items = match items.value {
            DataValue::List(items) => items,
            DataValue::Map(entries) if self.is_python() => {
                entries.into_iter().map(|(key, data)| Data::text(key, data.place)).collect()
            }
            DataValue::Map(entries) => pairs(entries),
            _ => {
                self.bind(target, items)?;
                return self.perhaps(body).map(|()| None);
            }
        };
        // A long loop over plain data sets nothing, and need not be walked again and again.
        let bytes: usize = body.iter().map(|node| node.byte_range().len()).sum();
        if items.len() * bytes > 100_000 {
            items.iter().try_for_each(|item| document::read(item, self.findings))?;
            let unknown = Data { value: self.unknown(target), place: self.source.place(target) };
            return self.for_each(target, unknown, body);
        }
        if items.is_empty() {
            body.iter().for_each(|node| self.findings.pass(self.source.of(*node)));
        }
        let mut values = Vec::new();
        for item in items {
            self.bind(target, item)?;
            for node in body {
                values.push(self.evaluate(*node)?);
            }
        }
        Ok(Some(values))
    }

    fn assignment(&mut self, node: Node<'a>) -> ReadOutcome<DataValue> {
        let Some((target, value)) = field(node, &["left", "pattern", "name"]).zip(field(node, &["right", "value"]))
        else {
            return Ok(DataValue::Null);
        };
        let mut data = self.evaluate(value)?;
        let operator = field(node, &["operator"]).map_or("", |operator| self.source.of(operator).trim_end_matches('='));
        if !operator.is_empty() {
            let (old, place) = (self.evaluate(target)?, data.place);
            data = Data { value: self.operate(old, operator, data, node)?, place };
        }
        let chained = if node.parent().is_some_and(|parent| parent.kind() == "assignment") {
            data.value.clone()
        } else {
            DataValue::Null
        };
        self.bind(target, data).map(|()| chained)
    }

    /// Gives a value to a variable, an element or a pattern of several.
    pub(super) fn bind(&mut self, target: Node<'a>, data: Data) -> ReadOutcome {
        match (target.kind(), &children(target)[..]) {
            ("pattern_list" | "tuple_pattern" | "list_pattern" | "bindings" | "inferred_parameters", parts) => {
                if parts.len() != data.items().len() {
                    document::read(&data, self.findings)?;
                }
                for (index, part) in parts.iter().enumerate() {
                    let known = data.items().get(index).filter(|_| parts.len() == data.items().len()).cloned();
                    let unknown = data
                        .scalar()
                        .filter(|text| crate::unknown::has_unknown(text))
                        .map(|text| Data::text(text, data.place));
                    let item =
                        known.or(unknown).unwrap_or_else(|| Data { value: self.unknown(*part), place: data.place });
                    self.bind(*part, item)?;
                }
            }
            ("subscript", [container, key]) => {
                let key = self.evaluate(*key)?.scalar().unwrap_or_default();
                let (entry, place) = (vec![(key, data)], self.source.place(target));
                match self.evaluate(*container)?.value {
                    DataValue::Map(mut entries) => {
                        self.merge(&mut entries, entry)?;
                        self.bind(*container, Data { value: DataValue::Map(entries), place })?;
                    }
                    // Such as `os.environ`. A list with one item replaced is no longer known.
                    other => {
                        document::read(&Data { value: DataValue::Map(entry), place }, self.findings)?;
                        if let DataValue::List(_) = other {
                            let value = self.unknown(target);
                            self.bind(*container, Data { value, place })?;
                        }
                    }
                }
            }
            _ => self.program.variables.set(self.source.of(target), data, self.findings),
        }
        Ok(())
    }

    /// Walks one of the program's functions, and gives what it returns. Without a call, its parameters are unknown.
    pub(super) fn enter(&mut self, index: usize, arguments: Option<Arguments>) -> ReadOutcome<Data> {
        let function = &mut self.program.functions[index];
        (function.was_called, function.is_running) = (true, true);
        let (node, caller) = (function.node, std::mem::replace(&mut self.source, function.source));
        let place = self.source.place(node);
        let outer = self.program.variables.save(self.findings, place)?;
        let returned = std::mem::take(&mut self.returned);
        self.bind_parameters(node, arguments)?;
        let last = field(node, &["body"]).map(|body| self.evaluate(body)).transpose()?;
        let mut exits = std::mem::replace(&mut self.returned, returned);
        exits.extend(last.filter(|last| !self.is_python() && last.value != DataValue::Null));
        read_unused(&self.program.variables, &outer, self.findings)?;

        // What it did to a variable of its caller may or may not last.
        let mut inner = std::mem::replace(&mut self.program.variables, outer.clone());
        let text = self.source.of(node);
        inner.doubt_changes(&outer, false, self.findings);
        for (name, ..) in outer.all().filter(|(name, ..)| !inner.shares(&outer, name)) {
            let is_local =
                text.contains(&format!("{name} =")) || text.lines().next().is_some_and(|head| head.contains(name));
            if !is_local || text.contains("global ") || !self.is_python() && !text.contains(&format!("val {name}")) {
                let doubted = inner.get(name, self.findings)?;
                doubted.into_iter().for_each(|data| self.program.variables.set(name, data, self.findings));
            }
        }
        if exits.len() != 1 {
            let branch = self.findings.new_id();
            self.findings.scope.branches.push(branch);
            exits.drain(..).try_for_each(|exit| document::read(&exit, self.findings))?;
            self.findings.scope.branches.pop();
        }
        let call = format!("{}(...)", self.program.functions[index].name);
        let unknown =
            Data::text(self.findings.unknowns.add(&call, "cannot be evaluated without running the code"), place);
        self.program.functions[index].is_running = false;
        self.source = caller;
        Ok(exits.pop().unwrap_or(unknown))
    }

    fn bind_parameters(&mut self, function: Node<'a>, arguments: Option<Arguments>) -> ReadOutcome {
        // Arguments that are spread from elsewhere could be any of them.
        let (is_called, Arguments { values, mut named }) =
            (arguments.as_ref().is_some_and(Arguments::are_known), arguments.unwrap_or_default());
        let mut values = values.into_iter();
        for parameter in field(function, &["parameters"]).map(children).unwrap_or_default() {
            let name = field(parameter, &["name"]).or(children(parameter).first().copied()).unwrap_or(parameter);
            let (text, place) = (self.source.of(name), self.source.place(name));
            if ["self", "cls", "*", "/"].contains(&text) {
                continue;
            }
            let default =
                field(parameter, &["value", "default_value"]).map(|value| self.evaluate(value)).transpose()?;
            default.iter().for_each(|default| default.pass(self.findings));
            let given = match parameter.kind() {
                "dictionary_splat_pattern" if is_called => {
                    Some(Data { value: DataValue::Map(std::mem::take(&mut named)), place })
                }
                "list_splat_pattern" if is_called => {
                    Some(Data { value: DataValue::List(values.by_ref().collect()), place })
                }
                _ => named
                    .iter()
                    .position(|entry| entry.0 == text)
                    .map(|at| named.remove(at).1)
                    .or_else(|| values.next()),
            };
            let data =
                given.or(default.filter(|_| is_called)).unwrap_or_else(|| Data { value: self.unknown(name), place });
            self.program.variables.set(text, data, self.findings);
        }
        Ok(())
    }
}

pub fn pairs(entries: Vec<(String, Data)>) -> Vec<Data> {
    let pair = |(key, data): (String, Data)| Data {
        place: data.place,
        value: DataValue::List(vec![Data::text(key, data.place), data]),
    };
    entries.into_iter().map(pair).collect()
}
