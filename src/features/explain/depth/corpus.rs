//! Corpus BLEU from each depth of the encoder, for the full model and under the mask.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::COMMAND;
use super::translating::{ByDepth, Deepening, complete};
use crate::analysis::basis::Basis;
use crate::analysis::batch::source_tokens;
use crate::analysis::command_line::CommandLine;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::mask_key;
use crate::data::corpus::Pair;
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::{Edit, HeadMask};
use crate::engine::text::TokenId;

const STORED_AS: &str = "depths";

/// Everything that decides the scores.
#[derive(Clone, PartialEq)]
pub struct DepthRequest {
    pub basis: Basis,
}

pub struct DepthScores {
    pub(super) experiment: Experiment,
    /// How many sentences were scored.
    pub sentences: usize,
    /// From no encoder layer to all.
    pub full: Vec<Scores>,
    /// `None` if no head is masked.
    pub masked: Option<Vec<Scores>>,
}

/// A row that has references, and that the model can read.
struct Sentence<'a> {
    pair: &'a Pair,
    source: Vec<TokenId>,
}

impl DepthRequest {
    pub fn new(basis: Basis) -> Self {
        // No head is tried, so the ablation decides nothing.
        Self { basis: Basis { ablation: Edit::Zero, ..basis } }
    }

    /// Fails, with the reason, where there can be no scores.
    pub fn check(&self) -> Result<()> {
        let Basis { setup, corpus, .. } = &self.basis;
        setup.model.network.ensure_encoder_lens()?;
        ensure!(corpus.has_references(), "BLEU by depth needs references, and {} has none", corpus.name);
        Ok(())
    }

    pub fn command(&self) -> CommandLine {
        self.basis.command(COMMAND)
    }

    pub fn run(&self, context: RunContext<'_>) -> Result<DepthScores> {
        self.check()?;
        let Basis { setup, mask, .. } = &self.basis;
        let experiment = self.basis.experiment();
        let mut full_counts = vec![Counts::default(); setup.model.network.encoder_depth() + 1];
        let mut masked_counts = full_counts.clone();
        let mut scored = 0;
        context.in_blocks("Translating from each depth", &experiment.rows_with_references(), |rows| {
            let sentence = |pair| Sentence::new(pair, context);
            let sentences = Vec::from_iter(experiment.pairs(rows).into_iter().filter_map(sentence));
            scored += sentences.len();
            let full = translate(context, &sentences, HeadMask::NONE, &[])?;
            add_counts(&mut full_counts, &sentences, &full, context, &experiment);
            if !mask.is_empty() {
                let masked = translate(context, &sentences, mask, &full)?;
                add_counts(&mut masked_counts, &sentences, &masked, context, &experiment);
            }
            Ok(())
        })?;
        ensure!(scored > 0, "no row of {} that has a reference could be translated", experiment.corpus.name);
        let scores = |counts: Vec<Counts>| counts.iter().map(Counts::scores).collect();
        let masked = (!mask.is_empty()).then(|| scores(masked_counts));
        Ok(DepthScores { experiment, sentences: scored, full: scores(full_counts), masked })
    }
}

impl<'a> Sentence<'a> {
    fn new(pair: &'a Pair, context: RunContext<'_>) -> Option<Self> {
        let source = source_tokens(context.setup, &pair.source).ok()?;
        (!source.is_empty()).then_some(Self { pair, source })
    }
}

/// Through the store. `full` has the full model's translations of each sentence, if those are known.
fn translate(
    context: RunContext<'_>,
    sentences: &[Sentence<'_>],
    mask: &HeadMask,
    full: &[ByDepth],
) -> Result<Vec<ByDepth>> {
    let RunContext { setup, store, control, .. } = context;
    let mask_key = mask_key(mask);
    let key_of = |place: usize| [STORED_AS, &sentences[place].pair.source, &mask_key];
    let stored = (0..sentences.len()).into_par_iter().map(|place| store.get(setup, &key_of(place)));
    let mut found: Vec<Option<ByDepth>> = stored.collect();
    let missing = Vec::from_iter((0..sentences.len()).filter(|&place| found[place].is_none()));
    let start = |&place: &usize| {
        let earlier = full.get(place).map_or(&[][..], Vec::as_slice);
        Deepening::new(&sentences[place].source, setup).after(earlier, HeadMask::NONE, mask)
    };
    let mut unfinished = Vec::from_iter(missing.iter().map(start));
    complete(setup, &mut unfinished, mask, control)?;
    for (place, sentence) in missing.into_iter().zip(unfinished) {
        store.put(setup, &key_of(place), found[place].insert(sentence.finish()))?;
    }
    Ok(found.into_iter().flatten().collect())
}

/// `totals` has one for each depth.
fn add_counts(
    totals: &mut [Counts],
    sentences: &[Sentence<'_>],
    translations: &[ByDepth],
    context: RunContext<'_>,
    experiment: &Experiment,
) {
    let tokenizer = &context.setup.model.tokenizer;
    let count = |(sentence, by_depth): (&Sentence<'_>, &ByDepth)| {
        let texts = Vec::from_iter(by_depth.iter().map(|tokens| tokenizer.decode(tokens).text));
        Counts::of(&texts, &sentence.pair.references, experiment.tokenize)
    };
    let by_sentence: Vec<_> = sentences.par_iter().zip(translations).map(count).collect();
    for by_depth in by_sentence {
        totals.iter_mut().zip(&by_depth).for_each(|(total, counts)| *total += counts);
    }
}
