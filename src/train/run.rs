//! One training run, from a corpus to a model folder.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor, Var};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::batches::{Pair, batches, length};
use super::folder::{Best, Folder, Reached};
use super::optimiser::Optimiser;
use super::parameters::{Parameters, is_embedding};
use super::start::{Start, Started};
use crate::common::control::{Control, Uninterrupted};
use crate::engine::checkpoint::Config;
use crate::engine::decode::word_ends;
use crate::engine::heads::HeadMask;
use crate::engine::kernels::{Backend, DeviceChoice, Dropout, advising, with_autorelease_pool};
use crate::engine::model::{Network, Source, ToScore, WordEnds};
use crate::engine::text::Tokenizer;

/// The rate rises over this share of the steps, and falls to zero over the rest.
const WARM_UP: f32 = 0.04;
const SMOOTHING: f32 = 0.1;
const VALIDATIONS: usize = 12;
/// A kill loses at most this much work.
const SAVE_EVERY: Duration = Duration::from_secs(60);
/// On the CPU a batch is cut into this many parts, whatever the threads, so that they change no bit.
const PARTS: usize = 2;

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub steps: usize,
    pub batch_tokens: usize,
    /// Longer pairs are left out.
    pub longest: usize,
    pub rate: f32,
    pub dropout: f32,
    pub seed: u64,
    pub saves_float16: bool,
}

pub enum Report {
    Note(String),
    Step(usize),
    /// With the step, and the loss per token in nats.
    Validated(usize, f64),
}

#[derive(Serialize)]
pub struct Trained {
    pub parameters: usize,
    pub pairs: usize,
    pub saved_at_step: usize,
    pub dev_loss: f64,
    /// These two are of the steps of this run.
    pub pairs_per_step: f64,
    pub seconds_per_step: f64,
}

struct Trainer {
    config: Config,
    parameters: Parameters,
    backend: Backend,
    mask: HeadMask,
    word_level: Option<Arc<WordEnds>>,
}

