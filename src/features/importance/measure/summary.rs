//! A sweep's sentences added up into columns, each of one number for every head.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::roles::NUMBERS_PER_HEAD;
use super::{HeadRole, Pass, Ranking, Sweep};
use crate::analysis::experiment::Experiment;
use crate::analysis::figures::provenance::Score;
use crate::data::metrics::bootstrap::{Estimate, FEWEST_TO_TEST, compare, correct};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::{HeadId, HeadLayout};

/// A ranking means little unless one head in this many stands out from the noise.
const HEADS_PER_SIGNIFICANT: usize = 20;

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
        let importances = [Self::Bleu, Self::Chrf, Self::Changed, Self::Loss, Self::Gradient];
        let roles = HeadRole::OF_ENCODER_DECODER.into_iter().chain(HeadRole::OF_LANGUAGE_MODEL);
        importances.into_iter().chain(roles.map(Self::Role))
    }

    /// Whether a model of this shape has it.
    pub fn is_in(self, layout: HeadLayout) -> bool {
        match self {
            Self::Role(role) => HeadRole::all_in(layout).contains(&role),
            _ => true,
        }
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

#[derive(Clone, Default)]
pub struct Summary(BTreeMap<Column, Totals>);

#[derive(Clone)]
struct Totals {
    values: BTreeMap<HeadId, f64>,
    sentences: usize,
    ablation: Option<Ablation>,
}

/// For a column whose values are changes, each caused by masking one head.
#[derive(Clone)]
pub struct Ablation {
    pub baseline: f64,
    /// Empty if there are too few sentences to tell a change from noise.
    pub estimates: BTreeMap<HeadId, Estimate>,
    pub significant: Vec<HeadId>,
    pub can_rank: bool,
    /// The heads in use that a shortlist left out.
    pub unmeasured: Vec<HeadId>,
}

impl Summary {
    pub fn of(sweep: &Sweep, resamples: usize) -> Self {
        let mut summary = Self::default();
        for pass in Pass::ALL {
            summary.update(sweep, pass, resamples);
        }
        summary
    }

    /// A head is missing where the column does not apply to it, or where it is [unmeasured](Self::unmeasured).
    pub fn values(&self, column: Column) -> BTreeMap<HeadId, f64> {
        self.0.get(&column).map(|totals| totals.values.clone()).unwrap_or_default()
    }

    pub fn sentences(&self, column: Column) -> usize {
        self.0.get(&column).map_or(0, |totals| totals.sentences)
    }

    pub fn ablation(&self, column: Column) -> Option<&Ablation> {
        self.0.get(&column)?.ablation.as_ref()
    }

    /// Whether enough heads stand out from noise for their order to mean something.
    pub fn can_rank(&self, column: Column) -> bool {
        self.ablation(column).is_some_and(|tested| tested.can_rank)
    }

    pub fn unmeasured(&self, column: Column) -> &[HeadId] {
        self.ablation(column).map_or(&[], |ablation| &ablation.unmeasured)
    }

    /// Those that have any sentence.
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.0.keys().copied()
    }

    /// By the changes in score, which order the heads as the scores do. It is empty unless all are measured.
    pub fn ranking(&self, experiment: &Experiment) -> Ranking {
        if !self.unmeasured(Column::Bleu).is_empty() {
            return Ranking(Vec::new());
        }
        let [bleu, chrf] = [Column::Bleu, Column::Chrf].map(|column| self.values(column));
        let scores = |(_, head)| Some((head, Scores { bleu: *bleu.get(&head)?, chrf: chrf[&head] }));
        Ranking(experiment.heads_in_use().filter_map(scores).collect())
    }

    pub fn update(&mut self, sweep: &Sweep, pass: Pass, resamples: usize) {
        let experiment = &sweep.experiment;
        let ratio = |[sum, count]: [f64; 2]| [sum / count];
        let rows = sweep.measured_rows(pass);
        let mut insert_means = |column, mean: &dyn Fn(usize) -> f64| {
            let means = experiment.heads_in_use().map(|(place, head)| (head, mean(place)));
            let values = means.filter(|(_, mean)| mean.is_finite()).collect();
            self.0.insert(column, Totals { values, sentences: rows.len(), ablation: None });
        };
        match pass {
            Pass::Translations => {
                // What is there may be of another shortlist.
                self.0.retain(|column, _| column.pass() != pass);
                let (translations, tried) = sweep.shown_translations();
                // A test needs a fair sample.
                let resamples = if sweep.shortlist().is_none_or(|list| list.is_settled) { resamples } else { 0 };
                let mut rows: Vec<_> = translations.values().filter(|row| row.is_translated()).collect();
                let changes = |mask, row: usize| [f64::from(rows[row].is_changed(mask)), 1.0];
                self.0.extend(ablate(experiment, &tried, [Column::Changed], rows.len(), resamples, changes, ratio));

                rows.retain(|row| row.is_scored());
                let counts = |mask, row: usize| rows[row].counts(mask).0;
                let scores = |sums| {
                    let Scores { bleu, chrf } = Counts(sums).scores();
                    [bleu, chrf]
                };
                let columns = [Column::Bleu, Column::Chrf];
                self.0.extend(ablate(experiment, &tried, columns, rows.len(), resamples, counts, scores));
            }
            _ if rows.is_empty() => {}
            Pass::Loss => {
                let tokens = rows[0].len() - 1;
                let losses = |mask: usize, row: usize| [rows[row][mask], rows[row][tokens]].map(f64::from);
                let tried = sweep.masks_in_use();
                self.0.extend(ablate(experiment, &tried, [Column::Loss], rows.len(), resamples, losses, ratio));
            }
            Pass::Gradient => insert_means(Column::Gradient, &|place| {
                rows.iter().map(|row| f64::from(row[place].abs())).sum::<f64>() / rows.len() as f64
            }),
            Pass::Roles => {
                let total = |place: usize| rows.iter().map(|row| f64::from(row[place])).sum::<f64>();
                for (number, role) in HeadRole::all_in(experiment.run.layout).into_iter().enumerate() {
                    let sum_at = |place| place * NUMBERS_PER_HEAD + 2 * number;
                    insert_means(Column::Role(role), &|place| total(sum_at(place)) / total(sum_at(place) + 1));
                }
            }
        }
    }
}

