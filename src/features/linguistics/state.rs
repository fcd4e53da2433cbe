//! The Linguistics tab's annotator, and what it finds in the corpus, the sweep and the open sentence.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::figures::{LossMeasure, Report, syntax, under_mask};
use super::{ByCategory, Counted, Linguist, Loss, TAB};
use crate::analysis::command_line::CommandLine;
use crate::analysis::experiment::Experiment;
use crate::analysis::figures::provenance;
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, Latest, Restoring, Saved, Slot, Snapshot, State, Tab, Table, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::common::control::{Cancelled, Control};
use crate::data::annotate::{Annotator, AnnotatorChoice, Category, Level};
use crate::data::corpus::Corpus;
use crate::features::importance::{Importance, Pass, Studied};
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
    linguist: Slot<LinguistKey, Found<Linguist>>,
    under_mask: Slot<MaskKey, Found<UnderMask>>,
    charts: Slot<CategoryKey, Found<CategoryCharts>>,
    parses: Slot<ParsesKey, Found<[Arc<Figure>; 2]>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    #[serde(default)]
    linguistics: (AnnotatorChoice, Category),
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        if let (AnnotatorChoice::Paths(paths), _) = &mut self.linguistics {
            *paths = paths.iter().map(|path| change(path)).collect();
        }
    }
}

/// Choosing the same one again reads its files again.
pub fn choose_annotator(annotator: AnnotatorChoice) -> Action {
    Action::on(|own: &mut Linguistics| {
        *own = Linguistics { annotator, view: own.view.clone(), ..Linguistics::default() }
    })
}

pub fn view_categories(view: CategoryView) -> Action {
    Action::on(|linguistics: &mut Linguistics| linguistics.view = view)
}

/// Work on a run that is under way starts again only when that has doubled, which keeps it linear.
fn stage(done: usize, is_final: bool) -> usize {
    if is_final { done } else { done.checked_ilog2().map_or(0, |power| 1 << power) }
}

impl Linguistics {
    fn linguist_key(&self, state: &State) -> Option<LinguistKey> {
        let language = state.setup().and_then(|setup| setup.languages().target);
        Some((self.annotator.clone(), language, ByAddress(state.corpus.as_ref()?.corpus.clone())))
    }

    pub(super) fn wanted_linguist(&self, state: &State) -> Option<LinguistKey> {
        let is_in_view = state.tab == TAB || state.has_chosen(&ByCategory);
        self.linguist_key(state).filter(|_| is_in_view && self.linguist(state).is_none())
    }

    pub fn linguist(&self, state: &State) -> Option<&Found<Linguist>> {
        self.linguist.current(self.linguist_key(state))
    }

    fn same_linguist(&self, state: &State) -> Option<ByAddress<Linguist>> {
        self.linguist(state)?.clone().ok().map(ByAddress)
    }

    pub(super) fn mask_key(&self, state: &State) -> Option<MaskKey> {
        let table = state.table().filter(|table| state.tab == TAB && table.done() > 0)?;
        let done = stage(table.done(), table.done() == table.corpus.pairs.len());
        Some((self.same_linguist(state)?, ByAddress(table.clone()), done, self.view.category.clone()))
    }

    /// The last counts, and whether they are for the current mask and category.
    pub fn categories_under_mask(&self, state: &State) -> Option<(&Found<UnderMask>, bool)> {
        let Latest { key: (linguist, table, _, category), value: found, .. } = self.under_mask.latest(None)?;
        let is_current = self.mask_key(state).is_some_and(|wanted| wanted.1 == *table && wanted.3 == *category);
        (self.same_linguist(state).as_ref() == Some(linguist) && table.0.setup == *state.setup()?)
            .then_some((found, is_current))
    }

