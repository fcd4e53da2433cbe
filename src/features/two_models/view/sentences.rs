//! The sentences that the two models translate differently. A click opens one.

use egui::{ScrollArea, Ui};

use super::waiting::{self, OUT_OF_DATE, corpus_findings};
use crate::app::Action;
use crate::common::wording::{counted, grouped, percent, signed};
use crate::features::two_models::measure::ComparedRow;
use crate::features::two_models::state::Part;
use crate::gui::View;
use crate::gui::list_row::{self, ListRow, marked};
use crate::gui::widgets::{centred_note, choice, fade_unless, long_list, title_row};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Order {
    #[default]
    MostDifferent,
    SecondWorse,
    SecondBetter,
}

const ORDERS: [(Order, &str, &str); 3] = [
    (Order::MostDifferent, "Most different", "First the sentences with the largest share of words that differ"),
    (Order::SecondWorse, "Second worse", "First those where the second model is further from the reference, by chrF"),
    (Order::SecondBetter, "Second better", "First those where the second model is closer to the reference, by chrF"),
];

#[derive(Default)]
pub struct Sentences {
    order: Order,
}

impl Sentences {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some((findings, is_current)) = corpus_findings(state) else { return waiting::show(ui, view, Part::Corpus) };
        fade_unless(ui, is_current);
        let compared = &findings.compared;
        let (differing, by_chrf) = (compared.differing(), &findings.by_chrf);
        if differing.is_empty() {
            let note = format!("{} Mask a head of the open model to make them differ.", findings.verdict);
            return centred_note(ui, if is_current { &note } else { OUT_OF_DATE });
        }
        ui.spacing_mut().item_spacing.y = 3.0;
        let title = format!("{} of {} differ", grouped(differing.len()), counted(compared.rows.len(), "sentence"));
        title_row(ui, if is_current { &title } else { OUT_OF_DATE }, |ui| {
            if !by_chrf.is_empty() {
                choice(ui, &mut self.order, &ORDERS);
            }
        });
        let order = if by_chrf.is_empty() { Order::MostDifferent } else { self.order };
        let count = if order == Order::MostDifferent { differing.len() } else { by_chrf.len() };
        let corpus = &compared.request.basis.corpus;
        let area = ScrollArea::vertical().id_salt(order).min_scrolled_height(0.0);
        long_list(ui, area, list_row::height(2), count, |ui, places| {
            for place in places {
                let found = &differing[match order {
                    Order::MostDifferent => place,
                    Order::SecondWorse => by_chrf[place],
                    Order::SecondBetter => by_chrf[count - 1 - place],
                }];
                let [open, second] = compared.texts(found.row);
                let lines =
                    vec![marked(ui, open, &found.diff.removed, true), marked(ui, second, &found.diff.added, false)];
                let is_selected = state.sentence.row == Some(found.row);
                let listed = ListRow { corpus, index: found.row, badge: badge(found, order), lines, is_selected };
                let meaning = "The source, then the open model's translation, then the second's. Click to open it";
                if listed.show(ui, "Differing row").on_hover_text_at_pointer(meaning).clicked() {
                    view.act(Action::SelectRow(found.row));
                }
            }
        });
    }
}

fn badge(found: &ComparedRow, order: Order) -> String {
    match found.chrf_gain().filter(|_| order != Order::MostDifferent) {
        Some(gain) => format!("chrF {}", signed(gain, 1)),
        None => format!("{} of words", percent(found.diff.share.into())),
    }
}
