//! `headscope sweep`

use std::num::NonZeroUsize;

use anyhow::{Result, bail, ensure};
use clap::Parser;

use super::{deliver_results, earlier_results, take_up};
use crate::cli::Subcommand;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::reserve;
use crate::cli::progress::with_context;
use crate::common::output::OutputFolder;
use crate::common::wording::grouped;
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::checkpoint::Library;
use crate::features::importance::figures::{Findings, Rankings, grid_name};
use crate::features::importance::{Column, Pass, Results, Shard, Shortlist, Summary, Sweep, SweepRequest};

/// Measure each head's importance over the corpus
#[derive(Parser)]
#[command(name = "sweep")]
pub struct Flags {
    /// What to measure
    #[arg(long, value_enum, value_delimiter = ',', default_value = "translations,roles")]
    measures: Vec<Pass>,
    /// Find the K heads whose masking costs most BLEU, dropping the unlikely ones as the sentences go by
    #[arg(long, value_name = "K", conflicts_with_all = ["shard", "against_zeroing"])]
    top: Option<NonZeroUsize>,
    /// Do only the Kth of N parts, counted from 1. The last part to finish writes the result
    #[arg(long, value_name = "K/N", requires = "out")]
    shard: Option<Shard>,
    /// With --ablation mean, also sweep by zeroing, and draw the one ranking against the other
    #[arg(long)]
    against_zeroing: bool,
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
    let top = flags.top.map(NonZeroUsize::get);
    let request = SweepRequest { basis: opened.basis(), passes: flags.measures.clone(), top, shard: flags.shard };
    let folder = inputs.folder.as_ref();
    let experiment = request.basis.experiment();
    for pass in &request.passes {
        pass.ensure_possible(&experiment)?;
    }
    if top.is_some() {
        ensure!(request.passes.contains(&Pass::Translations), "--top needs translations among the --measures");
        Shortlist::ensure_possible(&experiment)?;
    }
    if flags.against_zeroing {
        ensure!(!experiment.ablation.is_zero(), "--against-zeroing needs --ablation mean");
        let can_rank = Rankings::COLUMNS.iter().any(|column| request.passes.contains(&column.pass()));
        ensure!(can_rank, "--against-zeroing needs translations or loss among the --measures");
    }
    let mut main = Run::taking_up(request, "sweep", inputs);
    let mut zeroing = flags.against_zeroing.then(|| Run::taking_up(main.request.by_zeroing(), "zeroing", inputs));
    let will_run = |pass| flags.measures.contains(&pass) || main.results.sweep.is_final(pass);
    let will_have = |column: Column| column.is_in(experiment.run.layout) && will_run(column.pass());
    reserve(folder, ["heads"], figure_names(will_have, flags.against_zeroing))?;

    // The main run is written last, since the window opens the newest results of a folder.
    let mut runs = Vec::from_iter(zeroing.iter_mut().chain([&mut main]));
    for Run { request, results, .. } in &mut runs {
        with_context(opened, inputs, |context| request.run(context, &mut results.sweep, |_| {}))?;
    }
    if let Some((shard, folder)) = flags.shard.zip(folder)
        && !join_shards(&mut runs, shard, folder)?
    {
        return Ok(());
    }
    runs.iter().try_for_each(|run| deliver_results(&run.results, run.file_name, inputs))?;

    let findings = Findings { sweep: &main.results.sweep, summary: &Summary::of(&main.results.sweep, RESAMPLES) };
    let Some(headline) = findings.summary.columns().next() else {
        bail!("none of the sentences of {} could be measured", experiment.corpus.name)
    };
    say!("{}", findings.basis(headline));
    if let Some(line) = top.and_then(|top| findings.most_important(top)) {
        say!("{line}");
    }
    let mut figures = findings.figures(flags.grid.options());
    if let Some(Run { results: Results { sweep, .. }, .. }) = &zeroing {
        let by_zeroing = Findings { sweep, summary: &Summary::of(sweep, RESAMPLES) };
        let compared = Rankings { by_zeroing, by_means: findings }.figures();
        compared.iter().for_each(|figure| say!("{}. {}", figure.title, figure.note));
        // The first figure's table is the one that is printed.
        figures.splice(..0, compared);
    }
    inputs.output().replace(figure_names(|_| true, true), figures)
}

/// A sweep under one ablation.
struct Run {
    request: SweepRequest,
    results: Results,
    file_name: &'static str,
}

impl Run {
    fn taking_up(request: SweepRequest, file_name: &'static str, inputs: &Inputs) -> Self {
        // A part's file holds its own rows only.
        let results = match request.shard {
            Some(_) => Results::new(Sweep::new(request.basis.experiment())),
            None => earlier_results(&request.basis, inputs),
        };
        Self { request, results, file_name }
    }
}

/// Writes this part of each run, and takes in the other parts. Returns whether all are there.
fn join_shards(runs: &mut [&mut Run], Shard { number, count }: Shard, folder: &OutputFolder) -> Result<bool> {
    // Each part is written before the others are looked for, so the last to finish finds them all.
    for Run { request, results, .. } in runs.iter() {
        // Parts under both ablations may share a folder.
        let ending = if request.basis.ablation.is_zero() { "" } else { "-mean" };
        results.write(folder.path(), &format!("shard-{number}-of-{count}{ending}"))?;
    }
    let unused_by_run = Vec::from_iter(runs.iter_mut().map(|run| take_up(&mut run.results, folder)));
    for file in unused_by_run[0].iter().filter(|file| unused_by_run.iter().all(|unused| unused.contains(file))) {
        say!("note: {file} is of another model, device, corpus, mask, ablation or decoding, and is not used");
    }
    for Run { request, results: Results { sweep, .. }, .. } in runs.iter() {
        if let Some(&pass) = request.passes.iter().find(|&&pass| !sweep.is_finished(pass)) {
            let [done, total] = [sweep.done(pass), sweep.experiment.corpus.pairs.len()].map(grouped);
            say!("Part {number} of {count} is done; {done} of {total} rows are in {}.", folder.path().display());
            return Ok(false);
        }
    }
    Ok(true)
}

/// The figures of a sweep that has these columns.
fn figure_names(has: impl Fn(Column) -> bool, is_against_zeroing: bool) -> Vec<String> {
    let grids = Column::all().filter(|&column| has(column));
    let mut names: Vec<_> = grids.map(grid_name).collect();
    if has(Column::Bleu) {
        names.extend(["layers", "layer-counts"].map(str::to_owned));
        names.extend(has(Column::Gradient).then(|| "gradient-against-ablation".to_owned()));
    }
    let compared = Rankings::COLUMNS.into_iter().filter(|&column| is_against_zeroing && has(column));
    names.extend(compared.map(Rankings::figure_name));
    names
}
