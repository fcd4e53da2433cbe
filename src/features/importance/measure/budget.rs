//! The search for the largest mask that costs at most so much BLEU on new text.
//!
//! The BLEU of single heads is mostly noise, so heads are ranked by their gradients, on a few sentences. Ever larger
//! masks of that ranking are then checked on the other sentences, and the search stops at the first whose bound is
//! over the budget. It never skips a failure, so trying many masks gives luck no extra chances.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::curves::score_masks;
use super::loss_bound::Loss;
use super::passes::Pass;
use super::split::{RankedOn, SPLIT_SEED};
use super::sweep::Sweep;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::{Progress, RunContext, shuffled};
use crate::common::wording::{counted, grouped};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::{HeadId, HeadMask};

/// With fewer sentences to check on, the bootstrap misses the rare ones that a mask ruins.
pub const FEWEST_CHECKED: usize = 100;
/// More would hardly narrow a bound, since the new text's own noise is then most of it.
const MOST_CHECKED: usize = 4000;
/// A tenth of the corpus ranks the heads, within these limits. Gradients settle on few sentences.
const FEWEST_RANKED: usize = 64;
const MOST_RANKED: usize = 256;
/// A pooled bound draws on masks up to this many times as large.
const POOL_REACH: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub budget: f64,
    /// Which sentences did what, for a caption.
    pub split: String,
    /// Older files lack it.
    pub ranked_on: Option<RankedOn>,
    /// False only for some searches of format 1.
    pub is_held_out: bool,
    /// With the baseline's mask.
    pub mask: HeadMask,
    /// Before and after, on the ranking sentences.
    pub searched: [Scores; 2],
    /// Before and after, on the checking sentences.
    pub held_out: [Scores; 2],
    #[serde(default)]
    pub verdict: Verdict,
    /// A larger mask may follow, or might have if the search had not been cancelled.
    #[serde(default)]
    pub is_partial: bool,
}

/// What a search can say about new text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The mask should lose at most `bound` BLEU, which is within the budget.
    Within { bound: f64 },
    /// No mask: even the first head might lose `bound` BLEU.
    NoHeadFits { bound: f64 },
    /// No mask: there were only so many sentences to check on.
    TooFewSentences { checked: usize },
    /// Nothing: the searches of format 1 fitted the mask to their ranking sentences.
    #[default]
    Unchecked,
}

impl Search {
    /// Ranks on `rank_corpus`, or else on a part of the experiment's corpus. `on_larger` gets each mask that passes.
    pub fn run(
        context: RunContext<'_>,
        experiment: &Experiment,
        rank_corpus: Option<&Experiment>,
        ranked_on: &RankedOn,
        budget: f64,
        mut on_larger: impl FnMut(Self),
    ) -> Result<Self> {
        ensure!(experiment.base.len() < experiment.heads().len(), "every head is masked already");
        let sentences = Sentences::divide(experiment, rank_corpus)?;
        let mut walk = Walk::start(context, experiment, &sentences.checking, rank_by_gradient(context, &sentences)?)?;
        let checked = walk.baseline.len();
        let mut best = Self {
            budget,
            split: format!(
                "{} and checked on {} that the ranking never saw.",
                sentences.ranking_text(),
                grouped(checked)
            ),
            ranked_on: Some(ranked_on.clone()),
            is_held_out: true,
            mask: experiment.base.clone(),
            searched: [sentences.ranking_scores(context, &experiment.base)?; 2],
            held_out: [walk.baseline.iter().sum::<Counts>().scores(); 2],
            verdict: Verdict::TooFewSentences { checked },
            is_partial: false,
        };
        if checked < FEWEST_CHECKED {
            return Ok(best);
        }
        for step in 0..walk.sizes.len() {
            let bound = walk.bound(step, budget)?;
            if bound > budget {
                if step == 0 {
                    best.verdict = Verdict::NoHeadFits { bound };
                }
                break;
            }
            best.mask = walk.mask(walk.sizes[step]);
            best.searched[1] = sentences.ranking_scores(context, &best.mask)?;
            best.held_out[1] = walk.scores[step];
            best.verdict = Verdict::Within { bound };
            on_larger(Self { is_partial: true, ..best.clone() });
        }
        Ok(best)
    }

