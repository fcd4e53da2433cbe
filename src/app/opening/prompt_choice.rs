//! What the user has chosen for a language model's prompt, apart from its languages.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::common::language::{self, Languages};
use crate::data::corpus::CorpusSource;
use crate::engine::decode::{Prompt, Setup};

/// A whole corpus that was named by mistake is not read to its end.
const MOST_SHOTS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PromptChoice {
    /// Without one, the usual wording.
    pub wording: Option<String>,
    /// Without any, they are read from the file if there is one.
    pub shots: Vec<[String; 2]>,
    pub shots_file: Option<PathBuf>,
    pub is_chat: bool,
}

impl PromptChoice {
    pub fn repeating(prompt: &Prompt, shots_file: Option<PathBuf>) -> Self {
        let Prompt { wording, shots, is_chat, .. } = prompt.clone();
        Self { wording: Some(wording), shots, shots_file, is_chat }
    }

    /// The first of its flags that is in use.
    pub fn flag(&self) -> Option<&'static str> {
        let flags =
            [("--prompt", self.wording.is_some()), ("--shots", self.shots_file.is_some()), ("--chat", self.is_chat)];
        flags.into_iter().find_map(|(flag, is_used)| is_used.then_some(flag))
    }

    /// A side that `languages` leaves open is English, or German where the other is English.
    pub fn applied_to(&self, setup: &Setup, languages: &Languages) -> Result<Setup> {
        let is_english = |code: &str| language::is_same_language(code, "en");
        let usual_source = if languages.target.as_deref().is_none_or(is_english) { "de" } else { "en" };
        let source = languages.source.as_deref().unwrap_or(usual_source);
        let target = languages.target.as_deref().unwrap_or(if is_english(source) { "de" } else { "en" });
        let languages = [source, target].map(str::to_owned);
        let shots = match &self.shots_file {
            Some(file) if self.shots.is_empty() => read_shots(file, &languages)?,
            _ => self.shots.clone(),
        };
        let wording = self.wording.as_deref().unwrap_or(Prompt::USUAL_WORDING).to_owned();
        let prompted = setup.with_prompt(Prompt { languages, wording, shots, is_chat: self.is_chat })?;
        Ok(Setup { shots_file: self.shots_file.clone(), ..prompted })
    }
}

/// The same model, told of other languages. A file of shots is read again, since they choose its columns.
pub(in crate::app) fn with_languages(setup: &Setup, languages: Languages) -> Result<Setup> {
    let Some(prompt) = setup.prompt() else { return setup.with_tags(&languages) };
    let mut choice = PromptChoice::repeating(prompt, setup.shots_file.clone());
    if choice.shots_file.as_deref().is_some_and(Path::is_file) {
        choice.shots.clear();
    }
    choice.applied_to(setup, &languages.or(setup.languages()))
}

/// Each source of the file, with its first reference.
fn read_shots(file: &Path, [source, target]: &[String; 2]) -> Result<Vec<[String; 2]>> {
    let languages = Languages { source: Some(source.clone()), target: Some(target.clone()) };
    let start = CorpusSource { file: Some(file.to_owned()), limit: Some(MOST_SHOTS + 1), ..CorpusSource::default() };
    let corpus = start.load(&languages).context("the shots cannot be read")?;
    ensure!(
        corpus.pairs.len() <= MOST_SHOTS,
        "{} has more than {MOST_SHOTS} rows, which is too many shots",
        corpus.name
    );
    let mut shots = Vec::new();
    for (row, pair) in corpus.pairs.iter().enumerate().filter(|(_, pair)| !pair.source.is_empty()) {
        let reference = pair.references.first();
        let reference =
            reference.with_context(|| format!("a shot needs a translation, and {} has none", corpus.row_name(row)))?;
        shots.push([pair.source.clone(), reference.clone()]);
    }
    Ok(shots)
}
