//! `headscope contrast`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};

use super::{
    AccuracyRequest, Analysis, ByRow, Fewest, FewestRequest, FirstLook, HeadFindings, HeadSweep, HeadValue,
    HeadsRequest, PairsBasis, Positions, PositionsRequest, Preferences, results,
};
use crate::analysis::basis::Basis;
use crate::analysis::run_context::RunContext;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::reserve;
use crate::cli::progress::with_context;
use crate::cli::{Subcommand, UsedEdits};
use crate::common::by_address::ByAddress;
use crate::common::wording::{counted, grouped};
use crate::data::contrastive::ContrastiveSet;
use crate::data::corpus::{Corpus, CorpusSource, Pair};
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::checkpoint::Library;
use crate::engine::heads::HeadId;
use crate::features::importance::Shard;
use crate::plot::Figure;

/// So many rows that are left out are named, and the rest counted.
const MOST_NAMED: usize = 50;

/// Score minimal pairs, and find the heads that decide them
///
/// --corpus is the set, with the columns source, correct, wrong (one or more), and perhaps counterfactual and category.
/// Without it, the bundled set for the model's languages is used.
#[derive(Parser)]
#[command(name = "contrast")]
pub struct Flags {
    /// What to measure. Without --out, the first one's table is printed
    #[arg(long, value_enum, value_delimiter = ',', default_value = "heads,accuracy")]
    measures: Vec<Analysis>,
    /// Do only the Kth of N parts of the heads, counted from 1. The last part to finish writes the result
    #[arg(long, value_name = "K/N", requires = "out")]
    shard: Option<Shard>,
    #[command(flatten)]
    positions: PositionsFlags,
    #[command(flatten)]
    fewest: FewestFlags,
    #[command(flatten)]
    grid: GridFlags,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For --measures positions")]
struct PositionsFlags {
    /// The head to patch
    #[arg(long)]
    head: Option<HeadId>,
    /// Only this pair, counted from 1 as in contrast-rows.csv [default: all, summed by part and by word]
    #[arg(long, value_name = "N")]
    pair: Option<NonZeroUsize>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For --measures fewest")]
struct FewestFlags {
    /// The pairs count as flipped when the accuracy is at most this [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    flip_to: Option<f64>,
    /// The corpus on which to measure the cost in BLEU [default: the demo corpus]
    #[arg(long, value_name = "FILE")]
    bleu_corpus: Option<PathBuf>,
    /// As --reference, for that corpus
    #[arg(long, value_name = "FILE")]
    bleu_reference: Vec<PathBuf>,
    /// As --columns, for that corpus
    #[arg(long, value_delimiter = ',', value_name = "1,2")]
    bleu_columns: Vec<usize>,
    /// As --limit, for that corpus
    #[arg(long, value_name = "N")]
    bleu_limit: Option<NonZeroUsize>,
    /// Do not measure the cost
    #[arg(long, conflicts_with_all = ["bleu_corpus", "bleu_reference", "bleu_columns", "bleu_limit"])]
    no_bleu: bool,
}

fn percentage(text: &str) -> Result<f64> {
    text.parse().ok().filter(|percent| (0.0..100.0).contains(percent)).context("it must be at least 0 and below 100")
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;
    const TAKES_PATCH: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        let tries_heads = |analysis| matches!(analysis, &Analysis::Heads | &Analysis::Estimate | &Analysis::Fewest);
        UsedEdits::trying_heads_if(self.measures.iter().any(tries_heads))
    }

