//! The command line.

mod annotate;
mod bench;
mod characters;
mod fallback;
mod figures;
mod inputs;
mod linguistics;
mod output;
mod probe;
mod progress;
mod prune;
mod score;
mod sweep;
mod tokenize;
mod trace;
mod train;
mod translate;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::checkpoint::Library;
use crate::output::OutputFolder;
use crate::workspace::{Action, Options, Session};
use inputs::Inputs;

/// Opens the window, which starts by carrying out the actions.
pub type OpenWindow = fn(Options, Vec<Action>) -> Result<()>;

/// Look inside translation models: mask attention heads and watch the translation change.
///
/// Without a command, the window opens.
#[derive(Parser)]
#[command(name = "headscope", version, subcommand_precedence_over_arg = true)]
struct Arguments {
    /// A saved workspace, a model folder, a result folder, a corpus, or a file of sources and one of references, to open in the window
    paths: Vec<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print one translation for each row of the corpus
    Translate,
    /// Print tokens, log-probabilities and attention as JSON lines, and with --out write each row's figures
    Trace(figures::SentenceFlags),
    /// Print the tokens of each source and reference as JSON lines
    Tokenize,
    /// Score a file of translations by BLEU and chrF
    Score(score::Flags),
    /// Measure each head's importance over the corpus
    Sweep(sweep::Flags),
    /// Score the corpus as more and more heads are masked
    Prune(prune::Flags),
    /// Write the model to --out, with the heads of --mask zeroed or removed
    ExportModel(prune::ExportFlags),
    /// Count the parts of speech, dependencies and tree paths that masking loses
    Linguistics(linguistics::Flags),
    /// Print a file's sentences with their tags, dependencies and trees, as CoNLL-U
    Annotate(annotate::Flags),
    /// Train an annotator on treebanks, and write it to --out
    TrainAnnotator(annotate::TrainFlags),
    /// Measure the attention on each character and on separators
    Characters(characters::Flags),
    /// Train small classifiers on the encoder's states, for morphology and word sense
    Probe(probe::Flags),
    /// Train a translation model on --corpus, and write it to --out
    Train(Box<train::Flags>),
    /// Time a first translation, a click and a pass over the corpus
    Bench,
}

impl Command {
    /// For a command that writes into `--out`, the files that its own flags name.
    fn inputs_to_spare(&self) -> Option<Vec<PathBuf>> {
        match self {
            Self::Translate | Self::Tokenize | Self::Score(_) | Self::Annotate(_) | Self::Bench => None,
            Self::Prune(flags) => Some(flags.rank_corpus.iter().cloned().collect()),
            Self::Probe(flags) => Some(flags.files()),
            _ => Some(Vec::new()),
        }
    }
}

pub fn run(library: Library, open_window: Option<OpenWindow>) -> ExitCode {
    let is_closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        let in_csv = || match cause.downcast_ref::<csv::Error>()?.kind() {
            csv::ErrorKind::Io(error) => Some(error.kind()),
            _ => None,
        };
        kind.or_else(in_csv).or_else(|| cause.downcast_ref::<serde_json::Error>()?.io_error_kind())
            == Some(ErrorKind::BrokenPipe)
    };
    match execute(Arguments::parse(), library, open_window) {
        Err(error) if !error.chain().any(is_closed_pipe) => {
            say!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn execute(
    Arguments { paths, mut inputs, command }: Arguments,
    library: Library,
    open_window: Option<OpenWindow>,
) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(inputs.threads.map_or(0, usize::from)).build_global()?;
    if let (Some(path), Some(own)) = (&inputs.out, command.as_ref().and_then(Command::inputs_to_spare)) {
        inputs.folder = Some(OutputFolder::open(path, inputs.files(own))?);
    }
    match (command, open_window) {
        (Some(_), _) if !paths.is_empty() => anyhow::bail!("a command takes its files through --model and --corpus"),
        (Some(Command::Translate), _) => inputs.open(&library)?.run(translate::run),
        (Some(Command::Trace(flags)), _) => inputs.open(&library)?.run(|opened| trace::run(opened, &flags, &inputs)),
        (Some(Command::Score(flags)), _) => score::run(&flags, &inputs),
        (Some(Command::Sweep(flags)), _) => {
            inputs.open_to_score(&library)?.run(|opened| sweep::run(opened, &flags, &inputs))
        }
        (Some(Command::Prune(flags)), _) => {
            inputs.open_to_score(&library)?.run(|opened| prune::run(opened, &flags, &inputs))
        }
        (Some(Command::ExportModel(flags)), _) => {
            inputs.open(&library)?.run(|opened| prune::export_model(opened, &flags, &inputs))
        }
        (Some(Command::Characters(flags)), _) => {
            inputs.open_to_score(&library)?.run(|opened| characters::run(opened, &flags, &inputs, &library))
        }
        (Some(Command::Linguistics(flags)), _) => {
            inputs.open_to_score(&library)?.run(|opened| linguistics::run(opened, &flags, &inputs, &library))
        }
        (Some(Command::Annotate(flags)), _) => annotate::run(&flags, &inputs, &library),
        (Some(Command::TrainAnnotator(flags)), _) => annotate::train(&flags, &inputs),
        (Some(Command::Probe(flags)), _) => {
            inputs.open(&library)?.run(|opened| probe::run(opened, &flags, &inputs, &library))
        }
        (Some(Command::Train(flags)), _) => train::run(&flags, &inputs, &library),
        (Some(Command::Tokenize), _) => inputs.open(&library)?.run(tokenize::run),
        (Some(Command::Bench), _) => bench::run(&inputs, library),
        (None, Some(open_window)) => start_window(open_window, &paths, &inputs, library),
        (None, None) => anyhow::bail!("this build has no window: see headscope --help for the commands"),
    }?;
    inputs.folder.iter().try_for_each(OutputFolder::finish)
}

fn start_window(open_window: OpenWindow, paths: &[PathBuf], inputs: &Inputs, library: Library) -> Result<()> {
    let mut actions = inputs.opening_actions(paths)?;
    let session =
        Session::folder().and_then(|folder| Session::begin(&folder).inspect_err(|error| say!("note: {error:#}")).ok());
    match session.as_ref().and_then(Session::recover) {
        Some(crashed) if std::env::args_os().len() == 1 => actions = vec![Action::OpenWorkspace(crashed)],
        crashed => actions.push(Action::OfferRecovered(crashed)),
    }
    if !inputs.annotator.is_empty() {
        actions.push(Action::ChooseAnnotator(inputs.annotator()?));
    }

    open_window(
        Options {
            store: inputs.store(),
            session: session.map(Into::into),
            tokenize: inputs.tokenize,
            ..Options::new(library)
        },
        actions,
    )
}

/// Unlike `println!`, this does not panic on a closed pipe.
fn print(text: String) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
