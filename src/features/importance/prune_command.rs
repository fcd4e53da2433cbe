//! `headscope prune`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use super::sweep_command::take_up;
use crate::analysis::experiment::Experiment;
use crate::cli::Subcommand;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{replace, reserve};
use crate::cli::progress::with_context_and_bar;
use crate::data::corpus::CorpusSource;
use crate::engine::checkpoint::Library;
use crate::features::importance::pruning_figures as pruning;
use crate::features::importance::{Curves, Results, Search, Split, Sweep, default_counts};

/// Score the corpus as more and more heads are masked
#[derive(Parser)]
#[command(name = "prune")]
pub struct Flags {
    /// Rank heads on this table of sources and references, and score on --corpus [default: rank on one part of --corpus, score on the rest]
    #[arg(long, value_name = "FILE", conflicts_with = "same_split")]
    pub rank_corpus: Option<PathBuf>,
    /// Rank and score on the same sentences, as Zhou et al. do. For the curves only
    #[arg(long)]
    same_split: bool,
    /// How many heads to mask at each point of the curves [default: 0,5,...,50, then wider steps]
    #[arg(long, value_delimiter = ',', value_name = "N,N")]
    counts: Vec<usize>,
    /// In place of the curves, search for the largest mask that costs at most this much BLEU on new text
    #[arg(long, value_name = "BLEU", conflicts_with = "counts", value_parser = budget)]
    budget: Option<f64>,
}

fn budget(text: &str) -> Result<f64> {
    text.parse().ok().filter(|budget| (0.0..=100.0).contains(budget)).context("it must be from 0 to 100")
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn own_inputs(&self) -> Vec<PathBuf> {
        self.rank_corpus.iter().cloned().collect()
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open_to_score(library)?.run(|opened| run(opened, self, inputs))
    }
}

fn run(opened: &Opened, flags: &Flags, inputs: &Inputs) -> Result<()> {
    ensure!(
        !(flags.same_split && flags.budget.is_some()),
        "a budget must be checked on sentences that the ranking never saw: leave out --same-split"
    );
    let (mut results, folder) = (Results::new(Sweep::new(opened.experiment())), inputs.folder.as_ref());
    reserve(folder, flags.budget.map(|_| "budget"), flags.budget.is_none().then_some("curves"))?;
    if let Some(folder) = folder.filter(|_| !inputs.no_cache) {
        take_up(&mut results, folder);
    }
    let experiment = results.sweep.experiment.clone();
    Curves::check_counts(&experiment, &flags.counts)?;
    let open_other = |file: &PathBuf| -> Result<_> {
        let source = CorpusSource { file: Some(file.clone()), references: Vec::new(), ..inputs.corpus_source() };
        let corpus = source.load(&opened.setup.languages())?;
        corpus.report().for_each(|line| say!("{line}"));
        Ok(Sweep::new(Experiment { corpus: corpus.into(), ..Experiment::clone(&experiment) }))
    };
    let mut other = flags.rank_corpus.as_ref().map(open_other).transpose()?;
    let figure = with_context_and_bar(opened, inputs, |context, bar| match flags.budget {
        Some(budget) => {
            let show = |best: &Search| bar.suspend(|| say!("Within the budget so far: {}", best.mask));
            let search =
                Search::run(context, &experiment, other.as_ref().map(|other| &*other.experiment), budget, show)?;
            Ok(pruning::search(&experiment, results.search.insert(search)))
        }
        None => {
            let split = match &other {
                Some(other) => Split::corpora(&other.experiment, &experiment)?,
                None => Split::of(&experiment, flags.same_split)?,
            };
            let ranked_on = other.as_mut().unwrap_or(&mut results.sweep);
            let ranking = split.rank(context, ranked_on)?.1;
            let counts = if flags.counts.is_empty() { default_counts(ranking.0.len()) } else { flags.counts.clone() };
            Ok(pruning::curves(
                &experiment,
                results.curves.insert(Curves::new(&experiment, &split, &ranking, &counts)?.measure(
                    context,
                    &experiment,
                    &split,
                    false,
                    |_| {},
                )?),
            ))
        }
    })?;
    folder.into_iter().try_for_each(|folder| results.write(folder.path(), "prune"))?;
    say!("{}", figure.note);
    let is_stale = |name: &&str| if *name == "curves" { results.curves.is_none() } else { results.search.is_none() };
    replace(["curves", "budget"].into_iter().filter(is_stale), &[figure], inputs.paper(), folder)
}
