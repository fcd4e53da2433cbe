//! The stages in their order: words, tags, heads, relations, phrases.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::heads::HeadFinder;
use super::phrases::PhraseBuilder;
use super::relations::RelationNamer;
use super::tagger::Tagger;
use super::token::tokens;
use super::tokenizer::Tokenizer;
use crate::data::annotate::{Level, Sentence, Word};

#[derive(Serialize, Deserialize)]
pub struct Pipeline {
    pub tokenizer: Tokenizer,
    tagger: Tagger,
    dependencies: Option<(HeadFinder, RelationNamer)>,
    phrases: Option<PhraseBuilder>,
}

impl Pipeline {
    /// Each stage learns from the sentences that have what it needs. `report` is told each one's name.
    pub fn train<'a>(sentences: &[&'a Sentence], tags_only: bool, report: &dyn Fn(&str)) -> Result<Self> {
        let tagged: Vec<_> = sentences
            .iter()
            .copied()
            .filter(|sentence| sentence.words.iter().all(|word| !word.upos.is_empty()))
            .collect();
        ensure!(!tagged.is_empty(), "no sentence has a UPOS tag on every word: training needs a CoNLL-U treebank");
        report("words and tags");
        let (tokenizer, tagger) = rayon::join(|| Tokenizer::train(&tagged), || Tagger::train(&tagged));
        let (tagger, guessed) = tagger?;
        let mut pipeline = Self { tokenizer: tokenizer?, tagger, dependencies: None, phrases: None };
        let parsed: Vec<_> = tagged.iter().zip(&guessed).filter(|(gold, _)| gold.has_dependencies()).collect();
        if tags_only || parsed.is_empty() {
            return Ok(pipeline);
        }

        report("dependencies");
        let trees: Vec<(_, Vec<_>)> = parsed
            .iter()
            .map(|(gold, guessed)| (tokens(&guessed.words), gold.words.iter().map(|word| word.head).collect()))
            .collect();
        let named = trees.iter().zip(&parsed).map(|((tokens, heads), (gold, _))| {
            (&tokens[..], &heads[..], gold.words.iter().map(|word| &*word.relation).collect())
        });
        let (finder, namer) = rayon::join(|| HeadFinder::train(&trees), || RelationNamer::train(named));
        let namer = namer?;

        // The phrases are learnt over the tags and the dependencies that they will be given, not over the treebank's.
        let unseen_tags: HashMap<_, _> = guessed.iter().map(|sentence| (&sentence.text, &sentence.words)).collect();
        let as_parsed = |gold: &&'a Sentence| {
            let (tree, mut words) = (gold.tree.as_ref()?, gold.bare().words);
            match unseen_tags.get(&gold.text).filter(|guessed| guessed.len() == words.len()) {
                Some(guessed) => words.clone_from(guessed),
                None => pipeline.tagger.tag(&mut words),
            }
            parse(&finder, &namer, &mut words);
            Some((words, tree))
        };
        let examples: Vec<_> = sentences.par_iter().filter_map(as_parsed).collect();
        if !examples.is_empty() {
            report("phrases");
            pipeline.phrases = Some(PhraseBuilder::train(examples.iter().map(|(words, tree)| (&words[..], *tree)))?);
        }
        Ok(Self { dependencies: Some((finder, namer)), ..pipeline })
    }

    pub fn levels(&self) -> Vec<Level> {
        Level::ALL
            .into_iter()
            .take(1 + usize::from(self.dependencies.is_some()) + usize::from(self.phrases.is_some()))
            .collect()
    }

    /// For a sentence that has its words.
    pub fn annotate(&self, mut sentence: Sentence) -> Sentence {
        self.tagger.tag(&mut sentence.words);
        self.dependencies.iter().for_each(|(finder, namer)| parse(finder, namer, &mut sentence.words));
        sentence.tree = self.phrases.as_ref().map(|phrases| phrases.tree(&sentence.words));
        sentence
    }

    /// Whether one that was read from a file can run.
    pub fn is_whole(&self) -> bool {
        self.tokenizer.is_whole()
            && self.tagger.is_whole()
            && self.dependencies.iter().all(|(finder, namer)| finder.is_whole() && namer.is_whole())
            && self.phrases.iter().all(PhraseBuilder::is_whole)
    }
}

fn parse(finder: &HeadFinder, namer: &RelationNamer, words: &mut [Word]) {
    let tokens = tokens(words);
    let heads = finder.heads(&tokens);
    for ((word, &head), relation) in words.iter_mut().zip(&heads).zip(namer.relations(&tokens, &heads)) {
        (word.head, word.relation) = (head, relation.to_owned());
    }
}
