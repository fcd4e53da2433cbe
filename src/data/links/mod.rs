//! Links between the words of a sentence and of its translation, and their error rate against gold links.

mod file;
mod gold;

use std::collections::BTreeSet;
use std::ops::AddAssign;

pub use file::{Lengths, LinkFile, Order};
pub use gold::{Gold, GoldSource};

/// Both words are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub source: usize,
    pub target: usize,
}

pub type Links = BTreeSet<Link>;

/// As aligners write them: `0-0 1-2`.
pub fn as_line(links: &Links) -> String {
    Vec::from_iter(links.iter().map(|link| format!("{}-{}", link.source, link.target))).join(" ")
}

/// How far links agree with the gold ones. A corpus's counts are the sums of its rows'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Agreement {
    pub links: usize,
    /// How many the gold has.
    pub sure: usize,
    pub sure_found: usize,
    /// Sure links are possible too.
    pub possible_found: usize,
}

impl Agreement {
    /// The alignment error rate. Like the other scores, it is in percent, and `None` if nothing was counted.
    pub fn error_rate(self) -> Option<f64> {
        percentage(self.sure_found + self.possible_found, self.links + self.sure).map(|right| 100.0 - right)
    }

    pub fn precision(self) -> Option<f64> {
        percentage(self.possible_found, self.links)
    }

    pub fn recall(self) -> Option<f64> {
        percentage(self.sure_found, self.sure)
    }
}

impl AddAssign for Agreement {
    fn add_assign(&mut self, other: Self) {
        self.links += other.links;
        self.sure += other.sure;
        self.sure_found += other.sure_found;
        self.possible_found += other.possible_found;
    }
}

fn percentage(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
