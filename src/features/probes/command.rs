//! `headscope probe`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::RangedU64ValueParser;
use serde_json::json;

use crate::analysis::run_context::RunContext;
use crate::cli::Subcommand;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{deliver, earlier_files, replace, reserve};
use crate::cli::progress::with_context;
use crate::common::control::Uninterrupted;
use crate::common::files::write_whole;
use crate::data::annotate::{Annotator, Treebank};
use crate::engine::checkpoint::Library;
use crate::engine::heads::HeadMask;
use crate::features::probes::figures::Sides;
use crate::features::probes::{
    self, Comparison, Effort, Encoder, MOST_WORDS, PAPER_TASKS, Pooling, Probe, ProbeData, Probed, SENSE_TASKS, Senses,
    StateCache, States, task_name,
};

/// Train small classifiers on the encoder's states, for morphology and word sense
#[derive(Parser)]
#[command(name = "probe")]
pub struct Flags {
    /// A CoNLL-U file for the morphological tasks [default: the corpus, tagged by the annotator]
    #[arg(long, value_name = "FILE")]
    treebank: Option<PathBuf>,
    /// PREFIX.text.txt and PREFIX.key.txt for word sense, or "sample" for the bundled ones
    #[arg(long, value_name = "PREFIX")]
    mucow: Option<PathBuf>,
    /// Of pos, grammatical, locative, number, infinitive, voice, sense, sense-in-domain, sense-out-of-domain, or keys of FEATS [default: those nine]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    tasks: Vec<String>,
    /// 0 is the embeddings [default: all]
    #[arg(long, value_delimiter = ',', value_name = "1,3")]
    layers: Vec<usize>,
    /// Of mean, max, last, first and randLSTM [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = pooling)]
    poolings: Vec<Pooling>,
    /// Train only what the paper's figures over layers show: one composition for each model and task
    #[arg(long, conflicts_with = "poolings")]
    usual: bool,
    /// Whether the separator counts as a word's last character [default: both, for a model that reads characters]
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    separator: Option<bool>,
    /// Also probe single characters' states, on this layer or else on each model's last
    #[arg(long, value_name = "LAYER")]
    positions: Option<Option<usize>>,
    #[arg(long, value_name = "N", default_value = "5", value_parser = RangedU64ValueParser::<usize>::new().range(1..=100))]
    seeds: usize,
    /// The most epochs [default: 100, and 180 for word sense]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    epochs: Option<usize>,
    /// From more words than this, a seeded sample of the sentences is taken
    #[arg(long, value_name = "N", default_value_t = MOST_WORDS)]
    words: usize,
    /// In place of training, write each probe's examples with their inputs, as JSON lines
    #[arg(long, value_name = "FILE", conflicts_with = "beside")]
    export_inputs: Option<PathBuf>,
    /// Under --mask, probe the full model too, and compare
    #[arg(long, requires = "out")]
    with_full: bool,
    /// Other models to probe, unmasked, and compare
    #[arg(long, value_delimiter = ',', value_name = "MODEL,MODEL", requires = "out")]
    beside: Vec<String>,
}

fn pooling(text: &str) -> Result<Pooling> {
    Pooling::ALL
        .into_iter()
        .find(|pooling| pooling.name().eq_ignore_ascii_case(text))
        .context("it must be mean, max, last, first or randLSTM")
}

impl Flags {
    pub fn files(&self) -> Vec<PathBuf> {
        self.treebank.iter().cloned().chain(self.mucow.iter().flat_map(|prefix| Senses::files(prefix))).collect()
    }

