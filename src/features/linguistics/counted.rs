//! A sweep and its pruning orders, counted by category.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::{Correlation, Count, Linguist, Tally};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::Outputs;
use crate::common::control::Control;
use crate::data::annotate::{Category, Level};
use crate::engine::heads::{HeadId, HeadMask};
use crate::features::importance::{Curves, Order, Results};

const EXAMPLES: usize = 5;

/// Zhou et al., Table 5.
pub struct Example {
    pub row: usize,
    pub masked: usize,
    /// With the most important heads.
    pub mask: HeadMask,
    /// The reference, and the translations with no heads, the most important and the least important masked.
    pub texts: [String; 4],
}

pub struct Counted {
    pub linguist: Arc<Linguist>,
    pub results: Results,
    /// The baseline, and then each head masked alone.
    pub by_head: Vec<Tally>,
    /// For each point of the results' `category_curves`.
    pub by_point: Vec<Tally>,
    pub examples: Vec<Example>,
}

type Rows<'a> = Vec<(usize, &'a str, &'a Outputs)>;

fn with_references<'a>(experiment: &'a Experiment, translations: &'a BTreeMap<usize, Arc<Outputs>>) -> Rows<'a> {
    let translated = translations.iter().filter(|(_, outputs)| outputs.is_translated());
    translated
        .filter_map(|(&row, outputs)| Some((row, &**experiment.corpus.pairs[row].references.first()?, &**outputs)))
        .collect()
}

/// Every reference and output that counting will ask an annotator for.
pub fn texts_to_annotate(results: &Results) -> BTreeSet<&str> {
    let all = [&results.sweep.translations]
        .into_iter()
        .chain(results.category_curves.iter().map(|curves| &curves.translations));
    let rows = all.flat_map(|translations| with_references(&results.sweep.experiment, translations));
    rows.flat_map(|(_, reference, outputs)| outputs.texts.iter().map(String::as_str).chain([reference]))
        .filter(|text| !text.is_empty())
        .collect()
}

impl Counted {
    pub fn new(linguist: Arc<Linguist>, results: Results, control: &dyn Control) -> Result<Self> {
        let experiment = &results.sweep.experiment;
        let tally = |masks: usize, rows: &Rows<'_>| {
            linguist.tally(
                masks,
                rows,
                |(_, reference, outputs)| (reference, (0..masks).map(|mask| outputs.text(mask)).collect()),
                control,
            )
        };
        let by_head = tally(experiment.heads().len() + 1, &with_references(experiment, &results.sweep.translations))?;
        let (mut by_point, mut examples) = (Vec::new(), Vec::new());
        if let Some(curves) = &results.category_curves {
            let rows = with_references(experiment, &curves.translations);
            (by_point, examples) = (
                tally(curves.points.len(), &rows)?,
                find_examples(&linguist, &experiment.base, curves, &rows, control)?,
            );
        }
        Ok(Self { linguist, results, by_head, by_point, examples })
    }

    pub fn experiment(&self) -> &Experiment {
        &self.results.sweep.experiment
    }

    pub fn baseline(&self, category: &Category) -> Count {
        self.linguist.count(&self.by_head[0], category)
    }

    /// Each head in use, with what masking it alone does to a category's accuracy. Empty if the references have none of it.
    pub fn changes(&self, category: &Category) -> BTreeMap<HeadId, f64> {
        let (experiment, baseline) = (self.experiment(), self.baseline(category));
        let heads = experiment
            .run
            .layout
            .heads()
            .zip(&self.by_head[1..])
            .filter(|(head, _)| baseline.total > 0 && !experiment.base.contains(*head));
        heads
            .map(|(head, tally)| (head, self.linguist.count(tally, category).accuracy() - baseline.accuracy()))
            .collect()
    }

    /// Each head in use, with what masking it alone does to BLEU on the same sentences.
    pub fn bleu_changes(&self) -> BTreeMap<HeadId, f64> {
        let (baseline, ranking) = self.results.sweep.rank(&self.experiment().all_rows());
        ranking.0.into_iter().map(|(head, scores)| (head, scores.bleu - baseline.bleu)).collect()
    }

    pub fn correlation(&self, bleu_changes: &BTreeMap<HeadId, f64>, category: &Category) -> Option<Correlation> {
        let (importance, contribution): (Vec<_>, Vec<_>) =
            self.changes(category).iter().map(|(head, change)| (bleu_changes[head], *change)).unzip();
        Correlation::of(&importance, &contribution)
    }
}

/// The sentences that lose the most words to the first step of important heads, less those that they lose to unimportant ones.
fn find_examples(
    linguist: &Linguist,
    base: &HeadMask,
    curves: &Curves,
    rows: &Rows<'_>,
    control: &dyn Control,
) -> Result<Vec<Example>> {
    let first_step = |order| curves.points.iter().position(|point| point.order == order && !point.heads.is_empty());
    let (Some(important), Some(unimportant)) = (first_step(Order::Important), first_step(Order::Unimportant)) else {
        return Ok(Vec::new());
    };
    let mut margins = BTreeMap::<usize, isize>::new();
    for (point, sign) in [(important, 1), (unimportant, -1)] {
        let texts: Vec<_> = rows
            .iter()
            .enumerate()
            .map(|(place, (_, reference, outputs))| (place, [reference, outputs.text(0), outputs.text(point)]))
            .collect();
        for loss in linguist.losses(&Vec::from_iter(Level::Pos.categories()), &texts, control)? {
            *margins.entry(loss.row).or_default() += sign * loss.count as isize;
        }
    }
    let mut ranked: Vec<_> = margins.into_iter().filter(|margin| margin.1 > 0).collect();
    ranked.sort_by_key(|margin| -margin.1);
    let example = |(place, _): (usize, _)| {
        let (row, reference, outputs) = rows[place];
        let texts = [reference, outputs.text(0), outputs.text(important), outputs.text(unimportant)].map(str::to_owned);
        let heads = &curves.points[important].heads;
        Example { row, masked: heads.len(), mask: base.with(heads.iter().copied()), texts }
    };
    Ok(ranked.into_iter().take(EXAMPLES).map(example).collect())
}
