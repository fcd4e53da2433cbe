//! The plain form of attention: sequences of like size are padded, and take a few launches together.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use candle_core::{D, Device, Tensor};

use super::{Attended, Attention, Queries};
use crate::engine::kernels::matrix::{Span, gather, join_rows, pick};

/// Padding a batch of up to this many values costs less than the launches of sorting it by size.
const WORTH_SORTING: usize = 1 << 24;
/// Bounds the memory of one padded batch.
const MOST_VALUES: usize = 1 << 26;
/// As good as minus infinity, which Metal's fast arithmetic does not promise.
const HIDDEN: f32 = -1e30;

struct Sequence<'a> {
    number: usize,
    first_row: usize,
    count: usize,
    first_position: usize,
    memory: &'a Span,
}

/// The most queries and the most keys.
fn extent(sequences: &[Sequence<'_>]) -> (usize, usize) {
    sequences.iter().fold((1, 1), |(queries, keys), next| (queries.max(next.count), keys.max(next.memory.rows.len())))
}

/// `first..first + count`, with the last repeated up to `length`.
fn padded(first: usize, count: usize, length: usize) -> impl Iterator<Item = usize> + Clone {
    (0..length).map(move |index| first + index.min(count - 1))
}

impl Attention {
    pub(super) fn plain(&self, queries: &Tensor, sequences: &[Queries<'_>], keep_weights: bool) -> Result<Attended> {
        let mut all = Vec::with_capacity(sequences.len());
        let mut rows = 0;
        for (number, &Queries { count, first_position, memory, .. }) in sequences.iter().enumerate() {
            all.push(Sequence { number, first_row: rows, count, first_position, memory: memory.span()? });
            rows += count;
        }
        let size = |(queries, keys)| self.heads * (queries * keys + (queries + 2 * keys) * self.head_width);
        let is_sorted = size(extent(&all)) * all.len() > WORTH_SORTING;
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for sequence in all {
            let class = is_sorted.then(|| size((sequence.count, sequence.memory.rows.len())).ilog2());
            classes.entry(class).or_default().push(sequence);
        }

        let mut contexts = Vec::new();
        let mut kept = BTreeMap::new();
        // Where each query lies among the padded contexts.
        let mut places = vec![0; rows];
        let mut place = 0;
        for batch in classes.values().flat_map(|class| class.chunks((MOST_VALUES / size(extent(class))).max(1))) {
            let (context, weights) = self.attend_padded(queries, batch)?;
            let (longest, _) = extent(batch);
            let weights = keep_weights.then(|| weights.to_device(&Device::Cpu)).transpose()?;
            for (index, Sequence { number, first_row, count, memory, .. }) in batch.iter().enumerate() {
                places.splice(*first_row..first_row + count, place..place + *count as u32);
                place += longest as u32;
                if let Some(weights) = &weights {
                    let own = weights.narrow(1, index * longest, *count)?.narrow(2, 0, memory.rows.len())?;
                    kept.insert(number, own.transpose(0, 1)?.force_contiguous()?);
                }
            }
            contexts.push(context);
        }
        Ok(Attended { context: pick(&join_rows(&contexts)?, places)?, weights: kept.into_values().collect() })
    }

    /// Repeats each head of keys or values in `stored` for the query heads that share it.
    pub(super) fn for_each_query_head(&self, stored: Tensor) -> Result<Tensor> {
        if self.sharing() == 1 {
            return Ok(stored);
        }
        let heads = stored.reshape(((), 1, self.head_width))?;
        let repeated = heads.broadcast_as((heads.dim(0)?, self.sharing(), self.head_width))?;
        Ok(repeated.reshape((stored.dim(0)?, ()))?)
    }

    /// The context of each padded query, and the weights as heads x padded queries x padded keys.
    fn attend_padded(&self, queries: &Tensor, batch: &[Sequence<'_>]) -> Result<(Tensor, Tensor)> {
        let (longest, keys) = extent(batch);
        let by_head = |x: Tensor, length: usize| {
            x.reshape((x.dim(0)?, (), self.head_width))?.transpose(0, 1)?.reshape(((), length, self.head_width))
        };
        let queries = gather(batch.iter().map(|own| (queries, padded(own.first_row, own.count, longest))))?;
        let spans = batch.iter().map(|own| own.memory);
        let memory = gather(spans.map(|Span { matrix, rows }| (matrix, padded(rows.start, rows.len(), keys))))?;
        let memory = by_head(self.for_each_query_head(memory)?, keys)?.chunk(2, 0)?;

        let mut scores = by_head((queries * f64::from(self.scale))?, longest)?.matmul(&memory[0].t()?)?;
        if let Some(cap) = self.score_cap.map(f64::from) {
            scores = ((scores / cap)?.tanh()? * cap)?;
        }
        let scores = self.with_offsets(scores.reshape((self.heads, (), keys))?, batch, longest)?;
        // candle's fused softmax cuts gradients.
        let weights = match scores.track_op() {
            true => candle_nn::ops::softmax(&scores, D::Minus1)?,
            false => candle_nn::ops::softmax_last_dim(&scores)?,
        };
        let context =
            weights.reshape(((), longest, keys))?.matmul(&memory[1])?.reshape((self.heads, (), self.head_width))?;
        Ok((context.transpose(0, 1)?.flatten_from(1)?, weights))
    }

    /// Adds the position bias, and hides the keys that a query does not see. Only small tables go to the device.
    fn with_offsets(&self, mut scores: Tensor, batch: &[Sequence<'_>], longest: usize) -> Result<Tensor> {
        let keys = scores.dim(2)?;
        let device = &scores.device().clone();
        let queries = batch.iter().flat_map(|own| {
            padded(own.first_position, own.count, longest).map(|position| (position, own.memory.rows.len()))
        });
        // For each of some layers, the row of each wanted number. Each distinct row is made and sent once.
        let look_up = |wanted: Vec<usize>, layers: usize, row: &dyn Fn(usize, usize) -> Vec<f32>| {
            let (least, most) = wanted.iter().fold((usize::MAX, 0), |(least, most), &at| (at.min(least), at.max(most)));
            let table = (0..layers).flat_map(|layer| (least..=most).flat_map(move |at| row(layer, at)));
            let table = Tensor::from_vec(table.collect(), (layers, most + 1 - least, keys), device)?;
            table.index_select(&Tensor::from_iter(wanted.into_iter().map(|at| (at - least) as u32), device)?, 1)
        };
        if let Some(bias) = &self.bias {
            let row = |head, position| bias.for_query(head, position)[..keys].to_vec();
            scores = (scores + look_up(queries.clone().map(|(position, _)| position).collect(), self.heads, &row)?)?;
        }
        if queries.clone().all(|(position, all)| self.seen_keys(position, all) == (0..keys)) {
            return Ok(scores);
        }
        // The end of what a query sees decides the start.
        let ends = queries.map(|(position, all)| self.seen_keys(position, all).end).collect();
        let hiding = |seen: Range<usize>| (0..keys).map(|key| if seen.contains(&key) { 0.0 } else { HIDDEN }).collect();
        let row = |_, end: usize| hiding(self.seen_keys(end.saturating_sub(1), end));
        Ok(scores.broadcast_add(&look_up(ends, 1, &row)?)?)
    }
}
