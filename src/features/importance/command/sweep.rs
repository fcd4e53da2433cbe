//! `headscope sweep`

use anyhow::{Result, bail};
use clap::Parser;

use super::{earlier_results, take_up};
use crate::analysis::figures::Measure;
use crate::cli::Subcommand;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{replace, reserve};
use crate::cli::progress::with_context;
use crate::common::wording::grouped;
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::checkpoint::Library;
use crate::features::importance::figures::Findings;
use crate::features::importance::{Column, Pass, Results, Shard, Summary, Sweep, SweepRequest};

/// Measure each head's importance over the corpus
#[derive(Parser)]
#[command(name = "sweep")]
pub struct Flags {
    /// What to measure
    #[arg(long, value_enum, value_delimiter = ',', default_value = "translations,roles")]
    measures: Vec<Pass>,
    /// Do only the Kth of N parts, counted from 1. The last part to finish writes the result
    #[arg(long, value_name = "K/N", requires = "out")]
    shard: Option<Shard>,
    #[command(flatten)]
    grid: GridFlags,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open_to_score(library)?.run(|opened| run(opened, self, inputs))
    }
}

fn run(opened: &Opened, flags: &Flags, inputs: &Inputs) -> Result<()> {
    let request = SweepRequest { basis: opened.basis(), passes: flags.measures.clone(), shard: flags.shard };
    let folder = inputs.folder.as_ref();
    let experiment = request.basis.experiment();
    for pass in &request.passes {
        pass.ensure_possible(&experiment)?;
    }
    // A part's file holds its own rows only.
    let mut results = match flags.shard {
        Some(_) => Results::new(Sweep::new(experiment.clone())),
        None => earlier_results(&request.basis, inputs),
    };
    let will_run = |pass| flags.measures.contains(&pass) || results.sweep.is_finished(pass);
    let will_have = |column: Column| column.is_in(experiment.run.layout) && will_run(column.pass());
    reserve(folder, ["heads"], figure_names(will_have))?;
    with_context(opened, inputs, |context| request.run(context, &mut results.sweep, |_| {}))?;

    if let (Some(Shard { number, count }), Some(folder)) = (flags.shard, folder) {
        // Each part is written before the others are looked for, so the last to finish finds them all.
        results.write(folder.path(), &format!("shard-{number}-of-{count}"))?;
        for file in take_up(&mut results, folder) {
            say!("note: {file} is of another model, device, corpus, mask or decoding, and is not used");
        }
        if let Some(&pass) = flags.measures.iter().find(|&&pass| !results.sweep.is_finished(pass)) {
            let [done, total] = [results.sweep.done(pass), experiment.corpus.pairs.len()].map(grouped);
            say!("Part {number} of {count} is done; {done} of {total} rows are in {}.", folder.path().display());
            return Ok(());
        }
    }
    if let Some(folder) = folder {
        results.write(folder.path(), "sweep")?;
    }
    let findings = Findings { sweep: &results.sweep, summary: &Summary::of(&results.sweep, RESAMPLES) };
    let Some(headline) = findings.summary.columns().next() else {
        bail!("none of the sentences of {} could be measured", experiment.corpus.name)
    };
    say!("{}", findings.basis(headline));
    replace(figure_names(|_| true), &findings.figures(flags.grid.options()), inputs.paper(), folder)
}

/// The figures of a sweep that has these columns.
fn figure_names(has: impl Fn(Column) -> bool) -> Vec<String> {
    let grids = Column::all().filter(|&column| has(column));
    let mut names: Vec<_> = grids.map(|column| Measure::blank(column).name).collect();
    if has(Column::Bleu) {
        names.extend(["layers", "layer-counts"].map(str::to_owned));
        names.extend(has(Column::Gradient).then(|| "gradient-against-ablation".to_owned()));
    }
    names
}
