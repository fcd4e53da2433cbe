//! Sentences translated under many masks, through the store.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batch::source_tokens;
use super::run_context::RunContext;
use crate::data::corpus::Pair;
use crate::data::metrics::{Counts, Tokenize};
use crate::engine::decode::ToTranslate;
use crate::engine::heads::{HeadLayout, HeadMask};
use crate::engine::model::Recording;
use crate::engine::text::TokenId;

const STORED_AS: &str = "translations";

/// One sentence's translations under a list of masks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outputs {
    /// Each once. There are none if the source is blank or cannot be translated.
    pub texts: Vec<String>,
    /// For each mask, the number of its text.
    choices: Vec<u32>,
    /// For each text, if there are references.
    #[serde(skip)]
    counts: Vec<Counts>,
}

impl Outputs {
    pub fn text(&self, mask: usize) -> &str {
        &self.texts[self.choices[mask] as usize]
    }

    pub fn counts(&self, mask: usize) -> &Counts {
        &self.counts[self.choices[mask] as usize]
    }

    /// Whether it differs from the first mask's.
    pub fn is_changed(&self, mask: usize) -> bool {
        self.choices[mask] != self.choices[0]
    }

    pub fn is_translated(&self) -> bool {
        !self.texts.is_empty()
    }

    pub fn is_scored(&self) -> bool {
        !self.counts.is_empty()
    }

    /// Fails unless it has a text for each of `masks`, which one read from a file may not.
    pub fn check(&self, masks: usize) -> Result<()> {
        let is_whole =
            self.choices.len() == masks && self.choices.iter().all(|&choice| (choice as usize) < self.texts.len());
        ensure!(is_whole || !self.is_translated(), "a sentence lacks some of its translations");
        Ok(())
    }

    #[must_use]
    pub fn unscored(self) -> Self {
        Self { counts: Vec::new(), ..self }
    }

    pub fn scored(mut self, masks: usize, pair: &Pair, tokenize: Tokenize) -> Result<Self> {
        self.check(masks)?;
        if !pair.references.is_empty() {
            self.counts = Counts::of(&self.texts, &pair.references, tokenize);
        }
        Ok(self)
    }
}

/// What the store has of one sentence.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    outputs: Vec<Vec<TokenId>>,
    by_mask: BTreeMap<String, usize>,
}

impl Known {
    fn get(&self, key: &str) -> Option<&[TokenId]> {
        self.outputs.get(*self.by_mask.get(key)?).map(Vec::as_slice)
    }

    fn insert(&mut self, key: &str, tokens: Vec<TokenId>) {
        self.by_mask.insert(key.to_owned(), place_in(&mut self.outputs, tokens));
    }
}

fn place_in<T: PartialEq>(distinct: &mut Vec<T>, value: T) -> usize {
    distinct.iter().position(|known| *known == value).unwrap_or_else(|| {
        distinct.push(value);
        distinct.len() - 1
    })
}

/// Masks in the order in which they are best translated. The first is the baseline.
pub struct MaskPlan {
    masks: Vec<HeadMask>,
    keys: Vec<String>,
    /// Each mask, with the one of an earlier wave that is most like it and so gives the best draft.
    waves: Vec<Vec<(usize, usize)>>,
}

impl MaskPlan {
    pub fn new(masks: Vec<HeadMask>, layout: HeadLayout) -> Self {
        let key = |mask: &HeadMask| {
            let bits: Vec<_> = layout.heads().map(|head| u8::from(mask.contains(head))).collect();
            bits.chunks(4).map(|bits| format!("{:x}", bits.iter().fold(0, |digit, bit| 2 * digit + bit))).collect()
        };
        let is_new = |&index: &usize| !masks[..index].contains(&masks[index]);
        let mut waiting: Vec<_> =
            (1..masks.len()).filter(is_new).map(|index| (masks[index].distance(&masks[0]), index, 0)).collect();
        let mut waves = Vec::new();
        while let Some(nearest) = waiting.iter().map(|entry| entry.0).min() {
            let wave: Vec<_> =
                waiting.extract_if(.., |entry| entry.0 < 2 * nearest).map(|(_, index, draft)| (index, draft)).collect();
            for entry in &mut waiting {
                *entry = wave
                    .iter()
                    .map(|&(done, _)| (masks[entry.1].distance(&masks[done]), entry.1, done))
                    .fold(*entry, Ord::min);
            }
            waves.push(wave);
        }
        Self { keys: masks.iter().map(key).collect(), masks, waves }
    }

