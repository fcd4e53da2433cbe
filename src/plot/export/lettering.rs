//! Draws shaped labels: as outlines for SVG and PNG, and in embedded fonts for PDF.
//!
//! resvg could set the text itself, but it piles up the glyphs of a syllable in scripts such as Devanagari.

use std::collections::HashMap;

use emath::{Pos2, Vec2, pos2, vec2};
use krilla::geom::{Point, Transform};
use krilla::paint::Fill;
use krilla::surface::Surface;
use krilla::text::{GlyphId, KrillaGlyph};
use rustybuzz::ttf_parser::{self, OutlineBuilder};

use crate::plot::text::shaping::{Glyph, Run, shape};
use crate::plot::{Label, Scene};

/// A label's position is the middle of its capitals, which is this far above the baseline.
const HALF_CAPITAL: f32 = 0.37;

/// Each run with the start of its baseline, measured from the label's position before any turn.
fn placed_runs(label: &Label) -> Vec<(Pos2, Run)> {
    let runs = shape(&label.text, label.is_bold);
    let width: f32 = runs.iter().map(Run::width).sum();
    let mut pen = pos2(-label.anchor.share() * width, HALF_CAPITAL) * label.size;
    let place = |run: Run| {
        let start = pen;
        pen.x += run.width() * label.size;
        (start, run)
    };
    runs.into_iter().map(place).collect()
}

fn degrees(label: &Label) -> f32 {
    if label.reads_upward { -90.0 } else { 0.0 }
}

/// SVG paths for all text of the scene.
pub(super) fn outlines(scene: &Scene) -> String {
    let path = |(at, label): (Pos2, &Label)| {
        let mut outline = Outline::default();
        for (mut pen, run) in placed_runs(label) {
            outline.scale = vec2(1.0, -1.0) * label.size * run.font.scale();
            for glyph in &run.glyphs {
                outline.origin = pen + vec2(1.0, -1.0) * label.size * glyph.offset;
                run.font.face.outline_glyph(ttf_parser::GlyphId(glyph.id), &mut outline);
                pen.x += glyph.advance * label.size;
            }
        }
        let [red, green, blue, _] = label.colour.to_srgba_unmultiplied();
        let transform = format!("translate({} {}) rotate({})", at.x, at.y, degrees(label));
        format!(r#"<path transform="{transform}" fill="rgb({red},{green},{blue})" d="{}"/>"#, outline.data)
    };
    scene.labels().map(path).collect()
}

pub(super) fn write_into_pdf(scene: &Scene, surface: &mut Surface<'_>) {
    let mut embedded = HashMap::new();
    surface.set_stroke(None);
    for (at, label) in scene.labels() {
        let [red, green, blue, _] = label.colour.to_srgba_unmultiplied();
        let paint = krilla::color::rgb::Color::new(red, green, blue).into();
        surface.set_fill(Some(Fill { paint, ..Fill::default() }));
        surface.push_transform(&Transform::from_translate(at.x, at.y));
        surface.push_transform(&Transform::from_rotate(degrees(label)));
        for (start, run) in placed_runs(label) {
            let embed = || krilla::text::Font::new(run.font.file.into(), run.font.index);
            if let Some(font) = embedded.entry(std::ptr::from_ref(run.font)).or_insert_with(embed) {
                let glyphs: Vec<_> = run.glyphs.iter().map(pdf_glyph).collect();
                let start = Point::from_xy(start.x, start.y);
                surface.draw_glyphs(start, &glyphs, font.clone(), &run.text, label.size, false);
            }
        }
        surface.pop();
        surface.pop();
    }
}

fn pdf_glyph(Glyph { id, advance, offset, cluster }: &Glyph) -> KrillaGlyph {
    KrillaGlyph::new(GlyphId::new((*id).into()), *advance, offset.x, offset.y, 0.0, cluster.clone(), None)
}

/// Collects the `d` of an SVG path, glyph after glyph.
#[derive(Default)]
struct Outline {
    data: String,
    origin: Pos2,
    scale: Vec2,
}

impl Outline {
    fn add(&mut self, command: char, points: &[Vec2]) {
        self.data.push(command);
        for &point in points {
            let Pos2 { x, y } = self.origin + self.scale * point;
            self.data += &format!("{x:.3} {y:.3} ");
        }
    }
}

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.add('M', &[vec2(x, y)]);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.add('L', &[vec2(x, y)]);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.add('Q', &[vec2(x1, y1), vec2(x, y)]);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.add('C', &[vec2(x1, y1), vec2(x2, y2), vec2(x, y)]);
    }

    fn close(&mut self) {
        self.add('Z', &[]);
    }
}
