//! The flags and files that `run --check`, `compare`, `tune` and `size` share.

use super::charts::{self, FontArgs};
use super::files::{Results, or_warn};
use super::output::{print_doc, print_screen};
use rayon::prelude::*;
use serde::Serialize;
use shufflesim::{
    DEFAULT_SEED, Scenario, Seeds,
    describe::{Doc, RunSettings, Syntax, screen::Screen},
    text::{Secrets, shell_word},
};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const SEEDS: std::ops::RangeInclusive<i64> = 1..=1000;

/// Each overrides the key of that name in the scenario's `[limits]`.
#[derive(clap::Args)]
#[group(id = "limits")]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// The share of each memory limit that must stay free, where 0.2 is 20% [default for tune and size: 0.1]
    #[arg(long, value_name = "SHARE")]
    margin: Option<String>,
    /// The longest that a run may take, such as 45min
    #[arg(long, value_name = "TIME")]
    deadline: Option<String>,
    /// How long a stream must run before its state may outgrow its memory, such as 30d [default: 365d]
    #[arg(long, value_name = "TIME")]
    lifetime: Option<String>,
    /// The most memory that an executor may have, heap and overhead together, such as 16g
    #[arg(long, value_name = "SIZE")]
    max_container: Option<String>,
    /// The most executors that the job may have
    #[arg(long, value_name = "COUNT")]
    max_executors: Option<String>,
    /// The most that a run may cost in GB-hours, which is its containers' memory times their hours
    #[arg(long, value_name = "NUMBER")]
    max_gb_hours: Option<String>,
    /// The most that a run may cost in money, at your prices or your platform's list prices
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<String>,
    /// The most that a run may spill to disk, such as 100g
    #[arg(long, value_name = "SIZE")]
    max_disk_spill: Option<String>,
}

