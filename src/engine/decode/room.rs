//! How large a model's batches may be.
//!
//! A translation model is small, and its batches are sized for the processor's cache. A language model's weights come
//! from memory in every pass, so its batches are as large as its keys and values allow.

use crate::engine::model::Network;

/// A batch takes new sentences while its pass has fewer rows than this.
const PASS_ROWS: usize = 384;
/// Up to this many rows, a pass takes as long as reading the weights, so drafted rows up to there are free.
const FREE_ROWS: usize = 16;
/// A language model's weights are mostly of 16 bits, and so read sooner. With the row before them, these fill one tile.
const FREE_ROWS_OF_LANGUAGE_MODEL: usize = 5;

/// A batch takes in sources until their keys and values are about this many numbers, which bounds its size in RAM.
const LIVE_VALUES: usize = 6_300_000;
/// Bounds on a batch's source tokens, whatever `LIVE_VALUES` allows. More than the most would not stay in cache.
const FEWEST_SOURCE_TOKENS: usize = 1024;
const MOST_SOURCE_TOKENS: usize = 2560;
/// Source tokens times the beam's width, for one batch.
const BEAM_TOKENS: usize = 4096;
/// Most masks join a batch of margins only halfway up, so it must be large to fill each product.
const MARGIN_TOKENS: usize = 2048;
/// Enough rows that the threads seldom wait for each other at the end of them.
const RECORDED_TOKENS: usize = 768;

/// A language model's batch keeps one key or value for this many of its weights, and at least `LIVE_VALUES`.
const WEIGHTS_PER_LIVE_VALUE: usize = 6;
const MOST_LIVE_VALUES: usize = 1 << 28;

pub(super) struct Room {
    pub pass_rows: usize,
    pub free_rows: usize,
    /// The tokens whose keys and values a batch of greedy search may keep.
    pub tokens: usize,
    /// The same for beam search, where each beam counts.
    pub beam_tokens: usize,
    /// The tokens of sources and translations in a batch of margins.
    pub margin_tokens: usize,
    /// The tokens that may have recordings at once, for margins.
    pub recorded_tokens: usize,
}

impl Room {
    pub fn of(model: &Network) -> Self {
        let scale = model.batching.scale();
        let per_token = model.values_per_source_token().max(1);
        if !model.layout().is_decoder_only() {
            return Self {
                pass_rows: PASS_ROWS * scale,
                free_rows: FREE_ROWS * scale,
                tokens: (LIVE_VALUES / per_token).clamp(FEWEST_SOURCE_TOKENS, MOST_SOURCE_TOKENS) * scale,
                beam_tokens: BEAM_TOKENS * scale.div_ceil(4),
                margin_tokens: MARGIN_TOKENS * scale.div_ceil(4),
                recorded_tokens: RECORDED_TOKENS * scale.div_ceil(4),
            };
        }
        // A GPU's scale is meant for rows that are far narrower.
        let scale = scale.div_ceil(8);
        let values = (model.parameters() / WEIGHTS_PER_LIVE_VALUE).clamp(LIVE_VALUES, MOST_LIVE_VALUES);
        let tokens = values.div_ceil(per_token) * scale;
        Self {
            pass_rows: PASS_ROWS * scale,
            free_rows: FREE_ROWS_OF_LANGUAGE_MODEL * scale,
            tokens,
            beam_tokens: tokens,
            margin_tokens: tokens.min(MARGIN_TOKENS * scale),
            // A recording keeps about four numbers for each key or value.
            recorded_tokens: tokens / 4,
        }
    }
}
