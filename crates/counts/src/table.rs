//! Reads a table of keys and their counts as Spark, Hive, a shell or a spreadsheet writes it.

use super::{columns, totals};
use crate::limits;
use crate::units::{format_count, quote};
use std::collections::HashMap;

/// Columns further right are not looked at.
const COLUMNS: usize = 20;
const SEPARATORS: [u8; 6] = [b'\t', b';', b'|', 1, b',', b' '];
/// Spellings of a null, from the surest.
const NULLS: [&str; 9] = ["\\n", "(null)", "<null>", "(blank)", "<na>", "null", "", "nan", "none"];

#[derive(Debug, Default, PartialEq)]
pub struct KeyCounts {
    /// Heaviest first.
    pub keys: Vec<(String, u64)>,
    pub nulls: u64,
    /// From a row of totals that is above the sum of the others.
    pub total: Option<u64>,
    /// The header of the keys' column, or of several between commas.
    pub title: Option<String>,
    /// Which columns were taken, in words.
    pub columns: String,
    pub warnings: Vec<String>,
}

/// A message and its line.
pub type LineProblem = (u64, String);
/// A line's number and its cells.
pub type Row = (u64, Vec<String>);

pub struct Counted {
    pub line: u64,
    pub key: String,
    pub count: u64,
}

/// What the scenario and the command line say of the table.
#[derive(Default)]
pub struct Expected {
    /// Sets of titles, any of which is a key.
    pub keys: Vec<Vec<String>>,
    /// The rows of each source.
    pub rows: Vec<u64>,
}

pub fn is_null(key: &str) -> bool {
    NULLS.iter().any(|null| null.eq_ignore_ascii_case(key))
}

/// The rows that hold anything, each with its line.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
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

pub fn count_in(text: &str) -> Option<u64> {
    whole(text, '.').or_else(|| whole(text, ','))
}

fn is_count(text: &str) -> bool {
    count_in(text).is_some()
}

pub fn is_data(cells: &[String]) -> bool {
    cells.len() > 1 && cells.iter().any(|cell| is_count(cell))
}

/// The separator that makes data of most of the first rows.
fn separator(text: &str) -> u8 {
    let score = |separator: &u8| rows(text, *separator).take(200).filter(|(_, cells)| is_data(cells)).count();
    let marks = SEPARATORS[..5].iter().copied().rev().max_by_key(score).unwrap_or(b',');
    if score(&b' ') > 2 * score(&marks) { b' ' } else { marks }
}

/// The rows of a table that is within the limits, without comments.
fn all_rows(text: &str) -> Result<Vec<Row>, LineProblem> {
    let too_long = |line: &str| line.split('\r').any(|part| part.len() > limits::LINE_BYTES);
    if let Some(index) = text.lines().position(too_long) {
        return Err((
            index as u64 + 1,
            format!(
                "this line is longer than the limit of {} KiB. Give one key and its count on each line",
                limits::LINE_BYTES >> 10
            ),
        ));
    }
    let mut all: Vec<_> = rows(text, separator(text)).take(limits::COUNTED_KEYS + 100).collect();
    if all.len() == limits::COUNTED_KEYS + 100 {
        return Err((
            1,
            format!(
                "there are more keys than the limit of {}. Give only the keys with the most rows",
                format_count(limits::COUNTED_KEYS as u64)
            ),
        ));
    }
    // pandas prints a series' name and type under it.
    all.retain(|(_, cells)| !cells[0].starts_with("# ") && !cells.iter().any(|cell| cell.starts_with("dtype:")));
    Ok(all)
}

