//! A typed job that can be changed by key, and that remembers the file to save it into.

use super::dimension::{Dimension, to_text};
use super::edit::Edit;
use super::given::{self, Given, fields_of};
use super::literal::Literal;
use super::path::{self, is_within};
use super::print::{Comments, print};
use super::problem::Problem;
use super::tree::TreeNode;
use super::{filter, load, migrate, redact, sources, tables, write};
use crate::layout::Layout;
use crate::secrets::redact_value;
use crate::units::{MIB, format_bytes, format_size, quote};
use crate::{conf, limits};
use shufflesim_model::InputError;
use shufflesim_model::application::*;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

/// A job, its data, its cluster and its Spark settings.
#[derive(Clone, Debug)]
pub struct Scenario {
    given: Given,
    /// Follows from `given`.
    grown: Application,
    file: Arc<ScenarioFile>,
    is_changed: bool,
    applied_variant: Option<String>,
    /// For each size that was typed without a unit and is too small to be meant so, its warning.
    slips: Arc<BTreeMap<String, String>>,
}

/// The text is made only if the scenario is saved.
struct ScenarioFile {
    text: LazyLock<String, Box<dyn FnOnce() -> String + Send>>,
    reads_as: Given,
}

impl std::fmt::Debug for ScenarioFile {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("ScenarioFile").finish_non_exhaustive()
    }
}

#[doc(hidden)]
impl std::ops::Deref for Scenario {
    type Target = Application;

    fn deref(&self) -> &Application {
        &self.grown
    }
}

fn slip(key: String, text: &str) -> Option<(String, String)> {
    conf::lacks_its_unit(&key, text, conf::LEAST_MEANT_BYTES).map(|warning| (key, warning))
}

impl Scenario {
    fn new(given: Given, text: impl FnOnce() -> String + Send + 'static) -> Self {
        let file = Arc::new(ScenarioFile { text: LazyLock::new(Box::new(text)), reads_as: given.clone() });
        Self { grown: given.grown(), given, file, is_changed: false, applied_variant: None, slips: Arc::default() }
    }

