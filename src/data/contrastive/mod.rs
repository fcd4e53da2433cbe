//! Contrastive sets: sources, each with a correct translation and wrong ones that differ from it in one point.
//!
//! The corpus readers find the cells. Here they become rows, and a row that could not be scored is named and left out.

mod bundled;
mod row;
mod tsv;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::common::language::Languages;
use crate::common::wording::{counted, grouped, shortened};
use crate::data::corpus::{ContrastTable, CorpusSource};
pub use row::{ContrastiveRow, Fault};

/// How many rows a note names for each cause.
const MOST_NAMED: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContrastiveSet {
    pub name: String,
    /// None that was read from a file has a [`Fault`].
    pub rows: Vec<ContrastiveRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// Which columns were taken, with the first row. It is empty unless the set was read from its source.
    #[serde(skip)]
    pub taken: String,
    /// What the user should know of the reading, such as which rows were left out.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Its line, its row of a sheet, or its record, counted from 1.
    pub number: usize,
    pub fault: Fault,
}

impl ContrastiveSet {
    /// Where the default corpus is the demo, the default set is the bundled one for `languages`.
    /// Fails with [`Ambiguous`](crate::data::corpus::Ambiguous) where the user must choose the columns.
    pub fn load(source: &CorpusSource, languages: &Languages) -> Result<Self> {
        if !source.is_demo() {
            return Self::from_table(&ContrastTable::read(source, source.name(), languages)?);
        }
        let bundled = CorpusSource { pasted: Some(bundled::text_for(languages)?.into()), ..source.clone() };
        Self::from_table(&ContrastTable::read(&bundled, bundled::NAME.to_owned(), languages)?)
    }

    fn from_table(table: &ContrastTable) -> Result<Self> {
        let mut set = Self { name: table.name.clone(), notes: table.notes.clone(), ..Self::default() };
        let mut with_idle_counterfactual = Vec::new();
        for (number, cells) in table.rows() {
            let row = ContrastiveRow::from_cells(cells)
                .with_context(|| format!("cannot read row {number} of {}", set.name))?;
            let is_header = table.is_header(&row.source, &row.correct);
            if let Some(fault) = is_header.then_some(Fault::RepeatsHeader).or_else(|| row.fault()) {
                set.left_out.push(LeftOut { number, fault });
                continue;
            }
            if row.counterfactual.as_ref() == Some(&row.source) {
                with_idle_counterfactual.push(number);
            }
            set.rows.push(row);
        }
        let causes = set.causes_of_leaving_out();
        ensure!(!set.rows.is_empty() || causes.is_empty(), "{} has no row to score: {}", set.name, causes.join("; "));
        let first = set.rows.first().with_context(|| format!("{} has no sentences", set.name))?;
        let [source, correct, wrong] = [&first.source, &first.correct, &first.wrong[0]].map(|text| shortened(text, 60));
        set.taken = format!("{}; first \"{source}\" → \"{correct}\", not \"{wrong}\"", table.taken);
        set.notes.extend(causes);
        if !with_idle_counterfactual.is_empty() {
            let rows = listed(&with_idle_counterfactual);
            set.notes.push(format!("the counterfactual equals the source, so patching changes nothing, in {rows}"));
        }
        Ok(set)
    }

    /// Such as "left out 2 rows with equal translations: rows 4, 17", for each fault.
    fn causes_of_leaving_out(&self) -> Vec<String> {
        let mut left_out = self.left_out.clone();
        left_out.sort_by_key(|row| row.fault);
        let describe = |alike: &[LeftOut]| {
            let numbers: Vec<_> = alike.iter().map(|row| row.number).collect();
            format!("left out {} with {}: {}", counted(alike.len(), "row"), alike[0].fault, listed(&numbers))
        };
        left_out.chunk_by(|one, other| one.fault == other.fault).map(describe).collect()
    }

    /// The lines in which a command says how it read the set.
    pub fn report(&self) -> impl Iterator<Item = String> {
        let taken = (!self.taken.is_empty()).then(|| format!("{}: {}", self.name, self.taken));
        taken.into_iter().chain(self.notes.iter().map(|note| format!("note: {}: {note}", self.name)))
    }
}

/// `row 4`, or `rows 4, 17`.
fn listed(numbers: &[usize]) -> String {
    let named: Vec<_> = numbers.iter().take(MOST_NAMED).map(usize::to_string).collect();
    let rest = match numbers.len() - named.len() {
        0 => String::new(),
        count => format!(" and {} more", grouped(count)),
    };
    format!("row{} {}{rest}", if numbers.len() == 1 { "" } else { "s" }, named.join(", "))
}
