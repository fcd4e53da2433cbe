//! Gives a tuned kernel's result its place in candle's graph of gradients.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use candle_core::{CpuStorage, CustomOp3, DType, Device, Layout, Shape, Tensor};

/// One for each of a kernel's inputs. A backward pass makes them from the gradient of its result.
pub type Gradients = Vec<Option<Tensor>>;
type Backward = Box<dyn Fn(&Tensor) -> Result<Gradients> + Send + Sync>;

/// To candle, an operation whose result has been computed already.
struct Known {
    values: Mutex<Vec<f32>>,
    shape: Shape,
    backward: Backward,
}

/// `values` as a tensor that depends on up to three `inputs`. `backward` is given a contiguous gradient.
pub fn with_gradient(
    values: Vec<f32>,
    shape: impl Into<Shape>,
    inputs: &[&Tensor],
    backward: impl Fn(&Tensor) -> Result<Gradients> + Send + Sync + 'static,
) -> Result<Tensor> {
    let unused = Tensor::zeros((), DType::F32, &Device::Cpu)?;
    let [first, second, third] = [0, 1, 2].map(|place| inputs.get(place).copied().unwrap_or(&unused));
    let known = Known { values: Mutex::new(values), shape: shape.into(), backward: Box::new(backward) };
    Ok(first.apply_op3(second, third, known)?)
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
