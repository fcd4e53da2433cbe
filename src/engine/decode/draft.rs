//! Guesses how a translation goes on, and how far the guess is worth checking.
//!
//! Masks often change a sentence at the same places and in the same ways. So the texts known for a source vote on each
//! next token, which also gives its chance. Every row after a wrong token is wasted, so a guess stops where it gets unlikely.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use super::ToTranslate;
use super::room::Room;
use crate::engine::model::Network;
use crate::engine::text::TokenId;

/// Votes for a token that no text has, after 0, 1, 2... tokens have matched. They suit sweeps of t5-small and zh-en.
const DOUBT_BY_MATCH: [f32; 10] = [9.0, 1.2, 0.5, 0.3, 0.2, 0.15, 0.1, 0.1, 0.05, 0.01];
/// Stands for a match of the whole output, from its start.
const WHOLE_MATCH: usize = DOUBT_BY_MATCH.len() - 1;
/// Any other match counts as no longer than this.
const LONGEST_MATCH: usize = WHOLE_MATCH - 1;
/// The output is taken to be in a loop once this many of its last tokens have come before.
const LOOP_MATCH: usize = 3;
/// How far a loop is expected to go on.
const LOOP_TOKENS: usize = 32;

/// What a right token saves of the passes, counted in rows. The sentences of a batch share it.
const ROWS_SAVED: f32 = 2.0;
/// However large the batch, one more pass has to read the sentence's own keys and values again.
const LEAST_ROWS_SAVED: f32 = 0.1;

/// Translations, and how many masks gave each.
type Tally = BTreeMap<Vec<TokenId>, usize>;

/// Drafts for one list of requests. All threads share it, and it learns from each translation that ends.
pub(super) struct Drafter<'a> {
    model: &'a Network,
    /// For each source.
    finished: RwLock<BTreeMap<&'a [TokenId], Tally>>,
}

impl<'a> Drafter<'a> {
    pub fn new(model: &'a Network) -> Self {
        Self { model, finished: RwLock::default() }
    }

    pub fn learn(&self, request: &ToTranslate<'a>, output: &[TokenId]) {
        let mut finished = self.finished.write().unwrap_or_else(PoisonError::into_inner);
        *finished.entry(request.source.tokens).or_default().entry(output.to_vec()).or_default() += 1;
    }

    /// The tokens to check after `output`, in a batch of so many sentences.
    pub fn guess(&self, request: &ToTranslate<'_>, output: &[TokenId], sentences: usize) -> Vec<TokenId> {
        let model = self.model;
        if !model.checks_drafts() {
            return Vec::new();
        }
        let finished = self.finished.read().unwrap_or_else(PoisonError::into_inner);
        let others = finished.get(request.source.tokens).into_iter().flatten();
        // The request's own draft comes last, and so wins ties.
        let texts = others.map(|(text, &votes)| (&text[..], votes)).chain([(request.draft, 1)]);
        let mut leads = Vec::from_iter(texts.filter_map(|(text, votes)| Lead::in_translation(text, votes, output)));
        let matched = leads.iter().map(|lead| lead.matched).max().unwrap_or(0);
        leads.retain(|lead| lead.matched == matched);

        let looped: Vec<_>;
        if let Some(lead) = Lead::within(output, output).filter(|lead| lead.matched >= LOOP_MATCH.max(matched + 1)) {
            looped = lead.rest.iter().copied().cycle().take(LOOP_TOKENS).collect();
            leads = vec![Lead { rest: &looped, ..lead }];
        } else if let Some(lead) = self.in_source(request.source.tokens, output).filter(|lead| lead.matched > matched) {
            leads = vec![lead];
        }

        let mut guess = vote(leads, Stake::of(model, sentences));
        // A source may have a vocabulary of its own.
        let is_input = |&&token: &&TokenId| token != model.end_token && (token as usize) < model.vocabulary_size();
        guess.truncate(guess.iter().take_while(is_input).count());
        guess
    }

    /// A translation copies names and numbers from its source, which are short.
    fn in_source<'t>(&self, source: &'t [TokenId], output: &[TokenId]) -> Option<Lead<'t>> {
        // One token in common is mostly chance. Only a language model's passes are dear enough to try even so.
        let least_match = if self.model.layout().is_decoder_only() { 1 } else { 2 };
        let lead = Lead::within(source, output).filter(|lead| lead.matched >= least_match)?;
        Some(Lead { rest: &lead.rest[..lead.rest.len().min(2 * lead.matched)], ..lead })
    }
}

