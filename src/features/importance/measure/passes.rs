//! The passes over a corpus that give each sentence a list of numbers.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::roles;
use crate::analysis::batch::source_tokens;
use crate::analysis::experiment::Experiment;
use crate::analysis::recordable;
use crate::analysis::run_context::RunContext;
use crate::analysis::source_part::SourcePart;
use crate::analysis::store::{edit_key, mask_key};
use crate::data::corpus::Pair;
use crate::engine::decode::ToTranslate;
use crate::engine::heads::{Edit, HeadMask};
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

    fn needs_references(self) -> bool {
        matches!(self, Self::Loss | Self::Gradient)
    }

    pub fn ensure_possible(self, experiment: &Experiment) -> Result<()> {
        let is_possible = !self.needs_references() || experiment.corpus.has_references();
        ensure!(is_possible, "{} has no references, which this measure needs", experiment.corpus.name);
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
    /// The baseline's is first.
    masks: Vec<HeadMask>,
    ablation: Edit,
    /// It may be a second copy of the weights, so it is loaded only when a gradient is not in the store.
    differentiable: Option<Network>,
}

/// A source's tokens, with the reference's where the pass needs them.
type Tokens = (Vec<TokenId>, Vec<TokenId>);

impl<'a> Measurer<'a> {
    pub fn new(context: RunContext<'a>, experiment: &Experiment, pass: Pass) -> Self {
        Self { context, pass, masks: experiment.masks(), ablation: experiment.ablation.clone(), differentiable: None }
    }

    /// Roles are read from the baseline alone, so every ablation shares them.
    fn stored_as(&self) -> String {
        match self.ablation.is_zero() || self.pass == Pass::Roles {
            true => format!("{:?}", self.pass),
            false => format!("{:?} under {}", self.pass, edit_key(&self.ablation)),
        }
    }

    /// From the store where it has them.
    pub fn measure(&mut self, pairs: &[&Pair]) -> Result<Vec<Vec<f32>>> {
        let RunContext { setup, store, .. } = self.context;
        let name = self.stored_as();
        let base = mask_key(&self.masks[0]);
        let needs_references = self.pass.needs_references();
        let reference = |index: usize| pairs[index].references.first().filter(|_| needs_references).map(String::as_str);
        let key = |index: usize| [&name, &base, pairs[index].source.as_str(), reference(index).unwrap_or("")];
        let tokens = |index: usize| {
            let source = source_tokens(setup, &pairs[index].source).ok().filter(|source| !source.is_empty())?;
            let target = if needs_references {
                setup.target(&pairs[index].source, reference(index)?).ok()?.ids()
            } else {
                Vec::new()
            };
            Some((index, (source, target)))
        };
        let stored = |index| store.get(setup, &key(index)).unwrap_or_default();
        let mut numbers: Vec<Vec<f32>> = (0..pairs.len()).map(stored).collect();
        let (missing, sentences): (Vec<_>, Vec<Tokens>) =
            (0..pairs.len()).filter(|&index| numbers[index].is_empty()).filter_map(tokens).unzip();
        let measured = match self.pass {
            _ if sentences.is_empty() => Vec::new(),
            Pass::Gradient => self.gradients(&sentences)?,
            Pass::Roles => self.roles(&Vec::from_iter(missing.iter().map(|&index| pairs[index])))?,
            Pass::Loss | Pass::Translations => self.losses(&sentences)?,
        };
        let mut found: Vec<_> = missing.into_iter().zip(measured).collect();
        // A reference with a banned token, such as `<pad>`, has no finite loss.
        found.retain(|(_, measured)| measured.iter().all(|number| number.is_finite()));
        found.par_iter().try_for_each(|(index, measured)| store.put(setup, &key(*index), measured))?;
        for (index, measured) in found {
            numbers[index] = measured;
        }
        Ok(numbers)
    }

    fn gradients(&mut self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let RunContext { setup, control, .. } = self.context;
        let network = self.differentiable.take().map_or_else(|| setup.model.differentiable_network(), Ok)?;
        let network = &*self.differentiable.insert(network);
        let gradients =
            |(source, target): &Tokens| network.gate_gradients(source, target, &self.masks[0], &self.ablation, control);
        recordable::map(network, sentences, |sentences| sentences.iter().map(gradients).collect())
    }

    fn roles(&self, pairs: &[&Pair]) -> Result<Vec<Vec<f32>>> {
        let RunContext { setup, control, .. } = self.context;
        let model = &setup.model;
        let base = &self.masks[0];
        let read = |pair: &&Pair| {
            setup.source(&pair.source).map(|input| (input.ids(), SourcePart::of(&input, model.layout())))
        };
        let inputs: Vec<_> = pairs.iter().map(read).collect::<Result<_>>()?;
        let requests: Vec<_> = inputs.iter().map(|(ids, _)| ToTranslate::new(ids, base)).collect();
        let outputs = setup.translate(&requests, control)?;
        recordable::map(&model.network, &Vec::from_iter(inputs.iter().zip(&outputs)), |batch| {
            let tokens = Vec::from_iter(batch.iter().map(|((ids, _), output)| [&ids[..], &output[..]]));
            let recordings = model.network.record(&tokens, base, Capture::Attention, control)?;
            let sources = batch.iter().map(|((_, source), _)| source);
            recordings.iter().zip(sources).map(|(recording, source)| roles::measure(model, recording, source)).collect()
        })
    }

    fn losses(&self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let lengths = Vec::from_iter(sentences.iter().map(|(source, target)| source.len() + target.len()));
        let mut losses = Vec::new();
        for group in recordable::groups(&self.context.setup.model.network, &lengths)? {
            losses.extend(self.losses_from_recordings(&sentences[group])?);
        }
        Ok(losses)
    }

    fn losses_from_recordings(&self, sentences: &[Tokens]) -> Result<Vec<Vec<f32>>> {
        let RunContext { setup, control, .. } = self.context;
        let base = |(source, target): &Tokens| setup.model.base(source, target, &self.masks[0], control);
        let bases: Vec<_> = sentences.par_iter().map(base).collect::<Result<_>>()?;
        let requests = sentences.iter().zip(&bases).flat_map(|((source, target), base)| {
            self.masks.iter().map(|mask| ToTranslate::new(source, mask).with_base(base.as_ref()).scoring(target))
        });
        let numbers = |by_mask: &[Vec<f32>]| {
            by_mask.iter().map(|log_probs| -log_probs.iter().sum::<f32>()).chain([by_mask[0].len() as f32]).collect()
        };
        Ok(setup.model.score(&Vec::from_iter(requests), control)?.chunks(self.masks.len()).map(numbers).collect())
    }
}
