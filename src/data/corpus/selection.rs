//! The chosen cells of one file, and how they pair up with those of another.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use super::Preview;
use super::part::Part;
use super::table::ensure_few_enough;
use super::text::{LARGEST_FILE, TOO_LARGE};
use crate::common::wording::grouped;

/// No cell holds a line end, so the two can stand between cells and after rows.
const BETWEEN_CELLS: &str = "\r";

#[derive(Default)]
pub(super) struct Selection {
    pub name: String,
    /// The kept rows in one string, so that a file with too many is refused before it has taken much memory.
    text: String,
    /// Of the kept rows, if the format has keys.
    keys: Vec<String>,
    /// The rows that were read, kept or not.
    pub count: usize,
    /// The same without the blank ones at the end.
    pub filled_count: usize,
    /// Whether the first chosen column has any text.
    pub has_sentences: bool,
    /// Where rows were left out, among all of the file's, from 0.
    pub left_out: Vec<usize>,
    /// Of the chosen columns.
    pub labels: Vec<String>,
    /// Of the chosen columns, in a contrastive set.
    pub parts: Vec<Part>,
    /// The line or record of each kept row, in a contrastive set.
    pub numbers: Vec<usize>,
    pub notes: Vec<String>,
    pub depends_on_languages: bool,
    pub preview: Preview,
}

/// The cells of one of [`Selection::rows`].
pub(super) fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.split(BETWEEN_CELLS)
}

impl Selection {
    /// Rows past `limit` are only counted.
    pub fn add<'a>(&mut self, cells: impl Iterator<Item = &'a str>, key: Option<&str>, limit: usize) -> Result<()> {
        self.count += 1;
        let is_kept = self.count <= limit;
        for (place, cell) in cells.enumerate() {
            if !cell.is_empty() {
                self.filled_count = self.count;
                self.has_sentences |= place == 0;
            }
            if is_kept {
                self.append(if place == 0 { "" } else { BETWEEN_CELLS })?;
                self.append(cell)?;
            }
        }
        if is_kept {
            self.append("\n")?;
            self.keys.extend(key.map(str::to_owned));
        }
        ensure_few_enough(self.count.min(limit))
    }

    pub fn add_blanks(&mut self, count: usize, limit: usize) -> Result<()> {
        let kept = count.min(limit.saturating_sub(self.count));
        self.count += count;
        ensure_few_enough(self.count.min(limit))?;
        self.append(&"\n".repeat(kept))
    }

    fn append(&mut self, text: &str) -> Result<()> {
        ensure!((self.text.len() + text.len()) as u64 <= LARGEST_FILE, TOO_LARGE);
        self.text.try_reserve(text.len()).ok().context("its text does not fit in memory: use --limit")?;
        self.text.push_str(text);
        Ok(())
    }

    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn named_notes(&self) -> Vec<String> {
        self.notes.iter().map(|note| format!("{}: {note}", self.name)).collect()
    }

    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator('\n')
    }

    /// `column 2 (en)` or `columns 2, 3`, for the chosen ones in `places`.
    pub fn columns_named(&self, places: impl std::slice::SliceIndex<[String], Output = [String]>) -> String {
        let labels = &self.labels[places];
        format!("column{} {}", if labels.len() == 1 { "" } else { "s" }, labels.join(", "))
    }

    /// Its rows in the order of `first`'s: by their keys if both have them, and else by their places.
    pub fn rows_beside(&self, first: &Self) -> Result<Vec<&str>> {
        if !self.keys.is_empty() && !first.keys.is_empty() {
            let by_key: HashMap<_, _> = self.keys.iter().zip(self.rows()).collect();
            let find =
                |key| by_key.get(key).copied().with_context(|| format!("{} lacks {key} of {}", self.name, first.name));
            let rows = first.keys.iter().map(find).collect::<Result<_>>()?;
            ensure!(self.count == first.count, self.mismatch(first));
            return Ok(rows);
        }
        // A plain file may have a line for each row that the other leaves out.
        let has_all = self.left_out.is_empty() && self.count >= first.count + first.left_out.len();
        let skipped = if has_all { &first.left_out[..] } else { &[] };
        let is_aligned = self.filled_count <= first.count + skipped.len() && first.filled_count <= self.count;
        ensure!(is_aligned, self.mismatch(first));
        let rows = self.rows().enumerate().filter(|(place, _)| skipped.binary_search(place).is_err());
        Ok(rows.map(|(_, row)| row).collect())
    }

    fn mismatch(&self, first: &Self) -> String {
        let left_out = |file: &Self| match file.left_out.len() {
            0 => String::new(),
            count => format!(" (and {} left out)", grouped(count)),
        };
        let [ours, theirs] = [self, first].map(|file| grouped(file.count));
        format!("{} has {theirs} lines{} but {} has {ours}{}", first.name, left_out(first), self.name, left_out(self))
    }
}
