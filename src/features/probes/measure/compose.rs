//! A probe's inputs: each word's states composed into one vector.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unicode_segmentation::UnicodeSegmentation;

use super::states::{LARGEST_SIZE, States};
use crate::analysis::run_context::RunContext;
use crate::engine::kernels::{Backend, Linear, LstmCell};
use crate::engine::model::Schedule;
use crate::engine::text::{Role, Token};
use crate::features::probes::probe::{Pooling, Probe};
use crate::features::probes::words::{Example, ProbeData, ProbeTask};

const WORDS_AT_ONCE: usize = 256;

/// What a probe is given for one example.
pub struct Input {
    /// Its place in the task.
    pub example: usize,
    pub values: Vec<f32>,
}

/// For those of the task's examples that the model can take.
pub fn compose(
    context: RunContext<'_>,
    data: &ProbeData,
    task: &ProbeTask,
    states: &States,
    probe: &Probe,
) -> Result<Vec<Input>> {
    let tokens_of = |example: &Example| {
        let word = states.tokens(example.sentence, &example.span, probe.separator)?;
        let Pooling::At(place) = probe.pooling else { return Some(word) };
        let letter = letter(data.word(example), example.span.start, place);
        states.tokens(example.sentence, &letter, false).or(Some(word))
    };
    let numbered = task.examples.iter().enumerate();
    let taken: Vec<_> = numbered.filter_map(|(number, example)| Some((number, tokens_of(example)?))).collect();
    let factor = states.factor(task, probe.layer);
    let cells = (probe.pooling == Pooling::RandLstm).then(|| random_cells(states.width)).transpose()?;
    let mut inputs = Vec::new();
    for block in taken.chunks(WORDS_AT_ONCE) {
        context.control.proceed()?;
        let rows =
            block.iter().map(|(number, tokens)| states.rows(probe.layer, task.examples[*number].sentence, tokens));
        let words: Vec<Vec<_>> = rows.map(|rows| rows.iter().map(|value| value * factor).collect()).collect();
        let composed = match &cells {
            Some(cells) => read_both_ways(cells, &words, states.width)?,
            None => words.iter().map(|word| pooled(word, states.width, probe.pooling)).collect(),
        };
        inputs.extend(block.iter().zip(composed).map(|(&(example, _), values)| Input { example, values }));
    }
    // For word sense, the candidate translation follows the word.
    let mut embeddings = HashMap::new();
    for input in &mut inputs {
        let Some(candidate) = &task.examples[input.example].candidate else { continue };
        if !embeddings.contains_key(candidate) {
            embeddings.insert(candidate, mean_embedding(context, candidate)?);
        }
        input.values.extend(&embeddings[candidate]);
    }
    Ok(inputs)
}

/// The bytes of one character of a word that begins at `start`.
fn letter(word: &str, start: usize, place: i8) -> Range<usize> {
    let letters = word.grapheme_indices(true).map(|(at, letter)| start + at..start + at + letter.len());
    let reach = usize::from(place.unsigned_abs());
    if place < 0 { letters.rev().take(reach).last() } else { letters.take(reach + 1).last() }.unwrap_or_default()
}

fn pooled(states: &[f32], width: usize, pooling: Pooling) -> Vec<f32> {
    let column = |at: usize| states[at..].iter().step_by(width).copied();
    match pooling {
        Pooling::Mean => (0..width).map(|at| column(at).sum::<f32>() / (states.len() / width) as f32).collect(),
        Pooling::Max => (0..width).map(|at| column(at).fold(f32::NEG_INFINITY, f32::max)).collect(),
        Pooling::First => states[..width].to_vec(),
        // A character of several bytes is whole at its last.
        _ => states[states.len() - width..].to_vec(),
    }
}

/// Frozen, and the same for every probe (Wieting and Kiela 2019).
fn random_cells(width: usize) -> Result<[LstmCell; 2]> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let reach = (width as f32).sqrt().recip();
    let mut uniform = |count| Tensor::from_iter((0..count).map(|_| random.random_range(-reach..reach)), &Device::Cpu);
    let mut layer = || {
        let weights = uniform(4 * width * width)?.reshape((4 * width, width))?;
        Linear::new(&weights, Some(&uniform(4 * width)?), &Backend::Tuned)
    };
    Ok([LstmCell { input: layer()?, recurrent: layer()? }, LstmCell { input: layer()?, recurrent: layer()? }])
}

/// Each word's two final states, joined.
fn read_both_ways([forward, backward]: &[LstmCell; 2], words: &[Vec<f32>], width: usize) -> Result<Vec<Vec<f32>>> {
    let schedule = Schedule::new(&Vec::from_iter(words.iter().map(|word| word.len() / width)));
    let by_step = schedule.by_step(|word, step| &words[word][step * width..][..width]);
    let x = Tensor::from_vec(by_step.concat(), ((), width), &Device::Cpu)?;
    let last = |cell, x: &Tensor| schedule.last_rows(&schedule.run(cell, x)?);
    Ok(Tensor::cat(&[last(forward, &x)?, last(backward, &schedule.mirrored(&x)?)?], 1)?.to_vec2()?)
}

fn mean_embedding(context: RunContext<'_>, word: &str) -> Result<Vec<f32>> {
    let model = &context.setup.model;
    let tokens = context.setup.target(word, word)?.tokens;
    // A language model's translation ends with a newline, which is an ordinary token.
    let is_ending = |token: &Token| model.layout().is_decoder_only() && token.span.is_empty();
    let ids: Vec<_> =
        tokens.iter().filter(|token| token.role != Role::Special && !is_ending(token)).map(|token| token.id).collect();
    ensure!(!ids.is_empty(), "the candidate \"{word}\" has no tokens");
    let mean = model.network.target_embeddings(&ids)?.mean(0)?;
    let size: f32 = mean.sqr()?.mean_all()?.sqrt()?.to_scalar()?;
    Ok((mean * f64::from((LARGEST_SIZE as f32 / size).min(1.0)))?.to_vec1()?)
}
