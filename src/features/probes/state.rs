//! The Probes tab's data, its probes as they are trained, and their figure.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::figures::Sides;
use super::{Comparison, Effort, Encoder, MOST_WORDS, Pooling, Probe, ProbeData, Probed, Senses, StateCache, TAB};
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::{Progress, RunContext};
use crate::app::{
    Action, Exportable, Feature, Jobs, News, Options, Reporter, Restoring, Runner, Saved, Slot, Snapshot, State, Tab,
    Urgency,
};
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::data::annotate::{Annotator, AnnotatorChoice, Treebank};
use crate::data::corpus::Corpus;
use crate::engine::checkpoint::Library;
use crate::engine::decode::{Setup, Translator};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::DeviceChoice;
use crate::plot::Figure;

/// Results are kept for this many models and masks. The store has the rest.
const KEPT: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProbeSource {
    /// Its sources, tagged by the built-in annotator.
    #[default]
    Corpus,
    Treebank(PathBuf),
    Senses(PathBuf),
    SampleSenses,
}

impl ProbeSource {
    pub fn file(path: PathBuf) -> Self {
        if Senses::are_in(&path) { Self::Senses(path) } else { Self::Treebank(path) }
    }
}

/// What is not chosen is as in the paper, for each model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeView {
    pub source: ProbeSource,
    pub task: Option<String>,
    /// Without one, the confusion matrix is shown.
    pub comparison: Option<Comparison>,
    pub pooling: Option<Pooling>,
    pub separator: Option<bool>,
    pub layer: Option<usize>,
    /// Bundled models to compare with.
    pub others: Vec<String>,
}

impl ProbeView {
    pub fn probe(&self, encoder: Encoder, task: &str) -> Probe {
        encoder.probe(task, self.pooling, self.separator, self.layer)
    }

    /// What is as in the paper stays unchosen, so that other tasks and models keep their own.
    pub fn choose(&mut self, encoder: Encoder, probe: &Probe) {
        let usual = encoder.usual_probe(&probe.task);
        self.pooling = Some(probe.pooling).filter(|&pooling| pooling != usual.pooling);
        self.separator = Some(probe.separator).filter(|&separator| separator != usual.separator);
    }

    /// Those that it shows, and whether with the control task.
    fn probes(&self, encoder: Encoder, task: &str) -> (Vec<Probe>, bool) {
        let base = self.probe(encoder, task);
        let lines = self
            .comparison
            .map(|comparison| encoder.lines(comparison, &base).into_iter().flat_map(|line| line.1).collect());
        (lines.unwrap_or(vec![base]), self.comparison == Some(Comparison::Layers))
    }
}

/// The open corpus comes with its language.
pub(super) type DataKey = (ProbeSource, Option<(ByAddress<Corpus>, Option<String>)>);
/// With the masks to probe under, the task, and the view.
pub(super) type ProbesKey = (Setup, ByAddress<ProbeData>, Vec<HeadMask>, String, ProbeView);

pub struct Probes {
    pub view: ProbeView,
    /// Once started, it trains whatever the view comes to show.
    pub is_started: bool,
    data: Slot<DataKey, Result<Arc<ProbeData>, String>>,
    training: Runner<ProbesKey, Option<Arc<Probed>>>,
    /// `found` as it was before the training that is under way.
    settled: Vec<Arc<Probed>>,
    /// The newest is last.
    pub(super) found: Vec<Arc<Probed>>,
    states: Arc<StateCache>,
}

impl Default for Probes {
    fn default() -> Self {
        let view = ProbeView { comparison: Some(Comparison::Layers), ..ProbeView::default() };
        Self {
            view,
            is_started: false,
            data: Slot::default(),
            training: Runner::default(),
            settled: Vec::new(),
            found: Vec::new(),
            states: Arc::default(),
        }
    }
}

impl Probes {
    pub fn progress(&self) -> Option<&Progress> {
        self.training.progress()
    }

