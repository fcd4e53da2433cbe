//! A figure is described once, laid out once as a [`Scene`], and painted by the window or by [`export`].

mod axis;
pub mod build;
pub mod characters;
mod chart;
mod colour_bar;
mod confusion;
mod diff;
pub mod export;
pub mod fonts;
mod grid;
mod heatmap;
pub mod importance;
mod ink;
mod latex;
mod lines;
pub mod linguistics;
mod maps;
mod measure;
mod multiples;
mod panels;
mod paper;
pub mod probes;
mod provenance;
pub mod pruning;
mod scale;
mod scene;
mod shaping;
mod sheet;
mod signs;
pub mod syntax;

use emath::{Rect, Vec2};

pub use chart::{Chart, Datum, Series, SeriesKind, Target};
pub use confusion::Confusion;
pub use diff::Diff;
pub use grid::{Grid, GridOptions};
pub use ink::Ink;
pub use maps::{Maps, MapsForm, Window};
pub use measure::Measure;
pub use panels::Panels;
pub use paper::{Paper, Width};
pub use provenance::Provenance;
pub use scale::{Scale, tick_text};
pub use scene::{Anchor, Label, Mark, Scene, Spot, Style};
pub use sheet::{Cell, Sheet, Table};
pub use syntax::Syntax;

use export::Format;

pub struct Figure {
    /// For files, without an extension.
    pub name: String,
    pub title: String,
    /// What a reader needs to interpret it.
    pub note: String,
    pub provenance: Provenance,
    pub body: Body,
}

pub enum Body {
    Grid(Grid),
    Maps(Maps),
    Diff(Diff),
    Chart(Chart),
    Panels(Panels),
    Syntax(Syntax),
    Confusion(Confusion),
    /// Has no picture.
    Table(Table),
}

impl Body {
    /// Draws from the top left of `room`, and returns the part that it used.
    pub fn draw(&self, scene: &mut Scene, room: Rect, window: &Window) -> Rect {
        match self {
            Self::Grid(grid) => grid.draw(scene, room),
            Self::Maps(maps) => maps.draw(scene, room, window),
            Self::Diff(diff) => diff.draw(scene, room),
            Self::Chart(chart) => chart.draw(scene, room),
            Self::Panels(panels) => panels.draw(scene, room),
            Self::Syntax(syntax) => syntax.draw(scene, room),
            Self::Confusion(confusion) => confusion.draw(scene, room),
            Self::Table(_) => Rect::from_min_size(room.min, Vec2::ZERO),
        }
    }
}

impl Figure {
    pub fn formats(&self) -> &'static [Format] {
        match self.body {
            Body::Maps(_) | Body::Diff(_) | Body::Syntax(_) => &[Format::Pdf, Format::Svg, Format::Png, Format::Csv],
            Body::Grid(_) | Body::Chart(_) | Body::Panels(_) | Body::Confusion(_) => &Format::ALL,
            Body::Table(_) => &Format::OF_TABLE,
        }
    }

    /// The numbers behind the picture.
    pub fn sheet(&self) -> Sheet<'_> {
        match &self.body {
            Body::Grid(grid) => grid.sheet(),
            Body::Maps(maps) => maps.sheet(),
            Body::Diff(diff) => diff.sheet(),
            Body::Confusion(confusion) => confusion.sheet(),
            Body::Syntax(syntax) => syntax.sheet(),
            Body::Chart(Chart { table, .. }) | Body::Panels(Panels { table, .. }) | Body::Table(table) => table.sheet(),
        }
        .with_constants(self.provenance.fields())
    }
}
