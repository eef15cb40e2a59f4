//! The sample logs, scenarios and lessons that are built in.

use crate::{InputError, Lesson};
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};

static LOGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/logs");
static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/lessons");

/// Each is a run of real Spark with its default logging.
const LOG_TITLES: [(&str, &str); 6] = [
    ("failed.zstd", "A job that ran out of heap"),
    ("fixed.zstd", "The same job, with the fix that tune gives"),
    ("oversized.zstd", "A job with more memory than it needs"),
    ("sample.zstd", "A run on a sample, to size a cluster from"),
    ("stream.zstd", "A stream whose state keeps growing"),
    ("typed.zstd", "A job with typed code"),
];

/// A file that comes with the program.
#[derive(Clone, Debug)]
pub struct Example {
    /// Such as `lessons/04-spill.toml`.
    pub path: PathBuf,
    /// Its contents.
    pub bytes: &'static [u8],
}

fn collect(root: &str, folder: &'static Dir, examples: &mut Vec<Example>) {
    examples
        .extend(folder.files().map(|file| Example { path: Path::new(root).join(file.path()), bytes: file.contents() }));
    for inner in folder.dirs() {
        collect(root, inner, examples);
    }
}

/// The logs, the scenarios, and then the lessons.
pub fn all() -> Vec<Example> {
    let mut examples = Vec::new();
    collect("logs", &LOGS, &mut examples);
    collect("scenarios", &SCENARIOS, &mut examples);
    collect("lessons", &LESSONS, &mut examples);
    examples.sort_by_key(|example| (example.path.starts_with("lessons"), example.path.clone()));
    examples
}

impl Example {
    /// A name is a folder, or the end of a path with or without its extension.
    pub fn answers_to(&self, name: &str) -> bool {
        let path = &self.path;
        path.starts_with(name) || path.ends_with(name) || path.with_extension("").ends_with(name)
    }

    /// `None` for a README.
    pub fn title(&self) -> Option<String> {
        if let Some((_, title)) = LOG_TITLES.iter().find(|(name, _)| self.path == Path::new("logs").join(name)) {
            return Some((*title).into());
        }
        let table: toml::Table = toml::from_slice(self.bytes).ok()?;
        Some(table.get("name")?.as_str()?.into())
    }
}

/// The lessons, in the order of the course.
pub fn lessons() -> Result<Vec<Lesson>, InputError> {
    let mut files: Vec<_> = LESSONS.files().collect();
    files.sort_by_key(|file| file.path());
    let parse = |file: &include_dir::File| {
        Lesson::parse(&String::from_utf8_lossy(file.contents()), &file.path().to_string_lossy())
    };
    files.into_iter().map(parse).collect()
}
