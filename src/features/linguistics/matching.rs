//! One output against its reference.

use std::ops::{AddAssign, Range};

use xxhash_rust::xxh3::xxh3_64;

use crate::data::annotate::{Level, Sentence, TagSet, folded};

/// Of one category.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// In the references, and how many of those the outputs have.
    pub total: usize,
    pub correct: usize,
    /// As the paper counts relations and paths: every one in an output that its reference has at all.
    pub unclipped: usize,
    /// In the outputs, and how many of those the references have.
    pub produced: usize,
    pub precise: usize,
}

impl Count {
    /// In percent, as are the next two. NaN where there is nothing to count.
    pub fn accuracy(self) -> f64 {
        100.0 * self.correct as f64 / self.total as f64
    }

    pub fn unclipped_accuracy(self) -> f64 {
        100.0 * self.unclipped as f64 / self.total as f64
    }

    pub fn precision(self) -> f64 {
        100.0 * self.precise as f64 / self.produced as f64
    }
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.correct += other.correct;
        self.unclipped += other.unclipped;
        self.produced += other.produced;
        self.precise += other.precise;
    }
}

/// A word's membership of a category.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    category: u32,
    /// The word's hash and, for a relation, its head's.
    key: u64,
    word: u32,
    level: Level,
}

impl Item {
    fn identity(&self) -> (u32, u64) {
        (self.category, self.key)
    }
}

/// What matching needs of an annotated sentence.
pub(super) struct Profile {
    /// Sorted, as are `hashes`.
    items: Vec<Item>,
    hashes: Vec<u64>,
    /// Each word's span and head.
    words: Vec<(Range<u32>, Option<u32>)>,
}

impl Profile {
    /// `number` gives each category's.
    pub fn new(sentence: &Sentence, tags: TagSet, mut number: impl FnMut(Level, &str) -> u32) -> Self {
        let mut hashes: Vec<_> = sentence.words.iter().map(|word| xxh3_64(folded(&word.form).as_bytes())).collect();
        let mut items = Vec::new();
        tags.categorise(sentence, |word, level, name| {
            let head = sentence.words[word].head.filter(|_| level == Level::Dependency).map_or(0, |head| hashes[head]);
            items.push(Item {
                category: number(level, name),
                key: hashes[word] ^ head.rotate_left(1),
                word: word as u32,
                level,
            });
        });
        items.sort_unstable();
        items.shrink_to_fit();
        hashes.sort_unstable();
        let words = sentence
            .words
            .iter()
            .map(|word| (word.span.start as u32..word.span.end as u32, word.head.map(|head| head as u32)));
        Self { items, hashes, words: words.collect() }
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// Runs of equal items, each with how many of it `other` has. For a part of speech, the word alone counts there.
    fn against<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a [Item], usize)> {
        self.items.chunk_by(|a, b| a.identity() == b.identity()).map(|same| {
            let item = &same[0];
            let count = if item.level == Level::Pos {
                other.hashes.partition_point(|&hash| hash <= item.key)
                    - other.hashes.partition_point(|&hash| hash < item.key)
            } else {
                let rest = &other.items[other.items.partition_point(|other| other.identity() < item.identity())..];
                rest.iter().take_while(|other| other.identity() == item.identity()).count()
            };
            (same, count)
        })
    }

    /// With `self` as the reference. A category may come more than once.
    pub fn counts(&self, output: &Self) -> Vec<(u32, Count)> {
        let recalled = self.against(output).map(|(same, found)| {
            let correct = same.len().min(found);
            let unclipped = if same[0].level == Level::Pos { correct } else { 0 };
            (same[0].category, Count { total: same.len(), correct, unclipped, ..Count::default() })
        });
        let produced = output.against(self).map(|(same, found)| {
            let unclipped = if same[0].level != Level::Pos && found > 0 { same.len() } else { 0 };
            (
                same[0].category,
                Count { produced: same.len(), precise: same.len().min(found), unclipped, ..Count::default() },
            )
        });
        recalled.chain(produced).collect()
    }

    /// How many of a category's items `before` has and `after` lacks, and where their words are in this reference.
    pub fn lost(&self, category: u32, before: &Self, after: &Self) -> (usize, Vec<Range<usize>>) {
        let runs = self.against(before).zip(self.against(after)).filter(|((same, _), _)| same[0].category == category);
        let lost: Vec<_> = runs.flat_map(|((same, had), (_, has))| same.iter().take(had).skip(has)).collect();
        let words = lost.iter().flat_map(|item| {
            [Some(item.word), self.words[item.word as usize].1.filter(|_| item.level == Level::Dependency)]
        });
        let mut spans: Vec<_> = words
            .flatten()
            .map(|word| &self.words[word as usize].0)
            .map(|span| span.start as usize..span.end as usize)
            .collect();
        spans.sort_by_key(|span| (span.start, span.end));
        spans.dedup();
        (lost.len(), spans)
    }
}
