//! The only code that changes the state: what the user asks for, and what jobs report.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::changes::ChangesKey;
use super::characters::{ChartsKey, SentenceKey, TallyKey};
use super::exportable::drop_repeats;
use super::linguistics::Finding;
use super::listing::Filter;
use super::opening::{ModelSource, Opening};
use super::pictures::{LinksKey, PictureKey};
use super::probes::DataKey;
use super::saved::Restored;
use super::sentence::{Answer, Question, SentenceResults, Toggles};
use super::session::RecentModels;
use super::state::{Notice, Sentence, State};
use super::why::{ContrastKey, WordKey};
use super::{
    CategoryView, Change, CharacterCharts, CharacterView, Colouring, Export, Image, Lane, ProbeView, Shown, Studied,
    Tab, Task, Why,
};
use crate::analysis::figures::GridOptions;
use crate::analysis::run_context::Progress;
use crate::common::language::Languages;
use crate::data::annotate::AnnotatorChoice;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadId, HeadMask};
use crate::engine::kernels::{DeviceChoice, is_device_failure};
use crate::engine::text::Word;
use crate::features::attention::figures::AttentionView;
use crate::features::attention::links::Links;
use crate::features::characters::Tally;
use crate::features::explain::why::{Alternative, Contrast};
use crate::features::importance::{Column, Pass};
use crate::features::probes::{ProbeData, Probed};
use crate::plot::{Figure, Paper};

