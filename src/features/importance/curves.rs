//! Scores as more and more heads are masked, in three orders (Zhou et al., Fig. 2).

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::passes::Pass;
use super::sweep::{Ranking, Sweep};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::{MaskPlan, Outputs};
use crate::analysis::run_context::{RunContext, shuffled};
use crate::common::wording::{counted, grouped};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::{HeadId, HeadMask};

const RANDOM_ORDERS: u64 = 5;
const SPLIT_SEED: u64 = 2024;

/// Which sentences rank the heads, and which give the scores.
pub struct Split {
    pub rank_rows: Vec<usize>,
    pub score_rows: Vec<usize>,
    /// For a caption.
    pub description: String,
    is_held_out: bool,
}

impl Split {
    pub fn of(experiment: &Experiment, is_same: bool) -> Result<Self> {
        if is_same { Self::same(experiment) } else { Self::halves(experiment) }
    }

    fn halves(experiment: &Experiment) -> Result<Self> {
        let rows = shuffled(Self::scorable(experiment, 2)?, SPLIT_SEED);
        // A source that is in the corpus twice stays on one side.
        let seen: std::collections::HashSet<_> =
            experiment.pairs(&rows[..rows.len() / 2]).into_iter().map(|pair| &pair.source).collect();
        let (rank_rows, score_rows): (Vec<_>, Vec<_>) =
            rows.iter().partition(|&&row| seen.contains(&experiment.corpus.pairs[row].source));
        ensure!(!score_rows.is_empty(), "{} has too few different sentences to hold any out", experiment.corpus.name);
        let description = format!(
            "Ranked on {} and scored on the other {}.",
            counted(rank_rows.len(), "sentence"),
            grouped(score_rows.len())
        );
        Ok(Self { rank_rows, score_rows, description, is_held_out: true })
    }

    fn same(experiment: &Experiment) -> Result<Self> {
        let rows = Self::scorable(experiment, 1)?;
        let description =
            format!("Ranked and scored on the same {}, which flatters pruning.", counted(rows.len(), "sentence"));
        Ok(Self { rank_rows: rows.clone(), score_rows: rows, description, is_held_out: false })
    }

    pub fn corpora(ranked_on: &Experiment, scored_on: &Experiment) -> Result<Self> {
        let (rank_rows, score_rows) = (Self::scorable(ranked_on, 1)?, Self::scorable(scored_on, 1)?);
        let seen: std::collections::HashSet<_> =
            ranked_on.pairs(&rank_rows).into_iter().map(|pair| &pair.source).collect();
        let shared = scored_on.pairs(&score_rows).into_iter().filter(|pair| seen.contains(&pair.source)).count();
        let overlap = if shared > 0 { format!(", of which {shared} were also ranked on") } else { String::new() };
        let description = format!(
            "Ranked on {} of {} and scored on {}{overlap}.",
            counted(rank_rows.len(), "sentence"),
            ranked_on.corpus.name,
            grouped(score_rows.len())
        );
        Ok(Self { rank_rows, score_rows, description, is_held_out: true })
    }

    fn scorable(experiment: &Experiment, fewest: usize) -> Result<Vec<usize>> {
        let rows = experiment.rows_with_references();
        ensure!(
            rows.len() >= fewest,
            "pruning needs at least {} with a reference, and {} has {}",
            counted(fewest, "sentence"),
            experiment.corpus.name,
            rows.len()
        );
        Ok(rows)
    }

