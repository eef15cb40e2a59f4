//! What the tests of several readers share.

use proptest::prelude::*;

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "\"", "'", "\\", "\n", "\r", "\t", "#", "=", ",", ";", ".", "-", "$", "[", "]", "{", "}", "(", "|", " ",
    "0", "99999999999999999999", "e308", "nan", "中", "é", "😀", "\u{feff}", "\u{301}", "\u{1b}",
];

/// The text with a few bytes flipped, removed or put in, or its end cut off.
pub fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec((0..7, any::<prop::sample::Index>(), any::<u8>()), 1..4).prop_map(
        move |faults| {
            let mut bytes = text.as_bytes().to_vec();
            for (kind, place, choice) in faults {
                let at = place.index(bytes.len());
                match kind {
                    0 => bytes.truncate(at + 1),
                    1 | 2 => bytes[at] ^= 1 << (choice % 8),
                    3 => {
                        drop(bytes.drain(at + 1..bytes.len().min(at + 2 + usize::from(choice % 8))))
                    }
                    _ => drop(
                        bytes.splice(at..at, SCRAPS[usize::from(choice) % SCRAPS.len()].bytes()),
                    ),
                }
            }
            String::from_utf8_lossy(&bytes).into_owned()
        },
    )
}

/// Every file under a folder whose name ends in this extension.
pub fn files(folder: impl AsRef<std::path::Path>, extension: &str) -> Vec<std::path::PathBuf> {
    let paths = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let within = |path: std::path::PathBuf| match path.extension() {
        Some(found) if found == extension => vec![path],
        _ => files(path, extension),
    };
    paths.flat_map(within).collect()
}

/// Checks that a page ends in the generated text. With `UPDATE_DOCS=1` it is made to.
pub fn assert_page_ends_with(path: &str, generated: &str) {
    const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --lib reference -->\n";
    let page = std::fs::read_to_string(path).unwrap();
    let current = format!("{}{MARK}{generated}", page.split_once(MARK).unwrap().0);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(
            page == current,
            "{path} is out of date. Run: UPDATE_DOCS=1 cargo test --lib reference"
        );
    }
}
