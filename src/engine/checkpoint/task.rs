//! The tasks of a model that is told what to do by the start of its input.

use serde_json::{Map, Value};

use crate::common::language::{self, Languages};

/// Something that a multi-task model does when its input starts with `prefix`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrefixTask {
    pub prefix: String,
    pub languages: Languages,
}

/// The tasks that a config lists, with the translations first.
pub(super) fn tasks(config: &Value) -> Vec<PrefixTask> {
    let listed = config["task_specific_params"].as_object().into_iter().flat_map(Map::values);
    let mut tasks: Vec<_> = listed.filter_map(|task| task["prefix"].as_str()).map(PrefixTask::from_prefix).collect();
    tasks.sort_by_key(|task| task.languages.target.is_none());
    tasks
}

impl PrefixTask {
    /// Reads the languages from a prefix such as `translate English to German: `, `>>fra<< ` or `<2de> `.
    pub fn from_prefix(prefix: &str) -> Self {
        let languages = if is_tag(prefix) {
            Languages { source: None, target: Some(language::bare(prefix).to_owned()) }
        } else {
            named_languages(prefix)
        };
        Self { prefix: prefix.to_owned(), languages }
    }

    /// One task for each target's tag. A model with a single tag needs none.
    pub fn of_tags(tags: &[String]) -> Vec<Self> {
        // MADLAD also has tags for scripts and regions, and its `<2CA>` is Canada, not Catalan.
        let is_language =
            |tag: &&String| tag.strip_prefix("<2").is_none_or(|rest| rest.starts_with(char::is_lowercase));
        let mut languages: Vec<_> = tags.iter().filter(is_language).collect();
        if languages.len() < 2 {
            return Vec::new();
        }
        languages.sort();
        languages.into_iter().map(|tag| Self::from_prefix(&format!("{tag} "))).collect()
    }

    /// Whether its prefix is a target's tag, and no sentence.
    pub fn is_tag(&self) -> bool {
        is_tag(&self.prefix)
    }

    /// For a menu or a message.
    pub fn name(&self) -> String {
        if self.is_tag() { language::described(&self.prefix) } else { self.prefix.trim().to_owned() }
    }
}

fn is_tag(prefix: &str) -> bool {
    [">>", "<2", "__"].iter().any(|start| prefix.starts_with(start))
}

/// A language that is named alone is the target.
fn named_languages(prefix: &str) -> Languages {
    let words = prefix.split(|c: char| !c.is_alphabetic());
    let mut codes = words.filter_map(language::from_name).map(str::to_owned);
    let first = codes.next();
    match codes.next() {
        Some(second) => Languages { source: first, target: Some(second) },
        None => Languages { source: None, target: first },
    }
}
