//! Sentences translated under many masks, through the store.
//!
//! A translation under one mask is mostly that under a like mask. So the masks go in waves, from the baseline outwards,
//! and each starts from the translation of the nearest mask that is done, as a draft that only has to be checked.
//! Masks that are far apart, as those of pruning curves are, need no such order, and fill the batches of one wave.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batch::source_tokens;
use super::recordable;
use super::run_context::RunContext;
use super::store::{Store, mask_key};
use crate::common::files::hash_of;
use crate::data::corpus::Pair;
use crate::data::metrics::{Counts, Tokenize};
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{HeadLayout, HeadMask};
use crate::engine::model::Recording;
use crate::engine::text::TokenId;

const STORED_AS: &str = "translations";
/// A wave of this many masks fills a batch from one sentence.
const LARGE_WAVE: usize = 64;
const SMALLEST_SWEEP: usize = 10;
/// Masks that differ in so many heads change half of the translations or more, and a wrong draft wastes its rows.
const FAR_DISTANCE: usize = 5;
/// With fewer far masks than this the batches are thin, and have rows to spare for drafts.
const FEWEST_UNDRAFTED: usize = 16;
/// A recording takes a pass of its own, which fewer masks than this do not earn back.
const FEWEST_FOR_RECORDING: usize = 3;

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

    /// With these of its masks only.
    #[must_use]
    pub fn only_under(&self, masks: &[usize]) -> Self {
        let mut kept = Self::default();
        for &mask in masks {
            let choice = place_in(&mut kept.texts, self.text(mask).to_owned());
            if self.is_scored() && choice == kept.counts.len() {
                kept.counts.push(*self.counts(mask));
            }
            kept.choices.push(choice as u32);
        }
        kept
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
    fn stored(setup: &Setup, store: &Store, pair: &Pair) -> Self {
        store.get(setup, &[STORED_AS, &pair.source]).unwrap_or_default()
    }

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

/// A sentence's file names every mask, so names are short: a bit for each zeroed head, or a hash where there are other edits.
fn short_key(mask: &HeadMask, layout: HeadLayout) -> String {
    if !mask.only_zeroes() {
        return format!("edited-{}", hash_of(mask_key(mask)));
    }
    let bits: Vec<_> = layout.heads().map(|head| u8::from(mask.contains(head))).collect();
    bits.chunks(4).map(|bits| format!("{:x}", bits.iter().fold(0, |digit, bit| 2 * digit + bit))).collect()
}

/// Each pair's translation under `mask`, where a sweep or a curve has left it in the store.
pub fn stored_translations(
    setup: &Setup,
    store: &Store,
    pairs: &[&Pair],
    mask: &HeadMask,
) -> Vec<Option<Vec<TokenId>>> {
    let key = short_key(mask, setup.model.layout());
    pairs.par_iter().map(|pair| Known::stored(setup, store, pair).get(&key).map(<[_]>::to_vec)).collect()
}

/// Masks in the order in which they are best translated. The first is the baseline.
pub struct MaskPlan {
    masks: Vec<HeadMask>,
    /// How the store names each mask.
    keys: Vec<String>,
    /// The baseline, and the masks that are too far from any other to draft from it.
    undrafted: Vec<Step>,
    waves: Vec<Vec<Step>>,
}

/// A mask, and the one of an earlier wave that is most like it. The order of the fields decides ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    distance: usize,
    mask: usize,
    draft: Option<usize>,
}

/// A sentence on its way through the masks.
struct Sentence<'a> {
    pair: &'a Pair,
    /// Empty if it is blank or cannot be translated.
    source: Vec<TokenId>,
    known: Known,
}

impl MaskPlan {
    pub fn new(masks: Vec<HeadMask>, layout: HeadLayout) -> Self {
        let step = |mask: usize, draft: usize| Step {
            distance: masks[mask].distance(&masks[draft]),
            mask,
            draft: Some(draft),
        };
        let is_new = |&mask: &usize| !masks[..mask].contains(&masks[mask]);
        let mut waiting: Vec<_> = (1..masks.len()).filter(is_new).map(|mask| step(mask, 0)).collect();
        let mut undrafted = vec![Step { distance: 0, mask: 0, draft: None }];
        let mut waves = Vec::new();
        while let Some(nearest) = waiting.iter().map(|step| step.distance).min() {
            // A language model's passes are so dear that even a poor draft pays.
            if nearest >= FAR_DISTANCE && waiting.len() >= FEWEST_UNDRAFTED && !layout.is_decoder_only() {
                undrafted.extend(waiting.iter().map(|&step| Step { draft: None, ..step }));
                break;
            }
            let wave: Vec<_> = waiting.extract_if(.., |step| step.distance < 2 * nearest).collect();
            for best in &mut waiting {
                *best = wave.iter().map(|done| step(best.mask, done.mask)).fold(*best, Ord::min);
            }
            waves.push(wave);
        }
        Self { keys: masks.iter().map(|mask| short_key(mask, layout)).collect(), masks, undrafted, waves }
    }

