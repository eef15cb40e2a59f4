//! `spark-defaults.conf`, and lists or tables of the same pairs, such as the Environment tab of Spark's UI.

use crate::findings::{Findings, Made, Place, ReadOutcome, is_name};
use crate::syntax::regex;
use java_properties::LineContent;
use regex::Regex;
use shufflesim_model::conf::{self, Kind};
use shufflesim_model::units;
use std::sync::LazyLock;

/// The other tables of the Environment tab, which hold the command line and other systems' values.
const OTHER_TABLES: [&str; 7] = [
    "Runtime Information",
    "Resource Profiles",
    "Hadoop Properties",
    "System Properties",
    "Metrics Properties",
    "Classpath Entries",
    "Spark SQL Properties",
];

fn heading(line: &str) -> &str {
    line.trim_matches(|c: char| !c.is_ascii_alphabetic())
}

pub fn is_environment_tab(text: &str) -> bool {
    let has = |names: &[&str]| text.lines().any(|line| names.contains(&heading(line)));
    has(&["Spark Properties"]) && (has(&OTHER_TABLES) || has(&["Name\tValue", "Name"]))
        || text.lines().any(|line| line.starts_with("sun.java.command"))
}

/// The tab shows the values in force, after the program has had its say.
pub fn read_environment_tab(text: &str, findings: &mut Findings) -> ReadOutcome {
    let (mut rows, mut in_table) = (String::new(), true);
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        in_table = heading(line) == "Spark Properties" || in_table && !OTHER_TABLES[..6].contains(&heading(line));
        if !in_table || !starts_pair(line) {
            findings.pass(line);
        } else if let Some(value) =
            lines.next_if(|next| is_name(line.trim()) && !starts_pair(next) && !OTHER_TABLES.contains(&heading(next)))
        {
            // Some browsers copy each cell to a line of its own.
            rows += &format!("{line} {}\n", value.replace('\\', r"\\"));
        } else {
            rows += &line.replace('\\', r"\\");
        }
        rows.push('\n');
    }
    read(&rows, findings)
}

/// The line without a list's bullet or Markdown's emphasis.
fn bare(line: &str) -> String {
    static BULLET: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:[-*+•>] +|[0-9]+[.)] +)"));
    BULLET.replace(line.trim_start(), "").replace('`', "").replace("**", "")
}

/// Whether the line starts with a setting's name, and is no call of a method.
pub fn starts_pair(line: &str) -> bool {
    let line = bare(line);
    let line = line.trim_start_matches(['|', ' ', '\t', '"']);
    let name = line.split([' ', '\t', '=', ':', '|', ',', ';', '"']).next().unwrap_or_default();
    is_name(name) && (conf::find(name).is_some() || !line[name.len()..].trim_start().starts_with(['(', '.', '\\']))
}

/// A row of a Markdown table, of `show()` or of a spreadsheet, as a line of properties.
fn row(line: &str, place: Place) -> ReadOutcome<String> {
    static CELLS: LazyLock<Regex> = LazyLock::new(|| regex(r#"^"?([0-9A-Za-z_.-]+)(?:"? *[,;]|" *[=:]?)(.*)$"#));
    if !line.starts_with('|') {
        return Ok(CELLS.replace(line, "$1=$2").into_owned());
    }
    let cells: Vec<&str> = line.split('|').map(str::trim).filter(|cell| !cell.is_empty()).collect();
    let is_value =
        |cell: &&str| conf::find(cells[0]).is_some_and(|it| !matches!(it.kind, Kind::Text) && it.parse(cell).is_ok());
    if cells.iter().skip(2).any(|cell| is_value(cell) && *cell != cells[1]) {
        return Err(place.problem(format!("this row has several values for {}. Keep one column of values", cells[0])));
    }
    Ok(cells[..cells.len().min(2)].join("="))
}

pub fn read(text: &str, findings: &mut Findings) -> ReadOutcome {
    let (mut lines, mut is_continued) = (String::new(), false);
    for (row_index, line) in text.lines().enumerate() {
        let is_pair = !is_continued && starts_pair(line);
        if line.trim_start().starts_with(['#', '!']) && !is_continued {
            findings.pass(line);
        } else if line.starts_with('[') && line.trim_end().ends_with(']') && !is_continued {
            lines += line.trim_end();
        } else if is_pair {
            lines += row(&bare(line), findings.start.below(row_index))?.trim_end();
        } else if is_continued && starts_pair(line) {
            // The backslash before it was a slip.
            lines.truncate(lines.len() - 2);
            lines += &format!("\n{}", line.trim());
        } else if is_continued {
            lines += line.trim_end();
        }
        is_continued = (lines.len() - lines.trim_end_matches('\\').len()) % 2 == 1;
        lines.push('\n');
    }
    let start = findings.start;
    for line in java_properties::PropertiesIter::new_with_encoding(lines.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| {
            start
                .below(error.line_number().unwrap_or(1) - 1)
                .problem("this line has a broken escape. Write \\\\ for a backslash")
        })?;
        let place = start.below(line.line_number() - 1);
        match line.consume_content() {
            // Each section of an INI file is for another place to run.
            LineContent::KVPair(name, _) if name.starts_with('[') => findings.scope.group = findings.new_id(),
            LineContent::KVPair(name, value) => pairs(name, &value, place, findings)?,
            LineContent::Comment(_) => {}
        }
    }
    Ok(())
}

/// One line's pair, and any more that a paste has put on the same line.
fn pairs(mut name: String, mut rest: &str, place: Place, findings: &mut Findings) -> ReadOutcome {
    static NEXT: LazyLock<Regex> = LazyLock::new(|| regex(r"[ \t,;]+(spark\.[0-9A-Za-z_.]+) *= *"));
    loop {
        let next = NEXT.captures(rest).and_then(|found| found.get(0).zip(found.get(1)));
        let value = tidy(&name, &rest[..next.map_or(rest.len(), |(whole, _)| whole.start())], place, findings);
        findings.set(&name, &value, Made::Properties, place)?;
        let Some((whole, next_name)) = next else { return Ok(()) };
        (name, rest) = (next_name.as_str().into(), &rest[whole.end()..]);
    }
}

/// The value without the quotes, comments and remarks that people put around one.
fn tidy(name: &str, value: &str, place: Place, findings: &mut Findings) -> String {
    let Some(setting) = conf::find(name) else { return value.into() };
    let is_text = matches!(setting.kind, Kind::Text);
    let mut value = value.trim();
    if let Some((before, comment)) = value.split_once(if is_text { " #" } else { "#" }) {
        let message = "this comment is left out here, but in spark-defaults.conf it would be part of the value. Put it on a line of its own";
        findings.warn(place, message);
        findings.pass(comment);
        value = before.trim_end();
    }
    // A remark in brackets may be the only unit that the value has.
    if let Some((before, remark)) = value.split_once(['(', '（']).or(value.split_once("//")).filter(|_| !is_text)
        && !before.ends_with('$')
        && !(before.trim().parse::<u64>().is_ok()
            && units::parse_bytes(&format!("1{}", remark.trim_end_matches([')', '）']))).is_some())
    {
        findings.pass(remark);
        value = before;
    }
    let value = value.trim().trim_end_matches([',', ';']).trim_end();
    let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    quoted.unwrap_or(value).into()
}
