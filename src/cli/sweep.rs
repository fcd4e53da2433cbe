//! `headscope sweep`

use anyhow::{Result, ensure};
use clap::Args;

use super::figures::{GridFlags, replace};
use super::inputs::{Inputs, Opened};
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
    let (mut results, folder) = (Results::new(Sweep::new(opened.subject())), inputs.out.as_deref());
    let subject = results.sweep.subject.clone();
    for pass in &flags.measures {
        pass.ensure_possible(&subject)?;
    }
    if let Some(folder) = folder.filter(|_| !inputs.no_cache && flags.shard.is_none()) {
        results.take_up(folder);
    }
    let rows = flags.shard.map_or_else(|| subject.all_rows(), |shard| shard.rows(&subject));
    with_lab(opened, inputs, |lab| {
        flags.measures.iter().try_for_each(|&pass| results.sweep.extend(lab, pass, &rows, |_| {}))
    })?;

    if let (Some(Shard { number, count }), Some(folder)) = (flags.shard, folder) {
        // Each part is written before the others are looked for, so the last to finish finds them all.
        results.write(folder, &format!("shard-{number}-of-{count}"))?;
        results.take_up(folder).into_iter().for_each(|reason| say!("note: {reason}"));
        if let Some(&pass) = flags.measures.iter().find(|&&pass| !results.sweep.is_finished(pass)) {
            let [done, total] = [results.sweep.done(pass), subject.corpus.pairs.len()].map(grouped);
            say!("Part {number} of {count} is done; {done} of {total} rows are in {}.", folder.display());
            return Ok(());
        }
    }
    folder.into_iter().try_for_each(|folder| results.write(folder, "sweep"))?;
    let findings = Findings { sweep: &results.sweep, summary: &Summary::of(&results.sweep, RESAMPLES) };
    let headline = Column::all().find(|&column| findings.summary.sentences(column) > 0);
    ensure!(headline.is_some(), "none of the sentences of {} could be measured", subject.corpus.name);
    headline.into_iter().for_each(|column| say!("{}", findings.basis(column)));
    let grids = Column::all().map(|column| Measure::blank(column).name);
    let own = grids.chain(["layers", "layer-counts", "gradient-against-ablation"].map(str::to_owned));
    replace(own, &findings.figures(flags.grid.options()), inputs.paper(), folder)
}
