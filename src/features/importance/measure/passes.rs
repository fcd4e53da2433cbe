//! The passes over a corpus that give each sentence a list of numbers.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::roles;
use crate::analysis::batch::source_tokens;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::RunContext;
use crate::data::corpus::Pair;
use crate::engine::decode::ToTranslate;
use crate::engine::heads::HeadMask;
use crate::engine::model::{Capture, Network};
use crate::engine::text::TokenId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Pass {
    /// Translate with each head masked: BLEU, chrF and the share of sentences changed
    Translations,
    /// Score the references with each head masked
    Loss,
    /// Differentiate the references' loss by each head's gate (Michel et al. 2019)
    Gradient,
    /// Describe each head's attention (Voita et al. 2019)
    Roles,
}

impl Pass {
    pub const ALL: [Self; 4] = [Self::Translations, Self::Loss, Self::Gradient, Self::Roles];

    pub fn stage(self) -> &'static str {
        match self {
            Self::Translations => "Sweeping",
            Self::Loss => "Scoring references",
            Self::Gradient => "Taking gradients",
            Self::Roles => "Reading attention",
        }
    }

    pub fn needs_references(self) -> bool {
        matches!(self, Self::Loss | Self::Gradient)
    }

    pub fn ensure_possible(self, experiment: &Experiment) -> Result<()> {
        let corpus = &experiment.corpus;
        anyhow::ensure!(
            !self.needs_references() || corpus.has_references(),
            "{} has no references, which this measure needs",
            corpus.name
        );
        Ok(())
    }

    /// How many numbers a sentence gets. One that cannot be measured gets none.
    pub(super) fn width(self, heads: usize) -> usize {
        match self {
            Self::Translations => 0,
            // The loss under each mask, then the number of tokens.
            Self::Loss => heads + 2,
            Self::Gradient => heads,
            Self::Roles => roles::NUMBERS_PER_HEAD * heads,
        }
    }
}

pub(super) struct Measurer<'a> {
    context: RunContext<'a>,
    pass: Pass,
    masks: Vec<HeadMask>,
    /// A second copy of the weights, loaded only when a gradient is not in the store.
    differentiable: Option<Network>,
}

/// A source's tokens, with the reference's where the pass needs them.
type Tokens = (Vec<TokenId>, Vec<TokenId>);

impl<'a> Measurer<'a> {
    pub fn new(context: RunContext<'a>, experiment: &Experiment, pass: Pass) -> Self {
        Self { context, pass, masks: experiment.masks(), differentiable: None }
    }

    pub fn measure(&mut self, pairs: &[&Pair]) -> Result<Vec<Vec<f32>>> {
        let (RunContext { setup, store, .. }, name, base) =
            (self.context, format!("{:?}", self.pass), self.masks[0].to_string());
        let references: Vec<_> =
            pairs.iter().map(|pair| pair.references.first().filter(|_| self.pass.needs_references())).collect();
        let key =
            |index: usize| [name.as_str(), &base, &pairs[index].source, references[index].map_or("", String::as_str)];
        let mut numbers: Vec<Vec<f32>> =
            (0..pairs.len()).map(|index| store.get(setup, &key(index)).unwrap_or_default()).collect();
        let tokens = |index: usize| {
            let source = source_tokens(setup, &pairs[index].source).ok().filter(|source| !source.is_empty())?;
            let target = if self.pass.needs_references() {
                setup.model.target(references[index]?).ok()?.ids()
            } else {
                Vec::new()
            };
            Some((index, (source, target)))
        };
        let (missing, tokens): (Vec<_>, Vec<Tokens>) =
            (0..pairs.len()).filter(|&index| numbers[index].is_empty()).filter_map(tokens).unzip();
        let mut found: Vec<_> = missing.into_iter().zip(self.compute(&tokens)?).collect();
        // A reference with a banned token, such as `<pad>`, has no finite loss.
        found.retain(|(_, measured)| measured.iter().all(|number| number.is_finite()));
        found.par_iter().try_for_each(|(index, measured)| store.put(setup, &key(*index), measured))?;
        found.into_iter().for_each(|(index, measured)| numbers[index] = measured);
        Ok(numbers)
    }

    fn compute(&mut self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        match self.pass {
            _ if sentences.is_empty() => Ok(Vec::new()),
            Pass::Gradient => self.gradients(sentences),
            Pass::Roles => self.roles(sentences),
            Pass::Loss | Pass::Translations => self.losses(sentences),
        }
    }

    fn gradients(&mut self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let RunContext { setup, control, .. } = self.context;
        let network = self.differentiable.take().map_or_else(|| setup.model.differentiable_network(), Ok)?;
        let (network, base) = (&*self.differentiable.insert(network), &self.masks[0]);
        let gradients = |(source, target): &Tokens| network.gate_gradients(source, target, base, control);
        network.batching.map(sentences, |sentences| sentences.iter().map(gradients).collect())
    }

    fn roles(&self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let (RunContext { setup, control, .. }, base, model) =
            (self.context, &self.masks[0], &self.context.setup.model);
        let requests: Vec<_> = sentences.iter().map(|sentence| ToTranslate::new(&sentence.0, base)).collect();
        let outputs = setup.translate(&requests, control)?;
        let pairs: Vec<_> =
            sentences.iter().zip(&outputs).map(|(sentence, output)| [&sentence.0[..], output]).collect();
        model.network.batching.map(&pairs, |pairs| {
            let recordings = model.network.record(pairs, base, Capture::Attention, control)?;
            recordings.iter().map(|recording| roles::measure(model, recording)).collect()
        })
    }

    fn losses(&self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let (model, control) = (&self.context.setup.model, self.context.control);
        let base = |(source, target): &Tokens| model.base(source, target, &self.masks[0], control);
        let bases: Vec<_> = sentences.par_iter().map(base).collect::<Result<_>>()?;
        let requests = sentences.iter().zip(&bases).flat_map(|((source, target), base)| {
            self.masks.iter().map(|mask| ToTranslate::new(source, mask).with_base(base.as_ref()).scoring(target))
        });
        let numbers = |by_mask: &[Vec<f32>]| {
            by_mask.iter().map(|log_probs| -log_probs.iter().sum::<f32>()).chain([by_mask[0].len() as f32]).collect()
        };
        Ok(model.score(&Vec::from_iter(requests), control)?.chunks(self.masks.len()).map(numbers).collect())
    }
}
