//! Which column of a contrastive set is which.
//!
//! Names decide where there are any. Else the first three are the source, the correct translation and a wrong one.
//! A further one is told by its text: a counterfactual resembles the source, and a wrong translation the correct one.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::columns::{self, Choice, label};
use super::content::{Content, are_versions, contents, filled_cells, is_label, overlap};
use super::heading::{Heading, Role};
use super::part::Part;
use super::table::{Request, Row};

const WHAT_IS_NEEDED: &str = "a contrastive set needs the columns source, correct and wrong";

/// `rows` are the table's first, and there is a heading for each column, be it an empty one.
pub(super) fn choose(headings: &[Heading], rows: &[Row], request: &Request<'_>) -> Result<Choice> {
    // An empty table has no choice to make, and its reader says that it is empty.
    if rows.is_empty() {
        return Ok(Choice::default());
    }
    let mut chooser = Chooser {
        headings,
        rows,
        contents: contents(rows, headings.len()),
        named: headings.iter().map(|heading| Part::named(&heading.name)).collect(),
        choice: Choice::default(),
    };
    if !request.columns.is_empty() {
        ensure!(request.columns.len() >= 3, "--columns needs three or more: the source, the correct and a wrong one");
        chooser.take_in_order(&request.columns.iter().map(|column| column - 1).collect::<Vec<_>>())?;
    } else if chooser.named.contains(&Some(Part::Wrong)) {
        chooser.take_by_name(request)?;
    } else {
        chooser.take_by_place()?;
    }
    chooser.take_optional();
    if request.columns.is_empty() {
        chooser.note_unread();
    }
    Ok(chooser.choice)
}

struct Chooser<'a> {
    headings: &'a [Heading],
    rows: &'a [Row],
    contents: Vec<Content>,
    /// What each column's name says that it is.
    named: Vec<Option<Part>>,
    choice: Choice,
}

