//! A language model attends over one sequence: its prompt, and then its output. Its pictures tell the parts apart.
//!
//! The prompt's last token predicts the output's first, so the output's steps begin one position before its tokens.

use std::sync::Arc;

use super::{Axis, Reading, RowLabel, Unit, units};
use crate::analysis::trace::Trace;
use crate::engine::text::{Role, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Whatever it is, heads rest on it when they have nothing to read. It is known as the attention sink.
    FirstToken,
    /// All wording outside the shots and the source, with the special tokens.
    Instruction,
    Shots,
    Source,
    Output,
}

impl Part {
    pub const ALL: [Self; 5] = [Self::FirstToken, Self::Instruction, Self::Shots, Self::Source, Self::Output];

    pub fn name(self) -> &'static str {
        match self {
            Self::FirstToken => "first token",
            Self::Instruction => "instruction",
            Self::Shots => "shots",
            Self::Source => "source",
            Self::Output => "output",
        }
    }

    fn of(token: &Token) -> Self {
        match token.role {
            Role::Shot => Self::Shots,
            Role::Text => Self::Source,
            _ if token.span.is_empty() => Self::Instruction,
            _ => Self::Source,
        }
    }

    /// With the first token as a part of its own.
    fn at(trace: &Trace, position: usize) -> Self {
        if position == 0 { Self::FirstToken } else { trace.source.tokens.get(position).map_or(Self::Output, Self::of) }
    }
}

/// The queries and the keys of a picture.
pub(super) fn axes(trace: &Trace, reading: Reading) -> (Arc<Axis>, Arc<Axis>) {
    let axis = |title, mut units: Vec<Unit>| {
        let is_hidden =
            |unit: &Unit| unit.role == Role::Special || !matches!(unit.part, Some(Part::Source | Part::Output));
        // A picture keeps at least one row and column.
        if reading.hides_special && !units.iter().all(is_hidden) {
            units.retain(|unit| !is_hidden(unit));
        }
        Arc::new(Axis { title, units })
    };
    let prompt = prompt_units(trace, reading.by_word);
    if reading.shows_whole_prompt {
        let all = [prompt, output_read_back(trace, reading.by_word)].concat();
        return (axis("Prompt and output, attending", all.clone()), axis("Prompt and output, attended to", all));
    }
    let steps = match reading.rows {
        RowLabel::Predicted => output_steps(trace, reading.by_word),
        RowLabel::Input => {
            let start = Unit::new("[end of prompt]".to_owned(), [first_step(trace)], Role::Special);
            [vec![in_part(start, Part::Output)], output_read_back(trace, reading.by_word)].concat()
        }
    };
    (axis(reading.steps_title(), steps), axis("Source, and the rest in groups", grouped(trace, prompt)))
}

/// Every word of the prompt and then of the output, as queries and as keys. Only the words that the user sees have
/// positions, and among the keys the first token has none.
pub fn word_axes(trace: &Trace) -> (Arc<Axis>, Arc<Axis>) {
    let mut prompt = prompt_units(trace, true);
    prompt.iter_mut().filter(|word| word.part != Some(Part::Source)).for_each(|word| word.positions.clear());
    let queries = [prompt.clone(), output_steps(trace, true)].concat();
    let mut keys = [prompt, output_read_back(trace, true)].concat();
    keys.iter_mut().for_each(|word| word.positions.retain(|&position| position > 0));
    (Arc::new(Axis { title: "", units: queries }), Arc::new(Axis { title: "", units: keys }))
}

/// Sums the `weight` of a query on a key over the output's steps. All are 0 in a model that has no prompt.
pub(super) fn weight_by_part(trace: &Trace, weight: impl Fn(usize, usize) -> f32) -> [f32; Part::ALL.len()] {
    let mut sums = [0.0; Part::ALL.len()];
    if trace.setup.model.layout().is_decoder_only() {
        for query in first_step(trace)..length(trace) {
            (0..=query).for_each(|key| sums[Part::at(trace, key) as usize] += weight(query, key));
        }
    }
    sums
}

fn first_step(trace: &Trace) -> usize {
    trace.source.tokens.len() - 1
}

/// Of all that the model read.
fn length(trace: &Trace) -> usize {
    first_step(trace) + trace.target.tokens.len()
}

/// The source's `prompt` units stay as they are, and each other part becomes one, so that every key is counted once.
fn grouped(trace: &Trace, mut prompt: Vec<Unit>) -> Vec<Unit> {
    prompt.retain(|unit| unit.part == Some(Part::Source));
    let is_in_source = |position: &usize| prompt.iter().any(|unit| unit.positions.contains(position));
    let group = |part: Part, label: &str| {
        let others = (0..length(trace)).filter(|position| !is_in_source(position));
        let own = others.filter(|&position| match Part::at(trace, position) {
            // A space that ends the source counts with the word of the instruction that it has joined.
            Part::Source => part == Part::Instruction,
            found => part == found,
        });
        Some(in_part(Unit::new(label.to_owned(), own, Role::Text), part)).filter(|group| !group.positions.is_empty())
    };
    let before = [(Part::FirstToken, "[first token]"), (Part::Instruction, "[instruction]"), (Part::Shots, "[shots]")];
    let before = before.into_iter().filter_map(|(part, label)| group(part, label));
    before.chain(prompt.iter().cloned()).chain(group(Part::Output, "[output so far]")).collect()
}

fn prompt_units(trace: &Trace, by_word: bool) -> Vec<Unit> {
    let with_part = |unit: Unit| {
        // A word may begin with a lone space of another part.
        let part = unit.positions.last().map_or(Part::Instruction, |&last| Part::of(&trace.source.tokens[last]));
        in_part(unit, part)
    };
    units(&trace.source, by_word).into_iter().map(with_part).collect()
}

/// The output, at the positions that predict it.
fn output_steps(trace: &Trace, by_word: bool) -> Vec<Unit> {
    let mut steps = output_units(trace, by_word);
    steps.iter_mut().flat_map(|unit| &mut unit.positions).for_each(|position| *position += first_step(trace));
    steps
}

/// The output, at the positions where the model reads it.
fn output_read_back(trace: &Trace, by_word: bool) -> Vec<Unit> {
    let (first, count) = (trace.source.tokens.len(), trace.target.tokens.len());
    output_units(trace, by_word).iter().filter_map(|unit| unit.read_back(first, count)).collect()
}

fn output_units(trace: &Trace, by_word: bool) -> Vec<Unit> {
    units(&trace.target, by_word).into_iter().map(|unit| in_part(unit, Part::Output)).collect()
}

fn in_part(unit: Unit, part: Part) -> Unit {
    Unit { part: Some(part), ..unit }
}
