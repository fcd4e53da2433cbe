//! The labelled words that probes learn from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde::Serialize;

use crate::analysis::run_context::shuffled;
use crate::common::files::hash_of;
use crate::common::wording::{counted, grouped};

pub const FEWEST_EXAMPLES: usize = 200;
/// Every layer's state of every token is kept, so more words than this are sampled.
pub const MOST_WORDS: usize = 25_000;
const SPLIT_SEED: u64 = 2020;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Train,
    Dev,
    Test,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub sentence: usize,
    pub span: Range<usize>,
    /// For word sense, a translation that is right or wrong.
    pub candidate: Option<String>,
    pub label: usize,
    pub split: Split,
}

pub struct Task {
    pub name: String,
    /// The most frequent first.
    pub labels: Vec<String>,
    pub examples: Vec<Example>,
    /// Of everything that decides a probe's result.
    pub hash: String,
}

#[derive(Default)]
pub struct ProbeData {
    /// For captions.
    pub name: String,
    /// Each once.
    pub sentences: Vec<String>,
    pub tasks: Vec<Task>,
    /// The tasks that were left out, each with the reason.
    pub left_out: Vec<(String, String)>,
    splits: Vec<Split>,
    numbers: HashMap<String, usize>,
}

impl ProbeData {
    /// Splits the distinct `texts` 8:1:1, whatever their order.
    pub(super) fn new<'a>(name: String, texts: impl Iterator<Item = &'a str>) -> Self {
        let sentences = shuffled(texts.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect(), SPLIT_SEED);
        let splits = (0..sentences.len())
            .map(|number| [Split::Test, Split::Dev].get(number % 10).copied().unwrap_or(Split::Train))
            .collect();
        Self { name, numbers: sentences.iter().cloned().zip(0..).collect(), sentences, splits, ..Self::default() }
    }

    /// With no label yet. `text` must be one of its sentences.
    pub(super) fn example(&self, text: &str, span: Range<usize>) -> Example {
        let sentence = self.numbers[text];
        Example { sentence, span, candidate: None, label: 0, split: self.splits[sentence] }
    }

    pub(super) fn add_task(&mut self, name: &str, labelled: Vec<(Example, String)>) {
        let mut counts = BTreeMap::<_, usize>::new();
        labelled.iter().for_each(|(_, label)| *counts.entry(label.clone()).or_default() += 1);
        let mut labels: Vec<_> = counts.keys().cloned().collect();
        labels.sort_by_key(|label| std::cmp::Reverse(counts[label]));
        let lacks = |split| labelled.iter().all(|(example, _)| example.split != split);
        let reason = match labelled.len() {
            count @ ..FEWEST_EXAMPLES => {
                format!("it has {}, and a probe needs {}", counted(count, "example"), grouped(FEWEST_EXAMPLES))
            }
            _ if labels.len() < 2 => "all its examples have one label".to_owned(),
            _ if [Split::Train, Split::Dev, Split::Test].into_iter().any(lacks) => {
                "its examples are in too few sentences to split".to_owned()
            }
            _ => {
                let number = |(example, label): (Example, String)| Example {
                    label: labels.iter().position(|known| *known == label).unwrap_or(0),
                    ..example
                };
                let examples: Vec<_> = labelled.into_iter().map(number).collect();
                let hash = hash_of(serde_json::json!([self.sentences, labels, examples]).to_string());
                return self.tasks.push(Task { name: name.to_owned(), labels, examples, hash });
            }
        };
        self.left_out.push((name.to_owned(), reason));
    }

    /// Takes in the tasks of another source, with their own splits.
    pub fn join(&mut self, mut other: Self) {
        other
            .tasks
            .iter_mut()
            .flat_map(|task| &mut task.examples)
            .for_each(|example| example.sentence += self.sentences.len());
        self.name = if self.name.is_empty() { other.name } else { format!("{} and {}", self.name, other.name) };
        self.sentences.extend(other.sentences);
        self.tasks.extend(other.tasks);
        self.left_out.extend(other.left_out);
    }

    pub fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name == name)
    }

    pub fn word(&self, example: &Example) -> &str {
        &self.sentences[example.sentence][example.span.clone()]
    }
}
