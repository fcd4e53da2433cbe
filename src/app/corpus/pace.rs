//! How fast this machine translates the open corpus, and so how long other work will take.
//!
//! The table times its own blocks, without the pauses in which more urgent jobs ran. A small block, or a job that runs
//! beside it, can only make it look slower, so the fastest block counts.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::analysis::batch::{Outcome, translate_all};
use crate::app::State;
use crate::common::control::Control;
use crate::data::corpus::Corpus;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;

/// A block of fewer rows leaves the matrix products half empty.
const ROWS_TO_TIME: usize = 32;

pub(super) struct Pace {
    /// Of all the sources. Work grows with the text, and rows differ in length.
    corpus_bytes: usize,
    timed: Mutex<Timed>,
}

#[derive(Default)]
struct Timed {
    fewest_seconds_per_byte: Option<f64>,
    most_rows: usize,
}

impl Pace {
    pub fn new(corpus: &Corpus) -> Self {
        Self { corpus_bytes: corpus.pairs.iter().map(|pair| pair.source.len()).sum(), timed: Mutex::default() }
    }

    /// Translates with the full model and no drafts, and notes how long that took.
    pub fn translate(&self, setup: &Setup, sources: &[&str], control: &dyn Control) -> Result<Vec<Outcome>> {
        let sentences = Vec::from_iter(sources.iter().map(|&source| (source, &[][..])));
        let stopwatch = Stopwatch::start(control);
        let outcomes = translate_all(setup, &sentences, HeadMask::NONE, &stopwatch)?;
        let seconds = stopwatch.time_worked().as_secs_f64();

        let translated = sources.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        let bytes: usize = translated.map(|(source, _)| source.len()).sum();
        let mut timed = locked(&self.timed);
        timed.most_rows = timed.most_rows.max(sources.len());
        if bytes > 0 {
            let earlier = timed.fewest_seconds_per_byte.unwrap_or(f64::INFINITY);
            timed.fewest_seconds_per_byte = Some(earlier.min(seconds / bytes as f64));
        }
        Ok(outcomes)
    }

    /// Rows that came from the store say nothing of the speed, so a few may have to be translated just to time them.
    pub fn make_sure(&self, setup: &Setup, corpus: &Corpus, control: &dyn Control) -> Result<()> {
        let step = (corpus.pairs.len() / ROWS_TO_TIME).max(1);
        let sample = Vec::from_iter(corpus.pairs.iter().step_by(step).take(ROWS_TO_TIME).map(|pair| &*pair.source));
        if locked(&self.timed).most_rows < sample.len() {
            self.translate(setup, &sample, control)?;
        }
        Ok(())
    }
}

impl State {
    /// Of all the corpus's sources.
    pub(in crate::app) fn corpus_bytes(&self) -> usize {
        self.tables.full.as_ref().map_or(0, |full| full.pace().corpus_bytes)
    }

    /// What a byte of a source takes to translate here, once some rows are timed.
    pub(in crate::app) fn seconds_per_byte(&self) -> Option<f64> {
        locked(&self.tables.full.as_ref()?.pace().timed).fewest_seconds_per_byte
    }
}

/// Stands between a job and its control, and stops while any of the job's threads is held there.
struct Stopwatch<'a> {
    control: &'a dyn Control,
    started: Instant,
    pauses: Mutex<Pauses>,
}

struct Pauses {
    threads_held: usize,
    latest_began: Instant,
    total: Duration,
}

impl<'a> Stopwatch<'a> {
    fn start(control: &'a dyn Control) -> Self {
        let started = Instant::now();
        let pauses = Pauses { threads_held: 0, latest_began: started, total: Duration::ZERO };
        Self { control, started, pauses: pauses.into() }
    }

    fn time_worked(&self) -> Duration {
        self.started.elapsed().saturating_sub(locked(&self.pauses).total)
    }

    fn hold(&self) {
        let mut pauses = locked(&self.pauses);
        if pauses.threads_held == 0 {
            pauses.latest_began = Instant::now();
        }
        pauses.threads_held += 1;
    }

    fn release(&self) {
        let mut pauses = locked(&self.pauses);
        pauses.threads_held -= 1;
        if pauses.threads_held == 0 {
            let length = pauses.latest_began.elapsed();
            pauses.total += length;
        }
    }
}

impl Control for Stopwatch<'_> {
    fn proceed(&self) -> Result<()> {
        self.hold();
        let verdict = self.control.proceed();
        self.release();
        verdict
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
