//! Annotated sentences from CoNLL-U, and to it.

use std::fmt::Write;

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
    let lines: Vec<_> = block.lines.iter().filter(|line| !line.0[0].contains(['-', '.'])).collect();
    let mut sentence = Sentence::default();
    for (id, (fields, number)) in (1..).zip(&lines) {
        ensure!(fields[0].parse() == Ok(id), "line {number} should be word {id}");
        let [upos, xpos, feats, relation] =
            [3, 4, 5, 7].map(|field| if fields[field] == "_" { "" } else { fields[field] });
        let head = if relation.is_empty() { Some(0) } else { fields[6].parse::<usize>().ok() };
        let head = head
            .filter(|&head| head <= lines.len() && head != id)
            .with_context(|| format!("the head on line {number} is no other word of the sentence"))?;
        let [form, upos, xpos, feats] = [fields[1], upos, xpos, feats].map(str::to_owned);
        sentence.words.push(Word {
            form,
            span: 0..0,
            upos,
            xpos,
            feats,
            head: head.checked_sub(1),
            relation: relation.to_lowercase(),
        });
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
            let at = word.form.len();
            word.span = start..start + at;
            start += at;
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
        let mut number = 0;
        for token in self.words.chunk_by(|a, b| a.span == b.span) {
            let span = token[0].span.clone();
            let mut misc =
                if self.text[span.end..].starts_with(|c: char| !c.is_whitespace()) { "SpaceAfter=No" } else { "_" };
            if token.len() > 1 {
                let _ = writeln!(
                    out,
                    "{}-{}\t{}\t_\t_\t_\t_\t_\t_\t_\t{misc}",
                    number + 1,
                    number + token.len(),
                    &self.text[span]
                );
                misc = "_";
            }
            for word in token {
                number += 1;
                let head = if word.relation.is_empty() {
                    String::new()
                } else {
                    word.head.map_or(0, |head| head + 1).to_string()
                };
                let fields = [&word.form, "", &word.upos, &word.xpos, &word.feats, &head, &word.relation, "", misc];
                let _ = writeln!(
                    out,
                    "{number}\t{}",
                    fields.map(|field| if field.is_empty() { "_" } else { field }).join("\t")
                );
            }
        }
        out + "\n"
    }
}
