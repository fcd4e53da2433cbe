//! The tasks of a model that is told what to do by the start of its input.

use serde_json::{Map, Value};

use crate::language::{self, Languages};

/// Something that a multi-task model does when its input starts with `prefix`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub prefix: String,
    pub languages: Languages,
}

pub(super) fn tasks(config: &Value) -> Vec<Task> {
    let listed = config["task_specific_params"].as_object().into_iter().flat_map(Map::values);
    let mut tasks: Vec<_> = listed.filter_map(|task| task["prefix"].as_str()).map(Task::from_prefix).collect();
    tasks.sort_by_key(|task| task.languages.target.is_none());
    tasks
}

impl Task {
    /// Reads the languages from a prefix such as `translate English to German: ` or `>>fra<< `.
    pub fn from_prefix(prefix: &str) -> Self {
        if prefix.starts_with(">>") {
            return Self {
                prefix: prefix.to_owned(),
                languages: Languages { source: None, target: Some(language::bare(prefix).to_owned()) },
            };
        }
        let mut codes = prefix.split(|c: char| !c.is_alphabetic()).filter_map(language::from_name).map(str::to_owned);
        let (first, second) = (codes.next(), codes.next());
        let languages = if second.is_some() {
            Languages { source: first, target: second }
        } else {
            Languages { source: None, target: first }
        };
        Self { prefix: prefix.to_owned(), languages }
    }
}
