//! Changes that cannot be pasted, since the whole value is not known here, as words on what to edit.

use crate::compare::ChangeSide;
use shufflesim_model::secrets::{REDACTED, UNKNOWN};

/// Earlier releases saved a hidden JVM option as `NAME=redacted`.
fn is_hidden(value: &str) -> bool {
    [REDACTED, UNKNOWN, "=redacted"].iter().any(|mark| value.contains(mark))
}

fn options(side: &ChangeSide) -> Vec<&str> {
    side.value.as_deref().unwrap_or_default().split_whitespace().collect()
}

/// What to do to get from one side to the other, unless setting the new value does it. An import keeps only the
/// JVM options that are simulated, so its job may have others.
pub fn edit(key: &str, from: &ChangeSide, to: &ChangeSide, is_imported: bool) -> Option<String> {
    let hides = |side: &ChangeSide| side.value.as_deref().is_some_and(is_hidden);
    if !key.ends_with("JavaOptions") {
        let value = to.value.as_deref().filter(|_| hides(to))?;
        return Some(format!("set {key} by hand, with the secret filled in: {value}"));
    }
    if !is_imported && !hides(to) {
        return None;
    }
    let only_in = |side: &ChangeSide, other: &ChangeSide| {
        options(side).into_iter().filter(|option| !options(other).contains(option)).collect::<Vec<_>>().join(" ")
    };
    let (added, removed) = (only_in(to, from), only_in(from, to));
    let fill_in = if is_hidden(&added) { ", with your own values for those in brackets" } else { "" };
    let steps =
        [("remove", removed, ""), ("add", added, fill_in)].into_iter().filter(|(_, options, _)| !options.is_empty());
    let steps: String = steps.map(|(verb, options, more)| format!("; {verb} {options}{more}")).collect();
    Some(format!("in {key}, keep the other options{steps}"))
}
