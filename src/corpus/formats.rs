//! CSV, JSON Lines and CoNLL-U as rows of cells.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::columns::Heading;
use super::sheet::Sheet;

type Rows = Vec<Vec<String>>;

/// One sentence is one line.
fn cell(text: &str) -> String {
    text.trim().replace(['\n', '\r'], " ")
}

/// Rows that are not blank, and the line where each starts.
fn records(text: &str, delimiter: char) -> Result<(Vec<u64>, Rows)> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter as u8)
        .from_reader(text.as_bytes());
    let mut found = (Vec::new(), Vec::new());
    for record in reader.records() {
        let record = record?;
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let line = record.position().map_or(0, |position| position.line())
            + text[start..].bytes().take_while(|&byte| byte == b'\n').count() as u64;
        let row: Vec<_> = record.iter().map(cell).collect();
        if row.iter().any(|cell| !cell.is_empty()) {
            found.extend([(line, row)]);
        }
    }
    Ok(found)
}

/// The line of the first quote that opens a cell and is not closed at that cell's end.
fn stray_quote(text: &str, delimiter: char) -> Option<usize> {
    let (mut rest, ends_cell) = (text, |c: char| c == delimiter || c == '\n');
    while !rest.is_empty() {
        if let Some(mut inside) = rest.strip_prefix('"') {
            let after = loop {
                match inside.split_once('"').map(|parts| parts.1) {
                    Some(after) if after.starts_with('"') => inside = &after[1..],
                    after => break after.map(|after| after.trim_start_matches(' ')),
                }
            };
            match after.filter(|after| after.is_empty() || after.starts_with(ends_cell)) {
                Some(after) => rest = after,
                None => return Some(text[..text.len() - rest.len()].matches('\n').count() + 1),
            }
        }
        rest = rest.split_once(ends_cell).map_or("", |parts| parts.1);
    }
    None
}

pub(super) fn csv(text: &str) -> Result<Sheet> {
    // Excel can name the separator in a first line.
    let stated = text
        .strip_prefix("sep=")
        .and_then(|rest| rest.split_once('\n'))
        .and_then(|(named, rest)| Some((named.chars().next().filter(char::is_ascii)?, rest)));
    let (delimiter, text) = stated.map_or_else(|| delimiter_of(text).map(|delimiter| (delimiter, text)), Ok)?;
    if let Some(line) = stray_quote(text, delimiter) {
        bail!(
            "line {line} has a quote that opens a cell but does not close it: a quote inside a cell is written twice"
        );
    }
    let (lines, rows) = records(text, delimiter)?;
    let sheet = Sheet::table(rows);
    let filled = |row: &[String]| row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let width = sheet.names.len().max(if sheet.header.is_some() { 0 } else { usual_width(&sheet.rows) });
    match sheet.rows.iter().position(|row| filled(row) > width) {
        Some(row) => bail!(
            "line {} has more than {width} cells: put text that has a \"{delimiter}\" in quotes",
            lines[lines.len() - sheet.rows.len() + row]
        ),
        None => Ok(sheet),
    }
}

/// That of most rows; of two, the smaller.
fn usual_width(rows: &[Vec<String>]) -> usize {
    let mut widths: Vec<_> = rows.iter().map(Vec::len).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).rev().max_by_key(|same| same.len()).map_or(0, |same| same[0])
}

fn delimiter_of(text: &str) -> Result<char> {
    const SAMPLE: usize = 1 << 16;
    let sample = &text[..text.floor_char_boundary(SAMPLE)];
    // In order of weight: it gives a header, quotes stand around its cells, and how many rows it cuts alike.
    let fit = |delimiter: char| -> Result<_> {
        let rows = records(sample, delimiter)?.1;
        let width = usual_width(&rows);
        let alike = rows.iter().filter(|row| row.len() == width).count();
        let is_titled = rows.iter().take(5).any(|row| row.len() > 1 && Heading::parse_row(row).is_some());
        let is_quoted = [format!("\"{delimiter}"), format!("{delimiter}\"")].iter().any(|edge| sample.contains(edge));
        Ok((width > 1 || is_titled)
            .then(|| ((is_titled, stray_quote(text, delimiter).is_none(), alike, is_quoted), delimiter)))
    };
    let mut fits: Vec<_> =
        ['\t', ';', ','].into_iter().map(fit).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    fits.sort_by_key(|fit| std::cmp::Reverse(fit.0));
    match fits[..] {
        [] => Ok(','),
        [(best, ';'), (next, _), ..] if best == next => {
            bail!("both \",\" and \";\" could be what separates its columns: add a header, such as source;target")
        }
        [(_, delimiter), ..] => Ok(delimiter),
    }
}

/// Named cells, whose names become the header.
#[derive(Default)]
struct Named {
    names: Vec<String>,
    rows: Rows,
}

impl Named {
    const MOST_COLUMNS: usize = 256;

    fn add<'a>(&mut self, cells: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut row = Vec::new();
        for (name, text) in cells {
            if !self.names.iter().any(|known| known == name) && self.names.len() < Self::MOST_COLUMNS {
                self.names.push(name.to_owned());
            }
            if let Some(column) = self.names.iter().position(|known| known == name) {
                row.resize(row.len().max(column + 1), String::new());
                row[column] = cell(text);
            }
        }
        self.rows.push(row);
    }

    fn sheet(self) -> Sheet {
        Sheet { header: Heading::parse_row(&self.names), names: self.names, rows: self.rows }
    }
}

/// Objects, one a line or in one list. The text fields of `translation` count as the object's own.
pub(super) fn json(text: &str) -> Result<Sheet> {
    let mut named = Named::default();
    for value in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let value = value.map_err(|error| anyhow!("it is not JSON: {error}"))?;
        for item in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            let fields = item["translation"]
                .as_object()
                .or(item.as_object())
                .with_context(|| format!("its entry {} is not an object of texts", named.rows.len() + 1))?;
            let is_sentence = |name: &str| !["id", "idx", "uid"].contains(&name) || fields.len() <= 2;
            named.add(
                fields
                    .iter()
                    .filter(|field| is_sentence(field.0))
                    .filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))),
            );
        }
    }
    Ok(named.sheet())
}

/// A sentence's `text`, or else its words; `text_en` and the like are translations.
pub(super) fn conllu(text: &str) -> Result<Sheet> {
    let mut named = Named::default();
    for block in super::conllu::blocks(text)? {
        let words: String =
            block.tokens().flat_map(|(token, _, is_spaced)| [token, if is_spaced { " " } else { "" }]).collect();
        let source = block.comment("text").unwrap_or(&words);
        let translations = block.comments.iter().filter_map(|&(name, value)| {
            Some((name.strip_prefix("text_").filter(|code| crate::language::from_code(code).is_some())?, value))
        });
        if !source.trim().is_empty() {
            named.add([("source", source)].into_iter().chain(translations));
        }
    }
    Ok(named.sheet())
}
