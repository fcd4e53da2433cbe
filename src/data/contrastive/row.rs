//! One row of a contrastive set, and what can keep it from being scored.

use std::fmt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::data::corpus::Part;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContrastiveRow {
    pub source: String,
    pub correct: String,
    pub wrong: Vec<String>,
    /// A source that calls for a wrong translation. Patching takes the heads' outputs from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counterfactual: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    NoSource,
    NoCorrect,
    NoWrong,
    /// No model could prefer the correct translation, even if other wrong ones differ from it.
    EqualTranslations,
    /// As where two files were joined.
    RepeatsHeader,
}

/// It follows "a row with".
impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoSource => "no source",
            Self::NoCorrect => "no correct translation",
            Self::NoWrong => "no wrong translation",
            Self::EqualTranslations => "equal translations",
            Self::RepeatsHeader => "the header again",
        })
    }
}

impl ContrastiveRow {
    pub(super) fn from_cells<'a>(cells: impl Iterator<Item = (Part, &'a str)>) -> Result<Self> {
        let mut row = Self::default();
        for (part, cell) in cells.filter(|(_, cell)| !cell.is_empty()) {
            match part {
                Part::Source => row.source = cell.to_owned(),
                Part::Correct => row.correct = cell.to_owned(),
                Part::Wrong => row.wrong.extend(translations_in(cell)?),
                Part::Counterfactual => row.counterfactual = Some(cell.to_owned()),
                Part::Category => row.category = Some(cell.to_owned()),
            }
        }
        Ok(row)
    }

    /// Why it cannot be scored, if it cannot.
    pub fn fault(&self) -> Option<Fault> {
        let correct = plainly(&self.correct);
        if self.source.trim().is_empty() {
            Some(Fault::NoSource)
        } else if correct.is_empty() {
            Some(Fault::NoCorrect)
        } else if self.wrong.iter().all(|wrong| wrong.trim().is_empty()) {
            Some(Fault::NoWrong)
        } else {
            self.wrong.iter().any(|wrong| plainly(wrong) == correct).then_some(Fault::EqualTranslations)
        }
    }
}

/// Without the differences that no reader sees: in spacing, and in how accents are encoded.
fn plainly(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// A table that was saved from records has a whole list in one cell, which must not pass for one sentence.
fn translations_in(cell: &str) -> Result<Vec<String>> {
    let inside = cell.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(str::trim);
    let is_list = |inside: &str| inside.is_empty() || inside.starts_with(['"', '\'']) && inside.ends_with(['"', '\'']);
    if !inside.is_some_and(is_list) {
        return Ok(vec![cell.to_owned()]);
    }
    let list: Vec<String> = serde_json::from_str(cell).ok().context(
        "its wrong translations are a list that is not JSON: give each a column, or save the set as JSON Lines",
    )?;
    Ok(list.iter().map(|text| text.trim().replace(['\n', '\r'], " ")).filter(|text| !text.is_empty()).collect())
}
