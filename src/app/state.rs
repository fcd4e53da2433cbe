//! What all tabs share: one model, one corpus, one mask, one sentence and one pinned head.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use super::beside::Beside;
use super::corpus::{List, Tables};
use super::export::{Image, Proofs};
use super::gloss::GlossSlot;
use super::history::History;
use super::loan::GridLoan;
use super::means::MeansResults;
use super::opening::{Undecided, Wanted};
use super::saving::{Missing, RecentModels};
use super::sentence::SentenceResults;
use super::{Colouring, Export, Feature, ModelSource, Options, Sentence, Tab, TourStep};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::experiment::Experiment;
use crate::analysis::figures::GridOptions;
use crate::analysis::run_context::Progress;
use crate::common::by_address::ByAddress;
use crate::common::language::Languages;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::data::metrics::Tokenize;
use crate::engine::decode::Setup;
use crate::engine::heads::{Ablation, Edit, HeadId, HeadLayout, HeadMask};
use crate::engine::kernels::{DeviceChoice, is_device_failure};

pub struct State {
    pub options: Arc<Options>,
    pub(super) features: Vec<Box<dyn Feature>>,

    pub model: Option<OpenModel>,
    pub(super) beside: Beside,
    pub corpus: Option<OpenCorpus>,
    /// For BLEU, in place of the one that suits the target language.
    pub tokenize: Option<Tokenize>,
    pub wanted: Wanted,
    /// How far the wanted model has come.
    pub opening: Option<Progress>,
    pub undecided: Option<Undecided>,
    pub missing: Missing,
    pub recent_models: RecentModels,
    /// The workspace of a window that crashed, until the user opens or dismisses it.
    pub recovered: Option<PathBuf>,

    /// What a click and a sweep do to a head. It is never [`Ablation::Patch`].
    pub switch: Ablation,
    /// Where means come from, in place of the open corpus.
    pub mean_corpus: Option<CorpusSource>,
    pub(super) means_results: MeansResults,

    /// It may be awaiting its means: [`State::ready_mask`] is the one to run.
    pub mask: History<HeadMask>,
    /// They have no means until they are applied.
    pub named_masks: Vec<(String, HeadMask)>,
    /// The histories of the models that are not open, by fingerprint.
    pub(super) masks_left: HashMap<String, History<HeadMask>>,
    pub pinned: Option<HeadId>,
    /// The head under the pointer.
    pub preview: Option<HeadId>,

    pub sentence: Sentence,
    pub results: SentenceResults,
    pub(super) glosses: GlossSlot,
    pub(super) tables: Tables,
    pub list: List,

    pub tab: Tab,
    pub tour: Option<TourStep>,
    pub grid_options: GridOptions,
    pub chosen_colouring: Arc<dyn Colouring>,
    pub(super) default_colouring: Arc<dyn Colouring>,
    pub(super) is_chosen_available: bool,
    pub(super) grid_loan: Option<GridLoan>,
    pub notice: Option<Notice>,
    /// The first is being written.
    pub(super) exports: VecDeque<Arc<Export>>,
    pub(super) copied: Option<Image>,
    pub proofs: Proofs,
}

pub struct OpenModel {
    pub source: ModelSource,
    pub setup: Setup,
}

impl OpenModel {
    /// The same model with the same settings, on another device.
    pub fn moved_to(&self, device: DeviceChoice, mask: &HeadMask) -> ModelSource {
        let mut same = ModelSource::repeating(&self.source.name, &self.setup.decoding(), &self.setup.stated_languages);
        same.prompt.shots_file.clone_from(&self.setup.shots_file);
        ModelSource { device, mask: mask.with_means(None), ..same }
    }
}

pub struct OpenCorpus {
    /// `None` for one that came with results.
    pub source: Option<CorpusSource>,
    pub has_references: bool,
    /// Those that its columns were chosen for.
    pub languages: Languages,
    pub corpus: Arc<Corpus>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

impl State {
    pub(super) fn new(options: Arc<Options>) -> Self {
        let features: Vec<_> = options.features.iter().map(|new| new()).collect();
        let mut colourings = features.iter().flat_map(|feature| feature.colourings());
        let colouring = colourings.next().expect("a feature brings a colouring");
        Self {
            model: None,
            beside: Beside::default(),
            corpus: None,
            tokenize: options.tokenize,
            wanted: Wanted::default(),
            opening: None,
            undecided: None,
            missing: Missing::default(),
            recent_models: RecentModels::default(),
            recovered: None,
            switch: Ablation::default(),
            mean_corpus: options.mean_corpus.clone(),
            means_results: MeansResults::default(),
            mask: History::default(),
            named_masks: Vec::new(),
            masks_left: HashMap::new(),
            pinned: None,
            preview: None,
            sentence: Sentence::default(),
            results: SentenceResults::default(),
            glosses: GlossSlot::default(),
            tables: Tables::default(),
            list: List::default(),
            tab: features.iter().find_map(|feature| feature.tab()).expect("a feature has a tab"),
            tour: None,
            grid_options: GridOptions::default(),
            chosen_colouring: colouring.clone(),
            default_colouring: colouring,
            is_chosen_available: false,
            grid_loan: None,
            notice: None,
            exports: VecDeque::new(),
            copied: None,
            proofs: Proofs::default(),
            features,
            options,
        }
    }

