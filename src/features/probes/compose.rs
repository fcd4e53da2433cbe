//! A probe's inputs: each word's states composed into one vector.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unicode_segmentation::UnicodeSegmentation;

use super::{Example, Pooling, Probe, ProbeData, States, Task};
use crate::analysis::run_context::RunContext;
use crate::engine::kernels::{Backend, Linear, LstmCell};
use crate::engine::model::Schedule;
use crate::engine::text::Role;

const WORDS_AT_ONCE: usize = 256;

pub struct Inputs {
    /// The places in the task of the examples that the model can take.
    pub examples: Vec<usize>,
    /// One for each of those.
    pub rows: Vec<Vec<f32>>,
}

impl Inputs {
    pub fn compose(
        context: RunContext<'_>,
        data: &ProbeData,
        task: &Task,
        states: &States,
        probe: &Probe,
    ) -> Result<Self> {
        let place = |(number, example): (usize, &Example)| {
            let tokens = states.tokens(example.sentence, &example.span, probe.separator)?;
            let at_letter =
                |place| states.tokens(example.sentence, &letter(data.word(example), example.span.start, place), false);
            Some((
                number,
                if let Pooling::At(place) = probe.pooling { at_letter(place).unwrap_or(tokens) } else { tokens },
            ))
        };
        let (examples, tokens): (Vec<_>, Vec<_>) = task.examples.iter().enumerate().filter_map(place).unzip();
        let (width, mut rows) = (states.width, Vec::new());
        let cells = (probe.pooling == Pooling::RandLstm).then(|| random_cells(width)).transpose()?;
        for (examples, tokens) in examples.chunks(WORDS_AT_ONCE).zip(tokens.chunks(WORDS_AT_ONCE)) {
            context.control.proceed()?;
            let words: Vec<_> = examples
                .iter()
                .zip(tokens)
                .map(|(&number, tokens)| states.rows(probe.layer, task.examples[number].sentence, tokens))
                .collect();
            match &cells {
                Some(cells) => rows.extend(read_both_ways(cells, &words, width)?),
                None => rows.extend(words.iter().map(|word| pooled(word, width, probe.pooling))),
            }
        }
        let mut embeddings = HashMap::new();
        for (row, candidate) in rows
            .iter_mut()
            .zip(&examples)
            .filter_map(|(row, &number)| Some((row, task.examples[number].candidate.as_ref()?)))
        {
            if !embeddings.contains_key(candidate) {
                embeddings.insert(candidate, mean_embedding(context, candidate)?);
            }
            row.extend(&embeddings[candidate]);
        }
        Ok(Self { examples, rows })
    }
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
    let (mut random, reach) = (ChaCha8Rng::seed_from_u64(0), (width as f32).sqrt().recip());
    let mut layer = || {
        let mut uniform = |shape: &[usize]| {
            Tensor::from_iter(
                (0..shape.iter().product()).map(|_: usize| random.random_range(-reach..reach)),
                &Device::Cpu,
            )?
            .reshape(shape)
        };
        Linear::new(&uniform(&[4 * width, width])?, Some(&uniform(&[4 * width])?), &Backend::Tuned)
    };
    Ok([LstmCell { input: layer()?, recurrent: layer()? }, LstmCell { input: layer()?, recurrent: layer()? }])
}

/// Each word's two final states, joined.
fn read_both_ways([forward, backward]: &[LstmCell; 2], words: &[Vec<f32>], width: usize) -> Result<Vec<Vec<f32>>> {
    let schedule = Schedule::new(&Vec::from_iter(words.iter().map(|word| word.len() / width)));
    let x = Tensor::from_vec(
        schedule.by_step(|word, step| &words[word][step * width..][..width]).concat(),
        ((), width),
        &Device::Cpu,
    )?;
    let last = |cell, x: &Tensor| schedule.last_rows(&schedule.run(cell, x)?);
    Ok(Tensor::cat(&[last(forward, &x)?, last(backward, &schedule.mirrored(&x)?)?], 1)?.to_vec2()?)
}

fn mean_embedding(context: RunContext<'_>, word: &str) -> Result<Vec<f32>> {
    let tokens: Vec<_> = context
        .setup
        .model
        .target(word)?
        .tokens
        .iter()
        .filter(|token| token.role != Role::Special)
        .map(|token| token.id)
        .collect();
    ensure!(!tokens.is_empty(), "the candidate \"{word}\" has no tokens");
    let mean = context.setup.model.network.target_embeddings(&tokens)?.mean(0)?;
    let size: f32 = mean.sqr()?.mean_all()?.sqrt()?.to_scalar()?;
    Ok((mean * f64::from((super::states::LARGEST_SIZE as f32 / size).min(1.0)))?.to_vec1()?)
}
