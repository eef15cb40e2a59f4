//! Writing to the terminal.

use std::io::Write;

/// Writes to standard output. Unlike `print!`, a closed pipe is an error and not a panic.
pub fn print(text: &str) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print(&(serde_json::to_string_pretty(value)? + "\n"))?)
}

/// Writes a line to standard error, if anybody still reads it.
pub fn warn(line: &str) {
    let line = line.replace(|c: char| c.is_control() && c != '\n', " ");
    let _ = writeln!(std::io::stderr(), "{line}");
}
