//! `shufflesim tune`

use super::ExitCode;
use super::decision::{LimitArgs, NamedSettings, ReportArgs, SavedReport, SeedArgs, command_line};
use super::input::ScenarioArgs;
use super::{
    files, interrupt,
    output::{self, print_doc},
};
use indicatif::{ProgressBar, ProgressStyle};
use shufflesim::{
    Advice, Choice, Goal, Outlook, Review, Scenario, Sensitivity, TuneRequest, Tuning, Watch,
    describe::{self, ChangeFiles, Commands},
    is_large, keeping, tune,
};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim tune last-night.zstd
  shufflesim tune last-night.zstd --goal cheapest --deadline 1h --max-container 16g
  shufflesim tune last-night.zstd --keep spark.executor.memory --margin 0.2 --syntax sql
  shufflesim tune last-night.zstd --choice 2 --save tuned.toml")]
pub struct TuneArgs {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Which of the safe changes to put first
    #[arg(long, value_enum, default_value = "smallest")]
    goal: Goal,
    /// A setting that must not change; may be repeated
    #[arg(long, value_name = "SETTING")]
    keep: Vec<String>,
    /// Try changes to the code even if settings can help
    #[arg(long)]
    code: bool,
    /// Which choice to describe, report and save; --verbose lists them [default: 1 with --json or --save, and else also a safe job's best saving, or the cure that ends a stream's growth]
    #[arg(long, value_name = "NUMBER", value_parser = clap::value_parser!(u16).range(1..))]
    choice: Option<u16>,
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
struct TuningJson<'a> {
    #[serde(flatten)]
    tuning: &'a Tuning,
    assumptions: &'a [Sensitivity],
    commands: Option<Commands>,
    report: Option<SavedReport>,
}

/// Progress on standard error.
struct Searching<'a> {
    bar: &'a ProgressBar,
    is_large: bool,
}

impl Watch for Searching<'_> {
    fn today(&self, outlook: &Outlook) {
        let verdict = format!("Today the job {}.", describe::outcome(outlook));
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
fn interrupted(args: &TuneArgs, today: &Scenario, tuning: &Tuning) -> anyhow::Result<ExitCode> {
    if args.report.json {
        let commands =
            tuning.choices.first().and_then(|choice| Commands::of(&choice.changes, today, args.report.syntax));
        output::print_json(&TuningJson { tuning, assumptions: &[], commands, report: None })?;
    } else {
        print_doc(&describe::best_so_far(today, tuning, args.report.syntax))?;
    }
    Ok(ExitCode(interrupt::EXIT_CODE))
}

/// The change and the trial as files for the next run, with the way back.
fn settings(today: &Scenario, tuning: &Tuning, choice: Option<&Choice>) -> NamedSettings {
    let files = |stem, choice: Option<&Choice>| Some((stem, ChangeFiles::of(today, choice?, stem == "trial")?));
    // A trial starts from today's settings, so after a larger saving it would be a step back.
    let is_ahead = |trial: &&Choice| choice.is_none_or(|it| trial.outlook.cost() < it.outlook.cost());
    let trial = tuning.trial.as_ref().filter(is_ahead);
    let changes = Vec::from_iter(files("next", choice).into_iter().chain(files("trial", trial)));
    let rollback = changes.first().map(|(_, files)| ("rollback", files.rollback.clone()));
    changes.into_iter().map(|(stem, files)| (stem, files.next)).chain(rollback).collect()
}

pub fn run(mut args: TuneArgs) -> anyhow::Result<ExitCode> {
    let today = &keeping(args.limits.apply(&args.scenario.load()?)?, &args.keep)?;
    args.save.iter().try_for_each(|path| files::check_document(path, args.report.force))?;
    args.report.check(args.scenario.namesake(), "tune");
    let seeds = args.seeds.of(today);
    interrupt::listen()?;
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {pos} runs, {elapsed} {msg}")?);
    let tuning = tune(
        today,
        TuneRequest { goal: args.goal, seeds, code: args.code },
        &Searching { bar: &bar, is_large: is_large(today) },
    );
    bar.finish_and_clear();
    let tuning = &tuning?;
    if !tuning.complete {
        return interrupted(&args, today, tuning);
    }
    // A program gets the first choice, which for a safe job is to change nothing.
    let is_for_a_program = args.report.json || args.save.is_some();
    let usual = if is_for_a_program { 1 } else { describe::screen::choice_to_show(tuning) };
    let advice = Advice::of(today, tuning, args.choice.map_or(usual, usize::from))?;
    let choice = advice.choice();
    if let Some(path) = &args.save {
        match choice {
            Some(choice) => {
                files::or_warn(files::save_documents(
                    &[(path, choice.scenario.to_toml().as_bytes())],
                    args.report.force,
                ));
            }
            None => output::warn(
                "warning: nothing is saved, since no change helps. To keep the job as it is, use `shufflesim import`",
            ),
        }
    }
    let (syntax, review) = (args.report.syntax, if args.report.no_report { None } else { Review::of_advice(&advice)? });
    let doc = review.map(|review| describe::report(&review, syntax, Some(&command_line())));
    let report = doc.and_then(|doc| {
        args.report.write_with(&doc, settings(today, tuning, choice), args.scenario.namesake(), "tune")
    });
    if args.report.json {
        let commands = choice.and_then(|choice| Commands::of(&choice.changes, today, syntax));
        output::print_json(&TuningJson { tuning, assumptions: &advice.assumptions, commands, report })?;
    } else {
        let forms = (|| describe::screen::advice(&advice, syntax), || describe::advice(&advice, syntax));
        args.report.print(forms, report.as_ref(), "any other choices, the assumptions and the method")?;
    }
    Ok(ExitCode::SUCCESS)
}
