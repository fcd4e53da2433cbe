//! Derives from the state which job each lane should be running.
//!
//! Nothing else starts or cancels work, so no change of state can leave a stale job behind.

use std::path::PathBuf;

use super::changes::{ChangesKey, changes_job};
use super::characters::{ChartsKey, SentenceKey, TallyKey, charts_job, sentences_job, tally_job};
use super::export::{Export, export_job};
use super::linguistics::{CategoryKey, LinguistKey, MaskKey, ParsesKey, linguist_job, mask_job, parses_job};
use super::listing::{Filter, listing_job};
use super::opening::{self, ModelSource};
use super::pictures::{LinksKey, PictureKey, links_job, picture_job};
use super::probes::{DataKey, ProbesKey, data_job};
use super::rows::{self, Table};
use super::saved::{Snapshot, restore_job};
use super::sentence::{Question, toggles_job};
use super::session::{autosave_job, recent_models_job};
use super::why::{ContrastKey, WordKey, alternatives_job, contrast_job};
use super::worker::{Job, Worker};
use super::{Event, Lane, Options, State, Task};
use crate::common::by_address::ByAddress;
use crate::common::language::Languages;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::decode::Setup;

/// What the job last started in each lane was for.
#[derive(Default)]
pub(super) struct Schedule {
    model: Option<ModelSource>,
    corpus: Option<(CorpusSource, Languages)>,
    sentence: Option<Question>,
    export: Option<ByAddress<Export>>,
    picture: Option<PictureKey>,
    links: Option<LinksKey>,
    word: Option<WordKey>,
    contrast: Option<ContrastKey>,
    results: Option<(PathBuf, Option<ModelSource>)>,
    changes: Option<ChangesKey>,
    workspace: Option<PathBuf>,
    recent_models: Option<Option<String>>,
    autosave: Option<Snapshot>,
    beside: Option<ModelSource>,
    tallies: [Option<TallyKey>; 2],
    charts: Option<[Option<ChartsKey>; 2]>,
    character_pictures: Option<[Option<SentenceKey>; 2]>,
    linguist: Option<LinguistKey>,
    parses: Option<ParsesKey>,
    mask_categories: Option<MaskKey>,
    sweep_categories: Option<CategoryKey>,
    probe_data: Option<DataKey>,
    probes: Option<ProbesKey>,
    task: Option<(Task, Setup, ByAddress<Corpus>)>,
    listing: Option<(ByAddress<Table>, Filter, usize)>,
    visible: Option<(ByAddress<Table>, Vec<usize>)>,
    toggles: Option<Question>,
    rows: Option<ByAddress<Table>>,
}

