//! Sentences to translate, with their references.

mod columns;
pub mod conllu;
mod formats;
mod sheet;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::files::file_name;
use crate::language::{self, Languages};
use crate::metrics::Tokenize;
use crate::wording::grouped;
use sheet::Sheet;
pub use sheet::read_text;

const DEMO: &str = include_str!("../../assets/demo.tsv");

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub source: String,
    /// Blank ones are left out.
    pub references: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Corpus {
    pub name: String,
    pub pairs: Vec<Pair>,
    /// Something about the choice of columns that the user should know.
    #[serde(skip)]
    pub note: Option<String>,
    /// True if a model of other languages would get other columns.
    #[serde(skip)]
    pub depends_on_languages: bool,
    #[serde(skip)]
    pub preview: Preview,
}

/// The start of the table that a corpus was read from.
#[derive(Debug, Default)]
pub struct Preview {
    pub names: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// As [`CorpusSource::columns`].
    pub chosen: Vec<usize>,
}

impl Corpus {
    /// How BLEU should split its references.
    pub fn tokenize(&self, target_language: Option<&str>) -> Tokenize {
        Tokenize::for_target(target_language, self.pairs.iter().flat_map(|pair| &pair.references).map(String::as_str))
    }

    pub fn has_references(&self) -> bool {
        self.pairs.iter().any(|pair| !pair.references.is_empty())
    }

    /// As captions name it, counted from 1.
    pub fn row_name(&self, row: usize) -> String {
        format!("{}, row {}", self.name, row + 1)
    }
}

/// Where a corpus is and which part of it is wanted. The default is the demo corpus.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CorpusSource {
    /// `-` is standard input.
    pub file: Option<PathBuf>,
    /// Text in place of a file.
    pub pasted: Option<Arc<str>>,
    /// Files whose lines pair with the rows of `file`. They replace its reference columns.
    pub references: Vec<PathBuf>,
    /// Counted from 1: the source, then any references.
    pub columns: Vec<usize>,
    pub limit: Option<usize>,
}

impl CorpusSource {
    /// One table, or a file of sources followed by files of references.
    pub fn files(paths: &[PathBuf]) -> Self {
        Self { file: paths.first().cloned(), references: paths.iter().skip(1).cloned().collect(), ..Self::default() }
    }

    pub fn is_demo(&self) -> bool {
        self.file.is_none() && self.pasted.is_none()
    }

    /// With the source and the first reference changed round, be they files or the `chosen` columns.
    #[must_use]
    pub fn swapped(&self, chosen: &[usize]) -> Self {
        match (&self.file, self.references.first()) {
            (Some(file), Some(reference)) => {
                Self { limit: self.limit, ..Self::files(&[reference.clone(), file.clone()]) }
            }
            _ => Self { columns: chosen.iter().take(2).rev().copied().collect(), ..self.clone() },
        }
    }

    /// Dropped files come in no set order, so one that is named as the source, such as `test.zh`, goes first.
    #[must_use]
    pub fn sources_first(mut self, languages: Option<Languages>) -> Self {
        let wanted = languages.and_then(|languages| language::from_code(&languages.source?));
        let is_source = |path: &Path| {
            file_name(path).split('.').skip(1).any(|part| {
                ["src", "source"].contains(&part) || language::from_code(part).is_some_and(|code| Some(code) == wanted)
            })
        };
        if let Some(file) = self.file.as_mut().filter(|file| !is_source(file))
            && let Some(source) = self.references.iter_mut().find(|path| is_source(path))
        {
            std::mem::swap(file, source);
        }
        self
    }

    pub fn load(&self, languages: &Languages) -> Result<Corpus> {
        let (name, sheet) = match (&self.file, &self.pasted) {
            (Some(path), _) => (file_name(path), Sheet::read(path)?),
            (None, Some(text)) => ("pasted text".to_owned(), Sheet::parse(&sheet::with_plain_line_ends(text), "")?),
            (None, None) => ("demo".to_owned(), Sheet::parse(DEMO, "tsv")?),
        };
        let choice = columns::choose(&sheet, &self.columns, languages, self.is_demo())
            .with_context(|| format!("cannot read {name}"))?;
        let mut pairs: Vec<_> = sheet.rows.iter().map(|row| choice.pair(row)).collect();
        ensure!(pairs.iter().any(|pair| !pair.source.is_empty()), "{name} has no sentences");
        if !self.references.is_empty() {
            pairs.iter_mut().for_each(|pair| pair.references.clear());
            self.references.iter().try_for_each(|path| add_references(&mut pairs, &name, path))?;
        }
        pairs.truncate(self.limit.unwrap_or(usize::MAX));
        let preview = choice.preview(&sheet);
        Ok(Corpus {
            name,
            pairs,
            preview,
            note: sheet.doubt().or(choice.note),
            depends_on_languages: choice.depends_on_languages,
        })
    }
}

/// Every line of a text file, blank ones too.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    Ok(sheet::read_text(path)?.lines().map(|line| line.trim().to_owned()).collect())
}

/// Fails unless two files' lines pair up. Blank lines at the end of the longer one do not count.
pub fn ensure_aligned<T: AsRef<str>>(one: (&str, &[T]), other: (&str, &[T])) -> Result<()> {
    let shorter = one.1.len().min(other.1.len());
    ensure!(
        one.1[shorter..].iter().chain(&other.1[shorter..]).all(|line| line.as_ref().is_empty()),
        "{} has {} lines but {} has {}",
        one.0,
        grouped(one.1.len()),
        other.0,
        grouped(other.1.len())
    );
    Ok(())
}

fn add_references(pairs: &mut [Pair], name: &str, path: &Path) -> Result<()> {
    let lines = read_lines(path)?;
    let sources: Vec<_> = pairs.iter().map(|pair| pair.source.as_str()).collect();
    ensure_aligned((name, &sources), (&file_name(path), &lines.iter().map(String::as_str).collect::<Vec<_>>()))?;
    for (pair, line) in pairs.iter_mut().zip(lines).filter(|(_, line)| !line.is_empty()) {
        pair.references.push(line);
    }
    Ok(())
}
