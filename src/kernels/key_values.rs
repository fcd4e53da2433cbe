//! The keys and values that one sequence offers to one attention block.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::product::{GROUP, Grouped, Line, set_column};
use super::rows::{Rows, with_rows};
use super::span::{Span, gather, pick};
use super::{Attention, Backend};

/// Each is a store, the number of its positions to keep, and the number of rows to add after them.
pub type Additions<'a> = Vec<(&'a mut KeyValues, usize, usize)>;

/// Cheap to clone: the contents are copied only when a clone is written to.
#[derive(Clone, Default)]
pub struct KeyValues(pub(super) Form);

#[derive(Clone, Default)]
pub(super) enum Form {
    #[default]
    Empty,
    Packed(Arc<Packed>),
    /// One row a position: the keys, then the values.
    Plain(Span),
}

/// Laid out as the right-hand sides of attention's two products.
#[derive(Clone)]
pub(super) struct Packed {
    keys: Vec<Line>,
    values: Vec<Line>,
    heads: usize,
    head_width: usize,
    pub len: usize,
    /// The rows that it was filled from, if gradients are to reach them.
    origin: Option<(Tensor, Range<usize>)>,
}

impl KeyValues {
    /// Hands the rows of `rows` (keys, then values) to `targets` in turn.
    pub fn extend(attention: &Attention, targets: Additions<'_>, rows: &Tensor) -> Result<()> {
        let mut next = 0;
        let targets = targets.into_iter().map(|(store, keep, count)| {
            next += count;
            (store, keep, next - count..next)
        });
        if attention.backend.is_tuned() {
            let targets: Vec<_> = targets.collect();
            let origin = Some(rows).filter(|_| matches!(attention.backend, Backend::Differentiable(_)));
            return with_rows(rows, |rows| {
                let extend = |(store, keep, range): (&mut Self, _, Range<usize>)| {
                    let packed = store.packed(attention, keep);
                    packed.origin = origin.filter(|_| keep == 0).map(|origin| (origin.clone(), range.clone()));
                    packed.write(keep, rows.slice(range));
                };
                targets.into_par_iter().with_min_len(4).for_each(extend);
            });
        }
        let targets: Vec<_> = targets.collect();
        let kept = targets
            .iter()
            .filter(|target| target.1 > 0)
            .map(|(store, keep, _)| store.span().map(|Span { matrix, rows }| (matrix, rows.start..rows.start + keep)));
        let (kept, mut matrix) = (kept.collect::<Result<Vec<_>>>()?, rows.clone());
        if !kept.is_empty() {
            let both = Tensor::cat(&[rows, &gather(kept.into_iter())?], 0)?;
            let order = targets.iter().flat_map(|(_, keep, added)| {
                next += keep;
                (next - keep..next).chain(added.clone()).map(|row| row as u32)
            });
            matrix = pick(&both, order.collect())?;
        }
        Self::share(&matrix, targets.into_iter().map(|(store, keep, added)| (store, keep + added.len())));
        Ok(())
    }

    /// Moves plain stores to a matrix of their own, which frees the rows of the finished sequences beside them.
    pub fn compact(mut stores: Vec<&mut Self>) -> Result<()> {
        stores.retain(|store| matches!(store.0, Form::Plain(_)));
        let spans: Vec<_> = stores.iter().map(|store| store.span()).collect::<Result<_>>()?;
        if !spans.is_empty() {
            let lengths: Vec<_> = spans.iter().map(|span| span.rows.len()).collect();
            Self::share(&Span::joined(spans)?.force_contiguous()?, stores.into_iter().zip(lengths));
        }
        Ok(())
    }

    /// Gives each store its number of rows in turn.
    fn share<'a>(matrix: &Tensor, stores: impl Iterator<Item = (&'a mut Self, usize)>) {
        stores.fold(0, |first, (store, count)| {
            store.0 = Form::Plain(Span { matrix: matrix.clone(), rows: first..first + count });
            first + count
        });
    }

    pub(super) fn span(&self) -> Result<&Span> {
        if let Form::Plain(span) = &self.0 { Ok(span) } else { anyhow::bail!("attention has no keys") }
    }

    pub(super) fn origin(&self) -> Option<&(Tensor, Range<usize>)> {
        if let Form::Packed(packed) = &self.0 { packed.origin.as_ref() } else { None }
    }

    /// One row a position, with the heads side by side.
    pub fn values(&self) -> Result<Tensor> {
        match &self.0 {
            Form::Empty => anyhow::bail!("no values were kept"),
            Form::Plain(span) => Ok(Span::joined([span])?.chunk(2, 1)?.swap_remove(1)),
            Form::Packed(packed) => {
                let heads = packed.values.chunks(packed.lines_per_head());
                let values = heads.flat_map(|head| head.iter().flat_map(|line| line.0).take(packed.head_width));
                Ok(Tensor::from_iter(values, &Device::Cpu)?.reshape((packed.len, ()))?)
            }
        }
    }

    fn packed(&mut self, attention: &Attention, keep: usize) -> &mut Packed {
        if keep == 0 || !matches!(self.0, Form::Packed(_)) {
            let (heads, head_width) = (attention.heads, attention.head_width);
            self.0 = Form::Packed(Arc::new(Packed {
                keys: Vec::new(),
                values: Vec::new(),
                heads,
                head_width,
                len: 0,
                origin: None,
            }));
        }
        let Form::Packed(packed) = &mut self.0 else { unreachable!("it was just packed") };
        Arc::make_mut(packed)
    }
}

impl Packed {
    fn lines_per_head(&self) -> usize {
        self.head_width.div_ceil(GROUP)
    }

    fn write(&mut self, keep: usize, rows: Rows<'_>) {
        let (width, lines_per_row) = (self.heads * self.head_width, self.heads * self.lines_per_head());
        self.len = keep + rows.count;
        // A vector's own doubling would leave a third of a batch's memory unused.
        let groups = self.len.div_ceil(GROUP);
        self.keys.reserve_exact((groups * width).saturating_sub(self.keys.len()));
        self.keys.resize(groups * width, Line::default());
        self.values.truncate(keep * lines_per_row);
        self.values.reserve_exact((if keep == 0 { self.len } else { groups * GROUP } - keep) * lines_per_row);
        for row in 0..rows.count {
            let (keys, values) = rows.row(row).split_at(width);
            set_column(&mut self.keys, keep + row, keys);
            for head in values.chunks(self.head_width) {
                let (whole, rest) = head.as_chunks();
                self.values.extend(whole.iter().copied().map(Line));
                if !rest.is_empty() {
                    self.values.push(Line(std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0.0))));
                }
            }
        }
    }

    /// One column for each of the first `visible` positions.
    pub fn keys_of(&self, head: usize, visible: usize) -> Grouped<'_> {
        let (lines, group_stride) = (&self.keys[head * self.head_width..], self.heads * self.head_width);
        Grouped { lines, groups: visible.div_ceil(GROUP), group_stride, row_stride: 1 }
    }

    /// One row a position.
    pub fn values_of(&self, head: usize) -> Grouped<'_> {
        let groups = self.lines_per_head();
        Grouped { lines: &self.values[head * groups..], groups, group_stride: 1, row_stride: self.heads * groups }
    }
}
