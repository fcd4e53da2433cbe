//! The public interface: a model that translates under a mask, and the program as a whole.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use crate::analysis::batch::translate_all;
use crate::analysis::means;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::Store;
use crate::app::ModelSource;
use crate::common::control::Uninterrupted;
use crate::data::corpus::{Corpus, Pair};
use crate::engine::checkpoint::{BundledModel, Library};
use crate::engine::decode::{Setup, Translator};
use crate::engine::heads::{HeadMask, Means};
use crate::engine::kernels::DeviceChoice;

/// A translation model whose attention heads can be masked.
///
/// It decodes as `headscope translate` does by default: greedily, and with a model's first task if it has any.
pub struct Model(Setup);

impl Model {
    /// Opens a model's folder, or downloads it by its id on the Hugging Face hub.
    ///
    /// # Errors
    ///
    /// If it cannot be found or read, is not supported, or needs its languages chosen.
    pub fn open(name: &str) -> Result<Self> {
        let checkpoint = Library::new(&[]).find(name, &|_| Ok(()))?;
        let model = Translator::open(&checkpoint, DeviceChoice::Auto)?;
        let source = ModelSource::named(name);
        source.ensure_languages_chosen(&model)?;
        source.applied_to(Setup::new(model)).map(Self)
    }

    /// The names of its heads, such as `cross.5.3`: the kind of attention, then the layer and the head, from 0.
    pub fn heads(&self) -> Vec<String> {
        self.0.model.layout().heads().map(|head| head.to_string()).collect()
    }

    /// Translates each source with some heads edited. `mask` names them, with commas between: a bare head is zeroed,
    /// `cross.5.3=0.5` is scaled, and `enc.2.1=mean` takes its mean over the first 256 of these sources.
    ///
    /// # Errors
    ///
    /// If the model lacks one of the heads, an edit is not one of those, or a source is too long for the model.
    pub fn translate(&self, sources: &[&str], mask: &str) -> Result<Vec<String>> {
        let Self(setup) = self;
        let mut mask: HeadMask = mask.parse()?;
        setup.model.layout().check_mask(&mask)?;
        if mask.lacks_means() && !sources.is_empty() {
            mask = mask.with_means(&self.means_over(sources)?);
        }
        let without_drafts: Vec<_> = sources.iter().map(|&source| (source, &[][..])).collect();
        let outcomes = translate_all(setup, &without_drafts, &mask, &Uninterrupted)?;
        let text_of = |(number, outcome): (usize, Result<Vec<_>, _>)| match outcome {
            Ok(tokens) => Ok(setup.model.tokenizer.decode(&tokens).text),
            Err(cause) => Err(anyhow!("source {number}: {cause}")),
        };
        (1..).zip(outcomes).map(text_of).collect()
    }

    fn means_over(&self, sources: &[&str]) -> Result<Arc<Means>> {
        let as_pair = |&source: &&str| Pair { source: source.to_owned(), references: Vec::new() };
        let pairs = sources.iter().take(means::USUAL_ROWS).map(as_pair).collect();
        let corpus = Corpus { name: "these sources".to_owned(), pairs, ..Corpus::default() };
        let context = RunContext { setup: &self.0, store: &Store::default(), control: &Uninterrupted, report: &drop };
        means::of_open_corpus(context, &corpus, None)
    }
}

/// The whole program: runs the command in this process's arguments or, without one, opens the window.
pub fn run(models: &'static [BundledModel], annotators: &'static [BundledModel]) -> ExitCode {
    run_words(&Vec::from_iter(std::env::args_os()), Library { annotators, ..Library::new(models) })
}

pub(crate) fn run_words(words: &[OsString], library: Library) -> ExitCode {
    let registry = crate::features::registry();
    #[cfg(feature = "gui")]
    let open_window = Some(&(|options, actions| crate::gui::open_window(options, &registry.pages, actions)) as _);
    #[cfg(not(feature = "gui"))]
    let open_window = None;
    crate::cli::run(words, library, registry.program, open_window)
}