pub enum Action {
    OpenModel(ModelSource),
    OpenCorpus(CorpusSource),
    /// Forgets the corpus whose columns were in doubt.
    DismissColumns,
    /// A result folder, and its model if the user has named one.
    OpenResults(PathBuf, Option<ModelSource>),
    Start(Task),
    CancelTasks,
    CancelOpening,
    SetPrefix(String),
    /// With its length penalty.
    SetBeam(usize, f32),
    SetLanguages(Languages),
    OpenWorkspace(PathBuf),
    /// Offers the workspace of a window that crashed, or withdraws the offer.
    OfferRecovered(Option<PathBuf>),
    SetWordLevel(bool),
    /// A second model for the Characters tab, or none.
    OpenBeside(Option<ModelSource>),
    ViewCharacters(CharacterView),
    ChooseAnnotator(AnnotatorChoice),
    ViewCategories(CategoryView),
    ViewProbes(ProbeView),
    StartProbes,
    CancelProbes,
    Mask(MaskAction),
    Pin(HeadId),
    Preview(Option<HeadId>),
    ShowTab(Tab),
    ViewAttention(AttentionView),
    ColourBy(Colouring),
    SetGridOptions(GridOptions),
    PickWord(Option<Word>),
    /// Sets translation B.
    CompareWith(String),
    Compare {
        a: String,
        b: String,
    },
    CompareAtFork(bool),
    Export(Export),
    /// Every tab's finished figures, into a folder.
    ExportAll(Paper, PathBuf),
    SelectRow(usize),
    EditSource(String),
    EditReference(String),
    SetFilter(Filter),
    /// The places of the corpus list that are in view.
    ShowRows(Range<usize>),
    DismissNotice,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MaskAction {
    /// Masks these heads, or unmasks them if all are masked.
    Toggle(Vec<HeadId>),
    Set(HeadMask),
    /// A mask as the user typed or pasted it.
    Parse(String),
    /// Keeps the current mask under a name.
    Name(String),
    Forget(String),
    Undo,
    Redo,
}

pub(super) enum Event {
    Opening(Opening),
    ModelOpened(ModelSource, Setup),
    CorpusOpened(CorpusSource, Languages, Arc<Corpus>),
    ColumnsAmbiguous(super::opening::Undecided),
    Answered(Arc<Answer>),
    ResultsOpened(Arc<Studied>, Option<ModelSource>),
    Progressed(Progress),
    Studied(Arc<Studied>),
    TaskDone,
    Restored(Box<Restored>),
    ListedModels(RecentModels),
    BesideOpened(Setup),
    /// These three are for the open model (0) or the one beside it (1).
    Tallied(usize, TallyKey, Arc<Tally>),
    Charted(usize, Box<(ChartsKey, CharacterCharts)>),
    PicturedCharacters(usize, Box<(SentenceKey, Shown)>),
    Annotated(Box<Finding>),
    ReadProbeData(DataKey, Result<Arc<ProbeData>, String>),
    Probing(Progress),
    Probed(Arc<Probed>),
    FoundChanges(ChangesKey, Vec<Change>),
    Refused(Question, String),
    Toggled(Arc<Toggles>),
    Pictured(PictureKey, Arc<Figure>),
    Linked(LinksKey, Box<[Links; 2]>),
    FoundAlternatives(WordKey, Vec<Alternative>),
    Contrasted(ContrastKey, Option<Contrast>),
    Exported(String, Option<Image>),
    RowsFilled,
    Listed(Vec<usize>),
    Failed(Lane, String),
}

impl State {
    pub(super) fn update(&mut self, action: Action) {
        let before = self.question();
        match action {
            Action::OpenModel(mut source) => {
                let open_corpus = self.corpus.as_ref().and_then(|open| open.source.clone());
                source.corpus = source.corpus.or(self.wanted_corpus.clone()).or(open_corpus);
                self.opening = Some(Opening { message: format!("Opening {}", source.name), progress: None });
                (self.wanted_model, self.notice) = (Some(source), None);
            }
            Action::DismissColumns => self.undecided = None,
            Action::OpenCorpus(source) => {
                self.undecided = None;
                (self.wanted_corpus, self.notice) = (Some(self.missing.completing(source)), None)
            }
            Action::OpenResults(path, model) => (self.wanted_results, self.notice) = (Some((path, model)), None),
            Action::Start(task) => self.start(task),
            Action::CancelTasks => self.study.tasks.clear(),
            Action::CancelOpening => {
                (self.wanted_model, self.characters.wanted_beside, self.wanted_workspace, self.opening) =
                    (None, None, None, None)
            }
            Action::OpenBeside(None) => self.set_beside(None),
            Action::OpenBeside(source) => (self.characters.wanted_beside, self.notice) = (source, None),
            Action::SetWordLevel(is_on) => self.change_setup(|setup| *setup = setup.with_word_level(is_on)),
            Action::ViewCharacters(view) => self.characters.view = view,
            Action::ChooseAnnotator(choice) => self.linguistics.choose(choice),
            Action::ViewCategories(view) => self.linguistics.view = view,
            Action::ViewProbes(view) => {
                // A file that failed may have been mended since.
                self.probes.data.take_if(|data| data.1.is_err());
                self.probes.view = view;
            }
            Action::StartProbes => self.probes.is_started = true,
            Action::CancelProbes => self.probes.is_started = false,
            Action::SetPrefix(prefix) => self.change_setup(|setup| setup.set_prefix(prefix)),
            Action::SetBeam(beam, penalty) => self.change_setup(|setup| {
                (setup.beam, setup.length_penalty) = (beam.clamp(1, Setup::WIDEST_BEAM), penalty)
            }),
            Action::SetLanguages(languages) => match self.setup().map(|setup| setup.with_tags(&languages)) {
                Some(Ok(changed)) => self.change_setup(|setup| *setup = changed),
                Some(Err(error)) => self.report(error.to_string()),
                None => {}
            },
            Action::OpenWorkspace(path) => (self.wanted_workspace, self.notice) = (Some(path), None),
            Action::OfferRecovered(path) => self.recovered = path,
            Action::Mask(action) => self.change_mask(action).unwrap_or_else(|error| self.report(error.to_string())),
            Action::Pin(head) if self.has_head(head) => (self.pinned, self.preview) = (Some(head), None),
            Action::Pin(_) => {}
            Action::Preview(head) => self.preview = head.filter(|&head| self.has_head(head)),
            Action::ShowTab(tab) => self.tab = tab,
            Action::ViewAttention(view) => self.attention = view,
            Action::ColourBy(colouring) => self.colour_by(colouring),
            Action::SetGridOptions(options) => self.grid_options = options,
            Action::PickWord(word) => (self.why.picked, self.chosen_colouring) = (word, Colouring::Word),
            Action::CompareWith(other) => self.compare(None, other),
            Action::Compare { a, b } => self.compare(Some(a), b),
            Action::CompareAtFork(is_at_fork) => {
                (self.why.is_at_fork, self.chosen_colouring) = (is_at_fork, Colouring::Contrast)
            }
            Action::Export(export) => self.queue_export(export),
            Action::ExportAll(paper, folder) => self.export_all(paper, folder),
            Action::SelectRow(row) => self.select_row(row),
            // The old reference does not translate the new text.
            Action::EditSource(source) if self.sentence.row.is_some() => {
                self.sentence = Sentence { source, ..Sentence::default() }
            }
            Action::EditSource(source) => self.sentence.source = source,
            Action::EditReference(reference) => self.sentence.reference = reference,
            Action::SetFilter(filter) => self.filter = filter,
            Action::ShowRows(places) => self.visible = places,
            Action::DismissNotice => self.notice = None,
        }
        self.settle(before);
    }

