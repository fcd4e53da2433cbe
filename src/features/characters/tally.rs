//! Attention added up over a corpus, for every scope at once. No sentence's weights outlive its translation.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scope::{Scope, mean_of};
use super::units::{Class, Place, Units};
use crate::analysis::batch::translate_all;
use crate::common::control::Control;
use crate::data::corpus::Corpus;
use crate::data::metrics::{Counts, Scores, Tokenize};
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{HeadId, HeadMask};
use crate::engine::text::{SEPARATOR, TokenId, Tokenized};

/// Where each bin of a distribution ends, but the last.
pub const BIN_EDGES: [f32; 11] = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const BINS: usize = BIN_EDGES.len() + 1;
const MOST_EXAMPLES: usize = 100;
/// Blocks grow from the first to the second of these many bytes of source.
const BLOCK_BYTES: [usize; 2] = [2_000, 24_000];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    /// Each head's weights are multiplied by the lengths of their values, and then made to sum to 1.
    pub is_norm_weighted: bool,
    /// Leaves out the sentences that are longer than any that the model was trained on.
    pub short_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Class(Class),
    Place(Place),
}

/// The attention on one character, or on one place in the word.
#[derive(Clone, Default)]
pub struct Exposure {
    pub count: usize,
    /// Over sentences, occurrences times decoding steps.
    pub chances: f64,
    /// Its total, were attention the same on every token.
    pub uniform: f64,
    /// By scope.
    pub totals: Vec<f64>,
    pub bins: Vec<[u64; BINS]>,
    /// The rows where an occurrence draws the most attention from all heads, with that amount.
    pub examples: Vec<(f32, usize)>,
}

/// How often the top source position is a separator or, among subwords, a word's last piece.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TopShare {
    pub overall: Option<f64>,
    /// When the character being written is ordinary, and when it is a separator.
    pub ordinary: Option<f64>,
    pub separator: Option<f64>,
    /// Their share of the source positions.
    pub chance: Option<f64>,
}

#[derive(Clone)]
pub struct Tally {
    pub setup: Setup,
    pub corpus: Arc<Corpus>,
    pub mask: HeadMask,
    pub choices: Choices,
    pub tokenize: Tokenize,
    /// False for a script such as Chinese.
    pub has_separators: bool,
    pub groups: BTreeMap<Group, Exposure>,
    pub rows_done: usize,
    pub sentences: usize,
    /// Of the rows done, those longer than any in training, and those that cannot be translated.
    pub long_rows: usize,
    pub refused_rows: usize,
    scopes: Vec<(Scope, Vec<usize>)>,
    /// All steps, those that write an ordinary character, and those that write a separator.
    steps: [u64; 3],
    tops: Vec<[u64; 3]>,
    /// Word ends, and all positions.
    positions: [u64; 2],
    /// As it runs and, if word-level attention has been switched, as it was trained.
    counts: [Option<Counts>; 2],
}

/// One sentence's part of a tally.
struct Sentence {
    units: Units,
    /// By scope and then by unit.
    cells: Vec<(f32, [u16; BINS])>,
    tokens: usize,
    steps: [u64; 3],
    tops: Vec<[u64; 3]>,
    positions: [u64; 2],
    counts: Option<Counts>,
}

impl Tally {
    /// `on_block` sees it as it grows.
    pub fn measure(
        setup: &Setup,
        corpus: &Arc<Corpus>,
        mask: &HeadMask,
        choices: Choices,
        tokenize: Tokenize,
        control: &dyn Control,
        on_block: impl FnMut(&Self),
    ) -> Result<Self> {
        let scopes = Scope::with_heads(setup.model.layout(), &setup.model.with_removed(mask));
        let sources = corpus.pairs.iter().map(|pair| pair.source.as_str());
        let tally = Self {
            setup: setup.clone(),
            corpus: corpus.clone(),
            mask: mask.clone(),
            choices,
            tokenize,
            has_separators: Tokenize::for_target(None, sources) == Tokenize::V13a,
            groups: BTreeMap::new(),
            rows_done: 0,
            sentences: 0,
            long_rows: 0,
            refused_rows: 0,
            steps: [0; 3],
            tops: vec![[0; 3]; scopes.len()],
            scopes,
            positions: [0; 2],
            counts: [None; 2],
        };
        tally.finish(control, on_block)
    }

