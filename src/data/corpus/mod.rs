//! Sentences to translate, with their references.
//!
//! A reader in `formats` streams a file's rows into a `table`, which finds the `header`, has `columns` choose by each
//! column's `heading` and `content`, and keeps a `selection` of the cells. For a contrastive set,
//! `contrast_columns` chooses instead, and gives each column its `part`.

mod columns;
pub mod conllu;
mod content;
mod contrast_columns;
mod contrast_table;
mod formats;
mod header;
mod heading;
mod part;
mod scored;
mod selection;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::common::files::file_name;
use crate::common::language::{self, Languages};
use crate::common::wording::shortened;
use crate::data::metrics::Tokenize;
pub use columns::Ambiguous;
pub use contrast_table::ContrastTable;
pub use part::Part;
pub use scored::Translations;
use selection::{Selection, cells};
use table::{Request, Table, Wanted};
use text::Text;
pub use text::read_text;

const DEMO: &str = include_str!("../../../assets/demo.tsv");

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub source: String,
    /// Blank ones are left out.
    pub references: Vec<String>,
}

impl Pair {
    fn with_references<'a>(mut self, cells: impl Iterator<Item = &'a str>) -> Self {
        for cell in cells.filter(|cell| !cell.is_empty()) {
            // Most have one, for which a growing list would make room for four.
            self.references.reserve_exact(1);
            self.references.push(cell.to_owned());
        }
        self
    }

    fn quoted(&self) -> String {
        let sides = [&self.source].into_iter().chain(self.references.first());
        sides.map(|text| format!("\"{}\"", shortened(text, 60))).collect::<Vec<_>>().join(" → ")
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Corpus {
    pub name: String,
    pub pairs: Vec<Pair>,
    /// Which columns were taken, with the first pair. It is empty unless the corpus was read from its source.
    #[serde(skip)]
    pub taken: String,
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

    /// The lines in which a command says how it read the corpus.
    pub fn report(&self) -> impl Iterator<Item = String> {
        let taken = (!self.taken.is_empty()).then(|| format!("{}: {}", self.name, self.taken));
        taken.into_iter().chain(self.note.iter().map(|note| format!("note: {}: {note}", self.name)))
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
    /// Files whose rows pair with the rows of `file`. They replace its reference columns.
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

    pub fn name(&self) -> String {
        self.file.as_deref().map_or_else(|| if self.is_demo() { "demo" } else { "pasted text" }.to_owned(), file_name)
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

    /// Fails with [`Ambiguous`] where the user must choose the columns.
    pub fn load(&self, languages: &Languages) -> Result<Corpus> {
        let has_own_references = self.references.is_empty();
        let request = Request {
            wanted: if has_own_references { Wanted::Pairs } else { Wanted::Sources },
            languages,
            columns: if has_own_references { &self.columns } else { &self.columns[..self.columns.len().min(1)] },
            limit: self.limit,
            is_demo: self.is_demo(),
        };
        let sources = match &self.file {
            Some(path) => read(path, request)?,
            None => read_string(&self.name(), self.pasted.as_deref().unwrap_or(DEMO), request)?,
        };
        ensure!(sources.has_sentences, "{} has no sentences", sources.name);
        let mut pairs = Vec::with_capacity(sources.rows().count());
        for mut cells in sources.rows().map(cells) {
            let source = cells.next().unwrap_or_default().to_owned();
            pairs.push(Pair { source, references: Vec::new() }.with_references(cells));
        }
        let mut taken = vec![format!("sources from {}", sources.columns_named(..1))];
        taken.extend((sources.labels.len() > 1).then(|| format!("references from {}", sources.columns_named(1..))));
        let mut notes = sources.notes.clone();
        let mut depends_on_languages = sources.depends_on_languages;
        for path in &self.references {
            let file = read_beside(path, &sources, Request { columns: &[], ..request }).map_err(without_chooser)?;
            for (pair, row) in pairs.iter_mut().zip(file.rows_beside(&sources)?) {
                *pair = std::mem::take(pair).with_references(cells(row));
            }
            taken.push(format!("references from {} of {}", file.columns_named(..), file.name));
            notes.extend(file.named_notes());
            depends_on_languages |= file.depends_on_languages;
        }
        taken.extend((taken.len() == 1).then(|| "no references".to_owned()));
        let first = pairs.iter().find(|pair| !pair.source.is_empty()).map(|pair| format!("; first {}", pair.quoted()));
        Ok(Corpus {
            name: sources.name,
            pairs,
            taken: taken.join(", ") + &first.unwrap_or_default(),
            note: (!notes.is_empty()).then(|| notes.join("; ")),
            depends_on_languages,
            preview: sources.preview,
        })
    }

    /// For a corpus that a workspace had open. Where the columns are in doubt, they are set to the first that fit,
    /// which are those that it was saved with.
    pub fn reload(&mut self, languages: &Languages) -> Result<Corpus> {
        self.load(languages).or_else(|error| {
            self.columns = error.downcast::<Ambiguous>()?.preview.chosen;
            self.load(languages)
        })
    }
}

fn read(path: &Path, request: Request<'_>) -> Result<Selection> {
    let selection = Table::fill(request, |table| formats::read_file(path, table));
    Ok(selection.with_context(|| text::cannot_read(path))?.named(file_name(path)))
}

fn read_string(name: &str, text: &str, request: Request<'_>) -> Result<Selection> {
    let selection =
        Table::fill(request, |table| formats::read_text(Text::new(Cursor::new(text.to_owned()))?, "", table));
    Ok(selection.with_context(|| format!("cannot read {name}"))?.named(name.to_owned()))
}

/// Reads the references for the rows of `first`.
fn read_beside(path: &Path, first: &Selection, request: Request<'_>) -> Result<Selection> {
    let limit = request.limit.map(|limit| limit.saturating_add(first.left_out.len()));
    read(path, Request { wanted: Wanted::References, limit, ..request })
}

/// The user's choice of columns is for the corpus, so it cannot help with a file of references.
fn without_chooser(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<Ambiguous>() {
        Some(Ambiguous { cause, .. }) => anyhow!(
            "{error}: {cause}: give it a header that names the reference, or open it as the corpus with --columns"
        ),
        None => error,
    }
}

/// Every line of a text file, blank ones too.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    Ok(read_text(path)?.lines().map(|line| line.trim().to_owned()).collect())
}