    /// Reads a scenario from TOML text. `origin` names the text in error messages.
    pub fn parse(text: &str, origin: &str) -> Result<Self, InputError> {
        if text.len() as u64 > limits::SCENARIO_BYTES {
            return Err(InputError(format!(
                "{origin} is larger than the limit of {} for a scenario",
                format_bytes(limits::SCENARIO_BYTES)
            )));
        }
        let text = redact::without_secrets(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        let report = |problem: Problem| problem.report(&text, origin);
        let mut root = TreeNode::parse(&text).map_err(report)?;
        let is_old = migrate::strip(&mut root);
        // An old file is read as it stands first, so that its mistakes keep their line numbers.
        let stem = std::path::Path::new(origin).file_stem().unwrap_or_default().to_string_lossy();
        let given = load::read(&root, &stem).map_err(report)?;
        if is_old {
            return Self::parse(&migrate::upgraded(&text), origin);
        }
        let slips = Arc::new(load::code_sizes(&root).filter_map(|(key, text)| slip(key, text)).collect());
        Ok(Self { slips, ..Self::new(given, move || text) })
    }

    /// Of a job that was measured, with its figures rounded as its file will have them. The sources
    /// and steps are those from before any growth.
    #[doc(hidden)]
    pub fn of(job: Application, comments: impl Comments + 'static) -> Result<Self, InputError> {
        let rounded = || -> Result<Given, Problem> {
            let mut given = Given { names: Default::default(), job };
            given.check_whole()?;
            for section in Vec::from_iter(tables::single().chain(tables::listed(&given.job))) {
                let saved = given::saved(&given.job, section).rounded();
                if !saved.0.is_empty() {
                    given.replace(section, &saved.to_node())?;
                }
            }
            Ok(given)
        };
        let given = rounded().map_err(|problem| InputError(problem.message))?;
        Ok(Self::new(given.clone(), move || redact::without_secrets(&print(&given, &comments))))
    }

    /// The scenario as a file, changes included and comments kept.
    pub fn to_toml(&self) -> String {
        match self.is_changed {
            true => write::updated(&self.file.text, &self.file.reads_as, &self.given, self.applied_variant.as_deref()),
            false => self.file.text.clone(),
        }
    }

    pub(crate) fn given(&self) -> &Given {
        &self.given
    }

    fn changed(&self, given: Given) -> Self {
        let (old, new) = (&self.given.job, &given.job);
        let has_same_data = old.sources.is_shared_with(&new.sources)
            && old.steps.is_shared_with(&new.steps)
            && old.growth == new.growth;
        let grown = match has_same_data {
            true => Application { sources: self.sources.clone(), steps: self.steps.clone(), ..new.clone() },
            false => given.grown(),
        };
        let (file, slips) = (Arc::clone(&self.file), Arc::clone(&self.slips));
        Self { given, grown, file, is_changed: true, applied_variant: self.applied_variant.clone(), slips }
    }

    /// A copy with some values changed. A key is a Spark setting or a path such as
    /// `source.orders.rows`, `source.orders.keys.hot.0`, `step.1.salt` or `cluster.nodes`.
    /// The value `default` takes a key out.
    ///
    /// Two keys are special. `variant` applies that variant before the other changes, and
    /// `heap_share` then splits the executor's heap and overhead anew. The variant `base` is the
    /// scenario itself, unless it has a variant of that name.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(&self, changes: &[(K, V)]) -> Result<Self, InputError> {
        if changes.is_empty() {
            return Ok(self.clone());
        }
        let changes: Vec<_> = changes.iter().map(|(k, v)| (k.as_ref().trim(), v.as_ref())).collect();
        let mut given = self.given.clone();
        let variant = given.apply(&changes).map_err(|problem| {
            let shown = |(key, value): &(&str, &str)| quote(&format!("{key}={}", redact_value(key, value)));
            let paths =
                Vec::from_iter(changes.iter().filter(|it| changes.len() == 1 || path::is_path(it.0)).map(shown));
            InputError(if paths.is_empty() {
                problem.message
            } else {
                format!("{}: {}", paths.join(", "), problem.message)
            })
        })?;
        let mut changed = self.changed(given);
        changed.applied_variant = variant.map(Into::into).or(changed.applied_variant);
        for &(path, text) in changes.iter().filter(|(key, _)| path::is_path(key)) {
            let key = match changed.given.locate(path) {
                Ok((Section::Code, _)) => path.to_owned(),
                Ok((Section::Step(index), "task_heap")) => format!("step.{}.task_heap", index + 1),
                _ => continue,
            };
            let slips = Arc::make_mut(&mut changed.slips);
            slips.remove(&key);
            slips.extend(slip(key, text));
        }
        Ok(changed)
    }

