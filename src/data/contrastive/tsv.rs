//! A set as a tab-separated file that opens again with the same rows.

use std::path::Path;

use anyhow::Result;

use super::{ContrastiveRow, ContrastiveSet};
use crate::common::files::write_lines;

impl ContrastiveSet {
    pub fn write_tsv(&self, path: &Path) -> Result<()> {
        let most_wrong = self.rows.iter().map(|row| row.wrong.len()).max().unwrap_or(1);
        let wrong_name = |number| if number == 1 { "wrong".to_owned() } else { format!("wrong{number}") };
        let header = ContrastiveRow {
            source: "source".to_owned(),
            correct: "correct".to_owned(),
            wrong: (1..=most_wrong).map(wrong_name).collect(),
            counterfactual: Some("counterfactual".to_owned()),
            category: Some("category".to_owned()),
        };
        let table: Vec<_> = [&header].into_iter().chain(&self.rows).map(|row| cells(row, most_wrong)).collect();
        // A reader can tell a sentence's own quotes from a cell's only if every cell has them.
        let needs_quotes = table.iter().flatten().any(|cell| cell.contains(['"', '\t']));
        let written = |cell: &&str| match needs_quotes {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => (*cell).to_owned(),
        };
        let lines: Vec<_> = table.iter().map(|row| row.iter().map(written).collect::<Vec<_>>().join("\t")).collect();
        write_lines(path, lines.iter().map(String::as_str))
    }
}

fn cells(row: &ContrastiveRow, wrong_columns: usize) -> Vec<&str> {
    let wrong = (0..wrong_columns).map(|place| row.wrong.get(place).map_or("", String::as_str));
    let optional = [&row.counterfactual, &row.category].map(|cell| cell.as_deref().unwrap_or_default());
    [&*row.source, &row.correct].into_iter().chain(wrong).chain(optional).collect()
}
