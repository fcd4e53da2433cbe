//! From characters to glyphs, in any script.

pub mod fonts;
pub mod shaping;
pub mod wrapping;
