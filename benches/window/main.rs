//! Times the window's own work, on the bundled models and the demo corpus, from an empty store.
//!
//! `cargo bench --bench window` runs all of it. After `--`, a word keeps only the waits that have it in their name, and
//! `frames` only the frames.

mod frames;
mod of_corpus;
mod of_sentence;
mod waiting;

use std::time::Instant;

use anyhow::Result;
use headscope::BundledModel;
use headscope::internals::app::{Action, ModelSource, Options};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::checkpoint::Library;
use headscope::internals::features::registry;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

macro_rules! annotator {
    ($name:literal, $($file:literal)*) => {
        BundledModel {
            name: $name,
            description: "",
            files: &[$(($file, include_bytes!(concat!("../../models/annotators/", $name, "/", $file)))),*],
        }
    };
}

static ANNOTATORS: &[BundledModel] =
    &[annotator!("en", "annotator.json" "weights.gz"), annotator!("fi", "annotator.json" "weights.gz")];

fn milliseconds(started: Instant) -> f64 {
    1000.0 * started.elapsed().as_secs_f64()
}

fn options() -> Options {
    Options::new(Library { annotators: ANNOTATORS, ..Library::new(&[]) }, registry().program.features)
}

/// Opens a bundled model, and so many rows of the demo corpus.
fn opening(model: &str, rows: usize) -> Vec<Action> {
    let corpus = CorpusSource { limit: Some(rows), ..CorpusSource::default() };
    let folder = format!("{}/models/{model}", env!("CARGO_MANIFEST_DIR"));
    vec![Action::OpenModel(ModelSource::named(&folder)), Action::OpenCorpus(corpus)]
}

fn main() -> Result<()> {
    // As in the program itself.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") };
    // Cargo adds a flag of its own.
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with("--")).unwrap_or_default();
    let waits = of_sentence::WAITS.iter().chain(of_corpus::WAITS);
    waiting::print_table(waits.filter(|wait| wait.name.contains(&word)));
    if word.is_empty() || word == "frames" {
        frames::print_all()?;
    }
    Ok(())
}
