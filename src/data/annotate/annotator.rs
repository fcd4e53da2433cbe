//! The choice of an annotator, and one face for all three kinds.

use std::fs;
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
        let is_file = |name: &Path| name.is_file() || name.join(CARD_FILE).is_file();
        Ok(match names {
            [] => Self::Automatic,
            [name] if is_address(name) => Self::Server(name.clone()),
            [name] if !is_file(name.as_ref()) && language::from_code(name).is_some() => Self::Bundled(name.clone()),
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
        match choice {
            AnnotatorChoice::Automatic => {
                let unknown = "the text's language is not known: choose an annotator, or name the language";
                Self::open(&AnnotatorChoice::Bundled(language.context(unknown)?.to_owned()), language, bundled)
            }
            AnnotatorChoice::Bundled(code) => {
                let advice = "train one with train-annotator, or give CoNLL-U files";
                let lack = format!("no annotator is bundled for {}: {advice}", language::described(code));
                let model = bundled.iter().find(|model| model.name == language::plain_code(code)).context(lack)?;
                let find = |name: &str| model.files.iter().find_map(|&(own, bytes)| (own == name).then_some(bytes));
                let built_in = BuiltIn::read(|name| find(name).context("a file is missing"))?;
                Self::trained(format!("built-in {}", model.name), built_in, language)
            }
            AnnotatorChoice::Paths(paths) => match &paths[..] {
                [path] if path.is_dir() || path.ends_with(CARD_FILE) => {
                    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
                    let read = |name: &str| fs::read(folder.join(name)).context(format!("cannot read its {name}"));
                    let failure = format!("cannot open the annotator {}", folder.display());
                    Self::trained(file_name(folder), BuiltIn::read(read).context(failure)?, language)
                }
                _ => Self::imported(paths),
            },
            AnnotatorChoice::Server(address) => {
                ensure_language("en", language)?;
                let kind = Kind::CoreNlp(CoreNlp::at(address));
                Ok(Self { name: "CoreNLP".to_owned(), tags: TagSet::Penn, levels: Level::ALL.into(), kind })
            }
        }
    }

    fn trained(name: String, built_in: BuiltIn, language: Option<&str>) -> Result<Self> {
        ensure_language(&built_in.card.language, language)?;
        Ok(Self { name, tags: built_in.card.tags, levels: built_in.levels(), kind: Kind::BuiltIn(Box::new(built_in)) })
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
        let name = paths.iter().map(|path| file_name(path)).collect::<Vec<_>>().join(", ");
        let levels: Vec<_> = Level::ALL.into_iter().filter(has).collect();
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

fn ensure_language(of_annotator: &str, of_text: Option<&str>) -> Result<()> {
    if let Some(other) = of_text.filter(|&code| language::plain_code(code) != language::plain_code(of_annotator)) {
        let [own, other] = [of_annotator, other].map(language::described);
        bail!("this annotator is for {own}, and the text is in {other}");
    }
    Ok(())
}
