//! A figure laid out for print: its title and note, its picture, and the caption.

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::Figure;
use crate::plot::{Scene, Style};

/// In points, as are all lengths here.
const LARGEST_PAGE: Vec2 = vec2(480.0, 620.0);
const MARGIN: f32 = 6.0;
/// A figure that would need smaller text than this stays wider than its column.
pub const SMALLEST_TEXT: f32 = 5.0;
/// Narrower than this, the title and the caption would wrap into a tower.
const NARROWEST_TEXT: f32 = 215.0;

/// The columns are those of the ACL's style.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Width {
    /// As wide as the figure needs
    #[default]
    Natural,
    /// 7.7 cm
    OneColumn,
    /// 16 cm
    TwoColumns,
}

impl Width {
    fn points(self) -> Option<f32> {
        match self {
            Self::Natural => None,
            Self::OneColumn => Some(218.0),
            Self::TwoColumns => Some(453.0),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Paper {
    pub width: Width,
    /// Without the title and the caption, for a paper that gives its own. The files' metadata still has them.
    pub is_bare: bool,
}

impl Figure {
    /// The whole figure on white, and its size.
    pub fn page(&self, paper: Paper) -> (Scene, Vec2) {
        let style = Style::print();
        let column = paper.width.points();
        let room = vec2(column.unwrap_or(LARGEST_PAGE.x), LARGEST_PAGE.y) - Vec2::splat(2.0 * MARGIN);
        let draw = |scene: &mut Scene, corner| self.picture.draw(scene, Rect::from_min_size(corner, room));
        // An edited label may reach past the picture.
        let span_in = |style| {
            let mut scene = Scene::new(style);
            draw(&mut scene, Pos2::ZERO).union(scene.text_bounds(0).shrink(MARGIN - 1.0)).x_range()
        };
        let mut picture_style = Style { fills_width: column.is_some(), ..style };
        let mut used = span_in(picture_style);
        // What cannot be rearranged to fit a column, such as a tree, gets smaller text.
        while column.is_some() && used.span() > room.x + 0.5 && picture_style.text > SMALLEST_TEXT {
            picture_style.text = SMALLEST_TEXT.max(picture_style.text * (room.x / used.span()).min(0.97));
            used = span_in(picture_style);
        }
        let fits_column = column.is_some() && used.span() <= room.x + 0.5;
        let width = if fits_column { room.x } else { used.span().max(NARROWEST_TEXT) };

        let mut scene = Scene::new(picture_style);
        let mut top = MARGIN;
        if !paper.is_bare {
            top = scene.paragraph(pos2(MARGIN, top), width, style.label(&self.title).sized(1.2).bold());
            top = scene.paragraph(pos2(MARGIN, top + 1.0), width, style.faint(&self.note)) + style.text;
        }
        top = draw(&mut scene, pos2(MARGIN + (width - used.span()) / 2.0 - used.min, top)).bottom();
        if !paper.is_bare {
            let caption = style.faint(&self.provenance.caption()).sized(0.8);
            top = scene.paragraph(pos2(MARGIN, top + style.text), width, caption);
        }
        if let Some(warning) = scene.font_warning().filter(|_| !paper.is_bare) {
            top = scene.paragraph(pos2(MARGIN, top), width, style.label(&warning).sized(0.8));
        }
        let has_tiny_text = scene.labels().any(|(_, label)| label.size < SMALLEST_TEXT - 1.0);
        if has_tiny_text && paper.width == Width::OneColumn && self.picture.may_span_columns() {
            return self.page(Paper { width: Width::TwoColumns, ..paper });
        }
        (scene, vec2(width + 2.0 * MARGIN, top + MARGIN).ceil())
    }
}
