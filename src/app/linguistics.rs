//! The Linguistics tab's annotator, and what it finds in the corpus, the sweep and the open sentence.

use std::sync::Arc;

use anyhow::Result;

use super::worker::{Job, Reporter};
use super::{Colouring, Event, State, Studied, Tab, Table};
use crate::analysis::experiment::Experiment;
use crate::analysis::figures::provenance;
use crate::common::by_address::ByAddress;
use crate::common::control::Cancelled;
use crate::data::annotate::{Annotator, AnnotatorChoice, Category, Level};
use crate::data::corpus::Corpus;
use crate::engine::checkpoint::Library;
use crate::features::importance::Pass;
use crate::features::linguistics::figures::{LossMeasure, Report, syntax, under_mask};
use crate::features::linguistics::{Counted, Linguist, Loss};
use crate::plot::{Figure, Provenance};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CategoryView {
    pub category: Category,
    pub loss: LossMeasure,
}

/// A result, or why the annotator could not give it.
pub type Found<T> = Result<Arc<T>, String>;

/// The corpus under the current mask.
pub struct UnderMask {
    pub table: Arc<Table>,
    pub figure: Arc<Figure>,
    pub category: Category,
    /// The figure's rows.
    pub categories: Vec<Category>,
    /// Those of the chosen level that the references have, with their counts.
    pub choices: Vec<(Category, usize)>,
    /// Of the chosen category: what the mask loses or, with no mask, what the full model misses.
    pub losses: Vec<Loss>,
}

/// The sweep and its orders, for the chosen category and its level.
pub struct CategoryCharts {
    pub counted: Arc<Counted>,
    /// The rows of `losses`, and those of `correlations`.
    pub categories: Vec<Category>,
    pub all_categories: Vec<Category>,
    pub curve: Option<Arc<Figure>>,
    pub important: Option<Arc<Figure>>,
    pub losses: Option<Arc<Figure>>,
    pub correlations: Arc<Figure>,
    pub scatter: Option<Arc<Figure>>,
    /// Of every level, for export.
    pub others: Vec<Arc<Figure>>,
}

/// With the target language. Another corpus gets a fresh memory.
pub(super) type LinguistKey = (AnnotatorChoice, Option<String>, ByAddress<Corpus>);
pub(super) type MaskKey = (ByAddress<Linguist>, ByAddress<Table>, usize, Category);
/// With how much of the sweep is done, and the curves' split, how much of them, and whether that is all.
type CountedKey = (ByAddress<Linguist>, ByAddress<Experiment>, usize, Option<(String, usize, bool)>);
pub(super) type CategoryKey = (CountedKey, CategoryView);
pub(super) type ParsesKey = (ByAddress<Linguist>, Vec<String>, Provenance);

#[derive(Default)]
pub struct Linguistics {
    pub annotator: AnnotatorChoice,
    pub view: CategoryView,
    linguist: Option<(LinguistKey, Found<Linguist>)>,
    under_mask: Option<(MaskKey, Found<UnderMask>)>,
    charts: Option<(CategoryKey, Found<CategoryCharts>)>,
    parses: Option<(ParsesKey, Found<[Arc<Figure>; 2]>)>,
}

pub(super) enum Finding {
    Linguist(LinguistKey, Found<Linguist>),
    UnderMask(MaskKey, Found<UnderMask>),
    Charts(CategoryKey, Found<CategoryCharts>),
    Parses(ParsesKey, Found<[Arc<Figure>; 2]>),
}

impl Linguistics {
    pub(super) fn store(&mut self, finding: Finding) {
        match finding {
            Finding::Linguist(key, found) => self.linguist = Some((key, found)),
            Finding::UnderMask(key, found) => self.under_mask = Some((key, found)),
            Finding::Charts(key, found) => self.charts = Some((key, found)),
            Finding::Parses(key, found) => self.parses = Some((key, found)),
        }
    }

    /// Choosing the same one again reads its files again.
    pub(super) fn choose(&mut self, annotator: AnnotatorChoice) {
        *self = Self { annotator, view: std::mem::take(&mut self.view), ..Self::default() };
    }
}

/// Work on a run that is under way starts again only when that has doubled, which keeps it linear.
fn stage(done: usize, is_final: bool) -> usize {
    if is_final { done } else { done.checked_ilog2().map_or(0, |power| 1 << power) }
}

