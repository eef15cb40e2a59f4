//! `shufflesim lessons`

use super::files::Results;
use super::input::{origin, read_text};
use super::output;
use super::run::print_doc;
use anyhow::{Context, ensure};
use shufflesim::{
    Lesson,
    describe::{self, Doc, Table, Tone},
    examples, limits,
    text::plural,
};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const FAULTS_FOUND: u8 = 1;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim lessons
  shufflesim lessons check my-course/lessons
  shufflesim lessons export --out handout.html

`shufflesim serve` plays the lessons, and `shufflesim examples lessons --out FOLDER` writes them out to change.")]
pub struct LessonsArgs {
    #[command(subcommand)]
    action: Option<LessonCommand>,
}

#[derive(clap::Subcommand)]
enum LessonCommand {
    /// List lessons with their minutes (the default)
    #[command(after_help = "Example:\n  shufflesim lessons list my-course/lessons")]
    List(Course),
    /// Run lessons, and exit with 1 if a claim is false or a challenge is broken
    #[command(after_help = "Example:\n  shufflesim lessons check my-course/lessons/04-spill.toml")]
    Check(Course),
    /// Write the handout: one HTML file that opens without the server
    #[command(after_help = "Example:\n  shufflesim lessons export my-course/lessons --out handout.html")]
    Export {
        #[command(flatten)]
        course: Course,
        /// The file to write
        #[arg(long, short, value_name = "FILE", default_value = "output/handout.html")]
        out: PathBuf,
        /// Replace that file even if shufflesim did not write it
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args, Default)]
struct Course {
    /// Lesson files, or folders of them [default: the built-in lessons]
    paths: Vec<PathBuf>,
}

fn files_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let read = || -> std::io::Result<Vec<PathBuf>> { folder.read_dir()?.map(|entry| Ok(entry?.path())).collect() };
    let mut files = read().with_context(|| format!("cannot read {}", folder.display()))?;
    // Editors and macOS leave hidden copies beside a file.
    let hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && !hidden(path));
    files.sort();
    ensure!(!files.is_empty(), "{} holds no .toml files", folder.display());
    Ok(files)
}

/// The lessons in these files and folders, or the built-in ones if there are none.
pub fn load(paths: &[PathBuf]) -> anyhow::Result<Vec<Lesson>> {
    if paths.is_empty() {
        return Ok(examples::lessons()?);
    }
    let mut lessons = Vec::new();
    for path in paths {
        let files = if path.is_dir() { files_in(path)? } else { vec![path.clone()] };
        for file in files {
            let text = read_text(&file, limits::FILE_BYTES)?;
            lessons.push(Lesson::parse(&text, &origin(&file))?);
        }
    }
    Ok(lessons)
}

fn list(lessons: &[Lesson]) -> anyhow::Result<ExitCode> {
    let row = |it: &Lesson| vec![it.id.clone(), it.title().into(), it.minutes().to_string()];
    let minutes: u64 = lessons.iter().map(|it| u64::from(it.minutes())).sum();
    let mut doc = Doc::default();
    doc.table(Table::new(&["Lesson", "Title", ">Minutes"], lessons.iter().map(row)));
    doc.text(format!("{}, {}.", plural(lessons.len() as u64, "lesson"), plural(minutes, "minute")));
    print_doc(&doc)?;
    Ok(ExitCode::SUCCESS)
}

fn check(lessons: &[Lesson]) -> anyhow::Result<ExitCode> {
    let (mut doc, mut code) = (Doc::default(), ExitCode::SUCCESS);
    for lesson in lessons {
        let (id, faults) = (&lesson.id, lesson.faults()?);
        if faults.is_empty() {
            let wins = lesson.wins()?;
            doc.verdict(Tone::Good, format!("OK: {id}. Its claims hold. {wins}"));
        } else {
            doc.verdict(Tone::Bad, format!("BROKEN: {id}"));
            doc.list(faults);
            code = ExitCode::from(FAULTS_FOUND);
        }
    }
    print_doc(&doc)?;
    Ok(code)
}

fn export(lessons: &[Lesson], path: &Path, force: bool) -> anyhow::Result<ExitCode> {
    for lesson in lessons {
        for fault in lesson.faults()? {
            output::warn(&format!("warning: {}: {fault}", lesson.id));
        }
    }
    let name = path.file_name().and_then(|name| name.to_str());
    let name = name.with_context(|| format!("cannot write {}: it is no file's name", path.display()))?;
    let results = Results { folder: path.parent().unwrap_or(path).into(), run: name.into(), force };
    let sheets = lessons.iter().map(Lesson::sheet).collect::<Result<Vec<_>, _>>()?;
    results.save(&[(name.into(), describe::handout(&sheets)?.into_bytes())])?;
    output::print(&format!("Wrote {}\n", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: LessonsArgs) -> anyhow::Result<ExitCode> {
    match args.action.unwrap_or(LessonCommand::List(Course::default())) {
        LessonCommand::List(course) => list(&load(&course.paths)?),
        LessonCommand::Check(course) => check(&load(&course.paths)?),
        LessonCommand::Export { course, out, force } => export(&load(&course.paths)?, &out, force),
    }
}
