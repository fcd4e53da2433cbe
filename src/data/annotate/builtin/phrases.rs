//! Builds a constituency tree over a dependency tree, by joining and labelling spans (after Cross and Huang 2016).

use std::collections::HashMap;
use std::ops::Range;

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
    /// The words of each word's subtree.
    extents: Vec<Range<usize>>,
    stack: Vec<Span>,
}

impl<'a> Builder<'a> {
    fn new(words: &'a [Word]) -> Self {
        let top_down = Arcs::new(words).top_down;
        let arcs = top_down.iter().filter_map(|&word| Some((word, words[word].head?)));
        let mut depths = vec![0; words.len()];
        for (word, head) in arcs.clone() {
            depths[word] = depths[head] + 1;
        }
        let mut extents: Vec<_> = (0..words.len()).map(|word| word..word + 1).collect();
        for (word, head) in arcs.rev() {
            extents[head] = extents[head].start.min(extents[word].start)..extents[head].end.max(extents[word].end);
        }
        let relations = words.iter().map(|word| hash(&word.relation)).collect();
        Self { words, tokens: tokens(words), relations, depths, extents, stack: Vec::new() }
    }

    /// How `word` stands to `head`, and the word through which it hangs from it or from the nearest ancestor of both.
    fn link(&self, word: usize, head: usize) -> (u64, Token) {
        if word >= self.words.len() {
            return (0, Token::default());
        }
        let covers = |above: usize| self.extents[above].contains(&head);
        let is_above_head = |other: usize| u64::from(self.words[head].head == Some(other));
        let mut below = word;
        for _ in 0..12 {
            let Some(above) = self.words[below].head.filter(|_| !covers(below)) else {
                return (mix(7 + is_above_head(word), self.relations[head]), self.tokens[below]);
            };
            if covers(above) {
                let kin = if above == head { 1 } else { 2 + is_above_head(above) + 2 * u64::from(above > head) };
                return (mix(kin, self.relations[below]), self.tokens[below]);
            }
            below = above;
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
        let (extent, above) = (&self.extents[top.head], token(self.words[top.head].head.unwrap_or(usize::MAX)));
        let whole = mix(u64::from(extent.start >= top.start), u64::from(extent.end <= top.end));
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
            let top = self.stack.len() - 1;
            self.stack[top] = match label(span, self.features()) {
                // A span that is no phrase is known by how it starts.
                0 if span.end - span.start > 1 => {
                    Span { label: mix(1, mix(span.core, self.tokens[span.start].class)), ..span }
                }
                0 => Span { label: self.tokens[span.start].tag, ..span },
                named => Span { label: named, core: named, ..span },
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
    pub fn train(trees: &[(Vec<Word>, &Tree)]) -> Result<Self> {
        let mut joins = Vec::new();
        let mut labels = Vec::new();
        for (words, Tree(phrases)) in trees {
            let is_over = |phrase: &Phrase, span: Span| phrase.words() == (span.start..span.end);
            let join = |top: Span, features| {
                let covers = |phrase: &Phrase| phrase.start <= top.start && phrase.end >= top.end;
                let around = phrases.iter().rfind(|phrase| covers(phrase) && !is_over(phrase, top));
                let is_joined = around.map_or(0, |phrase| phrase.start) < top.start;
                joins.push(Example { features, group: 0, label: if is_joined { JOIN } else { "" }.to_owned() });
                is_joined
            };
            Builder::new(words).run(join, |span, features| {
                let over = phrases.iter().filter(|phrase| is_over(phrase, span));
                let chain = over.map(|phrase| &*phrase.label).collect::<Vec<_>>().join(" ");
                let named = label_hash(&chain);
                labels.push(Example { features, group: Self::group(span, words), label: chain });
                named
            });
        }
        // Rare chains would only slow every choice down.
        let mut counts = HashMap::<_, usize>::new();
        for example in &labels {
            *counts.entry(example.label.clone()).or_default() += 1;
        }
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
        let joins = |_, features: [u32; 56]| self.joins.label(&features, 0) == JOIN;
        Builder::new(words).run(joins, |span, features| {
            let chain = self.labels.label(&features, Self::group(span, words));
            let phrase = |label: &str| Phrase { start: span.start, end: span.end, label: label.to_owned() };
            phrases.extend(chain.split_whitespace().map(phrase));
            label_hash(chain)
        });
        phrases.sort_by_key(|phrase| (phrase.start, std::cmp::Reverse(phrase.end)));
        Tree(phrases)
    }
}
