//! Lets the CPU take a command over when the GPU fails in the middle of it.

use anyhow::Result;

use super::inputs::Opened;
use crate::engine::decode::Translator;
use crate::engine::kernels::{DeviceChoice, is_device_failure};

impl Opened {
    /// An analysis starts again, means and all, so that its result is of one device. Rows that were printed are not printed twice.
    pub fn run(self, command: impl Fn(&Self) -> Result<()>) -> Result<()> {
        self.or_on_cpu(|opened, is_again| if is_again { command(&opened.measuring_means()?) } else { command(opened) })
    }

    /// `work` is told whether it is being done again, on the CPU.
    pub(super) fn or_on_cpu<T>(self, work: impl Fn(&Self, bool) -> Result<T>) -> Result<T> {
        match work(&self, false) {
            Err(error) if is_device_failure(&error) && !self.setup.model.backend.is_tuned() => {
                let model = Translator::open_after(&self.setup.model.checkpoint, &error)?;
                say!("warning: {}", model.notes[0]);
                let setup = self.setup.with_model(model)?;
                work(&Self { setup, device: DeviceChoice::Cpu, ..self }, true)
            }
            outcome => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::path::Path;

    use super::*;
    use crate::cli::rows::for_each_translation;
    use crate::data::corpus::{Corpus, Pair};
    use crate::engine::checkpoint::Checkpoint;
    use crate::engine::decode::Setup;
    use crate::engine::kernels::Backend;

    #[test]
    fn the_cpu_goes_on_from_the_row_where_the_gpu_failed() {
        let checkpoint = Checkpoint::folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tiny-t5"));
        let model = Translator::open_on(&checkpoint, Backend::Plain(candle_core::Device::Cpu)).unwrap();
        let pairs = vec![Pair { source: "a".to_owned(), references: Vec::new() }; 3];
        let opened = Opened {
            setup: Setup::new(model),
            corpus: Corpus { pairs, ..Corpus::default() }.into(),
            source: None,
            mask: Default::default(),
            ablation: Default::default(),
            mean_rows: Default::default(),
            means_store: None,
            tokenize: None,
            device: DeviceChoice::Auto,
            rows_printed: Default::default(),
            console: Default::default(),
        };
        let written = RefCell::new(Vec::new());
        let outcome = opened.run(|opened| {
            for_each_translation(opened, |row, _| {
                let backend = &opened.setup.model.backend;
                anyhow::ensure!(backend.is_tuned() || row == 0, "DriverError(CUDA_ERROR_LAUNCH_FAILED)");
                written.borrow_mut().push((row, backend.name()));
                Ok(())
            })
        });
        outcome.unwrap();
        assert_eq!(written.into_inner(), [(0, "CPU (plain)"), (1, "CPU"), (2, "CPU")]);
    }
}
