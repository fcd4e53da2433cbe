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

use super::quality::{self, Agreement};
use super::{Category, Level, Sentence, TagSet, Treebank};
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
    pub fn train(language: &str, mut treebanks: Vec<Treebank>, tags_only: bool, report: &dyn Fn(&str)) -> Result<Self> {
        let lacks_xpos = |treebank: &&Treebank| {
            treebank.sentences.iter().flat_map(|sentence| &sentence.words).all(|word| word.xpos.is_empty())
        };
        if let Some(lacking) = treebanks.iter().find(lacks_xpos) {
            report(&format!("no XPOS tags, since {} has none", lacking.name));
            treebanks
                .iter_mut()
                .flat_map(|treebank| &mut treebank.sentences)
                .flat_map(|sentence| &mut sentence.words)
                .for_each(|word| word.xpos.clear());
        }
        let sentences: Vec<_> = treebanks.iter().flat_map(|treebank| &treebank.sentences).collect();
        let size = |treebank: &Treebank| {
            (treebank.name.clone(), treebank.sentences.iter().map(|sentence| sentence.words.len()).sum())
        };
        let card = Card {
            version: VERSION,
            language: language.to_owned(),
            tags: TagSet::of(sentences.iter().flat_map(|sentence| &sentence.words)),
            trained_on: treebanks.iter().map(size).collect(),
            tests: Vec::new(),
            categories: BTreeMap::new(),
            weights_hash: String::new(),
        };
        Ok(Self { card, pipeline: Pipeline::train(&sentences, tags_only, report)? })
    }

    /// Adds its scores to the card. Each level's categories are scored on the first treebank that has that level.
    pub fn test(&mut self, Treebank { name, sentences, has_text }: &Treebank) {
        let from_words: Vec<_> = sentences.par_iter().map(|gold| self.annotate_words(gold.bare())).collect();
        let from_text =
            has_text.then(|| sentences.par_iter().map(|gold| self.annotate(&gold.text)).collect::<Vec<_>>());
        let mut categories = quality::by_category(sentences, &from_words, self.card.tags);
        let levels = self.levels();
        categories.retain(|new, _| {
            levels.contains(&new.level) && self.card.categories.keys().all(|old| old.level != new.level)
        });
        self.card.categories.extend(categories);
        self.card.tests.push(Test {
            treebank: name.clone(),
            with_gold_tokens: quality::scores(sentences, &from_words),
            from_raw_text: from_text.map(|predicted| quality::scores(sentences, &predicted)),
        });
    }

    pub fn levels(&self) -> Vec<Level> {
        self.pipeline.levels()
    }

    pub fn annotate(&self, text: &str) -> Sentence {
        self.annotate_words(self.pipeline.tokenizer.split(text))
    }

    /// For a sentence that is already cut into words.
    pub fn annotate_words(&self, sentence: Sentence) -> Sentence {
        self.pipeline.annotate(sentence)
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
        let (card, weights): (Card, _) = (parse_versioned(file(CARD_FILE)?.as_ref(), VERSION)?, file(WEIGHTS_FILE)?);
        let damaged = || format!("its {WEIGHTS_FILE} is damaged, or belongs to another annotator");
        ensure!(hash_of(weights.as_ref()) == card.weights_hash, damaged());
        let mut bytes = Vec::new();
        GzDecoder::new(weights.as_ref()).take(LARGEST_WEIGHTS).read_to_end(&mut bytes).with_context(damaged)?;
        let pipeline = postcard::from_bytes(&bytes).ok().filter(Pipeline::is_whole).with_context(damaged)?;
        Ok(Self { card, pipeline })
    }
}
