//! Turns text into tokens and back, keeping each token's place in the text.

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

pub use learning::{Unit, learn_vocabulary};
pub use tokenized::{Role, Token, Tokenized, Word};
pub use tokenizer::{Framing, Tokenizer};

pub type TokenId = u32;

/// What SentencePiece writes for a space.
pub const SEPARATOR: char = '▁';
