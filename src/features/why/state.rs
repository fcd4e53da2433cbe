//! The word that the user picked, and the two translations that they compare.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::comparing::{Comparing, ContrastKey};
use super::measure::{Alternative, Contrast, Rivals, alternatives};
use super::{Effect, Known};
use crate::analysis::trace::Trace;
use crate::app::{
    Action, Approximations, Colouring, Feature, Jobs, Replaced, Restoring, Saved, Slot, Snapshot, State, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::engine::text::Word;

#[derive(Default)]
pub struct Why {
    picked: Option<Word>,
    pub compared: Compared,
    /// Compares at the first token that differs, and not over the whole sentence.
    pub is_at_fork: bool,
    alternatives: Slot<WordKey, Vec<Alternative>>,
    comparing: Comparing,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    /// Translation A, where it is not the full model's.
    #[serde(rename = "compared_first", default)]
    pub a: Option<String>,
    /// Translation B, as typed.
    #[serde(rename = "compared_with")]
    pub b: String,
}

impl Saved for Compared {}

#[derive(Clone, PartialEq)]
struct WordKey {
    trace: ByAddress<Trace>,
    word: Word,
}

pub fn pick_word(word: Option<Word>) -> Action {
    Action::new(|state| {
        state.feature_mut::<Why>().picked = word;
        state.chosen_colouring = Arc::new(Effect::Word);
    })
}

/// Without `a`, translation A stays as it is. An empty `b` ends the comparison.
pub fn compare(a: Option<String>, b: String) -> Action {
    Action::new(|state| {
        let full = state.full_answer().map(|full| full.translation.text.clone());
        let compared = &mut state.feature_mut::<Why>().compared;
        let a = a.or(compared.a.take()).filter(|a| Some(a) != full.as_ref() && !b.is_empty());
        *compared = Compared { a, b };
        state.chosen_colouring = Arc::new(Effect::Contrast);
    })
}

pub fn compare_at_fork(is_at_fork: bool) -> Action {
    Action::new(move |state| {
        state.feature_mut::<Why>().is_at_fork = is_at_fork;
        state.chosen_colouring = Arc::new(Effect::Contrast);
    })
}

impl Why {
    /// The pick follows its word through changes of mask, for as long as the translation has it.
    pub fn picked_word<'a>(&self, state: &'a State) -> Option<&'a Word> {
        let picked = self.picked.as_ref()?;
        let same = state.answer()?.words.iter().filter(|word| word.label == picked.label);
        same.min_by_key(|word| word.tokens.start.abs_diff(picked.tokens.start))
    }

    pub fn alternatives(&self, state: &State) -> &[Alternative] {
        self.alternatives.current(self.word_key(state)).map_or(&[], Vec::as_slice)
    }

    /// Inside, `None` means that A and B are the same.
    pub fn contrast(&self, state: &State) -> Option<Option<&Contrast>> {
        self.comparing.contrast(&self.contrast_key(state)?)
    }

    /// Estimates of the changes of the chosen margin. Only a language model has them.
    pub(super) fn approximate_contrast(&self, state: &State) -> Option<&Approximations> {
        self.comparing.approximations(self.contrast_key(state)?, self.is_at_fork)
    }

    /// Once it is known.
    pub fn translation_a<'a>(&'a self, state: &'a State) -> Option<&'a str> {
        self.compared.a.as_deref().or_else(|| Some(&state.full_answer()?.translation.text))
    }

    pub fn rivals(&self) -> Option<Rivals> {
        let b = Some(self.compared.b.trim()).filter(|b| !b.is_empty())?;
        Some(Rivals { a: self.compared.a.clone(), b: b.to_owned() })
    }

    fn word_key(&self, state: &State) -> Option<WordKey> {
        Some(WordKey { word: self.picked_word(state)?.clone(), trace: ByAddress::of(state.trace()?) })
    }

    fn contrast_key(&self, state: &State) -> Option<ContrastKey> {
        let full = ByAddress::of(state.full_answer()?.trace.as_ref()?);
        Some(ContrastKey {
            full,
            rivals: self.rivals()?,
            mask: state.ready_mask()?.clone(),
            ablation: state.ablation()?,
        })
    }
}

fn known_in(state: &State) -> Known {
    let effects = state.toggles().map(|toggles| toggles.effects.clone());
    Known { trace: state.trace().cloned(), effects: effects.unwrap_or_default() }
}

impl Feature for Why {
    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        self.alternatives.follow(jobs, Urgency::View, self.word_key(state), |key, reporter| {
            alternatives(&key.trace, &key.word, reporter)
        });
        let wanted = self.contrast_key(state);
        let known = if wanted.is_some() { known_in(state) } else { Known::default() };
        self.comparing.follow(wanted, self.is_at_fork, Arc::new(known), jobs);
        let focus = self.picked_word(state).filter(|_| state.has_chosen(&Effect::Word)).map(|word| word.tokens.clone());
        if focus == state.results.focus {
            return Vec::new();
        }
        vec![Action::new(|state| state.results.focus = focus)]
    }

    fn forget(&mut self, replaced: Replaced) {
        match replaced {
            Replaced::Model => *self = Self::default(),
            Replaced::Sentence => *self = Self { is_at_fork: self.is_at_fork, ..Self::default() },
            Replaced::Translations => {}
        }
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        vec![Arc::new(Effect::Sentence), Arc::new(Effect::Word), Arc::new(Effect::Contrast)]
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(self.compared.clone());
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.compared = file.settings()?;
        Ok(())
    }
}