impl Schedule {
    pub fn follow(&mut self, state: &State, options: &Options, worker: &mut Worker) {
        let model = state.wanted_model.clone();
        worker.keep(Lane::OpenModel, &mut self.model, model, |source| {
            opening::model_job(options.library.clone(), source.clone(), Event::ModelOpened)
        });
        worker.keep(Lane::OpenBeside, &mut self.beside, state.characters.wanted_beside.clone(), |source| {
            opening::model_job(options.library.clone(), source.clone(), |_, setup| Event::BesideOpened(setup))
        });

        // At start-up the corpus waits for the model, whose languages choose its columns.
        let languages = state
            .setup()
            .map(|setup| setup.languages())
            .or_else(|| state.wanted_model.is_none().then(Languages::default));
        let corpus = state.wanted_corpus.clone().zip(languages);
        worker.keep(Lane::OpenCorpus, &mut self.corpus, corpus, |(source, languages)| {
            opening::corpus_job(source.clone(), languages.clone())
        });

        worker.keep(Lane::OpenResults, &mut self.results, state.wanted_results.clone(), |(path, model)| {
            opening::results_job(options.library.clone(), path.clone(), model.clone())
        });

        worker.keep(Lane::OpenWorkspace, &mut self.workspace, state.wanted_workspace.clone(), |path| {
            restore_job(options.library.clone(), path.clone())
        });

        let export = state.exports.front().cloned().map(ByAddress);
        worker.keep(Lane::Export, &mut self.export, export, |export| export_job(export.0.clone()));

        worker.keep(Lane::Sentence, &mut self.sentence, state.question(), |question| {
            state.results.translation_job(question.clone())
        });
        if !options.works_ahead {
            return;
        }

        let mut snapshot = state.snapshot();
        let opened =
            Some(snapshot.settings.model.as_ref().filter(|_| state.model.is_some()).map(|model| model.name.clone()));
        worker.keep(Lane::RecentModels, &mut self.recent_models, opened, |name| {
            recent_models_job(options.library.clone(), options.session.clone(), name.clone())
        });
        if let Some(session) =
            options.session.as_ref().filter(|_| state.wanted_workspace.is_none() && !snapshot.is_blank())
        {
            // A running task changes its results too often to copy them, and the store has them.
            if let Some(before) = self.autosave.as_ref().filter(|_| !state.study.tasks.is_empty()) {
                snapshot.results.clone_from(&before.results);
            }
            if let Some(before) = self.autosave.as_ref().filter(|_| state.probes.progress.is_some()) {
                snapshot.probes.clone_from(&before.probes);
            }
            worker.keep(Lane::Autosave, &mut self.autosave, Some(snapshot), |snapshot| {
                autosave_job(session.clone(), snapshot.clone())
            });
        }

        worker.keep(Lane::Picture, &mut self.picture, state.picture_key(), |key| picture_job(key.clone()));
        worker.keep(Lane::Links, &mut self.links, state.links_key(), |key| links_job(key.clone()));
        worker.keep(Lane::Alternatives, &mut self.word, state.word_key(), |key| alternatives_job(key.clone()));
        worker.keep(Lane::Contrast, &mut self.contrast, state.contrast_key(), |key| contrast_job(key.clone()));

        worker.keep(Lane::Changes, &mut self.changes, state.changes_key(), |key| changes_job(key.clone()));

        for (side, (lane, key)) in [Lane::Tally, Lane::TallyBeside].into_iter().zip(state.wanted_tallies()).enumerate()
        {
            worker.keep(lane, &mut self.tallies[side], key, |key| {
                tally_job(side, key.clone(), state.tally(side).cloned())
            });
        }
        let charts = Some([0, 1].map(|side| state.charts_key(side))).filter(|keys| keys.iter().any(Option::is_some));
        worker.keep(Lane::CharacterCharts, &mut self.charts, charts, |keys| charts_job(keys.clone()));
        let pictures =
            Some([0, 1].map(|side| state.sentence_key(side))).filter(|keys| keys.iter().any(Option::is_some));
        worker
            .keep(Lane::CharacterPictures, &mut self.character_pictures, pictures, |keys| sentences_job(keys.clone()));

        worker.keep(Lane::OpenAnnotator, &mut self.linguist, state.wanted_linguist(), |key| {
            linguist_job(options.library.clone(), key.clone())
        });
        worker.keep(Lane::Parses, &mut self.parses, state.parses_key(), |key| parses_job(key.clone()));
        worker.keep(Lane::MaskCategories, &mut self.mask_categories, state.mask_key(), |key| mask_job(key.clone()));
        worker.keep(Lane::SweepCategories, &mut self.sweep_categories, state.category_key(), |key| {
            state.category_job(key.clone())
        });

        worker.keep(Lane::OpenProbeData, &mut self.probe_data, state.wanted_probe_data(), |key| {
            data_job(options.library.clone(), key.clone())
        });
        worker.keep(Lane::Probes, &mut self.probes, state.probes_key(), |key| state.probes_job(key.clone(), options));

        let task = state
            .study
            .tasks
            .front()
            .zip(state.table())
            .map(|(&task, table)| (task, table.setup.clone(), ByAddress(table.corpus.clone())));
        worker.keep(Lane::Study, &mut self.task, task, |(task, setup, corpus)| {
            state.task_job(*task, setup.clone(), corpus.0.clone(), options.store.clone())
        });

        let table = || state.table().cloned().map(ByAddress);
        let listing = table().filter(|_| !state.filter.shows_all_in_order()).map(|table| {
            let done = table.0.done();
            (table, state.filter.clone(), done)
        });
        worker.keep(Lane::Listing, &mut self.listing, listing, |(table, filter, _)| {
            listing_job(table.0.clone(), filter.clone())
        });

        let visible = table().map(|table| (table, state.listed_rows(state.visible.clone())));
        worker.keep(Lane::VisibleRows, &mut self.visible, visible, |(table, rows)| {
            rows::visible_job(table.0.clone(), rows.clone())
        });

        match state.trace() {
            Some(trace) => worker.keep(Lane::Effects, &mut self.toggles, state.question(), |question| {
                toggles_job(question.clone(), trace.clone())
            }),
            None => worker.stop(Lane::Effects, &mut self.toggles),
        }

        worker.keep(Lane::Corpus, &mut self.rows, table(), |table| rows::corpus_job(table.0.clone()));
    }
}

impl Worker {
    /// Replaces the lane's job if it was `started` for something other than what is `wanted`.
    fn keep<K: PartialEq>(
        &mut self,
        lane: Lane,
        started: &mut Option<K>,
        wanted: Option<K>,
        job: impl FnOnce(&K) -> Job,
    ) {
        if *started != wanted {
            self.replace(lane, wanted.as_ref().map(job));
            *started = wanted;
        }
    }

    fn stop<K>(&mut self, lane: Lane, started: &mut Option<K>) {
        if started.take().is_some() {
            self.replace(lane, None);
        }
    }
}
