//! `headscope score`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use rayon::prelude::*;

use super::inputs::Inputs;
use crate::corpus::{ensure_aligned, read_lines};
use crate::files::file_name;
use crate::metrics::{Counts, Scores, Tokenize, signatures};

#[derive(Args)]
pub(super) struct Flags {
    /// Translations, one a line; - reads standard input
    #[arg(value_name = "HYP")]
    translations: PathBuf,
    /// One file for each set of references
    #[arg(value_name = "REF", required = true)]
    references: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(flags: &Flags, inputs: &Inputs) -> Result<()> {
    let mut outputs = read_lines(&flags.translations)?;
    let references: Vec<_> = flags
        .references
        .iter()
        .chain(&inputs.reference)
        .map(|path| Ok((file_name(path), read_lines(path)?)))
        .collect::<Result<_>>()?;
    for (name, lines) in &references {
        ensure!(lines.iter().any(|line| !line.is_empty()), "{name} has no sentences");
        ensure_aligned((&file_name(&flags.translations), &outputs), (name, lines))?;
    }
    outputs.truncate(inputs.limit.map_or(usize::MAX, usize::from));
    let all_references = references.iter().flat_map(|file| &file.1).map(String::as_str);
    let tokenize =
        inputs.tokenize.unwrap_or_else(|| Tokenize::for_target(inputs.target_lang.as_deref(), all_references));
    let count = |(row, output): (usize, &String)| {
        let references: Vec<_> = references.iter().map(|file| file.1.get(row).cloned().unwrap_or_default()).collect();
        Counts::of(&[output], &references, tokenize)
    };
    let counts: Vec<_> = outputs.par_iter().enumerate().flat_map_iter(count).collect();
    let (Scores { bleu, chrf }, [signature, chrf_signature]) =
        (counts.iter().sum::<Counts>().scores(), signatures(tokenize, [references.len()].into_iter()));
    super::print(if flags.json {
        serde_json::json!({"bleu": bleu, "chrf": chrf, "signature": signature, "chrf_signature": chrf_signature})
            .to_string()
    } else {
        format!("BLEU {bleu:.2}  {signature}\nchrF {chrf:.2}  {chrf_signature}")
    })
}
