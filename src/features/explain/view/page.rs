//! What all pages do alike: keep the last picture up while the next is made, and say why where there is none.

use egui::{Label, Ui};

use crate::app::Stage;
use crate::features::explain::state::Shown;
use crate::gui::View;
use crate::gui::explaining::with_terms;
use crate::gui::offer::{Offer, Sketch};
use crate::gui::remedies::{Needs, other_model_buttons};
use crate::gui::widgets::{centred_note, fade_unless, faint, is_low, strong};
use crate::plot::Figure;

pub const SOURCES: Offer<'_> = Offer {
    title: "Where did each word come from?",
    gives: "This follows each word of the translation back to the source, and to the words before it.",
    sketch: Sketch::Grid,
};
pub const CONFIDENCE: Offer<'_> = Offer {
    title: "How sure was the model?",
    gives: "This shows the probability of each token that it wrote.",
    sketch: Sketch::Bars,
};
pub const LAYERS: Offer<'_> = Offer {
    title: "In which layer is each word decided?",
    gives: "This shows the word that the model would write if it stopped after each layer.",
    sketch: Sketch::Grid,
};
pub const DEPTH: Offer<'_> = Offer {
    title: "What does each layer of the encoder add?",
    gives: "This translates the sentence from an encoder that stops early.",
    sketch: Sketch::Rows,
};

/// The findings to draw, after which `ui` draws faintly unless they are current. Without any, it has written why.
pub fn of_sentence<'a, T>(ui: &mut Ui, view: &mut View<'_>, page: &Offer<'_>, shown: &Shown<'a, T>) -> Option<&'a T> {
    let state = view.state;
    if page.is_lacking(ui, view, Needs::Model) {
        return None;
    }
    match shown.stage {
        _ if state.sentence.source.trim().is_empty() => {
            page.waiting(ui, "Type a sentence, or click one in the corpus.")
        }
        _ if state.refusal().is_some() => page.waiting(ui, "This sentence has no translation to explain."),
        _ if state.ready_mask().is_none() => page.waiting_for_means(ui, view),
        Stage::Failed(cause) => page.blocked(ui, cause, |_| {}),
        stage if shown.latest.is_some() => {
            fade_unless(ui, stage == Stage::Finished);
            return shown.latest;
        }
        // These pass within a moment, where a panel would only flash.
        _ if state.trace().is_none() => centred_note(ui, "This appears with the translation"),
        _ => centred_note(ui, "Measuring…"),
    }
    None
}

/// Whether the open model lacks what a page shows. If so, it has written why, and offered another.
pub fn is_refused(ui: &mut Ui, view: &mut View<'_>, page: &Offer<'_>, check: Option<anyhow::Result<()>>) -> bool {
    let Some(Err(cause)) = check else { return false };
    page.blocked(ui, &cause.to_string(), |ui| other_model_buttons(ui, view));
    true
}

/// As a chart has it. In a low window the note is the title's tooltip, and leaves its room to the picture.
pub fn heading(ui: &mut Ui, figure: &Figure) {
    ui.spacing_mut().item_spacing.y = 3.0;
    let title = ui.add(Label::new(strong(&figure.title)).wrap());
    if is_low(ui) {
        with_terms(title.on_hover_text(&figure.note), &figure.title);
        return;
    }
    with_terms(title, &figure.title);
    with_terms(ui.add(Label::new(faint(&figure.note)).wrap()), &figure.note);
    ui.add_space(3.0);
}
