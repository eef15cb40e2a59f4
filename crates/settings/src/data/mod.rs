//! Plain data with its places: what JSON, YAML, the AWS shorthand and a program's literals all become.

pub mod json;
pub mod shorthand;
pub mod yaml;

use crate::findings::{Findings, Place, ReadOutcome};

const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug)]
pub struct Data {
    pub value: DataValue,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataValue {
    Null,
    Text(String),
    /// Only a program's numbers are numbers. A file's stay as they are spelt.
    Int(i64),
    Float(f64),
    List(Vec<Data>),
    Map(Vec<(String, Data)>),
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// A field's name without case or separators, since `executorMemory` is `executor_memory` in Python.
pub fn plain(name: &str) -> String {
    name.replace(['_', '-', ' '], "").to_ascii_lowercase()
}

fn check_depth(depth: usize, place: Place) -> ReadOutcome {
    match depth > MAX_DEPTH {
        true => Err(place.problem(format!(
            "this is nested deeper than the limit of {MAX_DEPTH}. Give only the part that sets Spark's settings"
        ))),
        false => Ok(()),
    }
}

impl Data {
    pub fn text(text: impl Into<String>, place: Place) -> Self {
        Self { value: DataValue::Text(text.into()), place }
    }

    pub fn scalar(&self) -> Option<String> {
        match &self.value {
            DataValue::Text(text) => Some(text.clone()),
            DataValue::Int(number) => Some(number.to_string()),
            DataValue::Float(number) => Some(format!("{number:?}")),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Data] {
        if let DataValue::List(items) = &self.value { items } else { &[] }
    }

    pub fn entries(&self) -> &[(String, Data)] {
        if let DataValue::Map(entries) = &self.value { entries } else { &[] }
    }

    /// The field whose `plain` name this is, unless it is null.
    pub fn get(&self, name: &str) -> Option<&Data> {
        let entry = self.entries().iter().rfind(|(key, _)| plain(key) == name);
        entry.map(|(_, data)| data).filter(|data| data.value != DataValue::Null)
    }

    pub fn get_text(&self, name: &str) -> Option<String> {
        self.get(name)?.scalar()
    }

    /// About the bytes that a copy takes.
    pub fn weight(&self) -> usize {
        let own = if let DataValue::Text(text) = &self.value { text.len() } else { 0 };
        let entries = self.entries().iter().map(|(key, data)| key.len() + data.weight());
        64 + own + self.items().iter().map(Data::weight).chain(entries).sum::<usize>()
    }

    /// Marks it as setting nothing.
    pub fn pass(&self, findings: &mut Findings) {
        if let DataValue::Text(text) = &self.value {
            findings.pass(text);
        }
        self.items().iter().for_each(|item| item.pass(findings));
        for (key, data) in self.entries() {
            findings.pass(key);
            data.pass(findings);
        }
    }
}
