//! What `fleet` keeps between runs, in folders of its own. A file's name ends in the key of all that
//! went into it, so a file is whole or absent, and is never replaced by another content.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const KEY_DIGITS: usize = 16;

pub fn key_of(value: &impl Hash) -> u64 {
    let mut hasher = twox_hash::XxHash64::default();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Store {
    folder: PathBuf,
    extension: &'static str,
}

impl Store {
    pub fn open(folder: PathBuf, extension: &'static str) -> io::Result<Self> {
        fs::create_dir_all(&folder).map(|()| Self { folder, extension })
    }

    pub fn path(&self, stem: &str, key: u64) -> PathBuf {
        self.folder.join(format!("{stem}-{key:0KEY_DIGITS$x}.{}", self.extension))
    }

    pub fn put(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // `make_in` gives the usual permissions, where a plain temporary file is private.
        let mut file = tempfile::Builder::new().make_in(&self.folder, |path| fs::File::create_new(path))?;
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    }

    /// Removes the store's own files that have none of these keys, and nobody else's.
    pub fn keep_only(&self, keys: &BTreeSet<u64>) -> io::Result<()> {
        for path in self.folder.read_dir()?.flatten().map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let digits = name.strip_suffix(self.extension).and_then(|rest| rest.strip_suffix('.')?.rsplit_once('-'));
            let key = digits
                .filter(|(_, key)| key.len() == KEY_DIGITS)
                .and_then(|(_, key)| u64::from_str_radix(key, 16).ok());
            if key.is_some_and(|key| !keys.contains(&key)) {
                fs::remove_file(&path)?;
            }
        }
        Ok(())
    }
}
