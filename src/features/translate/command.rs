//! `headscope translate`

use anyhow::Result;
use clap::Parser;

use crate::cli::console::Printed;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::rows::for_each_translation;
use crate::cli::{Subcommand, UsedEdits};
use crate::engine::checkpoint::Library;

/// Print one translation for each row of the corpus
#[derive(Parser)]
#[command(name = "translate")]
pub struct Flags {
    /// Decode from an encoder that stops after K layers, from 0 to all that it has
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    encoder_layers: Option<usize>,
}

impl Subcommand for Flags {
    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::Mask
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let setup = inputs.open_setup(library)?.with_encoder_layers(self.encoder_layers)?;
        let opened = inputs.complete(setup)?;
        note_unreached_heads(&opened);
        opened.run(run)
    }
}

/// One mask may be tried at every depth, so these are no error.
fn note_unreached_heads(Opened { setup, mask, .. }: &Opened) {
    let Some(layers) = setup.encoder_layers else { return };
    let unreached = mask.iter().filter(|head| head.is_past_encoder_layers(layers));
    let names = Vec::from_iter(unreached.map(|head| head.to_string()));
    if !names.is_empty() {
        say!("note: --encoder-layers {layers} stops before {} of --mask", names.join(", "));
    }
}

fn run(opened: &Opened) -> Result<()> {
    let tokenizer = &opened.setup.model.tokenizer;
    for_each_translation(opened, |_, tokens| opened.console.print(Printed::Line(tokenizer.decode(tokens).text)))
}
