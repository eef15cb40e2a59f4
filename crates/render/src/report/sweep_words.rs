//! What a sweep found, in phrases that both its charts and its text use.

use super::doc::{and_list, figure, percent};
use crate::sweep::{Axis, Change, Crossover, Line, Metric, Odds, Point, Status, Sweep, Value, Zone};
use crate::units::{format_bytes, format_count, format_seconds};

/// A title with more stretches than this would be a table.
const MOST_STRETCHES: usize = 4;
/// A point that runs is no cure if the job fails again within this share of its value.
const LUCKY_SHARE: f64 = 0.1;

/// What the job does, to follow "the job".
pub fn verb(zone: impl Into<Zone>) -> String {
    let Some(status) = zone.into().status() else { return "may fail".into() };
    match status {
        Status::Clean => "runs without spilling".into(),
        Status::Spills => "spills".into(),
        Status::SometimesFails(kind) => format!("sometimes fails ({})", kind.label()),
        Status::Fails(kind) => format!("fails ({})", kind.label()),
        Status::Refused => "does not start".into(),
        _ => "could not be simulated".into(),
    }
}

/// What happens at a change of outcome, to follow "the job".
pub fn turn(from: Zone, to: Zone) -> String {
    let (from, to) = match (from.status(), to.status()) {
        (Some(from), Some(to)) => (from, to),
        (None, _) if to.is_safe() => return "is expected to run".into(),
        (_, None) if !from.is_safe() => return "may run".into(),
        _ => return verb(to),
    };
    match (from, to) {
        (Status::Spills, Status::Clean) => "stops spilling".into(),
        (Status::Clean, Status::Spills) => "starts spilling".into(),
        (Status::Fails(_) | Status::SometimesFails(_), to) if to.is_safe() => "stops failing".into(),
        (_, to) if to.is_safe() => "runs".into(),
        (Status::Fails(_), Status::SometimesFails(_)) => "fails in under half of runs".into(),
        _ => verb(to),
    }
}

/// Such as `salted overtakes base at hot share 0.2`.
pub fn overtaking(sweep: &Sweep, crossover: &Crossover) -> Option<String> {
    let Change::Fastest { from, to } = &crossover.change else {
        return None;
    };
    let at = sweep.axes[crossover.axis].turning_point(&crossover.after[crossover.axis]);
    Some(format!("{to} overtakes {from} at {at}"))
}

/// Such as `salt 32 and heap 8g`.
pub fn settings(sweep: &Sweep, values: &[Value]) -> String {
    let each = sweep.axes.iter().zip(values).map(|(axis, value)| axis.setting(value));
    and_list(&each.collect::<Vec<_>>())
}

/// Such as `47% of 100 runs (95% interval 38% to 57%)`.
pub fn chance(odds: Odds) -> String {
    format!(
        "{} of {} runs ({}, 95% interval {} to {})",
        format_count(odds.failures.into()),
        format_count(odds.runs.into()),
        percent(odds.probability),
        percent(odds.low),
        percent(odds.high)
    )
}

/// A figure with its unit.
pub fn amount(sweep: &Sweep, metric: Metric, value: f64) -> String {
    match (metric, sweep.scenario.currency()) {
        (Metric::RuntimeS, _) => format_seconds(value),
        (Metric::GcShare | Metric::CacheMissShare, _) => percent(value),
        (Metric::GbHours, _) => format!("{} GB-hours", figure(value)),
        (Metric::Money, Some(currency)) => super::doc::in_currency(value, currency),
        _ => format_bytes(value as u64),
    }
}

/// Each stretch of the line with its outcome, such as `heap OOM` and `below 5.5g`.
pub fn ranges(axis: &Axis, line: &Line) -> Vec<(Zone, String)> {
    let stretches = line.stretches();
    let ranges = stretches.iter().enumerate().map(|(nth, stretch)| {
        let (first, last) = (axis.boundary(stretch.first), axis.boundary(stretch.last));
        let range = match (nth, stretches.get(nth + 1)) {
            // While each stretch is better than the last, which is always named, the start goes without saying.
            (_, Some(next)) if nth == 0 || stretches[..nth + 2].is_sorted_by(|a, b| a.zone > b.zone) => {
                format!("below {}", axis.boundary(next.first))
            }
            _ if first == last => format!("at {first}"),
            (1.., None) => format!("from {first}"),
            _ => format!("from {first} to {last}"),
        };
        (stretch.zone, range)
    });
    ranges.collect()
}

fn fails(point: &Point) -> bool {
    !point.zone().is_safe() && point.status < Status::Refused
}

