//! How often each label was taken for each other.

use emath::{Rect, Vec2, pos2, vec2};

use super::{Cell, Label, Picture, Scale, Scene, Sheet, Style, cell_at, colour_bar};
use crate::common::wording::shortened;

/// Of a row's examples. The square root lets rare mistakes show beside the right answers.
const SCALE: Scale = Scale { is_square_root: true, ..Scale::SHARE };

#[derive(Clone, PartialEq)]
pub struct Confusion {
    pub labels: Vec<String>,
    /// By true label, and then by predicted one.
    pub counts: Vec<Vec<usize>>,
}

/// The spot that covers all cells.
#[derive(Clone, Copy, PartialEq)]
pub struct ConfusionCells;

impl Picture for Confusion {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let count = self.labels.len() as f32;
        let gap = 0.4 * style.text;
        let names: Vec<_> = self.labels.iter().map(|name| style.label(&shortened(name, 12)).sized(0.9)).collect();
        let margin = Label::widest(&names) + gap + 1.3 * style.line_height();
        let largest = style.text * if style.is_print { 3.0 } else { 5.0 };
        let side = room.width().min(room.height() - colour_bar::height(&style) - gap);
        let pitch = ((side - margin) / count).clamp(0.1, largest);
        let cells = Rect::from_min_size(room.min + vec2(margin, 0.0), Vec2::splat(pitch * count));
        let shrink = (pitch / style.text).min(1.0);
        for (row, (counts, name)) in self.counts.iter().zip(names).enumerate() {
            let total = counts.iter().sum::<usize>().max(1);
            for (column, &count) in counts.iter().enumerate() {
                let cell = cell_at(cells.min, Vec2::splat(pitch), column, row).shrink(0.03 * pitch);
                let colour = SCALE.colour(count as f64 / total as f64, &style);
                scene.fill(cell, colour);
                if row == column {
                    scene.outline(cell, style.ink, style.hairline());
                }
                if count > 0 {
                    let label = style.label(&count.to_string()).sized(0.9 * shrink).fitted(0.85 * pitch);
                    scene.text(cell.center(), label.coloured(Style::ink_on(colour)).centred());
                }
            }
            let name = name.sized(shrink).ending();
            let middle = (row as f32 + 0.5) * pitch;
            scene.text(pos2(cells.left() - gap, cells.top() + middle), name.clone());
            scene.text(pos2(cells.left() + middle, cells.bottom() + gap), name.upward());
        }
        let [rows, columns] =
            ["True label", "Predicted"].map(|text| style.faint(&scene.worded(text)).sized(0.9).centred());
        let rows = rows.fitted(cells.height().max(5.0 * style.text)).upward();
        scene.text(pos2(room.left() + 0.5 * style.line_height(), cells.center().y), rows);
        scene.text(pos2(cells.center().x, cells.bottom() + margin - 0.5 * style.line_height()), columns);
        scene.spot(cells, ConfusionCells);
        let width = (cells.right() - room.left()).max(room.width().min(17.0 * style.text));
        let corner = pos2(room.left(), cells.bottom() + margin + gap);
        let bottom = colour_bar::draw(scene, corner, width, &SCALE, "Share of the row");
        Rect::from_min_max(room.min, pos2(room.left() + width, bottom))
    }

    fn sheet(&self) -> Sheet<'_> {
        let rows = self.labels.iter().zip(&self.counts).flat_map(|(label, counts)| {
            let pairs = self.labels.iter().zip(counts);
            pairs.map(move |(predicted, &count)| vec![Cell::text(label), Cell::text(predicted), Cell::Count(count)])
        });
        Sheet::new(&["label", "predicted", "count"], rows)
    }
}
