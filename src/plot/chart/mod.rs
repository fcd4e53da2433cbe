//! Lines, bands, bars and points on two axes.

mod axis;
mod ink;
mod layout;
mod leaders;
mod names;
mod outliers;
mod panels;
mod series;
mod titles;

use emath::{Rect, pos2};

pub use ink::Ink;
use layout::Layout;
pub use outliers::outliers;
pub use panels::Panels;
pub use series::{Datum, Destination, Series, SeriesKind, Target, draw_legend};
use titles::Title;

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
        let y_title = Title::of_y(self, scene, room.height() - style.text);
        let mut layout = Layout::new(self, style, room.with_min_x(room.left() + y_title.thickness()));
        let x_title = Title::of_x(self, scene, layout.plot.width() + style.text);
        let below = layout.foot() - room.bottom() + x_title.thickness();
        layout.plot.max.y = (room.bottom() - below).max(room.top() + style.text);
        layout.draw_axes(scene);
        y_title.draw_beside(scene, layout.plot, room.left());
        x_title.draw_below(scene, layout.plot, layout.foot());
        layout
    }

    /// Its heights follow the square root, or a narrow, full bin would flatten all the others.
    fn is_histogram(&self) -> bool {
        self.series.iter().any(|series| series.kind == SeriesKind::Bins)
    }
}

impl Picture for Chart {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let natural = style.text * f32::max(38.0, 1.1 * self.categories.len() as f32 + 6.0);
        let right = room.left() + if style.fills_width { room.width() } else { room.width().min(natural) };
        // One column would otherwise get a plot that is almost square.
        let height = (0.6 * (right - room.left())).min(19.0 * style.text);
        let y_title = Title::of_y(self, scene, height);
        let left = room.left() + y_title.thickness();
        let legend_corner = pos2(left + 2.0 * style.text, room.top());
        let top = draw_legend(scene, self.series.iter(), legend_corner, right) + 0.6 * style.text;
        let layout = Layout::new(self, style, Rect::from_x_y_ranges(left..=right, top..=top + height));
        layout.draw(scene);
        y_title.draw_beside(scene, layout.plot, room.left());
        let bottom = Title::of_x(self, scene, layout.plot.width()).draw_below(scene, layout.plot, layout.foot());
        Rect::from_min_max(room.min, pos2(right, bottom))
    }

    fn sheet(&self) -> Sheet<'_> {
        self.table.as_sheet()
    }
}
