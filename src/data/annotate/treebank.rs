//! Files of annotated sentences.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Sentence, Word, read_conllu, read_trees};
use crate::common::files::file_name;
use crate::data::corpus::read_text;

pub struct Treebank {
    pub name: String,
    pub sentences: Vec<Sentence>,
    /// Bracketed trees have only their words, not the text as it was written.
    pub has_text: bool,
}

impl Treebank {
    /// CoNLL-U, or bracketed trees.
    pub fn read(path: &Path) -> Result<Self> {
        let name = file_name(path);
        let text = read_text(path)?;
        let has_text = !text.trim_start().starts_with('(');
        let mut sentences = if has_text { read_conllu(&text) } else { read_trees(&text) }
            .with_context(|| format!("cannot read {name}"))?;
        sentences.retain(|sentence| !sentence.words.is_empty());
        ensure!(!sentences.is_empty(), "{name} has no sentences");
        Ok(Self { name, sentences, has_text })
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.sentences.iter().flat_map(|sentence| &sentence.words)
    }

    /// A file of trees whose every sentence is also in a CoNLL-U file of the same length takes that one's text.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut treebanks: Vec<_> = paths.iter().map(|path| Self::read(path)).collect::<Result<_>>()?;
        let shape = |treebank: &Self| Vec::from_iter(treebank.sentences.iter().map(|sentence| sentence.words.len()));
        let bare = |treebank: &Self| Vec::from_iter(treebank.sentences.iter().map(Sentence::bare));
        let with_text = treebanks.iter().filter(|treebank| treebank.has_text);
        let texts: HashMap<_, _> = with_text.map(|treebank| (shape(treebank), bare(treebank))).collect();
        for trees in treebanks.iter_mut().filter(|treebank| !treebank.has_text) {
            let Some(written) = texts.get(&shape(trees)) else { continue };
            for (sentence, written) in trees.sentences.iter_mut().zip(written) {
                sentence.text.clone_from(&written.text);
                for (word, written) in sentence.words.iter_mut().zip(&written.words) {
                    word.form.clone_from(&written.form);
                    word.span = written.span.clone();
                }
            }
            trees.has_text = true;
        }
        Ok(treebanks)
    }
}
