//! What `size` found, in words and a table.

use super::commands::{Commands, Syntax};
use super::doc::{Doc, Figure, Table, Tone, and_list, percent, plural};
use super::{pasted, platform, words};
use crate::chart::sizing_chart_of_width;
use crate::scenario::Scenario;
use crate::tune::{Finding, SizedCluster, Sizing};
use crate::units::{format_bytes, format_seconds};
use crate::unknown_words;

const SHORT_SAMPLE_S: f64 = 60.0;
/// Sizing was checked by real runs on this many times a sample.
const MOST_TESTED_GROWTH: f64 = 10.0;

/// What a count is of.
pub(crate) fn noun(job: &Scenario) -> &'static str {
    if job.cluster.pays_for_machines() { job.cluster.rules().noun } else { "executor" }
}

/// Such as `8 workers of r5.xlarge`.
pub(crate) fn cluster(job: &Scenario, count: u32, shape: &str) -> String {
    format!("{} of {shape}", plural(count.into(), noun(job)))
}

fn task(found: &Sizing) -> String {
    let deadline = found.deadline_s.map_or(String::new(), |seconds| format!(" within {}", format_seconds(seconds)));
    let (job, factor) = (&found.scenario, crate::scenario::significant(found.scenario.growth.factor, 3));
    // A log gives no size of rows that the job makes itself.
    match job.sources.iter().all(|source| job.name_of(source).is_none()) && factor != 1.0 {
        true => format!("{factor} times the data{deadline}"),
        false => format!("{} of input{deadline}", format_bytes(found.input_bytes)),
    }
}

pub(crate) fn title(found: &Sizing) -> String {
    match found.clusters.first() {
        Some(first) if first.breaches.is_empty() => {
            format!("For {}, use {}", task(found), cluster(&found.scenario, first.count, &first.shape))
        }
        None if found.measure.as_ref().is_some_and(|it| it.rules_out.is_some()) => {
            format!("The cluster for {} depends on what the log does not show", task(found))
        }
        Some(_) => format!("No cluster that was tried keeps your limits for {}", task(found)),
        None => format!("No cluster that was tried is safe for {}", task(found)),
    }
}

/// Those beside the executors' size and count.
pub(super) fn settings(found: &Sizing, sized: &SizedCluster) -> Vec<String> {
    let job = &found.scenario;
    let is_told = |key: &str| {
        !job.cluster.pays_for_machines()
            && ["spark.executor.cores", "spark.executor.memory", "spark.cores.max", job.executor_count(1).0]
                .contains(&key)
    };
    let settings = pasted::settings(&sized.changes, job).into_iter().filter(|change| !is_told(&change.key));
    let driver = sized.changes.iter().filter(|change| change.key == "cluster.driver_machine").cloned();
    settings.chain(driver).map(|change| words::assignment(&change)).collect()
}

pub(super) fn verdict(doc: &mut Doc, found: &Sizing) {
    let job = &found.scenario;
    let Some(first) = found.clusters.first() else {
        if let Some((key, hoped)) = found.measure.as_ref().and_then(|it| Some((&it.key, it.rules_out.as_ref()?))) {
            let (runtime_s, cost) = hoped.runtime_s.zip(hoped.cost).unwrap_or_default();
            let (hoped, took, cost) =
                (cluster(job, hoped.count, &hoped.shape), format_seconds(runtime_s), words::cost(job, cost));
            return doc.verdict(Tone::Warning, format!(
                "The cluster for {} depends on {}. If our estimate of that is right, the job takes {took} and {cost} on {hoped}. In the worst case that the log allows, no cluster that was tried is safe.",
                task(found),
                unknown_words::name(job, key),
            ));
        }
        doc.verdict(Tone::Bad, format!("{}.", title(found)));
        return doc.text(match found.today.logged.as_ref().filter(|_| found.finding == Finding::NotMemory) {
            Some(run) => format!("{} Nothing was searched. Size the log of a run that finishes without losses.", words::logged_sentence(run)),
            None => format!(
                "More machines do not help where one task holds too much. {}`shufflesim tune` with `--conf growth.factor={}` also tries changes to the code.",
                found.cause.as_ref().map_or(String::new(), |cause| format!("{cause} ")),
                crate::scenario::significant(job.growth.factor, 3),
            ),
        });
    };
    let result = format!(
        "It finishes in {} for {}, with at least {} free.",
        format_seconds(first.outlook.runtime_s),
        words::cost(job, first.outlook.cost()),
        words::least_free(&first.outlook),
    );
    let breaches = Vec::from_iter(first.breaches.iter().map(|breach| words::breach(job, breach)));
    if breaches.is_empty() {
        let settings = settings(found, first);
        let with = if settings.is_empty() { String::new() } else { format!(", with {}", and_list(&settings)) };
        doc.verdict(Tone::Good, format!("{}{with}. {result}", title(found)));
    } else {
        let closest = cluster(job, first.count, &first.shape);
        let margin = found
            .deadline_s
            .map_or(String::new(), |_| format!(" We keep {} of the deadline free.", percent(found.margin)));
        doc.verdict(
            Tone::Warning,
            format!("{}. The closest is {closest}. {result} Its {}.{margin}", title(found), and_list(&breaches)),
        );
    }
}

