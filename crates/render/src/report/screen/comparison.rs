//! What a change would do.

use super::sureness::{self, Claim};
use super::{Part, Screen};
use crate::assessment::Standing;
use crate::compare::{Comparison, Role};
use crate::report::commands::{Commands, Syntax};
use crate::report::doc::{Doc, Tone};
use crate::report::{brief, compare, platform, run, sight, words};
use crate::scenario::Scenario;
use crate::tune::condition_of;
use crate::units::format_bytes;

pub fn comparison(before: &Scenario, after: &Scenario, comparison: &Comparison, syntax: Syntax) -> Screen {
    let (was, is) = (&comparison.before, &comparison.after);
    let mut in_full = Doc::default();
    compare::verdict(&mut in_full, comparison);
    let (tone, headline) = in_full.lead().unwrap_or((Tone::Warning, ""));
    let mut screen = Screen::new(tone, headline);
    let changes = || comparison.changes.iter().map(|it| &it.change);
    if comparison.changes.is_empty() {
        screen.say(Part::Action, "Give a value that differs from today's, as in --conf spark.executor.memory=8g.");
        return screen;
    }
    let step = |it: &crate::compare::ScenarioChange| {
        format!("{} from {} to {}", it.key, words::side(&it.before), words::side(&it.after))
    };
    screen.say(
        Part::Happened,
        format!("We simulated changing {}.", sight::some_of(&Vec::from_iter(changes().map(step)))),
    );
    if is.ever_finishes() {
        screen.say(Part::Happened, format!("Expect {}", brief::cost(after, Some(was), is)));
    }
    if was.ever_finishes() && is.ever_finishes() && was.disk_spill_bytes != is.disk_spill_bytes {
        let [from, to] = [was, is].map(|it| format_bytes(it.disk_spill_bytes));
        screen.say(Part::Happened, format!("The spill to disk goes from {from} to {to}."));
    }
    let trouble = |side: usize| comparison.assessments[side].worst_run().and_then(brief::trouble).unwrap_or_default();
    let depends_on = comparison.assessments[1].depends_on.as_ref();
    match (&is.refusal, depends_on) {
        (Some(reason), _) => screen.say(Part::Why, format!("Spark refuses it: {reason}")),
        (_, Some(input)) => screen.say(Part::Why, run::turning_point(after, input, is.standing == Standing::Fails)),
        _ if is.standing < Standing::Marginal => {
            screen.say(Part::Why, trouble(1));
            screen.say(Part::Why, comparison.assessments[1].worst_run().and_then(brief::holdings).unwrap_or_default());
        }
        _ if was.standing < Standing::Marginal => {
            screen.say(Part::Why, format!("Before: {} After: {}", trouble(0), words::fullest(is)))
        }
        _ => screen.say(Part::Why, words::fullest(is)),
    }
    if comparison.changes.len() > 1 {
        screen.say(Part::Why, compare::roles(&comparison.changes));
    }
    let helps = comparison.changes.iter().any(|it| it.role <= Role::Mixed);
    let is_unread = comparison.changes.iter().any(|it| it.role == Role::NotModelled);
    let cuts_driver = sureness::smaller_driver(&mut screen, before, after);
    let (action, is_worth_pasting) = match is.standing {
        Standing::Succeeds if is_unread || cuts_driver && helps => ("Try it on a run that may fail.", true),
        Standing::Succeeds if !helps => ("Leave the job as it is, since the change gains nothing.", false),
        Standing::Succeeds if tone == Tone::Good => ("The change is safe to make.", true),
        Standing::Succeeds => ("The change is safe, if it is worth its price.", true),
        Standing::Marginal => {
            ("Try it only on a run that may fail, or let `shufflesim tune` find a safe change.", true)
        }
        _ => ("Do not make this change. `shufflesim tune` searches for one that is safe.", false),
    };
    screen.say(Part::Action, action);
    if is_worth_pasting {
        changes().filter_map(|it| condition_of(&it.key)).for_each(|text| screen.say(Part::Action, text));
        screen.paste(Commands::of(changes(), before, syntax));
    }
    screen.say(Part::Sure, is.logged.as_ref().map_or("", words::logged_doubt));
    sureness::unseen(&mut screen, &comparison.assessments[1].sight);
    screen.say(Part::Sure, sureness::record(after, Claim::Outcome));
    screen.say(Part::Sure, platform::price_basis(before).unwrap_or_default());
    match depends_on.and_then(|input| input.measure.as_ref()) {
        Some(how) => screen.measure_by(how),
        None if sureness::deciding_input(&mut screen, after, &comparison.assumptions) => {}
        None => screen.say(
            Part::Surer,
            "After a real run with the change, add its event log to this command, to check the forecast.",
        ),
    }
    screen
}
