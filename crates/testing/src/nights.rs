//! A recorded log as the run of another night, or of a job of another name.

use std::path::Path;

const DAY_MS: i64 = 86_400_000;

pub struct Night<'a> {
    pub name: &'a str,
    pub id: &'a str,
    /// The day on which it starts, from 2026-06-01.
    pub day: i64,
}

/// The log's text with its name, its id and all its times changed.
pub fn as_night(log: &Path, night: &Night) -> String {
    let text = String::from_utf8(zstd::decode_all(std::fs::File::open(log).unwrap()).unwrap()).unwrap();
    let start = regex::Regex::new(r#""App Name":"[^"]*","App ID":"[^"]*","Timestamp":(\d+)"#).unwrap();
    let started_ms: i64 = start.captures(&text).unwrap()[1].parse().unwrap();
    let shift_ms = 1_780_275_600_000 + night.day * DAY_MS - started_ms;
    let renamed = format!(r#""App Name":{:?},"App ID":"{}","Timestamp":{started_ms}"#, night.name, night.id);
    let text = start.replace(&text, regex::NoExpand(&renamed));
    let times = regex::Regex::new(r#"([Tt]ime|Timestamp)":(\d{13})"#).unwrap();
    times
        .replace_all(&text, |it: &regex::Captures| format!("{}\":{}", &it[1], it[2].parse::<i64>().unwrap() + shift_ms))
        .into()
}