/// For each axis, the nearest point that differs from today in that axis alone, and runs if
/// today fails or fails if today runs. Where there is none, the same for spill. More memory can
/// fail too, so the nearest failure on today's other side is also given.
pub fn nearest_turns(sweep: &Sweep) -> Vec<(usize, &Point)> {
    let (Some(today), Some(values)) = (&sweep.today, sweep.today_values()) else {
        return Vec::new();
    };
    let turns = |differs: &dyn Fn(Zone) -> bool| -> Vec<_> {
        let nearest = |axis: usize| {
            let here = values[axis].number?;
            let offset = |point: &Point| point.values[axis].number.unwrap_or(here) - here;
            let points = sweep.line(axis, values).points;
            let others = points.iter().copied().filter(|p| differs(p.zone()) && p.status != Status::NotSimulated);
            let mut others: Vec<_> = others.collect();
            others.sort_by(|a, b| offset(a).abs().total_cmp(&offset(b).abs()));
            let is_lucky = |point: &Point| {
                let just_beyond = |other: &Point| {
                    let further = (offset(other) - offset(point)) * offset(point).signum();
                    further > 0.0 && further < LUCKY_SHARE * (here + offset(point))
                };
                point.zone().is_safe() && points.iter().any(|other| fails(other) && just_beyond(other))
            };
            let first = *others.iter().find(|point| !is_lucky(point)).or(others.first())?;
            let opposite = others.into_iter().find(|point| offset(point) * offset(first) < 0.0 && fails(point));
            Some([first].into_iter().chain(opposite).map(move |point| (axis, point)))
        };
        (0..sweep.axes.len()).filter_map(nearest).flatten().collect()
    };
    match turns(&|zone| zone.is_safe() != today.zone().is_safe()) {
        none if none.is_empty() && today.zone().is_safe() => turns(&|zone| zone != today.zone()),
        found => found,
    }
}

/// What happens at one of `nearest_turns`. Past a band of doubt, more has stopped than the failing.
pub fn turn_from_today(sweep: &Sweep, point: &Point) -> Option<String> {
    let today = sweep.today.as_ref()?.zone();
    let crosses_band = !today.is_safe() && sweep.points.iter().chain(&sweep.refined).any(|it| it.depends);
    let is_likely = point.zone().is_safe() && super::doubt::odds_to_show(point).is_some();
    Some(match crosses_band {
        true if is_likely => "is likely to run".into(),
        true => "is safe".into(),
        false => turn(today, point.zone()),
    })
}

fn along_one_axis(sweep: &Sweep) -> Option<String> {
    let [axis] = &sweep.axes[..] else {
        return None;
    };
    let mut ranges = ranges(axis, &sweep.lines(0).next()?);
    if !axis.is_continuous() || ranges.len() > MOST_STRETCHES {
        return None;
    }
    if ranges.len() > 1 {
        ranges.retain(|&(status, _)| status != Status::Clean.into());
    }
    let clauses = ranges.iter().enumerate().map(|(nth, (status, range))| match nth {
        0 => format!("{} with {} {range}", verb(*status), axis.name()),
        _ => format!("{} {range}", verb(*status)),
    });
    Some(format!("The job {}", and_list(&clauses.collect::<Vec<_>>())))
}

/// Where the job fails again, past a point at which it has stopped failing.
fn relapse(sweep: &Sweep, axis: usize, cure: &Point) -> Option<String> {
    let today = sweep.today_values().filter(|_| cure.zone().is_safe())?;
    let (here, there) = (today[axis].number?, cure.values[axis].number?);
    let beyond = |point: &Point| (point.values[axis].number.unwrap_or(there) - there) * (there - here).signum();
    let fails = |point: &&Point| fails(point) && beyond(point) > 0.0;
    let last =
        sweep.line(axis, today).points.into_iter().filter(fails).max_by(|a, b| beyond(a).total_cmp(&beyond(b)))?;
    sweep.today.as_ref().filter(|today| !today.zone().is_safe())?;
    let does = if last.depends { "may fail" } else { "fails" };
    Some(format!(" (but {does} again at {})", sweep.axes[axis].boundary(&last.values[axis])))
}

fn from_today(sweep: &Sweep) -> Option<String> {
    let today = sweep.today.as_ref()?.zone();
    let mut ways = nearest_turns(sweep).into_iter().map(|(axis, point)| {
        let does = turn_from_today(sweep, point).unwrap_or_default();
        (does, sweep.axes[axis].turning_point(&point.values[axis]) + &relapse(sweep, axis, point).unwrap_or_default())
    });
    let (does, setting) = ways.next()?;
    let mut last = does.clone();
    let others = ways.map(|(other, setting)| match std::mem::replace(&mut last, other.clone()) == other {
        true => format!(" or {setting}"),
        false => format!(" and {other} at {setting}"),
    });
    let now = match today {
        Zone::Runs(Status::Clean) => "runs".into(),
        _ => verb(today),
    };
    Some(format!("The job {now} today, and {does} at {setting}{}", others.collect::<String>()))
}

