//! The one table that every format is read into, a row at a time.
//!
//! It holds the first [`SAMPLE`] rows whole, and chooses the columns from them, so a limit never changes the choice.
//! After that it keeps only the chosen cells of the wanted rows, and stops the reader when it has enough.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use anyhow::{Result, bail, ensure};

use super::columns::{Ambiguous, Choice};
use super::header::{Top, headings_from_codes, may_have_header, take_top};
use super::heading::Heading;
use super::selection::Selection;
use super::{Preview, columns, contrast_columns};
use crate::common::language::Languages;
use crate::common::wording::{counted, grouped, shortened};

pub(super) const SAMPLE: usize = 1000;
pub(super) const MOST_ROWS: usize = 10_000_000;
/// Further ones are not read.
pub(super) const MOST_COLUMNS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Pairs,
    Sources,
    References,
    /// A system's translations.
    Outputs,
    /// The rows of a contrastive set.
    Contrasts,
}

impl Wanted {
    /// Whether the file has whole rows, and so pairs with no other.
    pub fn stands_alone(self) -> bool {
        matches!(self, Self::Pairs | Self::Contrasts)
    }

    fn is_translations(self) -> bool {
        matches!(self, Self::References | Self::Outputs)
    }
}

/// What a file is read for.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub wanted: Wanted,
    pub languages: &'a Languages,
    /// Counted from 1, and empty if the user has not chosen.
    pub columns: &'a [usize],
    pub limit: Option<usize>,
    pub is_demo: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// One sentence a line.
    Lines,
    /// Cells by position, perhaps below titles and a header. A workbook has no separator.
    Grid { separator: Option<&'static str> },
    /// Cells by name.
    Records,
    /// Records of many languages, where one that lacks the source is no row of the corpus.
    SparseRecords,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    /// Its line or record, counted from 1.
    pub number: usize,
    pub blanks_before: usize,
    pub cells: Vec<String>,
    /// What names it in other files too, such as its document and segment.
    pub key: Option<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn set(&mut self, column: usize, text: String) {
        self.cells.resize(self.cells.len().max(column + 1), String::new());
        self.cells[column] = text;
    }

    fn filled_width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// One sentence is one line.
pub(super) fn cell(text: &str) -> String {
    let text = text.trim();
    if text.contains(['\n', '\r']) { text.replace("\r\n", " ").replace(['\n', '\r'], " ") } else { text.to_owned() }
}

/// That of most rows; of two, the smaller.
pub(super) fn usual_width(widths: impl Iterator<Item = usize>) -> usize {
    let mut widths: Vec<_> = widths.collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).rev().max_by_key(|same| same.len()).map_or(0, |same| same[0])
}

pub(super) fn ensure_few_enough(rows: usize) -> Result<()> {
    ensure!(
        rows <= MOST_ROWS,
        "it has more than {} rows, the most that Headscope reads: split it, or use --limit",
        grouped(MOST_ROWS)
    );
    Ok(())
}

/// Ends a reader early, as an error so that `?` passes it up. [`Table::fill`] catches it.
#[derive(Debug)]
struct Enough;

impl fmt::Display for Enough {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("enough rows are read")
    }
}

impl std::error::Error for Enough {}

pub(super) struct Table<'a> {
    pub request: Request<'a>,
    pub layout: Layout,
    /// Blank lines after the last row.
    pub blanks_at_end: usize,
    headings: Vec<Heading>,
    column_by_name: HashMap<String, usize>,
    sample: Vec<Row>,
    /// Made once the sample is full.
    choice: Option<Choice>,
    /// How many cells the rows of a grid should have.
    width: usize,
    records: usize,
    uneven_rows: Vec<usize>,
    left_out_by_cause: BTreeMap<&'static str, usize>,
    selection: Selection,
}

impl<'a> Table<'a> {
    /// Runs a format's reader, and gives the part of its table that was asked for.
    pub fn fill(request: Request<'a>, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Selection> {
        let mut table = Self {
            request,
            layout: Layout::Records,
            blanks_at_end: 0,
            headings: Vec::new(),
            column_by_name: HashMap::new(),
            sample: Vec::new(),
            choice: None,
            width: 0,
            records: 0,
            uneven_rows: Vec::new(),
            left_out_by_cause: BTreeMap::new(),
            selection: Selection::default(),
        };
        match read(&mut table) {
            Err(error) if !error.is::<Enough>() => Err(error),
            _ => table.finish(),
        }
    }

    /// How many rows a reader must give at most. Files that pair with others are counted to their end.
    pub fn rows_needed(&self) -> usize {
        let limit = self.request.limit.filter(|_| self.request.wanted.stands_alone());
        limit.map_or(usize::MAX, |limit| limit.max(SAMPLE))
    }

    pub fn note(&mut self, note: String) {
        self.selection.notes.push(note);
    }

