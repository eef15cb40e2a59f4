//! Writing charts, for every command that draws any.

use super::output;
use crate::chart::{Chart, Fonts};
use anyhow::Context;
use std::path::{Path, PathBuf};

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

/// Writes `STEM.svg` and `STEM.png` in the folder, and returns their paths.
pub fn write_chart(folder: &Path, stem: &str, chart: &Chart, fonts: &Fonts) -> anyhow::Result<[PathBuf; 2]> {
    let paths = ["svg", "png"].map(|extension| folder.join(format!("{stem}.{extension}")));
    output::write_file(&paths[0], chart.svg().as_bytes())?;
    output::write_file(&paths[1], &png(chart, fonts)?)?;
    Ok(paths)
}
