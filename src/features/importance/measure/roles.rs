//! Where each head looks, after Voita et al. 2019.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::decode::Translator;
use crate::engine::heads::HeadKind;
use crate::engine::model::Recording;

/// For each role, a sum over queries and how many there were.
pub(super) const NUMBERS_PER_HEAD: usize = 2 * HeadRole::ALL.len();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HeadRole {
    Confidence,
    Entropy,
    Previous,
    Next,
    End,
}

impl HeadRole {
    pub const ALL: [Self; 5] = [Self::Confidence, Self::Entropy, Self::Previous, Self::Next, Self::End];

    /// `None` where the query has no such key.
    fn of(self, kind: HeadKind, query: usize, weights: &[f32]) -> Option<f32> {
        // A source ends with `</s>`, and the decoder's inputs do not.
        let (words, end) = weights.split_at(weights.len() - usize::from(kind != HeadKind::Decoder));
        match self {
            Self::Confidence => words.iter().copied().reduce(f32::max),
            Self::Entropy => {
                Some(weights.iter().filter(|&&weight| weight > 0.0).map(|weight| -weight * weight.ln()).sum())
            }
            Self::Previous => query.checked_sub(1).filter(|_| kind != HeadKind::Cross).map(|key| weights[key]),
            Self::Next => weights.get(query + 1).copied().filter(|_| kind == HeadKind::Encoder),
            Self::End => end.first().copied(),
        }
    }
}

pub(super) fn measure(model: &Translator, recording: &Recording) -> Result<Vec<f32>> {
    let mut numbers = Vec::new();
    for layer in model.layout().layers() {
        for head in model.network.attention(recording, layer)?.transpose(0, 1)?.to_vec3::<f32>()? {
            for role in HeadRole::ALL {
                let values = head.iter().enumerate().filter_map(|(query, weights)| role.of(layer.kind, query, weights));
                numbers.extend(values.fold([0.0; 2], |[sum, count], value| [sum + value, count + 1.0]));
            }
        }
    }
    Ok(numbers)
}
