//! What all pages do alike: keep the last picture up while the next is made, and say why where there is none.

use egui::{Label, Ui};

use crate::app::{Stage, State};
use crate::features::explain::state::Shown;
use crate::gui::widgets::{centred_note, fade_unless, faint, title_row};
use crate::plot::Figure;

/// The findings to draw, after which `ui` draws faintly unless they are current. Without any, it has written why.
pub fn of_sentence<'a, T>(ui: &mut Ui, state: &State, shown: &Shown<'a, T>) -> Option<&'a T> {
    let note = match shown.stage {
        _ if state.setup().is_none() => "This needs a model, and none is open",
        _ if state.sentence.source.trim().is_empty() => "Type a sentence, or click one in the corpus",
        _ if state.refusal().is_some() => "This sentence has no translation to explain",
        _ if state.ready_mask().is_none() => "This waits for the heads' means",
        Stage::Failed(cause) => cause,
        stage if shown.latest.is_some() => {
            fade_unless(ui, stage == Stage::Finished);
            return shown.latest;
        }
        _ if state.trace().is_none() => "This appears with the translation",
        _ => "Measuring…",
    };
    centred_note(ui, note);
    None
}

/// Whether the open model lacks what a page shows. If so, it has written why.
pub fn is_refused(ui: &mut Ui, check: Option<anyhow::Result<()>>) -> bool {
    let Some(Err(cause)) = check else { return false };
    centred_note(ui, &cause.to_string());
    true
}

/// As a chart has it.
pub fn heading(ui: &mut Ui, figure: &Figure) {
    ui.spacing_mut().item_spacing.y = 3.0;
    title_row(ui, &figure.title, |_| {});
    ui.add(Label::new(faint(&figure.note)).wrap());
    ui.add_space(3.0);
}
