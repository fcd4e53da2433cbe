//! The words of the translation that each source word aligns to, for a reader who does not know the source's language.

use std::ops::Range;

use anyhow::Result;

use super::{Method, Splitting, WordAttention};
use crate::analysis::trace::Trace;

pub struct Gloss {
    /// Bytes of the source.
    pub span: Range<usize>,
    pub text: String,
}

/// In the source's order. A word that nothing aligns to has none, and punctuation neither has nor is one.
pub fn glosses(trace: &Trace) -> Result<Vec<Gloss>> {
    let Trace { setup, source, target, recording, .. } = trace;
    let attention = WordAttention::of_recording(&setup.model, source, target, recording, Splitting::AsShown)?;
    let links = attention.links(Method::Vote)?;
    let is_word = |label: &str| label.chars().any(char::is_alphanumeric);
    let mut glosses = Vec::new();
    for (number, word) in attention.source.iter().enumerate().filter(|(_, word)| is_word(&word.label)) {
        let linked = links.iter().filter(|link| link.source == number);
        let mut labels = Vec::from_iter(linked.map(|link| attention.target[link.target].label.as_str()));
        labels.retain(|label| is_word(label));
        labels.dedup();
        if !labels.is_empty() {
            glosses.push(Gloss { span: word.span.clone(), text: labels.join(" ") });
        }
    }
    Ok(glosses)
}
