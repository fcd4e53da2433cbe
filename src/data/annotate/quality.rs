//! How well an annotator agrees with a treebank.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Category, Level, Phrase, Sentence, TagSet, Word};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreement {
    pub gold: usize,
    pub predicted: usize,
    pub correct: usize,
}

impl Agreement {
    /// In percent. With gold tokens, that of a tag or a head is its accuracy.
    pub fn f1(self) -> f64 {
        200.0 * self.correct as f64 / (self.gold + self.predicted).max(1) as f64
    }

    fn add<T: Ord>(&mut self, mut gold: Vec<T>, predicted: Vec<T>) {
        self.gold += gold.len();
        self.predicted += predicted.len();
        gold.sort_unstable();
        for item in predicted {
            if let Ok(at) = gold.binary_search(&item) {
                gold.remove(at);
                self.correct += 1;
            }
        }
    }
}

/// A word is known by its place in the text, so that two tokenisations can be compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    start: usize,
    end: usize,
    /// Among the words of a contraction.
    part: usize,
}

fn places(sentence: &Sentence) -> Vec<Place> {
    let words = sentence.tokens().flat_map(|token| token.iter().enumerate());
    words.map(|(part, word)| Place { start: word.span.start, end: word.span.end, part }).collect()
}

/// The F1 of each measure that both sides have, as in the CoNLL 2018 task, and of labelled brackets.
pub fn scores(gold: &[Sentence], predicted: &[Sentence]) -> BTreeMap<String, f64> {
    // Its name, what a treebank must have for it, the label that must agree, and whether the head must too.
    type Measure = (&'static str, fn(&Word) -> &str, fn(&Word) -> &str, bool);
    let measures: [Measure; 6] = [
        ("words", |word| &word.form, |_| "", false),
        ("upos", |word| &word.upos, |word| &word.upos, false),
        ("xpos", |word| &word.xpos, |word| &word.xpos, false),
        ("feats", |word| &word.upos, |word| &word.feats, false),
        ("uas", |word| &word.relation, |_| "", true),
        ("las", |word| &word.relation, Word::base_relation, true),
    ];
    let mut sums = BTreeMap::<_, Agreement>::new();
    for (gold, predicted) in gold.iter().zip(predicted) {
        let sides = [gold, predicted].map(|sentence| (sentence, places(sentence)));
        for (name, needed, label, has_head) in measures {
            if sides.iter().all(|(sentence, _)| sentence.words.iter().any(|word| !needed(word).is_empty())) {
                let [gold, predicted] = sides.each_ref().map(|(sentence, places)| {
                    let head = |word: &Word| word.head.filter(|_| has_head).map(|head| places[head]);
                    sentence.words.iter().zip(places).map(|(word, place)| (place, label(word), head(word))).collect()
                });
                sums.entry(name).or_default().add(gold, predicted);
            }
        }
        let brackets = sides.each_ref().map(|(sentence, places)| {
            let span = |phrase: &Phrase| (places[phrase.start].start, places[phrase.end - 1].end);
            Some(sentence.tree.as_ref()?.0.iter().map(|phrase| (span(phrase), &phrase.label)).collect())
        });
        if let [Some(gold), Some(predicted)] = brackets {
            sums.entry("brackets").or_default().add(gold, predicted);
        }
    }
    sums.into_iter().map(|(name, sum)| (name.to_owned(), sum.f1())).collect()
}

/// For sentences of the same words. A relation is right only with its head.
pub fn by_category(gold: &[Sentence], predicted: &[Sentence], tags: TagSet) -> BTreeMap<Category, Agreement> {
    let mut sums = BTreeMap::<_, Agreement>::new();
    for (gold, predicted) in gold.iter().zip(predicted) {
        let mut members = HashMap::<_, [Vec<_>; 2]>::new();
        for (side, sentence) in [gold, predicted].into_iter().enumerate() {
            tags.categorise(sentence, |word, level, name| {
                let head = sentence.words[word].head.filter(|_| level == Level::Dependency);
                members.entry(Category::new(level, name)).or_default()[side].push((word, head));
            });
        }
        let is_given = [true, gold.has_dependencies(), gold.tree.is_some()];
        members.retain(|category, _| is_given[category.level as usize]);
        for (category, [gold, predicted]) in members {
            sums.entry(category).or_default().add(gold, predicted);
        }
    }
    sums.retain(|_, sum| sum.gold > 0);
    sums
}
