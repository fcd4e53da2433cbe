//! Knows our figures and tables by their metadata, in a folder that has no record of them, as the first release left it.

use std::io::Read;
use std::path::Path;

use regex::bytes::Regex;

/// A PDF has its metadata at its end, but is far smaller than this. The other formats have it at their start.
const MOST_BYTES: u64 = 1 << 26;

/// A pattern for each extension.
const MARKS: [(&str, &str); 7] = [
    ("pdf", r"/Creator ?\(Headscope\)"),
    ("svg", r"</title>\n<desc>model: .*; corpus: .*; mask: "),
    ("png", r"iTXtDescription\x00+model: .*; corpus: .*; mask: "),
    ("csv", r"\A.*,model,corpus,mask,decoding[,\n]"),
    ("tex", r"(?m)^% model: .*\n% corpus: .*\n% mask: "),
    ("json", r#"\A\{\n  "separator_top_share": "#),
    ("html", r"<title>Figures</title>\n<style>body \{ font: 16px/1\.4 "),
];

pub(super) fn are_on(file: &Path) -> bool {
    let search = || {
        let extension = file.extension()?;
        let (_, pattern) = MARKS.into_iter().find(|&(kind, _)| extension == kind)?;
        let mut bytes = Vec::new();
        std::fs::File::open(file).ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(Regex::new(pattern).ok()?.is_match(&bytes))
    };
    search().unwrap_or(false)
}
