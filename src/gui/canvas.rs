//! Paints a figure's scene, which is laid out again only when something that decides it changes.

use std::any::Any;
use std::f32::consts::FRAC_PI_2;
use std::sync::Arc;

use egui::epaint::TextShape;
use egui::{
    Color32, ColorImage, Context, Painter, Pos2, Rect, Response, Role, ScrollArea, Sense, Shape, Stroke, TextureHandle,
    Ui, Vec2, WidgetInfo, vec2,
};

use super::explaining;
use super::theme::{figure_style, font};
use crate::common::by_address::ByAddress;
use crate::plot::{Figure, Label, Mark, Scene};

/// The latest drawing, with the key and the room that it was made for.
pub struct Canvas<K>(Option<(K, Rect, Drawn)>);

impl<K> Default for Canvas<K> {
    fn default() -> Self {
        Self(None)
    }
}

pub struct Drawn {
    scene: Scene,
    textures: Vec<TextureHandle>,
    height: f32,
    /// Centres the picture in its room.
    shift: Vec2,
}

impl<K: PartialEq> Canvas<K> {
    /// `draw` returns the part of the room that it used.
    pub fn show(&mut self, ui: &Ui, room: Rect, key: K, draw: impl FnOnce(&K, &mut Scene, Rect) -> Rect) -> &Drawn {
        let drawn = self.lay_out(ui, room, key, draw);
        paint(&ui.painter_at(room.expand(2.0)), &drawn.scene, &drawn.textures, drawn.shift);
        explaining::scene(ui, &drawn.scene, drawn.shift);
        drawn
    }

    fn lay_out(&mut self, ui: &Ui, room: Rect, key: K, draw: impl FnOnce(&K, &mut Scene, Rect) -> Rect) -> &mut Drawn {
        let style = figure_style(ui);
        self.0.take_if(|(old, old_room, drawn)| *old != key || *old_room != room || drawn.scene.style != style);
        let (_, _, drawn) = self.0.get_or_insert_with(|| {
            let mut scene = Scene::new(style);
            let used = draw(&key, &mut scene, room);
            let shift = vec2(((room.width() - used.width()) / 2.0).max(0.0).round(), 0.0);
            let textures = scene.marks.iter().filter_map(|mark| texture(ui.ctx(), mark)).collect();
            (key, room, Drawn { scene, textures, height: used.height(), shift })
        });
        drawn
    }
}

/// A figure that grows downwards past its room. It is laid out at the origin, so that scrolling only moves it.
#[derive(Default)]
pub struct ScrollingFigure(Canvas<ByAddress<Figure>>);

impl ScrollingFigure {
    /// `point` may draw over it, and answer the pointer.
    pub fn show<R>(&mut self, ui: &mut Ui, figure: &Arc<Figure>, point: impl FnOnce(&Ui, &Drawn, Response) -> R) -> R {
        // The scroll bar floats over the right edge.
        let size = ui.available_size() - vec2(ui.spacing().scroll.bar_width, 0.0);
        let room = Rect::from_min_size(Pos2::ZERO, size);
        let draw = |figure: &ByAddress<Figure>, scene: &mut Scene, room| figure.picture.draw(scene, room);
        let drawn = self.0.lay_out(ui, room, ByAddress::of(figure), draw);
        let contents = |ui: &mut Ui| {
            let (place, response) = ui.allocate_exact_size(vec2(size.x, drawn.height), Sense::HOVER);
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
            drawn.shift = place.min.to_vec2().round();
            paint(ui.painter(), &drawn.scene, &drawn.textures, drawn.shift);
            explaining::scene(ui, &drawn.scene, drawn.shift);
            point(ui, drawn, response)
        };
        ScrollArea::vertical().id_salt(&figure.name).auto_shrink(false).show(ui, contents).inner
    }
}

impl Drawn {
    pub fn spots<S: Any + Copy>(&self) -> impl Iterator<Item = (Rect, S)> {
        self.scene.spots().map(|(rect, spot)| (rect.translate(self.shift), spot))
    }

    pub fn place_of<S: Any + Copy + PartialEq>(&self, wanted: S) -> Option<Rect> {
        self.spots::<S>().find_map(|(rect, spot)| (spot == wanted).then_some(rect))
    }
}

/// `textures` has one for each block of cells.
pub fn paint(painter: &Painter, scene: &Scene, textures: &[TextureHandle], shift: Vec2) {
    let mut textures = textures.iter();
    let shapes = scene.marks.iter().map(|mark| {
        let mut shape = match mark {
            Mark::Fill(rect, colour) => Shape::rect_filled(*rect, 2.0, *colour),
            Mark::Line(points, colour, width) => Shape::line(points.clone(), Stroke::new(*width, *colour)),
            Mark::Polygon(points, colour) => Shape::convex_polygon(points.clone(), *colour, Stroke::NONE),
            // Only a chart has bands, and in the window egui_plot draws those.
            Mark::Band(..) => Shape::Noop,
            Mark::Dot(centre, colour, radius) => Shape::circle_filled(*centre, *radius, *colour),
            Mark::Text(at, label) => text(painter, *at, label),
            Mark::Cells(rect, ..) => textures.next().map_or(Shape::Noop, |texture| {
                Shape::image(texture.id(), *rect, Rect::from_x_y_ranges(0.0..=1.0, 0.0..=1.0), Color32::WHITE)
            }),
        };
        shape.translate(shift);
        shape
    });
    // Laying out text takes the lock that `extend` holds.
    painter.extend(shapes.collect::<Vec<_>>());
}

fn texture(context: &Context, mark: &Mark) -> Option<TextureHandle> {
    let Mark::Cells(_, colours, columns) = mark else { return None };
    let image = ColorImage::new([*columns, colours.len() / columns], colours.clone());
    Some(context.load_texture("cells", image, egui::TextureOptions::NEAREST))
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
