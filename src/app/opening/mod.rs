//! Opens models and corpora. What was open stays until its successor has loaded.

mod adopt;
mod corpus_languages;
mod keeping;
mod model_source;
mod paths;
mod prompt_choice;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Jobs, News, Runner, State, Urgency};
use crate::analysis::run_context::Progress;
use crate::common::language::Languages;
use crate::data::corpus::{Ambiguous, Corpus, CorpusSource};
use crate::engine::decode::Setup;
pub use model_source::ModelSource;
pub use paths::{EXTENSION, Paths, sort_paths};
pub use prompt_choice::PromptChoice;
pub(super) use prompt_choice::with_languages;

/// What the user has asked for that is not open yet.
#[derive(Default)]
pub struct Wanted {
    pub model: Option<ModelSource>,
    /// A second model.
    pub beside: Option<ModelSource>,
    pub corpus: Option<CorpusSource>,
    /// The feature whose results they are opens these.
    pub results: Option<WantedResults>,
    pub workspace: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub struct WantedResults {
    pub path: PathBuf,
    /// The one that the user named for them, if any.
    pub model: Option<ModelSource>,
}

/// A corpus that opens once the user has chosen its columns.
pub struct Undecided {
    pub source: CorpusSource,
    pub ambiguous: Ambiguous,
}

#[derive(Clone, PartialEq)]
struct WantedCorpus {
    source: CorpusSource,
    /// These choose its columns.
    languages: Languages,
}

enum Read {
    Corpus(WantedCorpus, Arc<Corpus>),
    Undecided(Undecided),
}

impl WantedCorpus {
    fn read(self) -> Result<Read> {
        Ok(match self.source.load(&self.languages) {
            Ok(corpus) => Read::Corpus(self, Arc::new(corpus)),
            Err(error) => Read::Undecided(Undecided { ambiguous: error.downcast()?, source: self.source }),
        })
    }
}

#[derive(Default)]
pub(super) struct OpeningJobs {
    model: Runner<ModelSource, Setup>,
    corpus: Runner<WantedCorpus, Read>,
}

impl OpeningJobs {
    pub fn follow(&mut self, state: &mut State, jobs: &Jobs) {
        self.follow_model(state, jobs);
        self.follow_corpus(state, jobs);
    }

    pub fn progress(&self, state: &State) -> Option<Progress> {
        let name = &state.wanted.model.as_ref()?.name;
        Some(self.model.progress().cloned().unwrap_or_else(|| Progress::of_stage(format!("Opening {name}"))))
    }

    fn follow_model(&mut self, state: &mut State, jobs: &Jobs) {
        let options = state.options.clone();
        let all_news = self.model.follow(jobs, Urgency::Files, state.wanted.model.clone(), move |source, reporter| {
            source.open(&options.library, reporter)
        });
        for news in all_news {
            if let (Some(source), News::Done(setup)) = (state.wanted.model.take(), news) {
                let loses_mask = !state.mask.get().is_empty() && state.mask.get().with_means(None) != source.mask;
                state.replace_keeping_copy(loses_mask, |state| state.adopt_model(source, setup));
            }
        }
    }

    fn follow_corpus(&mut self, state: &mut State, jobs: &Jobs) {
        let languages = state.setup().map(Setup::languages);
        if let (Some(languages), Some(open), None) = (&languages, &state.corpus, &state.wanted.corpus)
            && open.corpus.depends_on_languages
            && open.languages != *languages
        {
            state.wanted.corpus = open.source.clone();
        }
        // At start-up the corpus waits for the model.
        let languages = languages.or_else(|| state.wanted.model.is_none().then(Languages::default));
        let wanted = state.wanted.corpus.clone().zip(languages);
        let wanted = wanted.map(|(source, languages)| WantedCorpus { source, languages });
        for news in self.corpus.follow(jobs, Urgency::Files, wanted, |wanted, _| wanted.read()) {
            match news {
                News::Done(Read::Corpus(WantedCorpus { source, languages }, corpus)) => {
                    let pasted = state.corpus_source().and_then(|open| open.pasted.as_ref());
                    let loses_text = pasted.is_some() && pasted != source.pasted.as_ref();
                    state.replace_keeping_copy(loses_text, |state| state.adopt_corpus(Some(source), languages, corpus));
                }
                News::Done(Read::Undecided(undecided)) => {
                    state.give_up_corpus();
                    state.undecided = Some(undecided);
                }
                _ => state.give_up_corpus(),
            }
        }
    }
}
