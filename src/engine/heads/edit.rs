//! What can become of a head's output before the output projection.
//!
//! An edit is data, with all that decides its result. So whatever is keyed by a mask can tell a scaled head from a
//! zeroed one, and the means of one corpus from those of another.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::LayerId;

/// Written `0`, a factor, `mean` or `patch`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Edit {
    #[default]
    Zero,
    /// Made by [`Edit::scale`].
    Scale(Factor),
    /// As typed or stored it has no means yet, and cannot be run.
    Mean(Option<Arc<Means>>),
    Patch(Patch),
}

impl Edit {
    /// The largest factor. Far larger ones would overflow the states.
    const MOST_SCALE: f32 = 100.0;

    /// A factor of 0 gives [`Edit::Zero`], so that one edit has one name.
    pub fn scale(factor: f32) -> Result<Self> {
        let most = Self::MOST_SCALE;
        ensure!(factor.abs() <= most, "a head's factor must be from -{most} to {most}, which {factor} is not");
        Ok(if factor == 0.0 { Self::Zero } else { Self::Scale(Factor(factor.to_bits())) })
    }

    /// How much of the head's own output is left.
    pub fn factor(&self) -> f32 {
        if let Self::Scale(factor) = self { factor.get() } else { 0.0 }
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::Zero
    }

    pub fn means(&self) -> Option<&Arc<Means>> {
        if let Self::Mean(means) = self { means.as_ref() } else { None }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Zero | Self::Scale(_) => write!(f, "{}", self.factor()),
            Self::Mean(_) => f.write_str("mean"),
            Self::Patch(_) => f.write_str("patch"),
        }
    }
}

impl FromStr for Edit {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "zero" => Ok(Self::Zero),
            "mean" => Ok(Self::Mean(None)),
            "patch" => Ok(Self::Patch(Patch::default())),
            number => Self::scale(number.parse().ok().with_context(|| {
                format!("\"{text}\" is not an edit: write mean or a factor, as in enc.2.1=mean or cross.5.3=0.5")
            })?),
        }
    }
}

impl From<Edit> for String {
    fn from(edit: Edit) -> Self {
        edit.to_string()
    }
}

impl TryFrom<String> for Edit {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The bits of a finite number other than 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor(u32);

impl Factor {
    pub fn get(self) -> f32 {
        f32::from_bits(self.0)
    }
}

/// The head's output in the full model's pass over another source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Patch {
    /// Without one, every position is patched.
    pub position: Option<usize>,
}

impl Patch {
    pub fn at(position: usize) -> Self {
        Self { position: Some(position) }
    }
}

/// What a click and a sweep do to a head, and what a head in a typed mask gets if it names no edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Ablation {
    /// Set its output to zero
    #[default]
    Zero,
    /// Replace its output by its mean over a corpus
    Mean,
    /// Take its output from the counterfactual source (contrast only)
    Patch,
}

impl Ablation {
    pub fn edit(self, means: Option<&Arc<Means>>) -> Edit {
        match self {
            Self::Zero => Edit::Zero,
            Self::Mean => Edit::Mean(means.cloned()),
            Self::Patch => Edit::Patch(Patch::default()),
        }
    }
}

/// Every head's mean output over some sentences. Two are equal if their origins have the same id.
pub struct Means {
    pub origin: MeansOrigin,
    /// The heads that have weights, side by side.
    pub by_layer: BTreeMap<LayerId, Vec<f32>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeansOrigin {
    /// A hash of the model, its prompt or prefix, and the sentences. It is the same on any machine.
    pub id: String,
    /// The corpus's.
    pub name: String,
    pub rows: usize,
    /// What `--mean-corpus` must name to give these again, if any file does.
    pub file: Option<PathBuf>,
    /// The column of its sources, counted from 1, if the user chose one.
    pub column: Option<usize>,
    /// Only this many of its first rows were read.
    pub limit: Option<usize>,
}

impl fmt::Debug for Means {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin.fmt(f)
    }
}

impl PartialEq for Means {
    fn eq(&self, other: &Self) -> bool {
        self.origin.id == other.origin.id
    }
}

impl Eq for Means {}

impl PartialOrd for Means {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Means {
    fn cmp(&self, other: &Self) -> Ordering {
        self.origin.id.cmp(&other.origin.id)
    }
}

impl Hash for Means {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.origin.id.hash(state);
    }
}
