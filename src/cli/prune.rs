//! `headscope prune` and `headscope export-model`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::inputs::{Inputs, Opened};
use super::output::{replace, reserve, take_up};
use super::progress::with_lab_and_bar;
use crate::analysis::importance::{Curves, Results, Search, Split, Subject, Sweep, default_counts};
use crate::analysis::pruned;
use crate::control::Uninterrupted;
use crate::corpus::CorpusSource;
use crate::figure::pruning;

#[derive(Args)]
pub(super) struct Flags {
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

#[derive(Args)]
pub(super) struct ExportFlags {
    /// Delete the masked heads' weights. Only Headscope opens such a model
    #[arg(long)]
    remove: bool,
}

pub(super) fn run(opened: &Opened, flags: &Flags, inputs: &Inputs) -> Result<()> {
    ensure!(
        !(flags.same_split && flags.budget.is_some()),
        "a budget must be checked on sentences that the ranking never saw: leave out --same-split"
    );
    let (mut results, folder) = (Results::new(Sweep::new(opened.subject())), inputs.folder.as_ref());
    reserve(folder, flags.budget.map(|_| "budget"), flags.budget.is_none().then_some("curves"))?;
    if let Some(folder) = folder.filter(|_| !inputs.no_cache) {
        take_up(&mut results, folder);
    }
    let subject = results.sweep.subject.clone();
    Curves::check_counts(&subject, &flags.counts)?;
    let open_other = |file: &PathBuf| -> Result<_> {
        let source = CorpusSource { file: Some(file.clone()), references: Vec::new(), ..inputs.corpus_source() };
        let corpus = source.load(&opened.setup.languages())?;
        corpus.report().for_each(|line| say!("{line}"));
        Ok(Sweep::new(Subject { corpus: corpus.into(), ..Subject::clone(&subject) }))
    };
    let mut other = flags.rank_corpus.as_ref().map(open_other).transpose()?;
    let figure = with_lab_and_bar(opened, inputs, |lab, bar| match flags.budget {
        Some(budget) => {
            let show = |best: &Search| bar.suspend(|| say!("Within the budget so far: {}", best.mask));
            let search = Search::run(lab, &subject, other.as_ref().map(|other| &*other.subject), budget, show)?;
            Ok(pruning::search(&subject, results.search.insert(search)))
        }
        None => {
            let split = match &other {
                Some(other) => Split::corpora(&other.subject, &subject)?,
                None => Split::of(&subject, flags.same_split)?,
            };
            let ranked_on = other.as_mut().unwrap_or(&mut results.sweep);
            let ranking = split.rank(lab, ranked_on)?.1;
            let counts = if flags.counts.is_empty() { default_counts(ranking.0.len()) } else { flags.counts.clone() };
            Ok(pruning::curves(
                &subject,
                results.curves.insert(Curves::new(&subject, &split, &ranking, &counts)?.measure(
                    lab,
                    &subject,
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

pub(super) fn export_model(opened: &Opened, flags: &ExportFlags, inputs: &Inputs) -> Result<()> {
    let folder = inputs.out.as_deref().context("name the new model's folder with --out")?;
    let report = pruned::export(&opened.setup, &opened.corpus, &opened.mask, flags.remove, folder, &Uninterrupted)?;
    super::print(serde_json::to_string_pretty(&report)?)
}
