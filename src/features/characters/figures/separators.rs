//! The figures of attention on separators: how often they come top, and which heads look at them.

use super::{NO_SEPARATORS, Scoped, Shown, chart, measuring_note, require, series};
use crate::analysis::figures::provenance::Score;
use crate::analysis::figures::{GridOptions, Measure, provenance};
use crate::common::wording::{decimal, percent};
use crate::data::metrics::spearman;
use crate::features::characters::{Choices, Group, Place, Scope, Tally, TallyRequest};
use crate::features::importance::Column;
use crate::features::importance::figures::scatter::{MOST_NAMED, bleu_lost, head_points, outlying_heads};
use crate::features::importance::figures::{Findings, worded_for};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Scale, SeriesKind, Table, Target};

/// The note of a figure that has each head apart.
fn note_on_each_head(tally: &Tally) -> String {
    let is_language_model = tally.request.basis.setup.model.layout().is_decoder_only();
    measuring_note(tally, if is_language_model { "Heads in use" } else { "Cross heads in use" })
}

/// Without a tally, nothing has been measured yet.
pub fn separator_grid(request: &TallyRequest, tally: Option<&Tally>, options: GridOptions) -> Figure {
    let TallyRequest { basis, choices } = request;
    let values = tally.map(Tally::separator_shares).unwrap_or_default();
    let note = |tally: &Tally| if tally.has_separators { note_on_each_head(tally) } else { NO_SEPARATORS.into() };
    let measure = Measure {
        name: "heads-separators".to_owned(),
        title: "Attention on separators".to_owned(),
        note: tally.map(note).unwrap_or_default(),
        unit: separator_unit(*choices).to_owned(),
        scale: Scale::fitting(values.values(), false),
        values,
        dots: None,
        estimates: Default::default(),
        unmeasured: Vec::new(),
    };
    let provenance = provenance::of_setup(&basis.setup, &basis.corpus.name, &basis.mask);
    measure.figure(basis.setup.model.layout(), provenance, options)
}

fn separator_unit(choices: Choices) -> &'static str {
    if choices.is_norm_weighted { "Norm-weighted share on separators" } else { "Share of attention on separators" }
}

impl Scoped<'_> {
    pub fn top_shares(self) -> Shown {
        require(self.tally.has_separators, NO_SEPARATORS)?;
        let (name, title, group) = match self.tally.reads_characters() {
            true => ("separator-tops", "Steps topped by a separator", Group::SEPARATOR),
            false => ("last-piece-tops", "Steps topped by a word's last piece", Group::Place(Place::Last)),
        };
        let top = self.tally.top_share(self.number);
        let chance = top.chance.unwrap_or(0.0);
        let by_steps = [("all steps", top.overall), ("ordinary", top.ordinary), ("separator", top.separator)];
        let (categories, shares): (Vec<_>, Vec<_>) =
            by_steps.into_iter().filter_map(|(steps, share)| Some((steps.to_owned(), share?))).unzip();
        let chances = vec![chance; shares.len()];
        let worded = |share: f64| format!("{}%", decimal(100.0 * share, 1));
        let bars = |name: &str, ink, shift: f64, shares: &[f64]| {
            let bars = shares.iter().enumerate().map(|(place, &y)| {
                let x = place as f64 + shift;
                let description = format!("{name}, {}: {}", categories[place], worded(y));
                Datum { x, y, description, target: Some(Target::to(group.clone())), ..Datum::default() }
            });
            series(name, SeriesKind::Bars(0.36), ink, bars)
        };
        let series = vec![bars("Measured", Ink::Green, -0.18, &shares), bars("Chance", Ink::Grey, 0.18, &chances)];
        let listed = categories.iter().zip(&shares).map(|(steps, &share)| format!("{steps} {}", worded(share)));
        let note = format!("Chance is {}; {}.", worded(chance), listed.collect::<Vec<_>>().join(", "));
        let mut table = Table::default();
        table.add_column("steps", categories.iter().cloned().map(Cell::text));
        table.add_column("share", shares.into_iter().map(Cell::Number));
        table.add_column("chance", chances.into_iter().map(Cell::Number));
        let chart = Chart { categories, ..chart("What is being written", "Share of steps", series, table) };
        self.figure(name, title, &note, chart)
    }

    /// A point for each head, whatever the scope.
    pub fn against_importance(self, findings: Option<Findings<'_>>) -> Shown {
        let choices = self.tally.request.choices;
        require(self.tally.has_separators, NO_SEPARATORS)?;
        require(!choices.short_only, "The sweep is of all sentences, so this needs the long ones too.")?;
        let finished = findings.filter(|findings| findings.sweep.is_finished(Column::Bleu.pass()));
        let findings = finished.ok_or("This needs the sweep of all heads.")?;
        let changes = findings.summary.values(Column::Bleu);
        let mut shares = self.tally.separator_shares();
        shares.retain(|head, _| changes.contains_key(head));
        require(!shares.is_empty(), "This needs a corpus with references.")?;

        let points = shares.iter().map(|(&head, &share)| (head, (share, bleu_lost(changes[&head])))).collect();
        let describe = |x, y| format!("{} on separators, BLEU lost {}", percent(x), decimal(y, 2));
        let series = head_points(&points, &outlying_heads(&points, MOST_NAMED), describe);
        let mut table = Table::default();
        table.add_column("head", shares.keys().map(|head| Cell::text(head.to_string())));
        table.add_column("separator_share", shares.values().copied().map(Cell::Number));
        table.add_column("delta_bleu", shares.keys().map(|head| Cell::Number(changes[head])));
        let (shares, losses): (Vec<_>, Vec<_>) = points.into_values().unzip();
        table.add_column("bleu_lost", losses.iter().copied().map(Cell::Number));
        let y_title = worded_for(&findings.sweep.experiment.ablation, "BLEU lost when masked");
        let chart = chart(separator_unit(choices), &y_title, series, table);

        let correlation = spearman(&shares, &losses);
        let correlation = correlation.map_or("undefined".to_owned(), |correlation| decimal(correlation, 2));
        let measured = note_on_each_head(self.tally);
        let noise =
            if findings.summary.can_rank(Column::Bleu) { "" } else { ", on too few sentences to rank most heads" };
        let note = format!("Spearman's correlation is {correlation}{noise}. {measured}");
        let mut provenance = Self { scope: Scope::All, ..self }.provenance();
        provenance.0.extend(provenance::signature(&findings.sweep.experiment, Score::Bleu));
        let provenance = provenance::with_ablation(provenance, &findings.sweep.experiment.ablation);
        let title = "Attention on separators against importance";
        Ok(Figure::new("separators-against-ablation", title, &note, provenance, chart).into())
    }
}
