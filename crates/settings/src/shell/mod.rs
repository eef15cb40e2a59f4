//! Shell scripts and pasted commands. The script is walked with its own variables; nothing is run.

mod cloud;
mod command;
mod expand;
mod mend;
mod submit;

pub use cloud::read_pairs;
pub use command::{has_command, is_spark_command, read_words};
pub use submit::flag_setting;

use crate::data::{Data, DataValue};
use crate::findings::{Findings, Made, Place, ReadOutcome};
use crate::syntax::{Grammar, MAX_DEPTH, SourceText, children, field};
use crate::variables::Variables;
use crate::{Applies, document, mentions};
use std::collections::{BTreeMap, HashSet};
use tree_sitter::Node;

/// The variables that Spark reads from `spark-env.sh` or the environment.
const ENVIRONMENT: [(&str, &str); 6] = [
    ("SPARK_EXECUTOR_MEMORY", "spark.executor.memory"),
    ("SPARK_EXECUTOR_CORES", "spark.executor.cores"),
    ("SPARK_EXECUTOR_INSTANCES", "spark.executor.instances"),
    ("SPARK_DRIVER_MEMORY", "spark.driver.memory"),
    ("DEPLOY_MODE", "spark.submit.deployMode"),
    ("MASTER", "spark.master"),
];
const WORKER: [(&str, &str); 2] =
    [("SPARK_WORKER_CORES", "cluster.node_cores"), ("SPARK_WORKER_MEMORY", "cluster.node_memory")];

pub fn environment_setting(variable: &str) -> Option<&'static str> {
    ENVIRONMENT[..5].iter().find(|(name, _)| *name == variable).map(|(_, setting)| *setting)
}

/// A word of a command, as the program would get it.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub place: Place,
}

struct Script<'a> {
    source: &'a SourceText,
    findings: &'a mut Findings,
    variables: Variables,
    exported: HashSet<String>,
    /// Each function's body, and whether it has been called.
    functions: BTreeMap<&'a str, (Node<'a>, bool)>,
    /// The last command. It is read once the next proves not to be its continuation.
    open: Vec<Word>,
    depth: usize,
}

pub fn read(text: &str, findings: &mut Findings) -> ReadOutcome {
    let text = mend::continuations(&findings.unknowns.in_template(text), findings);
    let mut source = SourceText::parse(text.clone(), Grammar::Shell, findings.start)?;
    if !source.is_valid() || text.matches('\'').count() % 2 == 1 {
        let without = SourceText::parse(mend::apostrophes(&text), Grammar::Shell, findings.start)?;
        source = if source.is_valid() || !without.is_valid() { source } else { without };
    }
    source.check()?;
    source.comments().for_each(|comment| findings.pass(comment));
    let applications = findings.applications.len();
    let (variables, exported, functions) = Default::default();
    let mut script = Script { source: &source, findings, variables, exported, functions, open: Vec::new(), depth: 0 };
    script.run(source.root())?;
    while let Some(name) = script.functions.iter().find(|(_, (_, called))| !called).map(|(name, _)| *name) {
        script.call(name, None)?;
    }
    script.close()?;
    script.read_variables(applications)
}

