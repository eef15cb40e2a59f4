//! A source's keys from counts of the real ones: the heaviest by value, the rest as a distribution.

mod coverage;
mod target;
#[cfg(test)]
mod tests;

pub use coverage::Coverage;

use crate::scenario::{Distribution, InputError, Literal, Scenario, Source};
use crate::units::{format_count, quote};
use shufflesim_counts::{Expected, KeyCounts};
use shufflesim_model::bisect::bisect;
use shufflesim_model::secrets::redact;

/// The `measured_from` of a scenario that was made to be shared. No real key is ever put into one.
pub const ANONYMIZED: &str = "an anonymized event log";
const MOST_HOT_KEYS: usize = 50;
const LEAST_HOT_SHARE: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum KeyType {
    Long,
    Int,
    String,
}

/// What the counts alone cannot say.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyCountOptions<'a> {
    /// A source, a step or a key's column. Unless given, the column that the header names, or else the first source.
    pub source: Option<&'a str>,
    pub key_type: Option<KeyType>,
    /// Unless given, the numbers decide.
    pub coverage: Option<Coverage>,
}

/// The scenario with the keys that `text` counts, and notes on how it was read.
pub fn with_key_counts(
    scenario: &Scenario,
    text: &str,
    origin: &str,
    options: KeyCountOptions,
) -> Result<(Scenario, Vec<String>), InputError> {
    let counts = shufflesim_counts::read(text, &expected(scenario, options.source));
    let mut counts = counts.map_err(|(line, message)| InputError(format!("{origin}:{line}: {message}")))?;
    // A name that picks the table's columns need not be the scenario's too.
    let title = counts.title.as_deref();
    let picks_columns = options.source.zip(title).is_some_and(|(name, title)| name.eq_ignore_ascii_case(title));
    let target::Target { source, paths } = match target::find(scenario, options.source, &counts, origin) {
        Err(_) if picks_columns && scenario.steps.iter().all(|step| step.key.is_none()) => {
            target::find(scenario, None, &counts, origin)
        }
        found => found,
    }?;
    if counts.keys.is_empty() && counts.nulls == 0 {
        return Err(InputError(format!(
            "{origin} counts no rows. Give a key and its number of rows on each line, such as `guest,1200000`"
        )));
    }
    let mut notes = std::mem::take(&mut counts.warnings);
    let is_unknown =
        |key: &str| scenario.input(key).is_some_and(|input| scenario.study.unknowns.iter().any(|it| it.input == input));
    let is_assumed = |path: &String| is_unknown(path) || is_unknown(&format!("{path}.count"));
    let total = coverage::whole(&counts, &source, options.coverage, !paths.iter().any(is_assumed), &mut notes)
        .map_err(|message| InputError(format!("{origin}: {message}")))?;
    let is_anonymized = scenario.study.measured_from.as_deref() == Some(ANONYMIZED);
    notes.insert(0, summary(&counts, total, is_anonymized));
    let (mut keys, hot) = describe(&counts, &source, total);
    match hot {
        0 => {}
        _ if is_anonymized => {
            notes.push("the scenario is anonymized, so it gets the keys' shares and not their values".into())
        }
        _ => insert_values(&mut keys, &counts, hot, options.key_type, &mut notes),
    }
    if counts.nulls > 0 {
        keys.push(("nulls", Literal::exact(share(counts.nulls as f64 / total))));
    }
    let keys = Literal::Table(keys.into_iter().map(|(key, value)| (key.into(), value)).collect());
    let changed = scenario.with_literal(&paths, &keys).map_err(|_| {
        InputError(format!("{origin}: not all of the heaviest keys fit that type. Choose another --key-type"))
    })?;
    Ok((
        paths.iter().try_fold(changed, |changed, path| changed.settled(path))?,
        notes.into_iter().map(|note| format!("{origin}: {note}")).collect(),
    ))
}

fn expected(scenario: &Scenario, name: Option<&str>) -> Expected {
    let mut keys: Vec<Vec<String>> =
        scenario.steps.iter().filter_map(|step| Some(step.key.as_ref()?.columns.clone())).collect();
    keys.retain(|columns| !columns.is_empty());
    // A table that has the columns of a wide key also has those of a narrower one.
    keys.sort_by_key(|columns| std::cmp::Reverse(columns.len()));
    keys.splice(..0, name.map(|name| name.split(',').map(|title| title.trim().into()).collect()));
    Expected { keys, rows: scenario.sources.iter().map(|source| source.rows).collect() }
}

fn summary(counts: &KeyCounts, total: f64, is_anonymized: bool) -> String {
    let heaviest = counts.keys.first().filter(|(_, rows)| *rows >= counts.nulls);
    let (key, rows) = heaviest.map_or(("null".into(), counts.nulls), |(key, rows)| (quote(key), *rows));
    let share = coverage::percent(rows as f64 / total);
    let has = if is_anonymized { "has".into() } else { format!("is {key}, with") };
    format!("{}. The heaviest key {has} {} rows counted and {share} of all", counts.columns, format_count(rows))
}

