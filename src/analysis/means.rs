//! Each head's mean output, which can stand in for the head where zeros would take the model off its usual states.
//!
//! The full model translates some sentences greedily, and a pass over each translation gives the outputs, in which
//! every position counts the same. The sums are added sentence by sentence in a fixed order, so no batch or thread
//! count changes a bit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use super::batch::source_tokens;
use super::recordable;
use super::run_context::RunContext;
use crate::common::files::hash_of;
use crate::data::corpus::{Ambiguous, Corpus, CorpusSource};
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{HeadMask, LayerId, Means, MeansOrigin};
use crate::engine::model::{Capture, Recording, common_length};
use crate::engine::text::TokenId;

/// Without a corpus of their own, means are over this many of the first rows of the one that is open.
pub const USUAL_ROWS: usize = 256;
/// What `--mean-corpus` calls the demo corpus.
const DEMO: &str = "demo";

type ByLayer<T> = BTreeMap<LayerId, Vec<T>>;

/// Over the first rows of the open corpus. `source` is where that was read from, if a command could read it again.
pub fn of_open_corpus(context: RunContext<'_>, corpus: &Corpus, source: Option<&CorpusSource>) -> Result<Arc<Means>> {
    measure(context, corpus, USUAL_ROWS, source.map(first_rows).as_ref())
}

/// Over all the rows of a corpus that was [`read`] for them.
pub fn of_own_corpus(context: RunContext<'_>, corpus: &Corpus, source: &CorpusSource) -> Result<Arc<Means>> {
    measure(context, corpus, usize::MAX, Some(source))
}

/// What `--mean-corpus`, `--mean-column` and `--mean-rows` name.
pub fn source_named(file: &Path, column: Option<usize>, limit: Option<usize>) -> CorpusSource {
    let file = (file.as_os_str() != DEMO).then(|| file.to_owned());
    CorpusSource { file, columns: Vec::from_iter(column), limit, ..CorpusSource::default() }
}

pub fn read(source: &CorpusSource, setup: &Setup) -> Result<Corpus> {
    source.load(&setup.languages()).map_err(|error| match error.downcast_ref::<Ambiguous>() {
        Some(Ambiguous { cause, .. }) => anyhow!("{error}: {cause}: name the column of its sources with --mean-column"),
        None => error,
    })
}

/// Whether a command on the corpus of `source` gets these means without being told.
pub fn are_usual_for(origin: &MeansOrigin, source: &CorpusSource) -> bool {
    let usual = first_rows(source);
    (&origin.file, origin.column, origin.limit) == (&file_of(&usual), usual.columns.first().copied(), usual.limit)
}

fn first_rows(source: &CorpusSource) -> CorpusSource {
    CorpusSource { limit: Some(source.limit.map_or(USUAL_ROWS, |limit| limit.min(USUAL_ROWS))), ..source.clone() }
}

/// As [`source_named`] takes it. Pasted text has none.
fn file_of(source: &CorpusSource) -> Option<PathBuf> {
    match &source.file {
        Some(file) if file.as_os_str() == DEMO => Some(Path::new(".").join(file)),
        Some(file) => Some(file.clone()),
        None => source.is_demo().then(|| DEMO.into()),
    }
}

/// Of the first `most_rows`, it leaves out those that are blank or too long.
fn measure(
    context: RunContext<'_>,
    corpus: &Corpus,
    most_rows: usize,
    source: Option<&CorpusSource>,
) -> Result<Arc<Means>> {
    let setup = &Setup { beam: 1, length_penalty: 1.0, encoder_layers: None, ..context.setup.clone() };
    let rows = corpus.pairs.par_iter().take(most_rows);
    let inputs = rows.filter_map(|pair| source_tokens(setup, &pair.source).ok());
    let inputs: Vec<_> = inputs.filter(|tokens| !tokens.is_empty()).collect();
    ensure!(!inputs.is_empty(), "there can be no means from {}: its rows are blank, or too long", corpus.name);

    let id = hash_of(serde_json::json!([setup.model.fingerprint, setup.decoding(), inputs]).to_string());
    let key = ["means", id.as_str()];
    let by_layer = match context.store.get(setup, &key) {
        Some(in_grid_order) => with_layers(setup, in_grid_order),
        None => {
            let by_layer = mean_outputs(RunContext { setup, ..context }, &inputs)?;
            let in_grid_order = Vec::from_iter(setup.model.layout().layers().map(|layer| by_layer.get(&layer)));
            context.store.put(setup, &key, &in_grid_order)?;
            by_layer
        }
    };
    let origin = MeansOrigin {
        id,
        name: corpus.name.clone(),
        rows: inputs.len(),
        file: source.and_then(file_of),
        column: source.and_then(|source| source.columns.first().copied()),
        limit: source.and_then(|source| source.limit),
    };
    Ok(Arc::new(Means { origin, by_layer }))
}

