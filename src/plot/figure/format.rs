//! The kinds of file that a figure can be saved as.

use std::path::Path;

use anyhow::{Context, Result};

use super::Figure;
use crate::common::files::file_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Pdf,
    Svg,
    Png,
    Csv,
    Latex,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Pdf, Self::Svg, Self::Png, Self::Csv, Self::Latex];
    /// For a picture whose numbers would make no sensible table on a page.
    pub const WITHOUT_LATEX: [Self; 4] = [Self::Pdf, Self::Svg, Self::Png, Self::Csv];
    pub const OF_TABLE: [Self; 2] = [Self::Csv, Self::Latex];
    pub const OF_PICTURE: [Self; 3] = [Self::Pdf, Self::Svg, Self::Png];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Pdf => "pdf",
            Self::Svg => "svg",
            Self::Png => "png",
            Self::Csv => "csv",
            Self::Latex => "tex",
        }
    }

    pub fn file_name(self, name: &str) -> String {
        format!("{name}.{}", self.extension())
    }

    /// By the extension, which must be of one that `figure` has.
    pub fn of(path: &Path, figure: &Figure) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        let found = figure.formats().iter().find(|format| extension.eq_ignore_ascii_case(format.extension()));
        let endings: Vec<_> = figure.formats().iter().map(|format| format.file_name("")).collect();
        found.copied().with_context(|| format!("{} must end in one of {}", file_name(path), endings.join(", ")))
    }
}
