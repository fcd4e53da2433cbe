//! Greedy search that checks many drafted tokens in one pass.
//!
//! A pass yields the best token after every input. Where that equals the next drafted token, the
//! following row is what step-by-step decoding would have computed, so the result is the same.

use anyhow::Result;

use super::ending::Ending;
use super::queue::Queue;
use super::room::Room;
use super::{ToTranslate, draft};
use crate::common::control::Control;
use crate::engine::model::{DecoderState, Network, Step};
use crate::engine::text::TokenId;

/// How many tokens to draft after 0, 1, 2... have matched: the more match, the further the guess is trusted.
const DRAFT_LENGTH_BY_MATCH: [usize; 6] = [0, 1, 3, 6, 10, 16];
/// A doubtful guess takes only free rows, unless this many tokens have matched.
const SURE_MATCH: usize = 4;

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
    ending: Ending<'_>,
    watch: Watch,
    control: &dyn Control,
    finish: impl Fn(usize, Vec<TokenId>, &[f32]) -> T,
) -> Result<Vec<(usize, T)>> {
    let mut batch = Vec::new();
    let mut finished = Vec::new();
    loop {
        admit(model, queue, ending, &mut batch, control)?;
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
        let spare_rows = Room::of(model).free_rows / batch.len();
        batch.retain_mut(|live| {
            let chosen = unread.split_off(..live.inputs.len()).unwrap_or_default();
            let weights_per_step = live.weights.len() / (live.output.len() + chosen.len());
            let is_finished = live.accept(model, ending, chosen);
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
    let taken = queue.take_while(|request| {
        let has_room = rows < room.pass_rows && tokens < room.tokens;
        rows += if model.checks_drafts() { request.draft.len().max(1) } else { 1 };
        rows += model.prompt_rows(request.source.tokens);
        tokens += request.live_tokens(model, ending.length_cap(request));
        has_room
    });
    if !taken.is_empty() && !model.is_tuned() {
        DecoderState::compact(batch.iter_mut().map(|live| &mut live.state).collect())?;
    }
    let states = model.start(taken.iter().map(|(_, request)| request.source), control)?;
    for ((number, request), state) in taken.into_iter().zip(states) {
        let cap = ending.length_cap(request);
        let mut live = Live { number, request, state, cap, output: vec![], inputs: vec![], weights: vec![] };
        live.plan(
            model,
            model.first_input(request.source.tokens),
            &request.draft[..request.draft.len().saturating_sub(1)],
        );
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

    fn draft_again(&mut self, model: &Network, spare_rows: usize) {
        let by_match = |matched: usize| DRAFT_LENGTH_BY_MATCH[matched.min(DRAFT_LENGTH_BY_MATCH.len() - 1)];
        let trusted = |matched: usize| spare_rows.max(by_match(matched));
        let doubted =
            |matched: usize| if matched < SURE_MATCH { spare_rows.min(2 * matched) } else { trusted(matched) };
        let is_language_model = model.layout().is_decoder_only();
        // A language model's full batch is bound by its arithmetic, so a right guess saves little and a wrong one costs.
        let mut guess = match is_language_model && spare_rows == 0 {
            true => draft::continuation(&self.output, self.request.draft, doubted),
            false => draft::continuation(&self.output, self.request.draft, trusted),
        };
        if is_language_model && guess.is_empty() {
            // A translation copies names and numbers from its source.
            guess = draft::continuation(&self.output, self.request.source.tokens, doubted);
        }
        self.plan(model, self.output[self.output.len() - 1], &guess);
    }

    /// Sets the next pass's inputs.
    fn plan(&mut self, model: &Network, last: TokenId, guess: &[TokenId]) {
        let guess = guess.iter().copied().take_while(|&token| model.checks_drafts() && token != model.end_token);
        self.inputs = [last].into_iter().chain(guess).take(self.cap - self.output.len()).collect();
    }
}
