//! `shufflesim serve`

use super::input::{origin, read_text};
use super::{lessons, output};
use crate::serve::{Library, OfferedScenario, serve};
use anyhow::Context;
use shufflesim::{Lesson, Scenario, examples, limits};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The same on every machine, so that one person's link works for another.
const USUAL_PORT: u16 = 8740;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim serve
  shufflesim serve job.toml
  shufflesim serve my-course/lessons --port 9000")]
pub struct ServeArgs {
    /// A scenario to open, or a lesson file or a folder of them [default: the built-in lessons]
    file: Option<PathBuf>,
    /// The port on 127.0.0.1; 0 takes any free one [default: 8740, or a free one if that is taken]
    #[arg(long)]
    port: Option<u16>,
}

/// The file's text if it is a scenario, and `None` if it holds lessons.
fn scenario_text(path: &Path) -> anyhow::Result<Option<String>> {
    if path.is_dir() {
        return Ok(None);
    }
    let text = read_text(path, limits::FILE_BYTES)?;
    if Lesson::is_in(&text) {
        return Ok(None);
    }
    Ok(Some(Scenario::parse(&text, &origin(path))?.to_toml()))
}

fn library(file: Option<PathBuf>) -> anyhow::Result<Library> {
    let scenario = file.as_deref().map(scenario_text).transpose()?.flatten();
    let course = file.filter(|_| scenario.is_none());
    let examples = examples::all().into_iter().filter(|file| file.answers_to("scenarios"));
    let examples = examples.filter_map(|file| {
        Some(OfferedScenario { name: file.title()?, text: String::from_utf8_lossy(file.bytes).into() })
    });
    Ok(Library { lessons: lessons::load(course.as_slice())?, examples: examples.collect(), scenario })
}

fn listen(port: Option<u16>) -> anyhow::Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match port {
        Some(port) => bind(port).with_context(|| format!("cannot listen on port {port}")),
        None => (bind(USUAL_PORT).or_else(|_| bind(0))).context("cannot listen on 127.0.0.1"),
    }
}

pub fn run(args: ServeArgs) -> anyhow::Result<ExitCode> {
    let library = library(args.file)?;
    let listener = listen(args.port)?;
    let address = listener.local_addr()?;
    output::print(&format!("The playground is at http://{address}/\n"))?;
    output::warn("Ctrl-C stops it.");
    serve(listener, library)?;
    Ok(ExitCode::SUCCESS)
}
