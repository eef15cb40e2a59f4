//! What `tune` found.

use super::sureness::{self, Claim};
use super::{Paragraph, Part, Screen};
use crate::advice::Advice;
use crate::assessment::{Outlook, Standing};
use crate::compare::{Role, Shift};
use crate::layout::Layout;
use crate::report::commands::{Commands, Syntax};
use crate::report::doc::{Tone, and_list, percent};
use crate::report::{brief, caches, compare, pasted, platform, run, state, tune, words};
use crate::result::{Ending, FailureKind, Headroom, Limit, RunResult};
use crate::scenario::Scenario;
use crate::tune::{Choice, Finding, Tuning};
use crate::units::{format_bytes, format_count, format_seconds};

const NEW_LOG: &str = "give its event log to `shufflesim tune`";

pub fn advice(advice: &Advice, syntax: Syntax) -> Screen {
    let (job, tuning) = (&advice.today, advice.tuning);
    let mut screen = match (tuning.finding, advice.choice()) {
        (Finding::NotMemory, _) => return not_memory(tuning),
        (Finding::AlreadySafe, Some(choice)) => safe(advice, choice, syntax),
        (_, Some(choice)) => cure(advice, choice, syntax),
        (_, None) => {
            let mut screen = Screen::new(Tone::Bad, "Nothing that was tried makes the job safe.");
            trouble(&mut screen, job, tuning);
            screen.say(Part::Action, tune::why_nothing_helps(tuning));
            screen.say(Part::Sure, sureness::record(job, Claim::Outcome));
            sureness::deciding_input(&mut screen, job, &advice.assumptions);
            screen
        }
    };
    platform::price_basis(job).into_iter().for_each(|text| screen.say(Part::Sure, text));
    screen
}

fn not_memory(tuning: &Tuning) -> Screen {
    let mut screen = Screen::new(Tone::Bad, "No change is offered, since this log shows nothing that we can fix.");
    if let Some(run) = &tuning.today.logged {
        screen.say(Part::Happened, format!("The logged run {}.", words::logged(run)));
        screen.say(Part::Why, words::logged_doubt(run));
        screen.say(Part::Action, run.typed_cause().remedy().unwrap_or_default());
    }
    screen.say(Part::Action, "`shufflesim inspect LOG` shows how it ended.");
    screen.say(Part::Sure, "This is read from the log. Nothing was searched.");
    screen.say(Part::Surer, "Tune the log of a run that finishes without losses, or that runs out of memory.");
    screen
}

/// Such as `The logged run succeeded in 41 s.`
fn good_run(job: &Scenario) -> Option<String> {
    let run = job.study.logged.last().filter(|run| run.ending == Ending::Succeeded)?;
    let took = run.runtime_s.map_or(String::new(), |seconds| format!(" in {}", format_seconds(seconds)));
    let spill = run.disk_spill_bytes.filter(|&bytes| bytes > 0).map(format_bytes);
    Some(format!("The logged run succeeded{took}{}.", spill.map_or(String::new(), |it| format!(", and spilled {it}"))))
}

/// Whether the driver fails on rows that it gathers for a broadcast, which looks like a `collect` in its holdings.
fn is_of_broadcast(job: &Scenario, run: &RunResult) -> Option<bool> {
    let failure =
        run.root_failure().filter(|it| matches!(it.kind, FailureKind::DriverOom | FailureKind::ResultTooLarge))?;
    let id = failure.spark_stage_id?;
    Some(job.steps.iter().any(|it| it.stage == Some(id) && it.operator.as_deref() == Some("BroadcastExchange")))
}