    fn own_inputs(&self) -> Vec<PathBuf> {
        self.fewest.bleu_corpus.iter().chain(&self.fewest.bleu_reference).cloned().collect()
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        self.check(inputs)?;
        for &analysis in &self.measures {
            let (tables, figures) = file_names(analysis);
            reserve(inputs.folder.as_ref(), tables, figures)?;
        }
        let (opened, set) = open(inputs, library)?;
        opened.run(|opened| {
            let (setup, mask) = (opened.setup.clone(), opened.mask.clone());
            let basis = PairsBasis { setup, mask, set: set.clone(), source: Some(inputs.corpus_source()) };
            Run { flags: self, inputs, opened, basis, said: Vec::new() }.all()
        })
    }
}

impl Flags {
    /// Refuses a flag that nothing would read.
    fn check(&self, inputs: &Inputs) -> Result<()> {
        let has = |analysis| self.measures.contains(&analysis);
        ensure!(
            inputs.sentence.is_none(),
            "contrast reads pairs from --corpus, and --sentence has no wrong translation"
        );
        ensure!(
            has(Analysis::Positions) || self.positions == PositionsFlags::default(),
            "--head and --pair are for --measures positions"
        );
        ensure!(!has(Analysis::Positions) || self.positions.head.is_some(), "name the head to patch with --head");
        ensure!(
            has(Analysis::Fewest) || self.fewest == FewestFlags::default(),
            "--flip-to, --no-bleu and the --bleu flags are for --measures fewest"
        );
        ensure!(has(Analysis::Heads) || self.shard.is_none(), "--shard is for --measures heads");
        Ok(())
    }
}

/// The tables, and then the figures, that an analysis may write.
fn file_names(analysis: Analysis) -> (Vec<&'static str>, Vec<&'static str>) {
    match analysis {
        Analysis::Heads => (vec![HeadFindings::TABLE], HeadValue::ALL.map(HeadValue::figure_name).into()),
        Analysis::Accuracy => (vec![Preferences::TABLE], vec![Preferences::CHART]),
        Analysis::Estimate => (Vec::new(), vec![FirstLook::GRID]),
        Analysis::Positions => (vec![Positions::TABLE], Positions::CHARTS.into()),
        Analysis::Fewest => (vec![Fewest::TABLE], vec![Fewest::CHART]),
    }
}

/// The set's sources stand for the corpus, from which the means come unless another is named.
fn open(inputs: &Inputs, library: &Library) -> Result<(Opened, ByAddress<ContrastiveSet>)> {
    let mut set = ContrastiveSet::default();
    let opened = inputs.open_on(library, |languages| {
        set = ContrastiveSet::load(&inputs.corpus_source(), languages)?;
        set.report().for_each(|line| say!("{line}"));
        let pairs = set.rows.iter().map(|row| Pair { source: row.source.clone(), references: Vec::new() });
        Ok(Corpus { name: set.name.clone(), pairs: pairs.collect(), ..Corpus::default() })
    })?;
    Ok((opened, ByAddress(set.into())))
}

struct Run<'a> {
    flags: &'a Flags,
    inputs: &'a Inputs,
    opened: &'a Opened,
    basis: PairsBasis,
    /// The warnings so far, so that each is given once.
    said: Vec<String>,
}

