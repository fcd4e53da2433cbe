//! A figure is a picture with a title, a note, and a record of what it was made from.

mod format;
mod paper;
mod provenance;
mod wording;

use std::any::Any;

use emath::{Rect, Vec2};

pub use format::Format;
pub use paper::{Paper, SMALLEST_TEXT, Width};
pub use provenance::{Field, Provenance};
pub use wording::{TextRole, Wording};

use super::{Scene, Sheet, Table};

pub struct Figure {
    /// For files, without an extension.
    pub name: String,
    pub title: String,
    /// What a reader needs to interpret it.
    pub note: String,
    pub provenance: Provenance,
    pub picture: Box<dyn Picture>,
}

/// Anything that implements this can be shown in the window and saved in its formats.
pub trait Picture: Any + Send + Sync {
    /// Draws from the top left of `room`, and returns the part that it used.
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect;

    /// The numbers behind the picture.
    fn sheet(&self) -> Sheet<'_>;

    fn formats(&self) -> &'static [Format] {
        &Format::ALL
    }

    /// Whether it takes two columns of a paper where its text would be tiny in one.
    fn may_span_columns(&self) -> bool {
        false
    }
}

impl Figure {
    pub fn new(name: &str, title: &str, note: &str, provenance: Provenance, picture: impl Picture) -> Self {
        let [name, title, note] = [name, title, note].map(str::to_owned);
        Self { name, title, note, provenance, picture: Box::new(picture) }
    }

    /// Its picture, if that is a `P`.
    pub fn picture<P: Picture>(&self) -> Option<&P> {
        (&*self.picture as &dyn Any).downcast_ref()
    }

    pub fn into_picture<P: Picture>(self) -> Option<Box<P>> {
        (self.picture as Box<dyn Any>).downcast().ok()
    }

    pub fn formats(&self) -> &'static [Format] {
        self.picture.formats()
    }

    /// The picture's numbers, with the provenance beside them.
    pub fn sheet(&self) -> Sheet<'_> {
        self.picture.sheet().with_constants(self.provenance.table_fields())
    }
}

/// A table is only numbers, and draws nothing.
impl Picture for Table {
    fn draw(&self, _: &mut Scene, room: Rect) -> Rect {
        Rect::from_min_size(room.min, Vec2::ZERO)
    }

    fn sheet(&self) -> Sheet<'_> {
        self.as_sheet()
    }

    fn formats(&self) -> &'static [Format] {
        &Format::OF_TABLE
    }
}
