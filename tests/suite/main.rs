//! One test binary, since each takes long to link. Ignored tests need a download or a graphics driver.

#[cfg(feature = "bundled")]
mod alignment;
#[cfg(feature = "bundled")]
mod annotators;
mod bad_models;
#[cfg(feature = "bundled")]
mod brought;
#[cfg(feature = "bundled")]
mod budget;
#[cfg(feature = "bundled")]
mod characters;
#[cfg(feature = "bundled")]
mod commands;
mod contrastive_sets;
mod contributions;
mod corpora;
mod corpus_reuse;
mod doubts;
mod explain_tab;
mod families;
mod figures;
#[cfg(feature = "gui")]
mod first_minute;
#[cfg(feature = "gui")]
mod first_sight;
#[cfg(feature = "gui")]
mod grid_states;
mod hub;
#[cfg(feature = "bundled")]
mod importance;
#[cfg(feature = "bundled")]
mod language_models_analyses;
mod language_models_families;
mod language_models_passes;
mod language_models_prompts;
mod language_models_views;
mod language_models_weights;
mod languages;
mod layers;
#[cfg(feature = "gui")]
mod lengths;
#[cfg(feature = "bundled")]
mod lenses;
#[cfg(feature = "bundled")]
mod linguistics;
mod margins;
mod marks;
#[cfg(feature = "bundled")]
mod mean_sweeps;
#[cfg(feature = "bundled")]
mod means;
mod oracle;
#[cfg(feature = "bundled")]
mod output;
#[cfg(feature = "bundled")]
mod pairs;
#[cfg(feature = "gui")]
mod pairs_tab;
mod parity;
#[cfg(all(feature = "bundled", feature = "gui"))]
mod print;
#[cfg(feature = "bundled")]
mod probes;
mod pruned;
#[cfg(feature = "gui")]
mod readable_maps;
#[cfg(feature = "bundled")]
mod reproduce;
mod saved;
#[cfg(feature = "bundled")]
mod scores;
mod scripts;
mod stress;
mod support;
#[cfg(feature = "bundled")]
mod suspects;
#[cfg(feature = "bundled")]
mod top;
#[cfg(feature = "bundled")]
mod training;
#[cfg(feature = "bundled")]
mod two_models;
mod unsaved;
mod why;
#[cfg(feature = "gui")]
mod window;
#[cfg(feature = "gui")]
mod window_edits;
mod workspace;
