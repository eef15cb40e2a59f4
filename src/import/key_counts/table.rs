//! Reads a table of keys and their counts as Spark, Hive, a shell or a spreadsheet writes it.

use crate::limits;
use crate::units::{format_count, quote};
use std::collections::HashMap;

/// Columns further right are not looked at.
const COLUMNS: usize = 20;
const SEPARATORS: [u8; 6] = [b'\t', b';', b'|', 1, b',', b' '];
const NULLS: [&str; 9] = ["", "null", "\\n", "none", "nan", "(null)", "<null>", "(blank)", "<na>"];
const COUNT_WORDS: [&str; 9] = ["count", "cnt", "rows", "records", "freq", "frequency", "n", "c", "total"];
const TOTALS: [&str; 4] = ["total", "grand total", "totals", "sum"];

#[derive(Debug, Default, PartialEq)]
pub struct KeyCounts {
    /// Heaviest first.
    pub keys: Vec<(String, u64)>,
    pub nulls: u64,
    /// From a row of totals that is above the sum of the others.
    pub total: Option<u64>,
    /// The header of the keys' column.
    pub title: Option<String>,
    pub warnings: Vec<String>,
}

/// A message and its line.
type Problem = (u64, String);

/// The rows that hold anything, each with its line.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, Vec<String>)> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    let rows = reader.into_records().map_while(Result::ok).map(move |record| {
        // The reader's own position is before any empty lines.
        let start = record.position().map_or(0, |p| p.byte() as usize);
        let start = start + text.as_bytes()[start..].iter().take_while(|b| b"\r\n".contains(b)).count();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count() as u64;
        counted = start;
        let unquoted = |cell: &str| {
            let cell = cell.trim();
            let inner = cell.trim_start_matches('=').strip_prefix('"').and_then(|c| c.strip_suffix('"'));
            inner.unwrap_or(cell).to_owned()
        };
        let cells: Vec<String> =
            record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).take(COLUMNS).map(unquoted).collect();
        (line, cells)
    });
    rows.filter(|(_, cells)| cells.iter().any(|cell| cell.contains(|c| !"+-=: ".contains(c))))
}

/// A whole number in which `decimal` is the decimal mark, and the other mark groups thousands.
fn whole(text: &str, decimal: char) -> Option<u64> {
    let text = text.trim_start_matches(['\'', '+']);
    let (digits, rest) = text.split_at(text.find([decimal, 'e', 'E']).unwrap_or(text.len()));
    let groups: Vec<&str> = digits.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’', '_']).collect();
    // India groups by twos above the thousand.
    let grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|g| (2..=3).contains(&g.len()))
        }
        _ => true,
    };
    let number: f64 = (groups.concat() + &rest.replace(decimal, ".")).parse().ok()?;
    (grouped && number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}

fn count_in(text: &str) -> Option<u64> {
    whole(text, '.').or_else(|| whole(text, ','))
}

fn is_count(text: &str) -> bool {
    count_in(text).is_some()
}

fn is_data(cells: &[String]) -> bool {
    cells.len() > 1 && cells.iter().any(|cell| is_count(cell))
}

/// The separator that makes data of most of the first rows.
fn separator(text: &str) -> u8 {
    let score = |separator: &u8| rows(text, *separator).take(200).filter(|(_, cells)| is_data(cells)).count();
    let marks = SEPARATORS[..5].iter().copied().rev().max_by_key(score).unwrap_or(b',');
    if score(&b' ') > 2 * score(&marks) { b' ' } else { marks }
}

fn names_counts(title: &str) -> bool {
    let title = title.to_lowercase();
    title == "_c1"
        || title.split(|c: char| !c.is_alphanumeric()).any(|word| COUNT_WORDS.contains(&word))
        || title.ends_with("count") && !title.ends_with("account")
}

/// Exports are sorted by falling count or by rising key, if at all.
fn counts_may_come_first(data: &[(u64, Vec<String>)], left: usize, right: usize) -> bool {
    let [(left_falls, left_rises), (right_falls, right_rises)] = [left, right].map(|column| {
        let numbers = || data.iter().filter_map(|(_, cells)| count_in(cells.get(column)?));
        (numbers().is_sorted_by(|a, b| a >= b), numbers().is_sorted())
    });
    !right_falls && !left_rises && (left_falls || right_rises)
}