pub fn read(text: &str, expected: &Expected) -> Result<KeyCounts, LineProblem> {
    let all = all_rows(text)?;
    let is_header = |cells: &[String]| !is_data(cells) && cells.iter().filter(|cell| !cell.is_empty()).count() > 1;
    let mut start = all
        .iter()
        .position(|(_, cells)| is_data(cells))
        .ok_or((1, "no row holds a key and a count, such as `guest,1200000`".to_owned()))?;
    // A title can pass for data, as in "November 11, 2026", but a header comes after it.
    let top = &all[..all.len().min(start + 5)];
    let titled =
        top.iter().position(|(_, cells)| is_header(cells) && cells.iter().any(|cell| columns::names_counts(cell) > 0));
    let header = titled.or_else(|| top[..start].iter().rposition(|(_, cells)| is_header(cells)));
    start = header.map_or(start, |row| row + 1);
    let width = all[header.unwrap_or(start)].1.len();
    let end = all
        .iter()
        .rposition(|(_, cells)| is_data(cells) || is_header(cells) && cells.len() == width)
        .map_or(0, |row| row + 1);
    let header = header.map(|row| &all[row].1[..]);
    let data = all
        .get(start..end)
        .filter(|data| !data.is_empty())
        .ok_or((1, "no row follows the header. Add a line for each key, such as `guest,1200000`".to_owned()))?;

    let mut counts = KeyCounts::default();
    let columns::ChosenColumns { keys, count } = columns::choose(header, data, &expected.keys)?;
    let cell = |row: &[String], column: usize| row.get(column).cloned().unwrap_or_default();
    let key_of = |row: &[String]| match keys.iter().all(|key| is_null(&cell(row, *key))) {
        true => cell(row, keys[0]),
        false => keys.iter().map(|key| cell(row, *key)).collect::<Vec<_>>().join(",").trim_end_matches(',').into(),
    };
    counts.title = header.map(key_of);
    counts.columns = match header {
        Some(titles) => format!("the key is {} and its count {}", quote(&key_of(titles)), quote(&cell(titles, count))),
        None => format!("the key is column {} and its count column {}", keys[0] + 1, count + 1),
    };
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
        cells.push((*line, key_of(row), row.get(count).map_or("", String::as_str)));
    }
    if cells.len() > 1 && cells.iter().all(|(_, key, _)| key.is_empty()) {
        return Err((data[0].0, "every key is empty. Put the keys in the column beside the counts".into()));
    }
    let numbers = numbers(&cells)?;
    let counted = cells.into_iter().zip(numbers).map(|((line, key, _), count)| Counted { line, key, count });
    let mut rows: Vec<Counted> = counted.filter(|row| row.count > 0).collect();
    if let Some(total) = totals::take(&mut rows, &expected.rows)? {
        counts.warnings.push(format!(
            "{} on line {} is taken as a total, and not as a key",
            quote(&total.key),
            total.line
        ));
        // A spreadsheet's sum of the listed keys says nothing of those that are not listed.
        counts.total =
            Some(total.count).filter(|total| u128::from(*total) > rows.iter().map(|row| u128::from(row.count)).sum());
    }
    counts.gather(rows);
    Ok(counts)
}

/// Counts are whole, so the mark in `1.200` groups thousands unless another count rules that out.
fn numbers(cells: &[(u64, String, &str)]) -> Result<Vec<u64>, LineProblem> {
    let all = |decimal| -> Result<Vec<u64>, LineProblem> {
        let number = |(line, _, text): &(u64, String, &str)| {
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

/// Whether `show()`, pandas or a spreadsheet has cut the key short, so that different keys may look alike.
fn is_cut(key: &str) -> bool {
    key.len() > 3 && (key.ends_with("...") || key.ends_with('…') || key.contains("...,"))
        || key.contains("E+") && key.replace(',', ".").parse::<f64>().is_ok()
}

impl KeyCounts {
    fn gather(&mut self, rows: Vec<Counted>) {
        // One export spells its nulls one way, so beside `null`, `None` is a key like any other.
        let null = NULLS.iter().find(|null| rows.iter().any(|row| row.key.eq_ignore_ascii_case(null)));
        let mut by_key: HashMap<String, u64> = HashMap::with_capacity(rows.len());
        let mut first_cut = None;
        for Counted { line, mut key, count } in rows {
            if is_cut(&key) {
                first_cut.get_or_insert_with(|| quote(&key));
                if by_key.contains_key(&key) {
                    key = format!("{key} (line {line})");
                }
            }
            let is_null = null.is_some_and(|null| null.eq_ignore_ascii_case(&key));
            let sum = if is_null { &mut self.nulls } else { by_key.entry(key).or_default() };
            *sum = sum.saturating_add(count);
        }
        self.warnings.extend(first_cut.map(|key| format!(
            "keys such as {key} are cut short. Each row is taken as a key of its own, but may not land where the real one does. Export them whole, as with show(truncate=False)"
        )));
        self.keys = by_key.into_iter().collect();
        self.keys.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    }
}
