//! What the readers gather.

use crate::unknown::{Unknowns, has_unknown, is_unknown};
use crate::{Applies, mentions};
use shufflesim_model::units::quote;
use shufflesim_model::{conf, limits};

/// Text within text, as a script in a string of a notebook's cell.
const MAX_NESTING: usize = 12;
/// Bytes that variables, loops, calls and YAML's aliases may copy in all.
const MAX_WORK: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// A notebook's, from 1.
    pub cell: Option<usize>,
    pub line: usize,
}

impl Place {
    pub fn below(self, lines: usize) -> Self {
        Self { line: self.line + lines, ..self }
    }

    /// What follows a file's name.
    pub fn suffix(self) -> String {
        self.cell.map_or(format!(":{}", self.line), |_| format!(", {self}"))
    }

    pub fn problem(self, message: impl Into<String>) -> SettingsProblem {
        SettingsProblem { place: self, message: message.into(), is_of_form: false }
    }

    /// The text is not in the form that its reader knows, so another reader may try it.
    pub fn other_form(self, message: impl Into<String>) -> SettingsProblem {
        SettingsProblem { is_of_form: true, ..self.problem(message) }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.cell.map_or(Ok(()), |cell| write!(f, "cell {cell}, "))?;
        write!(f, "line {}", self.line)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SettingsProblem {
    pub place: Place,
    pub message: String,
    /// Whether the reader did not understand the text, rather than understand and refuse it.
    pub is_of_form: bool,
}

pub type ReadOutcome<T = ()> = Result<T, SettingsProblem>;

/// How a setting was made, in Spark's order of precedence from the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Made {
    /// It follows from the platform or the kind of file.
    Implied,
    Environment,
    Properties,
    Conf,
    Flag,
    /// In the program, before its session starts.
    Program,
    Session,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub name: String,
    pub value: String,
    pub made: Made,
    pub place: Place,
    /// The flag or field that gave it, if that is not its name.
    pub via: String,
    pub applies: Applies,
    pub scope: Scope,
}

/// What a setting stands in.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub application: Option<usize>,
    /// A function or a map. Those of two groups are in no order, so neither overrides the other.
    pub group: usize,
    /// The conditions around it, from the outermost.
    pub branches: Vec<usize>,
}

pub struct Findings {
    pub found: Vec<Found>,
    pub warnings: Vec<SettingsProblem>,
    /// What each is called, and where it starts.
    pub applications: Vec<(String, Place)>,
    /// Files of settings that the text names.
    pub files: Vec<(String, Place)>,
    /// One entry for each mention of a setting that a reader understood.
    pub understood: Vec<String>,
    pub unknowns: Unknowns,
    pub overridden: Vec<String>,
    pub scope: Scope,
    /// Where the text that is being read begins.
    pub start: Place,
    nesting: usize,
    work: usize,
    ids: usize,
}

pub fn current_name(name: &str) -> &str {
    conf::find(name).map_or(name, |setting| setting.name)
}

/// What `--conf` calls it.
pub fn key_of(name: &str) -> &str {
    if name == "spark.master" { "cluster.manager" } else { name }
}

/// Whether the simulation depends on it.
pub fn bears(name: &str) -> bool {
    name == "spark.master" || name.starts_with("cluster.") || conf::find(name).is_some_and(|it| it.modelled)
}

/// Whether the text is shaped like a setting's name, misspelt or not.
pub fn is_name(text: &str) -> bool {
    text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("spark."))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c) || is_unknown(c))
}

impl Findings {
    pub fn new(overridden: &[&str]) -> Self {
        let name = |name: &&str| if *name == "cluster.manager" { "spark.master" } else { current_name(name) }.into();
        Self {
            found: Vec::new(),
            warnings: Vec::new(),
            applications: Vec::new(),
            files: Vec::new(),
            understood: Vec::new(),
            unknowns: Unknowns::default(),
            overridden: overridden.iter().map(name).collect(),
            scope: Scope::default(),
            start: Place { cell: None, line: 1 },
            nesting: 0,
            work: 0,
            ids: 0,
        }
    }

    /// A setting that the text names. Names that are not Spark's are passed over.
    pub fn set(&mut self, name: &str, value: &str, made: Made, place: Place) -> ReadOutcome {
        if let Some(why) = self.unknowns.why(name) {
            let start = name.split(is_unknown).next().unwrap_or_default();
            let end = name.rsplit(is_unknown).next().unwrap_or_default();
            return match conf::settings().any(|it| it.name.starts_with(start) && it.name.ends_with(end)) {
                true => Err(place.problem(format!("cannot tell what is set here: {why}. Write the setting out"))),
                false => Ok(()),
            };
        }
        self.pass(name);
        self.pass(value);
        if is_name(name) { self.set_via("", name, value, made, place) } else { Ok(()) }
    }

