//! The fewest heads that flip the pairs.
//!
//! A greedy search on one half of the set adds the head that does most, until the accuracy there falls to the goal, and
//! then drops any that the others make needless. What it finds is judged on the other half, beside as many random heads.

use anyhow::{Result, ensure};

use super::halves::halves;
use super::scorer::Scorer;
use super::{ByRow, Cost, FirstLook, HeadSweep, PairsBasis, Preference, Preferences, Tally};
use crate::analysis::basis::Basis;
use crate::analysis::run_context::{RunContext, shuffled};
use crate::engine::heads::{Edit, HeadId, HeadMask};

/// Only so many of the heads that do most alone are tried together.
const CANDIDATES: usize = 24;
/// More heads than this are no longer an explanation.
const MOST_HEADS: usize = 12;
const RANDOM_DRAWS: u64 = 10;

#[derive(Clone)]
pub struct Fewest {
    pub basis: PairsBasis,
    pub ablation: Edit,
    /// The accuracy at which the pairs count as flipped.
    pub goal: f64,
    pub flip: Flip,
    /// In the order in which they were found. If none flip the pairs, these came nearest.
    pub heads: Vec<HeadId>,
    /// With none of `heads`, then with the first, and so on to all.
    pub steps: Vec<Step>,
    /// The baseline's margins, with the rows that are left out.
    pub rows: ByRow<Preference>,
    /// Places in the set's rows.
    pub search_rows: Vec<usize>,
    pub held_out_rows: Vec<usize>,
    pub cost: Cost,
}

/// Whether the search came to its goal, on its own half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flip {
    Reached,
    Missed,
    /// The accuracy is at the goal to begin with.
    AlreadyAtGoal,
}

#[derive(Clone)]
pub struct Step {
    pub searched: Tally,
    pub held_out: Tally,
    /// As many random heads on the held-out half. A draw's place is its seed.
    pub random: Vec<Draw>,
}

#[derive(Clone)]
pub struct Draw {
    pub heads: Vec<HeadId>,
    pub held_out: Tally,
}

impl Fewest {
    pub(in crate::features::pairs) fn search(
        context: RunContext<'_>,
        basis: &PairsBasis,
        ablation: &Edit,
        goal: f64,
    ) -> Result<Self> {
        let search = Search { context, basis, ablation, goal, scorer: Scorer::new(context, basis, ablation)? };
        let rows = Preferences::measure_by(&search.scorer, |_| {})?.rows;
        let usable = Vec::from_iter(rows.scored().map(|(row, _)| row));
        let [search_rows, held_out_rows] = halves(&basis.set.rows, &usable);
        ensure!(
            !held_out_rows.is_empty(),
            "the search needs pairs that it has not seen to report on, but all of {} share their sentences",
            basis.set.name
        );
        let (flip, heads) = search.find(&search_rows)?;
        let steps = search.steps(&heads, &search_rows, &held_out_rows)?;
        let (basis, ablation) = (basis.clone(), ablation.clone());
        Ok(Self { basis, ablation, goal, flip, heads, steps, rows, search_rows, held_out_rows, cost: Cost::Pending })
    }

    pub(in crate::features::pairs) fn measure_cost(
        &mut self,
        context: RunContext<'_>,
        on: Option<&Basis>,
    ) -> Result<()> {
        if !self.heads.is_empty() {
            let base = self.basis.base();
            let edited = base.with(self.heads.iter().copied(), &self.ablation);
            self.cost = Cost::measure(context, on, [base, edited])?;
        }
        Ok(())
    }

    /// The mask that was searched from, with the heads that were found.
    pub fn mask(&self) -> HeadMask {
        self.mask_with(&self.heads)
    }

    pub fn mask_with(&self, heads: &[HeadId]) -> HeadMask {
        self.basis.mask.with(heads.iter().copied(), &self.ablation)
    }
}

struct Search<'a> {
    context: RunContext<'a>,
    basis: &'a PairsBasis,
    ablation: &'a Edit,
    goal: f64,
    scorer: Scorer<'a>,
}

/// Some heads, edited together.
#[derive(Clone)]
struct Trial {
    heads: Vec<HeadId>,
    tally: Tally,
    lead: f64,
}

/// How safe the correct translations are, which the search lowers. Accuracy alone moves in steps too coarse to follow,
/// and the mean margin would reward pushing rows that are already wrong. So those count nothing, and large margins little.
fn lead(margins: impl Iterator<Item = f32>) -> f64 {
    margins.map(|margin| f64::from(margin.max(0.0)).ln_1p()).sum()
}