/// A run that was killed goes on from its folder.
pub fn train(
    start: &Start,
    [training, development]: [&[[&str; 2]]; 2],
    plan: &Plan,
    device: DeviceChoice,
    out: &Path,
    control: &dyn Control,
    report: &dyn Fn(Report),
) -> Result<Trained> {
    let Started { files, config, tokenizer, stored, mask, described } = start.prepare(training)?;
    let parameters = Parameters::new(&config, stored, plan.seed)?;
    let longest = plan.longest.min(parameters.network(&config, &Backend::Tuned)?.max_positions());
    let pairs = tokenized(&tokenizer, "training", training, longest, report)?;
    let dev = tokenized(&tokenizer, "development", development, longest, report)?;
    let word_level = config.is_word_level.then(|| Arc::new(word_ends(&tokenizer, config.end_token)));
    let backend = match device.start(parameters.count()) {
        Err(_) if device == DeviceChoice::Auto => Backend::Tuned,
        started => started?,
    };
    let trainer = Trainer { backend, config, parameters, mask, word_level };

    let mut record = json!({"version": 1, "start": described, "plan": plan, "pairs": pairs.len(), "longest": pairs.iter().map(length).max()});
    let folder = Folder::open(out, files, &(&record, &pairs, &dev))?;
    let mut optimiser = Optimiser::new(&trainer.parameters);
    let Reached { step: first, mut best } = folder.restore(&trainer.parameters, &mut optimiser)?;
    if first > 0 {
        report(Report::Note(format!("going on from step {first}")));
    }
    let started = Instant::now();
    let mut saved_at = started;
    let mut seen = 0;
    let dtype = if plan.saves_float16 { DType::F16 } else { DType::F32 };
    let mut validate = |step: usize, best: &mut Option<Best>| -> Result<f64> {
        let loss = trainer.development_loss(&dev)?;
        if best.is_none_or(|best| loss < best.loss) {
            *best = Some(Best { step, loss });
            record["saved_at_step"] = step.into();
            record["dev_loss"] = loss.into();
            folder.write_model(&trainer.parameters, dtype, &record)?;
        }
        Ok(loss)
    };
    // The model that it goes on from is the one to beat.
    if first == 0 && matches!(start, Start::Model(..)) {
        report(Report::Validated(0, validate(0, &mut best)?));
    }
    for (step, batch) in (1..=plan.steps).zip(batches(&pairs, plan.batch_tokens, plan.seed)).skip(first) {
        control.proceed()?;
        let share = (step as f32 - 0.5) / plan.steps as f32;
        let dropout = Dropout { rate: plan.dropout, seed: plan.seed.rotate_left(32) ^ step as u64 };
        let gradients = with_autorelease_pool(|| trainer.gradients(&batch, dropout));
        let gradients = advising(gradients, "lower --batch-tokens, in another folder")?;
        let rate = plan.rate * f32::min(share / WARM_UP, (1.0 - share) / (1.0 - WARM_UP));
        optimiser.step(&trainer.parameters, gradients, rate, step)?;
        seen += batch.len();
        report(Report::Step(step));
        let is_validated = step * VALIDATIONS % plan.steps < VALIDATIONS;
        let loss = is_validated.then(|| validate(step, &mut best)).transpose()?;
        if is_validated || saved_at.elapsed() > SAVE_EVERY {
            folder.write_state(&trainer.parameters, &optimiser, Reached { step, best })?;
            saved_at = Instant::now();
        }
        if let Some(loss) = loss {
            report(Report::Validated(step, loss));
        }
    }
    folder.finish()?;
    let best = best.context("no step was taken")?;
    if best.step == 0 {
        let note = "no step lowered the development loss, so the folder has the weights that it began with";
        report(Report::Note(note.to_owned()));
    }
    let steps = (plan.steps - first).max(1) as f64;
    Ok(Trained {
        parameters: trainer.parameters.count(),
        pairs: pairs.len(),
        saved_at_step: best.step,
        dev_loss: best.loss,
        pairs_per_step: seen as f64 / steps,
        seconds_per_step: started.elapsed().as_secs_f64() / steps,
    })
}

fn tokenized(
    tokenizer: &Tokenizer,
    name: &str,
    texts: &[[&str; 2]],
    longest: usize,
    report: &dyn Fn(Report),
) -> Result<Vec<Pair>> {
    let encode = |[source, target]: &[&str; 2]| {
        Ok([tokenizer.encode_source("", source, None)?.ids(), tokenizer.encode_target(target, None)?.ids()])
    };
    let mut pairs: Vec<Pair> = texts.par_iter().map(encode).collect::<Result<_>>()?;
    pairs.retain(|pair| length(pair) <= longest);
    ensure!(!pairs.is_empty(), "no {name} pair has at most {longest} tokens");
    if pairs.len() < texts.len() {
        let left_out = crate::common::wording::counted(texts.len() - pairs.len(), &format!("{name} pair"));
        report(Report::Note(format!("leaving out {left_out} of over {longest} tokens")));
    }
    Ok(pairs)
}

fn target_tokens(pairs: &[&Pair]) -> usize {
    pairs.iter().map(|[_, target]| target.len()).sum()
}

impl Trainer {
    fn network(&self, backend: &Backend) -> Result<Network> {
        let mut network = self.parameters.network(&self.config, backend)?;
        network.word_level.clone_from(&self.word_level);
        Ok(network)
    }

    fn loss(&self, network: &Network, pairs: &[&Pair], smoothing: f32) -> Result<Tensor> {
        let sentences =
            pairs.iter().map(|[source, target]| ToScore { source: Source::new(source, &self.mask), target });
        network.loss(&Vec::from_iter(sentences), smoothing, &Uninterrupted)
    }

