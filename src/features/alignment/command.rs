//! `headscope align`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use super::figures;
use super::measure::{AlignedRow, Scores};
use super::request::AlignRequest;
use crate::analysis::alignment::{LinkedWord, Method, Splitting};
use crate::analysis::attention::RowLabel;
use crate::analysis::scope::Scope;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, UsedEdits, console, output, progress};
use crate::common::by_address::ByAddress;
use crate::common::wording::{counted, decimal};
use crate::data::corpus::Corpus;
use crate::data::links::{Gold, GoldSource, Lengths, LinkFile, Order, as_line};
use crate::engine::checkpoint::Library;
use crate::plot::Figure;

const LINKS_FILE: &str = "links.txt";
const WORDS_FILE: &str = "words.txt";

/// Link each word of the reference to a source word, and score links against gold ones
///
/// It prints one line a row, of links such as 0-2: a source word and then a target word, both counted from 0.
#[derive(Parser)]
#[command(name = "align")]
pub struct Flags {
    /// Split words at spaces only, as --gold does [default: also at punctuation, and between the tokens of a script without spaces]
    #[arg(long)]
    pretokenized: bool,
    /// What to print [default: links; with --links, scores]
    #[arg(long, value_enum, value_name = "WHAT")]
    print: Option<Printed>,
    /// Align the model's own translation, in place of the reference
    #[arg(long, conflicts_with = "gold")]
    own_translation: bool,
    /// Use the plain mean of these heads: all, a layer such as cross.1, or a head such as cross.1.3 [default: all heads vote, each as far as it aligns the sentence]
    #[arg(long, requires = "rows")]
    heads: Option<Scope>,
    /// The token that a row of those heads' attention stands for
    #[arg(long, value_enum, requires = "heads")]
    rows: Option<RowLabel>,
    /// Gold links, a line for each row: sure ones as 1-2, possible ones as 1p2 or 1?2
    #[arg(long, value_name = "FILE", required_if_eq("print", "scores"))]
    gold: Option<PathBuf>,
    /// The number of a sentence's first word there [default: by the evidence]
    #[arg(long, value_name = "0|1", requires = "gold", value_parser = RangedU64ValueParser::<usize>::new().range(0..=1))]
    gold_from: Option<usize>,
    /// Which word of a link comes first there [default: by the evidence]
    #[arg(long, value_enum, value_name = "ORDER", requires = "gold")]
    gold_order: Option<Order>,
    /// Score this file of links, with no model. Any --corpus serves to check both files
    #[arg(long, value_name = "FILE", requires = "gold", conflicts_with_all = ["heads", "rows", "own_translation"])]
    links: Option<PathBuf>,
    #[command(flatten)]
    grid: GridFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Printed {
    Links,
    /// The words that the links count, as: source ||| target ||| links
    Words,
    /// The error rate of the links, and of every layer and head, as CSV
    Scores,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::trying_heads_if(false)
    }

    fn own_inputs(&self) -> Vec<PathBuf> {
        self.gold.iter().chain(&self.links).cloned().collect()
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        if let Some(links) = &self.links {
            output::reserve(inputs.folder.as_ref(), [figures::TABLE_OF_FILE], None::<&str>)?;
            return self.score_file(links, inputs);
        }
        output::reserve(inputs.folder.as_ref(), self.gold.as_ref().map(|_| figures::TABLE), None::<&str>)?;
        if let Some(folder) = &inputs.folder {
            folder.reserve([LINKS_FILE, WORDS_FILE])?;
            output::reserve(Some(folder), None::<&str>, self.gold.as_ref().map(|_| figures::GRID))?;
        }
        let opened = inputs.open(library)?;
        ensure!(
            self.own_translation || opened.corpus.has_references(),
            "{} has no references to align: give them with --reference, or use --own-translation",
            opened.corpus.name
        );
        let gold = self.gold_source().map(|source| source.load(&opened.corpus, limit(inputs))).transpose()?;
        let gold = gold.inspect(|gold| say!("gold links: {}", gold.description())).map(Arc::new);
        opened.run(|opened| self.align(&self.request(opened, gold.as_ref()), opened, inputs))
    }
}

impl Flags {
    fn gold_source(&self) -> Option<GoldSource> {
        Some(GoldSource { file: self.gold.clone()?, first_number: self.gold_from, order: self.gold_order })
    }

    fn request(&self, opened: &Opened, gold: Option<&Arc<Gold>>) -> AlignRequest {
        AlignRequest {
            basis: opened.basis(),
            method: self.heads.zip(self.rows).map_or(Method::Vote, |(scope, rows)| Method::Mean { scope, rows }),
            splitting: if self.pretokenized || gold.is_some() { Splitting::AtSpaces } else { Splitting::AsShown },
            is_of_translation: self.own_translation,
            gold: gold.map(ByAddress::of),
        }
    }

