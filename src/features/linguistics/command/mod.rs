//! `headscope linguistics`: flags to a request, and its figures to files.

pub mod annotate;
pub mod train_annotator;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use super::figures::{LossMeasure, Report, slug};
use super::measure::{Comparison, Counted, Linguist, texts_to_annotate};
use super::request::{MaskRequest, ParseRequest, ReportRequest, Selection};
use crate::analysis::basis::Basis;
use crate::analysis::batch::translate_all;
use crate::app::Question;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{earlier_files, reserve};
use crate::cli::progress::with_context;
use crate::cli::{Subcommand, UsedEdits};
use crate::common::control::Control;
use crate::common::files::write_lines;
use crate::common::wording::counted;
use crate::data::annotate::{Annotator, Category, Level};
use crate::engine::checkpoint::Library;
use crate::engine::heads::HeadMask;
use crate::features::importance::command::{deliver_results, earlier_results};
use crate::features::importance::{CurvesRequest, Purpose, RankedOn, Results};

/// Count the parts of speech, dependencies and tree paths that masking loses
#[derive(Parser)]
#[command(name = "linguistics")]
pub struct Flags {
    /// Such as N,amod,NP-PP-IN, or any other with its level, such as pos:NNS or dependency:obl [default: the paper's 19]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    categories: Vec<Category>,
    /// Add this category, with its own curve and scatter plot
    #[arg(long, value_name = "CATEGORY")]
    focus: Option<Category>,
    /// Add the table of losses at that category's level by this measure
    #[arg(long, value_enum, default_value_t, requires = "focus")]
    loss: LossMeasure,
    /// In place of the analysis, count what --mask loses, and parse the first row before and after
    #[arg(long, conflicts_with_all = ["counts", "held_out", "same_split", "export_texts"])]
    this_mask: bool,
    /// How many heads to mask at each point of the curves [default: 0,5,...,30]
    #[arg(long, value_delimiter = ',', value_name = "N,N")]
    counts: Vec<usize>,
    /// Rank the heads on one half of the corpus, and draw the curves on the other, which is the default
    #[arg(long)]
    held_out: bool,
    /// Rank and count on the same sentences, as Zhou et al. do
    #[arg(long, conflicts_with = "held_out")]
    same_split: bool,
    /// In place of the analysis, write every reference and output, one a line, for another annotator
    #[arg(long, value_name = "FILE")]
    export_texts: Option<PathBuf>,
    #[command(flatten)]
    grid: GridFlags,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::trying_heads_if(!self.this_mask)
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open_to_score(library)?.run(|opened| {
            if let Some(path) = &self.export_texts {
                inputs.files(Vec::new()).ensure_can_write(path)?;
                return write_lines(path, texts_to_annotate(&self.translate(opened, inputs)?));
            }
            let selection =
                Selection { annotator: inputs.annotator()?, named: self.categories.clone(), focus: self.focus.clone() };
            let linguist = open_linguist(&selection, opened, library)?;
            if self.this_mask {
                return under_mask(&MaskRequest { basis: opened.basis(), selection }, &linguist, inputs);
            }
            self.report(&ReportRequest { selection, loss: self.loss }, linguist, opened, inputs)
        })
    }
}

impl Flags {
    fn translate(&self, opened: &Opened, inputs: &Inputs) -> Result<Results> {
        let ranked_on = RankedOn::one_corpus(self.same_split);
        let counts = self.counts.clone();
        let request = CurvesRequest { basis: opened.basis(), purpose: Purpose::Categories, ranked_on, counts };
        let mut results = earlier_results(&request.basis, inputs);
        with_context(opened, inputs, |context| request.run(context, &mut results, |_| {}))?;
        Ok(results)
    }

