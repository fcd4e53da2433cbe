//! Progress bars, drawn on standard error when it is a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::inputs::{Inputs, Opened};
use crate::analysis::run_context::{Progress, RunContext};
use crate::analysis::store::Store;
use crate::common::control::Uninterrupted;
use crate::common::wording::duration;
use crate::engine::checkpoint::Download;
use crate::engine::decode::Setup;

fn styled(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn bar(message: &'static str, length: usize) -> ProgressBar {
    styled(length as u64, "{msg} {wide_bar} {pos}/{len}, {eta} left").with_message(message)
}

/// Runs `work` with its progress on a bar.
pub fn with_context<T>(opened: &Opened, inputs: &Inputs, work: impl FnOnce(RunContext<'_>) -> Result<T>) -> Result<T> {
    with_context_and_bar(opened, inputs, |context, _| work(context))
}

/// For work that prints lines of its own, which it must do while the bar is suspended.
pub fn with_context_and_bar<T>(
    opened: &Opened,
    inputs: &Inputs,
    work: impl FnOnce(RunContext<'_>, &ProgressBar) -> Result<T>,
) -> Result<T> {
    with_store(&opened.setup, &inputs.store(), work)
}

pub(super) fn with_store<T>(
    setup: &Setup,
    store: &Store,
    work: impl FnOnce(RunContext<'_>, &ProgressBar) -> Result<T>,
) -> Result<T> {
    let bar = styled(0, "{prefix} {wide_bar} {pos}/{len}{msg}");
    let report = |Progress { stage, done, total, time_left }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_prefix(stage);
        bar.set_message(time_left.map(|time| format!(", {} left", duration(time))).unwrap_or_default());
    };
    work(RunContext { setup, store, control: &Uninterrupted, report: &report }, &bar)
}

pub struct Downloads(ProgressBar);

impl Default for Downloads {
    fn default() -> Self {
        Self(styled(0, "Downloading {msg} {wide_bar} {bytes}/{total_bytes}, {eta} left"))
    }
}

impl Downloads {
    pub fn show(&self, download: Download<'_>) -> Result<()> {
        if self.0.message() != download.file || self.0.length() == Some(0) {
            self.0.reset();
            self.0.set_length(download.total.unwrap_or(0));
            self.0.set_message(download.file.to_owned());
        }
        self.0.set_position(download.bytes);
        Ok(())
    }
}
