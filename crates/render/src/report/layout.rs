//! An executor's layout as text: a drawing to scale, then every number with its arithmetic.

use super::doc::{Doc, Table, Tone};
use crate::explain::{Container, mib};
use crate::units::format_count;

const DRAWING_WIDTH: u64 = 72;

/// One row for each part, which starts where the one before ended.
fn drawing(container: &Container) -> String {
    let whole_bytes: u64 = container.parts.iter().map(|part| part.1).sum();
    let column = |bytes: u64| ((bytes * DRAWING_WIDTH + whole_bytes / 2) / whole_bytes.max(1)) as usize;
    let row = |name: &str, from: u64, bytes: u64, ink: &str| {
        let (start, end) = (column(from), column(from + bytes));
        let bar = if end > start { ink.repeat(end - start) } else { "▏".into() };
        format!("{name:<14} {:>8} MiB  {}{bar}\n", mib(bytes), " ".repeat(start))
    };
    let (mut text, mut from) = (String::new(), 0);
    for &(part, bytes) in &container.parts {
        text += &row(part.label(), from, bytes, "█");
        from += bytes;
    }
    let layout = &container.layout;
    let (heap, pool) = (layout.jvm.heap_bytes, layout.unified_bytes);
    text += &row("pool", heap.saturating_sub(pool), pool, "─");
    text += &row("heap", 0, heap, "─");
    if container.limited {
        text += &row("container", 0, layout.container_bytes, "─");
    }
    text
}

pub fn describe(container: &Container) -> Doc {
    let mut doc = Doc::default();
    if let Some(reason) = &container.refusal {
        doc.verdict(Tone::Bad, format!("WOULD NOT START: {reason}"));
    }
    doc.heading(container.finding() + ".");
    doc.code(drawing(container));
    for lines in container.lines.chunk_by(|a, b| a.section == b.section) {
        let rows = lines.iter().map(|line| {
            let value = match line.unit {
                "bytes" => format!("{} MiB", mib(line.value)),
                _ => format_count(line.value),
            };
            vec![line.name.into(), value, line.arithmetic.clone()]
        });
        doc.table(Table::new(&[lines[0].section, ">", ""], rows));
    }
    doc.titled_list("Notes", container.notes.clone());
    doc
}
