//! The deep LSTM of Tang et al. 2020, with its one attention head.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor};

use super::embedding::Embedding;
use super::network::{Body, DecoderState, Parts, Step};
use super::recording::{BlockRecord, Keep, StackRecord};
use super::stack::{Passed, join_rows, rows_of};
use super::{MOST_POSITIONS, Schedule, banned, consecutive};
use crate::checkpoint::{LstmConfig, Weights};
use crate::control::Control;
use crate::heads::HeadLayout;
use crate::kernels::{
    Additions, Attended, Attention, Backend, Finish, KeyValues, Linear, LstmCell, Norm, Queries, Span, add,
};

pub(super) struct Lstm {
    pub embedding: Embedding,
    /// The bottom encoder layer reads forwards and backwards.
    directions: [LstmCell; 2],
    encoder: Vec<Residual>,
    encoder_norm: Norm,
    /// Queries the attention, and is fed the previous context.
    bottom: LstmCell,
    keys: Linear,
    pub attention: Attention,
    pub context: Linear,
    decoder: Vec<Residual>,
    decoder_norm: Norm,
}

struct Residual {
    norm: Norm,
    cell: LstmCell,
}

pub(super) fn load(config: &LstmConfig, weights: &Weights, backend: &Backend) -> Result<Parts> {
    let LstmConfig { d_model: width, vocab_size, encoder_layers, decoder_layers, pad_token_id, .. } = *config;
    ensure!(width > 0 && width % 2 == 0, "its width must be an even number above 0");
    let mut tokens = weights.get("shared.weight", &[vocab_size, width])?;
    ensure!(
        (pad_token_id as usize) < vocab_size,
        "its config names token {pad_token_id}, but it has only {vocab_size}"
    );
    // The start token is `<pad>`, which reads as zero.
    let is_read = (0..vocab_size as u32).map(|token| f32::from(token != pad_token_id));
    tokens = tokens.broadcast_mul(&Tensor::from_iter(is_read, tokens.device())?.unsqueeze(1)?)?;
    let bias = banned(&weights.get("final_logits_bias", &[1, vocab_size])?, Some(pad_token_id))?;
    let tokens = Arc::new(Linear::new(&tokens, Some(&bias), backend)?);

    let cell = |path: &str, ending: &str, inputs: usize, outputs: usize| -> Result<_> {
        let get = |name: &str, shape: &[usize]| weights.get(&format!("{path}.{name}{ending}"), shape);
        let bias = (get("bias_ih", &[4 * outputs])? + get("bias_hh", &[4 * outputs])?)?;
        Ok(LstmCell {
            input: Linear::new(&get("weight_ih", &[4 * outputs, inputs])?, Some(&bias), backend)?,
            recurrent: Linear::new(&get("weight_hh", &[4 * outputs, outputs])?, None, backend)?,
        })
    };
    let vector = |path: &str, name: &str| weights.get(&format!("{path}.{name}"), &[width]);
    let norm = |path: &str| Norm::new(&vector(path, "weight")?, Some(&vector(path, "bias")?), 1e-5, backend);
    let stack = |side: &str, layers: usize| -> Result<Vec<_>> {
        let layer = |index| {
            Ok(Residual {
                norm: norm(&format!("{side}.{index}.norm"))?,
                cell: cell(&format!("{side}.{index}.lstm"), "_l0", width, width)?,
            })
        };
        (0..layers.saturating_sub(1)).map(layer).collect()
    };
    let scale = (width as f64).sqrt();
    let lstm = Lstm {
        embedding: Embedding { tokens: tokens.clone(), scale, positions: None, norm: None, dropout: backend.dropout() },
        directions: [
            cell("encoder_forward", "_l0", width, width / 2)?,
            cell("encoder_backward", "_l0", width, width / 2)?,
        ],
        encoder: stack("encoder", encoder_layers)?,
        encoder_norm: norm("encoder_norm")?,
        bottom: cell("decoder_bottom", "", 2 * width, width)?,
        keys: Linear::new(&weights.get("key.weight", &[width, width])?, None, backend)?,
        attention: Attention {
            heads: 1,
            head_width: width,
            scale: scale.recip() as f32,
            is_causal: false,
            bias: None,
            backend: backend.clone(),
        },
        context: Linear::new(
            &weights.get("context.weight", &[width, width])?,
            Some(&vector("context", "bias")?),
            backend,
        )?,
        decoder: stack("decoder", decoder_layers)?,
        decoder_norm: norm("decoder_norm")?,
    };
    Ok(Parts {
        layout: HeadLayout::ONE_HEAD,
        max_positions: MOST_POSITIONS,
        body: Body::Lstm(Box::new(lstm)),
        output: tokens,
    })
}

