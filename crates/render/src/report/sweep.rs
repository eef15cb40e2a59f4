//! A sweep and a growth search, in sentences.

use super::doc::{Doc, Tone, percent, plural};
use super::doubt;
use super::sweep_words::{
    amount, chance, finding, marginal_left_out, method, overtaking, ranges, settings, tie, turn, verb,
};
use crate::sweep::{Grow, GrowthLimit, Measured, Metric, Point, Status, Sweep};

/// The largest step between two recorded sizes of one job.
const MOST_RECORDED_GROWTH: f64 = 10.0;

/// Longer lists are left to the CSV.
const MOST_LINES: usize = 24;

fn figures(sweep: &Sweep, point: &Point) -> String {
    let mut parts = Vec::new();
    if let Some(band) = point.figure(Metric::RuntimeS) {
        let [p10, median, p90] = [band.p10, band.median, band.p90].map(|s| amount(sweep, Metric::RuntimeS, s));
        parts.push(match sweep.seeds {
            1 => median,
            _ => format!("{median} (10th to 90th percentile {p10} to {p90})"),
        });
    }
    let figure = |metric| Some(amount(sweep, metric, point.median(metric).filter(|&v| v > 0.0)?));
    parts.extend(figure(Metric::DiskSpillBytes).map(|size| format!("{size} spilled to disk")));
    parts.extend(figure(sweep.cost_metric()));
    if point.marginal && !point.depends {
        parts.push("marginal".into());
    }
    parts.join(", ")
}

fn ending(sweep: &Sweep, point: &Point) -> String {
    let reason = point.reason.as_deref().unwrap_or_default();
    match point.status {
        _ if point.depends => {
            let odds = doubt::odds_to_show(point).map(|odds| format!(", with a chance of about {odds} that it runs"));
            let estimate = if point.status.is_safe() { figures(sweep, point) } else { point.status.label() };
            format!("it may fail{}. At the best estimates: {estimate}.", odds.unwrap_or_default())
        }
        Status::Clean | Status::Spills => figures(sweep, point) + ".",
        Status::Fails(kind) | Status::SometimesFails(kind) if sweep.seeds > 1 => {
            format!("{} in {}. {reason}", kind.label(), chance(point.odds))
        }
        status => format!("{}. {reason}", status.label()),
    }
}

/// Each crossover of a sweep of one axis, with the two values that bracket it.
fn brackets(sweep: &Sweep) -> Vec<String> {
    let key = &sweep.axes[0].key;
    let lines = sweep.lines(0).map(|line| line.stretches());
    let stretches = lines.flatten().collect::<Vec<_>>();
    let sentences = stretches.windows(2).map(|pair| {
        let (before, after) = (pair[0], pair[1]);
        if sweep.axes[0].is_rough {
            return format!(
                "It {} at about {key}={}.",
                turn(before.zone, after.zone),
                sweep.axes[0].boundary(after.first)
            );
        }
        format!(
            "It {} at {key}={}; at {} it {}.",
            turn(before.zone, after.zone),
            after.first.text,
            before.last.text,
            verb(before.zone)
        )
    });
    sentences.collect()
}

/// A line of text for each value of the other axis, with equal neighbours joined.
fn along(sweep: &Sweep, axis: usize) -> Vec<String> {
    let other = &sweep.axes[1 - axis];
    let described = sweep.lines(axis).map(|line| {
        let ranges = ranges(&sweep.axes[axis], &line).into_iter();
        let parts: Vec<_> = ranges.map(|(status, range)| format!("{} {range}", status.label())).collect();
        (other.label(&line.points[0].values[1 - axis]), parts.join(", "))
    });
    let described: Vec<_> = described.collect();
    let groups = described.chunk_by(|a, b| a.1 == b.1).map(|group| {
        let values = match group {
            [first, _, .., last] if other.is_continuous() => format!("{} to {}", first.0, last.0),
            _ => group.iter().map(|g| g.0.as_str()).collect::<Vec<_>>().join(", "),
        };
        format!("{} {values}: {}.", other.name(), group[0].1)
    });
    groups.collect()
}

fn crossovers(doc: &mut Doc, sweep: &Sweep) {
    let (title, mut lines) = match (sweep.axes.iter().position(|a| a.is_continuous()), sweep.axes.len()) {
        (Some(_), 1) => ("Crossovers".to_owned(), brackets(sweep)),
        (Some(axis), _) => (format!("Along {}", sweep.axes[axis].key), along(sweep, axis)),
        (None, _) => {
            let line = |point: &Point| format!("{}: {}", settings(sweep, &point.values), ending(sweep, point));
            ("Each setting".to_owned(), sweep.points.iter().map(line).collect())
        }
    };
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(format!("And {more} more, which the CSV and JSON hold."));
    }
    lines.extend(sweep.crossovers.iter().filter_map(|c| Some(overtaking(sweep, c)? + ".")));
    doc.titled_list(&title, lines);
}

