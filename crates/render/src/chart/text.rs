//! Text styles, measured with the embedded font.

use super::palette::{Color, INK, MUTED};
use ab_glyph::{Font, FontRef};
use std::sync::LazyLock;

static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold()]
        .map(|bytes| FontRef::try_from_slice(bytes).expect("the embedded font is valid"))
});

/// Which part of a text lies at the place given for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct TextStyle {
    pub size: f64,
    pub color: Color,
    pub bold: bool,
    pub anchor: Anchor,
}

pub const BODY: TextStyle = TextStyle { size: 13.0, color: INK, bold: false, anchor: Anchor::Start };
pub const TITLE: TextStyle = BODY.sized(20.0).bold();
pub const SUBTITLE: TextStyle = BODY.sized(14.0).colored(MUTED);
pub const SMALL: TextStyle = BODY.sized(12.0).colored(MUTED);

impl TextStyle {
    pub const fn sized(self, size: f64) -> Self {
        Self { size, ..self }
    }

    pub const fn colored(self, color: Color) -> Self {
        Self { color, ..self }
    }

    pub const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub const fn centered(self) -> Self {
        Self { anchor: Anchor::Middle, ..self }
    }

    pub const fn right(self) -> Self {
        Self { anchor: Anchor::End, ..self }
    }

    pub fn line_height(self) -> f64 {
        self.size * 1.35
    }

    /// A character that the embedded font lacks counts as a square, which Chinese ones are.
    fn advance(self, c: char) -> f64 {
        let face = &FACES[usize::from(self.bold)];
        let ems = match (face.glyph_id(c), face.units_per_em()) {
            (glyph, Some(em)) if glyph.0 != 0 => face.h_advance_unscaled(glyph) / em,
            _ => 1.0,
        };
        f64::from(ems) * self.size
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|c| self.advance(c)).sum()
    }

    /// The length in bytes of the longest start of the text that fits.
    fn fitting(self, text: &str, width: f64) -> usize {
        let mut used = 0.0;
        let first_past = text.char_indices().find(|&(_, c)| {
            used += self.advance(c);
            used > width
        });
        first_past.map_or(text.len(), |(at, _)| at)
    }

    /// The text, cut short with an ellipsis if it is wider than `width`.
    pub fn fit(self, text: &str, width: f64) -> String {
        if self.fitting(text, width) == text.len() {
            return text.to_owned();
        }
        let kept = &text[..self.fitting(text, width - self.advance('…'))];
        format!("{}…", kept.trim_end())
    }

    /// Breaks at spaces where it can. The last of `max_lines` is cut short.
    pub fn wrap(self, text: &str, width: f64, max_lines: usize) -> Vec<String> {
        let text = printable(text);
        let mut rest = text.trim();
        let mut lines = Vec::new();
        while !rest.is_empty() {
            let fits = self.fitting(rest, width);
            if fits == rest.len() || fits == 0 || lines.len() + 1 >= max_lines {
                lines.push(self.fit(rest, width));
                break;
            }
            let end = rest[..fits].rfind(' ').unwrap_or(fits);
            lines.push(rest[..end].to_owned());
            rest = rest[end..].trim_start();
        }
        lines
    }
}

/// The text with a space for each character that a line of XML text cannot hold.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_lines_fit_and_lose_nothing() {
        for text in ["the hot key fits no heap at all", "促销日的标签聚合作业促销日的标签聚合作业"]
        {
            let lines = BODY.wrap(text, 90.0, 10);
            assert!(lines.len() > 1 && lines.iter().all(|line| BODY.width(line) <= 90.0));
            assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }

    #[test]
    fn text_past_the_last_line_ends_in_an_ellipsis() {
        let lines = BODY.wrap(&"word ".repeat(50), 90.0, 2);
        assert_eq!(lines.len(), 2);
        assert!(lines[1].ends_with('…') && BODY.width(&lines[1]) <= 90.0);
    }
}
