//! How many sentences may have a recording at once.
//!
//! A language model's recording takes a third of a megabyte a token or more, so a whole block's could outweigh the model.

use std::ops::Range;

use anyhow::Result;

use crate::engine::model::Network;

/// For the recordings of one group. Its sentences share their shots under each mask, so two with shots should fit.
const MOST_BYTES: usize = 112 << 20;

/// Divides sentences, given by their numbers of tokens, into runs. A sentence that is too long for any is alone in its run.
pub fn groups(network: &Network, lengths: &[usize]) -> Result<Vec<Range<usize>>> {
    let layout = network.layout();
    // A GPU records nothing.
    let is_bounded = layout.is_decoder_only() && network.is_tuned();
    let width = network.target_embeddings(&[network.end_token])?.dim(1)?;
    // Each layer keeps its input, its heads' outputs, and its keys and values.
    let values_per_token = 2 * width * layout.decoder_layers + network.values_per_source_token();
    let most_tokens = if is_bounded { MOST_BYTES / (size_of::<f32>() * values_per_token) } else { usize::MAX };
    Ok(runs_within(lengths, most_tokens))
}

/// As the network's own `batching.map`, but a language model takes one sentence at a time, whose products the threads share.
pub fn map<T: Sync, R: Send>(
    network: &Network,
    sentences: &[T],
    work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    if !network.layout().is_decoder_only() {
        return network.batching.map(sentences, work);
    }
    let answers: Vec<_> = sentences.chunks(1).map(|one| network.batching.map(one, &work)).collect::<Result<_>>()?;
    Ok(answers.into_iter().flatten().collect())
}

fn runs_within(lengths: &[usize], most: usize) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for next in 0..lengths.len() {
        match runs.last_mut() {
            Some(run) if lengths[run.start..=next].iter().sum::<usize>() <= most => run.end += 1,
            _ => runs.push(next..next + 1),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_sentence_is_in_one_run_however_long_it_is() {
        assert_eq!(super::runs_within(&[30, 4, 6, 1, 9, 2], 10), [0..1, 1..3, 3..5, 5..6]);
    }
}
