//! BLEU and chrF with sacreBLEU's defaults, as counts that add up over sentences.

use std::collections::HashMap;
use std::hash::Hash;
use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::tokenize::Tokenize;
use crate::common::wording::is_space;

const WORD_ORDERS: usize = 4;
const CHARACTER_ORDERS: usize = 6;
const BLEU_COUNTS: usize = 2 + 2 * WORD_ORDERS;
const COUNTS: usize = BLEU_COUNTS + 3 * CHARACTER_ORDERS;
/// The release of sacreBLEU whose scores these equal.
const SACREBLEU: &str = "2.6.0";

/// For BLEU: the output's length, the reference's, then the matches and the output's n-grams of each order.
/// For chrF, of each order: the output's n-grams, the reference's, and the matches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts(pub [f64; COUNTS]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub bleu: f64,
    pub chrf: f64,
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        for (sum, count) in self.0.iter_mut().zip(other.0) {
            *sum += count;
        }
    }
}

impl<'a> Sum<&'a Self> for Counts {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        let mut sum = Self::default();
        for counts in all {
            sum += counts;
        }
        sum
    }
}

impl Counts {
    /// Of each of one sentence's outputs, against that sentence's references.
    pub fn of(outputs: &[impl AsRef<str>], references: &[String], tokenize: Tokenize) -> Vec<Self> {
        let spaced: Vec<_> = references.iter().map(|reference| tokenize.spaced(reference)).collect();
        let words: Vec<_> = spaced.iter().map(|spaced| words_of(spaced)).collect();
        let characters: Vec<_> = references.iter().map(|reference| characters_of(reference)).collect();
        let word_tables: Vec<_> = words.iter().map(|words| Ngrams::new(words, WORD_ORDERS)).collect();
        let character_tables: Vec<_> =
            characters.iter().map(|characters| Ngrams::new(characters, CHARACTER_ORDERS)).collect();
        let count = |output: &str| {
            let mut counts = Self::default();
            let (bleu, chrf) = counts.0.split_at_mut(BLEU_COUNTS);
            count_words(&Ngrams::new(&words_of(&tokenize.spaced(output)), WORD_ORDERS), &word_tables, bleu);
            count_characters(&Ngrams::new(&characters_of(output), CHARACTER_ORDERS), &character_tables, chrf);
            counts
        };
        outputs.iter().map(|output| count(output.as_ref())).collect()
    }

    pub fn scores(&self) -> Scores {
        Scores { bleu: bleu(&self.0[..BLEU_COUNTS]), chrf: chrf(&self.0[BLEU_COUNTS..]) }
    }

    /// Its share of the matching n-grams of `whole`, as a mean over BLEU's orders.
    pub fn share_of_matches(&self, whole: &Self) -> f64 {
        let shares = (2..BLEU_COUNTS).step_by(2).map(|place| self.0[place] / whole.0[place].max(1.0));
        shares.sum::<f64>() / WORD_ORDERS as f64
    }
}

/// sacreBLEU's signatures for BLEU and for chrF, given how many references each sentence has.
pub fn signatures(tokenize: Tokenize, mut references: impl Iterator<Item = usize>) -> [String; 2] {
    let first = references.next().unwrap_or(0);
    let count = if references.all(|count| count == first) { first.to_string() } else { "var".to_owned() };
    [
        format!("nrefs:{count}|case:mixed|eff:no|tok:{}|smooth:exp|version:{SACREBLEU}", tokenize.name()),
        format!("nrefs:{count}|case:mixed|eff:yes|nc:6|nw:0|space:no|version:{SACREBLEU}"),
    ]
}

fn words_of(spaced: &str) -> Vec<&str> {
    spaced.split(is_space).filter(|word| !word.is_empty()).collect()
}

fn characters_of(text: &str) -> Vec<char> {
    text.chars().filter(|&character| !is_space(character)).collect()
}