/// What is wrong today, and why.
fn trouble(screen: &mut Screen, job: &Scenario, tuning: &Tuning) {
    let simulated = format!("In the simulation the job {}.", tune::today(job, tuning));
    match (&tuning.today.logged, good_run(job)) {
        (Some(run), _) => screen.say(Part::Happened, format!("The logged run {}.", words::logged(run))),
        (_, Some(text)) => screen.say(Part::Happened, format!("{text} {simulated}")),
        _ => screen.say(Part::Happened, simulated),
    }
    let worst = tuning.assessment.worst_run();
    match (tuning.today.state.as_ref().filter(|it| it.death.is_some()), &tuning.depends_on) {
        (Some(state), _) => screen.say(Part::Why, state::sentences(state)),
        (_, Some(input)) if tuning.today.logged.is_none() => {
            screen.say(Part::Why, run::turning_point(job, input, tuning.today.standing == Standing::Fails))
        }
        _ if tuning.today.standing < Standing::Marginal => {
            screen.say(Part::Why, worst.and_then(brief::trouble).unwrap_or_default());
            screen.say(Part::Why, worst.and_then(brief::holdings).unwrap_or_default());
            if worst.and_then(|run| is_of_broadcast(job, run)) == Some(true) {
                screen.say(Part::Why, "Spark collects these rows on the driver to broadcast them for a join.");
            }
        }
        _ => {
            screen.say(Part::Why, words::fullest(&tuning.today));
            let is_heap = tuning.today.tightest().is_some_and(|room| room.limit == Limit::Heap);
            if tuning.today.standing == Standing::Marginal
                && is_heap
                && tuning.today.logged.is_none()
                && tuning.today.fails_at_heap_bytes.is_none()
            {
                screen.say(Part::Why, "Our figure for that can be a quarter too low, and a large list or row needs its room in one piece, so this is too close to call safe. The job may well go on running as it is.");
            }
        }
    }
    screen.say(Part::Why, worst.and_then(caches::overflow).unwrap_or_default());
}

/// The change in words, what to expect of it, and the lines to paste.
fn change(screen: &mut Screen, job: &Scenario, tuning: &Tuning, choice: &Choice, syntax: Syntax) {
    let settings = pasted::settings(&choice.changes, job);
    let is_plain = choice.code.is_none() && !choice.changes.iter().any(|it| platform::is_of_machines(it, job));
    let step = |it: &crate::compare::ScenarioChange| match &it.before.value {
        Some(before) => format!("{} from {before} to {}", it.key, words::side(&it.after)),
        None => format!("{} to {}", it.key, words::side(&it.after)),
    };
    match is_plain && !settings.is_empty() {
        true => screen.say(Part::Action, format!("Change {}.", and_list(&Vec::from_iter(settings.iter().map(step))))),
        // The lines to paste follow, and a change of code says what they are for.
        false if choice.code.is_some() && !settings.is_empty() => screen.say(
            Part::Action,
            format!("{}. That needs the settings below too.", choice.code.as_deref().unwrap_or_default()),
        ),
        false => screen.say(Part::Action, tune::summary(job, choice) + "."),
    }
    screen.say(Part::Action, forecast(job, tuning, choice));
    screen.say(Part::Action, choice.caveat.unwrap_or_default());
    choice.example.iter().for_each(|code| screen.add(Part::Action, Paragraph::Code(code.clone())));
    screen.paste(Commands::of(&choice.changes, job, syntax));
}

fn forecast(job: &Scenario, tuning: &Tuning, choice: &Choice) -> String {
    match &choice.outlook.state {
        Some(state) if tuning.finding != Finding::AlreadySafe => match state.levels_off_at_rows {
            Some(rows) => format!(
                "The state then levels off at {} rows.{}",
                format_count(rows),
                state::keeping(tuning.today.state.as_ref(), state)
            ),
            None => state::ending(state).trim().into(),
        },
        _ => {
            let (today, logged_s) = (&tuning.today, job.study.logged.last().and_then(|run| run.runtime_s));
            let is_off =
                today.ever_finishes() && logged_s.is_some_and(|it| !shufflesim_study::tie::is_tie(it, today.runtime_s));
            let base =
                format!(" That is against {} for today's settings in the simulation.", format_seconds(today.runtime_s));
            format!("Expect {}{}", brief::cost(job, Some(today), &choice.outlook), if is_off { &base } else { "" })
        }
    }
}

