//! The titles of a chart's axes, on as many lines as they need.

use emath::{Rect, pos2};

use super::Chart;
use crate::plot::{Label, Scene, Style};

/// In print a title is always whole.
const MOST_LINES_ON_SCREEN: usize = 2;

pub(super) struct Title {
    lines: Vec<Label>,
    style: Style,
}

impl Title {
    pub fn of_x(chart: &Chart, scene: &Scene, length: f32) -> Self {
        Self::new(&scene.worded(&chart.x_title), scene.style, length)
    }

    /// No edit can take away that the scale is not linear.
    pub fn of_y(chart: &Chart, scene: &Scene, length: f32) -> Self {
        let scale = if chart.is_histogram() { " (square-root scale)" } else { "" };
        Self::new(format!("{}{scale}", scene.worded(&chart.y_title)).trim(), scene.style, length)
    }

    fn new(text: &str, style: Style, length: f32) -> Self {
        let whole = style.label(text).centred();
        let label = if whole.width() <= length { whole } else { whole.sized(0.9) };
        let mut lines = label.wrapped(length);
        if !style.is_print && lines.len() > MOST_LINES_ON_SCREEN {
            let rest = Vec::from_iter(lines.drain(MOST_LINES_ON_SCREEN - 1..).map(|line| line.text)).join(" ");
            lines.push(Label { text: rest, ..label }.cut_to(length));
        }
        Self { lines, style }
    }

    /// Across its lines, with the gap to the ticks.
    pub fn thickness(&self) -> f32 {
        if self.lines.is_empty() { 0.0 } else { self.middle_of(self.lines.len() - 1) + 0.7 * self.style.line_height() }
    }

    fn middle_of(&self, line: usize) -> f32 {
        0.5 * self.style.line_height() + 1.1 * self.style.text * line as f32
    }

    /// Returns its bottom.
    pub fn draw_below(&self, scene: &mut Scene, plot: Rect, foot: f32) -> f32 {
        for (number, line) in self.lines.iter().enumerate() {
            let y = foot + 0.2 * self.style.line_height() + self.middle_of(number);
            scene.text(pos2(plot.center().x, y), line.clone());
        }
        foot + self.thickness()
    }

    /// It reads upward, and reaches no higher than the plot.
    pub fn draw_beside(&self, scene: &mut Scene, plot: Rect, left: f32) {
        let y = plot.top() + plot.height().max(Label::widest(&self.lines)) / 2.0;
        for (number, line) in self.lines.iter().enumerate() {
            scene.text(pos2(left + self.middle_of(number), y), line.clone().upward());
        }
    }
}
