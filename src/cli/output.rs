//! Writing to the terminal.

use shufflesim::describe::{Doc, screen::Screen};
use std::io::{IsTerminal, Write};

/// Longer lines are hard to read, and a file or a pipe gets this many.
const MOST_COLUMNS: usize = 100;
const LEAST_COLUMNS: usize = 40;

/// Writes to standard output. Unlike `print!`, a closed pipe is an error and not a panic.
pub fn print(text: &str) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

fn has_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && std::io::stdout().is_terminal()
}

pub fn print_doc(doc: &Doc) -> std::io::Result<()> {
    print(&doc.to_text(has_colour()))
}

pub fn print_screen(screen: &Screen) -> std::io::Result<()> {
    let columns = terminal_size::terminal_size_of(std::io::stdout()).map_or(MOST_COLUMNS, |(width, _)| width.0.into());
    print(&screen.to_text(has_colour(), columns.clamp(LEAST_COLUMNS, MOST_COLUMNS)))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print(&(serde_json::to_string_pretty(value)? + "\n"))?)
}

/// Writes a line to standard error, if anybody still reads it.
pub fn warn(line: &str) {
    let line = line.replace(|c: char| c.is_control() && c != '\n', " ");
    let _ = writeln!(std::io::stderr(), "{line}");
}
