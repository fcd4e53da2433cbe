//! `headscope train`

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};

use crate::analysis::run_context::shuffled;
use crate::cli::inputs::Inputs;
use crate::cli::{Subcommand, progress};
use crate::common::wording::counted;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::checkpoint::{Config, Library, as_typed};
use crate::engine::text::Unit;
use crate::train::{Architecture, Design, Plan, Report, Start, Vocabulary, train};

const MOST_HELD_OUT: usize = 1000;

/// Train a translation model on --corpus, and write it to --out
#[derive(Parser)]
#[command(name = "train")]
pub struct Flags {
    /// Pairs for the development loss: a table, or a file of sources and one of references [default: a twentieth of the corpus, up to 1,000]
    #[arg(long, value_name = "FILE", num_args = 1..=2)]
    dev: Vec<PathBuf>,
    #[arg(long, value_name = "N", default_value = "6000")]
    steps: NonZeroUsize,
    /// A batch's pairs times its longest sentence
    #[arg(long, value_name = "N", default_value = "2048")]
    batch_tokens: NonZeroUsize,
    /// Leave out pairs with a sentence of more tokens than this
    #[arg(long, value_name = "N", default_value = "128")]
    longest: NonZeroUsize,
    /// The highest learning rate [default: 0.003 for Marian, 0.005 for the LSTM, 0.0005 from a --model]
    #[arg(long, value_name = "X", value_parser = share)]
    rate: Option<f32>,
    #[arg(long, value_name = "X", default_value = "0.1", value_parser = share)]
    dropout: f32,
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Store the weights as float16
    #[arg(long)]
    float16: bool,
    #[command(flatten)]
    new: NewModel,
}

#[derive(Args)]
#[group(conflicts_with = "model")]
#[command(next_help_heading = "A new model, unless --model names one to go on from")]
struct NewModel {
    #[arg(long, value_enum, default_value = "marian")]
    architecture: Architecture,
    #[arg(long, value_enum, default_value = "subword")]
    unit: Unit,
    /// The most tokens in the vocabulary
    #[arg(long, value_name = "N", default_value = "8000")]
    vocabulary_size: usize,
    /// Take the vocabulary of this model in place of learning one
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["unit", "vocabulary_size"])]
    vocabulary: Option<String>,
    #[arg(long, value_name = "N", default_value = "128")]
    width: NonZeroUsize,
    /// [default: 6, and 7 for the LSTM]
    #[arg(long, value_name = "N")]
    encoder_layers: Option<NonZeroUsize>,
    /// [default: 6, and 8 for the LSTM]
    #[arg(long, value_name = "N")]
    decoder_layers: Option<NonZeroUsize>,
    /// Marian's heads in a layer
    #[arg(long, value_name = "N", default_value = "8")]
    heads: NonZeroUsize,
    /// The width of Marian's feed-forward blocks [default: four times the width]
    #[arg(long, value_name = "N")]
    ffn: Option<NonZeroUsize>,
}

fn share(text: &str) -> Result<f32> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).context("it must be from 0 to below 1")
}

impl NewModel {
    fn design(&self, inputs: &Inputs) -> Design {
        let [encoder, decoder] = if self.architecture == Architecture::Lstm { [7, 8] } else { [6, 6] };
        Design {
            architecture: self.architecture,
            width: self.width.get(),
            encoder_layers: self.encoder_layers.map_or(encoder, usize::from),
            decoder_layers: self.decoder_layers.map_or(decoder, usize::from),
            heads: self.heads.get(),
            ffn: self.ffn.map_or(self.width.get().saturating_mul(4), usize::from),
            word_attention: inputs.word_level == Some(true),
        }
    }
}

