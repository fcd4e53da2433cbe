//! The signs of one translation, each with the word that is most to blame.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::repetition;
use crate::analysis::contributions::{Contributions, Method};
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::text::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The mean share of the source in the output's tokens, by ALTI+. It is low where the model makes things up.
    SourceContribution,
    /// The use of the least-used source word, where the average word has 1. It is low where a word is dropped.
    LeastUse,
    /// The geometric mean of the tokens' probabilities.
    Confidence,
    /// The share of the pairs of neighbouring words that have occurred before.
    Repetition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub value: f32,
    /// Bytes of the text that [`Sign::blamed_text`] gives.
    pub at_fault: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspicion {
    pub translation: String,
    pub is_capped: bool,
    /// An LSTM has none.
    source_contribution: Option<Finding>,
    /// There is none if the source has no word.
    least_use: Option<Finding>,
    confidence: Finding,
    repetition: Finding,
}

impl Sign {
    pub const ALL: [Self; 4] = [Self::SourceContribution, Self::LeastUse, Self::Confidence, Self::Repetition];

    /// The lower, the more suspect.
    pub fn soundness(self, finding: &Finding) -> f32 {
        if self == Self::Repetition { -finding.value } else { finding.value }
    }

    pub fn blames_source(self) -> bool {
        self == Self::LeastUse
    }

    pub fn blamed_text<'a>(self, source: &'a str, translation: &'a str) -> &'a str {
        if self.blames_source() { source } else { translation }
    }
}

impl Suspicion {
    pub fn of(trace: &Trace, control: &dyn Control) -> Result<Self> {
        let model = &trace.setup.model;
        let found = Contributions::of(trace, control)?;
        let words = trace.target.words();
        let source_contribution = (found.method == Method::Alti).then(|| Finding {
            value: found.totals.source,
            at_fault: lowest(&words, |index| Some(found.word_shares[index].source)).and_then(|word| word.at_fault),
        });
        let tokens = trace.log_probs.len();
        let least_likely = lowest(&words, |index| Some(trace.log_prob(words[index].tokens.clone()) as f32));
        Ok(Self {
            translation: trace.target.text.clone(),
            is_capped: model.is_capped(&trace.recording.target),
            source_contribution,
            least_use: lowest(&trace.source.words(), |index| found.uses[index]),
            confidence: Finding {
                value: (trace.log_prob(0..tokens) / tokens as f64).exp() as f32,
                at_fault: least_likely.and_then(|word| word.at_fault),
            },
            repetition: repetition::find(&trace.target),
        })
    }

    pub fn finding(&self, sign: Sign) -> Option<&Finding> {
        match sign {
            Sign::SourceContribution => self.source_contribution.as_ref(),
            Sign::LeastUse => self.least_use.as_ref(),
            Sign::Confidence => Some(&self.confidence),
            Sign::Repetition => Some(&self.repetition),
        }
    }

    pub fn word_at_fault<'a>(&'a self, sign: Sign, source: &'a str) -> Option<&'a str> {
        sign.blamed_text(source, &self.translation).get(self.finding(sign)?.at_fault.clone()?)
    }
}

/// Punctuation is passed over, since it would nearly always be the lowest.
fn lowest(words: &[Word], value_of: impl Fn(usize) -> Option<f32>) -> Option<Finding> {
    let is_word = |word: &Word| !word.span.is_empty() && word.label.contains(char::is_alphanumeric);
    let candidates = words.iter().enumerate().filter(|(_, word)| is_word(word));
    let findings = candidates
        .filter_map(|(index, word)| Some(Finding { value: value_of(index)?, at_fault: Some(word.span.clone()) }));
    findings.min_by(|one, other| one.value.total_cmp(&other.value))
}
