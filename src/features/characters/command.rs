//! `headscope characters`

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::json;

use crate::analysis::experiment::Experiment;
use crate::analysis::figures::{Measure, provenance};
use crate::analysis::trace::Trace;
use crate::cli::Subcommand;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{deliver, replace, reserve};
use crate::cli::progress::{self, with_context};
use crate::common::control::Uninterrupted;
use crate::engine::checkpoint::Library;
use crate::engine::heads::HeadMask;
use crate::features::characters::{Choices, Class, Group, Place, Scope, Tally};
use crate::features::importance::{Pass, Summary, Sweep};

use crate::common::output::OutputFolder;
use crate::features::characters::figures as characters;
use crate::features::characters::figures::{ALL_MASKED, Charts};
use crate::features::importance::figures::Findings;
use crate::plot::Figure;

use crate::data::metrics::bootstrap::RESAMPLES;

const SUMMARY_FILE: &str = "summary.json";
/// The figures of every run, and those that only some models and flags give.
const USUAL_FIGURES: [&str; 2] = ["characters", "character-means"];
const OTHER_FIGURES: [&str; 7] = [
    "separator-tops",
    "last-piece-tops",
    "word-positions",
    "weight-distribution",
    "heads-separators",
    "separators-against-ablation",
    "character-attention",
];

/// Measure the attention on each character and on separators
#[derive(Parser)]
#[command(name = "characters")]
pub struct Flags {
    /// all, a layer such as cross.5, or a head such as cross.5.1
    #[arg(long, default_value = "all")]
    heads: Scope,
    /// Weight attention by the length of the vector that it carries
    #[arg(long)]
    norm_weighted: bool,
    /// Leave out the sentences that are longer than any that the model was trained on
    #[arg(long)]
    short_only: bool,
    /// The character whose weights are charted
    #[arg(long, default_value = "▁")]
    character: String,
    /// Chart the weights of a place in the word instead
    #[arg(long, value_enum, conflicts_with = "character")]
    position: Option<Place>,
    /// The row whose heatmap is drawn, counted from 1 [default: the first with a source]
    #[arg(long, value_name = "N")]
    row: Option<usize>,
    /// Also sweep the full model's heads, and chart their attention on separators against their importance
    #[arg(long, requires = "out", conflicts_with = "short_only")]
    against_importance: bool,
    /// Do the same for a second model, unmasked and over all its heads, in the subfolder "beside"
    #[arg(long, value_name = "MODEL", requires = "out")]
    beside: Option<String>,
    #[command(flatten)]
    grid: GridFlags,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open_to_score(library)?.run(|opened| run(opened, self, inputs, library))
    }
}

fn run(opened: &Opened, flags: &Flags, inputs: &Inputs, library: &Library) -> Result<()> {
    let beside = flags.beside.as_ref().map(|name| opened.beside(name, library)).transpose()?;
    let folder = inputs.folder.as_ref();
    let subfolder = folder.filter(|_| beside.is_some()).map(|folder| folder.subfolder("beside")).transpose()?;
    for folder in folder.into_iter().chain(&subfolder) {
        folder.reserve([SUMMARY_FILE])?;
        reserve(Some(folder), None::<&str>, USUAL_FIGURES)?;
    }
    write(opened, flags.heads, flags, inputs, folder)?;
    beside.iter().try_for_each(|other| write(other, Scope::All, flags, inputs, subfolder.as_ref()))
}

