//! The Explain tab: the open sentence, one page about it, and the corpus from which to choose the next.

mod controls;
mod depth;
mod layers;
mod lighting;
mod page;
mod sources;
mod stretch;

use egui::{Pos2, Ui};

use super::state::cancel_depth_scores;
use super::{Explain, ExplainPage, TAB};
use crate::app::{Stage, State, Tab};
use crate::features::attention::view::sentence::Card;
use crate::features::attention::view::{Lighting, Lightings, WordAt};
use crate::gui::corpus_list::CorpusList;
use crate::gui::folding::two_cards;
use crate::gui::status_bar::long_run;
use crate::gui::widgets::{card, filling_card};
use crate::gui::{Page, View};

/// Of the width, beside the corpus.
const PAGE_SHARE: f32 = 0.62;

#[derive(Default)]
pub struct ExplainPanel {
    sources: sources::SourcesPage,
    layers: layers::LayersPage,
    depth: depth::DepthPage,
    stretches: stretch::Stretches,
    corpus: CorpusList,
    /// As of the last frame, since the sentences are drawn before the picture.
    pointed_in_picture: Option<WordAt>,
    /// The sentences' lower right corner. A tooltip below it hides neither them nor the picture.
    card_corner: Option<Pos2>,
}

impl Page for ExplainPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "Where did each word of the translation come from?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Point at a word of the translation to see where it came from."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let explain = view.state.feature::<Explain>();
        if explain.is_scoring_depths()
            && let Stage::Running(progress) = explain.depth_scores(view.state).stage
            && long_run(ui, progress)
        {
            view.act(cancel_depth_scores());
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let mut in_card = None;
        if !view.is_enlarged {
            card(ui, |ui| in_card = self.sentences(ui, view));
            self.card_corner = Some(ui.available_rect_before_wrap().right_top());
        }
        controls::show(ui, view);
        let mut in_picture = None;
        if view.is_enlarged {
            filling_card(ui, |ui| in_picture = self.page(ui, view, in_card));
        } else {
            two_cards(ui, PAGE_SHARE, ["Explanation", "Corpus"], |ui, is_left| match is_left {
                true => in_picture = self.page(ui, view, in_card),
                false => self.corpus.show(ui, view),
            });
        }
        if std::mem::replace(&mut self.pointed_in_picture, in_picture) != in_picture {
            ui.ctx().request_repaint();
        }
    }
}

impl ExplainPanel {
    fn sentences(&self, ui: &mut Ui, view: &mut View<'_>) -> Option<WordAt> {
        let state = view.state;
        let explain = state.feature::<Explain>();
        let lightings = Lightings {
            full: explain.full_sources(state).map(|flow| flow as &dyn Lighting),
            masked: explain.sources(state).current().map(|flow| flow as &dyn Lighting),
        };
        let (pointed_in_picture, tooltip_corner) = (self.pointed_in_picture, self.card_corner);
        Card { lightings, pointed_in_picture, is_brief: true, tooltip_corner }.show(ui, view)
    }

    /// Marks the word that is pointed at `in_card`, and returns the one that is pointed at here.
    fn page(&mut self, ui: &mut Ui, view: &mut View<'_>, in_card: Option<WordAt>) -> Option<WordAt> {
        let state = view.state;
        let explain = state.feature::<Explain>();
        match explain.choices.page {
            ExplainPage::Sources => return self.sources.show(ui, view, in_card),
            ExplainPage::Layers => return self.layers.show(ui, view, in_card),
            ExplainPage::SourceShare => sources::show_shares(ui, view, &mut self.stretches),
            ExplainPage::Confidence => {
                if let Some(figure) = page::of_sentence(ui, view, &page::CONFIDENCE, &explain.confidence(state)) {
                    self.stretches.show(ui, figure);
                }
            }
            ExplainPage::EncoderDepth if explain.choices.scores_corpus => depth::show_scores(ui, view),
            ExplainPage::EncoderDepth => self.depth.show(ui, view),
        }
        None
    }
}
