//! `shufflesim sweep`

use super::ExitCode;
use super::charts::{self, FontArgs};
use super::files::{ResultFile, Results, or_warn};
use super::input::ScenarioArgs;
use super::output::print_doc;
use super::record::PARTIAL;
use super::{interrupt, output};
use anyhow::{bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use shufflesim::{
    DEFAULT_RESOLUTION, DEFAULT_SEED, Progress, Scenario, Seeds, Sweep, SweepPlan,
    describe::{self, Doc},
    draw::{Fonts, Panel, sweep_charts},
    room_to_grow,
    text::{plural, redact, redact_value},
};
use std::path::PathBuf;

const SEEDS_FOR_ODDS: u32 = 100;
/// With three axes or more, each setting of the later ones has a chart, up to this many.
const MOST_PLANES: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim sweep job.toml
  shufflesim sweep last-night.zstd --vary spark.executor.memory=4g..32g:4g
  shufflesim sweep job.toml --vary step.1.salt=1..64:x2 --vary variant=base,after
  shufflesim sweep job.toml --odds --seeds 200
  shufflesim sweep last-night.zstd --growth --monthly 5% --fixed countries")]
pub struct SweepArgs {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// A setting to vary, over a list (4g,8g), a range in steps (4g..32g:4g) or a range by a factor (1..64:x2); may be repeated
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Simulate each point this many times, each with another seed [default: 1, or 100 with --odds]
    #[arg(long, value_name = "N")]
    seeds: Option<u32>,
    /// Seeds the chance in the first simulated run, such as which tasks run side by side
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Vary nothing, and give the odds that the job fails as it stands
    #[arg(long, conflicts_with = "vary")]
    odds: bool,
    /// Say how much the data and the hot key can grow before the job breaks
    #[arg(long, conflicts_with_all = ["vary", "odds", "chart", "resolution"])]
    growth: bool,
    /// With --growth: the share by which the data grows in a month, such as 5%, to say when it breaks
    #[arg(long, value_name = "SHARE", requires = "growth")]
    monthly: Option<String>,
    /// With --growth: a table or source that keeps its size; may be repeated
    #[arg(long, value_name = "TABLE", requires = "growth")]
    fixed: Vec<String>,
    /// How exactly to find where the outcome changes, as a share of the value; 0 runs only the values given
    #[arg(long, value_name = "SHARE", default_value_t = DEFAULT_RESOLUTION)]
    resolution: f64,
    /// The figures to chart, between commas
    #[arg(long, value_name = "FIGURES", value_delimiter = ',')]
    chart: Vec<Panel>,
    /// The folder for the CSV, the JSON and the charts [default: output, and none for --growth]
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Replace files there that shufflesim did not write
    #[arg(long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Threads to run on, which never changes a result [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    font: FontArgs,
}

struct SweepProgress(ProgressBar);

impl Progress for SweepProgress {
    fn planned(&self, runs: u64) {
        self.0.set_length(runs);
    }

    fn run_started(&self) {
        let bar = &self.0;
        if Some(bar.position()) >= bar.length() {
            bar.set_message("finding crossovers");
            bar.inc_length(1);
        }
        bar.inc(1);
    }

    fn stopped(&self) -> bool {
        interrupt::has_come()
    }
}

impl SweepArgs {
    fn plan<'a>(&self, scenario: &'a Scenario) -> anyhow::Result<SweepPlan<'a>> {
        let mut plan = match self.vary.is_empty() && !self.odds && !self.growth {
            true => SweepPlan::as_written(scenario)?,
            false => SweepPlan::new(scenario),
        };
        for axis in &self.vary {
            let Some((key, values)) = axis.split_once('=') else {
                bail!("--vary {} has no values; write KEY=VALUES, such as spark.executor.memory=4g,8g", redact(axis));
            };
            plan = plan.vary(
                key.trim(),
                &values.split(',').map(|value| redact_value(key, value)).collect::<Vec<_>>().join(","),
            )?;
        }
        ensure!(
            plan.has_axes() || self.odds || self.growth || self.seeds.is_some(),
            "nothing to sweep: the file has no [sweep]. Give an axis, such as --vary spark.executor.memory=2g..16g:x2, or ask for --odds or --growth"
        );
        let seeds = self.seeds.unwrap_or(if self.odds { SEEDS_FOR_ODDS } else { 1 });
        let plan = plan.seed(self.seed).seeds(seeds).resolution(self.resolution);
        Ok(plan.threads(self.threads.unwrap_or(0)))
    }

    /// The run's name is such as `case-1-sweep`, from the scenario file's.
    fn results(&self, plan: &SweepPlan) -> Results {
        let kind = if self.growth {
            "growth"
        } else if plan.has_axes() {
            "sweep"
        } else {
            "odds"
        };
        let folder = self.out.clone().unwrap_or("output".into());
        Results::of_job(self.scenario.namesake(), self.force, |stem| (folder.clone(), format!("{stem}-{kind}"))).0
    }

    /// Draws each plane, and describes it.
    fn draw(&self, sweep: &Sweep, stem: &str, fonts: &Fonts, files: &mut Vec<ResultFile>) -> anyhow::Result<Doc> {
        let mut doc = Doc::default();
        let planes = sweep.planes().len();
        for (nth, plane) in sweep.planes().take(MOST_PLANES).enumerate() {
            let number = if planes > 1 { format!("-{}", nth + 1) } else { String::new() };
            for (ending, chart) in sweep_charts(&plane, &self.chart) {
                files.extend(charts::files(&format!("{stem}{number}{ending}"), &chart, fonts)?);
            }
            doc.append(describe::sweep(&plane));
        }
        if planes > MOST_PLANES {
            doc.text(format!(
                "These are the first {MOST_PLANES} of {planes} settings of the later axes. The CSV and JSON hold them all."
            ));
        }
        Ok(doc)
    }
}

