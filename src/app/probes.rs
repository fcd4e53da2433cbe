//! The Probes tab's data, its probes as they are trained, and their figure.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::worker::Job;
use super::{Event, Options, State, Tab};
use crate::analysis::run_context::{Progress, RunContext};
use crate::common::by_address::ByAddress;
use crate::data::annotate::{Annotator, AnnotatorChoice, Treebank};
use crate::data::corpus::Corpus;
use crate::engine::checkpoint::Library;
use crate::engine::decode::{Setup, Translator};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::DeviceChoice;
use crate::features::probes::figures::Sides;
use crate::features::probes::{
    Comparison, Effort, Encoder, MOST_WORDS, Pooling, Probe, ProbeData, Probed, Senses, StateCache,
};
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
    pub progress: Option<Progress>,
    pub(super) data: Option<(DataKey, Result<Arc<ProbeData>, String>)>,
    /// The newest is last.
    pub(super) found: Vec<Arc<Probed>>,
    states: Arc<StateCache>,
}

impl Default for Probes {
    fn default() -> Self {
        let view = ProbeView { comparison: Some(Comparison::Layers), ..ProbeView::default() };
        Self { view, is_started: false, progress: None, data: None, found: Vec::new(), states: Arc::default() }
    }
}

impl Probes {
    pub(super) fn keep(&mut self, probed: Arc<Probed>) {
        self.found.retain(|old| !old.is_same(&probed));
        self.found.drain(..self.found.len().saturating_sub(KEPT - 1));
        self.found.push(probed);
    }
}

fn known(found: &[Arc<Probed>], blank: Probed) -> Arc<Probed> {
    found.iter().find(|found| found.is_same(&blank)).cloned().unwrap_or_else(|| blank.into())
}

impl State {
    fn data_key(&self) -> Option<DataKey> {
        let source = self.probes.view.source.clone();
        let corpus = || Some((ByAddress(self.corpus.as_ref()?.corpus.clone()), self.setup()?.languages().source));
        Some(if source == ProbeSource::Corpus { (source, Some(corpus()?)) } else { (source, None) })
    }

    pub(super) fn wanted_probe_data(&self) -> Option<DataKey> {
        self.data_key().filter(|_| self.tab == Tab::Probes && self.probe_data().is_none())
    }

    pub fn probe_data(&self) -> Option<&Result<Arc<ProbeData>, String>> {
        let (key, data) = self.probes.data.as_ref()?;
        (self.data_key().as_ref() == Some(key)).then_some(data)
    }