    /// An older file tells what a search was ranked on only by its caption.
    pub fn restore(&mut self, experiment: &Experiment) {
        let is_of_this = |sentences: Sentences<'_>| self.split.starts_with(&format!("{} ", sentences.ranking_text()));
        if self.ranked_on.is_none() && Sentences::divide(experiment, None).is_ok_and(is_of_this) {
            self.ranked_on = Some(RankedOn::OtherPart);
        }
    }

    pub fn has_mask(&self) -> bool {
        matches!(self.verdict, Verdict::Within { .. } | Verdict::Unchecked)
    }
}

/// The rows that rank and those that check. No source is there twice, since a repeat is no new evidence.
struct Sentences<'a> {
    ranked_on: &'a Experiment,
    ranking: Vec<usize>,
    checking: Vec<usize>,
}

impl<'a> Sentences<'a> {
    fn divide(experiment: &'a Experiment, rank_corpus: Option<&'a Experiment>) -> Result<Self> {
        let mut seen = HashSet::new();
        let mut unseen_rows = |experiment: &'a Experiment| {
            let mut rows = shuffled(experiment.rows_with_references(), SPLIT_SEED);
            rows.retain(|&row| seen.insert(&experiment.corpus.pairs[row].source));
            rows
        };
        let ranked_on = rank_corpus.unwrap_or(experiment);
        let mut ranking = unseen_rows(ranked_on);
        let mut checking = if rank_corpus.is_some() {
            unseen_rows(experiment)
        } else {
            ranking.split_off((ranking.len() / 10).clamp(FEWEST_RANKED, MOST_RANKED).min(ranking.len() / 2))
        };
        checking.truncate(MOST_CHECKED);
        ensure!(
            !ranking.is_empty() && !checking.is_empty(),
            "a budget needs sentences with a reference to rank on, and at least {FEWEST_CHECKED} others to check on"
        );
        Ok(Self { ranked_on, ranking, checking })
    }

    fn ranking_text(&self) -> String {
        format!("Ranked by gradient on {} of {}", counted(self.ranking.len(), "sentence"), self.ranked_on.corpus.name)
    }

    fn ranking_scores(&self, context: RunContext<'_>, mask: &HeadMask) -> Result<Scores> {
        let quiet = RunContext { report: &|_| {}, ..context };
        Ok(score_masks(quiet, "", self.ranked_on, &self.ranking, vec![mask.clone()], |_, _| {})?[0])
    }
}

/// The heads in use, by the mean size of their gradient, least first.
fn rank_by_gradient(context: RunContext<'_>, sentences: &Sentences<'_>) -> Result<Vec<HeadId>> {
    let experiment = sentences.ranked_on;
    // The time that this stage has left would pass for that of the whole search.
    let report = |progress| (context.report)(Progress { time_left: None, ..progress });
    let mut sweep = Sweep::new(experiment.clone());
    sweep.extend(RunContext { report: &report, ..context }, Pass::Gradient, &sentences.ranking, |_| {})?;
    let gradients: Vec<_> = sweep.numbers[&Pass::Gradient].values().filter(|numbers| !numbers.is_empty()).collect();
    ensure!(!gradients.is_empty(), "none of the sentences to rank on could be measured");
    let size = |place: usize| gradients.iter().map(|numbers| f64::from(numbers[place].abs())).sum::<f64>();
    let mut heads: Vec<_> =
        experiment.heads().into_iter().enumerate().map(|(place, head)| (head, size(place))).collect();
    heads.retain(|(head, _)| !experiment.base.contains(*head));
    heads.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    Ok(heads.into_iter().map(|(head, _)| head).collect())
}

/// 1, 2, 4, 6 ... 16, 20, 24 ... and at last all: finer steps would be lost in the noise.
fn mask_sizes(heads: usize) -> Vec<usize> {
    let next = |&size: &usize| Some(size + usize::max(2, (1 << size.ilog2()) / 4).min(size));
    std::iter::successors(Some(1), next).take_while(|&size| size < heads).chain([heads]).collect()
}