fn notable_points(sweep: &Sweep) -> Vec<String> {
    let first_with = |status| sweep.points.iter().find(|point| point.status == status);
    let notable = [
        ("Today", sweep.today.as_ref()),
        ("Fastest", sweep.fastest()),
        ("Cheapest", sweep.best(sweep.cost_metric())),
        ("First refusal", first_with(Status::Refused)),
        ("First gap", first_with(Status::NotSimulated)),
    ];
    let lines = notable.into_iter().filter_map(|(title, point)| {
        let place = match settings(sweep, &point?.values) {
            place if place.is_empty() => place,
            place => format!(" ({place})"),
        };
        Some(format!("{title}{place}: {}", ending(sweep, point?)))
    });
    let mut lines: Vec<_> = lines.collect();
    let marginal = sweep.points.iter().filter(|point| point.marginal && !point.depends).count();
    if marginal > 0 {
        lines.push(format!(
            "Marginal at {}: the job ran, but within the model's error of a limit, only after retries, or not in every simulated run.",
            plural(marginal as u64, "setting")
        ));
    }
    let real = |run: &Measured| format!("A real run ({}), {}.", settings(sweep, &run.values), doubt::measured(run));
    lines.extend(sweep.measured().iter().map(real));
    lines.extend(marginal_left_out(sweep).into_iter().chain(tie(sweep)));
    lines
}

/// The findings of a complete sweep of at most two axes.
pub fn document(sweep: &Sweep) -> Doc {
    let mut doc = Doc::default();
    let tone = match &sweep.today {
        Some(today) if today.depends => Tone::Warning,
        Some(today) if !today.status.is_safe() => Tone::Bad,
        Some(today) if today.marginal => Tone::Warning,
        _ => Tone::Good,
    };
    doc.verdict(tone, format!("{}: {}.", sweep.name, finding(sweep)));
    if let ([], [point]) = (&sweep.axes[..], &sweep.points[..]) {
        let mut lines = Vec::from_iter(point.reason.clone());
        if point.figure(Metric::RuntimeS).is_some() {
            lines.push(format!("When it succeeds: {}.", figures(sweep, point)));
        }
        if sweep.scenario.study.days.is_empty() {
            lines.push("The scenario has no [days], so only Spark's own randomness and the placing of keys differ between runs.".into());
        }
        doc.list(lines);
        return doc;
    }
    doubt::cause(sweep).into_iter().for_each(|cause| doc.text(cause));
    crossovers(&mut doc, sweep);
    doc.titled_list("Points of note", notable_points(sweep));
    doc.text(method(sweep));
    doc
}

pub fn growth_sentence(growth: &GrowthLimit) -> String {
    let subject = match growth.of {
        Grow::Data => "data",
        Grow::HotKey => "hot key",
    };
    let size = |factor: f64| match growth.hot_share {
        Some(share) if share * factor < 0.1 => {
            format!("{:.2}% of the rows", share * factor * 100.0)
        }
        Some(share) => format!("{} of the rows", percent(share * factor)),
        None if factor == 1.0 => "today's size".into(),
        None => format!("{factor} times today's size"),
    };
    let edge = |factor: f64| if growth.hot_share.is_some() { size(factor) } else { format!("{factor} times today's") };
    let does = growth.ending.map(verb).unwrap_or_default();
    let beyond = |runs: f64| {
        let end = growth.breaks_at.map_or(", the most tried".into(), |at| format!("; at {}, the job {does}", edge(at)));
        let why = match &growth.depends_on {
            Some(input) => format!("that depends on {}: {}", input.key, input.why),
            None => "it comes close to a limit".into(),
        };
        format!("At the best estimates it runs up to {}{end}. On the way {why}.", size(runs))
    };
    let is_far = growth.of == Grow::Data && growth.runs_at > Some(MOST_RECORDED_GROWTH);
    let reach = match is_far {
        true => format!(" Forecasts have been held against real Spark only up to {MOST_RECORDED_GROWTH} times."),
        false => String::new(),
    };
    let found = match (growth.runs_at, growth.breaks_at) {
        (Some(runs), _) if runs >= 1.0 && growth.passes_at < Some(runs) => match growth.passes_at {
            Some(sure) => format!("The {subject} can safely grow to {}. {}", size(sure), beyond(runs)),
            None => format!("The job is not safe even with today's {subject}. {}", beyond(runs)),
        },
        (Some(runs), None) => {
            format!("The {subject} can grow to {}, the most tried, and the job still runs.", size(runs))
        }
        (Some(runs), Some(breaks)) if runs >= 1.0 => {
            format!("The {subject} can grow to {}; at {}, the job {does}.", size(runs), edge(breaks))
        }
        (Some(runs), Some(_)) => {
            let already = format!("The job already {does}; the {subject} would have to shrink to");
            match growth.passes_at {
                Some(sure) if sure == runs => format!("{already} {}.", size(runs)),
                Some(sure) => format!("{already} {} to be safe. It may just run at {}.", size(sure), size(runs)),
                None => format!("{already} {} to run at all, and no size that was tried is safe.", size(runs)),
            }
        }
        (None, breaks) => format!("The job {does} even with the {subject} at {}.", size(breaks.unwrap_or(1.0))),
    };
    let spill = match (growth.spills_at, growth.may_spill_at) {
        (Some(factor), None) => format!(" It starts to spill at {factor} times."),
        (Some(factor), Some(sooner)) => format!(
            " It starts to spill at {factor} times, or by {sooner} times if what the log does not show is at its worst."
        ),
        (None, Some(sooner)) => {
            format!(" It spills by {sooner} times if what the log does not show, such as a hot key, is at its worst.")
        }
        (None, None) => String::new(),
    };
    let fixed = match growth.fixed.is_empty() {
        true => String::new(),
        false => format!(" These tables keep their size: {}.", super::sight::some_of(&growth.fixed)),
    };
    found + &reach + &spill + &fixed
}
