//! The jobs behind Compare. A language model gets its margins first, then estimates, and then exact cells by size.

use std::sync::Arc;

use anyhow::Result;

use super::Known;
use super::measure::{Contrast, Rival, Rivals};
use crate::analysis::trace::Trace;
use crate::app::{Approximations, HeadBatch, Jobs, News, Runner, Slot, Urgency, follow_approximations};
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadMask};

#[derive(Clone, PartialEq)]
pub(super) struct ContrastKey {
    pub full: ByAddress<Trace>,
    pub mask: HeadMask,
    pub ablation: Edit,
    pub rivals: Rivals,
}

#[derive(Default)]
pub(super) struct Comparing {
    opening: Runner<ContrastKey, Option<Comparison>>,
    /// Inside, `None` means that A and B are the same.
    found: Option<(ContrastKey, Option<Comparison>)>,
    /// At the fork, or not.
    approximations: Slot<(ContrastKey, bool), Approximations>,
    batch: Runner<(ContrastKey, HeadBatch), Contrast>,
}

struct Comparison {
    contrast: Contrast,
    /// Only where the heads are measured after the margins.
    sides: Option<Arc<Sides>>,
}

struct Sides {
    a: Arc<Trace>,
    b: Rival,
}

impl Comparison {
    fn open(key: &ContrastKey, known: &Known, control: &dyn Control) -> Result<Option<Self>> {
        let ContrastKey { full, mask, ablation, rivals } = key;
        if !full.setup.model.layout().is_decoder_only() {
            let contrast = rivals.contrast(full, mask, ablation, known, control)?;
            return Ok(contrast.map(|contrast| Self { contrast, sides: None }));
        }
        let a = rivals.trace_a(full, mask, known, control)?;
        let Some(b) = Rival::of(&a, &rivals.b, known, control)? else { return Ok(None) };
        Ok(Some(Self {
            contrast: b.contrast(&a, &[], ablation, known, control)?,
            sides: Some(Arc::new(Sides { a, b })),
        }))
    }
}

impl Comparing {
    pub fn follow(&mut self, wanted: Option<ContrastKey>, is_at_fork: bool, known: Arc<Known>, jobs: &Jobs) {
        let at_start = known.clone();
        let all_news = self.opening.follow(jobs, Urgency::View, wanted.clone(), move |key, reporter| {
            Comparison::open(&key, &at_start, reporter)
        });
        for news in all_news {
            if let News::Done(comparison) = news {
                self.found = wanted.clone().zip(Some(comparison));
            }
        }
        self.follow_heads(wanted, is_at_fork, known, jobs);
    }

    fn follow_heads(&mut self, wanted: Option<ContrastKey>, is_at_fork: bool, known: Arc<Known>, jobs: &Jobs) {
        let current = self.found.as_mut().filter(|(key, _)| Some(key) == wanted.as_ref());
        let Some((key, Some(Comparison { contrast, sides: Some(sides) }))) = current else {
            (self.approximations, self.batch) = Default::default();
            return;
        };
        let (reach, estimated) = (Some((key.clone(), is_at_fork)), sides.clone());
        follow_approximations(&mut self.approximations, jobs, reach.clone(), move |(key, _), reporter| {
            estimated.b.approximate(&estimated.a, is_at_fork, &key.ablation, reporter)
        });

        let layout = key.full.setup.model.layout();
        let batches = self.approximations.current(reach).map(|sizes| HeadBatch::by_size(layout, sizes));
        let next = batches.iter().flatten().find_map(|batch| batch.without(&contrast.overall.changes));
        let urgency = next.as_ref().map_or(Urgency::Ahead, |batch| batch.urgency);
        let (next, sides) = (next.map(|batch| (key.clone(), batch)), sides.clone());
        let all_news = self.batch.follow(jobs, urgency, next, move |(key, batch), reporter| {
            sides.b.contrast(&sides.a, &batch.heads, &key.ablation, &known, reporter)
        });
        for news in all_news {
            if let News::Done(more) = news {
                contrast.extend(more);
            }
        }
    }

    /// Inside, `None` means that A and B are the same.
    pub fn contrast(&self, wanted: &ContrastKey) -> Option<Option<&Contrast>> {
        let (_, comparison) = self.found.as_ref().filter(|(key, _)| key == wanted)?;
        Some(comparison.as_ref().map(|comparison| &comparison.contrast))
    }

    pub fn approximations(&self, wanted: ContrastKey, is_at_fork: bool) -> Option<&Approximations> {
        self.approximations.current(Some((wanted, is_at_fork)))
    }
}
