//! Where a head acts: its output is patched from the counterfactual at one position at a time.
//!
//! Rows differ in length and wording. To add them up, each position is put in a [`Part`], by where it lies from the
//! words that the counterfactual changes and from the choice between the translations.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::by_row::Outcome;
use super::scorer::{Scorer, Tokens};
use super::{ByRow, PairsBasis};
use crate::analysis::run_context::RunContext;
use crate::data::metrics::bootstrap::{Estimate, compare};
use crate::engine::heads::{Edit, HeadId, HeadKind, Patch};
use crate::engine::text::{Role, TokenId, Tokenized};

#[derive(Clone)]
pub struct Positions {
    pub basis: PairsBasis,
    pub head: HeadId,
    /// The one row that was asked for, if it was not all.
    pub row: Option<usize>,
    pub rows: ByRow<RowPositions>,
}

#[derive(Clone)]
pub struct RowPositions {
    pub margin: f32,
    /// The change in the margin when the head is patched at all positions at once.
    pub whole_change: f32,
    pub positions: Vec<Position>,
}

#[derive(Clone)]
pub struct Position {
    /// Among the head's own: the source's for an encoder head, and the decoder's inputs otherwise.
    pub index: usize,
    /// The token that is read there, in the correct translation where the translations differ.
    pub piece: String,
    /// The word that the token is part of.
    pub word: String,
    pub part: Part,
    /// In the margin.
    pub change: f32,
}

/// The cue is the stretch of the source that the counterfactual changes. The choice is the position that predicts the
/// first token in which the translations differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    BeforeCue,
    Cue,
    AfterCue,
    BeforeChoice,
    Choice,
    AfterChoice,
}

impl Positions {
    pub(in crate::features::pairs) fn measure(
        context: RunContext<'_>,
        basis: &PairsBasis,
        head: HeadId,
        row: Option<usize>,
        mut on_block: impl FnMut(&Self),
    ) -> Result<Self> {
        let model = &basis.setup.model;
        model.layout().check(head)?;
        ensure!(!model.network.removed.contains(head), "{head} was pruned from this model, so it cannot be patched");
        // A patch would take the place of that edit, and so bring the head back at every other position.
        ensure!(!basis.mask.contains(head), "{head} is in the mask, so it cannot be patched by position");
        ensure!(row.is_none_or(|row| row < basis.set.rows.len()), "{} has no such pair", basis.set.name);
        let scorer = Scorer::new(context, basis, &Edit::Patch(Patch::default()))?;
        let rows = row.map_or_else(|| basis.all_rows(), |row| vec![row]);
        let mut positions = Self { basis: basis.clone(), head, row, rows: ByRow::new(rows.len()) };
        context.in_blocks("Patching each position", &rows, |block| {
            let outcomes: Vec<_> = block.iter().map(|&row| patch_row(&scorer, head, row)).collect::<Result<_>>()?;
            positions.rows.add(block, outcomes);
            on_block(&positions);
            Ok(())
        })?;
        positions.rows.ensure_any_scored()?;
        Ok(positions)
    }

    /// For each part that some row has: the sum of its positions' changes, on average over the rows.
    pub fn by_part(&self, resamples: usize) -> Vec<(Part, Estimate)> {
        let rows = Vec::from_iter(self.rows.scored().map(|(_, row)| &row.positions));
        let mut parts = Vec::from_iter(rows.iter().copied().flatten().map(|position| position.part));
        parts.sort_unstable();
        parts.dedup();
        if parts.is_empty() {
            return Vec::new();
        }
        // System 0 is the baseline, which changes nothing.
        let counts = |system: usize, row: usize| {
            let patched = rows[row].iter().filter(|position| system > 0 && position.part == parts[system - 1]);
            [patched.map(|position| f64::from(position.change)).sum(), 1.0]
        };
        let [estimates] = compare([1 + parts.len(), rows.len()], resamples, counts, |[sum, rows]| [sum / rows]);
        parts.into_iter().zip(estimates).collect()
    }
}

