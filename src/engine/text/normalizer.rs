//! SentencePiece's normalisation.
//!
//! The `tokenizers` crate applies a character map by grapheme and takes the shortest rule, which
//! drops the second accent of decomposed Vietnamese. SentencePiece takes the longest, as this does.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};

use super::SEPARATOR;

const VALUE: u32 = (1 << 31) - 1;
const HAS_VALUE: u32 = 0x100;

/// What replaces each text.
pub(super) type Rules = BTreeMap<String, String>;

pub(super) struct Normalizer {
    /// A double-array trie from byte strings to offsets in `replacements`.
    trie: Vec<u32>,
    replacements: Vec<u8>,
    adds_leading_space: bool,
    collapses_spaces: bool,
}

#[derive(Default)]
pub(super) struct Normalized {
    pub text: String,
    /// For each byte of `text`, the bytes of the original that it came from.
    origins: Vec<Range<usize>>,
}

impl Normalized {
    pub fn origin(&self, bytes: Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start..self.origins[bytes.end - 1].end
    }

    fn push(&mut self, character: char, origin: Range<usize>) {
        self.text.push(character);
        self.origins.resize(self.text.len(), origin);
    }
}

impl Normalizer {
    pub fn new(character_map: &[u8], adds_leading_space: bool, collapses_spaces: bool) -> Result<Self> {
        let (trie, replacements) = match character_map.split_first_chunk() {
            Some((size, rest)) => {
                rest.split_at_checked(u32::from_le_bytes(*size) as usize).context("its character map is cut short")?
            }
            None => Default::default(),
        };
        let trie = trie.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Ok(Self { trie, replacements: replacements.to_vec(), adds_leading_space, collapses_spaces })
    }

    pub fn normalize(&self, text: &str) -> Normalized {
        let mut out = Normalized::default();
        if self.adds_leading_space && !text.is_empty() {
            out.push(SEPARATOR, 0..0);
        }
        let mut at = 0;
        let mut follows_space = true;
        while let Some(character) = text[at..].chars().next() {
            let unchanged = (character.len_utf8(), &text[at..at + character.len_utf8()]);
            let (length, replacement) = self.longest_rule(&text[at..]).unwrap_or(unchanged);
            for (offset, character) in replacement.char_indices() {
                // A space that a rule puts around a mark does not stand for the mark.
                let origin = match character {
                    ' ' if !replacement[offset..].trim_start().is_empty() => at..at,
                    ' ' if !replacement.trim_start().is_empty() => at + length..at + length,
                    _ => at..at + length,
                };
                if !(character == ' ' && follows_space && self.collapses_spaces) {
                    out.push(if character == ' ' { SEPARATOR } else { character }, origin);
                }
                follows_space = character == ' ';
            }
            at += length;
        }
        if self.collapses_spaces {
            out.text.truncate(out.text.trim_end_matches(SEPARATOR).len());
        }
        out
    }

    /// How many bytes of `text` to replace, and with what.
    fn longest_rule(&self, text: &str) -> Option<(usize, &str)> {
        let children = |unit: u32| ((unit >> 10) << ((unit & 0x200) >> 6)) as usize;
        let mut node = children(*self.trie.first()?);
        let mut longest = None;
        for (length, byte) in (1..).zip(text.bytes().take_while(|&byte| byte != 0)) {
            node ^= usize::from(byte);
            let is_of_byte = |unit: &&u32| *unit & (!VALUE | 0xff) == u32::from(byte);
            let Some(&unit) = self.trie.get(node).filter(is_of_byte) else { break };
            node ^= children(unit);
            if unit & HAS_VALUE != 0 && text.is_char_boundary(length) {
                longest = Some((length, self.trie.get(node)? & VALUE));
            }
        }
        let (length, offset) = longest?;
        let replacement = std::ffi::CStr::from_bytes_until_nul(self.replacements.get(offset as usize..)?).ok()?;
        Some((length, replacement.to_str().ok()?))
    }
}

/// The map that [`Normalizer::new`] reads. Each node of its trie has a block of 256 units to itself.
pub(super) fn character_map(rules: &Rules) -> Vec<u8> {
    let mut trie = vec![0u32; 256];
    let mut replacements = Vec::new();
    let children = |trie: &mut Vec<u32>, node: usize| {
        if trie[node] >> 10 == 0 {
            trie[node] |= ((node ^ trie.len()) as u32) << 10;
            trie.resize(trie.len() + 256, 0);
        }
        node ^ (trie[node] >> 10) as usize
    };
    for (from, to) in rules {
        let node = from.bytes().fold(0, |node, byte| {
            let child = children(&mut trie, node) ^ usize::from(byte);
            trie[child] |= u32::from(byte);
            child
        });
        let value = children(&mut trie, node);
        trie[node] |= HAS_VALUE;
        trie[value] = !VALUE | replacements.len() as u32;
        replacements.extend(to.bytes().chain([0]));
    }
    [4 * trie.len() as u32].into_iter().chain(trie).flat_map(u32::to_le_bytes).chain(replacements).collect()
}