impl Chooser<'_> {
    fn take(&mut self, column: usize, part: Part) {
        self.choice.columns.push(column);
        self.choice.parts.push(part);
    }

    fn columns_named(&self, part: Part) -> Vec<usize> {
        (0..self.headings.len()).filter(|&column| self.named[column] == Some(part)).collect()
    }

    fn columns_of_sentences(&self) -> Vec<usize> {
        let holds_sentences =
            |&column: &usize| self.contents[column] == Content::Sentences && self.headings[column].role != Role::Detail;
        (0..self.headings.len()).filter(holds_sentences).collect()
    }

    fn labels(&self, columns: &[usize]) -> String {
        columns.iter().take(6).map(|&column| label(self.headings, column)).collect::<Vec<_>>().join(", ")
    }

    fn doubt(&mut self, cause: String) {
        self.choice.doubt.get_or_insert(cause);
    }

    fn take_by_name(&mut self, request: &Request<'_>) -> Result<()> {
        let correct = self.columns_named(Part::Correct);
        // The other columns are a corpus, whose reference may be the correct translation.
        let has_other_sentences = self.columns_of_sentences().iter().any(|&column| self.named[column].is_none());
        let content_in_corpus = |column: usize| match self.named[column] {
            Some(_) => Content::Codes,
            // A toy task's sources look like codes. Beside sentences, such a column names where they came from.
            None if self.headings[column].role == Role::Source && !has_other_sentences => Content::Sentences,
            None => self.contents[column],
        };
        let others = (0..self.headings.len()).map(content_in_corpus).collect();
        let corpus = columns::choose_among(self.headings, self.rows, others, correct.is_empty(), request);
        let source = corpus.columns[0];
        ensure!(self.named[source].is_none(), "no column holds the sources: {WHAT_IS_NEEDED}");
        let correct = if correct.is_empty() { corpus.columns[1..].to_vec() } else { correct };
        ensure!(!correct.is_empty(), "no column holds the correct translations: {WHAT_IS_NEEDED}");
        self.choice = Choice { doubt: corpus.doubt, note: corpus.note, ..Choice::default() };
        if correct.len() > 1 {
            self.doubt(format!("each of columns {} could be the correct translation", self.labels(&correct)));
        }
        self.take(source, Part::Source);
        self.take(correct[0], Part::Correct);
        self.columns_named(Part::Wrong).into_iter().for_each(|column| self.take(column, Part::Wrong));
        Ok(())
    }

    fn take_by_place(&mut self) -> Result<()> {
        let mut columns = self.columns_of_sentences();
        columns.retain(|&column| !matches!(self.named[column], Some(Part::Counterfactual | Part::Category)));
        let [source, correct, wrong, ..] = columns[..] else {
            bail!("no column holds wrong translations: {WHAT_IS_NEEDED}");
        };
        columns.extend((wrong + 1..self.headings.len()).filter(|&column| self.is_unnamed_category(column)));
        // A corpus with two references, or with a system's output, has the same shape.
        if self.headings.iter().any(|heading| !heading.name.is_empty()) {
            self.doubt("no column is named wrong".to_owned());
        }
        let resembles_source = |column| overlap(self.rows, source, column) > overlap(self.rows, correct, wrong);
        if resembles_source(correct) || resembles_source(wrong) {
            self.doubt("its columns do not seem to start with a source and its two translations".to_owned());
        }
        self.take_in_order(&columns)?;
        for (&column, part) in columns.iter().zip(self.choice.parts.clone()).skip(3) {
            let original = if part == Part::Counterfactual { source } else { correct };
            if part != Part::Category && !are_versions(self.rows, original, column) {
                self.doubt(format!("column {} could be a wrong translation or something else", column + 1));
            }
        }
        Ok(())
    }

    /// Its labels repeat, as ids do not.
    fn is_unnamed_category(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        let has_repeats = filled_cells(self.rows, column).any(|cell| !seen.insert(cell));
        self.headings[column].name.is_empty() && self.contents[column] == Content::Codes && has_repeats
    }

    /// There are at least three `columns`.
    fn take_in_order(&mut self, columns: &[usize]) -> Result<()> {
        for (place, &column) in columns.iter().enumerate() {
            let part = match place {
                0 => Part::Source,
                1 => Part::Correct,
                2 => Part::Wrong,
                _ => self.further_part(column, columns[0], columns[1]),
            };
            ensure!(!self.choice.columns.contains(&column), "column {} is chosen twice", column + 1);
            ensure!(
                part == Part::Wrong || !self.choice.parts.contains(&part),
                "two columns seem to hold {}: name the columns, or choose with --columns",
                part.plural()
            );
            self.take(column, part);
        }
        Ok(())
    }

    fn further_part(&self, column: usize, source: usize, correct: usize) -> Part {
        match self.named[column] {
            Some(Part::Correct) => Part::Wrong,
            Some(part) => part,
            None if self.holds_labels(column, correct) => Part::Category,
            None if overlap(self.rows, source, column) > overlap(self.rows, correct, column) => Part::Counterfactual,
            None => Part::Wrong,
        }
    }

    /// Short translations are no labels, however bare they are.
    fn holds_labels(&self, column: usize, correct: usize) -> bool {
        let is_bare = |column| filled_cells(self.rows, column).all(is_label);
        let is_unlike_translations = !is_bare(correct) || self.contents[column] != self.contents[correct];
        self.contents[column] != Content::Empty && is_bare(column) && is_unlike_translations
    }

    /// Columns that are named as the counterfactual or the category count, however the others were chosen.
    fn take_optional(&mut self) {
        for part in [Part::Counterfactual, Part::Category] {
            let mut columns = self.columns_named(part);
            columns.retain(|column| !self.choice.columns.contains(column));
            if let Some(&first) = columns.first().filter(|_| !self.choice.parts.contains(&part)) {
                self.take(first, part);
                if columns.len() > 1 {
                    self.doubt(format!("each of columns {} could hold the {}", self.labels(&columns), part.plural()));
                }
            }
        }
    }

    /// A misspelt name would else lose a wrong translation without a word.
    fn note_unread(&mut self) {
        let mut unread = self.columns_of_sentences();
        unread.retain(|column| !self.choice.columns.contains(column));
        if !unread.is_empty() {
            let note = format!("left out column {}, which no name makes a part of the set", self.labels(&unread));
            self.choice.note = Some(self.choice.note.take().map_or(note.clone(), |first| format!("{first}; {note}")));
        }
    }
}
