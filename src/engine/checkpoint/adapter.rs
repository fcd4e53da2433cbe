//! A LoRA adapter as peft saves it: where its base model is, and how it changes that model's tensors.
//!
//! Each change is added when its tensor is read, which gives the weights of peft's `merge_and_unload()`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::stored::{Stored, Tensors};
use super::tables::{Names, Tying};
use super::{Checkpoint, tables};

pub const ADAPTER_CONFIG: &str = "adapter_config.json";
/// The first that an adapter has holds its weights.
pub(super) const ADAPTER_WEIGHTS: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

const MERGE_ELSEWHERE: &str = "merge it with peft's merge_and_unload(), and open the saved model";

/// Settings that act only in training, or whose effect the stored tensors show.
const IDLE_SETTINGS: [&str; 17] = [
    "auto_mapping",
    "bias",
    "eva_config",
    "exclude_modules",
    "inference_mode",
    "layers_pattern",
    "layers_to_transform",
    "lora_dropout",
    "megatron_core",
    "peft_version",
    "qalora_group_size",
    "r",
    "rank_pattern",
    "runtime_config",
    "target_modules",
    "task_type",
    "use_dora",
];

/// Missing fields take peft's defaults.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Adapter {
    peft_type: String,
    pub base_model_name_or_path: Option<String>,
    /// Of the base model, on the hub.
    pub revision: Option<String>,
    lora_alpha: Option<f64>,
    /// Other values of alpha, by a regular expression for the end of a module's name. The first that matches counts.
    alpha_pattern: Option<Map<String, Value>>,
    use_rslora: bool,
    init_lora_weights: Value,
    modules_to_save: Option<Vec<String>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// By the names of the weights that they change.
pub(super) type Updates = BTreeMap<String, Update>;

/// What is added to one weight: `scale * up * down`.
pub(super) struct Update {
    down: Stored,
    up: Stored,
    scale: f64,
    /// DoRA gives each row of the sum this length.
    lengths: Option<Stored>,
}

impl Update {
    pub fn added_to(&self, weight: &Tensor) -> Result<Tensor> {
        let change = (self.up.values()?.matmul(&self.down.values()?)? * self.scale)?;
        let sum = (weight + change)?;
        let Some(lengths) = &self.lengths else { return Ok(sum) };
        let factors = (lengths.values()?.flatten_all()? / sum.sqr()?.sum(1)?.sqrt()?)?;
        Ok(sum.broadcast_mul(&factors.unsqueeze(1)?)?)
    }
}

impl Adapter {
    /// `None` for a model that is not an adapter.
    pub fn read(checkpoint: &Checkpoint) -> Result<Option<Self>> {
        let adapter: Option<Self> = checkpoint.optional_json(ADAPTER_CONFIG)?;
        if let Some(adapter) = &adapter {
            adapter.ensure_supported()?;
        }
        Ok(adapter)
    }

    fn ensure_supported(&self) -> Result<()> {
        let kind = &self.peft_type;
        ensure!(kind == "LORA", "it is an adapter of the kind {kind}, and only LoRA is supported");
        // The other ways to start, such as PiSSA, also change the base model.
        let start = self.init_lora_weights.as_str().unwrap_or("gaussian");
        ensure!(
            ["gaussian", "eva", "orthogonal"].contains(&start),
            "{ADAPTER_CONFIG} sets init_lora_weights to {start}, which is not supported: {MERGE_ELSEWHERE}"
        );
        let off = [Value::Null, json!(false), json!({}), json!([])];
        for (name, value) in &self.others {
            let is_idle = IDLE_SETTINGS.contains(&name.as_str()) || off.contains(value);
            ensure!(is_idle, "{ADAPTER_CONFIG} sets {name}, which is not supported: {MERGE_ELSEWHERE}");
        }
        Ok(())
    }

