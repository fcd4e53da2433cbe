//! Constituency trees, and their bracketed form.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::{Sentence, Word};

pub const ROOT: &str = "ROOT";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phrase {
    pub start: usize,
    pub end: usize,
    pub label: String,
}

impl Phrase {
    pub fn words(&self) -> Range<usize> {
        self.start..self.end
    }
}

/// The phrases between the root and the tags, each before those inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(pub Vec<Phrase>);

/// The phrase that each phrase, and each word, hangs from. `None` is the root.
pub struct Parents {
    pub of_phrases: Vec<Option<usize>>,
    pub of_words: Vec<Option<usize>>,
}

impl Tree {
    pub fn parents(&self, words: usize) -> Parents {
        let mut parents = Parents { of_phrases: Vec::new(), of_words: Vec::new() };
        let mut open = Vec::<usize>::new();
        for word in 0..words {
            while open.pop_if(|phrase| self.0[*phrase].end <= word).is_some() {}
            while self.0.get(parents.of_phrases.len()).is_some_and(|phrase| phrase.start == word) {
                parents.of_phrases.push(open.last().copied());
                open.push(parents.of_phrases.len() - 1);
            }
            parents.of_words.push(open.last().copied());
        }
        parents
    }

    pub fn bracketed(&self, words: &[Word]) -> String {
        let escaped = |text: &str| text.replace('(', "-LRB-").replace(')', "-RRB-").replace(char::is_whitespace, "_");
        let mut text = format!("({ROOT}");
        let mut phrases = self.0.iter().peekable();
        let mut ends = Vec::new();
        for (index, word) in words.iter().enumerate() {
            while let Some(phrase) = phrases.next_if(|phrase| phrase.start == index) {
                text += &format!(" ({}", phrase.label);
                ends.push(phrase.end);
            }
            let tag = if word.xpos.is_empty() { "X" } else { &word.xpos };
            text += &format!(" ({} {})", escaped(tag), escaped(&word.form));
            while ends.pop_if(|end| *end == index + 1).is_some() {
                text.push(')');
            }
        }
        text + ")"
    }
}

impl Sentence {
    /// Each word's grandparent, parent and tag, as `NP-PP-IN`. There are none without a tree.
    pub fn paths(&self) -> Vec<Option<String>> {
        let Some(tree) = &self.tree else { return Vec::new() };
        let parents = tree.parents(self.words.len());
        let path = |(word, parent): (&Word, Option<usize>)| {
            let above = parents.of_phrases[parent?].map_or(ROOT, |phrase| &tree.0[phrase].label);
            Some([above, &tree.0[parent?].label, &word.xpos].join("-"))
        };
        self.words.iter().zip(parents.of_words.iter().copied()).map(path).collect()
    }
}

/// Trees in Penn's brackets, on one line each or on many. Traces and function tags are dropped.
pub fn read_trees(text: &str) -> Result<Vec<Sentence>> {
    let spaced = text.replace('(', " ( ").replace(')', " ) ");
    let mut parts = spaced.split_whitespace().peekable();
    let mut sentences = Vec::new();
    // Of the tree being read: a phrase for each bracket, the numbers of those still open, and each word with its tag.
    let mut phrases = Vec::<Phrase>::new();
    let mut open = Vec::new();
    let mut leaves = Vec::new();
    while let Some(part) = parts.next() {
        let broken = || format!("the brackets of tree {} do not match", sentences.len() + 1);
        if part == "(" {
            let mut text = || parts.next_if(|part| !["(", ")"].contains(part));
            let label = text().unwrap_or(ROOT);
            let form: Vec<_> = std::iter::from_fn(text).collect();
            open.push(phrases.len());
            let is_phrase = form.is_empty() && ![ROOT, "TOP"].contains(&label);
            let kept = label.split(['-', '=']).next().filter(|_| is_phrase).unwrap_or_default();
            phrases.push(Phrase { start: leaves.len(), end: 0, label: kept.to_owned() });
            if !form.is_empty() && label != "-NONE-" {
                leaves.push((form.join("_").replace("-LRB-", "(").replace("-RRB-", ")"), label));
            }
        } else {
            ensure!(part == ")", broken());
            phrases[open.pop().with_context(broken)?].end = leaves.len();
        }
        if open.is_empty() {
            phrases.retain(|phrase| !phrase.label.is_empty() && phrase.start < phrase.end);
            let (forms, tags): (Vec<_>, Vec<_>) = leaves.drain(..).unzip();
            let mut sentence = Sentence::pretokenized(&forms.join(" "));
            for (word, tag) in sentence.words.iter_mut().zip(tags) {
                word.xpos = tag.to_owned();
            }
            sentences.push(Sentence { tree: Some(Tree(std::mem::take(&mut phrases))), ..sentence });
        }
    }
    ensure!(open.is_empty(), "the brackets of tree {} are not closed", sentences.len() + 1);
    Ok(sentences)
}

/// One tree, which must have as many words as its sentence.
pub(super) fn read_tree(text: &str, words: usize) -> Result<Tree> {
    let sentence = read_trees(text)?.pop().unwrap_or_default();
    ensure!(sentence.words.len() == words, "its tree has {} words, and the sentence has {words}", sentence.words.len());
    Ok(sentence.tree.unwrap_or_default())
}
