//! How a stream's state goes on, in words.

use super::doc::Doc;
use crate::result::{RunResult, StateDeath, StateForecast};
use crate::units::{GIB, format_bytes, format_count, format_seconds};

const DAY_S: f64 = 86_400.0;

/// Such as `in batch 412, after another 3 days, on 2026-11-30 or the day after`.
pub fn when(death: &StateDeath) -> String {
    let batch = format!("in batch {}", format_count(death.batch));
    // A scenario keeps the day of its log, and not the hour.
    let date = death.date.as_ref().filter(|_| death.after_s >= DAY_S);
    let date = date.map_or(String::new(), |date| format!(", on {date} or the day after"));
    if death.after_s > 0.0 { format!("{batch}, after another {}{date}", format_seconds(death.after_s)) } else { batch }
}

/// To follow "the job", if its state ends it.
pub fn outcome(state: Option<&StateForecast>) -> Option<String> {
    let death = state?.death.as_ref()?;
    Some(format!("outgrows its room for state and fails ({}) {}", death.failure.kind.label(), when(death)))
}

fn trend(state: &StateForecast) -> String {
    let (rows, batch) = (format_count(state.rows), format_count(state.last_batch));
    let now = format!("The simulated state has {rows} rows after batch {batch}");
    match state.levels_off_at_rows {
        Some(level) if level as f64 <= 1.01 * state.rows as f64 => format!("{now}, and has levelled off."),
        Some(level) => format!("{now}, and levels off at {}.", format_count(level)),
        None => {
            let (what, gain) = match state.row_bytes_per_batch {
                0.0 => ("keeps", format_count(state.rows_per_batch.round() as u64)),
                bytes => ("each row keeps", format_bytes(bytes.ceil() as u64)),
            };
            format!(
                "{now}, and {what} growing by {gain} a batch, with a batch every {}.",
                format_seconds(state.batch_interval_s)
            )
        }
    }
}

pub fn sentences(state: &StateForecast) -> String {
    match &state.death {
        Some(death) if death.after_s == 0.0 => {
            format!("The state no longer fits {}, at {} rows.", when(death), format_count(death.rows))
        }
        _ => trend(state) + &ending(state),
    }
}

/// Where its growth leads. It starts with a space, unless it is empty.
pub(super) fn ending(state: &StateForecast) -> String {
    let lifetime = format_seconds(state.lifetime_s);
    match &state.death {
        Some(death) => format!(" At {} rows it no longer fits.", format_count(death.rows)),
        None if state.in_rocksdb && state.levels_off_at_rows.is_none() => format!(
            " RocksDB's files can fill 100 GiB of the executors' disks every {}, and the checkpoint grows as fast. Give shufflesim --conf cluster.local_disk=SIZE, the free space of one machine, to see when yours are full.",
            format_seconds(state.lifetime_s * (100 * GIB) as f64 / state.final_disk_bytes.max(1) as f64)
        ),
        None if state.in_rocksdb => format!(
            " RocksDB's files take up to {} on the executors' disks, and as much in the checkpoint.",
            format_bytes(state.final_disk_bytes)
        ),
        None if state.levels_off_at_rows.is_none() => format!(" It fits for the next {lifetime}, but not for ever."),
        None => String::new(),
    }
}

/// For how long state that grows today may keep a row, if it is to level off as `chosen` does. It starts with a space.
pub(super) fn keeping(today: Option<&StateForecast>, chosen: &StateForecast) -> String {
    let growing = today.filter(|it| it.is_endless() && it.rows_per_batch >= 1.0);
    growing.zip(chosen.levels_off_at_rows).map_or(String::new(), |(today, rows)| {
        let batches = rows as f64 / today.rows_per_batch;
        format!(
            " Choose the delay so that a row is kept for at most {}. That is {batches:.0} batches. A watermark goes by event time, so if yours does not follow the clock, take {batches:.0} times what it advances in a batch.",
            format_seconds(batches * today.batch_interval_s)
        )
    })
}

/// What a search found of the state, today and with its choice.
pub fn of_choice(doc: &mut Doc, today: Option<&StateForecast>, chosen: Option<&StateForecast>) {
    let growing = today.filter(|state| state.is_endless());
    if let Some(state) = chosen {
        doc.text(format!("After the change: {}{}", sentences(state), keeping(today, state)));
    }
    if let Some(state) = growing {
        doc.text(format!(
            "Only a watermark or a timeout stops state from growing. Any other choice has enough memory for {}, but may fill the disks sooner. `--lifetime` sets another time.",
            format_seconds(state.lifetime_s)
        ));
    }
}

pub fn describe(doc: &mut Doc, run: &RunResult) {
    let Some(state) = &run.state else { return };
    doc.text(sentences(state));
    if let Some(death) = state.death.as_ref().filter(|_| run.failure.is_none() && run.retried.is_empty()) {
        doc.text(&death.failure.cause);
        super::run::holders(doc, &death.failure);
    }
}
