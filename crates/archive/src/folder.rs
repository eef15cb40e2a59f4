//! The logs in a folder and below it.

use crate::key_of;
use shufflesim_eventlog::group_files;
use shufflesim_model::InputError;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub struct FolderLog<File = PathBuf> {
    /// Its path within the folder.
    pub name: String,
    /// One, or the parts of a rolling log.
    pub files: Vec<File>,
    /// Changes whenever a file does.
    pub key: u64,
}

impl<File> FolderLog<File> {
    /// Spark drops `.inprogress` from a name as the application stops. A zip's or a part's name does not tell.
    pub fn is_closed(&self) -> bool {
        !self.name.contains('*') && ![".inprogress", ".zip", ".summary"].iter().any(|end| self.name.ends_with(end))
    }
}

/// Names, each with its cause.
pub type Unreadable = Vec<(String, String)>;

/// The logs, and the places that could not be looked into, each with why. `own` is left out.
pub fn logs_in(folder: &Path, own: &Path) -> Result<(Vec<FolderLog>, Unreadable), InputError> {
    let cannot = |error: std::io::Error| InputError(format!("cannot read the folder {}: {error}", folder.display()));
    let (root, own) = (folder.canonicalize().map_err(cannot)?, own.canonicalize().unwrap_or_default());
    root.read_dir().map_err(cannot)?;
    let name_of = |path: &Path| {
        let parts = path.strip_prefix(&root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
        Vec::from_iter(parts).join("/")
    };
    let is_wanted = |entry: &DirEntry| {
        entry.depth() == 0 || entry.path() != own && !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let (mut files, mut unreadable) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(&root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((found, path)) if found.is_file() => files.push((path, found.len(), found.modified().ok())),
            Ok(_) => {}
            Err(error) => {
                let cause = error.io_error().map_or(
                    "its symbolic links go round in a circle. Remove the one that points back".into(),
                    ToString::to_string,
                );
                unreadable.push((error.path().map(name_of).unwrap_or_default(), cause));
            }
        }
    }
    let groups = group_files(&Vec::from_iter(files.iter().map(|file| name_of(&file.0))));
    let log = |(name, places): (String, Vec<usize>)| {
        let own = Vec::from_iter(places.iter().map(|&at| &files[at]));
        FolderLog { key: key_of(&(&name, &own)), name, files: own.iter().map(|file| file.0.clone()).collect() }
    };
    Ok((groups.into_iter().map(log).collect(), unreadable))
}
