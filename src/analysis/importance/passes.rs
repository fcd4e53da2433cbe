//! The passes over a corpus that give each sentence a list of numbers.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::roles;
use super::subject::Subject;
use crate::analysis::batch::source_tokens;
use crate::analysis::lab::Lab;
use crate::corpus::Pair;
use crate::decode::Request;
use crate::heads::HeadMask;
use crate::model::{Keep, Network};
use crate::text::TokenId;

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

    pub fn ensure_possible(self, subject: &Subject) -> Result<()> {
        let corpus = &subject.corpus;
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
    lab: Lab<'a>,
    pass: Pass,
    masks: Vec<HeadMask>,
    /// A second copy of the weights, loaded only when a gradient is not in the store.
    differentiable: Option<Network>,
}

/// A source's tokens, with the reference's where the pass needs them.
type Tokens = (Vec<TokenId>, Vec<TokenId>);

impl<'a> Measurer<'a> {
    pub fn new(lab: Lab<'a>, subject: &Subject, pass: Pass) -> Self {
        Self { lab, pass, masks: subject.masks(), differentiable: None }
    }

    pub fn measure(&mut self, pairs: &[&Pair]) -> Result<Vec<Vec<f32>>> {
        let (Lab { setup, store, .. }, name, base) = (self.lab, format!("{:?}", self.pass), self.masks[0].to_string());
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
        let Lab { setup, control, .. } = self.lab;
        let network = self.differentiable.take().map_or_else(|| setup.model.differentiable_network(), Ok)?;
        let (network, base) = (&*self.differentiable.insert(network), &self.masks[0]);
        let gradients = |(source, target): &Tokens| network.gate_gradients(source, target, base, control);
        network.batching.map(sentences, |sentences| sentences.iter().map(gradients).collect())
    }

    fn roles(&self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let (Lab { setup, control, .. }, base, model) = (self.lab, &self.masks[0], &self.lab.setup.model);
        let requests: Vec<_> = sentences.iter().map(|sentence| Request::new(&sentence.0, base)).collect();
        let outputs = setup.translate(&requests, control)?;
        let pairs: Vec<_> =
            sentences.iter().zip(&outputs).map(|(sentence, output)| [&sentence.0[..], output]).collect();
        model.network.batching.map(&pairs, |pairs| {
            let recordings = model.network.record(pairs, base, Keep::Attention, control)?;
            recordings.iter().map(|recording| roles::measure(model, recording)).collect()
        })
    }

    fn losses(&self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let (model, control) = (&self.lab.setup.model, self.lab.control);
        let base = |(source, target): &Tokens| model.base(source, target, &self.masks[0], control);
        let bases: Vec<_> = sentences.par_iter().map(base).collect::<Result<_>>()?;
        let requests = sentences.iter().zip(&bases).flat_map(|((source, target), base)| {
            self.masks.iter().map(|mask| Request::new(source, mask).with_base(base.as_ref()).with_draft(target))
        });
        let numbers = |by_mask: &[Vec<f32>]| {
            by_mask.iter().map(|log_probs| -log_probs.iter().sum::<f32>()).chain([by_mask[0].len() as f32]).collect()
        };
        Ok(model.score(&Vec::from_iter(requests), control)?.chunks(self.masks.len()).map(numbers).collect())
    }
}
