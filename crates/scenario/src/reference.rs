//! Generates the tables of docs/reference/scenario.md.

use super::field::{Field, Holds};
use super::format::*;
use super::step_list::{OPS, STEP};
use super::values::KEYS;
use crate::limits;
use crate::units::{format_bytes, format_count};

fn row(field: &Field) -> String {
    let holds = match field.holds {
        Holds::Count(..) => "count".into(),
        Holds::Size(..) => "size".into(),
        Holds::Number(_, 1.0) => "share".into(),
        Holds::Number(..) => "number".into(),
        Holds::Time => "time".into(),
        Holds::Word(words) => format!("`{}`", words.join("`, `")),
        Holds::List(..) => "list".into(),
        Holds::Table(_) | Holds::Open => "table".into(),
        other => other.describe(),
    };
    let default = field.default.map_or(if field.required { "required" } else { "" }.into(), |text| format!("`{text}`"));
    format!("| `{}` | {holds} | {default} | {} |\n", field.name, field.about)
}

fn table(title: &str, fields: &[Field]) -> String {
    let rows: String = fields.iter().map(row).collect();
    format!("\n### {title}\n\n| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n{rows}")
}

fn steps() -> String {
    let mut text = "\n### Steps\n\n| `op` | What it does | Its own keys |\n| --- | --- | --- |\n".to_owned();
    let mut fields: Vec<Field> = Vec::new();
    for op in OPS {
        let keys: Vec<String> =
            op.fields.iter().map(|f| format!("`{}`{}", f.name, if f.required { " (required)" } else { "" })).collect();
        text += &format!("| `{}` | {} | {} |\n", op.name, op.about, keys.join(", "));
        for field in op.fields {
            if fields.iter().all(|other| other.name != field.name) {
                fields.push(*field);
            }
        }
    }
    text + &table("Keys of every step", STEP) + &table("Keys of some steps", &fields)
}

fn stated_limits() -> String {
    let count = |n: usize| format_count(n as u64);
    let rows = [
        ("A scenario", format_bytes(limits::SCENARIO_BYTES)),
        ("A file of settings", format_bytes(limits::FILE_BYTES)),
        ("A line of settings or of key counts", format_bytes(limits::LINE_BYTES as u64)),
        ("Nesting", "80 levels".into()),
        ("Sources", count(limits::SOURCES)),
        ("Steps", count(limits::STEPS)),
        ("Variants", count(limits::VARIANTS)),
        ("Settings", count(limits::SETTINGS)),
        ("Keys of a variant, of `[sweep]` or of `[days]`", count(limits::CHANGES)),
        ("Hot keys of a source", count(limits::HOT_KEYS)),
        ("Partitions, salts", format_count(limits::PARTITIONS)),
        ("Executors, nodes", format_count(limits::EXECUTORS)),
        ("Cores of a node or an executor", format_count(limits::CORES)),
        ("Rows, keys", format_count(limits::ROWS)),
        ("One row", format_bytes(limits::ROW_BYTES)),
        ("A source's data", format_bytes(limits::DATA_BYTES)),
        ("A memory size", format_bytes(limits::MEMORY_BYTES)),
        (
            "A file of key counts",
            format!("{} and {} keys", format_bytes(limits::KEY_FILE_BYTES), count(limits::COUNTED_KEYS)),
        ),
    ];
    let rows: String = rows.iter().map(|(what, limit)| format!("| {what} | {limit} |\n")).collect();
    format!(
        "\n## Limits on input\n\nInput past a limit is refused with exit code 2.\n\n| What | At most |\n| --- | --- |\n{rows}"
    )
}

pub fn page() -> String {
    [
        "\n## All keys\n".into(),
        table("Top level", SCENARIO),
        table("`[cluster]`", CLUSTER),
        table("`machines`", MACHINE),
        table("`[code]`", CODE),
        table("`[[source]]`", SOURCE),
        table("`keys`", KEYS),
        table("`large_rows`", LARGE_ROWS),
        table("`resources`", super::step_list::RESOURCES),
        steps(),
        table("`[[stage]]`", STAGE),
        table("`[[variant]]`", VARIANT),
        table("`[prices]`", PRICES),
        table("`[limits]`", LIMITS),
        table("`[[assumed]]`", ASSUMED),
        table("`[growth]`", GROWTH),
        table("`apart`", APART),
        table("`[[logged]]`", LOGGED),
        stated_limits(),
    ]
    .concat()
}

#[test]
fn the_pages_examples_add_up_to_a_scenario() {
    let page = shufflesim_testing::read("docs/reference/scenario.md");
    let examples: String = page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let scenario = super::Scenario::parse(&examples, "docs/reference/scenario.md").unwrap();
    assert_eq!(scenario.warnings(), [""; 0]);
    assert!(!scenario.study.variants.is_empty());
}
