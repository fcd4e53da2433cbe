//! Each pair's margin, in the full model and under the mask.

use anyhow::Result;

use super::scorer::Scorer;
use super::{ByRow, PairsBasis, Tally};
use crate::analysis::run_context::RunContext;
use crate::engine::heads::{Edit, HeadMask};

#[derive(Clone)]
pub struct Preferences {
    pub basis: PairsBasis,
    pub rows: ByRow<Preference>,
}

/// One row's margins. Without a mask they are equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preference {
    pub full: f32,
    pub masked: f32,
}

/// The rows of one category, or all of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// `None` for all rows.
    pub category: Option<String>,
    pub full: Tally,
    pub masked: Tally,
}

impl Preferences {
    /// For the rows without a category, in a set where others have one.
    pub const NO_CATEGORY: &str = "(none)";

    pub(in crate::features::pairs) fn measure(
        context: RunContext<'_>,
        basis: &PairsBasis,
        on_block: impl FnMut(&Self),
    ) -> Result<Self> {
        Self::measure_by(&Scorer::new(context, basis, &Edit::Zero)?, on_block)
    }

    pub(super) fn measure_by(scorer: &Scorer<'_>, mut on_block: impl FnMut(&Self)) -> Result<Self> {
        let Scorer { context, basis, .. } = *scorer;
        let mut masks = vec![basis.setup.model.with_removed(&HeadMask::default()), basis.base()];
        masks.dedup();
        let preference = |margins: Vec<f32>| Preference { full: margins[0], masked: margins[margins.len() - 1] };
        let mut preferences = Self { basis: basis.clone(), rows: ByRow::new(basis.set.rows.len()) };
        context.in_blocks("Scoring pairs", &basis.all_rows(), |block| {
            let margins = scorer.margins(block, &masks[0], &masks)?;
            preferences.rows.add(block, margins.into_iter().map(|margins| margins.map(preference)));
            on_block(&preferences);
            Ok(())
        })?;
        preferences.rows.ensure_any_scored()?;
        Ok(preferences)
    }

    pub fn category_of(&self, row: usize) -> &str {
        self.basis.set.rows[row].category.as_deref().unwrap_or(Self::NO_CATEGORY)
    }

    /// All rows first, and then each category in the set's order. Empty until a row is scored.
    pub fn groups(&self) -> Vec<Group> {
        let mut categories = Vec::new();
        for (row, _) in self.rows.scored() {
            if !categories.contains(&self.category_of(row)) {
                categories.push(self.category_of(row));
            }
        }
        let all = (!categories.is_empty()).then_some(None);
        if categories == [Self::NO_CATEGORY] {
            categories.clear();
        }
        all.into_iter().chain(categories.into_iter().map(Some)).map(|category| self.group(category)).collect()
    }

    fn group(&self, category: Option<&str>) -> Group {
        let rows = self.rows.scored().filter(|&(row, _)| category.is_none_or(|name| self.category_of(row) == name));
        Group {
            category: category.map(str::to_owned),
            full: Tally::of(rows.clone().map(|(_, preference)| preference.full)),
            masked: Tally::of(rows.map(|(_, preference)| preference.masked)),
        }
    }
}
