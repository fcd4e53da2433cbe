//! Translates sentences from every depth of the encoder.
//!
//! All depths share the decoder's passes. Each starts from a draft: its own translation under another mask if there is
//! one, and else the whole encoder's. A depth that no changed head reaches keeps the translation that it had.

use anyhow::Result;

use crate::common::control::Control;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::HeadMask;
use crate::engine::model::Recording;
use crate::engine::text::TokenId;

/// One translation for each number of encoder layers, from none to all.
pub type ByDepth = Vec<Vec<TokenId>>;

/// A sentence on its way through the depths.
pub struct Deepening<'a> {
    source: &'a [TokenId],
    /// Its translations under another mask, or none.
    earlier: &'a [Vec<TokenId>],
    /// By depth, for as many as have one.
    bases: &'a [Option<Recording>],
    found: Vec<Option<Vec<TokenId>>>,
}

impl<'a> Deepening<'a> {
    pub fn new(source: &'a [TokenId], setup: &Setup) -> Self {
        Self { source, earlier: &[], bases: &[], found: vec![None; setup.model.network.encoder_depth() + 1] }
    }

    /// `earlier` are its translations under `earlier_mask`, and `mask` is the one to translate under.
    #[must_use]
    pub fn after(mut self, earlier: &'a [Vec<TokenId>], earlier_mask: &HeadMask, mask: &HeadMask) -> Self {
        for (layers, (found, translation)) in self.found.iter_mut().zip(earlier).enumerate() {
            if earlier_mask.differences(mask).all(|head| head.is_past_encoder_layers(layers)) {
                *found = Some(translation.clone());
            }
        }
        Self { earlier, ..self }
    }

    #[must_use]
    pub fn with_bases(self, bases: &'a [Option<Recording>]) -> Self {
        Self { bases, ..self }
    }

    #[must_use]
    pub fn knowing_whole(mut self, translation: &[TokenId]) -> Self {
        self.found.pop();
        self.found.push(Some(translation.to_vec()));
        self
    }

    pub fn finish(self) -> ByDepth {
        self.found.into_iter().flatten().collect()
    }

    fn draft_for(&self, layers: usize) -> &[TokenId] {
        let deeper = || self.found[layers..].iter().flatten().next();
        self.earlier.get(layers).or_else(deeper).map_or(&[], Vec::as_slice)
    }
}

/// Finds every translation that the sentences lack.
pub fn complete(setup: &Setup, sentences: &mut [Deepening<'_>], mask: &HeadMask, control: &dyn Control) -> Result<()> {
    let whole = setup.model.network.encoder_depth();
    for wave in [whole..whole + 1, 0..whole] {
        let all = (0..sentences.len()).flat_map(|place| wave.clone().map(move |layers| (place, layers)));
        let missing = Vec::from_iter(all.filter(|&(place, layers)| sentences[place].found[layers].is_none()));
        let request = |&(place, layers): &(usize, usize)| {
            let sentence = &sentences[place];
            ToTranslate::new(sentence.source, mask)
                .with_encoder_layers(layers)
                .with_base(sentence.bases.get(layers).and_then(Option::as_ref))
                .with_draft(sentence.draft_for(layers))
        };
        let translations = setup.translate(&Vec::from_iter(missing.iter().map(request)), control)?;
        for ((place, layers), translation) in missing.into_iter().zip(translations) {
            sentences[place].found[layers] = Some(translation);
        }
    }
    Ok(())
}
