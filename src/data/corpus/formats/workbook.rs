//! Excel workbooks, a cell at a time, so that the range that a sheet declares costs nothing.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

use crate::data::corpus::header::take_top;
use crate::data::corpus::table::{Layout, MOST_COLUMNS, Row, Table, cell};

/// After unpacking. It is lower than other files' limit, since a workbook's texts are all loaded at once.
const LARGEST_WORKBOOK: u64 = 256 << 20;
/// How many rows tell what a sheet holds.
const GLANCE: usize = 20;

type Workbook = Xlsx<BufReader<File>>;

pub(super) fn read(mut file: File, table: &mut Table<'_>) -> Result<()> {
    ensure_small_enough(&file)?;
    file.rewind()?;
    let mut workbook = Workbook::new(BufReader::new(file))?;
    let Some(sheet) = sheet_to_read(&mut workbook, table)? else { return Ok(()) };
    table.layout = Layout::Grid { separator: None };
    read_rows(&mut workbook, &sheet, usize::MAX, |row| table.push(row))
}

/// The sizes that an archive states may be false, so its parts are measured.
fn ensure_small_enough(file: &File) -> Result<()> {
    let mut archive =
        zip::ZipArchive::new(BufReader::new(file)).context("it is damaged, has a password, or is no workbook")?;
    let mut size = 0;
    for part in 0..archive.len() {
        size += io::copy(&mut archive.by_index(part)?.take(LARGEST_WORKBOOK + 1 - size), &mut io::sink())?;
        ensure!(size <= LARGEST_WORKBOOK, "it unpacks to more than 256 MiB, the most for a workbook: save it as CSV");
    }
    Ok(())
}

/// What a sheet starts with, from the least likely to be the corpus to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    OneColumn,
    Table,
    TableWithHeader,
}

fn sheet_to_read(workbook: &mut Workbook, table: &mut Table<'_>) -> Result<Option<String>> {
    let mut filled = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        let mut rows = Vec::new();
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            read_rows(workbook, &sheet.name, GLANCE, |row| {
                rows.push(row);
                Ok(())
            })?;
        }
        let is_named = take_top(&mut rows).headings.iter().any(|heading| heading.names_sentences());
        let wide = rows.iter().filter(|row| row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1).count();
        match rows.len() {
            0 => {}
            _ if is_named => filled.push((Likeness::TableWithHeader, sheet.name)),
            count if 2 * wide > count => filled.push((Likeness::Table, sheet.name)),
            _ => filled.push((Likeness::OneColumn, sheet.name)),
        }
    }
    let best = filled.iter().map(|(likeness, _)| *likeness).max();
    let likeliest =
        Vec::from_iter(filled.iter().filter(|(likeness, _)| Some(*likeness) == best).map(|(_, name)| &**name));
    match likeliest[..] {
        [] => Ok(None),
        [name] => {
            if filled.len() > 1 {
                table.note(format!("of its {} sheets, \"{name}\" is read", filled.len()));
            }
            Ok(Some(name.to_owned()))
        }
        _ => bail!(
            "the sheet \"{}\" could be the corpus: hide the others, or save it by itself",
            likeliest.join("\" or \"")
        ),
    }
}

/// Gives up to `most` rows that are not empty.
fn read_rows(workbook: &mut Workbook, sheet: &str, most: usize, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let mut row = Row::default();
    let mut taken = 0;
    while taken < most
        && let Some(found) = cells.next_cell()?
    {
        let number = found.get_position().0 as usize + 1;
        let column = found.get_position().1 as usize;
        let text = match Data::from(found.get_value().clone()) {
            Data::Error(_) => String::new(),
            value => cell(&value.to_string()),
        };
        if text.is_empty() || column >= MOST_COLUMNS {
            continue;
        }
        if number != row.number {
            let next = Row { number, blanks_before: number.saturating_sub(row.number + 1), ..Row::default() };
            let finished = std::mem::replace(&mut row, next);
            if !finished.cells.is_empty() {
                take(finished)?;
                taken += 1;
            }
        }
        row.set(column, text);
    }
    if taken < most && !row.cells.is_empty() { take(row) } else { Ok(()) }
}
