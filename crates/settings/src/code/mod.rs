//! Python, Scala and Java. The program is walked in order with its literals, variables and plain
//! arithmetic worked out. Any other expression is unknown, and nothing is run.

mod arithmetic;
mod calls;
mod expressions;
mod spark;
mod statements;
mod strings;

pub use arithmetic::whole;

use crate::data::Data;
use crate::document;
use crate::findings::{Findings, Found, Made, Place, ReadOutcome, bears};
use crate::syntax::{Grammar, SourceText, field, regex};
use crate::variables::Variables;
use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::Node;

struct Function<'a> {
    name: &'a str,
    source: &'a SourceText,
    node: Node<'a>,
    was_called: bool,
    is_running: bool,
}

/// What lasts from one cell of a notebook to the next.
#[derive(Default)]
pub struct Program<'a> {
    variables: Variables,
    functions: Vec<Function<'a>>,
    /// Whether a Spark session has started, after which only SQL settings can change.
    pub is_running: bool,
    /// The settings that its code has made before a session started, as indexes of the findings.
    at_start: Vec<usize>,
    /// Those made on a `SparkConf` of a running session, which count if a new session starts.
    for_restart: Vec<usize>,
    was_stopped: bool,
    makes_conf: bool,
    /// The conditions around the start of its first session.
    session_branches: Option<Vec<usize>>,
}

/// A walk through one source.
struct SourceWalk<'a, 'w> {
    program: &'w mut Program<'a>,
    findings: &'w mut Findings,
    source: &'a SourceText,
    /// What the function being walked returns, at each of its exits.
    returned: Vec<Data>,
    depth: usize,
}

impl<'a> Program<'a> {
    pub fn new(is_running: bool) -> Self {
        Self { is_running, ..Self::default() }
    }

    pub fn run(&mut self, source: &'a SourceText, findings: &mut Findings) -> ReadOutcome {
        source.check()?;
        source.comments().for_each(|comment| findings.pass(comment));
        self.makes_conf |= ["SparkConf", "getConf", "._conf"].iter().any(|name| source.text.contains(name));
        let definitions = source.nodes().map(|(node, _)| node).filter(|node| statements::is_function(*node));
        for node in definitions {
            let name = field(node, &["name"]).map_or("", |name| source.of(name));
            self.functions.push(Function { name, source, node, was_called: false, is_running: false });
        }
        SourceWalk { program: self, findings, source, returned: Vec::new(), depth: 0 }.evaluate(source.root()).map(drop)
    }

    /// Reads the functions that nothing here calls, and the values that nothing here uses.
    pub fn finish(mut self, findings: &mut Findings) -> ReadOutcome {
        let is_called = |function: &Function, all: &[Function]| {
            let call = format!("{}(", function.name);
            all.iter().any(|other| other.node != function.node && other.source.of(other.node).contains(&call))
        };
        // Callers go first, since they give the others their arguments.
        let mut order: Vec<usize> = (0..self.functions.len()).collect();
        if order.len() < 200 {
            order.sort_by_cached_key(|index| is_called(&self.functions[*index], &self.functions));
        }
        for index in order {
            let Function { source, was_called, .. } = self.functions[index];
            if !was_called {
                (self.is_running, self.was_stopped) = (self.is_running && self.at_start.is_empty(), false);
                let (was_running, group) = (self.is_running, findings.new_id());
                let outer = std::mem::replace(&mut findings.scope.group, group);
                let mut walk = SourceWalk { program: &mut self, findings, source, returned: Vec::new(), depth: 0 };
                let returned = walk.enter(index, None)?;
                document::read(&returned, findings)?;
                (findings.scope.group, self.is_running) = (outer, was_running);
            }
        }
        let around = self.session_branches.unwrap_or_default();
        let is_within = |found: &Found| {
            found.made < Made::Program || !bears(&found.name) || found.scope.branches.starts_with(&around)
        };
        if findings.found.iter().all(is_within) {
            findings.found.iter_mut().for_each(|found| found.scope.branches.retain(|branch| !around.contains(branch)));
        }
        read_unused(&self.variables, &Variables::default(), findings)
    }
}

/// A value that nothing here uses is there for another file to import.
fn read_unused(variables: &Variables, outer: &Variables, findings: &mut Findings) -> ReadOutcome {
    let mut unused: Vec<_> =
        variables.all().filter(|(name, _, was_read)| !was_read && !variables.shares(outer, name)).collect();
    unused.sort_by_key(|(_, data, _)| data.place);
    unused.into_iter().try_for_each(|(name, data, _)| document::walk(name, data, findings))
}

/// Parses code, or a piece of it as people paste it from an editor or a prompt.
pub fn parse(text: &str, language: Grammar, start: Place) -> ReadOutcome<SourceText> {
    static PROMPT: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?m)^(?:>>> |\.\.\. |scala> | {5}\| |In \[[0-9]*\]: )|^[ \t]*(?:\.\.\.|…)[ \t]*$"));
    static LOOSE_CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^[ \t]*\.([a-zA-Z])"));
    static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)[ \t]*\\[ \t]*(#.*)?$"));
    static FIRST_CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"\A(\s*)\."));
    static LOOSE_END: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)\\[ \t]+$"));
    let source = SourceText::parse(text.into(), language, start)?;
    if source.is_valid() {
        return Ok(source);
    }
    let text = PROMPT.replace_all(text, "");
    let text = LOOSE_END.replace_all(&text, "\\");
    let chained = FIRST_CALL.replace(text.trim_end().trim_end_matches('\\'), "${1}builder.").into_owned();
    let apart = LOOSE_CALL.replace_all(&CONTINUATION.replace_all(&text, " $1"), "builder.$1").into_owned();
    for mended in [chained, apart] {
        let mended = SourceText::parse(mended, language, start)?;
        if mended.is_valid() {
            return Ok(mended);
        }
    }
    Ok(source)
}

fn read(source: &SourceText, is_python: bool, findings: &mut Findings) -> ReadOutcome {
    let first = findings.found.len();
    let mut program = Program::default();
    program.run(source, findings)?;
    program.finish(findings)?;
    // A DAG is Python too, but the job that it starts may not be.
    match findings.found[first..].iter().find(|found| found.made >= Made::Program) {
        Some(found) if is_python => findings.imply("a PySpark program", "cluster.language", "python", found.place),
        _ => Ok(()),
    }
}

pub fn read_program(text: &str, language: Grammar, findings: &mut Findings) -> ReadOutcome {
    read(&parse(text, language, findings.start)?, language == Grammar::Python, findings)
}

/// Code in whichever language it is valid in.
pub fn read_snippet(text: &str, findings: &mut Findings) -> ReadOutcome {
    static JVM: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^[ \t]*(?:val |var |//|import org\.)|new Spark"));
    static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| regex(r"\A\s*[a-z_]+ ?=[^(\n]*,[ \t]*(?:\n|\z)"));
    // Lines from the middle of an operator's call.
    let text = &if ARGUMENTS.is_match(text) { format!("call({text}\n)") } else { text.into() };
    let mut languages = [Grammar::Python, Grammar::Scala, Grammar::Java];
    languages.rotate_left(usize::from(JVM.is_match(text)));
    for language in languages {
        let source = parse(text, language, findings.start)?;
        if source.is_valid() {
            return read(&source, language == Grammar::Python && text.contains("pyspark"), findings);
        }
    }
    parse(text, languages[0], findings.start)?.check()?;
    Err(findings
        .start
        .other_form("this is not valid Python, Scala or Java code. Look for a quote or a bracket that is not closed"))
}
