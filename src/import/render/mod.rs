//! A draft as a commented scenario file.

mod lines;

pub use lines::figure;

use super::draft::{Body, Draft, Keyed, Line, quoted};
use super::infer::{Mark, value_landing_in};
use crate::scenario::Input;
use lines::{duration, keys_lines, list, probe_lines, share, source_lines};
use std::collections::BTreeSet;

const HEADER: &str = "# Imported from a Spark event log. Each value is measured (read from the log), inferred (worked\n# out from measurements) or assumed (not in the log; [[assumed]] lists those that matter).\n";
const COMMENT_COLUMN: usize = 44;
const MOST_ASSUMPTIONS: usize = 12;
/// The other reading splits the largest hot key into this many that collide.
const COLLIDING_KEYS: usize = 4;
pub const OTHER_READING: &str = "colliding-keys";

#[derive(Default)]
struct Writer {
    text: String,
    /// The key in `Scenario::with`, why, and how to measure it.
    assumed: Vec<(String, String, String)>,
}

fn identifier(name: &str) -> String {
    match name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        true => name.into(),
        false => format!("`{}`", name.replace('`', "``")),
    }
}

/// The query that tells one hot key from several.
pub fn settling_sql(keys: &Keyed) -> String {
    let columns: Vec<String> = keys.columns.iter().map(|column| identifier(column)).collect();
    let columns = if columns.is_empty() { "key".into() } else { columns.join(", ") };
    let table = keys.table.as_deref().map_or("rows_before_the_shuffle".into(), identifier);
    format!("SELECT {columns}, count(*) AS n FROM {table} GROUP BY {columns} ORDER BY n DESC LIMIT 20")
}

impl Writer {
    /// `path` goes before a key to name it in `[[assumed]]`.
    fn table(&mut self, header: &str, path: &str, lines: &[Line]) {
        if lines.is_empty() {
            return;
        }
        self.text += &format!("\n{header}\n");
        for Line { key, value, mark } in lines {
            let line = format!("{} = {value}", if header == "[conf]" { quoted(key) } else { key.clone() });
            let comment = match mark {
                None => String::new(),
                Some(Mark::Measured) => "# measured".into(),
                Some(Mark::Inferred(how)) => format!("# inferred: {how}"),
                Some(Mark::Filler) => "# assumed; it hardly matters".into(),
                Some(Mark::Assumed(why, measure)) => {
                    let first = if key == "keys.hot" { ".0" } else { "" };
                    self.assumed.push((format!("{path}{key}{first}"), (*why).into(), (*measure).into()));
                    "# assumed".into()
                }
            };
            self.text += format!("{line:COMMENT_COLUMN$} {comment}").trim_end();
            self.text.push('\n');
        }
    }
}

impl Draft {
    fn path(&self, place: Input) -> String {
        match place {
            Input::Source(index) => format!("source.{}.", self.sources[index].name),
            Input::Step(index) => format!("step.{}.", index + 1),
        }
    }

    fn name_of(&self, place: Input) -> String {
        match place {
            Input::Source(index) => self.sources[index].name.clone(),
            Input::Step(index) => format!("step_{}", index + 1),
        }
    }

    /// Where one partition is several times a usual one, so that what it holds decides the cure.
    pub fn ambiguous(&self) -> Vec<(Input, &Keyed)> {
        let is_large = |(_, keys): &(Input, &Keyed)| {
            let largest = keys.fit.hot.first().map_or(0.0, |key| key.share);
            let usual = keys.partitions.map(|count| (1.0 - keys.fit.hot_share()) / f64::from(count));
            usual.is_some_and(|usual| largest > 2.0 * usual) && !keys.paired && !self.keys_are_known
        };
        self.places().filter_map(|place| Some((place, self.keys(place)?))).filter(is_large).collect()
    }

