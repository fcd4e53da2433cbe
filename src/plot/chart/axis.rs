//! An axis of numbers: its ticks, and how far along it a value lies.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// It runs from its first tick to its last.
pub(super) struct Axis {
    pub ticks: Vec<f64>,
    is_square_root: bool,
}

impl Axis {
    /// plotters chooses the step. Its own ticks stay inside the values, so these go on until they span them.
    pub fn spanning(values: impl Iterator<Item = f64>) -> Self {
        const NOISE: f64 = 1e-9;
        let finite: Vec<_> = values.filter(|value| value.is_finite()).collect();
        let [least, most] = [f64::min, f64::max].map(|pick| finite.iter().copied().reduce(pick).unwrap_or_default());
        let most = if most - least > NOISE { most } else { least + 1.0 };
        let step = RangedCoordf64::from(0.0..(most - least) * (1.0 - NOISE)).key_points(6)[1];
        let steps = (least / step + NOISE).floor() as i64..=(most / step - NOISE).ceil() as i64;
        Self { ticks: steps.map(|count| count as f64 * step).collect(), is_square_root: false }
    }

    /// From 0, with round ticks that are about evenly spaced.
    pub fn of_square_roots(values: impl Iterator<Item = f64>) -> Self {
        let top = Self::spanning(values.chain([0.0])).last();
        let to_one_digit = |value: f64| {
            let unit = 10f64.powf(value.log10().floor());
            (value / unit).round() * unit
        };
        let inner = [0.2f64, 0.4, 0.7].map(|share| to_one_digit(share.powi(2) * top));
        Self { ticks: [&[0.0][..], &inner, &[top]].concat(), is_square_root: true }
    }

    /// For so many categories, at 0, 1, 2 and so on.
    pub fn of_categories(count: usize) -> Self {
        Self { ticks: vec![-0.6, count as f64 - 0.4], is_square_root: false }
    }

    fn last(&self) -> f64 {
        self.ticks[self.ticks.len() - 1]
    }

    /// 0 at its first tick, and 1 at its last.
    pub fn share(&self, value: f64) -> f32 {
        let share = (value - self.ticks[0]) / (self.last() - self.ticks[0]);
        (if self.is_square_root { share.max(0.0).sqrt() } else { share }) as f32
    }

    /// On an axis too short for all labels, every second or third tick has one, counted from zero.
    pub fn has_label(&self, number: usize, label_room: f32, length: f32) -> bool {
        let every = (label_room * (self.ticks.len() - 1) as f32 / length).ceil().max(1.0) as i64;
        let first = (self.ticks[0] / (self.ticks[1] - self.ticks[0])).round() as i64;
        (first + number as i64) % every == 0
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_are_round_and_span_the_values() {
        let ticks = |values: &[f64]| super::Axis::spanning(values.iter().copied()).ticks;
        assert_eq!(ticks(&[0.0, 30.0]), [0.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0]);
        assert_eq!(ticks(&[48.8, f64::NAN, -17.0]), [-20.0, 0.0, 20.0, 40.0, 60.0]);
    }
}
