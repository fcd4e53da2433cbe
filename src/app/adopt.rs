//! How a model, a corpus or results that have just opened take the place of the old.

use std::path::Path;
use std::sync::Arc;

use super::saved::{Restored, SavedModel};
use super::state::{Notice, OpenCorpus, OpenModel, Sentence};
use super::{Colouring, History, ModelSource, State, Studied, Tab};
use crate::analysis::experiment::{Experiment, Run};
use crate::analysis::figures::GridOptions;
use crate::common::files::file_name;
use crate::common::language::Languages;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::decode::{Setup, Translator};
use crate::features::importance::Column;

impl State {
    pub(super) fn adopt_model(&mut self, source: ModelSource, mut setup: Setup) {
        // A workspace, or results, that were waiting for this model bring their decoding.
        let (fingerprint, mut mask) = (setup.model.fingerprint.clone(), source.mask.clone());
        let saved = self.missing.model.take().map(|missing| missing.0);
        let of_corpus = |experiment: &&Experiment| {
            self.corpus
                .as_ref()
                .is_some_and(|open| open.source.is_none() && Arc::ptr_eq(&open.corpus, &experiment.corpus))
        };
        let waiting = self.study.found.iter().map(|studied| studied.experiment()).rfind(of_corpus).cloned();
        let is_moved = self.setup().is_some_and(|open| open.model.fingerprint == fingerprint);
        match (saved, waiting.filter(|_| !is_moved)) {
            (Some(saved), _) if saved.fingerprint == fingerprint => {
                (setup, mask) =
                    (setup.with_decoding(&saved.decoding).unwrap_or(setup), mask.with(self.mask.get().iter()));
            }
            (None, Some(Experiment { run, base, .. })) if run.fingerprint == fingerprint => {
                setup = setup.with_decoding(&run.decoding).unwrap_or(setup);
                // Heads that the user has unmasked since do not come back.
                let last = self.masks_left.get(&fingerprint).map_or(&base, History::get);
                mask = mask.with(base.iter().filter(|&head| last.contains(head)));
            }
            (Some(SavedModel { name, .. }), _) | (_, Some(Experiment { run: Run { model: name, .. }, .. })) => {
                let name = file_name(Path::new(&name));
                self.name_mask(format!("With {name}"));
                self.report(format!(
                    "this model's files differ from those of {name}, so any results for that one are hidden"
                ));
            }
            (None, None) => {}
        }
        let notes: Vec<_> = setup.label_note().into_iter().chain(setup.model.notes.clone()).collect();
        if self.notice.is_none() && !notes.is_empty() {
            self.notice = Some(Notice { text: notes.join(". "), is_error: false });
        }
        self.close_model();
        mask = mask.iter().filter(|&head| setup.model.layout().check(head).is_ok()).collect();
        // Undo leads back to the masks that this model had before.
        self.mask = self.masks_left.remove(&fingerprint).unwrap_or_else(|| History::new(mask.clone()));
        self.mask.set(mask);
        self.pinned = Some(setup.model.layout().first_pinned());
        self.model = Some(OpenModel { source, setup });
    }

    pub(super) fn adopt_workspace(&mut self, restored: Restored) {
        let Restored { settings, model, beside, corpus, results, probes, note } = restored;
        let (recent_models, exports) = (std::mem::take(&mut self.recent_models), std::mem::take(&mut self.exports));
        let visible = self.visible.clone();
        *self = Self {
            recent_models,
            exports,
            visible,
            named_masks: settings.named_masks,
            tokenize: settings.tokenize,
            ..Self::default()
        };
        (self.mask, self.notice) = (History::new(settings.mask), note.map(|text| Notice { text, is_error: false }));
        self.missing.model = settings.model.map(|saved| (saved, String::new()));
        match model {
            Some(Ok((source, setup))) => self.adopt_model(source, setup),
            Some(Err(error)) => self.missing.model.iter_mut().for_each(|missing| missing.1 = format!("{error:#}")),
            None => {}
        }
        match corpus {
            Some(Ok(corpus)) => {
                self.adopt_corpus(settings.corpus, self.setup().map(Setup::languages).unwrap_or_default(), corpus)
            }
            Some(Err(error)) => self.missing.corpus = settings.corpus.map(|source| (source, format!("{error:#}"))),
            None => {}
        }
        match beside {
            Some(Ok((_, setup))) => self.set_beside(Some(setup)),
            Some(Err(error)) => self.report(format!("the model beside is not shown: {error:#}")),
            None => {}
        }
        (self.study.found, self.tab, self.chosen_colouring, self.attention) =
            (results, settings.tab, settings.colouring, settings.attention);
        self.grid_options = GridOptions {
            limit: settings.grid.limit.filter(|limit| limit.is_normal() && *limit > 0.0),
            ..settings.grid
        };
        (self.characters.view.reach, self.characters.view.choices) = settings.characters;
        (self.linguistics.annotator, self.linguistics.view.category) = settings.linguistics;
        (self.probes.view, self.probes.found) = (settings.probes.unwrap_or(self.probes.view.clone()), probes);
        let is_its_row = |&row: &usize| {
            self.corpus
                .as_ref()
                .and_then(|open| open.corpus.pairs.get(row))
                .is_some_and(|pair| pair.source == settings.sentence.source)
        };
        self.sentence = Sentence { row: settings.sentence.row.filter(is_its_row), ..settings.sentence };
        self.why.other = settings.compared_with;
        self.why.first = settings.compared_first;
        self.pinned = settings.pinned.filter(|&head| self.has_head(head)).or(self.pinned);
    }

