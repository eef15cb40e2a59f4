//! Changing a scenario by key, and reading a key's value.

use super::field::{Holds, suggestion};
use super::machines::constants;
use super::path::{self, KeyPath};
use super::problem::Problem;
use super::tree::TreeNode;
use super::{InputError, Scenario};
use crate::conf::{self, Entry, Known};
use crate::layout::Layout;
use crate::secrets::{redact, redact_value};
use crate::units::{MIB, format_size, quote};

/// The value that takes a key out, so that its default applies.
pub const DEFAULT: &str = "default";
/// The variant that is the scenario itself, unless a `[[variant]]` has this name.
pub const BASE: &str = "base";
const INSTANCES: &str = "spark.executor.instances";
const HEAP_SHARE: Holds = Holds::Number(0.01, 1.0);

fn is_within(key: &str, path: &str) -> bool {
    key.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn problem(message: String) -> Problem {
    Problem { span: None, message }
}

/// Fails unless the name can be a setting's: Spark's own, or one that looks like a vendor's.
pub(super) fn check_setting_name(name: &str) -> Result<(), String> {
    match conf::classify(name) {
        Known::NearMiss(_) => Entry::new(name, "").map(drop),
        Known::Unknown => path::stray(name).map_or(Ok(()), Err),
        _ => Ok(()),
    }
}

impl Scenario {
    /// A copy with some values changed. A key is a Spark setting or a path such as
    /// `source.orders.rows`, `source.orders.keys.hot.0`, `step.1.salt` or `cluster.nodes`.
    /// The value `default` takes a key out.
    ///
    /// Two keys are special. `variant` applies that variant before the other changes, and
    /// `heap_share` then splits the executor's heap and overhead anew. The variant `base` is the
    /// scenario itself, unless it has a variant of that name.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(&self, changes: &[(K, V)]) -> Result<Self, InputError> {
        let changes: Vec<_> = changes.iter().map(|(k, v)| (k.as_ref().trim(), v.as_ref())).collect();
        let mut changed = self.clone();
        changed.apply(&changes).map_err(|mut problem| {
            let shown = |(key, value): &(&str, &str)| quote(&format!("{key}={}", redact_value(key, value)));
            let shown: Vec<_> = changes.iter().map(shown).collect();
            match (&problem.span, shown.as_slice()) {
                (None, [one]) => return InputError(format!("{one}: {}", problem.message)),
                (None, _) => return InputError(problem.message),
                (Some(_), _) => problem.message = format!("with {}: {}", shown.join(", "), problem.message),
            }
            problem.report(&self.file.text, &self.file.origin)
        })?;
        Ok(changed)
    }

    /// A copy with one more item at the end of a list, such as `growth.fixed`.
    pub fn with_added(&self, list: &str, item: &str) -> Result<Self, InputError> {
        let items = KeyPath::resolve(&self.root, list).ok().and_then(|path| path.get(&self.root)).map(TreeNode::items);
        self.with(&[(format!("{list}.{}", items.map_or(0, <[_]>::len)), item)])
    }

    /// The `[[variant]]` of that name.
    pub fn variant(&self, name: &str) -> Result<Self, InputError> {
        self.with(&[("variant", name)])
    }

    /// A copy without the assumptions and the other readings of a path that is now measured.
    pub fn settled(&self, path: &str) -> Result<Self, InputError> {
        let within = |key: &str| is_within(key, path);
        let readings = self.study.variants.iter().map(|v| v.reading && v.changes.iter().any(|(key, _)| within(key)));
        let assumed = self.study.assumed.iter().map(|assumption| within(&assumption.key));
        let mut settled = self.clone();
        for (section, stale) in [("variant", readings.collect::<Vec<_>>()), ("assumed", assumed.collect())] {
            if stale.contains(&true) {
                let mut stale = stale.into_iter();
                settled.root.slot(section).items_mut().retain(|_| stale.next() == Some(false));
            }
        }
        settled.read_again().map_err(|problem| problem.report(&self.file.text, &self.file.origin))?;
        Ok(settled)
    }

    pub(super) fn apply(&mut self, changes: &[(&str, &str)]) -> Result<(), Problem> {
        let last = |wanted: &str| changes.iter().rfind(|(key, _)| *key == wanted).map(|(_, value)| *value);
        if let Some(name) = last("variant").filter(|name| ![DEFAULT, BASE].contains(name) || self.has_variant(name)) {
            self.apply_variant(name)?;
        }
        let (paths, settings): (Vec<_>, Vec<_>) = (changes.iter().copied())
            .filter(|(key, _)| !["variant", "heap_share"].contains(key))
            .partition(|(key, _)| path::is_path(key));
        self.set_paths(&paths)?;
        self.set_settings(&settings).map_err(problem)?;
        last("heap_share").map_or(Ok(()), |share| self.split_container(share))
    }

    pub fn has_variant(&self, name: &str) -> bool {
        self.study.variants.iter().any(|variant| variant.name == name)
    }

    fn apply_variant(&mut self, name: &str) -> Result<(), Problem> {
        let names = self.study.variants.iter().map(|variant| variant.name.as_str());
        let index = names.clone().position(|other| other == name).ok_or_else(|| {
            let advice = suggestion(name, names).unwrap_or_else(|| ". Add a [[variant]] with that name".into());
            problem(format!("there is no variant {}{advice}", quote(name)))
        })?;
        if let Some(steps) = self.root.list("variant")[index].get("step").cloned() {
            *self.root.slot("step") = TreeNode { span: None, ..steps };
            self.read_again()?;
        }
        let own = self.study.variants[index].changes.clone();
        self.apply(&own.iter().map(|(k, v)| (k.as_str(), v.as_str())).collect::<Vec<_>>())?;
        self.applied_variant = Some(name.into());
        Ok(())
    }

    fn set_paths(&mut self, changes: &[(&str, &str)]) -> Result<(), Problem> {
        // A step's keys depend on its op, and which keys stay on the distribution.
        let decides = |key: &str| key.ends_with(".op") || key.ends_with(".distribution");
        let (first, then): (Vec<_>, Vec<_>) = changes.iter().partition(|(key, _)| decides(key));
        for &(key, text) in first.into_iter().chain(then) {
            let path = KeyPath::resolve(&self.root, key).map_err(problem)?;
            let value = match path.holds {
                Holds::Text if key.ends_with("name") || key == "description" => Some(TreeNode::scalar(&redact(text))),
                _ if text.trim() == DEFAULT => None,
                Holds::Text => Some(TreeNode::scalar(&redact(text))),
                _ => Some(TreeNode::typed(text)),
            };
            if let Some(value) = &value {
                path.holds.check(key, value)?;
            }
            path.set(&mut self.root, value);
            self.close_ranges(key);
        }
        if changes.is_empty() { Ok(()) } else { self.read_again() }
    }

    /// A value that is given has no range any more.
    fn close_ranges(&mut self, path: &str) {
        let closes = |assumption: &super::Assumption| assumption.is_bounded() && is_within(&assumption.key, path);
        for (index, _) in self.application.study.assumed.iter().enumerate().filter(|(_, assumption)| closes(assumption))
        {
            self.root.slot("assumed").items_mut()[index].retain(|key| !["low", "high"].contains(&key));
        }
    }

    fn set_settings(&mut self, changes: &[(&str, &str)]) -> Result<(), String> {
        let mut layer: Vec<Entry> = Vec::new();
        for &(name, text) in changes {
            check_setting_name(name)?;
            if text.trim() == DEFAULT && conf::find(name).is_some() {
                layer.retain(|entry| entry.name != name);
                self.conf.unset(name);
            } else {
                layer.push(Entry::new(name, text)?);
            }
        }
        // A standalone master reads only this, so the count of executors no longer stands in for it.
        let sets = |name: &str| layer.iter().any(|entry| entry.name == name);
        if self.cluster.manager == super::Manager::Standalone && sets("spark.cores.max") && !sets(INSTANCES) {
            self.conf.unset(INSTANCES);
        }
        self.forget_submitted(&layer);
        self.conf.overlay(layer);
        Ok(())
    }

    /// A value that is given is no longer one that import worked out.
    fn forget_submitted(&mut self, given: &[Entry]) {
        let is_given = |(name, had): &mut (String, String)| {
            had != super::IN_CODE && given.iter().any(|entry| entry.current_name() == name)
        };
        let stale: Vec<_> = self.study.submitted.extract_if(.., is_given).collect();
        if !stale.is_empty() {
            self.root.slot("submitted").retain(|key| stale.iter().all(|(name, _)| name != key));
        }
    }

    fn split_container(&mut self, share: &str) -> Result<(), Problem> {
        HEAP_SHARE.check("heap_share", &TreeNode::scalar(share))?;
        let layout = Layout::unchecked(self);
        if !matches!(self.cluster.manager, super::Manager::Yarn | super::Manager::Kubernetes) {
            return Err(problem("heap_share splits a container, and only yarn and kubernetes have them".into()));
        }
        let total_mib = (layout.jvm.heap_bytes + layout.overhead_bytes) / MIB;
        let heap_mib = (total_mib as f64 * HEAP_SHARE.number(share).unwrap_or(1.0)).round() as u64;
        let [heap, overhead] = [heap_mib, total_mib - heap_mib].map(|mib| format!("{mib}m"));
        self.set_settings(&[("spark.executor.memory", &heap), ("spark.executor.memoryOverhead", &overhead)])
            .map_err(problem)
    }

    /// The value in force for a key of `with`, defaults included, as text that `with` accepts.
    pub fn value(&self, key: &str) -> Option<String> {
        let typed = match key {
            _ if path::is_path(key) => {
                let path = KeyPath::resolve(&self.root, key).ok()?;
                path.get(&self.root).map(TreeNode::to_text).or(path.default.map(str::to_owned))
            }
            _ => self.conf.given(key).map(str::to_owned),
        };
        typed.or_else(|| self.computed(key)).or_else(|| self.conf.value(key).map(str::to_owned))
    }

    /// Defaults that depend on other values.
    fn computed(&self, key: &str) -> Option<String> {
        let (cluster, layout) = (&self.cluster, Layout::unchecked(self));
        Some(match conf::find(key).map_or(key, |setting| setting.name) {
            "name" => self.name.clone(),
            "variant" => self.applied_variant.clone()?,
            "heap_share" => {
                let heap = layout.jvm.heap_bytes as f64;
                format!("{:.4}", heap / (heap + layout.overhead_bytes as f64))
            }
            "cluster.java" => cluster.java.to_string(),
            "cluster.enforcement" => format!("{:?}", cluster.enforcement).to_lowercase(),
            "cluster.allocation_step" => format_size(cluster.allocation_step_bytes),
            "cluster.max_allocation" => format_size(cluster.max_allocation_bytes),
            "spark.executor.cores" => layout.cores.to_string(),
            "spark.executor.instances" if !self.conf.flag("spark.dynamicAllocation.enabled") => {
                layout.executors_wanted.to_string()
            }
            "spark.executor.memoryOverhead" => format!("{}m", layout.overhead_bytes / MIB),
            "spark.buffer.pageSize" => format_size(layout.page_bytes),
            "spark.shuffle.io.connectionTimeout" => self.conf.value("spark.network.timeout")?.into(),
            _ => constants(&self.profile).get(key.strip_prefix("profile.")?)?.to_string(),
        })
    }
}
