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

/// Calls `found` with each place in a chunk where a word could end, and its features.
fn candidates(text: &str, chunk: Range<usize>, mut found: impl FnMut(usize, [u32; 19])) {
    if text[chunk.clone()].bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return;
    }
    let describe = |(at, letter): (usize, &str)| {
        (chunk.start + at, hash(&folded(letter)), letter.chars().next().map_or(' ', kind))
    };
    let letters: Vec<_> = text[chunk.clone()].grapheme_indices(true).map(describe).collect();
    let (next, apostrophe) = (text[chunk.end..].trim_start().chars().next().map_or('$', kind), hash("'"));
    for at in 1..letters.len() {
        let near = |shift: isize| {
            at.checked_add_signed(shift).and_then(|at| letters.get(at)).map_or((0, next), |letter| (letter.1, letter.2))
        };
        let [(a, _), (b, before_left), (c, left), (d, right), (e, after_right), (f, _)] =
            [-3, -2, -1, 0, 1, 2].map(near);
        if [left, right].iter().all(|kind| matches!(kind, 'x' | 'X')) && e != apostrophe {
            continue;
        }
        let (before, after) = (letters[..at].iter().rev().take(REACH), letters[at..].iter().take(REACH));
        let spelled =
            |letters: &mut dyn Iterator<Item = &(usize, u64, char)>| letters.fold(0, |sum, letter| mix(sum, letter.1));
        let is_letter = |letter: &&(usize, u64, char)| letter.2.is_alphanumeric();
        let (whole_left, whole_right) = (spelled(&mut before.clone()), spelled(&mut after.clone()));
        let word_left = mix(c, spelled(&mut before.skip(1).take_while(is_letter)));
        let word_right = mix(d, spelled(&mut after.skip(1).take_while(is_letter)));
        let is_address = letters[at.saturating_sub(80)..]
            .iter()
            .take(160)
            .filter(|letter| matches!(letter.2, '@' | '/'))
            .map(|letter| letter.1)
            .take(2)
            .fold(0, mix);
        found(
            letters[at].0,
            features![
                [],
                [left, right],
                [before_left, left, right, after_right],
                [c, d],
                [c, right],
                [left, d],
                [b, c, d],
                [c, d, e],
                [a, b, c, d],
                [c, d, e, f],
                [whole_left, d],
                [c, whole_right],
                [word_left, d],
                [c, word_right],
                [word_left, word_right],
                [whole_right, next],
                [whole_left, whole_right, next],
                [is_address, left, right],
                [at.min(4), before_left, left, d, after_right],
            ],
        );
    }
}

impl Tokenizer {
    pub fn train(sentences: &[&Sentence]) -> Result<Self> {
        let (mut examples, mut readings) = (Vec::new(), BTreeMap::<_, BTreeMap<Vec<String>, usize>>::new());
        for (number, Sentence { text, words, .. }) in sentences.iter().enumerate() {
            // A line may have several sentences, so every other one is seen with the next after it.
            let next = sentences.get(number + 1).filter(|_| number % 2 == 0).map_or("", |next| &next.text);
            let (mut starts, line) = (Vec::new(), format!("{text} {next}"));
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
                *readings
                    .entry(written)
                    .or_default()
                    .entry(token.iter().map(|word| folded(&word.form)).collect())
                    .or_default() += 1;
            }
        }
        // A contraction that was seen once is likelier a missing space.
        let usual = |(token, readings): (String, BTreeMap<Vec<String>, usize>)| {
            let (words, count) = readings.into_iter().max_by_key(|reading| reading.1)?;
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

    pub fn is_whole(&self) -> bool {
        self.cuts.is_whole()
    }
}
