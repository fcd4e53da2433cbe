//! A newcomer's first minute: mask one head, and see why the text changed.
//!
//! Nothing in it is scripted. The head and what is said of it come from the open model and sentence.

use super::{Action, MaskAction, State};
use crate::analysis::attention::{Reading, layer_maps};
use crate::analysis::diff::{TextDiff, WordDiff};
use crate::engine::heads::{HeadId, HeadKind, HeadMask};
use crate::engine::text::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TourStep {
    Heads,
    /// With the head to mask, once one is known to change the text.
    Mask(Option<HeadId>),
    Why(HeadId),
    Onward,
}

/// The first word that masking a head has cost.
#[derive(Debug, PartialEq)]
pub struct Lesson {
    pub lost: String,
    /// The first new word, if there is any.
    pub gained: Option<String>,
    /// Only a cross head has one.
    pub read: Option<ReadWord>,
}

/// The source word that the head attended to most, as the full model wrote the lost word.
#[derive(Debug, PartialEq)]
pub struct ReadWord {
    pub label: String,
    pub gloss: Option<String>,
    pub share: f32,
}

impl Action {
    /// Masks `head` alone, so that the change is its own.
    pub fn mask_for_tour(head: HeadId) -> Self {
        Self::new(move |state| {
            state.pinned = Some(head);
            state.carry_out(Self::Mask(MaskAction::Set(HeadMask::from_iter([head]))));
        })
    }
}

impl State {
    pub(super) fn go_to_tour_step(&mut self, step: Option<TourStep>) {
        self.tour = step;
        if let Some(TourStep::Heads | TourStep::Mask(_)) = step {
            self.tab = self.tabs()[0];
            self.chosen_colouring = self.default_colouring.clone();
            self.carry_out(Action::Mask(MaskAction::Set(HeadMask::default())));
        }
    }

    /// Names a head to mask, and goes on once the user has masked that or any other that changes the text.
    pub(super) fn follow_tour(&mut self) {
        let Some(TourStep::Heads | TourStep::Mask(_)) = self.tour else { return };
        let answers = self.answer().zip(self.full_answer());
        let is_changed = answers.map(|(masked, full)| masked.translation.text != full.translation.text);
        let clicked = self.pinned.filter(|&head| self.mask.get().contains(head));
        match (self.tour, clicked.zip(is_changed)) {
            (_, Some((head, true))) => self.tour = Some(TourStep::Why(head)),
            // The frame follows the pin, and must go back to the head that the card names.
            (Some(TourStep::Mask(Some(named))), Some((_, false))) => self.pinned = Some(named),
            (Some(TourStep::Mask(None)), _) => {
                let head = self.plainest_head();
                self.pinned = head.or(self.pinned);
                self.tour = Some(TourStep::Mask(head));
            }
            _ => {}
        }
    }

    /// The tour's head was chosen for one model and one sentence.
    pub(super) fn forget_tours_head(&mut self) {
        self.tour = self.tour.map(|step| match step {
            TourStep::Mask(_) => TourStep::Mask(None),
            TourStep::Why(_) => TourStep::Onward,
            other => other,
        });
    }

    /// Whether every head has been tried on the open sentence.
    pub fn has_tried_all_heads(&self) -> bool {
        let tried = self.toggles().map(|toggles| toggles.translations.len());
        tried.is_some() && tried == self.layout().map(|layout| layout.heads().count())
    }

    /// The easiest to explain is one that reads the source, and whose loss swaps a single word for another.
    fn plainest_head(&self) -> Option<HeadId> {
        // A language model takes minutes to try all, so its first finds will do.
        let is_ready = self.has_tried_all_heads() || self.layout()?.is_decoder_only();
        let changing = &self.toggles().filter(|_| is_ready)?.changing;
        let text = &self.answer()?.translation.text;
        let cost = |head: HeadId| {
            let diff = TextDiff::new(text, &self.translation_if_toggled(head).unwrap_or_default());
            let is_swap = diff.removed.len() == diff.added.len();
            let words = diff.removed.len() + diff.added.len();
            (head.layer.kind != HeadKind::Cross, !is_swap, words, std::cmp::Reverse(head))
        };
        changing.iter().copied().min_by_key(|&head| cost(head))
    }

    pub fn lesson_of(&self, head: HeadId) -> Option<Lesson> {
        let (full, masked) = (self.full_answer()?, self.answer()?);
        let diff = WordDiff::new(&full.words, &masked.words);
        let lost = diff.removed.iter().position(|&is_lost| is_lost)?;
        let gained = diff.added.iter().position(|&is_new| is_new);
        Some(Lesson {
            lost: full.words[lost].label.clone(),
            gained: gained.map(|word| masked.words[word].label.clone()),
            read: self.word_read_by(head, lost),
        })
    }

    fn word_read_by(&self, head: HeadId, output_word: usize) -> Option<ReadWord> {
        let is_cross = head.layer.kind == HeadKind::Cross && self.has_head(head);
        let trace = self.full_answer()?.trace.as_ref().filter(|_| is_cross)?;
        let maps = layer_maps(trace, head.layer, Reading { by_word: true, ..Reading::default() }).ok()?;
        let weights = maps[head.index].values.row(output_word).iter().copied();
        let words = trace.source.words().into_iter().zip(weights).filter(|(word, _)| word.role == Role::Text);
        let (word, share) = words.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let gloss = self.glosses().iter().find(|gloss| gloss.span == word.span);
        Some(ReadWord { label: word.label, gloss: gloss.map(|gloss| gloss.text.clone()), share })
    }
}
