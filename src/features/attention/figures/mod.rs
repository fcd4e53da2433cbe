//! The figures of one sentence, as both the window and the command make them.

mod diff;

use std::sync::Arc;

use anyhow::{Context, Result};

use super::request::{AttentionRequest, AttentionView, Side};
use crate::analysis::attention::{HeadMap, Part, RowLabel, layer_differences, layer_maps};
use crate::analysis::figures::{Maps, MapsForm, PicturedModel, provenance};
use crate::analysis::trace::Trace;
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::common::wording::{excerpt, percent};
use crate::engine::heads::HeadMask;
use crate::plot::{Figure, Provenance, Scale};
pub use diff::Diff;

/// One sentence under the full model and under the mask, which may be empty.
#[derive(Clone, PartialEq)]
pub struct Traces {
    pub full: ByAddress<Trace>,
    pub masked: ByAddress<Trace>,
    /// Where the sentence comes from.
    pub origin: String,
}

impl Traces {
    /// `masked` is of the model's own translation.
    pub fn with_full_model(masked: Trace, origin: String, control: &dyn Control) -> Result<Self> {
        let masked = Arc::new(masked);
        let full = match masked.mask().is_empty() {
            true => masked.clone(),
            false => Trace::translating(&masked.setup, &masked.source.text, HeadMask::NONE, control)?.into(),
        };
        Ok(Self { full: ByAddress(full), masked: ByAddress(masked), origin })
    }

    pub fn provenance(&self, trace: &Trace) -> Provenance {
        provenance::of_setup(&trace.setup, &self.origin, trace.mask())
    }

    /// Both models on the `reference`, in place of their own translations.
    pub fn forcing(&self, reference: &str, control: &dyn Control) -> Result<Self> {
        let force = |trace: &Trace| {
            let forced = Trace::forcing(&trace.setup, &trace.source.text, reference, trace.mask(), control);
            forced.map(|forced| ByAddress(Arc::new(forced))).context("the reference cannot be forced")
        };
        let masked = force(&self.masked)?;
        let full = if self.full == self.masked { masked.clone() } else { force(&self.full)? };
        Ok(Self { full, masked, origin: format!("{}, forced through its reference", self.origin) })
    }

    pub fn diff(&self, reference: &str) -> Figure {
        let masked = (!self.masked.mask().is_empty()).then(|| self.masked.target.shown_words());
        let title = if masked.is_some() { "Translation with and without the mask" } else { "Translation" };
        let is_capped = |trace: &Trace| trace.setup.model.is_capped(&trace.recording.target);
        let mut notes = Vec::new();
        notes.extend(masked.is_some().then_some("Lost words are struck through, and new ones underlined."));
        notes.extend((is_capped(&self.full) || is_capped(&self.masked)).then_some("Output stopped at the length cap."));
        let source = self.full.source.text.clone();
        let full = self.full.target.shown_words();
        let diff = Diff { source, reference: reference.to_owned(), titles: Diff::OF_MASK, full, masked };
        Figure::new("translation", title, &notes.join(" "), self.provenance(&self.masked), diff)
    }

