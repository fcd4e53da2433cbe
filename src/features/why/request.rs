//! Everything that decides a grid of one sentence.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};

use super::figures;
use super::measure::{Contrast, Rivals};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::Measure;
use crate::app::Toggles;
use crate::engine::heads::Edit;
use crate::engine::text::{Tokenized, Word};

/// What each head's toggle is measured on.
#[derive(Clone, Debug, PartialEq)]
pub enum EffectRequest {
    Sentence,
    Word { label: String, occurrence: NonZeroUsize },
    Contrast { rivals: Rivals, is_at_fork: bool },
}

/// What has been measured of the sentence so far.
pub struct Measured<'a> {
    /// Under the mask.
    pub translation: &'a Tokenized,
    /// The full model's.
    pub full_text: &'a str,
    /// What a toggle does to a head that is not edited yet.
    pub ablation: &'a Edit,
    pub toggles: &'a Toggles,
    pub contrast: Option<&'a Contrast>,
}

impl EffectRequest {
    /// For one of a translation's `words`.
    pub fn of_word(picked: &Word, words: &[Word]) -> Self {
        let earlier = words.iter().filter(|word| word.label == picked.label && word.tokens.start < picked.tokens.start);
        Self::Word { label: picked.label.clone(), occurrence: NonZeroUsize::MIN.saturating_add(earlier.count()) }
    }

    pub fn measure(&self, measured: &Measured<'_>) -> Result<Measure> {
        let Measured { translation, full_text, ablation, toggles, contrast } = *measured;
        let text = &translation.text;
        let measure = match self {
            Self::Sentence => figures::effect(text, None, toggles.effects.on(0..translation.tokens.len())),
            Self::Word { label, occurrence } => {
                let word =
                    translation.words().into_iter().filter(|word| word.label == *label).nth(occurrence.get() - 1);
                let word =
                    word.with_context(|| format!("the translation has no word \"{label}\", or too few: {text}"))?;
                figures::effect(text, Some(label), toggles.effects.on(word.tokens))
            }
            Self::Contrast { rivals, is_at_fork } => {
                figures::contrast([rivals.a.as_deref().unwrap_or(full_text), &rivals.b], contrast, *is_at_fork)
            }
        };
        let measure = figures::under(ablation, measure);
        Ok(Measure { dots: Some(("changes the text".to_owned(), toggles.changing.clone())), ..measure })
    }

    /// Adds its flags to a `trace` command.
    pub fn command(&self, trace: CommandLine) -> CommandLine {
        match self {
            Self::Sentence => trace,
            Self::Word { label, occurrence } => {
                trace.with("word", [label]).with("occurrence", Some(occurrence).filter(|number| number.get() > 1))
            }
            Self::Contrast { rivals, is_at_fork } => trace
                .with("compare", [&rivals.b])
                .with("compare-a", &rivals.a)
                .switch("at-first-difference", *is_at_fork),
        }
    }
}
