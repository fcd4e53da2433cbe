//! A sweep's sentences added up, head by head.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::passes::Pass;
use super::roles::{HeadRole, NUMBERS_PER_HEAD};
use super::sweep::{Ranking, Sweep};
use crate::analysis::figures::provenance::Score;
use crate::data::metrics::bootstrap::{Estimate, compare};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::HeadId;

/// Resampling fewer sentences than this gives intervals that are far too narrow.
const FEWEST_TO_TEST: usize = 30;
/// A ranking means little unless one head in this many stands out from the noise.
const HEADS_PER_SIGNIFICANT: usize = 20;

/// One number for each head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Column {
    Bleu,
    Chrf,
    Changed,
    Loss,
    Gradient,
    Role(HeadRole),
}

impl Column {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Bleu, Self::Chrf, Self::Changed, Self::Loss, Self::Gradient]
            .into_iter()
            .chain(HeadRole::ALL.map(Self::Role))
    }

    pub fn pass(self) -> Pass {
        match self {
            Self::Bleu | Self::Chrf | Self::Changed => Pass::Translations,
            Self::Loss => Pass::Loss,
            Self::Gradient => Pass::Gradient,
            Self::Role(_) => Pass::Roles,
        }
    }

    pub fn score(self) -> Option<Score> {
        match self {
            Self::Bleu => Some(Score::Bleu),
            Self::Chrf => Some(Score::Chrf),
            _ => None,
        }
    }

    pub fn needs_references(self) -> bool {
        !matches!(self, Self::Changed | Self::Role(_))
    }
}

/// What masking each head alone does to a measure.
#[derive(Clone)]
pub struct Ablation {
    pub baseline: f64,
    pub estimates: BTreeMap<HeadId, Estimate>,
    pub sentences: usize,
    tested: usize,
}

impl Ablation {
    /// Whether a change can be told from noise at all.
    pub fn is_tested(&self) -> bool {
        self.sentences >= FEWEST_TO_TEST
    }

    pub fn significant(&self) -> Vec<HeadId> {
        self.estimates
            .iter()
            .filter(|(_, estimate)| self.is_tested() && estimate.is_significant())
            .map(|(&head, _)| head)
            .collect()
    }

    pub fn can_rank(&self) -> bool {
        self.significant().len() >= self.tested.max(1).div_ceil(HEADS_PER_SIGNIFICANT)
    }
}

#[derive(Clone, Default)]
pub struct Summary {
    pub ablations: BTreeMap<Column, Ablation>,
    /// The other columns, each with the number of sentences behind it.
    pub means: BTreeMap<Column, (BTreeMap<HeadId, f64>, usize)>,
}

impl Summary {
    pub fn of(sweep: &Sweep, resamples: usize) -> Self {
        let mut summary = Self::default();
        Pass::ALL.into_iter().for_each(|pass| summary.update(sweep, pass, resamples));
        summary
    }

    /// A head is missing where the column does not apply to it.
    pub fn values(&self, column: Column) -> BTreeMap<HeadId, f64> {
        let changes = self
            .ablations
            .get(&column)
            .map(|ablation| ablation.estimates.iter().map(|(&head, estimate)| (head, estimate.change)).collect());
        changes.or_else(|| Some(self.means.get(&column)?.0.clone())).unwrap_or_default()
    }

    pub fn sentences(&self, column: Column) -> usize {
        self.ablations
            .get(&column)
            .map(|ablation| ablation.sentences)
            .or_else(|| Some(self.means.get(&column)?.1))
            .unwrap_or(0)
    }

    /// By the changes in score, which order the heads as the scores do.
    pub fn ranking(&self, sweep: &Sweep) -> Ranking {
        let changes = self.values(Column::Bleu).into_iter().zip(self.values(Column::Chrf).into_values());
        Ranking(
            changes
                .filter(|((head, _), _)| !sweep.experiment.base.contains(*head))
                .map(|((head, bleu), chrf)| (head, Scores { bleu, chrf }))
                .collect(),
        )
    }

