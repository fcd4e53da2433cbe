//! The fields that edit a figure's title, note and labels.

use egui::{Button, ScrollArea, TextEdit, Ui, vec2};

use crate::gui::widgets::{faint, title_row};
use crate::plot::{Figure, TextRole, Wording};

/// In characters.
const LONGEST_LINE: usize = 200;
const LONGEST_NOTE: usize = 2000;

/// The texts of one page, in their original words.
pub(super) struct Texts<'a>(Vec<(TextRole, &'a str)>);

impl<'a> Texts<'a> {
    pub fn new(figure: &'a Figure, is_bare: bool, labels: &'a [String]) -> Self {
        let caption = [(TextRole::Title, figure.title.as_str()), (TextRole::Note, figure.note.as_str())];
        let labels = labels.iter().map(|label| (TextRole::Label, label.as_str()));
        Self(caption.into_iter().filter(|_| !is_bare).chain(labels).collect())
    }

    pub fn are_edited(&self, wording: &Wording) -> bool {
        self.0.iter().any(|&(role, original)| wording.get(role, original) != original)
    }

    /// Takes the room that is left.
    pub fn show(&self, ui: &mut Ui, wording: &mut Wording) {
        title_row(ui, "Wording", |ui| {
            let reset = ui.add_enabled(self.are_edited(wording), Button::new("Reset"));
            if reset.on_hover_text("Go back to the original words").clicked() {
                *wording = Wording::default();
            }
        });
        ScrollArea::vertical().id_salt("wording").min_scrolled_height(0.0).auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            ui.set_width(ui.available_width() - ui.spacing().scroll.bar_width);
            for texts in self.0.chunk_by(|one, next| one.0 == next.0) {
                let (heading, hint) = described(texts[0].0);
                ui.label(faint(heading)).on_hover_text(hint);
                for &(role, original) in texts {
                    show_field(ui, role, original, wording);
                }
            }
        });
    }
}

fn described(role: TextRole) -> (&'static str, &'static str) {
    match role {
        TextRole::Title => ("Title", "The bold line at the top. Empty it to leave it out"),
        TextRole::Note => ("Note", "What a reader needs to know, under the title. Empty it to leave it out"),
        TextRole::Label => ("Labels", "The names of the axes, the legend and the colours. Empty one to leave it out"),
    }
}

fn show_field(ui: &mut Ui, role: TextRole, original: &str, wording: &mut Wording) {
    let mut text = wording.get(role, original).to_owned();
    let (field, name) = match role {
        TextRole::Title => (TextEdit::singleline(&mut text).char_limit(LONGEST_LINE), "Figure title".to_owned()),
        TextRole::Note => {
            (TextEdit::multiline(&mut text).desired_rows(1).char_limit(LONGEST_NOTE), "Figure note".to_owned())
        }
        TextRole::Label => (TextEdit::singleline(&mut text).char_limit(LONGEST_LINE), format!("Label: {original}")),
    };
    let field = field.id_salt((role, original)).hint_text(original.to_owned()).margin(vec2(7.0, 4.0));
    if ui.add(field.desired_width(ui.available_width())).accessible_name(name).changed() {
        wording.set(role, original, text);
    }
}
