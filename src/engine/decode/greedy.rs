//! Greedy search that checks many drafted tokens in one pass.
//!
//! A pass yields the best token after every input. Where that equals the next drafted token, the
//! following row is what step-by-step decoding would have computed, so the result is the same.

use anyhow::Result;

use super::ToTranslate;
use super::draft::Drafter;
use super::ending::Ending;
use super::queue::Queue;
use super::room::Room;
use crate::common::control::Control;
use crate::engine::model::{DecoderState, Network, Step};
use crate::engine::text::TokenId;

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

/// `finish` gets each request's number, its output and what was watched.
pub(super) fn translate<T: Send>(
    model: &Network,
    requests: &[ToTranslate<'_>],
    ending: Ending<'_>,
    watch: Watch,
    control: &dyn Control,
    finish: impl Fn(usize, Vec<TokenId>, &[f32]) -> T + Sync,
) -> Result<Vec<T>> {
    let drafter = Drafter::new(model);
    Queue::answer(model, requests, |queue| search(model, queue, &drafter, ending, watch, control, &finish))
}

/// Runs one batch until the queue is empty.
fn search<'a, T>(
    model: &Network,
    queue: &Queue<'a, ToTranslate<'a>>,
    drafter: &Drafter<'a>,
    ending: Ending<'_>,
    watch: Watch,
    control: &dyn Control,
    finish: impl Fn(usize, Vec<TokenId>, &[f32]) -> T,
) -> Result<Vec<(usize, T)>> {
    let mut batch = Vec::new();
    let mut finished = Vec::new();
    loop {
        admit(model, queue, drafter, ending, &mut batch, control)?;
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
        let sentences = batch.len();
        batch.retain_mut(|live| {
            let chosen = unread.split_off(..live.inputs.len()).unwrap_or_default();
            let weights_per_step = live.weights.len() / (live.output.len() + chosen.len());
            let is_finished = live.accept(model, ending, chosen);
            live.weights.truncate(weights_per_step * live.output.len());
            if is_finished {
                drafter.learn(live.request, &live.output);
                finished.push((live.number, finish(live.number, std::mem::take(&mut live.output), &live.weights)));
            } else {
                live.plan(model, &drafter.guess(live.request, &live.output, sentences));
            }
            !is_finished
        });
    }
}

/// Fills the batch from the queue, and reads the new sources.
fn admit<'a>(
    model: &Network,
    queue: &Queue<'a, ToTranslate<'a>>,
    drafter: &Drafter<'a>,
    ending: Ending<'_>,
    batch: &mut Vec<Live<'a>>,
    control: &dyn Control,
) -> Result<()> {
    let mut rows: usize = batch.iter().map(|live| live.inputs.len()).sum();
    let mut tokens: usize = batch.iter().map(|live| live.request.live_tokens(model, live.cap)).sum();
    let room = Room::of(model);
    // The encoder is efficient only on several sentences at once.
    if tokens > room.tokens * 7 / 8 {
        return Ok(());
    }
    let most_sentences = batch.len() + queue.next_share();
    let mut guesses = Vec::new();
    let taken = queue.take_while(|request| {
        if rows >= room.pass_rows || tokens >= room.tokens {
            return false;
        }
        let own_tokens = request.live_tokens(model, ending.length_cap(request));
        // About as many as the batch will have.
        let sentences = most_sentences.min(room.tokens / own_tokens.max(1)).max(1);
        let guess = drafter.guess(request, &[], sentences);
        rows += model.prompt_rows(request.source.tokens) + 1 + guess.len();
        tokens += own_tokens;
        guesses.push(guess);
        true
    });
    if !taken.is_empty() && !model.is_tuned() {
        DecoderState::compact(batch.iter_mut().map(|live| &mut live.state).collect())?;
    }
    let states = model.start(taken.iter().map(|(_, request)| request.source), control)?;
    for (((number, request), state), guess) in taken.into_iter().zip(states).zip(guesses) {
        let cap = ending.length_cap(request);
        let mut live = Live { number, request, state, cap, output: vec![], inputs: vec![], weights: vec![] };
        live.plan(model, &guess);
        batch.push(live);
    }
    Ok(())
}

impl Live<'_> {
    /// Keeps the chosen tokens up to the first that the draft did not foresee. True if the translation has ended.
    fn accept(&mut self, model: &Network, ending: Ending<'_>, chosen: &[TokenId]) -> bool {
        for (row, &best) in chosen.iter().enumerate() {
            let forced = self.request.forced.get(self.output.len()).copied();
            let token = forced.or(model.forced_first_token.filter(|_| self.output.is_empty())).unwrap_or(best);
            self.output.push(token);
            if ending.is_reached(&self.output) || self.output.len() == self.cap {
                return true;
            }
            if self.inputs.get(row + 1) != Some(&token) {
                break;
            }
        }
        self.state.truncate(self.output.len());
        false
    }

    /// Sets the next pass's inputs.
    fn plan(&mut self, model: &Network, guess: &[TokenId]) {
        let last = self.output.last().copied().unwrap_or_else(|| model.first_input(self.request.source.tokens));
        self.inputs = [last].into_iter().chain(guess.iter().copied()).take(self.cap - self.output.len()).collect();
    }
}
