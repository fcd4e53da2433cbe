//! Translates a corpus in growing blocks, and adds each sentence to a tally.

use anyhow::Result;
use rayon::prelude::*;

use super::sentence::{BINS, Sentence};
use super::{Example, Exposure, Tally};
use crate::analysis::basis::Basis;
use crate::analysis::batch::translate_all;
use crate::analysis::source_part::SourcePart;
use crate::common::control::Control;
use crate::data::metrics::Counts;
use crate::engine::decode::ToTranslate;
use crate::engine::text::TokenId;

const MOST_EXAMPLES: usize = 100;
/// In bytes of source. The first block is small, so that the window soon has something to show.
const FIRST_BLOCK: usize = 2_000;
const LARGEST_BLOCK_PER_TWO_THREADS: usize = 24_000;
/// A block keeps each character's sums for every head, and a language model has hundreds that read the source.
const LARGEST_BLOCK_OF_LANGUAGE_MODEL: usize = 3_000;

/// A row that the model can take.
struct Source {
    row: usize,
    /// Of the whole input.
    ids: Vec<TokenId>,
    part: SourcePart,
}

impl Tally {
    /// Goes on from the rows that are done.
    pub fn finish(mut self, control: &dyn Control, on_block: impl Fn(&Self)) -> Result<Self> {
        let largest_block = match self.request.basis.setup.model.layout().is_decoder_only() {
            true => LARGEST_BLOCK_OF_LANGUAGE_MODEL,
            false => LARGEST_BLOCK_PER_TWO_THREADS * rayon::current_num_threads().div_ceil(2).min(8),
        };
        let mut block = FIRST_BLOCK;
        while !self.is_finished() {
            let left = self.request.basis.corpus.pairs[self.rows_done..].iter();
            let starts = left.scan(0, |bytes, pair| Some(std::mem::replace(bytes, *bytes + pair.source.len() + 1)));
            let rows = starts.take_while(|&start| start < block).count();
            let sources = self.take_rows(rows);
            self.add_block(&sources, control)?;
            on_block(&self);
            block = (4 * block).min(largest_block);
        }
        Ok(self)
    }

    /// Counts the next rows as done, and returns those that are to be translated, the longest first.
    fn take_rows(&mut self, count: usize) -> Vec<Source> {
        let Basis { setup, corpus, .. } = &self.request.basis;
        let rows = self.rows_done..self.rows_done + count;
        let filled: Vec<_> = rows.filter(|&row| !corpus.pairs[row].source.is_empty()).collect();
        let tokenize = |&row: &usize| {
            let tokenized = setup.source(&corpus.pairs[row].source).ok()?;
            let part = SourcePart::of(&tokenized, setup.model.layout());
            (!part.positions.is_empty()).then(|| Source { row, ids: tokenized.ids(), part })
        };
        let mut sources: Vec<_> = filled.par_iter().filter_map(tokenize).collect();
        let is_long = |source: &Source| setup.model.longest_trained.is_some_and(|longest| source.ids.len() > longest);
        self.rows_done += count;
        self.refused_rows += filled.len() - sources.len();
        self.long_rows += sources.iter().filter(|source| is_long(source)).count();
        sources.retain(|source| !(self.request.choices.short_only && is_long(source)));
        sources.sort_by_key(|source| std::cmp::Reverse(source.ids.len()));
        sources
    }

    fn add_block(&mut self, sources: &[Source], control: &dyn Control) -> Result<()> {
        let Basis { setup, mask, .. } = &self.request.basis.clone();
        let requests: Vec<_> = sources.iter().map(|source| ToTranslate::new(&source.ids, mask)).collect();
        let sentences =
            setup.watch(&requests, self.request.choices.is_norm_weighted, control, |number, output, weights| {
                let Source { row, part, .. } = &sources[number];
                (Sentence::read(&setup.model, &self.scopes, part, output, weights), self.counts_of(*row, output))
            })?;
        for ((sentence, counts), source) in sentences.iter().zip(sources) {
            self.add_sentence(sentence, source);
            add_counts(&mut self.counts, *counts);
        }
        for exposure in self.groups.values_mut() {
            exposure.examples.sort_by(|a, b| b.drawn.total_cmp(&a.drawn).then(a.row.cmp(&b.row)));
            exposure.examples.truncate(MOST_EXAMPLES);
        }
        if let Some(is_on) = setup.model.switched_word_level() {
            let undrafted: Vec<_> = sources.iter().map(|source| (&*source.part.sentence.text, &[][..])).collect();
            let as_trained = translate_all(&setup.with_word_level(!is_on), &undrafted, mask, control)?;
            for (output, source) in as_trained.iter().flatten().zip(sources) {
                let counts = self.counts_of(source.row, output);
                add_counts(&mut self.counts_as_trained, counts);
            }
        }
        Ok(())
    }

    fn counts_of(&self, row: usize, output: &[TokenId]) -> Option<Counts> {
        let Basis { setup, corpus, .. } = &self.request.basis;
        let references = Some(&corpus.pairs[row].references).filter(|references| !references.is_empty())?;
        Counts::of(&[setup.model.tokenizer.decode(output).text], references, self.tokenize).pop()
    }

    fn add_sentence(&mut self, sentence: &Sentence, &Source { row, ref part, .. }: &Source) {
        let tokens = part.positions.len() as f64;
        let units = &sentence.units.all;
        let steps = sentence.steps.all as f64;
        let mut tokens_of = vec![0.0; units.len()];
        for part in &sentence.units.parts {
            tokens_of[part.unit] += f64::from(part.share);
        }
        for (index, unit) in units.iter().enumerate() {
            for group in unit.groups() {
                let exposure = self.groups.entry(group).or_insert_with(|| Exposure {
                    totals: vec![0.0; self.scopes.len()],
                    bins: vec![[0; BINS]; self.scopes.len()],
                    ..Exposure::default()
                });
                exposure.count += 1;
                exposure.chances += steps;
                exposure.uniform += steps * tokens_of[index] / tokens;
                let by_scope = sentence.received.iter().skip(index).step_by(units.len());
                for ((total, bins), received) in exposure.totals.iter_mut().zip(&mut exposure.bins).zip(by_scope) {
                    *total += f64::from(received.total);
                    *bins = std::array::from_fn(|bin| bins[bin] + u64::from(received.bins[bin]));
                }
                // The first scope is that of all heads.
                let drawn = sentence.received.get(index).map_or(0.0, |received| received.total);
                match exposure.examples.last_mut() {
                    Some(example) if example.row == row => example.drawn = example.drawn.max(drawn),
                    _ => exposure.examples.push(Example { row, drawn }),
                }
            }
        }
        for (sum, &tops) in self.tops.iter_mut().zip(&sentence.tops) {
            *sum += tops;
        }
        self.steps += sentence.steps;
        self.word_ends += sentence.is_word_end.iter().filter(|&&is_end| is_end).count() as u64;
        self.positions += sentence.is_word_end.len() as u64;
        self.sentences += 1;
    }
}

fn add_counts(sum: &mut Option<Counts>, counts: Option<Counts>) {
    if let Some(counts) = counts {
        *sum.get_or_insert_default() += &counts;
    }
}
