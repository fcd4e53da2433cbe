//! The sentences that the pinned head changes most.

use egui::{Label, ScrollArea, Ui};

use crate::app::{Action, MaskAction};
use crate::common::wording::{counted, percent, signed};
use crate::features::importance::changes::Change;
use crate::features::importance::figures::column_text;
use crate::features::importance::{Column, Importance};
use crate::gui::explaining::with_terms;
use crate::gui::heads::{interval_text, significance_text};
use crate::gui::list_row::{ListRow, marked};
use crate::gui::widgets::{centred_note, faint, strong};
use crate::gui::{View, list_row};

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let importance = state.feature::<Importance>();
    let swept = importance.studied(state).filter(|studied| studied.summary.sentences(Column::Changed) > 0);
    let Some((studied, head)) = swept.zip(state.pinned) else {
        return centred_note(ui, "Right-click a head in the grid to see the sentences that it changes");
    };
    if studied.summary.unmeasured(Column::Changed).contains(&head) {
        return centred_note(
            ui,
            &format!("{head} was not among the likeliest heads, so it was not measured. Sweep all heads to measure it"),
        );
    }
    let changes = importance.changes(state);
    let cause = match studied.experiment().ablation.is_zero() {
        true => format!("Masking {head}"),
        false => format!("Replacing {head} by its mean"),
    };
    let title = changes.map(|changes| format!("{cause} changes {}", counted(changes.len(), "sentence")));
    ui.spacing_mut().item_spacing.y = 3.0;
    let explanation = "The most changed come first. Under each source is its translation with this head, and then \
                       without it. The percentage is the share of the words that differ. Click one to open it";
    ui.add(Label::new(strong(title.unwrap_or(head.to_string()))).wrap()).on_hover_text(explanation);
    if let Some(ablation) = studied.summary.ablation(Column::Bleu) {
        let change = studied.summary.values(Column::Bleu)[&head];
        let mut text = format!("{} {}", column_text(Column::Bleu).name, signed(change, 2));
        if let Some(estimate) = ablation.estimates.get(&head) {
            text += &format!("; {}; {}", interval_text(estimate, 2), significance_text(estimate));
        }
        with_terms(ui.add(Label::new(faint(&text)).wrap()), &text);
    }
    ui.add_space(3.0);
    ui.spacing_mut().item_spacing.y = 0.0;
    let changes = changes.unwrap_or_default();
    let corpus = &studied.experiment().corpus;
    let list = ScrollArea::vertical().id_salt(head).auto_shrink(false);
    list.show_rows(ui, list_row::height(2), changes.len(), |ui, places| {
        for Change { row, before, after, diff } in &changes[places] {
            let lines = vec![marked(ui, before, &diff.removed, true), marked(ui, after, &diff.added, false)];
            let listed = ListRow { corpus, index: *row, badge: percent(diff.share.into()), lines, is_selected: false };
            if listed.show(ui, "Changed row").clicked() && state.model.is_some() {
                let mask = MaskAction::Set(studied.experiment().mask_with([head]));
                view.actions.extend([Action::SelectRow(*row), Action::Mask(mask), Action::ShowSentence]);
            }
        }
    });
}
