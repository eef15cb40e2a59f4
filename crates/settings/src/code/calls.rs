//! Calls: the few of the languages' own that build a value, and those whose arguments may hold settings.

use super::expressions::as_entries;
use super::statements::pairs;
use super::{SourceWalk, arithmetic};
use crate::data::{Data, DataValue};
use crate::document;
use crate::findings::ReadOutcome;
use crate::syntax::{children, field};
use crate::unknown::has_unknown;
use tree_sitter::Node;

/// Calls that only look a setting up, or show a text.
#[rustfmt::skip]
const INERT: [&str; 24] = [
    "get", "getOption", "getConf", "getInt", "getLong", "getBoolean", "getDouble", "getOrElse", "getSizeAsBytes",
    "getSizeAsMb", "contains", "isModifiable", "print", "println", "printf", "info", "debug", "warn", "warning",
    "error", "add_argument", "require", "assert", "display",
];
/// The program's own functions are followed this many calls deep.
const MAX_CALLS: usize = 4;

#[derive(Default)]
pub struct Arguments {
    pub values: Vec<Data>,
    pub named: Vec<(String, Data)>,
}

impl Arguments {
    pub fn are_known(&self) -> bool {
        self.named.iter().all(|(name, _)| !has_unknown(name))
    }

    /// The argument at this place, or of this name.
    pub fn get(&self, index: usize, name: &str) -> Option<&Data> {
        self.named.iter().find(|entry| entry.0 == name).map(|entry| &entry.1).or(self.values.get(index))
    }
}

pub struct Call<'a> {
    pub node: Node<'a>,
    pub name: &'a str,
    /// What it is called on, and that one's value.
    pub receiver: Option<(Node<'a>, Data)>,
    pub arguments: Arguments,
}

