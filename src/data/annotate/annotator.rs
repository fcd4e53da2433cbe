//! The choice of an annotator, and one face for all three kinds.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::corenlp::CoreNlp;
use super::imported::Imported;
use super::{BuiltIn, CARD_FILE, Category, Level, Sentence, TagSet};
use crate::common::control::Control;
use crate::common::files::file_name;
use crate::common::language;
use crate::engine::checkpoint::BundledModel;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AnnotatorChoice {
    /// The bundled one for the text's language.
    #[default]
    Automatic,
    Bundled(String),
    /// The folder of a trained annotator, or CoNLL-U files.
    Paths(Vec<PathBuf>),
    /// Never read from a file, so that a workspace cannot send a corpus anywhere.
    #[serde(skip)]
    Server(String),
}

impl AnnotatorChoice {
    pub fn typed(names: &[String]) -> Result<Self> {
        let is_address = |name: &String| name.starts_with("http://") || name.starts_with("https://");
        Ok(match names {
            [] => Self::Automatic,
            [name] if is_address(name) => Self::Server(name.clone()),
            [name]
                if !Path::new(name).join(CARD_FILE).is_file()
                    && !Path::new(name).is_file()
                    && language::from_code(name).is_some() =>
            {
                Self::Bundled(name.clone())
            }
            _ if names.iter().any(is_address) => bail!("a CoreNLP server cannot be joined with another annotator"),
            _ => Self::Paths(names.iter().map(PathBuf::from).collect()),
        })
    }
}

pub struct Annotator {
    /// For captions, and so without a path or an address.
    pub name: String,
    pub tags: TagSet,
    pub levels: Vec<Level>,
    kind: Kind,
}

enum Kind {
    BuiltIn(Box<BuiltIn>),
    Imported(Imported),
    CoreNlp(CoreNlp),
}

impl Annotator {
    /// Fails for one that is known to be of another language than the text.
    pub fn open(choice: &AnnotatorChoice, language: Option<&str>, bundled: &[BundledModel]) -> Result<Self> {
        let ensure_language = |own: &str| {
            let is_same = language.is_none_or(|text| language::plain_code(text) == language::plain_code(own));
            ensure!(
                is_same,
                "this annotator is for {}, and the text is in {}",
                language::described(own),
                language::described(language.unwrap_or_default())
            );
            Ok(())
        };
        let built_in = |name: String, annotator: BuiltIn| {
            ensure_language(&annotator.card.language)?;
            Ok(Self {
                name,
                tags: annotator.card.tags,
                levels: annotator.levels(),
                kind: Kind::BuiltIn(Box::new(annotator)),
            })
        };
        match choice {
            AnnotatorChoice::Automatic => {
                let language =
                    language.context("the text's language is not known: choose an annotator, or name the language")?;
                Self::open(&AnnotatorChoice::Bundled(language.to_owned()), Some(language), bundled)
            }
            AnnotatorChoice::Bundled(code) => {
                let found =
                    bundled.iter().find(|model| model.name == language::plain_code(code)).with_context(|| {
                        format!(
                            "no annotator is bundled for {}: train one with train-annotator, or give CoNLL-U files",
                            language::described(code)
                        )
                    })?;
                let file = |name: &str| {
                    found.files.iter().find(|file| file.0 == name).map(|file| file.1).context("a file is missing")
                };
                built_in(format!("built-in {}", found.name), BuiltIn::read(file)?)
            }
            AnnotatorChoice::Paths(paths) => match &paths[..] {
                [path] if path.is_dir() || path.ends_with(CARD_FILE) => {
                    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
                    let file = |name: &str| {
                        std::fs::read(folder.join(name)).with_context(|| format!("cannot read its {name}"))
                    };
                    built_in(
                        file_name(folder),
                        BuiltIn::read(file)
                            .with_context(|| format!("cannot open the annotator {}", folder.display()))?,
                    )
                }
                _ => Self::imported(paths),
            },
            AnnotatorChoice::Server(address) => {
                ensure_language("en")?;
                Ok(Self {
                    name: "CoreNLP".to_owned(),
                    tags: TagSet::Penn,
                    levels: Level::ALL.into(),
                    kind: Kind::CoreNlp(CoreNlp::at(address)),
                })
            }
        }
    }

    /// It has the levels that every sentence has.
    fn imported(paths: &[PathBuf]) -> Result<Self> {
        let imported = Imported::read(paths)?;
        let tags = TagSet::of(imported.sentences().flat_map(|sentence| &sentence.words));
        let has = |level: &Level| {
            imported.sentences().all(|sentence| match level {
                Level::Pos => sentence.words.iter().any(|word| !tags.tag(word).is_empty()),
                Level::Dependency => sentence.has_dependencies(),
                Level::Tree => sentence.tree.is_some(),
            })
        };
        let (name, levels) = (
            paths.iter().map(|path| file_name(path)).collect::<Vec<_>>().join(", "),
            Vec::from_iter(Level::ALL.into_iter().filter(has)),
        );
        ensure!(!levels.is_empty(), "the sentences of {name} have no tags, dependencies or trees");
        Ok(Self { name, tags, levels, kind: Kind::Imported(imported) })
    }

    pub fn built_in(&self) -> Option<&BuiltIn> {
        if let Kind::BuiltIn(annotator) = &self.kind { Some(annotator) } else { None }
    }

    /// Its F1 on its test treebank, in percent.
    pub fn accuracy(&self, category: &Category) -> Option<f64> {
        Some(self.built_in()?.card.categories.get(category)?.f1())
    }

    /// A blank text gives a sentence of no words.
    pub fn annotate(&self, texts: &[&str], control: &dyn Control) -> Result<Vec<Sentence>> {
        let is_filled = |text: &&str| !text.trim().is_empty();
        let filled: Vec<_> = texts.iter().copied().filter(is_filled).collect();
        let annotated = match &self.kind {
            Kind::BuiltIn(annotator) => {
                filled.par_iter().map(|text| control.proceed().map(|()| annotator.annotate(text))).collect()
            }
            Kind::Imported(imported) => imported.annotate(&filled),
            Kind::CoreNlp(server) => server.annotate(&filled, control),
        };
        let mut annotated = annotated?.into_iter();
        Ok(texts.iter().map(|text| is_filled(text).then(|| annotated.next()).flatten().unwrap_or_default()).collect())
    }
}