/// The places of the key and of the count.
fn columns(
    header: Option<&[String]>,
    data: &[(u64, Vec<String>)],
    warnings: &mut Vec<String>,
) -> Result<(usize, usize), Problem> {
    let (line, first) = &data[0];
    let sample = || data.iter().take(200).filter(|(_, cells)| is_data(cells));
    let filled = |i: &usize| sample().any(|(_, cells)| cells.get(*i).is_some_and(|cell| !cell.is_empty()));
    let numeric = |i: &usize| {
        2 * sample().filter(|(_, cells)| cells.get(*i).is_some_and(|cell| is_count(cell))).count() > sample().count()
    };
    let title = |i: usize| header.and_then(|titles| titles.get(i)).map_or("", String::as_str);
    let numbering = |i: usize| ["", "#", "rank", "index"].contains(&&*title(i).to_lowercase());
    let mut used: Vec<usize> = (0..first.len()).filter(|i| filled(i) || !title(*i).is_empty()).collect();
    if header.is_some() && used.len() > 2 {
        used.retain(|i| !numbering(*i));
    }
    let named = used.iter().copied().filter(|i| names_counts(title(*i)) && (numeric(i) || !filled(i)));
    let named = named.max_by_key(|i| title(*i).to_lowercase().contains("count"));
    let only =
        |i: &usize| used.len() == 2 || header.is_some() && used.iter().all(|other| other == i || !numeric(other));
    let count = named.or_else(|| used.iter().copied().rfind(numeric).filter(only));
    let key = used.iter().copied().filter(|i| Some(*i) != count).min_by_key(|i| title(*i).to_lowercase() != "key");
    let Some((key, count)) = key.zip(count) else {
        return Err((*line, "cannot tell which columns hold the key and the count. Name them `key` and `count` in a header, and quote numbers that hold the separator".into()));
    };
    if named.is_none() && used.len() == 2 && numeric(&key) && counts_may_come_first(data, key, count) {
        return Err((*line, "both columns hold numbers, and their order suggests that the counts come first, as from `uniq -c`. Name the columns `key` and `count` in a header".into()));
    }
    if used.len() > 2 {
        warnings.push(format!(
            "the key is taken from the column {} and its count from {}",
            quote(title(key)),
            quote(title(count))
        ));
    }
    Ok((key, count))
}

/// The rows of a table that is within the limits, without comments.
fn all_rows(text: &str) -> Result<Vec<(u64, Vec<String>)>, Problem> {
    let too_long = |line: &str| line.split('\r').any(|part| part.len() > limits::LINE_BYTES);
    if let Some(index) = text.lines().position(too_long) {
        return Err((
            index as u64 + 1,
            format!("this line is longer than the limit of {} KiB", limits::LINE_BYTES >> 10),
        ));
    }
    let mut all: Vec<_> = rows(text, separator(text)).take(limits::COUNTED_KEYS + 100).collect();
    if all.len() == limits::COUNTED_KEYS + 100 {
        return Err((
            1,
            format!(
                "there are more keys than the limit of {}. The top ones are enough",
                format_count(limits::COUNTED_KEYS as u64)
            ),
        ));
    }
    // pandas prints a series' name and type under it.
    all.retain(|(_, cells)| !cells[0].starts_with("# ") && !cells.iter().any(|cell| cell.starts_with("dtype:")));
    Ok(all)
}