    /// Puts the tensors that it stores whole in place of the base model's, and returns its changes to the others.
    pub fn apply_to(&self, checkpoint: &Checkpoint, base: &mut Tensors, tying: Tying) -> Result<Updates> {
        let file = ADAPTER_WEIGHTS.into_iter().find(|file| checkpoint.has(file)).unwrap_or(ADAPTER_WEIGHTS[0]);
        let in_base = |name: &str| name.strip_prefix("base_model.model.").unwrap_or(name).replace(".base_layer.", ".");
        let mut own: Tensors =
            Stored::all_in(checkpoint, file)?.into_iter().map(|(name, tensor)| (in_base(&name), tensor)).collect();

        // When it saves every bias, peft also lists both copies of a module that it trained whole.
        own.retain(|name, _| !name.contains(".modules_to_save.") && !name.contains(".original_module."));

        let tables = Names::in_use(base);
        let is_table = |name: &String| tables.all().contains(&name);
        let modules =
            Vec::from_iter(own.keys().filter_map(|name| name.strip_suffix(".lora_A.weight")).map(str::to_owned));
        let mut updates = Updates::new();
        for module in modules {
            let weight = format!("{module}.weight");
            // peft's merging would also change the embeddings, and so give another model than the one that was trained.
            ensure!(
                base.contains_key(&weight) || !is_table(&weight),
                "the adapter changes {module}, which is tied to the embeddings: that is not supported"
            );
            ensure!(base.contains_key(&weight), "the adapter changes {module}, which its base model lacks");
            updates.insert(weight, self.take_update(&module, &mut own)?);
        }

        // peft trains a copy of such a module, and nothing reads a copy of `shared`.
        if self.modules_to_save.iter().flatten().any(|module| module.ends_with("shared")) {
            own.remove(&tables.shared);
        }
        // A language model reads the copy of its embeddings, while a tied output layer goes on with the original.
        let trains_embeddings = |module: &String| tables.shared.ends_with(&format!("{module}.weight"));
        let trains_embeddings = self.modules_to_save.iter().flatten().any(trains_embeddings);
        if let Some(original) = base.get(&tables.shared).cloned()
            && trains_embeddings
            && own.contains_key(&tables.shared)
        {
            base.entry(tables.output.clone()).or_insert(original);
        }
        for (name, tensor) in own {
            let replaced = base.get(&name).or(base.get(&tables.shared).filter(|_| is_table(&name)));
            let replaced =
                replaced.with_context(|| format!("the adapter's {name} is not supported: {MERGE_ELSEWHERE}"))?;
            ensure!(
                replaced.shape() == tensor.shape(),
                "the adapter's {name} has the shape {:?} and its base model's {:?}: {MERGE_ELSEWHERE}",
                tensor.shape(),
                replaced.shape()
            );
            base.insert(name, tensor);
        }
        tables::settle(base, tying)?;
        Ok(updates)
    }

    fn take_update(&self, module: &str, own: &mut Tensors) -> Result<Update> {
        let mut take = |part: &str| own.remove(&format!("{module}.{part}"));
        let (down, up) = take("lora_A.weight").zip(take("lora_B.weight")).context("the adapter lacks a lora_B")?;
        let rank = down.shape().first().map_or(1.0, |&rank| rank as f64);
        let scale = self.alpha(module)? / if self.use_rslora { rank.sqrt() } else { rank };
        Ok(Update { down, up, scale, lengths: take("lora_magnitude_vector") })
    }

    fn alpha(&self, module: &str) -> Result<f64> {
        const USUAL_ALPHA: f64 = 8.0;
        let damaged = || format!("alpha_pattern in {ADAPTER_CONFIG} cannot be used");
        for (pattern, alpha) in self.alpha_pattern.iter().flatten() {
            if Regex::new(&format!(r"^(.*\.)?({pattern})$")).with_context(damaged)?.is_match(module) {
                return alpha.as_f64().with_context(damaged);
            }
        }
        Ok(self.lora_alpha.unwrap_or(USUAL_ALPHA))
    }
}