    pub fn setup(&self) -> Option<&Setup> {
        self.model.as_ref().map(|model| &model.setup)
    }

    /// Another model, on the device that the user chose for this one.
    pub fn model_named(&self, name: &str) -> ModelSource {
        let device = self.model.as_ref().map(|model| model.source.device).unwrap_or_default();
        ModelSource { device, ..ModelSource::named(name) }
    }

    /// The model's, or that of results that are open without it.
    pub fn layout(&self) -> Option<HeadLayout> {
        self.setup().map(|setup| setup.model.layout()).or_else(|| Some(self.shown_experiment()?.run.layout))
    }

    pub(super) fn has_head(&self, head: HeadId) -> bool {
        self.layout().is_some_and(|layout| layout.check(head).is_ok())
    }

    pub fn has_references(&self) -> bool {
        self.corpus.as_ref().is_some_and(|open| open.has_references)
    }

    pub fn corpus_source(&self) -> Option<&CorpusSource> {
        self.corpus.as_ref()?.source.as_ref()
    }

    /// What a request is about if it is made now, under `mask`. `None` while either awaits means.
    pub fn basis(&self, mask: &HeadMask) -> Option<Basis> {
        Some(Basis { ablation: self.ablation()?, ..self.basis_under(mask)? })
    }

    /// The same for a request that tries no heads, which the switch therefore leaves as it is.
    pub fn basis_under(&self, mask: &HeadMask) -> Option<Basis> {
        let open = self.corpus.as_ref()?;
        let mask = mask.with_means(self.means());
        Some(Basis {
            setup: self.setup()?.clone(),
            mask: Some(mask).filter(|mask| !mask.lacks_means())?,
            ablation: Edit::Zero,
            corpus: ByAddress::of(&open.corpus),
            source: open.source.clone(),
            tokenize: self.tokenize,
        })
    }

    /// The command `name` on the open corpus. Without a model, it says why there can be none.
    pub fn corpus_command(&self, name: &str, mask: &HeadMask) -> CommandLine {
        self.basis_under(mask).map_or_else(|| CommandLine::new(name, None, mask), |basis| basis.command(name))
    }

    /// What the features' results over a corpus are of, the newest first.
    pub(super) fn experiments(&self) -> impl Iterator<Item = &Experiment> {
        self.features.iter().flat_map(|feature| feature.experiments()).rev()
    }

    /// Whether results for `experiment` are of the open corpus, and, if a model is open, of that model, ablation and means.
    /// Those that were measured with some heads masked are put aside once the user unmasks one of them.
    pub fn shows(&self, experiment: &Experiment) -> bool {
        let is_of_corpus = self.corpus.as_ref().is_some_and(|open| Arc::ptr_eq(&open.corpus, &experiment.corpus));
        let has_current_edits = || {
            experiment.ablation == self.bare_edit()
                && experiment.base.means().is_none_or(|means| Some(means) == self.means())
                && self.has_masked(&experiment.base)
        };
        is_of_corpus && self.setup().is_none_or(|setup| experiment.run.is_of(setup) && has_current_edits())
    }

    /// Whether each of `heads` has the same edit in the mask, whatever its means, or is removed from the open model.
    pub fn has_masked(&self, heads: &HeadMask) -> bool {
        let is_removed = |head| self.setup().is_some_and(|setup| setup.model.network.removed.contains(head));
        let mask = self.mask.get().with_means(None);
        heads.with_means(None).edits().all(|(head, edit)| mask.get(head) == Some(edit) || is_removed(head))
    }

    pub(super) fn shown_experiment(&self) -> Option<&Experiment> {
        self.experiments().find(|experiment| self.shows(experiment))
    }

    pub fn inform(&mut self, text: String) {
        self.notice = Some(Notice { text, is_error: false });
    }

    pub fn report(&mut self, error: String) {
        self.notice = Some(Notice { text: error, is_error: true });
    }

    /// Reports why a job failed, and moves the model to the CPU if its GPU was the cause.
    pub(super) fn report_failure(&mut self, cause: String) {
        match self.model.as_ref().filter(|model| !model.setup.model.backend.is_tuned()) {
            Some(on_gpu) if is_device_failure(&anyhow::anyhow!(cause.clone())) => {
                self.wanted.model = Some(on_gpu.moved_to(DeviceChoice::Cpu, self.mask.get()));
                self.report(format!("the GPU failed, so the CPU is used: {cause}"));
            }
            _ => self.report(cause),
        }
    }
}
