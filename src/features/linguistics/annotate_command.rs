//! `headscope annotate` and `headscope train-annotator`

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rayon::prelude::*;
use serde_json::json;

use crate::cli::Subcommand;
use crate::cli::inputs::Inputs;
use crate::cli::progress;
use crate::common::control::Uninterrupted;
use crate::common::language;
use crate::common::wording::counted;
use crate::data::annotate::{Annotator, AnnotatorChoice, BuiltIn, CARD_FILE, Sentence, Treebank, WEIGHTS_FILE};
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

/// Train an annotator on treebanks, and write it to --out
#[derive(Parser)]
#[command(name = "train-annotator")]
pub struct TrainFlags {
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
    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        run(self, inputs, library)
    }
}

fn run(flags: &Flags, inputs: &Inputs, library: &Library) -> Result<()> {
    let (choice, mut language) = (inputs.annotator()?, inputs.target_lang.as_deref().or(inputs.source_lang.as_deref()));
    if language.is_none() && choice == AnnotatorChoice::Automatic {
        say!("note: the text is taken to be English; --annotator names another language");
        language = Some("en");
    }
    let annotator = Annotator::open(&choice, language, library.annotators)?;
    let own_words = flags
        .pretokenized
        .then(|| annotator.built_in().context("--pretokenized needs a built-in annotator"))
        .transpose()?;
    let lines = read_lines(&flags.file)?;
    // CoNLL-U has no empty sentence, so each one's id is its line.
    let numbered: Vec<_> = (1..)
        .zip(&lines)
        .filter(|line| !line.1.is_empty())
        .take(inputs.limit.map_or(usize::MAX, usize::from))
        .collect();
    let bar = progress::bar("Annotating", numbered.len());
    for block in numbered.chunks(BLOCK) {
        let texts: Vec<_> = block.iter().map(|line| line.1.as_str()).collect();
        let sentences = match own_words {
            Some(built_in) => {
                texts.par_iter().map(|text| built_in.annotate_words(Sentence::pretokenized(text))).collect()
            }
            None => annotator.annotate(&texts, &Uninterrupted)?,
        };
        let written: String =
            sentences.par_iter().zip(block).map(|(sentence, line)| sentence.to_conllu(line.0)).collect();
        bar.suspend(|| std::io::stdout().write_all(written.as_bytes()))?;
        bar.inc(block.len() as u64);
    }
    Ok(())
}

impl Subcommand for TrainFlags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, _: &Library) -> Result<()> {
        train(self, inputs)
    }
}

fn train(flags: &TrainFlags, inputs: &Inputs) -> Result<()> {
    let output = inputs.folder.as_ref().context("name the annotator's folder with --out")?;
    let folder = output.path();
    ensure!(!folder.join(CARD_FILE).exists(), "{} already holds an annotator: choose another folder", folder.display());
    output.reserve([WEIGHTS_FILE])?;
    let (treebanks, tests) = (Treebank::read_all(&flags.treebanks)?, Treebank::read_all(&flags.test)?);
    let seen: HashSet<_> =
        treebanks.iter().flat_map(|treebank| &treebank.sentences).map(|sentence| &sentence.text).collect();
    for test in &tests {
        // Treebanks repeat short sentences such as "Thanks." across their splits.
        let repeated = test.sentences.iter().filter(|sentence| seen.contains(&sentence.text)).count();
        ensure!(
            2 * repeated < test.sentences.len(),
            "{} cannot be a test: {} of it are in the training data",
            test.name,
            counted(repeated, "sentence")
        );
    }
    let mut annotator = BuiltIn::train(&language::plain_code(&flags.language), treebanks, flags.tags_only, &|stage| {
        say!("Training: {stage}")
    })?;
    tests.iter().for_each(|test| annotator.test(test));
    annotator.write(folder)?;
    let scores: BTreeMap<_, _> = annotator
        .card
        .tests
        .iter()
        .map(|test| (&test.treebank, json!({"gold_tokens": test.with_gold_tokens, "raw_text": test.from_raw_text})))
        .collect();
    crate::cli::print(serde_json::to_string_pretty(&scores)?)
}
