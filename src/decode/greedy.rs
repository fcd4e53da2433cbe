//! Greedy search that checks many drafted tokens in one pass.
//!
//! A pass yields the best token after every input. Where that equals the next drafted token, the
//! following row is what step-by-step decoding would have computed, so the result is the same.

use anyhow::Result;

use super::queue::Queue;
use super::{PASS_ROWS, Request, by_step, draft};
use crate::control::Control;

use crate::model::{DecoderState, Network, Step};
use crate::text::TokenId;

/// To bound its memory, a batch takes new sentences only while its sources have fewer tokens than would give this many keys and values,
const LIVE_VALUES: usize = 6_300_000;
/// but never fewer tokens than the first of these, nor more than would stay in cache.
const LIVE_SOURCE_TOKENS: [usize; 2] = [1024, 2560];
/// A pass of up to this many rows waits for memory, so rows up to there cost nothing.
const FREE_ROWS: usize = 16;

/// A translation under way.
struct Live<'a> {
    number: usize,
    request: &'a Request<'a>,
    state: DecoderState<'a>,
    cap: usize,
    output: Vec<TokenId>,
    /// For the next pass: the last token chosen, then drafted ones.
    inputs: Vec<TokenId>,
    /// The cross-attention of the output's steps, if it is being watched.
    weights: Vec<f32>,
}

/// `finish` gets each request's number and its output and, if `watches`, that output's cross-attention.
pub(super) fn search<'a, T>(
    model: &Network,
    queue: &Queue<'a, Request<'a>>,
    watches: bool,
    control: &dyn Control,
    finish: impl Fn(usize, Vec<TokenId>, &[f32]) -> T,
) -> Result<Vec<(usize, T)>> {
    let (mut batch, mut finished) = (Vec::<Live<'_>>::new(), Vec::new());
    loop {
        admit(model, queue, &mut batch, control)?;
        if batch.is_empty() {
            return Ok(finished);
        }
        let sources: Vec<_> = batch.iter().map(|live| live.request.source.tokens).collect();
        let steps = batch.iter_mut().map(|live| Step { state: &mut live.state, inputs: &live.inputs }).collect();
        let (states, attention) = if watches {
            model.advance_watching(steps, &sources, control)?
        } else {
            (model.advance(steps, control)?, Vec::new())
        };
        for (live, layers) in batch.iter_mut().zip(attention) {
            live.weights.extend(by_step(&layers)?);
        }
        let bases = batch.iter().flat_map(|live| std::iter::repeat_n(live.request.source.base, live.inputs.len()));
        let chosen = model.best_tokens(&states, &bases.collect::<Vec<_>>(), control)?;

        let (mut unread, spare_rows) = (&chosen[..], FREE_ROWS * model.batching.scale() / batch.len());
        batch.retain_mut(|live| {
            let chosen = unread.split_off(..live.inputs.len()).unwrap_or_default();
            let weights_per_step = live.weights.len() / (live.output.len() + chosen.len());
            let is_finished = live.accept(model, chosen);
            live.weights.truncate(weights_per_step * live.output.len());
            if is_finished {
                finished.push((live.number, finish(live.number, std::mem::take(&mut live.output), &live.weights)));
            } else {
                live.draft_again(model, spare_rows);
            }
            !is_finished
        });
    }
}

fn admit<'a>(
    model: &Network,
    queue: &Queue<'a, Request<'a>>,
    batch: &mut Vec<Live<'a>>,
    control: &dyn Control,
) -> Result<()> {
    let mut rows: usize = batch.iter().map(|live| live.inputs.len()).sum();
    let mut source_tokens: usize = batch.iter().map(|live| live.request.source.tokens.len()).sum();
    let most =
        (LIVE_VALUES / model.values_per_source_token().max(1)).clamp(LIVE_SOURCE_TOKENS[0], LIVE_SOURCE_TOKENS[1]);
    let [most, most_rows] = [most, PASS_ROWS].map(|limit| limit * model.batching.scale());
    // The encoder is efficient only on several sentences at once.
    if source_tokens > most * 7 / 8 {
        return Ok(());
    }
    let taken = queue.take_while(|request| {
        let has_room = rows < most_rows && source_tokens < most;
        rows += if model.checks_drafts() { request.draft.len().max(1) } else { 1 };
        source_tokens += request.source.tokens.len();
        has_room
    });
    let requests = &queue.requests[taken.clone()];
    if !requests.is_empty() && !model.is_tuned() {
        model.compact(batch.iter_mut().map(|live| &mut live.state).collect())?;
    }
    let states = model.encode(&requests.iter().map(|request| request.source).collect::<Vec<_>>(), control)?;
    for ((number, request), state) in taken.zip(requests).zip(states) {
        let mut live = Live {
            number,
            request,
            state,
            cap: request.length_cap(model),
            output: Vec::new(),
            inputs: Vec::new(),
            weights: Vec::new(),
        };
        live.plan(model, model.start_token, &request.draft[..request.draft.len().saturating_sub(1)]);
        batch.push(live);
    }
    Ok(())
}

impl Live<'_> {
    /// Keeps the chosen tokens up to the first that the draft did not foresee. True if the translation has ended.
    fn accept(&mut self, model: &Network, chosen: &[TokenId]) -> bool {
        for (row, &best) in chosen.iter().enumerate() {
            let forced = self.request.forced.get(self.output.len()).copied();
            let token = forced.or(model.forced_first_token.filter(|_| self.output.is_empty())).unwrap_or(best);
            self.output.push(token);
            if token == model.end_token || self.output.len() == self.cap {
                return true;
            }
            if self.inputs.get(row + 1) != Some(&token) {
                break;
            }
        }
        self.state.truncate(self.output.len());
        false
    }

    fn draft_again(&mut self, model: &Network, spare_rows: usize) {
        let trusted = |matched: usize| spare_rows.max([0, 1, 3, 6, 10].get(matched).copied().unwrap_or(16));
        let guess = draft::continuation(&self.output, self.request.draft, trusted);
        self.plan(model, self.output[self.output.len() - 1], &guess);
    }

    fn plan(&mut self, model: &Network, last: TokenId, guess: &[TokenId]) {
        let guess = guess.iter().copied().take_while(|&token| model.checks_drafts() && token != model.end_token);
        self.inputs = [last].into_iter().chain(guess).take(self.cap - self.output.len()).collect();
    }
}
