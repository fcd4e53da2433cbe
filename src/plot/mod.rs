//! Shapes, scales, text and export, with no knowledge of what a figure is about.
//!
//! A [`Picture`] lays itself out as a [`Scene`] of plain marks, which the window or [`export`] paints.

mod chart;
mod colour;
mod confusion;
pub mod export;
mod figure;
mod scene;
mod table;
mod text;

pub use chart::{Chart, Datum, Destination, Ink, Panels, Series, SeriesKind, Target, draw_legend, outliers};
pub use colour::{Scale, bar as colour_bar, upright_bar};
pub use confusion::{Confusion, ConfusionCells};
pub use figure::{Field, Figure, Format, Paper, Picture, Provenance, SMALLEST_TEXT, TextRole, Width, Wording};
pub use scene::{Anchor, Label, Mark, Scene, Style, cell_at};
pub use table::{Cell, Sheet, Table};
pub use text::fonts;
