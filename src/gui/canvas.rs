//! Paints a figure's scene, which is laid out again only when something that decides it changes.

use std::f32::consts::FRAC_PI_2;

use egui::epaint::TextShape;
use egui::{
    Color32, ColorImage, Context, Painter, Pos2, Rect, Shape, Stroke, TextureHandle, TextureOptions, Ui, Vec2, pos2,
    vec2,
};

use super::theme::{figure_style, font};
use crate::figure::{Label, Mark, Scene, Spot};

pub struct Canvas<K>(Option<(K, Rect, Drawn)>);

impl<K> Default for Canvas<K> {
    fn default() -> Self {
        Self(None)
    }
}

pub struct Drawn {
    scene: Scene,
    /// One for each block of cells.
    textures: Vec<TextureHandle>,
    /// Centres the picture in its room.
    shift: Vec2,
}

impl<K: PartialEq> Canvas<K> {
    /// `draw` returns the part of the room that it used.
    pub fn show(&mut self, ui: &Ui, room: Rect, key: K, draw: impl FnOnce(&K, &mut Scene, Rect) -> Rect) -> &Drawn {
        let style = figure_style(ui);
        self.0.take_if(|(old, old_room, drawn)| *old != key || *old_room != room || drawn.scene.style != style);
        let (_, _, drawn) = self.0.get_or_insert_with(|| {
            let mut scene = Scene::new(style);
            let used = draw(&key, &mut scene, room);
            let shift = vec2(((room.width() - used.width()) / 2.0).max(0.0).round(), 0.0);
            let textures = scene.marks.iter().filter_map(|mark| texture(ui.ctx(), mark)).collect();
            (key, room, Drawn { scene, textures, shift })
        });
        drawn.paint(&ui.painter_at(room.expand(2.0)));
        drawn
    }
}

impl Drawn {
    pub fn spots(&self) -> impl Iterator<Item = (Rect, Spot)> {
        self.scene.spots.iter().map(|&(rect, spot)| (rect.translate(self.shift), spot))
    }

    pub fn place_of(&self, wanted: Spot) -> Option<Rect> {
        self.spots().find(|spot| spot.1 == wanted).map(|spot| spot.0)
    }

    fn paint(&self, painter: &Painter) {
        let mut textures = self.textures.iter();
        let shapes = self.scene.marks.iter().map(|mark| {
            let mut shape = match mark {
                Mark::Text(at, label) => text(painter, *at, label),
                Mark::Cells(rect, ..) => textures.next().map_or(Shape::Noop, |texture| {
                    Shape::image(texture.id(), *rect, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE)
                }),
                _ => plain_shape(mark),
            };
            shape.translate(self.shift);
            shape
        });
        painter.extend(shapes.collect::<Vec<_>>());
    }
}

/// Text and cells need a painter, and give nothing here.
pub fn plain_shape(mark: &Mark) -> Shape {
    match mark {
        Mark::Fill(rect, colour) => Shape::rect_filled(*rect, 2.0, *colour),
        Mark::Line(points, colour, width) => Shape::line(points.clone(), Stroke::new(*width, *colour)),
        Mark::Polygon(points, colour) => Shape::convex_polygon(points.clone(), *colour, Stroke::NONE),
        Mark::Dot(centre, colour, radius) => Shape::circle_filled(*centre, *radius, *colour),
        Mark::Text(..) | Mark::Cells(..) => Shape::Noop,
    }
}

fn texture(context: &Context, mark: &Mark) -> Option<TextureHandle> {
    let Mark::Cells(_, colours, columns) = mark else { return None };
    let image = ColorImage::new([*columns, colours.len() / columns], colours.clone());
    Some(context.load_texture("cells", image, TextureOptions::NEAREST))
}

fn text(painter: &Painter, at: Pos2, label: &Label) -> Shape {
    // Every size takes its own room in the font atlas.
    let size = ((2.0 * label.size).floor() / 2.0).max(1.0);
    let galley = painter.layout_no_wrap(label.text.clone(), font(size, label.is_bold), label.colour);
    let inside = galley.size() * vec2(label.anchor.share(), 0.5);
    let (corner, angle) =
        if label.reads_upward { (at + vec2(-inside.y, inside.x), -FRAC_PI_2) } else { (at - inside, 0.0) };
    TextShape::new(corner, galley, label.colour).with_angle(angle).into()
}
