//! The margins of contrastive rows under many masks.
//!
//! Rows are taken a few at a time, which bounds the memory. Each is recorded once under the base mask, and its
//! counterfactual once under none. Then all their masks wait in one queue, so that many fill each batch.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::queue::{Queue, Request};
use super::room::Room;
use super::{ToScore, Translator};
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadMask, LayerId};
use crate::engine::model::{Capture, Donor, Recording, Source, common_length};
use crate::engine::text::TokenId;

/// A recording costs about as much as two masks save by it.
const MASKS_WORTH_RECORDING: usize = 3;

/// One row of a contrastive set, as tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contrast {
    pub source: Vec<TokenId>,
    /// The correct translation, and then at least one wrong one.
    pub targets: Vec<Vec<TokenId>>,
    /// The source that patches are taken from.
    pub counterfactual: Option<Vec<TokenId>>,
}

/// A row with what has been recorded for it. Each list is empty, or has an entry for each translation.
struct Prepared<'a> {
    row: &'a Contrast,
    bases: Vec<Recording>,
    donors: Vec<Donor>,
}

/// One row's translations under one mask.
struct Contest<'a>(Vec<ToScore<'a>>);

impl Translator {
    /// For each row and mask: the log-probability of the correct translation, less that of the likeliest wrong one.
    /// Each mask is whole. `base` changes no result, but the masks that are near it are the quickest.
    /// A margin is not finite if a token that the model never writes decides it.
    pub fn margins(
        &self,
        rows: &[Contrast],
        base: &HeadMask,
        masks: &[HeadMask],
        control: &dyn Control,
    ) -> Result<Vec<Vec<f32>>> {
        if masks.is_empty() {
            return Ok(vec![Vec::new(); rows.len()]);
        }
        masks.iter().try_for_each(|mask| self.layout().check_mask(mask))?;
        let is_recorded = self.is_worth_recording(rows, masks);
        let base = Some(base).filter(|_| is_recorded);
        let patched = BTreeSet::from_iter(masks.iter().chain(base).flat_map(patched_layers));
        rows.iter().try_for_each(|row| self.check_contrast(row, !patched.is_empty()))?;

        let most_tokens =
            if is_recorded || !patched.is_empty() { Room::of(&self.network).recorded_tokens } else { usize::MAX };
        let mut margins = Vec::with_capacity(rows.len());
        while margins.len() < rows.len() {
            let prepared = self.prepare(first_rows(&rows[margins.len()..], most_tokens), base, &patched, control)?;
            let contests = Vec::from_iter(prepared.iter().flat_map(|row| masks.iter().map(|mask| row.under(mask))));
            let answers = Queue::answer(&self.network, &contests, |queue| self.judge(queue, control))?;
            margins.extend(answers.chunks(masks.len()).map(<[f32]>::to_vec));
        }
        Ok(margins)
    }

    /// For each head in grid order: to first order, how the row's margin under `base` changes if that head gets `edit`.
    pub fn approximate_margin_effects(
        &self,
        row: &Contrast,
        base: &HeadMask,
        edit: &Edit,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let layout = self.layout();
        if layout.is_cross_only {
            // An LSTM's one head is as quick to measure.
            let masks = [base.clone(), base.with(layout.heads(), edit)];
            let margins = self.margins(std::slice::from_ref(row), base, &masks, control)?.concat();
            return Ok(vec![margins[1] - margins[0]]);
        }
        layout.check_mask(base)?;
        let all_edited = HeadMask::NONE.with(layout.heads(), edit);
        let patched = BTreeSet::from_iter([base, &all_edited].into_iter().flat_map(patched_layers));
        self.check_contrast(row, !patched.is_empty())?;
        let targets = [&row.targets[0][..], self.likeliest_wrong(row, base, control)?];
        let mut donors = Vec::new();
        if let Some(other) = row.counterfactual.as_ref().filter(|_| !patched.is_empty()) {
            for target in targets {
                let recording = self.record(other, target, HeadMask::NONE, Capture::States, control)?;
                donors.push(Donor::new(&recording, &row.source, &patched, layout.is_decoder_only())?);
            }
        }
        let sentences = [0, 1].map(|number| ToScore {
            source: Source { donor: donors.get(number), ..Source::new(&row.source, base) },
            target: targets[number],
        });
        self.network.batching.retrying_smaller(|| self.network.margin_slopes(sentences, edit, control))
    }

