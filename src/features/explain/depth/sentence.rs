//! One sentence's translation from each depth of the encoder.
//!
//! The first result for a sentence records each depth, and later masks resume from those recordings, as a click does.

use std::sync::Arc;

use anyhow::Result;

use super::translating::{ByDepth, Deepening, complete};
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::HeadMask;
use crate::engine::model::Recording;
use crate::engine::text::TokenId;

/// For all of a sentence's recordings. A large model or a long sentence does without them.
const MOST_RECORDED_BYTES: usize = 112 << 20;

pub struct Depths {
    pub(super) setup: Setup,
    pub(super) mask: HeadMask,
    pub(super) source_text: String,
    source: Vec<TokenId>,
    /// From no encoder layer to all.
    pub translations: ByDepth,
    /// For each depth but the whole, under any mask, or none.
    bases: Arc<[Option<Recording>]>,
}

impl Depths {
    /// Fails, with the reason, for a model whose encoder cannot be stopped.
    pub fn check(setup: &Setup) -> Result<()> {
        setup.model.network.ensure_encoder_lens()
    }

    /// `trace` is of the model's own translation. `earlier` results, of any sentence or mask, save work and change nothing.
    pub fn of(trace: &Trace, earlier: &[&Self], control: &dyn Control) -> Result<Self> {
        let Trace { setup, recording, .. } = trace;
        Self::check(setup)?;
        let (mask, source) = (trace.mask(), &recording.source);
        let mut sentence = Deepening::new(source, setup);
        let mut alike = Vec::from_iter(earlier.iter().filter(|other| other.setup == *setup && other.source == *source));
        // The last gives the drafts, so that is the nearest.
        alike.sort_by_key(|other| std::cmp::Reverse(other.mask.distance(mask)));
        let known_bases = alike.last().map(|other| &other.bases);
        for other in alike {
            sentence = sentence.after(&other.translations, &other.mask, mask).with_bases(&other.bases);
        }
        let mut sentence = sentence.knowing_whole(&recording.target);
        complete(setup, std::slice::from_mut(&mut sentence), mask, control)?;
        let translations = sentence.finish();
        let bases = match known_bases {
            Some(bases) => bases.clone(),
            None => record(trace, &translations, control)?,
        };
        Ok(Self {
            setup: setup.clone(),
            mask: mask.clone(),
            source_text: trace.source.text.clone(),
            source: source.clone(),
            translations,
            bases,
        })
    }
}

fn record(trace: &Trace, translations: &ByDepth, control: &dyn Control) -> Result<Arc<[Option<Recording>]>> {
    let network = &trace.setup.model.network;
    let tokens: usize = translations.iter().map(|translation| trace.recording.source.len() + translation.len()).sum();
    // Beside its keys and values, a token has about twice as much in the blocks' inputs and outputs.
    if 3 * tokens * network.values_per_source_token() * size_of::<f32>() > MOST_RECORDED_BYTES {
        return Ok(Arc::default());
    }
    let request = ToTranslate::new(&trace.recording.source, trace.mask());
    let base =
        |layers| network.stopped_base(request.with_encoder_layers(layers).scoring(&translations[layers]), control);
    (0..network.encoder_depth()).map(base).collect()
}