    pub fn translate(&self, context: RunContext<'_>, pairs: &[&Pair], tokenize: Tokenize) -> Result<Vec<Outputs>> {
        let open = |pair: &&Pair| {
            let known: Known = context.store.get(context.setup, &[STORED_AS, &pair.source]).unwrap_or_default();
            (source_tokens(context.setup, &pair.source).unwrap_or_default(), known)
        };
        let mut sentences: Vec<_> = pairs.par_iter().map(open).collect();
        let is_unfinished = |(source, known): &(Vec<_>, Known)| {
            !source.is_empty() && self.keys.iter().any(|key| known.get(key).is_none())
        };
        let (unfinished, texts): (Vec<_>, Vec<&&Pair>) =
            sentences.iter_mut().zip(pairs).filter(|(sentence, _)| is_unfinished(sentence)).unzip();
        let (sources, mut known): (Vec<_>, Vec<_>) =
            unfinished.into_iter().map(|(source, known)| (&source[..], known)).unzip();
        self.complete(context, &sources, &mut known)?;
        known
            .par_iter()
            .zip(texts)
            .try_for_each(|(known, pair)| context.store.put(context.setup, &[STORED_AS, &pair.source], known))?;

        let outputs = |((_, known), pair): (&(_, Known), &&Pair)| {
            let (mut outputs, mut decoded) = (Outputs::default(), BTreeMap::new());
            for tokens in self.keys.iter().filter_map(|key| known.get(key)) {
                let decode = || place_in(&mut outputs.texts, context.setup.model.tokenizer.decode(tokens).text) as u32;
                outputs.choices.push(*decoded.entry(tokens).or_insert_with(decode));
            }
            outputs.scored(self.masks.len(), pair, tokenize)
        };
        sentences.par_iter().zip(pairs).map(outputs).collect()
    }

    fn complete(&self, context: RunContext<'_>, sources: &[&[TokenId]], known: &mut [&mut Known]) -> Result<()> {
        self.run_wave(context, sources, &[(0, 0)], &[], known)?;
        let record = |(source, known): (&&[TokenId], &&mut Known)| {
            let model = &context.setup.model;
            let base =
                model.base(source, known.get(&self.keys[0]).unwrap_or_default(), &self.masks[0], context.control)?;
            if let Some(base) = &base {
                model.network.read_recorded_logits(base, context.control, |_, _| Ok(Vec::<()>::new()))?;
            }
            Ok(base)
        };
        let bases: Vec<_> = sources.par_iter().zip(&*known).map(record).collect::<Result<_>>()?;
        self.waves.iter().try_for_each(|wave| self.run_wave(context, sources, wave, &bases, known))
    }

    fn run_wave(
        &self,
        context: RunContext<'_>,
        sources: &[&[TokenId]],
        wave: &[(usize, usize)],
        bases: &[Option<Recording>],
        known: &mut [&mut Known],
    ) -> Result<()> {
        let mut order: Vec<_> = (0..sources.len()).collect();
        // Long sentences start first, so that no thread is left alone with one at the end.
        order.sort_by_key(|&sentence| std::cmp::Reverse(sources[sentence].len()));
        let all = order.into_iter().flat_map(|sentence| wave.iter().map(move |&(mask, draft)| (sentence, mask, draft)));
        let missing: Vec<_> =
            all.filter(|&(sentence, mask, _)| known[sentence].get(&self.keys[mask]).is_none()).collect();
        let request = |&(sentence, mask, draft): &(usize, usize, usize)| {
            ToTranslate::new(sources[sentence], &self.masks[mask])
                .with_base(bases.get(sentence).and_then(Option::as_ref))
                .with_draft(known[sentence].get(&self.keys[draft]).unwrap_or_default())
        };
        let translations =
            context.setup.translate(&missing.iter().map(request).collect::<Vec<_>>(), context.control)?;
        missing
            .into_iter()
            .zip(translations)
            .for_each(|((sentence, mask, _), tokens)| known[sentence].insert(&self.keys[mask], tokens));
        Ok(())
    }
}
