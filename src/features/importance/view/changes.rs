//! The sentences that the pinned head changes most.

use egui::{Label, ScrollArea, Ui};

use crate::app::{Action, MaskAction};
use crate::common::wording::{counted, percent, signed};
use crate::features::importance::Column;
use crate::features::importance::Importance;
use crate::features::importance::figures::column_text;
use crate::gui::View;
use crate::gui::heads::{interval_text, significance_text};
use crate::gui::list_row::{self, ListRow, marked};
use crate::gui::widgets::{centred_note, faint, strong};

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let (Some(studied), Some(head)) = (
        state.feature::<Importance>().studied(state).filter(|studied| studied.summary.sentences(Column::Changed) > 0),
        state.pinned,
    ) else {
        return centred_note(ui, "After the sweep, a head shows the sentences that it changes");
    };
    let changes = state.feature::<Importance>().changes(state).unwrap_or_default();
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.label(strong(
        state.feature::<Importance>().changes(state).map_or(head.to_string(), |changes| {
            format!("Masking {head} changes {}", counted(changes.len(), "sentence"))
        }),
    ));
    if let Some(ablation) = studied.summary.ablations.get(&Column::Bleu) {
        let estimate = &ablation.estimates[&head];
        let test = if ablation.is_tested() {
            format!("; {}; {}", interval_text(estimate, 2), significance_text(estimate))
        } else {
            String::new()
        };
        ui.add(
            Label::new(faint(format!("{} {}{test}", column_text(Column::Bleu).name, signed(estimate.change, 2))))
                .wrap(),
        );
    }
    ui.add_space(3.0);
    ui.spacing_mut().item_spacing.y = 0.0;
    let (corpus, base) = (&studied.experiment().corpus, &studied.experiment().base);
    ScrollArea::vertical().id_salt(head).auto_shrink(false).show_rows(
        ui,
        list_row::height(2),
        changes.len(),
        |ui, places| {
            for change in &changes[places] {
                let lines = [0, 1].map(|side| marked(ui, &change.texts[side].0, &change.texts[side].1, side == 0));
                let row = ListRow {
                    corpus,
                    index: change.row,
                    badge: percent(change.share.into()),
                    lines: lines.into(),
                    is_selected: false,
                };
                if row.show(ui, "Changed row").clicked() && state.model.is_some() {
                    view.actions.extend([
                        Action::SelectRow(change.row),
                        Action::Mask(MaskAction::Set(base.with([head]))),
                        Action::ShowSentence,
                    ]);
                }
            }
        },
    );
}