    /// Of the mean loss per token, in the parameters' order.
    fn gradients(&self, batch: &[&Pair], dropout: Dropout) -> Result<Vec<Vec<f32>>> {
        let network = self.network(&self.backend.learning(dropout))?;
        let parts = if self.backend.is_tuned() { PARTS.min(batch.len()) } else { 1 };
        let of_part = |part: usize| {
            let pairs = Vec::from_iter(batch.iter().copied().skip(part).step_by(parts));
            Ok(self.loss(&network, &pairs, SMOOTHING)?.backward()?)
        };
        let stores: Vec<_> = (0..parts).into_par_iter().map(of_part).collect::<Result<_>>()?;
        let tokens = target_tokens(batch) as f32;
        let sum = |(name, var): (&String, &Var)| {
            let mut sums = vec![0.0; var.elem_count()];
            for gradient in stores.iter().filter_map(|store| store.get(var)) {
                let gradient: Vec<f32> = gradient.to_device(&Device::Cpu)?.flatten_all()?.to_vec1()?;
                for (sum, part) in sums.iter_mut().zip(gradient) {
                    *sum += part / tokens;
                }
            }
            // The start token stays as it is, which in Marian is zero.
            if is_embedding(name)
                && let Some(row) = sums.chunks_mut(var.dim(1)?).nth(self.config.start_token as usize)
            {
                row.fill(0.0);
            }
            Ok(sums)
        };
        self.parameters.learnt.par_iter().map(sum).collect()
    }

    fn development_loss(&self, pairs: &[Pair]) -> Result<f64> {
        let network = self.network(&self.backend)?;
        let pairs = Vec::from_iter(pairs);
        let loss_of = |pairs| Ok(self.loss(&network, pairs, 0.0)?.to_scalar()?);
        let losses: Vec<f32> = pairs.par_chunks(32).map(loss_of).collect::<Result<_>>()?;
        Ok(losses.into_iter().map(f64::from).sum::<f64>() / target_tokens(&pairs) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::language::Languages;
    use crate::engine::text::Unit;
    use crate::train::{Architecture, Design, Vocabulary};

    #[test]
    fn the_tuned_gradients_are_those_that_candle_derives() {
        let texts = [["a cat sat", "le chat"], ["no", "non, non et non"], ["a b c d e f", "x y"]];
        for (architecture, word_attention, mask) in
            [(Architecture::Marian, false, "enc.0.1,cross.1.0"), (Architecture::Lstm, true, "")]
        {
            let design = Design {
                architecture,
                width: 32,
                encoder_layers: 2,
                decoder_layers: 2,
                heads: 2,
                ffn: 24,
                word_attention,
            };
            let start = Start::Scratch(design, Vocabulary::Learnt(Unit::Char, 100), Languages::default());
            let [(tuned_loss, tuned), (plain_loss, plain)] =
                [Backend::Tuned, Backend::Plain(Device::Cpu)].map(|backend| {
                    let Started { config, tokenizer, .. } = start.prepare(&texts).unwrap();
                    let pairs = tokenized(&tokenizer, "", &texts, 99, &|_| {}).unwrap();
                    let word_level = word_attention.then(|| word_ends(&tokenizer, 0).into());
                    let parameters = Parameters::new(&config, None, 1).unwrap();
                    let trainer = Trainer { parameters, config, backend, mask: mask.parse().unwrap(), word_level };
                    let gradients = trainer.gradients(&Vec::from_iter(&pairs), Dropout::default()).unwrap();
                    let loss = trainer.development_loss(&pairs).unwrap();
                    (loss, Vec::from_iter(trainer.parameters.learnt.into_keys().zip(gradients)))
                });
            assert!((tuned_loss - plain_loss).abs() < 1e-5);
            for ((name, tuned), (_, plain)) in tuned.iter().zip(&plain) {
                let size = plain.iter().fold(0f32, |size, value| size.max(value.abs()));
                // A bias on the keys shifts all scores alike.
                assert!(size > 1e-7 || name.ends_with("k_proj.bias"), "{name} has no gradient");
                let is_close = |(tuned, plain): (&f32, &f32)| (tuned - plain).abs() < 1e-3 * size + 1e-7;
                assert!(tuned.iter().zip(plain).all(is_close), "{name}");
            }
        }
    }
}
