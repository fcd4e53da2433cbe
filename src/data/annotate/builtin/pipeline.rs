//! The stages in their order: words, tags, heads, relations, phrases.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::BuiltIn;
use super::heads::HeadFinder;
use super::phrases::PhraseBuilder;
use super::relations::RelationNamer;
use super::tagger::Tagger;
use super::token::{GoldTree, tokens};
use super::tokenizer::Tokenizer;
use crate::data::annotate::{Level, Sentence, Word};

#[derive(Serialize, Deserialize)]
pub struct Pipeline {
    tokenizer: Tokenizer,
    tagger: Tagger,
    dependencies: Option<(HeadFinder, RelationNamer)>,
    phrases: Option<PhraseBuilder>,
}

impl Pipeline {
    /// Each stage learns from the sentences that have what it needs. `report` is told each one's name, and may refuse to go on.
    pub fn train<'a>(sentences: &[&'a Sentence], tags_only: bool, report: &dyn Fn(&str) -> Result<()>) -> Result<Self> {
        let mut tagged = sentences.to_vec();
        tagged.retain(|sentence| sentence.words.iter().all(|word| !word.upos.is_empty()));
        ensure!(!tagged.is_empty(), "no sentence has a UPOS tag on every word: training needs a CoNLL-U treebank");
        report("words and tags")?;
        let (tokenizer, tagger) = rayon::join(|| Tokenizer::train(&tagged), || Tagger::train(&tagged));
        let (tagger, guessed) = tagger?;
        let mut pipeline = Self { tokenizer: tokenizer?, tagger, dependencies: None, phrases: None };
        let parsed = tagged.iter().zip(&guessed).filter(|(gold, _)| !tags_only && gold.has_dependencies());
        let trees: Vec<_> =
            parsed.map(|(gold, guessed)| GoldTree { tokens: tokens(&guessed.words), words: &gold.words }).collect();
        if trees.is_empty() {
            return Ok(pipeline);
        }

        report("dependencies")?;
        let (finder, namer) = rayon::join(|| HeadFinder::train(&trees), || RelationNamer::train(&trees));
        let namer = namer?;

        // The phrases are learnt over the tags and the dependencies that they will be given, not over the treebank's.
        let unseen_tags: HashMap<_, _> = guessed.iter().map(|sentence| (&sentence.text, &sentence.words)).collect();
        let as_parsed = |gold: &&'a Sentence| {
            let tree = gold.tree.as_ref()?;
            let mut words = gold.bare().words;
            match unseen_tags.get(&gold.text).filter(|guessed| guessed.len() == words.len()) {
                Some(guessed) => words.clone_from(guessed),
                None => pipeline.tagger.tag(&mut words),
            }
            parse(&finder, &namer, &mut words);
            Some((words, tree))
        };
        let examples: Vec<_> = sentences.par_iter().filter_map(as_parsed).collect();
        if !examples.is_empty() {
            report("phrases")?;
            pipeline.phrases = Some(PhraseBuilder::train(&examples)?);
        }
        Ok(Self { dependencies: Some((finder, namer)), ..pipeline })
    }
}

impl BuiltIn {
    pub fn levels(&self) -> Vec<Level> {
        let Pipeline { dependencies, phrases, .. } = &self.pipeline;
        Level::ALL[..1 + usize::from(dependencies.is_some()) + usize::from(phrases.is_some())].to_vec()
    }

    pub fn annotate(&self, text: &str) -> Sentence {
        self.annotate_words(self.pipeline.tokenizer.split(text))
    }

    /// For a sentence that is already cut into words.
    pub fn annotate_words(&self, mut sentence: Sentence) -> Sentence {
        let Pipeline { tagger, dependencies, phrases, .. } = &self.pipeline;
        tagger.tag(&mut sentence.words);
        if let Some((finder, namer)) = dependencies {
            parse(finder, namer, &mut sentence.words);
        }
        Sentence { tree: phrases.as_ref().map(|phrases| phrases.tree(&sentence.words)), ..sentence }
    }
}

fn parse(finder: &HeadFinder, namer: &RelationNamer, words: &mut [Word]) {
    let tokens = tokens(words);
    finder.attach(&tokens, words);
    namer.name(&tokens, words);
}
