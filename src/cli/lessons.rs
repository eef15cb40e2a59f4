//! `shufflesim lessons`

use super::BAD_INPUT;
use super::ExitCode;
use super::files::{self, Results};
use super::input::{origin, read_text};
use super::inspect::read_log;
use super::output;
use super::output::print_doc;
use anyhow::{Context, ensure};
use shufflesim::{
    Lesson,
    describe::{self, Doc, Table, Tone},
    examples, lesson_from_logs, limits,
    text::{plural, shell_word},
};
use std::path::{Path, PathBuf};

const FAULTS_FOUND: u8 = 1;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim lessons
  shufflesim lessons check my-course/lessons
  shufflesim lessons new last-night.zstd --out our-job.toml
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
    /// Turn a real run into a lesson, with its names taken out
    #[command(
        after_help = "Example:\n  shufflesim lessons new last-night.zstd --out my-course/lessons/19-our-job.toml"
    )]
    New {
        /// Event logs of one job, or their URLs. The lesson is about the latest
        #[arg(value_name = "LOG", required = true, num_args = 1..=limits::LOGS)]
        logs: Vec<PathBuf>,
        /// The lesson file to write
        #[arg(long, short, value_name = "FILE")]
        out: PathBuf,
        /// Replace that file if it exists
        #[arg(long)]
        force: bool,
    },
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

/// Each lesson in these files and folders, or the built-in ones if there are none.
fn each(paths: &[PathBuf]) -> anyhow::Result<Vec<anyhow::Result<Lesson>>> {
    if paths.is_empty() {
        return Ok(examples::lessons()?.into_iter().map(Ok).collect());
    }
    let read = |file: PathBuf| Ok(Lesson::parse(&read_text(&file, limits::FILE_BYTES)?, &origin(&file))?);
    let mut lessons = Vec::new();
    for path in paths {
        lessons.extend(if path.is_dir() { files_in(path)? } else { vec![path.clone()] }.into_iter().map(read));
    }
    Ok(lessons)
}

pub fn load(paths: &[PathBuf]) -> anyhow::Result<Vec<Lesson>> {
    each(paths)?.into_iter().collect()
}

pub fn warn_of_faults(lessons: &[Lesson]) {
    for lesson in lessons {
        for fault in lesson.faults().unwrap_or_else(|error| vec![error.to_string()]) {
            output::warn(&format!("warning: the lesson {} is broken: {fault}", lesson.id));
        }
    }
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

fn check(lessons: Vec<anyhow::Result<Lesson>>) -> anyhow::Result<ExitCode> {
    let (mut doc, mut code) = (Doc::default(), 0);
    for lesson in lessons {
        match lesson.and_then(|lesson| Ok((lesson.faults()?, lesson))) {
            Ok((faults, lesson)) if faults.is_empty() => {
                doc.verdict(Tone::Good, format!("OK: {}. Its claims hold. {}", lesson.id, lesson.wins()?));
            }
            Ok((faults, lesson)) => {
                doc.verdict(Tone::Bad, format!("BROKEN: {}", lesson.id));
                doc.list(faults);
                code = code.max(if lesson.page().is_ok() { FAULTS_FOUND } else { BAD_INPUT });
            }
            Err(error) => {
                output::warn(&format!("error: {error:#}"));
                code = BAD_INPUT;
            }
        }
    }
    print_doc(&doc)?;
    Ok(ExitCode(code))
}

fn new(logs: &[PathBuf], out: &Path, force: bool) -> anyhow::Result<ExitCode> {
    files::check_document(out, force)?;
    let logs = logs.iter().map(|path| read_log(path)).collect::<anyhow::Result<Vec<_>>>()?;
    files::save_documents(&[(out, lesson_from_logs(&logs)?.as_bytes())], force)?;
    let shown = shell_word(&out.to_string_lossy());
    output::print(&format!(
        "Wrote {shown}, without the job's names. Its sizes and settings are the real ones.\nNext: shufflesim serve {shown}\n"
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn export(lessons: &[Lesson], path: &Path, force: bool) -> anyhow::Result<ExitCode> {
    warn_of_faults(lessons);
    let name = path.file_name().and_then(|name| name.to_str());
    let name = name.with_context(|| format!("cannot write {}: it is no file's name", path.display()))?;
    let results = Results::new(path.parent().unwrap_or(path).into(), name, force);
    let sheets = lessons.iter().map(Lesson::sheet).collect::<Result<Vec<_>, _>>()?;
    results.save(&[(name.into(), describe::handout(&sheets)?.into_bytes())])?;
    output::print(&format!("Wrote {}\n", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: LessonsArgs) -> anyhow::Result<ExitCode> {
    match args.action.unwrap_or(LessonCommand::List(Course::default())) {
        LessonCommand::List(course) => list(&load(&course.paths)?),
        LessonCommand::Check(course) => check(each(&course.paths)?),
        LessonCommand::New { logs, out, force } => new(&logs, &out, force),
        LessonCommand::Export { course, out, force } => export(&load(&course.paths)?, &out, force),
    }
}