impl<'a> SourceWalk<'a, '_> {
    /// A field counts as a call without arguments, as it may be in Scala.
    pub(super) fn call(&mut self, node: Node<'a>) -> ReadOutcome<DataValue> {
        let callee = field(node, &["function"]).unwrap_or(node);
        let callee = field(callee, &["function"]).filter(|_| callee.kind() == "generic_function").unwrap_or(callee);
        let is_member = ["attribute", "field_expression", "field_access", "method_invocation"].contains(&callee.kind());
        let owner = field(callee, &["object", "value"]).filter(|_| is_member);
        let name = field(callee, &["attribute", "field", "name", "type"])
            .or(children(callee).first().copied())
            .unwrap_or(callee);
        let receiver = owner.map(|owner| Ok((owner, self.evaluate(owner)?))).transpose()?;
        if !is_member && callee != node && callee.kind() != "identifier" {
            self.hand_over(callee)?;
        }
        let mut call = Call { node, name: self.source.of(name), receiver, arguments: Arguments::default() };
        let list = field(node, &["arguments"]);
        if let Some(value) = self.over_collection(&call, list)? {
            return Ok(value);
        }
        match list {
            Some(list) if ["argument_list", "arguments"].contains(&list.kind()) => {
                let is_named = |part: &Node| {
                    ["keyword_argument", "dictionary_splat", "assignment_expression"].contains(&part.kind())
                };
                let (named, values): (Vec<Node>, Vec<Node>) = children(list).into_iter().partition(is_named);
                call.arguments = Arguments { values: self.items(&values)?, named: self.entries(&named)? };
            }
            Some(block) => call.arguments.values.push(self.evaluate(block)?),
            None => {}
        }
        if let Some(value) = self.built_in(&call)? {
            return Ok(value);
        }
        if let Some(index) = self.own_function(&call) {
            return Ok(self.enter(index, Some(call.arguments))?.value);
        }
        if self.spark_call(&call)? {
            return Ok(self.unknown(node));
        }
        let Call { name, receiver, arguments: Arguments { values, named }, .. } = call;
        let place = self.source.place(node);
        // `X.partial(...)` and `X.expand(...)` take the arguments of Airflow's `X`.
        let label = receiver.as_ref().filter(|_| name == "partial").map_or(name, |(owner, _)| self.source.of(*owner));
        let named = Data { value: DataValue::Map(named), place };
        for data in receiver.iter().map(|(_, data)| data).chain(&values) {
            if INERT.contains(&name) { data.pass(self.findings) } else { document::read(data, self.findings)? }
        }
        if INERT.contains(&name) {
            named.pass(self.findings)
        } else {
            document::walk(label, &named, self.findings)?
        }
        Ok(self.unknown(node))
    }

    /// Scala's and Java's `foreach` over known items.
    fn over_collection(&mut self, call: &Call<'a>, list: Option<Node<'a>>) -> ReadOutcome<Option<DataValue>> {
        let (Some((_, items)), Some(mut function), "foreach" | "forEach") = (&call.receiver, list, call.name) else {
            return Ok(None);
        };
        while let [inner] = children(function)[..] {
            function = inner;
        }
        let parts = children(function);
        let (["case_clause" | "lambda_expression"], [target, body @ ..]) = ([function.kind()], &parts[..]) else {
            return Ok(None);
        };
        self.for_each(*target, items.clone(), body).map(|_| Some(DataValue::Null))
    }

    fn own_function(&self, call: &Call) -> Option<usize> {
        let is_own =
            call.receiver.as_ref().is_none_or(|(owner, _)| ["self", "this", "cls"].contains(&self.source.of(*owner)));
        let functions = &self.program.functions;
        let mut named = functions.iter().enumerate().filter(|(_, function)| is_own && function.name == call.name);
        let (index, function) = named.next().filter(|_| named.next().is_none())?;
        let text = function.source.of(function.node);
        let matters = text.len() < 300 || ["spark", "Spark", "conf", "Conf"].iter().any(|word| text.contains(word));
        let calls = functions.iter().filter(|function| function.is_running).count();
        (matters && !function.is_running && calls < MAX_CALLS && field(call.node, &["arguments"]).is_some())
            .then_some(index)
    }

    fn built_in(&mut self, call: &Call<'a>) -> ReadOutcome<Option<DataValue>> {
        let Arguments { values, named } = &call.arguments;
        let owner = call.receiver.as_ref().map_or("", |(owner, _)| self.source.of(*owner));
        let is_static =
            ["", "String", "Integer", "Long", "Map", "List", "Arrays", "textwrap", "shlex", "json", "mutable"]
                .contains(&owner);
        let Some((owner, receiver)) = call.receiver.as_ref().filter(|_| !is_static) else {
            return Ok(match (call.name, &values[..]) {
                ("str" | "valueOf" | "toString" | "dedent", [value]) if value.scalar().is_some() => {
                    value.scalar().map(DataValue::Text)
                }
                ("dumps", [value]) | ("list" | "tuple", [value @ Data { value: DataValue::List(_), .. }]) => {
                    Some(value.value.clone())
                }
                ("split", [text]) => text
                    .scalar()
                    .and_then(|it| shell_words::split(&it).ok())
                    .map(|words| DataValue::List(words.into_iter().map(|word| Data::text(word, text.place)).collect())),
                ("int", [value]) => truncated(value),
                ("format", [template, values @ ..]) if owner == "String" => {
                    template.scalar().map(|it| DataValue::Text(self.formatted(&it, false, values, &[], call.node)))
                }
                ("of", _) if owner == "Map" => Some(DataValue::Map(
                    values
                        .chunks(2)
                        .flat_map(|pair| as_entries(Data { value: DataValue::List(pair.into()), place: pair[0].place }))
                        .collect(),
                )),
                ("Seq" | "List" | "Array" | "Vector" | "asList" | "of", _) => Some(DataValue::List(values.clone())),
                ("dict" | "Map" | "OrderedDict", _) => {
                    let mut entries = Vec::new();
                    self.merge(
                        &mut entries,
                        values.iter().cloned().flat_map(as_entries).chain(named.clone()).collect(),
                    )?;
                    Some(DataValue::Map(entries))
                }
                _ => None,
            });
        };
        let changed = match (&receiver.value, call.name, &values[..]) {
            (DataValue::Text(_) | DataValue::Int(_) | DataValue::Float(_), "toString", []) => {
                return Ok(receiver.scalar().map(DataValue::Text));
            }
            (_, "toInt" | "toLong", []) => return Ok(truncated(receiver)),
            (DataValue::Text(text), "strip" | "trim" | "stripMargin", [])
                if !has_unknown(text) || text.contains(' ') =>
            {
                return Ok(Some(DataValue::Text(
                    text.trim()
                        .split('\n')
                        .map(|line| line.trim_start().trim_start_matches('|'))
                        .collect::<Vec<_>>()
                        .join("\n"),
                )));
            }
            (DataValue::Text(template), "format", _) if template.contains(['{', '%']) => {
                return Ok(Some(DataValue::Text(self.formatted(template, self.is_python(), values, named, call.node))));
            }
            (DataValue::Text(separator), "join", [list @ Data { value: DataValue::List(_), .. }]) => {
                return Ok(list
                    .items()
                    .iter()
                    .map(Data::scalar)
                    .collect::<Option<Vec<_>>>()
                    .map(|items| DataValue::Text(items.join(separator))));
            }
            (DataValue::Map(entries), "items", []) => return Ok(Some(DataValue::List(pairs(entries.clone())))),
            (DataValue::Map(_) | DataValue::List(_), "copy" | "toSeq" | "toList" | "toMap", []) => {
                return Ok(Some(receiver.value.clone()));
            }
            (DataValue::Map(_), "get", [key, ..]) => {
                key.pass(self.findings);
                return self.element(receiver, key, call.node).map(Some);
            }
            (DataValue::Map(entries), "update" | "put" | "setdefault", _) => {
                let mut entries = entries.clone();
                let mut more = as_entries(Data { value: DataValue::List(values.clone()), place: receiver.place });
                more.extend(named.clone());
                if call.name == "setdefault" {
                    std::mem::swap(&mut entries, &mut more);
                }
                self.merge(&mut entries, more)?;
                DataValue::Map(entries)
            }
            (DataValue::List(items), "append" | "add", [item]) => {
                DataValue::List([&items[..], std::slice::from_ref(item)].concat())
            }
            (DataValue::List(_), "extend", [more]) => self.operate(receiver.clone(), "+", more.clone(), call.node)?,
            (DataValue::Map(_) | DataValue::List(_), "pop" | "remove" | "insert" | "clear", _) => {
                self.unknown(call.node)
            }
            _ => return Ok(None),
        };
        self.bind(*owner, Data { value: changed, place: receiver.place }).map(|()| Some(DataValue::Null))
    }
}

fn truncated(data: &Data) -> Option<DataValue> {
    match &data.value {
        DataValue::Text(text) => text.trim().parse().ok().map(DataValue::Int),
        DataValue::Int(number) => Some(DataValue::Int(*number)),
        other => arithmetic::float(other).map(|number| DataValue::Int(number as i64)),
    }
}
