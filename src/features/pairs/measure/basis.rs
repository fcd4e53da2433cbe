//! The part that all requests over a contrastive set share.

use anyhow::{Result, ensure};

use super::ByRow;
use crate::analysis::command_line::CommandLine;
use crate::common::by_address::ByAddress;
use crate::common::wording::shortened;
use crate::data::contrastive::ContrastiveSet;
use crate::data::corpus::CorpusSource;
use crate::engine::decode::Setup;
use crate::engine::heads::{Edit, HeadId, HeadMask};

/// From this many parameters on, trying every head on even one row takes a noticeable time.
const LARGE_MODEL: usize = 100_000_000;

/// The open model, set and mask that a request is about.
#[derive(Clone, PartialEq)]
pub struct PairsBasis {
    pub setup: Setup,
    pub mask: HeadMask,
    pub set: ByAddress<ContrastiveSet>,
    /// The default is the bundled set. `None` is for one that no file holds.
    pub source: Option<CorpusSource>,
}

impl PairsBasis {
    /// The baseline's mask, with any heads that were pruned from the model.
    pub fn base(&self) -> HeadMask {
        self.setup.model.with_removed(&self.mask)
    }

    /// Those that still give their own output in the baseline, in grid order.
    pub fn heads_to_try(&self) -> Vec<HeadId> {
        let base = self.base();
        self.setup
            .model
            .layout()
            .heads()
            .filter(|&head| base.get(head).is_none_or(|edit| edit.factor() != 0.0))
            .collect()
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.set.rows.len()).collect()
    }

    /// As messages, tables and `--pair` count it: from 1, among the rows that were read.
    pub fn row_number(&self, row: usize) -> usize {
        row + 1
    }

    pub fn is_model_large(&self) -> bool {
        self.setup.model.is_language_model() || self.setup.model.network.parameters() >= LARGE_MODEL
    }

    pub fn ensure_counterfactuals(&self) -> Result<()> {
        ensure!(
            self.set.rows.iter().any(|row| row.counterfactual.is_some()),
            "patching needs a second source for each pair, and {} has none: add a column named counterfactual, \
             with the source for which the wrong translation would be right",
            self.set.name
        );
        Ok(())
    }

    /// Names each row that this model cannot score, with the reason.
    pub fn left_out_notes<T>(&self, rows: &ByRow<T>) -> Vec<String> {
        let note = |(row, reason): (usize, &str)| {
            let source = shortened(&self.set.rows[row].source, 40);
            format!("pair {} (\"{source}\") is left out: {reason}", self.row_number(row))
        };
        rows.left_out().map(note).collect()
    }

    /// `contrast` with the flags that all its analyses share.
    pub fn command(&self, ablation: &Edit) -> CommandLine {
        CommandLine::new("contrast", Some(&self.setup), &self.mask)
            .ablating(ablation)
            .unless(self.source.is_none(), "A command reads its pairs from a file. Save them, and open that, for one.")
            .on_corpus(self.source.as_ref())
    }
}

pub(super) fn has_patch(mask: &HeadMask) -> bool {
    mask.edits().any(|(_, edit)| matches!(edit, Edit::Patch(_)))
}

pub(super) fn without_patches(mask: &HeadMask) -> HeadMask {
    mask.edits().filter(|(_, edit)| !matches!(edit, Edit::Patch(_))).map(|(head, edit)| (head, edit.clone())).collect()
}