    /// Goes on from the rows that are done.
    pub fn finish(self, control: &dyn Control, mut on_block: impl FnMut(&Self)) -> Result<Self> {
        let (corpus, mut tally, mut budget) = (self.corpus.clone(), self, BLOCK_BYTES[0]);
        while !tally.is_finished() {
            let sizes = corpus.pairs[tally.rows_done..]
                .iter()
                .scan(0, |bytes, pair| Some(std::mem::replace(bytes, *bytes + pair.source.len() + 1)));
            tally.add_rows(sizes.take_while(|&before| before < budget).count(), control)?;
            on_block(&tally);
            budget = (4 * budget).min(BLOCK_BYTES[1] * rayon::current_num_threads().div_ceil(2).min(8));
        }
        Ok(tally)
    }

    pub fn is_finished(&self) -> bool {
        self.rows_done == self.corpus.pairs.len()
    }

    /// The scope's number in [`Exposure::totals`], unless all of its heads are masked.
    pub fn number_of(&self, scope: Scope) -> Option<usize> {
        self.scopes.iter().position(|entry| entry.0 == scope)
    }

    pub fn top_share(&self, scope: usize) -> TopShare {
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let [overall, ordinary, separator] = [0, 1, 2].map(|kind| share(self.tops[scope][kind], self.steps[kind]));
        TopShare { overall, ordinary, separator, chance: share(self.positions[0], self.positions[1]) }
    }

    /// For each cross head in use, the share of its attention that is on separators.
    pub fn separator_shares(&self) -> BTreeMap<HeadId, f64> {
        let totals = self
            .groups
            .get(&Group::Class(Class::Separator))
            .filter(|_| self.has_separators)
            .into_iter()
            .flat_map(|separator| &separator.totals);
        let share = |((scope, _), total): (&(Scope, _), &f64)| {
            if let Scope::Head(head) = *scope { Some((head, total / self.steps[0] as f64)) } else { None }
        };
        self.scopes.iter().zip(totals).filter_map(share).collect()
    }

    /// As it runs and, if word-level attention has been switched, as it was trained.
    pub fn scores(&self) -> [Option<Scores>; 2] {
        self.counts.map(|counts| counts.map(|counts| counts.scores()))
    }

    fn add_rows(&mut self, count: usize, control: &dyn Control) -> Result<()> {
        let (setup, corpus) = (self.setup.clone(), self.corpus.clone());
        let filled = (self.rows_done..self.rows_done + count)
            .into_par_iter()
            .filter(|&row| !corpus.pairs[row].source.is_empty());
        let tokenized: Vec<_> = filled
            .map(|row| setup.source(&corpus.pairs[row].source).ok().map(|source| (row, source.ids(), source)))
            .collect();
        self.refused_rows += tokenized.iter().filter(|source| source.is_none()).count();
        let mut sources: Vec<_> = tokenized.into_iter().flatten().collect();
        let is_long = |tokens: &[TokenId]| setup.model.longest_trained.is_some_and(|longest| tokens.len() > longest);
        self.long_rows += sources.iter().filter(|source| is_long(&source.1)).count();
        sources.retain(|source| !(self.choices.short_only && is_long(&source.1)));
        sources.sort_by_key(|source| std::cmp::Reverse(source.1.len()));

        let requests: Vec<_> = sources.iter().map(|source| ToTranslate::new(&source.1, &self.mask)).collect();
        let read = |number: usize, output: &[TokenId], weights: &[f32]| {
            self.read(sources[number].0, &sources[number].2, output, weights)
        };
        for (sentence, source) in
            setup.watch(&requests, self.choices.is_norm_weighted, control, read)?.into_iter().zip(&sources)
        {
            self.add(sentence, source.0);
        }
        self.groups.values_mut().for_each(|exposure| {
            exposure.examples.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            exposure.examples.truncate(MOST_EXAMPLES);
        });
        if let Some(is_on) = setup.model.switched_word_level() {
            let (trained, texts): (_, Vec<_>) =
                (setup.with_word_level(!is_on), sources.iter().map(|source| (&*source.2.text, &[][..])).collect());
            for (output, source) in translate_all(&trained, &texts, &self.mask, control)?.iter().flatten().zip(&sources)
            {
                self.count(source.0, output)
                    .into_iter()
                    .for_each(|counts| *self.counts[1].get_or_insert_default() += &counts);
            }
        }
        self.rows_done += count;
        Ok(())
    }

    fn count(&self, row: usize, output: &[TokenId]) -> Option<Counts> {
        let references = Some(&self.corpus.pairs[row].references).filter(|references| !references.is_empty())?;
        Counts::of(&[self.setup.model.tokenizer.decode(output).text], references, self.tokenize).pop()
    }

