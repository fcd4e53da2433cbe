//! `headscope train-annotator`

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::json;

use crate::cli::Subcommand;
use crate::cli::inputs::Inputs;
use crate::common::control::Control;
use crate::common::language;
use crate::common::wording::counted;
use crate::data::annotate::{BuiltIn, CARD_FILE, Treebank, WEIGHTS_FILE};
use crate::engine::checkpoint::Library;

/// Train an annotator on treebanks, and write it to --out
#[derive(Parser)]
#[command(name = "train-annotator")]
pub struct Flags {
    /// Treebanks to learn from: CoNLL-U, and bracketed trees for the constituency parser
    #[arg(required = true, value_name = "TREEBANK")]
    treebanks: Vec<PathBuf>,
    /// The treebanks' language, such as fi
    #[arg(long, value_name = "CODE")]
    language: String,
    /// A treebank to score it on; repeat the flag for several
    #[arg(long, value_name = "TREEBANK")]
    test: Vec<PathBuf>,
    /// Learn words, tags and features, and no parser
    #[arg(long)]
    tags_only: bool,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, _: &Library) -> Result<()> {
        let output = inputs.folder.as_ref().context("name the annotator's folder with --out")?;
        let folder = output.path();
        let is_free = !folder.join(CARD_FILE).exists();
        ensure!(is_free, "{} already holds an annotator: choose another folder", folder.display());
        output.reserve([WEIGHTS_FILE])?;
        let treebanks = Treebank::read_all(&self.treebanks)?;
        let tests = Treebank::read_all(&self.test)?;
        let seen: HashSet<_> =
            treebanks.iter().flat_map(|treebank| &treebank.sentences).map(|sentence| &sentence.text).collect();
        for Treebank { name, sentences, .. } in &tests {
            // Treebanks repeat short sentences such as "Thanks." across their splits.
            let repeated = sentences.iter().filter(|sentence| seen.contains(&sentence.text)).count();
            let overlap = format!("{} of it are in the training data", counted(repeated, "sentence"));
            ensure!(2 * repeated < sentences.len(), "{name} cannot be a test: {overlap}");
        }
        let report = |stage: &str| inputs.console.proceed().map(|()| say!("Training: {stage}"));
        let mut annotator = BuiltIn::train(&language::plain_code(&self.language), treebanks, self.tags_only, &report)?;
        let mut scores = BTreeMap::new();
        for treebank in &tests {
            let test = annotator.test(treebank);
            scores
                .insert(&treebank.name, json!({"gold_tokens": test.with_gold_tokens, "raw_text": test.from_raw_text}));
        }
        inputs.console.proceed()?;
        annotator.write(folder)?;
        inputs.console.print_report(&scores)
    }
}