impl LimitArgs {
    pub fn apply(&self, scenario: &Scenario) -> anyhow::Result<Scenario> {
        let flags = [
            ("limits.margin", &self.margin),
            ("limits.deadline", &self.deadline),
            ("limits.lifetime", &self.lifetime),
            ("limits.container", &self.max_container),
            ("limits.executors", &self.max_executors),
            ("limits.gb_hours", &self.max_gb_hours),
            ("limits.cost", &self.max_cost),
            ("limits.disk_spill", &self.max_disk_spill),
        ];
        let given = flags.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        Ok(scenario.with(&given.collect::<Vec<_>>())?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct SeedArgs {
    /// Seeds the chance in the first simulated run, such as which tasks run side by side
    #[arg(long, default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// How many runs to simulate, each with another seed [default: 5, or 10 if the data varies from run to run]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(SEEDS))]
    seeds: Option<u32>,
}

impl SeedArgs {
    pub fn of(&self, scenario: &Scenario) -> Seeds {
        Seeds::new(scenario, self.seed, self.seeds)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ReportArgs {
    /// How to write the change and its rollback
    #[arg(long, value_enum, default_value_t)]
    pub syntax: Syntax,
    /// Print the whole answer, with its tables, assumptions and method, in place of one screen
    #[arg(long, short)]
    pub verbose: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// The folder for the report [default: output/NAME-compare, -tune or -size]
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Write no report
    #[arg(long, conflicts_with = "out")]
    pub no_report: bool,
    /// Replace existing scenario files, and files that shufflesim did not write
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    font: FontArgs,
}

pub type NamedSettings = Vec<(&'static str, RunSettings)>;

#[derive(Serialize)]
pub struct SavedReport {
    html: PathBuf,
    markdown: PathBuf,
    /// Settings for the next run, by what they are for.
    #[serde(flatten)]
    settings: BTreeMap<&'static str, PathBuf>,
}

impl SavedReport {
    fn lines(&self) -> Vec<String> {
        let report = format!("Report: {}, and {} for a pull request.", self.html.display(), self.markdown.display());
        let purposes = [("next", "with the change"), ("trial", "for the trial"), ("rollback", "to roll back")];
        let file = |(stem, purpose)| Some(format!("Settings {purpose}: {}", self.settings.get(stem)?.display()));
        [report].into_iter().chain(purposes.into_iter().filter_map(file)).collect()
    }
}

impl ReportArgs {
    /// One screen, or with --verbose the whole answer. `rest` names what only that has.
    pub fn print(
        &self,
        (screen, whole): (impl FnOnce() -> Screen, impl FnOnce() -> Doc),
        saved: Option<&SavedReport>,
        rest: &str,
    ) -> std::io::Result<()> {
        let files = saved.into_iter().flat_map(SavedReport::lines);
        if self.verbose {
            let mut doc = whole();
            files.for_each(|line| doc.text(line));
            return print_doc(&doc);
        }
        let mut screen = screen();
        files.chain([format!("Add --verbose for {rest}.")]).for_each(|line| screen.below(line));
        print_screen(&screen)
    }

    fn results(&self, file: &Path, command: &str) -> Results {
        let usual = |stem: &str| Path::new("output").join(format!("{stem}-{command}"));
        Results::of_job(file, self.force, |stem| (self.out.clone().unwrap_or_else(|| usual(stem)), "report".into())).0
    }

    /// Before the long work: warns of a report that could not be saved, and does without it.
    pub fn check(&mut self, file: &Path, command: &str) {
        self.no_report =
            self.no_report || or_warn(self.results(file, command).check(&["report.html", "report.md"])).is_none();
    }

    /// Everything is rendered before anything is written. `None`, after a warning, if it was not.
    pub fn write(&self, doc: &Doc, file: &Path, command: &str) -> Option<SavedReport> {
        self.write_with(doc, Vec::new(), file, command)
    }

    /// With files of settings beside the report, each under its stem.
    pub fn write_with(&self, doc: &Doc, settings: NamedSettings, file: &Path, command: &str) -> Option<SavedReport> {
        or_warn(self.save(doc, settings, &self.results(file, command)))
    }

    fn save(&self, doc: &Doc, settings: NamedSettings, results: &Results) -> anyhow::Result<SavedReport> {
        let folder = &results.folder;
        let fonts = self.font.load()?;
        let figures: Vec<_> = doc.figures().collect();
        let pngs = figures.par_iter().map(|f| Ok((format!("{}.png", f.name), charts::png(&f.chart, &fonts)?)));
        let mut files = pngs.collect::<anyhow::Result<Vec<_>>>()?;
        files.push(("report.html".into(), doc.to_html()?.into_bytes()));
        files.push(("report.md".into(), doc.to_markdown().into_bytes()));
        let mut add = |(stem, RunSettings { extension, text })| {
            let name = format!("{stem}.{extension}");
            files.push((name.clone(), text.into_bytes()));
            (stem, folder.join(name))
        };
        let settings = settings.into_iter().map(&mut add).collect();
        results.save(&files)?;
        Ok(SavedReport { html: folder.join("report.html"), markdown: folder.join("report.md"), settings })
    }
}

/// The command that is running, as a shell would take it again, less its secrets.
pub fn command_line() -> String {
    let arguments: Vec<String> =
        super::ARGUMENTS.get().into_iter().flatten().map(|it| it.to_string_lossy().into()).collect();
    let pair = |argument: &'_ str| {
        let bare = ["--conf=", "--vary=", "-c"].iter().find_map(|flag| argument.strip_prefix(flag)).unwrap_or(argument);
        bare.split_once('=').map(|(key, value)| (key.to_owned(), argument.len() - value.len()))
    };
    let mut secrets = Secrets::default();
    for argument in &arguments {
        pair(argument).inspect(|(key, at)| secrets.learn_setting(key, &argument[*at..]));
    }
    let word = |argument: &String| match pair(argument) {
        Some((key, at)) => shell_word(&format!("{}{}", &argument[..at], secrets.value(&key, &argument[at..]))),
        None => shell_word(argument),
    };
    format!("shufflesim {}", arguments.iter().map(word).collect::<Vec<_>>().join(" "))
}
