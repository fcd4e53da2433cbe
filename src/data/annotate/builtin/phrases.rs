//! Builds a constituency tree over a dependency tree, by joining and labelling spans (after Cross and Huang 2016).

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::classifier::{Classifier, Example};
use super::relations::Arcs;
use super::token::{Token, bucket, tokens};
use super::weights::{features, hash, mix};
use crate::data::annotate::{Phrase, Tree, Word};

const JOIN: &str = "join";
/// A label must be that of one span in this many.
const RAREST_CHAIN: usize = 25_000;

#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    end: usize,
    /// Its word that is nearest to the root of the dependency tree.
    head: usize,
    label: u64,
    /// The labels of the two spans that it was joined from, and of the last labelled one around its head.
    parts: [u64; 2],
    core: u64,
    /// The relation by which its head last took in a neighbour.
    taken: u64,
}

struct Builder<'a> {
    words: &'a [Word],
    tokens: Vec<Token>,
    relations: Vec<u64>,
    depths: Vec<usize>,
    /// Each word's subtree, from its first word to after its last.
    extents: Vec<(usize, usize)>,
    stack: Vec<Span>,
}

impl<'a> Builder<'a> {
    fn new(words: &'a [Word]) -> Self {
        let heads: Vec<_> = words.iter().map(|word| word.head).collect();
        let (mut depths, mut extents) =
            (vec![0; words.len()], Vec::from_iter((0..words.len()).map(|word| (word, word + 1))));
        let arcs = Vec::from_iter(Arcs::new(&heads).top_down.into_iter().filter_map(|word| Some((word, heads[word]?))));
        arcs.iter().for_each(|&(word, head)| depths[word] = depths[head] + 1);
        arcs.iter().rev().for_each(|&(word, head)| {
            extents[head] = (extents[head].0.min(extents[word].0), extents[head].1.max(extents[word].1))
        });
        Self {
            words,
            tokens: tokens(words),
            relations: words.iter().map(|word| hash(&word.relation)).collect(),
            depths,
            extents,
            stack: Vec::new(),
        }
    }

    /// How `word` stands to `head`, and the word through which it hangs from it or from the nearest ancestor of both.
    fn link(&self, word: usize, head: usize) -> (u64, Token) {
        if word >= self.words.len() {
            return (0, Token::default());
        }
        let covers = |above: usize| (self.extents[above].0..self.extents[above].1).contains(&head);
        let mut below = word;
        for _ in 0..12 {
            match self.words[below].head.filter(|_| !covers(below)) {
                Some(above) if covers(above) => {
                    let kin = if above == head {
                        1
                    } else {
                        2 + u64::from(self.words[head].head == Some(above)) + 2 * u64::from(above > head)
                    };
                    return (mix(kin, self.relations[below]), self.tokens[below]);
                }
                Some(above) => below = above,
                None => {
                    return (
                        mix(7 + u64::from(self.words[head].head == Some(word)), self.relations[head]),
                        self.tokens[below],
                    );
                }
            }
        }
        (1, Token::default())
    }

    #[rustfmt::skip]
    fn features(&self) -> [u32; 56] {
        let token = |word: usize| self.tokens.get(word).copied().unwrap_or_default();
        let span = |depth: usize| self.stack.len().checked_sub(depth).map_or(Span { head: usize::MAX, ..Span::default() }, |at| self.stack[at]);
        let (top, under, third) = (span(1), span(2), span(3));
        let (a, b, first, last, p, q) = (token(top.head), token(under.head), token(top.start), token(top.end - 1), token(top.end), token(top.end + 1));
        let (before, relation) = (token(top.start.wrapping_sub(1)), self.relations[top.head]);
        let ((left, left_word), (right, right_word)) = (self.link(top.start.wrapping_sub(1), top.head), self.link(top.end, top.head));
        let (extent, above) = (self.extents[top.head], token(self.words[top.head].head.unwrap_or(usize::MAX)));
        let whole = mix(u64::from(extent.0 >= top.start), u64::from(extent.1 <= top.end));
        let ([one, other], size) = (top.parts, bucket(top.end - top.start));
        let (under_relation, under_start) = (self.relations.get(under.head).copied().unwrap_or_default(), token(under.start));
        features![
            [a.tag], [a.word], [top.label], [relation, whole], [relation, whole, a.tag], [relation, whole, a.word], [left, right], [left, a.tag], [right, a.tag], [left, right, a.class],
            [left, right, top.label], [left, right, top.taken], [left, right, top.core, top.taken], [top.taken, a.tag], [top.taken, whole, relation], [top.taken, right, a.class], [top.taken, left, a.class],
            [one, other], [one, other, whole], [one, other, right], [one, other, left], [one, other, top.label, under.label], [first.tag, last.tag, size], [first.word, a.class, whole], [first.tag, other, whole],
            [last.tag, p.tag], [last.tag, p.word], [last.word, p.tag], [before.tag, first.tag], [before.word, first.tag], [before.word, top.label, right], [before.tag, first.tag, last.tag, p.tag], [top.label, p.tag, q.tag],
            [under.label, top.label], [under.label, top.label, right], [under.label, top.label, left, right], [under.label, top.label, p.word], [third.label, under.label, top.label], [under.label, under_relation, relation, whole],
            [b.tag, a.tag, left], [b.word, top.label], [under_start.word, top.label, right], [under.parts[1], under.taken, top.label, left], [left_word.word, left, a.class], [right_word.word, right, a.class],
            [right_word.tag, right, top.label], [right, p.word, top.label], [left_word.tag, left, right_word.tag, right], [relation, above.tag, whole, a.class], [relation, above.word, whole], [a.word, left], [a.word, right],
            [size, top.start == 0, top.end == self.words.len(), whole], [top.core, one, other], [top.core, relation, whole, first.tag], [top.label, right, self.link(top.end + 1, top.head).0],
        ]
    }