impl<'a> Script<'a> {
    fn run(&mut self, node: Node<'a>) -> ReadOutcome {
        let place = self.source.place(node);
        self.findings.spend(16, place)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(place.problem(format!(
                "functions call each other deeper than the limit of {MAX_DEPTH}. Give only the spark-submit command"
            )));
        }
        let parts = children(node);
        match node.kind() {
            "command" => self.command(node, &[])?,
            "redirected_statement" => self.redirected(node)?,
            "variable_assignment" => self.assign(node)?,
            "declaration_command" => {
                for part in parts {
                    if self.source.of(node).starts_with("export") {
                        self.exported.insert(self.source.of(field(part, &["name"]).unwrap_or(part)).into());
                    }
                    self.run(part)?;
                }
            }
            "unset_command" => parts.iter().for_each(|name| self.variables.remove(self.source.of(*name))),
            "function_definition" => {
                if let Some((name, body)) = field(node, &["name"]).zip(field(node, &["body"])) {
                    self.functions.entry(self.source.of(name)).or_insert((body, false)).0 = body;
                }
            }
            "if_statement" => {
                let (others, own): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.kind().ends_with("_clause"));
                self.perhaps(&own)?;
                others.iter().try_for_each(|clause| self.perhaps(&[*clause]))?;
            }
            "for_statement" => self.for_each(node)?,
            "case_item" | "while_statement" | "c_style_for_statement" => self.perhaps(&parts)?,
            "list" if parts.len() == 2 && self.is_conditional(parts[0], parts[1]) => {
                self.run(parts[0])?;
                self.perhaps(&parts[1..])?;
            }
            "test_command" => self.findings.pass(self.source.of(node)),
            _ => parts.into_iter().try_for_each(|part| self.run(part))?,
        }
        self.depth -= 1;
        Ok(())
    }

    /// `cd x && y` runs both, but `[ -n "$X" ] && y` is a condition.
    fn is_conditional(&self, left: Node, right: Node) -> bool {
        let between = &self.source.text[left.end_byte()..right.start_byte()];
        between.contains("||")
            || ["[", "((", "test ", "grep "].iter().any(|test| self.source.of(left).starts_with(test))
    }

    /// Statements that may not run.
    fn perhaps(&mut self, nodes: &[Node<'a>]) -> ReadOutcome {
        let before = self.variables.save(self.findings, self.findings.start)?;
        nodes.iter().try_for_each(|node| self.run(*node))?;
        self.variables.doubt_changes(&before, true, self.findings);
        Ok(())
    }

    fn for_each(&mut self, node: Node<'a>) -> ReadOutcome {
        let Some((name, body)) = field(node, &["variable"]).zip(field(node, &["body"])) else { return Ok(()) };
        let listed: Vec<Node> = node.children_by_field_name("value", &mut node.walk()).collect();
        let (name, values) = (self.source.of(name), self.words(&listed)?);
        if values.is_empty()
            || values.iter().any(|value| crate::unknown::has_unknown(&value.text) || value.text.contains(['*', '{']))
        {
            self.forget(name, self.source.place(node));
            return self.perhaps(&[body]);
        }
        for value in values {
            self.variables.set(name, Data::text(value.text, value.place), self.findings);
            self.run(body)?;
        }
        Ok(())
    }

    fn forget(&mut self, name: &str, place: Place) {
        let unknown =
            self.findings.unknowns.add(&format!("${name}"), "is a variable that gets its value when the script runs");
        self.variables.set(name, Data::text(unknown, place), self.findings);
    }

    fn assign(&mut self, node: Node<'a>) -> ReadOutcome {
        let Some(target) = field(node, &["name"]) else { return Ok(()) };
        let (name, place) = (self.source.of(field(target, &["name"]).unwrap_or(target)), self.source.place(node));
        let mut value = match field(node, &["value"]) {
            Some(array) if array.kind() == "array" => {
                let words = self.words(&children(array))?;
                DataValue::List(words.into_iter().map(|word| Data::text(word.text, word.place)).collect())
            }
            Some(value) => DataValue::Text(self.text(value)?),
            None => DataValue::Text(String::new()),
        };
        let appends = self.source.text[target.end_byte()..].starts_with('+');
        if target.kind() == "subscript" {
            self.forget(name, place);
            return Ok(());
        }
        if appends && let Some(old) = self.variables.get(name, self.findings)? {
            value = match (old.value, value) {
                (DataValue::List(old), DataValue::List(more)) => DataValue::List([old, more].concat()),
                (DataValue::Text(old), DataValue::Text(more)) => DataValue::Text(old + &more),
                (old, DataValue::List(more)) => DataValue::List([vec![Data { value: old, place }], more].concat()),
                (old, _) => old,
            };
        }
        self.variables.set(name, Data { value, place }, self.findings);
        Ok(())
    }

    fn redirected(&mut self, node: Node<'a>) -> ReadOutcome {
        let body = field(node, &["body"]);
        let redirects: Vec<Node> = children(node).into_iter().filter(|part| Some(*part) != body).collect();
        match body {
            Some(body) if body.kind() == "command" => self.command(body, &redirects),
            _ => body.map_or(Ok(()), |body| self.run(body)),
        }
    }

    fn command(&mut self, node: Node<'a>, redirects: &[Node<'a>]) -> ReadOutcome {
        let (mut parts, mut inputs) = (Vec::new(), Vec::new());
        for part in children(node).into_iter().chain(redirects.iter().copied()) {
            match part.kind() {
                "variable_assignment" => {
                    self.exported.extend(field(part, &["name"]).map(|name| self.source.of(name).to_owned()));
                    self.assign(part)?;
                }
                // The grammar takes the arguments after a redirection for more of its files.
                "file_redirect" => parts.extend(part.children_by_field_name("destination", &mut part.walk()).skip(1)),
                "heredoc_redirect" | "herestring_redirect" => inputs.extend(children(part)),
                _ => parts.push(part),
            }
        }
        let words = self.words(&parts)?;
        let whole =
            self.source.text.get(node.start_byte()..redirects.last().unwrap_or(&node).end_byte()).unwrap_or_default();
        match words.first().map(|word| word.text.as_str()) {
            Some("echo" | "printf") if whole.contains("spark-defaults") => {
                for word in &words[1..] {
                    document::read(&Data::text(word.text.replace("\\n", "\n"), word.place), self.findings)?;
                }
            }
            Some("read") => words[1..].iter().for_each(|word| self.forget(&word.text, word.place)),
            Some(name) if self.functions.contains_key(name) => self.call(name, Some(&words[1..]))?,
            Some(first) if submit::continues(&self.open, first) => self.open.extend(words.iter().cloned()),
            _ => {
                self.close()?;
                self.open = words.clone();
            }
        }
        // A here-document is SQL, code or a manifest for some program, unless it is only printed.
        let is_printed = words.len() == 1
            && words[0].text == "cat"
            && !whole.lines().next().is_some_and(|line| line.replace(">&2", "").contains(['>', '|']));
        for input in inputs {
            match input.kind() {
                "heredoc_body" | "string" | "raw_string" => {
                    let data = Data::text(self.text(input)?, self.source.place(input));
                    if is_printed && !data.scalar().is_some_and(|text| text.trim_start().starts_with('{')) {
                        data.pass(self.findings)
                    } else {
                        document::read(&data, self.findings)?
                    }
                }
                _ => self.run(input)?,
            }
        }
        Ok(())
    }

    /// Without arguments, nothing in the text calls the function.
    fn call(&mut self, name: &str, arguments: Option<&[Word]>) -> ReadOutcome {
        // Within its own body the name is a plain command, which ends any recursion.
        let Some((name, (body, _))) = self.functions.remove_entry(name) else { return Ok(()) };
        match arguments {
            Some(arguments) => self.run_with(body, arguments)?,
            None => self.perhaps(&[body])?,
        }
        self.functions.insert(name, (body, true));
        Ok(())
    }

    fn run_with(&mut self, body: Node<'a>, arguments: &[Word]) -> ReadOutcome {
        arguments.iter().for_each(|word| self.findings.pass(&word.text));
        let outer = self.variables.get("@", self.findings)?;
        let list = DataValue::List(arguments.iter().map(|word| Data::text(&word.text, word.place)).collect());
        self.variables.set("@", Data { value: list, place: self.source.place(body) }, self.findings);
        if self.source.of(body).contains("shift") {
            self.variables.remove("@");
        }
        self.run(body)?;
        self.variables.remove("@");
        outer.into_iter().for_each(|outer| self.variables.set("@", outer, self.findings));
        Ok(())
    }

    fn close(&mut self) -> ReadOutcome {
        read_words(&std::mem::take(&mut self.open), self.findings)
    }

    /// What the script leaves in the environment, and options that it gathers for a command elsewhere.
    fn read_variables(self, applications_before: usize) -> ReadOutcome {
        let Self { findings, variables, exported, .. } = self;
        let submits = findings.applications.len() > applications_before;
        for (name, data, was_read) in variables.all() {
            let text = data.scalar().unwrap_or_default();
            let setting = |table: &[(&str, &'static str)]| table.iter().find(|it| it.0 == name).map(|it| it.1);
            // `spark-env.sh` exports all that it sets.
            let is_exported = exported.contains(name)
                || name.starts_with("SPARK_") && !(submits && was_read)
                || name == "DEPLOY_MODE" && !was_read;
            if let Some(setting) = setting(&ENVIRONMENT).filter(|_| is_exported && !text.is_empty()) {
                findings.set_via(name, setting, &text, Made::Environment, data.place)?;
            } else if let Some(setting) = setting(&WORKER) {
                findings.imply_if(Applies::OnStandalone, name, setting, &text, data.place)?;
            } else if was_read && name != "PYSPARK_SUBMIT_ARGS" {
            } else if ["SPARK_JAVA_OPTS", "SPARK_SUBMIT_OPTS"].contains(&name) {
                let properties =
                    text.split_whitespace().filter_map(|option| option.strip_prefix("-D")?.split_once('='));
                properties
                    .into_iter()
                    .try_for_each(|(name, value)| findings.set(name, value, Made::Properties, data.place))?;
            } else if submits || text.contains("-Dspark.") && !mentions::any(&text.replace("-Dspark.", "")) {
                data.pass(findings);
            } else {
                document::read(data, findings)?;
            }
        }
        Ok(())
    }
}
