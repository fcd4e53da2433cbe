//! Which cross heads a statistic is of.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::engine::heads::{HeadId, HeadKind, HeadLayout, HeadMask, LayerId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Head(HeadId),
    Layer(LayerId),
    All,
}

impl Scope {
    /// Every scope that has a head in use, each with the numbers of those among the cross heads. The whole comes first.
    pub(super) fn with_heads(layout: HeadLayout, unused: &HeadMask) -> Vec<(Self, Vec<usize>)> {
        let heads: Vec<_> = layout.heads().filter(|head| head.layer.kind == HeadKind::Cross).collect();
        let scopes = [Self::All]
            .into_iter()
            .chain(layout.layers_of(HeadKind::Cross).map(Self::Layer))
            .chain(heads.iter().copied().map(Self::Head));
        let members = |scope: Self| {
            (0..heads.len())
                .filter(|&number| scope.contains(heads[number]) && !unused.contains(heads[number]))
                .collect::<Vec<_>>()
        };
        scopes.map(|scope| (scope, members(scope))).filter(|scope| !scope.1.is_empty()).collect()
    }

    pub fn contains(self, head: HeadId) -> bool {
        head.layer.kind == HeadKind::Cross && [Self::All, Self::Layer(head.layer), Self::Head(head)].contains(&self)
    }

    /// For a caption: any average is named as one.
    pub fn description(self, layout: HeadLayout) -> String {
        match self {
            _ if layout.heads().count() == 1 => "The one attention head".to_owned(),
            Self::Head(head) => format!("Head {head}"),
            Self::Layer(layer) => format!("The mean of the heads in use in {layer}"),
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
        let cross = |text: &str| text.parse::<HeadId>().ok().filter(|head| head.layer.kind == HeadKind::Cross);
        let scope =
            cross(text).map(Self::Head).or_else(|| cross(&format!("{text}.0")).map(|head| Self::Layer(head.layer)));
        scope
            .or(text.eq_ignore_ascii_case("all").then_some(Self::All))
            .context("write all, a layer such as cross.5, or a head such as cross.5.1")
    }
}

/// The mean of some heads' rows, out of one step's rows for all cross heads.
pub(super) fn mean_of(heads: &[usize], step: &[f32], mean: &mut [f32]) {
    mean.fill(0.0);
    let (keys, share) = (mean.len(), 1.0 / heads.len() as f32);
    heads
        .iter()
        .for_each(|head| mean.iter_mut().zip(&step[head * keys..]).for_each(|(mean, weight)| *mean += share * weight));
}