fn side_by_side(parts: &[&Tensor]) -> Result<Tensor> {
    Ok(Tensor::cat(parts, 1)?)
}

impl Lstm {
    pub fn encoder_depth(&self) -> usize {
        1 + self.encoder.len()
    }

    /// Gives `seen` the embeddings and each layer's outputs, and returns the last. All are laid out by the schedule.
    fn read(
        &self,
        sources: &[&[u32]],
        schedule: &Schedule,
        control: &dyn Control,
        mut seen: impl FnMut(&Tensor),
    ) -> Result<Tensor> {
        let x = self.embed(&schedule.by_step(|sequence, step| sources[sequence][step]))?;
        seen(&x);
        let backward = schedule.mirrored(&schedule.run(&self.directions[1], &schedule.mirrored(&x)?)?)?;
        let mut x = side_by_side(&[&schedule.run(&self.directions[0], &x)?, &backward])?;
        seen(&x);
        for layer in &self.encoder {
            control.proceed()?;
            x = self.add(&x, schedule.run(&layer.cell, &layer.norm.forward(&x)?)?)?;
            seen(&x);
        }
        Ok(x)
    }

    /// One row a token, source after source.
    pub fn encode(&self, sources: &[&[u32]], control: &dyn Control) -> Result<Passed> {
        let lengths: Vec<_> = sources.iter().map(|source| source.len()).collect();
        let schedule = Schedule::new(&lengths);
        let output =
            schedule.by_sequence(&self.encoder_norm.forward(&self.read(sources, &schedule, control, |_| {})?)?)?;
        Ok(Passed { output, rows: consecutive(lengths.into_iter()).collect(), records: Vec::new() })
    }

    pub fn encoder_states(&self, sources: &[&[u32]], control: &dyn Control) -> Result<Vec<Tensor>> {
        let (schedule, mut states) =
            (Schedule::new(&Vec::from_iter(sources.iter().map(|source| source.len()))), Vec::new());
        self.read(sources, &schedule, control, |x| states.push(schedule.by_sequence(x)))?;
        states.into_iter().collect()
    }

    fn add(&self, x: &Tensor, update: Tensor) -> Result<Tensor> {
        add(x, &self.embedding.dropout.apply(update)?)
    }

    pub fn remember(&self, encoded: &Tensor, targets: Additions<'_>) -> Result<()> {
        KeyValues::extend(
            &self.attention,
            targets,
            &side_by_side(&[&self.keys.forward(encoded, Finish::Nothing)?, encoded])?,
        )
    }

    fn embed(&self, tokens: &[u32]) -> Result<Tensor> {
        self.embedding.forward([(0, tokens)].into_iter())
    }

