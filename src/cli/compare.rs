//! `shufflesim compare`

use super::ExitCode;
use super::decision::{ReportArgs, SavedReport, SeedArgs, command_line};
use super::input::{Overlay, read_scenario};
use super::output;
use shufflesim::{
    Comparison, EventLog, Review, Scenario, check_forecast, compare,
    describe::{self, Commands},
    names_a_log, simulate,
    text::quote,
    with_logged_settings,
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "--conf, --settings and --variant make the change. They apply to AFTER, or to a copy of BEFORE.

Examples:
  shufflesim compare last-night.zstd --conf spark.sql.shuffle.partitions=800
  shufflesim compare failed-run.zstd next-run.zstd
  shufflesim compare before.toml after.toml
  shufflesim compare job.toml --variant after --syntax defaults")]
pub struct CompareArgs {
    /// The job as it is today: an event log or a scenario file
    before: PathBuf,
    /// The changed scenario, or the event log of a later run to check the forecast against
    after: Option<PathBuf>,
    #[command(flatten)]
    overlay: Overlay,
    /// Make the changes of the scenario's [[variant]] of this name
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    #[command(flatten)]
    seeds: SeedArgs,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(serde::Serialize)]
struct ComparisonJson<'a> {
    #[serde(flatten)]
    comparison: &'a Comparison,
    commands: Option<Commands>,
    report: Option<SavedReport>,
}

pub fn run(mut args: CompareArgs) -> anyhow::Result<ExitCode> {
    let has_two_logs = names_a_log(&args.before) && args.after.as_deref().is_some_and(names_a_log);
    // What the earlier log left open no longer matters once a later run has been measured.
    let (before, earlier) = &match has_two_logs {
        true => super::import::from_logs(&[&args.before]).map(|(it, mut logs)| (it.scenario, logs.pop()))?,
        false => (read_scenario(&args.before)?, None),
    };
    let changed = |scenario: &Scenario| match &args.variant {
        Some(name) => args.overlay.apply(&scenario.variant(name)?),
        None => args.overlay.apply(scenario),
    };
    let after = &match &args.after {
        Some(log) if names_a_log(log) => return forecast(&args, (before, earlier.as_ref()), changed(before)?, log),
        Some(file) => changed(&read_scenario(file)?)?,
        None if args.variant.is_none() && args.overlay.is_empty() => {
            anyhow::bail!(nothing_to_compare(before))
        }
        None => changed(before)?,
    };
    args.report.check(&args.before, "compare");
    let comparison = &compare(before, after, args.seeds.of(after))?;
    let syntax = args.report.syntax;
    let write = || {
        let doc = describe::report(&Review::of_change(before, after, comparison), syntax, Some(&command_line()));
        args.report.write(&doc, &args.before, "compare")
    };
    let report = (!args.report.no_report).then(write).flatten();
    if args.report.json {
        let commands = Commands::of(comparison.changes.iter().map(|c| &c.change), before, syntax);
        output::print_json(&ComparisonJson { comparison, commands, report })?;
    } else {
        let forms = (
            || describe::screen::comparison(before, after, comparison, syntax),
            || describe::comparison(before, after, comparison, syntax),
        );
        args.report.print(forms, report.as_ref(), "both sides' figures, the rollback and the assumptions")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn nothing_to_compare(scenario: &Scenario) -> String {
    let names: Vec<String> = scenario.variant_names().map(quote).collect();
    let variants = match names.is_empty() {
        true => String::new(),
        false => format!(", or --variant with one of {}", names.join(", ")),
    };
    format!("there is nothing to compare it with. Give a second file, or changes with --conf KEY=VALUE{variants}")
}

fn forecast(
    args: &CompareArgs,
    (today, earlier): (&Scenario, Option<&EventLog>),
    mut changed: Scenario,
    log: &Path,
) -> anyhow::Result<ExitCode> {
    let log = super::inspect::read_log(log)?;
    // Between two logs, the change is whatever the later run's settings say.
    if earlier.is_some() && args.overlay.is_empty() {
        changed = with_logged_settings(&changed, &log)?;
    }
    let check = check_forecast(&changed, &simulate(&changed, args.seeds.seed)?, &log);
    if args.report.json {
        output::print_json(&check)?;
    } else {
        let screen = || describe::screen::next_run((today, earlier), (&changed, &log), &check);
        // The table has no verdict of its own.
        if args.report.verbose {
            output::print_screen(&screen())?;
        }
        args.report.print((screen, || describe::forecast(&check)), None, "every figure beside its forecast")?;
    }
    Ok(ExitCode::SUCCESS)
}