    fn keep(&mut self, probed: Arc<Probed>) {
        self.found.retain(|old| !old.is_same(&probed));
        self.found.drain(..self.found.len().saturating_sub(KEPT - 1));
        self.found.push(probed);
    }
}

fn known(found: &[Arc<Probed>], blank: Probed) -> Arc<Probed> {
    found.iter().find(|found| found.is_same(&blank)).cloned().unwrap_or_else(|| blank.into())
}

impl Probes {
    fn data_key(&self, state: &State) -> Option<DataKey> {
        let source = self.view.source.clone();
        let corpus = || Some((ByAddress(state.corpus.as_ref()?.corpus.clone()), state.setup()?.languages().source));
        Some(if source == ProbeSource::Corpus { (source, Some(corpus()?)) } else { (source, None) })
    }

    pub(super) fn wanted_probe_data(&self, state: &State) -> Option<DataKey> {
        self.data_key(state).filter(|_| state.tab == TAB && self.probe_data(state).is_none())
    }

    pub fn probe_data(&self, state: &State) -> Option<&Result<Arc<ProbeData>, String>> {
        self.data.current(self.data_key(state))
    }

    /// The chosen one if the data has it. Else grammatical case, as in the paper's figures, or the first.
    pub fn probe_task(&self, state: &State) -> Option<(&Arc<ProbeData>, &str)> {
        let data = self.probe_data(state)?.as_ref().ok()?;
        Some((
            data,
            &self
                .view
                .task
                .iter()
                .map(String::as_str)
                .chain(["grammatical"])
                .find_map(|task| data.task(task))
                .or(data.tasks.first())?
                .name,
        ))
    }

    /// The current mask's encoder heads and, where the view compares, no mask.
    pub(super) fn probe_masks(&self, state: &State, setup: &Setup) -> Vec<HeadMask> {
        let masked = Probed::new(setup, state.mask.get(), Effort::default()).mask;
        let compares = !masked.is_empty() && self.view.comparison.is_some_and(Comparison::is_across_models);
        compares.then(HeadMask::default).into_iter().chain([masked]).collect()
    }

    pub(super) fn probed_others(&self, state: &State) -> Vec<&String> {
        let (view, open) = (&self.view, state.setup().map(|setup| &setup.model.checkpoint.name));
        view.others
            .iter()
            .filter(|name| Some(*name) != open && view.comparison.is_some_and(Comparison::is_across_models))
            .collect()
    }

    /// What the view compares, as far as it is known, and whether all of it is trained.
    pub fn probed(&self, state: &State) -> Option<(Vec<Arc<Probed>>, bool)> {
        let (setup, (data, task), others) = (state.setup()?, self.probe_task(state)?, self.probed_others(state));
        let mut sides: Vec<_> = self
            .probe_masks(state, setup)
            .iter()
            .map(|mask| known(&self.found, Probed::new(setup, mask, Effort::default())))
            .collect();
        let wanted = sides.len() + others.len();
        sides.extend(others.into_iter().filter_map(|name| {
            self.found.iter().rfind(|found| found.run.model == *name && found.mask.is_empty()).cloned()
        }));
        let is_trained = |(number, side): (usize, &Arc<Probed>)| {
            let (probes, with_control) = self.view.probes(side.encoder, task);
            side.is_finished(data, &probes, with_control && number == 0)
        };
        let is_finished = sides.len() == wanted && sides.iter().enumerate().all(is_trained);
        Some((sides, is_finished))
    }

