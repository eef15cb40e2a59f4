//! Cuts pasted text into lines, without its comments and the damage that web pages do to it.

use super::{Problem, flags};
use crate::limits::LINE_BYTES;

/// How many lines a quotation may run on.
const QUOTED_LINES: usize = 200;

pub struct Line {
    pub number: usize,
    pub text: String,
}

fn mend(line: &str) -> String {
    let plain = |c| match c {
        '“' | '”' | '„' => '"',
        '‘' | '’' => '\'',
        '–' | '—' | '−' | '‑' => '-',
        '`' | '…' | '\u{200b}' | '\u{feff}' => ' ',
        c if c.is_whitespace() => ' ',
        c => c,
    };
    let chars: Vec<char> = line.chars().map(plain).collect();
    // An apostrophe in a word of prose opens no quotation.
    let apostrophe = |i: usize| {
        i > 1
            && chars[i] == '\''
            && chars[i - 2..i].iter().chain([chars.get(i + 1).unwrap_or(&' ')]).all(|c| c.is_alphabetic())
    };
    let text: String = (0..chars.len()).filter(|&i| !apostrophe(i)).map(|i| chars[i]).collect();
    text.replace("**", "").replace("...", " ").replace("-- conf ", "--conf ").trim().into()
}

fn is_comment(line: &str) -> bool {
    let lower = line.get(..6).unwrap_or(line).to_ascii_lowercase();
    // `# spark-submit` may as well be a root prompt, but commented-out commands are far commoner.
    ["#", "//", "!", "-- ", "--set ", "rem "].iter().any(|mark| lower.starts_with(mark))
        && !line.starts_with("!spark-submit")
}

/// The line without a closing backslash and any comment after that, and whether it had one.
fn continued(line: &str) -> (&str, bool) {
    let ends = |(i, _): &(usize, &str)| {
        line[i + 1..].trim_start().chars().next().is_none_or(|c| c == '#') || line[i + 1..].starts_with(" //")
    };
    line.match_indices(['\\', '^']).find(ends).map_or((line, false), |(i, _)| (&line[..i], true))
}

/// The lines that say something. One whose value runs on is joined to the next; a command's are
/// not, since its backslashes are so often broken that only its words count.
pub fn split(text: &str) -> Result<Vec<Line>, Problem> {
    let mut physical = Vec::new();
    let mut in_block = false;
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        if line.len() > LINE_BYTES {
            return Err((number, format!("this line is longer than the limit of {} KiB", LINE_BYTES >> 10)));
        }
        let line = mend(line);
        in_block |= line.starts_with("/*");
        let line = match line.split_once("*/") {
            Some((_, after)) if std::mem::take(&mut in_block) => after.trim().into(),
            _ => line,
        };
        if !in_block && !line.is_empty() && !is_comment(&line) {
            physical.push((number, line));
        }
    }
    let mut lines = Vec::new();
    let mut next = 0;
    while let Some((number, first)) = physical.get(next) {
        let (text, taken) = join(first, &physical[next + 1..]);
        lines.push(Line { number: *number, text });
        next += 1 + taken;
    }
    Ok(lines)
}

/// `first` with as many of the following lines as its value needs, and their count.
fn join(first: &str, following: &[(usize, String)]) -> (String, usize) {
    let (start, mut backslash) = continued(first);
    let open_quote = |text: &str| shell_words::split(text).is_err();
    // All options inside one quotation read better line by line, as if it were not there.
    let quoted_value = open_quote(start) && flags::opens_value(start);
    let open_call =
        start.ends_with(',') && start.contains("spark.") && start.matches('(').count() > start.matches(')').count();
    let mut text = start.to_owned();
    for (taken, (_, line)) in following.iter().enumerate().take(QUOTED_LINES) {
        let property =
            backslash && first.starts_with("spark.") && !line.starts_with("spark.") && !line.starts_with("--");
        let quoted = quoted_value && text.len() < 8192 && open_quote(&text) && !line.starts_with("--");
        if !(property || quoted || open_call && taken == 0) {
            return (text, taken);
        }
        let (more, again) = continued(line);
        text += if backslash { "" } else { " " };
        text += more;
        backslash = again;
    }
    (text, following.len().min(QUOTED_LINES))
}
