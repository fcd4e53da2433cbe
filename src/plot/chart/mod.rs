//! Lines, bands, bars and points on two axes.

mod ink;
mod layout;
mod leaders;
mod panels;
mod series;

use emath::{Rect, pos2};

pub use ink::Ink;
use layout::Layout;
pub use panels::Panels;
pub use series::{Datum, Destination, Series, SeriesKind, Target, draw_legend};

use super::{Picture, Scene, Sheet, Table};

pub struct Chart {
    pub x_title: String,
    pub y_title: String,
    /// Names for x = 0, 1, 2 and so on. Without any, x is a number.
    pub categories: Vec<String>,
    pub series: Vec<Series>,
    pub table: Table,
}

impl Chart {
    /// Draws the axes and their titles so that they fill `room`, for the window.
    pub fn draw_axes(&self, scene: &mut Scene, room: Rect) -> Layout<'_> {
        let style = scene.style;
        let title_room = 1.2 * style.line_height();
        let mut layout = Layout::new(self, style, room.with_min_x(room.left() + title_room));
        // Names on two lines leave no room for a title, and need none.
        let x_title = if layout.has_folded_names() { "" } else { &self.x_title };
        let below = layout.foot() - room.bottom() + if x_title.is_empty() { 0.0 } else { title_room };
        layout.plot.max.y = (room.bottom() - below).max(room.top() + style.text);
        layout.draw_axes(scene);
        draw_titles(scene, [x_title, &self.y_title], layout.plot, room.left(), layout.foot());
        layout
    }
}

impl Picture for Chart {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let natural = style.text * f32::max(38.0, 1.1 * self.categories.len() as f32 + 6.0);
        let left = room.left() + 1.2 * style.line_height();
        let right = room.left() + if style.fills_width { room.width() } else { room.width().min(natural) };
        let legend_corner = pos2(left + 2.0 * style.text, room.top());
        let top = draw_legend(scene, self.series.iter(), legend_corner, right) + 0.6 * style.text;
        let layout = Layout::new(self, style, Rect::from_x_y_ranges(left..=right, top..=top + 19.0 * style.text));
        layout.draw(scene);
        let bottom = draw_titles(scene, [&self.x_title, &self.y_title], layout.plot, room.left(), layout.foot());
        Rect::from_min_max(room.min, pos2(right, bottom))
    }

    fn sheet(&self) -> Sheet<'_> {
        self.table.as_sheet()
    }
}

/// One title stands below `foot`, and the other right of `left`. Returns their bottom.
fn draw_titles(scene: &mut Scene, [x_title, y_title]: [&str; 2], plot: Rect, left: f32, foot: f32) -> f32 {
    let style = scene.style;
    let line = style.line_height();
    scene.text(pos2(plot.center().x, foot + 0.7 * line), style.label(x_title).fitted(plot.width()).centred());
    scene.text(pos2(left + 0.5 * line, plot.center().y), style.label(y_title).fitted(plot.height()).centred().upward());
    foot + 1.2 * line
}
