//! Beam search as transformers does it, with `early_stopping=False`.

use anyhow::Result;

use super::ToTranslate;
use super::ending::Ending;
use super::queue::Queue;
use super::room::Room;
use crate::common::control::Control;
use crate::engine::kernels::Candidate;
use crate::engine::model::{DecoderState, Network, Step};
use crate::engine::text::TokenId;

struct Search<'a> {
    number: usize,
    cap: usize,
    /// Its share of [`Room::beam_tokens`].
    load: usize,
    length_penalty: f32,
    running: Vec<Beam<'a>>,
    /// Best first.
    finished: Vec<Finished>,
}

struct Finished {
    /// The log-probability over the length to the power of the penalty.
    score: f32,
    output: Vec<TokenId>,
}

#[derive(Clone)]
struct Beam<'a> {
    state: DecoderState<'a>,
    /// The first input, then the output.
    tokens: Vec<TokenId>,
    log_prob: f32,
}

pub(super) fn search<'a>(
    model: &Network,
    queue: &Queue<'a, ToTranslate<'a>>,
    ending: Ending<'_>,
    width: usize,
    length_penalty: f32,
    control: &dyn Control,
) -> Result<Vec<(usize, Vec<TokenId>)>> {
    let mut searches = Vec::<Search<'_>>::new();
    let mut answers = Vec::new();
    let load = |request: &ToTranslate<'_>| request.live_tokens(model, ending.length_cap(request)) * width;
    loop {
        let most = Room::of(model).beam_tokens;
        let room = most.saturating_sub(searches.iter().map(|search| search.load).sum());
        let taken = queue.take_up_to(if room < most / 4 { 0 } else { room }, load);
        let states = model.start(taken.iter().map(|(_, request)| request.source), control)?;
        searches.extend(taken.into_iter().zip(states).map(|((number, request), state)| Search {
            number,
            cap: ending.length_cap(request),
            load: load(request),
            length_penalty,
            running: vec![Beam { state, tokens: vec![model.first_input(request.source.tokens)], log_prob: 0.0 }],
            finished: Vec::new(),
        }));
        if searches.is_empty() {
            return Ok(answers);
        }

        let beams = searches.iter_mut().flat_map(|search| &mut search.running);
        let steps = beams.map(|Beam { state, tokens, .. }| Step { state, inputs: &tokens[tokens.len() - 1..] });
        let states = model.advance(steps.collect(), control)?;
        let mut candidates = model.top_candidates(&states, 2 * width, control)?.into_iter();
        searches.retain_mut(|search| {
            let goes_on = search.extend(model, ending, width, candidates.by_ref().take(search.running.len()).collect());
            if !goes_on {
                answers.push((search.number, search.finished.swap_remove(0).output));
            }
            goes_on
        });
    }
}

impl Search<'_> {
    /// Takes one step, given each running beam's best tokens. False once no running beam can win.
    fn extend(
        &mut self,
        model: &Network,
        ending: Ending<'_>,
        width: usize,
        mut candidates: Vec<Vec<Candidate>>,
    ) -> bool {
        let length = self.running[0].tokens.len();
        if let Some(token) = model.forced_first_token.filter(|_| length == 1) {
            candidates = vec![vec![Candidate { token, log_prob: 0.0 }]];
        }
        let mut ranked: Vec<_> = (self.running.iter().zip(&candidates))
            .flat_map(|(beam, tokens)| tokens.iter().map(move |next| (beam.log_prob + next.log_prob, beam, next.token)))
            .collect();
        ranked.sort_by(|(one, ..), (other, ..)| other.total_cmp(one));

        let mut running = Vec::with_capacity(width);
        for (rank, (log_prob, beam, token)) in ranked.into_iter().take(2 * width).enumerate() {
            let tokens = [&beam.tokens[..], &[token]].concat();
            if !ending.is_reached(&tokens[1..]) && length < self.cap {
                if running.len() < width {
                    running.push(Beam { state: beam.state.clone(), tokens, log_prob });
                }
            } else if rank < width {
                let score = log_prob / (length as f32).powf(self.length_penalty);
                let place = self.finished.partition_point(|other| other.score >= score);
                self.finished.insert(place, Finished { score, output: tokens[1..].to_vec() });
                self.finished.truncate(width);
            }
        }
        self.running = running;
        let to_beat = self.finished.get(width - 1).map_or(f32::NEG_INFINITY, |worst| worst.score);
        self.running.first().is_some_and(|best| best.log_prob / (length as f32).powf(self.length_penalty) > to_beat)
    }
}
