//! How a real run went, beside the run before it and its forecast.

use super::{Part, Screen};
use crate::layout::Layout;
use crate::report::doc::{Tone, and_list, figure};
use crate::report::{logs, sight, words};
use crate::scenario::{Manager, Scenario};
use crate::units::{GIB, format_bytes, format_count, format_seconds};
use shufflesim_eventlog::{EventLog, Inspection};
use shufflesim_fit::{CheckedFigure, ForecastCheck, setting_changes};

/// Two runs read as much if their rows differ by less than this share.
const SAME_ROWS: f64 = 0.1;

fn is_clean(run: &Inspection) -> bool {
    let lost_to_memory = run.task_deaths.iter().chain(&run.executor_deaths).any(|it| it.memory);
    run.outcome == "success" && !lost_to_memory && !run.unexplained_losses && !run.growing_state
}

/// The containers' memory times how long the log shows them held. Whole machines are paid for otherwise.
fn gb_hours(job: &Scenario, log: &EventLog) -> Option<f64> {
    let layout = Layout::unchecked(job);
    let executors = log.core_hours(0.0)? / f64::from(layout.cores) * layout.reserved_bytes as f64;
    let driver = log.runtime_s()? / 3600.0 * layout.driver_container_bytes as f64;
    (job.cluster.manager != Manager::Local && !job.cluster.pays_for_machines())
        .then_some((executors + driver) / GIB as f64)
}

/// What two runs that both finished measured.
fn before_and_after(screen: &mut Screen, runs: [(&Scenario, &EventLog); 2]) {
    if let [Some(was), Some(is)] = runs.map(|(_, log)| log.runtime_s()) {
        let change = words::relative_runtime(was, is);
        screen.say(
            Part::Happened,
            format!("Its runtime went from {} to {} ({change}).", format_seconds(was), format_seconds(is)),
        );
    }
    if let [Some(was), Some(is)] = runs.map(|(job, log)| gb_hours(job, log)) {
        let change = words::relative(was, is);
        screen
            .say(Part::Happened, format!("Its cost went from {} to {} GB-hours ({change}).", figure(was), figure(is)));
    }
    if let [Some(was), Some(is)] = runs.map(|(_, log)| log.disk_spill_bytes())
        && was != is
    {
        screen.say(Part::Happened, format!("Its spill went from {} to {}.", format_bytes(was), format_bytes(is)));
    }
}

/// How the job itself differs, which no forecast from the earlier log allows for.
fn other_work(logs: [&EventLog; 2], have_finished: bool) -> Vec<String> {
    let finished =
        |log: &EventLog| log.stages.values().flat_map(|it| it.finished()).map(|it| it.input_rows as f64).sum();
    let [was, is]: [f64; 2] = logs.map(finished);
    let data = Some(is / was).filter(|ratio| have_finished && ratio.is_normal() && (ratio - 1.0).abs() > SAME_ROWS);
    let [was, is] = logs.map(EventLog::strategies);
    let [came, gone] = [is.difference(&was), was.difference(&is)].map(|names| and_list(&Vec::from_iter(names)));
    let plan = match (came.is_empty(), gone.is_empty()) {
        (true, _) => None,
        (false, true) => Some(format!(
            "Its plan has {came}, which the earlier log does not show. If the code changed too, that may be the cause."
        )),
        (false, false) => Some(format!("Its plan has {came} in place of {gone}.")),
    };
    let state = match logs.map(|log| log.growing_states().is_empty()) {
        [false, true] if let Some(filling) = logs[1].filling_states().pop() => Some(filling),
        [false, true] => {
            let rows = logs[1].states.values().flatten().filter_map(|batches| Some(batches.last()?.rows)).sum();
            Some(format!("The stream's state grew before, and has now levelled off at {} rows.", format_count(rows)))
        }
        _ => None,
    };
    let data =
        data.filter(|_| logs[1].states.is_empty()).map(|ratio| format!("It read {} times the rows.", figure(ratio)));
    [data, plan, state].into_iter().flatten().collect()
}

fn against_forecast(screen: &mut Screen, check: &ForecastCheck) {
    for figure in check.figures.iter().filter(|it| it.name == "runtime_s" || it.within == Some(false)).take(3) {
        let show = |value: f64| match figure.name {
            "runtime_s" => format_seconds(value),
            name if name.ends_with("_bytes") => format_bytes(value as u64),
            _ => value.round().to_string(),
        };
        let real = figure
            .logged
            .map(|real| format!("{}: {} forecast, {} real.", figure.label, show(figure.simulated), show(real)));
        screen.say(Part::Sure, real.unwrap_or_default());
    }
}

