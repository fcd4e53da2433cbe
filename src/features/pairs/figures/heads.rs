//! The grids and the table of the heads' effects, and the grid of the first look.

use std::collections::BTreeMap;

use super::{edited, extent, provenance_of, tally_text};
use crate::analysis::figures::{GridOptions, Measure};
use crate::common::wording::{counted, signed};
use crate::data::metrics::bootstrap::{Estimate, FEWEST_TO_TEST};
use crate::engine::heads::{Edit, HeadId};
use crate::features::pairs::{FirstLook, HeadEffect, HeadFindings};
use crate::plot::{Cell, Figure, Provenance, Scale, Table};

/// What the grid's colours can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadValue {
    Margin,
    Accuracy,
    /// Only patching has it.
    Recovered,
}

impl HeadValue {
    pub const ALL: [Self; 3] = [Self::Margin, Self::Accuracy, Self::Recovered];

    pub fn figure_name(self) -> &'static str {
        match self {
            Self::Margin => "contrast-margin",
            Self::Accuracy => "contrast-accuracy",
            Self::Recovered => "contrast-recovered",
        }
    }

    /// Before any row is done.
    pub fn blank(self, ablation: &Edit) -> Measure {
        let edited = edited(ablation);
        let how = match ablation {
            Edit::Mean(_) => "replaced by its mean",
            Edit::Patch(_) => "patched from the counterfactual source",
            _ => edited,
        };
        let (title, unit, note) = match self {
            Self::Margin => (
                "Change in the margin",
                format!("Change in the margin when {edited}, in nats"),
                format!("The mean margin with one head {how}, minus the baseline's. Negative is important."),
            ),
            Self::Accuracy => (
                "Change in accuracy",
                format!("Change in accuracy when {edited}, in points"),
                format!("The accuracy with one head {how}, minus the baseline's. Negative is important."),
            ),
            Self::Recovered => (
                "Share recovered",
                "Share of the counterfactuals' effect".to_owned(),
                "What patching one head does to the mean margin, over what the counterfactual sources do.".to_owned(),
            ),
        };
        Measure {
            name: self.figure_name().to_owned(),
            title: title.to_owned(),
            note,
            unit,
            values: BTreeMap::new(),
            // Reversed, so that an important head has one colour in all three grids.
            scale: Scale { is_reversed: self == Self::Recovered, ..Scale::covering(1.0, true) },
            dots: Some(("significant".to_owned(), Vec::new())),
            estimates: BTreeMap::new(),
            unmeasured: Vec::new(),
        }
    }
}

impl HeadFindings {
    pub const TABLE: &str = "contrast-heads";

    pub fn provenance(&self) -> Provenance {
        provenance_of(&self.sweep.basis, &self.sweep.ablation)
    }

    /// What the grid rests on, and whether that is enough.
    pub fn summary(&self) -> String {
        self.summary_of(HeadValue::Margin)
    }

    fn summary_of(&self, value: HeadValue) -> String {
        let mut text = extent(&self.sweep.rows);
        if self.effects.is_empty() {
            return text + ".";
        }
        if let masked @ 1.. = self.sweep.basis.mask.len() {
            text += &format!(", with {} already edited", counted(masked, "head"));
        }
        text += &format!("; baseline {}.", tally_text(self.baseline));
        match self.gap() {
            Some(gap) if self.sweep.basis.mask.is_empty() => {
                text += &format!(" The counterfactual sources change the margin by {}.", signed(gap, 2));
            }
            Some(gap) => {
                text += &format!(
                    " Shares are of the {} that the counterfactual sources still change under this mask.",
                    signed(gap, 2)
                )
            }
            None if self.counterfactual.is_some() => text += " The counterfactual sources do not change the margin.",
            None => {}
        }
        let significant = self.estimates(value).values().filter(|estimate| estimate.is_significant()).count();
        text + &match (self.is_tested(), self.sweep.rows.is_finished()) {
            (true, true) => format!(" Significant: {}.", counted(significant, "head")),
            (true, false) => format!(" Significant so far: {}.", counted(significant, "head")),
            (false, _) => format!(" Intervals and significance need {FEWEST_TO_TEST} pairs."),
        }
    }

    /// The share recovered has the margin's interval and test, with the counterfactuals' effect taken as exact.
    fn estimates(&self, value: HeadValue) -> BTreeMap<HeadId, Estimate> {
        let estimate = |head: HeadId, effect: &HeadEffect| match value {
            HeadValue::Margin => Some(effect.margin),
            HeadValue::Accuracy => Some(effect.accuracy),
            HeadValue::Recovered => {
                let gap = self.gap()?;
                let [one, other] = [effect.margin.low, effect.margin.high].map(|end| end / gap + 0.0);
                let change = self.recovered(head)?;
                Some(Estimate { change, low: one.min(other), high: one.max(other), ..effect.margin })
            }
        };
        self.effects.iter().filter_map(|(&head, effect)| Some((head, estimate(head, effect)?))).collect()
    }

