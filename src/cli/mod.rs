//! The frame of the command line: the flags that all commands share, their output and their progress.
//! The commands themselves belong to the features.

mod edits;
mod fallback;
pub mod grid_flags;
pub mod inputs;
pub mod output;
pub mod progress;
pub mod rows;
mod subcommand;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::app::{Action, NewFeature, Options, Session};
use crate::engine::checkpoint::Library;
use crate::engine::heads::Ablation;
pub use edits::UsedEdits;
use inputs::Inputs;
pub use subcommand::{CommandEntry, Subcommand};

/// Opens the window, which starts by carrying out the actions.
pub type OpenWindow<'a> = &'a dyn Fn(Options, Vec<Action>) -> Result<()>;
pub type StartAction = fn(&Inputs) -> Result<Action>;

/// What the features have registered.
#[derive(Default)]
pub struct Program {
    pub features: Vec<NewFeature>,
    pub commands: Vec<CommandEntry>,
    pub start_actions: Vec<StartAction>,
}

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
}

pub fn run(library: Library, program: Program, open_window: Option<OpenWindow<'_>>) -> ExitCode {
    match execute(library, program, open_window) {
        Err(error) if !error.chain().any(is_closed_pipe) => {
            say!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As after `| head`, which is no failure.
fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    let kind = match cause.downcast_ref::<csv::Error>().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(error)) => Some(error.kind()),
        _ => cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind),
    };
    let in_json = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
    kind.or_else(in_json) == Some(ErrorKind::BrokenPipe)
}

fn execute(library: Library, program: Program, open_window: Option<OpenWindow<'_>>) -> Result<()> {
    let Program { features, commands, start_actions } = program;
    let matches = Arguments::command().subcommands(commands.iter().map(|entry| &entry.definition)).get_matches();
    let Arguments { paths, mut inputs } = Arguments::from_arg_matches(&matches)?;
    inputs.features = features;
    rayon::ThreadPoolBuilder::new().num_threads(inputs.threads.map_or(0, usize::from)).build_global()?;
    for entry in commands {
        if let Some(flags) = matches.subcommand_matches(entry.definition.get_name()) {
            ensure!(paths.is_empty(), "a command takes its files through --model and --corpus");
            return (entry.run)(flags, inputs, &library);
        }
    }
    let open_window = open_window.context("this build has no window: see headscope --help for the commands")?;
    inputs.edits.refuse_patch("the window")?;
    let mut actions = inputs.opening_actions(&paths)?;
    // Without the flag, a workspace keeps its own.
    actions.extend((inputs.edits.ablation != Ablation::Zero).then_some(Action::SetAblation(inputs.edits.ablation)));
    let session = begin_session(&mut actions);
    for start_action in start_actions {
        actions.push(start_action(&inputs)?);
    }
    let options = Options { mean_corpus: inputs.edits.mean_source(), ..Options::new(library, inputs.features.clone()) };
    open_window(Options { store: inputs.store(), session, tokenize: inputs.tokenize, ..options }, actions)
}

/// After a crash, that window's workspace is opened or, if the user has asked for something else, offered.
fn begin_session(actions: &mut Vec<Action>) -> Option<Arc<Session>> {
    let session = Session::begin(&Session::folder()?).inspect_err(|error| say!("note: {error:#}")).ok()?;
    match session.recover() {
        Some(crashed) if std::env::args_os().len() == 1 => *actions = vec![Action::OpenWorkspace(crashed)],
        crashed => actions.push(Action::OfferRecovered(crashed)),
    }
    Some(Arc::new(session))
}

/// Unlike `println!`, this does not panic on a closed pipe.
pub fn print(text: String) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
