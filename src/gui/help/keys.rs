//! What the pointer and the keys do.

use egui::{Grid, Ui};

use crate::gui::shortcuts;
use crate::gui::widgets::{faint, strong};

pub const TITLE: &str = "Pointer and keys";

const POINTER: [(&str, &str); 6] = [
    ("Click a head", "Mask or unmask it; a row or column number toggles the line"),
    ("Right-click or Shift-click it", "Pin it without masking it; the slider under More then scales it"),
    ("Point at a word", "Light up what it attends to; under Explain, where it came from or went"),
    ("Click a translated word", "Colour the grid by the heads that carry it"),
    ("Scroll or drag a heatmap", "Zoom or pan; double-click to reset"),
    ("Drop a folder or a file", "Open it as a model or a corpus"),
];

pub fn show(ui: &mut Ui) {
    ui.heading(TITLE);
    let gestures = POINTER.map(|(gesture, meaning)| (gesture.to_owned(), meaning));
    let keys = shortcuts::ALL.map(|shortcut| (ui.ctx().format_shortcut(&shortcut.keys), shortcut.meaning));
    let widest = ui.available_width() - 230.0;
    Grid::new("keys").spacing([14.0, 2.0]).max_col_width(widest).show(ui, |ui| {
        for (gesture, meaning) in gestures.into_iter().chain(keys) {
            ui.label(strong(gesture));
            ui.label(meaning);
            ui.end_row();
        }
    });
    ui.label(faint("Esc leaves a text field, so that the keys reach the grid. Ctrl with + or − scales the window."));
}
