//! The wait from a user's action to its finished result, on a small input and on one ten times as large.
//!
//! Each is timed in a workspace of its own, which does all its usual work in the background but draws no frames.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use headscope::internals::analysis::store::Store;
use headscope::internals::app::{Action, MaskAction, Options, State, Workspace};
use headscope::internals::data::metrics::quantile;
use headscope::internals::engine::decode::Setup;
use headscope::internals::engine::heads::{HeadId, HeadMask};

use crate::{milliseconds, opening, options};

const CLICKS: usize = 7;

/// One row of the table.
pub struct Wait {
    pub name: &'static str,
    /// The size of the small input, in `unit`.
    pub size: usize,
    pub unit: &'static str,
    /// The milliseconds for an input of some size.
    pub time: fn(usize) -> Result<f64>,
}

pub fn print_table<'a>(waits: impl Iterator<Item = &'a Wait>) {
    println!("| From the action to its result | Input | Wait | Ten times the input |\n|---|--:|--:|--:|");
    for &Wait { name, size, unit, time } in waits {
        // One that fails does not keep the others from being timed.
        let cell = |size| time(size).map_or_else(|error| format!("failed: {error:#}"), readable);
        println!("| {name} | {size} {unit} | {} | {} |", cell(size), cell(10 * size));
    }
}

fn readable(milliseconds: f64) -> String {
    match milliseconds {
        ..10.0 => format!("{milliseconds:.1} ms"),
        ..1000.0 => format!("{milliseconds:.0} ms"),
        _ => format!("{:.1} s", milliseconds / 1000.0),
    }
}

pub struct User(pub Workspace);

impl User {
    /// With a bundled model and so many rows of the demo corpus.
    pub fn opening(model: &str, rows: usize) -> Self {
        Self::storing(model, rows, Store::default())
    }

    pub fn storing(model: &str, rows: usize, store: Store) -> Self {
        let mut user = Self(Workspace::new(Options { store, ..options() }, || {}));
        user.prepare(opening(model, rows));
        user
    }

    pub fn setup(&self) -> Result<Setup> {
        self.0.state().setup().cloned().context("the model did not open")
    }

    /// Acts, and lets all work end.
    pub fn prepare(&mut self, actions: impl IntoIterator<Item = Action>) {
        actions.into_iter().for_each(|action| self.0.dispatch(action));
        self.0.wait_until_idle();
    }

    pub fn wait(&mut self, actions: impl IntoIterator<Item = Action>, is_done: impl Fn(&State) -> bool) -> Result<f64> {
        let started = Instant::now();
        actions.into_iter().for_each(|action| self.0.dispatch(action));
        ensure!(self.0.wait_until(is_done), "the work ended without its result");
        Ok(milliseconds(started))
    }

    /// The median of `time` for heads from all over the grid.
    pub fn over_heads(&mut self, mut time: impl FnMut(&mut Self, HeadId) -> Result<f64>) -> Result<f64> {
        let heads = Vec::from_iter(self.setup()?.model.layout().heads());
        let times = (0..CLICKS).map(|click| time(self, heads[(2 * click + 1) * heads.len() / (2 * CLICKS)]));
        Ok(quantile(&times.collect::<Result<Vec<_>>>()?, 0.5))
    }

    /// The median wait after a click that masks one head of the full model.
    pub fn wait_after_click(&mut self, is_done: impl Fn(&State) -> bool) -> Result<f64> {
        self.over_heads(|user, head| {
            user.prepare([Action::Mask(MaskAction::Set(HeadMask::default()))]);
            user.wait([Action::Mask(MaskAction::Toggle(vec![head]))], &is_done)
        })
    }
}
