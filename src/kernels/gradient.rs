//! Gives a tuned kernel's result its place in candle's graph of gradients.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use candle_core::{CpuStorage, CustomOp3, DType, Device, Layout, Shape, Tensor};

use super::packed::Packed;
use super::rows::{Rows, with_rows};

/// From the gradient of a result, that of each of its inputs.
type Backward = Box<dyn Fn(&Tensor) -> Result<Vec<Option<Tensor>>> + Send + Sync>;

struct Known {
    values: Mutex<Vec<f32>>,
    shape: Shape,
    backward: Backward,
}

/// `values` as a tensor that depends on up to three `inputs`. `backward` is given a contiguous gradient.
pub(super) fn with_gradient(
    values: Vec<f32>,
    shape: impl Into<Shape>,
    inputs: &[&Tensor],
    backward: impl Fn(&Tensor) -> Result<Vec<Option<Tensor>>> + Send + Sync + 'static,
) -> Result<Tensor> {
    let unused = Tensor::zeros((), DType::F32, &Device::Cpu)?;
    let [first, second, third] = [0, 1, 2].map(|place| inputs.get(place).copied().unwrap_or(&unused));
    Ok(first.apply_op3(
        second,
        third,
        Known { values: Mutex::new(values), shape: shape.into(), backward: Box::new(backward) },
    )?)
}

impl CustomOp3 for Known {
    fn name(&self) -> &'static str {
        "tuned kernel"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let values = std::mem::take(&mut *self.values.lock().unwrap_or_else(PoisonError::into_inner));
        Ok((CpuStorage::F32(values), self.shape.clone()))
    }

    fn bwd(
        &self,
        first: &Tensor,
        second: &Tensor,
        third: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let mut gradients = (self.backward)(&gradient.contiguous()?).map_err(candle_core::Error::msg)?.into_iter();
        Ok([first, second, third].map(|input| gradients.next().flatten().filter(|_| input.track_op())).into())
    }
}

pub(super) fn matrix(values: Vec<f32>, rows: usize) -> Result<Tensor> {
    Ok(Tensor::from_vec(values, (rows, ()), &Device::Cpu)?)
}

/// The sum of the outer products of the rows of `a` and `b`, which is the gradient of a layer's weights.
pub(super) fn outer_sum(a: Rows<'_>, b: Rows<'_>) -> Vec<f32> {
    if a.width > b.width {
        return Rows::dense(&outer_sum(b, a), a.width).transposed();
    }
    Packed::of_right_side(b).product(Rows::dense(&a.transposed(), a.count))
}

/// The product of two CPU matrices, with no gradient. `b` may be the transposed view of one.
pub fn product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let packed = if b.is_contiguous() {
        with_rows(b, Packed::of_right_side)?
    } else {
        with_rows(&b.t()?, |rows| Packed::new(rows, &[]))?
    };
    matrix(with_rows(a, |a| packed.product(a))?, a.dim(0)?)
}

/// A contiguous copy of a CPU matrix, turned over.
pub fn transposed(x: &Tensor) -> Result<Tensor> {
    matrix(with_rows(x, |rows| rows.transposed())?, x.dim(1)?)
}
