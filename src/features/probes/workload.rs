//! How much work the probes are that the tab lacks.

use super::probe::Encoder;
use super::state::Shown;
use crate::app::Workload;

/// Of the standard machine, for one training on one word of a bundled model.
const SECONDS_PER_EXAMPLE: f64 = 1e-4;
/// A model's width goes with the cube root of its parameters, and a probe's work with the width. This is theirs.
const BUNDLED_ROOT: f64 = 150.0;

impl Shown<'_> {
    /// A side counts in full until it is trained. A model that is not open yet counts as the open one.
    pub fn workload(&self) -> Workload {
        let Self { request, data, task, sides, .. } = self;
        let relative_width = ((request.setup.model.network.parameters() as f64).cbrt() / BUNDLED_ROOT).max(1.0);
        let mut work = Workload::default();
        for place in 0..request.masks().len() + request.beside.len() {
            let side = sides.get(place);
            let wanted = request.wanted(data, side.map_or(Encoder::of(&request.setup), |side| side.encoder), place);
            if side.is_none_or(|side| !side.has(data, &wanted)) {
                let trainings = wanted.probes.len() * (request.effort.seeds + usize::from(wanted.with_control));
                let seconds = (trainings * task.examples.len()) as f64 * SECONDS_PER_EXAMPLE * relative_width;
                work = work.and(Workload::passes_over(&data.sentences, 1.0)).and_seconds(seconds);
            }
        }
        work
    }
}