    pub fn update(&mut self, sweep: &Sweep, pass: Pass, resamples: usize) {
        let heads = sweep.experiment.heads();
        // The baseline's mask, then those of the heads in use: only these are tested.
        let tried: Vec<_> =
            (0..=heads.len()).filter(|&mask| mask == 0 || !sweep.experiment.base.contains(heads[mask - 1])).collect();
        let (masks, token_count) = (tried.len(), heads.len() + 1);
        let mut ablate = |column, baseline, sentences, estimates: Vec<Estimate>| {
            if sentences > 0 {
                let unchanged =
                    heads.iter().map(|&head| (head, Estimate { p: 1.0, corrected_p: 1.0, ..Estimate::default() }));
                let estimates = unchanged.chain(tried[1..].iter().map(|mask| heads[mask - 1]).zip(estimates)).collect();
                self.ablations.insert(column, Ablation { baseline, sentences, tested: masks - 1, estimates });
            }
        };
        let ratio = |[sum, count]: [f64; 2]| [sum / count];
        let rows: Vec<_> = sweep
            .numbers
            .get(&pass)
            .into_iter()
            .flat_map(BTreeMap::values)
            .filter(|numbers| !numbers.is_empty())
            .collect();
        let total = |place: usize| rows.iter().map(|numbers| f64::from(numbers[place])).sum::<f64>();
        let in_use = heads.iter().copied().enumerate().filter(|&(_, head)| !sweep.experiment.base.contains(head));
        match pass {
            Pass::Translations if sweep.done(pass) > 0 => {
                let rows: Vec<_> = sweep.translations.values().filter(|outputs| outputs.is_translated()).collect();
                let [changed] = compare(
                    [masks, rows.len()],
                    resamples,
                    |mask, row| [f64::from(rows[row].is_changed(tried[mask])), 1.0],
                    ratio,
                );
                ablate(Column::Changed, 0.0, rows.len(), changed);

                let rows: Vec<_> = rows.into_iter().filter(|outputs| outputs.is_scored()).collect();
                let both = |sums| {
                    let Scores { bleu, chrf } = Counts(sums).scores();
                    [bleu, chrf]
                };
                let [bleu, chrf] =
                    compare([masks, rows.len()], resamples, |mask, row| rows[row].counts(tried[mask]).0, both);
                let baseline = rows.iter().map(|outputs| outputs.counts(0)).sum::<Counts>().scores();
                ablate(Column::Bleu, baseline.bleu, rows.len(), bleu);
                ablate(Column::Chrf, baseline.chrf, rows.len(), chrf);
            }
            _ if rows.is_empty() => {}
            Pass::Translations => {}
            Pass::Loss => {
                let [loss] = compare(
                    [masks, rows.len()],
                    resamples,
                    |mask, row| [rows[row][tried[mask]].into(), rows[row][token_count].into()],
                    ratio,
                );
                ablate(Column::Loss, total(0) / total(token_count), rows.len(), loss);
            }
            Pass::Gradient => {
                let mean = |place: usize| {
                    rows.iter().map(|numbers| f64::from(numbers[place].abs())).sum::<f64>() / rows.len() as f64
                };
                self.means
                    .insert(Column::Gradient, (in_use.map(|(place, head)| (head, mean(place))).collect(), rows.len()));
            }
            Pass::Roles => {
                for role in HeadRole::ALL {
                    let places =
                        in_use.clone().map(|(place, head)| (head, place * NUMBERS_PER_HEAD + 2 * role as usize));
                    let means = places
                        .map(|(head, place)| (head, total(place) / total(place + 1)))
                        .filter(|mean| mean.1.is_finite());
                    self.means.insert(Column::Role(role), (means.collect(), rows.len()));
                }
            }
        }
    }
}
