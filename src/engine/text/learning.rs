//! Learns a joint vocabulary of characters or subwords, in Opus-MT's layout.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};
use tokenizers::Trainer;
use tokenizers::models::bpe::{BPE, BpeTrainer};
use unicode_normalization::UnicodeNormalization;

use super::SEPARATOR;
use super::normalizer::{Normalizer, Rules, character_map};
use super::sentencepiece::{CONTROL_PIECES, model_file};

const PUNCTUATION: &str = ".,!?;:\"()[]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Char,
    Subword,
}

/// Spaces become plain ones, and letters with accents composed.
fn target_rules(letters: &BTreeSet<char>) -> Rules {
    let composing = letters.iter().map(|letter| (letter.nfd().collect(), letter.to_string()));
    let mut rules: Rules = composing.filter(|(apart, whole)| apart != whole).collect();
    rules.extend("\t\u{a0}\u{2009}\u{202f}\u{3000}".chars().map(|space| (space.into(), " ".into())));
    rules
}

/// Punctuation is also set off, as Tang et al. do.
fn source_rules(letters: &BTreeSet<char>) -> Rules {
    let mut rules = target_rules(letters);
    rules.extend(PUNCTUATION.chars().map(|mark| (mark.into(), format!(" {mark} "))));
    for (marks, plain) in [("“”„«»", " \" "), ("‘’", "'"), ("…", " . . . ")] {
        rules.extend(marks.chars().map(|mark| (mark.into(), plain.into())));
    }
    rules
}

/// The files of a tokenizer of at most `size` tokens. `</s>` is the first, and `<pad>` the last.
pub fn learn_vocabulary(pairs: &[[&str; 2]], unit: Unit, size: usize) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let letters: BTreeSet<_> = pairs.iter().flatten().flat_map(|text| text.nfc()).collect();
    let maps = [source_rules(&letters), target_rules(&letters)].map(|rules| character_map(&rules));
    let mut words = BTreeMap::<String, usize>::new();
    for (side, map) in maps.iter().enumerate() {
        let normalizer = Normalizer::new(map, true, true)?;
        for pair in pairs {
            for word in normalizer.normalize(pair[side]).text.split(SEPARATOR).skip(1) {
                *words.entry(format!("{SEPARATOR}{word}")).or_default() += 1;
            }
        }
    }
    let room = size.saturating_sub(CONTROL_PIECES.len() + 1);
    ensure!(room > 1, "a vocabulary of {size} has no room for any text");
    let mut counts = BTreeMap::<char, usize>::new();
    for (word, count) in &words {
        for letter in word.chars() {
            *counts.entry(letter).or_default() += count;
        }
    }
    let mut alphabet: Vec<_> = counts.keys().copied().collect();
    alphabet.sort_by_key(|letter| std::cmp::Reverse(counts[letter]));
    let mut pieces: Vec<_> = alphabet.iter().take(room).map(char::to_string).collect();
    if unit == Unit::Subword {
        ensure!(
            pieces.len() < room,
            "the corpus has {} different characters, which leaves a vocabulary of {size} no room for subwords",
            alphabet.len()
        );
        pieces.splice(..0, merges(&words, room)?);
    }
    let all = CONTROL_PIECES.into_iter().chain(pieces.iter().map(String::as_str)).chain(["<pad>"]);
    let ids: serde_json::Map<_, _> = all.zip(0..).map(|(piece, id)| (piece.to_owned(), id.into())).collect();
    ensure!(ids.len() == pieces.len() + CONTROL_PIECES.len() + 1, "the corpus has </s>, <unk> or <pad> as text");
    let [source, target] = maps.map(|map| model_file(&pieces, unit, map));
    Ok(vec![("source.spm", source), ("target.spm", target), ("vocab.json", serde_json::to_vec_pretty(&ids)?)])
}

/// Byte-pair encoding's pieces, in the order in which they were made. With the characters they are at most `size`.
fn merges(words: &BTreeMap<String, usize>, size: usize) -> Result<Vec<String>> {
    let mut trainer = BpeTrainer::builder().vocab_size(size).min_frequency(2).show_progress(false).build();
    let mut model = BPE::default();
    // As in SentencePiece, a piece does not join letters with marks.
    let parts = |word: &str| {
        let letters: Vec<_> = word.chars().collect();
        let runs = letters.chunk_by(|a, b| *a == SEPARATOR || a.is_alphanumeric() == b.is_alphanumeric());
        Ok(runs.map(String::from_iter).collect())
    };
    let repeated = words.iter().flat_map(|(word, &count)| std::iter::repeat_n(word, count));
    trainer.feed(repeated, parts).and_then(|()| trainer.train(&mut model)).map_err(|error| anyhow!(error))?;
    let by_id: BTreeMap<_, _> = model.get_vocab().into_iter().map(|(piece, id)| (id, piece)).collect();
    Ok(by_id.into_values().filter(|piece| piece.chars().count() > 1).collect())
}
