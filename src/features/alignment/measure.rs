//! Aligns a corpus row by row. With gold links, the same pass scores every head and layer.

use anyhow::{Context, Result, ensure};

use super::request::AlignRequest;
use crate::analysis::alignment::{LinkedWord, Method, WordAttention};
use crate::analysis::attention::RowLabel;
use crate::analysis::basis::Basis;
use crate::analysis::batch::translate_all;
use crate::analysis::scope::ScopeInUse;
use crate::common::control::Control;
use crate::data::links::{Agreement, Links};
use crate::engine::model::Capture;
use crate::engine::text::TokenId;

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

/// A row that is still to be aligned.
struct Unaligned {
    number: usize,
    /// The model's own, if that is aligned in place of the reference.
    translation: Option<Vec<TokenId>>,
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
        let block_rows = match is_language_model && !self.is_of_translation {
            true => BLOCK_ROWS_OF_LANGUAGE_MODEL,
            false => BLOCK_ROWS_PER_THREAD * rayon::current_num_threads(),
        };
        let align_each = |rows: &[Unaligned]| -> Result<Vec<_>> {
            rows.iter().map(|row| self.align_row(row, &methods, control)).collect()
        };
        for numbers in Vec::from_iter(0..scores.rows).chunks(block_rows) {
            let block = &self.with_translations(numbers, control)?;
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

    /// They are translated together, which is far quicker than one by one.
    fn with_translations(&self, numbers: &[usize], control: &dyn Control) -> Result<Vec<Unaligned>> {
        let Basis { setup, mask, corpus, .. } = &self.basis;
        let mut rows = Vec::from_iter(numbers.iter().map(|&number| Unaligned { number, translation: None }));
        if self.is_of_translation {
            let sources = Vec::from_iter(numbers.iter().map(|&number| (corpus.pairs[number].source.as_str(), &[][..])));
            for (row, outcome) in rows.iter_mut().zip(translate_all(setup, &sources, mask, control)?) {
                row.translation = outcome.ok();
            }
        }
        Ok(rows)
    }

    fn align_row(&self, unaligned: &Unaligned, methods: &[Method], control: &dyn Control) -> Result<AlignedRow> {
        control.proceed()?;
        let number = unaligned.number;
        let mut row = AlignedRow { number, ..AlignedRow::default() };
        // A typed source may be only spaces, which get no translation.
        let has_empty_translation = unaligned.translation.as_ref().is_some_and(Vec::is_empty);
        let is_blank = has_empty_translation || self.basis.corpus.pairs[number].source.is_empty();
        let attention = match is_blank {
            true => None,
            false => {
                self.attention_of(unaligned, control)?.map_err(|cause| row.refusal = Some(format!("{cause:#}"))).ok()
            }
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
    fn attention_of(&self, row: &Unaligned, control: &dyn Control) -> Result<Result<WordAttention>> {
        let Basis { setup, mask, corpus, .. } = &self.basis;
        let pair = &corpus.pairs[row.number];
        let source = match setup.source(&pair.source) {
            Ok(source) => source,
            Err(cause) => return Ok(Err(cause)),
        };
        let target = match &row.translation {
            Some(tokens) => Ok(setup.model.tokenizer.decode(tokens)),
            None => {
                let reference = pair.references.first().context("it has no reference");
                reference.and_then(|reference| setup.target(&pair.source, reference).context("its reference"))
            }
        };
        let target = match target {
            Ok(target) => target,
            Err(cause) => return Ok(Err(cause)),
        };
        let recording = setup.model.record(&source.ids(), &target.ids(), mask, Capture::CrossAttention, control)?;
        WordAttention::of_recording(&setup.model, &source, &target, &recording, self.splitting).map(Ok)
    }
}
