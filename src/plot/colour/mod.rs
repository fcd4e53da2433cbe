//! From numbers to colours. Orange and blue are for a change, worse or better, and green is for an amount.
//!
//! No picture has to be read by telling green from either, so all are safe for colour-blind readers.

pub mod bar;
pub mod upright_bar;

use ecolor::Color32;

use super::Style;
use crate::common::wording::decimal;

type Ramp = [[u8; 3]; 5];

// Each ramp starts near the paper's colour and moves steadily away from it in lightness.
const BLUE_ON_LIGHT: Ramp = [[246, 247, 249], [190, 215, 238], [107, 165, 214], [41, 106, 176], [12, 48, 108]];
const ORANGE_ON_LIGHT: Ramp = [[246, 247, 249], [253, 214, 172], [246, 153, 82], [208, 86, 24], [127, 39, 8]];
const GREEN_ON_LIGHT: Ramp = [[246, 247, 249], [184, 228, 212], [88, 184, 158], [20, 126, 112], [4, 64, 62]];
const GREEN_ON_DARK: Ramp = [[40, 44, 53], [26, 86, 82], [24, 136, 118], [88, 198, 160], [208, 248, 222]];
const BLUE_ON_DARK: Ramp = [[40, 44, 53], [37, 72, 116], [48, 116, 183], [104, 173, 232], [205, 233, 255]];
const ORANGE_ON_DARK: Ramp = [[40, 44, 53], [110, 62, 38], [184, 95, 35], [240, 148, 66], [255, 219, 170]];

/// Runs from `-limit` or from 0, to `limit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub limit: f64,
    pub is_diverging: bool,
    /// Colour follows the square root, so that a few strong heads do not wash out the rest.
    pub is_square_root: bool,
    /// For a measure in which more is worse, so that orange always means harm.
    pub is_reversed: bool,
}

impl Scale {
    pub const SHARE: Self = Self { limit: 1.0, is_diverging: false, is_square_root: false, is_reversed: false };

    /// Reaches `largest` with a round number.
    pub fn covering(largest: f64, is_diverging: bool) -> Self {
        let largest = if largest.is_finite() && largest > 1e-6 { largest } else { 1.0 };
        let unit = 10f64.powf(largest.log10().floor());
        let mut steps = [1.0, 1.2, 1.6, 2.0, 2.4, 3.0, 4.0, 5.0, 6.0, 8.0].into_iter();
        let limit = steps.find(|step| step * unit >= largest * (1.0 - 1e-6)).unwrap_or(10.0) * unit;
        Self { limit, is_diverging, is_square_root: false, is_reversed: false }
    }

    pub fn fitting<'a>(values: impl Iterator<Item = &'a f64>, is_diverging: bool) -> Self {
        Self::covering(values.fold(0.0, |largest, value| value.abs().max(largest)), is_diverging)
    }

    pub fn clamps(&self, value: f64) -> bool {
        value.abs() > self.limit * (1.0 + 1e-6)
    }

    /// From -1 to 1.
    pub fn strength(&self, value: f64) -> f32 {
        let share = (if self.is_reversed { -value } else { value } / self.limit).clamp(-1.0, 1.0) as f32;
        if self.is_square_root { share.abs().sqrt().copysign(share) } else { share }
    }

    pub fn colour(&self, value: f64, style: &Style) -> Color32 {
        self.shade(self.strength(value), style)
    }

    /// The colour of a [`Self::strength`].
    pub fn shade(&self, strength: f32, style: &Style) -> Color32 {
        let is_amount = !self.is_diverging && !self.is_reversed;
        if is_amount { Self::amount_at(strength, style) } else { Self::colour_at(strength, style) }
    }

    /// Of a change: negative is orange, and positive blue.
    pub fn colour_at(strength: f32, style: &Style) -> Color32 {
        let ramp = match (strength < 0.0, style.is_dark) {
            (false, false) => &BLUE_ON_LIGHT,
            (true, false) => &ORANGE_ON_LIGHT,
            (false, true) => &BLUE_ON_DARK,
            (true, true) => &ORANGE_ON_DARK,
        };
        along(ramp, strength.abs())
    }

    /// Of an amount from 0 to 1.
    pub fn amount_at(strength: f32, style: &Style) -> Color32 {
        along(if style.is_dark { &GREEN_ON_DARK } else { &GREEN_ON_LIGHT }, strength.max(0.0))
    }

    /// How to read it, in plain words.
    pub fn explanation(&self) -> String {
        let colours = match (self.is_diverging, self.is_reversed) {
            (true, false) => "Orange is below 0 and blue above. The stronger the colour, the further from 0.",
            (true, true) => {
                "Orange is above 0, which is worse, and blue below. The stronger the colour, the further from 0."
            }
            (false, false) => "The stronger the green, the more.",
            (false, true) => "The stronger the orange, the more, which is worse.",
        };
        let bend =
            " The scale is not linear: colour follows the square root, so that small values show beside large ones.";
        format!("{colours}{}", if self.is_square_root { bend } else { "" })
    }

    /// Evenly spaced along the colour bar.
    fn ticks(&self) -> Vec<f64> {
        let middle = self.limit * if self.is_square_root { 0.25 } else { 0.5 };
        let ticks = [-self.limit, -middle, 0.0, middle, self.limit];
        ticks[if self.is_diverging { 0 } else { 2 }..].to_vec()
    }

    /// Enough decimals to tell this scale's values apart.
    pub fn places(&self) -> usize {
        (2.0 - self.limit.log10().ceil()).clamp(1.0, 5.0) as usize
    }
}

fn along(ramp: &Ramp, share: f32) -> Color32 {
    let place = share * 4.0;
    let stop = (place as usize).min(3);
    let channel = |index: usize| {
        emath::lerp(f32::from(ramp[stop][index])..=f32::from(ramp[stop + 1][index]), place - stop as f32) as u8
    };
    Color32::from_rgb(channel(0), channel(1), channel(2))
}

/// With no trailing zeros.
pub(super) fn tick_text(value: f64) -> String {
    decimal(value, 6).trim_end_matches('0').trim_end_matches('.').to_owned()
}
