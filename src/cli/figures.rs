//! The flags that shape figures, and the figures of one sentence.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use rayon::prelude::*;

use crate::analysis::attention::Reading;
use crate::analysis::effects::{Effects, Toggled, toggled_translations};
use crate::analysis::trace::Trace;
use crate::analysis::why::Contrast;
use crate::control::Uninterrupted;
use crate::figure::build::{AttentionView, Side, Traces};
use crate::figure::export::Format;
use crate::figure::{Figure, GridOptions, MapsForm, Measure, Paper, Provenance, export};
use crate::heads::HeadId;

/// Writes every figure into the folder or, without one, prints the first one's table.
pub(super) fn deliver(figures: &[Figure], paper: Paper, folder: Option<&Path>) -> Result<()> {
    match folder {
        Some(folder) => figures.par_iter().try_for_each(|figure| export::save_all(figure, paper, folder)),
        None => figures.iter().take(1).try_for_each(|figure| figure.sheet().write_csv(&mut std::io::stdout())),
    }
}

/// As [`deliver`], and removes what an earlier run wrote under a command's `own` names, which would pass as this run's.
pub(super) fn replace(
    own: impl IntoIterator<Item = impl Display>,
    figures: &[Figure],
    paper: Paper,
    folder: Option<&Path>,
) -> Result<()> {
    deliver(figures, paper, folder)?;
    let Some(folder) = folder else { return Ok(()) };
    let stale =
        own.into_iter().map(|name| name.to_string()).filter(|name| figures.iter().all(|figure| figure.name != *name));
    let files = stale.flat_map(|name| Format::ALL.map(|format| folder.join(format.file_name(&name))));
    Ok(files.filter(|path| path.is_file()).try_for_each(std::fs::remove_file)?)
}

/// The figures in `folder` whose names begin with one of `prefixes`. A user's own copy lacks some of the formats.
pub(super) fn earlier_files(folder: Option<&Path>, prefixes: &[String]) -> std::collections::BTreeSet<String> {
    let entries = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let is_whole = |path: &PathBuf| Format::ALL.iter().all(|format| path.with_extension(format.extension()).exists());
    let names = entries
        .map(|entry| entry.path())
        .filter(is_whole)
        .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
    names.filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix))).collect()
}

#[derive(Args)]
#[command(next_help_heading = "The grid")]
pub(super) struct GridFlags {
    /// Print each cell's value
    #[arg(long)]
    values: bool,
    /// Number all rows from 0, as Zhou et al. do
    #[arg(long)]
    number_rows: bool,
    /// Fix the colour range at plus or minus this
    #[arg(long, value_name = "LIMIT", value_parser = positive)]
    range: Option<f64>,
}

fn positive(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| number.is_normal() && *number > 0.0).context("it must be a number above 0")
}

impl GridFlags {
    pub fn options(&self) -> GridOptions {
        GridOptions { prints_values: self.values, numbers_rows: self.number_rows, limit: self.range }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Figures, written with --out")]
pub(super) struct SentenceFlags {
    /// The head to picture [default: the first of the last cross layer]
    #[arg(long)]
    pub head: Option<HeadId>,
    /// Merge tokens into words
    #[arg(long)]
    words: bool,
    /// Weight attention by the length of the vector that it carries
    #[arg(long)]
    norm_weighted: bool,
    /// Leave out </s>, the start token and any prefix
    #[arg(long)]
    hide_special: bool,
    /// Whose attention to picture
    #[arg(long, value_enum, default_value_t)]
    side: Side,
    /// Colour the grid by each head's effect on this word of the translation
    #[arg(long)]
    word: Option<String>,
    /// Which of that word's occurrences
    #[arg(long, value_name = "N", default_value = "1", requires = "word")]
    occurrence: std::num::NonZeroUsize,
    /// Add a grid of the heads that favour the translation over this one
    #[arg(long, value_name = "TEXT")]
    compare: Option<String>,
    /// Compare at the first token that differs, not over the sentence
    #[arg(long, requires = "compare")]
    at_first_difference: bool,
    #[command(flatten)]
    grid: GridFlags,
}

impl SentenceFlags {
    pub fn write(&self, traces: Traces<'_>, reference: &str, paper: Paper, folder: &Path) -> Result<()> {
        let trace = traces.masked;
        let layout = trace.setup.model.layout();
        let mut figures = vec![traces.diff(reference)];
        for measure in self.measures(trace)? {
            figures.push(measure.figure(
                layout,
                Provenance::new(&trace.setup, traces.origin, trace.mask()),
                self.grid.options(),
            ));
        }
        let reading =
            Reading { by_word: self.words, is_norm_weighted: self.norm_weighted, hides_special: self.hide_special };
        for form in [MapsForm::Heatmap, MapsForm::Lines, MapsForm::Layer, MapsForm::AllHeads] {
            let view = AttentionView { form, side: self.side, reading };
            figures.push(traces.attention(self.head.unwrap_or(layout.first_pinned()), view, &Uninterrupted)?);
        }
        deliver(&figures, paper, Some(folder))
    }

    fn measures(&self, trace: &Trace) -> Result<Vec<Measure>> {
        let (setup, text) = (&trace.setup, &trace.target.text);
        let tokens = match &self.word {
            Some(wanted) => {
                let word = trace
                    .target
                    .words()
                    .into_iter()
                    .filter(|word| word.label == *wanted)
                    .nth(self.occurrence.get() - 1);
                word.with_context(|| format!("the translation has no word \"{wanted}\", or too few: {text}"))?.tokens
            }
            None => 0..trace.log_probs.len(),
        };
        let heads: Vec<_> = setup.model.layout().heads().collect();
        let effects = Effects::measure(trace, &heads, &Uninterrupted)?;
        let Toggled { changing, .. } = toggled_translations(trace, &heads, &Uninterrupted)?;
        let mut measures = vec![Measure::effect(text, self.word.as_deref(), effects.on(tokens))];
        if let Some(other) = &self.compare {
            let contrast = Contrast::measure(trace, other, &Uninterrupted)?
                .context("--compare gives the model's own translation")?;
            measures.push(Measure::contrast([text, other], Some(&contrast), self.at_first_difference));
        }
        Ok(measures.into_iter().map(|measure| measure.marking_changes(changing.clone())).collect())
    }
}
