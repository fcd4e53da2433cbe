//! Settles which embedding table the encoder, the decoder and the output layer each use.
//!
//! A config may tie the three to one table, `shared`, while its file holds up to four copies that disagree. One rule
//! serves: each part takes the copy under its own name, unless that is still its random start and a copy that it is
//! tied to is not. So the untrained `lm_head` of some Opus-MT files gives way, and tables that were tuned apart stay so.
//! Only the tables in use are kept, so that no export or training run carries a bad one along.

use anyhow::{Result, ensure};
use candle_core::Tensor;
use serde_json::Value;

use super::stored::{Stored, Tensors};

/// Which tables the config makes one.
#[derive(Clone, Copy)]
pub(super) struct Tying {
    /// The encoder's and the decoder's.
    inputs: bool,
    /// The output layer and the decoder's.
    output: bool,
    /// Where transformers would start a missing output layer at random.
    needs_own_output: bool,
}

impl Tying {
    pub fn of(config: &Value) -> Self {
        let family = config["model_type"].as_str().unwrap_or_default();
        let is_tied_by_default = !["llama", "mistral", "qwen2", "qwen3"].contains(&family);
        let is_untied = !config["tie_word_embeddings"].as_bool().unwrap_or(is_tied_by_default);
        // transformers 5 calls every T5 tied, and tells those that are not by their unscaled outputs.
        let is_later_t5 = family == "mt5" || config["scale_decoder_outputs"] == false;
        Self {
            inputs: family != "fsmt" && config["share_encoder_decoder_embeddings"] != false,
            output: !is_untied && !is_later_t5,
            needs_own_output: is_untied && !["t5", "mt5", "fsmt"].contains(&family),
        }
    }
}

/// What a family calls its tables.
pub(super) struct Names {
    pub shared: String,
    encoder: String,
    decoder: String,
    pub output: String,
}

impl Names {
    pub fn in_use(tensors: &Tensors) -> Self {
        const FSMT_OUTPUT: &str = "model.decoder.output_projection.weight";
        let wrapper = if tensors.keys().any(|name| name.starts_with("model.")) { "model." } else { "" };
        let names = Self {
            shared: format!("{wrapper}shared.weight"),
            encoder: format!("{wrapper}encoder.embed_tokens.weight"),
            decoder: format!("{wrapper}decoder.embed_tokens.weight"),
            output: if tensors.contains_key(FSMT_OUTPUT) { FSMT_OUTPUT } else { "lm_head.weight" }.to_owned(),
        };
        // A language model's one table of embeddings takes the place of `shared`.
        match ["", "language_model."].iter().find(|root| tensors.contains_key(&format!("{root}model.norm.weight"))) {
            Some(root) => Self {
                shared: format!("{root}model.embed_tokens.weight"),
                output: format!("{root}lm_head.weight"),
                ..names
            },
            None => names,
        }
    }

    pub fn all(&self) -> [&String; 4] {
        [&self.shared, &self.encoder, &self.decoder, &self.output]
    }
}

