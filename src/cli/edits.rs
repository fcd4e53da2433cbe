//! The flags that edit heads, and measuring the means that those edits take.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::inputs::Opened;
use super::progress;
use crate::analysis::means;
use crate::analysis::store::Store;
use crate::common::language;
use crate::common::wording::counted;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::decode::Setup;
use crate::engine::heads::{Ablation, Edit, HeadMask, Means};

/// Means of fewer rows than this are mostly those sentences' own outputs.
const FEW_ROWS: usize = 8;

#[derive(Args)]
pub struct EditFlags {
    /// Heads to mask, each perhaps with a factor or "mean": enc.2.1=mean,cross.5.3=0.5,dec.0.1
    #[arg(long, global = true, value_name = "HEADS", default_value = "", hide_default_value = true)]
    mask: String,
    /// What a bare head of --mask gets, and what a click and a sweep do
    #[arg(long, global = true, value_enum, value_name = "EDIT", default_value_t)]
    pub ablation: Ablation,
    /// The sentences that means are over, in any format of --corpus, or "demo" [default: the corpus's first 256 rows; with --sentence, the demo's]
    #[arg(long, global = true, value_name = "FILE")]
    pub mean_corpus: Option<PathBuf>,
    /// That file's column of sources, counted from 1
    #[arg(long, global = true, value_name = "N", requires = "mean_corpus")]
    mean_column: Option<NonZeroUsize>,
    /// Use only its first N rows
    #[arg(long, global = true, value_name = "N", requires = "mean_corpus")]
    mean_rows: Option<NonZeroUsize>,
}

impl EditFlags {
    /// Its means are not measured yet. It is read only now, since the ablation decides what it says.
    pub fn mask(&self) -> Result<HeadMask> {
        HeadMask::parse(&self.mask, &self.ablation.edit(None)).context("cannot read --mask")
    }

    pub fn mean_source(&self) -> Option<CorpusSource> {
        let (column, limit) = (self.mean_column.map(usize::from), self.mean_rows.map(usize::from));
        Some(means::source_named(self.mean_corpus.as_ref()?, column, limit))
    }

    /// `user` is the command, or the window.
    pub(super) fn refuse_patch(&self, user: &str) -> Result<()> {
        let is_patched = self.mask()?.edits().any(|(_, edit)| matches!(edit, Edit::Patch(_)));
        let reason = "patching needs the counterfactual sources of a contrastive set, which contrast reads";
        ensure!(self.ablation != Ablation::Patch, "{user} takes no --ablation patch: {reason}");
        ensure!(!is_patched, "{user} takes no patched head in --mask: {reason}");
        Ok(())
    }
}

/// The edits that a command runs the model under. Means take a while, and are measured only for these.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum UsedEdits {
    /// The command can still ask for them, with [`Opened::with_means`].
    None,
    Mask,
    #[default]
    MaskAndAblation,
}

impl UsedEdits {
    pub fn trying_heads_if(tries_heads: bool) -> Self {
        if tries_heads { Self::MaskAndAblation } else { Self::Mask }
    }

    pub(super) fn need_means(self, Opened { mask, ablation, .. }: &Opened) -> bool {
        match self {
            Self::None => false,
            Self::Mask => mask.lacks_means(),
            Self::MaskAndAblation => mask.lacks_means() || *ablation == Edit::Mean(None),
        }
    }
}

/// The rows that a command's means are over.
#[derive(Clone, Default)]
pub enum MeanRows {
    #[default]
    FirstOfCorpus,
    /// One sentence's means would be little but its own outputs, so the demo stands in, as in the window.
    FirstOfDemo,
    Named(CorpusSource),
    /// Standard input can be read only once.
    Read(CorpusSource, Arc<Corpus>),
}

impl MeanRows {
    fn read(&self, setup: &Setup) -> Result<Self> {
        let source = match self {
            Self::FirstOfCorpus | Self::Read(..) => return Ok(self.clone()),
            Self::FirstOfDemo => CorpusSource { limit: Some(means::USUAL_ROWS), ..CorpusSource::default() },
            Self::Named(source) => source.clone(),
        };
        let corpus = means::read(&source, setup).context("cannot read the sentences for the means")?;
        if matches!(self, Self::FirstOfDemo) {
            ensure_demo_suits(&corpus, setup)?;
        } else {
            corpus.report().for_each(|line| say!("{line}"));
        }
        super::inputs::note_unknown_tokens(setup, &corpus);
        Ok(Self::Read(source, Arc::new(corpus)))
    }
}

/// The demo's columns are named by their languages.
fn ensure_demo_suits(demo: &Corpus, setup: &Setup) -> Result<()> {
    let Some(wanted) = setup.languages().source else { return Ok(()) };
    let has_it = demo.preview.names.iter().any(|name| language::is_same_language(name, &wanted));
    let wanted = language::described(&wanted);
    ensure!(
        has_it,
        "means need more than one --sentence, and the demo has no {wanted}: name a file with --mean-corpus"
    );
    Ok(())
}

impl Opened {
    /// Measures the means, or finds them in the store, and gives them to the mask and the ablation.
    pub fn with_means(mut self, store: &Store) -> Result<Self> {
        let is_named = matches!(self.mean_rows, MeanRows::Named(_));
        self.mean_rows = self.mean_rows.read(&self.setup)?;
        self.means_store = Some(store.clone());
        let opened = self.or_on_cpu(|opened, _| opened.measuring_means())?;
        if let Some(Means { origin, .. }) = opened.means().map(Arc::as_ref) {
            let advice = if is_named { "" } else { "; --mean-corpus names other sentences" };
            say!("note: the heads' means are over {} of {}{advice}", counted(origin.rows, "row"), origin.name);
            if origin.rows < FEW_ROWS {
                say!("warning: the means of so few rows say little about what a head usually gives");
            }
        }
        Ok(opened)
    }

    fn means(&self) -> Option<&Arc<Means>> {
        self.mask.means().or(self.ablation.means())
    }

    /// On this one's device, if means were asked for.
    pub(super) fn measuring_means(&self) -> Result<Self> {
        let Some(store) = &self.means_store else { return Ok(self.clone()) };
        let means = progress::with_store(self, store, |context, _| match &self.mean_rows {
            MeanRows::Read(source, corpus) => means::of_own_corpus(context, corpus, source),
            _ => means::of_open_corpus(context, &self.corpus, self.source.as_ref()),
        })?;
        let mask = self.mask.with_means(&means);
        let ablation =
            if matches!(self.ablation, Edit::Mean(_)) { Edit::Mean(Some(means)) } else { self.ablation.clone() };
        Ok(Self { mask, ablation, ..self.clone() })
    }
}
