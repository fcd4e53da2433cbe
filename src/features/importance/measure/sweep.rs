//! What each head does to each sentence, filled in row by row.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::passes::{Measurer, Pass};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::{MaskPlan, Outputs};
use crate::analysis::run_context::{RunContext, shuffled};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::HeadId;

/// Cheap to clone, so that a running job can hand out copies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sweep {
    #[serde(rename = "subject")]
    pub experiment: Arc<Experiment>,
    /// By row. Mask 0 is the baseline, and mask `n + 1` adds the grid's head `n`.
    pub(crate) translations: BTreeMap<usize, Arc<Outputs>>,
    /// Of the other passes, by row.
    numbers: BTreeMap<Pass, BTreeMap<usize, Arc<[f32]>>>,
}

/// The heads that are in use, in grid order, each with the scores that masking it leaves.
pub struct Ranking(pub Vec<(HeadId, Scores)>);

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

impl Ranking {
    /// Ties in BLEU go by chrF, and then by grid order.
    pub fn order(&self, order: Order) -> Vec<HeadId> {
        let by_score = |a: &Scores, b: &Scores| a.bleu.total_cmp(&b.bleu).then(a.chrf.total_cmp(&b.chrf));
        let mut ranked = self.0.clone();
        match order {
            Order::Important => ranked.sort_by(|(_, a), (_, b)| by_score(a, b)),
            Order::Unimportant => ranked.sort_by(|(_, a), (_, b)| by_score(b, a)),
            Order::Random(seed) => ranked = shuffled(ranked, seed),
        }
        ranked.into_iter().map(|(head, _)| head).collect()
    }
}

impl Sweep {
    pub fn new(experiment: Experiment) -> Self {
        Self { experiment: Arc::new(experiment), translations: BTreeMap::new(), numbers: BTreeMap::new() }
    }

    pub fn done(&self, pass: Pass) -> usize {
        match pass {
            Pass::Translations => self.translations.len(),
            _ => self.numbers.get(&pass).map_or(0, BTreeMap::len),
        }
    }

    pub fn is_finished(&self, pass: Pass) -> bool {
        self.done(pass) == self.experiment.corpus.pairs.len()
    }

    /// Runs `pass` on those of `rows` that lack it, and calls `on_block` as they come in.
    pub fn extend(
        &mut self,
        context: RunContext<'_>,
        pass: Pass,
        rows: &[usize],
        mut on_block: impl FnMut(&Self),
    ) -> Result<()> {
        let experiment = self.experiment.clone();
        pass.ensure_possible(&experiment)?;
        let mut missing = rows.to_vec();
        missing.retain(|row| match pass {
            Pass::Translations => !self.translations.contains_key(row),
            _ => self.numbers.get(&pass).is_none_or(|done| !done.contains_key(row)),
        });
        let plan = MaskPlan::new(experiment.masks(), experiment.run.layout);
        let mut measurer = Measurer::new(context, &experiment, pass);
        context.in_blocks(pass.stage(), &missing, |block| {
            let rows = block.iter().copied();
            let pairs = experiment.pairs(block);
            if pass == Pass::Translations {
                let outputs = plan.translate(context, &pairs, experiment.tokenize)?;
                self.translations.extend(rows.zip(outputs.into_iter().map(Arc::new)));
            } else {
                let numbers = measurer.measure(&pairs)?;
                self.numbers.entry(pass).or_default().extend(rows.zip(numbers.into_iter().map(Arc::from)));
            }
            on_block(self);
            Ok(())
        })
    }

    /// The numbers of each row that `pass` could measure.
    pub fn measured_rows(&self, pass: Pass) -> Vec<&[f32]> {
        let rows = self.numbers.get(&pass).into_iter().flat_map(BTreeMap::values);
        rows.map(Arc::as_ref).filter(|numbers| !numbers.is_empty()).collect()
    }

    /// Fills its gaps from another sweep of the same experiment.
    pub fn absorb(&mut self, other: Self) {
        fill_gaps(&mut self.translations, other.translations);
        for (pass, rows) in other.numbers {
            fill_gaps(self.numbers.entry(pass).or_default(), rows);
        }
    }

    /// Checks a sweep that was read from a file, and scores its translations.
    pub fn restored(mut self) -> Result<Self> {
        let Experiment { run, corpus, tokenize, base, .. } = &*self.experiment;
        run.layout.check_shape()?;
        run.layout.check_mask(base)?;
        let heads = run.layout.heads().count();
        let mut rows = self.translations.keys().chain(self.numbers.values().flat_map(BTreeMap::keys));
        ensure!(rows.all(|&row| row < corpus.pairs.len()), "it has results for a row that its corpus lacks");
        for (pass, rows) in &self.numbers {
            let is_whole = rows.values().all(|numbers| numbers.is_empty() || numbers.len() == pass.width(heads));
            ensure!(is_whole, "a sentence lacks some of its numbers");
        }
        let score = |(row, outputs): (usize, Arc<Outputs>)| {
            Ok((row, Arc::new(Arc::unwrap_or_clone(outputs).scored(heads + 1, &corpus.pairs[row], *tokenize)?)))
        };
        self.translations = self.translations.into_par_iter().map(score).collect::<Result<_>>()?;
        Ok(self)
    }

    /// The baseline's scores on `rows`, and the ranking there.
    pub fn rank(&self, rows: &[usize]) -> (Scores, Ranking) {
        let mut scored: Vec<_> = rows.iter().filter_map(|row| self.translations.get(row)).collect();
        scored.retain(|outputs| outputs.is_scored());
        let scores = |mask: usize| scored.iter().map(|outputs| outputs.counts(mask)).sum::<Counts>().scores();
        (scores(0), Ranking(self.experiment.heads_in_use().map(|(place, head)| (head, scores(place + 1))).collect()))
    }

    /// The rows whose translation changes when `head` is masked, each with its text before and after.
    pub fn changes(&self, head: HeadId) -> impl Iterator<Item = (usize, [&str; 2])> {
        let mask = self.experiment.run.layout.heads().position(|other| other == head).map_or(0, |place| place + 1);
        let translated = self.translations.iter().filter(|(_, outputs)| outputs.is_translated());
        let changed = translated.filter(move |(_, outputs)| outputs.is_changed(mask));
        changed.map(move |(&row, outputs)| (row, [outputs.text(0), outputs.text(mask)]))
    }
}

fn fill_gaps<T>(rows: &mut BTreeMap<usize, T>, mut others: BTreeMap<usize, T>) {
    others.append(rows);
    *rows = others;
}
