//! `headscope tokenize`

use anyhow::Result;
use clap::Parser;
use serde_json::{Value, json};

use crate::cli::console::Printed;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, UsedEdits};
use crate::common::control::Control;
use crate::engine::checkpoint::Library;
use crate::engine::text::Tokenized;

/// Print the tokens of each source and reference as JSON lines
#[derive(Parser)]
#[command(name = "tokenize")]
pub struct Flags;

impl Subcommand for Flags {
    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::None
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(run)
    }
}

fn run(Opened { setup, corpus, console, .. }: &Opened) -> Result<()> {
    let described = |sentence: Result<Tokenized>| match sentence {
        Ok(sentence) => {
            json!({"ids": sentence.ids(), "tokens": sentence.tokens.iter().map(|token| &token.piece).collect::<Vec<_>>()})
        }
        Err(error) => json!({"error": error.to_string()}),
    };
    for pair in &corpus.pairs {
        let target = pair.references.first().map(|reference| setup.target(&pair.source, reference));
        let read_back = target.iter().flatten().map(|target| setup.model.tokenizer.decode(&target.ids()).text).next();
        let source = described(setup.source(&pair.source));
        let line =
            json!({"source": source, "reference": target.map_or(Value::Null, described), "read_back": read_back});
        console.print(Printed::Json(line.to_string()))?;
        console.proceed()?;
    }
    Ok(())
}
