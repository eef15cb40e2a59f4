//! `shufflesim size`

use super::decision::{LimitArgs, ReportArgs, SavedReport, SeedArgs};
use super::input::ScenarioArgs;
use super::{ExitCode, files, output};
use indicatif::{ProgressBar, ProgressStyle};
use shufflesim::{
    Sizing, Watch,
    describe::{self, Commands},
    keeping, size, with_data,
};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim size sample.zstd --data 10x --deadline 1h
  shufflesim size last-year.zstd --data 4t
  shufflesim size last-year.zstd --data orders=3t,users=2x --machines our-prices.toml
  shufflesim size laptop.zstd --data 100x -c cluster.platform=glue -c cluster.machine=G.1X")]
pub struct SizeArgs {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The data to size for: a factor of the log's such as 10x, a size such as 2t, or by table as in orders=3t,users=2x
    #[arg(long, value_name = "AMOUNT", default_value = "1x")]
    data: String,
    /// A setting that must not change, or cluster.machine to keep the type of machine; may be repeated
    #[arg(long, value_name = "SETTING")]
    keep: Vec<String>,
    /// Write the scenario with that data on the cheapest cluster; an existing file needs --force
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
struct SizingJson<'a> {
    #[serde(flatten)]
    sizing: &'a Sizing,
    commands: Option<Commands>,
    report: Option<SavedReport>,
}

struct Counting(ProgressBar);

impl Watch for Counting {
    fn run_started(&self) {
        self.0.inc(1);
    }
}

pub fn run(mut args: SizeArgs) -> anyhow::Result<ExitCode> {
    let job = &keeping(args.limits.apply(&with_data(&args.scenario.load()?, &args.data)?)?, &args.keep)?;
    args.save.iter().try_for_each(|path| files::check_document(path, args.report.force))?;
    args.report.check(args.scenario.namesake(), "size");
    let progress =
        Counting(ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {pos} runs, {elapsed}")?));
    let sizing = size(job, args.seeds.of(job), &progress);
    progress.0.finish_and_clear();
    let (sizing, syntax) = (&sizing?, args.report.syntax);
    match (&args.save, sizing.clusters.first()) {
        (Some(path), Some(first)) => {
            files::or_warn(files::save_documents(&[(path, first.scenario.to_toml().as_bytes())], args.report.force));
        }
        (Some(_), None) => output::warn(
            "warning: nothing is saved, since no cluster is safe. To keep the job as it is, use `shufflesim import`",
        ),
        (None, _) => {}
    }
    let page = (!args.report.no_report).then(|| describe::sizing_report(sizing, syntax));
    let report = page.and_then(|page| args.report.write(&page, args.scenario.namesake(), "size"));
    if args.report.json {
        let commands = sizing.clusters.first().and_then(|first| Commands::of(&first.changes, &sizing.scenario, syntax));
        output::print_json(&SizingJson { sizing, commands, report })?;
    } else {
        let forms = (|| describe::screen::sizing(sizing, syntax), || describe::sizing(sizing, syntax));
        args.report.print(forms, report.as_ref(), "any other clusters, the rollback and the method")?;
    }
    Ok(ExitCode::SUCCESS)
}
