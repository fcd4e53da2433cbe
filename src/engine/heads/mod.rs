//! Names for attention heads, the grid that they form, and masks that edit some of them.

mod edit;
mod mask;

pub use edit::{Ablation, Edit, Means, MeansOrigin, Patch};
pub use mask::HeadMask;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HeadKind {
    Encoder,
    Decoder,
    Cross,
}

impl HeadKind {
    pub const ALL: [Self; 3] = [Self::Encoder, Self::Decoder, Self::Cross];

    pub fn code(self) -> &'static str {
        match self {
            Self::Encoder => "enc",
            Self::Decoder => "dec",
            Self::Cross => "cross",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Encoder => "Encoder",
            Self::Decoder => "Decoder",
            Self::Cross => "Cross",
        }
    }

    pub fn attention_name(self) -> &'static str {
        match self {
            Self::Encoder => "Encoder self-attention",
            Self::Decoder => "Decoder self-attention",
            Self::Cross => "Cross-attention",
        }
    }
}

/// One attention block, which is one row of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LayerId {
    pub kind: HeadKind,
    pub index: usize,
}

impl LayerId {
    pub fn head(self, index: usize) -> HeadId {
        HeadId { layer: self, index }
    }
}

impl fmt::Display for LayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.kind.code(), self.index)
    }
}

/// Written `KIND.LAYER.HEAD`, counted from 0. The order is the grid's reading order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct HeadId {
    pub layer: LayerId,
    pub index: usize,
}

impl HeadId {
    /// Whether an encoder that stops after so many layers leaves it out.
    pub fn is_past_encoder_layers(self, layers: usize) -> bool {
        self.layer.kind == HeadKind::Encoder && self.layer.index >= layers
    }
}

impl fmt::Display for HeadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.layer, self.index)
    }
}

impl FromStr for HeadId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (kind, numbers) = text.split_once('.')?;
            let (layer, head) = numbers.split_once('.')?;
            let kind = HeadKind::ALL.into_iter().find(|k| k.code().eq_ignore_ascii_case(kind))?;
            Some(LayerId { kind, index: layer.parse().ok()? }.head(head.parse().ok()?))
        };
        parse().with_context(|| {
            format!("\"{text}\" is not a head: write enc, dec or cross, the layer and the head, as in cross.5.1")
        })
    }
}

impl From<HeadId> for String {
    fn from(head: HeadId) -> Self {
        head.to_string()
    }
}

impl TryFrom<String> for HeadId {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The shape of a model's grid. A language model has no encoder layers, and so no cross-attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeadLayout {
    pub encoder_layers: usize,
    pub encoder_heads: usize,
    pub decoder_layers: usize,
    pub decoder_heads: usize,
    /// As in an LSTM, whose encoder and decoder do not attend to themselves.
    #[serde(default)]
    pub is_cross_only: bool,
}

impl HeadLayout {
    pub const ONE_HEAD: Self =
        Self { encoder_layers: 1, encoder_heads: 1, decoder_layers: 1, decoder_heads: 1, is_cross_only: true };

    pub fn decoder_only(layers: usize, heads: usize) -> Self {
        Self { encoder_layers: 0, encoder_heads: 0, decoder_layers: layers, decoder_heads: heads, is_cross_only: false }
    }

    /// As in a language model, which has only `dec` heads.
    pub fn is_decoder_only(&self) -> bool {
        self.encoder_layers == 0 && self.encoder_heads == 0 && !self.is_cross_only
    }

    /// The kind of the heads that read the source.
    pub fn source_kind(&self) -> HeadKind {
        if self.is_decoder_only() { HeadKind::Decoder } else { HeadKind::Cross }
    }

    /// Those that the model has.
    pub fn kinds(self) -> impl Iterator<Item = HeadKind> {
        HeadKind::ALL.into_iter().filter(move |&kind| self.layer_count(kind) > 0)
    }

    pub fn layer_count(&self, kind: HeadKind) -> usize {
        match kind {
            HeadKind::Encoder | HeadKind::Decoder if self.is_cross_only => 0,
            HeadKind::Cross if self.is_decoder_only() => 0,
            HeadKind::Encoder => self.encoder_layers,
            HeadKind::Decoder | HeadKind::Cross => self.decoder_layers,
        }
    }

    pub fn head_count(&self, kind: HeadKind) -> usize {
        if kind == HeadKind::Encoder { self.encoder_heads } else { self.decoder_heads }
    }

    pub fn columns(&self) -> usize {
        self.encoder_heads.max(self.decoder_heads)
    }

