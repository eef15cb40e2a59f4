//! `shufflesim tune`

use super::decision::{LimitArgs, ReportArgs, SeedArgs, Written, command_line};
use super::input::ScenarioArgs;
use super::{files, interrupt, output, run::print_doc};
use crate::compare::{Comparison, Outlook, Sensitivity, compare, sensitivities};
use crate::report::{self, Report, commands::Commands, doc::Doc};
use crate::scenario::Scenario;
use crate::tune::{Finding, Goal, Request, Tuning, Watch, is_large, tune};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim tune last-night.zstd
  shufflesim tune job.toml --goal cheapest --deadline 1h --max-container 16g
  shufflesim tune job.toml --keep spark.executor.memory --margin 0.2 --syntax sql
  shufflesim tune job.toml --choice 2 --save tuned.toml")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// What the first choice should be, among the safe ones
    #[arg(long, value_enum, default_value = "smallest")]
    goal: Goal,
    /// A setting that must not change; may be repeated
    #[arg(long, value_name = "SETTING")]
    keep: Vec<String>,
    /// Try changes to the code even if settings can help
    #[arg(long)]
    code: bool,
    /// The choice to describe, report and save
    #[arg(long, value_name = "NUMBER", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    choice: u16,
    /// Write the scenario with that choice made; an existing file needs --force
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    seeds: SeedArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    tuning: &'a Tuning,
    assumptions: &'a [Sensitivity],
    commands: Option<Commands>,
    report: Option<Written>,
}

/// Progress on standard error.
struct Searching<'a> {
    bar: &'a ProgressBar,
    is_large: bool,
}

impl Watch for Searching<'_> {
    fn today(&self, outlook: &Outlook) {
        let verdict = format!("Today the job {}.", report::words::outcome(outlook));
        // Without a terminal there is no progress line, and a small job is done at once.
        if self.is_large && self.bar.is_hidden() {
            output::warn(&format!("{verdict} Searching for a change."));
        }
        self.bar.set_message(format!("{verdict} Ctrl-C gives the best choice so far."));
    }

    fn run_started(&self) {
        self.bar.inc(1);
    }

    fn stopped(&self) -> bool {
        interrupt::has_come()
    }
}

/// Prints the best choice so far, and writes nothing.
fn interrupted(args: &Args, today: &Scenario, tuning: &Tuning) -> anyhow::Result<ExitCode> {
    let choice = tuning.choices.first();
    let commands = choice.and_then(|choice| Commands::of(&choice.changes, today, args.report.syntax));
    if args.report.json {
        output::print_json(&Json { tuning, assumptions: &[], commands, report: None })?;
    } else {
        let mut doc = Doc::default();
        report::tune::verdict(&mut doc, today, tuning, choice);
        commands.iter().for_each(|commands| commands.describe(&mut doc));
        print_doc(&doc)?;
    }
    Ok(ExitCode::from(interrupt::EXIT_CODE))
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let today = &keep(args.limits.apply(&args.scenario.load()?)?, &args.keep)?;
    args.save.iter().try_for_each(|path| files::check_document(path, args.report.force))?;
    args.report.check(&args.scenario.file, "tune");
    let seeds = args.seeds.of(today);
    interrupt::listen()?;
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {pos} runs, {elapsed} {msg}")?);
    let tuning = tune(
        today,
        Request { goal: args.goal, seeds, code: args.code },
        &Searching { bar: &bar, is_large: is_large(today) },
    );
    bar.finish_and_clear();
    let tuning = &tuning?;
    if !tuning.complete {
        return interrupted(&args, today, tuning);
    }
    let (number, count) = (usize::from(args.choice), tuning.choices.len());
    anyhow::ensure!(number <= count.max(1), "there is no choice {number}: the search found {count}");
    let choice = tuning.choices.get(number - 1);
    if let Some(path) = &args.save {
        match choice {
            Some(choice) => {
                files::or_warn(files::save_documents(
                    &[(path, choice.scenario.to_toml().as_bytes())],
                    args.report.force,
                ));
            }
            None => output::warn("warning: nothing is saved, since no change helps"),
        }
    }
    // The choice was certified by whole runs. A sample is enough to explain it.
    let today = &today.sampled(true);
    let after = choice.filter(|choice| !choice.changes.is_empty()).map(|choice| choice.scenario.sampled(true));
    let after = after.as_ref();
    let comparison = after.map(|after| compare(today, after, seeds)).transpose()?;
    let assumptions = &match &comparison {
        Some(comparison) => comparison.assumptions.clone(),
        None => sensitivities(None, today, seeds.first),
    };
    let report = write_report(&args, today, tuning, after.zip(comparison.as_ref()))?;
    if args.report.json {
        let commands = choice.and_then(|choice| Commands::of(&choice.changes, today, args.report.syntax));
        output::print_json(&Json { tuning, assumptions, commands, report })?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut doc = Doc::default();
    report::tune::verdict(&mut doc, today, tuning, choice);
    if let Some(failure) = tuning.worst_run.iter().find_map(|run| run.failure.as_ref().or(run.retried.first())) {
        doc.text(format!("Why it fails today: {}", failure.cause));
    }
    if let Some(comparison) = &comparison {
        report::change(&mut doc, today, comparison, args.report.syntax);
    }
    report::tune::choices(&mut doc, today, tuning, number);
    report::tune::dependence(&mut doc, tuning);
    if tuning.finding != Finding::NotMemory {
        report::assumptions::describe(&mut doc, assumptions);
    }
    report::tune::method(&mut doc, today, tuning);
    report.iter().for_each(|written| written.describe(&mut doc));
    print_doc(&doc)?;
    Ok(ExitCode::SUCCESS)
}

/// Adds to the scenario's `limits.keep`, which checks each name.
fn keep(mut scenario: Scenario, names: &[String]) -> anyhow::Result<Scenario> {
    for name in names {
        anyhow::ensure!(
            scenario.value(name).is_some() || crate::conf::find(name).is_some(),
            "--keep {} names no setting of this job{}",
            crate::units::quote(name),
            crate::conf::nearest(name, crate::conf::settings().map(|setting| setting.name))
                .map_or(String::new(), |meant| format!(". Did you mean {meant}?")),
        );
        let place = format!("limits.keep.{}", scenario.study.limits.keep.len());
        scenario = scenario.with(&[(place, name)])?;
    }
    Ok(scenario)
}

fn write_report(
    args: &Args,
    before: &Scenario,
    tuning: &Tuning,
    change: Option<(&Scenario, &Comparison)>,
) -> anyhow::Result<Option<Written>> {
    let (number, command) = (usize::from(args.choice), command_line());
    let doc = match change {
        _ if args.report.no_report => return Ok(None),
        Some((after, comparison)) => {
            let (tuning, syntax) = (Some((tuning, number)), args.report.syntax);
            Report { before, after, comparison, tuning, syntax, command: Some(command) }.doc()
        }
        None if tuning.today.refusal.is_some() => return Ok(None),
        None => report::one_run(before, args.seeds.seed, Some(tuning), Some(&command))?,
    };
    Ok(args.report.write(&doc, &args.scenario.file, "tune"))
}
