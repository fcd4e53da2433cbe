//! The deep LSTM of Tang et al. 2020, with its one attention head.

mod schedule;

pub use schedule::Schedule;

use anyhow::{Result, bail};
use candle_core::{DType, Tensor};

use super::body::{
    BlockRecord, Body, DecoderState, Embedding, Encoded, Gating, Heads, Pass, Passed, Source, StackRecord, Step,
};
use crate::common::control::Control;
use crate::engine::heads::{HeadMask, LayerId};
use crate::engine::kernels::{
    Attended, Finish, KeyValues, Linear, LstmCell, Mixing, Norm, Queries, Span, add, consecutive, join_rows, rows_of,
};

pub struct Lstm {
    pub embedding: Embedding,
    /// The bottom encoder layer reads the source in both directions.
    pub forward: LstmCell,
    pub backward: LstmCell,
    pub encoder: Vec<Layer>,
    pub encoder_norm: Norm,
    /// The bottom decoder layer, which queries the attention and is fed the previous context.
    pub bottom: LstmCell,
    pub keys: Linear,
    pub head: Heads,
    pub decoder: Vec<Layer>,
    pub decoder_norm: Norm,
}

/// One above the bottom. Its output is added to its input.
pub struct Layer {
    pub norm: Norm,
    pub cell: LstmCell,
}

fn side_by_side(parts: &[&Tensor]) -> Result<Tensor> {
    Ok(Tensor::cat(parts, 1)?)
}

impl Lstm {
    fn embed(&self, sequences: &[&[u32]]) -> Result<(Schedule, Tensor)> {
        let schedule = Schedule::new(&Vec::from_iter(sequences.iter().map(|tokens| tokens.len())));
        let tokens = schedule.by_step(|sequence, step| sequences[sequence][step]);
        Ok((schedule, self.embedding.forward([(0, &tokens[..])].into_iter())?))
    }

    /// From the embeddings `x` to the last layer's outputs, showing each layer's to `seen`.
    fn encode(&self, x: &Tensor, schedule: &Schedule, pass: Pass<'_>, mut seen: impl FnMut(&Tensor)) -> Result<Tensor> {
        let backward = schedule.mirrored(&schedule.run(&self.backward, &schedule.mirrored(x)?)?)?;
        let mut x = side_by_side(&[&schedule.run(&self.forward, x)?, &backward])?;
        seen(&x);
        for layer in &self.encoder {
            pass.control.proceed()?;
            x = self.add(&x, schedule.run(&layer.cell, &layer.norm.forward(&x)?)?)?;
            seen(&x);
        }
        Ok(x)
    }

    fn add(&self, x: &Tensor, update: Tensor) -> Result<Tensor> {
        add(x, &self.embedding.dropout.apply(update)?)
    }

