//! The engine against the forward passes of candle-transformers, which share no code with it and need no fixture.

use std::collections::HashMap;

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{llama, marian, t5};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::decode::ToTranslate;
use headscope::internals::engine::heads::{HeadKind, HeadMask};
use headscope::internals::engine::kernels::Backend;
use serde_json::Value;

use crate::support::*;

fn config_and_weights(folder: &str) -> Result<(Value, HashMap<String, Tensor>)> {
    let folder = in_repository(folder);
    let config = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?)?;
    Ok((config, candle_core::safetensors::load(folder.join("model.safetensors"), &Device::Cpu)?))
}

/// Masks a head without a gate, by zeroing its columns of the output projection.
fn silence(projection: &mut Tensor, head: usize, head_width: usize) -> Result<()> {
    let is_open = (0..projection.dim(1)?).map(|column| f32::from(column / head_width != head));
    *projection = projection.to_dtype(DType::F32)?.broadcast_mul(&Tensor::from_iter(is_open, &Device::Cpu)?)?;
    Ok(())
}

fn batch_of_one(tokens: &[u32]) -> Result<Tensor> {
    Ok(Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?)
}

#[test]
fn masked_marian_chooses_and_scores_as_candle_transformers_does() -> Result<()> {
    let source = ZH_EN.source(FIRST_SOURCE)?.ids();
    for mask in ["", "enc.0.3,enc.5.7,dec.1.0,dec.1.4,cross.2.2,cross.5.3"].map(mask) {
        let sentence = ToTranslate::new(&source, &mask);
        let target = ZH_EN.translate_one(sentence, &Uninterrupted)?;
        let log_probs = ZH_EN.model.score(&[sentence.scoring(&target)], &Uninterrupted)?.concat();

        let (mut config, mut weights) = config_and_weights("models/zh-en")?;
        config["use_cache"] = false.into();
        let config: marian::Config = serde_json::from_value(config)?;
        for head in mask.iter() {
            let (side, block) = match head.layer.kind {
                HeadKind::Encoder => ("encoder", "self_attn"),
                HeadKind::Decoder => ("decoder", "self_attn"),
                HeadKind::Cross => ("decoder", "encoder_attn"),
            };
            let name = format!("model.{side}.layers.{}.{block}.out_proj.weight", head.layer.index);
            silence(weights.get_mut(&name).unwrap(), head.index, config.d_model / config.decoder_attention_heads)?;
        }
        let mut oracle = marian::MTModel::new(&config, VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu))?;
        let encoded = oracle.encoder().forward(&batch_of_one(&source)?, 0)?;
        let inputs = [&[config.decoder_start_token_id], &target[..target.len() - 1]].concat();
        let logits = oracle.decode(&batch_of_one(&inputs)?, &encoded, 0)?.squeeze(0)?;
        // Marian may not choose `<pad>`, its last token.
        let expected = candle_nn::ops::log_softmax(&logits.narrow(1, 0, config.pad_token_id as usize)?, 1)?;
        assert_eq!(target, expected.argmax(1)?.to_vec1::<u32>()?);
        assert_near(&log_probs, &expected.max(1)?.to_vec1::<f32>()?, 1e-3);
    }
    Ok(())
}

/// Its T5 decoder is no oracle: unlike transformers', it has the encoder's position buckets.
#[test]
fn a_masked_t5_encoder_equals_that_of_candle_transformers() -> Result<()> {
    let source = Vec::from_iter(2..30);
    let setup = open(&in_repository("tests/fixtures/tiny-t5"), Backend::Tuned);
    let mask: HeadMask = "enc.1.2".parse()?;
    let states = setup.model.network.encoder_states(&[&source], &mask, &Uninterrupted)?.pop().unwrap();

    let (config, mut weights) = config_and_weights("tests/fixtures/tiny-t5")?;
    let config: t5::Config = serde_json::from_value(config)?;
    silence(weights.get_mut("encoder.block.1.layer.0.SelfAttention.o.weight").unwrap(), 2, config.d_kv)?;
    let mut oracle = t5::T5EncoderModel::load(VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu), &config)?;
    let expected = oracle.forward(&batch_of_one(&source)?)?;
    assert_near(&states.flatten_all()?.to_vec1::<f32>()?, &expected.flatten_all()?.to_vec1::<f32>()?, 1e-3);
    Ok(())
}

#[test]
fn a_masked_llama_chooses_and_scores_as_candle_transformers_does() -> Result<()> {
    let prompt = Vec::from_iter(40..70);
    let setup = open(&in_repository("tests/fixtures/tiny-llama"), Backend::Tuned);
    for mask in ["", "dec.0.3,dec.1.0,dec.2.1"].map(mask) {
        let sentence = ToTranslate::new(&prompt, &mask);
        let target = setup.translate_one(sentence, &Uninterrupted)?;
        let log_probs = setup.model.score(&[sentence.scoring(&target)], &Uninterrupted)?.concat();

        let (config, mut weights) = config_and_weights("tests/fixtures/tiny-llama")?;
        let config = serde_json::from_value::<llama::LlamaConfig>(config)?.into_config(false);
        for head in mask.iter() {
            let name = format!("model.layers.{}.self_attn.o_proj.weight", head.layer.index);
            silence(weights.get_mut(&name).unwrap(), head.index, config.hidden_size / config.num_attention_heads)?;
        }
        let oracle = llama::Llama::load(VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu), &config)?;
        let mut cache = llama::Cache::new(false, DType::F32, &config, &Device::Cpu)?;
        // It gives the logits of the last token only.
        let after = |written| {
            oracle.forward(&batch_of_one(&[&prompt, &target[..written]].concat())?, 0, &mut cache).map_err(Into::into)
        };
        let logits = (0..target.len()).map(after).collect::<Result<Vec<_>>>()?;
        let expected = candle_nn::ops::log_softmax(&Tensor::cat(&logits, 0)?, 1)?;
        assert_eq!(target, expected.argmax(1)?.to_vec1::<u32>()?);
        assert_near(&log_probs, &expected.max(1)?.to_vec1::<f32>()?, 1e-3);
    }
    Ok(())
}
