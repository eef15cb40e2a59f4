//! Undoes what web pages, editors and other shells do to a command, and keeps its lines in place.

use crate::findings::Findings;
use crate::syntax::regex;
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// Each pattern with its replacement.
static MENDS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        ("[“”„]", "\""),
        (r"(^|[\s=])‘([^’\n]*)’", "$1'$2'"),
        ("[\u{a0}\u{202f}\u{3000}]", " "),
        (r"(?m)(^|[ \t])[–—−‑]{1,2}([a-z])", "$1--$2"),
        ("[–−‑]", "-"),
        ("-- conf ", "--conf "),
        // The continuations of cmd.exe and PowerShell, and space after the shell's own.
        (r"(?m)[ \t][\^`][ \t]*$", " \\"),
        (r"(?m)\\[ \t]+$", "\\"),
        // Emphasis, an ellipsis and a prompt.
        (r"\*\*(--[^*\n]+)\*\*", "$1"),
        (r"(?m)(^|[ \t])(?:\.\.\.+|…)", "$1"),
        (r"(?m)^[ \t]*(?:[$>%] |!|\[?[0-9A-Za-z_.-]+@[^$#\n]*[$#] )", ""),
        (r"\\\s*\z", ""),
    ]
    .map(|(pattern, replacement)| (regex(pattern), replacement))
    .into()
});

pub fn continuations(text: &str, findings: &mut Findings) -> String {
    static AFTER_BACKSLASH: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)[ \t]\\[ \t]*(?:#|//).*$"));
    static IN_BACKTICKS: LazyLock<Regex> = LazyLock::new(|| regex("`#[^`\n]*`"));
    let text = IN_BACKTICKS.replace_all(text, |comment: &Captures| {
        findings.pass(&comment[0]);
        ""
    });
    let text = AFTER_BACKSLASH.replace_all(&text, |comment: &Captures| {
        findings.pass(&comment[0]);
        " \\"
    });
    let text =
        MENDS.iter().fold(text.into_owned(), |text, (pattern, new)| pattern.replace_all(&text, *new).into_owned());
    // A comment or an empty line within a command would end it.
    let (mut mended, mut is_continued) = (String::new(), false);
    let mut lines = text.lines().map(|line| (line, line.trim_start())).peekable();
    while let Some((line, bare)) = lines.next() {
        let goes_on = lines.peek().is_some_and(|(_, next)| next.starts_with(['-', '#'])) || bare.ends_with('\\');
        if is_continued && (bare.starts_with('#') || bare.is_empty()) {
            findings.pass(line);
            mended += if goes_on { " \\" } else { " ;" };
            is_continued = goes_on;
        } else {
            mended += line;
            is_continued = line.ends_with('\\') && !bare.starts_with('#');
        }
        mended.push('\n');
    }
    mended
}

/// An apostrophe in a word of prose opens no quotation.
pub fn apostrophes(text: &str) -> String {
    static APOSTROPHE: LazyLock<Regex> = LazyLock::new(|| regex("([A-Za-z])'([a-z])"));
    APOSTROPHE.replace_all(text, "$1$2").into_owned()
}
