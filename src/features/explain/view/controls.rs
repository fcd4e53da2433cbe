//! The row between the sentences and the picture: the page, and its own choices.

use egui::Ui;

use crate::features::explain::{Explain, ExplainPage, view_explain};
use crate::gui::View;
use crate::gui::page_header::{is_narrow, options_menu, radio_group};
use crate::gui::widgets::{choice, enlarge_button, from_right};

/// The source's share is a second picture of the page Sources.
const PAGES: [(ExplainPage, &str, &str); 4] = [
    (ExplainPage::Sources, "Sources", "Which words of the source each word of the translation comes from"),
    (ExplainPage::Confidence, "Confidence", "How likely each token was, and how near the model came to ending there"),
    (ExplainPage::Layers, "Layers", "The word that the model would write if it stopped after each layer"),
    (ExplainPage::EncoderDepth, "Encoder depth", "What the model translates if it reads the source with fewer layers"),
];
const PICTURES: [(ExplainPage, &str, &str); 2] = [
    (ExplainPage::Sources, "Map", "Each word of the translation against each word of the source"),
    (
        ExplainPage::SourceShare,
        "Source share",
        "How much of each word comes from the source, and how much from the words that were written before it",
    ),
];
const UNITS: [(bool, &str, &str); 2] = [
    (false, "Words", "Whole words. Their pieces are added up where they give, and averaged where they receive"),
    (true, "Tokens", "The pieces that the model reads and writes"),
];
const SCOPES: [(bool, &str, &str); 2] = [
    (false, "Sentence", "The open sentence's translation from each depth"),
    (true, "Corpus", "How good the whole corpus's translations are from each depth, in BLEU"),
];

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let before = view.state.feature::<Explain>().choices;
    let mut chosen = before;
    let is_narrow = is_narrow(ui);
    ui.horizontal(|ui| {
        let mut page = if before.page == ExplainPage::SourceShare { ExplainPage::Sources } else { before.page };
        if choice(ui, &mut page, &PAGES) {
            chosen.page = page;
        }
        from_right(ui, |ui| {
            enlarge_button(ui, view);
            match page {
                ExplainPage::Sources if is_narrow => options_menu(ui, |ui| {
                    radio_group(ui, "Picture", &mut chosen.page, &PICTURES);
                    radio_group(ui, "Show", &mut chosen.by_token, &UNITS);
                }),
                ExplainPage::Sources => {
                    choice(ui, &mut chosen.by_token, &UNITS);
                    choice(ui, &mut chosen.page, &PICTURES);
                }
                ExplainPage::EncoderDepth if is_narrow => {
                    options_menu(ui, |ui| _ = radio_group(ui, "Translate the", &mut chosen.scores_corpus, &SCOPES));
                }
                ExplainPage::EncoderDepth => _ = choice(ui, &mut chosen.scores_corpus, &SCOPES),
                _ => {}
            }
        });
    });
    if chosen != before {
        view.act(view_explain(chosen));
    }
}
