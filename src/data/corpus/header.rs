//! What stands above the rows of a table that does not name its columns apart: titles, and a header.

use super::content::{Content, contents, ends_like_a_sentence, filled_cells, is_label, is_number};
use super::heading::{Heading, Role};
use super::part::names_a_set;
use super::table::Row;
use crate::common::language;

const MOST_TITLES: usize = 10;

#[derive(Default)]
pub(super) struct Top {
    pub titles: Vec<Row>,
    /// Empty if there is no header.
    pub headings: Vec<Heading>,
}

/// Takes the titles and the header off `rows`.
pub(super) fn take_top(rows: &mut Vec<Row>) -> Top {
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let widest = rows.iter().map(filled).max().unwrap_or(0);
    let is_narrow = |row: &Row| filled(row) < widest && (filled(row) == 1 || row.cell(0).starts_with('#'));
    let narrow = rows.iter().take(MOST_TITLES).take_while(|row| is_narrow(row)).count();
    // A block of details such as `Date, 1 May` may stand above a gap.
    let after_gap = rows.iter().take(MOST_TITLES).skip(1).position(|row| row.blanks_before > 0).map(|at| at + 1);
    let after_gap = after_gap.filter(|&at| rows.get(at).is_some_and(|row| names_columns(&row.cells)));
    let after_gap = after_gap.filter(|_| !rows.first().is_some_and(|row| names_columns(&row.cells)));
    if let Some(at) = after_gap.into_iter().chain([narrow, 0]).find(|&at| is_header(&rows[at..])) {
        let titles = rows.drain(..at).collect();
        return Top { titles, headings: rows.remove(0).cells.iter().map(|name| Heading::parse(name)).collect() };
    }
    // Such a row may also be a source whose reference is missing.
    let (above, body) = rows.split_at(narrow);
    let is_set_apart = body.first().is_some_and(|row| row.blanks_before > 0)
        && body.iter().skip(1).take(2).all(|row| row.blanks_before == 0);
    let is_title = |row: &&Row| {
        let text = row.cells.concat();
        is_set_apart || text.starts_with('#') || !ends_like_a_sentence(&text) && is_punctuated(body, 0)
    };
    let titles = above.iter().take_while(is_title).count();
    Top { titles: rows.drain(..titles).collect(), headings: Vec::new() }
}

/// A row that names two different things, or is only the word `source`.
pub(super) fn names_columns(cells: &[String]) -> bool {
    // Language codes also stand beside the sentences of a pair.
    if cells.iter().filter(|cell| ends_like_a_sentence(cell)).count() > 1 {
        return false;
    }
    let headings: Vec<_> = cells.iter().map(|cell| Heading::parse(cell)).collect();
    let meaning = |heading: &Heading| (heading.role, heading.language.as_deref().map(str::to_lowercase));
    let mut known = headings.iter().filter(|heading| heading.is_known()).map(meaning);
    known.next().is_some_and(|first| known.any(|other| other != first))
        || matches!(&headings[..], [only] if only.role == Role::Source)
        || names_a_set(cells)
}

/// Whether the first row is a header, by its names or by being unlike the rows below it.
fn is_header(rows: &[Row]) -> bool {
    let Some((first, body)) = rows.split_first() else { return false };
    if names_columns(&first.cells) {
        let is_code_of_every_row = |(column, cell): (usize, &String)| {
            Heading::parse(cell).language.is_some() && body.first().is_some_and(|next| next.cell(column) == cell)
        };
        // Joined files repeat their header, which leaves it one.
        return !first.cells.iter().enumerate().any(is_code_of_every_row) || body[0].cells == first.cells;
    }
    // pandas numbers the columns that have no names.
    let names = first.cells.iter().skip_while(|cell| cell.is_empty());
    if names.clone().count() > 1 && names.zip(0..).all(|(cell, number)| cell.parse() == Ok(number)) {
        return body.first().is_some_and(|next| !next.cells.iter().all(|cell| is_number(cell)));
    }
    if body.len() < 2 || !first.cells.iter().all(|cell| is_label(cell) && !is_number(cell)) {
        return false;
    }
    let contents = contents(body, first.cells.len());
    first.cells.iter().enumerate().any(|(column, cell)| {
        let heading = Heading::parse(cell);
        // "No" and "Hi" are sentences as well as codes.
        let is_name = heading.is_known() && cell.len() > 3 || heading.role != Role::Unknown || cell.contains('_');
        let is_all_numbers = contents[column] == Content::Numbers && filled_cells(body, column).all(is_number);
        is_all_numbers && contents.contains(&Content::Sentences) && (!cell.is_empty() || column == 0)
            || is_name && is_punctuated(body, column)
    })
}

/// Single words above sentences may be a header in words that we do not know.
pub(super) fn may_have_header(rows: &[Row]) -> bool {
    let Some((first, body)) = rows.split_first() else { return false };
    let is_name =
        |(column, cell): (usize, &String)| is_label(cell) && !cell.contains(' ') && is_punctuated(body, column);
    first.cells.len() > 1 && body.len() > 1 && first.cells.iter().enumerate().all(is_name)
}

/// The Tatoeba Challenge has no header, but starts each row with the languages of its two sentences.
pub(super) fn headings_from_codes(rows: &[Row]) -> Option<Vec<Heading>> {
    let heading = |column| {
        let code = rows.first().filter(|row| row.cells.len() == 4)?.cell(column);
        let language = language::from_code(code)?;
        let is_throughout = rows.iter().all(|row| language::from_code(row.cell(column)) == Some(language));
        is_throughout.then(|| Heading::stated(code, Role::Text, Some(code)))
    };
    Some(vec![Heading::default(), Heading::default(), heading(0)?, heading(1)?])
}

fn is_punctuated(rows: &[Row], column: usize) -> bool {
    2 * filled_cells(rows, column).filter(|cell| ends_like_a_sentence(cell)).count() > rows.len()
}
