//! The colours and markers of a chart's series.

use std::f32::consts::TAU;

use ecolor::Color32;
use emath::{Pos2, Vec2, vec2};

use crate::plot::{Mark, Scale, Style};

/// Each has a colour and a marker of its own, so that grey print tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ink {
    Orange,
    Blue,
    Grey,
    Green,
    Purple,
    Sky,
    Yellow,
    Black,
    Brown,
}

impl Ink {
    pub fn nth(number: usize) -> Self {
        [Self::Orange, Self::Blue, Self::Green, Self::Purple, Self::Sky, Self::Yellow, Self::Black, Self::Brown]
            [number % 8]
    }

    /// Beyond the first three, most are from Okabe and Ito's palette for colour-blind readers.
    pub fn colour(self, style: &Style) -> Color32 {
        match self {
            Self::Orange => Scale::colour_at(-0.62, style),
            Self::Blue => Scale::colour_at(if style.is_dark { 0.6 } else { 0.85 }, style),
            Self::Grey => style.faint_ink,
            Self::Green => Color32::from_rgb(0, 158, 115),
            Self::Purple => Color32::from_rgb(204, 121, 167),
            Self::Sky => {
                Color32::from_rgb(86, 180, 233).lerp_to_gamma(Color32::WHITE, if style.is_dark { 0.45 } else { 0.0 })
            }
            Self::Yellow => Color32::from_rgb(226, 190, 30),
            Self::Black => style.ink,
            Self::Brown => Color32::from_rgb(190, 150, 110),
        }
    }

    /// A marker's corners, the turn from straight up to the first, and the size that makes it look as large as a circle.
    fn shape(self) -> (u8, f32, f32) {
        match self {
            Self::Orange => (0, 0.0, 1.0),
            Self::Blue => (4, 0.125, 1.27),
            Self::Grey | Self::Brown => (4, 0.0, 1.25),
            Self::Green => (3, 0.0, 1.4),
            Self::Purple => (3, 0.5, 1.4),
            Self::Sky => (3, 0.25, 1.4),
            Self::Yellow => (3, 0.75, 1.4),
            Self::Black => (5, 0.0, 1.15),
        }
    }

    /// Without its rim.
    pub(super) fn marker_radius(self, style: &Style) -> f32 {
        let (_, _, size) = self.shape();
        0.22 * style.text * size
    }

    /// With a rim of paper, since it may stand on a bar or a line.
    pub(super) fn marker(self, at: Pos2, radius: f32, style: &Style) -> [Mark; 2] {
        let (corners, turn, _) = self.shape();
        [(1.3, style.paper), (1.0, self.colour(style))].map(|(rim, colour)| {
            let corner = |corner: u8| {
                let Vec2 { x, y } = Vec2::angled(TAU * (turn + f32::from(corner) / f32::from(corners)));
                at + rim * radius * vec2(y, -x)
            };
            if corners == 0 {
                Mark::Dot(at, colour, rim * radius)
            } else {
                Mark::Polygon((0..corners).map(corner).collect(), colour)
            }
        })
    }
}
