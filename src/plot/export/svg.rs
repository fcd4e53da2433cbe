//! Paints a scene through plotters' SVG backend.

use std::io::Write;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ecolor::Color32;
use emath::{Pos2, Rect, Vec2, vec2};
use plotters::prelude::{Color, DrawingBackend, FontDesc, FontFamily, FontStyle, FontTransform, RGBAColor, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::plot::{Anchor, Label, Mark, Scene, cell_at};

/// plotters has whole-number coordinates, so it draws this much larger.
const MAGNIFIED: f32 = 50.0;
/// plotters divides font sizes by this.
const FONT_FACTOR: f32 = 1.24;
/// A scene with more cells than this has them as images, which viewers open far faster.
const MOST_VECTOR_CELLS: usize = 6000;
pub const NAMESPACES: &str = r#"xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink""#;

/// The paper, and the blocks of cells.
pub fn background(scene: &Scene, size: Vec2) -> Result<String> {
    let paper = layer([&Mark::Fill(Rect::from_min_size(Pos2::ZERO, size), scene.style.paper)])?;
    let blocks = scene.marks.iter().filter(|mark| matches!(mark, Mark::Cells(..)));
    let count = |mark: &Mark| if let Mark::Cells(_, colours, _) = mark { colours.len() } else { 0 };
    let cells: usize = blocks.clone().map(count).sum();
    let blocks = if cells > MOST_VECTOR_CELLS { blocks.map(image).collect() } else { layer(blocks) }?;
    Ok(paper + &blocks)
}

/// For searching and selecting, not for showing.
pub fn text_layer(scene: &Scene) -> Result<String> {
    layer(scene.marks.iter().filter(|mark| matches!(mark, Mark::Text(..))))
}

/// The scene's shapes, between a `background` and `letters` that are already SVG.
pub fn document(scene: &Scene, size: Vec2, background: &str, letters: &str) -> Result<String> {
    let shapes = layer(scene.marks.iter().filter(|mark| !matches!(mark, Mark::Text(..) | Mark::Cells(..))))?;
    Ok(format!(r#"<svg width="{}" height="{}" {NAMESPACES}>{background}{shapes}{letters}</svg>"#, size.x, size.y))
}

/// What lies between a document's outer tags.
pub fn content_of(document: &str) -> Result<&str> {
    let content = document.split_once('>').and_then(|(_, rest)| rest.trim_end().strip_suffix("</svg>"));
    content.context("the drawing is not SVG")
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn png_encoder<W: Write>(out: W, width: u32, height: u32) -> png::Encoder<'static, W> {
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::Up);
    encoder
}

/// The marks as one SVG group.
fn layer<'a>(marks: impl IntoIterator<Item = &'a Mark>) -> Result<String> {
    let mut document = String::new();
    let mut backend = SVGBackend::with_string(&mut document, (1, 1));
    for mark in marks {
        paint(&mut backend, mark)?;
    }
    backend.present()?;
    drop(backend);
    // With plotters' plain opacity, a renderer gives every faint line a layer of its own.
    let document = document.replace(r#"<polyline fill="none" opacity="#, r#"<polyline fill="none" stroke-opacity="#);
    Ok(format!(r#"<g transform="scale({})">{}</g>"#, MAGNIFIED.recip(), content_of(&document)?))
}

fn paint(backend: &mut SVGBackend<'_>, mark: &Mark) -> Result<()> {
    let length = |length: f32| (length * MAGNIFIED).round() as u32;
    match mark {
        Mark::Fill(rect, colour) => backend.draw_rect(point(rect.min), point(rect.max), &rgba(*colour), true)?,
        Mark::Line(points, colour, width) => {
            backend.draw_path(points.iter().copied().map(point), &rgba(*colour).stroke_width(length(*width)))?
        }
        Mark::Polygon(points, colour) | Mark::Band(points, colour) => {
            backend.fill_polygon(points.iter().copied().map(point), &rgba(*colour))?
        }
        Mark::Dot(centre, colour, radius) => {
            backend.draw_circle(point(*centre), length(*radius), &rgba(*colour), true)?
        }
        Mark::Text(at, label) => paint_text(backend, *at, label)?,
        Mark::Cells(rect, colours, columns) => {
            let pitch = rect.size() / vec2(*columns as f32, (colours.len() / columns) as f32);
            for (index, &colour) in colours.iter().enumerate() {
                let corner = cell_at(rect.min, pitch, index % columns, index / columns).min;
                // Each cell reaches under the next ones, or viewers would show seams between them.
                backend.draw_rect(point(corner), point((corner + 1.5 * pitch).min(rect.max)), &rgba(colour), true)?;
            }
        }
    }
    Ok(())
}

fn paint_text(backend: &mut SVGBackend<'_>, at: Pos2, label: &Label) -> Result<()> {
    let weight = if label.is_bold { FontStyle::Bold } else { FontStyle::Normal };
    let font =
        FontDesc::new(FontFamily::Name("Inter, sans-serif"), f64::from(label.size * MAGNIFIED * FONT_FACTOR), weight);
    let across = match label.anchor {
        Anchor::Start => HPos::Left,
        Anchor::Middle => HPos::Center,
        Anchor::End => HPos::Right,
    };
    // plotters centres the lower-case letters, and a label's position is the middle of its capitals.
    let (turn, shift) =
        if label.reads_upward { (FontTransform::Rotate270, Vec2::X) } else { (FontTransform::None, Vec2::Y) };
    let style = font.transform(turn).color(&rgba(label.colour)).pos(Pos::new(across, VPos::Center));
    Ok(backend.draw_text(&label.text, &style, point(at + 0.1 * label.size * shift))?)
}

fn image(mark: &Mark) -> Result<String> {
    let Mark::Cells(rect, colours, columns) = mark else { return Ok(String::new()) };
    // Some viewers blur any image, which shows less on cells of several pixels.
    let repeat = ((2.0 * rect.width() / *columns as f32) as usize).clamp(1, 8);
    let mut pixels = Vec::new();
    for row in colours.chunks(*columns) {
        let line: Vec<_> = row.iter().flat_map(|colour| colour.to_array().repeat(repeat)).collect();
        pixels.extend(line.repeat(repeat));
    }
    let mut file = Vec::new();
    png_encoder(&mut file, (columns * repeat) as u32, (colours.len() / columns * repeat) as u32)
        .write_header()?
        .write_image_data(&pixels)?;
    Ok(format!(
        r#"<image x="{}" y="{}" width="{}" height="{}" preserveAspectRatio="none" image-rendering="optimizeSpeed" xlink:href="data:image/png;base64,{}"/>"#,
        rect.left(),
        rect.top(),
        rect.width(),
        rect.height(),
        BASE64_STANDARD.encode(file)
    ))
}

fn point(point: Pos2) -> (i32, i32) {
    ((point.x * MAGNIFIED).round() as i32, (point.y * MAGNIFIED).round() as i32)
}

fn rgba(colour: Color32) -> RGBAColor {
    let [red, green, blue, alpha] = colour.to_srgba_unmultiplied();
    RGBAColor(red, green, blue, f64::from(alpha) / 255.0)
}
