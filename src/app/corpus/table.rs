//! The corpus translated under one mask, filled in by jobs while the window reads it.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use super::pace::Pace;
use crate::analysis::batch::{Outcome, translate_all, unknown_share};
use crate::analysis::diff::TextDiff;
use crate::analysis::doubts::{Sample, sampled_rows};
use crate::analysis::mask_plan::stored_translations;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::Store;
use crate::analysis::suspicion::{SuspectsRequest, Suspicions};
use crate::common::control::Control;
use crate::data::corpus::Corpus;
use crate::data::metrics::{Counts, Scores, Tokenize};
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::engine::text::TokenId;
use crate::plot::Figure;

/// Room for rows is made a page at a time, so that a click costs little on a large corpus.
const PAGE: usize = 256;
/// The background job sizes its blocks to report about this often.
const REPORT_EVERY: Duration = Duration::from_millis(400);

pub struct Row {
    pub outcome: Outcome,
    pub text: String,
    pub is_capped: bool,
    /// The share of words that differ from the full model's translation.
    pub change: f32,
    /// The places in `text` of the words that the full model lacks.
    pub new_words: Vec<Range<usize>>,
}

impl Row {
    pub fn tokens(&self) -> &[TokenId] {
        self.outcome.as_deref().unwrap_or_default()
    }
}

pub struct Table {
    pub setup: Setup,
    pub corpus: Arc<Corpus>,
    pub mask: HeadMask,
    pub tokenize: Tokenize,
    /// They are measured only while the list is sorted by one of their signs.
    pub suspicions: Suspicions,
    /// Those as a table, once they are whole.
    pub(super) suspects: OnceLock<Arc<Figure>>,
    /// The same for the full model, unless this is that.
    full: Option<Arc<Table>>,
    /// That of a mask which is more like this one than the full model is, and so has better drafts.
    nearest: Weak<Table>,
    /// Has the rows that a sweep or a curve has translated under this mask.
    store: Store,
    /// Only the full model's table measures it, since the others have drafts.
    pace: Arc<Pace>,
    pages: Vec<OnceLock<Vec<OnceLock<Row>>>>,
    done: AtomicUsize,
    changed: AtomicUsize,
    refused: AtomicUsize,
    unknown_share: OnceLock<f64>,
    warnings: OnceLock<Vec<String>>,
    /// For the full model and for this mask, over the rows that are done and have a reference.
    counts: Mutex<Option<[Counts; 2]>>,
}

impl Table {
    pub(super) fn new(setup: &Setup, corpus: &Arc<Corpus>, tokenize: Tokenize, store: &Store) -> Self {
        Self::empty(setup, corpus, tokenize, store, Pace::new(corpus).into())
    }

    fn empty(setup: &Setup, corpus: &Arc<Corpus>, tokenize: Tokenize, store: &Store, pace: Arc<Pace>) -> Self {
        let pages = (0..corpus.pairs.len().div_ceil(PAGE)).map(|_| OnceLock::new()).collect();
        Self {
            setup: setup.clone(),
            corpus: corpus.clone(),
            mask: HeadMask::default(),
            suspicions: Suspicions::default(),
            suspects: OnceLock::new(),
            full: None,
            nearest: Weak::new(),
            store: store.clone(),
            pace,
            pages,
            done: 0.into(),
            changed: 0.into(),
            refused: 0.into(),
            unknown_share: OnceLock::new(),
            warnings: OnceLock::new(),
            tokenize,
            counts: Mutex::default(),
        }
    }

    pub(super) fn masked(full: &Arc<Self>, mask: &HeadMask, others: &[Arc<Self>]) -> Self {
        let nearest = others
            .iter()
            .fold(full, |best, other| std::cmp::min_by_key(best, other, |table| table.mask.distance(mask)));
        Self {
            mask: mask.clone(),
            full: Some(full.clone()),
            nearest: Arc::downgrade(nearest),
            ..Self::empty(&full.setup, &full.corpus, full.tokenize, &full.store, full.pace.clone())
        }
    }

    pub fn full(&self) -> &Self {
        self.full.as_deref().unwrap_or(self)
    }

    pub(super) fn pace(&self) -> &Pace {
        &self.pace
    }

    pub fn row(&self, index: usize) -> Option<&Row> {
        self.pages.get(index / PAGE)?.get()?[index % PAGE].get()
    }

    pub fn done(&self) -> usize {
        self.done.load(Ordering::Acquire)
    }

    pub fn is_whole(&self) -> bool {
        self.done() == self.corpus.pairs.len()
    }

    /// How many of the rows that are done differ from the full model's.
    pub fn changed(&self) -> usize {
        self.changed.load(Ordering::Acquire)
    }

    /// How many of the rows that are done could not be translated.
    pub fn refused(&self) -> usize {
        self.refused.load(Ordering::Acquire)
    }

    /// Of the source tokens, once it is known.
    pub fn unknown_share(&self) -> Option<f64> {
        self.full().unknown_share.get().copied()
    }

    /// Reasons to doubt the scores, once a sample of the rows is translated.
    pub fn warnings(&self) -> &[String] {
        self.full().warnings.get().map_or(&[], Vec::as_slice)
    }

    fn find_warnings(&self, control: &dyn Control) -> Result<()> {
        let pairs = &self.corpus.pairs;
        let rows = sampled_rows(pairs);
        self.fill(&rows, control)?;
        let output = |index: usize| Some((index, self.row(index).filter(|row| row.outcome.is_ok())?.text.clone()));
        let outputs = rows.into_iter().filter_map(output).collect();
        self.warnings.get_or_init(|| Sample { pairs, outputs, tokenize: self.tokenize }.warnings());
        Ok(())
    }

