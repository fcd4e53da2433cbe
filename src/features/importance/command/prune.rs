//! `headscope prune`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

use super::{deliver_results, earlier_results};
use crate::cli::Subcommand;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::reserve;
use crate::cli::progress::with_context_and_bar;
use crate::data::corpus::CorpusSource;
use crate::engine::checkpoint::Library;
use crate::features::importance::figures::pruning;
use crate::features::importance::{CurvesRequest, Purpose, RankCorpus, RankedOn, SearchRequest, Update};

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
    let folder = inputs.folder.as_ref();
    let basis = opened.basis();
    let mut results = earlier_results(&basis, inputs);
    // A search is marked on the curves that the folder already has.
    let draws_curves = flags.budget.is_none() || results.curves.is_some();
    reserve(folder, flags.budget.map(|_| "budget"), draws_curves.then_some("curves"))?;
    let CorpusSource { columns, limit, .. } = inputs.corpus_source();
    let ranked_on = match flags.rank_corpus.clone() {
        Some(file) => RankedOn::Corpus(RankCorpus { file, columns, limit }),
        None => RankedOn::one_corpus(flags.same_split),
    };
    with_context_and_bar(opened, inputs, |context, bar| {
        let tell = |update: Update<'_>| match update {
            Update::ReadRankCorpus(corpus) => bar.suspend(|| corpus.report().for_each(|line| say!("{line}"))),
            Update::Measured(results) if let (Some(best), Some(_)) = (&results.search, flags.budget) => {
                bar.suspend(|| say!("Within the budget so far: {}", best.mask));
            }
            _ => {}
        };
        let purpose = Purpose::Pruning;
        let counts = flags.counts.clone();
        match flags.budget {
            Some(budget) => SearchRequest { basis, ranked_on, budget }.run(context, &mut results, tell),
            None => CurvesRequest { basis, purpose, ranked_on, counts }.run(context, &mut results, tell),
        }
    })?;

    deliver_results(&results, "prune", inputs)?;
    let experiment = &results.sweep.experiment;
    let search = results.search.as_ref().filter(|_| flags.budget.is_some());
    let search = search.map(|search| pruning::search(experiment, search));
    let figures = Vec::from_iter(search.into_iter().chain(pruning::curves_of(&results)));
    say!("{}", figures.first().expect("the request has run").note);
    let stale = [results.curves.is_none().then_some("curves"), results.search.is_none().then_some("budget")];
    inputs.output().replace(stale.into_iter().flatten(), figures)
}
