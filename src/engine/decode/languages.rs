//! The languages of a model that translates between many.

use anyhow::{Context, Result};

use super::Translator;
use crate::common::language::{self, Languages};
use crate::engine::checkpoint::PrefixTask;
use crate::engine::text::Framing;

impl Translator {
    /// Those to choose from, if the model takes a tag for each side.
    pub fn language_choices(&self) -> &[String] {
        match self.tokenizer.framing {
            Framing::TagFirst | Framing::TagLast => &self.tokenizer.language_tags,
            Framing::TypedTag | Framing::End => &[],
        }
    }

    /// `code` is a tag itself, or any code of its language.
    pub fn tag_for(&self, code: &str) -> Result<&String> {
        let tags: Vec<_> = self.tokenizer.language_tags.iter().map(String::as_str).collect();
        let found = language::closest(code, &tags).map(|place| &self.tokenizer.language_tags[place]);
        let offered = || tags.iter().map(|tag| language::bare(tag)).collect::<Vec<_>>().join(", ");
        found.with_context(|| format!("this model has no language {code}; it has {}", offered()))
    }

    /// What is not stated stays as it was. At first that is as the model's files say, or else English and one other.
    pub(super) fn with_languages(mut self, stated: &Languages) -> Result<Self> {
        let Some(any) = self.language_choices().first().cloned() else { return Ok(self) };
        let [old_source, old_target] = self.tags.take().map_or([None, None], |tags| tags.map(Some));
        let choose = |code: Option<String>, usual: &str| match code {
            Some(code) => self.tag_for(&code).cloned(),
            None => Ok(self.tag_for(usual).unwrap_or(&any).clone()),
        };
        let source = choose(stated.source.clone().or(old_source), "en")?;
        let usual_target = if language::from_code(&source) == Some("en") { "de" } else { "en" };
        let target = choose(stated.target.clone().or(old_target), usual_target)?;
        let id = self.tokenizer.target_id(&target).with_context(|| format!("its vocabulary lacks {target}"))?;
        match self.tokenizer.framing {
            Framing::TagLast => self.network.start_token = id,
            _ => self.network.forced_first_token = Some(id),
        }
        Ok(Self { tags: Some([source, target]), ..self })
    }

    /// From the tags or the task prefix if they name them, else from the model's files.
    pub fn languages(&self, prefix: &str) -> Languages {
        match self.tags.clone() {
            Some([source, target]) => Languages { source: Some(source), target: Some(target) },
            None => PrefixTask::from_prefix(prefix).languages.or(self.own_languages.clone()),
        }
    }
}
