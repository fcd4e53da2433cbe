//! Text without a model: reading corpora and contrastive sets, scoring translations, and annotating sentences.

pub mod annotate;
pub mod contrastive;
pub mod corpus;
pub mod metrics;