    /// Keeps the current mask under `name`, unless it is empty.
    pub(super) fn name_mask(&mut self, name: String) {
        if !self.mask.get().is_empty() {
            self.named_masks.retain(|named| named.0 != name);
            self.named_masks.push((name, self.mask.get().clone()));
        }
    }

    pub(super) fn set_beside(&mut self, setup: Option<Setup>) {
        let characters = &mut self.characters;
        (characters.beside, characters.wanted_beside) = (setup, None);
        (characters.tallies[1], characters.charts[1], characters.sentences[1]) = (None, None, None);
        self.opening.take_if(|_| self.wanted_model.is_none());
    }

    /// Gives the model back, and remembers its masks.
    fn close_model(&mut self) -> Option<OpenModel> {
        let closed = self.model.take();
        if let Some(model) = &closed {
            self.masks_left.insert(model.setup.model.fingerprint.clone(), std::mem::take(&mut self.mask));
        }
        (self.wanted_model, self.opening, self.preview) = (None, None, None);
        (self.mask, self.results, self.pictures, self.why) = Default::default();
        (self.characters.tallies[0], self.characters.charts[0], self.characters.sentences[0]) = (None, None, None);
        closed
    }

    pub(super) fn adopt_corpus(&mut self, source: Option<CorpusSource>, languages: Languages, corpus: Arc<Corpus>) {
        self.missing.corpus = None;
        // Results belong to the very corpus that they were found on, so going back to it shows them again.
        let is_this = |old: &&Arc<Corpus>| {
            (&old.name, &old.preview.chosen, &old.pairs) == (&corpus.name, &corpus.preview.chosen, &corpus.pairs)
        };
        let studied = self.study.found.iter().map(|studied| &studied.experiment().corpus).rfind(is_this);
        let corpus = studied.filter(|_| source.is_some()).cloned().unwrap_or(corpus);
        let is_same_file = source.is_some() && self.corpus.as_ref().is_some_and(|old| old.source == source);
        let first_filled = corpus.pairs.iter().position(|pair| !pair.source.is_empty()).unwrap_or(0);
        let is_typed = self.sentence.row.is_none() && !self.sentence.source.is_empty();
        let row = self.sentence.row.filter(|&row| is_same_file && row < corpus.pairs.len()).unwrap_or(first_filled);
        if let Some(note) = corpus.note.as_ref().filter(|_| self.notice.as_ref().is_none_or(|notice| !notice.is_error))
        {
            self.notice = Some(Notice { text: format!("{}: {note}", corpus.name), is_error: false });
        }
        self.listed.take_if(|_| self.corpus.as_ref().is_none_or(|old| !Arc::ptr_eq(&old.corpus, &corpus)));
        let open = OpenCorpus { source, has_references: corpus.has_references(), languages, corpus };
        (self.corpus, self.wanted_corpus) = (Some(open), None);
        // What the user typed is not replaced just because the columns were chosen again.
        if !(is_same_file && is_typed) {
            self.select_row(row);
        }
    }

    /// Keeps the open corpus, or falls back to the demo so that the window is not empty.
    pub(super) fn give_up_corpus(&mut self) {
        let failed = self.wanted_corpus.take();
        match (&mut self.corpus, &self.model) {
            (Some(open), Some(model)) if failed == open.source => open.languages = model.setup.languages(),
            (None, _) if self.missing.corpus.is_none() => {
                self.wanted_corpus = Some(CorpusSource::default()).filter(|demo| failed.as_ref() != Some(demo))
            }
            _ => {}
        }
    }

    /// The open model stays if it is theirs. Otherwise `model` is opened, or they are shown without one.
    pub(super) fn adopt_results(&mut self, studied: Arc<Studied>, model: Option<ModelSource>) {
        let experiment = studied.experiment();
        let kept = self.close_model();
        self.missing.model = None;
        // The heads that the results were measured under join the user's mask, in a step that can be undone.
        let history = self.masks_left.entry(experiment.run.fingerprint.clone()).or_default();
        let mask = history.get().with(experiment.base.iter());
        history.set(mask.clone());
        (self.wanted_results, self.sentence, self.tab) = (None, Sentence::default(), Tab::Importance);
        self.pinned = Some(experiment.run.layout.first_pinned());
        self.chosen_colouring = Colouring::Corpus(
            Column::all().find(|&column| studied.summary.sentences(column) > 0).unwrap_or(Column::Bleu),
        );
        self.adopt_corpus(None, Languages::default(), experiment.corpus.clone());
        self.study.keep(studied.clone());
        match kept.filter(|kept| kept.setup.model.fingerprint == experiment.run.fingerprint) {
            // Jobs know a model by its address, and must start again since what they found is gone.
            Some(OpenModel { source, setup }) => self.adopt_model(
                ModelSource { mask, ..source },
                Setup { model: Arc::new(Translator::clone(&setup.model)), ..setup },
            ),
            None if model.is_some() => self.wanted_model = model,
            None => {
                let text = format!("These results are for {}. Open that model to mask heads.", experiment.run.model);
                self.notice = Some(Notice { text, is_error: false });
            }
        }
    }
}
