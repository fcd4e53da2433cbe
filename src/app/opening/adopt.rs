//! How a model, a corpus or results that have just opened take the place of the old.

use std::path::Path;
use std::sync::Arc;

use super::ModelSource;
use crate::analysis::experiment::Experiment;
use crate::app::history::History;
use crate::app::state::{OpenCorpus, OpenModel};
use crate::app::{Replaced, SavedModel, Sentence, State};
use crate::common::files::file_name;
use crate::common::language::Languages;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::decode::{Decoding, Setup};
use crate::engine::heads::{Ablation, HeadMask};

/// The model that an open workspace, or open results, have been doing without.
struct Awaited {
    name: String,
    fingerprint: String,
    decoding: Decoding,
    mask: HeadMask,
}

impl State {
    pub(in crate::app) fn adopt_model(&mut self, source: ModelSource, mut setup: Setup) {
        let fingerprint = setup.model.fingerprint.clone();
        let mut mask = source.mask.clone();
        match self.take_awaited(&fingerprint) {
            Some(awaited) if awaited.fingerprint == fingerprint => {
                setup = setup.with_decoding(&awaited.decoding).unwrap_or(setup);
                mask = mask.merged(&awaited.mask);
            }
            Some(other) => {
                let name = file_name(Path::new(&other.name));
                self.name_mask(format!("With {name}"));
                self.report(format!(
                    "this model's files differ from those of {name}, so any results for that one are hidden"
                ));
            }
            None => {}
        }
        let notes: Vec<_> = setup.label_note().into_iter().chain(setup.model.notes.clone()).collect();
        if self.notice.is_none() && !notes.is_empty() {
            self.inform(notes.join(". "));
        }
        self.close_model();
        let absent = Vec::from_iter(mask.iter().filter(|&head| setup.model.layout().check(head).is_err()));
        mask = mask.without(&absent).with_means(None);
        // Undo leads back to the masks that this model had before.
        self.mask = self.masks_left.remove(&fingerprint).unwrap_or_else(|| History::new(mask.clone()));
        self.mask.set(mask);
        self.pinned = Some(setup.model.layout().first_pinned());
        self.model = Some(OpenModel { source, setup });
    }

    /// `opened` is the fingerprint of the model that has come.
    fn take_awaited(&mut self, opened: &str) -> Option<Awaited> {
        if let Some(missing) = self.missing.model.take() {
            let SavedModel { name, fingerprint, decoding, .. } = missing.saved;
            return Some(Awaited { name, fingerprint, decoding, mask: self.mask.get().clone() });
        }
        let is_only_moved = self.setup().is_some_and(|open| open.model.fingerprint == opened);
        let from_results = self.corpus.as_ref().filter(|open| open.source.is_none() && !is_only_moved)?;
        let Experiment { run, base, .. } =
            self.experiments().find(|found| Arc::ptr_eq(&found.corpus, &from_results.corpus))?;
        // Heads that the user has unmasked since do not come back.
        let last_mask = self.masks_left.get(opened).map_or(base, History::get);
        let unmasked = Vec::from_iter(base.iter().filter(|&head| !last_mask.contains(head)));
        Some(Awaited {
            name: run.model.clone(),
            fingerprint: run.fingerprint.clone(),
            decoding: run.decoding.clone(),
            mask: base.without(&unmasked),
        })
    }

    /// Gives the model back, and remembers its masks.
    fn close_model(&mut self) -> Option<OpenModel> {
        let closed = self.model.take();
        let mut masks = std::mem::take(&mut self.mask);
        masks.restate(masks.get().with_means(None));
        if let Some(model) = &closed {
            self.masks_left.insert(model.setup.model.fingerprint.clone(), masks);
        }
        self.wanted.model = None;
        self.preview = None;
        self.means_results = Default::default();
        self.results = Default::default();
        self.tables = Default::default();
        self.tell_features(Replaced::Model);
        closed
    }

    pub(in crate::app) fn adopt_corpus(
        &mut self,
        source: Option<CorpusSource>,
        languages: Languages,
        read: Arc<Corpus>,
    ) {
        // Results belong to the very corpus that they were found on, so going back to it shows them again.
        let is_this = |old: &&Arc<Corpus>| {
            old.name == read.name && old.preview.chosen == read.preview.chosen && old.pairs == read.pairs
        };
        let measured = self.experiments().map(|experiment| &experiment.corpus).find(is_this);
        let corpus = measured.filter(|_| source.is_some()).cloned().unwrap_or(read);
        for feature in self.features.iter_mut().filter(|_| source.is_some()) {
            feature.share_corpus(&corpus);
        }

        let is_same_file = source.is_some() && self.corpus_source() == source.as_ref();
        let first_filled = corpus.pairs.iter().position(|pair| !pair.source.is_empty()).unwrap_or(0);
        let row = self.sentence.row.filter(|&row| is_same_file && row < corpus.pairs.len()).unwrap_or(first_filled);
        let shows_error = self.notice.as_ref().is_some_and(|notice| notice.is_error);
        if let Some(note) = corpus.note.as_ref().filter(|_| !shows_error) {
            self.inform(format!("{}: {note}", corpus.name));
        }
        if self.corpus.as_ref().is_none_or(|old| !Arc::ptr_eq(&old.corpus, &corpus)) {
            self.list.rows = None;
        }
        self.corpus = Some(OpenCorpus { source, has_references: corpus.has_references(), languages, corpus });
        self.wanted.corpus = None;
        self.missing.corpus = None;
        // What the user typed is not replaced just because the columns were chosen again.
        let is_typed = self.sentence.row.is_none() && !self.sentence.source.is_empty();
        if !(is_same_file && is_typed) {
            self.select_row(row);
        }
    }

    /// Keeps the open corpus, or falls back to the demo so that the window is not empty.
    pub(super) fn give_up_corpus(&mut self) {
        let failed = self.wanted.corpus.take();
        match (&mut self.corpus, &self.model) {
            (Some(open), Some(model)) if failed == open.source => open.languages = model.setup.languages(),
            (None, _) if self.missing.corpus.is_none() => {
                self.wanted.corpus = Some(CorpusSource::default()).filter(|demo| failed.as_ref() != Some(demo))
            }
            _ => {}
        }
    }

    /// Turns to results that were read from a folder, once `keep` has given them to their feature.
    /// The open model stays if it is theirs. Otherwise `model` is opened, or they are shown without one.
    pub fn adopt_results(&mut self, experiment: &Experiment, model: Option<ModelSource>, keep: impl FnOnce(&mut Self)) {
        self.replace_keeping_copy(true, |state| {
            keep(state);
            let closed = state.close_model();
            state.missing.model = None;
            state.wanted.results = None;
            state.sentence = Sentence::default();
            state.switch = if experiment.ablation.is_zero() { Ablation::Zero } else { Ablation::Mean };
            state.pinned = Some(experiment.run.layout.first_pinned());
            state.adopt_corpus(None, Languages::default(), experiment.corpus.clone());

            // The heads that the results were measured under join the user's mask, in a step that can be undone.
            let history = state.masks_left.entry(experiment.run.fingerprint.clone()).or_default();
            let mask = history.get().merged(&experiment.base).with_means(None);
            history.set(mask.clone());
            match closed.filter(|closed| closed.setup.model.fingerprint == experiment.run.fingerprint) {
                Some(OpenModel { source, setup }) => state.adopt_model(ModelSource { mask, ..source }, setup),
                None if model.is_some() => state.wanted.model = model,
                None => state
                    .inform(format!("These results are for {}. Open that model to mask heads.", experiment.run.model)),
            }
        });
    }
}
