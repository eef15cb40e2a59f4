//! `shufflesim examples`

use super::ExitCode;
use super::output::print_doc;
use super::{files, output};
use anyhow::{Context, bail, ensure};
use shufflesim::{
    describe::{Doc, Table},
    examples::{self, Example},
    text::{plural, quote},
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim examples
  shufflesim examples --out .
  shufflesim examples lessons --out my-course
  shufflesim examples 04-spill > spill.toml")]
pub struct ExamplesArgs {
    /// One example to print, or with --out the examples or the folders to write [default: all]
    names: Vec<String>,
    /// Write logs/, scenarios/ and lessons/ into this folder
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Replace files that differ from the built-in ones
    #[arg(long, requires = "out")]
    force: bool,
}

fn chosen(names: &[String]) -> anyhow::Result<Vec<Example>> {
    let mut examples = examples::all();
    for name in names {
        ensure!(
            examples.iter().any(|example| example.answers_to(name)),
            "there is no example {}. `shufflesim examples` lists them",
            quote(name)
        );
    }
    examples.retain(|each| names.is_empty() || names.iter().any(|name| each.answers_to(name)));
    Ok(examples)
}

fn list(examples: &[Example]) -> Doc {
    let row = |each: &Example| Some(vec![each.path.display().to_string(), each.title()?]);
    let mut doc = Doc::default();
    doc.table(Table::new(&["Example", "Title"], examples.iter().filter_map(row)));
    doc.text("`shufflesim examples --out FOLDER` writes them out; `shufflesim examples NAME` prints one.");
    doc
}

/// Looks at every file before it writes the first.
fn write(examples: &[Example], folder: &Path, force: bool) -> anyhow::Result<String> {
    let (mut wanted, mut edited) = (Vec::new(), Vec::new());
    for example in examples {
        let path = folder.join(&example.path);
        // Reading a pipe would wait for its writer.
        match if path.is_file() { std::fs::read(&path) } else { Err(std::io::ErrorKind::NotFound.into()) } {
            Ok(bytes) if bytes == example.bytes => continue,
            Ok(_) => edited.push(path.display().to_string()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).context(format!("cannot write {}", path.display())),
        }
        wanted.push((path, example.bytes));
    }
    if !edited.is_empty() && !force {
        bail!(
            "nothing was written, as these files differ from the built-in ones:\n  {}\nChoose another --out, or replace them with --force",
            edited.join("\n  ")
        );
    }
    files::save_documents(&wanted, force)?;
    Ok(format!(
        "Wrote {} under {} ({} replaced, {} already there).\n",
        plural(wanted.len() as u64, "file"),
        folder.display(),
        edited.len(),
        examples.len() - wanted.len()
    ))
}

pub fn run(args: ExamplesArgs) -> anyhow::Result<ExitCode> {
    let examples = chosen(&args.names)?;
    match (&args.out, examples.as_slice()) {
        (Some(folder), _) => output::print(&write(&examples, folder, args.force)?)?,
        (None, [one]) => match str::from_utf8(one.bytes) {
            Ok(text) => output::print(text)?,
            Err(_) => bail!("{} is a compressed log. Add --out FOLDER to write it", one.path.display()),
        },
        (None, _) => print_doc(&list(&examples))?,
    }
    Ok(ExitCode::SUCCESS)
}
