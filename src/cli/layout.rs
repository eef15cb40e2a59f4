//! `shufflesim layout`

use super::ExitCode;
use super::charts::{self, FontArgs};
use super::files::Results;
use super::input::{Overlay, read_scenario};
use super::output;
use super::output::print_doc;
use shufflesim::{Container, Scenario, describe, draw::container_to_scale};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim layout --executor-memory 8g --executor-cores 4
  shufflesim layout -c cluster.node_memory=16g -c cluster.manager=kubernetes
  shufflesim layout job.toml --conf spark.memory.fraction=0.8")]
pub struct LayoutArgs {
    /// A scenario to take the settings from [default: Spark's defaults, on one YARN node]
    file: Option<PathBuf>,
    /// Short for --conf spark.executor.memory=SIZE
    #[arg(long, value_name = "SIZE")]
    executor_memory: Option<String>,
    /// Short for --conf spark.executor.cores=N
    #[arg(long, value_name = "N")]
    executor_cores: Option<String>,
    #[command(flatten)]
    overlay: Overlay,
    /// The folder for the picture
    #[arg(long, short, value_name = "FOLDER", default_value = "output")]
    out: PathBuf,
    /// Replace files there that shufflesim did not write
    #[arg(long)]
    force: bool,
    /// Print the numbers as JSON, and draw nothing
    #[arg(long, conflicts_with = "out")]
    json: bool,
    #[command(flatten)]
    font: FontArgs,
}

pub fn run(mut args: LayoutArgs) -> anyhow::Result<ExitCode> {
    let scenario = match &args.file {
        Some(path) => read_scenario(path)?,
        None => Scenario::of_defaults(),
    };
    // As in spark-submit, a flag wins over --conf.
    let flags = [("memory", args.executor_memory), ("cores", args.executor_cores)];
    for (name, value) in flags {
        let change = value.map(|value| format!("spark.executor.{name}={value}"));
        args.overlay.conf.extend(change);
    }
    let scenario = args.overlay.apply(&scenario)?;
    let container = Container::of(&scenario);
    if args.json {
        output::print_json(&serde_json::json!({
            "refusal": container.refusal,
            "lines": container.lines,
            "notes": container.notes,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let results = match &args.file {
        Some(file) => Results::of_job(file, args.force, |stem| (args.out.clone(), format!("{stem}-layout"))).0,
        None => Results::new(args.out, &format!("{}-layout", scenario.name()), args.force),
    };
    let chart = container_to_scale(&container);
    let files = charts::files(&results.run, &chart, &args.font.load()?)?;
    let mut doc = describe::container(&container);
    charts::save(&results, &files, &mut doc);
    print_doc(&doc)?;
    Ok(ExitCode::SUCCESS)
}
