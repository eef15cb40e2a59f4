//! A fleet as rows: for the terminal, a spreadsheet and one page.

use super::doc::{Doc, Figure, Table, Tone, and_list, percent, plural};
use super::sweep_files::{inert, number};
use super::track_record::{self, amount};
use crate::chart::{fleet_chart, standing_label};
use crate::fleet::{Fleet, FleetJob, FleetRun, FleetStanding, SkipKind};
use crate::tune::Finding;
use crate::units::{format_bytes, format_seconds};
use askama::Template;
use shufflesim_study::track::FixKind;

const MOST_SKIPPED_SHOWN: usize = 20;
const SPARK_SIZE: (f64, f64) = (110.0, 26.0);

pub(super) fn fix(job: &FleetJob) -> String {
    let start = if job.fix_kind == Some(FixKind::Trial) { "A trial, which may fail. " } else { "" };
    start.to_owned()
        + job.fix.as_deref().unwrap_or(match (job.finding, job.standing) {
            (_, FleetStanding::Unknown) => "",
            _ if job.gb_hours == 0.0 => "",
            (Finding::NotMemory, _) => "No fix: the log names no cause that is simulated",
            (_, FleetStanding::Healthy) => "",
            (Finding::AlreadySafe, FleetStanding::Spilling) => "No fix is cheaper or faster than the spill",
            _ => "No fix was found",
        })
        + &job.fix_runtime_factor.map_or(String::new(), |factor| match super::words::relative_runtime(1.0, factor) {
            _ if shufflesim_study::tie::is_tie(1.0, factor) => " (a run takes as long as before)".into(),
            change => format!(" (runtime {change})"),
        })
}

fn runs(job: &FleetJob) -> String {
    plural(job.runs as u64, "run")
}

fn cost(job: &FleetJob) -> String {
    if job.gb_hours > 0.0 { amount(job.gb_hours, job.cost, &job.currency) } else { String::new() }
}

pub(super) fn saving(job: &FleetJob) -> String {
    let saved = job.net_saving.unwrap_or(job.net_saving_gb_hours);
    let size = amount(job.net_saving_gb_hours.abs(), job.net_saving.map(f64::abs), &job.currency);
    match saved / job.cost.unwrap_or(job.gb_hours) {
        _ if saved == 0.0 => String::new(),
        _ if saved < 0.0 => format!("adds {size}"),
        share => format!("{size} ({})", percent(share)),
    }
}

/// What somebody must look at today, and its job if it has one.
pub(super) struct Concern<'a> {
    pub job: Option<&'a FleetJob>,
    pub text: String,
}

pub(super) fn edited(file: &str) -> String {
    format!("{file} was edited, so it is no longer kept up to date. Remove it to get a new one.")
}

fn concern(job: &FleetJob) -> Option<Concern<'_>> {
    // A limit that is months away can wait.
    let is_urgent = job.standing <= FleetStanding::Unknown
        && (job.standing, job.finding) != (FleetStanding::NearLimit, Finding::AlreadySafe);
    let mut sentences = Vec::new();
    if is_urgent || job.fix_kind == Some(FixKind::Rollback) {
        sentences.push(job.why.clone());
        sentences.extend(Some(fix(job)).filter(|fix| !fix.is_empty()).map(|fix| fix + "."));
    }
    sentences.extend(job.regression.iter().map(|regression| regression.text.clone()));
    sentences.extend(job.edited_files.iter().map(|file| edited(file)));
    (!sentences.is_empty()).then(|| Concern { job: Some(job), text: sentences.join(" ") })
}

pub(super) fn concerns(fleet: &Fleet) -> Vec<Concern<'_>> {
    let unread = fleet.skipped.iter().filter(|it| matches!(it.kind, SkipKind::Unreachable | SkipKind::Damaged)).count();
    let text =
        format!("{} could not be read. --verbose and the page say why, under Skipped.", plural(unread as u64, "log"));
    fleet.jobs.iter().filter_map(concern).chain((unread > 0).then_some(Concern { job: None, text })).collect()
}

