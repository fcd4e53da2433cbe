//! Thinks ahead for a language model, one small job after another, in the order that [`HeadBatch::by_size`] gives.

use std::ops::Range;
use std::sync::Arc;

use super::by_size::{Approximations, HeadBatch, follow_approximations};
use super::{Question, Toggles, TogglesKey};
use crate::analysis::effects::approximate_effects;
use crate::analysis::trace::Trace;
use crate::app::{Jobs, News, Runner, Slot, Urgency};

/// The toggles of so many masks are kept, so that undoing a click does not begin again.
const MASKS_KEPT: usize = 8;

#[derive(Default)]
pub(super) struct Refining {
    /// Of the effects on some tokens of the translation.
    approximations: Slot<(TogglesKey, Range<usize>), Approximations>,
    step: Runner<(TogglesKey, Step), Toggles>,
    /// The newest is last.
    pub found: Vec<(TogglesKey, Toggles)>,
}

#[derive(Clone, PartialEq)]
enum Step {
    Effects(HeadBatch),
    Translations(HeadBatch),
}

impl Refining {
    /// `trace` answers what is `asked`. The heads go in order of their effect on the `focus`, or else on all its tokens.
    pub fn follow(&mut self, asked: &TogglesKey, trace: Arc<Trace>, focus: Option<Range<usize>>, jobs: &Jobs) {
        let Question { setup, source, .. } = &asked.question;
        self.found.retain(|(key, _)| key.question.is_about(setup, source));
        let count = trace.log_probs.len();
        let tokens = focus.filter(|focus| focus.end <= count).unwrap_or(0..count);
        let (key, traced) = (Some((asked.clone(), tokens)), trace.clone());
        follow_approximations(&mut self.approximations, jobs, key.clone(), move |(key, tokens), reporter| {
            approximate_effects(&traced, tokens, &key.ablation, reporter)
        });

        let nothing = Toggles::default();
        let batches = self.approximations.current(key).map(|sizes| HeadBatch::by_size(setup.model.layout(), sizes));
        let step = batches.and_then(|batches| Step::next(&batches, self.toggles(asked).unwrap_or(&nothing)));
        let urgency =
            step.as_ref().map_or(Urgency::Ahead, |(Step::Effects(batch) | Step::Translations(batch))| batch.urgency);
        let wanted = step.map(|step| (asked.clone(), step));
        let all_news = self.step.follow(jobs, urgency, wanted, move |(key, step), reporter| match step {
            Step::Effects(batch) => Toggles::effects_of(&trace, &batch.heads, &key.ablation, reporter),
            Step::Translations(batch) => Toggles::translations_of(&trace, &batch.heads, &key.ablation, reporter),
        });
        for news in all_news {
            if let News::Done(more) = news {
                self.add(asked, more);
            }
        }
    }

    /// What was found stays.
    pub fn stop(&mut self) {
        (self.approximations, self.step) = Default::default();
    }

    pub fn toggles(&self, asked: &TogglesKey) -> Option<&Toggles> {
        self.found.iter().find(|(key, _)| key == asked).map(|(_, toggles)| toggles)
    }

    pub fn approximations(&self, asked: TogglesKey, tokens: Range<usize>) -> Option<&Approximations> {
        self.approximations.current(Some((asked, tokens)))
    }

    fn add(&mut self, asked: &TogglesKey, more: Toggles) {
        let place = self.found.iter().position(|(key, _)| key == asked);
        let mut toggles = place.map(|place| self.found.remove(place).1).unwrap_or_default();
        toggles.extend(more);
        self.found.push((asked.clone(), toggles));
        self.found.drain(..self.found.len().saturating_sub(MASKS_KEPT));
    }
}

impl Step {
    /// The leading heads are the likeliest to be clicked, so each batch of them is translated at once. For the others,
    /// the colours come first.
    fn next(batches: &[HeadBatch], done: &Toggles) -> Option<Self> {
        let effects = |batch: &HeadBatch| batch.without(&done.effects.0).map(Self::Effects);
        let translations = |batch: &HeadBatch| batch.without(&done.translations).map(Self::Translations);
        let mut leading = batches.iter().filter(|batch| batch.urgency == Urgency::Ahead);
        leading
            .find_map(|batch| effects(batch).or_else(|| translations(batch)))
            .or_else(|| batches.iter().find_map(effects))
            .or_else(|| batches.iter().find_map(translations))
    }
}