struct Ngrams<'a, T> {
    length: usize,
    counts: HashMap<&'a [T], u32>,
}

impl<'a, T: Hash + Eq> Ngrams<'a, T> {
    fn new(items: &'a [T], orders: usize) -> Self {
        let mut counts = HashMap::with_capacity(orders * items.len());
        for ngram in (1..=orders).flat_map(|order| items.windows(order)) {
            *counts.entry(ngram).or_insert(0) += 1;
        }
        Self { length: items.len(), counts }
    }

    fn total(&self, order: usize) -> f64 {
        (self.length + 1).saturating_sub(order) as f64
    }

    /// By order, each clipped to its largest count in any one reference.
    fn matches(&self, references: &[Self]) -> [f64; CHARACTER_ORDERS] {
        let mut matches = [0.0; CHARACTER_ORDERS];
        for (ngram, &count) in &self.counts {
            let allowed = references.iter().filter_map(|reference| reference.counts.get(ngram)).max();
            matches[ngram.len() - 1] += f64::from(count.min(allowed.copied().unwrap_or(0)));
        }
        matches
    }
}

fn count_words<'a>(output: &Ngrams<'a, &'a str>, references: &[Ngrams<'a, &'a str>], counts: &mut [f64]) {
    let lengths = references.iter().map(|reference| reference.length);
    let closest = lengths.min_by_key(|&length| (length.abs_diff(output.length), length));
    counts[0] = output.length as f64;
    counts[1] = closest.unwrap_or(0) as f64;
    for ((pair, order), matches) in counts[2..].chunks_mut(2).zip(1..).zip(output.matches(references)) {
        pair.copy_from_slice(&[matches, output.total(order)]);
    }
}

/// Against the first reference that scores best.
fn count_characters<'a>(output: &Ngrams<'a, char>, references: &[Ngrams<'a, char>], counts: &mut [f64]) {
    let against = |reference: &Ngrams<'a, char>| -> Vec<f64> {
        let triple = |(order, matches)| {
            [if reference.length < order { 0.0 } else { output.total(order) }, reference.total(order), matches]
        };
        (1..).zip(output.matches(std::slice::from_ref(reference))).flat_map(triple).collect()
    };
    let better = |best: Vec<f64>, other: Vec<f64>| if chrf(&other) > chrf(&best) { other } else { best };
    if let Some(best) = references.iter().map(against).reduce(better) {
        counts.copy_from_slice(&best);
    }
}

fn bleu(counts: &[f64]) -> f64 {
    let &[length, wanted, word_matches, ..] = counts else { return 0.0 };
    let (orders, _) = counts[2..].as_chunks();
    if word_matches == 0.0 || orders.iter().any(|&[_, ngrams]| ngrams == 0.0) {
        return 0.0;
    }
    let mut product = 1.0;
    let mut stand_in = 1.0;
    for &[matches, ngrams] in orders {
        // Each order without a match counts as half as many matches as the one before it.
        stand_in /= if matches == 0.0 { 2.0 } else { 1.0 };
        product *= if matches == 0.0 { stand_in } else { matches } / ngrams;
    }
    let brevity_penalty = if length < wanted { (1.0 - wanted / length).exp() } else { 1.0 };
    100.0 * f64::sqrt(product).sqrt() * brevity_penalty
}

fn chrf(counts: &[f64]) -> f64 {
    const RECALL_WEIGHT: f64 = 4.0;
    let [mut precision, mut recall, mut orders] = [0.0; 3];
    for &[in_output, in_reference, matches] in counts.as_chunks().0 {
        if in_output > 0.0 && in_reference > 0.0 {
            precision += matches / in_output;
            recall += matches / in_reference;
            orders += 1.0;
        }
    }
    if precision == 0.0 {
        return 0.0;
    }
    100.0 * (1.0 + RECALL_WEIGHT) * precision * recall / (RECALL_WEIGHT * precision + recall) / orders
}
