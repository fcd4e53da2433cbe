//! How often each label was taken for each other.

use emath::{Rect, pos2, vec2};

use super::{Cell, Scale, Scene, Sheet, Spot, Style};
use crate::wording::shortened;

#[derive(Clone, PartialEq)]
pub struct Confusion {
    pub labels: Vec<String>,
    /// By true label, and then by predicted one.
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub(super) fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let (style, count) = (scene.style, self.labels.len() as f32);
        let names: Vec<_> = self.labels.iter().map(|name| style.label(&shortened(name, 12)).sized(0.9)).collect();
        let margin =
            names.iter().map(|name| name.width()).fold(0.0, f32::max) + 0.4 * style.text + 1.3 * style.line_height();
        let pitch =
            ((room.size().min_elem() - margin) / count).clamp(0.1, style.text * if style.is_print { 3.0 } else { 5.0 });
        let cells = Rect::from_min_size(room.min + vec2(margin, 0.0), vec2(pitch, pitch) * count);
        let shrink = (pitch / style.text).min(1.0);
        for (row, (counts, name)) in self.counts.iter().zip(names).enumerate() {
            let (total, middle) = (counts.iter().sum::<usize>().max(1), (row as f32 + 0.5) * pitch);
            for (column, &count) in counts.iter().enumerate() {
                let cell = Rect::from_min_size(cells.min + vec2(column as f32, row as f32) * pitch, vec2(pitch, pitch))
                    .shrink(0.03 * pitch);
                let colour = Scale::colour_at(
                    (count as f32 / total as f32).sqrt() * if row == column { 0.9 } else { -0.9 },
                    &style,
                );
                scene.fill(cell, colour);
                if count > 0 {
                    scene.text(
                        cell.center(),
                        style
                            .label(&count.to_string())
                            .sized(0.9 * shrink)
                            .fitted(0.85 * pitch)
                            .coloured(Style::ink_on(colour))
                            .centred(),
                    );
                }
            }
            scene
                .text(pos2(cells.left() - 0.4 * style.text, cells.top() + middle), name.clone().sized(shrink).ending());
            scene.text(
                pos2(cells.left() + middle, cells.bottom() + 0.4 * style.text),
                name.sized(shrink).ending().upward(),
            );
        }
        let title = |text| style.label(text).sized(0.9).faint(&style).centred();
        scene.text(pos2(room.left() + 0.5 * style.line_height(), cells.center().y), title("Label").upward());
        scene.text(pos2(cells.center().x, cells.bottom() + margin - 0.5 * style.line_height()), title("Predicted"));
        scene.spots.push((cells, Spot::Queries));
        Rect::from_min_max(room.min, cells.max + vec2(0.0, margin))
    }

    pub(super) fn sheet(&self) -> Sheet<'_> {
        let rows = self.labels.iter().zip(&self.counts).flat_map(|(label, counts)| {
            self.labels
                .iter()
                .zip(counts)
                .map(move |(predicted, &count)| vec![Cell::text(label), Cell::text(predicted), Cell::Count(count)])
        });
        Sheet::new(&["label", "predicted", "count"], rows)
    }
}