/// A layer whose heads were all removed has no means.
fn with_layers(setup: &Setup, in_grid_order: Vec<Option<Vec<f32>>>) -> ByLayer<f32> {
    let layers = setup.model.layout().layers().zip(in_grid_order);
    layers.filter_map(|(layer, means)| Some((layer, means?))).collect()
}

fn mean_outputs(context: RunContext<'_>, inputs: &[Vec<TokenId>]) -> Result<ByLayer<f32>> {
    let RunContext { setup, control, .. } = context;
    let network = &setup.model.network;
    let skipped = shared_start(setup)?;
    let mut totals = Sums::default();
    context.in_blocks("Measuring the heads' means", &Vec::from_iter(0..inputs.len()), |rows| {
        let requests = Vec::from_iter(rows.iter().map(|&row| ToTranslate::new(&inputs[row], HeadMask::NONE)));
        let outputs = setup.translate(&requests, control)?;
        let pairs = Vec::from_iter(rows.iter().zip(&outputs).map(|(&row, output)| [&inputs[row][..], &output[..]]));
        // A recording is summed and dropped at once, so that few are held at a time.
        let by_sentence = recordable::map(network, &pairs, |pairs| {
            let recordings = network.record(pairs, HeadMask::NONE, Capture::States, control)?;
            recordings.iter().map(|recording| Sums::of(setup, recording, skipped)).collect()
        })?;
        for (layer, sum) in by_sentence.into_iter().flat_map(|sums| sums.0) {
            totals.0.entry(layer).or_default().add(&sum.values, sum.positions);
        }
        Ok(())
    })?;
    let means = ByLayer::from_iter(totals.0.into_iter().map(|(layer, sum)| (layer, sum.mean())));
    ensure!(means.values().flatten().all(|mean| mean.is_finite()), "this model's heads have no finite means");
    Ok(means)
}

/// How many tokens all of a language model's prompts begin with. They would outweigh the sentences.
fn shared_start(setup: &Setup) -> Result<usize> {
    if !setup.model.is_language_model() {
        return Ok(0);
    }
    let (one, other) = (setup.source("a")?.ids(), setup.source("0")?.ids());
    Ok(common_length(&one, &other))
}

#[derive(Default)]
struct Sums(BTreeMap<LayerId, Sum>);

impl Sums {
    /// Without the first `skipped` positions.
    fn of(setup: &Setup, recording: &Recording, skipped: usize) -> Result<Self> {
        let mut sums = Self::default();
        for (layer, outputs) in setup.model.network.head_outputs(recording) {
            let sum = sums.0.entry(layer).or_default();
            outputs.to_vec2::<f32>()?.iter().skip(skipped).for_each(|position| sum.add(position, 1));
        }
        Ok(sums)
    }
}

/// Of one layer's outputs.
#[derive(Default)]
struct Sum {
    values: Vec<f64>,
    positions: usize,
}

impl Sum {
    fn add(&mut self, values: &[impl Copy + Into<f64>], positions: usize) {
        self.values.resize(values.len().max(self.values.len()), 0.0);
        for (sum, &value) in self.values.iter_mut().zip(values) {
            *sum += value.into();
        }
        self.positions += positions;
    }

    fn mean(&self) -> Vec<f32> {
        self.values.iter().map(|sum| (sum / self.positions as f64) as f32).collect()
    }
}
