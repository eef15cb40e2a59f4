//! A document as text for a terminal.

use super::doc::{Doc, DocBlock, Table, Tone, one_line};
use comfy_table::{CellAlignment, ContentArrangement, presets};

const TABLE_WIDTH: u16 = 118;

/// One line in bold, and in its tone's colour if it has one.
pub(super) fn paint(tone: Option<Tone>, text: &str, colour: bool) -> String {
    let code = match tone {
        Some(Tone::Good) => "1;32",
        Some(Tone::Warning) => "1;33",
        Some(Tone::Bad) => "1;31",
        None => "1",
    };
    if colour { format!("\x1b[{code}m{}\x1b[0m\n", one_line(text)) } else { one_line(text) + "\n" }
}

pub fn render(doc: &Doc, colour: bool) -> String {
    let mut out = String::new();
    let mut after_heading = true;
    for block in &doc.blocks {
        let text = match block {
            DocBlock::Verdict(tone, text) => paint(Some(*tone), text, colour),
            DocBlock::Heading(text) => paint(None, text, colour),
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