fn table_names(stem: &str) -> [String; 2] {
    ["csv", "json"].map(|kind| format!("{stem}.{kind}"))
}

fn tables(sweep: &Sweep, stem: &str) -> anyhow::Result<Vec<ResultFile>> {
    Ok(table_names(stem).into_iter().zip([describe::sweep_csv(sweep)?, serde_json::to_vec_pretty(sweep)?]).collect())
}

fn report_growth(args: &SweepArgs, scenario: &Scenario, plan: &SweepPlan) -> anyhow::Result<ExitCode> {
    let mut scenario = scenario.with(&Vec::from_iter(args.monthly.iter().map(|share| ("growth.monthly", share))))?;
    for name in &args.fixed {
        scenario = scenario.with_added("growth.fixed", name)?;
    }
    let scenario = &scenario;
    let seeds = Seeds::new(scenario, args.seed, args.seeds);
    let found = plan.pool()?.install(|| room_to_grow(scenario, seeds))?;
    if args.out.is_some() {
        let results = args.results(plan);
        or_warn(results.save(&[(format!("{}.json", results.run), serde_json::to_vec_pretty(&found)?)]));
    }
    if args.json {
        output::print_json(&found)?;
    } else {
        output::print(&describe::growth(scenario, &found))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: SweepArgs) -> anyhow::Result<ExitCode> {
    let scenario = args.scenario.load()?;
    let plan = args.plan(&scenario)?;
    if args.growth {
        return report_growth(&args, &scenario, &plan);
    }
    let fonts = args.font.load()?;
    interrupt::listen()?;
    let mut results = args.results(&plan);
    let can_save = or_warn(results.check(&table_names(&results.run))).is_some();

    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} runs, {elapsed} {msg}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let sweep = plan.run_watched(&SweepProgress(bar.clone()));
    bar.finish_and_clear();
    let sweep = sweep?;
    if !sweep.complete {
        // An interrupted sweep must not replace a whole one, nor seem to go with its charts.
        results.run += PARTIAL;
        output::warn(&match (sweep.points.len() + sweep.refined.len()) as u64 {
            0 => "Interrupted before any point was finished.".to_owned(),
            kept => format!(
                "Interrupted. Kept {} in {}",
                plural(kept, "finished point"),
                results.save(&tables(&sweep, &results.run)?)?[0].display()
            ),
        });
        return Ok(ExitCode(interrupt::EXIT_CODE));
    }
    let mut files = tables(&sweep, &results.run)?;
    let mut doc = args.draw(&sweep, &results.run, &fonts, &mut files)?;
    if can_save {
        charts::save(&results, &files, &mut doc);
    }
    match args.json {
        true => output::print_json(&sweep)?,
        false => print_doc(&doc)?,
    }
    Ok(ExitCode::SUCCESS)
}
