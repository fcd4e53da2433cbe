//! Everything that the window shows.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::changes::ChangesKey;
use super::history::History;
use super::listing::Filter;
use super::opening::{ModelSource, Opening, Undecided};
use super::pictures::Pictures;
use super::rows::Table;
use super::sentence::{Answer, Question, SentenceResults, Toggles};
use super::{Change, Characters, Colouring, Export, Image, Linguistics, Missing, Probes, RecentModels, Study, Why};
use crate::analysis::figures::GridOptions;
use crate::analysis::trace::Trace;
use crate::common::language::Languages;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::data::metrics::Tokenize;
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadId, HeadLayout, HeadMask};
use crate::engine::kernels::DeviceChoice;
use crate::features::attention::figures::AttentionView;

/// Undo finds the corpus already translated this many masks back.
const TABLES_KEPT: usize = 8;

#[derive(Default)]
pub struct State {
    pub model: Option<OpenModel>,
    pub corpus: Option<OpenCorpus>,
    pub undecided: Option<Undecided>,
    pub mask: History<HeadMask>,
    pub sentence: Sentence,
    pub pinned: Option<HeadId>,
    /// The head under the pointer.
    pub preview: Option<HeadId>,
    pub tab: Tab,
    pub attention: AttentionView,
    pub grid_options: GridOptions,
    pub why: Why,
    pub study: Study,
    pub characters: Characters,
    pub linguistics: Linguistics,
    pub probes: Probes,
    pub named_masks: Vec<(String, HeadMask)>,
    /// The histories of the models that are not open, by fingerprint.
    pub(super) masks_left: HashMap<String, History<HeadMask>>,
    /// The workspace of a window that crashed, until the user opens or dismisses it.
    pub recovered: Option<PathBuf>,
    pub missing: Missing,
    pub recent_models: RecentModels,
    pub(super) wanted_workspace: Option<PathBuf>,
    pub filter: Filter,
    pub results: SentenceResults,
    pub opening: Option<Opening>,
    pub notice: Option<Notice>,
    /// How long the last change took to translate.
    pub latency: Option<Duration>,
    pub(super) asked_at: Option<Instant>,
    pub(super) chosen_colouring: Colouring,
    pub(super) pictures: Pictures,
    pub(super) changes: Option<(ChangesKey, Vec<Change>)>,
    pub(super) tokenize: Option<Tokenize>,
    /// With the model that the user named for them, if any.
    pub(super) wanted_results: Option<(PathBuf, Option<ModelSource>)>,
    /// The first is being written.
    pub(super) exports: VecDeque<Arc<Export>>,
    pub(super) copied: Option<Image>,
    pub(super) wanted_model: Option<ModelSource>,
    pub(super) wanted_corpus: Option<CorpusSource>,
    /// The rows that pass the filter, unless that is all of them in order.
    pub(super) listed: Option<Vec<usize>>,
    /// Places in the list, not rows of the corpus.
    pub(super) visible: Range<usize>,
    /// The full model's first, and the current mask's last.
    pub(super) tables: Vec<Arc<Table>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tab {
    #[default]
    Translate,
    Attention,
    Importance,
    Characters,
    Linguistics,
    Probes,
}

impl Tab {
    pub const ALL: [Self; 6] =
        [Self::Translate, Self::Attention, Self::Importance, Self::Characters, Self::Linguistics, Self::Probes];
}

pub struct OpenModel {
    pub source: ModelSource,
    pub setup: Setup,
}

impl OpenModel {
    /// The same model with the same settings, on another device.
    pub fn moved_to(&self, device: DeviceChoice, mask: &HeadMask) -> ModelSource {
        let same = ModelSource::repeating(&self.source.name, &self.setup.decoding(), &self.setup.stated_languages);
        ModelSource { device, mask: mask.clone(), ..same }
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub source: String,
    pub reference: String,
    /// The corpus row, until the user edits the source.
    pub row: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

impl State {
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
        self.setup().map(|setup| setup.model.layout()).or_else(|| Some(self.studied()?.experiment().run.layout))
    }

    pub fn has_references(&self) -> bool {
        self.corpus.as_ref().is_some_and(|open| open.has_references)
    }

    /// What is to be translated now, if anything.
    pub fn question(&self) -> Option<Question> {
        let setup = self.setup().filter(|_| !self.sentence.source.trim().is_empty())?.clone();
        Some(Question { setup, source: self.sentence.source.clone(), mask: self.mask.get().clone() })
    }

    pub fn is_current(&self, question: &Question) -> bool {
        self.is_about_open_sentence(question) && question.mask == *self.mask.get()
    }

    fn is_about_open_sentence(&self, question: &Question) -> bool {
        self.setup() == Some(&question.setup) && question.source == self.sentence.source
    }

    pub fn full_answer(&self) -> Option<&Arc<Answer>> {
        self.results.full.as_ref().filter(|answer| self.is_about_open_sentence(&answer.question))
    }

    /// Under the current mask; the full model's if nothing is masked.
    pub fn answer(&self) -> Option<&Arc<Answer>> {
        self.results.masked.as_ref().filter(|answer| self.is_current(&answer.question))
    }

    pub fn trace(&self) -> Option<&Arc<Trace>> {
        self.answer()?.trace.as_ref()
    }

    pub fn toggles(&self) -> Option<&Arc<Toggles>> {
        self.results.toggles.as_ref().filter(|toggles| self.is_current(&toggles.question))
    }

    /// Once that is known, and if it differs from the current one.
    pub fn translation_if_toggled(&self, head: HeadId) -> Option<String> {
        let toggles = self.toggles().filter(|toggles| toggles.changing.contains(&head))?;
        Some(toggles.question.setup.model.tokenizer.decode(toggles.translations.get(&head)?).text)
    }

    pub fn refusal(&self) -> Option<&str> {
        self.results
            .refusal
            .as_ref()
            .filter(|(question, _)| self.is_about_open_sentence(question))
            .map(|(_, cause)| cause.as_str())
    }

    /// The corpus under the current model, settings and mask.
    pub fn table(&self) -> Option<&Arc<Table>> {
        if self.mask.get().is_empty() { self.tables.first() } else { self.tables.last() }
    }

    pub fn is_exporting(&self) -> bool {
        !self.exports.is_empty()
    }

    pub fn listed_count(&self) -> usize {
        self.listed.as_ref().map_or_else(|| self.corpus.as_ref().map_or(0, |open| open.corpus.pairs.len()), Vec::len)
    }

    /// Where the list has the open sentence.
    pub fn selected_place(&self) -> Option<usize> {
        let row = self.sentence.row?;
        self.listed.as_ref().map_or(Some(row), |rows| rows.iter().position(|&listed| listed == row))
    }

    /// The corpus rows at some places of the list.
    pub fn listed_rows(&self, places: Range<usize>) -> Vec<usize> {
        let places = places.start..places.end.min(self.listed_count());
        places.map(|place| self.listed.as_ref().map_or(place, |rows| rows[place])).collect()
    }

    /// Makes [`State::table`] that of the current model, corpus and mask.
    pub(super) fn align_tables(&mut self) {
        let (Some(model), Some(open)) = (&self.model, &self.corpus) else { return self.tables.clear() };
        if !self.tables.first().is_some_and(|full| full.setup == model.setup && Arc::ptr_eq(&full.corpus, &open.corpus))
        {
            let tokenize = self
                .studied()
                .map(|studied| studied.experiment().tokenize)
                .or(self.tokenize)
                .unwrap_or_else(|| open.corpus.tokenize(model.setup.languages().target.as_deref()));
            self.tables = vec![Arc::new(Table::new(&model.setup, &open.corpus, tokenize))];
            // These were for another model, corpus or decoding.
            self.study.tasks.clear();
        }
        let mask = self.mask.get();
        if !mask.is_empty() {
            let kept = self.tables.iter().position(|table| table.mask == *mask).map(|index| self.tables.remove(index));
            self.tables.push(kept.unwrap_or_else(|| Arc::new(Table::masked(&self.tables[0], mask))));
            if self.tables.len() > TABLES_KEPT {
                self.tables.remove(1);
            }
        }
    }
}
