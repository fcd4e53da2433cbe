//! Tags and features. Each pass over a sentence sees the tags that the one before gave the words on both sides.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::classifier::{Classifier, Example};
use super::weights::{features, hash, mix};
use crate::data::annotate::{Sentence, Word, folded};

const PASSES: usize = 2;
/// In training, a word is looked up in a lexicon that lacks its own part of the treebank, so that some are unknown.
const LEXICON_FOLDS: usize = 10;

/// What sort of character this is. Punctuation stands for itself.
pub fn kind(character: char) -> char {
    match character {
        _ if character.is_uppercase() => 'X',
        _ if character.is_lowercase() => 'x',
        _ if character.is_numeric() => '0',
        _ if character.is_alphabetic() => 'o',
        '‘' | '’' => '\'',
        '“' | '”' | '„' => '"',
        _ => character,
    }
}

fn shape(form: &str) -> u64 {
    let mut kinds: Vec<_> = form.chars().map(kind).collect();
    kinds.dedup();
    kinds.iter().take(6).fold(1, |sum, &kind| mix(sum, kind.into()))
}

/// In lower case and with all digits alike.
pub fn spelling(form: &str) -> String {
    folded(form).replace(|character: char| character.is_ascii_digit(), "0")
}

/// For each word's hash, one of its likely tags and one of the most likely.
#[derive(Serialize, Deserialize)]
struct Lexicon(BTreeMap<u32, [u32; 2]>);

