//! What one probe reads, and the sets of probes that are compared.

use serde::{Deserialize, Serialize};

use super::SENSE_TASKS;
use crate::engine::decode::Setup;

/// How a word's states become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pooling {
    Mean,
    Max,
    Last,
    First,
    RandLstm,
    /// The state at one character: from 0 at the start, or from -1 at the end. A shorter word gives its nearest.
    At(i8),
}

impl Pooling {
    pub const ALL: [Self; 5] = [Self::Mean, Self::Max, Self::Last, Self::First, Self::RandLstm];

    pub fn name(self) -> String {
        match self {
            Self::RandLstm => "randLSTM".to_owned(),
            Self::At(place @ 0..) => format!("character {}", place + 1),
            Self::At(place) => format!("character {place}"),
            _ => format!("{self:?}").to_lowercase(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Probe {
    pub task: String,
    pub pooling: Pooling,
    /// Whether the separator after a word counts as its last character.
    pub separator: bool,
    /// 0 is the embeddings.
    pub layer: usize,
}

impl Probe {
    /// The same for all probes that read the same states.
    #[must_use]
    pub(super) fn canonical(&self) -> Self {
        Self { separator: self.separator && !matches!(self.pooling, Pooling::First | Pooling::At(_)), ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    #[default]
    Layers,
    Poolings,
    Separator,
    Positions,
}

impl Comparison {
    /// Whether it has one line, and so room for those of other models and masks.
    pub fn is_across_models(self) -> bool {
        matches!(self, Self::Layers | Self::Positions)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Encoder {
    pub depth: usize,
    pub reads_characters: bool,
}

impl Encoder {
    pub fn of(setup: &Setup) -> Self {
        Self { depth: setup.model.network.encoder_depth(), reads_characters: setup.model.word_ends.reads_characters }
    }

    /// As in the paper's Figs. 2 and 4, on the last layer.
    pub fn usual_probe(self, task: &str) -> Probe {
        let is_sense = SENSE_TASKS.contains(&task);
        let pooling = match (is_sense, self.reads_characters) {
            (true, _) => Pooling::First,
            (false, true) => Pooling::RandLstm,
            (false, false) => Pooling::Max,
        };
        Probe { task: task.to_owned(), pooling, separator: self.reads_characters && !is_sense, layer: self.depth }
    }

    /// The usual one, but for what is chosen and this encoder has.
    pub fn probe(self, task: &str, pooling: Option<Pooling>, separator: Option<bool>, layer: Option<usize>) -> Probe {
        let usual = self.usual_probe(task);
        Probe {
            pooling: pooling.unwrap_or(usual.pooling),
            separator: separator.unwrap_or(usual.separator) && self.reads_characters,
            layer: layer.map_or(self.depth, |layer| layer.min(self.depth)),
            ..usual
        }
    }

    /// The lines of a comparison, which vary `base`. Each has a name, and a probe for each of [`Encoder::ticks`].
    pub fn lines(self, comparison: Comparison, base: &Probe) -> Vec<(String, Vec<Probe>)> {
        let by_layer = |name: String, probe: Probe| {
            (name, (0..=self.depth).map(|layer| Probe { layer, ..probe.clone() }).collect())
        };
        match comparison {
            Comparison::Layers => vec![by_layer(base.pooling.name(), base.clone())],
            Comparison::Poolings => {
                Pooling::ALL.map(|pooling| by_layer(pooling.name(), Probe { pooling, ..base.clone() })).into()
            }
            Comparison::Separator if !self.reads_characters => Vec::new(),
            Comparison::Separator => {
                // The first state is the same either way.
                let pooling = if base.pooling == Pooling::First { Pooling::RandLstm } else { base.pooling };
                [("With", true), ("Without", false)]
                    .map(|(name, separator)| {
                        by_layer(format!("{name} the separator"), Probe { pooling, separator, ..base.clone() })
                    })
                    .into()
            }
            Comparison::Positions => {
                let letters = [0, 1, 2, 3, -3, -2, -1].map(|place| Probe {
                    pooling: Pooling::At(place),
                    separator: false,
                    ..base.clone()
                });
                let separator =
                    self.reads_characters.then(|| Probe { pooling: Pooling::Last, separator: true, ..base.clone() });
                vec![(format!("Layer {}", base.layer), letters.into_iter().chain(separator).collect())]
            }
        }
    }

    pub fn ticks(self, comparison: Comparison) -> Vec<String> {
        match comparison {
            Comparison::Positions => ["1", "2", "3", "4", "−3", "−2", "−1", "▁"]
                .iter()
                .take(7 + usize::from(self.reads_characters))
                .map(ToString::to_string)
                .collect(),
            _ => (0..=self.depth).map(|layer| layer.to_string()).collect(),
        }
    }
}
