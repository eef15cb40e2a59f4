//! The lines of a source's or a step's table, and how their figures are written.

use crate::import::draft::{Keyed, Line, Probe, Rows, Source};
use crate::import::infer::Mark;
use crate::scenario::Distribution;
use crate::units::format_count;

pub(super) fn count(value: f64) -> String {
    format_count(value.round().clamp(0.0, 1e15) as u64).replace(',', "_")
}

/// A number with four significant digits, always with a decimal point.
pub fn figure(value: f64) -> String {
    format!("{:?}", format!("{value:.3e}").parse().unwrap_or(value))
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("\"{}ms\"", figure(seconds * 1e3).trim_end_matches(".0")),
        _ => format!("\"{seconds:.1}s\""),
    }
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// Rounded down, so that shares never add up to more than the whole.
pub(super) fn share(value: f64) -> String {
    figure(value * (1.0 - 5e-4))
}

pub(super) fn rows_lines(rows: &Rows) -> Vec<Line> {
    let shape = &rows.shape;
    vec![
        Line::new("rows", count(rows.count), rows.mark),
        Line::new("payload_bytes", count(shape.payload_bytes), shape.payload_mark),
        Line::new("compression_ratio", figure(shape.compression_ratio), shape.ratio_mark),
    ]
}

pub(super) fn keys_lines(keys: &Keyed) -> Vec<Line> {
    let fit = &keys.fit;
    let named = |name| Line::text("keys.distribution", name, None);
    let mut lines = match fit.distribution {
        Distribution::Unique => vec![Line::text("keys.distribution", "unique", fit.mark)],
        Distribution::Uniform { count: keys } => {
            vec![named("uniform"), Line::new("keys.count", count(keys as f64), fit.mark)]
        }
        Distribution::Zipf { count: keys, exponent } => vec![
            named("zipf"),
            Line::new("keys.count", count(keys as f64), fit.mark),
            Line::new("keys.exponent", figure(exponent), fit.mark),
        ],
    };
    if !fit.hot.is_empty() {
        let shares = list(fit.hot.iter().map(|key| share(key.share)));
        lines.push(Line::new("keys.hot", shares, fit.hot_mark));
    }
    if !fit.values.is_empty() {
        let values = list(fit.values.iter().map(i64::to_string));
        lines.push(Line::new("keys.values", values, Mark::Inferred("stand-ins that land in the logged partitions")));
    }
    lines
}

pub(super) fn source_lines(source: &Source) -> Vec<Line> {
    let mut lines = vec![Line::text("name", &source.name, None)];
    lines.extend(rows_lines(&source.rows));
    match source.files {
        Some((files, bytes)) => lines.extend(
            [("files", files), ("bytes", bytes)].map(|(key, n)| Line::new(key, count(n as f64), Mark::Measured)),
        ),
        None => lines.push(Line::new("partitions", source.partitions, source.partitions_mark)),
    }
    if let Some(large) = source.rows.shape.large {
        let value = format!("{{ count = {}, payload_bytes = {} }}", large.count, count(large.payload_bytes as f64));
        lines.push(Line::new(
            "large_rows",
            value,
            Mark::Inferred("from tasks with more bytes than their rows explain"),
        ));
    }
    lines.extend(keys_lines(&source.keys));
    lines
}

pub(super) fn probe_lines(probe: &Probe) -> Vec<Line> {
    let timed = Mark::Inferred("to match the logged task time");
    let operators = (!probe.operators.is_empty()).then(|| Line::text("operators", &probe.operators.join(", "), None));
    let mut lines: Vec<Line> = operators.into_iter().chain(probe.rows.iter().flat_map(rows_lines)).collect();
    lines.extend((probe.task_time_s > 0.0).then(|| Line::new("task_time", duration(probe.task_time_s), timed)));
    lines.extend((probe.time_factor != 1.0).then(|| Line::new("time_factor", figure(probe.time_factor), timed)));
    lines
}