fn write(opened: &Opened, scope: Scope, flags: &Flags, inputs: &Inputs, folder: Option<&OutputFolder>) -> Result<()> {
    let (Opened { setup, corpus, mask, .. }, experiment) = (opened, opened.experiment());
    let layout = setup.model.layout();
    ensure!(layout.heads().any(|head| scope.contains(head)), "this model has no {scope}");
    ensure!(flags.row.is_none_or(|row| (1..=corpus.pairs.len()).contains(&row)), "{} has no such row", corpus.name);
    ensure!(
        !flags.short_only || setup.model.longest_trained.is_some(),
        "{} does not say how long its training sentences were",
        setup.model.checkpoint.name
    );
    let choices = Choices { is_norm_weighted: flags.norm_weighted, short_only: flags.short_only };
    let bar = progress::bar("Reading attention", corpus.pairs.len());
    let tally = Tally::measure(setup, corpus, mask, choices, experiment.tokenize, &Uninterrupted, |tally| {
        bar.set_position(tally.rows_done as u64)
    })?;
    drop(bar);
    characters::length_note(&tally).into_iter().for_each(|note| say!("note: {note}"));
    ensure!(tally.sentences > 0, "none of the sentences of {} is left to measure", corpus.name);
    let charts = Charts::new(&tally, scope).context(ALL_MASKED)?;
    let Some(folder) = folder else { return deliver(&[charts.totals()], inputs.paper(), None) };

    let mut charted = vec![Ok(charts.totals()), Ok(charts.means()), charts.top_shares(), charts.places()];
    let group = flags.position.map_or_else(|| Group::Class(Class::typed(&flags.character)), Group::Place);
    if tally.has_separators || group != Group::Class(Class::Separator) {
        charted.push(charts.distribution(&group));
    }
    if flags.against_importance {
        let (rows, mut sweep) =
            (experiment.all_rows(), Sweep::new(Experiment::new(setup, corpus, HeadMask::NONE, opened.tokenize)));
        with_context(opened, inputs, |context| sweep.extend(context, Pass::Translations, &rows, |_| {}))?;
        charted.push(
            charts.against_importance(Some(Findings { sweep: &sweep, summary: &Summary::of(&sweep, RESAMPLES) })),
        );
    }
    let reasons: std::collections::BTreeSet<_> = charted.iter().filter_map(|chart| chart.as_ref().err()).collect();
    reasons.into_iter().for_each(|reason| say!("note: {reason}"));
    let mut figures: Vec<_> = charted.into_iter().flatten().chain(sentence_figure(opened, scope, flags)?).collect();
    if tally.has_separators {
        figures.push(Measure::separators(Some(&tally), flags.norm_weighted).figure(
            layout,
            provenance::of_setup(setup, &corpus.name, mask),
            flags.grid.options(),
        ));
    }
    folder.write(SUMMARY_FILE, |out| Ok(writeln!(out, "{:#}", summary(&tally, scope))?))?;
    replace(OTHER_FIGURES, &figures, inputs.paper(), Some(folder))
}

fn sentence_figure(Opened { setup, corpus, mask, .. }: &Opened, scope: Scope, flags: &Flags) -> Result<Option<Figure>> {
    let is_translatable =
        |&row: &usize| !corpus.pairs[row].source.is_empty() && setup.source(&corpus.pairs[row].source).is_ok();
    let Some(row) = flags.row.map(|row| row - 1).or_else(|| (0..corpus.pairs.len()).find(is_translatable)) else {
        return Ok(None);
    };
    let trace = Trace::translating(setup, &corpus.pairs[row].source, mask, &Uninterrupted)?;
    characters::sentence(&trace, &corpus.row_name(row), scope, flags.norm_weighted, &Uninterrupted)
}

fn summary(tally: &Tally, scope: Scope) -> serde_json::Value {
    let (model, [scores, as_trained]) = (&tally.setup.model, tally.scores());
    let share = tally.number_of(scope).filter(|_| tally.has_separators).map(|scope| tally.top_share(scope));
    let [separators, last_pieces] =
        [true, false].map(|characters| share.filter(|_| model.word_ends.reads_characters == characters));
    let mut summary = json!({
        "separator_top_share": separators.and_then(|share| share.overall),
        "separator_top_share_ordinary_target": separators.and_then(|share| share.ordinary),
        "separator_top_share_separator_target": separators.and_then(|share| share.separator),
        "separator_position_share": separators.and_then(|share| share.chance),
        "last_piece_top_share": last_pieces.and_then(|share| share.overall),
        "last_piece_position_share": last_pieces.and_then(|share| share.chance),
        "has_separators": tally.has_separators,
        "is_estimate": !model.word_ends.reads_characters,
        "heads": scope.to_string(),
        "norm_weighted": tally.choices.is_norm_weighted,
        "sentences": tally.sentences,
        "untranslated_rows": tally.refused_rows,
        "longest_in_training": model.longest_trained,
        "longer_than_training": model.longest_trained.map(|_| tally.long_rows),
        "short_only": tally.choices.short_only,
        "word_level": model.word_level_note(),
        "scores": scores,
        "scores_as_trained": as_trained.or(scores),
    });
    provenance::of_setup(&tally.setup, &tally.corpus.name, &tally.mask)
        .fields()
        .into_iter()
        .for_each(|(name, value)| summary[name] = value.into());
    summary
}
