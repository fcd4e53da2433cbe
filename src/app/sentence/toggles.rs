//! Thinking ahead: what each single click would do. The effects colour the grid, and the translations answer the click.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Question;
use crate::analysis::diff::TextDiff;
use crate::analysis::effects::{Effects, toggled_translations};
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadId};
use crate::engine::text::TokenId;

/// Heads are measured this many at a time, so that a large model's grid fills in as they come.
const HEADS_AT_ONCE: usize = 48;

/// Everything that decides the toggles.
#[derive(Clone, PartialEq)]
pub(super) struct TogglesKey {
    pub question: Question,
    /// What a click does to a head that is not edited yet.
    pub ablation: Edit,
}

#[derive(Clone, Default)]
pub struct Toggles {
    pub effects: Effects,
    pub translations: BTreeMap<HeadId, Vec<TokenId>>,
    /// The heads whose toggle changes the text.
    pub changing: Vec<HeadId>,
    /// For each of those, the share of the words that differ.
    pub changed_shares: BTreeMap<HeadId, f32>,
}

impl Toggles {
    /// `on_more` is given what there is so far.
    pub fn measure(trace: &Trace, ablation: &Edit, control: &dyn Control, on_more: impl Fn(&Self)) -> Result<Self> {
        let heads: Vec<_> = trace.setup.model.layout().heads().collect();
        let mut toggles = Self::default();
        // The last layers go first: they are the cheapest to resume at.
        for heads in heads.chunks(HEADS_AT_ONCE).rev() {
            toggles.extend(Self::effects_of(trace, heads, ablation, control)?);
            on_more(&toggles);
        }
        for heads in heads.chunks(HEADS_AT_ONCE).rev() {
            toggles.extend(Self::translations_of(trace, heads, ablation, control)?);
            on_more(&toggles);
        }
        Ok(toggles)
    }

    pub(super) fn effects_of(trace: &Trace, heads: &[HeadId], ablation: &Edit, control: &dyn Control) -> Result<Self> {
        Ok(Self { effects: Effects::measure(trace, heads, ablation, control)?, ..Self::default() })
    }

    pub(super) fn translations_of(
        trace: &Trace,
        heads: &[HeadId],
        ablation: &Edit,
        control: &dyn Control,
    ) -> Result<Self> {
        let translations = toggled_translations(trace, heads, ablation, control)?;
        let changed_share = |(&head, tokens): (&HeadId, &Vec<TokenId>)| {
            let text = trace.setup.model.tokenizer.decode(tokens).text;
            (text != trace.target.text).then(|| (head, TextDiff::new(&trace.target.text, &text).share))
        };
        let changed_shares: BTreeMap<_, _> = translations.iter().filter_map(changed_share).collect();
        let changing = changed_shares.keys().copied().collect();
        Ok(Self { translations, changing, changed_shares, ..Self::default() })
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.effects.0.extend(more.effects.0);
        self.translations.extend(more.translations);
        self.changing.extend(more.changing);
        self.changed_shares.extend(more.changed_shares);
    }
}
