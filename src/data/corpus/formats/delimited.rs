//! Plain text, and text whose cells are set apart by tabs, commas, semicolons or `|||`.
//!
//! Quotes are read strictly here. CSV libraries let a stray one swallow the rows after it, and could not tell a
//! spreadsheet's quotes from those of a sentence.

use anyhow::{Result, anyhow, bail};

use crate::data::corpus::header::names_columns;
use crate::data::corpus::table::{Layout, MOST_COLUMNS, Row, SAMPLE, Table, cell, usual_width};
use crate::data::corpus::text::{LONGEST_LINE, Line, Lines};

const TAB: &str = "\t";
/// As fast_align and Moses write it.
const BARS: &str = "|||";
const CSV_SEPARATORS: [&str; 3] = [TAB, ";", ","];

/// A table if its lines have separators, and else one sentence a line.
pub(super) fn read_any(mut lines: Lines, table: &mut Table<'_>) -> Result<()> {
    let sample = lines.peek(SAMPLE)?;
    let is_split_by = |separator: &str| {
        let split = sample.iter().filter(|line| line.text.trim().contains(separator)).count();
        // A file that pairs with another is a list of sentences, some of which may hold a tab.
        let mostly = table.request.wanted.stands_alone() && 2 * split > sample.len();
        mostly || !sample.is_empty() && sample.iter().all(|line| line.text.contains(separator))
    };
    if is_split_by(TAB) {
        return read_tsv(lines, table);
    }
    let separator = Some(BARS).filter(|bars| is_split_by(bars));
    read_unquoted(lines, separator, table)
}

pub(super) fn read_tsv(mut lines: Lines, table: &mut Table<'_>) -> Result<()> {
    stated_separator(&mut lines)?;
    let sample = lines.peek(SAMPLE)?;
    if sample.len() > 1 && !sample.iter().any(|line| line.text.contains(TAB)) {
        let is_everywhere = |separator: &&str| sample.iter().all(|line| line.text.contains(separator));
        if let Some(separator) = [";", ",", BARS].into_iter().find(is_everywhere) {
            bail!(
                "it has no tabs, but a \"{separator}\" in every line: name it .csv, or .txt if it has only one column"
            );
        }
    }
    if is_quoted_by_a_spreadsheet(sample) {
        read_quoted(lines, TAB, table)
    } else {
        read_unquoted(lines, Some(TAB), table)
    }
}

pub(super) fn read_csv(mut lines: Lines, table: &mut Table<'_>) -> Result<()> {
    let separator = match stated_separator(&mut lines)? {
        Some(separator) => separator,
        None => separator_of(lines.peek(SAMPLE)?)?,
    };
    read_quoted(lines, separator, table)
}

/// Excel can name the separator in a first line.
fn stated_separator(lines: &mut Lines) -> Result<Option<&'static str>> {
    let stated = lines.peek(1)?.first().and_then(|line| line.text.strip_prefix("sep="));
    let separator =
        [TAB, ";", ",", "|", ":", " "].into_iter().find(|known| stated.is_some_and(|text| text.starts_with(known)));
    if separator.is_some() {
        lines.next();
    }
    Ok(separator)
}

fn read_unquoted(mut lines: Lines, separator: Option<&'static str>, table: &mut Table<'_>) -> Result<()> {
    table.layout = if separator.is_some() { Layout::Grid { separator } } else { Layout::Lines };
    // A spreadsheet may have quoted just one cell, far down. No sentence is written that way.
    let unquoted = |text: &str| match quoted_cell(text.trim(), TAB) {
        Quoted::Closed { inside, rest: "" } if inside.contains("\"\"") => cell(&inside.replace("\"\"", "\"")),
        _ => cell(text),
    };
    for line in lines.by_ref() {
        let Line { number, blanks_before, text } = line?;
        let cells = match separator {
            Some(separator) => text.split(separator).take(MOST_COLUMNS).map(unquoted).collect(),
            None => vec![cell(&text)],
        };
        table.push(Row { number, blanks_before, cells, key: None })?;
    }
    table.blanks_at_end = lines.blanks_at_end();
    Ok(())
}

fn read_quoted(mut lines: Lines, separator: &'static str, table: &mut Table<'_>) -> Result<()> {
    table.layout = Layout::Grid { separator: Some(separator) };
    let mut empty_rows = 0;
    while let Some(record) = next_record(&mut lines, separator)? {
        let row = record.row;
        empty_rows += row.blanks_before;
        if row.cells.iter().all(String::is_empty) {
            empty_rows += 1;
        } else {
            table.push(Row { blanks_before: std::mem::take(&mut empty_rows), ..row })?;
        }
    }
    table.blanks_at_end = empty_rows + lines.blanks_at_end();
    Ok(())
}

enum Quoted<'a> {
    No,
    Closed {
        inside: &'a str,
        rest: &'a str,
    },
    /// It may close on a later line.
    Open,
    /// It closes before the end of its cell.
    Stray,
}

/// The cell that `text` starts with.
fn quoted_cell<'a>(text: &'a str, separator: &str) -> Quoted<'a> {
    let Some(opened) = text.strip_prefix('"') else { return Quoted::No };
    let mut after = opened;
    loop {
        match after.split_once('"') {
            None => return Quoted::Open,
            Some((_, rest)) if rest.starts_with('"') => after = &rest[1..],
            Some((_, rest)) => {
                let inside = &opened[..opened.len() - rest.len() - 1];
                let rest = if separator == " " { rest } else { rest.trim_start_matches(' ') };
                let ends_cell = rest.is_empty() || rest.starts_with(separator);
                return if ends_cell { Quoted::Closed { inside, rest } } else { Quoted::Stray };
            }
        }
    }
}

