//! Translates many sentences, one bad one among them or not.

use anyhow::Result;
use rayon::prelude::*;

use crate::common::control::Control;
use crate::data::corpus::Corpus;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::HeadMask;
use crate::engine::text::{Role, TokenId};

/// More unknown tokens than this suggest a corpus in another language.
pub const MANY_UNKNOWN: f64 = 0.05;

/// The tokens of a translation (none for a blank source), or why the sentence was refused.
pub type Outcome = Result<Vec<TokenId>, String>;

/// `sentences` pairs each text with a draft of its translation, which may be empty.
pub fn translate_all(
    setup: &Setup,
    sentences: &[(&str, &[TokenId])],
    mask: &HeadMask,
    control: &dyn Control,
) -> Result<Vec<Outcome>> {
    let mut outcomes: Vec<Outcome> = sentences.par_iter().map(|sentence| source_tokens(setup, sentence.0)).collect();
    let is_translatable = |outcome: &Outcome| outcome.as_ref().is_ok_and(|tokens| !tokens.is_empty());
    let mut order: Vec<_> = (0..sentences.len()).filter(|&index| is_translatable(&outcomes[index])).collect();
    // Long sentences start first, so that no thread is left alone with one at the end.
    order.sort_by_key(|&index| std::cmp::Reverse(sentences[index].0.len()));
    let to_translate = |&index: &usize| {
        let (_, draft) = sentences[index];
        ToTranslate::new(outcomes[index].as_deref().unwrap_or_default(), mask).with_draft(draft)
    };
    let requests: Vec<_> = order.iter().map(to_translate).collect();
    for (index, translation) in order.into_iter().zip(setup.translate(&requests, control)?) {
        outcomes[index] = Ok(translation);
    }
    Ok(outcomes)
}

/// The share of the source tokens that are `<unk>`, in a sample spread over the corpus.
pub fn unknown_share(setup: &Setup, corpus: &Corpus) -> f64 {
    const SAMPLE: usize = 500;
    let step = corpus.pairs.len().div_ceil(SAMPLE).max(1);
    let sample = corpus.pairs.par_iter().step_by(step).filter_map(|pair| setup.source(&pair.source).ok());
    let roles: Vec<_> = sample.flat_map_iter(|source| source.tokens).map(|token| token.role).collect();
    let count = |role| roles.iter().filter(|&&other| other == role).count() as f64;
    count(Role::Unknown) / (count(Role::Unknown) + count(Role::Text)).max(1.0)
}

/// The model's input for a sentence: nothing for a blank one.
pub fn source_tokens(setup: &Setup, text: &str) -> Outcome {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    setup.source(text).map(|source| source.ids()).map_err(|error| error.to_string())
}