    /// Sweeps what is missing of the ranking rows.
    pub fn rank(&self, context: RunContext<'_>, sweep: &mut Sweep) -> Result<(Scores, Ranking)> {
        sweep.extend(context, Pass::Translations, &self.rank_rows, |_| {})?;
        Ok(sweep.rank(&self.rank_rows))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Important,
    Unimportant,
    /// With its seed.
    Random(u64),
}

impl Order {
    /// In tables.
    pub fn code(self) -> &'static str {
        match self {
            Self::Important => "important",
            Self::Unimportant => "unimportant",
            Self::Random(_) => "random",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub order: Order,
    /// Besides the baseline's mask.
    pub heads: Vec<HeadId>,
    pub scores: Scores,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curves {
    pub split: String,
    pub sentences: usize,
    pub is_finished: bool,
    pub is_held_out: bool,
    /// One order after another, each from the fewest heads to the most.
    pub points: Vec<Point>,
    /// By row, with a text for each point, where they were kept.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) translations: BTreeMap<usize, Arc<Outputs>>,
}

/// Steps of five as far as the paper's tables go and beyond, then wider ones, where little is left to lose.
pub fn default_counts(heads: usize) -> Vec<usize> {
    let next = |&count: &usize| {
        Some(
            count
                + if heads <= 24 {
                    1
                } else if count < 50 {
                    5
                } else {
                    count / 40 * 10
                },
        )
    };
    std::iter::successors(Some(0), next).take_while(|&count| count < heads).chain([heads]).collect()
}

impl Curves {
    pub fn check_counts(experiment: &Experiment, counts: &[usize]) -> Result<()> {
        let in_use = experiment.heads().len() - experiment.base.len();
        ensure!(counts.iter().all(|&count| count <= in_use), "there are only {} to mask", counted(in_use, "head"));
        Ok(())
    }

    /// With no sentence scored yet.
    pub fn new(experiment: &Experiment, split: &Split, ranking: &Ranking, counts: &[usize]) -> Result<Self> {
        let in_use: Vec<_> = ranking.0.iter().map(|entry| entry.0).collect();
        Self::check_counts(experiment, counts)?;
        let counts: std::collections::BTreeSet<_> = counts.iter().copied().chain([0]).collect();
        let ranked = [(Order::Important, ranking.order(true)), (Order::Unimportant, ranking.order(false))];
        let orders = ranked
            .into_iter()
            .chain((1..=RANDOM_ORDERS).map(|seed| (Order::Random(seed), shuffled(in_use.clone(), seed))));
        let points = orders.flat_map(|(order, heads)| {
            counts.iter().map(move |&count| Point { order, heads: heads[..count].to_vec(), scores: Scores::default() })
        });
        let (is_held_out, split, points) = (split.is_held_out, split.description.clone(), points.collect());
        Ok(Self { split, sentences: 0, is_finished: false, is_held_out, points, translations: BTreeMap::new() })
    }

    /// `on_block` gets the curves of the sentences done so far.
    pub fn measure(
        mut self,
        context: RunContext<'_>,
        experiment: &Experiment,
        split: &Split,
        keeps_translations: bool,
        mut on_block: impl FnMut(&Self),
    ) -> Result<Self> {
        let masks = self.points.iter().map(|point| experiment.base.with(point.heads.iter().copied())).collect();
        score_masks(context, "Pruning", experiment, &split.score_rows, masks, |scores, block| {
            self.points.iter_mut().zip(scores).for_each(|(point, scores)| point.scores = *scores);
            self.sentences += block.len();
            self.translations.extend(
                block
                    .into_iter()
                    .filter(|_| keeps_translations)
                    .map(|(row, outputs)| (row, Arc::new(outputs.unscored()))),
            );
            on_block(&self);
        })?;
        Ok(Self { is_finished: true, ..self })
    }

    /// For curves that were read from a file.
    pub(super) fn check(&self, experiment: &Experiment) -> Result<()> {
        ensure!(self.points.first().is_some_and(|point| point.heads.is_empty()), "its curves have no baseline");
        for (&row, outputs) in &self.translations {
            ensure!(row < experiment.corpus.pairs.len(), "it has results for a row that its corpus lacks");
            outputs.check(self.points.len())?;
        }
        Ok(())
    }
}

/// Each mask's scores on `rows`. `on_block` gets them so far, with the rows that have just been added.
pub(super) fn score_masks(
    context: RunContext<'_>,
    stage: &str,
    experiment: &Experiment,
    rows: &[usize],
    masks: Vec<HeadMask>,
    mut on_block: impl FnMut(&[Scores], Vec<(usize, Outputs)>),
) -> Result<Vec<Scores>> {
    let (mut sums, mut sentences) = (vec![Counts::default(); masks.len()], 0);
    let plan = MaskPlan::new(masks, experiment.run.layout);
    context.in_blocks(stage, rows, |block| {
        let translated =
            block.iter().copied().zip(plan.translate(context, &experiment.pairs(block), experiment.tokenize)?);
        let scored: Vec<_> = translated.filter(|(_, outputs)| outputs.is_scored()).collect();
        for (_, outputs) in &scored {
            sums.iter_mut().enumerate().for_each(|(mask, sum)| *sum += outputs.counts(mask));
            sentences += 1;
        }
        on_block(&sums.iter().map(Counts::scores).collect::<Vec<_>>(), scored);
        Ok(())
    })?;
    ensure!(sentences > 0, "none of the sentences to score could be translated");
    Ok(sums.iter().map(Counts::scores).collect())
}

/// 0, 5, ... 30 heads, or as many steps as a smaller model has room for.
pub fn paper_counts(heads: usize) -> Vec<usize> {
    (0..=heads).step_by((heads / 6).clamp(1, 5)).take(7).collect()
}