    /// The view's figure first, and any table that goes with it.
    pub fn probe_figures(&self, state: &State) -> Vec<Figure> {
        let (Some((all, _)), Some((data, task)), view) = (self.probed(state), self.probe_task(state), &self.view)
        else {
            return Vec::new();
        };
        let sides = Sides {
            data,
            all: &Vec::from_iter(all.iter().map(|side| &**side)),
            base: &|side, task| view.probe(side.encoder, task),
        };
        let shown = view.comparison.map_or_else(
            || sides.confusion(&view.probe(all[0].encoder, task)),
            |comparison| sides.comparison(comparison, task),
        );
        let table = (shown.is_some() && view.comparison == Some(Comparison::Poolings))
            .then(|| sides.by_pooling(&[task], &Vec::from_iter(0..=all[0].encoder.depth)));
        shown.into_iter().chain(table).collect()
    }

    pub(super) fn probes_key(&self, state: &State) -> Option<ProbesKey> {
        let (setup, (data, task)) = (state.setup().filter(|_| self.is_started)?, self.probe_task(state)?);
        let view = ProbeView { others: self.probed_others(state).into_iter().cloned().collect(), ..self.view.clone() };
        Some((setup.clone(), ByAddress(data.clone()), self.probe_masks(state, setup), task.to_owned(), view))
            .filter(|_| self.probed(state).is_some_and(|probed| !probed.1))
    }

    fn finished_probe_figures(&self, state: &State) -> Vec<Exportable> {
        let (Some(setup), Some((_, task)), Some((_, true))) =
            (state.setup(), self.probe_task(state), self.probed(state))
        else {
            return Vec::new();
        };
        let (view, command) =
            (&self.view, CommandLine::new("probe", state.setup(), state.mask.get()).with("tasks", [task]));
        let (probe, comparison) = (view.probe(Encoder::of(setup), task), view.comparison);
        let command = match &view.source {
            ProbeSource::Corpus => command.on_corpus(state.corpus_source()).choosing("tokenize", state.tokenize),
            ProbeSource::Treebank(path) => command.with("treebank", [path.display()]),
            ProbeSource::Senses(prefix) => command.with("mucow", [prefix.display()]),
            ProbeSource::SampleSenses => command.with("mucow", ["sample"]),
        };
        let pooling = match comparison {
            Some(Comparison::Poolings) => None,
            Some(Comparison::Separator) => {
                Encoder::of(setup).lines(Comparison::Separator, &probe).first().map(|line| line.1[0].pooling)
            }
            _ => view.pooling,
        };
        let separator = match comparison {
            Some(Comparison::Separator) => None,
            Some(Comparison::Poolings) => Some(probe.separator),
            _ => view.separator,
        };
        let is_by_position = comparison == Some(Comparison::Positions);
        let is_across_models = comparison.is_none_or(Comparison::is_across_models);
        let command = command
            .with("poolings", pooling.map(|pooling| pooling.name()))
            .switch("usual", pooling.is_none() && is_across_models)
            .with("separator", separator.map(|is_on| if is_on { "on" } else { "off" }))
            .with("layers", matches!(comparison, None | Some(Comparison::Positions)).then_some(probe.layer))
            .with("positions", view.layer.and(Some(probe.layer)).filter(|_| is_by_position))
            .switch("positions", view.layer.is_none() && is_by_position)
            .switch("with-full", self.probe_masks(state, setup).len() > 1)
            .with("beside", self.probed_others(state));
        Exportable::all(self.probe_figures(state), &command)
    }
}

impl Feature for Probes {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let options = state.options.clone();
        self.data.follow(jobs, Urgency::Files, self.wanted_probe_data(state), move |key, reporter| {
            Ok(read_data(key, &options.library, reporter).map(Arc::new).map_err(|error| format!("{error:#}")))
        });

