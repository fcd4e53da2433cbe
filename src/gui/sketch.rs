//! Schematic pictures of a kind of result. They are grey and framed with dashes, so that nobody takes one for data.

use egui::{Align2, Color32, Painter, Pos2, Rect, Shape, Stroke, Ui, vec2};

use super::theme::{Palette, font};

const CAPTION_HEIGHT: f32 = 14.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sketch {
    Grid,
    /// They fall, as a score does when more is masked.
    Curves,
    RisingCurves,
    Bars,
    Scatter,
    /// Rows of text, as in a table or a list of sentences.
    Rows,
}

impl Sketch {
    pub(super) fn paint(self, ui: &Ui, frame: Rect) {
        let palette = Palette::of(ui);
        let painter = ui.painter();
        painter.rect_filled(frame, 0.0, palette.field);
        let outline = [frame.left_top(), frame.right_top(), frame.right_bottom(), frame.left_bottom(), frame.min];
        painter.extend(Shape::dashed_line(&outline, Stroke::new(1.0, palette.rule), 4.0, 3.0));
        let corner = frame.right_bottom() - vec2(6.0, 3.0);
        painter.text(corner, Align2::RIGHT_BOTTOM, "sketch", font(11.0, false), palette.faint_ink);

        let area = frame.with_max_y(frame.bottom() - CAPTION_HEIGHT + 4.0).shrink(11.0);
        let pen = Pen { painter, area, palette };
        match self {
            Self::Grid => pen.grid(),
            Self::Curves => pen.curves(|x, bend| 0.92 - 0.85 * x.powf(bend)),
            Self::RisingCurves => pen.curves(|x, bend| 0.2 + (0.35 + 0.1 * bend) * (1.0 - (1.0 - x).powi(3))),
            Self::Bars => pen.bars(),
            Self::Scatter => pen.scatter(),
            Self::Rows => pen.rows(),
        }
    }
}

/// Draws in a unit square, whose y runs upward.
struct Pen<'a> {
    painter: &'a Painter,
    area: Rect,
    palette: Palette,
}

impl Pen<'_> {
    fn at(&self, x: f32, y: f32) -> Pos2 {
        self.area.lerp_inside(vec2(x, 1.0 - y))
    }

    fn grey(&self, strength: f32) -> Color32 {
        self.palette.field.lerp_to_gamma(self.palette.faint_ink, 0.15 + 0.65 * strength)
    }

    fn block(&self, [left, bottom]: [f32; 2], [width, height]: [f32; 2], strength: f32) {
        let rect = Rect::from_two_pos(self.at(left, bottom), self.at(left + width, bottom + height));
        self.painter.rect_filled(rect, 2.0, self.grey(strength));
    }

    fn axes(&self) {
        self.painter.line(vec![self.at(0.0, 1.0), self.at(0.0, 0.0), self.at(1.0, 0.0)], (1.0, self.grey(0.5)));
    }

    fn grid(&self) {
        for cell in 0..40 {
            let corner = [(cell % 8) as f32 / 8.0, (cell / 8) as f32 / 5.0];
            self.block(corner, [0.108, 0.17], uneven(cell).powi(5));
        }
    }

    fn curves(&self, height: impl Fn(f32, f32) -> f32) {
        self.axes();
        for (bend, strength) in [(0.5, 0.3), (1.5, 0.6), (4.0, 1.0)] {
            let points = (0..=24).map(|step| step as f32 / 24.0).map(|x| self.at(x, height(x, bend)));
            self.painter.line(points.collect(), (2.0, self.grey(strength)));
        }
    }

    fn bars(&self) {
        self.axes();
        for bar in 0..7 {
            self.block([0.05 + 0.135 * bar as f32, 0.0], [0.095, 0.2 + 0.75 * uneven(bar)], 0.6);
        }
    }

    fn scatter(&self) {
        self.axes();
        for point in 0..22 {
            let x = 0.07 + 0.88 * (point as f32 / 21.0).powi(2);
            self.painter.circle_filled(self.at(x, 0.05 + 0.7 * x + 0.25 * uneven(point)), 2.5, self.grey(0.8));
        }
    }

    fn rows(&self) {
        for row in 0..5 {
            let bottom = 0.04 + 0.2 * row as f32;
            let length = 0.2 + 0.3 * uneven(row);
            self.block([0.0, bottom], [length, 0.1], 0.25);
            self.block([length + 0.03, bottom], [0.16, 0.1], 0.9);
            self.block([length + 0.22, bottom], [0.22, 0.1], 0.25);
        }
    }
}

/// Numbers from 0 to 1 that look irregular, and are the same in every frame.
fn uneven(place: u32) -> f32 {
    ((place + 3).pow(2) as f32 * 0.618_034).fract()
}