fn by_count(sweep: &Sweep) -> String {
    let statuses = || sweep.points.iter().map(|point| point.zone());
    let worst = statuses().filter(|&zone| zone < Status::Refused.into()).max();
    let worst = worst.or(statuses().min()).unwrap_or(Status::NotSimulated.into());
    let (all, safe) = (statuses().len(), statuses().filter(|s| s.is_safe()).count());
    let alike = statuses().filter(|&status| status == worst).count();
    match all {
        1 => format!("The job {} with {}", verb(worst), settings(sweep, &sweep.points[0].values)),
        _ if alike == all => format!("The job {} at all {all} settings tried", verb(worst)),
        _ if safe == 0 => format!("None of the {all} settings tried runs the job safely"),
        _ if safe == all || safe + alike == all => {
            format!("The job {} at {alike} of {all} settings", verb(worst))
        }
        _ => format!("The job runs at {safe} of {all} settings"),
    }
}

/// Where the job fails or spills, in a sentence without its full stop.
pub fn finding(sweep: &Sweep) -> String {
    if let ([], [point]) = (&sweep.axes[..], &sweep.points[..]) {
        return match point.status {
            Status::Fails(kind) | Status::SometimesFails(kind) => {
                format!("The job fails in {}, most often by {}", chance(point.odds), kind.label())
            }
            Status::Clean | Status::Spills => format!("The job fails in {}", chance(point.odds)),
            status => format!("The job {}", verb(status)),
        };
    }
    super::caches::cliff(sweep)
        .or_else(|| super::doubt::finding(sweep))
        .or_else(|| along_one_axis(sweep))
        .or_else(|| from_today(sweep))
        .unwrap_or_else(|| by_count(sweep))
}

/// The scenario's name, and where the job is fastest.
pub fn subtitle(sweep: &Sweep) -> String {
    let fastest = sweep.starred().map(|point| format!("fastest with {}", settings(sweep, &point.values)));
    let overtakes = sweep.crossovers.iter().find_map(|c| overtaking(sweep, c));
    let parts = [Some(sweep.name.clone()), fastest, overtakes];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Why the point called fastest is not the one with the shortest runtime, if a tie is why.
pub fn tie(sweep: &Sweep) -> Option<String> {
    let [named_s, least_s] = [sweep.fastest()?, sweep.best(Metric::RuntimeS)?].map(|p| p.median(Metric::RuntimeS));
    let least = format_seconds(least_s?);
    (named_s > least_s).then(|| {
        let error = shufflesim_model::words::percent(shufflesim_study::tie::RUNTIME_ERROR);
        format!("Runtimes within {error} of the shortest ({least}) tie for fastest, and the cheapest of them wins.")
    })
}

/// Says so if a marginal point, which may be today's, beats the fastest or the cheapest.
pub fn marginal_left_out(sweep: &Sweep) -> Option<String> {
    let cost = sweep.cost_metric();
    let winners = [("fastest", sweep.fastest()?, Metric::RuntimeS), ("cheapest", sweep.best(cost)?, cost)];
    let beaten = winners.into_iter().filter(|(_, winner, metric)| {
        let mut marginal = sweep.points.iter().chain(&sweep.today).filter(|p| p.marginal && p.status.is_safe());
        !winner.marginal && marginal.any(|point| point.median(*metric) < winner.median(*metric))
    });
    let titles: Vec<_> = beaten.map(|(title, ..)| title.to_owned()).collect();
    (!titles.is_empty()).then(|| format!("Marginal settings are left out in choosing the {}.", and_list(&titles)))
}

/// How the figures were got.
pub fn method(sweep: &Sweep) -> String {
    let points = format_count((sweep.points.len() + sweep.refined.len()) as u64);
    let runs = match sweep.seeds {
        1 => "once each".to_owned(),
        seeds => {
            format!("with {seeds} seeds each; one counts as failing when at least half of them do")
        }
    };
    let crossovers = match sweep.resolution {
        _ if sweep.crossovers.is_empty() => String::new(),
        0.0 => " Crossovers lie somewhere between grid points.".to_owned(),
        _ if sweep.axes.iter().any(|axis| axis.is_rough) => {
            " Crossovers are given to two digits, since the job's sizes are fitted to a log.".to_owned()
        }
        share => format!(" Crossovers are bisected to within {}%.", (share * 1e4).round() / 100.0),
    };
    format!("Settings simulated: {points}, {runs}.{crossovers}")
}