/// The nested masks of a ranking, each translated on the checking sentences once it is needed.
struct Walk<'a> {
    context: RunContext<'a>,
    experiment: &'a Experiment,
    rows: &'a [usize],
    ranking: Vec<HeadId>,
    /// How many heads each step masks.
    sizes: Vec<usize>,
    /// Of each sentence that can be translated.
    baseline: Vec<Counts>,
    /// Of the steps that are translated so far.
    losses: Vec<Loss>,
    scores: Vec<Scores>,
    heads_passed: usize,
    passes_done: usize,
    started: Instant,
}

impl<'a> Walk<'a> {
    fn start(
        context: RunContext<'a>,
        experiment: &'a Experiment,
        rows: &'a [usize],
        ranking: Vec<HeadId>,
    ) -> Result<Self> {
        let mut walk = Self {
            context,
            experiment,
            rows,
            sizes: mask_sizes(ranking.len()),
            ranking,
            baseline: Vec::new(),
            losses: Vec::new(),
            scores: Vec::new(),
            heads_passed: 0,
            passes_done: 0,
            started: Instant::now(),
        };
        walk.baseline = walk.translate(0)?;
        Ok(walk)
    }

    fn mask(&self, size: usize) -> HeadMask {
        self.experiment.base.with(self.ranking[..size].iter().copied())
    }

    /// The most that a step's mask should lose on new text. Larger masks are translated only if they might save it.
    fn bound(&mut self, step: usize, budget: f64) -> Result<f64> {
        self.measure_through(step)?;
        let mut bound = self.losses[step].bound();
        let reach = POOL_REACH * self.sizes[step];
        // Past half of its heads a model collapses, which says nothing about a small mask.
        let can_pool = reach <= self.ranking.len() / 2;
        if bound > budget && self.losses[step].bleu <= budget && can_pool {
            let last = self.sizes.partition_point(|&size| size <= reach) - 1;
            self.measure_through(last)?;
            if let Some(pooled) = self.losses[step].pooled_bound(&self.losses[step..=last]) {
                bound = bound.min(pooled);
            }
        }
        if bound <= budget {
            self.heads_passed = self.sizes[step];
        }
        Ok(bound)
    }

    fn measure_through(&mut self, last: usize) -> Result<()> {
        for step in self.losses.len()..=last {
            let counts = self.translate(self.sizes[step])?;
            self.losses.push(Loss::between(&self.baseline, &counts, self.sizes[step]));
            self.scores.push(counts.iter().sum::<Counts>().scores());
        }
        Ok(())
    }

    /// Each sentence's counts with so many heads masked, always in the same order.
    fn translate(&mut self, size: usize) -> Result<Vec<Counts>> {
        let report = |pass: Progress| (self.context.report)(self.progress(pass.done));
        // The baseline's translations are the drafts.
        let masks = vec![self.experiment.base.clone(), self.mask(size)];
        let mut counts = Vec::new();
        score_masks(
            RunContext { report: &report, ..self.context },
            "",
            self.experiment,
            self.rows,
            masks,
            |_, block| {
                counts.extend(block.iter().map(|(_, outputs)| *outputs.counts(1)));
            },
        )?;
        self.passes_done += 1;
        Ok(counts)
    }

    /// Of the whole search, as if it had to translate under every mask.
    fn progress(&self, rows_of_this_pass: usize) -> Progress {
        let done = self.passes_done * self.rows.len() + rows_of_this_pass;
        let total = (1 + self.sizes.len()) * self.rows.len();
        // The baseline's pass is often in the store, and so says little about the pace.
        let has_pace = self.passes_done > 1;
        Progress {
            stage: format!("Searching, {} so far", counted(self.heads_passed, "head")),
            done,
            total,
            time_left: has_pace.then(|| self.started.elapsed().mul_f64((total - done) as f64 / done as f64)),
        }
    }
}
