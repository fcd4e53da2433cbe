//! The measuring, which knows of no window and no flags.

pub mod budget;
pub mod curves;
pub mod loss_bound;
pub mod passes;
pub mod roles;
pub mod split;
pub mod summary;
pub mod sweep;
