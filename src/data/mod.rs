//! Text without a model: reading corpora, scoring translations, and annotating sentences.

pub mod annotate;
pub mod corpus;
pub mod metrics;
