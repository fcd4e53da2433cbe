//! Which columns of a table are the source and the references.

use anyhow::{Result, ensure};

use super::sheet::Sheet;
use super::{Pair, Preview};
use crate::language::{self, Languages};

/// With or without a number.
const REFERENCE_NAMES: [&str; 6] = ["target", "tgt", "trg", "reference", "ref", "translation"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Heading {
    Source,
    Reference,
    Language(&'static str),
    Other,
}

impl Heading {
    fn parse(cell: &str) -> Self {
        match &*cell.trim_matches('"').to_lowercase() {
            "source" | "src" => Self::Source,
            name if REFERENCE_NAMES
                .contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || "_- ".contains(c))) =>
            {
                Self::Reference
            }
            name => language::from_code(name).or_else(|| language::from_name(name)).map_or(Self::Other, Self::Language),
        }
    }

    /// A row is a header if it names two different things, or is only the word `source`.
    pub fn parse_row(cells: &[String]) -> Option<Vec<Self>> {
        let headings: Vec<_> = cells.iter().map(|cell| Self::parse(cell)).collect();
        let mut named = headings.iter().filter(|&&heading| heading != Self::Other);
        let is_header =
            named.next().is_some_and(|first| named.any(|other| other != first)) || headings == [Self::Source];
        is_header.then_some(headings)
    }
}

pub(super) struct Choice {
    source: usize,
    references: Vec<usize>,
    pub note: Option<String>,
    pub depends_on_languages: bool,
}

impl Choice {
    fn fixed(source: usize, references: impl IntoIterator<Item = usize>) -> Self {
        Self { source, references: references.into_iter().collect(), note: None, depends_on_languages: false }
    }

    pub fn preview(&self, sheet: &Sheet) -> Preview {
        const SIZE: [usize; 2] = [5, 24];
        let rows: Vec<Vec<_>> =
            sheet.rows.iter().take(SIZE[0]).map(|row| row.iter().take(SIZE[1]).cloned().collect()).collect();
        let width = rows.iter().map(Vec::len).chain([sheet.names.len().min(SIZE[1])]).max().unwrap_or(0);
        let name = |column: usize| {
            sheet
                .names
                .get(column)
                .filter(|name| !name.is_empty())
                .cloned()
                .unwrap_or_else(|| format!("Column {}", column + 1))
        };
        let chosen = [self.source].into_iter().chain(self.references.iter().copied().filter(|&column| column < width));
        Preview { names: (0..width).map(name).collect(), rows, chosen: chosen.map(|column| column + 1).collect() }
    }

    pub fn pair(&self, row: &[String]) -> Pair {
        let references = self.references.iter().filter_map(|&column| row.get(column)).filter(|cell| !cell.is_empty());
        Pair { source: row.get(self.source).cloned().unwrap_or_default(), references: references.cloned().collect() }
    }
}

/// `asked` is counted from 1, and is empty if the user has not chosen.
pub(super) fn choose(sheet: &Sheet, asked: &[usize], languages: &Languages, is_demo: bool) -> Result<Choice> {
    if let Some((source, references)) = asked.split_first() {
        let count = sheet.rows.iter().map(Vec::len).max().unwrap_or(1);
        for column in asked {
            ensure!((1..=count).contains(column), "there is no column {column}: its columns are 1 to {count}");
        }
        return Ok(Choice::fixed(source - 1, references.iter().map(|column| column - 1)));
    }
    let Some(header) = &sheet.header else {
        // A spreadsheet that does not start at column A is saved with empty columns in front.
        let first = sheet.rows.iter().filter_map(|row| row.iter().position(|cell| !cell.is_empty())).min().unwrap_or(0);
        return Ok(Choice::fixed(first, [first + 1]));
    };

    let column_of = |heading: Heading| header.iter().position(|&other| other == heading);
    let in_language = |code: &Option<String>| column_of(Heading::Language(language::from_code(code.as_ref()?)?));
    let named: Vec<_> = (0..header.len()).filter(|&column| header[column] != Heading::Other).collect();
    let matched = column_of(Heading::Source).or_else(|| in_language(&languages.source));
    let demo_default = column_of(Heading::Language("en")).filter(|_| is_demo);
    let source = matched
        .or(demo_default)
        .or_else(|| named.iter().copied().find(|&column| header[column] != Heading::Reference))
        .unwrap_or(0);
    // A column in a third language is no reference.
    let by_place =
        named.iter().copied().find(|&column| column != source).filter(|_| languages.target.is_none() && !is_demo);
    let reference = column_of(Heading::Reference)
        .or_else(|| in_language(&languages.target))
        .or(by_place)
        .filter(|&column| column != source);
    let note = match (&languages.source, &languages.target) {
        (Some(language), _) if matched.is_none() => {
            Some(format!("no column is in the model's source language, {language}, so column {} is used", source + 1))
        }
        (_, Some(language)) if reference.is_none() && header.len() > 1 => {
            Some(format!("no column is in the model's target language, {language}, so there are no references"))
        }
        _ => None,
    };
    let further = (0..header.len())
        .filter(|&column| header[column] == Heading::Reference && Some(column) != reference && column != source);
    let depends_on_languages = header.iter().any(|heading| matches!(heading, Heading::Language(_)));
    Ok(Choice { note, depends_on_languages, ..Choice::fixed(source, reference.into_iter().chain(further)) })
}
