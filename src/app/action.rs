//! What the user can ask for, and what it does to the state.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::opening::with_languages;
use super::{
    Colouring, Export, Feature, Filter, MaskAction, ModelSource, PromptChoice, Sentence, State, Tab, TourStep,
    WantedResults,
};
use crate::analysis::figures::GridOptions;
use crate::common::language::Languages;
use crate::data::corpus::CorpusSource;
use crate::engine::decode::Setup;
use crate::engine::heads::{Ablation, HeadId};
use crate::plot::Paper;

pub enum Action {
    OpenModel(ModelSource),
    OpenCorpus(CorpusSource),
    /// Forgets the corpus whose columns were in doubt.
    DismissColumns,
    /// A result folder, and its model if the user has named one.
    OpenResults(PathBuf, Option<ModelSource>),
    OpenWorkspace(PathBuf),
    CancelOpening,
    /// Offers the workspace of a window that crashed, or withdraws the offer.
    OfferRecovered(Option<PathBuf>),
    SetPrefix(String),
    /// With its length penalty.
    SetBeam(usize, f32),
    SetLanguages(Languages),
    SetPrompt(PromptChoice),
    SetWordLevel(bool),
    SetAblation(Ablation),
    /// Takes the means from the open corpus, in place of a file of their own.
    ForgetMeanCorpus,
    /// Goes back to zeroing, and unmasks the heads that take their mean.
    GiveUpMeans,
    Mask(MaskAction),
    Pin(HeadId),
    Preview(Option<HeadId>),
    ShowTab(Tab),
    /// Goes to the first tab, unless this one too has the open sentence and its translations.
    ShowSentence,
    ColourBy(Arc<dyn Colouring>),
    SetGridOptions(GridOptions),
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
    /// Goes to a step of the tour, or ends it.
    Tour(Option<TourStep>),
    /// A feature's own action: see [`Action::on`] and [`Action::new`].
    OfFeature(Box<dyn FnOnce(&mut State) + Send>),
}

impl Action {
    /// Changes one feature's state.
    pub fn on<F: Feature>(change: impl FnOnce(&mut F) + Send + 'static) -> Self {
        Self::new(|state| change(state.feature_mut()))
    }

    /// For a feature's action that also reads or changes what is shared.
    pub fn new(change: impl FnOnce(&mut State) + Send + 'static) -> Self {
        Self::OfFeature(Box::new(change))
    }

    pub fn colour_by(colouring: impl Colouring + 'static) -> Self {
        Self::ColourBy(Arc::new(colouring))
    }
}

impl State {
    pub(super) fn carry_out(&mut self, action: Action) {
        if let Action::OpenModel(_) | Action::OpenCorpus(_) | Action::OpenResults(..) | Action::OpenWorkspace(_) =
            action
        {
            self.notice = None;
        }
        match action {
            Action::OpenModel(mut source) => {
                let open_corpus = self.corpus_source().cloned();
                source.corpus = source.corpus.or(self.wanted.corpus.clone()).or(open_corpus);
                self.wanted.model = Some(source);
            }
            Action::OpenCorpus(source) => {
                self.undecided = None;
                self.wanted.corpus = Some(self.missing.completing(source));
            }
            Action::DismissColumns => self.undecided = None,
            Action::OpenResults(path, model) => self.wanted.results = Some(WantedResults { path, model }),
            Action::OpenWorkspace(path) => self.wanted.workspace = Some(path),
            Action::CancelOpening => {
                self.wanted.model = None;
                self.wanted.workspace = None;
            }
            Action::OfferRecovered(path) => self.recovered = path,
            Action::SetPrefix(prefix) => self.change_setup(|setup| setup.set_prefix(prefix)),
            Action::SetBeam(beam, penalty) => self.change_setup(|setup| {
                setup.beam = beam.clamp(1, Setup::WIDEST_BEAM);
                setup.length_penalty = penalty;
            }),
            Action::SetLanguages(languages) => self.replace_setup(|setup| with_languages(setup, languages)),
            Action::SetPrompt(choice) => self.replace_setup(|setup| choice.applied_to(setup, &setup.languages())),
            Action::SetWordLevel(is_on) => self.change_setup(|setup| *setup = setup.with_word_level(is_on)),
            Action::SetAblation(ablation) => self.set_ablation(ablation),
            Action::ForgetMeanCorpus => self.mean_corpus = None,
            Action::GiveUpMeans => self.give_up_means(),
            Action::Mask(action) => self.change_mask(action).unwrap_or_else(|error| self.report(error.to_string())),
            Action::Pin(head) if self.has_head(head) => {
                self.pinned = Some(head);
                self.preview = None;
            }
            Action::Pin(_) => {}
            Action::Preview(head) => self.preview = head.filter(|&head| self.has_head(head)),
            Action::ShowTab(tab) => self.tab = tab,
            Action::ShowSentence => self.show_sentence(),
            Action::ColourBy(colouring) => {
                colouring.prepare(self);
                self.chosen_colouring = colouring;
            }
            Action::SetGridOptions(options) => self.grid_options = options,
            Action::Export(export) => self.queue_export(export),
            Action::ExportAll(paper, folder) => self.export_all(paper, folder),
            Action::SelectRow(row) => self.select_row(row),
            Action::EditSource(source) => self.edit_source(source),
            Action::EditReference(reference) => self.sentence.reference = reference,
            Action::SetFilter(filter) => self.list.filter = filter,
            Action::ShowRows(places) => self.list.visible = places,
            Action::DismissNotice => self.notice = None,
            Action::Tour(step) => self.go_to_tour_step(step),
            Action::OfFeature(change) => change(self),
        }
    }

    fn edit_source(&mut self, source: String) {
        // A row's reference does not translate the new text.
        if self.sentence.row.is_some() {
            self.sentence = Sentence::default();
        }
        self.sentence.source = source;
        self.forget_tours_head();
    }

    /// A setup that cannot be made is reported, and the old one stays.
    fn replace_setup(&mut self, make: impl FnOnce(&Setup) -> anyhow::Result<Setup>) {
        match self.setup().map(make) {
            Some(Ok(changed)) => self.change_setup(|setup| *setup = changed),
            Some(Err(error)) => self.report(format!("{error:#}")),
            None => {}
        }
    }

    fn change_setup(&mut self, change: impl FnOnce(&mut Setup)) {
        if let Some(model) = &mut self.model {
            change(&mut model.setup);
        }
    }
}