/// Leaves one table for each part that has its own, and `shared` for the rest. Says what it chose, if copies disagree.
pub(super) fn settle(tensors: &mut Tensors, tying: Tying) -> Result<Option<String>> {
    let names = Names::in_use(tensors);
    let copies = Tensors::from_iter(names.all().into_iter().filter_map(|name| tensors.remove_entry(name)));
    let Some(any) = copies.values().next_back() else { return Ok(None) };
    ensure!(
        !tying.needs_own_output || copies.contains_key(&names.output),
        "config.json sets tie_word_embeddings to false, but its weights have no tensor {}",
        names.output
    );

    // The copies that each part is tied to, its own first.
    let Names { shared, encoder, decoder, output } = &names;
    let (for_encoder, mut for_decoder) = if tying.inputs {
        (vec![encoder, shared, decoder], vec![decoder, shared, encoder])
    } else {
        (vec![encoder], vec![decoder])
    };
    let mut for_output = vec![output];
    if tying.output {
        for_output.extend(tying.inputs.then_some(shared).into_iter().chain(for_decoder.clone()));
        for_decoder.push(output);
    }
    let stored = |tied: &[&String]| Vec::from_iter(tied.iter().filter_map(|name| copies.get(*name)));
    let target = first_trained(&stored(&for_decoder))?.or(copies.get(output)).unwrap_or(any);
    let source = first_trained(&stored(&for_encoder))?.unwrap_or(target);
    let head = first_trained(&stored(&for_output))?.unwrap_or(target);

    let are_inputs_apart = tying.inputs && !source.is_copy_of(target)?;
    let is_output_apart = !head.is_copy_of(target)?;
    let mut kept = vec![(shared, target)];
    if are_inputs_apart || !tying.inputs {
        kept = vec![(encoder, source), (decoder, target)];
    }
    // Unless the output layer is written out, transformers would tie it to `shared`, or start it at random.
    if is_output_apart || are_inputs_apart || (!tying.output && copies.contains_key(output)) {
        kept.push((output, head));
    }
    tensors.extend(kept.into_iter().map(|(name, table)| (name.clone(), table.clone())));

    for (name, chosen) in [(output, head), (decoder, target), (encoder, source)] {
        if copies.get(name).is_some_and(|own| own.name != chosen.name) {
            return Ok(Some(format!("{name} was never trained, so {}, which it is tied to, is used", chosen.name)));
        }
    }
    let is_apart = are_inputs_apart || (tying.output && is_output_apart);
    let apart = "The config ties the embedding tables, but their stored copies differ, so each part uses its own";
    Ok(is_apart.then(|| apart.to_owned()))
}

/// The first, unless the copies disagree and it is not the first that has been trained.
fn first_trained<'a>(copies: &[&'a Stored]) -> Result<Option<&'a Stored>> {
    let Some((&first, others)) = copies.split_first() else { return Ok(None) };
    let mut do_agree = true;
    for other in others {
        do_agree = do_agree && other.is_copy_of(first)?;
    }
    // A table that cannot be read is not passed over here: loading it gives the reason.
    let is_trained = |copy: &&Stored| !copy.values().and_then(|table| is_noise(&table)).unwrap_or(false);
    Ok(Some(if do_agree { first } else { copies.iter().copied().find(is_trained).unwrap_or(first) }))
}

/// Whether the values look like independent draws around zero, of any scale and distribution.
///
/// Training gives the rows a common direction and unequal lengths. Each is measured against what chance would give, so
/// both ratios are near 1 for noise, and far above it for a trained table.
fn is_noise(table: &Tensor) -> Result<bool> {
    const MOST_ROWS: usize = 8192;
    const STANDARD_ERRORS: f32 = 10.0;
    let (all_rows, width) = table.dims2()?;
    let table = table.narrow(0, 0, all_rows.min(MOST_ROWS))?;
    // The row of `<pad>` starts as zeros.
    let sizes: Vec<f32> = table.abs()?.sum(1)?.to_vec1()?;
    let filled = (0u32..).zip(sizes).filter(|(_, size)| *size > 0.0).map(|(row, _)| row);
    let table = table.index_select(&Tensor::from_iter(filled, table.device())?, 0)?;
    let rows = table.dim(0)?;

    let mean = |values: &Tensor| values.mean(0)?.mean_all()?.to_scalar::<f32>();
    let variance = |values: &Tensor| mean(&values.affine(1.0, -f64::from(mean(values)?))?.sqr()?);
    let squares = table.sqr()?;
    let common_direction = rows as f32 * mean(&table.mean(0)?.sqr()?)? / mean(&squares)?;
    let unequal_lengths = width as f32 * variance(&squares.mean(1)?)? / variance(&squares)?;
    let is_chance = |ratio: f32, samples: usize| ratio < 1.0 + STANDARD_ERRORS * (2.0 / samples as f32).sqrt();
    Ok(is_chance(common_direction, width) && is_chance(unequal_lengths, rows))
}
