//! Where the kernels run.

use anyhow::{Result, ensure};
use candle_core::Device;

use super::{Dropout, gpu};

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
        let gpus = [(Self::Cuda, cfg!(feature = "cuda")), (Self::Metal, cfg!(target_os = "macos"))];
        [Self::Auto, Self::Cpu].into_iter().chain(gpus.into_iter().filter(|gpu| gpu.1).map(|gpu| gpu.0)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "Auto",
            Self::Cpu => "CPU",
            Self::Cuda => "CUDA",
            Self::Metal => "Metal",
        }
    }

    pub fn ensure_built_in(self) -> Result<()> {
        ensure!(
            self != Self::Cuda || cfg!(feature = "cuda"),
            "this build has no CUDA support: build with --features cuda"
        );
        ensure!(self != Self::Metal || cfg!(target_os = "macos"), "Metal needs macOS");
        Ok(())
    }

    pub fn start(self, parameters: usize) -> Result<Backend> {
        self.ensure_built_in()?;
        match self {
            // Metal has not been timed or checked on real hardware, so only the user chooses it.
            Self::Auto if parameters >= PARAMETERS_WORTH_A_GPU && cfg!(feature = "cuda") => {
                gpu::cuda().map(Backend::Plain)
            }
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
