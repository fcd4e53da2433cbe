//! Notices text that is typed while no field has the focus, so that its spaces do not toggle a head.

use egui::{Event, Id, Key, Ui};

/// After this many seconds without a character, the typing is over.
const PAUSE: f64 = 3.0;

/// Call it on every frame. A click, an arrow key or Esc ends the typing at once.
pub fn is_going_on(ui: &Ui) -> bool {
    let id = Id::unique("last typed character");
    let mut last_typed: Option<f64> = ui.data(|data| data.get_temp(id)).flatten();
    let now = ui.input(|input| {
        for event in &input.events {
            match event {
                Event::Text(text) if text != " " && !input.modifiers.alt => last_typed = Some(input.time),
                Event::PointerButton { .. }
                | Event::Key {
                    key: Key::Escape | Key::ArrowLeft | Key::ArrowRight | Key::ArrowUp | Key::ArrowDown,
                    ..
                } => last_typed = None,
                _ => {}
            }
        }
        input.time
    });
    ui.data_mut(|data| data.insert_temp(id, last_typed));
    last_typed.is_some_and(|time| now - time < PAUSE)
}