pub fn read(text: &str) -> Result<KeyCounts, Problem> {
    let all = all_rows(text)?;
    let is_header = |cells: &[String]| !is_data(cells) && cells.iter().filter(|cell| !cell.is_empty()).count() > 1;
    let mut start = all
        .iter()
        .position(|(_, cells)| is_data(cells))
        .ok_or((1, "no row holds a key and a count, such as `guest,1200000`".to_owned()))?;
    // A title can pass for data, as in "November 11, 2026", but a header comes after it.
    let top = &all[..all.len().min(start + 5)];
    let titled = top.iter().position(|(_, cells)| is_header(cells) && cells.iter().any(|cell| names_counts(cell)));
    let header = titled.or_else(|| top[..start].iter().rposition(|(_, cells)| is_header(cells)));
    start = header.map_or(start, |row| row + 1);
    let width = all[header.unwrap_or(start)].1.len();
    let end = all
        .iter()
        .rposition(|(_, cells)| is_data(cells) || is_header(cells) && cells.len() == width)
        .map_or(0, |row| row + 1);
    let header = header.map(|row| &all[row].1[..]);
    let data =
        all.get(start..end).filter(|data| !data.is_empty()).ok_or((1, "no row follows the header".to_owned()))?;

    let mut counts = KeyCounts::default();
    let (key, count) = columns(header, data, &mut counts.warnings)?;
    counts.title = header.and_then(|titles| titles.get(key)).cloned();
    if let Some((line, cells)) = all.get(end) {
        counts.warnings.push(format!(
            "line {line} and any after it hold no count and are left out: {}",
            quote(cells.join(" ").trim())
        ));
    }
    let mut cells = Vec::with_capacity(data.len());
    for (line, row) in data.iter().filter(|(_, row)| Some(&row[..]) != header) {
        if row.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err((
                *line,
                "this row has more cells than the first. Quote a key or a number that holds the separator".into(),
            ));
        }
        cells.push((*line, row.get(key).map_or("", String::as_str), row.get(count).map_or("", String::as_str)));
    }
    if cells.len() > 1 && cells.iter().all(|(_, key, _)| key.is_empty()) {
        return Err((data[0].0, "every key is empty. Put the keys in the column beside the counts".into()));
    }
    let numbers = numbers(&cells)?;
    counts.gather(cells.iter().map(|(_, key, _)| *key).zip(numbers).collect());
    Ok(counts)
}

/// Counts are whole, so the mark in `1.200` groups thousands unless another count rules that out.
fn numbers(cells: &[(u64, &str, &str)]) -> Result<Vec<u64>, Problem> {
    let all = |decimal| -> Result<Vec<u64>, Problem> {
        let number = |(line, _, text): &(u64, &str, &str)| {
            let number = whole(text, decimal).filter(|n| *n <= limits::ROWS);
            number.ok_or_else(|| {
                (*line, format!("{} is not a count of rows. Write whole numbers, all in one style", quote(text)))
            })
        };
        cells.iter().map(number).collect()
    };
    match (all('.'), all(',')) {
        (Ok(point), Ok(comma)) => Ok(point.max(comma)),
        (Err(point), Err(comma)) => Err(point.max(comma)),
        (point, comma) => point.or(comma),
    }
}

impl KeyCounts {
    fn gather(&mut self, mut rows: Vec<(&str, u64)>) {
        let sum: u128 = rows.iter().map(|(_, count)| u128::from(*count)).sum();
        let is_total = |(key, count): &(&str, u64)| {
            TOTALS.iter().any(|t| t.eq_ignore_ascii_case(key.trim_end_matches(':'))) && 2 * u128::from(*count) >= sum
        };
        let total = rows.iter().position(is_total).map(|row| rows.remove(row).1);
        // A spreadsheet's sum of the listed keys says nothing of those that are not listed.
        self.total = total.filter(|total| 2 * u128::from(*total) > sum);
        let mut by_key: HashMap<&str, u64> = HashMap::with_capacity(rows.len());
        for (key, count) in rows.into_iter().filter(|(_, count)| *count > 0) {
            let null = NULLS.iter().any(|null| null.eq_ignore_ascii_case(key));
            let sum = if null { &mut self.nulls } else { by_key.entry(key).or_default() };
            *sum = sum.saturating_add(count);
        }
        if by_key.len() > 2 && 2 * u128::from(self.nulls) == sum {
            self.warnings
                .push("the null key has as many rows as all others together. If that row is a total, delete it".into());
        }
        self.keys = by_key.into_iter().map(|(key, count)| (key.to_owned(), count)).collect();
        self.keys.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    }
}