    pub fn measure(&self, value: HeadValue) -> Measure {
        let estimates = self.estimates(value);
        let mut measure = value.blank(&self.sweep.ablation);
        measure.note += &format!(" {}", self.summary_of(value));
        measure.values = estimates.iter().map(|(&head, estimate)| (head, estimate.change)).collect();
        measure.scale.limit = Scale::fitting(measure.values.values(), true).limit;
        if self.is_tested() {
            let significant = estimates.keys().copied().filter(|head| estimates[head].is_significant());
            measure.dots = measure.dots.map(|(meaning, _)| (meaning, significant.collect()));
            measure.estimates = estimates;
        }
        measure
    }

    /// The table of heads, and each grid that it has values for.
    pub fn figures(&self, options: GridOptions) -> Vec<Figure> {
        if self.effects.is_empty() {
            return Vec::new();
        }
        let layout = self.sweep.basis.setup.model.layout();
        let table =
            Figure::new(Self::TABLE, "The table of all heads", &self.summary(), self.provenance(), self.table());
        let measures = HeadValue::ALL.map(|value| self.measure(value)).into_iter();
        let grids = measures.filter(|measure| !measure.values.is_empty());
        [table].into_iter().chain(grids.map(|measure| measure.figure(layout, self.provenance(), options))).collect()
    }

    /// The first row is the baseline.
    fn table(&self) -> Table {
        let mut table = Table::default();
        let mut add = |name: &str, of_baseline: Cell<'static>, cell: &dyn Fn(HeadId, &HeadEffect) -> Cell<'static>| {
            let of_heads = self.effects.iter().map(|(&head, effect)| cell(head, effect));
            table.add_column(name, [of_baseline].into_iter().chain(of_heads));
        };
        let (accuracy, margin) = (self.baseline.accuracy, self.baseline.margin);
        add("head", Cell::text("none"), &|head, _| Cell::text(head.to_string()));
        add("accuracy", Cell::Number(accuracy), &|_, effect| Cell::Number(accuracy + effect.accuracy.change));
        add("margin", Cell::Number(margin), &|_, effect| Cell::Number(margin + effect.margin.change));
        add("delta_accuracy", Cell::Number(0.0), &|_, effect| Cell::Number(effect.accuracy.change));
        add("delta_margin", Cell::Number(0.0), &|_, effect| Cell::Number(effect.margin.change));
        if self.counterfactual.is_some() {
            let share = |share: Option<f64>| share.map_or(Cell::Blank, Cell::Number);
            add("recovered", share(self.gap().map(|_| 0.0)), &|head, _| share(self.recovered(head)));
        }
        for (name, value) in [("delta_margin", HeadValue::Margin), ("delta_accuracy", HeadValue::Accuracy)] {
            let estimates = self.estimates(value);
            let mut add_test = |ending: &str, cell: fn(&Estimate) -> Cell<'static>| {
                let tested =
                    |head, _: &HeadEffect| if self.is_tested() { cell(&estimates[&head]) } else { Cell::Blank };
                add(&format!("{name}_{ending}"), Cell::Blank, &tested);
            };
            add_test("low", |estimate| Cell::Number(estimate.low));
            add_test("high", |estimate| Cell::Number(estimate.high));
            add_test("p", |estimate| Cell::Number(estimate.p));
            add_test("corrected_p", |estimate| Cell::Number(estimate.corrected_p));
            add_test("significant", |estimate| Cell::Flag(estimate.is_significant()));
        }
        table
    }
}

impl FirstLook {
    pub const GRID: &str = "contrast-estimate";

    pub fn summary(&self) -> String {
        let pairs = counted(self.rows.scored().count(), "pair");
        format!("An estimate, to first order, from backward passes over {pairs}. It can miss large effects.")
    }

    pub fn figure(&self, options: GridOptions) -> Figure {
        let blank = HeadValue::Margin.blank(&self.ablation);
        let values = self.values();
        let measure = Measure {
            name: Self::GRID.to_owned(),
            title: "Estimated change in the margin".to_owned(),
            note: format!("{} {}", blank.note, self.summary()),
            unit: format!("Estimated change in the margin when {}, in nats", edited(&self.ablation)),
            scale: Scale::fitting(values.values(), true),
            values,
            dots: None,
            estimates: BTreeMap::new(),
            unmeasured: Vec::new(),
        };
        measure.figure(self.basis.setup.model.layout(), provenance_of(&self.basis, &self.ablation), options)
    }
}