    pub(super) fn receive(&mut self, event: Event) {
        let before = self.question();
        match event {
            Event::Opening(opening) => self.opening = Some(opening),
            Event::ModelOpened(source, setup) => self.adopt_model(source, setup),
            Event::CorpusOpened(source, languages, corpus) => self.adopt_corpus(Some(source), languages, corpus),
            Event::ColumnsAmbiguous(undecided) => {
                self.give_up_corpus();
                self.undecided = Some(undecided);
            }
            Event::Answered(answer) => {
                if let Some(asked) = self.question() {
                    self.results.store(answer, &asked);
                }
            }
            Event::Refused(question, cause) => {
                self.results = SentenceResults { refusal: Some((question, cause)), ..SentenceResults::default() }
            }
            Event::Toggled(toggles) => self.results.toggles = Some(toggles),
            Event::Pictured(key, figure) => self.pictures.attention = Some((key, figure)),
            Event::Linked(key, links) => self.pictures.links = Some((key, *links)),
            Event::FoundAlternatives(key, found) => self.why.alternatives = Some((key, found)),
            Event::Contrasted(key, contrast) => self.why.contrast = Some((key, contrast)),
            Event::Exported(text, image) => {
                self.exports.pop_front();
                self.copied = image.or(self.copied.take());
                self.notice = Some(Notice { text, is_error: false });
            }
            Event::ResultsOpened(studied, model) => self.adopt_results(studied, model),
            Event::Progressed(progress) => self.study.progress = Some(progress),
            Event::Studied(studied) => self.study.keep(studied),
            Event::TaskDone => drop(self.study.tasks.pop_front()),
            Event::FoundChanges(key, changes) => self.changes = Some((key, changes)),
            Event::BesideOpened(setup) => self.set_beside(Some(setup)),
            Event::Tallied(side, key, tally) => self.characters.tallies[side] = Some((key, tally)),
            Event::Charted(side, charts) => self.characters.charts[side] = Some(*charts),
            Event::PicturedCharacters(side, picture) => self.characters.sentences[side] = Some(*picture),
            Event::Annotated(finding) => self.linguistics.store(*finding),
            Event::ReadProbeData(key, data) => self.probes.data = Some((key, data)),
            Event::Probing(progress) => self.probes.progress = Some(progress),
            Event::Probed(probed) => self.probes.keep(probed),
            Event::Restored(restored) => self.adopt_workspace(*restored),
            Event::ListedModels(recent_models) => self.recent_models = recent_models,
            Event::RowsFilled => {}
            Event::Listed(rows) => self.listed = Some(rows),
            Event::Failed(lane, message) => {
                match lane {
                    Lane::OpenModel => (self.wanted_model, self.opening) = (None, None),
                    Lane::OpenCorpus => self.give_up_corpus(),
                    Lane::OpenResults => self.wanted_results = None,
                    Lane::OpenWorkspace => (self.wanted_workspace, self.opening) = (None, None),
                    Lane::OpenBeside => (self.characters.wanted_beside, self.opening) = (None, None),
                    Lane::Probes => self.probes.is_started = false,
                    Lane::Study => self.study.tasks.clear(),
                    Lane::Export => drop(self.exports.pop_front()),
                    _ => {}
                }
                self.report(message.clone());
                self.leave_failed_gpu(message);
            }
        }
        self.settle(before);
    }

    /// Brings what is derived in line with what has just changed.
    fn settle(&mut self, asked_before: Option<Question>) {
        if self.question() != asked_before {
            self.asked_at = Some(Instant::now());
        }
        self.align_tables();
        self.study.progress.take_if(|_| self.study.tasks.is_empty());
        if self.probes_key().is_none() {
            self.probes.progress = None;
            // Out of view, it finishes what it has begun and starts nothing new.
            self.probes.is_started &= self.tab == Tab::Probes;
        }
        if self.filter.shows_all_in_order() {
            self.listed = None;
        }
        if let (Some(model), Some(open), None) = (&self.model, &self.corpus, &self.wanted_corpus)
            && open.corpus.depends_on_languages
            && open.languages != model.setup.languages()
        {
            self.wanted_corpus = open.source.clone();
        }
        match self.question() {
            Some(asked) => self.results.look_up(&asked),
            None => self.results = SentenceResults::default(),
        }
        if let Some(ready_at) = self.answer().map(|answer| answer.ready_at)
            && let Some(asked_at) = self.asked_at.take()
        {
            self.latency = Some(ready_at.saturating_duration_since(asked_at));
        }
    }