    /// A copy with these inputs at these values. Their ranges stay.
    #[doc(hidden)]
    pub fn at<'a>(&self, values: impl IntoIterator<Item = (&'a UnknownInput, f64)>) -> Result<Self, InputError> {
        let (mut edits, mut changes) = (Vec::new(), Vec::new());
        for (input, value) in values {
            match input {
                UnknownInput::Value(section, key) => edits.push((*section, key.as_str(), self.text_of(input, value))),
                _ => changes.push((self.key_of(input), self.text_of(input, value))),
            }
        }
        let scenario = self.with(&changes)?;
        let edits = Vec::<Edit>::from_iter(edits.iter().map(|(section, key, text)| (*section, *key, text.as_str())));
        let mut given = scenario.given.clone();
        given.edit(&edits).map_err(|problem| InputError(problem.message))?;
        Ok(scenario.changed(given))
    }

    /// As `with`, for one list or table that goes to each of these paths.
    #[doc(hidden)]
    pub fn with_literal(&self, paths: &[String], value: &Literal) -> Result<Self, InputError> {
        let text = value.to_toml();
        self.with(&Vec::from_iter(paths.iter().map(|path| (path, &text))))
    }

    /// A copy with one more item at the end of a list, such as `growth.fixed`.
    pub fn with_added(&self, list: &str, item: &str) -> Result<Self, InputError> {
        let found = self.given.locate(list).and_then(|(section, key)| self.given.find(section, key)).ok();
        let count = found.and_then(|(node, path)| Some(path.get(&node)?.items().len())).unwrap_or(0);
        self.with(&[(format!("{list}.{count}"), item)])
    }

    /// A copy whose step 1 is this filter, which all readers of the source read.
    #[doc(hidden)]
    pub fn with_filter(&self, source: usize, step: Filter) -> Option<Self> {
        let (before, given) = (self.clone(), filter::in_job(&self.given, source, step)?);
        let reads_as = write::without_stale_questions(&given, self.applied_variant.is_some());
        Some(Self::new(reads_as.clone(), move || filter::in_file(&before.to_toml(), &reads_as)))
    }

    /// What its owner calls the source. Import makes up a name for one that is no table.
    #[doc(hidden)]
    pub fn name_of<'a>(&self, source: &'a Source) -> Option<&'a str> {
        let is_made_up = self.study.measured_from.is_some() && source.name.split('_').next() == Some("rows");
        source.table.as_deref().or((!is_made_up).then_some(&source.name))
    }

    /// A copy with other ranges under `[days]`.
    #[doc(hidden)]
    pub fn with_days(&self, days: Vec<DayRange>) -> Self {
        let mut given = self.given.clone();
        given.job.study.days = days;
        self.changed(given)
    }

    /// The `[[variant]]` of that name.
    pub fn variant(&self, name: &str) -> Result<Self, InputError> {
        self.with(&[("variant", name)])
    }

    /// A copy without the unknowns of a path that is now measured, and without the variants that stood for them.
    pub fn settled(&self, path: &str) -> Result<Self, InputError> {
        let (mut given, (section, key)) = (self.given.clone(), self.given.locate(path).map_err(InputError)?);
        let within = |own: Section, own_key: &str| own == section && is_within(own_key, key);
        let sets_it = |variant: &&Variant| {
            let mut located = variant.changes.iter().filter_map(|(path, _)| self.given.locate(path).ok());
            located.any(|(section, key)| within(section, key))
        };
        let is_unknown = |name: &&String| {
            self.study.unknowns.iter().any(|it| matches!(&it.input, UnknownInput::Variant(own) if own == *name))
        };
        let stale = Vec::from_iter(self.study.variants.iter().filter(sets_it).map(|it| &it.name).filter(is_unknown));
        given.job.study.variants.retain(|variant| !stale.contains(&&variant.name));
        given.job.study.unknowns.retain(|unknown| match &unknown.input {
            UnknownInput::Value(section, key) => !within(*section, key),
            UnknownInput::Variant(name) => !stale.contains(&name),
            _ => true,
        });
        Ok(self.changed(given))
    }

    /// How a run is made is no part of the file.
    fn run_so(mut self, set: impl Fn(&mut Application)) -> Self {
        [&mut self.given.job, &mut self.grown].into_iter().for_each(set);
        self
    }

    #[doc(hidden)]
    pub fn sampled(&self, by_tasks: bool, by_queries: Option<Arc<JobSample>>) -> Self {
        self.clone().run_so(|job| (job.is_sampled, job.sample) = (by_tasks, by_queries.clone()))
    }

    /// The same scenario, whose runs and those of its changed copies give up after this many events.
    pub fn limited_to(self, most_events: u64) -> Self {
        self.run_so(|job| job.most_events = most_events.min(limits::EVENTS))
    }

    /// Its `description`, which may be empty.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The names that `variant` takes.
    pub fn variant_names(&self) -> impl Iterator<Item = &str> {
        self.study.variants.iter().map(|variant| variant.name.as_str())
    }

    pub fn has_variant(&self, name: &str) -> bool {
        self.variant_names().any(|own| own == name)
    }

    /// Its `name`, or else its file's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What was accepted but deserves a word, such as a setting that has no effect here.
    pub fn warnings(&self) -> Vec<String> {
        let mut unread = vec![self.study.variants.is_empty(); self.sources.len()];
        for input in self.steps.iter().flat_map(Step::inputs) {
            if let Input::Source(index) = input {
                unread[index] = false;
            }
        }
        let unread = self.sources.iter().zip(unread).filter(|(_, unread)| *unread);
        let mut warnings = self.conf.warnings();
        warnings.extend(unread.map(|(source, _)| {
            format!(
                "no step reads the source {}. Remove it, or name it in a step's `input` or `with`",
                quote(&source.name)
            )
        }));
        if self.code.python_worker_bytes > 0 && self.cluster.language == Language::Jvm {
            warnings.push("code.python_worker does nothing without language = \"python\" under [cluster]".into());
        }
        warnings.extend(self.cluster_warnings());
        warnings.extend(self.slips.values().cloned());
        warnings
    }

    /// As `with` takes it.
    #[doc(hidden)]
    pub fn key_of(&self, input: &UnknownInput) -> String {
        given::key_of(&self.given.job, input)
    }

    /// What a key of `with` names, if anything.
    #[doc(hidden)]
    pub fn input(&self, key: &str) -> Option<UnknownInput> {
        self.given.input(key).ok()
    }

    /// A value of an input, as `with` takes it.
    #[doc(hidden)]
    pub fn text_of(&self, input: &UnknownInput, value: f64) -> String {
        match input {
            UnknownInput::Variant(name) => name.clone(),
            _ => to_text(self.given.measure(input, "").map_or(Dimension::Real, |measure| measure.0), value),
        }
    }

    /// The value in force for a key of `with`, defaults included, as text that `with` accepts.
    pub fn value(&self, key: &str) -> Option<String> {
        if !path::is_path(key) {
            let given = self.conf.given(key).map(str::to_owned);
            return given.or_else(|| self.derived_setting(key)).or_else(|| self.conf.value(key).map(str::to_owned));
        }
        let (section, key) = self.given.locate(key).ok()?;
        let (node, path) = self.given.find(section, key).ok()?;
        let cluster = &self.cluster;
        path.get(&node).map(TreeNode::to_text).or(path.default.map(str::to_owned)).or_else(|| match (section, key) {
            (Section::Cluster, "java") => Some(cluster.java().to_string()),
            (Section::Cluster, "enforcement") => Some(cluster.enforcement().word().into()),
            (Section::Cluster, "allocation_step") => Some(format_size(cluster.allocation_step_bytes())),
            (Section::Cluster, "max_allocation") => Some(format_size(cluster.max_allocation_bytes())),
            (Section::Profile, _) => self.profile.clone().constant_mut(key).map(|number| number.to_string()),
            (_, "keys.distribution") => {
                Some(sources::distribution_name(&fields_of(section, &node).table("keys")).into())
            }
            _ => None,
        })
    }

    /// Defaults that depend on other values.
    fn derived_setting(&self, key: &str) -> Option<String> {
        let layout = Layout::unchecked(self);
        Some(match conf::find(key).map_or(key, |setting| setting.name) {
            "variant" => self.applied_variant.clone()?,
            "heap_share" => {
                let heap = layout.jvm.heap_bytes as f64;
                format!("{:.4}", heap / (heap + layout.overhead_bytes as f64))
            }
            "spark.executor.cores" => layout.cores.to_string(),
            "spark.executor.instances" if !self.conf.flag("spark.dynamicAllocation.enabled") => {
                layout.executors_wanted.to_string()
            }
            "spark.executor.memoryOverhead" => format!("{}m", layout.overhead_bytes / MIB),
            "spark.buffer.pageSize" => format_size(layout.page_bytes),
            "spark.shuffle.io.connectionTimeout" => self.conf.value("spark.network.timeout")?.into(),
            _ => return None,
        })
    }

    /// What a key of `with` measures, whether or not it is set; `None` for words.
    pub fn dimension(&self, key: &str) -> Option<Dimension> {
        Some(self.given.measure(&self.input(key)?, "")?.0)
    }

    /// The value in force, in bytes, in seconds or as a plain number.
    pub fn quantity(&self, key: &str) -> Option<(Dimension, f64)> {
        let (dimension, number) = self.given.measure(&self.input(key)?, &self.value(key)?)?;
        Some((dimension, number?))
    }
}
