//! How a real run went, beside its forecast.

use super::{Part, Screen};
use crate::report::doc::{Doc, Tone};
use crate::report::{logs, sight, words};
use crate::scenario::Scenario;
use crate::units::{format_bytes, format_seconds};
use shufflesim_eventlog::Inspection;
use shufflesim_fit::{ForecastCheck, setting_changes};

/// `today` is the job before any change, and `forecast` the one that `check` simulated.
pub fn next_run(today: &Scenario, forecast: &Scenario, check: &ForecastCheck, run: &Inspection) -> Screen {
    let in_full: Doc = logs::forecast(check);
    let (tone, verdict) = in_full.lead().unwrap_or((Tone::Warning, ""));
    let lost_to_memory = run.task_deaths.iter().chain(&run.executor_deaths).any(|it| it.memory);
    let is_clean = run.outcome == "success" && !lost_to_memory && !run.unexplained_losses && !run.growing_state;
    let mut screen = match (today.logged_trouble(), is_clean) {
        (Some(_), true) => Screen::new(Tone::Good, "The new run succeeded, and lost nothing to memory."),
        (Some(_), false) => Screen::new(Tone::Bad, "The new run is not clean either."),
        (None, _) => Screen::new(tone, verdict),
    };
    today
        .logged_trouble()
        .inspect(|old| screen.say(Part::Happened, format!("The earlier run {}.", words::logged(old))));
    screen.say(Part::Happened, logs::ending(run, "The new run").1 + ".");
    run.findings.iter().take(usize::from(!is_clean)).for_each(|text| screen.say(Part::Happened, text));
    let shown = |text: &Option<String>| text.clone().unwrap_or("unset".into());
    let changed = Vec::from_iter(
        setting_changes(&today.conf, &forecast.conf)
            .iter()
            .map(|it| format!("{} from {} to {}", it.name, shown(&it.from), shown(&it.to))),
    );
    if !changed.is_empty() {
        screen.say(Part::Why, format!("You changed {}.", sight::some_of(&changed)));
    }
    // A run that died measured too little for its forecast's figures to be worth checking.
    let has_figures = today.logged_trouble().is_none();
    check.notes.iter().take(2).filter(|_| has_figures).for_each(|text| screen.say(Part::Why, text));
    let flags = check.settings.iter().filter_map(|it| Some(format!("--conf {}={}", it.name, it.to.as_ref()?)));
    screen.say(
        Part::Action,
        match (Vec::from_iter(flags), is_clean) {
            (flags, _) if !flags.is_empty() => {
                format!("The new run had other settings than the forecast. To forecast those, add {}.", flags.join(" "))
            }
            (_, true) => {
                "Keep these settings. `shufflesim tune` on the new log says whether the job could do with less.".into()
            }
            (_, false) => "Give the new log to `shufflesim tune`, for the next change.".into(),
        },
    );
    screen.say(Part::Sure, "The new run is measured, and not simulated.");
    for figure in
        check.figures.iter().filter(|it| has_figures && (it.name == "runtime_s" || it.within == Some(false))).take(3)
    {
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
    screen.say(
        Part::Surer,
        "Near a limit, one run can be luck. `shufflesim fleet` on your log folder follows every run.",
    );
    screen
}