/// A place in a text that resembles the end of the output.
#[derive(Clone, Copy)]
struct Lead<'t> {
    /// How many tokens before it are the output's last.
    matched: usize,
    /// What follows.
    rest: &'t [TokenId],
    votes: usize,
}

impl<'t> Lead<'t> {
    fn in_translation(text: &'t [TokenId], votes: usize, output: &[TokenId]) -> Option<Self> {
        let lead = match text.strip_prefix(output) {
            Some(rest) => Self { matched: WHOLE_MATCH, rest, votes },
            None => Self { votes, ..Self::within(text, output)? },
        };
        // A translation's last token is never an input.
        Some(Self { rest: lead.rest.split_last()?.1, ..lead })
    }

    /// The longest match that something follows, and of equal ones the nearest to the present position.
    fn within(text: &'t [TokenId], output: &[TokenId]) -> Option<Self> {
        let matched = |end: usize| {
            text[..end].iter().rev().zip(output.iter().rev()).take(LONGEST_MATCH).take_while(|(a, b)| a == b).count()
        };
        let ends = (1..text.len()).filter(|&end| output.last() == Some(&text[end - 1]));
        let end = ends.max_by_key(|&end| (matched(end), Reverse(end.abs_diff(output.len()))))?;
        Some(Self { matched: matched(end), rest: &text[end..], votes: 1 })
    }
}

/// How much one sentence of a batch may risk on a guess.
#[derive(Clone, Copy)]
struct Stake {
    /// Its share of the rows that cost nothing.
    free_rows: usize,
    /// After those, a token is drafted only with this chance that it and all before it are right.
    least_chance: f32,
}

impl Stake {
    fn of(model: &Network, sentences: usize) -> Self {
        // A GPU is bound by its passes, whatever the size of the batch.
        let sharing = if model.is_tuned() { sentences } else { 1 };
        let rows_saved = (ROWS_SAVED / sharing as f32).max(LEAST_ROWS_SAVED);
        // A wrong token wastes one row.
        Self { free_rows: Room::of(model).free_rows / sentences, least_chance: 1.0 / (1.0 + rows_saved) }
    }
}

/// Follows the lead with the most votes, for as long as enough of the others agree.
fn vote(mut leads: Vec<Lead<'_>>, stake: Stake) -> Vec<TokenId> {
    let Some(&Lead { matched, rest, .. }) = leads.iter().max_by_key(|lead| lead.votes) else { return Vec::new() };
    let votes = |leads: &[Lead<'_>]| leads.iter().map(|lead| lead.votes).sum::<usize>() as f32;
    let mut chance = 1.0;
    let is_worth_a_row = |&(place, token): &(usize, &TokenId)| {
        let doubt = DOUBT_BY_MATCH[(matched + place).min(matched.max(LONGEST_MATCH))];
        let all_votes = votes(&leads) + doubt;
        leads.retain(|lead| lead.rest.get(place) == Some(token));
        chance *= votes(&leads) / all_votes;
        place < stake.free_rows || chance >= stake.least_chance
    };
    rest.iter().enumerate().take_while(is_worth_a_row).map(|(_, &token)| token).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &[TokenId] = &[1, 2, 3, 4, 5, 6, 7, 0];
    const CHANGED: &[TokenId] = &[1, 2, 3, 8, 9, 0];

    fn guess(texts: &[(&[TokenId], usize)], output: &[TokenId], free_rows: usize) -> Vec<TokenId> {
        let leads = texts.iter().filter_map(|&(text, votes)| Lead::in_translation(text, votes, output));
        vote(leads.collect(), Stake { free_rows, least_chance: 0.9 })
    }

    #[test]
    fn the_old_text_resumes_after_a_changed_word_if_rows_are_free() {
        assert_eq!(guess(&[(OLD, 1)], &[1, 2, 9, 4], 2), [5, 6]);
        assert!(guess(&[(OLD, 1)], &[1, 2, 9, 4], 0).is_empty());
        assert!(guess(&[(OLD, 1)], &[1, 2, 9], 2).is_empty());
    }

    #[test]
    fn a_guess_stops_where_many_masks_part() {
        assert_eq!(guess(&[(OLD, 30), (CHANGED, 1)], &[], 0), [1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(guess(&[(OLD, 30), (CHANGED, 10)], &[], 0), [1, 2, 3]);
        assert_eq!(guess(&[(OLD, 30), (CHANGED, 10)], &[1, 2, 3, 8], 0), [9]);
    }
}
