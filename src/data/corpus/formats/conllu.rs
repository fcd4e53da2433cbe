//! CoNLL-U: a sentence's `text`, or else its words. `text_en` and the like are translations.

use anyhow::Result;

use crate::common::language;
use crate::data::corpus::conllu::blocks_from;
use crate::data::corpus::heading::Heading;
use crate::data::corpus::table::Table;
use crate::data::corpus::text::Lines;

pub(super) fn read(lines: Lines, table: &mut Table<'_>) -> Result<()> {
    let mut sentence = String::new();
    let mut first_line = 1;
    for line in lines {
        let line = line?;
        if line.blanks_before > 0 {
            push(&std::mem::take(&mut sentence), first_line, table)?;
            first_line = line.number;
        }
        sentence.extend([&line.text, "\n"]);
    }
    push(&sentence, first_line, table)
}

fn push(sentence: &str, first_line: usize, table: &mut Table<'_>) -> Result<()> {
    for block in blocks_from(sentence, first_line)? {
        let words: String =
            block.tokens().flat_map(|(token, _, is_spaced)| [token, if is_spaced { " " } else { "" }]).collect();
        let source = block.comment("text").unwrap_or(&words);
        let translations = block.comments.iter().filter_map(|&(name, value)| {
            Some((name.strip_prefix("text_").filter(|code| language::from_code(code).is_some())?, value))
        });
        if !source.trim().is_empty() {
            let texts = [("source", source)].into_iter().chain(translations);
            let cells: Vec<_> =
                texts.map(|(name, text)| (table.column(name, || Heading::parse(name)), text.to_owned())).collect();
            table.push_record(cells, None)?;
        }
    }
    Ok(())
}
