//! Everything that decides the counts of a sweep, the counts under one mask, or a sentence's parses.
//!
//! Each is run on translations that its caller brings: the window has them already, and the command makes them.

use anyhow::Result;

use super::figures::{self, LossMeasure, Report};
use super::measure::{Comparison, Counted, Linguist, Tally};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::provenance;
use crate::app::Question;
use crate::common::control::Control;
use crate::data::annotate::{Annotator, AnnotatorChoice, Category, Level};
use crate::plot::Figure;

/// Which categories to count, and by which annotator.
#[derive(Clone, PartialEq)]
pub struct Selection {
    pub annotator: AnnotatorChoice,
    /// If there are none, those of the paper that the annotator can tell.
    pub named: Vec<Category>,
    /// One more, which gets charts of its own.
    pub focus: Option<Category>,
}

/// The categories of a sweep and its curves, which a `CurvesRequest` translates.
#[derive(Clone, PartialEq)]
pub struct ReportRequest {
    pub selection: Selection,
    /// For one more table, at the level of the focus.
    pub loss: LossMeasure,
}

/// The corpus under the basis's mask, against the full model.
#[derive(Clone, PartialEq)]
pub struct MaskRequest {
    pub basis: Basis,
    pub selection: Selection,
}

/// A sentence's reference and translations, as arcs and as trees.
#[derive(Clone, PartialEq)]
pub struct ParseRequest {
    pub question: Question,
    pub annotator: AnnotatorChoice,
    /// Empty if there is none.
    pub reference: String,
    /// Where the sentence is from, for captions.
    pub origin: String,
}

impl Selection {
    pub fn categories(&self, linguist: &Linguist) -> Vec<Category> {
        let mut categories = self.named.clone();
        if categories.is_empty() {
            categories.extend(linguist.annotator.levels.iter().flat_map(|level| level.categories()));
        }
        categories.extend(self.focus.clone().filter(|focus| !categories.contains(focus)));
        categories
    }

    fn added_to(&self, command: CommandLine) -> CommandLine {
        command.annotated_by(&self.annotator).with("categories", &self.named).with("focus", &self.focus)
    }
}

impl ReportRequest {
    pub fn run(&self, counted: &Counted) -> Vec<Figure> {
        let categories = &self.selection.categories(&counted.linguist);
        Report { counted, categories }.tables_and_charts(self.selection.focus.as_ref(), self.loss)
    }

    /// Adds its flags to the command of the `curves`.
    pub fn command(&self, curves: CommandLine) -> CommandLine {
        self.selection.added_to(curves).choosing("loss", Some(self.loss).filter(|&loss| loss != LossMeasure::default()))
    }
}

impl MaskRequest {
    /// The table of losses, and the full model's tally.
    pub fn run(&self, linguist: &Linguist, rows: &[Comparison<'_>], control: &dyn Control) -> Result<(Figure, Tally)> {
        let Basis { setup, corpus, mask, .. } = &self.basis;
        let mut tallies = [Tally::default(), Tally::default()];
        linguist.tally(&mut tallies, rows, |row| (row.reference, vec![row.before, row.after]), control)?;
        let provenance = provenance::of_setup(setup, &corpus.name, mask);
        let figure = figures::under_mask(linguist, &self.selection.categories(linguist), &tallies, provenance);
        let [full, _] = tallies;
        Ok((figure, full))
    }

    pub fn command(&self) -> CommandLine {
        self.selection.added_to(self.basis.command("linguistics").switch("this-mask", true))
    }
}

impl ParseRequest {
    /// The arcs and then, if the annotator gives them, the trees.
    pub fn run(&self, annotator: &Annotator, full: &str, masked: &str, control: &dyn Control) -> Result<Vec<Figure>> {
        let Question { setup, mask, .. } = &self.question;
        let texts = [&self.reference, full, masked];
        let sentences = annotator.annotate(if mask.is_empty() { &texts[..2] } else { &texts }, control)?;
        let provenance = provenance::of_setup(setup, &self.origin, mask).with("annotator", annotator.name.clone());
        let draw = |level| figures::syntax::figure(&sentences, level, provenance.clone());
        let trees = annotator.levels.contains(&Level::Tree).then(|| draw(Level::Tree));
        Ok([draw(Level::Dependency)].into_iter().chain(trees).collect())
    }

    pub fn command(&self) -> CommandLine {
        let Question { setup, mask, source } = &self.question;
        let command = CommandLine::new("linguistics", Some(setup), mask).switch("this-mask", true);
        command.annotated_by(&self.annotator).on_sentence(source, &self.reference)
    }
}
