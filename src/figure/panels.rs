//! Small charts side by side, which share their legend and the titles of their axes.

use emath::{Rect, pos2, vec2};

use super::chart::draw_legend;
use super::{Chart, Scene, Table};

pub struct Panels {
    /// Each with its title.
    pub charts: Vec<(String, Chart)>,
    pub(super) table: Table,
}

impl Panels {
    /// `None` without any charts.
    pub fn new(charts: Vec<(String, Chart)>, table: Table) -> Option<Self> {
        (!charts.is_empty()).then_some(Self { charts, table })
    }

    pub(super) fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let (style, first) = (scene.style, &self.charts[0].1);
        let narrowest = style.text * if first.categories.len() <= 9 { 12.0 } else { 20.0 };
        let widest = ((room.width() / narrowest) as usize).clamp(1, 3);
        let across = if self.charts.len() == 4 { 2 } else { self.charts.len() }.min(widest);
        let left = room.left() + 1.2 * style.line_height();
        let width = ((room.right() - left) / across as f32).min(26.0 * style.text);
        let right = left + width * across as f32;
        let series = self.charts.iter().flat_map(|(_, chart)| &chart.series);
        let top = draw_legend(scene, series, pos2(left + 2.0 * style.text, room.top()), right);
        let mut bottom = top;
        for row in self.charts.chunks(across) {
            let above = bottom + 0.6 * style.text;
            for (place, (title, chart)) in row.iter().enumerate() {
                let corner = pos2(left + width * place as f32, above + 1.3 * style.line_height());
                let (plot, foot) = chart.draw_plot(scene, Rect::from_min_size(corner, vec2(width, 10.5 * style.text)));
                scene.text(
                    pos2(plot.left(), above + 0.5 * style.line_height()),
                    style.label(title).bold().fitted(plot.width()),
                );
                bottom = bottom.max(foot);
            }
        }
        let plots = Rect::from_min_max(pos2(left, top), pos2(right, bottom));
        Rect::from_min_max(room.min, pos2(right, first.draw_titles(scene, plots, room.left(), bottom)))
    }
}
