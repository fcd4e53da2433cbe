//! The gradient of a layer's input, from its weights as they are packed for the forward pass.
//!
//! Packed weights have a row for each input, so they serve as the *left* side of the transposed product,
//! `weightsᵀ gradientᵀ`. Only the gradient is turned over, and it is small.

use rayon::prelude::*;

use super::packed::Packed;
use super::{GROUP, Grouped, Line, Start, multiply_into, set_column};
use crate::engine::kernels::matrix::{Rows, even_ranges};

/// The weights are widened a panel at a time, which stays in the level 2 cache.
const PANEL_INPUTS: usize = 240;
const PANEL_GROUPS: usize = 8;

impl Packed {
    /// Row after row, for a `gradient` of the outputs.
    pub fn input_gradient(&self, gradient: Rows<'_>) -> Vec<f32> {
        assert_eq!(gradient.width, self.outputs);
        if gradient.count == 0 {
            return Vec::new();
        }
        let groups = gradient.count.div_ceil(GROUP);
        let mut turned = vec![Line::default(); groups * self.outputs];
        for row in 0..gradient.count {
            set_column(&mut turned, row, gradient.row(row));
        }

        let stride = groups * GROUP;
        let mut sums = vec![0.0; self.inputs * stride];
        sums.par_chunks_mut(PANEL_INPUTS * stride).enumerate().for_each(|(number, sums)| {
            let count = sums.len() / stride;
            let inputs = number * PANEL_INPUTS..number * PANEL_INPUTS + count;
            let mut panel = vec![Line::default(); count * PANEL_GROUPS];
            for own_groups in even_ranges(self.groups(), PANEL_GROUPS) {
                for (place, group) in own_groups.clone().enumerate() {
                    self.widen(group, inputs.clone(), &mut panel[place..], PANEL_GROUPS);
                }
                let outputs = own_groups.start * GROUP..self.outputs.min(own_groups.end * GROUP);
                let data = bytemuck::cast_slice(&panel);
                let left = Rows { data, stride: PANEL_GROUPS * GROUP, count, width: outputs.len() };
                let lines = &turned[outputs.start..];
                let right = Grouped { lines, groups, group_stride: self.outputs, row_stride: 1 };
                // SAFETY: `sums` is this thread's, and has `count` rows of `groups` groups.
                unsafe { multiply_into(left, right, Start::Output, sums.as_mut_ptr(), stride) };
            }
        });
        Rows::dense(&sums, stride).columns(0..gradient.count).transposed()
    }
}