struct Record {
    row: Row,
    /// For each cell.
    is_quoted: Vec<bool>,
}

/// A quoted cell may go on over several lines.
fn next_record(lines: &mut impl Iterator<Item = Result<Line>>, separator: &str) -> Result<Option<Record>> {
    let Some(Line { number, blanks_before, mut text }) = lines.next().transpose()? else { return Ok(None) };
    let stray = || {
        anyhow!(
            "line {number} has a quote that opens a cell but does not close it: a quote inside a cell is written twice"
        )
    };
    let mut record = Record { row: Row { number, blanks_before, ..Row::default() }, is_quoted: Vec::new() };
    let mut start = 0;
    while start <= text.len() && record.row.cells.len() < MOST_COLUMNS {
        let rest = &text[start..];
        let (content, after, is_quoted) = match quoted_cell(rest.trim_start_matches(' '), separator) {
            Quoted::Closed { inside, rest } => (cell(&inside.replace("\"\"", "\"")), rest.len(), true),
            Quoted::Stray if rest.starts_with('"') => return Err(stray()),
            Quoted::Open if rest.starts_with('"') => {
                // Only a line with a quote that is not doubled can close it.
                loop {
                    let line = lines.next().transpose()?.filter(|_| text.len() < LONGEST_LINE).ok_or_else(stray)?;
                    text.extend([&" ".repeat(line.blanks_before + 1), &line.text].map(String::as_str));
                    if line.text.replace("\"\"", "").contains('"') {
                        break;
                    }
                }
                continue;
            }
            _ => {
                let end = rest.find(separator).unwrap_or(rest.len());
                (cell(&rest[..end]), rest.len() - end, false)
            }
        };
        record.row.cells.push(content);
        record.is_quoted.push(is_quoted);
        start = text.len() - after + separator.len();
    }
    Ok(Some(record))
}

/// The records of the first lines, and whether their quotes are all in order.
fn sampled(sample: &[Line], separator: &str) -> (Vec<Record>, bool) {
    let mut lines = sample.iter().cloned().map(Ok);
    let mut records = Vec::new();
    let mut is_in_order = true;
    while let Some(record) = next_record(&mut lines, separator).transpose() {
        // The sample may end inside a cell.
        is_in_order &= record.is_ok() || sample.len() == SAMPLE && lines.len() == 0 && !records.is_empty();
        records.extend(record);
    }
    (records, is_in_order)
}

/// A program quotes every cell of text, or exactly those that need it. Sentences have quotes anywhere.
fn is_quoted_by_a_spreadsheet(sample: &[Line]) -> bool {
    let (records, is_in_order) = sampled(sample, TAB);
    let cells = |quoted: bool| {
        let all = records.iter().flat_map(|record| record.row.cells.iter().zip(&record.is_quoted));
        all.filter(move |(_, is_quoted)| **is_quoted == quoted).map(|(cell, _)| cell)
    };
    if !is_in_order || cells(true).next().is_none() || cells(false).any(|cell| cell.contains('"')) {
        return false;
    }
    let is_whole = |record: &&Record| record.is_quoted.iter().filter(|&&is_quoted| is_quoted).count() > 1;
    let filled = |record: &Record| {
        let mut cells = record.row.cells.iter().zip(&record.is_quoted);
        cells.all(|(cell, &is_quoted)| is_quoted || !cell.contains(char::is_alphabetic))
    };
    let has_all_quoted = 2 * records.iter().filter(is_whole).filter(|record| filled(record)).count() > records.len();
    // Excel also quotes a cell for its comma.
    let has_commas_quoted =
        cells(true).all(|cell| cell.contains([',', '"'])) && !cells(false).any(|cell| cell.contains(','));
    let is_even = |widths: Vec<usize>| widths.iter().all(|&width| width > 1 && width == widths[0]);
    let quotes_make_it_even = is_even(records.iter().map(|record| record.row.cells.len()).collect())
        && !is_even(sample.iter().map(|line| line.text.split(TAB).count()).collect());
    has_all_quoted || has_commas_quoted && records.len() == sample.len() || quotes_make_it_even
}

/// How well a separator cuts a file, with what weighs most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    gives_header: bool,
    has_quotes_in_order: bool,
    rows_cut_alike: usize,
    has_quoted_cells: bool,
}

fn separator_of(sample: &[Line]) -> Result<&'static str> {
    let fit = |separator| {
        let (records, has_quotes_in_order) = sampled(sample, separator);
        let widths = || records.iter().map(|record| record.row.cells.len());
        let width = usual_width(widths());
        let is_header = |record: &Record| record.row.cells.len() > 1 && names_columns(&record.row.cells);
        let fit = Fit {
            gives_header: records.iter().take(5).any(is_header),
            has_quotes_in_order,
            rows_cut_alike: widths().filter(|&other| other == width).count(),
            has_quoted_cells: records.iter().any(|record| record.is_quoted.contains(&true)),
        };
        (width > 1 || fit.gives_header).then_some((fit, separator))
    };
    let mut fits: Vec<_> = CSV_SEPARATORS.into_iter().filter_map(fit).collect();
    fits.sort_by_key(|&(fit, _)| std::cmp::Reverse(fit));
    match fits[..] {
        [] => Ok(if fit("|").is_some_and(|(fit, _)| fit.gives_header) { "|" } else { "," }),
        [(best, ";"), (next, _), ..] if best == next => {
            bail!("both \",\" and \";\" could be what separates its columns: add a header, such as source;target")
        }
        [(_, separator), ..] => Ok(separator),
    }
}
