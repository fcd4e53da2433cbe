//! `headscope linguistics`

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::analysis::batch::translate_all;
use crate::analysis::figures::provenance;
use crate::cli::Subcommand;
use crate::cli::grid_flags::GridFlags;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::output::{deliver, earlier_files, replace, reserve};
use crate::cli::progress::with_context;
use crate::common::control::Uninterrupted;
use crate::common::files::write_lines;
use crate::common::wording::counted;
use crate::data::annotate::{Annotator, Category, Level};
use crate::engine::checkpoint::Library;
use crate::engine::heads::HeadMask;
use crate::engine::text::TokenId;
use crate::features::importance::command::earlier_results;
use crate::features::importance::{CurvesRequest, Purpose, RankedOn, Results};
use crate::features::linguistics::figures::{LossMeasure, Report, slug, syntax, under_mask};
use crate::features::linguistics::{Counted, Linguist, texts_to_annotate};
use crate::plot::Figure;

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

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open_to_score(library)?.run(|opened| run(opened, self, inputs, library))
    }
}

fn run(opened: &Opened, flags: &Flags, inputs: &Inputs, library: &Library) -> Result<()> {
    if let Some(path) = &flags.export_texts {
        inputs.files(Vec::new()).ensure_can_write(path)?;
        return write_lines(path, texts_to_annotate(&translate(opened, flags, inputs)?));
    }
    let linguist = Arc::new(Linguist::new(Annotator::open(
        &inputs.annotator()?,
        opened.setup.languages().target.as_deref(),
        library.annotators,
    )?));
    let Annotator { name, levels, .. } = &linguist.annotator;
    for level in Level::ALL.into_iter().filter(|level| !levels.contains(level)) {
        let lack = format!("the annotator {name} gives no {}", level.name().to_lowercase());
        ensure!(flags.categories.iter().chain(&flags.focus).all(|category| category.level != level), lack);
        say!("note: {lack}");
    }
    // An annotator that cannot answer should say so before the long part.
    let first_reference =
        opened.corpus.pairs.iter().flat_map(|pair| pair.references.first()).take(1).map(String::as_str);
    linguist.annotator.annotate(&Vec::from_iter(first_reference), &Uninterrupted)?;

    let named = if flags.categories.is_empty() { linguist.usual_categories() } else { flags.categories.clone() };
    let categories = flags.focus.iter().fold(named, |named, focus| focus.among(named));
    let folder = inputs.folder.as_ref();
    if flags.this_mask {
        reserve(folder, ["categories-under-mask"], None::<&str>)?;
        return deliver(&this_mask(opened, &linguist, &categories)?, inputs.paper(), folder);
    }
    let grids = categories.iter().map(|category| format!("heads-{}", slug(category)));
    reserve(folder, ["accuracy", "category-counts", "correlation", "examples"], grids)?;
    let results = translate(opened, flags, inputs)?;
    folder.into_iter().try_for_each(|folder| results.write(folder.path(), "linguistics"))?;
    let found = Counted::new(linguist.clone(), results, &Uninterrupted)?;

    for category in categories.iter().filter(|category| found.baseline(category).total == 0) {
        say!("note: the references have no {}", category.described());
    }
    let split = found.results.category_curves.as_ref().map_or("", |curves| &curves.split);
    say!("{split} Annotated {}.", counted(linguist.annotated(), "distinct text"));
    let losses = Level::ALL.into_iter().flat_map(|level| LossMeasure::ALL.map(|measure| measure.0.table_name(level)));
    let charts = ["heads", "accuracy", "important", "correlation"];
    let prefixes = Level::ALL.map(|level| charts.map(|chart| format!("{chart}-{}", level.code())));
    let own = losses.chain(earlier_files(folder, prefixes.as_flattened())).chain(["examples".to_owned()]);
    let report = Report { counted: &found, categories: &categories };
    let mut figures = report.figures(flags.grid.options());
    if let Some(focus) = &flags.focus {
        let losses = report.losses(focus.level, flags.loss).filter(|_| flags.loss != LossMeasure::default());
        figures.extend([report.curve(focus), report.scatter(focus), losses].into_iter().flatten());
    }
    replace(own, &figures, inputs.paper(), folder)
}

fn this_mask(opened: &Opened, linguist: &Linguist, categories: &[Category]) -> Result<Vec<Figure>> {
    let Opened { setup, corpus, mask, .. } = opened;
    let translate = |mask, drafts: &[Vec<TokenId>]| -> Result<Vec<_>> {
        let sentences = corpus.pairs.iter().zip(drafts).map(|(pair, draft)| (pair.source.as_str(), &draft[..]));
        let outcomes = translate_all(setup, &Vec::from_iter(sentences), mask, &Uninterrupted)?;
        Ok(outcomes.into_iter().map(Result::unwrap_or_default).collect())
    };
    let full = translate(HeadMask::NONE, &vec![Vec::new(); corpus.pairs.len()])?;
    let masked = if mask.is_empty() { full.clone() } else { translate(mask, &full)? };
    let text = |tokens: &Vec<_>| (!tokens.is_empty()).then(|| setup.model.tokenizer.decode(tokens).text);
    let [full, masked] = [full, masked].map(|outputs| Vec::from_iter(outputs.iter().map(text)));
    let row = |row: usize| {
        let reference = corpus.pairs[row].references.first().map_or("", String::as_str);
        Some((row, [reference, full[row].as_ref()?, masked[row].as_ref()?]))
    };
    let mut rows: Vec<_> = (0..corpus.pairs.len()).filter_map(row).collect();
    let (first, texts) =
        *rows.first().with_context(|| format!("no sentence of {} could be translated", corpus.name))?;
    let parses = linguist.annotator.annotate(&texts[..if mask.is_empty() { 2 } else { 3 }], &Uninterrupted)?;
    let Annotator { name, levels, .. } = &linguist.annotator;
    let parse =
        |trees| syntax::figure(&parses, trees, provenance::of_setup(setup, &corpus.row_name(first), mask), name);

    rows.retain(|row| !row.1[0].is_empty());
    let tallies = linguist.before_and_after(&rows, &Uninterrupted)?;
    let provenance = provenance::of_setup(setup, &corpus.name, mask);
    let table = (!rows.is_empty()).then(|| under_mask(linguist, categories, tallies.each_ref(), provenance));
    Ok(table.into_iter().chain([parse(false)]).chain(levels.contains(&Level::Tree).then(|| parse(true))).collect())
}

fn translate(opened: &Opened, flags: &Flags, inputs: &Inputs) -> Result<Results> {
    let ranked_on = RankedOn::one_corpus(flags.same_split);
    let request =
        CurvesRequest { basis: opened.basis(), purpose: Purpose::Categories, ranked_on, counts: flags.counts.clone() };
    let mut results = earlier_results(&request.basis, inputs);
    with_context(opened, inputs, |context| request.run(context, &mut results, |_| {}))?;
    Ok(results)
}
