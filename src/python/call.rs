//! Runs a command for Python. It works on other threads, while the calling one waits without the interpreter's lock,
//! passes on messages and progress, and listens for Ctrl-C.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{ArgMatches, FromArgMatches};
use indicatif::{ProgressBar, ProgressDrawTarget, WeakProgressBar};
use pyo3::prelude::*;

use super::errors::{self, Error};
use super::threads::Threads;
use super::{PROGRAM, library, values};
use crate::cli::console::{Audience, Console, Printed, Product};
use crate::cli::inputs::Inputs;
use crate::cli::{CommandEntry, Program};
use crate::common::control::{Cancelled, Control};
use crate::common::say;
use crate::engine::decode::Setup;

/// How soon Ctrl-C is noticed, and how often a bar moves.
const TICK: Duration = Duration::from_millis(50);

/// A model in memory.
#[pyclass(frozen, module = "headscope._native")]
pub struct Loaded(Setup);

#[pymethods]
impl Loaded {
    #[getter]
    fn heads(&self) -> Vec<String> {
        self.0.model.layout().heads().map(|head| head.to_string()).collect()
    }
}

/// Opens the model that these shared flags name.
#[pyfunction]
pub fn load(flags: Vec<OsString>, watcher: &Bound<'_, PyAny>) -> PyResult<Loaded> {
    let inputs = shared_flags(&parse(None, flags)?)?;
    let caller = Arc::<Caller>::default();
    caller.wait_for(inputs, watcher, |inputs| inputs.load(&library())).map(Loaded)
}

/// Returns all that the command has printed and made, as [`values::of_printed`] and [`values::of_product`] give it.
#[pyfunction]
#[pyo3(signature = (command, flags, *, model, corpus, keeps_products, watcher))]
pub fn run<'py>(
    command: &str,
    flags: Vec<OsString>,
    model: Option<&Loaded>,
    corpus: Option<&str>,
    keeps_products: bool,
    watcher: &Bound<'py, PyAny>,
) -> PyResult<Vec<values::Item<'py>>> {
    let entry = PROGRAM.commands.iter().find(|entry| entry.definition.get_name() == command);
    let entry = entry.ok_or_else(|| Error::new_err(format!("there is no command {command}")))?;
    let mut matches = parse(Some(entry), flags)?;
    let mut inputs = shared_flags(&matches)?;
    inputs.features.clone_from(&PROGRAM.features);
    inputs.loaded = model.map(|Loaded(setup)| setup.clone());
    inputs.pasted = corpus.map(Arc::from);
    let own_flags = matches.remove_subcommand().map(|(_, flags)| flags).unwrap_or_default();
    let paper = inputs.paper();

    let caller = Arc::new(Caller { keeps_products, ..Caller::default() });
    caller.wait_for(inputs, watcher, move |inputs| (entry.run)(&own_flags, inputs, &library()))?;
    let Collected { printed, products, .. } = std::mem::take(&mut *caller.collected());
    let py = watcher.py();
    let printed = printed.into_iter().map(|printed| values::of_printed(py, printed));
    printed.chain(products.into_iter().map(|product| values::of_product(py, product, paper))).collect()
}

/// Only the one command is defined, which saves most of the time that parsing takes.
fn parse(command: Option<&CommandEntry>, flags: Vec<OsString>) -> PyResult<ArgMatches> {
    let name = command.map(|entry| entry.definition.get_name().into());
    let definition = Program::definition(command).no_binary_name(true);
    definition.try_get_matches_from(name.into_iter().chain(flags)).map_err(errors::of_flags)
}

fn shared_flags(matches: &ArgMatches) -> PyResult<Inputs> {
    Inputs::from_arg_matches(matches).map_err(errors::of_flags)
}

#[derive(Default)]
struct Caller {
    keeps_products: bool,
    is_interrupted: AtomicBool,
    collected: Mutex<Collected>,
}

#[derive(Default)]
struct Collected {
    printed: Vec<Printed>,
    products: Vec<Product>,
    /// Those that Python has not been told yet.
    messages: Vec<String>,
    bars: Vec<WeakProgressBar>,
}

impl Control for Caller {
    fn proceed(&self) -> Result<()> {
        ensure!(!self.is_interrupted.load(Ordering::Relaxed), Cancelled);
        Ok(())
    }
}

impl Audience for Caller {
    fn print(&self, printed: Printed) -> Result<()> {
        self.collected().printed.push(printed);
        Ok(())
    }

    fn keeps_products(&self) -> bool {
        self.keeps_products
    }

    fn keep(&self, product: Product) {
        self.collected().products.push(product);
    }

    fn watch(&self, bar: &ProgressBar) {
        bar.set_draw_target(ProgressDrawTarget::hidden());
        self.collected().bars.push(bar.downgrade());
    }
}

impl Caller {
    fn collected(&self) -> MutexGuard<'_, Collected> {
        self.collected.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After Ctrl-C it waits for the work to stop, so that nothing is written later. A second one ends the wait.
    fn wait_for<T: Send + 'static>(
        self: &Arc<Self>,
        mut inputs: Inputs,
        watcher: &Bound<'_, PyAny>,
        work: impl FnOnce(Inputs) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let py = watcher.py();
        let threads = Threads::take(inputs.threads.map_or(0, usize::from)).map_err(errors::of_work)?;
        inputs.console = Console(self.clone());
        let (sender, mut receiver) = mpsc::channel();
        let caller = Arc::downgrade(self);
        threads.spawn(move || {
            say::redirect(move |message| {
                if let Some(caller) = caller.upgrade() {
                    caller.collected().messages.push(message);
                }
            });
            drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(inputs)))));
        });

        let mut interruption = None;
        loop {
            let receiver = &mut receiver;
            let outcome = py.detach(move || receiver.recv_timeout(TICK));
            let is_running = matches!(outcome, Err(RecvTimeoutError::Timeout));
            if let Err(error) = self.tell(watcher, is_running).and_then(|()| py.check_signals()) {
                self.is_interrupted.store(true, Ordering::Relaxed);
                if let Some(first) = interruption.replace(error) {
                    return Err(first);
                }
            }
            if let Ok(outcome) = outcome {
                threads.give_back();
                let outcome = outcome.unwrap_or_else(|panic| resume_unwind(panic));
                return interruption.map_or_else(|| outcome.map_err(errors::of_work), Err);
            }
        }
    }

    fn tell(&self, watcher: &Bound<'_, PyAny>, is_running: bool) -> PyResult<()> {
        let messages = std::mem::take(&mut self.collected().messages);
        for message in messages {
            watcher.call_method1("say", (message,))?;
        }
        if !is_running {
            return Ok(());
        }
        let newest = self.collected().bars.iter().rev().find_map(WeakProgressBar::upgrade);
        // A command holds its bar's lock while it prints, which may take long.
        let progress = watcher.py().detach(|| newest.map(|bar| (bar.prefix(), bar.position(), bar.length())));
        progress.map_or(Ok(()), |progress| watcher.call_method1("show_progress", progress).map(drop))
    }
}
