//! The figures of one sentence, as both the window and the command line make them.

use anyhow::Result;

use super::diff::Diff;
use super::request::{AttentionRequest, AttentionView, Side};
use crate::analysis::attention::{HeadMap, layer_differences, layer_maps};
use crate::analysis::figures::{Maps, MapsForm, provenance};
use crate::analysis::trace::Trace;
use crate::plot::{Figure, Provenance, Scale};

use crate::common::control::Control;
use crate::common::wording::{excerpt, percent};
use crate::engine::heads::HeadMask;

/// One sentence under the full model and under the mask, which may be empty.
#[derive(Clone, Copy)]
pub struct Traces<'a> {
    pub full: &'a Trace,
    pub masked: &'a Trace,
    /// Where the sentence comes from.
    pub origin: &'a str,
}

impl Traces<'_> {
    fn provenance(&self, trace: &Trace) -> Provenance {
        provenance::of_setup(&trace.setup, self.origin, trace.mask())
    }

    pub fn diff(&self, reference: &str) -> Figure {
        let masked = (!self.masked.mask().is_empty()).then(|| self.masked.target.shown_words());
        let (title, note) = match masked {
            Some(_) => {
                ("Translation with and without the mask", "Lost words are struck through, and new ones underlined.")
            }
            None => ("Translation", ""),
        };
        let is_capped =
            [self.full, self.masked].iter().any(|trace| trace.setup.model.is_capped(&trace.recording.target));
        let note = format!("{note}{}", if is_capped { " Output stopped at the length cap." } else { "" });
        let diff = Diff {
            source: self.full.source.text.clone(),
            reference: reference.to_owned(),
            full: self.full.target.shown_words(),
            masked,
        };
        Figure::new("translation", title, note.trim(), self.provenance(self.masked), diff)
    }

    pub fn attention(&self, request: AttentionRequest, control: &dyn Control) -> Result<Figure> {
        let AttentionRequest { head, view } = request;
        let AttentionView { form, side, reading } = view;
        let side = if self.masked.mask().is_empty() { Side::Full } else { side };
        let trace = if side == Side::Full { self.full } else { self.masked };
        let needs_forcing = side == Side::Difference && self.full.recording.target != trace.recording.target;
        let forced = needs_forcing
            .then(|| Trace::new(&trace.setup, trace.source.clone(), &trace.recording.target, HeadMask::NONE, control))
            .transpose()?;

        let mut heads = Vec::new();
        for layer in
            trace.setup.model.layout().layers().filter(|&layer| form == MapsForm::AllHeads || layer == head.layer)
        {
            control.proceed()?;
            heads.extend(match side {
                Side::Difference => layer_differences(trace, forced.as_ref().unwrap_or(self.full), layer, reading)?,
                _ => layer_maps(trace, layer, reading)?,
            });
        }
        heads.retain(|map| matches!(form, MapsForm::Layer | MapsForm::AllHeads) || map.head == head);

        let largest = heads.iter().map(|map| map.values.largest_magnitude()).fold(0.0, f32::max);
        let is_share = side != Side::Difference && !reading.is_norm_weighted && !reading.hides_special;
        let scale = if is_share { Scale::SHARE } else { Scale::covering(largest.into(), side == Side::Difference) };
        let measure = if reading.is_norm_weighted { "Norm-weighted attention" } else { "Attention weight" };
        let unit = format!("{measure}{}", if side == Side::Difference { ", masked − full" } else { "" });
        let (kind, layer) = (head.layer.kind.attention_name(), head.layer.index);
        let (name, title) = match form {
            MapsForm::Heatmap => (format!("attention-{head}"), format!("{kind}, layer {layer}, head {}", head.index)),
            MapsForm::Lines => (format!("lines-{head}"), format!("{kind}, layer {layer}, head {}", head.index)),
            MapsForm::Layer => (format!("attention-{}", head.layer), format!("{kind}, layer {layer}")),
            MapsForm::AllHeads => ("attention-all".to_owned(), "Attention of every head".to_owned()),
        };
        let note = attention_note(trace, &heads, AttentionView { side, ..view });
        Ok(Figure::new(&name, &title, &note, self.provenance(trace), Maps::new(form, heads, scale, unit)))
    }
}

fn attention_note(trace: &Trace, heads: &[HeadMap], view: AttentionView) -> String {
    let mut sentences = Vec::new();
    if view.form == MapsForm::AllHeads {
        sentences.push(format!(
            "{} → {} In each panel, rows attend to columns.",
            excerpt(&trace.source.text),
            excerpt(&trace.target.text)
        ));
    }
    if view.side == Side::Difference {
        sentences.push("Both models are forced through the masked translation.".to_owned());
    }
    if heads.iter().any(|map| map.is_masked) {
        sentences.push(
            if heads.len() == 1 {
                "This head is masked: its weights are not used."
            } else {
                "Hatched heads are masked: their weights are not used."
            }
            .to_owned(),
        );
    }
    if view.reading.hides_special {
        let share = heads.iter().map(|map| f64::from(map.hidden_share)).sum::<f64>() / heads.len() as f64;
        let whose = if view.side == Side::Difference { "the masked model's" } else { "the" };
        sentences.push(format!(
            "Hidden special tokens take {} of {whose} attention{}.",
            percent(share),
            if heads.len() > 1 { " on average" } else { "" }
        ));
    }
    sentences.join(" ")
}
