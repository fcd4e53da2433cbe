//! Where the kernels run: the user's choice, the backend that it starts, and what a GPU needs that a CPU does not.

mod batching;
mod gpu;

pub use batching::Batching;
pub use gpu::{advising, is_device_exclusive, is_device_failure, with_autorelease_pool};

use anyhow::{Result, anyhow};
use candle_core::Device;

use super::training::Dropout;

/// Below this, launching GPU kernels costs more than the tuned CPU form takes.
const PARAMETERS_WORTH_A_GPU: usize = 30_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Cpu,
    Cuda,
    Metal,
}

impl DeviceChoice {
    /// The choices that this build supports.
    pub fn available() -> Vec<Self> {
        let is_built_in = |choice: &Self| choice.lack().is_none();
        [Self::Auto, Self::Cpu, Self::Cuda, Self::Metal].into_iter().filter(is_built_in).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "Auto",
            Self::Cpu => "CPU",
            Self::Cuda => "CUDA",
            Self::Metal => "Metal",
        }
    }

    /// Why this build cannot use it.
    fn lack(self) -> Option<&'static str> {
        match self {
            Self::Cuda if !cfg!(feature = "cuda") => Some("this build has no CUDA support: build with --features cuda"),
            Self::Metal if !cfg!(target_os = "macos") => Some("Metal needs macOS"),
            _ => None,
        }
    }

    pub fn ensure_built_in(self) -> Result<()> {
        self.lack().map_or(Ok(()), |lack| Err(anyhow!(lack)))
    }

    pub fn start(self, parameters: usize) -> Result<Backend> {
        self.ensure_built_in()?;
        let is_worth_cuda = parameters >= PARAMETERS_WORTH_A_GPU && cfg!(feature = "cuda");
        match self {
            // Metal has not been timed or checked on real hardware, so only the user chooses it.
            Self::Auto if is_worth_cuda => gpu::cuda().map(Backend::Plain),
            Self::Auto | Self::Cpu => Ok(Backend::Tuned),
            Self::Cuda => gpu::cuda().map(Backend::Plain),
            Self::Metal => gpu::metal().map(Backend::Plain),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Backend {
    Tuned,
    /// The tuned kernels, with their gradients.
    Differentiable(Dropout),
    Plain(Device),
    /// The plain kernels always carry gradients, but only in training do they drop out.
    PlainTraining(Device, Dropout),
}

impl Backend {
    pub fn device(&self) -> &Device {
        match self {
            Self::Tuned | Self::Differentiable(_) => &Device::Cpu,
            Self::Plain(device) | Self::PlainTraining(device, _) => device,
        }
    }

    pub fn is_tuned(&self) -> bool {
        matches!(self, Self::Tuned | Self::Differentiable(_))
    }

    /// The same device, with kernels that carry gradients.
    #[must_use]
    pub fn learning(&self, dropout: Dropout) -> Self {
        if self.is_tuned() {
            Self::Differentiable(dropout)
        } else {
            Self::PlainTraining(self.device().clone(), dropout)
        }
    }

    pub fn dropout(&self) -> Dropout {
        match self {
            Self::Differentiable(dropout) | Self::PlainTraining(_, dropout) => *dropout,
            Self::Tuned | Self::Plain(_) => Dropout::default(),
        }
    }

    pub fn name(&self) -> &'static str {
        match self.device() {
            Device::Cpu if self.is_tuned() => "CPU",
            Device::Cpu => "CPU (plain)",
            Device::Cuda(_) => "CUDA",
            Device::Metal(_) => "Metal",
        }
    }
}