    /// The column of a name, which is added if it is new.
    pub fn column(&mut self, name: &str, heading: impl FnOnce() -> Heading) -> usize {
        if let Some(&column) = self.column_by_name.get(name) {
            return column;
        }
        let column = self.headings.len();
        if column < MOST_COLUMNS {
            self.column_by_name.insert(name.to_owned(), column);
            self.headings.push(heading());
            self.consider_late_column(column);
        }
        column
    }

    /// A further reference or wrong translation may first come up after the sample.
    fn consider_late_column(&mut self, column: usize) {
        if let Some(choice) = self.choice.as_mut().filter(|_| self.request.wanted == Wanted::Contrasts) {
            let anew = contrast_columns::choose(&self.headings, &self.sample, &self.request).unwrap_or_default();
            if let Some(place) = anew.columns.iter().skip(2).position(|&chosen| chosen == column) {
                choice.columns.push(column);
                choice.parts.push(anew.parts[place + 2]);
            }
        }
        let takes_more = matches!(self.request.wanted, Wanted::Pairs | Wanted::References);
        if let Some(choice) = self.choice.as_mut().filter(|_| takes_more && self.request.columns.is_empty()) {
            let anew = columns::choose(&self.headings, &self.sample, &self.request);
            if anew.columns[1..].contains(&column) {
                choice.columns.push(column);
                choice.note = anew.note;
            }
        }
    }

    /// Adds a row from its cells, each with its [`Self::column`].
    pub fn push_record(&mut self, texts: impl IntoIterator<Item = (usize, String)>, key: Option<String>) -> Result<()> {
        self.records += 1;
        let mut row = Row { number: self.records, key, ..Row::default() };
        for (column, text) in texts.into_iter().filter(|(column, _)| *column < MOST_COLUMNS) {
            row.set(column, cell(&text));
        }
        self.push(row)
    }

    /// Counts a record that is no part of the corpus. `cause` follows "1 row".
    pub fn leave_out(&mut self, cause: &'static str) -> Result<()> {
        self.records += 1;
        self.count_left_out(self.records, cause)
    }

    fn count_left_out(&mut self, number: usize, cause: &'static str) -> Result<()> {
        *self.left_out_by_cause.entry(cause).or_default() += 1;
        self.selection.left_out.push(number - 1);
        ensure_few_enough(self.selection.left_out.len())
    }

    pub fn push(&mut self, row: Row) -> Result<()> {
        // A table that was copied from Markdown has a fence above and below it.
        if matches!(self.layout, Layout::Grid { .. }) && matches!(&row.cells[..], [only] if only.starts_with("```")) {
            return Ok(());
        }
        if self.choice.is_some() {
            self.select(&row)?;
        } else {
            self.sample.push(row);
            if self.sample.len() == SAMPLE {
                self.choose()?;
            }
        }
        if self.selection.count >= self.rows_needed() { Err(Enough.into()) } else { Ok(()) }
    }

    fn choose(&mut self) -> Result<()> {
        if let Layout::Grid { separator } = self.layout {
            self.read_top(separator);
        }
        let widest = self.sample.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let count = widest.max(self.headings.len()).max(1);
        self.headings.resize(count, Heading::default());
        let is_automatic = self.request.columns.is_empty() || self.request.wanted.is_translations() && count == 1;
        for column in self.request.columns.iter().filter(|_| !is_automatic) {
            ensure!((1..=count).contains(column), "there is no column {column}: its columns are 1 to {count}");
        }
        let mut choice = if self.request.wanted == Wanted::Contrasts {
            contrast_columns::choose(&self.headings, &self.sample, &self.request)?
        } else if is_automatic {
            columns::choose(&self.headings, &self.sample, &self.request)
        } else {
            Choice { columns: self.request.columns.iter().map(|column| column - 1).collect(), ..Choice::default() }
        };
        let doubt = choice.doubt.take().filter(|_| self.sample.iter().any(|row| row.filled_width() > 0));
        self.choice = Some(choice);
        self.selection.preview = self.preview();
        let sample = std::mem::take(&mut self.sample);
        sample.iter().try_for_each(|row| self.select(row))?;
        self.sample = sample;
        doubt.map_or(Ok(()), |cause| Err(self.ambiguous(cause)))
    }

    fn read_top(&mut self, separator: Option<&str>) {
        let Top { titles, headings } = take_top(&mut self.sample);
        if let Some(title) = titles.first().filter(|_| headings.is_empty()) {
            let text = shortened(&title.cells.concat(), 40);
            self.note(format!("left out {} above the table, as a title: \"{text}\"", counted(titles.len(), "row")));
        }
        if headings.is_empty() && may_have_header(&self.sample) {
            let is_set = self.request.wanted == Wanted::Contrasts;
            let names = if is_set { "source, correct and wrong" } else { "source and target" };
            self.note(format!("its first row is read as a pair: if it is a header, name the columns {names}"));
        }
        // A row without a tab lacks its reference, whereas a comma may well stand in a lone sentence.
        let widths =
            self.sample.iter().map(|row| row.cells.len()).filter(|&width| width > 1 || separator != Some("\t"));
        self.width = if headings.is_empty() { usual_width(widths).max(1) } else { headings.len() };
        self.headings =
            if headings.is_empty() { headings_from_codes(&self.sample).unwrap_or_default() } else { headings };
    }

