//! The keys and values that one sequence offers to one attention block.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::Attention;
use crate::engine::kernels::matrix::{Rows, Span, consecutive, gather, pick, with_rows};
use crate::engine::kernels::product::{GROUP, Grouped, Line, set_column};

/// `count` rows for a store, which first forgets all but `kept` positions.
pub struct Addition<'a> {
    pub store: &'a mut KeyValues,
    pub kept: usize,
    pub count: usize,
}

/// Cheap to clone: the contents are copied only when a clone is written to.
#[derive(Clone, Default)]
pub struct KeyValues(Form);

#[derive(Clone, Default)]
enum Form {
    #[default]
    Empty,
    Packed(Arc<Packed>),
    /// One row a position: the keys, then the values.
    Plain(Span),
}

/// Laid out as the right-hand sides of attention's two products.
#[derive(Clone, Default)]
pub(super) struct Packed {
    keys: Vec<Line>,
    values: Vec<Line>,
    /// Those of the keys, which may be fewer than the queries'.
    heads: usize,
    head_width: usize,
    pub len: usize,
    /// The rows that it was filled from, if gradients are to reach them.
    pub origin: Option<Span>,
}

impl KeyValues {
    /// Hands the rows of `rows` (keys, then values) to `additions` in turn.
    pub fn extend(attention: &Attention, additions: Vec<Addition<'_>>, rows: &Tensor) -> Result<()> {
        let added = Vec::from_iter(consecutive(additions.iter().map(|addition| addition.count)));
        if !attention.backend.is_tuned() {
            return Self::extend_plain(additions, added, rows);
        }
        let origin = Some(rows).filter(|rows| attention.carries_gradient(rows));
        with_rows(rows, |rows| {
            additions.into_par_iter().zip(added).with_min_len(4).for_each(|(Addition { store, kept, .. }, added)| {
                let packed = store.for_writing(attention, kept);
                packed.origin =
                    origin.filter(|_| kept == 0).map(|origin| Span { matrix: origin.clone(), rows: added.clone() });
                packed.write(kept, rows.slice(added));
            });
        })
    }

    /// Gathers every store's kept rows and added rows into one new matrix.
    fn extend_plain(additions: Vec<Addition<'_>>, added: Vec<Range<usize>>, rows: &Tensor) -> Result<()> {
        let mut old = Vec::new();
        for Addition { store, kept, .. } in additions.iter().filter(|addition| addition.kept > 0) {
            let Span { matrix, rows } = store.span()?;
            old.push((matrix, rows.start..rows.start + kept));
        }
        let mut matrix = rows.clone();
        if !old.is_empty() {
            let new_then_old = Tensor::cat(&[rows, &gather(old.into_iter())?], 0)?;
            let first_old = rows.dim(0)?;
            let kept = consecutive(additions.iter().map(|addition| addition.kept));
            let order = kept.zip(added).flat_map(|(kept, added)| kept.map(|row| first_old + row).chain(added));
            matrix = pick(&new_then_old, order.map(|row| row as u32).collect())?;
        }
        Self::share(&matrix, additions.into_iter().map(|Addition { store, kept, count }| (store, kept + count)));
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
        let mut first = 0;
        for (store, count) in stores {
            store.0 = Form::Plain(Span { matrix: matrix.clone(), rows: first..first + count });
            first += count;
        }
    }

    pub(super) fn span(&self) -> Result<&Span> {
        if let Form::Plain(span) = &self.0 { Ok(span) } else { bail!("attention has no keys") }
    }

    pub(super) fn packed(&self) -> Result<&Packed> {
        if let Form::Packed(packed) = &self.0 { Ok(packed) } else { bail!("attention has no keys") }
    }

    /// One row a position, with the values of each query head side by side.
    pub fn values(&self, attention: &Attention) -> Result<Tensor> {
        let stored = match &self.0 {
            Form::Empty => bail!("no values were kept"),
            Form::Plain(span) => Span::joined([span])?.chunk(2, 1)?.swap_remove(1),
            Form::Packed(packed) => {
                let heads = packed.values.chunks(packed.lines_per_head());
                let values = heads.flat_map(|head| head.iter().flat_map(|line| line.0).take(packed.head_width));
                Tensor::from_iter(values, &Device::Cpu)?.reshape((packed.len, ()))?
            }
        };
        attention.for_each_query_head(stored)
    }

    fn for_writing(&mut self, attention: &Attention, kept: usize) -> &mut Packed {
        if kept == 0 || !matches!(self.0, Form::Packed(_)) {
            let Attention { key_heads: heads, head_width, .. } = *attention;
            self.0 = Form::Packed(Arc::new(Packed { heads, head_width, ..Packed::default() }));
        }
        let Form::Packed(packed) = &mut self.0 else { unreachable!("it was just packed") };
        Arc::make_mut(packed)
    }
}

impl Packed {
    fn lines_per_head(&self) -> usize {
        self.head_width.div_ceil(GROUP)
    }

    fn write(&mut self, kept: usize, rows: Rows<'_>) {
        let (width, lines_per_row) = (self.heads * self.head_width, self.heads * self.lines_per_head());
        self.len = kept + rows.count;
        // A vector's own doubling would leave a third of a batch's memory unused.
        let groups = self.len.div_ceil(GROUP);
        self.keys.reserve_exact((groups * width).saturating_sub(self.keys.len()));
        self.keys.resize(groups * width, Line::default());
        self.values.truncate(kept * lines_per_row);
        self.values.reserve_exact((if kept == 0 { self.len } else { groups * GROUP } - kept) * lines_per_row);
        for row in 0..rows.count {
            let (keys, values) = rows.row(row).split_at(width);
            set_column(&mut self.keys, kept + row, keys);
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
