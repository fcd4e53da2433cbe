//! Two sweeps, head against head.

use std::collections::BTreeMap;

use crate::data::metrics::bootstrap::Estimate;
use crate::data::metrics::spearman;
use crate::engine::checkpoint::CONFIG_FILE;
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadId, HeadMask};
use crate::engine::model::zeroed_heads;
use crate::features::importance::{Column, Pass, Summary, Sweep};
use crate::features::two_models::request::HeadsRequest;

/// Two heads can only be in the same order or in the opposite one.
const FEWEST_TO_CORRELATE: usize = 3;

pub struct HeadsCompared {
    pub request: HeadsRequest,
    /// The change in BLEU or, without references, the share of sentences changed.
    pub column: Column,
    pub models: [SweptModel; 2],
}

pub struct SweptModel {
    pub sweep: Sweep,
    pub sentences: usize,
    /// Of the heads in use.
    pub values: BTreeMap<HeadId, f64>,
    pub estimates: BTreeMap<HeadId, Estimate>,
    /// The heads that are masked, or that an export has zeroed or removed.
    pub out_of_use: Vec<HeadId>,
    /// Whether too few heads stand out from noise for their order to mean much.
    pub is_mostly_noise: bool,
}

impl SweptModel {
    fn new(setup: &Setup, sweep: &Sweep, column: Column, resamples: usize) -> Self {
        let mut summary = Summary::default();
        summary.update(sweep, Pass::Translations, resamples);
        let changed = summary.values(Column::Changed);
        let zeroed = zeroed_by_export(setup);
        // Training by another tool can revive a head that the model's files still call zeroed.
        let is_dead = |head| zeroed.contains(head) && changed.get(&head).is_none_or(|&share| share == 0.0);
        let mut out_of_use = sweep.experiment.heads();
        out_of_use.retain(|&head| !sweep.experiment.is_in_use(head) || is_dead(head));

        let mut values = summary.values(column);
        // A changed sentence is never one by chance, so only a score is tested.
        let tested = summary.ablation(column).filter(|_| column.score().is_some());
        let mut estimates = tested.map(|tested| tested.estimates.clone()).unwrap_or_default();
        for head in &out_of_use {
            values.remove(head);
            estimates.remove(head);
        }
        let is_mostly_noise = column.score().is_some() && !summary.can_rank(column);
        let sentences = summary.sentences(column);
        Self { sweep: sweep.clone(), sentences, values, estimates, out_of_use, is_mostly_noise }
    }
}

fn zeroed_by_export(setup: &Setup) -> HeadMask {
    setup.model.checkpoint.json(CONFIG_FILE).map(|config| zeroed_heads(&config)).unwrap_or_default()
}

impl HeadsCompared {
    /// With no `resamples`, no head is tested.
    pub fn new(request: &HeadsRequest, sweeps: [&Sweep; 2], resamples: usize) -> Self {
        let column = if request.models.basis.corpus.has_references() { Column::Bleu } else { Column::Changed };
        let setups = request.models.setups();
        let models = [0, 1].map(|model| SweptModel::new(setups[model], sweeps[model], column, resamples));
        Self { request: request.clone(), column, models }
    }

    pub fn is_finished(&self) -> bool {
        self.models.iter().all(|model| model.sweep.is_finished(Pass::Translations))
    }

    pub fn has_one_layout(&self) -> bool {
        let [open, second] = self.request.models.setups().map(|setup| setup.model.layout());
        open == second
    }

    /// Both values of each head that is in use in both. There are none until they are over the whole corpus.
    pub fn shared_heads(&self) -> Vec<(HeadId, [f64; 2])> {
        if !self.has_one_layout() || !self.is_finished() {
            return Vec::new();
        }
        let [open, second] = &self.models;
        open.values.iter().filter_map(|(&head, &value)| Some((head, [value, *second.values.get(&head)?]))).collect()
    }

    /// The second model's value minus the open one's, for each of the shared heads.
    pub fn differences(&self) -> BTreeMap<HeadId, f64> {
        self.shared_heads().into_iter().map(|(head, [open, second])| (head, second - open)).collect()
    }

    /// Spearman's, over the shared heads.
    pub fn rank_correlation(&self) -> Option<f64> {
        let values = self.shared_heads().into_iter().map(|(_, values)| <(f64, f64)>::from(values));
        let (open, second): (Vec<_>, Vec<_>) = values.unzip();
        spearman(&open, &second).filter(|_| open.len() >= FEWEST_TO_CORRELATE)
    }
}