    fn report(&self, request: &ReportRequest, linguist: Linguist, opened: &Opened, inputs: &Inputs) -> Result<()> {
        let folder = inputs.folder.as_ref();
        let categories = &request.selection.categories(&linguist);
        let grids = categories.iter().map(|category| format!("heads-{}", slug(category)));
        reserve(folder, ["accuracy", "category-counts", "correlation", "examples"], grids)?;
        let results = self.translate(opened, inputs)?;
        deliver_results(&results, "linguistics", inputs)?;
        let found = Counted::new(linguist.into(), results, &inputs.console)?;
        for category in categories.iter().filter(|category| found.baseline(category).total == 0) {
            say!("note: the references have no {}", category.described());
        }
        let split = found.results.category_curves.as_ref().map_or("", |curves| &curves.split);
        say!("{split} Annotated {}.", counted(found.linguist.annotated(), "distinct text"));

        let mut figures = request.run(&found);
        figures.extend(Report { counted: &found, categories }.grids(self.grid.options()));
        let charts = ["heads", "accuracy", "important", "correlation"];
        let prefixes = Level::ALL.map(|level| charts.map(|chart| format!("{chart}-{}", level.code())));
        let losses = Level::ALL.into_iter().flat_map(|level| LossMeasure::ALL.map(|(loss, ..)| loss.table_name(level)));
        let own_names = losses.chain(earlier_files(folder, prefixes.as_flattened())).chain(["examples".to_owned()]);
        inputs.output().replace(own_names, figures)
    }
}

/// An annotator that cannot answer should say so before the long part.
fn open_linguist(selection: &Selection, opened: &Opened, library: &Library) -> Result<Linguist> {
    let annotator =
        Annotator::open(&selection.annotator, opened.setup.languages().target.as_deref(), library.annotators)?;
    for level in Level::ALL.into_iter().filter(|level| !annotator.levels.contains(level)) {
        let lack = format!("the annotator {} gives no {}", annotator.name, level.name().to_lowercase());
        ensure!(selection.named.iter().chain(&selection.focus).all(|category| category.level != level), lack);
        say!("note: {lack}");
    }
    let first_reference = opened.corpus.pairs.iter().find_map(|pair| Some(pair.references.first()?.as_str()));
    annotator.annotate(first_reference.as_slice(), &opened.console)?;
    Ok(Linguist::new(annotator))
}

/// The table of losses, if there are references, and the parses of the first row.
fn under_mask(request: &MaskRequest, linguist: &Linguist, inputs: &Inputs) -> Result<()> {
    reserve(inputs.folder.as_ref(), ["categories-under-mask"], None::<&str>)?;
    let Basis { setup, corpus, mask, .. } = request.basis.clone();
    let [full, masked] = translate_before_and_after(&request.basis, &inputs.console)?;
    let compare = |row: usize| {
        let reference = corpus.pairs[row].references.first().map_or("", String::as_str);
        Some(Comparison { row, reference, before: full[row].as_ref()?, after: masked[row].as_ref()? })
    };
    let mut rows: Vec<_> = (0..corpus.pairs.len()).filter_map(compare).collect();
    let first = *rows.first().with_context(|| format!("no sentence of {} could be translated", corpus.name))?;
    let question = Question { setup, mask, source: corpus.pairs[first.row].source.clone() };
    let annotator = request.selection.annotator.clone();
    let parse =
        ParseRequest { question, reference: first.reference.into(), origin: corpus.row_name(first.row), annotator };
    let mut figures = parse.run(&linguist.annotator, first.before, first.after, &inputs.console)?;
    rows.retain(|row| !row.reference.is_empty());
    if !rows.is_empty() {
        let (table, _) = request.run(linguist, &rows, &inputs.console)?;
        figures.insert(0, table);
    }
    inputs.output().deliver(figures)
}

/// Each row's text by the full model and under the mask, or `None` where it has none.
fn translate_before_and_after(
    Basis { setup, corpus, mask, .. }: &Basis,
    control: &dyn Control,
) -> Result<[Vec<Option<String>>; 2]> {
    let translate = |mask, drafts: &[Vec<_>]| -> Result<Vec<_>> {
        let sentences = corpus.pairs.iter().zip(drafts).map(|(pair, draft)| (pair.source.as_str(), &draft[..]));
        let outcomes = translate_all(setup, &Vec::from_iter(sentences), mask, control)?;
        Ok(outcomes.into_iter().map(Result::unwrap_or_default).collect())
    };
    let full = translate(HeadMask::NONE, &vec![Vec::new(); corpus.pairs.len()])?;
    let masked = if mask.is_empty() { full.clone() } else { translate(mask, &full)? };
    let text = |tokens: &Vec<_>| (!tokens.is_empty()).then(|| setup.model.tokenizer.decode(tokens).text);
    Ok([full, masked].map(|outputs| outputs.iter().map(text).collect()))
}
