//! Spark's own API: the builder, `SparkConf`, the session's `conf`, and the start and end of a session.

use super::SourceWalk;
use super::calls::Call;
use super::expressions::as_entries;
use crate::data::{Data, DataValue};
use crate::findings::{Made, ReadOutcome, bears, is_name};
use crate::unknown::has_unknown;
use crate::{document, mentions, sql};

impl<'a> SourceWalk<'a, '_> {
    /// Whether the call is one of Spark's, and so has been read.
    pub(super) fn spark_call(&mut self, call: &Call<'a>) -> ReadOutcome<bool> {
        let owner = call.receiver.as_ref().map_or("", |(owner, _)| self.source.of(*owner)).trim_end_matches("()");
        let lower = owner.to_ascii_lowercase();
        let is_sparks =
            ["spark", "builder", "conf"].iter().any(|word| lower.contains(word)) && !lower.contains("hadoopconf");
        let of_session = lower.ends_with(".conf") && !["self.conf", "this.conf"].contains(&owner)
            || call.name == "setConf" && !lower.contains("launcher");
        let arguments = &call.arguments;
        let key = arguments.get(0, "key").and_then(Data::scalar);
        let names_setting =
            key.as_ref().is_some_and(|key| is_name(key) || has_unknown(key) && (is_sparks || call.name == "config"));
        let place = arguments.values.first().map_or(self.source.place(call.node), |first| first.place);
        let first = self.findings.found.len();
        let made = if of_session || self.program.is_running { Made::Session } else { Made::Program };
        match (call.name, key, arguments.get(1, "value")) {
            (
                "config" | "set" | "setConf" | "setIfMissing" | "setSystemProperty" | "setProperty",
                Some(key),
                Some(value),
            ) if names_setting => {
                let made = if call.name == "setIfMissing" || call.name.ends_with("Property") {
                    Made::Environment
                } else {
                    made
                };
                document::set(&key, value, made, self.findings)?;
            }
            ("config" | "setAll", _, None) if call.receiver.is_some() && (is_sparks || call.name == "setAll") => {
                for data in arguments.values.iter().chain(arguments.named.iter().map(|entry| &entry.1)) {
                    // A `SparkConf` that this text makes is read where it is filled.
                    let is_conf = matches!(data.value, DataValue::Text(_))
                        && call.name == "config"
                        && arguments.get(1, "map").is_none();
                    if !(is_conf && self.program.makes_conf) {
                        as_entries(data.clone())
                            .iter()
                            .try_for_each(|(name, value)| document::set(name, value, made, self.findings))?;
                    }
                }
            }
            ("master" | "setMaster", Some(master), None) if call.receiver.is_some() => {
                self.findings.set_via(call.name, "spark.master", &master, made, place)?;
            }
            // Of two `SparkConf` objects, the later need not be the one that is used.
            ("SparkConf", None, _) => {
                self.findings.scope.group = self.findings.new_id();
                return Ok(false);
            }
            ("unset", Some(key), None) if is_name(&key) => self.findings.reset(&key, place)?,
            ("sql", Some(query), _) => {
                if mentions::any(&query)
                    || query.trim_start().get(..10).is_some_and(|it| it.eq_ignore_ascii_case("set spark."))
                {
                    self.findings.within(place, |findings| sql::read(&query, findings))?;
                }
                return Ok(true);
            }
            ("getOrCreate" | "SparkContext" | "JavaSparkContext", master, _) => {
                let master = arguments.get(9, "master").and_then(Data::scalar).or(master.filter(|it| !has_unknown(it)));
                if let Some(master) = master.filter(|_| call.name != "getOrCreate") {
                    self.findings.set_via(call.name, "spark.master", &master, made, place)?;
                }
                self.start_session();
                return Ok(true);
            }
            ("stop", None, _) if is_sparks || owner == "sc" || lower.contains("session") => {
                (self.program.is_running, self.program.was_stopped) = (false, true);
                return Ok(true);
            }
            _ => return Ok(false),
        }
        self.note_settings(first, of_session).map(|()| true)
    }

    fn start_session(&mut self) {
        if std::mem::take(&mut self.program.was_stopped) {
            for index in self.program.for_restart.drain(..) {
                self.findings.found[index].made = Made::Program;
            }
        }
        // A condition around the whole session decides whether the job runs, and not how.
        let around = &self.findings.scope.branches;
        if !self.program.is_running && self.program.session_branches.is_none() {
            self.program.session_branches = Some(around.clone());
        }
        self.program.is_running = true;
    }

    /// Keeps track of when the settings from `first` on were made.
    fn note_settings(&mut self, first: usize, of_session: bool) -> ReadOutcome {
        for index in first..self.findings.found.len() {
            let found = &self.findings.found;
            let (new, program) = (&found[index], &mut *self.program);
            let differs =
                |old: &&usize| found[**old].name == new.name && found[**old].value != new.value && bears(&new.name);
            if let Some(old) =
                program.at_start.iter().find(differs).filter(|_| program.was_stopped && new.made == Made::Program)
            {
                return Err(new.place.problem(format!(
                    "this starts a second application, with another {} than that on {}. Keep only the one to simulate",
                    new.name, found[*old].place
                )));
            }
            match new.made {
                Made::Program if !program.was_stopped => program.at_start.push(index),
                Made::Session if !of_session => program.for_restart.push(index),
                _ => {}
            }
            if self.is_python() && self.findings.found[index].via.is_empty() {
                self.findings.found[index].via = "Python".into();
            }
        }
        Ok(())
    }
}
