//! How much work something is, which decides whether it starts by itself.
//!
//! That goes by the sizes of the model and the text, not by a clock, so it is the same on every machine and every day.
//! The time that the user is told goes by this machine's own pace.

use std::time::Duration;

use super::State;
use crate::engine::decode::Setup;

/// Work starts by itself if it takes the two cores of docs/performance.md no longer than this. Those are the
/// *standard* machine, and the constants below are fitted to their figures.
const MOST_UNASKED_SECONDS: f64 = 30.0;
const PARAMETERS_PER_SECOND: f64 = 1.65e11;
/// What a Transformer does for a token beside its matrix products costs as much as so many parameters.
const TRANSFORMER_OVERHEAD: f64 = 6e6;
/// A language model also reads its prompt, and has all its layers at work on every token.
const LANGUAGE_MODEL_FACTOR: f64 = 4.0;
const BYTES_PER_SUBWORD: f64 = 4.3;

#[derive(Clone, Copy, Default)]
pub struct Workload {
    /// The work of the model, as that of translating sources of so many bytes.
    source_bytes: f64,
    /// Any other work, in seconds of the standard machine.
    other_seconds: f64,
}

impl Workload {
    /// That of translating each of `sources` so many times.
    pub fn passes_over<'a>(sources: impl IntoIterator<Item = &'a String>, passes: f64) -> Self {
        let bytes: usize = sources.into_iter().map(String::len).sum();
        Self { source_bytes: passes * bytes as f64, other_seconds: 0.0 }
    }

    /// With work that does not run the model, in seconds of the standard machine.
    pub fn and_seconds(self, seconds: f64) -> Self {
        Self { other_seconds: self.other_seconds + seconds, ..self }
    }

    pub fn and(self, other: Self) -> Self {
        Self { source_bytes: self.source_bytes + other.source_bytes, ..self.and_seconds(other.other_seconds) }
    }
}

fn standard_seconds_per_byte(setup: &Setup) -> f64 {
    let model = &setup.model;
    let parameters = model.network.parameters() as f64;
    let work_per_token = match model.layout() {
        layout if layout.is_cross_only => parameters,
        layout if layout.is_decoder_only() => LANGUAGE_MODEL_FACTOR * parameters,
        _ => parameters + TRANSFORMER_OVERHEAD,
    };
    let bytes_per_token = if model.word_ends.reads_characters { 1.0 } else { BYTES_PER_SUBWORD };
    setup.beam as f64 * work_per_token / bytes_per_token / PARAMETERS_PER_SECOND
}

impl State {
    /// That of translating the open corpus so many times.
    pub fn passes(&self, passes: f64) -> Workload {
        Workload { source_bytes: passes * self.corpus_bytes() as f64, other_seconds: 0.0 }
    }

    /// Whether it may start without being asked for.
    pub fn is_quick(&self, work: Workload) -> bool {
        let seconds = |setup| work.source_bytes * standard_seconds_per_byte(setup) + work.other_seconds;
        self.setup().is_some_and(|setup| seconds(setup) <= MOST_UNASKED_SECONDS)
    }

    /// How long it takes here, with nothing stored. `None` until some rows of the corpus are timed.
    pub fn time_for(&self, work: Workload) -> Option<Duration> {
        let seconds_per_byte = self.seconds_per_byte()?;
        // The model's speed says only so much about other work, least of all on a GPU.
        let slowness = (seconds_per_byte / standard_seconds_per_byte(self.setup()?)).clamp(0.5, 4.0);
        Duration::try_from_secs_f64(work.source_bytes * seconds_per_byte + work.other_seconds * slowness).ok()
    }

    /// The same for so many passes over the corpus.
    pub fn expected_time(&self, passes: f64) -> Option<Duration> {
        self.time_for(self.passes(passes))
    }
}
