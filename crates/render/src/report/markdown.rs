//! A document as GitHub's Markdown.

use super::doc::{Doc, DocBlock, Table, one_line};

/// Each figure is linked as `NAME.png`, beside the file.
pub fn render(doc: &Doc) -> String {
    let mut parts = vec![format!("# {}\n", escape(&doc.title))];
    parts.extend(doc.blocks.iter().map(|block| match block {
        DocBlock::Verdict(_, text) => format!("> **{}**\n", escape(text)),
        DocBlock::Heading(text) => format!("## {}\n", escape(text)),
        DocBlock::Text(text) => escape(text) + "\n",
        DocBlock::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).collect(),
        DocBlock::Facts(facts) => {
            facts.iter().map(|(name, text)| format!("- **{name}:** {}\n", escape(text))).collect()
        }
        DocBlock::Code(text) => fenced(text),
        DocBlock::Table(table) => table_text(table),
        DocBlock::Figure(figure) => {
            format!("![{}]({}.png)\n\n{}\n", escape(figure.chart.title()), figure.name, escape(&figure.caption))
        }
    }));
    parts.join("\n")
}

fn escape(text: &str) -> String {
    let text = one_line(text);
    let text = text.trim();
    // After any leading digits, these would start a list or underline a heading.
    let marker_at = text.find(|c: char| !c.is_ascii_digit());
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        if "\\`*_[]<>|#&~$".contains(c)
            || (Some(at) == marker_at
                && "-+=.)".contains(c)
                && !text[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
        {
            out.push('\\');
        }
        out.push(c);
        // GitHub would notify whoever has that name; a word joiner stops it.
        if c == '@' {
            out += "&#8288;";
        }
    }
    out
}

fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

fn table_text(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let columns = table.columns.iter();
    let rule = |numeric| if numeric { "---:" } else { "---" }.to_owned();
    let mut out = line(columns.clone().map(|column| escape(&column.title)).collect());
    out += &line(columns.map(|column| rule(column.numeric)).collect());
    out.extend(table.rows.iter().map(|row| line(row.iter().map(|cell| escape(cell)).collect())));
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_become_markup() {
        assert_eq!(escape("a|b\n<i>[x](y)"), r"a\|b \<i\>\[x\](y)");
        assert_eq!(escape("1. first"), r"1\. first");
        assert_eq!(escape("1.5 GiB"), "1.5 GiB");
        assert_eq!(fenced("```"), "````text\n```\n````\n");
    }

    #[test]
    fn a_terminal_escape_reaches_no_report() {
        let mut doc = Doc::default();
        doc.text("\u{1b}[31mred");
        doc.code("\u{1b}[31mSELECT 1\nFROM t");
        for report in [render(&doc), crate::report::html::render(&doc).unwrap()] {
            assert!(report.contains("SELECT 1\nFROM t") && !report.contains('\u{1b}'));
        }
    }
}
