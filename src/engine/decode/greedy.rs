//! Greedy search that checks many drafted tokens in one pass.
//!
//! A pass yields the best token after every input. Where that equals the next drafted token, the
//! following row is what step-by-step decoding would have computed, so the result is the same.

use anyhow::Result;

use super::queue::Queue;
use super::{PASS_ROWS, ToTranslate, draft};
use crate::common::control::Control;
use crate::engine::model::{DecoderState, Network, Step};
use crate::engine::text::TokenId;

/// A batch takes in sources until their keys and values are about this many numbers, which bounds its size in RAM.
const LIVE_VALUES: usize = 6_300_000;
/// Bounds on a batch's source tokens, whatever `LIVE_VALUES` allows. More than the most would not stay in cache.
const FEWEST_SOURCE_TOKENS: usize = 1024;
const MOST_SOURCE_TOKENS: usize = 2560;
/// Up to this many rows, a pass takes as long as reading the weights, so drafted rows up to there are free.
const FREE_ROWS: usize = 16;
/// How many tokens to draft after 0, 1, 2... have matched: the more match, the further the guess is trusted.
const DRAFT_LENGTH_BY_MATCH: [usize; 6] = [0, 1, 3, 6, 10, 16];

/// A translation under way.
struct Live<'a> {
    number: usize,
    request: &'a ToTranslate<'a>,
    state: DecoderState<'a>,
    cap: usize,
    output: Vec<TokenId>,
    /// For the next pass: the last token chosen, then drafted ones.
    inputs: Vec<TokenId>,
    /// The cross-attention of the output's steps, if it is being watched.
    weights: Vec<f32>,
}

#[derive(Clone, Copy)]
pub(super) enum Watch {
    Nothing,
    CrossAttention,
}

/// Runs one batch until the queue is empty. `finish` gets each request's number, its output and what was watched.
pub(super) fn search<'a, T>(
    model: &Network,
    queue: &Queue<'a, ToTranslate<'a>>,
    watch: Watch,
    control: &dyn Control,
    finish: impl Fn(usize, Vec<TokenId>, &[f32]) -> T,
) -> Result<Vec<(usize, T)>> {
    let mut batch = Vec::new();
    let mut finished = Vec::new();
    loop {
        admit(model, queue, &mut batch, control)?;
        if batch.is_empty() {
            return Ok(finished);
        }
        let steps = batch.iter_mut().map(|live| Step { state: &mut live.state, inputs: &live.inputs }).collect();
        let (states, attention) = match watch {
            Watch::Nothing => (model.advance(steps, control)?, Vec::new()),
            Watch::CrossAttention => model.advance_watching(steps, control)?,
        };
        for (live, weights) in batch.iter_mut().zip(attention) {
            live.weights.extend(weights);
        }
        let bases = batch.iter().flat_map(|live| std::iter::repeat_n(live.request.source.base, live.inputs.len()));
        let chosen = model.best_tokens(&states, &Vec::from_iter(bases), control)?;

        let mut unread = &chosen[..];
        let spare_rows = FREE_ROWS * model.batching.scale() / batch.len();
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

/// Fills the batch from the queue, and reads the new sources.
fn admit<'a>(
    model: &Network,
    queue: &Queue<'a, ToTranslate<'a>>,
    batch: &mut Vec<Live<'a>>,
    control: &dyn Control,
) -> Result<()> {
    let mut rows: usize = batch.iter().map(|live| live.inputs.len()).sum();
    let mut source_tokens: usize = batch.iter().map(|live| live.request.source.tokens.len()).sum();
    let affordable = LIVE_VALUES / model.values_per_source_token().max(1);
    let most_tokens = affordable.clamp(FEWEST_SOURCE_TOKENS, MOST_SOURCE_TOKENS) * model.batching.scale();
    // The encoder is efficient only on several sentences at once.
    if source_tokens > most_tokens * 7 / 8 {
        return Ok(());
    }
    let taken = queue.take_while(|request| {
        let has_room = rows < PASS_ROWS * model.batching.scale() && source_tokens < most_tokens;
        rows += if model.checks_drafts() { request.draft.len().max(1) } else { 1 };
        source_tokens += request.source.tokens.len();
        has_room
    });
    if !taken.is_empty() && !model.is_tuned() {
        DecoderState::compact(batch.iter_mut().map(|live| &mut live.state).collect())?;
    }
    let states = model.start(taken.iter().map(|(_, request)| request.source), control)?;
    for ((number, request), state) in taken.into_iter().zip(states) {
        let cap = request.length_cap(model);
        let mut live = Live { number, request, state, cap, output: vec![], inputs: vec![], weights: vec![] };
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
        let trusted =
            |matched: usize| spare_rows.max(DRAFT_LENGTH_BY_MATCH[matched.min(DRAFT_LENGTH_BY_MATCH.len() - 1)]);
        let guess = draft::continuation(&self.output, self.request.draft, trusted);
        self.plan(model, self.output[self.output.len() - 1], &guess);
    }

    /// Sets the next pass's inputs.
    fn plan(&mut self, model: &Network, last: TokenId, guess: &[TokenId]) {
        let guess = guess.iter().copied().take_while(|&token| model.checks_drafts() && token != model.end_token);
        self.inputs = [last].into_iter().chain(guess).take(self.cap - self.output.len()).collect();
    }
}
