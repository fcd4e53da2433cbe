//! The two grids of importance and their difference. Pointing at a head marks it in all three.

use egui::{Label, Role, Sense, StrokeKind, Ui, WidgetInfo};

use super::waiting;
use crate::analysis::figures::{PanelSpot, SideBySide};
use crate::app::{Action, Stage};
use crate::common::by_address::ByAddress;
use crate::common::wording::{percent, signed};
use crate::engine::heads::HeadId;
use crate::features::two_models::TwoModels;
use crate::features::two_models::state::Part;
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::explaining::with_terms;
use crate::gui::theme::Palette;
use crate::gui::widgets::{faint, is_low, strong};
use crate::plot::Figure;

#[derive(Default)]
pub struct Grids(Canvas<ByAddress<Figure>>);

impl Grids {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let seen = state.feature::<TwoModels>().heads(state);
        let is_shown = matches!(seen.stage, Stage::Running(_) | Stage::Finished);
        let Some(findings) = seen.findings.filter(|_| is_shown) else { return waiting::show(ui, view, Part::Heads) };
        let figure = &findings.grids;
        let verdict = if is_low(ui) { faint(&findings.verdict) } else { strong(&findings.verdict) };
        with_terms(ui.add(Label::new(verdict).wrap()), &findings.verdict);

        let (room, response) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
        let drawn =
            self.0.show(ui, room, ByAddress::of(figure), |figure, scene, room| figure.picture.draw(scene, room));
        let under_pointer = |at| drawn.spots::<PanelSpot>().find(|(cell, _)| cell.contains(at));
        let pointed = response.hover_pos().and_then(under_pointer).map(|(_, spot)| spot.head);
        let palette = Palette::of(ui);
        for (cell, PanelSpot { head, .. }) in drawn.spots() {
            if Some(head) == pointed.or(state.pinned) {
                ui.painter().rect_stroke(cell, 2.0, (1.5, palette.ink), StrokeKind::Middle);
            }
        }
        let Some((head, grids)) = pointed.zip(figure.picture::<SideBySide>()) else { return };
        if response.on_hover_ui_at_pointer(|ui| describe(ui, grids, head)).clicked() {
            view.act(Action::Pin(head));
        }
    }
}

fn describe(ui: &mut Ui, grids: &SideBySide, head: HeadId) {
    let of_models = &grids.panels[0];
    ui.spacing_mut().item_spacing.y = 2.0;
    ui.label(strong(head.to_string()));
    ui.weak(&of_models.unit);
    for panel in grids.panels.iter().filter(|panel| panel.layout.check(head).is_ok()) {
        let value = match panel.values.get(&head) {
            Some(&value) if of_models.scale.is_diverging => signed(value, 2),
            Some(&share) if !panel.scale.is_diverging => percent(share),
            Some(&gap) => format!("{} points", signed(100.0 * gap, 1)),
            None if panel.out_of_use.contains(&head) => "no value, since the head is masked or pruned".to_owned(),
            None => "not measured yet".to_owned(),
        };
        let test = match panel.estimates.get(&head) {
            Some(estimate) if estimate.is_significant() => ", significant",
            Some(_) => ", within noise",
            None => "",
        };
        ui.label(format!("{}: {value}{test}", panel.title));
    }
    if of_models.layout.check(head).is_ok() {
        ui.label(faint("Click to pin it in the open model"));
    }
}
