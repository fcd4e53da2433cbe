//! Where the diagram's parts stand.
//!
//! The encoder and the decoder each lie between what they take and what they give. Between the two runs a free lane,
//! which every arrow from a head to what it reads follows.

use egui::{Pos2, Rect, pos2, vec2};

use super::Part;
use crate::engine::heads::{HeadId, HeadKind, HeadLayout, LayerId};

const STACK_HEIGHT: f32 = 50.0;
/// The strip of a stack that has its name.
const NAME_HEIGHT: f32 = 15.0;
const TEXT_BOX_HEIGHT: f32 = 34.0;
const LANE_WIDTH: f32 = 14.0;
const ARROW_LENGTH: f32 = 10.0;
const PADDING: f32 = 3.0;
const WIDEST_LAYER: f32 = 16.0;

pub struct Plan {
    pub layout: HeadLayout,
    /// In the order in which the sentence passes them.
    pub boxes: Vec<(Part, Rect)>,
    pub layers: Vec<(LayerId, Rect)>,
    lane: Lane,
}

#[derive(Clone, Copy)]
enum Lane {
    /// At this height.
    Across(f32),
    /// At this distance from the left.
    Down(f32),
}

impl Plan {
    pub fn height(layout: HeadLayout) -> f32 {
        match layout.is_cross_only {
            true => 3.0 * TEXT_BOX_HEIGHT + 2.0 * ARROW_LENGTH,
            false if layout.is_decoder_only() => TEXT_BOX_HEIGHT + LANE_WIDTH + STACK_HEIGHT,
            false => 2.0 * STACK_HEIGHT + LANE_WIDTH,
        }
    }

    pub fn new(layout: HeadLayout, corner: Pos2, width: f32) -> Self {
        let room = Rect::from_min_size(corner, vec2(width, Self::height(layout)));
        if layout.is_cross_only { Self::in_columns(layout, room) } else { Self::in_rows(layout, room) }
    }

    fn in_rows(layout: HeadLayout, room: Rect) -> Self {
        let lower = room.with_min_y(room.bottom() - STACK_HEIGHT);
        let [so_far, decoder, next_word] = row_of_three(lower);
        let (mut boxes, mut layers) = (Vec::new(), Vec::new());
        if layout.is_decoder_only() {
            boxes.push((Part::Source, room.with_max_x(decoder.right()).with_max_y(room.top() + TEXT_BOX_HEIGHT)));
        } else {
            let [source, encoder, encoded] = row_of_three(room.with_max_y(room.top() + STACK_HEIGHT));
            boxes.extend([(Part::Source, source), (Part::Encoder, encoder), (Part::Encoded, encoded)]);
            let inside = encoder.shrink(PADDING).with_min_y(encoder.top() + NAME_HEIGHT);
            layers.extend(stacked(inside, layout.encoder_layers, &[HeadKind::Encoder]));
        }
        boxes.extend([(Part::SoFar, so_far), (Part::Decoder, decoder), (Part::NextWord, next_word)]);
        let kinds = Vec::from_iter(layout.kinds().filter(|&kind| kind != HeadKind::Encoder));
        let inside = decoder.shrink(PADDING).with_max_y(decoder.bottom() - NAME_HEIGHT);
        layers.extend(stacked(inside, layout.decoder_layers, &kinds));
        Self { layout, boxes, layers, lane: Lane::Across(lower.top() - LANE_WIDTH / 2.0) }
    }

    /// For a narrow panel. An LSTM has no layers of heads to spread out.
    fn in_columns(layout: HeadLayout, room: Rect) -> Self {
        let size = vec2((room.width() - LANE_WIDTH) / 2.0, TEXT_BOX_HEIGHT);
        let place = |number: usize| {
            let step = vec2((number / 3) as f32, (number % 3) as f32);
            Rect::from_min_size(room.min + step * (size + vec2(LANE_WIDTH, ARROW_LENGTH)), size)
        };
        let parts = [Part::Source, Part::Encoder, Part::Encoded, Part::SoFar, Part::Decoder, Part::NextWord];
        let boxes = parts.into_iter().enumerate().map(|(number, part)| (part, place(number))).collect();
        let head = Rect::from_center_size(place(4).center_bottom() - vec2(0.0, 10.0), vec2(WIDEST_LAYER, 10.0));
        Self { layout, boxes, layers: vec![(layout.first_pinned().layer, head)], lane: Lane::Down(room.center().x) }
    }

    pub fn place_of(&self, wanted: Part) -> Option<Rect> {
        let layers = self.layers.iter().map(|&(layer, rect)| (Part::Layer(layer), rect));
        self.boxes.iter().copied().chain(layers).find_map(|(part, rect)| (part == wanted).then_some(rect))
    }