    fn write_other_reading(&self, out: &mut Writer) {
        let mut lines = Vec::new();
        for (place, keys) in self.ambiguous() {
            let (path, mut fit, partitions) = (self.path(place), keys.fit.clone(), keys.partitions.unwrap_or(1));
            let mut largest = fit.hot.remove(0);
            largest.share /= COLLIDING_KEYS as f64;
            fit.hot.splice(..0, std::iter::repeat_n(largest, COLLIDING_KEYS));
            let value = |(nth, key): (usize, &super::infer::HotKey)| {
                value_landing_in(key.partition.unwrap_or(0), keys.hasher, partitions).nth(nth.min(COLLIDING_KEYS))
            };
            let values = fit.hot.iter().enumerate().filter_map(value).map(|value| value.to_string());
            lines.push(format!(
                "{} = {}",
                quoted(&format!("{path}keys.hot")),
                list(fit.hot.iter().map(|key| share(key.share)))
            ));
            lines.push(format!("{} = {}", quoted(&format!("{path}keys.values")), list(values)));
            let why = "the largest partition was read as one hot key, but the log cannot tell that from several keys that collide";
            out.assumed.insert(0, (format!("{path}keys.hot.0"), why.into(), settling_sql(keys)));
        }
        if !lines.is_empty() {
            out.text += &format!(
                "\n# The largest partition may instead hold several keys that collide, which more partitions would\n# part. Advice must hold under both readings.\n[[variant]]\nname = \"{OTHER_READING}\"\nreading = true\n[variant.set]\n{}\n",
                lines.join("\n")
            );
        }
    }

    fn write_steps(&self, out: &mut Writer) {
        let before = |index: usize| index.checked_sub(1).map_or(Input::Source(0), Input::Step);
        let mut previous_job = None;
        let (mut links, mut named) = (Vec::new(), BTreeSet::new());
        for (index, step) in self.steps.iter().enumerate() {
            let mut name = |place: Input| {
                if let Input::Step(index) = place {
                    named.insert(index);
                }
                quoted(&self.name_of(place))
            };
            let is_plain = step.input == before(index) && (index > 0 || self.sources.len() == 1);
            let mut lines: Vec<Line> =
                (!is_plain).then(|| Line::new("input", name(step.input), None)).into_iter().collect();
            lines.extend(step.with.map(|with| Line::new("with", name(with), None)));
            let mut timing = Vec::new();
            if let Some(end) = &step.ends_job {
                if end.after != previous_job {
                    timing.push(Line::new(
                        "after",
                        list(end.after.map(|after| name(Input::Step(after)))),
                        Mark::Measured,
                    ));
                }
                timing.extend((end.wait_s > 0.0).then(|| Line::new("wait", duration(end.wait_s), Mark::Measured)));
                previous_job = Some(index);
            }
            links.push((lines, timing));
        }
        for (index, (step, (link, timing))) in self.steps.iter().zip(links).enumerate() {
            let (op, own) = match &step.body {
                Body::Plain(op, lines) => (*op, lines.clone()),
                Body::Rekey(keys) => ("rekey", keys_lines(keys)),
                Body::Probe(probe) => ("measured", probe_lines(probe)),
            };
            let place = Input::Step(index);
            let name = named.contains(&index).then(|| Line::text("name", &self.name_of(place), None));
            let lines: Vec<Line> = [Line::text("op", op, None)]
                .into_iter()
                .chain(name)
                .chain(link)
                .chain(own)
                .chain(step.held.clone())
                .chain(timing)
                .collect();
            let comment = step.comment.as_ref().map_or(String::new(), |text| format!("# {text}\n"));
            out.table(&format!("{comment}[[step]]"), &self.path(place), &lines);
        }
    }

    pub fn to_toml(&self) -> String {
        let text = format!("{HEADER}name = {}\nmeasured_from = {}\n", quoted(&self.name), quoted(&self.measured_from));
        let mut out = Writer { text, ..Writer::default() };
        if !self.description.is_empty() {
            out.text += &format!("description = {}\n", quoted(&self.description));
        }
        out.table("[cluster]", "cluster.", &self.cluster);
        out.table("[conf]", "", &self.conf);
        let about_cluster = std::mem::take(&mut out.assumed);
        out.table("[code]", "code.", &self.code);
        out.table("[profile]", "profile.", &self.profile);
        out.table("[limits]", "limits.", &self.limits);
        for (index, source) in self.sources.iter().enumerate() {
            out.table("[[source]]", &self.path(Input::Source(index)), &source_lines(source));
        }
        self.write_steps(&mut out);
        self.write_other_reading(&mut out);
        out.assumed.truncate(MOST_ASSUMPTIONS);
        let mut listed = BTreeSet::new();
        for (key, why, measure) in std::mem::take(&mut out.assumed).into_iter().chain(about_cluster) {
            if listed.insert(key.clone()) {
                let lines = [("key", key), ("why", why), ("measure", measure)]
                    .map(|(name, text)| Line::text(name, &text, None));
                out.table("[[assumed]]", "", &lines);
            }
        }
        out.text
    }
}
