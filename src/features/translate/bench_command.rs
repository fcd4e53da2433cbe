//! `headscope bench`: times what the window does, through the same workspace and jobs.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use clap::Parser;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::bench_explain;
use crate::analysis::batch::translate_all;
use crate::analysis::means;
use crate::app::{Action, MaskAction, MeansWait, ModelSource, Options, State, Workspace};
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, progress};
use crate::common::control::Uninterrupted;
use crate::data::metrics::quantile;
use crate::engine::checkpoint::Library;
use crate::engine::heads::{Ablation, HeadId, HeadMask, MeansOrigin};
use crate::engine::kernels::instruction_set;

const SENTENCES: usize = 21;
const CLICKS_PER_SENTENCE: usize = 5;

#[derive(Serialize)]
struct Report {
    cold_ms: f64,
    click_ms: f64,
    click_p95_ms: f64,
    pass_s: f64,
    device: &'static str,
    simd: &'static str,
    threads: usize,
    clicks: Vec<Click>,
}

#[derive(Serialize)]
struct Click {
    row: usize,
    head: HeadId,
    translation: String,
    ms: f64,
}

/// Time a first translation, a click and a pass over the corpus
#[derive(Parser)]
#[command(name = "bench")]
pub struct Flags {
    /// Time ALTI+ and a click in the Explain tab instead
    #[arg(long)]
    explain: bool,
}

impl Subcommand for Flags {
    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        run(inputs, library, self.explain)
    }
}

fn run(inputs: &Inputs, library: &Library, explains: bool) -> Result<()> {
    let options = Options::new(library.clone(), inputs.features.clone());
    // Without working ahead, a workspace only translates.
    let mut workspace = Workspace::new(Options { works_ahead: explains, store: inputs.store(), ..options }, || {});
    workspace.dispatch(Action::OpenModel(ModelSource { mask: HeadMask::default(), ..inputs.model_source()? }));
    workspace.wait_until_idle();
    let setup = workspace.state().setup().with_context(|| failure(workspace.state()))?;
    if setup.model.is_language_model() {
        inputs.model_source()?.ensure_languages_chosen(&setup.model)?;
    }
    let Opened { setup, corpus, mask, ablation, .. } = inputs.complete(setup.clone())?;
    if let Some(means) = ablation.means() {
        switch_to_means(&mut workspace, &means.origin)?;
    }

    if explains {
        let sources = corpus.pairs.iter().map(|pair| pair.source.as_str()).filter(|source| !source.is_empty());
        let report = bench_explain::measure(&mut workspace, &setup, &Vec::from_iter(sources.take(SENTENCES)), &mask)?;
        return inputs.console.print_report(&report);
    }

    let heads: Vec<_> = setup.model.layout().heads().collect();
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let (mut firsts, mut clicks) = (Vec::new(), Vec::new());
    let bar = progress::bar(&inputs.console, "Clicking", SENTENCES.min(corpus.pairs.len()));
    for (row, pair) in corpus.pairs.iter().enumerate().filter(|(_, pair)| !pair.source.is_empty()).take(SENTENCES) {
        // Clearing the source leaves no draft for the first translation.
        workspace.dispatch(Action::EditSource(String::new()));
        firsts.push(time(&mut workspace, Action::EditSource(pair.source.clone()))?.0);
        for &head in heads.choose_multiple(&mut random, CLICKS_PER_SENTENCE) {
            let (ms, translation) = time(&mut workspace, Action::Mask(MaskAction::Toggle(vec![head])))?;
            clicks.push(Click { row, head, translation, ms });
            time(&mut workspace, Action::Mask(MaskAction::Undo))?;
        }
        bar.inc(1);
    }
    drop(bar);

    let started = Instant::now();
    let sentences: Vec<_> = corpus.pairs.iter().map(|pair| (pair.source.as_str(), &[][..])).collect();
    let outcomes = translate_all(&setup, &sentences, &mask, &Uninterrupted)?;
    outcomes.iter().flatten().for_each(|tokens| drop(std::hint::black_box(setup.model.tokenizer.decode(tokens))));
    let pass_s = started.elapsed().as_secs_f64();

    let click_times: Vec<_> = clicks.iter().map(|click| click.ms).collect();
    let report = Report {
        cold_ms: quantile(&firsts, 0.5),
        click_ms: quantile(&click_times, 0.5),
        click_p95_ms: quantile(&click_times, 0.95),
        pass_s,
        device: setup.model.backend.name(),
        simd: instruction_set(),
        threads: rayon::current_num_threads(),
        clicks,
    };
    inputs.console.print_report(&report)
}

/// The workspace has no corpus open, so it is told where the command's means came from.
fn switch_to_means(workspace: &mut Workspace, origin: &MeansOrigin) -> Result<()> {
    let file = origin.file.as_deref().context("bench reads the corpus of its means from a file")?;
    let source = means::source_named(file, origin.column, origin.limit);
    workspace.dispatch(Action::new(|state| state.mean_corpus = Some(source)));
    workspace.dispatch(Action::SetAblation(Ablation::Mean));
    workspace.wait_until_idle();
    match workspace.state().means_wait() {
        Some(MeansWait::Impossible(cause)) => bail!("there are no means: {cause}"),
        _ => Ok(()),
    }
}

/// Milliseconds from an action to its finished text, and that text.
fn time(workspace: &mut Workspace, action: Action) -> Result<(f64, String)> {
    let started = Instant::now();
    workspace.dispatch(action);
    workspace.wait_until(|state| state.answer().is_some());
    let ms = 1000.0 * started.elapsed().as_secs_f64();
    workspace.wait_until_idle();
    match workspace.state().answer() {
        Some(answer) => Ok((ms, answer.translation.text.clone())),
        None => bail!(failure(workspace.state())),
    }
}

fn failure(state: &State) -> String {
    state
        .notice
        .as_ref()
        .map(|notice| notice.text.as_str())
        .or(state.refusal())
        .unwrap_or("nothing was translated")
        .to_owned()
}
