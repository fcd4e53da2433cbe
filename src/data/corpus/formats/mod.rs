//! One reading step for each format. Each only puts rows into a [`Table`], and none chooses columns.

mod conllu;
mod delimited;
mod fairseq;
mod json;
mod parquet;
mod sgml;
mod suites;
mod workbook;
mod xml;

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Result, bail};

use super::table::Table;
use super::text::{self, Text};

/// Formats that would be misread as plain text.
const OTHER_FORMATS: [&str; 14] =
    ["bz2", "zst", "zip", "tar", "tgz", "7z", "xls", "xlsb", "ods", "docx", "pdf", "arrow", "po", "srt"];

pub(super) fn read_file(path: &Path, table: &mut Table<'_>) -> Result<()> {
    let ending = if text::is_packed(path) { text::ending(&path.with_extension("")) } else { text::ending(path) };
    match &*ending {
        "parquet" => parquet::read(seekable(path)?, table),
        "xlsx" | "xlsm" => workbook::read(seekable(path)?, table),
        other if OTHER_FORMATS.contains(&other) => {
            bail!("it is a .{other} file: unpack it, or save it as CSV or as tab-separated text")
        }
        _ => read_text(Text::new(text::unpacked(path)?)?, &ending, table),
    }
}

/// Where the `ending` names no format, the start of the text does.
pub(super) fn read_text(text: Text, ending: &str, table: &mut Table<'_>) -> Result<()> {
    match ending {
        "csv" => delimited::read_csv(text.lines(), table),
        "jsonl" | "ndjson" | "json" => json::read(text, table),
        "conllu" => conllu::read(text.lines(), table),
        _ if sgml::starts(&text.start) => sgml::read(text.lines(), table),
        "sgm" | "sgml" => sgml::read(text.lines(), table),
        "xml" | "tmx" | "xlf" | "xliff" | "sdlxliff" => xml::read(text, table),
        _ if xml::starts(&text.start) => xml::read(text, table),
        _ if json::starts(&text.start) => json::read(text, table),
        _ if fairseq::starts(&text.start) => fairseq::read(text.lines(), table),
        "tsv" => delimited::read_tsv(text.lines(), table),
        _ => delimited::read_any(text.lines(), table),
    }
}

/// Binary formats have their index at the end, so a packed one is unpacked into a temporary file.
fn seekable(path: &Path) -> Result<File> {
    let mut stream = text::unpacked(path)?;
    if !text::is_packed(path) {
        return Ok(File::open(path)?);
    }
    let mut file = tempfile::tempfile()?;
    std::io::copy(&mut stream, &mut file)?;
    file.rewind()?;
    Ok(file)
}
