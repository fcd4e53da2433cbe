//! One output against its reference. Each is cut down to a sorted list of hashes, so that thousands of pairs match quickly.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::tally::{Count, Matched};
use crate::data::annotate::{Level, Sentence, TagSet, Word, folded};

/// What one translation of a row has of some categories, and another lacks.
pub struct Loss {
    pub row: usize,
    pub count: usize,
    /// Of the words, in the reference.
    pub spans: Vec<Range<usize>>,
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

/// Where a word stands in the text, and which word it hangs from.
struct Place {
    span: Range<u32>,
    head: Option<u32>,
}

/// What matching needs of an annotated sentence.
pub(super) struct Profile {
    /// Sorted, as are the words' `hashes`.
    items: Vec<Item>,
    hashes: Vec<u64>,
    words: Vec<Place>,
}

impl Profile {
    pub fn new(sentence: &Sentence, tags: TagSet, mut number_of: impl FnMut(Level, &str) -> u32) -> Self {
        let mut hashes: Vec<_> = sentence.words.iter().map(|word| xxh3_64(folded(&word.form).as_bytes())).collect();
        let mut items = Vec::new();
        tags.categorise(sentence, |word, level, name| {
            let head = sentence.words[word].head.filter(|_| level == Level::Dependency).map_or(0, |head| hashes[head]);
            let key = hashes[word] ^ head.rotate_left(1);
            items.push(Item { category: number_of(level, name), key, word: word as u32, level });
        });
        items.sort_unstable();
        items.shrink_to_fit();
        hashes.sort_unstable();
        let place = |Word { span, head, .. }: &Word| Place {
            span: span.start as u32..span.end as u32,
            head: head.map(|head| head as u32),
        };
        Self { items, hashes, words: sentence.words.iter().map(place).collect() }
    }

    /// How many it has of another sentence's item. For a part of speech, the word alone counts.
    fn occurrences(&self, item: &Item) -> usize {
        if item.level == Level::Pos {
            self.hashes.partition_point(|&hash| hash <= item.key) - self.hashes.partition_point(|&hash| hash < item.key)
        } else {
            let first = self.items.partition_point(|own| own.identity() < item.identity());
            self.items[first..].iter().take_while(|own| own.identity() == item.identity()).count()
        }
    }

    fn runs_of_equals(&self) -> impl Iterator<Item = &[Item]> {
        self.items.chunk_by(|a, b| a.identity() == b.identity())
    }

    /// With `self` as the reference.
    pub fn matched(&self, output: &Self) -> Matched {
        let recalled = self.runs_of_equals().map(|run| {
            let correct = run.len().min(output.occurrences(&run[0]));
            let unclipped = if run[0].level == Level::Pos { correct } else { 0 };
            (run[0].category, Count { total: run.len(), correct, unclipped, ..Count::default() })
        });
        let produced = output.runs_of_equals().map(|run| {
            let precise = run.len().min(self.occurrences(&run[0]));
            let unclipped = if run[0].level != Level::Pos && precise > 0 { run.len() } else { 0 };
            (run[0].category, Count { produced: run.len(), precise, unclipped, ..Count::default() })
        });
        let counts = recalled.chain(produced).collect();
        Matched { counts, reference_words: self.words.len(), output_words: output.words.len() }
    }

    /// With `self` as the reference of `row`.
    pub fn loss(&self, row: usize, categories: &[u32], before: &Self, after: &Self) -> Loss {
        let mut loss = Loss { row, count: 0, spans: Vec::new() };
        for run in self.runs_of_equals().filter(|run| categories.contains(&run[0].category)) {
            for item in run.iter().take(before.occurrences(&run[0])).skip(after.occurrences(&run[0])) {
                let head = self.words[item.word as usize].head.filter(|_| item.level == Level::Dependency);
                let spans = [item.word].into_iter().chain(head).map(|word| &self.words[word as usize].span);
                loss.spans.extend(spans.map(|span| span.start as usize..span.end as usize));
                loss.count += 1;
            }
        }
        loss.spans.sort_by_key(|span| (span.start, span.end));
        loss.spans.dedup();
        loss
    }
}
