//! What `fairseq-generate` prints: `S-3`, `T-3`, `H-3` and `D-3` lines among its log, in the order of its batches.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::data::corpus::heading::Heading;
use crate::data::corpus::table::{Table, ensure_few_enough};
use crate::data::corpus::text::Lines;

#[derive(Default)]
struct Sentence {
    source: Option<String>,
    reference: Option<String>,
    hypothesis: Option<String>,
    detokenized: Option<String>,
}

/// A line's letter, its sentence's number, and the rest.
fn parse(line: &str) -> Option<(&str, usize, &str)> {
    let (tag, rest) = line.split_once('\t').unwrap_or((line.trim_end(), ""));
    let (letter, number) = tag.split_once('-')?;
    Some((letter, number.parse().ok()?, rest))
}

pub(super) fn starts(text: &str) -> bool {
    let is_log_probability = |score: &str| score.trim().parse::<f64>().is_ok_and(|score| score <= 0.0);
    let has_scored_line = |letter| {
        let mut found = text.split(['\n', '\r']).filter_map(parse).filter(|(own, ..)| *own == letter);
        found.any(|(.., rest)| rest.split('\t').next().is_some_and(is_log_probability))
    };
    has_scored_line("H") || has_scored_line("D")
}

pub(super) fn read(lines: Lines, table: &mut Table<'_>) -> Result<()> {
    let mut sentences = BTreeMap::<usize, Sentence>::new();
    for line in lines {
        let line = line?;
        let Some((letter, number, rest)) = parse(&line.text) else { continue };
        let sentence = sentences.entry(number).or_default();
        let after_score = rest.split_once('\t').map_or("", |(_, text)| text);
        let (place, text) = match letter {
            "S" => (&mut sentence.source, rest),
            "T" => (&mut sentence.reference, rest),
            "H" => (&mut sentence.hypothesis, after_score),
            "D" => (&mut sentence.detokenized, after_score),
            _ => continue,
        };
        ensure!(
            letter != "S" || place.is_none(),
            "line {} has S-{number} again: is this two runs in one file?",
            line.number
        );
        // Of several hypotheses, the best comes first.
        place.get_or_insert_with(|| without_subword_marks(text));
        if sentences.len() > table.rows_needed() {
            sentences.pop_last();
        }
        ensure_few_enough(sentences.len())?;
    }
    for Sentence { source, reference, hypothesis, detokenized } in sentences.into_values() {
        let texts = [("source", source), ("reference", reference), ("hypothesis", detokenized.or(hypothesis))];
        let cells = texts.into_iter().filter_map(|(name, text)| Some((name, text?)));
        let cells: Vec<_> = cells.map(|(name, text)| (table.column(name, || Heading::parse(name)), text)).collect();
        table.push_record(cells, None)?;
    }
    Ok(())
}

/// As fairseq's `--post-process` undoes SentencePiece and subword-nmt.
fn without_subword_marks(text: &str) -> String {
    if text.contains('▁') { text.replace(' ', "").replace('▁', " ") } else { format!("{text} ").replace("@@ ", "") }
}
