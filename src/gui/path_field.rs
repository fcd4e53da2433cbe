//! A path that is typed, or chosen in the system's dialog.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use egui::text::CCursorRange;
use egui::text_edit::TextEditState;
use egui::{Button, Key, Response, Ui};

use super::widgets::{from_right, text_field};

#[derive(Default)]
pub struct PathField {
    pub text: String,
    /// A dialog is first laid out unseen, when nothing in it can take the focus.
    awaits_focus: bool,
    chosen: Option<Receiver<Option<PathBuf>>>,
}

impl PathField {
    /// `browse` opens the system's dialog, on a thread of its own.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        name: &str,
        hint: &str,
        takes_focus: bool,
        browse: impl FnOnce() -> Option<PathBuf> + Send + 'static,
    ) -> Entry {
        let mut entry = Entry::Unfinished;
        match self.chosen.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => {}
            Some(Ok(Some(path))) => {
                self.text = path.to_string_lossy().into_owned();
                self.chosen = None;
                entry = Entry::Browsed;
            }
            Some(_) => self.chosen = None,
        }
        from_right(ui, |ui| {
            let button = ui.add_enabled(self.chosen.is_none(), Button::new("Browse…"));
            if button.accessible_name(format!("Browse: {name}")).clicked() {
                let (sender, receiver) = channel();
                let context = ui.ctx().clone();
                self.chosen = Some(receiver);
                std::thread::spawn(move || {
                    // Nobody listens if the dialog was closed meanwhile.
                    let _ = sender.send(browse());
                    context.request_repaint();
                });
            }
            let field = text_field(ui, &mut self.text, name, hint);
            self.awaits_focus |= takes_focus;
            if self.awaits_focus && ui.is_enabled() {
                self.awaits_focus = false;
                focus_with_all_selected(&field, &self.text);
            }
            if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                entry = Entry::Entered;
                if self.path().is_none() {
                    field.request_focus();
                }
            }
        });
        entry
    }

    /// As a shell would read it: without the quotes of a copied path, and with `~` as the home folder.
    pub fn path(&self) -> Option<PathBuf> {
        let text = Some(self.text.trim().trim_matches(['"', '\''])).filter(|text| !text.is_empty())?;
        Some(text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| text.into()))
    }
}

/// What the user types then replaces the text.
fn focus_with_all_selected(field: &Response, text: &str) {
    field.request_focus();
    let mut state = TextEditState::load(&field.ctx, field.id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::select_all_str(text)));
    state.store(&field.ctx, field.id);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Unfinished,
    Entered,
    Browsed,
}
