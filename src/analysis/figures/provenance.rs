//! Every figure names its model, corpus, mask, decoding and any means, and then the signature of any score that it shows.

use std::sync::Arc;

use crate::analysis::beside;
use crate::analysis::experiment::{Experiment, Run};
use crate::common::files::hash_of;
use crate::common::language;
use crate::common::wording::{counted, shortened};
use crate::engine::decode::{Decoding, Prompt, Setup};
use crate::engine::heads::{Edit, HeadMask, Means};
use crate::plot::{Field, Provenance};

/// A caption counts the heads of a longer mask.
const MOST_HEADS_NAMED: usize = 12;
const LONGEST_WORDING_SHOWN: usize = 80;
const HASH_DIGITS: usize = 12;
const COMMON_FIELDS: usize = 4;

/// A score that has a sacreBLEU signature.
#[derive(Clone, Copy)]
pub enum Score {
    Bleu,
    Chrf,
}

pub fn of_setup(setup: &Setup, corpus: &str, mask: &HeadMask) -> Provenance {
    common_fields(&setup.model.checkpoint.name, corpus, &setup.model.with_removed(mask), &setup.decoding())
}

/// `mask` is the open model's. The second's is that of the heads that it has lost.
pub fn of_two_setups(setups: [&Setup; 2], corpus: &str, mask: &HeadMask) -> Provenance {
    let [open_name, second_name] = beside::names(setups);
    let [open, second] = setups;
    let of_second = of_setup(second, corpus, HeadMask::NONE);
    let mut whole = of_setup(open, corpus, mask);
    whole.0[0] = Field::new("model", &open_name);
    whole = whole.with("beside", second_name).with_uncaptioned("beside_mask", of_second.get("mask").to_owned());
    match of_second.get("decoding") {
        same if same == whole.get("decoding") => whole.with_uncaptioned("beside_decoding", same.to_owned()),
        own => {
            whole.0.push(Field::new("beside_decoding", own).captioned("its decoding", own));
            whole
        }
    }
}

pub fn of_run(run: &Run, corpus: &str, mask: &HeadMask) -> Provenance {
    common_fields(&run.model, corpus, mask, &run.decoding)
}

pub fn of_experiment(experiment: &Experiment, shown: Option<Score>) -> Provenance {
    let mut provenance = of_run(&experiment.run, &experiment.corpus.name, &experiment.base);
    provenance.0.extend(shown.and_then(|score| signature(experiment, score)));
    // Sweeps under both ablations are read side by side, so here zeroing is named too.
    provenance.0.extend(experiment.ablation.is_zero().then(|| Field::new("ablation", "zero")));
    with_ablation(provenance, &experiment.ablation)
}

/// For a figure of what `ablation` does to heads. Zeroing is not named.
pub fn with_ablation(mut provenance: Provenance, ablation: &Edit) -> Provenance {
    provenance.0.extend((!ablation.is_zero()).then(|| Field::new("ablation", &ablation.to_string())));
    with_means(provenance, ablation.means())
}

/// Unless it names them already.
pub fn with_means(mut provenance: Provenance, means: Option<&Arc<Means>>) -> Provenance {
    let field = means.map(|means| means_field(means));
    if let Some(field) = field.filter(|field| !provenance.0.contains(field)) {
        provenance.0.push(field);
    }
    provenance
}

/// For a figure that also shows BLEU.
pub fn add_bleu_signature(provenance: &mut Provenance, experiment: &Experiment) {
    provenance.0.splice(COMMON_FIELDS..COMMON_FIELDS, signature(experiment, Score::Bleu));
}

/// `None` without references.
pub fn signature(experiment: &Experiment, score: Score) -> Option<Field> {
    let [bleu, chrf] = experiment.corpus.has_references().then(|| experiment.signatures())?;
    Some(match score {
        Score::Bleu => Field::new("signature", &bleu).captioned("BLEU", &bleu.replace('|', " | ")),
        Score::Chrf => Field::new("chrf_signature", &chrf).captioned("chrF", &chrf.replace('|', " | ")),
    })
}

/// The mask that it names.
pub fn mask_in(provenance: &Provenance) -> HeadMask {
    provenance.get("mask").parse().unwrap_or_default()
}

fn common_fields(model: &str, corpus: &str, mask: &HeadMask, decoding: &Decoding) -> Provenance {
    let heads = if mask.is_empty() { "none".to_owned() } else { mask.to_string() };
    let briefly = if mask.len() > MOST_HEADS_NAMED { counted(mask.len(), "head") } else { heads.replace(',', ", ") };
    let fields: [_; COMMON_FIELDS] = [
        Field::new("model", model),
        Field::new("corpus", corpus),
        Field::new("mask", &heads).captioned("mask", &briefly),
        decoding_field(decoding),
    ];
    let shots = decoding.prompt.as_ref().and_then(shots_of).map(|shots| Field::lengthy("shots", shots));
    with_means(Provenance(fields.into_iter().chain(shots).collect()), mask.means())
}

/// The hash tells apart two corpora of one name.
fn means_field(Means { origin, .. }: &Means) -> Field {
    let briefly = format!("{} of {}", counted(origin.rows, "row"), origin.name);
    let hash = origin.id.get(..HASH_DIGITS).unwrap_or_default();
    Field::new("means", &format!("{briefly} (hash {hash})")).captioned("means", &briefly)
}

/// A caption shortens a prompt's wording. The field tells shots apart by a hash, and the field `shots` has their text.
fn decoding_field(decoding: &Decoding) -> Field {
    let search = described(decoding);
    let Some(prompt) = &decoding.prompt else { return Field::new("decoding", &search) };
    let mut whole = format!("{search}, {}", described_prompt(prompt, usize::MAX));
    if let Some(shots) = shots_of(prompt) {
        whole += &format!(" (hash {})", &hash_of(shots)[..HASH_DIGITS]);
    }
    let briefly = format!("{search}, {}", described_prompt(prompt, LONGEST_WORDING_SHOWN));
    Field::new("decoding", &whole).captioned("decoding", &briefly)
}

/// As JSON.
fn shots_of(prompt: &Prompt) -> Option<String> {
    (!prompt.shots.is_empty()).then(|| serde_json::json!(prompt.shots).to_string())
}

fn described_prompt(prompt: &Prompt, longest_wording: usize) -> String {
    let wording = match prompt.own_wording() {
        Some(wording) => format!("prompt \"{}\"", shortened(&wording, longest_wording)),
        None => "default prompt".to_owned(),
    };
    let mut parts = vec![prompt.language_names().join(" to "), wording];
    parts.extend(prompt.is_chat.then(|| "chat template".to_owned()));
    parts.extend((!prompt.shots.is_empty()).then(|| counted(prompt.shots.len(), "shot")));
    parts.join(", ")
}

fn described(decoding: &Decoding) -> String {
    let mut text = decoding.search_name().to_lowercase();
    if let Some([source, target]) = &decoding.languages {
        text += &format!(", {} to {}", language::bare(source), language::bare(target));
    }
    if !decoding.prefix.is_empty() {
        text += &format!(", prefix \"{}\"", decoding.prefix);
    }
    if let Some(layers) = decoding.encoder_layers {
        text += &format!(", encoder stopped after {}", counted(layers, "layer"));
    }
    text + match decoding.word_level {
        Some(true) => ", word-level attention on though trained without it",
        Some(false) => ", word-level attention off though trained with it",
        None => "",
    }
}
