//! The few largest logits of a row, found as they pass by.

use crate::engine::kernels::product::GROUP;

#[derive(Clone)]
pub struct Leaders {
    wanted: usize,
    /// Tokens with their logits, best first. Of equals, the one that was offered first leads.
    pub best: Vec<(u32, f32)>,
    /// What a logit must exceed to join them.
    floor: f32,
}

impl Leaders {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, best: Vec::new(), floor: f32::NEG_INFINITY }
    }

    /// A banned token, whose logit is minus infinity, never leads. Nor does one whose logit is not a number.
    pub fn offer(&mut self, token: u32, logit: f32) {
        if logit > self.floor {
            let place = self.best.partition_point(|&(_, other)| other >= logit);
            self.best.insert(place, (token, logit));
            self.best.truncate(self.wanted);
            if let Some(&(_, last)) = self.best.last().filter(|_| self.best.len() == self.wanted) {
                self.floor = last;
            }
        }
    }

    /// The logits of the tokens from `first` on.
    pub fn offer_all(&mut self, first: u32, logits: &[f32]) {
        if self.wanted == 0 {
            return;
        }
        for (first, run) in (first..).step_by(GROUP).zip(logits.chunks(GROUP)) {
            // Unlike `any`, this has no branches, and so compares many at once.
            let has_newcomer = run.iter().fold(false, |found, &logit| found | (logit > self.floor));
            if has_newcomer {
                (first..).zip(run).for_each(|(token, &logit)| self.offer(token, logit));
            }
        }
    }
}