impl Lexicon {
    fn of<'a>(sentences: impl Iterator<Item = &'a &'a Sentence>) -> Self {
        let mut counts = BTreeMap::<_, BTreeMap<_, usize>>::new();
        for word in sentences.flat_map(|sentence| &sentence.words) {
            *counts.entry(hash(&spelling(&word.form)) as u32).or_default().entry(hash(word.tag())).or_default() += 1;
        }
        let entry = |tags: BTreeMap<u64, usize>| {
            let total: usize = tags.values().sum();
            let top = tags.keys().copied().max_by_key(|tag| tags[tag]).unwrap_or(0);
            let likely = tags.keys().copied().filter(|tag| 20 * tags[tag] >= total).fold(0, mix);
            [(likely >> 32) as u32, (mix(top, total.min(3) as u64) >> 32) as u32]
        };
        Self(counts.into_iter().map(|(word, tags)| (word, entry(tags))).collect())
    }

    fn describe(&self, words: &[Word]) -> Vec<Form> {
        let look_up = |text: &str| self.0.get(&(hash(text) as u32)).copied().unwrap_or_default();
        let describe = |word: &Word| {
            let text = spelling(&word.form);
            let starts = || text.char_indices().map(|(at, _)| at);
            let [likely, top] = look_up(&text);
            // The longest known start of an inflected word, and the longest known end of a compound.
            let known = |part: &str| Some(look_up(part)[0]).filter(|&likely| likely != 0);
            let stem_at = |at: usize| Some(mix(known(&text[..at])?.into(), hash(&text[at..])));
            let stem = starts().rev().take(5).filter(|&at| at > 2).find_map(stem_at);
            let mut part_starts = starts().skip(2).take(24).take_while(|at| likely == 0 && at + 4 <= text.len());
            Form {
                word: hash(&text),
                shape: shape(&word.form),
                prefixes: std::array::from_fn(|length| hash(&text[..starts().nth(length + 1).unwrap_or(text.len())])),
                suffixes: std::array::from_fn(|length| hash(&text[starts().nth_back(length).unwrap_or(0)..])),
                likely,
                top,
                stem: stem.unwrap_or_default(),
                last_part: part_starts.find_map(|at| known(&text[at..])).unwrap_or_default(),
                ..Form::default()
            }
        };
        words.iter().map(describe).collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Form {
    word: u64,
    shape: u64,
    prefixes: [u64; 4],
    suffixes: [u64; 5],
    likely: u32,
    top: u32,
    stem: u64,
    last_part: u32,
    /// From the pass before.
    tag: u64,
    /// The nearest verb on each side, by the pass before.
    verbs: [u64; 2],
    is_verb: bool,
}

#[rustfmt::skip]
fn features_at(forms: &[Form], at: usize, casing: u64) -> [u32; 59] {
    let near = |shift: isize| at.checked_add_signed(shift).and_then(|at| forms.get(at)).copied().unwrap_or_default();
    // w is the word itself, after a and b and before c and d.
    let [a, b, w, c, d] = [-2, -1, 0, 1, 2].map(near);
    let [p1, p2, p3, p4] = w.prefixes;
    let [s1, s2, s3, s4, s5] = w.suffixes;
    features![
        // The word, its spelling, and what the lexicon has of it
        [], [w.word], [w.word, w.shape], [w.shape, at == 0], [w.shape, casing], [w.likely], [w.top],
        [w.likely, w.shape, at == 0], [p1], [p2], [p3], [p4], [s1], [s2], [s3], [s4], [s5], [s2, w.shape], [w.stem],
        [w.last_part],
        // The words around it
        [a.word], [b.word], [c.word], [d.word], [b.word, w.word], [w.word, c.word], [b.word, c.word], [a.word, b.word],
        [c.word, d.word], [b.suffixes[1], s2], [c.suffixes[1], s2], [b.suffixes[2]], [c.suffixes[2]],
        [b.shape, w.shape], [w.shape, c.shape], [b.shape, w.shape, c.shape, w.likely == 0],
        // What the lexicon has of those
        [b.likely], [c.likely], [d.likely], [b.word, w.likely], [w.likely, c.word], [b.likely, w.likely],
        [w.likely, c.likely],
        // The tags of the pass before
        [b.tag], [c.tag], [a.tag, b.tag], [c.tag, d.tag], [b.tag, c.tag], [b.tag, w.word], [w.word, c.tag],
        [w.word, c.tag, d.tag], [b.tag, w.likely, c.tag], [a.tag, b.tag, w.likely], [b.tag, s2], [w.verbs[0], w.likely],
        [w.verbs[1], w.word], [w.verbs[0], w.word], [w.verbs[0] == 0, w.verbs[1] == 0, w.likely],
        [near(-3).tag, a.tag, b.tag],
    ]
}

/// The features of every word, given the tags that `words` have so far.
fn sentence_features(forms: &mut [Form], words: &[Word]) -> Vec<[u32; 59]> {
    for (form, word) in forms.iter_mut().zip(words) {
        // Before the first pass, the lexicon's favourite stands in.
        form.tag = if word.upos.is_empty() { form.top.into() } else { mix(hash(&word.upos), hash(&word.xpos)) };
        form.is_verb = word.is_verb();
    }
    for at in 0..forms.len() {
        let before = forms[..at].iter().rev().take(6).find(|form| form.is_verb).map_or(0, |verb| verb.word);
        forms[at].verbs = [before, forms[at + 1..].iter().take(8).find(|form| form.is_verb).map_or(0, |verb| verb.tag)];
    }
    let capitals = words.iter().filter(|word| word.form.starts_with(char::is_uppercase)).count();
    let casing = (4 * capitals).div_ceil(words.len().max(1)) as u64;
    (0..forms.len()).map(|at| features_at(forms, at, casing)).collect()
}

/// The two tags are chosen together, so that they always agree. The mark keeps their parts apart.
fn tag_pair(word: &Word) -> String {
    format!("{}| {}", word.upos, word.xpos)
}

fn certain_tags(gold: &[&Sentence]) -> BTreeMap<u64, String> {
    let mut counts = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for word in gold.iter().flat_map(|sentence| &sentence.words) {
        let tags = counts.entry(mix(hash(&spelling(&word.form)), shape(&word.form))).or_default();
        *tags.entry(tag_pair(word)).or_default() += 1;
    }
    let certain = |(word, tags): (u64, BTreeMap<String, usize>)| {
        let total: usize = tags.values().sum();
        Some((word, tags.into_iter().find(|&(_, count)| total >= 30 && 200 * count >= 199 * total)?.0))
    };
    counts.into_iter().filter_map(certain).collect()
}

fn set_tags(word: &mut Word, pair: &str) {
    let (upos, xpos) = pair.split_once("| ").unwrap_or_default();
    word.upos = upos.to_owned();
    word.xpos = xpos.to_owned();
}

#[derive(Serialize, Deserialize)]
pub struct Tagger {
    lexicon: Lexicon,
    /// The tags of the frequent words that never have others, which saves asking the passes.
    certain: BTreeMap<u64, String>,
    passes: Vec<Classifier>,
    feats: Classifier,
}

impl Tagger {
    /// Also the sentences with the tags that it would give them had it not seen them.
    pub fn train(gold: &[&Sentence]) -> Result<(Self, Vec<Sentence>)> {
        let size = gold.len().div_ceil(LEXICON_FOLDS);
        let mut forms = Vec::new();
        for (fold, sentences) in gold.chunks(size).enumerate() {
            let lexicon = Lexicon::of(gold[..fold * size].iter().chain(&gold[fold * size + sentences.len()..]));
            forms.extend(sentences.iter().map(|sentence| lexicon.describe(&sentence.words)));
        }
        let mut guessed: Vec<_> = gold.iter().map(|sentence| sentence.bare()).collect();
        let mut examples = |guessed: &[Sentence], example: fn([u32; 59], &Word) -> Example<59>| {
            let features =
                forms.iter_mut().zip(guessed).flat_map(|(forms, sentence)| sentence_features(forms, &sentence.words));
            let words = gold.iter().flat_map(|sentence| &sentence.words);
            Vec::from_iter(features.zip(words).map(|(features, word)| example(features, word)))
        };
        let mut passes = Vec::new();
        for _ in 0..PASSES {
            let examples = examples(&guessed, |features, word| Example { features, group: 0, label: tag_pair(word) });
            let (pass, guesses) = Classifier::train_and_guess(&examples)?;
            for (word, pair) in guessed.iter_mut().flat_map(|sentence| &mut sentence.words).zip(guesses) {
                set_tags(word, &pair);
            }
            passes.push(pass);
        }
        let of_feats =
            |features, word: &Word| Example { features, group: hash(&tag_pair(word)), label: word.feats.clone() };
        let feats = Classifier::train(&examples(&guessed, of_feats))?;
        let tagger = Self { lexicon: Lexicon::of(gold.iter()), certain: certain_tags(gold), passes, feats };
        for (forms, sentence) in forms.iter_mut().zip(&mut guessed) {
            tagger.add_feats(forms, &mut sentence.words);
        }
        Ok((tagger, guessed))
    }

    pub fn tag(&self, words: &mut [Word]) {
        let mut forms = self.lexicon.describe(words);
        for pass in &self.passes {
            let features = sentence_features(&mut forms, words);
            for ((word, form), features) in words.iter_mut().zip(&forms).zip(features) {
                let certain = self.certain.get(&mix(form.word, form.shape));
                set_tags(word, certain.map_or_else(|| pass.label(&features, 0), String::as_str));
            }
        }
        self.add_feats(&mut forms, words);
    }

    fn add_feats(&self, forms: &mut [Form], words: &mut [Word]) {
        let features = sentence_features(forms, words);
        for (word, features) in words.iter_mut().zip(features) {
            word.feats = self.feats.label(&features, hash(&tag_pair(word))).to_owned();
        }
    }
}
