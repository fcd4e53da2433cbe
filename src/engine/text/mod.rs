//! Turns text into tokens and back, keeping each token's place in the text.
//!
//! A [`Tokenizer`] has a side for each language: its splitter cuts text into pieces, and its vocabulary numbers them.

mod causal;
mod families;
mod learning;
mod moses;
mod normalizer;
mod pipeline;
mod sentencepiece;
mod settings;
mod side;
mod splitter;
mod tags;
mod tokenized;
mod tokenizer;
mod vocabulary;

pub use causal::Causal;
pub use learning::{Unit, learn_vocabulary};
pub use tokenized::{Role, Token, Tokenized, Word, piece_label};
pub use tokenizer::{Framing, Tokenizer};

pub type TokenId = u32;

/// Each piece of a text, with the bytes that it stands for.
type Pieces = Vec<(String, std::ops::Range<usize>)>;

/// What SentencePiece writes for a space.
pub const SEPARATOR: char = '▁';
/// How a language model's pieces show a newline.
const NEWLINE: &str = "\\n";
