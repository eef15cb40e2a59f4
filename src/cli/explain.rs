//! `shufflesim explain`

use super::charts::{self, FontArgs};
use super::files::Results;
use super::input::{ScenarioArgs, output_stem};
use super::run::print_doc;
use crate::chart::{memory_over_time, task_timeline};
use crate::explain::{Focus, Recording, Trace};
use crate::report::{self, doc::plural};
use crate::sim::DEFAULT_SEED;
use anyhow::bail;
use std::path::PathBuf;
use std::process::ExitCode;

const STAGES_LISTED: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim explain job.toml
  shufflesim explain job.toml --stage 0
  shufflesim explain job.toml --stage 1 --task 69 --conf spark.executor.cores=2")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Take the worst task of this stage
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
    /// Another seed is another day, on which heavy keys collide differently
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

fn what_ran(trace: &Trace) -> String {
    let result = &trace.result;
    let stages = result.stages.iter().take(STAGES_LISTED).map(|stage| {
        let tasks = plural(stage.metrics.tasks, "finished task");
        format!("stage {} with {tasks}", stage.id)
    });
    let more = (result.stages.len() > STAGES_LISTED).then(|| "later stages".to_owned());
    let stages: Vec<String> = stages.chain(more).collect();
    let executors = plural(result.totals.executors.into(), "executor");
    format!("{}, on {executors}", report::doc::and_list(&stages))
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (scenario, fonts) = (args.scenario.load()?, args.font.load()?);
    let focus = Focus { stage: args.stage, index: args.task, attempt: args.attempt, executor: args.executor };
    let recording = Recording { focus, ..Recording::default() };
    let trace = recording.run(&scenario, args.seed)?;
    if trace.task.is_none() && focus != Focus::default() {
        bail!("no such task ran. The run has {}", what_ran(&trace));
    }
    let stem = output_stem(&args.scenario.file);
    let memory = charts::files(&format!("{stem}-memory"), &memory_over_time(&trace), &fonts)?;
    let tasks = charts::files(&format!("{stem}-tasks"), &task_timeline(&trace), &fonts)?;
    let results = Results { folder: args.out, run: format!("{stem}-explain"), force: args.force };
    let mut doc = report::story::describe(&trace);
    charts::save(&results, &[memory, tasks].concat(), &mut doc);
    print_doc(&doc)?;
    Ok(ExitCode::SUCCESS)
}
