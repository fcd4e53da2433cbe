//! Every head's effect on the margin to first order, from one backward pass a row.

use std::collections::BTreeMap;

use anyhow::Result;

use super::scorer::Scorer;
use super::{ByRow, PairsBasis};
use crate::analysis::run_context::{Progress, RunContext, shuffled};
use crate::engine::heads::{Edit, HeadId};

/// It is to be ready long before the exact values.
const MOST_ROWS: usize = 16;

#[derive(Clone)]
pub struct FirstLook {
    pub basis: PairsBasis,
    pub ablation: Edit,
    /// Each row's estimated change for each of [`PairsBasis::heads_to_try`].
    pub rows: ByRow<Vec<f32>>,
}

impl FirstLook {
    pub(in crate::features::pairs) fn measure(
        context: RunContext<'_>,
        basis: &PairsBasis,
        ablation: &Edit,
        on_row: impl FnMut(&Self),
    ) -> Result<Self> {
        Self::measure_among(context, basis, ablation, basis.all_rows(), on_row)
    }

    /// On a random sample of `rows`.
    pub(super) fn measure_among(
        context: RunContext<'_>,
        basis: &PairsBasis,
        ablation: &Edit,
        rows: Vec<usize>,
        mut on_row: impl FnMut(&Self),
    ) -> Result<Self> {
        let scorer = Scorer::new(context, basis, ablation)?;
        let total = rows.len().min(MOST_ROWS);
        let mut look = Self { basis: basis.clone(), ablation: ablation.clone(), rows: ByRow::new(rows.len()) };
        for row in shuffled(rows, 0) {
            let done = look.rows.scored().count();
            if done == total {
                break;
            }
            (context.report)(Progress { stage: "Estimating".to_owned(), done, total, time_left: None });
            context.control.proceed()?;
            look.rows.add(&[row], [scorer.approximate_effects(row, ablation)?]);
            on_row(&look);
        }
        look.rows.ensure_any_scored()?;
        Ok(look)
    }

    /// The estimated change in the mean margin. Empty until a row is scored.
    pub fn values(&self) -> BTreeMap<HeadId, f64> {
        let rows = Vec::from_iter(self.rows.scored().map(|(_, changes)| changes));
        if rows.is_empty() {
            return BTreeMap::new();
        }
        let mean = |place: usize| rows.iter().map(|row| f64::from(row[place])).sum::<f64>() / rows.len() as f64;
        let mut values = BTreeMap::from_iter(self.basis.setup.model.layout().heads().map(|head| (head, 0.0)));
        values.extend(self.basis.heads_to_try().into_iter().enumerate().map(|(place, head)| (head, mean(place))));
        values
    }
}
