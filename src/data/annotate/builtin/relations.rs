//! Names the arcs of a finished dependency tree, from its leaves up.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::classifier::{Classifier, Example};
use super::token::{GoldTree, Token, bucket};
use super::weights::{features, hash, mix};
use crate::data::annotate::Word;

/// A tree with the look-ups that features need.
pub struct Arcs<'a> {
    words: &'a [Word],
    /// In the order of the sentence.
    dependents: Vec<Vec<usize>>,
    /// Every word after its head. Words on a cycle are missing.
    pub top_down: Vec<usize>,
}

impl<'a> Arcs<'a> {
    pub fn new(words: &'a [Word]) -> Self {
        let mut dependents = vec![Vec::new(); words.len()];
        let mut top_down = Vec::new();
        for (word, Word { head, .. }) in words.iter().enumerate() {
            head.map_or(&mut top_down, |head| &mut dependents[head]).push(word);
        }
        let mut done = 0;
        while let Some(&word) = top_down.get(done) {
            top_down.extend(&dependents[word]);
            done += 1;
        }
        Self { words, dependents, top_down }
    }

    /// Calls `name` with each word but the root, and takes back the hash of its relation.
    #[rustfmt::skip]
    fn walk(&self, tokens: &[Token], mut name: impl FnMut(usize, [u32; 44]) -> u64) {
        let mut relations = vec![0; tokens.len()];
        let token = |word: Option<usize>| word.and_then(|word| tokens.get(word)).copied().unwrap_or_default();
        let classes = |words: &[usize]| words.iter().take(12).fold(0, |set, &word| set | tokens[word].bit);
        for &word in self.top_down.iter().rev() {
            let Some(head) = self.words[word].head else { continue };
            let (own, siblings) = (&self.dependents[word], &self.dependents[head]);
            let place = siblings.partition_point(|&sibling| sibling < word);
            // w is the word, h its head and g the head of that.
            let (w, h, g, side) = (tokens[word], tokens[head], token(self.words[head].head), word < head);
            let (before, after) = (token(place.checked_sub(1).map(|place| siblings[place])), token(siblings.get(place + 1).copied()));
            let (earlier, later, named_next) = (classes(&siblings[..place]), classes(&siblings[place + 1..]), siblings.get(place + 1).map_or(0, |&next| relations[next]));
            let marker = own.iter().copied().find(|&own| [hash("case"), hash("mark")].contains(&relations[own]));
            let set = |words: &[usize]| words.iter().take(12).fold(0u64, |set, &word| set | 1 << (relations[word] >> 58));
            let (below, named_later) = (set(own), set(&siblings[place + 1..]));
            let (first, last, marker) = (token(own.first().copied()), token(own.last().copied()), token(marker));
            let (left, right, gap) = (token(word.checked_sub(1)), token(Some(word + 1)), mix(bucket(word.abs_diff(head)) as u64, side.into()));
            relations[word] = name(word, features![
                [side], [w.word, side], [w.form, side], [h.word, side], [h.form, side], [w.form, h.form, side], [w.class, h.class, gap], [w.word, h.word],
                [w.word, h.tag, side], [w.tag, h.word, side], [w.class, h.word, side], [w.suffix, w.class, h.class], [w.word, gap], [w.tag, h.tag, gap],
                [below, side], [below, w.tag, side], [below, w.class, h.class, side], [below, h.word], [marker.word, h.class, side], [marker.word, h.word], [marker.word, w.tag, h.tag],
                [marker.word, w.word], [first.word, w.class, h.class], [first.tag, w.tag, side], [last.tag, w.class, h.class], [first.word, last.word],
                [before.tag, w.class, h.class, side], [after.tag, w.class, h.tag, side], [before.word, w.class, side], [after.word, w.class, h.tag], [named_next, w.class, side], [named_next, w.word, side],
                [earlier, w.class, h.class, side], [later, w.class, h.tag, side], [named_later, w.class, side], [named_later, w.word], [named_later, w.class, h.word],
                [g.class, h.tag, w.tag, side], [g.word, h.class, w.class], [left.tag, w.tag, right.tag], [left.word, w.class, h.class], [right.word, w.class, side], [token(siblings.first().copied()).word, w.class, h.class], [w.word, right.word],
            ]);
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct RelationNamer(Classifier);

/// A subtype such as `nsubj:pass` shares the weights of its relation.
fn with_parts(relation: &str) -> String {
    relation.split_once(':').map_or(relation.to_owned(), |(base, _)| format!("{base}|{relation}"))
}

impl RelationNamer {
    pub fn train(trees: &[GoldTree<'_>]) -> Result<Self> {
        let mut examples = Vec::new();
        for GoldTree { tokens, words } in trees {
            Arcs::new(words).walk(tokens, |word, features| {
                examples.push(Example { features, group: 0, label: with_parts(&words[word].relation) });
                hash(&words[word].relation)
            });
        }
        Classifier::train(&examples).map(Self)
    }

    /// For words that have their heads.
    pub fn name(&self, tokens: &[Token], words: &mut [Word]) {
        let mut relations = vec!["root"; tokens.len()];
        Arcs::new(words).walk(tokens, |word, features| {
            let last_part = self.0.label(&features, 0).rsplit('|').next();
            relations[word] = last_part.filter(|name| !name.is_empty()).unwrap_or("dep");
            hash(relations[word])
        });
        for (word, relation) in words.iter_mut().zip(relations) {
            word.relation = relation.to_owned();
        }
    }
}