    pub fn translate(&self, context: RunContext<'_>, pairs: &[&Pair], tokenize: Tokenize) -> Result<Vec<Outputs>> {
        let RunContext { setup, store, .. } = context;
        let sentences = pairs.par_iter().map(|pair| Sentence {
            pair,
            source: source_tokens(setup, &pair.source).unwrap_or_default(),
            known: Known::stored(setup, store, pair),
        });
        let mut sentences: Vec<_> = sentences.collect();
        let lacks_some = |known: &Known| self.keys.iter().any(|key| known.get(key).is_none());
        let mut unfinished: Vec<_> =
            sentences.iter_mut().filter(|one| !one.source.is_empty() && lacks_some(&one.known)).collect();
        self.complete(context, &mut unfinished)?;
        unfinished.par_iter().try_for_each(|done| store.put(setup, &[STORED_AS, &done.pair.source], &done.known))?;

        let outputs = |Sentence { pair, known, .. }: &Sentence<'_>| {
            let mut outputs = Outputs::default();
            let mut decoded = BTreeMap::new();
            for tokens in self.keys.iter().filter_map(|key| known.get(key)) {
                let decode = || place_in(&mut outputs.texts, setup.model.tokenizer.decode(tokens).text) as u32;
                outputs.choices.push(*decoded.entry(tokens).or_insert_with(decode));
            }
            outputs.scored(self.masks.len(), pair, tokenize)
        };
        sentences.par_iter().map(outputs).collect()
    }

    fn complete(&self, context: RunContext<'_>, sentences: &mut [&mut Sentence<'_>]) -> Result<()> {
        // Long sentences start first, so that no thread is left alone with one at the end.
        sentences.sort_by_key(|sentence| std::cmp::Reverse(sentence.source.len()));
        self.run_wave(context, sentences, &self.undrafted, &[])?;
        let network = &context.setup.model.network;
        if !self.gains_from_recordings(network.layout()) {
            return self.waves.iter().try_for_each(|wave| self.run_wave(context, sentences, wave, &[]));
        }
        let lengths = Vec::from_iter(sentences.iter().map(|one| one.source.len() + self.baseline_of(one).len()));
        for group in recordable::groups(network, &lengths)? {
            self.run_waves_from_recordings(context, &mut sentences[group])?;
        }
        Ok(())
    }

    fn gains_from_recordings(&self, layout: HeadLayout) -> bool {
        let mut sizes = self.waves.iter().map(Vec::len);
        match layout.is_decoder_only() {
            // Few of its recordings fit at once, and small waves gain more from full batches than from those.
            true => self.is_sweep() || sizes.any(|size| size >= LARGE_WAVE),
            false => sizes.sum::<usize>() >= FEWEST_FOR_RECORDING,
        }
    }

    /// Whether it tries several heads one at a time, so that each mask can take much from the baseline's recording.
    fn is_sweep(&self) -> bool {
        matches!(&self.waves[..], [wave] if wave.len() >= SMALLEST_SWEEP && wave.iter().all(|step| step.distance == 1))
    }

    fn baseline_of<'a>(&self, sentence: &'a Sentence<'_>) -> &'a [TokenId] {
        sentence.known.get(&self.keys[0]).unwrap_or_default()
    }

    fn run_waves_from_recordings(&self, context: RunContext<'_>, sentences: &mut [&mut Sentence<'_>]) -> Result<()> {
        let model = &context.setup.model;
        let record_baseline = |sentence: &&mut Sentence<'_>| {
            let base = model.base(&sentence.source, self.baseline_of(sentence), &self.masks[0], context.control)?;
            if let Some(base) = &base {
                // Reading the logits once leaves them in the recording, for all masks to screen by.
                model.network.read_recorded_logits(base, context.control, |_, _| Ok(Vec::<()>::new()))?;
            }
            Ok(base)
        };
        let bases: Vec<_> = sentences.par_iter().map(record_baseline).collect::<Result<_>>()?;
        self.waves.iter().try_for_each(|wave| self.run_wave(context, sentences, wave, &bases))
    }

    fn run_wave(
        &self,
        context: RunContext<'_>,
        sentences: &mut [&mut Sentence<'_>],
        wave: &[Step],
        bases: &[Option<Recording>],
    ) -> Result<()> {
        let known = |place: usize, mask: usize| sentences[place].known.get(&self.keys[mask]);
        let all = (0..sentences.len()).flat_map(|place| wave.iter().map(move |step| (place, step)));
        let missing: Vec<_> = all.filter(|&(place, step)| known(place, step.mask).is_none()).collect();
        let to_translate = |&(place, step): &(usize, &Step)| {
            ToTranslate::new(&sentences[place].source, &self.masks[step.mask])
                .with_base(bases.get(place).and_then(Option::as_ref))
                .with_draft(step.draft.and_then(|draft| known(place, draft)).unwrap_or_default())
        };
        let translations =
            context.setup.translate(&Vec::from_iter(missing.iter().map(to_translate)), context.control)?;
        for ((place, step), tokens) in missing.into_iter().zip(translations) {
            sentences[place].known.insert(&self.keys[step.mask], tokens);
        }
        Ok(())
    }
}
