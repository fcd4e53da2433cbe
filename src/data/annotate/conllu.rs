//! Annotated sentences from CoNLL-U, and to it.

use anyhow::{Context, Result, ensure};

use super::tree::read_tree;
use super::{Sentence, Word};
use crate::data::corpus::conllu::{Block, blocks};

pub fn read_conllu(text: &str) -> Result<Vec<Sentence>> {
    let blocks = blocks(text)?;
    let read =
        |block: &Block<'_>| sentence(block).with_context(|| format!("in the sentence from line {}", block.lines[0].1));
    blocks.iter().filter(|block| !block.lines.is_empty()).map(read).collect()
}

fn sentence(block: &Block<'_>) -> Result<Sentence> {
    let lines: Vec<_> = block.lines.iter().filter(|(fields, _)| !fields[0].contains(['-', '.'])).collect();
    let mut sentence = Sentence::default();
    for (id, (fields, number)) in (1..).zip(&lines) {
        ensure!(fields[0].parse() == Ok(id), "line {number} should be word {id}");
        let label = |field: usize| if fields[field] == "_" { String::new() } else { fields[field].to_owned() };
        let [upos, xpos, feats, relation] = [3, 4, 5, 7].map(label);
        let head_id = if relation.is_empty() { Some(0) } else { fields[6].parse::<usize>().ok() };
        let head = head_id
            .filter(|&head_id| head_id <= lines.len() && head_id != id)
            .with_context(|| format!("the head on line {number} is no other word of the sentence"))?
            .checked_sub(1);
        let relation = relation.to_lowercase();
        sentence.words.push(Word { upos, xpos, feats, head, relation, ..Word::new(fields[1], 0..0) });
    }
    let mut placed = 0;
    for (token, last, is_spaced) in block.tokens() {
        let words = sentence.words.get_mut(placed..last).context("a range goes past the last word")?;
        place(words, token, sentence.text.len());
        sentence.text.extend([token, if is_spaced { " " } else { "" }]);
        placed = last;
    }
    let end = sentence.words.last().map_or(0, |word| word.span.end);
    sentence.text.truncate(end);
    sentence.tree = block.comment("constituency").map(|tree| read_tree(tree, lines.len())).transpose()?;
    Ok(sentence)
}

/// Gives each of a token's words its own part of it, if they spell it, and else all of it.
pub(super) fn place(words: &mut [Word], token: &str, mut start: usize) {
    let spell_it = words.iter().map(|word| &*word.form).collect::<String>().eq_ignore_ascii_case(token);
    for word in words {
        if spell_it {
            word.span = start..start + word.form.len();
            start = word.span.end;
        } else {
            word.span = start..start + token.len();
        }
    }
}

impl Sentence {
    /// With the blank line that ends it.
    pub fn to_conllu(&self, id: usize) -> String {
        let mut out = format!("# sent_id = {id}\n# text = {}\n", self.text);
        if let Some(tree) = &self.tree {
            out += &format!("# constituency = {}\n", tree.bracketed(&self.words));
        }
        let mut add_line = |id: String, fields: [&str; 9]| {
            out += &format!("{id}\t{}\n", fields.map(|field| if field.is_empty() { "_" } else { field }).join("\t"));
        };
        let mut number = 0;
        for token in self.tokens() {
            let span = token[0].span.clone();
            let touches_next = self.text[span.end..].starts_with(|next: char| !next.is_whitespace());
            let mut misc = if touches_next { "SpaceAfter=No" } else { "" };
            if token.len() > 1 {
                let range = format!("{}-{}", number + 1, number + token.len());
                add_line(range, [&self.text[span], "", "", "", "", "", "", "", std::mem::take(&mut misc)]);
            }
            for word @ Word { form, upos, xpos, feats, relation, .. } in token {
                number += 1;
                let head = if relation.is_empty() { String::new() } else { word.head_id().to_string() };
                add_line(number.to_string(), [form, "", upos, xpos, feats, &head, relation, "", misc]);
            }
        }
        out + "\n"
    }
}
