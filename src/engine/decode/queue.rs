//! Shares a list of requests among threads that each keep their own batch.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use super::{ToScore, ToTranslate};
use crate::engine::heads::HeadMask;
use crate::engine::model::Network;

/// With fewer requests than this for each, threads do better to share every matrix product.
const REQUESTS_PER_BATCH: usize = 12;

pub(super) trait Request: Sync {
    fn mask(&self) -> &HeadMask;
}

impl Request for ToTranslate<'_> {
    fn mask(&self) -> &HeadMask {
        self.source.mask
    }
}

impl Request for ToScore<'_> {
    fn mask(&self) -> &HeadMask {
        self.source.mask
    }
}

pub(super) struct Queue<'a, T> {
    /// With their numbers, in the order in which they are handed out.
    requests: Vec<(usize, &'a T)>,
    next: Mutex<usize>,
    /// No batch takes more at once, so that all get some.
    fair_share: usize,
}

impl<'a, T: Request> Queue<'a, T> {
    /// Runs `batch` on several threads. Each returns the answers to the requests that it took, numbered.
    pub fn answer<A: Send>(
        model: &Network,
        requests: &'a [T],
        batch: impl Fn(&Self) -> Result<Vec<(usize, A)>> + Sync,
    ) -> Result<Vec<A>> {
        let is_language_model = model.layout().is_decoder_only();
        // A GPU is best served by one large batch. So is a language model, whose weights each batch would have to read.
        let threads = if model.is_tuned() && !is_language_model { rayon::current_num_threads() } else { 1 };
        let batches = (requests.len() / REQUESTS_PER_BATCH).clamp(1, threads);
        let answers: Vec<_> = model.batching.retrying_smaller(|| {
            let fair_share = requests.len().div_ceil(batches);
            let mut requests = Vec::from_iter(requests.iter().enumerate());
            if is_language_model {
                // Prompts under one mask share their start, if they come together.
                requests.sort_by_key(|&(_, request)| request.mask());
            }
            let queue = Self { requests, next: Mutex::new(0), fair_share };
            (0..batches).into_par_iter().map(|_| batch(&queue)).collect()
        })?;
        let mut answers: Vec<_> = answers.into_iter().flatten().collect();
        answers.sort_unstable_by_key(|&(number, _)| number);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    /// The most requests that a batch could take now.
    pub fn next_share(&self) -> usize {
        let next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        self.fair_share.min(self.requests.len() - *next)
    }

    /// The next requests with their numbers, for as long as `admit` accepts them.
    pub fn take_while(&self, mut admit: impl FnMut(&T) -> bool) -> Vec<(usize, &'a T)> {
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        let first = *next;
        *next += self.requests[first..].iter().take(self.fair_share).take_while(|(_, request)| admit(request)).count();
        self.requests[first..*next].to_vec()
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