    pub fn layers_of(self, kind: HeadKind) -> impl Iterator<Item = LayerId> + Clone {
        (0..self.layer_count(kind)).map(move |index| LayerId { kind, index })
    }

    pub fn layers(self) -> impl Iterator<Item = LayerId> + Clone {
        HeadKind::ALL.into_iter().flat_map(move |kind| self.layers_of(kind))
    }

    pub fn heads_of(self, layer: LayerId) -> impl Iterator<Item = HeadId> + Clone {
        (0..self.head_count(layer.kind)).map(move |index| layer.head(index))
    }

    pub fn heads(self) -> impl Iterator<Item = HeadId> + Clone {
        self.layers().flat_map(move |layer| self.heads_of(layer))
    }

    /// The head that is pictured until the user chooses one.
    pub fn first_pinned(&self) -> HeadId {
        LayerId { kind: self.source_kind(), index: self.decoder_layers - 1 }.head(0)
    }

    pub fn check_shape(&self) -> Result<()> {
        const MOST: usize = 256;
        let counts = [self.decoder_layers, self.decoder_heads, self.encoder_layers, self.encoder_heads];
        let counts = if self.is_decoder_only() { &counts[..2] } else { &counts };
        ensure!(
            counts.iter().all(|count| (1..=MOST).contains(count)),
            "a model must have 1 to {MOST} layers and heads"
        );
        Ok(())
    }

    pub fn check(&self, head: HeadId) -> Result<()> {
        let kind = head.layer.kind;
        let code = kind.code();
        let (layers, heads) = (self.layer_count(kind), self.head_count(kind));
        let only = if self.is_decoder_only() { "dec heads" } else { "cross-attention" };
        ensure!(layers > 0, "there is no head {head}: this model has only {only}");
        ensure!(
            head.layer.index < layers,
            "there is no head {head}: this model's {code} layers are 0 to {}",
            layers - 1
        );
        ensure!(head.index < heads, "there is no head {head}: this model's {code} heads are 0 to {}", heads - 1);
        Ok(())
    }

    pub fn check_mask(&self, mask: &HeadMask) -> Result<()> {
        mask.iter().try_for_each(|head| self.check(head))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: HeadLayout =
        HeadLayout { encoder_layers: 6, encoder_heads: 8, decoder_layers: 4, decoder_heads: 8, is_cross_only: false };

    #[test]
    fn a_typed_mask_is_written_back_in_grid_order() {
        let mask: HeadMask = " Cross.5.1, enc.0.3;enc.0.3\ndec.10.0,".parse().unwrap();
        assert_eq!(mask.to_string(), "enc.0.3,dec.10.0,cross.5.1");
    }

    #[test]
    fn unknown_heads_are_named() {
        for bad in ["enc.0", "self.0.1", "enc.-1.0", "enc.0.1.2"] {
            assert!(bad.parse::<HeadMask>().unwrap_err().to_string().contains(bad));
        }
        let message = |head: &str| LAYOUT.check(head.parse().unwrap()).unwrap_err().to_string();
        assert_eq!(message("cross.4.0"), "there is no head cross.4.0: this model's cross layers are 0 to 3");
        assert_eq!(message("enc.5.8"), "there is no head enc.5.8: this model's enc heads are 0 to 7");
    }

    #[test]
    fn a_language_model_has_only_decoder_heads() {
        let layout = HeadLayout::decoder_only(3, 2);
        layout.check_shape().unwrap();
        assert_eq!(HeadMask::from_iter(layout.heads()).to_string(), "dec.0.0,dec.0.1,dec.1.0,dec.1.1,dec.2.0,dec.2.1");
        assert_eq!(layout.first_pinned().to_string(), "dec.2.0");
        let message = layout.check("cross.0.0".parse().unwrap()).unwrap_err().to_string();
        assert_eq!(message, "there is no head cross.0.0: this model has only dec heads");
        assert!(HeadLayout::decoder_only(0, 2).check_shape().is_err());
        assert!(HeadLayout { encoder_layers: 0, ..LAYOUT }.check_shape().is_err());
    }

    #[test]
    fn a_partly_masked_line_is_filled_and_then_cleared() {
        let line: Vec<_> = LAYOUT.heads().take(8).collect();
        let filled = "enc.0.2,dec.1.1".parse::<HeadMask>().unwrap().toggled(&line, &Edit::Zero);
        assert_eq!(filled.len(), 9);
        assert_eq!(filled.toggled(&line, &Edit::Zero).to_string(), "dec.1.1");
    }
}
