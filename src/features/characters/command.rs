//! `headscope characters`

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use clap::Parser;
use serde_json::json;

use super::figures::{BOTH_PICTURES, Shown, length_note, separator_grid};
use super::request::{BothRequest, ChartsRequest, Choices, PictureRequest, TallyRequest};
use super::{Class, Group, Place, Scope, Tally};
use crate::analysis::basis::Basis;
use crate::analysis::figures::provenance;
use crate::cli::console::Console;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::Output;
use crate::cli::{Subcommand, UsedEdits, output, progress};
use crate::common::by_address::ByAddress;
use crate::engine::checkpoint::Library;
use crate::engine::heads::Edit;
use crate::features::importance::{Pass, Results, Studied, Sweep, SweepRequest};

const SUMMARY_FILE: &str = "summary.json";
/// The figures of every run, and those that only some models and flags give.
const USUAL_FIGURES: [&str; 2] = ["characters", "character-means"];
const OTHER_FIGURES: [&str; 8] = [
    "separator-tops",
    "last-piece-tops",
    "word-positions",
    "weight-distribution",
    "heads-separators",
    "separators-against-ablation",
    "character-attention",
    BOTH_PICTURES,
];

/// Measure the attention on each character and on separators
#[derive(Parser)]
#[command(name = "characters")]
pub struct Flags {
    /// all, a layer such as cross.5, or a head such as cross.5.1. In a language model, dec.5 or dec.5.1
    #[arg(long, default_value = "all")]
    heads: Scope,
    /// Weight attention by the length of the vector that it carries
    #[arg(long)]
    norm_weighted: bool,
    /// Leave out the sentences that are longer than any that the model was trained on
    #[arg(long)]
    short_only: bool,
    /// The character whose weights are charted [default: ▁]
    #[arg(long, long_help = "The character whose weights are charted\n\n[default: ▁]")]
    character: Option<String>,
    /// Chart the weights of a place in the word instead
    #[arg(long, value_enum, conflicts_with = "character")]
    position: Option<Place>,
    /// The row whose heatmap is drawn, counted from 1 [default: the first with a source]
    #[arg(long, value_name = "N")]
    row: Option<usize>,
    /// Also sweep the full model's heads, and chart their attention on separators against their importance
    #[arg(long, conflicts_with = "short_only")]
    against_importance: bool,
    /// Do the same for a second model, unmasked and over all its heads, in the subfolder "beside"
    #[arg(long, value_name = "MODEL")]
    beside: Option<String>,
    #[command(flatten)]
    grid: GridFlags,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::trying_heads_if(self.against_importance)
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let output = inputs.output();
        output.ensure_room_for("--against-importance", self.against_importance)?;
        output.ensure_room_for("--beside", self.beside.is_some())?;
        inputs.open_to_score(library)?.run(|opened| {
            let beside = self.beside.as_ref().map(|name| opened.beside(name, library)).transpose()?;
            let beside = beside.map(|other| anyhow::Ok((other, output.within("beside")?))).transpose()?;
            let subfolder = beside.as_ref().and_then(|(_, output)| output.folder.as_ref());
            for folder in output.folder.iter().chain(subfolder) {
                folder.reserve([SUMMARY_FILE])?;
                output::reserve(Some(folder), None::<&str>, USUAL_FIGURES)?;
            }
            let choices = Choices { is_norm_weighted: self.norm_weighted, short_only: self.short_only };
            let request = TallyRequest { basis: Basis { ablation: Edit::Zero, ..opened.basis() }, choices };
            let of_open = self.write(opened, &request, self.heads, inputs, &output)?;
            let Some((mut other, subfolder)) = beside else { return Ok(()) };
            if self.against_importance && other.ablation == Edit::Mean(None) {
                other = other.with_means(&inputs.store())?;
            }
            let of_other = self.write(&other, &request.beside(other.setup.clone()), Scope::All, inputs, &subfolder)?;
            let Some((open, other)) = of_open.zip(of_other) else { return Ok(()) };
            let both = BothRequest::new([(&open.0, &open.1), (&other.0, &other.1)]);
            output.replace([BOTH_PICTURES], both.map(|both| both.run()).transpose()?)
        })
    }
}

impl Flags {
    /// Returns the picture of the sentence, if there is one.
    fn write(
        &self,
        opened: &Opened,
        request: &TallyRequest,
        scope: Scope,
        inputs: &Inputs,
        output: &Output,
    ) -> Result<Option<(PictureRequest, Shown)>> {
        let basis = &request.basis;
        self.check(basis, scope)?;
        let tally = ByAddress(Arc::new(tally_with_bar(request, &opened.console)?));
        let character = self.character.as_deref().map(|typed| Group::Class(Class::typed(typed)));
        let group = self.position.map(Group::Place).or(character);
        let has_distribution = group.is_some() || tally.has_separators;
        // There is no use in a long sweep if every head of the scope is masked.
        let needs_sweep = self.against_importance && tally.number_of(scope).is_some();
        let studied = needs_sweep.then(|| sweep_unmasked(basis, opened, inputs)).transpose()?;
        let charts = ChartsRequest { tally: tally.clone(), scope, group, studied }.run();

        let mut shown = vec![Ok(charts.totals.map_err(Error::msg)?), charts.means, charts.top_shares, charts.places];
        shown.extend(has_distribution.then_some(charts.distribution));
        shown.extend(self.against_importance.then_some(charts.against_importance));
        let mut picture = None;
        if output.takes_everything() {
            for reason in shown.iter().filter_map(|chart| chart.as_ref().err()).collect::<BTreeSet<_>>() {
                say!("note: {reason}");
            }
            picture = self.picture(basis, scope, &opened.console)?;
            shown.extend(picture.as_ref().map(|(_, shown)| shown.clone()));
            output.deliver_summary(SUMMARY_FILE, &summary(&tally, scope))?;
        }
        let mut figures: Vec<_> = shown.into_iter().flatten().collect();
        figures.extend(tally.has_separators.then(|| separator_grid(request, Some(&tally), self.grid.options()).into()));
        output.replace(OTHER_FIGURES, figures)?;
        Ok(picture)
    }

