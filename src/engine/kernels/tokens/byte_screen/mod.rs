//! Finds a state's best token from a copy of the output layer in bytes, which is quicker to read and to multiply.
//!
//! With `m` the mean row of the weights and `s` the columns' spreads, let a token with the row `w` have
//! `v = (w − m) / s`, and a state `h` have `x = h s`. Each is rounded to whole steps of its own, which gives `V` and `X`,
//! so that `V·X` is a sum of integers and exact. As `v·x = V·X + (v − V)·x + V·(x − X)`, by Cauchy-Schwarz,
//!
//! `logit(h) <= bias + m·h + V·X + |v − V| |x| + |V| |x − X|`.
//!
//! Only each group's largest bound is kept, and those decide which few groups are computed in float32.

mod dot;
mod product;
mod rounding;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

pub use self::dot::Dot;
use self::product::{Bounds, STRIP};
use self::rounding::{RoundedGroup, RoundedState};
use super::cap::Cap;
use super::columns::Columns;
use super::contest::{FEW_GROUPS, Peaks, maximum};
use crate::engine::kernels::matrix::WORTH_SHARING;
use crate::engine::kernels::product::{GROUP, Packed};

/// A layer of fewer weights than this stays in cache, and gains little.
const FEWEST_WEIGHTS: usize = 1 << 21;
/// With more inputs than this, a sum of products of bytes could overflow.
const MOST_INPUTS: usize = 1 << 16;
/// Without instructions for bytes, the copy pays only while the product waits for memory: with at most this many rows,
const FEW_ROWS: usize = 3;
/// and at least this many float32 weights, which do not stay in cache.
const MANY_WEIGHTS: usize = 1 << 22;
/// A thread takes this many groups at a time.
const PART_GROUPS: usize = 16 * STRIP;
/// No sum overflows if its terms' magnitudes add up to less than this.
const SAFE_MAGNITUDE: f32 = 1e30;

/// Whether so many more bytes would fit in memory.
pub type HasRoom = fn(u64) -> bool;

/// A screen that the first thread to want it builds, if there is room.
#[derive(Default)]
pub struct LazyByteScreen {
    is_begun: AtomicBool,
    screen: OnceLock<Option<ByteScreen>>,
}

impl LazyByteScreen {
    /// Until it is built, the other threads do without. Waiting could deadlock, as the builder may steal their tasks.
    pub fn get(&self, layer: &Packed, has_room: HasRoom) -> Option<&ByteScreen> {
        if self.screen.get().is_none() && !self.is_begun.swap(true, Ordering::Relaxed) {
            let bytes = (layer.inputs * layer.outputs) as u64;
            self.screen.get_or_init(|| has_room(bytes).then(|| ByteScreen::new(layer)).flatten());
        }
        self.screen.get()?.as_ref()
    }

    /// Whether it was wanted, and there was no room or the weights were damaged.
    pub fn is_refused(&self) -> bool {
        matches!(self.screen.get(), Some(None))
    }
}

pub struct ByteScreen {
    columns: Columns,
    groups: Vec<RoundedGroup>,
    /// At least any token's `|v|`.
    longest_row: f32,
    largest_bias: f32,
}

/// A state's best token, and the bounds that proved it.
pub struct Settled {
    pub token: u32,
    pub peaks: Peaks,
}

impl ByteScreen {
    pub fn is_worth_it(layer: &Packed, rows: usize, dot: Dot) -> bool {
        let weights = layer.inputs * layer.outputs;
        let waits_for_memory = rows <= FEW_ROWS && weights >= MANY_WEIGHTS && layer.is_float32();
        let gains = if dot == Dot::Portable { waits_for_memory } else { weights >= FEWEST_WEIGHTS };
        gains && layer.inputs <= MOST_INPUTS
    }

    /// `None` if the weights are damaged, which the whole layer then reports.
    pub fn new(layer: &Packed) -> Option<Self> {
        let columns = Columns::of(layer);
        let round = |group: usize| RoundedGroup::new(layer, group, &columns);
        let groups: Vec<_> = (0..layer.groups()).into_par_iter().with_min_len(PART_GROUPS).map(round).collect();
        let rows = groups.iter().flat_map(|group| (0..GROUP).map(|at| group.lengths.0[at] + group.errors.0[at]));
        // A banned token's bias is minus infinity, and its logit and its bound are that exactly.
        let biases = groups.iter().flat_map(|group| group.biases.0).filter(|&bias| bias != f32::NEG_INFINITY);
        let (rows, biases) = (Vec::from_iter(rows), Vec::from_iter(biases.map(f32::abs)));
        let is_sound = rows.iter().chain(&biases).chain(&columns.spreads).all(|value| value.is_finite());
        is_sound.then(|| Self { columns, groups, longest_row: maximum(&rows), largest_bias: maximum(&biases).max(0.0) })
    }

    /// `None` for a state whose logits may not all be numbers, or whose best token has too many rivals.
    pub fn settle(&self, layer: &Packed, cap: Cap, states: &[&[f32]], dot: Dot) -> Vec<Option<Settled>> {
        let rounded = Vec::from_iter(states.iter().map(|state| RoundedState::new(state, &self.columns)));
        // A product of bytes does four multiply-adds at once.
        let work_of_part = states.len() * PART_GROUPS * GROUP * layer.inputs / 4;
        let parts = self.groups.par_chunks(PART_GROUPS).with_min_len(WORTH_SHARING.div_ceil(work_of_part.max(1)));
        let by_part: Vec<_> = parts.map(|groups| dot.run(Bounds { groups, states: &rounded })).collect();
        let settle = |(row, state): (usize, &RoundedState)| {
            let offset = state.shift + self.slack(state)?;
            let mut peaks = Vec::with_capacity(self.groups.len());
            for part in &by_part {
                let groups = part.len() / states.len();
                peaks.extend(part[row * groups..][..groups].iter().map(|peak| peak + offset));
            }
            let peaks = Peaks::new(peaks);
            let token = peaks.best_token(layer, cap, states[row], |_| 0.0, self.groups.len() / FEW_GROUPS)?;
            Some(Settled { token, peaks })
        };
        rounded.par_iter().enumerate().with_min_len(16).map(settle).collect()
    }

    /// What float32 rounding can add to a logit or take from its bound. `None` if either could overflow.
    fn slack(&self, state: &RoundedState) -> Option<f32> {
        // A float32 sum of n products is off by at most n ε / 2 of their magnitudes. The logit and the shift are one such
        // sum each. The lengths count as three, since |v − V| <= |v|, |x − X| <= |x| and |V| <= 2 |v|. The rest is for
        // the few roundings that do not grow with n.
        let magnitude = self.longest_row * state.length + state.shift_magnitude + self.largest_bias;
        let share = 3.0 * (self.columns.means.len() + 16) as f32 * f32::EPSILON;
        (magnitude < SAFE_MAGNITUDE).then_some(share * magnitude)
    }
}
