//! A file with a line of links for each row, such as `0-0 1-2 2p2`.
//!
//! It does not say whether it counts from 0 or from 1, nor which side comes first. So it is read as written, and a
//! [`Convention`] turns its numbers into words. A wrong one shows by naming words that the sentences lack.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Link, Links};
use crate::common::files::file_name;
use crate::common::wording::{counted, shortened};
use crate::data::corpus::{Pair, read_lines};

const SURE: char = '-';
const SEPARATORS: [char; 4] = [SURE, 'p', 'P', '?'];
/// A file that counts from 0 would link the first word of some side within this many rows.
const ROWS_WITHOUT_ZERO: usize = 10;

/// Which word of a link is written first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Order {
    SourceFirst,
    TargetFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convention {
    /// The number of a sentence's first word.
    pub first_number: usize,
    pub order: Order,
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.order == Order::SourceFirst { "source" } else { "target" };
        write!(f, "counted from {} with the {side} word first", self.first_number)
    }
}

/// How many words a row has between its spaces.
#[derive(Clone, Copy)]
pub struct Lengths {
    source: usize,
    target: usize,
}

impl Lengths {
    pub fn of(pair: &Pair) -> Self {
        let count = |text: &String| text.split_whitespace().count();
        Self { source: count(&pair.source), target: pair.references.first().map_or(0, count) }
    }

    fn holds(self, link: Link) -> bool {
        link.source < self.source && link.target < self.target
    }
}

#[derive(Clone, Copy)]
struct Written {
    left: usize,
    separator: char,
    right: usize,
}

impl Written {
    fn parse(text: &str) -> Option<Self> {
        let separator = text.chars().find(|character| SEPARATORS.contains(character))?;
        let (left, right) = text.split_once(separator)?;
        Some(Self { left: left.parse().ok()?, separator, right: right.parse().ok()? })
    }

    /// `None` if it has a 0 where words count from 1.
    fn link(self, Convention { first_number, order }: Convention) -> Option<Link> {
        let left = self.left.checked_sub(first_number)?;
        let right = self.right.checked_sub(first_number)?;
        Some(match order {
            Order::SourceFirst => Link { source: left, target: right },
            Order::TargetFirst => Link { source: right, target: left },
        })
    }
}

pub struct LinkFile {
    pub name: String,
    lines: Vec<Vec<Written>>,
}

impl LinkFile {
    pub fn read(path: &Path) -> Result<Self> {
        let name = file_name(path);
        let mut lines = Vec::new();
        for (number, line) in (1..).zip(read_lines(path)?) {
            let parse = |text| {
                let cause = || format!("line {number} of {name} has \"{}\"", shortened(text, 30));
                Written::parse(text).with_context(|| format!("{}, which is no link such as 1-2, 1p2 or 1?2", cause()))
            };
            lines.push(line.split_whitespace().map(parse).collect::<Result<_>>()?);
        }
        Ok(Self { name, lines })
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn has_links_within(&self, rows: usize) -> bool {
        self.lines.iter().take(rows).any(|line| !line.is_empty())
    }

    /// It needs a line for each row, and may have more links only if the rows were cut short by a `limit`.
    pub fn ensure_rows(&self, rows: usize, limit: Option<usize>) -> Result<()> {
        let is_rest_blank = self.lines.iter().skip(rows).all(Vec::is_empty);
        ensure!(
            self.lines.len() >= rows && (is_rest_blank || limit == Some(rows)),
            "{} has {}, but it needs one for each of {}",
            self.name,
            counted(self.lines.len(), "line"),
            counted(rows, "row")
        );
        Ok(())
    }

    /// An aligner's output has the source first, and counts from 0 unless it clearly does not.
    pub fn output_convention(&self) -> Convention {
        Convention { first_number: usize::from(self.clearly_counts_from_one()), order: Order::SourceFirst }
    }

    pub(super) fn clearly_counts_from_one(&self) -> bool {
        let has_zero = self.lines.iter().flatten().any(|link| link.left == 0 || link.right == 0);
        !has_zero && self.lines.iter().filter(|line| !line.is_empty()).count() >= ROWS_WITHOUT_ZERO
    }

    pub fn links(&self, row: usize, convention: Convention) -> Links {
        self.lines[row].iter().filter_map(|written| written.link(convention)).collect()
    }

    pub(super) fn sure_links(&self, row: usize, convention: Convention) -> Links {
        let sure = self.lines[row].iter().filter(|written| written.separator == SURE);
        sure.filter_map(|written| written.link(convention)).collect()
    }

    pub(super) fn misfit_count(&self, convention: Convention, lengths: &[Lengths]) -> usize {
        self.misfits(convention, lengths).len()
    }

    pub fn ensure_fit(&self, convention: Convention, lengths: &[Lengths]) -> Result<()> {
        let misfits = self.misfits(convention, lengths);
        let Some(&(row, written @ Written { left, separator, right })) = misfits.first() else { return Ok(()) };
        let cause = match lengths.get(row).filter(|_| written.link(convention).is_some()) {
            Some(Lengths { source, target }) => {
                format!("that row has {} in its source and {target} in its reference", counted(*source, "word"))
            }
            None => "there is no word 0, and links to no word are not read".to_owned(),
        };
        bail!(
            "{} does not fit the sentences: {convention}, it has {} outside them. Line {} has \
             {left}{separator}{right}, but {cause}",
            self.name,
            counted(misfits.len(), "link"),
            row + 1
        )
    }

    /// The links that name no word, with their rows. Rows beyond `lengths` can be of any length.
    fn misfits(&self, convention: Convention, lengths: &[Lengths]) -> Vec<(usize, Written)> {
        let mut misfits = Vec::new();
        for (row, line) in self.lines.iter().enumerate() {
            let is_inside = |link| lengths.get(row).is_none_or(|lengths| lengths.holds(link));
            let outside = line.iter().filter(|written| !written.link(convention).is_some_and(is_inside));
            misfits.extend(outside.map(|&written| (row, written)));
        }
        misfits
    }
}
