//! Whether counts are a source's top keys or all the keys of a sample, which decides their shares.

use crate::scenario::{Distribution, Source};
use crate::units::{format_count, quote};
use shufflesim_counts::KeyCounts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The heaviest keys of the source's rows.
    Top,
    /// Every key, of the source, of a sample or of another day.
    Complete,
}

pub fn percent(share: f64) -> String {
    let percent = share * 100.0;
    let decimals = (2.0 - percent.max(1e-9).log10().floor()).max(0.0) as usize;
    let digits = format!("{percent:.decimals$}");
    format!("{}%", if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits })
}

/// The rows that the counts are shares of. `keys_are_known` unless the source's number of keys is an assumption.
pub fn whole(
    counts: &KeyCounts,
    source: &Source,
    given: Option<Coverage>,
    keys_are_known: bool,
    notes: &mut Vec<String>,
) -> Result<f64, String> {
    let each =
        || counts.keys.iter().map(|(_, count)| *count as f64).chain([counts.nulls as f64]).filter(|rows| *rows > 0.0);
    let (listed, rows) = (each().sum::<f64>(), source.rows as f64);
    let (heaviest, lightest) = (each().fold(0.0, f64::max), each().fold(f64::MAX, f64::min));
    let (name, shown, of_source) = (quote(&source.name), format_count(listed as u64), format_count(source.rows));
    let whole = listed.max(counts.total.map_or(rows, |total| total as f64));
    if given == Some(Coverage::Complete) || listed >= whole * 0.9999 {
        if (listed / rows - 1.0).abs() > 0.01 {
            notes.push(format!("it counts {shown} rows, but {name} has {of_source}. Only each key's share of the rows is used, so the table keeps its size"));
        }
        return Ok(listed);
    }
    if given.is_none() && counts.total.is_none() {
        let keys = match source.keys.distribution {
            Distribution::Uniform { count } | Distribution::Zipf { count, .. } => count + source.keys.hot.len() as u64,
            Distribution::Unique => source.rows,
        };
        // No key that is missing from a list of the top ones has more rows than the last in it.
        let most_rows = listed + keys.saturating_sub(counts.keys.len() as u64) as f64 * lightest;
        let falls_short = most_rows < rows * 0.9 && (keys_are_known || lightest <= 1.0);
        let length = each().count();
        let is_limited = [10, 20, 25, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000].contains(&length);
        if falls_short && !is_limited {
            notes.push(format!(
                "its {shown} rows are taken as a sample. If these were only the top keys, the rest could not make up the {of_source} rows of {name}, which has {} keys",
                format_count(keys)
            ));
            return Ok(listed);
        }
        // A sample shows a skew that would vanish among the source's rows.
        let hides_skew = heaviest < rows * 0.001 && heaviest >= listed * 0.2 && heaviest >= lightest * 1.5
            || lightest <= 10.0 && listed < rows * 0.1 && heaviest >= (listed * 0.01).max(lightest * 10.0);
        if falls_short || hides_skew {
            return Err(format!(
                "it counts {shown} of the {of_source} rows of {name}. If it counts a sample, its heaviest key has {} of the rows; if it lists only the top keys, {}. Say which with --keys-complete or --keys-top",
                percent(heaviest / listed),
                percent(heaviest / rows)
            ));
        }
    }
    notes.push(format!(
        "its {shown} rows are taken as the top keys of {} rows in {name}. If it counts every key, of a sample or of another day, add --keys-complete",
        format_count(whole as u64)
    ));
    Ok(whole)
}
