//! The accuracy as the heads that were found are edited one after another, beside random heads.

use super::{accuracy_text, add_numbers, edited, mark, provenance_of, series, tally_text};
use crate::analysis::figures::provenance;
use crate::common::wording::{counted, decimal, grouped, signed};
use crate::data::metrics::bootstrap::FEWEST_TO_TEST;
use crate::data::metrics::quantile;
use crate::engine::heads::{Edit, HeadId};
use crate::features::pairs::{BleuCost, Cost, Fewest, Flip, Step, Tally};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Provenance, Series, SeriesKind, Table, Target};

impl Step {
    /// The least, the median and the greatest of the random draws.
    pub fn random_accuracies(&self) -> [f64; 3] {
        let accuracies = Vec::from_iter(self.random.iter().map(|draw| draw.held_out.accuracy));
        [0.0, 0.5, 1.0].map(|share| quantile(&accuracies, share))
    }
}

impl BleuCost {
    fn text(&self) -> String {
        let Self { experiment, sentences, baseline, change } = self;
        let [before, after] = [*baseline, baseline + change.change].map(|bleu| decimal(bleu, 2));
        let mut text =
            format!("BLEU on {} of {}: {before} → {after}", counted(*sentences, "sentence"), experiment.corpus.name);
        if *sentences >= FEWEST_TO_TEST {
            text += &format!(" (95% interval of the change: {} to {})", signed(change.low, 2), signed(change.high, 2));
        }
        text + "."
    }
}

impl Fewest {
    pub const CHART: &str = "contrast-fewest";
    pub const TABLE: &str = "contrast-fewest-mask";

    fn first_and_last(&self) -> [&Step; 2] {
        [&self.steps[0], &self.steps[self.heads.len()]]
    }

    /// What was found, whether it held on the other half, and what it costs.
    pub fn summary(&self) -> String {
        let [before, after] = self.first_and_last();
        let change =
            |tally: fn(&Step) -> Tally| [before, after].map(|step| accuracy_text(tally(step).accuracy)).join(" → ");
        let searched = counted(self.search_rows.len(), "pair");
        let goal = format!("{}%", self.goal);
        let edited = edited(&self.ablation);
        let heads = Vec::from_iter(self.heads.iter().map(HeadId::to_string)).join(", ");
        let start = accuracy_text(before.searched.accuracy);
        let on_search = change(|step| step.searched);
        let mut text = match self.flip {
            Flip::AlreadyAtGoal => {
                return format!(
                    "Nothing to flip: on the {searched} searched, the accuracy is {start}, and the goal {goal}."
                );
            }
            Flip::Missed if self.heads.is_empty() => {
                return format!(
                    "No heads were found that, {edited}, lower the accuracy of {start} on the {searched} searched."
                );
            }
            Flip::Missed => format!(
                "No heads were found that, {edited}, bring the accuracy down to {goal}. Nearest came {heads}: \
                 {on_search} on the {searched} searched."
            ),
            Flip::Reached => {
                format!("With {heads} {edited}, the accuracy goes {on_search} on the {searched} searched.")
            }
        };
        text +=
            &format!(" On the other {}, it goes {}", grouped(self.held_out_rows.len()), change(|step| step.held_out));
        if self.flip == Flip::Reached && after.held_out.accuracy > self.goal {
            text += &format!(", which is short of the goal of {goal}");
        }
        let [least, median, most] = after.random_accuracies().map(accuracy_text);
        text += &format!(
            ". As many random heads leave {median} there ({least} to {most} in {} draws).",
            after.random.len()
        );
        match &self.cost {
            Cost::Pending => text,
            Cost::Unknown(reason) => format!("{text} {reason}"),
            Cost::Measured(cost) => format!("{text} {}", cost.text()),
        }
    }

    pub fn figures(&self) -> Vec<Figure> {
        vec![self.mask_figure(), self.chart()]
    }

    pub fn chart(&self) -> Figure {
        let added =
            self.heads.iter().enumerate().map(|(place, head)| format!("{}{head}", if place > 0 { "+" } else { "" }));
        let categories = ["none".to_owned()].into_iter().chain(added).collect();
        let x_title = format!("Heads {}", edited(&self.ablation));
        let y_title = "Accuracy, in %".to_owned();
        let chart = Chart { x_title, y_title, categories, series: self.series(), table: self.steps_table() };
        Figure::new(Self::CHART, self.title(), &self.summary(), self.provenance(), chart)
    }