impl Search<'_> {
    fn is_flipped(&self, trial: &Trial) -> bool {
        trial.tally.accuracy <= self.goal
    }

    fn find(&self, rows: &[usize]) -> Result<(Flip, Vec<HeadId>)> {
        let mut current = self.trials("Scoring pairs", rows, vec![Vec::new()])?.remove(0);
        if self.is_flipped(&current) {
            return Ok((Flip::AlreadyAtGoal, Vec::new()));
        }
        let candidates = self.candidates(rows)?;
        let mut nearest = current.clone();
        while current.heads.len() < MOST_HEADS {
            let unused = candidates.iter().filter(|head| !current.heads.contains(head));
            let longer = unused.map(|&head| [&current.heads[..], &[head]].concat()).collect();
            let stage = format!("Choosing head {}", current.heads.len() + 1);
            match self.best(self.trials(&stage, rows, longer)?) {
                Some(best) if self.is_flipped(&best) => return Ok((Flip::Reached, self.without_needless(best, rows)?)),
                Some(best) if best.lead < current.lead => current = best,
                _ => break,
            }
            if current.tally.accuracy < nearest.tally.accuracy {
                nearest = current.clone();
            }
        }
        Ok((Flip::Missed, nearest.heads))
    }

    /// One that flips the pairs goes before any that does not.
    fn best(&self, trials: Vec<Trial>) -> Option<Trial> {
        trials.into_iter().min_by(|a, b| self.is_flipped(b).cmp(&self.is_flipped(a)).then(a.lead.total_cmp(&b.lead)))
    }

    fn without_needless(&self, mut found: Trial, rows: &[usize]) -> Result<Vec<HeadId>> {
        loop {
            let without = |place: usize| [&found.heads[..place], &found.heads[place + 1..]].concat();
            let shorter = (0..found.heads.len()).map(without).collect();
            match self.best(self.trials("Dropping needless heads", rows, shorter)?) {
                Some(best) if self.is_flipped(&best) => found = best,
                _ => return Ok(found.heads),
            }
        }
    }

    /// The heads that do most alone: exactly, or in a large model by the first look.
    fn candidates(&self, rows: &[usize]) -> Result<Vec<HeadId>> {
        let mut ranked = Vec::new();
        let heads = self.basis.heads_to_try().into_iter();
        if self.basis.is_model_large() {
            let look = FirstLook::measure_among(self.context, self.basis, self.ablation, rows.to_vec(), |_| {})?;
            let changes = look.values();
            ranked.extend(heads.map(|head| (head, changes.get(&head).copied().unwrap_or_default())));
        } else {
            let mut sweep = HeadSweep::new(self.basis, self.ablation);
            sweep.extend(self.context, rows, |_| {})?;
            let lead_without = |place: usize| lead(sweep.rows.scored().map(|(_, margins)| margins.by_head[place]));
            ranked.extend(heads.enumerate().map(|(place, head)| (head, lead_without(place))));
        }
        ranked.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        Ok(ranked.into_iter().take(CANDIDATES).map(|(head, _)| head).collect())
    }

    fn steps(&self, heads: &[HeadId], search_rows: &[usize], held_out_rows: &[usize]) -> Result<Vec<Step>> {
        let starts_of = |order: &[HeadId]| Vec::from_iter((0..=heads.len()).map(|count| order[..count].to_vec()));
        let searched = self.trials("Scoring the searched half", search_rows, starts_of(heads))?;
        let held_out = self.trials("Scoring the other half", held_out_rows, starts_of(heads))?;
        let step = |(searched, held_out): (Trial, Trial)| Step {
            searched: searched.tally,
            held_out: held_out.tally,
            random: Vec::new(),
        };
        let mut steps = Vec::from_iter(searched.into_iter().zip(held_out).map(step));

        let random = (0..RANDOM_DRAWS).flat_map(|seed| starts_of(&shuffled(self.basis.heads_to_try(), seed)));
        for Trial { heads, tally, .. } in self.trials("Scoring random heads", held_out_rows, random.collect())? {
            steps[heads.len()].random.push(Draw { heads, held_out: tally });
        }
        Ok(steps)
    }

    fn trials(&self, stage: &str, rows: &[usize], choices: Vec<Vec<HeadId>>) -> Result<Vec<Trial>> {
        if choices.is_empty() {
            return Ok(Vec::new());
        }
        let base = self.basis.base();
        let mask_of = |heads: &[HeadId]| base.with(heads.iter().copied(), self.ablation);
        let masks = Vec::from_iter(choices.iter().map(|heads| mask_of(heads)));
        // A pass resumes from the recording of the heads that all choices share.
        let mut shared = choices[0].clone();
        shared.retain(|head| choices.iter().all(|heads| heads.contains(head)));
        let mut by_row = Vec::new();
        self.context.in_blocks(stage, rows, |block| {
            by_row.extend(self.scorer.margins(block, &mask_of(&shared), &masks)?.into_iter().flatten());
            Ok(())
        })?;
        let trial = |(place, heads): (usize, Vec<HeadId>)| {
            let margins = by_row.iter().map(|margins| margins[place]);
            Trial { heads, tally: Tally::of(margins.clone()), lead: lead(margins) }
        };
        Ok(choices.into_iter().enumerate().map(trial).collect())
    }
}