    pub fn attention(
        &self,
        AttentionRequest { head, view }: AttentionRequest,
        control: &dyn Control,
    ) -> Result<Figure> {
        let AttentionView { form, side, reading } = view;
        let side = match side {
            _ if self.masked.mask().is_empty() => Side::Full,
            Side::Both if form != MapsForm::Heatmap => Side::Masked,
            chosen => chosen,
        };
        let is_difference = side == Side::Difference;
        let trace = if side == Side::Full { &self.full } else { &self.masked };
        let target = &trace.recording.target;
        let force_full = || Trace::new(&trace.setup, trace.source.clone(), target, HeadMask::NONE, control);
        let forced = (is_difference && self.full.recording.target != *target).then(force_full).transpose()?;

        let mut heads = Vec::new();
        let layout = trace.setup.model.layout();
        for layer in layout.layers().filter(|&layer| form == MapsForm::AllHeads || layer == head.layer) {
            control.proceed()?;
            heads.extend(match side {
                Side::Difference => layer_differences(trace, forced.as_ref().unwrap_or(&self.full), layer, reading)?,
                _ => layer_maps(trace, layer, reading)?,
            });
        }
        heads.retain(|map| form.has_many_heads() || map.head == head);

        let largest = heads.iter().map(HeadMap::largest_to_colour).fold(0.0, f32::max);
        let is_share =
            !layout.is_decoder_only() && !is_difference && !reading.is_norm_weighted && !reading.hides_special;
        let scale = if is_share { Scale::SHARE } else { Scale::covering(largest.into(), is_difference) };
        // Few of a language model's heads read the source sharply, and they would leave the others blank.
        let scale = Scale { is_square_root: layout.is_decoder_only() && form == MapsForm::AllHeads, ..scale };
        let measure = if reading.is_norm_weighted { "Norm-weighted attention" } else { "Attention weight" };
        let unit = format!("{measure}{}", if is_difference { ", masked − full" } else { "" });
        let layer = format!("{}, layer {}", head.layer.kind.attention_name(), head.layer.index);
        let (name, title) = match form {
            MapsForm::Heatmap => (format!("attention-{head}"), format!("{layer}, head {}", head.index)),
            MapsForm::Lines => (format!("lines-{head}"), format!("{layer}, head {}", head.index)),
            MapsForm::Layer => (format!("attention-{}", head.layer), layer),
            MapsForm::AllHeads => ("attention-all".to_owned(), "Attention of every head".to_owned()),
        };
        let note = attention_note(trace, &heads, AttentionView { side, ..view });
        let mut provenance = self.provenance(trace);
        if reading.rows == RowLabel::Input {
            provenance = provenance.with_uncaptioned("rows_by", reading.rows.name().to_owned());
        }
        let maps = if side == Side::Both {
            let full = &layer_maps(&self.full, head.layer, reading)?[head.index];
            let models = [("full", "Full model"), ("masked", "Masked")];
            let models = models.map(|(name, heading)| PicturedModel::new(name, heading.to_owned()));
            Maps::of_two_models([full, &heads[0]], models, unit)
        } else {
            Maps::new(form, heads, scale, unit)
        };
        Ok(Figure::new(&name, &title, &note, provenance, maps))
    }
}

fn attention_note(trace: &Trace, heads: &[HeadMap], view: AttentionView) -> String {
    let mut notes = Vec::from_iter(shares_note(heads, view));
    if view.side == Side::Difference && heads.iter().all(|map| map.values.largest_magnitude() == 0.0) {
        notes.push("The mask changes none of these weights.".to_owned());
    }
    if view.form == MapsForm::AllHeads {
        let [source, target] = [&trace.source, &trace.target].map(|side| excerpt(&side.text));
        notes.push(format!("{source} → {target} In each panel, rows attend to columns."));
    }
    if view.reading.rows == RowLabel::Input {
        notes.push("Each row is labelled by the token that it reads.".to_owned());
    }
    if view.reading.is_of_reference {
        notes.push("The reference is forced.".to_owned());
    } else if view.side == Side::Difference {
        notes.push("Both models are forced through the masked translation.".to_owned());
    }
    if heads.iter().any(|map| map.is_masked) {
        let which = if heads.len() == 1 { "This head is masked: its" } else { "Hatched heads are masked: their" };
        notes.push(format!("{which} weights are not used."));
    }
    if heads.iter().any(|map| !map.is_masked && trace.mask().contains(map.head)) {
        notes.push(match view.reading.is_norm_weighted {
            true => "A scaled head's lengths are scaled with it.".to_owned(),
            false => "Scaling a head changes its output, not its own weights.".to_owned(),
        });
    }
    if view.reading.hides_special {
        let share = percent(heads.iter().map(|map| f64::from(map.hidden_share)).sum::<f64>() / heads.len() as f64);
        let whose = if view.side.has_both_models() { "the masked model's" } else { "the" };
        let on_average = if heads.len() > 1 { " on average" } else { "" };
        let hidden = if heads[0].is_of_language_model() { "tokens" } else { "special tokens" };
        notes.push(format!("Hidden {hidden} take {share} of {whose} attention{on_average}."));
    }
    notes.join(" ")
}

/// How a language model's output divides its attention among the parts of the prompt.
fn shares_note(heads: &[HeadMap], view: AttentionView) -> Option<String> {
    let weights =
        Part::ALL.map(|part| heads.iter().map(|map| f64::from(map.weight_by_part[part as usize])).sum::<f64>());
    let total: f64 = weights.iter().sum();
    let parts = Part::ALL.into_iter().zip(weights).filter(|&(_, weight)| weight > 0.0);
    let shares = Vec::from_iter(parts.map(|(part, weight)| format!("{} {}", part.name(), percent(weight / total))));
    let whose = if view.side.has_both_models() { "The masked model's output" } else { "The output" };
    (total > 0.0).then(|| format!("{whose} attends to: {}. Colours are fitted to the source.", shares.join(", ")))
}