    fn leave_failed_gpu(&mut self, cause: String) {
        let cause = anyhow::anyhow!(cause);
        if let Some(model) = self.model.as_ref().filter(|model| !model.setup.model.backend.is_tuned())
            && is_device_failure(&cause)
        {
            self.wanted_model = Some(model.moved_to(DeviceChoice::Cpu, self.mask.get()));
            self.report(format!("the GPU failed, so the CPU is used: {cause}"));
        }
    }

    pub(super) fn report(&mut self, error: String) {
        self.notice = Some(Notice { text: error, is_error: true });
    }

    pub(super) fn has_head(&self, head: HeadId) -> bool {
        self.layout().is_some_and(|layout| layout.check(head).is_ok())
    }

    fn start(&mut self, task: Task) {
        let Some(open) = self.corpus.as_ref().filter(|_| self.model.is_some()) else { return };
        let is_left_over = self.colouring() == Colouring::Separators && self.tab != Tab::Characters;
        if task == Task::Pass(Pass::Translations) && (is_left_over || !self.colouring().is_of_corpus()) {
            self.chosen_colouring = match open.has_references {
                true if self.tab == Tab::Linguistics && self.offers(Colouring::Category) => Colouring::Category,
                true => Colouring::Corpus(Column::Bleu),
                false => Colouring::Corpus(Column::Changed),
            };
        }
        if !matches!(task, Task::Pass(pass) if self.studied().is_some_and(|studied| studied.results.sweep.is_finished(pass)))
        {
            self.study.start(task);
        }
    }

    /// Choosing a measure of the corpus starts the pass that it needs.
    fn colour_by(&mut self, colouring: Colouring) {
        colouring.pass().into_iter().for_each(|pass| self.start(Task::Pass(pass)));
        self.chosen_colouring = colouring;
    }

    fn export_all(&mut self, paper: Paper, folder: PathBuf) {
        let (open, mut found) = (self.tab, Vec::new());
        // A tab's results count as current only while it is the open one.
        for tab in Tab::ALL {
            self.tab = tab;
            found.extend(self.exportable());
        }
        self.tab = open;
        drop_repeats(&mut found);
        let figures = found.into_iter().map(|found| found.figure).collect();
        self.exports.push_back(Arc::new(Export::Folder { figures, paper, folder, inputs: self.input_files() }));
    }

    fn change_setup(&mut self, change: impl FnOnce(&mut Setup)) {
        if let Some(model) = &mut self.model {
            change(&mut model.setup);
        }
    }

    fn change_mask(&mut self, action: MaskAction) -> anyhow::Result<()> {
        let Some(layout) = self.setup().map(|setup| setup.model.layout()) else { return Ok(()) };
        let mask = match action {
            MaskAction::Toggle(heads) => self.mask.get().toggled(&heads),
            MaskAction::Set(mask) => mask,
            MaskAction::Parse(text) => text.parse()?,
            MaskAction::Name(name) => {
                self.name_mask(name);
                return Ok(());
            }
            MaskAction::Forget(name) => {
                self.named_masks.retain(|named| named.0 != name);
                return Ok(());
            }
            MaskAction::Undo => {
                self.mask.undo();
                return Ok(());
            }
            MaskAction::Redo => {
                self.mask.redo();
                return Ok(());
            }
        };
        layout.check_mask(&mask)?;
        self.mask.set(mask);
        Ok(())
    }

    pub(super) fn select_row(&mut self, row: usize) {
        if let Some(pair) = self.corpus.as_ref().and_then(|open| open.corpus.pairs.get(row)) {
            let reference = pair.references.first().cloned().unwrap_or_default();
            self.sentence = Sentence { source: pair.source.clone(), reference, row: Some(row) };
            self.why = Why { is_at_fork: self.why.is_at_fork, ..Why::default() };
        }
    }
}