    fn likeliest_wrong<'a>(&self, row: &'a Contrast, mask: &HeadMask, control: &dyn Control) -> Result<&'a [TokenId]> {
        let (correct, wrong) = (&row.targets[0], &row.targets[1..]);
        if let [only] = wrong {
            return Ok(only);
        }
        let against = |rival: &Vec<TokenId>| Contrast { targets: vec![correct.clone(), rival.clone()], ..row.clone() };
        let pairs = Vec::from_iter(wrong.iter().map(against));
        let margins = self.margins(&pairs, mask, std::slice::from_ref(mask), control)?.concat();
        let likeliest = wrong.iter().zip(margins).min_by(|(_, one), (_, other)| one.total_cmp(other));
        Ok(likeliest.context("a row has no wrong translation")?.0)
    }

    fn check_contrast(&self, Contrast { source, targets, counterfactual }: &Contrast, is_patched: bool) -> Result<()> {
        ensure!(targets.len() > 1, "a row needs a correct translation and a wrong one");
        ensure!(!is_patched || counterfactual.is_some(), "patching needs a counterfactual source in every row");
        let (most, known) = (self.network.max_positions(), self.network.vocabulary_size());
        for tokens in targets.iter().chain([source]).chain(counterfactual) {
            ensure!(
                (1..=most).contains(&tokens.len()),
                "a sentence has {} tokens, but this model takes 1 to {most}",
                tokens.len()
            );
        }
        let is_known = targets.iter().flatten().all(|&token| (token as usize) < known);
        ensure!(is_known, "the tokenizer has more tokens than the model's {known}");
        Ok(())
    }

    fn is_worth_recording(&self, rows: &[Contrast], masks: &[HeadMask]) -> bool {
        // A GPU is quicker to compute it all again in one batch.
        if !self.network.is_tuned() || masks.len() < MASKS_WORTH_RECORDING {
            return false;
        }
        let is_patched = masks.iter().any(|mask| patched_layers(mask).next().is_some());
        let Some(first) = rows.first().filter(|_| self.layout().is_decoder_only() && !is_patched) else { return true };
        // Recordings halve the work, but then fewer prompts at a time share their start, which shots make long.
        let shared = rows.iter().map(|row| common_length(&first.source, &row.source)).min().unwrap_or(0);
        let own = rows.iter().map(Contrast::token_count).sum::<usize>() / rows.len() - shared;
        let at_once = first_rows(rows, Room::of(&self.network).recorded_tokens).len();
        (shared / at_once + own) / 2 <= shared / rows.len() + own
    }

    /// Records the donors of the `patched` layers, and then the rows themselves if there is a `base`.
    fn prepare<'a>(
        &self,
        rows: &'a [Contrast],
        base: Option<&HeadMask>,
        patched: &BTreeSet<LayerId>,
        control: &dyn Control,
    ) -> Result<Vec<Prepared<'a>>> {
        let record = |contests: Vec<Contest<'_>>| {
            let contests = Vec::from_iter(contests.iter().map(|contest| &contest.0[..]));
            self.network.batching.retrying_smaller(|| self.network.record_contests(&contests, control))
        };
        let mut prepared =
            Vec::from_iter(rows.iter().map(|row| Prepared { row, bases: Vec::new(), donors: Vec::new() }));
        if !patched.is_empty() {
            let recorded = record(rows.iter().filter_map(Contrast::of_counterfactual).collect())?;
            for (Prepared { row, donors, .. }, recordings) in prepared.iter_mut().zip(recorded) {
                for recording in &recordings {
                    donors.push(Donor::new(recording, &row.source, patched, self.layout().is_decoder_only())?);
                }
            }
        }
        if let Some(base) = base {
            let recorded = record(prepared.iter().map(|row| row.under(base)).collect())?;
            for (row, bases) in prepared.iter_mut().zip(recorded) {
                row.bases = bases;
            }
        }
        Ok(prepared)
    }

    /// Takes batches from the queue until it is empty.
    fn judge(&self, queue: &Queue<'_, Contest<'_>>, control: &dyn Control) -> Result<Vec<(usize, f32)>> {
        let mut answers = Vec::new();
        loop {
            let taken = queue.take_up_to(Room::of(&self.network).margin_tokens, Contest::token_count);
            if taken.is_empty() {
                return Ok(answers);
            }
            let (numbers, contests): (Vec<_>, Vec<_>) =
                taken.into_iter().map(|(number, contest)| (number, &contest.0[..])).unzip();
            answers.extend(numbers.into_iter().zip(self.network.margins(&contests, control)?));
        }
    }
}

impl Contrast {
    fn token_count(&self) -> usize {
        self.source.len() + self.targets.iter().map(Vec::len).sum::<usize>()
    }

    /// The same translations after the other source, in the full model.
    fn of_counterfactual(&self) -> Option<Contest<'_>> {
        let source = Source::new(self.counterfactual.as_ref()?, HeadMask::NONE);
        Some(Contest(self.targets.iter().map(|target| ToScore { source, target }).collect()))
    }
}

impl Prepared<'_> {
    fn under<'a>(&'a self, mask: &'a HeadMask) -> Contest<'a> {
        // Without a donor, prompts can share their start.
        let donors = if patched_layers(mask).next().is_some() { &self.donors[..] } else { &[] };
        let sentence = |(number, target): (usize, &'a Vec<TokenId>)| ToScore {
            source: Source {
                tokens: &self.row.source,
                mask,
                base: self.bases.get(number),
                donor: donors.get(number),
                encoder_layers: None,
            },
            target,
        };
        Contest(self.row.targets.iter().enumerate().map(sentence).collect())
    }
}

impl Contest<'_> {
    fn token_count(&self) -> usize {
        self.0[0].source.tokens.len() + self.0.iter().map(|sentence| sentence.target.len()).sum::<usize>()
    }
}

impl Request for Contest<'_> {
    fn mask(&self) -> &HeadMask {
        self.0[0].source.mask
    }
}

fn patched_layers(mask: &HeadMask) -> impl Iterator<Item = LayerId> {
    mask.edits().filter(|(_, edit)| matches!(edit, Edit::Patch(_))).map(|(head, _)| head.layer)
}

/// As many as have at most `most_tokens` together, and at least one.
fn first_rows(rows: &[Contrast], most_tokens: usize) -> &[Contrast] {
    let mut tokens = 0;
    let fitting = rows.iter().take_while(|row| {
        tokens += row.token_count();
        tokens <= most_tokens
    });
    &rows[..fitting.count().max(1)]
}
