//! `headscope sweep`

use anyhow::{Result, ensure};
use clap::Args;

use super::figures::GridFlags;
use super::inputs::{Inputs, Opened};
use super::output::{replace, reserve, take_up};
use super::progress::with_lab;
use crate::analysis::importance::{Column, Pass, Results, Shard, Summary, Sweep};
use crate::figure::Measure;
use crate::figure::importance::Findings;
use crate::metrics::bootstrap::RESAMPLES;
use crate::wording::grouped;

#[derive(Args)]
pub(super) struct Flags {
    /// What to measure
    #[arg(long, value_enum, value_delimiter = ',', default_value = "translations,roles")]
    measures: Vec<Pass>,
    /// Do only the Kth of N parts, counted from 1. The last part to finish writes the result
    #[arg(long, value_name = "K/N", requires = "out")]
    shard: Option<Shard>,
    #[command(flatten)]
    grid: GridFlags,
}

pub(super) fn run(opened: &Opened, flags: &Flags, inputs: &Inputs) -> Result<()> {
    let (mut results, folder) = (Results::new(Sweep::new(opened.subject())), inputs.folder.as_ref());
    let subject = results.sweep.subject.clone();
    for pass in &flags.measures {
        pass.ensure_possible(&subject)?;
    }
    if let Some(folder) = folder.filter(|_| !inputs.no_cache && flags.shard.is_none()) {
        take_up(&mut results, folder);
    }
    let will_have = |pass| flags.measures.contains(&pass) || results.sweep.is_finished(pass);
    reserve(folder, ["heads"], figure_names(will_have))?;
    let rows = flags.shard.map_or_else(|| subject.all_rows(), |shard| shard.rows(&subject));
    with_lab(opened, inputs, |lab| {
        flags.measures.iter().try_for_each(|&pass| results.sweep.extend(lab, pass, &rows, |_| {}))
    })?;

    if let (Some(Shard { number, count }), Some(folder)) = (flags.shard, folder) {
        // Each part is written before the others are looked for, so the last to finish finds them all.
        results.write(folder.path(), &format!("shard-{number}-of-{count}"))?;
        for file in take_up(&mut results, folder) {
            say!("note: {file} is of another model, device, corpus, mask or decoding, and is not used");
        }
        if let Some(&pass) = flags.measures.iter().find(|&&pass| !results.sweep.is_finished(pass)) {
            let [done, total] = [results.sweep.done(pass), subject.corpus.pairs.len()].map(grouped);
            say!("Part {number} of {count} is done; {done} of {total} rows are in {}.", folder.path().display());
            return Ok(());
        }
    }
    folder.into_iter().try_for_each(|folder| results.write(folder.path(), "sweep"))?;
    let findings = Findings { sweep: &results.sweep, summary: &Summary::of(&results.sweep, RESAMPLES) };
    let headline = Column::all().find(|&column| findings.summary.sentences(column) > 0);
    ensure!(headline.is_some(), "none of the sentences of {} could be measured", subject.corpus.name);
    headline.into_iter().for_each(|column| say!("{}", findings.basis(column)));
    replace(figure_names(|_| true), &findings.figures(flags.grid.options()), inputs.paper(), folder)
}

/// The figures of a sweep that has these passes.
fn figure_names(has: impl Fn(Pass) -> bool) -> Vec<String> {
    let grids = Column::all().filter(|column| has(column.pass()));
    let mut names: Vec<_> = grids.map(|column| Measure::blank(column).name).collect();
    if has(Pass::Translations) {
        names.extend(["layers", "layer-counts"].map(str::to_owned));
        names.extend(has(Pass::Gradient).then(|| "gradient-against-ablation".to_owned()));
    }
    names
}
