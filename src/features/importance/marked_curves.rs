//! The window's pruning chart, with the current mask scored on the sentences that the curves are scored on.

use std::sync::Arc;

use super::figures::pruning::{self, CurrentMask, Marks};
use super::{Curves, RankedOn, Split, Studied};
use crate::app::{State, Table};
use crate::common::by_address::ByAddress;
use crate::data::metrics::Counts;
use crate::engine::heads::HeadMask;
use crate::plot::Figure;

#[derive(Clone, PartialEq)]
pub(super) struct MarkedCurvesKey {
    studied: ByAddress<Studied>,
    mask: HeadMask,
    /// The corpus under the current mask, once it is whole.
    table: Option<ByAddress<Table>>,
}

impl MarkedCurvesKey {
    /// `None` without finished curves, or while the mask is their baseline's.
    pub fn new(studied: &Arc<Studied>, state: &State) -> Option<Self> {
        studied.results.curves.as_ref().filter(|curves| curves.is_finished)?;
        let mask = state.setup()?.model.with_removed(state.mask.get());
        let is_baseline = mask.distance(&studied.experiment().base) == 0;
        let table = state.table().filter(|table| table.is_whole()).map(ByAddress::of);
        (!is_baseline).then(|| Self { studied: ByAddress::of(studied), mask, table })
    }

    pub fn figure(&self) -> Option<Arc<Figure>> {
        let results = &self.studied.results;
        let curves = results.curves.as_ref()?;
        let current = CurrentMask { mask: &self.mask, bleu: self.bleu_as_in(curves) };
        let marks = Marks { search: results.search.as_ref(), current: Some(current) };
        Some(pruning::curves(self.studied.experiment(), curves, marks).into())
    }

    fn bleu_as_in(&self, curves: &Curves) -> Option<f64> {
        let table = self.table.as_ref()?;
        let experiment = self.studied.experiment();
        let rows = match curves.ranked_on.as_ref()? {
            RankedOn::OtherPart => Split::halves(experiment).ok()?.score_rows,
            RankedOn::SameSentences | RankedOn::Corpus(_) => experiment.rows_with_references(),
        };
        let counts_of = |index: usize| {
            let row = table.row(index).filter(|row| !row.tokens().is_empty())?;
            Some(Counts::of(&[row.text.as_str()], &experiment.corpus.pairs[index].references, experiment.tokenize))
        };
        let counts: Vec<Counts> = rows.into_iter().filter_map(counts_of).flatten().collect();
        (counts.len() == curves.sentences).then(|| counts.iter().sum::<Counts>().scores().bleu)
    }
}
