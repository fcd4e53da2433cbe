//! `headscope trace`, which gives the numbers and figures of every feature that looks at one sentence.

mod extras;
mod line;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use super::Registry;
use crate::analysis::attention::{Reading, RowLabel};
use crate::analysis::figures::{MapsForm, Measure, provenance, write_tensors};
use crate::analysis::trace::Trace;
use crate::app::Toggles;
use crate::cli::console::Printed;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, UsedEdits, rows};
use crate::common::control::Control;
use crate::data::corpus::Pair;
use crate::engine::checkpoint::Library;
use crate::engine::heads::{Edit, HeadId};
use crate::engine::text::TokenId;
use crate::features::attention::figures::Traces;
use crate::features::attention::{AttentionRequest, AttentionView, Side};
use crate::features::why::measure::Rivals;
use crate::features::why::{EffectRequest, Known, Measured};
use crate::plot::{Format, export};
use extras::{Extra, Extras};

const ALL_HEADS_FILE: &str = "attention-all.safetensors";

pub fn register(registry: &mut Registry) {
    registry.command::<Flags>();
}

/// Print tokens, log-probabilities and attention as JSON lines, and with --out write each row's figures
#[derive(Parser)]
#[command(name = "trace")]
#[command(next_help_heading = "Figures, written with --out")]
struct Flags {
    /// Add these to each line, and their figures to --out
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',', help_heading = "More values")]
    with: Vec<Extra>,
    /// Force the reference: the line and the pictures of attention are then of it, not of the model's translation
    #[arg(long, help_heading = "More values")]
    on_reference: bool,
    /// The token that labels a row of the decoder's attention
    #[arg(long, value_enum, default_value_t)]
    rows: RowLabel,
    /// The head to picture [default: the first of the last layer that reads the source]
    #[arg(long)]
    head: Option<HeadId>,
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
    /// For a language model, picture all of the prompt and the output, not the output against the source
    #[arg(long)]
    whole_prompt: bool,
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

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, inputs: &Inputs) -> UsedEdits {
        UsedEdits::trying_heads_if(inputs.out.is_some() || inputs.console.keeps_products())
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(|opened| self.trace_rows(opened, inputs))
    }
}

impl Flags {
    fn trace_rows(&self, opened: &Opened, inputs: &Inputs) -> Result<()> {
        let Opened { setup, corpus, mask, console, .. } = opened;
        let head = self.head.unwrap_or(setup.model.layout().first_pinned());
        setup.model.layout().check(head)?;
        let has_prompt = setup.model.layout().is_decoder_only();
        ensure!(has_prompt || !self.whole_prompt, "--whole-prompt is for language models, and this one has an encoder");
        ensure!(
            !self.on_reference || corpus.has_references(),
            "--on-reference needs references, and {} has none",
            corpus.name
        );
        let extras = Extras(&self.with);
        let draws = inputs.output().takes_everything();
        extras.check(setup, draws)?;
        rows::for_each_translation(opened, |row, tokens| {
            let pair = &corpus.pairs[row];
            let print = |trace| console.print(Printed::Record(line::record(&pair.source, trace, extras, console)?));
            if tokens.is_empty() || !self.can_force(opened, row) {
                return print(None);
            }
            let reference = pair.references.first().map_or("", String::as_str);
            let trace = match self.on_reference {
                true => Trace::forcing(setup, &pair.source, reference, mask, console)?,
                false => own_trace(opened, pair, tokens)?,
            };
            print(Some(&trace))?;
            if !draws {
                return Ok(());
            }
            let own = if self.on_reference { own_trace(opened, pair, tokens)? } else { trace };
            let traces = Traces::with_full_model(own, corpus.row_name(row), console)?;
            self.draw(&traces, head, row, opened, inputs)
        })
    }

    /// Warns of a row whose reference is wanted, but missing or too long.
    fn can_force(&self, Opened { setup, corpus, .. }: &Opened, row: usize) -> bool {
        if !self.on_reference {
            return true;
        }
        let Pair { source, references } = &corpus.pairs[row];
        let reference = references.first().context("it has no reference");
        let forced = reference.and_then(|reference| setup.target(source, reference).context("its reference"));
        forced.inspect_err(|cause| say!("warning: row {}: {cause:#}", row + 1)).is_ok()
    }

