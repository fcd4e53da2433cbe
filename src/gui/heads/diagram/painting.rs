//! Paints a plan. Its heads have the grid's colours, and what a head looks at is green, as attention is everywhere.

use egui::emath::GuiRounding;
use egui::{Align2, Color32, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Ui, vec2};

use super::plan::Plan;
use super::{Focus, Part, words};
use crate::analysis::figures::Grid;
use crate::app::State;
use crate::engine::heads::{HeadKind, LayerId};
use crate::gui::theme::{Palette, figure_style, font};
use crate::plot::{Scale, Style};

const NAME_SIZE: f32 = 10.5;
const TEXT_SIZE: f32 = 11.5;
/// Heads that are lower than this are not told apart.
const LOWEST_HEAD: f32 = 2.0;
/// More characters than these never fit a box.
const MOST_CHARACTERS: usize = 60;

struct Brush<'a> {
    painter: &'a Painter,
    plan: &'a Plan,
    palette: Palette,
    style: Style,
}

pub fn paint(ui: &Ui, plan: &Plan, state: &State, grid: &Grid, focus: Option<Focus>) {
    let brush = Brush { painter: ui.painter(), plan, palette: Palette::of(ui), style: figure_style(ui) };
    // The layer that reads, and the place in it that the arrow starts from.
    let reader = match focus {
        Some(Focus::Head(head)) => Some(head.layer).zip(plan.place_of_head(head)),
        Some(Focus::Part(Part::Layer(layer))) => Some(layer).zip(plan.place_of(Part::Layer(layer))),
        _ => None,
    };
    let read = reader.map_or(&[][..], |(layer, _)| plan.read_by(layer.kind));

    let [so_far, next_word] = words::step(state).unwrap_or_default();
    for &(part, rect) in &plan.boxes {
        brush.frame(part, rect, read.contains(&part));
        match part {
            Part::Source => brush.text_in(rect, &state.sentence.source, false),
            Part::SoFar => brush.text_in(rect, so_far, true),
            Part::NextWord => brush.text_in(rect, next_word, false),
            Part::Encoded => brush.numbers_in(rect),
            _ => {}
        }
    }
    brush.wiring();
    for &(layer, rect) in &plan.layers {
        brush.layer(grid, layer, rect);
    }

    if let Some((_, from)) = reader {
        for to in read.iter().filter_map(|&part| plan.place_of(part)) {
            brush.arrow(plan.route(from, to), Stroke::new(2.0, brush.attention()));
        }
        brush.ring(from.expand(1.5), 2.5);
    } else if let Some(Focus::Part(part)) = focus
        && let Some(rect) = plan.place_of(part)
    {
        brush.ring(rect, 6.0);
    }
}