impl State {
    fn linguist_key(&self) -> Option<LinguistKey> {
        let language = self.setup().and_then(|setup| setup.languages().target);
        Some((self.linguistics.annotator.clone(), language, ByAddress(self.corpus.as_ref()?.corpus.clone())))
    }

    pub(super) fn wanted_linguist(&self) -> Option<LinguistKey> {
        let is_in_view = self.tab == Tab::Linguistics || self.chosen_colouring == Colouring::Category;
        self.linguist_key().filter(|_| is_in_view && self.linguist().is_none())
    }

    pub fn linguist(&self) -> Option<&Found<Linguist>> {
        let (key, found) = self.linguistics.linguist.as_ref()?;
        (self.linguist_key().as_ref() == Some(key)).then_some(found)
    }

    fn same_linguist(&self) -> Option<ByAddress<Linguist>> {
        self.linguist()?.clone().ok().map(ByAddress)
    }

    pub(super) fn mask_key(&self) -> Option<MaskKey> {
        let table = self.table().filter(|table| self.tab == Tab::Linguistics && table.done() > 0)?;
        let done = stage(table.done(), table.done() == table.corpus.pairs.len());
        Some((self.same_linguist()?, ByAddress(table.clone()), done, self.linguistics.view.category.clone()))
    }

    /// The last counts, and whether they are for the current mask and category.
    pub fn categories_under_mask(&self) -> Option<(&Found<UnderMask>, bool)> {
        let ((linguist, table, _, category), found) = self.linguistics.under_mask.as_ref()?;
        let is_current = self.mask_key().is_some_and(|wanted| wanted.1 == *table && wanted.3 == *category);
        (self.same_linguist().as_ref() == Some(linguist) && table.0.setup == *self.setup()?)
            .then_some((found, is_current))
    }

    pub(super) fn category_key(&self) -> Option<CategoryKey> {
        let results = &self
            .studied()
            .filter(|_| self.tab == Tab::Linguistics || self.chosen_colouring == Colouring::Category)?
            .results;
        let is_idle = self.study.tasks.is_empty();
        let swept =
            stage(results.sweep.done(Pass::Translations), is_idle || results.sweep.is_finished(Pass::Translations));
        let curves = results.category_curves.as_ref().map(|curves| {
            (curves.split.clone(), stage(curves.sentences, is_idle || curves.is_finished), curves.is_finished)
        });
        let counted = (self.same_linguist()?, ByAddress(results.sweep.experiment.clone()), swept, curves);
        (swept > 0).then(|| (counted, self.linguistics.view.clone()))
    }

    /// The last charts of the current sweep and annotator, and whether they are for the chosen category.
    pub fn category_charts(&self) -> Option<(&Found<CategoryCharts>, bool)> {
        let (((linguist, experiment, ..), view), found) = self.linguistics.charts.as_ref()?;
        let (wanted, chosen) = self.category_key()?;
        (wanted.0 == *linguist && wanted.1 == *experiment).then_some((found, *view == chosen))
    }

    pub(super) fn parses_key(&self) -> Option<ParsesKey> {
        let (full, masked) = (self.full_answer().filter(|_| self.tab == Tab::Linguistics)?, self.answer()?);
        let texts = [&self.sentence.reference, &full.translation.text, &masked.translation.text];
        let texts = texts.into_iter().take(if self.mask.get().is_empty() { 2 } else { 3 }).cloned().collect();
        Some((self.same_linguist()?, texts, provenance::of_setup(self.setup()?, &self.origin(), self.mask.get())))
    }

    /// The last arcs and trees of the open sentence, and whether they are current.
    pub fn parses(&self) -> Option<(&Found<[Arc<Figure>; 2]>, bool)> {
        let (key, found) =
            self.linguistics.parses.as_ref().filter(|_| self.question().is_some() && self.refusal().is_none())?;
        Some((found, self.parses_key().as_ref() == Some(key)))
    }

