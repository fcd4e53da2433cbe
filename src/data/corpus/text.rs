//! A file as a stream of text: unpacked, decoded, and cut into lines.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::common::files::file_name;

/// After unpacking.
pub(super) const LARGEST_FILE: u64 = 1 << 30;
pub(super) const TOO_LARGE: &str = "it is larger than 1 GiB, the most that Headscope reads: split it";
pub(super) const LONGEST_LINE: usize = 64 << 20;
/// How much of a text is looked at to tell its format and its line ends.
const START: u64 = 1 << 20;

pub(super) fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn is_packed(path: &Path) -> bool {
    ["gz", "xz"].contains(&&*ending(path))
}

/// A file's bytes, or those of standard input for `-`. Reading fails past [`LARGEST_FILE`].
pub(super) fn unpacked(path: &Path) -> Result<impl Read + use<>> {
    let stream: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= LARGEST_FILE, TOO_LARGE);
        match &*ending(path) {
            "gz" => Box::new(flate2::read::MultiGzDecoder::new(file)),
            "xz" => Box::new(lzma_rust2::XzReader::new(BufReader::new(file), true)),
            _ => Box::new(file),
        }
    };
    Ok(Capped(stream.take(LARGEST_FILE + 1)))
}

struct Capped(io::Take<Box<dyn Read>>);

impl Read for Capped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        if self.0.limit() == 0 { Err(io::Error::other(TOO_LARGE)) } else { Ok(length) }
    }
}

/// UTF-8, or UTF-16 with a byte-order mark, as UTF-8.
pub(super) struct Text {
    /// Its first part, which `stream` gives too.
    pub start: String,
    pub stream: Box<dyn BufRead>,
}

impl Text {
    pub fn new(bytes: impl Read + 'static) -> Result<Self> {
        let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut start = Vec::new();
        decoded.by_ref().take(START).read_to_end(&mut start)?;
        let whole_lines = start.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        checked(&start[..whole_lines], 1)?;
        Ok(Self {
            start: String::from_utf8_lossy(&start).into_owned(),
            stream: Box::new(BufReader::with_capacity(1 << 16, Cursor::new(start).chain(decoded))),
        })
    }

    pub fn lines(self) -> Lines {
        // A lone carriage return ends lines only where nothing else does. Elsewhere it would shift aligned files.
        let line_end = if self.start.contains('\r') && !self.start.contains('\n') { b'\r' } else { b'\n' };
        Lines { stream: self.stream, line_end, ahead: VecDeque::new(), read: 0, last_filled: 0 }
    }
}

fn checked(bytes: &[u8], first_line: usize) -> Result<&str> {
    let fault = match (std::str::from_utf8(bytes), bytes.iter().position(|&byte| byte == 0)) {
        (Ok(text), None) => return Ok(text),
        (Err(error), _) => error.valid_up_to(),
        (_, Some(zero)) => zero,
    };
    let line = first_line + bytes[..fault].iter().filter(|&&byte| byte == b'\n').count();
    bail!("line {line} is not UTF-8 text: save the file as UTF-8")
}

#[derive(Clone)]
pub(super) struct Line {
    /// Counted from 1.
    pub number: usize,
    pub blanks_before: usize,
    pub text: String,
}

/// The lines that are not blank. Blank ones are only counted, so they take no memory.
pub(super) struct Lines {
    stream: Box<dyn BufRead>,
    line_end: u8,
    ahead: VecDeque<Line>,
    read: usize,
    last_filled: usize,
}

impl Lines {
    /// Up to `count` of the lines that come next.
    pub fn peek(&mut self, count: usize) -> Result<&[Line]> {
        while self.ahead.len() < count
            && let Some(line) = self.read_filled()?
        {
            self.ahead.push_back(line);
        }
        Ok(self.ahead.make_contiguous())
    }

    /// Known once the lines have run out.
    pub fn blanks_at_end(&self) -> usize {
        self.read - self.last_filled
    }

    fn read_filled(&mut self) -> Result<Option<Line>> {
        let mut bytes = Vec::new();
        loop {
            let empty = self.stream.fill_buf()?.iter().take_while(|&&byte| byte == self.line_end).count();
            self.stream.consume(empty);
            self.read += empty;
            bytes.clear();
            if self.stream.by_ref().take(LONGEST_LINE as u64 + 1).read_until(self.line_end, &mut bytes)? == 0 {
                return Ok(None);
            }
            self.read += 1;
            ensure!(bytes.len() <= LONGEST_LINE, "line {} is longer than 64 MiB", self.read);
            let text = checked(&bytes, self.read)?;
            // Files that were joined have their byte-order marks in the middle.
            let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            if !text.trim().is_empty() {
                let blanks_before = self.blanks_at_end() - 1;
                self.last_filled = self.read;
                return Ok(Some(Line { number: self.read, blanks_before, text: text.replace('\r', " ") }));
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Line>;

    fn next(&mut self) -> Option<Result<Line>> {
        self.ahead.pop_front().map(Ok).or_else(|| self.read_filled().transpose())
    }
}

/// A whole text file, packed or not, in which every line ends in `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let mut lines = Text::new(unpacked(path)?)?.lines();
        let mut text = String::new();
        for line in lines.by_ref() {
            let line = line?;
            text.extend(["\n".repeat(line.blanks_before), line.text]);
            text.push('\n');
        }
        Ok(text + &"\n".repeat(lines.blanks_at_end()))
    };
    read().with_context(|| cannot_read(path))
}

/// A file that is not there is named with its folder.
pub(super) fn cannot_read(path: &Path) -> String {
    let is_there = path.exists() || path == Path::new("-");
    format!("cannot read {}", if is_there { file_name(path) } else { path.display().to_string() })
}
