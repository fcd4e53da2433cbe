//! Progress bars, drawn on standard error when it is a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console::Console;
use super::inputs::{Inputs, Opened};
use crate::analysis::run_context::{Progress, RunContext};
use crate::analysis::store::Store;
use crate::common::control::Control;
use crate::common::wording::duration;
use crate::engine::checkpoint::Download;

fn styled(console: &Console, length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear);
    console.watch(&bar);
    bar
}

pub fn bar(console: &Console, stage: &'static str, length: usize) -> ProgressBar {
    styled(console, length as u64, "{prefix} {wide_bar} {pos}/{len}, {eta} left").with_prefix(stage)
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
    with_store(opened, &inputs.store(), work)
}

pub(super) fn with_store<T>(
    Opened { setup, console, .. }: &Opened,
    store: &Store,
    work: impl FnOnce(RunContext<'_>, &ProgressBar) -> Result<T>,
) -> Result<T> {
    let bar = styled(console, 0, "{prefix} {wide_bar} {pos}/{len}{msg}");
    let report = |Progress { stage, done, total, time_left }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_prefix(stage);
        bar.set_message(time_left.map(|time| format!(", {} left", duration(time))).unwrap_or_default());
    };
    work(RunContext { setup, store, control: console, report: &report }, &bar)
}

pub struct Downloads<'a> {
    console: &'a Console,
    bar: ProgressBar,
}

impl<'a> Downloads<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, bar: styled(console, 0, "{prefix} {wide_bar} {bytes}/{total_bytes}, {eta} left") }
    }

    pub fn show(&self, download: Download<'_>) -> Result<()> {
        let stage = format!("Downloading {}", download.file);
        if self.bar.prefix() != stage || self.bar.length() == Some(0) {
            self.bar.reset();
            self.bar.set_length(download.total.unwrap_or(0));
            self.bar.set_prefix(stage);
        }
        self.bar.set_position(download.bytes);
        self.console.proceed()
    }
}