    fn data(&self, opened: &Opened, inputs: &Inputs, library: &Library) -> Result<ProbeData> {
        let named: Vec<_> = self.tasks.iter().map(|task| task_name(task)).collect();
        let names_morphology = named.iter().any(|task| !SENSE_TASKS.contains(&&**task));
        let limit = inputs.limit.map_or(usize::MAX, usize::from);
        let mut data = match &self.treebank {
            Some(path) => {
                let Treebank { name, mut sentences, .. } = Treebank::read(path)?;
                sentences.truncate(limit);
                ProbeData::of_morphology(&name, &sentences, self.words)
            }
            None if self.mucow.is_some() && !names_morphology => ProbeData::default(),
            None => {
                let annotator = Annotator::open(
                    &inputs.annotator()?,
                    opened.setup.languages().source.as_deref(),
                    library.annotators,
                );
                ProbeData::of_corpus(
                    &opened.corpus,
                    &annotator.context("the corpus cannot be tagged, and no --treebank is given")?,
                    self.words,
                    &Uninterrupted,
                )?
            }
        };
        if let Some(prefix) = &self.mucow {
            data.join(
                if prefix.as_os_str() == "sample" { Senses::sample() } else { Senses::read(prefix)? }
                    .first(limit)
                    .into_data()?,
            );
        }
        for task in &named {
            let is_known = data.task(task).is_some() || data.left_out.iter().any(|left| left.0 == *task);
            ensure!(
                is_known,
                "{} has no task {task}{}",
                data.name,
                if SENSE_TASKS.contains(&&**task) { ": word sense needs --mucow" } else { "" }
            );
        }
        let is_wanted = |task: &String| {
            if named.is_empty() {
                PAPER_TASKS.contains(&&**task) || SENSE_TASKS.contains(&&**task)
            } else {
                named.contains(task)
            }
        };
        data.tasks.retain(|task| is_wanted(&task.name));
        data.left_out
            .iter()
            .filter(|left| is_wanted(&left.0))
            .for_each(|(task, reason)| say!("note: {task} is left out: {reason}"));
        ensure!(!data.tasks.is_empty(), "no task of {} is left to probe", data.name);
        Ok(data)
    }

    /// The usual one, as far as the flags allow.
    fn base(&self, encoder: Encoder, task: &str) -> Probe {
        let pooling = self.poolings.first().filter(|_| !self.poolings.contains(&encoder.usual_probe(task).pooling));
        encoder.probe(task, pooling.copied(), self.separator, self.positions.flatten())
    }

    fn probes(&self, encoder: Encoder, data: &ProbeData) -> Vec<Probe> {
        let mut probes = Vec::new();
        for base in data.tasks.iter().map(|task| self.base(encoder, &task.name)) {
            let is_wanted = |probe: &Probe| {
                let is_pooled = if self.usual {
                    probe.pooling == base.pooling
                } else {
                    self.poolings.is_empty() || self.poolings.contains(&probe.pooling)
                };
                let takes_both = self.separator.is_none() && !self.usual && encoder.reads_characters;
                is_pooled
                    && (takes_both || probe.separator == base.separator)
                    && (self.layers.is_empty() || self.layers.contains(&probe.layer))
            };
            let lines = [true, false]
                .into_iter()
                .flat_map(|separator| encoder.lines(Comparison::Poolings, &Probe { separator, ..base.clone() }));
            probes.extend(lines.flat_map(|line| line.1).filter(is_wanted));
            let positions = encoder.lines(Comparison::Positions, &base).into_iter().flat_map(|line| line.1);
            let new: Vec<_> = positions.filter(|probe| self.positions.is_some() && !probes.contains(probe)).collect();
            probes.extend(new);
        }
        probes
    }
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn own_inputs(&self) -> Vec<PathBuf> {
        self.files()
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(|opened| run(opened, self, inputs, library))
    }
}

