//! The tab's annotator and category, and which jobs those call for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::figures::LossMeasure;
use super::jobs::{Charts, ChartsKey, CurvesSoFar, LinguistKey, MaskKey, ParseKey, UnderMask};
use super::measure::{Counted, Linguist};
use super::request::{MaskRequest, ParseRequest, ReportRequest, Selection};
use super::{ByCategory, TAB};
use crate::analysis::command_line::CommandLine;
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, Latest, Restoring, Saved, Slot, Snapshot, State, Tab, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::common::control::Cancelled;
use crate::data::annotate::{Annotator, AnnotatorChoice, Category};
use crate::features::importance::{CurvesRequest, Importance, Pass, Purpose, RankedOn};
use crate::plot::Figure;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CategoryView {
    pub category: Category,
    pub loss: LossMeasure,
}

/// A result, or why the annotator could not give it, which the tab shows in its place.
type Found<T> = Result<T, String>;

#[derive(Default)]
pub struct Linguistics {
    pub annotator: AnnotatorChoice,
    pub view: CategoryView,
    linguist: Slot<LinguistKey, Found<Arc<Linguist>>>,
    under_mask: Slot<MaskKey, Found<UnderMask>>,
    charts: Slot<ChartsKey, Found<Charts>>,
    parses: Slot<ParseKey, Found<Vec<Arc<Figure>>>>,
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
    Action::on(|own: &mut Linguistics| *own = Linguistics { annotator, view: own.view.clone(), ..Default::default() })
}

pub fn view_categories(view: CategoryView) -> Action {
    Action::on(|linguistics: &mut Linguistics| linguistics.view = view)
}

/// Work on a run that is under way starts again only when that has doubled, which keeps it linear.
fn stage(done: usize, is_final: bool) -> usize {
    if is_final { done } else { done.checked_ilog2().map_or(0, |power| 1 << power) }
}

fn is_in_view(state: &State) -> bool {
    state.tab == TAB || state.has_chosen(&ByCategory)
}

fn found<T>(outcome: Result<T>) -> Result<Found<T>> {
    Ok(outcome.map_err(|error| format!("{error:#}")))
}

impl Linguistics {
    pub fn linguist(&self, state: &State) -> Option<&Found<Arc<Linguist>>> {
        self.linguist.current(self.linguist_key(state))
    }

