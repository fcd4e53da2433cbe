//! The seam between a network and its architecture, and the parts that architectures share.
//!
//! A translation begins as a [`DecoderState`]. The body reads the source into the state's *memories*, which are the
//! keys and values of its attention blocks, and then advances it by some input tokens at a time.
//! A language model's source is its prompt, most of which it reads with the first inputs.

mod donor;
mod embedding;
mod heads;
mod recording;
mod state;
mod words;

pub use donor::{Donor, common_length};
pub use embedding::Embedding;
pub use heads::{Gating, Heads, Hook};
pub use recording::{BlockRecord, Capture, Passed, Recording, StackRecord};
pub use state::{DecoderState, Encoded, Source, Step, ToScore};
pub use words::WordEnds;

use anyhow::Result;
use candle_core::Tensor;

use crate::common::control::Control;
use crate::engine::heads::{HeadMask, LayerId};
use crate::engine::kernels::Mixing;

/// Everything below the output layer. Each call takes a whole batch.
pub trait Body: Send + Sync {
    /// A state that has had no input. It takes the memories of the source's base, if its mask leaves them as they were.
    fn state_for<'a>(&self, source: Source<'a>) -> DecoderState<'a>;

    /// Fills each state's memories from its source. Gives the encoder's records, if there is attention to capture.
    fn read_sources(&self, states: Vec<&mut DecoderState<'_>>, pass: Pass<'_>) -> Result<Vec<StackRecord>>;

    /// Adds each step's inputs to its state, and gives the last layer's output for each input.
    fn advance(&self, steps: Vec<Step<'_, '_>>, pass: Pass<'_>) -> Result<Passed>;

    /// Whether a state can take inputs back, so that a draft may be tried.
    fn checks_drafts(&self) -> bool;

    /// `None` if all of the layer's heads were removed.
    fn heads(&self, layer: LayerId) -> Option<&Heads>;

    /// How a recorded block mixed its tokens, under the `mask` of its recording. `None` if its heads were all removed.
    fn mixing(&self, record: &BlockRecord, mask: &HeadMask, control: &dyn Control) -> Result<Option<Mixing>>;

    fn target_embedding(&self) -> &Embedding;

    /// What a recorded pass would have given, had the decoder ended after each layer but the last.
    fn early_outputs(&self, record: &StackRecord) -> Result<Vec<Tensor>>;

    fn encoder_depth(&self) -> usize;

    /// For the embeddings and then each layer: one row a token, source after source.
    fn encoder_states(&self, sources: &[Source<'_>], pass: Pass<'_>) -> Result<Vec<Tensor>>;
}

/// What holds for a whole batch on its way through a body. Masks do not: each source has its own.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub capture: Option<Capture>,
    pub hook: Option<&'a Hook<'a>>,
    pub word_level: Option<&'a WordEnds>,
    pub control: &'a dyn Control,
}