impl Run<'_> {
    fn all(mut self) -> Result<()> {
        let Self { flags, inputs, .. } = self;
        let output = inputs.output();
        // Before the long work, since it reads a file that may be wrong.
        let fewest = flags.measures.contains(&Analysis::Fewest).then(|| self.fewest_request()).transpose()?;
        if let Some(shard) = flags.shard
            && !self.finishes_with(shard)?
        {
            return Ok(());
        }
        for (place, &analysis) in flags.measures.iter().enumerate() {
            let figures = match analysis {
                Analysis::Heads => self.heads()?,
                Analysis::Accuracy => self.accuracy()?,
                Analysis::Estimate => self.estimate()?,
                Analysis::Positions => self.positions()?,
                Analysis::Fewest => self.fewest(fewest.as_ref().context("no search was asked for")?)?,
            };
            if output.takes_everything() || place == 0 {
                let (tables, drawn) = file_names(analysis);
                output.replace([tables, drawn].concat(), figures)?;
            }
        }
        Ok(())
    }

    fn measuring<T>(&self, work: impl FnOnce(RunContext<'_>) -> Result<T>) -> Result<T> {
        with_context(self.opened, self.inputs, work)
    }

    fn heads_request(&self) -> HeadsRequest {
        HeadsRequest { basis: self.basis.clone(), ablation: self.opened.ablation.clone() }
    }

    fn empty_sweep(&self) -> HeadSweep {
        HeadSweep::new(&self.basis, &self.opened.ablation)
    }

    /// Runs under different ablations can share a folder.
    fn file_name(&self, stem: &str) -> String {
        let ablation = &self.opened.ablation;
        if ablation.is_zero() { stem.to_owned() } else { format!("{stem}-{ablation}") }
    }

    /// Does one part of the heads, and tells whether the folder now has all parts.
    fn finishes_with(&mut self, Shard { number, count }: Shard) -> Result<bool> {
        let folder = self.inputs.folder.as_ref().context("--shard needs --out")?.path();
        let mut rows = self.basis.all_rows();
        rows.retain(|row| row % count == number - 1);
        let mut sweep = self.empty_sweep();
        self.measuring(|context| sweep.extend(context, &rows, |_| {}))?;
        // Each part is written before the others are looked for, so the last to finish finds them all.
        results::write(&sweep, folder, &self.file_name(&format!("shard-{number}-of-{count}")))?;
        self.take_up(&mut sweep);
        if !sweep.rows.is_finished() {
            let [done, total] = [sweep.rows.done(), sweep.rows.total].map(grouped);
            say!("Part {number} of {count} is done; {done} of {total} pairs are in {}.", folder.display());
        }
        Ok(sweep.rows.is_finished())
    }

    fn take_up(&mut self, sweep: &mut HeadSweep) {
        let Some(folder) = &self.inputs.folder else { return };
        for (file, damage) in results::take_up(sweep, folder.path()) {
            match damage {
                Some(error) => self.say_once(format!("warning: {error:#}; it is not used")),
                None if self.flags.shard.is_some() => self.say_once(format!(
                    "note: {file} is of another model, device, set, mask or ablation, and is not used"
                )),
                None => {}
            }
        }
    }

    fn heads(&mut self) -> Result<Vec<Figure>> {
        let mut sweep = self.empty_sweep();
        if !self.inputs.no_cache || self.flags.shard.is_some() {
            self.take_up(&mut sweep);
        }
        self.measuring(|context| sweep.extend(context, &self.basis.all_rows(), |_| {}))?;
        if let Some(folder) = &self.inputs.folder {
            results::write(&sweep, folder.path(), &self.file_name("contrast"))?;
        }
        let findings = HeadFindings::of(&sweep, RESAMPLES);
        self.tell(&sweep.rows, &findings.summary());
        Ok(findings.figures(self.flags.grid.options()))
    }

    fn accuracy(&mut self) -> Result<Vec<Figure>> {
        let request = AccuracyRequest { basis: self.basis.clone() };
        let preferences = self.measuring(|context| request.run(context, |_| {}))?;
        self.tell(&preferences.rows, &preferences.summary());
        Ok(preferences.figures())
    }

    fn estimate(&mut self) -> Result<Vec<Figure>> {
        let look = self.measuring(|context| self.heads_request().first_look(context, |_| {}))?;
        self.tell(&look.rows, &look.summary());
        Ok(vec![look.figure(self.flags.grid.options())])
    }

    fn positions(&mut self) -> Result<Vec<Figure>> {
        let PositionsFlags { head, pair } = self.flags.positions;
        let head = head.context("name the head to patch with --head")?;
        let request = PositionsRequest { basis: self.basis.clone(), head, row: pair.map(|number| number.get() - 1) };
        let positions = self.measuring(|context| request.run(context, |_| {}))?;
        self.tell(&positions.rows, &positions.summary());
        Ok(positions.figures())
    }

    fn fewest_request(&self) -> Result<FewestRequest> {
        let goal = self.flags.fewest.flip_to.unwrap_or(FewestRequest::USUAL_GOAL);
        let HeadsRequest { basis, ablation } = self.heads_request();
        Ok(FewestRequest { basis, ablation, goal, cost_on: self.cost_basis()? })
    }

    /// `None` also where no corpus was named, and the demo corpus lacks the model's languages.
    fn cost_basis(&self) -> Result<Option<Basis>> {
        let flags = &self.flags.fewest;
        if flags.no_bleu {
            return Ok(None);
        }
        let source = CorpusSource {
            file: flags.bleu_corpus.clone(),
            pasted: None,
            references: flags.bleu_reference.clone(),
            columns: flags.bleu_columns.clone(),
            limit: flags.bleu_limit.map(usize::from),
        };
        let corpus = match source.load(&self.opened.setup.languages()) {
            Err(_) if source == CorpusSource::default() => return Ok(None),
            loaded => loaded.context("cannot read --bleu-corpus")?,
        };
        corpus.report().for_each(|line| say!("{line}"));
        Ok(Some(Basis { corpus: ByAddress(corpus.into()), source: Some(source), ..self.opened.basis() }))
    }

    fn fewest(&mut self, request: &FewestRequest) -> Result<Vec<Figure>> {
        let fewest = self.measuring(|context| request.run(context, |_| {}))?;
        self.tell(&fewest.rows, &fewest.summary());
        Ok(fewest.figures())
    }

    fn tell<T>(&mut self, rows: &ByRow<T>, summary: &str) {
        let notes = self.basis.left_out_notes(rows);
        for note in notes.iter().take(MOST_NAMED) {
            self.say_once(format!("warning: {note}"));
        }
        if notes.len() > MOST_NAMED {
            self.say_once(format!("warning: {} left out", counted(notes.len() - MOST_NAMED, "more pair")));
        }
        say!("{summary}");
    }

    fn say_once(&mut self, line: String) {
        if !self.said.contains(&line) {
            say!("{line}");
            self.said.push(line);
        }
    }
}
