//! Why this word: the word that the user picked, and the translation that they compare with.

use super::worker::Job;
use super::{Colouring, Event, State};
use crate::analysis::trace::Trace;
use crate::common::by_address::ByAddress;
use crate::engine::heads::HeadMask;
use crate::engine::text::Word;
use crate::features::explain::why::{Alternative, Contrast, Rivals, alternatives};

pub(super) type WordKey = (ByAddress<Trace>, Word);

#[derive(Clone, PartialEq)]
pub(super) struct ContrastKey {
    full: ByAddress<Trace>,
    mask: HeadMask,
    rivals: Rivals,
}

#[derive(Default)]
pub struct Why {
    pub(super) picked: Option<Word>,
    /// Translation A, where it is not the full model's.
    pub first: Option<String>,
    /// Translation B.
    pub other: String,
    /// Compares at the first token that differs, and not over the whole sentence.
    pub is_at_fork: bool,
    pub(super) alternatives: Option<(WordKey, Vec<Alternative>)>,
    pub(super) contrast: Option<(ContrastKey, Option<Contrast>)>,
}

impl State {
    /// The pick follows its word through changes of mask, for as long as the translation has it.
    pub fn picked_word(&self) -> Option<&Word> {
        let picked = self.why.picked.as_ref()?;
        let same = self.answer()?.words.iter().filter(|word| word.label == picked.label);
        same.min_by_key(|word| word.tokens.start.abs_diff(picked.tokens.start))
    }

    pub fn alternatives(&self) -> Option<&[Alternative]> {
        let (key, found) = self.why.alternatives.as_ref()?;
        (self.word_key().as_ref() == Some(key)).then_some(found)
    }

    /// Inside, `None` means that A and B are the same.
    pub fn contrast(&self) -> Option<Option<&Contrast>> {
        let (key, contrast) = self.why.contrast.as_ref()?;
        (self.contrast_key().as_ref() == Some(key)).then_some(contrast.as_ref())
    }

    /// Translation A of the comparison, once it is known.
    pub fn compared_first(&self) -> Option<&str> {
        self.why.first.as_deref().or_else(|| Some(&self.full_answer()?.translation.text))
    }

    /// Without `first`, A stays as it is until the comparison ends.
    pub(super) fn compare(&mut self, first: Option<String>, other: String) {
        let full = self.full_answer().map(|full| &full.translation.text);
        let first = first.or(self.why.first.clone());
        self.why.first = first.filter(|first| Some(first) != full && !other.is_empty());
        self.why.other = other;
        self.chosen_colouring = Colouring::Contrast;
    }

    pub(super) fn word_key(&self) -> Option<WordKey> {
        Some((ByAddress(self.trace()?.clone()), self.picked_word()?.clone()))
    }

    pub(super) fn contrast_key(&self) -> Option<ContrastKey> {
        let other = Some(self.why.other.trim()).filter(|other| !other.is_empty())?;
        Some(ContrastKey {
            full: ByAddress(self.full_answer()?.trace.clone()?),
            mask: self.mask.get().clone(),
            rivals: Rivals { a: self.why.first.clone(), b: other.to_owned() },
        })
    }
}

pub(super) fn alternatives_job(key: WordKey) -> Job {
    Box::new(move |reporter| {
        let found = alternatives(&key.0.0, &key.1, reporter)?;
        reporter.send(Event::FoundAlternatives(key, found));
        Ok(())
    })
}

pub(super) fn contrast_job(key: ContrastKey) -> Job {
    Box::new(move |reporter| {
        let contrast = key.rivals.contrast(&key.full.0, &key.mask, reporter)?;
        reporter.send(Event::Contrasted(key, contrast));
        Ok(())
    })
}
