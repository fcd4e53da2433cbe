//! The text that asks a language model for a translation. `docs/methods.md` defines it.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::common::language;

const SOURCE: &str = "{source}";
const LANGUAGES: [&str; 2] = ["{source_lang}", "{target_lang}"];
/// Stands for a newline where none can be typed.
const TYPED_NEWLINE: &str = "\\n";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    /// The codes of the source's and the target's.
    pub languages: [String; 2],
    /// With `{source}` once, and perhaps `{source_lang}` and `{target_lang}`.
    pub wording: String,
    /// Examples: a source and its translation.
    pub shots: Vec<[String; 2]>,
    /// Whether the model's chat template wraps it.
    pub is_chat: bool,
}

impl Default for Prompt {
    fn default() -> Self {
        let wording = Self::USUAL_WORDING.to_owned();
        Self { languages: ["de", "en"].map(str::to_owned), wording, shots: Vec::new(), is_chat: false }
    }
}

/// A prompt written out, but for its source.
pub(super) struct Message {
    pub instruction: String,
    pub shots: String,
    pub before_source: String,
    pub after_source: String,
}

impl Prompt {
    pub const USUAL_WORDING: &str = "{source_lang}: {source}\n{target_lang}:";

    pub fn wording_from_typed(typed: &str) -> String {
        typed.replace(TYPED_NEWLINE, "\n")
    }

    /// The user's own wording on one line, as `--prompt` takes it.
    pub fn own_wording(&self) -> Option<String> {
        (self.wording != Self::USUAL_WORDING).then(|| self.wording.replace('\n', TYPED_NEWLINE))
    }

    /// In English. A language that has none is refused before a prompt is used.
    pub fn language_names(&self) -> [String; 2] {
        self.languages.clone().map(|code| language::english_name(&code).unwrap_or(code))
    }

    pub(super) fn message(&self) -> Result<Message> {
        for code in &self.languages {
            ensure!(
                language::english_name(code).is_some(),
                "no language has the code {code}: give a code such as fi, or a name with its capital, such as Finnish"
            );
        }
        let (before, after) =
            self.wording.split_once(SOURCE).context("the prompt needs {source} where the sentence goes")?;
        ensure!(!after.contains(SOURCE), "the prompt may have {SOURCE} only once");
        let [source, target] = self.language_names();
        // Only the wording is filled in, so that braces in a source or a shot stay as they are.
        let [before, after] =
            [before, after].map(|part| part.replace(LANGUAGES[0], &source).replace(LANGUAGES[1], &target));
        let shots = self.shots.iter().map(|[source, translation]| format!("{before}{source}{after} {translation}\n\n"));
        // A user who words the prompt gives the instruction too.
        let is_instructed = self.is_chat && self.own_wording().is_none();
        Ok(Message {
            instruction: if is_instructed {
                format!("Translate from {source} to {target}.\n\n")
            } else {
                String::new()
            },
            shots: shots.collect(),
            before_source: before,
            after_source: after,
        })
    }
}