    fn check(&self, Basis { setup, corpus, .. }: &Basis, scope: Scope) -> Result<()> {
        let layout = setup.model.layout();
        ensure!(
            layout.heads().any(|head| scope.contains(head, layout)),
            "this model has no {scope} among the {} heads, which read its source",
            layout.source_kind().code()
        );
        ensure!(self.row.is_none_or(|row| (1..=corpus.pairs.len()).contains(&row)), "{} has no such row", corpus.name);
        let name = &setup.model.checkpoint.name;
        let knows_length = setup.model.longest_trained.is_some();
        ensure!(!self.short_only || knows_length, "{name} does not say how long its training sentences were");
        Ok(())
    }

    /// `None` if no row can be translated. It fails if the row that the user named cannot.
    fn picture(&self, basis: &Basis, scope: Scope, console: &Console) -> Result<Option<(PictureRequest, Shown)>> {
        let Basis { setup, corpus, mask, .. } = basis.clone();
        let first =
            || corpus.pairs.iter().position(|pair| !pair.source.is_empty() && setup.source(&pair.source).is_ok());
        let Some(row) = self.row.map(|number| number - 1).or_else(first) else { return Ok(None) };
        let source = corpus.pairs[row].source.clone();
        setup.source(&source)?;
        let origin = corpus.row_name(row);
        let is_norm_weighted = self.norm_weighted;
        let request = PictureRequest { setup, mask, source, origin, scope, is_norm_weighted };
        let shown = request.run(console)?;
        Ok(Some((request, shown)))
    }
}

fn tally_with_bar(request: &TallyRequest, console: &Console) -> Result<Tally> {
    let corpus = &request.basis.corpus;
    let bar = progress::bar(console, "Reading attention", corpus.pairs.len());
    let tally = request.run(None, console, move |tally| bar.set_position(tally.rows_done as u64))?;
    if let Some(note) = length_note(&tally) {
        say!("note: {note}");
    }
    ensure!(tally.sentences > 0, "none of the sentences of {} is left to measure", corpus.name);
    Ok(tally)
}

fn sweep_unmasked(basis: &Basis, opened: &Opened, inputs: &Inputs) -> Result<ByAddress<Studied>> {
    let basis = Basis { mask: Default::default(), ablation: opened.ablation.clone(), ..basis.clone() };
    let mut sweep = Sweep::new(basis.experiment());
    let request = SweepRequest::whole(basis, vec![Pass::Translations]);
    progress::with_context(opened, inputs, |context| request.run(context, &mut sweep, |_| {}))?;
    Ok(ByAddress(Studied::summing_up(Results::new(sweep))))
}

fn summary(tally: &Tally, scope: Scope) -> serde_json::Value {
    let TallyRequest { basis: Basis { setup, corpus, mask, .. }, choices } = &tally.request;
    let share = tally.number_of(scope).filter(|_| tally.has_separators).map(|number| tally.top_share(number));
    let separators = share.filter(|_| tally.reads_characters()).unwrap_or_default();
    let last_pieces = share.filter(|_| !tally.reads_characters()).unwrap_or_default();
    let mut summary = json!({
        "separator_top_share": separators.overall,
        "separator_top_share_ordinary_target": separators.ordinary,
        "separator_top_share_separator_target": separators.separator,
        "separator_position_share": separators.chance,
        "last_piece_top_share": last_pieces.overall,
        "last_piece_position_share": last_pieces.chance,
        "has_separators": tally.has_separators,
        "is_estimate": !tally.reads_characters(),
        "heads": scope.to_string(),
        "norm_weighted": choices.is_norm_weighted,
        "sentences": tally.sentences,
        "untranslated_rows": tally.refused_rows,
        "longest_in_training": setup.model.longest_trained,
        "longer_than_training": setup.model.longest_trained.map(|_| tally.long_rows),
        "short_only": choices.short_only,
        "word_level": setup.model.word_level_note(),
        "scores": tally.counts.map(|counts| counts.scores()),
        "scores_as_trained": tally.counts_as_trained.or(tally.counts).map(|counts| counts.scores()),
    });
    for (name, value) in provenance::of_setup(setup, &corpus.name, mask).fields() {
        summary[name] = value.into();
    }
    summary
}
