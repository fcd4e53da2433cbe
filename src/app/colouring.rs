//! What the colours of the head grid stand for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{State, Task};
use crate::analysis::figures::{Measure, provenance};
use crate::features::explain::figures::{self, effect, marking_changes};
use crate::features::importance::figures::column_text;
use crate::features::importance::{Column, Pass};
use crate::features::linguistics::figures::{Report, category_measure};
use crate::plot::Figure;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Colouring {
    #[default]
    Sentence,
    Word,
    Contrast,
    Corpus(Column),
    Separators,
    /// The one that the Linguistics tab has chosen.
    Category,
}

impl Colouring {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Sentence, Self::Word, Self::Contrast]
            .into_iter()
            .chain(Column::all().map(Self::Corpus))
            .chain([Self::Separators, Self::Category])
    }

    pub fn is_of_corpus(self) -> bool {
        matches!(self, Self::Corpus(_) | Self::Separators | Self::Category)
    }

    /// The pass over the corpus that it needs.
    pub(super) fn pass(self) -> Option<Pass> {
        match self {
            Self::Corpus(column) => Some(column.pass()),
            Self::Category => Some(Pass::Translations),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sentence => "Effect on this sentence",
            Self::Word => "Effect on the picked word",
            Self::Contrast => "Effect on the comparison",
            Self::Corpus(column) => column_text(column).name,
            Self::Separators => "Attention on separators",
            Self::Category => "Change in a category",
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Corpus(column) => column_text(column).explanation,
            Self::Separators => {
                "The share of each cross head's attention that falls on separators, under the mask. The Characters tab can weight it by norms."
            }
            Self::Category => {
                "How masking a head changes the accuracy of a part of speech, relation or tree path. The Linguistics tab chooses which."
            }
            Self::Sentence => {
                "The change in the translation's log-probability when a head is toggled. Orange: it becomes less likely."
            }
            Self::Word => {
                "The change in one word's log-probability when a head is toggled. Click a word of the translation to pick it."
            }
            Self::Contrast => {
                "How toggling a head shifts the odds between the translations A and B under Compare. Orange: towards B."
            }
        }
    }
}

impl State {
    pub fn offers(&self, colouring: Colouring) -> bool {
        match colouring {
            Colouring::Sentence => self.model.is_some(),
            Colouring::Separators => self.table().is_some() && self.tally(0).is_none_or(|tally| tally.has_separators),
            Colouring::Corpus(column) => {
                let can_measure = self.table().is_some() && (self.has_references() || !column.needs_references());
                can_measure || self.studied().is_some_and(|studied| studied.summary.sentences(column) > 0)
            }
            Colouring::Category => {
                self.has_references()
                    && (self.model.is_some() || self.studied().is_some())
                    && !matches!(self.linguist(), Some(Err(_)))
            }
            Colouring::Word => self.picked_word().is_some(),
            Colouring::Contrast => !self.why.other.trim().is_empty() && self.contrast() != Some(None),
        }
    }

    /// The chosen one, while there is something to colour by or that is on its way.
    pub fn colouring(&self) -> Colouring {
        let is_there = |column: Column| {
            self.study.tasks.contains(&Task::Pass(column.pass()))
                || self.studied().is_some_and(|studied| studied.summary.sentences(column) > 0)
        };
        match self.chosen_colouring {
            Colouring::Corpus(column) if !is_there(column) => Colouring::Sentence,
            Colouring::Category if !is_there(Column::Bleu) => Colouring::Sentence,
            chosen => Some(chosen).filter(|&chosen| self.offers(chosen)).unwrap_or_default(),
        }
    }

    /// The grid with what has been measured so far, and whether that is everything.
    pub fn grid_figure(&self) -> Option<(Figure, bool)> {
        let layout = self.layout()?;
        if let Colouring::Corpus(column) = self.colouring() {
            let Some(studied) = self.studied() else {
                let provenance = provenance::of_setup(self.setup()?, "", self.mask.get());
                return Some((Measure::blank(column).figure(layout, provenance, self.grid_options), false));
            };
            let figure = studied.findings().measure(column).figure(
                layout,
                provenance::of_experiment(&studied.results.sweep.experiment, column.score()),
                self.grid_options,
            );
            return Some((figure, studied.results.sweep.is_finished(column.pass())));
        }
        if self.colouring() == Colouring::Category {
            let category = &self.linguistics.view.category;
            if let Some((Ok(charts), _)) = self.category_charts() {
                let figure = Report { counted: &charts.counted, categories: &[] }.grid(category, self.grid_options);
                return Some((figure, charts.counted.results.sweep.is_finished(Pass::Translations)));
            }
            let provenance = self
                .studied()
                .map(|studied| provenance::of_experiment(&studied.results.sweep.experiment, None))
                .or_else(|| Some(provenance::of_setup(self.setup()?, "", self.mask.get())))?;
            return Some((category_measure(category, None).figure(layout, provenance, self.grid_options), false));
        }
        let setup = self.setup()?;
        if self.colouring() == Colouring::Separators {
            let (tally, provenance) =
                (self.tally(0), provenance::of_setup(setup, &self.table()?.corpus.name, self.mask.get()));
            let measure =
                Measure::separators(tally.map(|tally| &**tally), self.characters.view.choices.is_norm_weighted);
            return Some((
                measure.figure(layout, provenance, self.grid_options),
                tally.is_some_and(|tally| tally.is_finished()),
            ));
        }
        let (head_count, toggles) = (layout.heads().count(), self.toggles());
        let text = self.answer().map_or("", |answer| &answer.translation.text);
        let effects_on = |tokens| toggles.map_or_else(BTreeMap::new, |toggles| toggles.effects.on(tokens));
        let measure = match (self.colouring(), self.picked_word()) {
            (Colouring::Contrast, _) => {
                let translations = [self.compared_first().unwrap_or_default(), self.why.other.trim()];
                figures::contrast(translations, self.contrast().flatten(), self.why.is_at_fork)
            }
            (Colouring::Word, Some(word)) => effect(text, Some(&word.label), effects_on(word.tokens.clone())),
            _ => effect(text, None, effects_on(0..self.answer().map_or(0, |answer| answer.translation.tokens.len()))),
        };
        let is_whole = measure.values.len() == head_count
            && toggles.is_some_and(|toggles| toggles.translations.len() == head_count);
        let measure = marking_changes(measure, toggles.map(|toggles| toggles.changing.clone()).unwrap_or_default());
        Some((
            measure.figure(layout, provenance::of_setup(setup, &self.origin(), self.mask.get()), self.grid_options),
            is_whole,
        ))
    }
}
