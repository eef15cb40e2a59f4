//! A finished picture as SVG, drawn by plotters, and as PNG, drawn from that SVG by resvg.

use super::canvas::Shape;
use super::fonts::Fonts;
use super::geometry::Xy;
use super::palette::Color;
use super::text::{Anchor, TextStyle};
use anyhow::Context;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::{Circle, DrawingArea, FontStyle, IntoDrawingArea, PathElement, Polygon, RGBColor, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color as _, FontDesc};
use resvg::{tiny_skia, usvg};

/// plotters draws on whole units, so a pixel is several of them.
const UNITS_PER_PIXEL: f64 = 10.0;
/// plotters' font size is that of a line, and SVG's that of an em.
const LINE_PER_EM: f64 = 1.24;
/// Verdana has nearly the widths of the font that the text was measured with.
const FAMILIES: &str = "DejaVu Sans, Verdana, sans-serif";
const PNG_ZOOM: f32 = 1.5;

#[derive(Clone, Debug)]
pub struct Chart {
    pub(super) size: Xy,
    pub(super) title: String,
    pub(super) shapes: Vec<Shape>,
}

pub struct Png {
    pub bytes: Vec<u8>,
    /// Characters that no font could draw.
    pub undrawn: Vec<char>,
}

fn units(pixels: f64) -> i32 {
    (pixels * UNITS_PER_PIXEL).round() as i32
}

fn place(&(x, y): &Xy) -> (i32, i32) {
    (units(x), units(y))
}

fn paint(Color(red, green, blue): Color) -> RGBColor {
    RGBColor(red, green, blue)
}

fn font(style: &TextStyle) -> plotters::style::TextStyle<'static> {
    let weight = if style.bold { FontStyle::Bold } else { FontStyle::Normal };
    let side = match style.anchor {
        Anchor::Start => HPos::Left,
        Anchor::Middle => HPos::Center,
        Anchor::End => HPos::Right,
    };
    let size = style.size * UNITS_PER_PIXEL * LINE_PER_EM;
    FontDesc::new(FAMILIES.into(), size, weight).color(&paint(style.color)).pos(Pos::new(side, VPos::Top))
}

fn draw(area: &DrawingArea<SVGBackend, Shift>, shape: &Shape) {
    let path = |points: &[Xy]| points.iter().map(place).collect::<Vec<_>>();
    match shape {
        Shape::Polygon(corners, color, opacity) => area.draw(&Polygon::new(path(corners), paint(*color).mix(*opacity))),
        Shape::Line(points, stroke) => {
            let pen = paint(stroke.color).stroke_width(units(stroke.width) as u32);
            if stroke.dashed {
                let (dash, gap) = (units(6.0), units(4.0));
                area.draw(&DashedPathElement::new(path(points), dash, gap, pen))
            } else {
                area.draw(&PathElement::new(path(points), pen))
            }
        }
        Shape::Dot(at, radius, color) => {
            let fill = paint(*color).filled();
            area.draw(&Circle::new(place(at), units(*radius), fill))
        }
        Shape::Text((x, y), text, style) => area.draw_text(text, &font(style), place(&(*x, y - style.size * 0.41))),
    }
    .expect("drawing into a string cannot fail");
}

impl Chart {
    /// The finding, which also serves as the picture's alternative text.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// A whole `<svg>` element with no ids, so that several can stand in one page.
    pub fn svg(&self) -> String {
        let (width, height) = self.size;
        let (across, down) = place(&self.size);
        let mut drawing = String::new();
        {
            let size = (across as u32, down as u32);
            let area = SVGBackend::with_string(&mut drawing, size).into_drawing_area();
            self.shapes.iter().for_each(|shape| draw(&area, shape));
        }
        let Ok(title) = askama::filters::escape(&self.title, askama::filters::Html);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {across} {down}\" role=\"img\" stroke-linejoin=\"round\">\n\
             <title>{title}</title>\n\
             <rect width=\"{across}\" height=\"{down}\" fill=\"#fff\"/>\n{drawing}</svg>\n"
        )
    }

    pub fn png(&self, fonts: &Fonts) -> anyhow::Result<Png> {
        let characters = self.texts().flat_map(|(_, text, _)| text.chars());
        let (database, undrawn) = fonts.covering(characters.collect());
        let resolvers = usvg::Resolvers { font: &usvg::FontdbResolver::new(move || database), ..Default::default() };
        let tree = usvg::Tree::from_str(&self.svg(), &usvg::Options::default(), &resolvers)?;
        let pixels = |length: f64| (length as f32 * PNG_ZOOM) as u32;
        let mut pixmap =
            tiny_skia::Pixmap::new(pixels(self.size.0), pixels(self.size.1)).context("the chart has no area")?;
        let zoom = tiny_skia::Transform::from_scale(PNG_ZOOM, PNG_ZOOM);
        resvg::render(&tree, zoom, &mut pixmap.as_mut());
        let bytes = pixmap.encode_png()?;
        Ok(Png { bytes, undrawn })
    }

    fn texts(&self) -> impl Iterator<Item = (Xy, &str, TextStyle)> {
        self.shapes.iter().filter_map(|shape| match shape {
            Shape::Text(at, text, style) => Some((*at, text.as_str(), *style)),
            _ => None,
        })
    }

    /// Panics if any text is clipped or collides with another.
    #[doc(hidden)]
    pub fn assert_legible(&self) {
        let page = super::Rect::between((0.0, 0.0), self.size);
        let boxes: Vec<_> =
            self.texts().map(|(at, text, style)| (text, super::canvas::text_box(at, text, style))).collect();
        for (i, (text, rect)) in boxes.iter().enumerate() {
            assert!(page.contains(*rect), "{text:?} is clipped");
            for (other, other_rect) in &boxes[..i] {
                assert!(!rect.overlaps(*other_rect), "{text:?} hits {other:?}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::chart::{Canvas, Chart, Fonts};

    fn titled(title: &str) -> Chart {
        let mut canvas = Canvas::new(400.0);
        let bottom = canvas.heading(title, "");
        canvas.finish(bottom)
    }

    #[test]
    fn markup_in_a_name_stays_text() {
        let chart = titled("<script>&\u{1}]]>");
        assert!(!chart.svg().contains("<script"));
        assert!(chart.png(&Fonts::default()).is_ok(), "the SVG is valid XML");
    }

    #[test]
    fn text_is_drawn_and_characters_that_no_font_has_are_reported() {
        let png = |title| titled(title).png(&Fonts::default()).unwrap();
        assert_ne!(png("heap").bytes, png("pool").bytes);
        assert_eq!(png("heap").undrawn, []);
        assert_eq!(png("heap \u{10fffd}").undrawn, ['\u{10fffd}']);
    }
}