fn patch_row(scorer: &Scorer<'_>, head: HeadId, row: usize) -> Result<Outcome<RowPositions>> {
    let mut positions = match scorer.tokens(row) {
        Ok(tokens) => positions_of(head, &tokens),
        Err(reason) => return Ok(Err(reason)),
    };
    let base = scorer.basis.base();
    let patched = |patch: Patch| base.with([head], &Edit::Patch(patch));
    let mut masks = vec![base.clone(), patched(Patch::default())];
    masks.extend(positions.iter().map(|position| patched(Patch::at(position.index))));
    Ok(scorer.margins(&[row], &base, &masks)?.remove(0).map(|margins| {
        let margin = margins[0];
        for (position, patched) in positions.iter_mut().zip(&margins[2..]) {
            position.change = patched - margin;
        }
        RowPositions { margin, whole_change: margins[1] - margin, positions }
    }))
}

/// With no changes yet.
fn positions_of(head: HeadId, tokens: &Tokens) -> Vec<Position> {
    let Tokens { source, targets, counterfactual } = tokens;
    let cue = differing(&source.ids(), &counterfactual.as_ref().unwrap_or(source).ids());
    let part_of_source = |index| match index {
        _ if index < cue.start => Part::BeforeCue,
        _ if index < cue.end => Part::Cue,
        _ => Part::AfterCue,
    };
    let mut positions = Vec::new();
    let mut add =
        |(piece, word), part| positions.push(Position { index: positions.len(), piece, word, part, change: 0.0 });
    let mut of_source = labels(source);
    if head.layer.kind == HeadKind::Encoder {
        of_source.into_iter().enumerate().for_each(|(index, label)| add(label, part_of_source(index)));
        return positions;
    }

    // In a language model, the prompt's last token plays the start token's part.
    let start = if source.is_prompted { of_source.pop() } else { None };
    let start = start.unwrap_or_else(|| ("start".to_owned(), "start".to_owned()));
    if source.is_prompted {
        of_source.into_iter().enumerate().for_each(|(index, label)| add(label, part_of_source(index)));
    }
    let correct = targets[0].ids();
    let choice = targets[1..].iter().map(|wrong| differing(&correct, &wrong.ids()).start).min().unwrap_or_default();
    let mut inputs = [vec![start], labels(&targets[0])].concat();
    inputs.pop();
    // A wrong translation that is longer has positions of its own.
    for wrong in &targets[1..] {
        inputs.extend(labels(wrong).into_iter().take(wrong.tokens.len().saturating_sub(1)).skip(inputs.len() - 1));
    }
    for (index, label) in inputs.into_iter().enumerate() {
        let part = match index {
            _ if index < choice => Part::BeforeChoice,
            _ if index == choice => Part::Choice,
            _ => Part::AfterChoice,
        };
        add(label, part);
    }
    if source.is_prompted {
        // What comes before the sentence cannot see it, and so is the same for the counterfactual.
        let sentence = source.tokens.iter().position(|token| matches!(token.role, Role::Text | Role::Unknown));
        positions.drain(..sentence.unwrap_or_default().min(cue.start));
    }
    positions
}

/// Each token's piece and word.
fn labels(text: &Tokenized) -> Vec<(String, String)> {
    let words = text.words().into_iter();
    let of_word = words.flat_map(|word| word.tokens.clone().map(move |token| (token, word.label.clone())));
    of_word.map(|(token, word)| (text.tokens[token].piece.clone(), word)).collect()
}

/// The stretch of `own` between the start and the end that it shares with `other`.
fn differing(own: &[TokenId], other: &[TokenId]) -> Range<usize> {
    let start = own.iter().zip(other).take_while(|(a, b)| a == b).count();
    let end = own[start..].iter().rev().zip(other[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    start..own.len() - end
}
