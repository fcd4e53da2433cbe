//! The built-in annotator, and its folder.

mod classifier;
mod heads;
mod phrases;
mod pipeline;
mod relations;
mod tagger;
mod token;
mod tokenizer;
mod weights;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::quality::Agreement;
use super::{Category, TagSet, Treebank, quality};
use crate::common::files::{hash_of, parse_versioned, write_whole};
use pipeline::Pipeline;

/// Raised with any change to the features or to the layout of the weights.
const VERSION: u32 = 1;
pub const CARD_FILE: &str = "annotator.json";
pub const WEIGHTS_FILE: &str = "weights.gz";
const LARGEST_WEIGHTS: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Card {
    version: u32,
    pub language: String,
    pub tags: TagSet,
    /// Each file with its number of words.
    pub trained_on: Vec<(String, usize)>,
    pub tests: Vec<Test>,
    /// Over all the tests that have it, with gold tokens; see [`BuiltIn::test`].
    pub categories: BTreeMap<Category, Agreement>,
    weights_hash: String,
}

#[derive(Serialize, Deserialize)]
pub struct Test {
    pub treebank: String,
    pub with_gold_tokens: BTreeMap<String, f64>,
    pub from_raw_text: Option<BTreeMap<String, f64>>,
}

pub struct BuiltIn {
    pub card: Card,
    pipeline: Pipeline,
}

impl BuiltIn {
    pub fn train(
        language: &str,
        mut treebanks: Vec<Treebank>,
        tags_only: bool,
        report: &dyn Fn(&str) -> Result<()>,
    ) -> Result<Self> {
        if let Some(lacking) = treebanks.iter().find(|treebank| treebank.words().all(|word| word.xpos.is_empty())) {
            report(&format!("no XPOS tags, since {} has none", lacking.name))?;
            let sentences = treebanks.iter_mut().flat_map(|treebank| &mut treebank.sentences);
            for word in sentences.flat_map(|sentence| &mut sentence.words) {
                word.xpos.clear();
            }
        }
        let sentences: Vec<_> = treebanks.iter().flat_map(|treebank| &treebank.sentences).collect();
        let card = Card {
            version: VERSION,
            language: language.to_owned(),
            tags: TagSet::of(treebanks.iter().flat_map(Treebank::words)),
            trained_on: treebanks.iter().map(|treebank| (treebank.name.clone(), treebank.words().count())).collect(),
            tests: Vec::new(),
            categories: BTreeMap::new(),
            weights_hash: String::new(),
        };
        Ok(Self { card, pipeline: Pipeline::train(&sentences, tags_only, report)? })
    }

    /// Adds its scores to the card. Each level's categories are scored on the first treebank that has that level.
    pub fn test(&mut self, Treebank { name, sentences, has_text }: &Treebank) -> &Test {
        let from_words: Vec<_> = sentences.par_iter().map(|gold| self.annotate_words(gold.bare())).collect();
        let from_text =
            has_text.then(|| sentences.par_iter().map(|gold| self.annotate(&gold.text)).collect::<Vec<_>>());
        let mut categories = quality::by_category(sentences, &from_words, self.card.tags);
        let mut unscored = self.levels();
        unscored.retain(|&level| self.card.categories.keys().all(|category| category.level != level));
        categories.retain(|category, _| unscored.contains(&category.level));
        self.card.categories.extend(categories);
        self.card.tests.push_mut(Test {
            treebank: name.clone(),
            with_gold_tokens: quality::scores(sentences, &from_words),
            from_raw_text: from_text.map(|predicted| quality::scores(sentences, &predicted)),
        })
    }

    pub fn write(&mut self, folder: &Path) -> Result<()> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(&postcard::to_stdvec(&self.pipeline)?)?;
        let weights = packed.finish()?;
        self.card.weights_hash = hash_of(&weights);
        write_whole(&folder.join(WEIGHTS_FILE), |out| Ok(out.write_all(&weights)?))?;
        write_whole(&folder.join(CARD_FILE), |out| Ok(writeln!(out, "{}", serde_json::to_string(&self.card)?)?))
    }

    /// `file` gives the bytes of one of its files.
    pub fn read<B: AsRef<[u8]>>(file: impl Fn(&str) -> Result<B>) -> Result<Self> {
        let card: Card = parse_versioned(file(CARD_FILE)?.as_ref(), VERSION)?;
        let weights = file(WEIGHTS_FILE)?;
        let damaged = || format!("its {WEIGHTS_FILE} is damaged, or belongs to another annotator");
        ensure!(hash_of(weights.as_ref()) == card.weights_hash, damaged());
        let mut bytes = Vec::new();
        GzDecoder::new(weights.as_ref()).take(LARGEST_WEIGHTS).read_to_end(&mut bytes).with_context(damaged)?;
        let pipeline = postcard::from_bytes(&bytes).ok().with_context(damaged)?;
        Ok(Self { card, pipeline })
    }
}
