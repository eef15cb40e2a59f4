//! What the tests of several crates share.

pub mod nights;
pub mod random_scenario;

use proptest::prelude::*;
use std::path::{Path, PathBuf};

/// A path from the top of the workspace, whichever crate's tests are running.
pub fn in_workspace(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(in_workspace(path)).unwrap()
}

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "\"", "'", "\\", "\n", "\r", "\t", "#", "=", ",", ";", ".", "-", "$", "[", "]", "{", "}", "(", "|", " ",
    "0", "99999999999999999999", "e308", "nan", "中", "é", "😀", "\u{feff}", "\u{301}", "\u{1b}",
];

/// The text with a few bytes flipped, removed or put in, or its end cut off.
pub fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec((0..7, any::<prop::sample::Index>(), any::<u8>()), 1..4).prop_map(move |faults| {
        let mut bytes = text.as_bytes().to_vec();
        for (kind, place, choice) in faults {
            let at = place.index(bytes.len());
            match kind {
                0 => bytes.truncate(at + 1),
                1 | 2 => bytes[at] ^= 1 << (choice % 8),
                3 => drop(bytes.drain(at + 1..bytes.len().min(at + 2 + usize::from(choice % 8)))),
                _ => drop(bytes.splice(at..at, SCRAPS[usize::from(choice) % SCRAPS.len()].bytes())),
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

/// Every file under a folder whose name ends in this extension.
pub fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(in_workspace(folder)).into_iter().flatten().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| match path.extension() {
        Some(found) if found == extension => vec![path],
        _ => files(path, extension),
    };
    paths.flat_map(within).collect()
}
