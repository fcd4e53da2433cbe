//! The window's figures of the ranking by zeroing against that by means.

use std::sync::Arc;

use super::Studied;
use super::figures::Rankings;
use crate::common::by_address::ByAddress;
use crate::plot::Figure;

#[derive(Clone, PartialEq)]
pub(super) struct ComparisonKey {
    pub by_zeroing: ByAddress<Studied>,
    pub by_means: ByAddress<Studied>,
}

impl ComparisonKey {
    pub fn figures(&self) -> Vec<Arc<Figure>> {
        let rankings = Rankings { by_zeroing: self.by_zeroing.findings(), by_means: self.by_means.findings() };
        rankings.figures().into_iter().map(Arc::new).collect()
    }

    /// Whether the two are of the same sweeps, at whatever stage. The figures are only of passes that are finished.
    pub fn is_of_same_sweeps(&self, other: &Self) -> bool {
        std::ptr::eq(self.by_zeroing.experiment(), other.by_zeroing.experiment())
            && std::ptr::eq(self.by_means.experiment(), other.by_means.experiment())
    }
}
