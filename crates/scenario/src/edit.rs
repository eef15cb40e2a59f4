//! Changes to a job, by key. A change reads anew only the source, step or section that it names.

use super::field::{Holds, suggestion};
use super::given::{self, Given, fields_of, path_in, saved};
use super::path::{self, check_setting_name, is_within};
use super::problem::Problem;
use super::steps::{InputNames, check_jobs};
use super::tree::TreeNode;
use crate::conf::{self, Entry};
use crate::layout::Layout;
use crate::secrets::redact;
use crate::units::{MIB, quote};
use shufflesim_model::application::*;
use std::collections::BTreeMap;

/// The value that takes a key out, so that its default applies.
pub const DEFAULT: &str = "default";
/// The variant that is the scenario itself, unless a `[[variant]]` has this name.
pub const BASE: &str = "base";
const INSTANCES: &str = "spark.executor.instances";
const HEAP_SHARE: Holds = Holds::Number(0.01, 1.0);

/// A section, a key in it, and the new value as text.
pub type Edit<'a> = (Section, &'a str, &'a str);

fn edited(section: Section, mut node: TreeNode, mut edits: Vec<Edit>) -> Result<TreeNode, Problem> {
    // A step's keys depend on its op, and which keys stay on the distribution.
    edits.sort_by_key(|(_, key, _)| !["op", "keys.distribution"].contains(key));
    for (_, key, text) in edits {
        let path = path_in(section, &node, key)?;
        let value = match path.holds {
            Holds::Text if ["name", "description"].contains(&key) => Some(TreeNode::scalar(&redact(text))),
            _ if text.trim() == DEFAULT => None,
            Holds::Text => Some(TreeNode::scalar(&redact(text))),
            _ => Some(TreeNode::typed(text)),
        };
        if let Some(value) = &value {
            path.holds.check(key, value)?;
        }
        path.set(&mut node, value);
    }
    Ok(node)
}

