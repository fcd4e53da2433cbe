//! Cuts text into words as a treebank does.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::classifier::{Classifier, Example};
use super::tagger::kind;
use super::weights::{features, hash, mix};
use crate::data::annotate::conllu::place;
use crate::data::annotate::sentence::chunks;
use crate::data::annotate::{Sentence, Word, folded};

const CUT: &str = "cut";
/// Letters further than this from a cut say nothing about it.
const REACH: usize = 12;

#[derive(Serialize, Deserialize)]
pub struct Tokenizer {
    cuts: Classifier,
    /// Tokens such as `cannot` and `zum`, which are mostly several words.
    contractions: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Copy)]
struct Letter {
    start: usize,
    hash: u64,
    kind: char,
}

fn spelled<'a>(letters: impl Iterator<Item = &'a Letter>) -> u64 {
    letters.fold(0, |sum, letter| mix(sum, letter.hash))
}

/// Calls `found` with each place in a chunk where a word could end, and its features.
fn candidates(text: &str, chunk: Range<usize>, mut found: impl FnMut(usize, [u32; 19])) {
    if text[chunk.clone()].bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return;
    }
    let describe = |(at, letter): (usize, &str)| {
        let kind = letter.chars().next().map_or(' ', kind);
        Letter { start: chunk.start + at, hash: hash(&folded(letter)), kind }
    };
    let letters: Vec<_> = text[chunk.clone()].grapheme_indices(true).map(describe).collect();
    let next = text[chunk.end..].trim_start().chars().next().map_or('$', kind);
    let outside = Letter { start: 0, hash: 0, kind: next };
    let apostrophe = hash("'");
    for at in 1..letters.len() {
        let near = |shift| *at.checked_add_signed(shift).and_then(|at| letters.get(at)).unwrap_or(&outside);
        // The cut would fall between c and d.
        let [a, b, c, d, e, f] = [-3, -2, -1, 0, 1, 2].map(|shift| near(shift).hash);
        let [before_left, left, right, after_right] = [-2, -1, 0, 1].map(|shift| near(shift).kind);
        if [left, right].iter().all(|kind| matches!(kind, 'x' | 'X')) && e != apostrophe {
            continue;
        }
        let before = letters[..at].iter().rev().take(REACH);
        let after = letters[at..].iter().take(REACH);
        let is_in_word = |letter: &&Letter| letter.kind.is_alphanumeric();
        let whole_left = spelled(before.clone());
        let whole_right = spelled(after.clone());
        let word_left = mix(c, spelled(before.skip(1).take_while(is_in_word)));
        let word_right = mix(d, spelled(after.skip(1).take_while(is_in_word)));
        let around = letters[at.saturating_sub(80)..].iter().take(160);
        let is_address = spelled(around.filter(|letter| matches!(letter.kind, '@' | '/')).take(2));
        #[rustfmt::skip]
        found(letters[at].start, features![
            [], [left, right], [before_left, left, right, after_right], [c, d], [c, right], [left, d],
            [b, c, d], [c, d, e], [a, b, c, d], [c, d, e, f], [whole_left, d], [c, whole_right],
            [word_left, d], [c, word_right], [word_left, word_right], [whole_right, next],
            [whole_left, whole_right, next], [is_address, left, right], [at.min(4), before_left, left, d, after_right],
        ]);
    }
}

impl Tokenizer {
    pub fn train(sentences: &[&Sentence]) -> Result<Self> {
        let mut examples = Vec::new();
        let mut readings = BTreeMap::<_, BTreeMap<Vec<String>, usize>>::new();
        for (number, Sentence { text, words, .. }) in sentences.iter().enumerate() {
            // A line may have several sentences, so every other one is seen with the next after it.
            let next = sentences.get(number + 1).filter(|_| number % 2 == 0).map_or("", |next| &next.text);
            let line = format!("{text} {next}");
            let mut starts = Vec::new();
            for chunk in chunks(text) {
                starts.push(chunk.start);
                candidates(&line, chunk, |at, features| {
                    let is_cut = words.binary_search_by_key(&at, |word| word.span.start).is_ok();
                    starts.extend(is_cut.then_some(at));
                    examples.push(Example { features, group: 0, label: if is_cut { CUT } else { "" }.to_owned() });
                });
            }
            for token in words.chunk_by(|a, b| a.span == b.span || starts.binary_search(&b.span.start).is_err()) {
                let written = folded(&text[token[0].span.start..token[token.len() - 1].span.end]);
                let reading = token.iter().map(|word| folded(&word.form)).collect();
                *readings.entry(written).or_default().entry(reading).or_default() += 1;
            }
        }
        // A contraction that was seen once is likelier a missing space.
        let usual = |(token, readings): (String, BTreeMap<Vec<String>, usize>)| {
            let (words, count) = readings.into_iter().max_by_key(|&(_, count)| count)?;
            (words.len() > 1 && count > 1).then_some((token, words))
        };
        Ok(Self { cuts: Classifier::train(&examples)?, contractions: readings.into_iter().filter_map(usual).collect() })
    }

    pub fn split(&self, text: &str) -> Sentence {
        let mut words = Vec::new();
        for chunk in chunks(text) {
            let mut start = chunk.start;
            candidates(text, chunk.clone(), |at, features| {
                if self.cuts.label(&features, 0) == CUT {
                    self.add_token(&mut words, text, std::mem::replace(&mut start, at)..at);
                }
            });
            self.add_token(&mut words, text, start..chunk.end);
        }
        Sentence { text: text.to_owned(), words, tree: None }
    }

    fn add_token(&self, words: &mut Vec<Word>, text: &str, span: Range<usize>) {
        let token = &text[span.clone()];
        let Some(forms) = self.contractions.get(&folded(token)) else { return words.push(Word::new(token, span)) };
        let mut parts: Vec<_> = forms.iter().map(|form| Word::new(form, 0..0)).collect();
        place(&mut parts, token, span.start);
        for part in parts.iter_mut().filter(|part| part.span != span) {
            part.form = text[part.span.clone()].to_owned();
        }
        words.extend(parts);
    }
}
