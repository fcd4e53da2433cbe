//! The labelled words that probes learn from, split by sentence so that none is both trained and tested on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde::Serialize;

use crate::analysis::run_context::shuffled;
use crate::common::files::hash_of;
use crate::common::wording::{counted, grouped};

const FEWEST_EXAMPLES: usize = 200;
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

pub struct ProbeTask {
    pub name: String,
    /// The most frequent first.
    pub labels: Vec<String>,
    pub examples: Vec<Example>,
    /// Of everything that decides a probe's result.
    pub hash: String,
}

pub struct LeftOut {
    pub task: String,
    pub reason: String,
}

#[derive(Default)]
pub struct ProbeData {
    /// For captions.
    pub name: String,
    /// Each once.
    pub sentences: Vec<String>,
    pub tasks: Vec<ProbeTask>,
    pub left_out: Vec<LeftOut>,
    place_by_text: HashMap<String, usize>,
}

impl ProbeData {
    /// The distinct `texts` get the same places, and so the same splits, whatever their order.
    pub(super) fn new<'a>(name: String, texts: impl Iterator<Item = &'a str>) -> Self {
        let distinct: BTreeSet<_> = texts.map(str::to_owned).collect();
        let sentences = shuffled(Vec::from_iter(distinct), SPLIT_SEED);
        Self { name, place_by_text: sentences.iter().cloned().zip(0..).collect(), sentences, ..Self::default() }
    }

    /// With no label yet. `text` must be one of its sentences, which are split 8:1:1.
    pub(super) fn example(&self, text: &str, span: Range<usize>) -> Example {
        let sentence = self.place_by_text[text];
        let split = [Split::Test, Split::Dev].get(sentence % 10).copied().unwrap_or(Split::Train);
        Example { sentence, span, candidate: None, label: 0, split }
    }

    /// Or notes why no probe could learn it.
    pub(super) fn add_task(&mut self, name: &str, labelled: impl Iterator<Item = (Example, String)>) {
        let (mut examples, given): (Vec<_>, Vec<_>) = labelled.unzip();
        let mut counts = BTreeMap::<_, usize>::new();
        for label in &given {
            *counts.entry(label.clone()).or_default() += 1;
        }
        let mut labels: Vec<_> = counts.keys().cloned().collect();
        labels.sort_by_key(|label| std::cmp::Reverse(counts[label]));
        for (example, label) in examples.iter_mut().zip(&given) {
            example.label = labels.iter().position(|known| known == label).unwrap_or(0);
        }
        let lacks = |split| examples.iter().all(|example| example.split != split);
        let reason = if examples.len() < FEWEST_EXAMPLES {
            format!("it has {}, and a probe needs {}", counted(examples.len(), "example"), grouped(FEWEST_EXAMPLES))
        } else if labels.len() < 2 {
            "all its examples have one label".to_owned()
        } else if lacks(Split::Train) || lacks(Split::Dev) || lacks(Split::Test) {
            "its examples are in too few sentences to split".to_owned()
        } else {
            let hash = hash_of(serde_json::json!([self.sentences, labels, examples]).to_string());
            return self.tasks.push(ProbeTask { name: name.to_owned(), labels, examples, hash });
        };
        self.left_out.push(LeftOut { task: name.to_owned(), reason });
    }

    /// Takes in the tasks of another source, with their own splits.
    pub(super) fn join(&mut self, mut other: Self) {
        for example in other.tasks.iter_mut().flat_map(|task| &mut task.examples) {
            example.sentence += self.sentences.len();
        }
        self.name = if self.name.is_empty() { other.name } else { format!("{} and {}", self.name, other.name) };
        self.sentences.extend(other.sentences);
        self.tasks.extend(other.tasks);
        self.left_out.extend(other.left_out);
    }

    pub fn task(&self, name: &str) -> Option<&ProbeTask> {
        self.tasks.iter().find(|task| task.name == name)
    }

    pub fn word(&self, example: &Example) -> &str {
        &self.sentences[example.sentence][example.span.clone()]
    }
}