/// Tests each head that was `tried`, with the number of its mask, against the baseline.
/// `counts` are of a mask and a sentence, and `scores` of their sums.
fn ablate<const COUNTS: usize, const COLUMNS: usize>(
    experiment: &Experiment,
    tried: &[(usize, HeadId)],
    columns: [Column; COLUMNS],
    sentences: usize,
    resamples: usize,
    counts: impl Fn(usize, usize) -> [f64; COUNTS] + Sync,
    scores: impl Fn([f64; COUNTS]) -> [f64; COLUMNS] + Sync,
) -> Vec<(Column, Totals)> {
    if sentences == 0 {
        return Vec::new();
    }
    let (masks, heads): (Vec<_>, Vec<_>) = tried.iter().copied().unzip();
    let in_use = Vec::from_iter(experiment.heads_in_use().map(|(_, head)| head));
    let masks = [vec![0], masks].concat();
    let tests = compare([masks.len(), sentences], resamples, |system, row| counts(masks[system], row), &scores);
    let baselines = scores(std::array::from_fn(|count| (0..sentences).map(|row| counts(0, row)[count]).sum()));
    let totals = tests.into_iter().zip(baselines).map(|(mut tested, baseline)| {
        // A shortlist is chosen on these sentences, so a correction over it alone would flatter its heads.
        correct(&mut tested, in_use.len());
        let mut estimates: BTreeMap<_, _> = heads.iter().copied().zip(tested).collect();
        let unchanged = |head| (head, Estimate::UNCHANGED);
        estimates.extend(experiment.base.iter().filter(|&head| !experiment.is_in_use(head)).map(unchanged));
        let values = estimates.iter().map(|(&head, estimate)| (head, estimate.change)).collect();
        if sentences < FEWEST_TO_TEST || resamples == 0 {
            estimates.clear();
        }
        let significant: Vec<_> = estimates.keys().copied().filter(|head| estimates[head].is_significant()).collect();
        let can_rank = significant.len() >= in_use.len().max(1).div_ceil(HEADS_PER_SIGNIFICANT);
        let unmeasured = in_use.iter().copied().filter(|head| !heads.contains(head)).collect();
        Totals {
            values,
            sentences,
            ablation: Some(Ablation { baseline, estimates, significant, can_rank, unmeasured }),
        }
    });
    columns.into_iter().zip(totals).collect()
}
