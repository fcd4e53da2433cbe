//! Translations that were made elsewhere, beside their references.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::selection::cells;
use super::table::{Request, Wanted};
use super::{read, read_beside};
use crate::common::language::Languages;
use crate::common::wording::shortened;

pub struct Translated {
    pub output: String,
    /// At least one from each file, be it blank.
    pub references: Vec<String>,
}

pub struct Translations {
    pub rows: Vec<Translated>,
    /// Which columns were taken, and then any notes.
    pub report: Vec<String>,
}

impl Translations {
    /// `columns` are that of the translations, and then those of the references, where the files have several.
    pub fn read(
        outputs: &Path,
        references: &[PathBuf],
        languages: &Languages,
        columns: &[usize],
        limit: Option<usize>,
    ) -> Result<Self> {
        let (output_column, reference_columns) = columns.split_at(columns.len().min(1));
        let request = Request { wanted: Wanted::Outputs, languages, columns: output_column, limit, is_demo: false };
        let first = read(outputs, request)?;
        let mut rows: Vec<_> =
            first.rows().map(|row| Translated { output: row.to_owned(), references: Vec::new() }).collect();
        let mut taken = vec![format!("{}: translations from {}", first.name, first.columns_named(..))];
        let mut notes = first.named_notes();
        for path in references {
            let file = read_beside(path, &first, Request { columns: reference_columns, ..request })?;
            ensure!(file.filled_count > 0, "{} has no sentences", file.name);
            let beside = file.rows_beside(&first)?.into_iter().chain(std::iter::repeat(""));
            for (row, references) in rows.iter_mut().zip(beside) {
                let filled: Vec<_> = cells(references).filter(|cell| !cell.is_empty()).map(str::to_owned).collect();
                row.references.extend(if filled.is_empty() { vec![String::new()] } else { filled });
            }
            taken.push(format!("references from {} of {}", file.columns_named(..), file.name));
            notes.extend(file.named_notes());
        }
        rows.truncate(limit.unwrap_or(usize::MAX));
        let example = rows.first().map(|row| {
            let reference = row.references.first().map_or("", String::as_str);
            format!("; first \"{}\" against \"{}\"", shortened(&row.output, 60), shortened(reference, 60))
        });
        let mut report = vec![taken.join(", ") + &example.unwrap_or_default()];
        report.extend(notes.into_iter().map(|note| format!("note: {note}")));
        Ok(Self { rows, report })
    }
}