    /// `gate` may change the context further, after the masks have.
    pub fn decode(
        &self,
        mut steps: Vec<Step<'_, '_>>,
        keep: Option<Keep>,
        gate: &dyn Fn(Tensor) -> Result<Tensor>,
        control: &dyn Control,
    ) -> Result<Passed> {
        let lengths: Vec<_> = steps.iter().map(|step| step.inputs.len()).collect();
        let (schedule, width) = (Schedule::new(&lengths), self.bottom.width());
        let embedded = self.embed(&schedule.by_step(|sequence, time| steps[sequence].inputs[time]))?;
        // What a step carries to the next is the context, and then each layer's state.
        let blank = Tensor::zeros((1, (3 + 2 * self.decoder.len()) * width), DType::F32, embedded.device())?;
        let blank = Span { matrix: blank, rows: 0..1 };
        let states: Vec<_> = schedule.order.iter().map(|&sequence| &*steps[sequence].state).collect();
        let carried = Span::joined(states.iter().map(|state| state.carried.as_ref().unwrap_or(&blank)))?;
        let state_of = |layer: usize| carried.narrow(1, (1 + 2 * layer) * width, 2 * width);

        let (mut contexts, mut bottoms, mut weights) =
            (vec![carried.narrow(1, 0, width)?], vec![state_of(0)?], vec![Vec::new(); steps.len()]);
        for (time, rows) in consecutive(schedule.counts.iter().copied()).enumerate() {
            control.proceed()?;
            let input = side_by_side(&[&rows_of(&embedded, &rows)?, &contexts[time].narrow(0, 0, rows.len())?])?;
            bottoms.push(self.bottom.run(&input, &[rows.len()], &bottoms[time])?);
            let attended =
                self.attend(&self.bottom.output(&bottoms[time + 1])?, &states[..rows.len()], keep.is_some())?;
            contexts.push(gate(attended.context)?);
            schedule.order.iter().zip(attended.weights).for_each(|(&sequence, row)| weights[sequence].push(row));
        }
        let mut parts = vec![join_rows(&contexts[1..])?, join_rows(&bottoms[1..])?];
        let mut x = self.context.forward(&parts[0], Finish::Add(&self.bottom.output(&parts[1])?))?;
        for (layer, number) in self.decoder.iter().zip(1..) {
            parts.push(layer.cell.run(&layer.norm.forward(&x)?, &schedule.counts, &state_of(number)?)?);
            x = self.add(&x, layer.cell.output(&parts[number + 1])?)?;
        }
        let last: Vec<_> = parts.iter().map(|part| schedule.last_rows(part)).collect::<Result<_>>()?;
        let carried = side_by_side(&Vec::from_iter(&last))?;
        for (row, step) in steps.iter_mut().enumerate() {
            step.state.carried = Some(Span { matrix: carried.clone(), rows: row..row + 1 });
        }
        let (output, rows): (_, Vec<_>) =
            (schedule.by_sequence(&self.decoder_norm.forward(&x)?)?, consecutive(lengths.into_iter()).collect());
        let record = |((step, weights), rows): ((&Step<'_, '_>, &Vec<Tensor>), &std::ops::Range<usize>)| {
            let output = output.narrow(0, rows.start, rows.len())?;
            let block = BlockRecord {
                input: output.clone(),
                context: output.clone(),
                memory: step.state.memories[0].clone(),
                weights: Some(join_rows(weights)?),
            };
            Ok(StackRecord { blocks: vec![block], output })
        };
        let records =
            steps.iter().zip(&weights).zip(&rows).filter(|_| keep.is_some()).map(record).collect::<Result<_>>()?;
        Ok(Passed { output, rows, records })
    }

    fn attend(&self, queries: &Tensor, states: &[&DecoderState<'_>], keeps_weights: bool) -> Result<Attended> {
        let sequences: Vec<_> =
            states.iter().map(|state| Queries { count: 1, first_position: 0, memory: &state.memories[0] }).collect();
        let attended = self.attention.forward(queries, &sequences, keeps_weights)?;
        let masked: Vec<_> =
            (0..states.len()).filter(|&row| !states[row].mask.is_empty()).map(|row| (row..row + 1, 0)).collect();
        Ok(Attended { context: self.attention.gate(attended.context, &masked)?, ..attended })
    }
}
