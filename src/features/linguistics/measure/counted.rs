//! A sweep and its pruning orders, counted by category.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::{Comparison, Correlation, Count, Linguist, Tally};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::Outputs;
use crate::common::control::Control;
use crate::data::annotate::{Category, Level};
use crate::engine::heads::{HeadId, HeadMask};
use crate::features::importance::{Order, Results};

const EXAMPLES: usize = 5;

/// A sentence that the most important heads matter to (Zhou et al., Table 5).
pub struct Example {
    pub row: usize,
    pub important_heads: Vec<HeadId>,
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
    /// Each head in use, with what masking it alone does to BLEU on the same sentences.
    pub bleu_changes: BTreeMap<HeadId, f64>,
    pub examples: Vec<Example>,
}

/// A row that has a reference, and was translated under many masks.
struct Row<'a> {
    number: usize,
    reference: &'a str,
    outputs: &'a Outputs,
}

fn rows_of<'a>(results: &'a Results, translations: &'a BTreeMap<usize, Arc<Outputs>>) -> Vec<Row<'a>> {
    let pairs = &results.sweep.experiment.corpus.pairs;
    let all = translations.iter().filter(|(_, outputs)| outputs.is_translated());
    let row = |number: usize, outputs| Some(Row { number, reference: pairs[number].references.first()?, outputs });
    all.filter_map(|(&number, outputs)| row(number, outputs)).collect()
}

/// Every reference and output that counting will ask an annotator for.
pub fn texts_to_annotate(results: &Results) -> BTreeSet<&str> {
    let mut rows = rows_of(results, &results.sweep.translations);
    rows.extend(results.category_curves.iter().flat_map(|curves| rows_of(results, &curves.translations)));
    let texts = rows.into_iter().flat_map(|row| row.outputs.texts.iter().map(String::as_str).chain([row.reference]));
    texts.filter(|text| !text.is_empty()).collect()
}

impl Counted {
    pub fn new(linguist: Arc<Linguist>, results: Results, control: &dyn Control) -> Result<Self> {
        let tally = |masks: usize, translations| {
            let mut tallies = vec![Tally::default(); masks];
            let rows = rows_of(&results, translations);
            let texts = |outputs| (0..masks).map(|mask| Outputs::text(outputs, mask)).collect();
            linguist.tally(&mut tallies, &rows, |row| (row.reference, texts(row.outputs)), control)?;
            anyhow::Ok(tallies)
        };
        let experiment = &results.sweep.experiment;
        let by_head = tally(experiment.heads().len() + 1, &results.sweep.translations)?;
        let curves = results.category_curves.as_ref();
        let by_point = curves.map_or(Ok(Vec::new()), |curves| tally(curves.points.len(), &curves.translations))?;
        let examples = find_examples(&linguist, &results, control)?;
        let (baseline, ranking) = results.sweep.rank(&experiment.all_rows());
        let bleu_changes = ranking.0.into_iter().map(|(head, scores)| (head, scores.bleu - baseline.bleu)).collect();
        Ok(Self { linguist, results, by_head, by_point, bleu_changes, examples })
    }

    pub fn experiment(&self) -> &Experiment {
        &self.results.sweep.experiment
    }

    /// The baseline's mask with `heads`.
    pub fn mask_with(&self, heads: &[HeadId]) -> HeadMask {
        self.experiment().mask_with(heads.iter().copied())
    }

    pub fn baseline(&self, category: &Category) -> Count {
        self.linguist.count(&self.by_head[0], category)
    }

    /// Each head in use, with what masking it alone does to a category's accuracy. Empty if the references have none of it.
    pub fn changes(&self, category: &Category) -> BTreeMap<HeadId, f64> {
        let baseline = self.baseline(category);
        let accuracy = |place: usize| self.linguist.count(&self.by_head[place + 1], category).accuracy();
        let heads = self.experiment().heads_in_use().filter(|_| baseline.total > 0);
        heads.map(|(place, head)| (head, accuracy(place) - baseline.accuracy())).collect()
    }

    pub fn correlation(&self, category: &Category) -> Option<Correlation> {
        let changes = self.changes(category);
        let importance: Vec<_> = changes.keys().map(|head| self.bleu_changes[head]).collect();
        Correlation::of(&importance, &Vec::from_iter(changes.into_values()))
    }
}

/// The sentences that lose the most words to the first step of important heads, less those that they lose to unimportant ones.
fn find_examples(linguist: &Linguist, results: &Results, control: &dyn Control) -> Result<Vec<Example>> {
    let Some(curves) = &results.category_curves else { return Ok(Vec::new()) };
    let rows = rows_of(results, &curves.translations);
    let first_step = |order| curves.points.iter().position(|point| point.order == order && !point.heads.is_empty());
    let (Some(important), Some(unimportant)) = (first_step(Order::Important), first_step(Order::Unimportant)) else {
        return Ok(Vec::new());
    };
    let parts_of_speech: Vec<_> = Level::Pos.categories().collect();
    let mut margins = vec![0; rows.len()];
    for (point, sign) in [(important, 1), (unimportant, -1)] {
        let compare = |place: usize| {
            let Row { reference, outputs, .. } = rows[place];
            Comparison { row: place, reference, before: outputs.text(0), after: outputs.text(point) }
        };
        for loss in linguist.losses(&parts_of_speech, &Vec::from_iter((0..rows.len()).map(compare)), control)? {
            margins[loss.row] += sign * loss.count as isize;
        }
    }
    let mut ranked: Vec<_> = (0..rows.len()).filter(|&place| margins[place] > 0).collect();
    ranked.sort_by_key(|&place| -margins[place]);
    let example = |place: usize| {
        let Row { number, reference, outputs } = rows[place];
        let texts = [reference, outputs.text(0), outputs.text(important), outputs.text(unimportant)].map(str::to_owned);
        Example { row: number, important_heads: curves.points[important].heads.clone(), texts }
    };
    Ok(ranked.into_iter().take(EXAMPLES).map(example).collect())
}
