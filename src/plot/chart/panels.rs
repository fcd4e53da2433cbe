//! Small charts side by side, which share their legend and the titles of their axes.

use emath::{Rect, pos2, vec2};

use super::{Chart, Layout, Title, draw_legend};
use crate::plot::{Picture, Scene, Sheet, Table};

pub struct Panels {
    /// Each with its title.
    pub charts: Vec<(String, Chart)>,
    table: Table,
}

impl Panels {
    /// `None` without any charts.
    pub fn new(charts: Vec<(String, Chart)>, table: Table) -> Option<Self> {
        (!charts.is_empty()).then_some(Self { charts, table })
    }
}

impl Picture for Panels {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let (_, first) = &self.charts[0];
        let narrowest = style.text * if first.categories.len() <= 9 { 12.0 } else { 20.0 };
        let most_across = ((room.width() / narrowest) as usize).clamp(1, 3);
        let across = if self.charts.len() == 4 { 2 } else { self.charts.len() }.min(most_across);
        let rows = self.charts.len().div_ceil(across);
        let y_title = Title::of_y(first, scene, 13.0 * style.text * rows as f32);
        let left = room.left() + y_title.thickness();
        let width = ((room.right() - left) / across as f32).min(26.0 * style.text);
        let right = left + width * across as f32;
        let series = self.charts.iter().flat_map(|(_, chart)| &chart.series);
        let top = draw_legend(scene, series, pos2(left + 2.0 * style.text, room.top()), right);
        let mut bottom = top;
        for row in self.charts.chunks(across) {
            let above = bottom + 0.6 * style.text;
            for (place, (title, chart)) in row.iter().enumerate() {
                let corner = pos2(left + width * place as f32, above + 1.3 * style.line_height());
                let layout = Layout::new(chart, style, Rect::from_min_size(corner, vec2(width, 10.5 * style.text)));
                layout.draw(scene);
                let title = style.label(&scene.worded(title)).bold().fitted(layout.plot.width());
                scene.text(pos2(layout.plot.left(), above + 0.5 * style.line_height()), title);
                bottom = bottom.max(layout.foot());
            }
        }
        let plots = Rect::from_min_max(pos2(left, top), pos2(right, bottom));
        y_title.draw_beside(scene, plots, room.left());
        let bottom = Title::of_x(first, scene, plots.width()).draw_below(scene, plots, bottom);
        Rect::from_min_max(room.min, pos2(right, bottom))
    }

    fn sheet(&self) -> Sheet<'_> {
        self.table.as_sheet()
    }
}