/// `today` is the job before any change, with its log if that is at hand. `forecast` is the job that `check` simulated.
pub fn next_run(
    (today, earlier): (&Scenario, Option<&EventLog>),
    (forecast, log): (&Scenario, &EventLog),
    check: &ForecastCheck,
) -> Screen {
    let (run, trouble) = (Inspection::of(log), today.logged_trouble());
    let (is_clean, was_clean) = (is_clean(&run), earlier.map_or(trouble.is_none(), |it| is_clean(&Inspection::of(it))));
    let mut screen = match (is_clean, was_clean) {
        (true, _) => Screen::new(Tone::Good, "The new run succeeded, and lost nothing to memory."),
        (false, _) if run.growing_state => Screen::new(Tone::Bad, "The stream's state keeps growing in the new run."),
        (false, true) => Screen::new(Tone::Bad, "The new run is not clean."),
        (false, false) => Screen::new(Tone::Bad, "The new run is not clean either."),
    };
    trouble.inspect(|old| screen.say(Part::Happened, format!("The earlier run {}.", words::logged(old))));
    screen.say(Part::Happened, logs::ending(&run, "The new run").1 + ".");
    run.findings.iter().take(usize::from(!is_clean)).for_each(|text| screen.say(Part::Happened, text));
    let have_finished = trouble.is_none() && run.outcome == "success";
    // A stream runs until it is stopped.
    if let Some(earlier) = earlier.filter(|_| have_finished && log.states.is_empty()) {
        before_and_after(&mut screen, [(today, earlier), (forecast, log)]);
    }
    let shown = |text: &Option<String>| text.clone().unwrap_or("unset".into());
    let changed = Vec::from_iter(
        setting_changes(&today.conf, &forecast.conf)
            .iter()
            .map(|it| format!("{} from {} to {}", it.name, shown(&it.from), shown(&it.to))),
    );
    match changed.is_empty() {
        true => screen.say(Part::Why, earlier.map_or("", |_| "No setting that bears on memory has changed.")),
        false => screen.say(Part::Why, format!("You changed {}.", sight::some_of(&changed))),
    }
    let other_work = earlier.map_or(Vec::new(), |earlier| other_work([earlier, log], have_finished));
    other_work.iter().chain(&log.overridden).for_each(|text| screen.say(Part::Why, text));
    let is_unchanged = earlier.is_some() && !was_clean && changed.is_empty() && other_work.is_empty();
    let costs = earlier
        .filter(|_| was_clean && log.states.is_empty())
        .and_then(|it| gb_hours(today, it))
        .zip(gb_hours(forecast, log));
    let is_dearer = costs.is_some_and(|(was, is)| is > was && !shufflesim_study::tie::is_tie(was, is));
    let flags = check.settings.iter().filter_map(|it| Some(format!("--conf {}={}", it.name, it.to.as_ref()?)));
    screen.say(
        Part::Action,
        match (Vec::from_iter(flags), is_clean) {
            (flags, _) if !flags.is_empty() => {
                format!("The new run had other settings than the forecast. To forecast those, add {}.", flags.join(" "))
            }
            (_, true) if is_dearer => "The memory is enough, but this run cost more. If the change was meant to save, run it again before you keep it.".into(),
            (_, true) => {
                "Keep the change. One clean run does not show how much room is left, so give the new log to `shufflesim tune`."
                    .into()
            }
            (_, false) if is_unchanged && !run.growing_state => "If you made a change, it did not reach Spark. Pass it with --conf, and check that the job's code does not set it.".into(),
            (_, false) => "Give the new log to `shufflesim tune`, for the next change.".into(),
        },
    );
    screen.say(Part::Sure, "The new run is measured, and not simulated.");
    // A run that died, did other work or was stopped after other batches is no measure of its forecast's figures.
    if trouble.is_none() && other_work.is_empty() && log.states.is_empty() {
        screen.say(Part::Sure, logs::forecast(check).lead().map_or("", |(_, verdict)| verdict));
        against_forecast(&mut screen, check);
        check.notes.iter().take(2).for_each(|text| screen.say(Part::Sure, text));
        let is_slow = |it: &&CheckedFigure| it.name == "runtime_s" && it.within == Some(false) && it.error < Some(0.0);
        let slow = check.figures.iter().find(is_slow);
        screen.say(Part::Action, slow.map_or("", |_| "The change does not explain all of the longer runtime, so time one more run before you judge that."));
    }
    screen.say(
        Part::Surer,
        "One run can be luck, and a busy cluster slows it. `shufflesim fleet` on your log folder follows every run.",
    );
    screen
}
