//! Words, tags, dependencies and trees: from the built-in annotator, from files, or from a CoreNLP server.

mod annotator;
mod builtin;
mod category;
mod conllu;
mod corenlp;
pub mod glossary;
mod imported;
pub mod quality;
mod sentence;
mod tree;
mod treebank;

pub use annotator::{Annotator, AnnotatorChoice};
pub use builtin::{BuiltIn, CARD_FILE, WEIGHTS_FILE};
pub use category::{Category, Level, TagSet};
pub use conllu::read_conllu;
pub use sentence::{Sentence, Word, folded};
pub use tree::{Phrase, ROOT, Tree, read_trees};
pub use treebank::Treebank;
