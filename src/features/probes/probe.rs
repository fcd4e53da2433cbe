//! What one probe reads, and the sets of probes that are compared.

use serde::{Deserialize, Serialize};

use super::words::is_sense;
use crate::engine::decode::Setup;

/// How a word's states become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub const LETTERS: [Self; 7] =
        [Self::At(0), Self::At(1), Self::At(2), Self::At(3), Self::At(-3), Self::At(-2), Self::At(-1)];

    /// Itself, unless it reads only the first state, which is the same with and without the separator.
    pub fn reaching_separator(self) -> Self {
        if self == Self::First { Self::RandLstm } else { self }
    }

    /// For a legend or a menu.
    pub fn plain_name(self) -> String {
        let name = match self {
            Self::Mean => "Average token",
            Self::Max => "Largest values",
            Self::Last => "Last token",
            Self::First => "First token",
            Self::RandLstm => "All tokens, by a random LSTM",
            Self::At(_) => return self.name(),
        };
        name.to_owned()
    }

    /// In a sentence, as `its last token`.
    pub fn described(self) -> String {
        match self {
            Self::RandLstm => "a small LSTM with random weights".to_owned(),
            Self::At(_) => format!("its character at {}", self.name()),
            _ => format!("its {}", self.plain_name().to_lowercase()),
        }
    }

    /// In flags and tables.
    pub fn name(self) -> String {
        match self {
            Self::RandLstm => "randLSTM".to_owned(),
            Self::At(place @ 0..) => format!("character {}", place + 1),
            Self::At(place) => format!("character {place}"),
            _ => format!("{self:?}").to_lowercase(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub(super) fn canonical(&self) -> Self {
        Self { separator: self.separator && !matches!(self.pooling, Pooling::First | Pooling::At(_)), ..self.clone() }
    }
}

/// What a figure compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    #[default]
    Layers,
    Poolings,
    Separator,
    Positions,
    /// One probe's predictions with the true labels. Workspaces store it as `null`.
    #[serde(untagged)]
    Errors,
}

impl Comparison {
    /// Whether it has one line, and so room for those of other models and masks.
    pub fn is_across_models(self) -> bool {
        matches!(self, Self::Layers | Self::Positions)
    }
}

/// The layers that read the source. A language model's are its only ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Encoder {
    pub depth: usize,
    pub reads_characters: bool,
    /// As in a language model, where a token's state knows nothing of the tokens after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_causal: bool,
}

impl Encoder {
    pub fn of(setup: &Setup) -> Self {
        let model = &setup.model;
        Self {
            depth: model.network.encoder_depth(),
            reads_characters: model.word_ends.reads_characters,
            is_causal: model.layout().is_decoder_only(),
        }
    }

    /// As in the paper's Figs. 2 and 4, on the last layer.
    pub fn usual_probe(self, task: &str) -> Probe {
        let pooling = match self.reads_characters {
            // Only the last piece has seen the whole word.
            _ if self.is_causal => Pooling::Last,
            _ if is_sense(task) => Pooling::First,
            true => Pooling::RandLstm,
            false => Pooling::Max,
        };
        Probe { task: task.to_owned(), pooling, separator: self.reads_characters && !is_sense(task), layer: self.depth }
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

    /// The lines of a comparison's chart, which vary `base`.
    pub fn lines(self, comparison: Comparison, base: &Probe) -> Vec<ProbeLine> {
        let varied = |pooling, separator| Probe { pooling, separator, ..base.clone() };
        let by_layer = |name: &str, probe: Probe| ProbeLine {
            name: name.to_owned(),
            probes: (0..=self.depth).map(|layer| Probe { layer, ..probe.clone() }).collect(),
        };
        let by_pooling = |pooling: Pooling| by_layer(&pooling.plain_name(), varied(pooling, base.separator));
        match comparison {
            Comparison::Layers => vec![by_pooling(base.pooling)],
            Comparison::Poolings => Pooling::ALL.map(by_pooling).into(),
            Comparison::Separator if self.reads_characters => vec![
                by_layer("With the separator", varied(base.pooling.reaching_separator(), true)),
                by_layer("Without the separator", varied(base.pooling.reaching_separator(), false)),
            ],
            Comparison::Positions => {
                let mut probes = Pooling::LETTERS.map(|letter| varied(letter, false)).to_vec();
                probes.extend(self.reads_characters.then(|| varied(Pooling::Last, true)));
                vec![ProbeLine { name: format!("Layer {}", base.layer), probes }]
            }
            Comparison::Separator | Comparison::Errors => Vec::new(),
        }
    }

    pub fn ticks(self, comparison: Comparison) -> Vec<String> {
        if comparison != Comparison::Positions {
            return (0..=self.depth).map(|layer| layer.to_string()).collect();
        }
        let letters = ["1", "2", "3", "4", "−3", "−2", "−1"].into_iter();
        letters.chain(self.reads_characters.then_some("▁")).map(str::to_owned).collect()
    }
}

pub struct ProbeLine {
    pub name: String,
    /// One for each of [`Encoder::ticks`].
    pub probes: Vec<Probe>,
}
