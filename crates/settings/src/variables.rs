//! The variables of a script or a program, as far as its own text gives their values.

use crate::data::{Data, DataValue};
use crate::findings::{Findings, Place, ReadOutcome};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

const DEPENDS: &str = "is a variable whose value depends on a condition";

struct Variable {
    data: Data,
    was_read: Cell<bool>,
}

#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, Rc<Variable>>);

impl Variables {
    pub fn get(&self, name: &str, findings: &mut Findings) -> ReadOutcome<Option<Data>> {
        let Some(variable) = self.0.get(name) else { return Ok(None) };
        variable.was_read.set(true);
        findings.spend(variable.data.weight(), variable.data.place)?;
        Ok(Some(variable.data.clone()))
    }

    pub fn set(&mut self, name: &str, data: Data, findings: &mut Findings) {
        let old = self.0.insert(name.into(), Rc::new(Variable { data, was_read: Cell::new(false) }));
        old.iter().filter(|old| !old.was_read.get()).for_each(|old| old.data.pass(findings));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// A copy to come back to.
    pub fn save(&self, findings: &mut Findings, place: Place) -> ReadOutcome<Self> {
        findings.spend(self.0.len(), place)?;
        Ok(self.clone())
    }

    /// Each variable, and whether anything has read it.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Data, bool)> {
        self.0.iter().map(|(name, variable)| (name.as_str(), &variable.data, variable.was_read.get()))
    }

    /// Whether `other` has the very same assignment.
    pub fn shares(&self, other: &Self, name: &str) -> bool {
        self.0.get(name).zip(other.0.get(name)).is_some_and(|(a, b)| Rc::ptr_eq(a, b))
    }

    /// After code that may not have run, what it changed is unknown. In a shell, so is what it first set.
    pub fn doubt_changes(&mut self, before: &Self, doubts_new: bool, findings: &mut Findings) {
        for (name, variable) in &mut self.0 {
            let data = match before.0.get(name) {
                Some(old) if Rc::ptr_eq(old, variable) => continue,
                Some(old) => either(name, Some(&old.data), &variable.data, findings),
                None if doubts_new => either(name, None, &variable.data, findings),
                None => continue,
            };
            *variable = Rc::new(Variable { data, was_read: variable.was_read.clone() });
        }
    }
}

/// What two values agree on.
fn either(name: &str, old: Option<&Data>, new: &Data, findings: &mut Findings) -> Data {
    let value = match (old.map(|old| &old.value), &new.value) {
        (Some(old), new) if old == new => new.clone(),
        (Some(DataValue::Map(old)), DataValue::Map(entries)) => {
            let find = |key: &str| old.iter().find(|entry| entry.0 == key).map(|entry| &entry.1);
            let gone = old.iter().filter(|(key, _)| !entries.iter().any(|entry| entry.0 == *key));
            let gone = gone.map(|(key, data)| (key, None, data));
            let all = entries.iter().map(|(key, data)| (key, find(key), data)).chain(gone);
            DataValue::Map(all.map(|(key, old, new)| (key.clone(), either(name, old, new, findings))).collect())
        }
        (Some(DataValue::List(old)), DataValue::List(items)) if items.starts_with(old) => {
            items[old.len()..].iter().for_each(|item| item.pass(findings));
            let more = Data::text(findings.unknowns.add(name, DEPENDS), new.place);
            DataValue::List(old.iter().cloned().chain([more]).collect())
        }
        _ => {
            old.into_iter().chain([new]).for_each(|data| data.pass(findings));
            DataValue::Text(findings.unknowns.add(name, DEPENDS))
        }
    };
    Data { value, place: new.place }
}
