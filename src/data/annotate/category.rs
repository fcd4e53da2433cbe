//! The categories that Zhou et al. count, and the words of a sentence that fall into them.

use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::glossary::Meaning;
use super::{Sentence, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Level {
    Pos,
    Dependency,
    Tree,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Pos, Self::Dependency, Self::Tree];

    /// In files and flags.
    pub fn code(self) -> &'static str {
        ["pos", "dependency", "tree"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["Parts of speech", "Dependencies", "Tree paths"][self as usize]
    }

    /// Those of the paper.
    pub fn categories(self) -> impl Iterator<Item = Category> {
        let names: &[_] = match self {
            Self::Pos => &["N", "V", "ADJ", "ADV", "IN", "DT"],
            Self::Dependency => &["root", "nsubj", "obj", "advmod", "det", "amod", "nmod", "compound"],
            Self::Tree => &["NP-NP-NN", "NP-PP-IN", "PP-NP-NN", "NP-NP-DT", "VP-PP-IN"],
        };
        names.iter().map(move |name| Category::new(self, name))
    }

    pub fn first_category(self) -> Category {
        self.categories().next().unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Category {
    pub level: Level,
    pub name: String,
}

impl Category {
    pub fn new(level: Level, name: &str) -> Self {
        Self { level, name: name.to_owned() }
    }

    pub fn of_the_paper() -> impl Iterator<Item = Self> {
        Level::ALL.into_iter().flat_map(Level::categories)
    }

    fn meaning(&self) -> Option<Meaning> {
        match self.level {
            Level::Pos => Meaning::of_tag(&self.name),
            Level::Dependency => Meaning::of_relation(&self.name),
            Level::Tree => Meaning::of_path(&self.name),
        }
    }

    /// As `subjects`. A code that is not known gives `xyz relations`.
    pub fn plain_name(&self) -> String {
        let kind = ["words", "relations", "paths"][self.level as usize];
        self.meaning().map_or_else(|| format!("{} {kind}", self.name), |meaning| meaning.name)
    }

    /// With its code, as `subjects (nsubj)`.
    pub fn described(&self) -> String {
        self.meaning().map_or_else(|| self.plain_name(), |meaning| format!("{} ({})", meaning.name, self.name))
    }

    /// For a tooltip.
    pub fn explanation(&self) -> String {
        let unknown = || format!("The words to which the annotator gives the label {}", self.name);
        self.meaning().map_or_else(unknown, |meaning| meaning.explaining(&self.name))
    }
}

impl Default for Category {
    fn default() -> Self {
        Self::new(Level::Pos, "N")
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level.code(), self.name)
    }
}

impl FromStr for Category {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        let at_level = |level: Level| Some(Self::new(level, text.strip_prefix(level.code())?.strip_prefix(':')?));
        let found = Level::ALL.into_iter().find_map(at_level).or(Self::of_the_paper().find(|known| known.name == text));
        found.context("write it with its level, as pos:NNS, dependency:obl or tree:S-NP-PRP")
    }
}

impl From<Category> for String {
    fn from(category: Category) -> Self {
        category.to_string()
    }
}

impl TryFrom<String> for Category {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        text.parse()
    }
}

/// Which tags give the parts of speech.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TagSet {
    Penn,
    Universal,
}

impl TagSet {
    /// Other tag sets share some of Penn's names, but not its verbs.
    pub fn of<'a>(words: impl Iterator<Item = &'a Word>) -> Self {
        let mut verbs = 0;
        let mut penn_verbs = 0;
        for word in words.filter(|word| word.upos == "VERB" || (word.upos.is_empty() && word.xpos.starts_with('V'))) {
            verbs += 1;
            penn_verbs += usize::from(word.xpos.starts_with("VB") && word.xpos.len() <= 3);
        }
        if 2 * penn_verbs > verbs { Self::Penn } else { Self::Universal }
    }

    pub fn tag(self, word: &Word) -> &str {
        if self == Self::Penn { &word.xpos } else { &word.upos }
    }

    fn class(self, tag: &str) -> Option<&'static str> {
        Some(match (self, tag) {
            (Self::Penn, "NN" | "NNS" | "NNP" | "NNPS") | (Self::Universal, "NOUN" | "PROPN") => "N",
            (Self::Penn, "VB" | "VBD" | "VBG" | "VBN" | "VBP" | "VBZ") | (Self::Universal, "VERB" | "AUX") => "V",
            (Self::Penn, "JJ" | "JJR" | "JJS") => "ADJ",
            (Self::Penn, "RB" | "RBR" | "RBS") => "ADV",
            (Self::Universal, "ADP" | "SCONJ") => "IN",
            (Self::Universal, "DET") => "DT",
            _ => return None,
        })
    }

    /// Calls `found` with the number of a word, once for each category that it is in.
    pub fn categorise(self, sentence: &Sentence, mut found: impl FnMut(usize, Level, &str)) {
        let paths = sentence.paths();
        for (index, word) in sentence.words.iter().enumerate() {
            let mut add = |level, name: &str| {
                if !name.is_empty() {
                    found(index, level, name);
                }
            };
            let tag = self.tag(word);
            // Beside Penn's tags, ADJ and ADV are the paper's classes.
            let universal = Some(&*word.upos).filter(|upos| *upos != tag && !["ADJ", "ADV"].contains(upos));
            for name in [tag].into_iter().chain(self.class(tag)).chain(universal).chain(word.feats.split('|')) {
                add(Level::Pos, name);
            }
            add(Level::Dependency, word.base_relation());
            if word.relation.contains(':') {
                add(Level::Dependency, &word.relation);
            }
            add(Level::Tree, paths.get(index).and_then(Option::as_deref).unwrap_or_default());
        }
    }
}