    /// `time` counts the steps of this pass.
    fn attend(&self, queries: &Tensor, states: &[&DecoderState<'_>], time: usize, pass: Pass<'_>) -> Result<Attended> {
        let sequences = states.iter().map(|state| Queries {
            count: 1,
            first_position: 0,
            memory: &state.memories[0],
            unread_heads: &[],
        });
        let attended = self.head.attention.forward(queries, &Vec::from_iter(sequences), pass.capture.is_some())?;
        let gatings = states.iter().map(|state| {
            let Source { mask, donor, .. } = state.source;
            Gating { positions: state.len + time..state.len + time + 1, mask, donor }
        });
        Ok(Attended { context: self.head.gate(attended.context, gatings, pass.hook)?, ..attended })
    }

    /// No pass resumes from it, so the output stands in for the block's input, and the context is as the mask left it.
    fn record(
        &self,
        state: &DecoderState<'_>,
        context: Tensor,
        output: Tensor,
        weights: &[Tensor],
    ) -> Result<StackRecord> {
        let block = BlockRecord {
            layer: self.head.layer,
            input: output.clone(),
            context,
            memory: state.memories[0].clone(),
            weights: Some(join_rows(weights)?),
        };
        Ok(StackRecord { first_position: state.len, blocks: vec![block], output })
    }
}

impl Body for Lstm {
    fn state_for<'a>(&self, source: Source<'a>) -> DecoderState<'a> {
        DecoderState::new(source, source.base, 1)
    }

    fn read_sources(&self, states: Vec<&mut DecoderState<'_>>, pass: Pass<'_>) -> Result<Vec<StackRecord>> {
        let (schedule, embedded) = self.embed(&Vec::from_iter(states.iter().map(|state| state.source.tokens)))?;
        let top = self.encode(&embedded, &schedule, pass, |_| {})?;
        let passed = schedule.passed(&self.encoder_norm.forward(&top)?)?;
        let (mut encoded, seen) = Encoded::new(&passed, states, pass.word_level)?;
        let keys_and_values = side_by_side(&[&self.keys.forward(&seen, Finish::Nothing)?, &seen])?;
        KeyValues::extend(&self.head.attention, encoded.additions(0), &keys_and_values)?;
        Ok(Vec::new())
    }

    fn advance(&self, mut steps: Vec<Step<'_, '_>>, pass: Pass<'_>) -> Result<Passed> {
        let (schedule, embedded) = self.embed(&Vec::from_iter(steps.iter().map(|step| step.inputs)))?;
        let width = self.bottom.width();
        // A state carries one row: the last context, and then each layer's output and cell.
        let blank = Tensor::zeros((1, (3 + 2 * self.decoder.len()) * width), DType::F32, embedded.device())?;
        let blank = Span { matrix: blank, rows: 0..1 };
        let states: Vec<_> = schedule.order.iter().map(|&sequence| &*steps[sequence].state).collect();
        let carried = Span::joined(states.iter().map(|state| state.carried.as_ref().unwrap_or(&blank)))?;
        let state_of = |layer: usize| carried.narrow(1, (1 + 2 * layer) * width, 2 * width);

        // The bottom layer needs each step's context for the next, so it goes one step at a time.
        let mut contexts = vec![carried.narrow(1, 0, width)?];
        let mut bottoms = vec![state_of(0)?];
        let mut weights = vec![Vec::new(); steps.len()];
        for (time, rows) in consecutive(schedule.counts.iter().copied()).enumerate() {
            pass.control.proceed()?;
            let input = side_by_side(&[&rows_of(&embedded, &rows)?, &contexts[time].narrow(0, 0, rows.len())?])?;
            bottoms.push(self.bottom.run(&input, &[rows.len()], &bottoms[time])?);
            let attended = self.attend(&self.bottom.output(&bottoms[time + 1])?, &states[..rows.len()], time, pass)?;
            contexts.push(attended.context);
            for (&sequence, row) in schedule.order.iter().zip(attended.weights) {
                weights[sequence].push(row);
            }
        }
        let (contexts, bottoms) = (join_rows(&contexts[1..])?, join_rows(&bottoms[1..])?);
        let mut x = self.head.output.forward(&contexts, Finish::Add(&self.bottom.output(&bottoms)?))?;
        let mut to_carry = vec![schedule.last_rows(&contexts)?, schedule.last_rows(&bottoms)?];
        for (Layer { norm, cell }, number) in self.decoder.iter().zip(1..) {
            let cell_states = cell.run(&norm.forward(&x)?, &schedule.counts, &state_of(number)?)?;
            x = self.add(&x, cell.output(&cell_states)?)?;
            to_carry.push(schedule.last_rows(&cell_states)?);
        }

        let to_carry = Tensor::cat(&to_carry, 1)?;
        let mut passed = schedule.passed(&self.decoder_norm.forward(&x)?)?;
        let recorded_contexts = pass.capture.map(|_| schedule.by_sequence(&contexts)).transpose()?;
        for (sequence, Step { state, inputs }) in steps.iter_mut().enumerate() {
            state.carried = Some(Span { matrix: to_carry.clone(), rows: sequence..sequence + 1 });
            if let Some(contexts) = &recorded_contexts {
                let rows = &passed.rows[sequence];
                let (context, output) = (rows_of(contexts, rows)?, rows_of(&passed.output, rows)?);
                passed.records.push(self.record(state, context, output, &weights[sequence])?);
            }
            state.len += inputs.len();
        }
        Ok(passed)
    }

    fn checks_drafts(&self) -> bool {
        false
    }

    fn heads(&self, _: LayerId) -> Option<&Heads> {
        Some(&self.head)
    }

    fn mixing(&self, _: &BlockRecord, _: &HeadMask, _: &dyn Control) -> Result<Option<Mixing>> {
        bail!("ALTI+ is for Transformers, and this model is an LSTM")
    }

    fn target_embedding(&self) -> &Embedding {
        &self.embedding
    }

    fn early_outputs(&self, _: &StackRecord) -> Result<Vec<Tensor>> {
        bail!("an LSTM's layers are not recorded")
    }

    fn encoder_depth(&self) -> usize {
        1 + self.encoder.len()
    }

    fn encoder_states(&self, sources: &[Source<'_>], pass: Pass<'_>) -> Result<Vec<Tensor>> {
        let (schedule, embedded) = self.embed(&Vec::from_iter(sources.iter().map(|source| source.tokens)))?;
        let mut states = vec![schedule.by_sequence(&embedded)];
        self.encode(&embedded, &schedule, pass, |x| states.push(schedule.by_sequence(x)))?;
        states.into_iter().collect()
    }
}