    /// A setting that a flag or a field of another name gives.
    pub fn set_via(&mut self, via: &str, name: &str, value: &str, made: Made, place: Place) -> ReadOutcome {
        if self.found.len() >= limits::SETTINGS {
            return Err(place.problem(format!(
                "there are more settings than the limit of {}. Give only those of the job to simulate",
                limits::SETTINGS
            )));
        }
        // Databricks' auto-optimized shuffle, whose rule is not published.
        if name == "spark.sql.shuffle.partitions" && value.trim() == "auto" {
            self.warn(place, "with `auto` Databricks chooses the number of shuffle partitions, which is not simulated, so the job keeps its own. Give a number to try another");
            return Ok(());
        }
        let (value, scope) = (self.unknowns.in_value(value.trim()), self.scope.clone());
        self.found.push(Found {
            name: name.into(),
            value,
            made,
            place,
            via: via.into(),
            applies: Applies::Always,
            scope,
        });
        Ok(())
    }

    pub fn imply(&mut self, via: &str, name: &str, value: &str, place: Place) -> ReadOutcome {
        self.set_via(via, name, value, Made::Implied, place)
    }

    pub fn imply_if(&mut self, applies: Applies, via: &str, name: &str, value: &str, place: Place) -> ReadOutcome {
        self.imply(via, name, value, place)?;
        self.found.last_mut().into_iter().for_each(|found| found.applies = applies);
        Ok(())
    }

    /// The language of the application's main file.
    pub fn imply_language(&mut self, file: &str, place: Place) -> ReadOutcome {
        match file.rsplit_once('.') {
            Some((_, "py")) => self.imply("a .py file", "cluster.language", "python", place),
            Some((_, "jar")) => self.imply("a .jar file", "cluster.language", "jvm", place),
            _ => Ok(()),
        }
    }

    /// Takes back what the session has set, as `RESET` does.
    pub fn reset(&mut self, name: &str, place: Place) -> ReadOutcome {
        self.pass(name);
        for found in self.found.iter_mut().filter(|found| found.made == Made::Session && found.name == name) {
            (found.made, found.value) = (Made::Implied, "default".into());
        }
        if bears(name) && name.starts_with("spark.sql.") { self.imply("reset", name, "default", place) } else { Ok(()) }
    }

    /// Text that sets nothing, such as a comment, whatever it mentions.
    pub fn pass(&mut self, text: &str) {
        self.understood.extend(mentions::all(text).map(|(_, name)| name.to_owned()));
    }

    pub fn warn(&mut self, place: Place, message: impl Into<String>) {
        self.warnings.push(place.problem(message));
    }

    /// The error for something that may hold any settings, if any of it is unknown.
    pub fn require_known(&self, what: &str, text: &str, place: Place) -> ReadOutcome {
        let why = self.unknowns.why(text).unwrap_or_else(|| format!("{} is no list of settings", quote(text)));
        match has_unknown(text) || !text.trim().is_empty() {
            true => Err(place.problem(format!("cannot read {what}: {why}. Write out what it holds, or remove it"))),
            false => Ok(()),
        }
    }

    pub fn new_id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    pub fn spend(&mut self, bytes: usize, place: Place) -> ReadOutcome {
        self.work += bytes;
        match self.work > MAX_WORK {
            true => Err(place.problem(format!(
                "this text expands past the limit of {} MiB. Give only the part that sets Spark's settings",
                MAX_WORK >> 20
            ))),
            false => Ok(()),
        }
    }

    /// Reads the settings of one application. A condition around all of it leaves none of them in doubt.
    pub fn application(
        &mut self,
        name: &str,
        place: Place,
        read: impl FnOnce(&mut Self) -> ReadOutcome,
    ) -> ReadOutcome {
        if self.scope.application.is_some() {
            return read(self);
        }
        self.applications.push((name.into(), place));
        let scope = Scope { application: Some(self.applications.len() - 1), ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, scope);
        let outcome = read(self);
        self.scope = outer;
        outcome
    }

    /// Reads a text that begins at `start` of this one.
    pub fn within(&mut self, start: Place, read: impl FnOnce(&mut Self) -> ReadOutcome) -> ReadOutcome {
        if self.nesting >= MAX_NESTING {
            return Err(start.problem(format!(
                "text is nested deeper than the limit of {MAX_NESTING}. Give only the part that sets Spark's settings"
            )));
        }
        let outer = std::mem::replace(&mut self.start, start);
        self.nesting += 1;
        let outcome = read(self);
        self.nesting -= 1;
        self.start = outer;
        outcome
    }

    /// Runs a reader, and keeps what it finds only if it understood every mention of a setting in `text`.
    pub fn attempt(&mut self, text: &str, read: impl FnOnce(&mut Self) -> ReadOutcome) -> ReadOutcome {
        let (found, warnings, files) = (self.found.len(), self.warnings.len(), self.files.len());
        let (applications, understood, scope) = (self.applications.len(), self.understood.len(), self.scope.clone());
        let outcome = read(self).and_then(|()| mentions::check(text, self, understood, found));
        if outcome.is_err() {
            self.found.truncate(found);
            self.warnings.truncate(warnings);
            self.files.truncate(files);
            self.applications.truncate(applications);
            self.understood.truncate(understood);
            self.scope = scope;
        }
        outcome
    }
}