    pub(super) fn category_key(&self, state: &State) -> Option<CategoryKey> {
        let results = &state
            .feature::<Importance>()
            .studied(state)
            .filter(|_| state.tab == TAB || state.has_chosen(&ByCategory))?
            .results;
        let is_idle = state.feature::<Importance>().is_idle();
        let swept =
            stage(results.sweep.done(Pass::Translations), is_idle || results.sweep.is_finished(Pass::Translations));
        let curves = results.category_curves.as_ref().map(|curves| {
            (curves.split.clone(), stage(curves.sentences, is_idle || curves.is_finished), curves.is_finished)
        });
        let counted = (self.same_linguist(state)?, ByAddress(results.sweep.experiment.clone()), swept, curves);
        (swept > 0).then(|| (counted, self.view.clone()))
    }

    /// The last charts of the current sweep and annotator, and whether they are for the chosen category.
    pub fn category_charts(&self, state: &State) -> Option<(&Found<CategoryCharts>, bool)> {
        let Latest { key: ((linguist, experiment, ..), view), value: found, .. } = self.charts.latest(None)?;
        let (wanted, chosen) = self.category_key(state)?;
        (wanted.0 == *linguist && wanted.1 == *experiment).then_some((found, *view == chosen))
    }

    pub(super) fn parses_key(&self, state: &State) -> Option<ParsesKey> {
        let (full, masked) = (state.full_answer().filter(|_| state.tab == TAB)?, state.answer()?);
        let texts = [&state.sentence.reference, &full.translation.text, &masked.translation.text];
        let texts = texts.into_iter().take(if state.mask.get().is_empty() { 2 } else { 3 }).cloned().collect();
        Some((
            self.same_linguist(state)?,
            texts,
            provenance::of_setup(state.setup()?, &state.origin(), state.mask.get()),
        ))
    }

    /// The last arcs and trees of the open sentence, and whether they are current.
    pub fn parses(&self, state: &State) -> Option<(&Found<[Arc<Figure>; 2]>, bool)> {
        let latest = self
            .parses
            .latest(self.parses_key(state))
            .filter(|_| state.question().is_some() && state.refusal().is_none())?;
        Some((latest.value, latest.is_current))
    }

    /// Those that are finished and current: of the corpus under the mask, of the open sentence, and of the sweep.
    pub fn linguistic_figures(&self, state: &State) -> [Vec<Arc<Figure>>; 3] {
        fn current<T>(found: Option<(&Found<T>, bool)>) -> Option<&T> {
            found.filter(|found| found.1)?.0.as_deref().ok()
        }
        let is_whole = self
            .under_mask
            .latest(None)
            .is_some_and(|Latest { key: (_, table, done, _), .. }| *done == table.0.corpus.pairs.len());
        let of_corpus = Vec::from_iter(
            current(self.categories_under_mask(state)).filter(|_| is_whole).map(|found| found.figure.clone()),
        );
        let has_trees =
            self.same_linguist(state).is_some_and(|linguist| linguist.0.annotator.levels.contains(&Level::Tree));
        let of_sentence = current(self.parses(state)).into_iter().flatten().take(1 + usize::from(has_trees)).cloned();
        let is_finished = |charts: &&CategoryCharts| {
            let results = &charts.counted.results;
            results.sweep.is_finished(Pass::Translations)
                && results.category_curves.as_ref().is_none_or(|curves| curves.is_finished)
        };
        let of_sweep = current(self.category_charts(state)).filter(is_finished).into_iter().flat_map(|charts| {
            [&charts.curve, &charts.important, &charts.losses, &charts.scatter]
                .into_iter()
                .flatten()
                .chain(&charts.others)
        });
        [of_corpus, of_sentence.collect(), of_sweep.cloned().collect()]
    }

    pub(super) fn linguistics_command(&self, state: &State) -> CommandLine {
        let curves =
            state.feature::<Importance>().studied(state).and_then(|studied| studied.results.category_curves.as_ref());
        let view = &self.view;
        state
            .feature::<Importance>()
            .command(state, "linguistics")
            .annotated_by(&self.annotator)
            .switch("same-split", curves.is_none_or(|curves| !curves.is_held_out))
            .with("focus", [&view.category])
            .choosing("loss", Some(view.loss).filter(|&loss| loss != LossMeasure::default()))
    }

