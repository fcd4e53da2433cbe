//! `headscope probe`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use clap::Parser;
use serde_json::json;

use super::choice::ProbeChoice;
use super::figures::Sides;
use super::measure::{Effort, Probed, States, compose, probed_heads};
use super::probe::Encoder;
use super::request::ProbeRequest;
use super::words::{LeftOut, MOST_WORDS, ProbeData, Tagged, Words, is_sense, senses};
use crate::analysis::run_context::RunContext;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{earlier_files, reserve};
use crate::cli::progress::with_context;
use crate::cli::{Subcommand, UsedEdits};
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::common::files::write_whole;
use crate::engine::checkpoint::Library;

/// Train small classifiers on the source's states, for morphology and word sense
#[derive(Parser)]
#[command(name = "probe")]
pub struct Flags {
    /// A CoNLL-U file for the morphological tasks [default: the corpus, tagged by the annotator]
    #[arg(long, value_name = "FILE")]
    treebank: Option<PathBuf>,
    /// PREFIX.text.txt and PREFIX.key.txt for word sense, or "sample" for the bundled ones
    #[arg(long, value_name = "PREFIX")]
    mucow: Option<PathBuf>,
    #[command(flatten)]
    choice: ProbeChoice,
    #[command(flatten)]
    effort: Effort,
    /// From more words than this, a seeded sample of the sentences is taken
    #[arg(long, value_name = "N", default_value_t = MOST_WORDS)]
    words: usize,
    /// In place of training, write each probe's examples with their inputs, as JSON lines
    #[arg(long, value_name = "FILE", conflicts_with = "beside")]
    export_inputs: Option<PathBuf>,
    /// Under --mask, probe the full model too, and compare
    #[arg(long)]
    with_full: bool,
    /// Other models to probe, unmasked, and compare
    #[arg(long, value_delimiter = ',', value_name = "MODEL,MODEL")]
    beside: Vec<String>,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn own_inputs(&self) -> Vec<PathBuf> {
        self.treebank.iter().cloned().chain(self.mucow.iter().flat_map(|prefix| senses::files(prefix))).collect()
    }

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::None
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.output().ensure_room_for("--with-full", self.with_full)?;
        inputs.output().ensure_room_for("--beside", !self.beside.is_empty())?;
        let mut opened = inputs.open(library)?;
        // The decoder's heads are left out, so their means are of no use.
        if probed_heads(&opened.setup, &opened.mask).lacks_means() {
            opened = opened.with_means(&inputs.store())?;
        }
        opened.run(|opened| {
            let request = self.request(opened, inputs)?;
            match &self.export_inputs {
                Some(path) => inputs.files(self.own_inputs()).ensure_can_write(path)?,
                None => reserve(inputs.folder.as_ref(), ["probes", "accuracy-by-composition"], None::<&str>)?,
            }
            let data = chosen_data(&request, library, &inputs.console)?;
            if let Some(path) = &self.export_inputs {
                return with_context(opened, inputs, |context| export_inputs(context, &request, &data, path));
            }
            let beside = request.beside.iter().map(|name| Ok(opened.beside(name, library)?.setup));
            // A model that cannot be opened is reported before the long run.
            let beside = beside.collect::<Result<Vec<_>>>()?.into_iter().map(Ok);
            let sides = with_context(opened, inputs, |context| request.run(context, &data, beside, None, |_| {}))?;
            if probed_heads(&request.setup, &request.mask) != request.mask {
                say!("note: only the encoder's heads change its states, so the mask's others are left out");
            }
            write_figures(&request, &data, &sides, inputs)
        })
    }
}

