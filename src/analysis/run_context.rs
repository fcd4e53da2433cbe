//! What a long run over a corpus needs, and how it goes through the rows.

use std::time::{Duration, Instant};

use anyhow::Result;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::store::Store;
use crate::common::control::Control;
use crate::engine::decode::Setup;
use crate::engine::kernels::with_autorelease_pool;

/// Larger blocks fill the matrix products better, but report later and lose more to a crash.
const BLOCK_TIME: Duration = Duration::from_secs(5);
const BLOCK_ROWS_PER_THREAD: usize = 16;

#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub setup: &'a Setup,
    pub store: &'a Store,
    pub control: &'a dyn Control,
    pub report: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub stage: String,
    pub done: usize,
    pub total: usize,
    pub time_left: Option<Duration>,
}

impl Progress {
    /// For a stage whose length is not known.
    pub fn of_stage(stage: String) -> Self {
        Self { stage, done: 0, total: 0, time_left: None }
    }

    pub fn share(&self) -> Option<f32> {
        (self.total > 0).then(|| self.done as f32 / self.total as f32)
    }
}

impl RunContext<'_> {
    /// Hands `rows` to `work` in growing blocks. The order is shuffled, so that what is done so far is a fair sample.
    pub fn in_blocks(&self, stage: &str, rows: &[usize], work: impl FnMut(&[usize]) -> Result<()>) -> Result<()> {
        self.in_rounds(stage, &[shuffled(rows.to_vec(), 0)], work)
    }

    /// Hands rows to `work` in their order, in growing blocks that each lie within one round.
    pub fn in_rounds(
        &self,
        stage: &str,
        rounds: &[Vec<usize>],
        mut work: impl FnMut(&[usize]) -> Result<()>,
    ) -> Result<()> {
        let scale = self.setup.model.network.batching.scale();
        let total = rounds.iter().map(Vec::len).sum();
        let mut done = 0;
        let mut rounds = Vec::from_iter(rounds.iter().map(Vec::as_slice));
        let mut size = (scale / 4).max(2);
        // The pace, in which older blocks count less and less, since they may have come from the store.
        let mut recent_time = Duration::ZERO;
        let mut recent_rows = 0;
        loop {
            let time_left = (recent_rows > 0).then(|| recent_time.mul_f64((total - done) as f64 / recent_rows as f64));
            (self.report)(Progress { stage: stage.to_owned(), done, total, time_left });
            let round = rounds.iter_mut().find(|left| !left.is_empty());
            let Some(block) = round.and_then(|left| left.split_off(..size.min(left.len()))) else {
                return Ok(());
            };
            self.control.proceed()?;
            let started = Instant::now();
            with_autorelease_pool(|| work(block))?;
            done += block.len();
            recent_time = recent_time / 2 + started.elapsed();
            recent_rows = recent_rows / 2 + block.len();
            if started.elapsed() < BLOCK_TIME {
                size = (2 * size).min(BLOCK_ROWS_PER_THREAD * rayon::current_num_threads().min(8).max(scale));
            }
        }
    }
}

pub fn shuffled<T>(mut items: Vec<T>, seed: u64) -> Vec<T> {
    items.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    items
}