/// Whether it is a stream whose state grows until it fails.
fn is_endless(tuning: &Tuning) -> bool {
    tuning.today.state.as_ref().is_some_and(|it| it.is_endless())
}

/// Why a change has several settings, since a reader may take the second for padding.
fn each_setting(advice: &Advice) -> String {
    let is_setting = |change: &crate::compare::ScenarioChange| !platform::is_of_machines(change, &advice.today);
    let is_plain = advice.choice().is_some_and(|it| it.code.is_none() && it.changes.iter().all(is_setting));
    let Some((_, found)) = advice.change.as_ref().filter(|(_, it)| is_plain && it.changes.len() > 1) else {
        return String::new();
    };
    let halfway = found.changes.iter().find_map(|it| match it.alone.first()? {
        Shift::Failure { to, .. } => Some(format!(
            "With a change to {} alone, the job would get past that and then fail ({}).",
            it.change.key,
            if *to == FailureKind::HeapOom { "an executor's heap OOM" } else { to.label() }
        )),
        _ => None,
    });
    halfway.unwrap_or_else(|| match found.changes.iter().all(|it| matches!(it.role, Role::Helps | Role::Mixed)) {
        true => "Each of the settings below adds to the gain.".into(),
        false => compare::roles(&found.changes),
    })
}

fn cure(advice: &Advice, choice: &Choice, syntax: Syntax) -> Screen {
    let (job, tuning, outlook) = (&advice.today, advice.tuning, &choice.outlook);
    let is_endless = is_endless(tuning);
    let death = tuning.today.state.as_ref().and_then(|it| it.death.as_ref());
    let fills_disks = death.is_some_and(|it| it.failure.kind == FailureKind::DiskFull);
    let state = match tuning.today.standing {
        _ if is_endless && fills_disks => "The stream's state keeps growing, and fills its disks.",
        _ if is_endless => "The stream's state keeps growing, and outgrows its memory.",
        Standing::Refused => "The job does not start.",
        Standing::Fails => "The job fails.",
        Standing::Retries => "The job gets through only on retries.",
        _ if !tuning.today_breaches.is_empty() => "The job is over your limits.",
        Standing::Marginal if good_run(job).is_some() => {
            "The job ran, but with too little room to be sure that it always will."
        }
        _ => "The job is at risk.",
    };
    let breaches = Vec::from_iter(choice.breaches.iter().map(|it| words::breach(job, it)));
    let fix = if choice.code.is_some() && !is_endless { "A change to the code" } else { "The change below" };
    let (tone, offer) = match words::high_price(&tuning.today, outlook) {
        _ if !breaches.is_empty() => (
            Tone::Warning,
            format!("No safe change is within your limits. With the closest, its {}.", and_list(&breaches)),
        ),
        Some(price) => (Tone::Warning, format!("{fix} should fix that, but it then {price}.")),
        None if outlook.standing != Standing::Succeeds => {
            (Tone::Warning, format!("With the change below it {}.", words::outcome(outlook)))
        }
        None if is_endless && outlook.state.as_ref().is_some_and(|it| it.levels_off_at_rows.is_none()) => {
            (Tone::Warning, "Only dropping old rows stops that. Any other change just makes room for it.".into())
        }
        None => (Tone::Good, format!("{fix} should fix that.")),
    };
    let mut screen = Screen::new(tone, format!("{state} {offer}"));
    trouble(&mut screen, job, tuning);
    if is_endless {
        screen.say(
            Part::Why,
            if fills_disks { "Larger disks only put that off." } else { "More memory only puts that off." },
        );
    } else if tuning.finding == Finding::OnlyCodeHelps {
        screen.say(Part::Why, "No settings that fit these machines and limits are enough.");
    }
    screen.say(Part::Why, each_setting(advice));
    // Either change costs a stream its checkpoint, so the one that lasts has to be seen first.
    let other = alternative(job, tuning, choice, is_endless);
    if let Some(text) = other.as_ref().filter(|_| is_endless && lasting(tuning, choice).is_some()) {
        screen.add(Part::Action, Paragraph::Text(text.clone()));
        screen.add(Part::Action, Paragraph::Text("If it must keep every row:".into()));
        change(&mut screen, job, tuning, choice, syntax);
    } else {
        screen
            .say(Part::Action, if is_endless && !choice.keeps_result { "If the job may forget old rows:" } else { "" });
        change(&mut screen, job, tuning, choice, syntax);
        other.into_iter().for_each(|text| screen.add(Part::Action, Paragraph::Text(text)));
    }
    match choice.odds {
        Some(odds) => screen.say(
            Part::Sure,
            format!("The simulation puts the chance of a clean next run at about {}.", words::odds(odds)),
        ),
        None if outlook.state.is_some() => {}
        None => {
            screen.say(Part::Sure, format!("In the simulation at least {} stays free.", words::least_free(outlook)))
        }
    }
    screen.say(Part::Sure, tuning.today.logged.as_ref().map_or("", words::logged_doubt));
    screen.say(Part::Sure, sureness::record(job, Claim::Cure));
    if tuning.today.logged.is_some() && outlook.state.is_none() {
        screen.say(Part::Surer, format!("A run that died shows only the least that the job needs, so this allows for more. Run it with the change, and {NEW_LOG}, which can then say how much room it has."));
        return screen;
    }
    sureness::unseen(&mut screen, &tuning.assessment.sight);
    match tuning.depends_on.as_ref().and_then(|input| input.measure.as_ref()) {
        _ if sureness::deciding_input(&mut screen, job, &advice.assumptions) => {}
        Some(how) if !is_endless => {
            screen.say(Part::Surer, "The change is safe either way, but a measurement may show that it is not needed.");
            screen.measure_by(how);
        }
        _ => screen.say(Part::Surer, format!("Run it with the change, and {NEW_LOG}.")),
    }
    screen
}