impl Flags {
    fn request(&self, opened: &Opened, inputs: &Inputs) -> Result<ProbeRequest> {
        let Opened { setup, mask, corpus, source, .. } = opened.clone();
        let choice = self.choice.clone();
        let Encoder { depth, is_causal, .. } = Encoder::of(&setup);
        let probed = if is_causal { "model" } else { "encoder" };
        let mut layers = choice.layers.iter().copied().chain(choice.positions.flatten());
        ensure!(layers.all(|layer| layer <= depth), "this {probed} has the layers 0 to {depth}");
        let tagged = match &self.treebank {
            Some(path) => Some(Tagged::Treebank(path.clone())),
            None if self.mucow.is_some() && choice.tasks.iter().all(|task| is_sense(task)) => None,
            None => {
                let language = setup.languages().source;
                Some(Tagged::Corpus { rows: ByAddress(corpus), source, annotator: inputs.annotator()?, language })
            }
        };
        let limit = inputs.limit.map(usize::from);
        let words = Words { tagged, senses: self.mucow.clone(), limit, most_words: self.words };
        let Self { effort, with_full, .. } = *self;
        Ok(ProbeRequest { setup, mask, words, choice, only: None, effort, with_full, beside: self.beside.clone() })
    }
}

/// Only the chosen tasks, so that no other's sentences are encoded.
fn chosen_data(
    ProbeRequest { words, choice, .. }: &ProbeRequest,
    library: &Library,
    control: &dyn Control,
) -> Result<ProbeData> {
    let advise = |error: Error| error.context("the corpus cannot be tagged, and no --treebank is given");
    let mut data = words.read(library, control, advise)?;
    for task in &choice.tasks {
        let is_known = data.task(task).is_some() || data.left_out.iter().any(|left| left.task == *task);
        let advice = if is_sense(task) { ": word sense needs --mucow" } else { "" };
        ensure!(is_known, "{} has no task {task}{advice}", data.name);
    }
    data.tasks.retain(|task| choice.has_task(&task.name));
    for LeftOut { task, reason } in data.left_out.iter().filter(|left| choice.has_task(&left.task)) {
        say!("note: {task} is left out: {reason}");
    }
    ensure!(!data.tasks.is_empty(), "no task of {} is left to probe", data.name);
    Ok(data)
}

fn write_figures(request: &ProbeRequest, data: &ProbeData, full_first: &[Arc<Probed>], inputs: &Inputs) -> Result<()> {
    let mut masked_first = full_first.to_vec();
    masked_first.swap(0, request.masks().len() - 1);
    let sides = Sides { data, all: &masked_first, choice: &request.choice };
    let folder = inputs.folder.as_ref();
    for (place, side) in masked_first.iter().enumerate().skip(1) {
        let name = format!("beside-{place}-{}", side.run.model.replace('/', "-"));
        inputs.output().within(&name)?.deliver([sides.only(place).list()])?;
    }
    let mut figures = vec![sides.only(0).list(), sides.by_pooling()];
    for comparison in request.choice.comparisons() {
        let drawn = if comparison.is_across_models() { Sides { all: full_first, ..sides } } else { sides.only(0) };
        figures.extend(drawn.comparison(comparison));
    }
    figures.extend(sides.last_layers());
    figures.extend(data.tasks.iter().filter_map(|task| sides.only(0).confusion(task)));
    let charts = ["by-layer", "by-composition", "by-separator", "by-position", "last-layers", "confusion-"];
    inputs.output().replace(earlier_files(folder, &charts.map(str::to_owned)), figures)
}

fn export_inputs(context: RunContext<'_>, request: &ProbeRequest, data: &ProbeData, path: &Path) -> Result<()> {
    let probes = request.wanted(data, Encoder::of(&request.setup), 0).probes;
    let states = States::compute(context, data, &request.mask, &probes.iter().map(|probe| probe.layer).collect())?;
    write_whole(path, |out| {
        for (probe, task) in probes.iter().filter_map(|probe| Some((probe, data.task(&probe.task)?))) {
            for input in compose(context, data, task, &states, probe)? {
                let example = &task.examples[input.example];
                let sentence = &data.sentences[example.sentence];
                let line = json!({
                    "task": probe.task, "layer": probe.layer, "pooling": probe.pooling.name(), "separator": probe.separator,
                    "sentence": sentence, "start": sentence[..example.span.start].chars().count(), "word": data.word(example),
                    "candidate": example.candidate, "label": task.labels[example.label], "split": example.split, "inputs": input.values,
                });
                writeln!(out, "{line}")?;
            }
        }
        Ok(())
    })
}
