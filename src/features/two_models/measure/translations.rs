//! Both models' translations of the corpus, row by row, and their scores with a paired test.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::analysis::basis::Basis;
use crate::analysis::diff::TextDiff;
use crate::analysis::mask_plan::MaskPlan;
use crate::analysis::run_context::RunContext;
use crate::data::corpus::Pair;
use crate::data::metrics::bootstrap::{self, Estimate, FEWEST_TO_TEST, RESAMPLES};
use crate::data::metrics::{Counts, Scores, Tokenize};
use crate::features::two_models::request::CompareRequest;

pub const METRICS: [&str; 2] = ["BLEU", "chrF"];

/// One model's text for each row of the corpus. A row that is blank, or that the model cannot take, has none.
pub type Translated = Vec<Option<String>>;

/// The store keeps them as a sweep's baseline, so neither translates what the other has.
pub fn translate_corpus(context: RunContext<'_>, basis: &Basis, stage: &str) -> Result<Arc<Translated>> {
    let context = RunContext { setup: &basis.setup, ..context };
    let experiment = basis.experiment();
    let plan = MaskPlan::new(vec![experiment.base.clone()], experiment.run.layout);
    let mut texts = vec![None; basis.corpus.pairs.len()];
    context.in_blocks(stage, &experiment.all_rows(), |block| {
        let all_outputs = plan.translate(context, &experiment.pairs(block), experiment.tokenize)?;
        for (&row, outputs) in block.iter().zip(all_outputs) {
            texts[row] = outputs.is_translated().then(|| outputs.text(0).to_owned());
        }
        Ok(())
    })?;
    Ok(Arc::new(texts))
}

pub struct Compared {
    pub request: CompareRequest,
    pub translated: [Arc<Translated>; 2],
    /// Those that both have translated, the most different first.
    pub rows: Vec<ComparedRow>,
    /// For each model, the rows with a source that it cannot take.
    pub refused: [Vec<usize>; 2],
    /// `None` if none of `rows` has a reference.
    pub scored: Option<Scored>,
}

pub struct ComparedRow {
    pub row: usize,
    /// From the open model's text to the second's.
    pub diff: TextDiff,
    /// Each model's on this sentence alone, if it has a reference.
    pub chrf: Option<[f64; 2]>,
}

#[derive(Clone)]
pub struct Scored {
    pub sentences: usize,
    /// For each of the [`METRICS`], both models' scores.
    pub scores: [[f64; 2]; 2],
    /// For each of the [`METRICS`], unless the sentences are too few to tell a difference from noise.
    pub tests: Option<[Estimate; 2]>,
}

impl ComparedRow {
    fn new(row: usize, texts: [&str; 2], pair: &Pair, tokenize: Tokenize) -> (Self, Option<[Counts; 2]>) {
        let counts = (!pair.references.is_empty()).then(|| Counts::of(&texts, &pair.references, tokenize));
        let counts = counts.map(|counts| [counts[0], counts[1]]);
        let chrf = counts.map(|counts| counts.map(|counts| counts.scores().chrf));
        (Self { row, diff: TextDiff::new(texts[0], texts[1]), chrf }, counts)
    }

    pub fn differs(&self) -> bool {
        self.diff.share > 0.0
    }

    /// The second model's chrF minus the open one's.
    pub fn chrf_gain(&self) -> Option<f64> {
        self.chrf.map(|[open, second]| second - open)
    }
}

impl Compared {
    pub fn new(request: CompareRequest, translated: [Arc<Translated>; 2]) -> Self {
        let pairs = &request.basis.corpus.pairs;
        let tokenize = request.basis.experiment().tokenize;
        let compare = |(row, pair): (usize, &Pair)| {
            let texts = [translated[0][row].as_deref()?, translated[1][row].as_deref()?];
            Some(ComparedRow::new(row, texts, pair, tokenize))
        };
        let (mut rows, counts): (Vec<_>, Vec<_>) = pairs.par_iter().enumerate().filter_map(compare).unzip();
        rows.sort_by(|one, other| other.diff.share.total_cmp(&one.diff.share));
        let scored = Scored::of(&Vec::from_iter(counts.into_iter().flatten()));

        let refused = translated.each_ref().map(|texts| {
            let is_refused = |&row: &usize| texts[row].is_none() && !pairs[row].source.trim().is_empty();
            (0..pairs.len()).filter(is_refused).collect()
        });
        Self { request, translated, rows, refused, scored }
    }

    /// Those of a row. One that is missing is empty.
    pub fn texts(&self, row: usize) -> [&str; 2] {
        self.translated.each_ref().map(|texts| texts[row].as_deref().unwrap_or_default())
    }

    /// The rows whose two translations are not the same.
    pub fn differing(&self) -> &[ComparedRow] {
        &self.rows[..self.rows.partition_point(ComparedRow::differs)]
    }
}

impl Scored {
    /// `counts` are both models', for each sentence.
    fn of(counts: &[[Counts; 2]]) -> Option<Self> {
        let sentences = Some(counts.len()).filter(|&count| count > 0)?;
        let by_metric = |sums: Counts| {
            let Scores { bleu, chrf } = sums.scores();
            [bleu, chrf]
        };
        let [open, second] = [0, 1].map(|model| by_metric(counts.iter().map(|both| &both[model]).sum()));
        let tests = (sentences >= FEWEST_TO_TEST).then(|| {
            let of_sentence = |model: usize, sentence: usize| counts[sentence][model].0;
            let tests = bootstrap::compare([2, sentences], RESAMPLES, of_sentence, |sums| by_metric(Counts(sums)));
            tests.map(|of_second| of_second[0])
        });
        Some(Self { sentences, scores: [0, 1].map(|metric| [open[metric], second[metric]]), tests })
    }
}