/// The choice that ends the state's growth, if this one does not.
fn lasting<'a>(tuning: &'a Tuning, choice: &Choice) -> Option<&'a Choice> {
    let levels_off = |it: &Choice| it.outlook.state.as_ref().is_some_and(|state| state.levels_off_at_rows.is_some());
    tuning.choices.iter().find(|it| levels_off(it)).filter(|_| !levels_off(choice))
}

/// Another choice that a reader should not miss: one that ends the state's growth, or is far cheaper.
fn alternative(job: &Scenario, tuning: &Tuning, choice: &Choice, is_endless: bool) -> Option<String> {
    let lasting = lasting(tuning, choice).filter(|_| is_endless);
    let driver_bytes = |it: &Choice| Layout::unchecked(&it.scenario).driver.heap_bytes;
    let gain = |other: &Choice| match other.code {
        _ if let Some(lasting) = lasting => {
            std::ptr::eq(lasting, other).then_some("If the job may forget old rows, take the only cure that lasts")
        }
        _ if is_endless && !choice.keeps_result => {
            other.keeps_result.then_some("If it must keep every row, this makes room, but the state goes on growing")
        }
        Some(_) if choice.code.is_none() && other.outlook.cost() < choice.outlook.cost() / 2.0 => {
            Some("If the code can change, this costs under half as much")
        }
        Some(_)
            if choice.code.is_none()
                && other.outlook.cost() < choice.outlook.cost()
                && (2 * other.outlook.container_bytes <= choice.outlook.container_bytes
                    || 2 * driver_bytes(other) <= driver_bytes(choice)) =>
        {
            Some("If the code can change, this needs at most half the memory")
        }
        _ => None,
    };
    let (number, other, gain) = (1..).zip(&tuning.choices).find_map(|(at, it)| Some((at, it, gain(it)?)))?;
    // Its own screen has the settings, whose names would fill this one.
    let code = other.code.clone().filter(|_| is_endless && other.keeps_result);
    Some(format!("{gain}: {}. --choice {number} shows how.", code.unwrap_or_else(|| tune::summary(job, other))))
}