    fn read(&self, row: usize, source: &Tokenized, output: &[TokenId], weights: &[f32]) -> Sentence {
        let (model, units, tokens) = (&self.setup.model, Units::new(source), source.tokens.len());
        let reads_characters = model.word_ends.reads_characters;
        let is_word_end: Vec<_> = if reads_characters {
            units.units.iter().map(|unit| unit.class == Class::Separator).collect()
        } else {
            model.word_ends.of(&source.ids())
        };
        let (mut cells, mut tops, mut steps) =
            (vec![(0.0, [0; BINS]); self.scopes.len() * units.units.len()], vec![[0; 3]; self.scopes.len()], [0; 3]);
        let (mut mean, mut on_units) = (vec![0.0; tokens], vec![0.0; units.units.len()]);
        // By whole hundredths, which all the edges are.
        let bin_of: [u8; 256] = std::array::from_fn(|hundredths| {
            BIN_EDGES.partition_point(|edge| 100.0 * edge < hundredths as f32 + 0.5) as u8
        });
        let is_one_to_one = units.parts.len() == tokens && units.units.len() == tokens;
        for (step, &token) in weights.chunks(weights.len() / output.len()).zip(output) {
            let is_separator = model.tokenizer.target_piece(token).0.starts_with(SEPARATOR);
            let is_character = reads_characters && token != model.network.end_token;
            let kinds = [true, is_character && !is_separator, is_character && is_separator].map(u64::from);
            add_to(&mut steps, kinds);
            for (((_, heads), cells), tops) in
                self.scopes.iter().zip(cells.chunks_mut(units.units.len())).zip(&mut tops)
            {
                let on_tokens = if let [head] = heads[..] {
                    &step[head * tokens..][..tokens]
                } else {
                    mean_of(heads, step, &mut mean);
                    &mean
                };
                let on_units = if is_one_to_one {
                    on_tokens
                } else {
                    units.spread(on_tokens, &mut on_units);
                    &on_units
                };
                for ((total, bins), &weight) in cells.iter_mut().zip(on_units) {
                    *total += weight;
                    bins[usize::from(bin_of[usize::from((100.0 * weight) as u8)])] += 1;
                }
                let ranked = if reads_characters { on_units } else { on_tokens };
                let top = (1..ranked.len()).fold(0, |top, place| if ranked[place] > ranked[top] { place } else { top });
                add_to(tops, kinds.map(|kind| kind * u64::from(is_word_end[top])));
            }
        }
        let positions =
            [is_word_end.iter().filter(|&&is_end| is_end).count(), is_word_end.len()].map(|count| count as u64);
        Sentence { units, cells, tokens, steps, tops, positions, counts: self.count(row, output) }
    }

    fn add(&mut self, sentence: Sentence, row: usize) {
        let (units, steps, scopes) = (&sentence.units.units, sentence.steps[0] as f64, self.scopes.len());
        let mut tokens_of = vec![0.0; units.len()];
        sentence.units.parts.iter().for_each(|&(_, unit, share)| tokens_of[unit] += f64::from(share));
        for (index, unit) in units.iter().enumerate() {
            for group in unit.groups() {
                let exposure = self.groups.entry(group).or_insert_with(|| Exposure {
                    totals: vec![0.0; scopes],
                    bins: vec![[0; BINS]; scopes],
                    ..Exposure::default()
                });
                exposure.count += 1;
                exposure.chances += steps;
                exposure.uniform += steps * tokens_of[index] / sentence.tokens as f64;
                for ((total, bins), cell) in exposure
                    .totals
                    .iter_mut()
                    .zip(&mut exposure.bins)
                    .zip(sentence.cells.iter().skip(index).step_by(units.len()))
                {
                    *total += f64::from(cell.0);
                    add_to(bins, cell.1.map(u64::from));
                }
                let drawn = sentence.cells.get(index).map_or(0.0, |cell| cell.0);
                match exposure.examples.last_mut() {
                    Some(example) if example.1 == row => example.0 = example.0.max(drawn),
                    _ => exposure.examples.push((drawn, row)),
                }
            }
        }
        self.tops.iter_mut().zip(sentence.tops).for_each(|(sum, tops)| add_to(sum, tops));
        add_to(&mut self.steps, sentence.steps);
        add_to(&mut self.positions, sentence.positions);
        sentence.counts.into_iter().for_each(|counts| *self.counts[0].get_or_insert_default() += &counts);
        self.sentences += 1;
    }
}

fn add_to<const N: usize>(sums: &mut [u64; N], counts: [u64; N]) {
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}
