//! Writing charts, for every command that draws any.

use super::files::{ResultFile, Results, note_input, or_warn};
use super::output;
use anyhow::Context;
use shufflesim::{
    describe::Doc,
    draw::{Chart, Fonts},
};
use std::path::PathBuf;

#[derive(clap::Args, Default)]
pub struct FontArgs {
    /// A font for characters that the built-in one lacks, such as Chinese [default: the system's]
    #[arg(long, value_name = "FILE")]
    font: Option<PathBuf>,
}

impl FontArgs {
    pub fn load(&self) -> anyhow::Result<Fonts> {
        let mut fonts = Fonts::default();
        if let Some(path) = &self.font {
            note_input(path);
            let mut add = || fonts.add(std::fs::read(path)?);
            add().with_context(|| format!("cannot use the font {}", path.display()))?;
        }
        Ok(fonts)
    }
}

/// The chart as a PNG, with a warning if a character could not be drawn.
pub fn png(chart: &Chart, fonts: &Fonts) -> anyhow::Result<Vec<u8>> {
    let png = chart.png(fonts)?;
    if !png.undrawn.is_empty() {
        output::warn(&format!(
            "warning: no font here draws {:?}, so the PNG shows boxes. Name a font that does with --font FILE.",
            String::from_iter(png.undrawn)
        ));
    }
    Ok(png.bytes)
}

/// `STEM.svg` and `STEM.png`.
pub fn files(stem: &str, chart: &Chart, fonts: &Fonts) -> anyhow::Result<[ResultFile; 2]> {
    Ok([(format!("{stem}.svg"), chart.svg().into_bytes()), (format!("{stem}.png"), png(chart, fonts)?)])
}

/// Saves a run's files, or warns, and lists them at the end of its answer.
pub fn save(results: &Results, files: &[ResultFile], doc: &mut Doc) {
    let paths = or_warn(results.save(files)).unwrap_or_default();
    doc.titled_list("Wrote", paths.iter().map(|path| path.display().to_string()).collect());
}