    /// The full model's and this mask's, on the same rows.
    pub fn scores(&self) -> Option<[Scores; 2]> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner).map(|counts| counts.map(|counts| counts.scores()))
    }

    /// The translated rows, each with its first reference, the full model's text and this mask's.
    pub fn with_references(&self) -> impl Iterator<Item = (usize, [&str; 3])> {
        self.corpus.pairs.iter().enumerate().filter_map(|(row, pair)| {
            let (full, masked) = (self.full().row(row)?, self.row(row).filter(|masked| !masked.tokens().is_empty())?);
            Some((row, [pair.references.first()?, &full.text, &masked.text].map(String::as_str)))
        })
    }

    pub(super) fn fill(&self, indices: &[usize], control: &dyn Control) -> Result<()> {
        if let Some(full) = &self.full {
            full.fill(indices, control)?;
        }
        self.fill_from_store(&self.missing(indices));
        let missing = self.missing(indices);
        let outcomes = self.translate(&missing, control)?;
        missing.into_par_iter().zip(outcomes).for_each(|(index, outcome)| self.insert(index, outcome));
        Ok(())
    }

    fn translate(&self, indices: &[usize], control: &dyn Control) -> Result<Vec<Outcome>> {
        let sources = indices.iter().map(|&index| &*self.corpus.pairs[index].source);
        if self.full.is_none() {
            return self.pace.translate(&self.setup, &Vec::from_iter(sources), control);
        }
        let nearest = self.nearest.upgrade();
        let draft = |index| nearest.as_ref().and_then(|table| table.row(index)).or(self.unmasked(index));
        let drafts = indices.iter().map(|&index| draft(index).map_or(&[][..], Row::tokens));
        translate_all(&self.setup, &Vec::from_iter(sources.zip(drafts)), &self.mask, control)
    }

    fn fill_from_store(&self, indices: &[usize]) {
        let pairs = Vec::from_iter(indices.iter().map(|&index| &self.corpus.pairs[index]));
        let stored = stored_translations(&self.setup, &self.store, &pairs, &self.mask);
        let found = indices.par_iter().zip(stored).filter_map(|(&index, tokens)| Some((index, tokens?)));
        found.for_each(|(index, tokens)| self.insert(index, Ok(tokens)));
    }

    fn missing(&self, indices: &[usize]) -> Vec<usize> {
        indices.iter().copied().filter(|&index| self.row(index).is_none()).collect()
    }

    /// The full model's row, unless this is its table.
    fn unmasked(&self, index: usize) -> Option<&Row> {
        self.full.as_ref()?.row(index)
    }

    fn insert(&self, index: usize, outcome: Outcome) {
        let tokens = outcome.as_deref().unwrap_or_default();
        let text = self.setup.model.tokenizer.decode(tokens).text;
        let full_text = self.unmasked(index).map_or(&text, |full| &full.text);
        let TextDiff { added: new_words, share: change, .. } = TextDiff::new(full_text, &text);
        let references = &self.corpus.pairs[index].references;
        let is_scored = !tokens.is_empty() && !references.is_empty();
        let counts = is_scored.then(|| Counts::of(&[full_text, &text], references, self.tokenize));
        let is_refused = outcome.is_err();
        let row = Row { is_capped: self.setup.model.is_capped(tokens), outcome, text, change, new_words };
        let page = self.pages[index / PAGE].get_or_init(|| (0..PAGE).map(|_| OnceLock::new()).collect());
        // Another job may have got to the row first.
        if page[index % PAGE].set(row).is_err() {
            return;
        }
        if let Some(counts) = counts {
            let mut sums = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
            sums.get_or_insert_default().iter_mut().zip(&counts).for_each(|(sum, counts)| *sum += counts);
        }
        self.changed.fetch_add(usize::from(change > 0.0), Ordering::Release);
        self.refused.fetch_add(usize::from(is_refused), Ordering::Release);
        self.done.fetch_add(1, Ordering::Release);
    }

    /// `request` must be of this table's setup, corpus and mask.
    pub(super) fn find_suspects(&self, request: &SuspectsRequest, context: RunContext<'_>) -> Result<()> {
        let figure = request.run(context, &self.suspicions, |rows| {
            self.fill(rows, context.control)?;
            Ok(rows.iter().filter_map(|&index| self.row(index)).map(|row| row.outcome.clone()).collect())
        })?;
        self.suspects.get_or_init(|| figure.into());
        Ok(())
    }

    /// Translates every row that is missing, and calls `on_filled` whenever there is more to show.
    pub(super) fn fill_all(&self, control: &dyn Control, on_filled: impl Fn()) -> Result<()> {
        if self.unknown_share().is_none() {
            let share = unknown_share(&self.setup, &self.corpus);
            self.full().unknown_share.get_or_init(|| share);
            on_filled();
        }
        if self.full().warnings.get().is_none() {
            self.full().find_warnings(control)?;
            on_filled();
        }
        let mut missing = (0..self.corpus.pairs.len()).filter(|&index| self.row(index).is_none()).peekable();
        let mut block = 64;
        while missing.peek().is_some() {
            let started = Instant::now();
            self.fill(&missing.by_ref().take(block).collect::<Vec<_>>(), control)?;
            on_filled();
            if started.elapsed() < REPORT_EVERY / 2 {
                block *= 2;
            }
        }
        self.pace.make_sure(&self.setup, &self.corpus, control)
    }
}