impl Brush<'_> {
    fn attention(&self) -> Color32 {
        Scale::amount_at(if self.style.is_dark { 0.75 } else { 0.7 }, &self.style)
    }

    fn frame(&self, part: Part, rect: Rect, is_read: bool) {
        let Palette { card, control, desk, faint_ink, ink, rule, .. } = self.palette;
        let is_stack = matches!(part, Part::Encoder | Part::Decoder);
        let (fill, edge) = match (is_read, is_stack) {
            (true, _) => (card.lerp_to_gamma(self.attention(), 0.14), Stroke::new(1.5, self.attention())),
            // The palest heads must stand out from it.
            (_, true) => {
                (if self.style.is_dark { desk } else { control.lerp_to_gamma(rule, 0.5) }, Stroke::new(1.0, rule))
            }
            _ => (card, Stroke::new(1.0, rule.lerp_to_gamma(faint_ink, 0.25))),
        };
        self.painter.rect(rect, 6.0, fill, edge, StrokeKind::Inside);
        let (at, colour) = if is_stack {
            (self.plan.name_place(part, rect), ink)
        } else {
            (rect.center_top() + vec2(0.0, 9.5), faint_ink)
        };
        self.painter.text(
            at,
            Align2::CENTER_CENTER,
            words::name(part, self.plan.layout),
            font(NAME_SIZE, is_stack),
            colour,
        );
    }

    /// As much of the text's start as fits, or of its end.
    fn text_in(&self, rect: Rect, text: &str, keeps_end: bool) {
        let characters = Vec::from_iter(text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }));
        let count = characters.len();
        let laid_out = |kept: usize| {
            let text = match (kept == count, keeps_end) {
                (true, _) => String::from_iter(&characters),
                (false, true) => {
                    // From one character earlier, in case a word begins right at the cut.
                    let end = String::from_iter(&characters[count - kept - 1..]);
                    let whole_words = end.split_once(' ').map(|(_, words)| words.to_owned());
                    format!("…{}", whole_words.unwrap_or_else(|| end.chars().skip(1).collect()))
                }
                (false, false) => format!("{}…", String::from_iter(&characters[..kept]).trim_end()),
            };
            self.painter.layout_no_wrap(text, font(TEXT_SIZE, false), self.palette.ink)
        };
        let lengths = Vec::from_iter(1..=count.min(MOST_CHARACTERS));
        let galley = laid_out(lengths.partition_point(|&kept| laid_out(kept).size().x <= rect.width() - 6.0));
        let corner = rect.center_bottom() - vec2(0.0, 11.0) - galley.size() / 2.0;
        self.painter.galley(corner, galley, self.palette.ink);
    }

    /// A few columns of dots, which stand for a list of numbers for each word.
    fn numbers_in(&self, rect: Rect) {
        let middle = rect.center_bottom() - vec2(0.0, 10.5);
        for column in -2..=2 {
            for row in -1..=1 {
                let at = middle + vec2(8.0 * column as f32, 3.6 * row as f32);
                self.painter.circle_filled(at, 1.2, self.palette.faint_ink);
            }
        }
    }

    /// The way from box to box, and from the encoded source to every layer of cross heads.
    fn wiring(&self) {
        let Palette { card, faint_ink, .. } = self.palette;
        for ends in self.plan.flow() {
            self.arrow(ends.to_vec(), Stroke::new(1.2, faint_ink));
        }
        let Some(encoded) = self.plan.place_of(Part::Encoded) else { return };
        for &(_, rect) in self.plan.layers.iter().filter(|(layer, _)| layer.kind == HeadKind::Cross) {
            let wire = Stroke::new(1.0, faint_ink.lerp_to_gamma(card, 0.4));
            self.painter.add(Shape::line(rounded(&self.plan.route(rect, encoded)), wire));
        }
    }

    fn layer(&self, grid: &Grid, layer: LayerId, rect: Rect) {
        let pixels_per_point = self.style.pixel.recip();
        let rect = rect.round_to_pixels(pixels_per_point);
        let ground = self.palette.rule.lerp_to_gamma(self.palette.faint_ink, 0.2);
        self.painter.rect_filled(rect, 1.5, ground);
        if self.plan.head_in(rect, layer.head(0)).height() < LOWEST_HEAD {
            return;
        }
        for head in self.plan.layout.heads_of(layer) {
            let place = self.plan.head_in(rect, head).round_to_pixels(pixels_per_point);
            // The ground shows between the heads, if they can spare a line.
            let gap = if place.height() >= 3.0 { self.style.pixel } else { 0.0 };
            let rim = if rect.width() >= 6.0 { self.style.pixel } else { 0.0 };
            let inside = place.shrink2(vec2(rim, 0.0)).with_min_y(place.top() + gap);
            let inside = inside.with_max_y(place.bottom().min(rect.bottom() - gap));
            self.painter.rect_filled(inside, 0.0, grid.colour_of(head, &self.style));
        }
    }

    fn ring(&self, rect: Rect, radius: f32) {
        self.painter.rect_stroke(rect, radius, Stroke::new(1.5, self.palette.ink), StrokeKind::Middle);
    }

    fn arrow(&self, mut points: Vec<Pos2>, stroke: Stroke) {
        let [.., before, ref mut end] = points[..] else { return };
        let tip = *end;
        let along = (tip - before).normalized() * (2.5 + 1.5 * stroke.width);
        *end = tip - along;
        let across = 0.65 * along.rot90();
        let head = vec![tip, *end + across, *end - across];
        self.painter.add(Shape::line(rounded(&points), stroke));
        self.painter.add(Shape::convex_polygon(head, stroke.color, Stroke::NONE));
    }
}

/// The same line, with a small curve in place of each corner.
fn rounded(points: &[Pos2]) -> Vec<Pos2> {
    const RADIUS: f32 = 5.0;
    let mut line = Vec::from_iter(points.first().copied());
    for three in points.windows(3) {
        let corner = three[1];
        let toward = |other: Pos2| corner + (other - corner).normalized() * RADIUS.min(corner.distance(other) / 2.0);
        let (from, to) = (toward(three[0]), toward(three[2]));
        line.extend(
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| from.lerp(corner, share).lerp(corner.lerp(to, share), share)),
        );
    }
    line.extend(points.last());
    line.dedup();
    line
}