/// On a short run, starting the JVM and compiling its code hide how fast the rows really go.
pub(super) fn short_sample(found: &Sizing) -> Option<String> {
    let job = &found.scenario;
    let seconds = job.study.logged.last()?.runtime_s?;
    (seconds < SHORT_SAMPLE_S && job.growth.factor > MOST_TESTED_GROWTH).then(|| {
        format!(
            "The logged run took only {}, much of it warming up, so the runtime may be several times too long or too short, and with it the cost and the number of executors. The memory of each is surer.",
            format_seconds(seconds)
        )
    })
}

/// What to measure next, and how, where there is a way to name.
pub(super) fn narrowing(found: &Sizing) -> (String, Option<&str>) {
    let Some(measure) = &found.measure else {
        return ("Run the job on more of the data, and size that log. Nothing else that you could measure would move this answer by 5%.".into(), None);
    };
    let gain =
        measure.rules_out.iter().filter(|_| !found.clusters.is_empty()).filter_map(|it| Some((it, it.cost?))).map(
            |(it, cost)| {
                let hoped = cluster(&found.scenario, it.count, &it.shape);
                format!(" If it is near our estimate, {hoped} may do, for {}.", words::cost(&found.scenario, cost))
            },
        );
    let name = unknown_words::name(&found.scenario, &measure.key);
    let text = format!("Measuring {name} would narrow the answer most: {}.{}", measure.why, String::from_iter(gain));
    (text, Some(&measure.how_to_measure))
}

pub(super) const WAS_LOCAL: &str = "The job ran in local mode, so its one JVM is taken for an executor on YARN. For another platform, add such as --conf cluster.platform=emr --conf cluster.machine=r5.xlarge.";

/// How the job would fare if only its data changed.
pub(super) fn unchanged(found: &Sizing) -> String {
    let took = match found.today.ever_finishes() {
        true => {
            let cost = words::cost(&found.scenario, found.today.cost());
            format!(", and takes {} and {cost}", format_seconds(found.today.runtime_s))
        }
        false => String::new(),
    };
    format!("On this much data with today's cluster and settings, the job {}{took}.", words::outcome(&found.today))
}

/// The answer with its lines to paste, the other clusters, and what to measure next.
pub fn describe(found: &Sizing, syntax: Syntax) -> Doc {
    let (job, mut doc) = (&found.scenario, Doc { title: format!("A cluster for {}", found.name), ..Doc::default() });
    verdict(&mut doc, found);
    if found.finding == Finding::NotMemory {
        return doc;
    }
    if found.was_local {
        doc.text(WAS_LOCAL);
    }
    short_sample(found).into_iter().for_each(|text| doc.text(text + " If they matter, size a longer run."));
    doc.text(unchanged(found));
    let row = |sized: &SizedCluster| {
        let outlook = &sized.outlook;
        vec![
            cluster(job, sized.count, &sized.shape),
            format_seconds(outlook.runtime_s),
            words::cost(job, outlook.cost()),
            format_bytes(outlook.disk_spill_bytes),
            outlook.tightest().map(|room| percent(room.free_share)).unwrap_or_default(),
            settings(found, sized).join(", "),
        ]
    };
    if let Some(first) = found.clusters.first() {
        doc.heading("Safe clusters, the cheapest first");
        let titles = ["Cluster", ">Runtime", ">Cost", ">Spill", ">Least free", "Other settings"];
        doc.table(Table::new(&titles, found.clusters.iter().map(row)));
        let commands = Commands::of(&first.changes, job, syntax);
        commands.iter().for_each(|commands| commands.describe(&mut doc));
    }
    let (measure, how) = narrowing(found);
    doc.heading("What to measure next");
    doc.text(format!("{measure} {}", how.unwrap_or_default()).trim_end());
    if how.is_some_and(|how| how.starts_with("SELECT")) {
        doc.text("Save that query's result as CSV, and run the same command with --keys FILE.");
    }
    super::sight::describe(&mut doc, &crate::assessment::unseen(job));
    platform::payment(&mut doc, job);
    doc.text(format!(
        "Safe means that no task fails and that {} of every memory limit{} stays free, in {} and with the unknown inputs at the worst ends of their ranges, one kind at a time. A core is taken to be as fast on every machine.",
        percent(found.margin),
        if found.deadline_s.is_some() { " and of the deadline" } else { "" },
        words::seeds(job, found.seeds),
    ));
    doc
}

/// The same with its chart, for a page.
pub fn report(found: &Sizing, syntax: Syntax) -> Doc {
    let mut doc = describe(found, syntax);
    let caption = "Each line is a shape, and each dot a count of it.".into();
    let figure =
        (!found.tried.is_empty()).then(|| Figure::new("cost", caption, |width| sizing_chart_of_width(found, width)));
    doc.titled_figures("Cost against runtime", figure);
    doc
}