fn run(opened: &Opened, flags: &Flags, inputs: &Inputs, library: &Library) -> Result<()> {
    let depth = Encoder::of(&opened.setup).depth;
    ensure!(
        flags.layers.iter().chain(&flags.positions.flatten()).all(|&layer| layer <= depth),
        "this encoder has the layers 0 to {depth}"
    );
    let folder = inputs.folder.as_ref();
    match &flags.export_inputs {
        Some(path) => inputs.files(flags.files()).ensure_can_write(path)?,
        None => reserve(folder, ["probes", "accuracy-by-composition"], None::<&str>)?,
    }
    let other = |name: &String| opened.beside(name, library);
    let (data, others) =
        (flags.data(opened, inputs, library)?, flags.beside.iter().map(other).collect::<Result<Vec<_>>>()?);
    if let Some(path) = &flags.export_inputs {
        return with_context(opened, inputs, |context| {
            export_inputs(context, &data, &opened.mask, &flags.probes(Encoder::of(context.setup), &data), path)
        });
    }
    let probe = |opened: &Opened| -> Result<_> {
        let mut probed = Probed::new(&opened.setup, &opened.mask, Effort { seeds: flags.seeds, epochs: flags.epochs });
        let probes = flags.probes(probed.encoder, &data);
        let layers = layers_of(&probes);
        with_context(opened, inputs, |context| {
            probed.extend(context, &data, (&probes, true), (&StateCache::default(), &layers), |_| {})
        })?;
        Ok((probed, probes))
    };
    let masks_encoder = !Probed::new(&opened.setup, &opened.mask, Effort::default()).mask.is_empty();
    let full = (flags.with_full && masks_encoder).then(|| Opened { mask: HeadMask::default(), ..opened.clone() });
    let found = [opened].into_iter().chain(&full).chain(&others).map(probe).collect::<Result<Vec<_>>>()?;
    if found[0].0.mask.len() < opened.mask.len() {
        say!("note: only the encoder's heads change its states, so the mask's others are left out");
    }

    let all = Vec::from_iter(found.iter().map(|found| &found.0));
    let sides = Sides { data: &data, all: &all, base: &|side, task| flags.base(side.encoder, task) };
    let mut full_first = all.clone();
    full_first.swap(0, full.iter().len());
    let compared = Sides { all: &full_first, ..sides };
    for (number, (side, probes)) in found.iter().enumerate().skip(1) {
        let name = format!("beside-{number}-{}", side.run.model.replace('/', "-"));
        deliver(
            &[Sides { all: &[side], ..sides }.list(probes)],
            inputs.paper(),
            folder.map(|folder| folder.subfolder(&name)).transpose()?.as_ref(),
        )?;
    }
    let tasks: Vec<_> = data.tasks.iter().map(|task| &*task.name).collect();
    let layers = match (&flags.layers[..], &tasks[..]) {
        ([], [_]) => (0..=depth).collect(),
        ([], _) => vec![1, 3, 5],
        _ => flags.layers.clone(),
    };
    let mut figures = vec![sides.list(&found[0].1), sides.by_pooling(&tasks, &layers)];
    let comparisons = [
        (Comparison::Layers, true),
        (Comparison::Poolings, !flags.usual),
        (Comparison::Separator, !flags.usual && flags.separator.is_none()),
        (Comparison::Positions, flags.positions.is_some()),
    ];
    figures.extend(
        comparisons
            .into_iter()
            .filter(|wanted| wanted.1)
            .filter_map(|(comparison, _)| {
                let shown = if comparison.is_across_models() { compared } else { Sides { all: &all[..1], ..sides } };
                match tasks[..] {
                    [task] => shown.comparison(comparison, task),
                    _ => shown.panels(comparison),
                }
            })
            .chain(sides.last_layers()),
    );
    let deepest = layers.iter().copied().max().filter(|_| !flags.layers.is_empty()).unwrap_or(depth);
    figures.extend(
        tasks.iter().filter_map(|task| sides.confusion(&Probe { layer: deepest, ..flags.base(all[0].encoder, task) })),
    );
    let charts = ["by-layer", "by-composition", "by-separator", "by-position", "last-layers", "confusion-"];
    replace(earlier_files(folder, &charts.map(str::to_owned)), &figures, inputs.paper(), folder)
}

fn layers_of(probes: &[Probe]) -> Vec<usize> {
    probes.iter().map(|probe| probe.layer).collect::<BTreeSet<_>>().into_iter().collect()
}

fn export_inputs(
    context: RunContext<'_>,
    data: &ProbeData,
    mask: &HeadMask,
    probes: &[Probe],
    path: &Path,
) -> Result<()> {
    let states = States::compute(context, data, mask, &layers_of(probes))?;
    write_whole(path, |out| {
        for (probe, task) in probes.iter().filter_map(|probe| Some((probe, data.task(&probe.task)?))) {
            let composed = probes::Inputs::compose(context, data, task, &states, probe)?;
            for (example, row) in composed.examples.iter().map(|&number| &task.examples[number]).zip(composed.rows) {
                let sentence = &data.sentences[example.sentence];
                let line = json!({
                    "task": probe.task, "layer": probe.layer, "pooling": probe.pooling.name(), "separator": probe.separator,
                    "sentence": sentence, "start": sentence[..example.span.start].chars().count(), "word": data.word(example),
                    "candidate": example.candidate, "label": task.labels[example.label], "split": example.split, "inputs": row,
                });
                writeln!(out, "{line}")?;
            }
        }
        Ok(())
    })
}
