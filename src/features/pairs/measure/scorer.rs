//! Rows of a set to margins, through the store. A row that the model cannot score gets a reason, and stops no other.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::PairsBasis;
use super::basis::{has_patch, without_patches};
use super::by_row::Outcome;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::{Store, edit_key, mask_key};
use crate::common::files::hash_of;
use crate::data::contrastive::ContrastiveRow;
use crate::engine::decode::{Contrast, Setup};
use crate::engine::heads::{Edit, HeadMask};
use crate::engine::text::Tokenized;

/// A small model scores a row under so few masks faster than it stores them, and each click would leave files behind.
const FEW_MASKS: usize = 2;

pub struct Scorer<'a> {
    pub context: RunContext<'a>,
    pub basis: &'a PairsBasis,
    is_patching: bool,
}

/// A row as the model reads it.
pub struct Tokens {
    pub source: Tokenized,
    /// The correct one is first.
    pub targets: Vec<Tokenized>,
    /// Only when patching.
    pub counterfactual: Option<Tokenized>,
}

impl Tokens {
    fn of(setup: &Setup, source: &str, row: &ContrastiveRow) -> Result<Self> {
        let translations = [&row.correct].into_iter().chain(&row.wrong);
        let targets = translations.map(|text| setup.target(source, text));
        let tokens =
            Self { source: setup.source(source)?, targets: targets.collect::<Result<_>>()?, counterfactual: None };
        ensure!(!row.wrong.is_empty(), "it has no wrong translation");
        let correct = tokens.targets[0].ids();
        ensure!(
            tokens.targets[1..].iter().all(|wrong| wrong.ids() != correct),
            "its correct and wrong translations are the same tokens to this model"
        );
        Ok(tokens)
    }

    fn of_counterfactual(setup: &Setup, row: &ContrastiveRow) -> Result<Self> {
        let source = row.counterfactual.as_ref().context("it has no counterfactual to patch from")?;
        Self::of(setup, source, row).context("with its counterfactual")
    }

    fn contrast(&self) -> Contrast {
        Contrast {
            source: self.source.ids(),
            targets: self.targets.iter().map(Tokenized::ids).collect(),
            counterfactual: self.counterfactual.as_ref().map(Tokenized::ids),
        }
    }
}

impl<'a> Scorer<'a> {
    /// `ablation` is what its masks add to the basis's.
    pub fn new(context: RunContext<'a>, basis: &'a PairsBasis, ablation: &Edit) -> Result<Self> {
        basis.setup.model.layout().check_mask(&basis.mask)?;
        let is_patching = matches!(ablation, Edit::Patch(_)) || has_patch(&basis.mask);
        if is_patching {
            basis.ensure_counterfactuals()?;
        }
        Ok(Self { context, basis, is_patching })
    }

    pub fn tokens(&self, row: usize) -> Outcome<Tokens> {
        let (setup, row) = (self.context.setup, &self.basis.set.rows[row]);
        let read = || {
            let mut tokens = Tokens::of(setup, &row.source, row)?;
            if self.is_patching {
                tokens.counterfactual = Some(Tokens::of_counterfactual(setup, row)?.source);
            }
            Ok(tokens)
        };
        with_reason(read())
    }

    /// Each row's margin under each of `masks`. They are quickest where they differ little from `base`.
    pub fn margins(&self, rows: &[usize], base: &HeadMask, masks: &[HeadMask]) -> Result<Vec<Outcome<Vec<f32>>>> {
        let contrasts = rows.par_iter().map(|&row| Ok(self.tokens(row)?.contrast())).collect();
        self.margins_of(contrasts, base, masks)
    }

    /// Each row's margin in the baseline, with its counterfactual as the source.
    pub fn counterfactual_margins(&self, rows: &[usize]) -> Result<Vec<Outcome<f32>>> {
        let tokens = |row: usize| with_reason(Tokens::of_counterfactual(self.context.setup, &self.basis.set.rows[row]));
        let contrasts = rows.par_iter().map(|&row| Ok(tokens(row)?.contrast())).collect();
        let base = without_patches(&self.basis.base());
        let margins = self.margins_of(contrasts, &base, std::slice::from_ref(&base))?;
        Ok(margins.into_iter().map(|margins| margins.map(|margins| margins[0])).collect())
    }

    /// The first-order change in a row's margin for each of [`PairsBasis::heads_to_try`].
    pub fn approximate_effects(&self, row: usize, ablation: &Edit) -> Result<Outcome<Vec<f32>>> {
        let RunContext { setup, store, control, .. } = self.context;
        let base = self.basis.base();
        let tried = self.basis.heads_to_try();
        let name = format!("margin estimates {} {}", mask_key(&base), edit_key(ablation));
        let approximate = |contrast: &Contrast| {
            let effects = setup.model.approximate_margin_effects(contrast, &base, ablation, control)?;
            let by_head = setup.model.layout().heads().zip(effects);
            Ok(by_head.filter(|(head, _)| tried.binary_search(head).is_ok()).map(|(_, effect)| effect).collect())
        };
        let contrasts = vec![self.tokens(row).map(|tokens| tokens.contrast())];
        Ok(self.through(store, &name, contrasts, |missing| missing.iter().map(approximate).collect())?.remove(0))
    }

    fn margins_of(
        &self,
        contrasts: Vec<Outcome<Contrast>>,
        base: &HeadMask,
        masks: &[HeadMask],
    ) -> Result<Vec<Outcome<Vec<f32>>>> {
        let RunContext { setup, store, control, .. } = self.context;
        let is_worth_storing = masks.len() > FEW_MASKS || self.basis.is_model_large();
        let store = if is_worth_storing { store } else { &Store::default() };
        let name = format!("margins {}", hash_of(Vec::from_iter(masks.iter().map(mask_key)).join(";")));
        let recorded = without_patches(base);
        self.through(store, &name, contrasts, |missing| setup.model.margins(missing, &recorded, masks, control))
    }

    /// Has `measure` do the rows that `store` lacks under `name`.
    fn through(
        &self,
        store: &Store,
        name: &str,
        contrasts: Vec<Outcome<Contrast>>,
        measure: impl FnOnce(&[Contrast]) -> Result<Vec<Vec<f32>>>,
    ) -> Result<Vec<Outcome<Vec<f32>>>> {
        let setup = self.context.setup;
        let key = |row: &Contrast| serde_json::json!([row.source, row.targets, row.counterfactual]).to_string();
        let mut outcomes = Vec::new();
        let mut places = Vec::new();
        let mut missing = Vec::new();
        for (place, contrast) in contrasts.into_iter().enumerate() {
            outcomes.push(contrast.map(|contrast| {
                store.get(setup, &[name, &key(&contrast)]).unwrap_or_else(|| {
                    places.push(place);
                    missing.push(contrast);
                    Vec::new()
                })
            }));
        }
        let measured = if missing.is_empty() { Vec::new() } else { measure(&missing)? };
        for ((place, contrast), numbers) in places.into_iter().zip(&missing).zip(measured) {
            outcomes[place] = if numbers.iter().all(|number| number.is_finite()) {
                store.put(setup, &[name, &key(contrast)], &numbers)?;
                Ok(numbers)
            } else {
                Err("its margin is not finite, as when a translation has a token that the model never writes"
                    .to_owned())
            };
        }
        Ok(outcomes)
    }
}

fn with_reason<T>(result: Result<T>) -> Outcome<T> {
    result.map_err(|error| format!("{error:#}"))
}
