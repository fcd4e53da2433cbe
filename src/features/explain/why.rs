//! Why this word: what the model might have written, and which heads favour one translation over another.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use crate::analysis::effects::Effects;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{HeadId, HeadMask};
use crate::engine::text::Word;

/// Another word for a place in the translation.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    pub word: String,
    /// Of all the word's pieces.
    pub probability: f64,
    /// How the model goes on from there.
    pub translation: String,
}

/// The likeliest other first pieces for `word`, each completed by greedy search; likeliest first.
pub fn alternatives(trace: &Trace, word: &Word, control: &dyn Control) -> Result<Vec<Alternative>> {
    let (base, model) = (&trace.recording, &trace.setup.model);
    let is_separator = |position: &usize| trace.target.tokens[*position].is_bare_separator();
    let step = word.tokens.clone().find(|position| !is_separator(position)).unwrap_or(word.tokens.start);
    let others = trace.candidates[step].iter().filter(|candidate| candidate.token != base.target[step]);
    let starts: Vec<_> = others.map(|candidate| [&base.target[..step], &[candidate.token]].concat()).collect();
    let same_sentence = ToTranslate::varying(base, &base.mask);
    let requests: Vec<_> = starts.iter().map(|start| same_sentence.starting_with(start)).collect();
    let outputs = Setup { beam: 1, ..trace.setup.clone() }.translate(&requests, control)?;
    let log_probs =
        model.score(&outputs.iter().map(|output| same_sentence.scoring(output)).collect::<Vec<_>>(), control)?;

    let described = outputs.iter().zip(log_probs).filter_map(|(output, log_probs)| {
        let translation = model.tokenizer.decode(output);
        let other = translation.words().into_iter().find(|other| other.tokens.contains(&step))?;
        let probability = f64::from(log_probs[word.tokens.start..other.tokens.end].iter().sum::<f32>()).exp();
        Some(Alternative { word: other.label, probability, translation: translation.text })
    });
    let mut found: Vec<_> = described.collect();
    found.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    Ok(found)
}

/// The two translations that are compared. Neither follows the mask, so that a mask can tip the balance.
#[derive(Clone, Debug, PartialEq)]
pub struct Rivals {
    /// Without it, A is the full model's translation.
    pub a: Option<String>,
    pub b: String,
}

impl Rivals {
    /// `full` is the full model's translation. `None` if A and B are the same.
    pub fn contrast(&self, full: &Trace, mask: &HeadMask, control: &dyn Control) -> Result<Option<Contrast>> {
        let tokens = match &self.a {
            Some(text) => full.setup.model.target(text)?.ids(),
            None => full.target.ids(),
        };
        let a = Trace::new(&full.setup, full.source.clone(), &tokens, mask, control)?;
        Contrast::measure(&a, &self.b, control)
    }
}

/// A translation A against another, B, under one mask.
#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    /// The pieces of A and of B where they first differ.
    pub fork: [String; 2],
    pub at_fork: Margin,
    pub overall: Margin,
}

/// log P(A) − log P(B), and its change when each head is toggled.
#[derive(Clone, Debug, PartialEq)]
pub struct Margin {
    pub now: f64,
    pub changes: BTreeMap<HeadId, f64>,
}

impl Contrast {
    pub fn margin(&self, is_at_fork: bool) -> &Margin {
        if is_at_fork { &self.at_fork } else { &self.overall }
    }

    /// `trace` is A and `other` is B. `None` if they are the same.
    pub fn measure(trace: &Trace, other: &str, control: &dyn Control) -> Result<Option<Self>> {
        let setup = &trace.setup;
        let tokens = setup.model.target(other)?.ids();
        let fork = trace.recording.target.iter().zip(&tokens).position(|(a, b)| a != b);
        let Some(fork) = fork.filter(|_| other.trim() != trace.target.text) else { return Ok(None) };
        let other = Trace::new(setup, trace.source.clone(), &tokens, trace.mask(), control)?;

        let heads: Vec<_> = setup.model.layout().heads().collect();
        let effects = |side: &Trace| Effects::measure(side, &heads, control);
        let (on_a, on_b) = (effects(trace)?, effects(&other)?);
        let margin = |in_a: Range<usize>, in_b: Range<usize>| Margin {
            now: trace.log_prob(in_a.clone()) - other.log_prob(in_b.clone()),
            changes: on_a.on(in_a).into_iter().zip(on_b.on(in_b)).map(|((head, a), (_, b))| (head, a - b)).collect(),
        };
        Ok(Some(Self {
            fork: [trace, &other].map(|side| side.target.tokens[fork].piece.clone()),
            at_fork: margin(fork..fork + 1, fork..fork + 1),
            overall: margin(0..trace.log_probs.len(), 0..tokens.len()),
        }))
    }
}