impl Given {
    /// Gives the name of the variant that was applied, if one was. See `Scenario::with`.
    pub fn apply<'a>(&mut self, changes: &[(&str, &'a str)]) -> Result<Option<&'a str>, Problem> {
        let last = |wanted: &str| changes.iter().rfind(|(key, _)| *key == wanted).map(|(_, value)| *value);
        let is_named = |name: &&str| self.job.study.variants.iter().any(|variant| variant.name == *name);
        let variant = last("variant").filter(|name| ![DEFAULT, BASE].contains(name) || is_named(name));
        variant.map(|name| self.apply_variant(name)).transpose()?;
        let (paths, settings): (Vec<_>, Vec<_>) = (changes.iter().copied())
            .filter(|(key, _)| !["variant", "heap_share"].contains(key))
            .partition(|(key, _)| path::is_path(key));
        let located = paths.iter().map(|&(path, text)| self.locate(path).map(|(section, key)| (section, key, text)));
        let edits: Vec<Edit> = located.collect::<Result<_, _>>()?;
        let is_managed = self.job.cluster.has_sized_workers() || edits.iter().any(|edit| edit.0 == Section::Cluster);
        let before = is_managed.then(|| self.job.clone());
        self.edit(&edits)?;
        self.close_ranges(&edits);
        self.set_settings(&settings)?;
        if let Some(before) = before {
            let is_given =
                |key: &str| changes.iter().any(|it| given::current_name(it.0) == key && it.1.trim() != DEFAULT);
            self.job.follow_cluster(&before, &is_given)?;
        }
        last("heap_share").map(|share| self.split_container(share)).transpose()?;
        Ok(variant)
    }

    fn apply_variant(&mut self, name: &str) -> Result<(), Problem> {
        let variants = self.job.study.variants.clone();
        let variant = variants.iter().find(|variant| variant.name == name).ok_or_else(|| {
            let advice = suggestion(name, variants.iter().map(|variant| variant.name.as_str()));
            let advice = advice.unwrap_or_else(|| ". Add a [[variant]] with that name".into());
            format!("there is no variant {}{advice}", quote(name))
        })?;
        self.job.study.unknowns.retain(|unknown| !matches!(unknown.input, UnknownInput::Variant(_)));
        if let Some(steps) = &variant.steps {
            let before = self.job.clone();
            self.job.steps = steps.clone();
            self.check_whole()?;
            self.find_unknowns_again(&before);
        }
        self.apply(&Vec::from_iter(variant.changes.iter().map(|(key, text)| (key.as_str(), text.as_str())))).map(drop)
    }

    /// Each unknown of a step goes to the step that now has its key, and loses its range if none has.
    fn find_unknowns_again(&mut self, before: &Application) {
        let again = |unknown: &Unknown| {
            let key = given::key_of(before, &unknown.input);
            match unknown.input {
                UnknownInput::Value(Section::Step(_), _) => match self.input(&key) {
                    Ok(input) => Unknown { input, ..unknown.clone() },
                    Err(_) => Unknown { input: UnknownInput::Other(key), low: None, high: None, ..unknown.clone() },
                },
                _ => unknown.clone(),
            }
        };
        self.job.study.unknowns = before.study.unknowns.iter().map(again).collect();
    }

    /// Checks a section's table, and takes its values.
    pub fn replace(&mut self, section: Section, node: &TreeNode) -> Result<(), Problem> {
        let table = fields_of(section, node);
        match section {
            Section::Top | Section::Profile => {}
            Section::Step(_) => super::format::ANY_STEP.check("step", node)?,
            _ => table.check(given::title(section))?,
        }
        self.put(section, &table)
    }

    pub fn check_whole(&mut self) -> Result<(), Problem> {
        self.names = InputNames::of_job(&self.job.sources, &self.job.steps)?.into();
        let growth = saved(&self.job, Section::Growth).to_node();
        self.put(Section::Growth, &fields_of(Section::Growth, &growth))?;
        check_jobs(&self.job.steps, self.job.cluster.language, |_, _| None)
    }

    pub fn edit(&mut self, edits: &[Edit]) -> Result<(), Problem> {
        let mut sections: BTreeMap<Section, Vec<Edit>> = BTreeMap::new();
        edits.iter().for_each(|&edit| sections.entry(edit.0).or_default().push(edit));
        for (section, edits) in sections {
            let touches = |keys: &[&str]| edits.iter().any(|edit| keys.iter().any(|key| is_within(edit.1, key)));
            let is_renamed = section != Section::Top && touches(&["name"]);
            if is_renamed
                && matches!(section, Section::Source(_))
                && self.job.study.variants.iter().any(|it| it.steps.is_some())
            {
                return Err("a variant's steps may read this source by its name. Rename it in the file"
                    .to_owned()
                    .into());
            }
            let before = touches(&["op"]).then(|| self.job.clone());
            let node = edited(section, saved(&self.job, section).to_node(), edits)?;
            self.replace(section, &node)?;
            if is_renamed {
                self.names = InputNames::of_job(&self.job.sources, &self.job.steps)?.into();
            }
            before.inspect(|before| self.find_unknowns_again(before));
        }
        // Only these keys bear on what other sections may hold.
        let links = ["name", "table", "language", "op", "input", "with", "after", "wait", "repeat", "repeat_jobs"];
        if edits.iter().any(|edit| links.iter().any(|key| is_within(edit.1, key))) {
            self.check_whole()?;
        }
        Ok(())
    }

    /// A value that is given has no range any more.
    fn close_ranges(&mut self, edits: &[Edit]) {
        let is_given = |unknown: &Unknown| match &unknown.input {
            UnknownInput::Value(section, key) if unknown.is_bounded() => {
                edits.iter().any(|edit| edit.0 == *section && is_within(key, edit.1))
            }
            _ => false,
        };
        if !edits.is_empty() && self.job.study.unknowns.iter().any(is_given) {
            let closed = self.job.study.unknowns.iter_mut().filter(|unknown| is_given(unknown));
            closed.for_each(|unknown| (unknown.low, unknown.high) = (None, None));
        }
    }

    fn set_settings(&mut self, changes: &[(&str, &str)]) -> Result<(), String> {
        let (job, mut layer) = (&mut self.job, Vec::<Entry>::new());
        for &(name, text) in changes {
            check_setting_name(name)?;
            if text.trim() == DEFAULT && conf::find(name).is_some() {
                layer.retain(|entry| entry.name != name);
                job.conf.unset(name);
            } else {
                layer.push(Entry::new(name, text)?);
            }
        }
        // A standalone master reads only this, so the count of executors no longer stands in for it.
        let sets = |name: &str| layer.iter().any(|entry| entry.name == name);
        if job.cluster.manager == Manager::Standalone && sets("spark.cores.max") && !sets(INSTANCES) {
            job.conf.unset(INSTANCES);
        }
        // A value that is given is no longer one that import worked out.
        job.study.submitted.retain(|(name, had)| had == IN_CODE || layer.iter().all(|it| it.current_name() != name));
        job.conf.overlay(layer);
        Ok(())
    }

    fn split_container(&mut self, share: &str) -> Result<(), Problem> {
        HEAP_SHARE.check("heap_share", &TreeNode::scalar(share))?;
        let layout = Layout::unchecked(&self.job);
        if !matches!(self.job.cluster.manager, Manager::Yarn | Manager::Kubernetes) {
            return Err("heap_share splits a container, and only yarn and kubernetes have them. Set spark.executor.memory instead".to_owned().into());
        }
        let total_mib = (layout.jvm.heap_bytes + layout.overhead_bytes) / MIB;
        let heap_mib = (total_mib as f64 * HEAP_SHARE.number(share).unwrap_or(1.0)).round() as u64;
        let [heap, overhead] = [heap_mib, total_mib - heap_mib].map(|mib| format!("{mib}m"));
        Ok(self.set_settings(&[("spark.executor.memory", &heap), ("spark.executor.memoryOverhead", &overhead)])?)
    }
}
