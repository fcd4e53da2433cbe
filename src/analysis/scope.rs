//! Which heads a statistic is of, among those that read the source: the cross heads, or all of a language model's.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::engine::decode::Translator;
use crate::engine::heads::{HeadId, HeadKind, HeadLayout, HeadMask, LayerId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Head(HeadId),
    Layer(LayerId),
    All,
}

impl Scope {
    pub fn contains(self, head: HeadId, layout: HeadLayout) -> bool {
        head.layer.kind == layout.source_kind()
            && [Self::All, Self::Layer(head.layer), Self::Head(head)].contains(&self)
    }

    /// For a caption: any average is named as one.
    pub fn description(self, layout: HeadLayout) -> String {
        match self {
            _ if layout.heads().count() == 1 => "The one attention head".to_owned(),
            Self::Head(head) => format!("Head {head}"),
            Self::Layer(layer) => format!("The mean of the heads in use in {layer}"),
            Self::All if layout.is_decoder_only() => "The mean of all heads in use".to_owned(),
            Self::All => "The mean of all cross heads in use".to_owned(),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Head(head) => head.fmt(f),
            Self::Layer(layer) => layer.fmt(f),
            Self::All => f.write_str("all"),
        }
    }
}

impl FromStr for Scope {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let head = |text: &str| text.parse::<HeadId>().ok().filter(|head| head.layer.kind != HeadKind::Encoder);
        let scope =
            head(text).map(Self::Head).or_else(|| head(&format!("{text}.0")).map(|head| Self::Layer(head.layer)));
        scope.or(text.eq_ignore_ascii_case("all").then_some(Self::All)).context(
            "write all, a layer such as cross.5, or a head such as cross.5.1; in a language model, dec.5 or dec.5.1",
        )
    }
}

/// A scope with its heads that are in use, by their numbers among those that read the source.
#[derive(Clone)]
pub struct ScopeInUse {
    pub scope: Scope,
    pub heads: Vec<usize>,
}

impl ScopeInUse {
    /// Every scope that has a head in use. [`Scope::All`] comes first.
    pub fn all(model: &Translator, mask: &HeadMask) -> Vec<Self> {
        let edited = model.with_removed(mask);
        // A scaled head still passes on what it attends to.
        let is_in_use = |head| edited.get(head).is_none_or(|edit| edit.factor() != 0.0);
        let layout = model.layout();
        let readers: Vec<_> = layout.heads().filter(|&head| Scope::All.contains(head, layout)).collect();
        let layers = layout.layers_of(layout.source_kind()).map(Scope::Layer);
        let scopes = [Scope::All].into_iter().chain(layers).chain(readers.iter().copied().map(Scope::Head));
        let in_use = |scope: Scope| {
            let is_member = |&number: &usize| scope.contains(readers[number], layout) && is_in_use(readers[number]);
            Self { scope, heads: (0..readers.len()).filter(is_member).collect() }
        };
        scopes.map(in_use).filter(|in_use| !in_use.heads.is_empty()).collect()
    }

    /// The mean of its heads' rows, out of one step's rows for all that read the source. `buffer` is as long as a row.
    pub fn mean_row<'a>(&self, step: &'a [f32], buffer: &'a mut [f32]) -> &'a [f32] {
        let keys = buffer.len();
        if let [head] = self.heads[..] {
            return &step[head * keys..][..keys];
        }
        buffer.fill(0.0);
        let share = 1.0 / self.heads.len() as f32;
        for head in &self.heads {
            for (mean, weight) in buffer.iter_mut().zip(&step[head * keys..]) {
                *mean += share * weight;
            }
        }
        buffer
    }
}
