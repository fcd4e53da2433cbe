//! Where each head looks, after Voita et al. 2019.
//!
//! A language model has roles of its own: they are of the steps that write its output, and of the source within its prompt.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::analysis::source_part::SourcePart;
use crate::engine::decode::Translator;
use crate::engine::heads::{HeadKind, HeadLayout};
use crate::engine::model::Recording;

const ROLES_PER_MODEL: usize = 5;
/// For each of a model's roles, a sum over queries and how many there were.
pub(super) const NUMBERS_PER_HEAD: usize = 2 * ROLES_PER_MODEL;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HeadRole {
    Confidence,
    Entropy,
    Previous,
    Next,
    End,
    SourceConfidence,
    SourceEntropy,
    OutputPrevious,
    Source,
    First,
}

impl HeadRole {
    pub const OF_ENCODER_DECODER: [Self; ROLES_PER_MODEL] =
        [Self::Confidence, Self::Entropy, Self::Previous, Self::Next, Self::End];
    pub const OF_LANGUAGE_MODEL: [Self; ROLES_PER_MODEL] =
        [Self::SourceConfidence, Self::SourceEntropy, Self::OutputPrevious, Self::Source, Self::First];

    /// In the order of a sentence's numbers.
    pub fn all_in(layout: HeadLayout) -> [Self; ROLES_PER_MODEL] {
        if layout.is_decoder_only() { Self::OF_LANGUAGE_MODEL } else { Self::OF_ENCODER_DECODER }
    }

    /// `None` where the query has no such key.
    fn of(self, kind: HeadKind, query: usize, weights: &[f32], source: &SourcePart) -> Option<f32> {
        // A source ends with `</s>`, and the decoder's inputs do not.
        let (words, end) = weights.split_at(weights.len() - usize::from(kind != HeadKind::Decoder));
        match self {
            Self::Confidence => words.iter().copied().reduce(f32::max),
            Self::Entropy => Some(entropy(weights.iter().copied())),
            Self::Previous | Self::OutputPrevious => {
                query.checked_sub(1).filter(|_| kind != HeadKind::Cross).map(|key| weights[key])
            }
            Self::Next => weights.get(query + 1).copied().filter(|_| kind == HeadKind::Encoder),
            Self::End => end.first().copied(),
            Self::SourceConfidence => source.weights(weights).reduce(f32::max),
            Self::SourceEntropy => {
                let sees_source = source.weights(weights).any(|weight| weight > 0.0);
                sees_source.then(|| entropy(source.shares(weights)))
            }
            Self::Source => Some(source.weights(weights).sum()),
            Self::First => weights.first().copied(),
        }
    }
}

fn entropy(shares: impl Iterator<Item = f32>) -> f32 {
    shares.filter(|&share| share > 0.0).map(|share| -share * share.ln()).sum()
}

pub(super) fn measure(model: &Translator, recording: &Recording, source: &SourcePart) -> Result<Vec<f32>> {
    let layout = model.layout();
    // The last token of a prompt is the one that predicts the output's first.
    let first_query = if layout.is_decoder_only() { recording.source.len() - 1 } else { 0 };
    let mut numbers = Vec::new();
    for layer in layout.layers() {
        for head in model.network.attention(recording, layer)?.transpose(0, 1)?.to_vec3::<f32>()? {
            for role in HeadRole::all_in(layout) {
                let queries = head.iter().enumerate().skip(first_query);
                let values = queries.filter_map(|(query, weights)| role.of(layer.kind, query, weights, source));
                numbers.extend(values.fold([0.0; 2], |[sum, count], value| [sum + value, count + 1.0]));
            }
        }
    }
    Ok(numbers)
}
