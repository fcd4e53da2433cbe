//! Aligns a corpus row by row. With gold links, the same pass scores every head and layer.

use anyhow::{Context, Result, ensure};

use super::request::AlignRequest;
use crate::analysis::alignment::{LinkedWord, Method, WordAttention};
use crate::analysis::attention::RowLabel;
use crate::analysis::basis::Basis;
use crate::analysis::scope::ScopeInUse;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::data::links::{Agreement, Links};
use crate::engine::model::Capture;

/// Enough to keep the threads busy, and few enough for progress to show.
const BLOCK_ROWS_PER_THREAD: usize = 16;
const BLOCK_ROWS_OF_LANGUAGE_MODEL: usize = 2;

/// A blank or refused row has no words and no links.
#[derive(Default)]
pub struct AlignedRow {
    /// Counted from 0.
    pub number: usize,
    pub source: Vec<LinkedWord>,
    pub target: Vec<LinkedWord>,
    pub links: Links,
    pub refusal: Option<String>,
    /// With the gold, in the order of [`Scores::by_method`].
    agreements: Vec<Agreement>,
}

#[derive(Clone)]
pub struct Scores {
    /// The request's own method comes first. It is empty without gold links.
    pub by_method: Vec<(Method, Agreement)>,
    pub rows_done: usize,
    pub rows: usize,
    /// Their gold links count as missed, as they would in a file of the links.
    pub rows_refused: usize,
}

impl Scores {
    pub fn is_finished(&self) -> bool {
        self.rows_done == self.rows
    }

    /// Of the request's own method.
    pub fn error_rate(&self) -> Option<f64> {
        self.by_method.first()?.1.error_rate()
    }

    fn add(&mut self, row: &AlignedRow) {
        self.rows_done += 1;
        self.rows_refused += usize::from(row.refusal.is_some());
        for ((_, total), &agreement) in self.by_method.iter_mut().zip(&row.agreements) {
            *total += agreement;
        }
    }
}

impl AlignRequest {
    /// `on_block` gets the rows in order, with the scores so far.
    pub fn run(
        &self,
        control: &dyn Control,
        mut on_block: impl FnMut(&[AlignedRow], &Scores) -> Result<()>,
    ) -> Result<Scores> {
        let Basis { setup, mask, corpus, .. } = &self.basis;
        self.method.check(&setup.model, mask)?;
        let methods = self.scored_methods();
        let by_method = methods.iter().map(|&method| (method, Agreement::default())).collect();
        let mut scores = Scores { by_method, rows_done: 0, rows: corpus.pairs.len(), rows_refused: 0 };

        let is_language_model = setup.model.is_language_model();
        let block_rows = match is_language_model {
            true => BLOCK_ROWS_OF_LANGUAGE_MODEL,
            false => BLOCK_ROWS_PER_THREAD * rayon::current_num_threads(),
        };
        let align_each = |numbers: &[usize]| -> Result<Vec<_>> {
            numbers.iter().map(|&number| self.align_row(number, &methods, control)).collect()
        };
        for block in Vec::from_iter(0..scores.rows).chunks(block_rows) {
            // A language model's recording grows with the square of its prompt, so only one is held at a time.
            let rows = if is_language_model {
                align_each(block)?
            } else {
                setup.model.network.batching.map(block, align_each)?
            };
            rows.iter().for_each(|row| scores.add(row));
            on_block(&rows, &scores)?;
        }
        let filled = corpus.pairs.iter().filter(|pair| !pair.source.is_empty()).count();
        ensure!(scores.rows_refused < filled.max(1), "no row could be aligned");
        Ok(scores)
    }

    fn scored_methods(&self) -> Vec<Method> {
        if self.gold.is_none() {
            return Vec::new();
        }
        let in_use = ScopeInUse::all(&self.basis.setup.model, &self.basis.mask);
        let means = in_use.iter().flat_map(|heads| RowLabel::ALL.map(|rows| Method::Mean { scope: heads.scope, rows }));
        let others = [Method::Vote].into_iter().chain(means).filter(|&method| method != self.method);
        [self.method].into_iter().chain(others).collect()
    }

    fn align_row(&self, number: usize, methods: &[Method], control: &dyn Control) -> Result<AlignedRow> {
        control.proceed()?;
        let mut row = AlignedRow { number, ..AlignedRow::default() };
        let is_blank = self.basis.corpus.pairs[number].source.is_empty();
        let attention = match is_blank {
            true => None,
            false => self.attention_of(number, control)?.map_err(|cause| row.refusal = Some(format!("{cause:#}"))).ok(),
        };
        let links_by = |method| attention.as_ref().map_or(Ok(Links::new()), |attention| attention.links(method));
        row.links = links_by(self.method)?;
        if let Some(gold) = &self.gold {
            let agreement = |&method: &Method| Ok(gold.agreement(number, &links_by(method)?));
            row.agreements = methods.iter().map(agreement).collect::<Result<_>>()?;
        }
        if let Some(attention) = attention {
            row.source = attention.source;
            row.target = attention.target;
        }
        Ok(row)
    }

    /// The inner error says why the model cannot take this row. The outer one ends the run.
    fn attention_of(&self, number: usize, control: &dyn Control) -> Result<Result<WordAttention>> {
        let Basis { setup, mask, corpus, .. } = &self.basis;
        let pair = &corpus.pairs[number];
        let source = match setup.source(&pair.source) {
            Ok(source) => source,
            Err(cause) => return Ok(Err(cause)),
        };
        if self.is_of_translation {
            let trace = Trace::translating(setup, &pair.source, mask, control)?;
            return WordAttention::of_trace(&trace, self.splitting).map(Ok);
        }
        let reference = pair.references.first().context("it has no reference");
        let target =
            match reference.and_then(|reference| setup.target(&pair.source, reference).context("its reference")) {
                Ok(target) => target,
                Err(cause) => return Ok(Err(cause)),
            };
        let recording = setup.model.record(&source.ids(), &target.ids(), mask, Capture::CrossAttention, control)?;
        WordAttention::of_recording(&setup.model, &source, &target, &recording, self.splitting).map(Ok)
    }
}
