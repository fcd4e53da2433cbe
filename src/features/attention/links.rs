//! Attention between the words of one sentence, for shading its text.

use anyhow::Result;

use crate::analysis::attention::{HeadMap, Reading, RowLabel, layer_maps, layer_maps_on, word_axes};
use crate::analysis::matrix::Matrix;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::heads::{HeadId, HeadKind, LayerId};
use crate::engine::text::Word;

const BY_WORD: Reading = Reading {
    by_word: true,
    is_norm_weighted: false,
    hides_special: false,
    shows_whole_prompt: false,
    is_of_reference: false,
    rows: RowLabel::Predicted,
};

#[derive(Clone)]
pub struct Links {
    /// The pinned head, if it is in use. It stands for its kind; for other kinds, the mean of the heads in use does.
    pub head: Option<HeadId>,
    pub source: Vec<Word>,
    /// Each source word's share of all cross-attention, unless every cross head is masked.
    pub received: Option<Vec<f32>>,
    /// Its one kind of head does the work of all three.
    pub is_of_language_model: bool,
    by_kind: [Option<Matrix>; 3],
}

impl Links {
    pub fn measure(trace: &Trace, pinned: HeadId, control: &dyn Control) -> Result<Self> {
        if trace.setup.model.layout().is_decoder_only() {
            return Self::of_language_model(trace, pinned, control);
        }
        let mut by_kind = [None, None, None];
        for kind in HeadKind::ALL {
            by_kind[kind as usize] = mean_of(trace, kind, control, |layer| layer_maps(trace, layer, BY_WORD))?;
        }
        let received = by_kind[HeadKind::Cross as usize].as_ref().map(|mean| received(trace, mean));
        let head = Some(pinned).filter(|&head| trace.uses(head));
        if let Some(head) = head {
            by_kind[head.layer.kind as usize] =
                Some(layer_maps(trace, head.layer, BY_WORD)?.swap_remove(head.index).values);
        }
        Ok(Self { head, source: trace.source.words(), received, is_of_language_model: false, by_kind })
    }

    /// Cuts the three kinds out of one square. Most weight falls on tokens that the card does not show, such as the
    /// first, so each word's links are shares of the rest.
    fn of_language_model(trace: &Trace, pinned: HeadId, control: &dyn Control) -> Result<Self> {
        let axes = word_axes(trace);
        let maps = |layer| layer_maps_on(trace, layer, BY_WORD, axes.clone());
        let source = trace.source.words();
        let prompt = 0..source.len();
        let output = source.len()..axes.0.units.len();
        let mean = mean_of(trace, HeadKind::Decoder, control, maps)?;
        let received = mean.as_ref().map(|mean| received(trace, &mean.part(output.clone(), prompt.clone())));

        let head = Some(pinned).filter(|&head| trace.uses(head));
        let mut lighting = match head {
            Some(head) => Some(maps(head.layer)?.swap_remove(head.index).values),
            None => mean,
        };
        for row in lighting.iter_mut().flat_map(Matrix::rows_mut) {
            let total = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|weight| *weight /= total);
        }
        let by_kind = HeadKind::ALL.map(|kind| {
            let square = lighting.as_ref()?;
            Some(match kind {
                HeadKind::Encoder => square.part(prompt.clone(), prompt.clone()),
                HeadKind::Cross => square.part(output.clone(), prompt.clone()),
                // The prompt's last word stands where a decoder has its start token.
                HeadKind::Decoder => square.part(output.clone(), prompt.end - 1..square.columns),
            })
        });
        Ok(Self { head, source, received, is_of_language_model: true, by_kind })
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
fn mean_of(
    trace: &Trace,
    kind: HeadKind,
    control: &dyn Control,
    maps: impl Fn(LayerId) -> Result<Vec<HeadMap>>,
) -> Result<Option<Matrix>> {
    let layout = trace.setup.model.layout();
    let in_use = layout.heads().filter(|&head| head.layer.kind == kind && trace.uses(head)).count();
    let mut mean = None;
    for layer in layout.layers_of(kind) {
        control.proceed()?;
        for map in maps(layer)?.iter().filter(|map| !map.is_masked) {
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
