//! Why this word: the word that the user picked, and the translation that they compare with.

use super::worker::Job;
use super::{Event, State};
use crate::analysis::trace::Trace;
use crate::analysis::why::{Alternative, Contrast, alternatives};
use crate::same::Same;
use crate::text::Word;

pub(super) type WordKey = (Same<Trace>, Word);
pub(super) type ContrastKey = (Same<Trace>, String);

#[derive(Default)]
pub struct Why {
    pub(super) picked: Option<Word>,
    /// Another translation of the source.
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

    /// Inside, `None` means that the other translation is the model's own.
    pub fn contrast(&self) -> Option<Option<&Contrast>> {
        let (key, contrast) = self.why.contrast.as_ref()?;
        (self.contrast_key().as_ref() == Some(key)).then_some(contrast.as_ref())
    }

    pub(super) fn word_key(&self) -> Option<WordKey> {
        Some((Same(self.trace()?.clone()), self.picked_word()?.clone()))
    }

    pub(super) fn contrast_key(&self) -> Option<ContrastKey> {
        let other = Some(self.why.other.trim()).filter(|other| !other.is_empty())?;
        Some((Same(self.trace()?.clone()), other.to_owned()))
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
        let contrast = Contrast::measure(&key.0.0, &key.1, reporter)?;
        reporter.send(Event::Contrasted(key, contrast));
        Ok(())
    })
}
