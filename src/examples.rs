//! The scenarios and lessons that are built in.

use crate::{InputError, Lesson};
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/lessons");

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

/// The scenarios, then the lessons.
pub fn all() -> Vec<Example> {
    let mut examples = Vec::new();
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

    /// `None` for a file that is no scenario, such as a README.
    pub fn title(&self) -> Option<String> {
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
