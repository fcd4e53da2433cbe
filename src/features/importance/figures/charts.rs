//! The charts of a sweep: importance by layer, and against the gradients. A click on a mark leads to a head.

use std::collections::BTreeMap;

use super::scatter::{MOST_NAMED, bleu_lost, head_points, outlying_heads};
use super::{Findings, column_text, worded_for};
use crate::analysis::figures::provenance::{self, Score};
use crate::common::wording::{decimal, signed};
use crate::data::metrics::spearman;
use crate::engine::heads::{HeadId, LayerId};
use crate::features::importance::{Column, Order};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Series, SeriesKind, Table, Target};

/// Zhou et al. count this many of 144 heads as the most, and as the least, important.
const EXTREME_SHARE: f64 = 30.0 / 144.0;

fn mark(x: f64, y: f64, description: String, head: Option<&HeadId>) -> Datum {
    Datum { x, y, description, target: head.copied().map(Target::to), ..Datum::default() }
}

impl Findings<'_> {
    /// Zhou et al., Fig. 3.
    pub fn layer_sums(&self) -> Option<Figure> {
        let values = self.changes_of_all_heads()?;
        let layout = self.sweep.experiment.run.layout;
        let ranked = self.summary.ranking(&self.sweep.experiment).order(Order::Important);
        let sum_of = |layer| layout.heads_of(layer).map(|head| values[&head]).sum::<f64>();
        let bars = |name: &str, ink| Series { name: name.to_owned(), kind: SeriesKind::Bars(0.72), ink, data: vec![] };
        let mut losses = bars("A loss", Ink::Orange);
        let mut gains = bars("A gain", Ink::Blue);
        for (x, layer) in layout.layers().enumerate() {
            let sum = sum_of(layer);
            let description = format!("{layer}: its heads sum to {} BLEU", signed(sum, 2));
            let series = if sum <= 0.0 { &mut losses } else { &mut gains };
            series.data.push(mark(x as f64, sum.abs(), description, ranked.iter().find(|head| head.layer == layer)));
        }
        let mut table = Table::default();
        table.add_column("summed_delta_bleu", layout.layers().map(|layer| Cell::Number(sum_of(layer))));
        table.add_column("absolute", layout.layers().map(|layer| Cell::Number(sum_of(layer).abs())));
        let chart = self.layer_chart("Size of the summed change in BLEU", vec![losses, gains], table);
        Some(self.figure("layers", "Importance by layer", &self.worded("Each head is masked alone. "), chart))
    }

    /// Zhou et al., Fig. 4.
    pub fn layer_extremes(&self) -> Option<Figure> {
        let ranking = Some(self.summary.ranking(&self.sweep.experiment)).filter(|ranking| !ranking.0.is_empty())?;
        let count = (EXTREME_SHARE * ranking.0.len() as f64).round() as usize;
        let mut table = Table::default();
        let sides = [("most", Order::Important, Ink::Orange, -0.2), ("least", Order::Unimportant, Ink::Blue, 0.2)];
        let series = sides.map(|(side, order, ink, shift)| {
            let chosen = &ranking.order(order)[..count];
            let bars = self.sweep.experiment.run.layout.layers().enumerate().map(|(x, layer)| {
                let heads: Vec<_> = chosen.iter().copied().filter(|head| head.layer == layer).collect();
                let description = format!("{layer} has {} of the {count} {side} important", heads.len());
                mark(x as f64 + shift, heads.len() as f64, description, heads.first())
            });
            let data: Vec<_> = bars.collect();
            table.add_column(&format!("{side}_important"), data.iter().map(|bar| Cell::Count(bar.y as usize)));
            Series { name: format!("The {count} {side} important"), kind: SeriesKind::Bars(0.4), ink, data }
        });
        let chart = self.layer_chart("Heads", series.into(), table);
        Some(self.figure("layer-counts", "Where the most and least important heads lie", "", chart))
    }

    pub fn gradient_scatter(&self) -> Option<Figure> {
        let changes = self.changes_of_all_heads()?;
        let gradients = self.summary.values(Column::Gradient);
        if gradients.is_empty() || !self.sweep.is_finished(Column::Gradient.pass()) {
            return None;
        }
        let points = gradients.iter().map(|(head, &gradient)| (*head, (gradient, bleu_lost(changes[head])))).collect();
        let describe = |x, y| format!("gradient {}, BLEU lost {}", decimal(x, 3), decimal(y, 2));
        let series = head_points(&points, &outlying_heads(&points, MOST_NAMED), describe);
        let heads = gradients.keys();
        let layer_length = |layer: LayerId| {
            heads.clone().filter(|head| head.layer == layer).map(|head| gradients[head].powi(2)).sum::<f64>().sqrt()
        };
        let normalised = heads.clone().map(|head| gradients[head] / layer_length(head.layer));
        let mut table = Table::default();
        table.add_column("head", heads.clone().map(|head| Cell::text(head.to_string())));
        table.add_column("gradient", gradients.values().copied().map(Cell::Number));
        table.add_column("gradient_normalised_by_layer", normalised.map(Cell::Number));
        table.add_column("delta_bleu", heads.clone().map(|head| Cell::Number(changes[head])));
        let (sizes, losses): (Vec<_>, Vec<_>) = points.values().copied().unzip();
        table.add_column("bleu_lost", losses.iter().copied().map(Cell::Number));
        let agreement = spearman(&sizes, &losses).map_or("undefined".to_owned(), |correlation| decimal(correlation, 2));
        let [x_title, y_title] =
            [column_text(Column::Gradient).unit, "BLEU lost when masked"].map(|title| self.worded(title));
        let chart = Chart { x_title, y_title, categories: Vec::new(), series, table };
        let note = format!("Spearman's correlation of the two rankings is {agreement}. ");
        Some(self.figure("gradient-against-ablation", "Gradient importance against masking", &note, chart))
    }

    /// In BLEU. A shortlist will not do: a layer's sum or a correlation over it would pass for the model's.
    fn changes_of_all_heads(&self) -> Option<BTreeMap<HeadId, f64>> {
        let changes = self.summary.values(Column::Bleu);
        (!changes.is_empty() && self.summary.unmeasured(Column::Bleu).is_empty()).then_some(changes)
    }

    fn worded(&self, label: &str) -> String {
        worded_for(&self.sweep.experiment.ablation, label)
    }

    fn layer_chart(&self, y_title: &str, series: Vec<Series>, mut table: Table) -> Chart {
        let categories: Vec<_> = self.sweep.experiment.run.layout.layers().map(|layer| layer.to_string()).collect();
        table.insert_column(0, "layer", categories.iter().cloned().map(Cell::text));
        Chart { x_title: "Layer".to_owned(), y_title: y_title.to_owned(), categories, series, table }
    }

    /// What BLEU rests on follows the `note`.
    fn figure(&self, name: &str, title: &str, note: &str, chart: Chart) -> Figure {
        let provenance = provenance::of_experiment(&self.sweep.experiment, Some(Score::Bleu));
        Figure::new(name, title, &format!("{note}{}", self.basis(Column::Bleu)), provenance, chart)
    }
}