fn heap_of(outlook: &Outlook) -> Option<&Headroom> {
    outlook.headroom.iter().find(|room| room.limit == Limit::Heap)
}

/// Why a heap below today's peak can be enough, and what it spills for that.
fn smaller_appetite(today: &Outlook, after: &Outlook) -> String {
    let spills_more = after.disk_spill_bytes > today.disk_spill_bytes;
    let spill = match after.disk_spill_bytes {
        0 => "nothing".into(),
        bytes => format!("{} to disk, which the runtime below allows for", format_bytes(bytes)),
    };
    match heap_of(today).zip(heap_of(after)).filter(|(now, then)| {
        then.limit_bytes < now.limit_bytes && (spills_more || 10 * then.peak_bytes < 9 * now.peak_bytes)
    }) {
        Some((_, then)) => format!(
            "Spark uses more memory when it has more. After the change it makes do with {}, and spills {spill}.",
            format_bytes(then.peak_bytes)
        ),
        None if spills_more => format!("After the change it spills {spill}."),
        None => String::new(),
    }
}

/// The first choice's number, unless another ends a state's growth, or it changes nothing and another costs less.
pub fn choice_to_show(tuning: &Tuning) -> usize {
    if let Some(lasting) = tuning.choices.first().filter(|_| is_endless(tuning)).and_then(|it| lasting(tuning, it)) {
        return 1 + tuning.choices.iter().take_while(|it| !std::ptr::eq(*it, lasting)).count();
    }
    let is_idle = tuning.choices.first().is_some_and(|it| it.changes.is_empty());
    let savings = (1..).zip(&tuning.choices).filter(|(_, it)| is_idle && tune::saves(tuning, it));
    savings.min_by(|a, b| a.1.outlook.cost().total_cmp(&b.1.outlook.cost())).map_or(1, |it| it.0)
}