    fn category_figures(&self, state: &State) -> Vec<Exportable> {
        let command = CommandLine::new("linguistics", state.setup(), state.mask.get())
            .switch("this-mask", true)
            .annotated_by(&self.annotator);
        let [of_corpus, of_sentence, of_sweep] = self.linguistic_figures(state);
        [
            Exportable::all(
                of_corpus,
                &command
                    .clone()
                    .on_corpus(state.corpus_source())
                    .choosing("tokenize", state.tokenize)
                    .with("focus", [&self.view.category]),
            ),
            Exportable::all(of_sentence, &command.on_sentence(&state.sentence.source, &state.sentence.reference)),
            Exportable::all(of_sweep, &self.linguistics_command(state)),
        ]
        .concat()
    }
}

impl Feature for Linguistics {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let bundled = state.options.library.annotators;
        self.linguist.follow(jobs, Urgency::Files, self.wanted_linguist(state), move |(choice, language, _), _| {
            found(Annotator::open(&choice, language.as_deref(), bundled).map(Linguist::new))
        });
        // These may wait for a server, so they must not hold up more than a long run would.
        self.parses.follow(jobs, Urgency::Files, self.parses_key(state), |key, reporter| found(parses(key, reporter)));
        self.under_mask.follow(jobs, Urgency::Corpus, self.mask_key(state), |key, reporter| {
            found(count_under_mask(&key, reporter))
        });

        let wanted = self.category_key(state);
        let last = self.charts.latest(None).filter(|last| wanted.as_ref().is_some_and(|wanted| wanted.0 == last.key.0));
        let last = last.and_then(|last| last.value.clone().ok());
        let studied = state.feature::<Importance>().studied(state).cloned();
        self.charts.follow(jobs, Urgency::Corpus, wanted, move |((linguist, ..), view), reporter| {
            let count =
                |studied: Arc<Studied>| Counted::new(linguist.0, studied.results.clone(), reporter).map(Arc::new);
            let counted = last.map(|last| Ok(last.counted.clone())).or_else(|| studied.map(count)).ok_or(Cancelled)?;
            found(counted.map(|counted| charts(counted, &view)))
        });
        Vec::new()
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        vec![Arc::new(ByCategory)]
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        [grid, self.category_figures(state)].concat()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        // A workspace from someone else must not send text to their server.
        let annotator = Some(self.annotator.clone()).filter(|choice| !matches!(choice, AnnotatorChoice::Server(_)));
        snapshot.add_settings(Settings { linguistics: (annotator.unwrap_or_default(), self.view.category.clone()) });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        (self.annotator, self.view.category) = file.settings::<Settings>()?.linguistics;
        Ok(())
    }
}

/// What the annotator cannot do is shown in the tab, in place of the result.
fn found<T>(outcome: Result<T>) -> Result<Found<T>> {
    Ok(outcome.map(Arc::new).map_err(|error| format!("{error:#}")))
}

fn count_under_mask(
    (ByAddress(linguist), ByAddress(table), _, category): &MaskKey,
    control: &dyn Control,
) -> Result<UnderMask> {
    let mut rows: Vec<_> = table.with_references().collect();
    let tallies = linguist.before_and_after(&rows, control)?;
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
        losses: linguist.losses(std::slice::from_ref(category), &rows, control)?,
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

fn parses((linguist, texts, provenance): ParsesKey, control: &dyn Control) -> Result<[Arc<Figure>; 2]> {
    let sentences = linguist.annotator.annotate(&Vec::from_iter(texts.iter().map(String::as_str)), control)?;
    Ok([false, true]
        .map(|trees| syntax::figure(&sentences, trees, provenance.clone(), &linguist.annotator.name).into()))
}