    /// The layers come last, and reach over the gaps between them.
    pub fn places_to_point_at(&self) -> impl Iterator<Item = (Part, Rect)> {
        let layers = self.layers.iter().map(|&(layer, rect)| (Part::Layer(layer), rect.expand2(vec2(1.0, 0.0))));
        self.boxes.iter().copied().chain(layers)
    }

    pub fn place_of_head(&self, head: HeadId) -> Option<Rect> {
        Some(self.head_in(self.place_of(Part::Layer(head.layer))?, head))
    }

    /// The heads of a layer lie under each other.
    pub fn head_in(&self, layer: Rect, head: HeadId) -> Rect {
        let height = layer.height() / self.layout.head_count(head.layer.kind) as f32;
        Rect::from_min_size(layer.min + vec2(0.0, head.index as f32 * height), vec2(layer.width(), height))
    }

    /// Where a stack's name stands: on the side that faces away from the lane.
    pub fn name_place(&self, part: Part, rect: Rect) -> Pos2 {
        match (self.lane, part) {
            (Lane::Across(_), Part::Decoder) => rect.center_bottom() - vec2(0.0, NAME_HEIGHT / 2.0),
            (Lane::Down(_), Part::Encoder) => rect.center(),
            (Lane::Down(_), _) => rect.center_top() + vec2(0.0, 10.0),
            (Lane::Across(_), _) => rect.center_top() + vec2(0.0, NAME_HEIGHT / 2.0),
        }
    }

    /// The arrows from each box to the next.
    pub fn flow(&self) -> impl Iterator<Item = [Pos2; 2]> {
        self.boxes.windows(2).filter_map(|pair| {
            let [(part, from), (next, to)] = [pair[0], pair[1]];
            match self.lane {
                _ if part == Part::Encoded => None,
                // A language model's words so far continue its prompt.
                _ if next == Part::SoFar => Some([from.bottom(), to.top()].map(|y| pos2(to.left() + 12.0, y))),
                Lane::Across(_) => Some([from.right_center(), to.left_center()]),
                Lane::Down(_) => Some([from.center_bottom(), to.center_top()]),
            }
        })
    }

    /// What a head of this kind looks at.
    pub fn read_by(&self, kind: HeadKind) -> &'static [Part] {
        match kind {
            HeadKind::Encoder => &[Part::Source],
            HeadKind::Decoder if self.layout.is_decoder_only() => &[Part::Source, Part::SoFar],
            HeadKind::Decoder => &[Part::SoFar],
            HeadKind::Cross => &[Part::Encoded],
        }
    }

    /// From the edge of `from`, along the lane, to the edge of the box `to`.
    pub fn route(&self, from: Rect, to: Rect) -> Vec<Pos2> {
        let mut points = match self.lane {
            Lane::Across(y) => {
                let start = pos2(from.center().x, from.y_range().clamp(y));
                let x = if to.x_range().contains(start.x) { start.x } else { to.center().x };
                vec![start, pos2(start.x, y), pos2(x, y), pos2(x, to.y_range().clamp(y))]
            }
            Lane::Down(x) => {
                let (start, end) = (from.left_center(), to.right_center());
                vec![start, pos2(x, start.y), pos2(x, end.y), end]
            }
        };
        points.dedup();
        points
    }
}

/// A stack between what it takes and what it gives.
fn row_of_three(row: Rect) -> [Rect; 3] {
    let text_width = (0.2 * row.width()).clamp(60.0, 96.0).round();
    let texts = row.shrink2(vec2(0.0, (row.height() - TEXT_BOX_HEIGHT) / 2.0));
    [
        texts.with_max_x(row.left() + text_width),
        row.shrink2(vec2(text_width + ARROW_LENGTH, 0.0)),
        texts.with_min_x(row.right() - text_width),
    ]
}

/// `count` layers from left to right, each with one row of the grid for each of the `kinds`.
fn stacked(room: Rect, count: usize, kinds: &[HeadKind]) -> Vec<(LayerId, Rect)> {
    let pitch = room.width() / count as f32;
    let width = (0.76 * pitch / kinds.len() as f32).min(WIDEST_LAYER);
    let mut layers = Vec::new();
    for index in 0..count {
        let left = room.left() + (index as f32 + 0.5) * pitch - width * kinds.len() as f32 / 2.0;
        for (place, &kind) in kinds.iter().enumerate() {
            let slot = Rect::from_min_size(pos2(left + place as f32 * width, room.top()), vec2(width, room.height()));
            let gap = if kinds.len() > 1 { 0.06 * width } else { 0.0 };
            layers.push((LayerId { kind, index }, slot.shrink2(vec2(gap, 0.0))));
        }
    }
    layers
}
