//! `shufflesim run`

use super::decision::{LimitArgs, SEEDS};
use super::input::ScenarioArgs;
use super::output;
use crate::compare::{Outlook, Seeds, run_all, worst_place};
use crate::report::{self, doc::Doc};
use crate::result::RunResult;
use crate::scenario::Scenario;
use crate::sim::{DEFAULT_SEED, simulate};
use crate::tune::{Check, CheckVerdict, heaviest_day};
use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(mut_group("limits", |group| group.requires("check")), after_help = "Examples:
  shufflesim run job.toml
  shufflesim run job.toml --conf spark.executor.memory=16g --conf step.1.salt=32
  shufflesim run job.toml --seed 7 --json
  shufflesim run job.toml --check --seeds 20 --margin 0.15 --deadline 45min

Exit codes:
  0  the job was simulated; with --check, it passed
  2  bad input, or settings that Spark refuses
  3  with --check: the job fails, or its logged run did
  4  with --check: it breaks a limit on size, time, cost or spill
  5  with --check: it needs retries, comes too close to a memory limit, or depends on an unknown")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Another seed is another day, on which heavy keys collide differently
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Give the verdict as the exit code, for a pipeline's CI
    #[arg(long)]
    check: bool,
    /// Check this many seeds, each with its own draw of [days], and show the worst run [default: 5, or 10 with [days]]
    #[arg(long, value_name = "COUNT", requires = "check", value_parser = clap::value_parser!(u32).range(SEEDS))]
    seeds: Option<u32>,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(serde::Serialize)]
struct Checked<'a> {
    #[serde(flatten)]
    run: &'a RunResult,
    check: &'a Check,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let scenario = args.scenario.load()?;
    if args.check {
        return check(&args, &args.limits.apply(&scenario)?);
    }
    let result = simulate(&scenario, args.seed)?;
    if args.json {
        output::print_json(&result)?;
    } else {
        print_doc(&report::run::describe(&scenario, &result))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check(args: &Args, scenario: &Scenario) -> anyhow::Result<ExitCode> {
    let seeds = Seeds::new(scenario, args.seed, args.seeds);
    let mut cases = seeds.cases(scenario)?;
    cases.extend(heaviest_day(scenario, args.seed)?.filter(|_| seeds.count > 1));
    let trials = run_all(&cases);
    let runs = trials.iter().map(|trial| trial.as_ref().map_err(Clone::clone));
    let runs = runs.collect::<Result<Vec<_>, _>>()?;
    let check = Check::of(&scenario.study.limits, Outlook::of(scenario, &runs), &runs);
    let worst = worst_place(&runs).expect("there is at least one seed");
    let run = runs[worst];
    let printed = if args.json {
        output::print(&(serde_json::to_string_pretty(&Checked { run, check: &check })? + "\n"))
    } else {
        let mut doc = report::run::describe(&cases[worst].scenario, run);
        report::check::describe(&mut doc, scenario, &check);
        print_doc(&doc)
    };
    match printed {
        // A reader that leaves early, such as `head`, must not turn a failed check into a pass.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(match check.verdict {
            CheckVerdict::Passes => 0,
            CheckVerdict::Fails => 3,
            CheckVerdict::OverBudget => 4,
            CheckVerdict::Marginal => 5,
        })),
    }
}

pub fn print_doc(doc: &Doc) -> std::io::Result<()> {
    let no_colour = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let colour = !no_colour && std::io::stdout().is_terminal();
    output::print(&report::terminal::render(doc, colour))
}