fn safe(advice: &Advice, chosen: &Choice, syntax: Syntax) -> Screen {
    let (job, tuning, today) = (&advice.today, advice.tuning, &advice.tuning.today);
    let number = if chosen.changes.is_empty() { choice_to_show(tuning) } else { advice.number };
    let offer = Some((number, &tuning.choices[number - 1])).filter(|(_, it)| !it.changes.is_empty());
    let share = |it: &Choice| percent(1.0 - it.outlook.cost() / today.cost());
    let headline = match (offer, &tuning.trial) {
        (Some((_, it)), _) if tune::saves(tuning, it) => format!("The job is safe, and could cost {} less.", share(it)),
        (Some(_), _) => "The job is safe, and could run faster.".into(),
        (None, Some(it)) => format!("The job is safe. It might cost {} less, which only a trial can show.", share(it)),
        (None, None) => "The job is safe, and no change was found that costs less.".into(),
    };
    let mut screen = match today.state.as_ref().filter(|it| it.levels_off_at_rows.is_none()) {
        Some(state) if state.in_rocksdb && job.cluster.local_disk_bytes.is_none() => Screen::new(
            Tone::Warning,
            "The stream's memory is safe, but its state keeps growing on disk, and the log does not say how large the disks are.",
        ),
        Some(_) => Screen::new(Tone::Warning, format!("{headline} But the stream's state keeps growing.")),
        None => Screen::new(Tone::Good, headline),
    };
    if today.state.as_ref().is_some_and(|it| it.levels_off_at_rows.is_none()) {
        screen.say(
            Part::Action,
            "Only a watermark or a timeout stops the growth. Give the disks' size to see how long it may keep a row.",
        );
        screen.say(Part::Action, offer.map_or("", |_| "Apart from that, the job can do with less."));
    }
    screen.say(Part::Happened, good_run(job).unwrap_or(format!("The job {}.", words::outcome(today))));
    job.study.logged.last().into_iter().flat_map(words::burdens).for_each(|text| screen.say(Part::Happened, text));
    if let Some(heap) = heap_of(today) {
        let (used, size) = (format_bytes(heap.peak_bytes), format_bytes(heap.limit_bytes));
        screen.say(Part::Why, format!("In the simulation an executor holds at most {used} of its {size} of heap."));
    }
    if today.tightest().is_some_and(|room| room.limit != Limit::Heap && room.free_share < 0.5) {
        screen.say(Part::Why, words::fullest(today));
    }
    screen.say(Part::Why, today.state.as_ref().map(state::sentences).unwrap_or_default());
    if today.state.as_ref().is_some_and(|it| it.levels_off_at_rows.is_some()) {
        screen.say(Part::Why, "So at this rate of input, its state sets no limit on how long the stream can run.");
    }
    screen.say(Part::Why, tuning.assessment.worst_run().and_then(caches::overflow).unwrap_or_default());
    let (claim, next) = match (offer, &tuning.trial) {
        (Some((number, choice)), _) => {
            change(&mut screen, job, tuning, choice, syntax);
            screen.say(Part::Why, smaller_appetite(today, &choice.outlook));
            screen.say(Part::Why, if number == advice.number { each_setting(advice) } else { String::new() });
            if number != advice.number {
                screen.say(Part::Action, format!("Add --choice {number} for this change's report and settings file."));
            }
            if let Some(trial) = tuning.trial.as_ref().filter(|it| it.outlook.cost() < choice.outlook.cost()) {
                let text =
                    format!("A trial, which may fail, could save {}: {}.", share(trial), tune::summary(job, trial));
                screen.add(Part::Action, Paragraph::Text(text));
            }
            let is_of_driver = choice.changes.iter().any(|it| it.key.contains("driver"));
            let free = if is_of_driver { words::least_free } else { words::executor_free }(&choice.outlook);
            screen.say(Part::Sure, format!("With the change, at least {free} stays free on today's data."));
            (Claim::Saving, format!("Run it once with the change, and {NEW_LOG}."))
        }
        (None, Some(trial)) => {
            screen.say(Part::Action, "Leave it, or try this on a run that may fail.");
            change(&mut screen, job, tuning, trial, syntax);
            screen.say(Part::Sure, "Today's settings are safe, but the trial can fail.");
            let is_of_driver = sureness::smaller_driver(&mut screen, job, &trial.scenario);
            (
                if is_of_driver { Claim::DriverTrial } else { Claim::Trial },
                format!("If the trial holds, {NEW_LOG} for the next step down."),
            )
        }
        (None, None) => {
            let is_burdened = job.study.logged.last().is_some_and(|run| !words::burdens(run).is_empty());
            let action = if is_burdened {
                "No setting has to change for the job to be safe."
            } else {
                "Leave the settings as they are."
            };
            screen.say(Part::Action, action);
            if tuning.held_by_assumptions {
                screen.say(Part::Why, "Some inputs are assumed, so less memory was not tried.");
            }
            if today.disk_spill_bytes > 0 {
                screen.say(Part::Action, "The spill is safe. Add --max-disk-spill 0 to look for settings without it.");
            }
            (
                Claim::Outcome,
                "This holds for today's data. `shufflesim sweep FILE --growth` says how far it can grow.".into(),
            )
        }
    };
    sureness::unseen(&mut screen, &tuning.assessment.sight);
    screen.say(Part::Sure, sureness::record(job, claim));
    if !sureness::deciding_input(&mut screen, job, &advice.assumptions) {
        screen.say(Part::Surer, next);
    }
    screen
}
