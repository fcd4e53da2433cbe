//! The log-probabilities of given translations.

use anyhow::Result;

use super::ToScore;
use super::queue::Queue;
use super::room::Room;
use crate::common::control::Control;
use crate::engine::model::Network;

pub(super) fn score(
    model: &Network,
    queue: &Queue<'_, ToScore<'_>>,
    control: &dyn Control,
) -> Result<Vec<(usize, Vec<f32>)>> {
    let mut answers = Vec::new();
    let rows = |sentence: &ToScore<'_>| model.prompt_rows(sentence.source.tokens) + sentence.target.len();
    loop {
        let taken = queue.take_up_to(Room::of(model).pass_rows, rows);
        if taken.is_empty() {
            return Ok(answers);
        }
        let sentences = Vec::from_iter(taken.iter().map(|&(_, sentence)| *sentence));
        let targets = Vec::from_iter(sentences.iter().flat_map(|sentence| sentence.target).copied());
        let states = model.force(&sentences, control)?;
        let log_probs = model.read_logits(&states, control, |rows, logits| logits.log_probs_of(&targets[rows]))?;
        let mut unread = log_probs.into_iter();
        for (number, sentence) in taken {
            answers.push((number, unread.by_ref().take(sentence.target.len()).collect()));
        }
    }
}
