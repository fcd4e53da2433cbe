//! The Translate tab: the open sentence, its attention, and the corpus.

use egui::Ui;

use super::TAB;
use crate::app::{MeasuredOn, State, Tab};
use crate::features::attention::Attention;
use crate::features::attention::view::{AttentionPanel, sentence};
use crate::gui::corpus_list::CorpusList;
use crate::gui::folding::two_cards;
use crate::gui::widgets::{card, filling_card, is_low};
use crate::gui::{Page, View};

#[derive(Default)]
pub struct TranslatePanel {
    attention: AttentionPanel,
    corpus: CorpusList,
}

impl Page for TranslatePanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "What does a head look at, and what does masking it do to this sentence?"
    }

    fn hint(&self, state: &State) -> &'static str {
        let is_text_firm = state.toggles().is_some_and(|toggles| toggles.changing.is_empty());
        match state.colouring().measured_on() {
            MeasuredOn::Sentence if is_text_firm && state.has_tried_all_heads() => {
                "No single head changes this text. Mask several of the strongest."
            }
            MeasuredOn::Sentence => "Click a dotted head to change the text.",
            _ => "Click a head to mask it.",
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        // Many heads need the corpus's room, and in a low window the sentence's too.
        let has_many_heads = view.state.feature::<Attention>().view.form.has_many_heads();
        if !(view.is_enlarged || has_many_heads && is_low(ui)) {
            card(ui, |ui| sentence::show(ui, view));
        }
        if view.is_enlarged || has_many_heads {
            return filling_card(ui, |ui| self.attention.show(ui, view));
        }
        two_cards(ui, 0.52, ["Attention", "Corpus"], |ui, is_left| {
            if is_left { self.attention.show(ui, view) } else { self.corpus.show(ui, view) }
        });
    }
}
