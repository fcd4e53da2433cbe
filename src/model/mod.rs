//! The networks: one Transformer, whose families differ only in how they are loaded, and an LSTM.

mod bart;
mod embedding;
mod gradient;
mod heads;
mod lstm;
mod network;
mod output;
mod pruned;
mod recording;
mod schedule;
mod stack;
mod states;
mod t5;
mod transformer;
mod words;

pub use network::{DecoderState, Network, Source, Step};
pub use pruned::{pruned_files, write_pruned};
pub use recording::{Keep, Recording};
pub use schedule::Schedule;
pub use words::WordEnds;

use anyhow::{Result, ensure};
use candle_core::Tensor;

use crate::heads::{HeadKind, HeadLayout, LayerId};

/// Bounds a sentence's recorded attention to about 200 MB for an 18x8 model.
const MOST_POSITIONS: usize = 1024;

fn check_layout(layout: HeadLayout, width: usize) -> Result<()> {
    ensure!(width > 0, "config.json gives a width of 0");
    layout.check_shape()
}

/// The encoder's attention blocks, or the decoder's with each cross block after its self-attention.
fn layers_in_running_order(layout: HeadLayout, stack: HeadKind) -> Vec<LayerId> {
    let kinds: &[_] =
        if stack == HeadKind::Encoder { &[HeadKind::Encoder] } else { &[HeadKind::Decoder, HeadKind::Cross] };
    (0..layout.layer_count(stack)).flat_map(|index| kinds.iter().map(move |&kind| LayerId { kind, index })).collect()
}

/// A bias for the logits that rules `token` out before the softmax.
fn banned(bias: &Tensor, token: Option<u32>) -> Result<Tensor> {
    let bans = (0..bias.elem_count() as u32).map(|other| if Some(other) == token { f32::NEG_INFINITY } else { 0.0 });
    Ok((bias.flatten_all()? + Tensor::from_iter(bans, bias.device())?)?)
}

/// Ranges of these lengths, each starting where the last one ended.
fn consecutive(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = std::ops::Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}