/// How much needs a person, and then how many jobs stand how.
pub(super) fn headline(fleet: &Fleet, concerns: &[Concern]) -> (Tone, String) {
    let counts = fleet
        .jobs
        .chunk_by(|a, b| a.standing == b.standing)
        .map(|alike| format!("{} {}", alike.len(), standing_label(alike[0].standing)));
    let today = match concerns.iter().filter(|it| it.job.is_some()).count() {
        0 if concerns.is_empty() => "Nothing needs a person today.".into(),
        0 => "Some logs could not be read.".into(),
        1 => "1 job needs a person today.".into(),
        count => format!("{} need a person today.", plural(count as u64, "job")),
    };
    let runs: usize = fleet.jobs.iter().map(|job| job.runs).sum();
    let text = format!(
        "{today} {} in {}: {}.",
        plural(fleet.jobs.len() as u64, "job"),
        plural(runs as u64, "run"),
        and_list(&Vec::from_iter(counts))
    );
    match fleet.jobs.first().map(|job| job.standing) {
        None => (Tone::Bad, "No run of a job was found.".into()),
        Some(FleetStanding::Failing) => (Tone::Bad, text),
        Some(worst) if worst <= FleetStanding::Unknown || !concerns.is_empty() => (Tone::Warning, text),
        Some(_) => (Tone::Good, text),
    }
}

/// What the fixes would save together, less what they add.
pub(super) fn totals(fleet: &Fleet) -> Option<String> {
    let changing = Vec::from_iter(fleet.jobs.iter().filter(|job| !saving(job).is_empty()));
    let is_priced = |job: &FleetJob| job.net_saving.is_some() && job.currency == fleet.currency;
    let unpriced = changing.iter().filter(|job| !is_priced(job)).count();
    let is_in_money = unpriced < changing.len();
    let net = |gb_hours: f64, money: Option<f64>| {
        let money = money.filter(|_| is_in_money);
        let verb = if money.unwrap_or(gb_hours) < 0.0 { "add" } else { "save" };
        format!("{verb} {}", amount(gb_hours.abs(), money.map(f64::abs), &fleet.currency))
    };
    let mut text = format!(
        "Together, the changes would {} on one run of each job.",
        net(fleet.net_saving_gb_hours, fleet.net_saving)
    );
    let is_counted = |job: &&&FleetJob| job.runs_per_month.is_some() && (is_priced(job) || !is_in_money);
    let scheduled = changing.iter().filter(is_counted).count();
    if let Some(gb_hours) = fleet.monthly_net_saving_gb_hours.filter(|_| scheduled > 0) {
        let (jobs, net) = (plural(scheduled as u64, "job"), net(gb_hours, fleet.monthly_net_saving));
        text += &format!(" For the {jobs} with a known schedule, they would {net} a month.");
    }
    if is_in_money && unpriced > 0 {
        text += &format!(" That leaves out {} without a price.", plural(unpriced as u64, "job"));
    }
    (!changing.is_empty()).then_some(text)
}

/// What needs a person, the table, worst first, and what was skipped.
pub fn describe(fleet: &Fleet) -> Doc {
    let mut doc = Doc { title: "Spark jobs, worst first".into(), ..Doc::default() };
    let concerns = concerns(fleet);
    let (tone, text) = headline(fleet, &concerns);
    doc.verdict(tone, text);
    let line = |it: Concern| it.job.map_or(String::new(), |job| format!("{}: ", job.name)) + &it.text;
    doc.list(concerns.into_iter().map(line).collect());
    totals(fleet).into_iter().chain(track_record::summary(fleet)).for_each(|text| doc.text(text));
    let row = |job: &FleetJob| {
        vec![
            job.name.clone(),
            job.runs.to_string(),
            standing_label(job.standing).into(),
            format!("{} {}", job.why, fix(job)).trim_end().into(),
            format_seconds(job.runtime_s),
            cost(job),
            saving(job),
        ]
    };
    let titles = ["Job", ">Runs", "Standing", "Why, and the simulated fix", ">Took", ">A run costs", ">The fix saves"];
    doc.table(Table::new(&titles, fleet.jobs.iter().map(row)));
    let notes = fleet.jobs.iter().flat_map(|job| job.notes.iter().map(|note| format!("{}: {note}", job.name)));
    doc.titled_list("Notes", notes.collect());
    let mut skipped =
        Vec::from_iter(fleet.skipped.iter().take(MOST_SKIPPED_SHOWN).map(|it| format!("{}: {}", it.name, it.cause)));
    skipped.extend(fleet.skipped.get(MOST_SKIPPED_SHOWN).map(|_| "The page and the JSON list the rest.".into()));
    doc.titled_list(&format!("Skipped ({})", fleet.skipped.len()), skipped);
    doc
}