/// The rows that have both a source and a reference.
fn pairs(corpus: &Corpus) -> Result<Vec<[&str; 2]>> {
    let with_source = corpus.pairs.iter().filter(|pair| !pair.source.is_empty());
    let pairs: Vec<_> = with_source.filter_map(|pair| Some([&*pair.source, pair.references.first()?])).collect();
    let name = &corpus.name;
    ensure!(!pairs.is_empty(), "{name} has no references");
    for line in corpus.report() {
        say!("{line}");
    }
    if pairs.len() < corpus.pairs.len() {
        say!("note: leaving out {} of {name} with a blank side", counted(corpus.pairs.len() - pairs.len(), "row"));
    }
    Ok(pairs)
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let out = inputs.out.as_deref().context("name the new model's folder with --out")?;
        ensure!(!inputs.corpus_source().is_demo(), "name the pairs to train on with --corpus");
        ensure!(inputs.prefix.is_none(), "train adds no --prefix: write it into the corpus");
        ensure!(inputs.model_source()?.prompt.flag().is_none(), "train takes no --prompt, --shots or --chat");
        let start = self.start(inputs, library)?;
        let (Start::Model(.., languages) | Start::Scratch(.., languages)) = &start;
        let corpus = inputs.corpus_source().load(languages)?;
        let mut dev_source = CorpusSource::files(&self.dev);
        if self.dev.len() == 1 && inputs.reference.is_empty() {
            dev_source.columns.clone_from(&inputs.columns);
        }
        let own_dev = if self.dev.is_empty() { None } else { Some(dev_source.load(languages)?) };

        let mut training = pairs(&corpus)?;
        let before = training.len();
        let dev = match &own_dev {
            Some(own_dev) => pairs(own_dev)?,
            None => shuffled(training.clone(), 0)[..before.div_ceil(20).min(MOST_HELD_OUT)].to_vec(),
        };
        let held_out: HashSet<_> = dev.iter().map(|[source, _]| source).collect();
        training.retain(|[source, _]| !held_out.contains(source));
        ensure!(!training.is_empty(), "every source of {} is also in the development set", corpus.name);
        if training.len() < before {
            say!(
                "note: keeping {} out of training, for the development loss",
                counted(before - training.len(), "pair")
            );
        }

        let bar = progress::bar(&inputs.console, "Training", self.steps.get());
        let trained =
            train(&start, [&training, &dev], &self.plan(&start), inputs.device, out, &inputs.console, &|report| {
                match report {
                    Report::Step(step) => bar.set_position(step as u64),
                    Report::Note(note) => bar.suspend(|| say!("note: {note}")),
                    Report::Validated(step, loss) => bar.suspend(|| say!("Step {step}: development loss {loss:.3}")),
                }
            })?;
        bar.finish_and_clear();
        inputs.console.print_report(&trained)
    }
}

impl Flags {
    fn start(&self, inputs: &Inputs, library: &Library) -> Result<Start> {
        let downloads = progress::Downloads::new(&inputs.console);
        let find = |name: &str| library.find(&as_typed(name), &|download| downloads.show(download));
        if let Some(name) = &inputs.model {
            let model = find(name)?;
            let languages = inputs.languages().or(Config::read(&model)?.languages);
            return Ok(Start::Model(model, inputs.edits.mask()?, inputs.word_level, languages));
        }
        ensure!(inputs.edits.mask()?.is_empty(), "--mask needs a --model to go on from");
        let vocabulary = match &self.new.vocabulary {
            Some(name) => Vocabulary::Of(find(name)?),
            None => Vocabulary::Learnt(self.new.unit, self.new.vocabulary_size),
        };
        Ok(Start::Scratch(self.new.design(inputs), vocabulary, inputs.languages()))
    }

    fn plan(&self, start: &Start) -> Plan {
        let rate = self.rate.unwrap_or(match start {
            Start::Model(..) => 0.0005,
            _ if self.new.architecture == Architecture::Lstm => 0.005,
            _ => 0.003,
        });
        let [steps, batch_tokens, longest] = [self.steps, self.batch_tokens, self.longest].map(usize::from);
        Plan { steps, batch_tokens, longest, rate, dropout: self.dropout, seed: self.seed, saves_float16: self.float16 }
    }
}
