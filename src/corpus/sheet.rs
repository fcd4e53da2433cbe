//! A file as rows of cells.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::columns::Heading;
use super::formats;
use crate::files::file_name;

/// After unpacking.
const LARGEST_FILE: u64 = 1 << 30;
/// Formats that would be misread as plain text.
const OTHER_FORMATS: [&str; 10] = ["bz2", "zst", "zip", "xlsx", "xls", "docx", "parquet", "tmx", "xml", "sgm"];

pub(super) struct Sheet {
    pub header: Option<Vec<Heading>>,
    /// The header as it was written.
    pub names: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Sheet {
    pub fn read(path: &Path) -> Result<Self> {
        let format = extension(&if ["gz", "xz"].contains(&&*extension(path)) {
            path.with_extension("")
        } else {
            path.to_owned()
        });
        ensure!(
            !OTHER_FORMATS.contains(&&*format),
            "{} is a .{format} file: unpack it, or save it as CSV or as tab-separated text",
            file_name(path)
        );
        Self::parse(&read_text(path)?, &format).with_context(|| format!("cannot read {}", file_name(path)))
    }

    /// Text with a tab in every line is a table, whatever its `format`. A quote in one is text.
    pub fn parse(text: &str, format: &str) -> Result<Self> {
        let filled = || text.lines().filter(|line| !line.trim().is_empty());
        match format {
            "csv" => return formats::csv(text),
            "jsonl" | "ndjson" | "json" => return formats::json(text),
            "conllu" => return formats::conllu(text),
            "tsv" => {
                let is_split_by =
                    |separator: &char| filled().nth(1).is_some() && filled().all(|line| line.contains(*separator));
                if let Some(separator) = [';', ','].into_iter().filter(|_| !text.contains('\t')).find(is_split_by) {
                    bail!(
                        "it has no tabs, but a \"{separator}\" in every line: name it .csv, or .txt if it has only one column"
                    );
                }
            }
            _ if filled().all(|line| line.contains('\t')) => {}
            _ => {
                return Ok(Self {
                    header: None,
                    names: Vec::new(),
                    rows: text.lines().map(|line| vec![line.trim().to_owned()]).collect(),
                });
            }
        }
        Ok(Self::table(filled().map(|line| line.split('\t').map(|cell| cell.trim().to_owned()).collect()).collect()))
    }

    /// Plain text that looks like a table with a gap.
    pub fn doubt(&self) -> Option<String> {
        let tabbed = self.rows.iter().filter(|row| row.first().is_some_and(|cell| cell.contains('\t'))).count();
        let plain = self
            .rows
            .iter()
            .position(|row| row.first().is_some_and(|cell| !cell.is_empty() && !cell.contains('\t')))?;
        (2 * tabbed > self.rows.len()).then(|| {
            format!(
                "line {} has no tab, so every line is read whole as a source: name the file .tsv if it is a table",
                plain + 1
            )
        })
    }

    /// Finds the header, if there is one. Rows of one cell above it are a title.
    pub fn table(mut rows: Vec<Vec<String>>) -> Self {
        let below_titles = rows.iter().take_while(|row| row.iter().skip(1).all(String::is_empty)).count();
        let found = [below_titles, 0].into_iter().find_map(|at| Some((at, Heading::parse_row(rows.get(at)?)?)));
        let names = found.as_ref().and_then(|found| rows.drain(..=found.0).next_back()).unwrap_or_default();
        Self { header: found.map(|found| found.1), names, rows }
    }
}

/// UTF-8, or UTF-16 with a byte-order mark, packed or not; every line ends in `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let (mut bytes, failed) = (Vec::new(), || format!("cannot read {}", path.display()));
    let too_large = || format!("{} is larger than 1 GiB, the most that Headscope reads: split it", file_name(path));
    let stream: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        let file = std::fs::File::open(path).with_context(failed)?;
        ensure!(file.metadata().with_context(failed)?.len() <= LARGEST_FILE, too_large());
        match &*extension(path) {
            "gz" => Box::new(flate2::read::MultiGzDecoder::new(file)),
            "xz" => Box::new(lzma_rust2::XzReader::new(std::io::BufReader::new(file), true)),
            _ => Box::new(file),
        }
    };
    ensure!(
        stream.take(LARGEST_FILE + 1).read_to_end(&mut bytes).with_context(failed)? as u64 <= LARGEST_FILE,
        too_large()
    );
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = with_plain_line_ends(&text);
    if let Some(at) = text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        bail!(
            "line {} of {} is not UTF-8 text: save the file as UTF-8",
            text[..at].matches('\n').count() + 1,
            file_name(path)
        );
    }
    Ok(text)
}

/// A lone carriage return ends lines only in a file that has no other line ends. Elsewhere it would shift aligned files.
pub(super) fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', if text.contains('\n') { " " } else { "\n" })
}
