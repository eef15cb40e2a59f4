//! A document as text for a terminal.

use super::doc::{Doc, DocBlock, Table, Tone, one_line};
use comfy_table::{CellAlignment, ContentArrangement, presets};

const TABLE_WIDTH: u16 = 118;

pub fn render(doc: &Doc, colour: bool) -> String {
    let paint = |code: &str, text: &str| match colour {
        true => format!("\x1b[{code}m{}\x1b[0m\n", one_line(text)),
        false => one_line(text) + "\n",
    };
    let mut out = String::new();
    let mut after_heading = true;
    for block in &doc.blocks {
        let text = match block {
            DocBlock::Verdict(Tone::Good, text) => paint("1;32", text),
            DocBlock::Verdict(Tone::Warning, text) => paint("1;33", text),
            DocBlock::Verdict(Tone::Bad, text) => paint("1;31", text),
            DocBlock::Heading(text) => paint("1", text),
            DocBlock::Text(text) => one_line(text) + "\n",
            DocBlock::List(items) => indented("  - ", items.iter().map(String::as_str)),
            DocBlock::Facts(facts) => {
                facts.iter().map(|(name, text)| format!("  {name}: {}\n", one_line(text))).collect()
            }
            DocBlock::Code(text) => indented("    ", text.lines()),
            DocBlock::Table(table) => table_text(table),
            DocBlock::Figure(_) => continue,
        };
        if !after_heading {
            out.push('\n');
        }
        out += &text;
        after_heading = matches!(block, DocBlock::Heading(_));
    }
    out
}

fn indented<'a>(indent: &str, lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("{indent}{}\n", one_line(line))).collect()
}

fn table_text(table: &Table) -> String {
    let mut out = comfy_table::Table::new();
    out.load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(TABLE_WIDTH)
        .set_header(table.columns.iter().map(|column| one_line(&column.title)));
    for row in &table.rows {
        out.add_row(row.iter().map(|cell| one_line(cell)));
    }
    for (drawn, column) in out.column_iter_mut().zip(&table.columns) {
        drawn.set_padding((2, 0));
        if column.numeric {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    out.trim_fmt() + "\n"
}
