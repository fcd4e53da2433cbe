//! A file read as a contrastive set: its cells, each with the part that its column plays.

use anyhow::{Result, ensure};

use super::part::Part;
use super::selection::{Selection, cells};
use super::table::{Request, Wanted};
use super::{CorpusSource, read, read_string};
use crate::common::language::Languages;

pub struct ContrastTable {
    pub name: String,
    /// Which columns were taken.
    pub taken: String,
    pub notes: Vec<String>,
    selection: Selection,
}

impl ContrastTable {
    /// `source` is a file or pasted text.
    pub fn read(source: &CorpusSource, name: String, languages: &Languages) -> Result<Self> {
        ensure!(
            source.references.is_empty(),
            "a contrastive set is one table, and takes no file of references: join the files, as with paste"
        );
        let CorpusSource { columns, limit, .. } = source;
        let request = Request { wanted: Wanted::Contrasts, languages, columns, limit: *limit, is_demo: false };
        let mut selection = match &source.file {
            Some(path) => read(path, request)?,
            None => read_string(&name, source.pasted.as_deref().unwrap_or_default(), request)?,
        };
        let notes = std::mem::take(&mut selection.notes);
        Ok(Self { name, taken: taken(&selection), notes, selection })
    }

    /// Each with its line or record, counted from 1.
    pub fn rows(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = (Part, &str)>)> {
        let Selection { numbers, parts, .. } = &self.selection;
        numbers.iter().copied().zip(self.selection.rows().map(|row| parts.iter().copied().zip(cells(row))))
    }

    /// Whether these two cells are the names of their columns.
    pub fn is_header(&self, source: &str, correct: &str) -> bool {
        let preview = &self.selection.preview;
        preview.chosen.iter().take(2).map(|column| &preview.names[column - 1]).eq([source, correct])
    }
}

/// As in "sources from column 1, correct translations from column 2, wrong translations from columns 3, 4".
fn taken(selection: &Selection) -> String {
    let mut columns: Vec<_> = selection.parts.iter().zip(&selection.labels).collect();
    columns.sort_by_key(|(part, _)| **part);
    let describe = |alike: &[(&Part, &String)]| {
        let labels: Vec<_> = alike.iter().map(|(_, label)| label.as_str()).collect();
        let ending = if labels.len() == 1 { "" } else { "s" };
        format!("{} from column{ending} {}", alike[0].0.plural(), labels.join(", "))
    };
    columns.chunk_by(|one, other| one.0 == other.0).map(describe).collect::<Vec<_>>().join(", ")
}
