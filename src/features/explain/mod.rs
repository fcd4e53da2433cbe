//! Which heads are behind a translation, or behind one word of it.

pub mod figures;
pub mod why;
