//! Which columns of a table hold the key, and which its count.

use super::table::{LineProblem, Row, count_in, is_data};
use crate::units::quote;
use std::collections::HashSet;

/// Titles that can only mean a count of rows, once case, brackets and separators are gone.
#[rustfmt::skip]
const COUNT_TITLES: [&str; 22] = [
    "count", "count1", "counts", "cnt", "rows", "records", "freq", "frequency", "c1", "rowcount", "recordcount",
    "numrows", "nrows", "numrecords", "keycount", "anzahl", "nombre", "cantidad", "количество", "次数", "数量", "件数",
];
/// Words that often mean one, but also stand in a key's name, as in `passenger_count`.
const COUNT_WORDS: [&str; 11] =
    ["count", "cnt", "rows", "records", "freq", "frequency", "n", "c", "num", "total", "occurrences"];
const NUMBERINGS: [&str; 4] = ["", "#", "rank", "index"];

pub struct ChosenColumns {
    pub keys: Vec<usize>,
    pub count: usize,
}

/// 2 for a title that means a count, 1 for one that may, and else 0.
pub fn names_counts(title: &str) -> u8 {
    let mut words = vec![String::new()];
    for (c, before) in title.chars().zip(" ".chars().chain(title.chars())) {
        if !c.is_alphanumeric() || c.is_uppercase() && before.is_lowercase() {
            words.push(String::new());
        }
        let last = words.len() - 1;
        words[last].extend(c.to_lowercase().filter(|c| c.is_alphanumeric()));
    }
    let is_call = title.to_lowercase().starts_with("count(") && !title.to_lowercase().contains("distinct");
    match is_call || COUNT_TITLES.contains(&words.concat().as_str()) && !title.eq_ignore_ascii_case("c1") {
        true => 2,
        false => words.iter().any(|word| COUNT_WORDS.contains(&word.as_str())).into(),
    }
}

struct Cells<'a> {
    header: Option<&'a [String]>,
    data: &'a [Row],
}

impl Cells<'_> {
    fn title(&self, column: usize) -> &str {
        self.header.and_then(|titles| titles.get(column)).map_or("", String::as_str)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        let rows = self.data.iter().filter(|(_, cells)| is_data(cells));
        rows.map(move |(_, cells)| cells.get(column).map_or("", String::as_str))
    }

    fn mostly(&self, column: usize, holds: impl Fn(&str) -> bool) -> bool {
        2 * self.cells(column).take(200).filter(|cell| holds(cell)).count() > self.cells(column).take(200).count()
    }

    fn is_filled(&self, column: usize) -> bool {
        self.cells(column).take(200).any(|cell| !cell.is_empty())
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.mostly(column, |cell| count_in(cell).is_some())
    }

    /// Such as a percentage beside the count.
    fn is_share(&self, column: usize) -> bool {
        let is_fraction = |cell: &str| {
            count_in(cell).is_none() && cell.trim_end_matches(['%', ' ']).replace(',', ".").parse::<f64>().is_ok()
        };
        self.mostly(column, is_fraction)
    }

    /// Whether its numbers never rise, and whether they never fall. A row of totals has text in the `other` column.
    fn order(&self, column: usize, other: usize) -> (bool, bool) {
        let numbers =
            || self.cells(column).zip(self.cells(other)).filter_map(|(own, other)| count_in(other).and(count_in(own)));
        (numbers().is_sorted_by(|a, b| a >= b), numbers().is_sorted())
    }

    fn repeats(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        !self.cells(column).all(|cell| seen.insert(cell))
    }

    /// Exports are sorted by falling count or by rising key, if at all, and only a count can repeat.
    fn count_of_two(&self, left: usize, right: usize) -> Result<usize, &'static str> {
        let ((left_falls, left_rises), (right_falls, right_rises)) = (self.order(left, right), self.order(right, left));
        let says_right = right_falls && !left_falls || self.repeats(right) && !self.repeats(left);
        let says_left = left_falls && !right_falls || self.repeats(left) && !self.repeats(right);
        match (names_counts(self.title(left)), names_counts(self.title(right))) {
            (2, ..2) => Ok(left),
            (..2, 2) => Ok(right),
            (1, 0) if says_left && !says_right => Ok(left),
            (0, 1) if !says_left || says_right => Ok(right),
            (0, 0) if right_falls || left_rises || !(left_falls || right_rises) => Ok(right),
            (0, 0) => Err("their order suggests that the counts come first, as from `uniq -c`"),
            _ if says_right && !says_left => Ok(right),
            _ => Err("neither their titles nor their order says which is the count"),
        }
    }
}

/// `wanted` are sets of titles, any of which is known to be the key.
pub fn choose(header: Option<&[String]>, data: &[Row], wanted: &[Vec<String>]) -> Result<ChosenColumns, LineProblem> {
    let (table, (line, first)) = (Cells { header, data }, &data[0]);
    let mut used: Vec<usize> =
        (0..first.len()).filter(|i| table.is_filled(*i) || !table.title(*i).is_empty()).collect();
    if header.is_some() && used.len() > 2 {
        used.retain(|i| !NUMBERINGS.contains(&&*table.title(*i).to_lowercase()));
    }
    let name_them = "Name the columns `key` and `count` in a header";
    let strength = |i: &usize| names_counts(table.title(*i));
    let numeric: Vec<usize> =
        used.iter().copied().filter(|i| table.is_numeric(*i) || strength(i) > 0 && !table.is_filled(*i)).collect();
    let strongest = numeric.iter().map(strength).max().unwrap_or(0);
    let named: Vec<usize> = numeric.iter().copied().filter(|i| strength(i) == strongest).collect();
    let count = match (&numeric[..], &named[..]) {
        (&[left, right], _) if used.len() == 2 => table
            .count_of_two(left, right)
            .map_err(|why| (*line, format!("both columns hold numbers, and {why}. {name_them}")))?,
        (_, &[only]) if used.len() == 2 || used.len() > 2 && header.is_some() => only,
        _ => {
            let message = format!(
                "cannot tell which columns hold the key and the count. {name_them}, and quote numbers that hold the separator"
            );
            return Err((*line, message));
        }
    };
    used.retain(|i| *i != count);
    let titled = |titles: &[String]| -> Option<Vec<usize>> {
        titles.iter().map(|title| used.iter().copied().find(|i| table.title(*i).eq_ignore_ascii_case(title))).collect()
    };
    if let Some(keys) = wanted.iter().map(Vec::as_slice).chain([&["key".into()][..]]).find_map(titled) {
        return Ok(ChosenColumns { keys, count });
    }
    let key = used[0];
    // What stands after the count is a measure, as a GROUP BY is usually written.
    used.retain(|i| *i == key || !table.is_share(*i) && (*i < count || key > count || !table.is_numeric(*i)));
    if used.len() > 1 && table.repeats(key) {
        let all = used.iter().map(|i| table.title(*i)).collect::<Vec<_>>().join(",");
        let first = table.title(key);
        return Err((
            *line,
            format!(
                "{} repeats, so the rows are grouped by several columns. If the job's key is all of them, write {}; to add up the rows of one, write {}",
                quote(first),
                quote(&format!("--keys {all}=FILE")),
                quote(&format!("--keys {first}=FILE")),
            ),
        ));
    }
    Ok(ChosenColumns { keys: vec![key], count })
}
