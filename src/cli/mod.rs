//! The frame of the command line: the flags that all commands share, their output and their progress.
//! The commands themselves belong to the features.

pub mod console;
mod edits;
mod fallback;
pub mod grid_flags;
pub mod inputs;
pub mod output;
pub mod progress;
pub mod record;
pub mod rows;
mod subcommand;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::app::{Action, ModelSource, NewFeature, Options, Session, Tab, TourStep, open_beside};
use crate::engine::checkpoint::{Library, as_typed};
use crate::engine::heads::Ablation;
pub use edits::UsedEdits;
use inputs::Inputs;
pub use subcommand::{CommandEntry, Subcommand};

const FILES_OF_COMMANDS: &str = "a command takes its files through --model and --corpus";

/// Opens the window, which starts by carrying out the actions.
pub type OpenWindow<'a> = &'a dyn Fn(Options, Vec<Action>) -> Result<()>;
pub type StartAction = fn(&Inputs) -> Result<Option<Action>>;

/// What the features have registered.
#[derive(Default)]
pub struct Program {
    pub features: Vec<NewFeature>,
    pub commands: Vec<CommandEntry>,
    pub start_actions: Vec<StartAction>,
}

impl Program {
    /// The shared flags, under which these commands go.
    pub fn definition<'a>(commands: impl IntoIterator<Item = &'a CommandEntry>) -> clap::Command {
        Arguments::command().subcommands(commands.into_iter().map(|entry| &entry.definition))
    }

    fn tab_named(&self, name: &str) -> Result<Tab> {
        let tabs = Vec::from_iter(self.features.iter().filter_map(|new| new().tab()));
        let names = Vec::from_iter(tabs.iter().map(|Tab(name)| name.to_lowercase().replace(' ', "-")));
        let found = self.features.iter().find_map(|new| new().tab_named(&name.replace('-', " ")));
        found.with_context(|| format!("there is no --tab {name}: choose among {}", names.join(", ")))
    }
}

/// Look inside translation models: mask attention heads and watch the translation change.
///
/// Without a command, the window opens.
#[derive(Parser)]
#[command(name = "headscope", version)]
struct Arguments {
    /// A saved workspace, a model folder, a result folder, a corpus, or a file of sources and one of references, to open in the window
    paths: Vec<PathBuf>,
    /// A second model, to compare with in the window
    #[arg(long, value_name = "MODEL")]
    beside: Option<String>,
    /// The tab that the window opens on, such as characters
    #[arg(long, value_name = "NAME")]
    tab: Option<String>,
    /// Print the script that completes these commands and flags in a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<clap_complete::Shell>,
    #[command(flatten)]
    inputs: Inputs,
}

/// `words` are those of the command line, with the program's name first.
pub fn run(words: &[OsString], library: Library, program: Program, open_window: Option<OpenWindow<'_>>) -> ExitCode {
    match execute(words, library, program, open_window) {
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

fn execute(words: &[OsString], library: Library, program: Program, open_window: Option<OpenWindow<'_>>) -> Result<()> {
    let matches = Program::definition(&program.commands).get_matches_from(words);
    let Arguments { paths, beside, tab, completions, mut inputs } = Arguments::from_arg_matches(&matches)?;
    if let Some(shell) = completions {
        // clap_complete panics if it cannot write, as on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Program::definition(&program.commands), "headscope", &mut script);
        return Ok(std::io::stdout().write_all(&script)?);
    }
    inputs.features.clone_from(&program.features);
    rayon::ThreadPoolBuilder::new().num_threads(inputs.threads.map_or(0, usize::from)).build_global()?;
    for entry in &program.commands {
        if let Some(flags) = matches.subcommand_matches(entry.definition.get_name()) {
            ensure!(paths.is_empty() && inputs.pairs.is_none(), FILES_OF_COMMANDS);
            ensure!(beside.is_none(), "--beside goes after the name of a command that takes it, such as compare");
            ensure!(tab.is_none(), "--tab is for the window, which opens without a command");
            return (entry.run)(flags, inputs, &library);
        }
    }
    // After a path, clap takes a command's name for one more path.
    let is_command = |path: &PathBuf| program.commands.iter().any(|entry| path == entry.definition.get_name());
    ensure!(!paths.iter().any(|path| is_command(path) && !path.exists()), FILES_OF_COMMANDS);
    let open_window = open_window.context("this build has no window: see headscope --help for the commands")?;
    inputs.edits.refuse_patch("the window")?;
    let mut actions = inputs.opening_actions(&paths)?;
    // Without the flag, a workspace keeps its own.
    actions.extend((inputs.edits.ablation != Ablation::Zero).then_some(Action::SetAblation(inputs.edits.ablation)));
    let second = beside.map(|name| ModelSource { device: inputs.device, ..ModelSource::named(&as_typed(&name)) });
    actions.extend(second.map(|second| open_beside(Some(second))));
    actions.extend(tab.map(|name| program.tab_named(&name)).transpose()?.map(Action::ShowTab));
    let session = begin_session(&mut actions, words.len() == 1);
    for start_action in &program.start_actions {
        actions.extend(start_action(&inputs)?);
    }
    let options = Options { mean_corpus: inputs.edits.mean_source(), ..Options::new(library, inputs.features.clone()) };
    open_window(Options { store: inputs.store(), session, tokenize: inputs.tokenize, ..options }, actions)
}

/// After a crash, that window's workspace is opened or, if the user has asked for something else, offered.
/// The first plain start has the tour.
fn begin_session(actions: &mut Vec<Action>, has_no_arguments: bool) -> Option<Arc<Session>> {
    let session = Session::begin(&Session::folder()?).inspect_err(|error| say!("note: {error:#}")).ok()?;
    match session.recover() {
        Some(crashed) if has_no_arguments => *actions = vec![Action::OpenWorkspace(crashed)],
        None if has_no_arguments && session.claim_tour() => actions.push(Action::Tour(Some(TourStep::Heads))),
        crashed => actions.push(Action::OfferRecovered(crashed)),
    }
    Some(Arc::new(session))
}
