//! Text without a model: reading corpora, contrastive sets and word links, scoring translations, and annotating sentences.

pub mod annotate;
pub mod contrastive;
pub mod corpus;
pub mod links;
pub mod metrics;