    /// Those that are finished and current: of the corpus under the mask, of the open sentence, and of the sweep.
    pub fn linguistic_figures(&self) -> [Vec<Arc<Figure>>; 3] {
        fn current<T>(found: Option<(&Found<T>, bool)>) -> Option<&T> {
            found.filter(|found| found.1)?.0.as_deref().ok()
        }
        let is_whole = self
            .linguistics
            .under_mask
            .as_ref()
            .is_some_and(|((_, table, done, _), _)| *done == table.0.corpus.pairs.len());
        let of_corpus = Vec::from_iter(
            current(self.categories_under_mask()).filter(|_| is_whole).map(|found| found.figure.clone()),
        );
        let has_trees = self.same_linguist().is_some_and(|linguist| linguist.0.annotator.levels.contains(&Level::Tree));
        let of_sentence = current(self.parses()).into_iter().flatten().take(1 + usize::from(has_trees)).cloned();
        let is_finished = |charts: &&CategoryCharts| {
            let results = &charts.counted.results;
            results.sweep.is_finished(Pass::Translations)
                && results.category_curves.as_ref().is_none_or(|curves| curves.is_finished)
        };
        let of_sweep = current(self.category_charts()).filter(is_finished).into_iter().flat_map(|charts| {
            [&charts.curve, &charts.important, &charts.losses, &charts.scatter]
                .into_iter()
                .flatten()
                .chain(&charts.others)
        });
        [of_corpus, of_sentence.collect(), of_sweep.cloned().collect()]
    }

    pub(super) fn category_job(&self, key: CategoryKey) -> Job {
        let last =
            self.linguistics.charts.as_ref().filter(|last| last.0.0 == key.0).and_then(|last| last.1.clone().ok());
        let studied = self.studied().cloned();
        job(key, Finding::Charts, move |((linguist, ..), view), reporter| {
            let count = |studied: Arc<Studied>| {
                Counted::new(linguist.0.clone(), studied.results.clone(), reporter).map(Arc::new)
            };
            Ok(charts(
                last.map(|last| Ok(last.counted.clone())).or_else(|| studied.map(count)).ok_or(Cancelled)??,
                view,
            ))
        })
    }
}

/// What the annotator cannot do is shown in the tab, in place of the result.
fn job<K: Send + 'static, T: 'static>(
    key: K,
    finding: fn(K, Found<T>) -> Finding,
    work: impl FnOnce(&K, &Reporter) -> Result<T> + Send + 'static,
) -> Job {
    Box::new(move |reporter| {
        let found = work(&key, reporter).map(Arc::new).map_err(|error| format!("{error:#}"));
        reporter.send(Event::Annotated(Box::new(finding(key, found))));
        Ok(())
    })
}

pub(super) fn linguist_job(library: Library, key: LinguistKey) -> Job {
    job(key, Finding::Linguist, move |(choice, language, _), _| {
        Ok(Linguist::new(Annotator::open(choice, language.as_deref(), library.annotators)?))
    })
}

pub(super) fn mask_job(key: MaskKey) -> Job {
    job(key, Finding::UnderMask, |(ByAddress(linguist), ByAddress(table), _, category), reporter| {
        let mut rows: Vec<_> = table.with_references().collect();
        let tallies = linguist.before_and_after(&rows, reporter)?;
        if table.mask.is_empty() {
            rows.iter_mut().for_each(|(_, texts)| texts[1] = texts[0]);
        }
        let (categories, provenance) = (
            category.among(linguist.usual_categories()),
            provenance::of_setup(&table.setup, &table.corpus.name, &table.mask),
        );
        Ok(UnderMask {
            table: table.clone(),
            figure: under_mask(linguist, &categories, tallies.each_ref(), provenance).into(),
            categories,
            category: category.clone(),
            choices: linguist.categories_in(&tallies[0], category.level),
            losses: linguist.losses(std::slice::from_ref(category), &rows, reporter)?,
        })
    })
}

fn charts(counted: Arc<Counted>, CategoryView { category, loss }: &CategoryView) -> CategoryCharts {
    let (categories, all_categories) =
        (category.among(category.level.categories()), category.among(counted.linguist.usual_categories()));
    let report = Report { counted: &counted, categories: &categories };
    let whole = Report { categories: &all_categories, ..report };
    CategoryCharts {
        curve: report.curve(category).map(Arc::new),
        important: report.important_curves(category.level).map(Arc::new),
        losses: report.losses(category.level, *loss).map(Arc::new),
        correlations: whole.correlations().into(),
        scatter: report.scatter(category).map(Arc::new),
        others: whole.tables_and_charts().into_iter().map(Arc::new).collect(),
        categories,
        all_categories,
        counted,
    }
}

pub(super) fn parses_job(key: ParsesKey) -> Job {
    job(key, Finding::Parses, |(ByAddress(linguist), texts, provenance), reporter| {
        let sentences = linguist.annotator.annotate(&Vec::from_iter(texts.iter().map(String::as_str)), reporter)?;
        Ok([false, true]
            .map(|trees| syntax::figure(&sentences, trees, provenance.clone(), &linguist.annotator.name).into()))
    })
}