    fn title(&self) -> &'static str {
        match self.flip {
            Flip::Reached => "The fewest heads found to flip the pairs",
            Flip::Missed | Flip::AlreadyAtGoal => "No heads were found to flip the pairs",
        }
    }

    fn series(&self) -> Vec<Series> {
        let steps = self.steps.iter().enumerate();
        let can_apply = !matches!(self.ablation, Edit::Patch(_));
        let line = |name: &str, ink, tally: fn(&Step) -> Tally| {
            let data = steps.clone().map(|(count, step)| {
                let description = format!("{name}, {}: {}", counted(count, "head"), tally_text(tally(step)));
                let target = can_apply.then(|| Target::to(self.mask_with(&self.heads[..count])));
                Datum { target, ..mark(count as f64, tally(step).accuracy, description) }
            });
            series(name, SeriesKind::Line, ink, data)
        };
        let band = steps.clone().map(|(count, step)| {
            let [least, _, most] = step.random_accuracies();
            Datum { low: least, ..mark(count as f64, most, String::new()) }
        });
        let medians = steps.clone().map(|(count, step)| {
            let [_, median, _] = step.random_accuracies();
            let description = format!("{}, the median draw: {}", counted(count, "random head"), accuracy_text(median));
            mark(count as f64, median, description)
        });
        vec![
            series("", SeriesKind::Band, Ink::Grey, band),
            series("Random heads, held-out half", SeriesKind::Line, Ink::Grey, medians),
            line("Searched half", Ink::Blue, |step| step.searched),
            line("Held-out half", Ink::Orange, |step| step.held_out),
        ]
    }

    fn steps_table(&self) -> Table {
        let mut rows = Vec::new();
        for (count, step) in self.steps.iter().enumerate() {
            let found = &self.heads[..count];
            rows.push(StepRow { half: "searched", seed: None, heads: found, tally: step.searched });
            rows.push(StepRow { half: "held out", seed: None, heads: found, tally: step.held_out });
            for (seed, draw) in step.random.iter().enumerate() {
                rows.push(StepRow { half: "held out", seed: Some(seed), heads: &draw.heads, tally: draw.held_out });
            }
        }
        let mut table = Table::default();
        table.add_column("choice", rows.iter().map(|row| Cell::text(row.seed.map_or("found", |_| "random"))));
        table.add_column("half", rows.iter().map(|row| Cell::text(row.half)));
        table.add_column("edited", rows.iter().map(|row| Cell::Count(row.heads.len())));
        table.add_column("seed", rows.iter().map(|row| row.seed.map_or(Cell::Blank, Cell::Count)));
        table.add_column("pairs", rows.iter().map(|row| Cell::Count(row.tally.rows)));
        add_numbers(&mut table, "accuracy", rows.iter().map(|row| row.tally.accuracy));
        add_numbers(&mut table, "margin", rows.iter().map(|row| row.tally.margin));
        table.add_column("heads", rows.iter().map(|row| Cell::Long(self.mask_with(row.heads).to_string())));
        table
    }

    /// One row, with the result and its cost.
    fn mask_figure(&self) -> Figure {
        let [before, after] = self.first_and_last();
        let cost = if let Cost::Measured(cost) = &self.cost { Some(cost) } else { None };
        let tested = cost.filter(|cost| cost.sentences >= FEWEST_TO_TEST);
        let numbers = [
            ("goal", Some(self.goal)),
            ("searched_baseline_accuracy", Some(before.searched.accuracy)),
            ("searched_accuracy", Some(after.searched.accuracy)),
            ("baseline_accuracy", Some(before.held_out.accuracy)),
            ("accuracy", Some(after.held_out.accuracy)),
            ("baseline_margin", Some(before.held_out.margin)),
            ("margin", Some(after.held_out.margin)),
            ("random_accuracy", Some(after.random_accuracies()[1])),
            ("baseline_bleu", cost.map(|cost| cost.baseline)),
            ("bleu", cost.map(|cost| cost.baseline + cost.change.change)),
            ("delta_bleu_low", tested.map(|cost| cost.change.low)),
            ("delta_bleu_high", tested.map(|cost| cost.change.high)),
        ];
        let row_numbers = self.held_out_rows.iter().map(|&row| self.basis.row_number(row).to_string());
        let mut table = Table::default();
        table.add_column("heads", [Cell::text(self.mask().to_string())]);
        table.add_column("is_flipped", [Cell::Flag(self.flip == Flip::Reached)]);
        for (name, number) in numbers {
            table.add_column(name, [number.map_or(Cell::Blank, Cell::Number)]);
        }
        table.add_column("held_out_pairs", [Cell::Long(Vec::from_iter(row_numbers).join(" "))]);
        Figure::new(Self::TABLE, self.title(), &self.summary(), self.provenance(), table)
    }

    fn provenance(&self) -> Provenance {
        let mut provenance = provenance_of(&self.basis, &self.ablation);
        let Cost::Measured(cost) = &self.cost else { return provenance };
        provenance::add_bleu_signature(&mut provenance, &cost.experiment);
        provenance.with_uncaptioned("bleu_corpus", cost.experiment.corpus.name.clone())
    }
}

struct StepRow<'a> {
    half: &'static str,
    /// Of a random draw.
    seed: Option<usize>,
    heads: &'a [HeadId],
    tally: Tally,
}
