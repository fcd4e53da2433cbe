//! `headscope annotate`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use rayon::prelude::*;

use crate::cli::console::Printed;
use crate::cli::inputs::Inputs;
use crate::cli::{Subcommand, progress};
use crate::common::control::Control;
use crate::data::annotate::{Annotator, AnnotatorChoice, Sentence};
use crate::data::corpus::read_lines;
use crate::engine::checkpoint::Library;

const BLOCK: usize = 2048;

/// Print a file's sentences with their tags, dependencies and trees, as CoNLL-U
#[derive(Parser)]
#[command(name = "annotate")]
pub struct Flags {
    /// One sentence a line; - reads standard input
    file: PathBuf,
    /// Split words at spaces only
    #[arg(long)]
    pretokenized: bool,
}

impl Subcommand for Flags {
    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let choice = inputs.annotator()?;
        let mut language = inputs.target_lang.as_deref().or(inputs.source_lang.as_deref());
        if language.is_none() && choice == AnnotatorChoice::Automatic {
            say!("note: the text is taken to be English; --annotator names another language");
            language = Some("en");
        }
        let annotator = Annotator::open(&choice, language, library.annotators)?;
        let for_given_words = annotator.built_in().filter(|_| self.pretokenized);
        ensure!(for_given_words.is_some() || !self.pretokenized, "--pretokenized needs a built-in annotator");
        let lines = read_lines(&self.file)?;
        // CoNLL-U has no empty sentence, so each one's id is its line.
        let filled = (1..).zip(&lines).filter(|(_, text)| !text.is_empty());
        let numbered: Vec<_> = filled.take(inputs.limit.map_or(usize::MAX, usize::from)).collect();
        let bar = progress::bar(&inputs.console, "Annotating", numbered.len());
        for block in numbered.chunks(BLOCK) {
            let (ids, texts): (Vec<_>, Vec<_>) = block.iter().map(|&(id, text)| (id, text.as_str())).unzip();
            let sentences = match for_given_words {
                Some(built_in) => {
                    texts.par_iter().map(|text| built_in.annotate_words(Sentence::pretokenized(text))).collect()
                }
                None => annotator.annotate(&texts, &inputs.console)?,
            };
            let written: String = sentences.par_iter().zip(ids).map(|(sentence, id)| sentence.to_conllu(id)).collect();
            bar.suspend(|| inputs.console.print(Printed::Text(written)))?;
            bar.inc(block.len() as u64);
            inputs.console.proceed()?;
        }
        Ok(())
    }
}
