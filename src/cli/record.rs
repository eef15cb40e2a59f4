//! The hidden file in which a results folder lists what shufflesim wrote there.

use super::files::ResultFile;
use anyhow::Context;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

const NAME: &str = ".shufflesim";
/// What an interrupted run adds to its name. The whole run replaces it.
pub const PARTIAL: &str = "-partial";

#[derive(Serialize, Deserialize)]
struct WrittenFile {
    run: String,
    bytes: u64,
    /// A file that was edited since is the user's.
    hash: u64,
}

/// A record that is missing or damaged is empty, so that nothing counts as ours.
#[derive(Default, Serialize, Deserialize)]
pub struct Record(BTreeMap<String, WrittenFile>);

fn hash(bytes: &[u8]) -> u64 {
    twox_hash::XxHash64::oneshot(0, bytes)
}

fn matches(file: &Path, length: u64, wanted: u64) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.len() == length)
        && std::fs::read(file).is_ok_and(|bytes| hash(&bytes) == wanted)
}

/// Whether writing these bytes would lose nothing.
pub fn holds(file: &Path, bytes: &[u8]) -> bool {
    matches(file, bytes.len() as u64, hash(bytes))
}

impl Record {
    fn of(file: &File) -> Self {
        serde_json::from_reader(std::io::BufReader::new(file)).unwrap_or_default()
    }

    pub fn read(folder: &Path) -> Self {
        let file = File::open(folder.join(NAME)).inspect(|file| drop(file.lock_shared()));
        file.map(|file| Self::of(&file)).unwrap_or_default()
    }

    /// Holds the folder's lock meanwhile, so that commands which share a folder take turns.
    pub fn update(folder: &Path, change: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let cannot = || format!("cannot write in {}", folder.display());
        std::fs::create_dir_all(folder).with_context(cannot)?;
        let path = folder.join(NAME);
        anyhow::ensure!(!path.is_symlink(), "{} is a link. Remove it", path.display());
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path).with_context(cannot)?;
        // Some network file systems have no locks.
        drop(file.lock());
        let mut record = Self::of(&file);
        let changed = change(&mut record);
        let text = serde_json::to_vec_pretty(&record)?;
        file.rewind()
            .and_then(|()| file.write_all(&text))
            .and_then(|()| file.set_len(text.len() as u64))
            .with_context(cannot)?;
        changed
    }

    /// Whether `file` is just what was written under this name.
    pub fn has(&self, name: &str, file: &Path) -> bool {
        self.0.get(name).is_some_and(|entry| matches(file, entry.bytes, entry.hash))
    }

    /// Lists a run's new files in place of its old ones, and names the old ones that are left over.
    pub fn replace(&mut self, run: &str, files: &[ResultFile], folder: &Path) -> Vec<String> {
        let is_stale = |name: &String, entry: &mut WrittenFile| {
            (entry.run == run || entry.run.strip_suffix(PARTIAL) == Some(run))
                && files.iter().all(|file| file.0 != *name)
        };
        let is_ours = |(name, entry): &(String, WrittenFile)| {
            Path::new(name).file_name() == Some(name.as_ref()) && matches(&folder.join(name), entry.bytes, entry.hash)
        };
        let stale = self.0.extract_if(.., is_stale).filter(is_ours).map(|(name, _)| name).collect();
        let entry = |(name, bytes): &ResultFile| {
            (name.clone(), WrittenFile { run: run.into(), bytes: bytes.len() as u64, hash: hash(bytes) })
        };
        self.0.extend(files.iter().map(entry));
        stale
    }
}
