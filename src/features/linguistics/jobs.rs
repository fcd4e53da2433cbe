//! The tab's jobs: each one's key, and what it makes of that for the pages to show.

use std::sync::Arc;

use anyhow::Result;

use super::figures::slug;
use super::measure::{Comparison, Counted, Linguist, Loss};
use super::request::{MaskRequest, ParseRequest, ReportRequest};
use crate::analysis::experiment::Experiment;
use crate::app::Table;
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::data::annotate::{AnnotatorChoice, Category};
use crate::data::corpus::Corpus;
use crate::plot::Figure;

#[derive(Clone, PartialEq)]
pub struct LinguistKey {
    pub annotator: AnnotatorChoice,
    pub language: Option<String>,
    /// Another corpus gets a fresh memory.
    pub corpus: ByAddress<Corpus>,
}

#[derive(Clone, PartialEq)]
pub struct MaskKey {
    pub request: MaskRequest,
    pub linguist: ByAddress<Linguist>,
    pub table: ByAddress<Table>,
    pub rows_done: usize,
}

#[derive(Clone, PartialEq)]
pub struct ChartsKey {
    pub request: ReportRequest,
    pub linguist: ByAddress<Linguist>,
    pub experiment: ByAddress<Experiment>,
    pub rows_swept: usize,
    pub curves: Option<CurvesSoFar>,
}

#[derive(Clone, PartialEq)]
pub struct CurvesSoFar {
    pub split: String,
    pub sentences: usize,
    pub is_finished: bool,
}

#[derive(Clone, PartialEq)]
pub struct ParseKey {
    pub request: ParseRequest,
    pub linguist: ByAddress<Linguist>,
    pub full: String,
    pub masked: String,
}

/// The corpus under the current mask.
pub struct UnderMask {
    pub table: Arc<Table>,
    pub figure: Arc<Figure>,
    /// The figure's rows.
    pub categories: Vec<Category>,
    pub category: Category,
    /// Those of the category's level that the references have, with their counts.
    pub choices: Vec<(Category, usize)>,
    /// What the mask loses of the category or, with no mask, what the full model misses.
    pub losses: Vec<Loss>,
}

/// A sweep's figures. Those with fields of their own are of the chosen category or of its level.
pub struct Charts {
    pub counted: Arc<Counted>,
    /// The rows of `correlations`. Those of the chosen level are the rows of `losses`.
    pub categories: Vec<Category>,
    pub of_level: Vec<Category>,
    pub curve: Option<Arc<Figure>>,
    pub important: Option<Arc<Figure>>,
    pub losses: Option<Arc<Figure>>,
    pub scatter: Option<Arc<Figure>>,
    pub correlations: Option<Arc<Figure>>,
    pub all: Vec<Arc<Figure>>,
}

impl UnderMask {
    pub fn count(MaskKey { request, linguist, table, .. }: MaskKey, control: &dyn Control) -> Result<Self> {
        let category = request.selection.focus.clone().unwrap_or_default();
        let mut rows = Vec::new();
        for (row, [reference, before, after]) in table.with_references() {
            rows.push(Comparison { row, reference, before, after });
        }
        let (figure, full) = request.run(&linguist, &rows, control)?;
        if table.mask.is_empty() {
            rows = rows.into_iter().map(|row| Comparison { before: row.reference, ..row }).collect();
        }
        Ok(Self {
            table: Arc::clone(&table),
            figure: figure.into(),
            categories: request.selection.categories(&linguist),
            choices: linguist.categories_in(&full, category.level),
            losses: linguist.losses(std::slice::from_ref(&category), &rows, control)?,
            category,
        })
    }
}

impl Charts {
    pub fn new(request: &ReportRequest, counted: Arc<Counted>) -> Self {
        let focus = request.selection.focus.clone().unwrap_or_default();
        let categories = request.selection.categories(&counted.linguist);
        let all: Vec<_> = request.run(&counted).into_iter().map(Arc::new).collect();
        let named = |name: &str| all.iter().find(|figure| figure.name == name).cloned();
        Self {
            curve: named(&format!("accuracy-{}", slug(&focus))),
            important: named(&format!("important-{}", focus.level.code())),
            losses: named(&request.loss.table_name(focus.level)),
            scatter: named(&format!("correlation-{}", slug(&focus))),
            correlations: named("correlation"),
            of_level: categories.iter().filter(|category| category.level == focus.level).cloned().collect(),
            categories,
            counted,
            all,
        }
    }
}
