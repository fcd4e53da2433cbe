//! What the colours of a picture mean: its colour bar, and the legend of anything else.

use emath::{Rect, pos2, vec2};

use super::{Maps, MapsForm, grey, parts};
use crate::analysis::figures::signs::{self, Sign};
use crate::plot::{Mark, Scene, colour_bar, upright_bar};

impl Maps {
    /// `draw` gets the part of `room` that the key leaves, and returns what it used.
    pub(super) fn draw_with_key(
        &self,
        scene: &mut Scene,
        room: Rect,
        draw: impl FnOnce(&mut Scene, Rect) -> Rect,
    ) -> Rect {
        let style = scene.style;
        let mut legend = if self.form == MapsForm::AllHeads { Vec::new() } else { parts::legend(&self.heads[0]) };
        legend.extend(self.grey.meaning().map(|meaning| (Sign::Swatch(grey(&style)), meaning)));
        let lacks_columns = self.models.iter().any(|model| !model.lacking_columns.is_empty());
        legend.extend(lacks_columns.then_some((Sign::Swatch(grey(&style)), "not read by this model")));
        let legend_height = if legend.is_empty() { 0.0 } else { signs::legend_height(&style) };
        let mut left_over = room.with_max_y(room.bottom() - legend_height);
        // A window is short of height, and a paper's column of width.
        if !style.is_print {
            left_over.max.x -= upright_bar::width(&self.scale, &style);
            let used = draw(scene, left_over);
            let height = (used.height() - 2.0 * style.line_height()).clamp(9.0 * style.text, 17.0 * style.text);
            let corner = pos2(used.right(), room.top());
            let bar = upright_bar::draw(scene, corner, height.min(left_over.height()), &self.scale, &self.unit);
            let bottom =
                signs::draw_legend(scene, pos2(room.left(), used.bottom()), used.right() - room.left(), &legend);
            return Rect::from_min_max(room.min, pos2(bar.right(), bottom.max(bar.bottom())));
        }
        let gap = vec2(0.0, 0.6 * style.text);
        left_over.max.y -= colour_bar::height(&style) + gap.y;
        let first_mark = scene.marks.len();
        let used = draw(scene, left_over);
        let has_notches = scene.marks[first_mark..].iter().any(|mark| matches!(mark, Mark::Polygon(..)));
        let width = (17.0 * style.text).min(room.width());
        let left = (used.center().x - width / 2.0).max(room.left());
        let bottom = colour_bar::draw(scene, pos2(left, used.bottom()) + gap, width, &self.scale, &self.unit);
        legend.extend(has_notches.then_some(Sign::NEGATIVE));
        // A long legend may begin left of the bar.
        let slack = if legend.len() > 1 { left - room.left() } else { 0.0 };
        let bottom = signs::draw_legend(scene, pos2(left - slack, bottom), width + slack, &legend);
        Rect::from_min_max(room.min, pos2(used.right().max(left + width), bottom))
    }
}