        let wanted = self.probes_key(state);
        if wanted.is_none() {
            // Out of view, it finishes what it has begun and starts nothing new.
            self.is_started &= state.tab == TAB;
            self.settled.clone_from(&self.found);
        }
        let (options, found, cache) = (state.options.clone(), self.found.clone(), self.states.clone());
        let all_news = self.training.follow(jobs, Urgency::Corpus, wanted, move |key, reporter| {
            train(key, &options, found, cache, reporter).map(|()| None)
        });
        for news in all_news {
            match news {
                News::Partial(Some(probed)) => self.keep(probed),
                News::Failed => self.is_started = false,
                _ => {}
            }
        }
        Vec::new()
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        [self.finished_probe_figures(state), grid].concat()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        let found = if snapshot.is_autosave && self.progress().is_some() { &self.settled } else { &self.found };
        snapshot.add_settings(Settings { probes: Some(self.view.clone()) });
        snapshot.add_results(SavedResults { probes: found.iter().map(ByAddress::of).collect() });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        if let Some(view) = file.settings::<Settings>()?.probes {
            self.view = view;
        }
        self.found = file.results::<SavedResults<Arc<Probed>>>()?.probes;
        Ok(())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    probes: Option<ProbeView>,
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        if let Some(ProbeView { source: ProbeSource::Treebank(path) | ProbeSource::Senses(path), .. }) =
            &mut self.probes
        {
            *path = change(path);
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SavedResults<P> {
    #[serde(default = "Vec::new")]
    probes: Vec<P>,
}

impl Saved for SavedResults<ByAddress<Probed>> {}

pub fn view_probes(view: ProbeView) -> Action {
    Action::on(|probes: &mut Probes| {
        // A file that failed may have been mended since.
        if probes.data.latest(None).is_some_and(|data| data.value.is_err()) {
            probes.data = Slot::default();
        }
        probes.view = view;
    })
}

/// Starts or cancels the training.
pub fn set_started(is_started: bool) -> Action {
    Action::on(move |probes: &mut Probes| probes.is_started = is_started)
}

fn train(
    (setup, ByAddress(data), masks, task, view): ProbesKey,
    options: &Options,
    found: Vec<Arc<Probed>>,
    cache: Arc<StateCache>,
    reporter: &Reporter<'_, Option<Arc<Probed>>>,
) -> Result<()> {
    let others =
        view.others.iter().map(|name| open_bundled(&options.library, name).map(|setup| (setup, HeadMask::default())));
    for (number, side) in masks.into_iter().map(|mask| Ok((setup.clone(), mask))).chain(others).enumerate() {
        let (setup, mask) = side?;
        let blank = Probed::new(&setup, &mask, Effort::default());
        let mut probed = Arc::unwrap_or_clone(known(&found, blank.clone()));
        probed.run = blank.run;
        let ((probes, with_control), layers) =
            (view.probes(probed.encoder, &task), Vec::from_iter(0..=probed.encoder.depth));
        let context = RunContext {
            setup: &setup,
            store: &options.store,
            control: reporter,
            report: &|progress| reporter.report(progress),
        };
        probed.extend(context, &data, (&probes, with_control && number == 0), (&cache, &layers), |probed| {
            reporter.send(Some(Arc::new(probed.clone())))
        })?;
    }
    Ok(())
}

fn read_data(key: DataKey, library: &Library, control: &dyn Control) -> Result<ProbeData> {
    match &key {
        (ProbeSource::Treebank(path), _) => Treebank::read(path)
            .map(|treebank| ProbeData::of_morphology(&treebank.name, &treebank.sentences, MOST_WORDS)),
        (ProbeSource::Senses(prefix), _) => Senses::read(prefix)?.into_data(),
        (_, None) => Senses::sample().into_data(),
        (_, Some((ByAddress(corpus), language))) => ProbeData::of_corpus(
            corpus,
            &Annotator::open(&AnnotatorChoice::Automatic, language.as_deref(), library.annotators)?,
            MOST_WORDS,
            control,
        ),
    }
}

fn open_bundled(library: &Library, name: &str) -> Result<Setup> {
    ensure!(library.bundled.iter().any(|model| model.name == name), "the model {name} is not bundled with this build");
    Ok(Setup::new(Translator::open(&library.find(name, &|_| Ok(()))?, DeviceChoice::Cpu)?))
}
