//! The pictures of heads that several features share, and the provenance of any figure of a model.

mod grid;
mod maps;
mod measure;
mod numbering;
pub mod provenance;
mod side_by_side;
mod signs;

pub use grid::{Grid, GridOptions, GridSpot, Live, Meanings};
pub use maps::{
    MapSpot, Maps, MapsForm, PicturedModel, Thumbnails, Viewport, revealing_scale, separator_sign, write_tensors,
};
pub use measure::Measure;
pub use side_by_side::{GridPanel, PanelSpot, SideBySide};

use crate::engine::heads::{HeadId, HeadMask};
use crate::plot::Destination;

impl Destination for HeadId {
    const HINT: &str = "Click to see the sentences";
}

impl Destination for HeadMask {
    const HINT: &str = "Click to apply this mask";
}