    /// `joins` is asked at each choice between joining the top two spans and taking the next word, and `label` of each new span.
    fn run(&mut self, mut joins: impl FnMut(Span, [u32; 56]) -> bool, mut label: impl FnMut(Span, [u32; 56]) -> u64) {
        for _ in 1..2 * self.words.len() {
            let next = self.stack.last().map_or(0, |top| top.end);
            let span = match self.stack[..] {
                [.., under, top] if next == self.words.len() || joins(top, self.features()) => {
                    self.stack.truncate(self.stack.len() - 2);
                    let (main, other) =
                        if self.depths[under.head] < self.depths[top.head] { (under, top) } else { (top, under) };
                    let taken = mix(self.relations[other.head], u64::from(other.head < main.head));
                    Span { start: under.start, end: top.end, label: 0, parts: [under.label, top.label], taken, ..main }
                }
                _ => Span { start: next, end: next + 1, head: next, ..Span::default() },
            };
            self.stack.push(span);
            let (named, top) = (label(span, self.features()), self.stack.len() - 1);
            self.stack[top] = match named {
                // A span that is no phrase is known by how it starts.
                0 if span.end - span.start > 1 => {
                    Span { label: mix(1, mix(span.core, self.tokens[span.start].class)), ..span }
                }
                0 => Span { label: self.tokens[span.start].tag, ..span },
                _ => Span { label: named, core: named, ..span },
            };
        }
    }
}

fn label_hash(chain: &str) -> u64 {
    if chain.is_empty() { 0 } else { hash(chain) }
}

#[derive(Serialize, Deserialize)]
pub struct PhraseBuilder {
    joins: Classifier,
    /// A label is a chain of phrases over the same words, such as `S VP`, or empty.
    labels: Classifier,
}

impl PhraseBuilder {
    pub fn train<'a>(trees: impl Iterator<Item = (&'a [Word], &'a Tree)>) -> Result<Self> {
        let (mut joins, mut labels) = (Vec::new(), Vec::new());
        for (words, Tree(phrases)) in trees {
            let is_over = |phrase: &Phrase, span: Span| phrase.words() == (span.start..span.end);
            let join = |top: Span, features| {
                let around = phrases
                    .iter()
                    .rfind(|phrase| phrase.start <= top.start && phrase.end >= top.end && !is_over(phrase, top));
                let is_joined = around.map_or(0, |phrase| phrase.start) < top.start;
                joins.push(Example { features, group: 0, label: if is_joined { JOIN } else { "" }.to_owned() });
                is_joined
            };
            Builder::new(words).run(join, |span, features| {
                let chain = phrases
                    .iter()
                    .filter(|phrase| is_over(phrase, span))
                    .map(|phrase| &*phrase.label)
                    .collect::<Vec<_>>()
                    .join(" ");
                let named = label_hash(&chain);
                labels.push(Example { features, group: Self::group(span, words), label: chain });
                named
            });
        }
        // Rare chains would only slow every choice down.
        let mut counts = HashMap::<_, usize>::new();
        labels.iter().for_each(|example| *counts.entry(example.label.clone()).or_default() += 1);
        let fewest = labels.len() / RAREST_CHAIN;
        labels.retain(|example| counts[&example.label] > fewest);
        let (joins, labels) = rayon::join(|| Classifier::train(&joins), || Classifier::train(&labels));
        Ok(Self { joins: joins?, labels: labels? })
    }

    fn group(span: Span, words: &[Word]) -> u64 {
        if span.end - span.start == words.len() { 2 } else { u64::from(span.end - span.start > 1) }
    }

    pub fn tree(&self, words: &[Word]) -> Tree {
        let mut phrases = Vec::new();
        Builder::new(words).run(
            |_, features| self.joins.label(&features, 0) == JOIN,
            |span, features| {
                let chain = self.labels.label(&features, Self::group(span, words));
                phrases.extend(chain.split_whitespace().map(|label| Phrase {
                    start: span.start,
                    end: span.end,
                    label: label.to_owned(),
                }));
                label_hash(chain)
            },
        );
        phrases.sort_by_key(|phrase| (phrase.start, std::cmp::Reverse(phrase.end)));
        Tree(phrases)
    }

    pub fn is_whole(&self) -> bool {
        self.joins.is_whole() && self.labels.is_whole()
    }
}
