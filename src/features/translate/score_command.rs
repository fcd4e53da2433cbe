//! `headscope score`

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use rayon::prelude::*;
use serde_json::json;

use crate::analysis::doubts::Sample;
use crate::cli::Subcommand;
use crate::cli::console::Printed;
use crate::cli::inputs::{Inputs, warn_of};
use crate::data::corpus::{Pair, Translations};
use crate::data::metrics::{Counts, Scores, Tokenize, signatures};
use crate::engine::checkpoint::Library;

/// Score a file of translations by BLEU and chrF
#[derive(Parser)]
#[command(name = "score")]
pub struct Flags {
    /// Translations, one a line or in any format of --corpus; - reads standard input
    #[arg(value_name = "HYP")]
    translations: PathBuf,
    /// Files of references, likewise; --columns 2,3 takes column 2 of HYP and column 3 of these
    #[arg(value_name = "REF", required = true)]
    references: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Subcommand for Flags {
    fn run(&self, inputs: &Inputs, _: &Library) -> Result<()> {
        run(self, inputs)
    }
}

fn run(flags: &Flags, inputs: &Inputs) -> Result<()> {
    let references = [&flags.references[..], &inputs.reference].concat();
    let limit = inputs.limit.map(usize::from);
    let Translations { rows, report } =
        Translations::read(&flags.translations, &references, &inputs.languages(), &inputs.columns, limit)?;
    report.iter().for_each(|line| say!("{line}"));
    let all_references = rows.iter().flat_map(|row| &row.references).map(String::as_str);
    let tokenize =
        inputs.tokenize.unwrap_or_else(|| Tokenize::for_target(inputs.target_lang.as_deref(), all_references));
    let counts: Vec<_> =
        rows.par_iter().flat_map_iter(|row| Counts::of(&[&row.output], &row.references, tokenize)).collect();
    let Scores { bleu, chrf } = counts.iter().sum::<Counts>().scores();
    let [signature, chrf_signature] = signatures(tokenize, rows.iter().map(|row| row.references.len()));
    let pairs: Vec<_> = rows.into_iter().map(|row| Pair { source: row.output, references: row.references }).collect();
    warn_of(&Sample::of_translations(&pairs, tokenize));
    inputs.console.print(if flags.json {
        let scores = json!({"bleu": bleu, "chrf": chrf, "signature": signature, "chrf_signature": chrf_signature});
        Printed::Json(scores.to_string())
    } else {
        Printed::Text(format!("BLEU {bleu:.2}  {signature}\nchrF {chrf:.2}  {chrf_signature}\n"))
    })
}
