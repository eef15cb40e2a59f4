//! `shufflesim explain`

use super::ExitCode;
use super::charts::{self, FontArgs};
use super::files::Results;
use super::input::ScenarioArgs;
use super::output::print_doc;
use shufflesim::{
    DEFAULT_SEED, Focus, describe,
    draw::{driver_over_time, memory_over_time, state_over_batches, task_timeline},
    explain,
};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim explain job.toml
  shufflesim explain job.toml --stage 0
  shufflesim explain job.toml --driver
  shufflesim explain job.toml --stage 1 --task 69 --conf spark.executor.cores=2")]
pub struct ExplainArgs {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Tell the driver's story, which is the default only where the trouble is the driver's
    #[arg(long, conflicts_with_all = ["stage", "task", "executor"])]
    driver: bool,
    /// Take the worst task of this stage; in an imported job, by Spark's id
    #[arg(long, value_name = "ID")]
    stage: Option<u32>,
    /// Take the task with this index in its stage, from 0
    #[arg(long, value_name = "INDEX")]
    task: Option<u32>,
    /// Take this attempt of the task, from 0
    #[arg(long, value_name = "N", requires = "task")]
    attempt: Option<u32>,
    /// Take the worst task of this executor, from 0
    #[arg(long, value_name = "ID")]
    executor: Option<u32>,
    /// Seeds the chance in the simulated run, such as which tasks run side by side
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// The folder for the charts
    #[arg(long, short, value_name = "FOLDER", default_value = "output")]
    out: PathBuf,
    /// Replace files there that shufflesim did not write
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    font: FontArgs,
}

pub fn run(args: ExplainArgs) -> anyhow::Result<ExitCode> {
    let (scenario, fonts) = (args.scenario.load()?, args.font.load()?);
    let focus = Focus { stage: args.stage, index: args.task, attempt: args.attempt, executor: args.executor };
    let trace = explain(&scenario, args.seed, focus)?;
    let (results, stem) =
        Results::of_job(args.scenario.namesake(), args.force, |stem| (args.out.clone(), format!("{stem}-explain")));
    let memory = charts::files(&format!("{stem}-memory"), &memory_over_time(&trace), &fonts)?;
    let tasks = charts::files(&format!("{stem}-tasks"), &task_timeline(&trace), &fonts)?;
    let mut files = [memory, tasks].concat();
    if let Some(chart) = state_over_batches(&trace.result) {
        files.extend(charts::files(&format!("{stem}-state"), &chart, &fonts)?);
    }
    let mut doc = if args.driver || focus == Focus::default() && trace.is_about_driver() {
        files.extend(charts::files(&format!("{stem}-driver"), &driver_over_time(&trace), &fonts)?);
        describe::driver_story(&trace)
    } else {
        describe::story(&trace)
    };
    charts::save(&results, &files, &mut doc);
    print_doc(&doc)?;
    Ok(ExitCode::SUCCESS)
}