/// A `keys` table in which each count is a share of `total`, and how many keys are hot.
fn describe(counts: &KeyCounts, source: &Source, total: f64) -> (Vec<(&'static str, Literal)>, usize) {
    let rows: Vec<f64> = counts.keys.iter().map(|(_, count)| *count as f64).collect();
    let listed = rows.iter().sum::<f64>() + counts.nulls as f64;
    let complete = listed >= total * 0.9999;
    let (mut keys, mut hot) = (Vec::new(), 0);
    if complete && rows.first() == Some(&1.0) {
        keys.push(("distribution", Literal::text("unique")));
    } else {
        // Among many keys of a size, none is hot.
        let floor = if complete && rows.len() > MOST_HOT_KEYS { 2.0 * listed / rows.len() as f64 } else { 0.0 };
        hot = rows.iter().take(MOST_HOT_KEYS).take_while(|&&n| n >= floor.max(total * LEAST_HOT_SHARE)).count();
        let tail_rows = total - counts.nulls as f64 - rows[..hot].iter().sum::<f64>();
        let (count, exponent) = match rows.get(hot) {
            _ if !complete => unlisted_tail(source, &rows, hot, tail_rows),
            Some(heaviest) => {
                ((rows.len() - hot) as u64, exponent_for(heaviest / tail_rows, (rows.len() - hot) as u64))
            }
            None => (1, 0.0),
        };
        keys.push(("distribution", Literal::text(if exponent > 0.0 { "zipf" } else { "uniform" })));
        keys.push(("count", Literal::plain(count)));
        if source.keys.run != 1.0 && !complete && source.keys.distribution != Distribution::Unique {
            keys.push(("run", Literal::exact(source.keys.run)));
        }
        if exponent > 0.0 {
            keys.push(("exponent", Literal::exact(exponent)));
        }
        if hot > 0 {
            keys.push(("hot", Literal::List(rows[..hot].iter().map(|n| Literal::exact(share(n / total))).collect())));
        }
    }
    (keys, hot)
}

/// Rounded down, so that shares never add up to more than 1.
fn share(exact: f64) -> f64 {
    (exact * 1e6 + 1e-6).floor() / 1e6
}

fn insert_values(
    keys: &mut Vec<(&'static str, Literal)>,
    counts: &KeyCounts,
    hot: usize,
    given: Option<KeyType>,
    notes: &mut Vec<String>,
) {
    // A null among whole numbers makes pandas write them all as 17.0.
    let number = |key: &str| {
        let key = key.strip_suffix(".0").unwrap_or(key);
        key.parse::<i64>().ok().filter(|n| n.to_string() == key)
    };
    let all_whole = counts.keys.iter().all(|(key, _)| number(key).is_some());
    let key_type = given.unwrap_or(if all_whole { KeyType::Long } else { KeyType::String });
    let heaviest = counts.keys[..hot].iter().map(|(key, _)| key.as_str());
    if given.is_none() && all_whole {
        notes.push("the keys are placed as bigint, and their type decides which partition each lands in. If the column is an int or a string, say so with --key-type".into());
    } else if let Some(key) = heaviest
        .clone()
        .find(|key| number(key).is_none() && key.contains(['E', ',']) && key.replace(',', "").parse::<f64>().is_ok())
    {
        notes.push(format!("{} looks like a number that a spreadsheet rewrote. It is placed as text, which may not be where the real key lands. Export the keys again as text", quote(key)));
    }
    let value = |key: &str| {
        number(key).filter(|_| key_type != KeyType::String).map_or(Literal::Text(redact(key)), Literal::plain)
    };
    keys.push(("values", Literal::List(heaviest.map(value).collect())));
    keys.push(("type", Literal::Text(format!("{key_type:?}").to_lowercase())));
}

/// The source's own tail, changed as little as it takes for no key in it to outweigh the listed.
fn unlisted_tail(source: &Source, rows: &[f64], hot: usize, tail_rows: f64) -> (u64, f64) {
    let (count, exponent) = match source.keys.distribution {
        Distribution::Uniform { count } => (count + source.keys.hot.len() as u64, 0.0),
        Distribution::Zipf { count, exponent } => (count + source.keys.hot.len() as u64, exponent),
        Distribution::Unique => (tail_rows as u64, 0.0),
    };
    let heaviest = rows.get(hot).or(rows.last()).map_or(1.0, |n| n / tail_rows);
    let fewest = ((1.0 / heaviest).ceil() as u64).max((rows.len() - hot) as u64);
    let count = count.saturating_sub(hot as u64).max(fewest).clamp(1, crate::limits::ROWS);
    let steepest = exponent_for(heaviest, count);
    (count, if hot < rows.len() { steepest } else { exponent.min(steepest) })
}

/// The sum of `1 / rank^exponent` over `count` ranks.
fn harmonic(count: u64, exponent: f64) -> f64 {
    let exact = count.min(100);
    let (from, to, power) = (exact as f64 + 0.5, count as f64 + 0.5, 1.0 - exponent);
    let rest = if power.abs() < 1e-9 { (to / from).ln() } else { (to.powf(power) - from.powf(power)) / power };
    (1..=exact).map(|rank| (rank as f64).powf(-exponent)).sum::<f64>() + rest
}

/// The Zipf exponent at which the first of `count` keys has this share.
fn exponent_for(first_share: f64, count: u64) -> f64 {
    let between = |&(low, _): &(f64, bool), &(high, _): &(f64, bool)| {
        let middle = (low + high) / 2.0;
        (count > 1 && high - low > 1e-5).then(|| (middle, harmonic(count, middle) * first_share > 1.0))
    };
    let [(low, _), _] = bisect([(0.0, true), (8.0, false)], |trial| trial.1, between)[0];
    (low * 1e3_f64).round() / 1e3
}
