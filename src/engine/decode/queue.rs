//! Shares a list of requests among threads that each keep their own batch.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use crate::engine::model::Network;

/// With fewer requests than this for each, threads do better to share every matrix product.
const REQUESTS_PER_BATCH: usize = 12;

pub(super) struct Queue<'a, T> {
    requests: &'a [T],
    next: Mutex<usize>,
    /// No batch takes more at once, so that all get some.
    fair_share: usize,
}

impl<'a, T: Sync> Queue<'a, T> {
    /// Runs `batch` on several threads. Each returns the answers to the requests that it took, numbered.
    pub fn answer<A: Send>(
        model: &Network,
        requests: &'a [T],
        batch: impl Fn(&Self) -> Result<Vec<(usize, A)>> + Sync,
    ) -> Result<Vec<A>> {
        // A GPU is best served by one large batch.
        let threads = if model.is_tuned() { rayon::current_num_threads() } else { 1 };
        let batches = (requests.len() / REQUESTS_PER_BATCH).clamp(1, threads);
        let answers: Vec<_> = model.batching.retrying_smaller(|| {
            let queue = Self { requests, next: Mutex::new(0), fair_share: requests.len().div_ceil(batches) };
            (0..batches).into_par_iter().map(|_| batch(&queue)).collect()
        })?;
        let mut answers: Vec<_> = answers.into_iter().flatten().collect();
        answers.sort_unstable_by_key(|&(number, _)| number);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// The next requests with their numbers, for as long as `admit` accepts them.
    pub fn take_while(&self, mut admit: impl FnMut(&T) -> bool) -> Vec<(usize, &'a T)> {
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        let first = *next;
        *next += self.requests[first..].iter().take(self.fair_share).take_while(|request| admit(request)).count();
        (first..*next).map(|number| (number, &self.requests[number])).collect()
    }

    /// Requests until their costs reach `budget`: none only when the queue is empty or the budget is 0.
    pub fn take_up_to(&self, budget: usize, cost: impl Fn(&T) -> usize) -> Vec<(usize, &'a T)> {
        let mut spent = 0;
        self.take_while(|request| {
            let has_room = spent < budget;
            spent += cost(request);
            has_room
        })
    }
}
