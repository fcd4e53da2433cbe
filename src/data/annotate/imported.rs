//! Annotations that another tool wrote as CoNLL-U, found by their text.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Sentence, Treebank};
use crate::common::wording::{counted, shortened};

pub struct Imported(HashMap<String, Vec<Sentence>>);

/// Tools differ in where they put spaces.
fn key(text: &str) -> String {
    text.split_whitespace().collect()
}

impl Imported {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut sentences = HashMap::<_, Vec<_>>::new();
        for path in paths {
            for sentence in Treebank::read(path)?.sentences {
                sentences.entry(key(&sentence.text)).or_default().push(sentence);
            }
        }
        Ok(Self(sentences))
    }

    pub fn sentences(&self) -> impl Iterator<Item = &Sentence> + Clone {
        self.0.values().flatten()
    }

    /// No text may be blank.
    pub fn annotate(&self, texts: &[&str]) -> Result<Vec<Sentence>> {
        let found: Vec<_> = texts.iter().map(|text| self.find(text)).collect();
        if let Some(first) = found.iter().position(Option::is_none) {
            let missing = counted(found.iter().filter(|found| found.is_none()).count(), "sentence");
            let advice = "export the texts, annotate them, and add that file";
            bail!("the CoNLL-U files lack at least {missing}, such as \"{}\": {advice}", shortened(texts[first], 60));
        }
        Ok(found.into_iter().flatten().collect())
    }

    /// The other tool may have cut the text into several sentences.
    fn find(&self, text: &str) -> Option<Sentence> {
        let key = key(text);
        let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
        // Of `every day` and `everyday`, the one that is spaced as the text is, or else whose words are in it.
        let fit = |sentence: &&Sentence| {
            let is_cut_alike = sentence.words.iter().all(|word| spaced.contains(&sentence.text[word.span.clone()]));
            (spaced.contains(&sentence.text), is_cut_alike, std::cmp::Reverse(sentence.words.len()))
        };
        let best = |key: &str| self.0.get(key)?.iter().max_by_key(fit);
        // Places in the key, each with the sentences that spell it that far.
        let mut reached = vec![(0, Vec::new())];
        let mut tried = std::collections::HashSet::new();
        while let Some((start, parts)) = reached.pop() {
            if let Some(rest) = best(&key[start..]) {
                return Some(Sentence::joined(text, &[&parts[..], &[rest]].concat()));
            }
            let part = |end| Some((end, [&parts[..], &[best(key.get(start..end)?)?]].concat()));
            reached.extend((start + 1..key.len()).filter_map(part).filter(|(end, _)| tried.insert(*end)));
        }
        None
    }
}
