//! What each head does to each sentence, filled in row by row.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Shortlist;
use super::passes::{Measurer, Pass};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::{MaskPlan, Outputs};
use crate::analysis::run_context::{RunContext, shuffled};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::HeadId;

const ROW_IS_LACKING: &str = "it has results for a row that its corpus lacks";

/// By row.
pub(super) type Translations = BTreeMap<usize, Arc<Outputs>>;

/// Cheap to clone, so that a running job can hand out copies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sweep {
    #[serde(rename = "subject")]
    pub experiment: Arc<Experiment>,
    /// Mask 0 is the baseline, and mask `n + 1` adds the grid's head `n`.
    pub(crate) translations: Translations,
    /// It is shown in place of `translations` until those are finished. It is kept apart from them, so that nothing
    /// that needs every head can take one that was left out for harmless.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shortlist: Option<Arc<Shortlist>>,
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
        Self {
            experiment: Arc::new(experiment),
            translations: BTreeMap::new(),
            shortlist: None,
            numbers: BTreeMap::new(),
        }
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

    /// Whether its numbers are final, if only for the heads of a shortlist.
    pub fn is_final(&self, pass: Pass) -> bool {
        self.is_finished(pass) || (pass == Pass::Translations && self.settled_top().is_some())
    }

    pub fn shortlist(&self) -> Option<&Shortlist> {
        self.shortlist.as_deref()
    }

    /// How many heads were asked for, if a shortlist has settled them.
    pub fn settled_top(&self) -> Option<usize> {
        self.shortlist().filter(|shortlist| shortlist.is_settled).map(|shortlist| shortlist.top)
    }

    /// Translates under as many heads as it takes to settle the `top` most important, and calls `on_block` on the way.
    pub fn find_top(&mut self, context: RunContext<'_>, top: usize, mut on_block: impl FnMut(&Self)) -> Result<()> {
        let experiment = self.experiment.clone();
        if self.is_finished(Pass::Translations) || !Shortlist::saves_work(&experiment, top) {
            return self.extend(context, Pass::Translations, &experiment.all_rows(), on_block);
        }
        if self.settled_top() != Some(top) {
            let settled = Shortlist::settle(context, &experiment, top, |so_far| {
                self.shortlist = Some(Arc::new(so_far.clone()));
                on_block(self);
            })?;
            self.shortlist = Some(Arc::new(settled));
        }
        Ok(())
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
                self.shortlist.take_if(|shortlist| !shortlist.is_settled);
                self.drop_needless_shortlist();
            } else {
                let numbers = measurer.measure(&pairs)?;
                self.numbers.entry(pass).or_default().extend(rows.zip(numbers.into_iter().map(Arc::from)));
            }
            on_block(self);
            Ok(())
        })
    }

    fn drop_needless_shortlist(&mut self) {
        if self.is_finished(Pass::Translations) {
            self.shortlist = None;
        }
    }

    /// The translations that are shown, and the heads that they try, each with the number of its mask.
    pub(super) fn shown_translations(&self) -> (&Translations, Vec<(usize, HeadId)>) {
        match self.shortlist() {
            Some(shortlist) => (&shortlist.translations, shortlist.masks().collect()),
            None => (&self.translations, self.masks_in_use()),
        }
    }

    /// The heads in use, each with the number of its mask in a pass over all heads.
    pub(super) fn masks_in_use(&self) -> Vec<(usize, HeadId)> {
        self.experiment.heads_in_use().map(|(place, head)| (place + 1, head)).collect()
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
        self.shortlist = self.shortlist.take().or(other.shortlist.filter(|shortlist| shortlist.is_settled));
        self.drop_needless_shortlist();
    }

    /// Checks a sweep that was read from a file.
    pub fn check(&self) -> Result<()> {
        let Experiment { run, corpus, base, .. } = &*self.experiment;
        run.layout.check_shape()?;
        run.layout.check_mask(base)?;
        let heads = run.layout.heads().count();
        let mut rows = self.numbers.values().flat_map(BTreeMap::keys);
        ensure!(rows.all(|&row| row < corpus.pairs.len()), ROW_IS_LACKING);
        for (pass, rows) in &self.numbers {
            let is_whole = rows.values().all(|numbers| numbers.is_empty() || numbers.len() == pass.width(heads));
            ensure!(is_whole, "a sentence lacks some of its numbers");
        }
        check_translations(&self.translations, heads + 1, &self.experiment)?;
        self.shortlist().map_or(Ok(()), |shortlist| shortlist.check(&self.experiment))
    }

    /// Scores the translations that came from a file, which holds only their texts.
    pub fn score(&mut self) -> Result<()> {
        if let Some(shortlist) = self.shortlist.as_mut().map(Arc::make_mut) {
            score_translations(&mut shortlist.translations, shortlist.heads.len() + 1, &self.experiment)?;
        }
        score_translations(&mut self.translations, self.experiment.heads().len() + 1, &self.experiment)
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
        let (translations, tried) = self.shown_translations();
        let mask = tried.into_iter().find(|&(_, other)| other == head).map_or(0, |(mask, _)| mask);
        let translated = translations.iter().filter(|(_, outputs)| outputs.is_translated());
        let changed = translated.filter(move |(_, outputs)| outputs.is_changed(mask));
        changed.map(move |(&row, outputs)| (row, [outputs.text(0), outputs.text(mask)]))
    }
}

pub(super) fn check_translations(translations: &Translations, masks: usize, experiment: &Experiment) -> Result<()> {
    ensure!(translations.keys().all(|&row| row < experiment.corpus.pairs.len()), ROW_IS_LACKING);
    translations.values().try_for_each(|outputs| outputs.check(masks))
}

fn score_translations(translations: &mut Translations, masks: usize, experiment: &Experiment) -> Result<()> {
    let Experiment { corpus, tokenize, .. } = experiment;
    let unscored = translations.par_iter_mut().filter(|(_, outputs)| !outputs.is_scored());
    unscored.try_for_each(|(&row, outputs)| {
        *outputs = Arc::new(Outputs::clone(outputs).scored(masks, &corpus.pairs[row], *tokenize)?);
        Ok(())
    })
}

fn fill_gaps<T>(rows: &mut BTreeMap<usize, T>, mut others: BTreeMap<usize, T>) {
    others.append(rows);
    *rows = others;
}
