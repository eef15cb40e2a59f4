//! Which runs to look at, by the day on which they started.

use shufflesim_model::InputError;
use shufflesim_model::units::quote;
use std::time::UNIX_EPOCH;

const DAY_MS: i64 = 86_400_000;

/// Days are in UTC, and both ends count.
#[derive(Clone, Debug, Default)]
pub struct Period {
    since: Option<(String, i64)>,
    until: Option<(String, i64)>,
    /// Of the latest applications.
    pub limit: Option<usize>,
}

fn day(text: &str) -> Result<(String, i64), InputError> {
    let time =
        humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    let time = time.ok_or_else(|| InputError(format!("{} is no date. Write it as 2026-11-30", quote(text))))?;
    Ok((text.into(), time.as_millis() as i64))
}

impl Period {
    pub fn new(since: Option<&str>, until: Option<&str>, limit: Option<usize>) -> Result<Self, InputError> {
        match (since.map(day).transpose()?, until.map(day).transpose()?) {
            (Some(since), Some(until)) if since.1 > until.1 => {
                Err(InputError(format!("the first day, {}, is after the last, {}. Swap them", since.0, until.0)))
            }
            (since, until) => Ok(Self { since, until, limit }),
        }
    }

    pub fn holds(&self, start_ms: i64) -> bool {
        self.since.as_ref().is_none_or(|day| start_ms >= day.1)
            && self.until.as_ref().is_none_or(|day| start_ms < day.1 + DAY_MS)
    }

    /// Whether a log that was last written at this time is of an earlier day, even by a clock that is a day off.
    pub(crate) fn is_after(&self, modified_ms: i64) -> bool {
        self.since.as_ref().is_some_and(|day| modified_ms + DAY_MS < day.1)
    }

    /// As the History Server's list of applications takes it. Its `limit` is of no use, since it lists by
    /// end time, and so cuts off every run whose driver died.
    pub(crate) fn query(&self) -> String {
        let fields = [
            self.since.as_ref().map(|day| format!("minDate={}T00:00:00.000GMT", day.0)),
            self.until.as_ref().map(|day| format!("maxDate={}T23:59:59.999GMT", day.0)),
        ];
        Vec::from_iter(fields.into_iter().flatten()).join("&")
    }
}
