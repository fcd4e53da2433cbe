//! What the pointer and the keys do.

use egui::{Grid, Ui};

use super::shortcuts;
use super::widgets::{faint, strong};

const POINTER: [(&str, &str); 6] = [
    ("Click a head", "Mask or unmask it; a row or column number toggles the line"),
    ("Right-click or Shift-click it", "Pin it without masking it; the slider then scales it"),
    ("Point at a word", "Light up what it attends to; under Explain, where it came from or went"),
    ("Click a translated word", "Colour the grid by the heads that carry it"),
    ("Scroll or drag a heatmap", "Zoom or pan; double-click to reset"),
    ("Drop a folder or a file", "Open it as a model or a corpus"),
];

pub fn show(ui: &mut Ui) {
    ui.heading(concat!("Headscope ", env!("CARGO_PKG_VERSION")));
    let entry = |ui: &mut Ui, gesture: &str, meaning: &str| {
        ui.label(strong(gesture));
        ui.label(meaning);
    };
    Grid::new("pointer").spacing([14.0, 0.0]).show(ui, |ui| {
        for (gesture, meaning) in POINTER {
            entry(ui, gesture, meaning);
            ui.end_row();
        }
    });
    ui.separator();
    Grid::new("keys").spacing([14.0, 0.0]).show(ui, |ui| {
        let (left, right) = shortcuts::ALL.split_at(shortcuts::ALL.len().div_ceil(2));
        for (row, first) in left.iter().enumerate() {
            for shortcut in [first].into_iter().chain(right.get(row)) {
                entry(ui, &ui.ctx().format_shortcut(&shortcut.keys), shortcut.meaning);
            }
            ui.end_row();
        }
    });
    ui.label(faint("Esc leaves a text field, so that the keys reach the grid. Ctrl with + or − scales the window."));
    if ui.button("Close").clicked() {
        ui.close();
    }
}
