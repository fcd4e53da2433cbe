//! Attention between the words of one sentence, for shading its text.

use anyhow::Result;

use crate::analysis::attention::{Reading, layer_maps};
use crate::analysis::matrix::Matrix;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::heads::{HeadId, HeadKind};
use crate::engine::text::Word;

const BY_WORD: Reading = Reading { by_word: true, is_norm_weighted: false, hides_special: false };

#[derive(Clone)]
pub struct Links {
    /// The pinned head, if it is in use. It stands for its kind; for other kinds, the mean of the heads in use does.
    pub head: Option<HeadId>,
    pub source: Vec<Word>,
    /// Each source word's share of all cross-attention, unless every cross head is masked.
    pub received: Option<Vec<f32>>,
    by_kind: [Option<Matrix>; 3],
}

impl Links {
    pub fn measure(trace: &Trace, pinned: HeadId, control: &dyn Control) -> Result<Self> {
        let mut by_kind = [None, None, None];
        for kind in HeadKind::ALL {
            by_kind[kind as usize] = mean_by_word(trace, kind, control)?;
        }
        let received = by_kind[HeadKind::Cross as usize].as_ref().map(|mean| received(trace, mean));
        let head = Some(pinned).filter(|&head| trace.uses(head));
        if let Some(head) = head {
            by_kind[head.layer.kind as usize] =
                Some(layer_maps(trace, head.layer, BY_WORD)?.swap_remove(head.index).values);
        }
        Ok(Self { head, source: trace.source.words(), received, by_kind })
    }

    pub fn has(&self, kind: HeadKind) -> bool {
        self.by_kind[kind as usize].is_some()
    }

    pub fn received_by(&self, word: usize) -> Option<f32> {
        Some(self.received.as_ref()?[word])
    }

    /// What one word gives to each word of the source or, in the decoder, of the translation.
    pub fn given_by_word(&self, kind: HeadKind, word: usize) -> &[f32] {
        let Some(matrix) = self.by_kind[kind as usize].as_ref().filter(|matrix| word < matrix.rows) else { return &[] };
        // The decoder's first key is the start token.
        &matrix.row(word)[usize::from(kind == HeadKind::Decoder)..]
    }
}

/// `None` if all heads of the kind are masked.
fn mean_by_word(trace: &Trace, kind: HeadKind, control: &dyn Control) -> Result<Option<Matrix>> {
    let layout = trace.setup.model.layout();
    let in_use = layout.heads().filter(|&head| head.layer.kind == kind && trace.uses(head)).count();
    let mut mean = None;
    for layer in layout.layers_of(kind) {
        control.proceed()?;
        for map in layer_maps(trace, layer, BY_WORD)?.iter().filter(|map| !map.is_masked) {
            let mean = mean.get_or_insert_with(|| Matrix::zeros(map.values.rows, map.values.columns));
            mean.add_scaled(&map.values, 1.0 / in_use as f32);
        }
    }
    Ok(mean)
}

/// Every decoding step counts the same, however the steps group into words.
fn received(trace: &Trace, cross: &Matrix) -> Vec<f32> {
    let mut shares = vec![0.0; cross.columns];
    for (row, word) in trace.target.words().iter().enumerate() {
        let weight = word.tokens.len() as f32 / trace.target.tokens.len() as f32;
        for (share, value) in shares.iter_mut().zip(cross.row(row)) {
            *share += weight * value;
        }
    }
    shares
}