    fn draw(&self, traces: &Traces, head: HeadId, row: usize, opened: &Opened, inputs: &Inputs) -> Result<()> {
        let Opened { corpus, ablation, console, .. } = opened;
        let reference = corpus.pairs[row].references.first().map_or("", String::as_str);
        let layout = traces.masked.setup.model.layout();
        let mut figures = vec![traces.diff(reference)];
        for measure in self.measures(traces, ablation, console)? {
            let provenance = provenance::with_ablation(traces.provenance(&traces.masked), ablation);
            figures.push(measure.figure(layout, provenance, self.grid.options()));
        }
        let reading = Reading {
            by_word: self.words,
            is_norm_weighted: self.norm_weighted,
            hides_special: self.hide_special,
            shows_whole_prompt: self.whole_prompt,
            is_of_reference: self.on_reference,
            rows: self.rows,
        };
        let forced = self.on_reference.then(|| traces.forcing(reference, console)).transpose()?;
        let traces = forced.as_ref().unwrap_or(traces);
        let request = |form| AttentionRequest { head, view: AttentionView { form, side: self.side, reading } };
        for form in [MapsForm::Heatmap, MapsForm::Lines, MapsForm::Layer] {
            figures.push(traces.attention(request(form), console)?);
        }
        let extras = Extras(&self.with).figures(traces, self.words, console)?;
        let figures = figures.into_iter().map(Arc::new).chain(extras);

        let output = inputs.output().within(&format!("row-{}", row + 1))?;
        let all = Arc::new(traces.attention(request(MapsForm::AllHeads), console)?);
        output.keep(&all);
        let Some(folder) = &output.folder else { return output.deliver(figures) };
        // All heads have no CSV, which would take a gigabyte for one long sentence.
        // They take the longest to draw, so they go beside the others.
        let paper = inputs.paper();
        let (others_saved, all_saved) = rayon::join(
            || output.replace(extras::FIGURE_NAMES, figures),
            || export::save_as(&all.name, &Format::OF_PICTURE, &all, paper, folder),
        );
        others_saved.and(all_saved)?;
        folder.remove_stale(&Format::Csv.file_name(&all.name))?;
        match all.picture().filter(|_| self.all_heads) {
            Some(maps) => folder.write(ALL_HEADS_FILE, |out| write_tensors(maps, &all.provenance, out)),
            None => folder.remove_stale(ALL_HEADS_FILE),
        }
    }

    /// The grid of the sentence or of a word, and then that of any comparison.
    fn measures(
        &self,
        Traces { full, masked, .. }: &Traces,
        ablation: &Edit,
        control: &dyn Control,
    ) -> Result<Vec<Measure>> {
        let full_text = &full.target.text;
        let of_word = self.word.clone().map(|label| EffectRequest::Word { label, occurrence: self.occurrence });
        let mut requests = vec![of_word.unwrap_or(EffectRequest::Sentence)];
        let toggles = &Toggles::measure(masked, ablation, control, |_| {})?;
        let mut contrast = None;
        if let Some(b) = &self.compare {
            let rivals = Rivals { a: self.compare_a.clone(), b: b.trim().to_owned() };
            let known = Known { trace: Some(masked.0.clone()), effects: toggles.effects.clone() };
            contrast = rivals.contrast(full, masked.mask(), ablation, &known, control)?;
            let a = rivals.a.as_ref().unwrap_or(full_text);
            ensure!(contrast.is_some(), "--compare gives translation A itself: {a}");
            requests.push(EffectRequest::Contrast { rivals, is_at_fork: self.at_first_difference });
        }
        let measured =
            Measured { translation: &masked.target, full_text, ablation, toggles, contrast: contrast.as_ref() };
        requests.iter().map(|request| request.measure(&measured)).collect()
    }
}

fn own_trace(Opened { setup, mask, console, .. }: &Opened, pair: &Pair, tokens: &[TokenId]) -> Result<Trace> {
    Trace::new(setup, setup.source(&pair.source)?, tokens, mask, console)
}
