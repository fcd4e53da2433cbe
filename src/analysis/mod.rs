//! What is measured from a model's translations.

pub mod alignment;
pub mod attention;
pub mod basis;
pub mod batch;
pub mod beside;
pub mod command_line;
pub mod contributions;
pub mod diff;
pub mod doubts;
pub mod effects;
pub mod experiment;
pub mod figures;
pub mod mask_plan;
pub mod matrix;
pub mod means;
pub mod recordable;
pub mod result_files;
pub mod run_context;
pub mod scope;
pub mod source_part;
pub mod store;
pub mod suspicion;
pub mod trace;