    fn chosen(&self) -> &[usize] {
        self.choice.as_ref().map_or(&[], |choice| &choice.columns)
    }

    fn preview(&self) -> Preview {
        const ROWS: usize = 5;
        let name = |(heading, number): (&Heading, usize)| match &*heading.name {
            "" => format!("Column {number}"),
            name => name.to_owned(),
        };
        Preview {
            names: self.headings.iter().zip(1..).map(name).collect(),
            rows: self.sample.iter().take(ROWS).map(|row| row.cells.clone()).collect(),
            chosen: self.chosen().iter().map(|column| column + 1).collect(),
        }
    }

    fn ambiguous(&mut self, cause: String) -> anyhow::Error {
        Ambiguous { cause, preview: std::mem::take(&mut self.selection.preview) }.into()
    }

    /// Blank lines hold a place in a list of sentences, so that aligned files never shift.
    fn keeps_blank_lines(&self) -> bool {
        let is_list = self.layout == Layout::Lines && self.request.wanted != Wanted::Contrasts;
        is_list || self.request.wanted.is_translations() && self.headings.len() == 1
    }

    fn select(&mut self, row: &Row) -> Result<()> {
        self.check_width(row)?;
        let has_sources = !self.request.wanted.is_translations();
        if self.layout == Layout::SparseRecords && has_sources && row.cell(self.chosen()[0]).is_empty() {
            return self.count_left_out(row.number, "with no source");
        }
        // Rows with keys may be wanted in another file's order.
        let is_reordered = row.key.is_some() && !has_sources;
        let limit = self.request.limit.filter(|_| !is_reordered).unwrap_or(usize::MAX);
        if self.keeps_blank_lines() {
            self.selection.add_blanks(row.blanks_before, limit)?;
        }
        if self.request.wanted == Wanted::Contrasts && self.selection.count < limit {
            self.selection.numbers.push(row.number);
        }
        let chosen = self.choice.iter().flat_map(|choice| &choice.columns);
        self.selection.add(chosen.map(|&column| row.cell(column)), row.key.as_deref(), limit)
    }

    fn check_width(&mut self, row: &Row) -> Result<()> {
        let Layout::Grid { separator: Some(separator) } = self.layout else { return Ok(()) };
        let Row { number, .. } = row;
        let width = self.width;
        let is_wide = row.filled_width() > width;
        if is_wide && [",", ";"].contains(&separator) {
            bail!("line {number} has more than {width} cells: put text that has a \"{separator}\" in quotes");
        }
        if is_wide && self.request.columns.is_empty() {
            let separator = separator.replace('\t', "tab");
            let cells = row.filled_width();
            let cause =
                format!("row {number} has {cells} cells, not {width}, so a sentence there may hold a {separator}");
            return Err(self.ambiguous(cause));
        }
        if is_wide || row.cells.len() < width {
            self.uneven_rows.push(*number);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Selection> {
        if self.choice.is_none() {
            self.choose()?;
        }
        if self.keeps_blank_lines() {
            let room = MOST_ROWS.saturating_sub(self.selection.count);
            let most = if self.request.wanted == Wanted::Pairs { SAMPLE } else { room };
            self.selection.add_blanks(self.blanks_at_end.min(most), self.request.limit.unwrap_or(usize::MAX))?;
        }
        if !self.uneven_rows.is_empty() {
            let first: Vec<_> = self.uneven_rows.iter().take(5).map(usize::to_string).collect();
            let rows = counted(self.uneven_rows.len(), "row");
            let more = if self.uneven_rows.len() > first.len() { ", …" } else { "" };
            let cells = counted(self.width, "cell");
            self.note(format!("{rows} without the usual {cells}: row {}{more}", first.join(", ")));
        }
        for (cause, count) in std::mem::take(&mut self.left_out_by_cause) {
            self.note(format!("left out {} {cause}", counted(count, "row")));
        }
        let choice = self.choice.take().unwrap_or_default();
        self.selection.notes.extend(choice.note);
        self.selection.parts = choice.parts;
        self.selection.left_out.sort_unstable();
        self.selection.preview.chosen = choice.columns.iter().map(|column| column + 1).collect();
        self.selection.labels = choice.columns.iter().map(|&column| columns::label(&self.headings, column)).collect();
        self.selection.depends_on_languages =
            self.request.columns.is_empty() && self.headings.iter().any(|heading| heading.language.is_some());
        Ok(self.selection)
    }
}
