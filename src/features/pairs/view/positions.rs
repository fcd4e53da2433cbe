//! The Positions page: where the pinned head acts, over all pairs or in one.

use egui::{Button, ScrollArea, Ui};

use super::list::{PairList, Remark};
use super::waiting;
use crate::app::Seen;
use crate::features::pairs::state::{Pairs, PairsPage, Patched, pick_pair};
use crate::features::pairs::{PairRow, PairsBasis};
use crate::gui::folding::two_cards;
use crate::gui::widgets::{choice, title_row};
use crate::gui::{View, chart};

const SUMS: [(bool, &str, &str); 2] = [
    (false, "By part", "The effects added up by where they lie: at the words that differ, before them or after them"),
    (true, "By word", "The words at which a patch does most. Click one for its pair"),
];

#[derive(Default)]
pub struct PositionsPage {
    is_by_word: bool,
}

impl PositionsPage {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, basis: &PairsBasis, seen: &Seen<'_, Patched>) {
        two_cards(ui, 0.6, ["Positions", "Pairs"], |ui, is_left| match is_left {
            true => self.chart(ui, view, seen),
            false => pairs(ui, view, basis, seen.findings),
        });
    }

    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, seen: &Seen<'_, Patched>) {
        let Some(Patched { chart: Some(chart), by_word, .. }) = seen.findings else {
            return waiting::for_findings(ui, view, PairsPage::Positions, seen.stage);
        };
        if by_word.is_some() {
            ui.horizontal(|ui| choice(ui, &mut self.is_by_word, &SUMS));
        }
        let figure = by_word.as_ref().filter(|_| self.is_by_word).unwrap_or(chart);
        if let Some(PairRow(row)) = chart::show(ui, figure).and_then(|target| target.get()) {
            view.act(pick_pair(Some(row)));
        }
    }
}

fn pairs(ui: &mut Ui, view: &mut View<'_>, basis: &PairsBasis, patched: Option<&Patched>) {
    let picked = view.state.feature::<Pairs>().picked_row(&basis.set);
    title_row(ui, "Click a pair", |ui| {
        let all = ui.add(Button::new("All pairs").selected(picked.is_none()));
        if all.on_hover_text("Add the positions up over the whole set").clicked() {
            view.act(pick_pair(None));
        }
    });
    let remark_on = |row| {
        let remark = match patched.and_then(|patched| patched.positions.rows.get(row)) {
            Some(Ok(found)) => Remark {
                detail: Some("The margin is shown before and after the head is patched at all positions.".to_owned()),
                ..Remark::of_margins(found.margin, Some(found.margin + found.whole_change))
            },
            Some(Err(reason)) => Remark::left_out(reason),
            None => Remark::default(),
        };
        Remark { is_selected: picked == Some(row), ..remark }
    };
    let rows = Vec::from_iter(0..basis.set.rows.len());
    let area = ScrollArea::vertical().id_salt(&basis.set.name);
    let list = PairList { basis, rows: &rows, area, hint: "Click to patch this pair alone" };
    if let Some(row) = list.show(ui, view, remark_on) {
        view.act(pick_pair(Some(row).filter(|_| picked != Some(row))));
    }
}