    /// The chosen one if the data has it. Else grammatical case, as in the paper's figures, or the first.
    pub fn probe_task(&self) -> Option<(&Arc<ProbeData>, &str)> {
        let data = self.probe_data()?.as_ref().ok()?;
        Some((
            data,
            &self
                .probes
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
    pub(super) fn probe_masks(&self, setup: &Setup) -> Vec<HeadMask> {
        let masked = Probed::new(setup, self.mask.get(), Effort::default()).mask;
        let compares = !masked.is_empty() && self.probes.view.comparison.is_some_and(Comparison::is_across_models);
        compares.then(HeadMask::default).into_iter().chain([masked]).collect()
    }

    pub(super) fn probed_others(&self) -> Vec<&String> {
        let (view, open) = (&self.probes.view, self.setup().map(|setup| &setup.model.checkpoint.name));
        view.others
            .iter()
            .filter(|name| Some(*name) != open && view.comparison.is_some_and(Comparison::is_across_models))
            .collect()
    }

    /// What the view compares, as far as it is known, and whether all of it is trained.
    pub fn probed(&self) -> Option<(Vec<Arc<Probed>>, bool)> {
        let (setup, (data, task), others) = (self.setup()?, self.probe_task()?, self.probed_others());
        let mut sides: Vec<_> = self
            .probe_masks(setup)
            .iter()
            .map(|mask| known(&self.probes.found, Probed::new(setup, mask, Effort::default())))
            .collect();
        let wanted = sides.len() + others.len();
        sides.extend(others.into_iter().filter_map(|name| {
            self.probes.found.iter().rfind(|found| found.run.model == *name && found.mask.is_empty()).cloned()
        }));
        let is_trained = |(number, side): (usize, &Arc<Probed>)| {
            let (probes, with_control) = self.probes.view.probes(side.encoder, task);
            side.is_finished(data, &probes, with_control && number == 0)
        };
        let is_finished = sides.len() == wanted && sides.iter().enumerate().all(is_trained);
        Some((sides, is_finished))
    }

    /// The view's figure first, and any table that goes with it.
    pub fn probe_figures(&self) -> Vec<Figure> {
        let (Some((all, _)), Some((data, task)), view) = (self.probed(), self.probe_task(), &self.probes.view) else {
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

    pub(super) fn probes_key(&self) -> Option<ProbesKey> {
        let (setup, (data, task)) = (self.setup().filter(|_| self.probes.is_started)?, self.probe_task()?);
        let view =
            ProbeView { others: self.probed_others().into_iter().cloned().collect(), ..self.probes.view.clone() };
        Some((setup.clone(), ByAddress(data.clone()), self.probe_masks(setup), task.to_owned(), view))
            .filter(|_| self.probed().is_some_and(|probed| !probed.1))
    }

    pub(super) fn probes_job(&self, (setup, ByAddress(data), masks, task, view): ProbesKey, options: &Options) -> Job {
        let (library, store, cache, found) =
            (options.library.clone(), options.store.clone(), self.probes.states.clone(), self.probes.found.clone());
        Box::new(move |reporter| {
            let others =
                view.others.iter().map(|name| open_bundled(&library, name).map(|setup| (setup, HeadMask::default())));
            for (number, side) in masks.into_iter().map(|mask| Ok((setup.clone(), mask))).chain(others).enumerate() {
                let (setup, mask) = side?;
                let blank = Probed::new(&setup, &mask, Effort::default());
                let mut probed = Arc::unwrap_or_clone(known(&found, blank.clone()));
                probed.run = blank.run;
                let ((probes, with_control), layers) =
                    (view.probes(probed.encoder, &task), Vec::from_iter(0..=probed.encoder.depth));
                let context = RunContext {
                    setup: &setup,
                    store: &store,
                    control: reporter,
                    report: &|progress| reporter.send(Event::Probing(progress)),
                };
                probed.extend(context, &data, (&probes, with_control && number == 0), (&cache, &layers), |probed| {
                    reporter.send(Event::Probed(Arc::new(probed.clone())))
                })?;
            }
            Ok(())
        })
    }
}

pub(super) fn data_job(library: Library, key: DataKey) -> Job {
    Box::new(move |reporter| {
        let read = || match &key {
            (ProbeSource::Treebank(path), _) => Treebank::read(path)
                .map(|treebank| ProbeData::of_morphology(&treebank.name, &treebank.sentences, MOST_WORDS)),
            (ProbeSource::Senses(prefix), _) => Senses::read(prefix)?.into_data(),
            (_, None) => Senses::sample().into_data(),
            (_, Some((ByAddress(corpus), language))) => ProbeData::of_corpus(
                corpus,
                &Annotator::open(&AnnotatorChoice::Automatic, language.as_deref(), library.annotators)?,
                MOST_WORDS,
                reporter,
            ),
        };
        let data = read().map(Arc::new).map_err(|error| format!("{error:#}"));
        reporter.send(Event::ReadProbeData(key, data));
        Ok(())
    })
}

fn open_bundled(library: &Library, name: &str) -> Result<Setup> {
    ensure!(library.bundled.iter().any(|model| model.name == name), "the model {name} is not bundled with this build");
    Ok(Setup::new(Translator::open(&library.find(name, &|_| Ok(()))?, DeviceChoice::Cpu)?))
}
