//! The figures that `trace` writes for one sentence, and their flags.

use anyhow::{Context, Result};
use clap::Parser;

use super::figures::Traces;
use super::request::{AttentionRequest, AttentionView, Side};
use crate::analysis::attention::Reading;
use crate::analysis::figures::{MapsForm, Measure, provenance, write_tensors};
use crate::app::Toggles;
use crate::cli::grid_flags::GridFlags;
use crate::cli::output::deliver;
use crate::common::control::Uninterrupted;
use crate::common::output::OutputFolder;
use crate::engine::heads::HeadId;
use crate::features::explain::why::Rivals;
use crate::features::explain::{EffectRequest, Measured};
use crate::plot::{Figure, Format, Paper, export};

const ALL_HEADS_FILE: &str = "attention-all.safetensors";

/// Print tokens, log-probabilities and attention as JSON lines, and with --out write each row's figures
#[derive(Parser)]
#[command(name = "trace")]
#[command(next_help_heading = "Figures, written with --out")]
pub struct Flags {
    /// The head to picture [default: the first of the last cross layer]
    #[arg(long)]
    pub head: Option<HeadId>,
    /// Also write every head's weights, as attention-all.safetensors
    #[arg(long, requires = "out")]
    all_heads: bool,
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
    /// Add a grid of the heads that favour translation A over this one, B
    #[arg(long, value_name = "TEXT")]
    compare: Option<String>,
    /// Translation A [default: the full model's, whatever the mask]
    #[arg(long, value_name = "TEXT", requires = "compare")]
    compare_a: Option<String>,
    /// Compare at the first token that differs, not over the sentence
    #[arg(long, requires = "compare")]
    at_first_difference: bool,
    #[command(flatten)]
    grid: GridFlags,
}

impl Flags {
    pub fn write(&self, traces: Traces<'_>, reference: &str, paper: Paper, folder: &OutputFolder) -> Result<()> {
        let trace = traces.masked;
        let layout = trace.setup.model.layout();
        let mut figures = vec![traces.diff(reference)];
        for measure in self.measures(traces)? {
            figures.push(measure.figure(
                layout,
                provenance::of_setup(&trace.setup, traces.origin, trace.mask()),
                self.grid.options(),
            ));
        }
        let reading =
            Reading { by_word: self.words, is_norm_weighted: self.norm_weighted, hides_special: self.hide_special };
        let head = self.head.unwrap_or(layout.first_pinned());
        let picture = |form| {
            traces.attention(
                AttentionRequest { head, view: AttentionView { form, side: self.side, reading } },
                &Uninterrupted,
            )
        };
        for form in [MapsForm::Heatmap, MapsForm::Lines, MapsForm::Layer] {
            figures.push(picture(form)?);
        }
        deliver(&figures, paper, Some(folder))?;
        self.write_all_heads(&picture(MapsForm::AllHeads)?, paper, folder)
    }

    /// It has no CSV, which would take a gigabyte for one long sentence.
    fn write_all_heads(&self, figure: &Figure, paper: Paper, folder: &OutputFolder) -> Result<()> {
        export::save_as(&figure.name, &Format::OF_PICTURE, figure, paper, folder)?;
        folder.remove_stale(&Format::Csv.file_name(&figure.name))?;
        match figure.picture() {
            Some(maps) if self.all_heads => {
                folder.write(ALL_HEADS_FILE, |out| write_tensors(maps, &figure.provenance, out))
            }
            _ => folder.remove_stale(ALL_HEADS_FILE),
        }
    }

    fn effect_requests(&self) -> Vec<EffectRequest> {
        let of_word = self.word.clone().map(|label| EffectRequest::Word { label, occurrence: self.occurrence });
        let contrast =
            self.rivals().map(|rivals| EffectRequest::Contrast { rivals, is_at_fork: self.at_first_difference });
        [of_word.unwrap_or(EffectRequest::Sentence)].into_iter().chain(contrast).collect()
    }

    fn rivals(&self) -> Option<Rivals> {
        Some(Rivals { a: self.compare_a.clone(), b: self.compare.as_ref()?.trim().to_owned() })
    }

    fn measures(&self, traces: Traces<'_>) -> Result<Vec<Measure>> {
        let full_text = &traces.full.target.text;
        let contrast_of = |rivals: Rivals| {
            let contrast = rivals.contrast(traces.full, traces.masked.mask(), &Uninterrupted)?;
            contrast.with_context(|| {
                format!("--compare gives translation A itself: {}", rivals.a.as_ref().unwrap_or(full_text))
            })
        };
        let contrast = self.rivals().map(contrast_of).transpose()?;
        let toggles = &Toggles::measure(traces.masked, &Uninterrupted, |_| {})?;
        let measured = Measured { translation: &traces.masked.target, full_text, toggles, contrast: contrast.as_ref() };
        self.effect_requests().iter().map(|request| request.measure(&measured)).collect()
    }
}
