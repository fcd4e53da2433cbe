//! The log-probabilities of given translations.

use anyhow::Result;

use super::queue::Queue;
use super::{PASS_ROWS, Request};
use crate::control::Control;

use crate::model::{Network, Step};

/// Takes each request's draft as the translation to score.
pub(super) fn score<'a>(
    model: &Network,
    queue: &Queue<'a, Request<'a>>,
    control: &dyn Control,
) -> Result<Vec<(usize, Vec<f32>)>> {
    let mut answers = Vec::new();
    loop {
        let taken = queue.take_up_to(PASS_ROWS * model.batching.scale(), |request| request.draft.len());
        let requests = &queue.requests[taken.clone()];
        if requests.is_empty() {
            return Ok(answers);
        }
        let mut states = model.encode(&requests.iter().map(|request| request.source).collect::<Vec<_>>(), control)?;
        let inputs: Vec<_> = requests.iter().map(|request| model.inputs_for(request.draft)).collect();
        let steps = states.iter_mut().zip(&inputs).map(|(state, inputs)| Step { state, inputs }).collect();
        let targets: Vec<_> = requests.iter().flat_map(|request| request.draft).copied().collect();
        let states = model.advance(steps, control)?;
        let mut log_probs =
            model.read_logits(&states, control, |rows, logits| logits.log_probs_of(&targets[rows]))?.into_iter();
        answers.extend(
            taken
                .zip(requests)
                .map(|(number, request)| (number, log_probs.by_ref().take(request.draft.len()).collect())),
        );
    }
}