    fn align(&self, request: &AlignRequest, opened: &Opened, inputs: &Inputs) -> Result<()> {
        let printed = self.print.unwrap_or(Printed::Links);
        if request.splitting == Splitting::AsShown && printed == Printed::Links {
            say!(
                "note: words are also split at punctuation, and between the tokens of a script without spaces; \
                 --print words shows them, and --pretokenized splits at spaces only"
            );
        }
        let bar = progress::bar(&inputs.console, "Aligning", opened.corpus.pairs.len());
        let mut links_text = String::new();
        let mut words_text = String::new();
        let scores = request.run(&inputs.console, |rows, _| {
            bar.suspend(|| rows.iter().try_for_each(|row| print_row(row, printed, opened)))?;
            bar.inc(rows.len() as u64);
            for row in rows.iter().filter(|_| inputs.folder.is_some()) {
                links_text += &(as_line(&row.links) + "\n");
                words_text += &(words_line(row) + "\n");
            }
            Ok(())
        })?;
        bar.finish_and_clear();
        report(&scores);

        if let Some(folder) = &inputs.folder {
            folder.write(LINKS_FILE, |out| Ok(out.write_all(links_text.as_bytes())?))?;
            folder.write(WORDS_FILE, |out| Ok(out.write_all(words_text.as_bytes())?))?;
        }
        let mut figures = Vec::new();
        if request.gold.is_some() {
            figures.push(figures::table(request, &scores));
            figures.push(figures::grid(request, Some(&scores), self.grid.options()));
        }
        deliver(&[figures::TABLE, figures::GRID], figures, printed, inputs)
    }

    fn score_file(&self, path: &Path, inputs: &Inputs) -> Result<()> {
        ensure!(
            self.print.is_none_or(|printed| printed == Printed::Scores),
            "with --links, only scores can be printed"
        );
        ensure!(
            inputs.model.is_none() && inputs.edits.mask()?.is_empty() && inputs.sentence.is_none(),
            "--links scores a file and runs no model, so it takes no --model, --mask or --sentence"
        );
        let source = self.gold_source().context("--links needs --gold")?;
        let corpus = given_corpus(inputs)?;
        let limit = limit(inputs);
        let file = LinkFile::read(path)?;
        let convention = file.output_convention();
        let lengths = Vec::from_iter(corpus.iter().flat_map(|corpus| &corpus.pairs).map(Lengths::of));
        let row_count =
            if corpus.is_some() { lengths.len() } else { file.line_count().min(limit.unwrap_or(usize::MAX)) };
        file.ensure_rows(row_count, limit)?;

        let links = Vec::from_iter((0..row_count).map(|row| file.links(row, convention)));
        let gold = match &corpus {
            Some(corpus) => source.load(corpus, limit)?,
            None => source.load_beside(&links, limit)?,
        };
        file.ensure_fit(convention, &lengths)?;
        let agreement = gold.agreement_of_all(&links);
        say!("gold links: {}", gold.description());
        say!("{}, {convention}: {}", file.name, figures::worded(agreement));
        let table = figures::table_of_file(&file.name, agreement, &gold);
        deliver(&[figures::TABLE_OF_FILE], vec![table], Printed::Scores, inputs)
    }
}

fn limit(inputs: &Inputs) -> Option<usize> {
    inputs.limit.map(usize::from)
}

/// The demo corpus does not stand in here.
fn given_corpus(inputs: &Inputs) -> Result<Option<Corpus>> {
    let source = inputs.corpus_source();
    let corpus = (!source.is_demo()).then(|| source.load(&inputs.languages())).transpose()?;
    corpus.iter().flat_map(Corpus::report).for_each(|line| say!("{line}"));
    Ok(corpus)
}

fn print_row(row: &AlignedRow, printed: Printed, opened: &Opened) -> Result<()> {
    // When the CPU takes over from a GPU, the run starts again.
    if opened.rows_printed.fetch_max(row.number + 1, Ordering::Relaxed) > row.number {
        return Ok(());
    }
    if let Some(cause) = &row.refusal {
        say!("warning: row {}: {cause}", row.number + 1);
    }
    let line = match printed {
        Printed::Links => as_line(&row.links),
        Printed::Words if row.source.is_empty() => String::new(),
        Printed::Words => format!("{} ||| {}", words_line(row), as_line(&row.links)),
        Printed::Scores => return Ok(()),
    };
    opened.console.print(console::Printed::Line(line))
}

/// As other aligners read a row: `source ||| target`.
fn words_line(row: &AlignedRow) -> String {
    let spaced = |words: &[LinkedWord]| Vec::from_iter(words.iter().map(|word| word.label.as_str())).join(" ");
    if row.source.is_empty() { String::new() } else { format!("{} ||| {}", spaced(&row.source), spaced(&row.target)) }
}

fn report(scores: &Scores) {
    if scores.rows_refused > 0 {
        let outcome = if scores.by_method.is_empty() { "" } else { ", whose gold links count as missed" };
        say!("warning: no links for {}{outcome}", counted(scores.rows_refused, "row"));
    }
    let Some(&(_, agreement)) = scores.by_method.first() else { return };
    say!("alignment {}, over {}", figures::worded(agreement), counted(scores.rows, "row"));
    let by_head = figures::head_scores(scores);
    if let Some((head, best)) = by_head.iter().min_by(|(_, a), (_, b)| a.error_rate.total_cmp(&b.error_rate)) {
        let (rows, error_rate) = (best.rows.name(), decimal(best.error_rate, 1));
        say!("the best head is {head} by {rows} token, at {error_rate}; --print scores or --out gives every head's");
    }
}

/// The first figure is the table of scores. `names` are those of the figures that the folder may have from an earlier run.
fn deliver(names: &[&str], figures: Vec<Figure>, printed: Printed, inputs: &Inputs) -> Result<()> {
    let output = inputs.output();
    if let Some(table) = figures.first().filter(|_| printed == Printed::Scores) {
        output.print_table(table)?;
    }
    if output.takes_everything() { output.replace(names, figures) } else { Ok(()) }
}
