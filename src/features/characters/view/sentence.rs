//! The page of the open sentence: its letters, and its heatmap or those of both models.

use egui::{Label, Ui};

use super::CharactersPanel;
use super::strip::Strip;
use crate::analysis::figures::Maps;
use crate::app::Latest;
use crate::features::attention::view::title;
use crate::features::characters::{Characters, Pane};
use crate::gui::View;
use crate::gui::widgets::{enlarge_button, fade_unless, faint, from_right, note_chart};

impl CharactersPanel {
    pub(super) fn sentence_page(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let characters = state.feature::<Characters>();
        let offer = self.page.offer();
        let (figure, is_current) = match (characters.both_pictures(state), characters.picture(state, Pane::Open)) {
            (Some(both), _) => (both.value, both.is_current),
            (None, Some(Latest { value: Ok(figure), is_current, .. })) => (figure, is_current),
            (None, Some(Latest { value: Err(reason), .. })) => return offer.blocked(ui, reason, |_| {}),
            (None, None) => return offer.waiting(ui, "It appears with the translation."),
        };
        let Some(maps) = figure.picture::<Maps>() else { return };
        fade_unless(ui, is_current);
        note_chart(ui, &figure.name);
        ui.spacing_mut().item_spacing.y = 2.0;
        let of_second = characters.picture(state, Pane::Beside).and_then(|picture| picture.value.as_ref().err());
        let note = of_second.map_or(figure.note.clone(), |reason| format!("The second model is not shown. {reason}"));
        from_right(ui, |ui| {
            enlarge_button(ui, view);
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                title(ui, figure);
                ui.add(Label::new(faint(note)).truncate());
            });
        });

        let strip = Strip::lay_out(ui, maps);
        self.picture.show_lit(ui, view, figure, strip.as_ref().and_then(|strip| strip.pointed_row));
        if let Some(strip) = strip {
            strip.paint(ui, self.picture.pointed_row());
        }
    }
}
