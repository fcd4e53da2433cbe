//! `headscope compare`

use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Parser;

use super::figures::{self, HEADS, SCORES, SENTENCES, TRANSLATION};
use super::measure::HeadsCompared;
use super::request::{CompareRequest, HeadsRequest, SentenceRequest};
use crate::analysis::basis::Basis;
use crate::analysis::beside::ensure_comparable;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::reserve;
use crate::cli::progress::with_context;
use crate::cli::{Subcommand, UsedEdits};
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::checkpoint::Library;
use crate::engine::heads::Edit;
use crate::plot::Figure;

/// Compare with a second model: paired BLEU and chrF, and the sentences that differ
#[derive(Parser)]
#[command(name = "compare")]
pub struct Flags {
    /// The second model. It is unmasked, and takes the first one's search, languages and prompt
    #[arg(long, value_name = "MODEL")]
    beside: String,
    /// Also sweep the heads of both, and draw the two grids with their difference
    #[arg(long)]
    heads: bool,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::trying_heads_if(self.heads)
    }

    fn own_inputs(&self) -> Vec<std::path::PathBuf> {
        vec![self.beside.clone().into()]
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let output = inputs.output();
        output.ensure_room_for("--heads", self.heads)?;
        inputs.open_to_score(library)?.run(|opened| {
            let second = opened.beside(&self.beside, library)?;
            ensure_comparable(&opened.setup, &second.setup)?;
            let pictures = [
                opened.corpus.has_references().then_some(SCORES),
                inputs.sentence.as_ref().map(|_| TRANSLATION),
                self.heads.then_some(HEADS),
            ];
            reserve(output.folder.as_ref(), [SENTENCES], pictures.into_iter().flatten())?;

            let mut figures = translations(opened, &second, inputs)?;
            if inputs.sentence.is_some() {
                figures.push(sentence(opened, &second)?);
            }
            if self.heads {
                figures.push(heads(opened, second, inputs)?);
            }
            let figures = Vec::from_iter(figures.into_iter().map(Arc::new));
            // Where only the first table is wanted, delivering prints it.
            if output.takes_everything() && figures[0].name == SCORES {
                output.print_table(&figures[0])?;
            }
            output.replace([SCORES, SENTENCES, TRANSLATION, HEADS], figures)
        })
    }
}

/// The scores, if there are references, and the table of sentences.
fn translations(opened: &Opened, second: &Opened, inputs: &Inputs) -> Result<Vec<Figure>> {
    let basis = Basis { ablation: Edit::Zero, ..opened.basis() };
    let request = CompareRequest { basis, second: second.setup.clone() };
    let compared = with_context(opened, inputs, |context| request.run(context, [None, None]))?;
    if let Some(left_out) = figures::left_out(&compared) {
        say!("warning: {left_out}");
    }
    ensure!(!compared.rows.is_empty(), "{} has no sentence that both models can translate", opened.corpus.name);
    say!("{}", figures::scores_verdict(&compared));
    Ok(figures::scores(&compared).into_iter().chain([figures::sentences(&compared)]).collect())
}

fn sentence(opened: &Opened, second: &Opened) -> Result<Figure> {
    let pair = &opened.corpus.pairs[0];
    let request = SentenceRequest {
        open: opened.setup.clone(),
        mask: opened.mask.clone(),
        second: second.setup.clone(),
        source: pair.source.clone(),
        reference: pair.references.first().cloned().unwrap_or_default(),
        origin: opened.corpus.name.clone(),
    };
    Ok(figures::translation(&request, request.run(&opened.console)?.each_ref()))
}

fn heads(opened: &Opened, mut second: Opened, inputs: &Inputs) -> Result<Figure> {
    // The rows of the means may have come through a pipe, which the request could not read again.
    if second.ablation == Edit::Mean(None) {
        second = second.with_means(&inputs.store())?;
    }
    let models = CompareRequest { basis: opened.basis(), second: second.setup };
    let request = HeadsRequest { models, second_ablation: second.ablation, mean_corpus: None };
    let sweeps = with_context(opened, inputs, |context| request.run(context, [None, None], |_| {}))?;
    let compared = HeadsCompared::new(&request, sweeps.each_ref(), RESAMPLES);
    say!("{}", figures::heads_verdict(&compared));
    Ok(figures::grids(&compared))
}