/// Flags whose lines a shell would join, and then their comments, as one line that means the same.
fn on_one_line(flags: &str) -> String {
    flags.replace("\\\n", "").replace('\n', " ")
}

/// A row for each job.
pub fn csv(fleet: &Fleet) -> anyhow::Result<Vec<u8>> {
    // Later columns go at the end, so that the earlier keep their places.
    const COLUMNS: &str = "name standing why fix flags finding limit_month report runs gb_hours saving_gb_hours \
        free_share monthly_growth runs_per_month runtime_s net_saving_gb_hours cost net_saving currency fix_kind \
        next_file rollback_file";
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(COLUMNS.split(' '))?;
    for job in &fleet.jobs {
        let mut fields = serde_json::to_value(job)?;
        fields["flags"] = job.flags.as_deref().map(on_one_line).into();
        let cell = |name: &str| fields[name].as_str().map_or_else(|| number(fields[name].as_f64()), inert);
        table.write_record(COLUMNS.split(' ').map(cell))?;
    }
    Ok(table.into_inner()?)
}

/// What each run read, or how long it took where the logs give no input.
struct Trend {
    line: String,
    failures: Vec<(f64, f64)>,
    last: (f64, f64),
    words: String,
}

fn trend(job: &FleetJob) -> Trend {
    let reads = job.history.iter().any(|run| run.input_bytes > 0);
    let value = |run: &FleetRun| if reads { run.input_bytes as f64 } else { run.runtime_s };
    let most = job.history.iter().map(value).fold(1e-9, f64::max);
    let (width, height) = SPARK_SIZE;
    let spot = |at: usize| {
        let share = if job.runs > 1 { at as f64 / (job.runs - 1) as f64 } else { 1.0 };
        (
            (4.0 + share * (width - 8.0)).round(),
            (height - 4.0 - value(&job.history[at]) / most * (height - 8.0)).round(),
        )
    };
    let latest = job.history.last().map_or(0.0, value);
    let latest = if reads {
        format!("read {}", format_bytes(latest as u64))
    } else {
        format!("took {}", format_seconds(latest))
    };
    let growth = job.monthly_growth.map(|share| format!(", {:+.1}% a month", 100.0 * share));
    Trend {
        line: (0..job.runs).map(spot).map(|(x, y)| format!("{x},{y} ")).collect(),
        failures: (0..job.runs).filter(|&at| job.history[at].failed).map(spot).collect(),
        last: spot(job.runs - 1),
        words: latest + &growth.unwrap_or_default(),
    }
}

#[derive(Template)]
#[template(path = "fleet.html")]
struct FleetPage<'a> {
    fleet: &'a Fleet,
    tone: Tone,
    headline: String,
    concerns: Vec<Concern<'a>>,
    totals: Option<String>,
    record_summary: Option<String>,
    record: Table,
    figure: Figure,
}

/// One page that loads nothing and runs nothing. It links each job's report and files, from the results' folder.
pub fn page(fleet: &Fleet) -> anyhow::Result<String> {
    let concerns = concerns(fleet);
    let (tone, headline) = headline(fleet, &concerns);
    let page = FleetPage {
        fleet,
        tone,
        headline,
        concerns,
        totals: totals(fleet),
        record_summary: track_record::summary(fleet),
        record: track_record::table(fleet),
        figure: Figure::new("headroom", String::new(), |width| fleet_chart(fleet, width)),
    };
    Ok(page.render()?.replace(|c: char| c.is_control() && c != '\n', " "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_on_one_line_are_the_same_words() {
        assert_eq!(super::on_one_line("--conf a=1 \\\n--conf b=2\n# remove c"), "--conf a=1 --conf b=2 # remove c");
    }
}