    /// The last counts of this model and annotator. They are current, though rows be missing, if mask and category are.
    pub fn under_mask(&self, state: &State) -> Option<Latest<'_, MaskKey, Found<UnderMask>>> {
        let latest = self.under_mask.latest(None)?;
        let MaskKey { request, linguist, table, .. } = latest.key;
        let is_current = self.mask_key(state).is_some_and(|key| key.table == *table && key.request == *request);
        let is_related = *linguist == self.open_linguist(state)? && table.setup == *state.setup()?;
        is_related.then_some(Latest { is_current, ..latest })
    }

    /// The last charts of this sweep and annotator. They are current, though rows be missing, if the category is.
    pub fn charts(&self, state: &State) -> Option<Latest<'_, ChartsKey, Found<Charts>>> {
        let latest = self.charts.latest(None)?;
        let ChartsKey { request, linguist, experiment, .. } = self.charts_key(state)?;
        let is_related = latest.key.linguist == linguist && latest.key.experiment == experiment;
        is_related.then_some(Latest { is_current: latest.key.request == request, ..latest })
    }

    /// The last arcs and trees, while there is a sentence to translate.
    pub fn parses(&self, state: &State) -> Option<Latest<'_, ParseKey, Found<Vec<Arc<Figure>>>>> {
        self.parses.latest(self.parse_key(state)).filter(|_| state.question().is_some() && state.refusal().is_none())
    }

    /// For the sweep and the curves that are shown.
    pub(super) fn sweep_command(&self, state: &State) -> CommandLine {
        let importance = state.feature::<Importance>();
        let purpose = Purpose::Categories;
        let curves = importance.studied(state).and_then(|studied| studied.results.category_curves.as_ref());
        self.report_request().command(importance.command_from(state, |basis| match curves {
            Some(curves) => CurvesRequest::repeating(basis, purpose, curves),
            // The command always draws curves, and this way even one sentence will do.
            None => CurvesRequest { basis, purpose, ranked_on: RankedOn::SameSentences, counts: Vec::new() }.command(),
        }))
    }

    fn report_request(&self) -> ReportRequest {
        let focus = Some(self.view.category.clone());
        let selection = Selection { annotator: self.annotator.clone(), named: Vec::new(), focus };
        ReportRequest { selection, loss: self.view.loss }
    }

    fn open_linguist(&self, state: &State) -> Option<ByAddress<Linguist>> {
        self.linguist(state)?.as_ref().ok().map(ByAddress::of)
    }

    fn linguist_key(&self, state: &State) -> Option<LinguistKey> {
        let language = state.setup().and_then(|setup| setup.languages().target);
        let corpus = ByAddress::of(&state.corpus.as_ref()?.corpus);
        Some(LinguistKey { annotator: self.annotator.clone(), language, corpus })
    }

    fn mask_key(&self, state: &State) -> Option<MaskKey> {
        let table = state.table().filter(|table| state.tab == TAB && table.done() > 0 && state.has_references())?;
        let request =
            MaskRequest { basis: state.basis_under(&table.mask)?, selection: self.report_request().selection };
        let rows_done = stage(table.done(), table.done() == table.corpus.pairs.len());
        Some(MaskKey { request, linguist: self.open_linguist(state)?, table: ByAddress::of(table), rows_done })
    }

    fn charts_key(&self, state: &State) -> Option<ChartsKey> {
        let importance = state.feature::<Importance>();
        let results = &importance.studied(state).filter(|_| is_in_view(state))?.results;
        let is_idle = importance.is_idle();
        let sweep = &results.sweep;
        let rows_swept = stage(sweep.done(Pass::Translations), is_idle || sweep.is_finished(Pass::Translations));
        let curves = results.category_curves.as_ref().map(|curves| CurvesSoFar {
            split: curves.split.clone(),
            sentences: stage(curves.sentences, is_idle || curves.is_finished),
            is_finished: curves.is_finished,
        });
        let experiment = ByAddress::of(&sweep.experiment);
        let linguist = self.open_linguist(state).filter(|_| rows_swept > 0)?;
        Some(ChartsKey { request: self.report_request(), linguist, experiment, rows_swept, curves })
    }

    fn parse_key(&self, state: &State) -> Option<ParseKey> {
        let full = state.full_answer().filter(|_| state.tab == TAB)?.translation.text.clone();
        let masked = state.answer()?.translation.text.clone();
        let reference = state.sentence.reference.clone();
        let annotator = self.annotator.clone();
        let request = ParseRequest { question: state.question()?, reference, origin: state.origin(), annotator };
        Some(ParseKey { request, linguist: self.open_linguist(state)?, full, masked })
    }

    fn follow_charts(&mut self, state: &State, jobs: &Jobs) {
        let wanted = self.charts_key(state);
        // Another category needs new figures, but no new counts.
        let last_request = self.charts.latest(None).map(|last| last.key.request.clone());
        let same_counts = wanted.clone().zip(last_request).map(|(key, request)| ChartsKey { request, ..key });
        let known = self.charts.current(same_counts).and_then(|last| Some(last.as_ref().ok()?.counted.clone()));
        let studied = state.feature::<Importance>().studied(state).cloned();
        self.charts.follow(jobs, Urgency::Corpus, wanted, move |key, reporter| {
            let results = &studied.ok_or(Cancelled)?.results;
            let count = || Counted::new(key.linguist.0, results.clone(), reporter).map(Arc::new);
            found(known.map_or_else(count, Ok).map(|counted| Charts::new(&key.request, counted)))
        });
    }
}

impl Feature for Linguistics {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let bundled = state.options.library.annotators;
        let to_open = self.linguist_key(state).filter(|_| is_in_view(state) && self.linguist(state).is_none());
        self.linguist.follow(jobs, Urgency::Files, to_open, move |key, _| {
            found(Annotator::open(&key.annotator, key.language.as_deref(), bundled).map(Linguist::new).map(Arc::new))
        });
        // These may wait for a server, so they must not hold up more than a long run would.
        self.parses.follow(jobs, Urgency::Files, self.parse_key(state), |key, reporter| {
            let figures = key.request.run(&key.linguist.annotator, &key.full, &key.masked, reporter);
            found(figures.map(|figures| figures.into_iter().map(Arc::new).collect()))
        });
        let mask_key = self.mask_key(state);
        self.under_mask.follow(jobs, Urgency::Corpus, mask_key, |key, reporter| found(UnderMask::count(key, reporter)));
        self.follow_charts(state, jobs);
        Vec::new()
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        vec![Arc::new(ByCategory)]
    }

    fn exportable(&self, state: &State, mut figures: Vec<Exportable>) -> Vec<Exportable> {
        if let Some(Latest { key, value: Ok(found), is_current: true }) = self.under_mask(state)
            && key.rows_done == key.table.corpus.pairs.len()
        {
            figures.extend(Exportable::all([found.figure.clone()], &key.request.command()));
        }
        if let Some(Latest { key, value: Ok(parses), is_current: true }) = self.parses(state) {
            figures.extend(Exportable::all(parses.clone(), &key.request.command()));
        }
        if let Some(Latest { key, value: Ok(charts), is_current: true }) = self.charts(state)
            && charts.counted.results.sweep.is_finished(Pass::Translations)
            && key.curves.as_ref().is_none_or(|curves| curves.is_finished)
        {
            let shown = [&charts.curve, &charts.important, &charts.losses, &charts.scatter].into_iter().flatten();
            figures.extend(Exportable::all(shown.chain(&charts.all).cloned(), &self.sweep_command(state)));
        }
        figures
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
