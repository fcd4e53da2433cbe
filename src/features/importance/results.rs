//! The files in a result folder from which the window, or a later command, takes up a run.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Curves, Purpose, Search, Sweep};
use crate::analysis::experiment::Experiment;
use crate::analysis::result_files::{self, ENDING};
use crate::common::checksummed;
use crate::common::files::file_name;
use crate::common::output::move_to_earlier;
use crate::engine::heads::Edit;

const VERSION: u32 = 3;
/// Results that only zero heads are still written so, for an earlier Headscope to open. It would misread any others.
const VERSION_WITHOUT_EDITS: u32 = 2;

fn version_for(experiment: &Experiment) -> u32 {
    let only_zeroes = experiment.ablation.is_zero() && experiment.base.only_zeroes();
    if only_zeroes { VERSION_WITHOUT_EDITS } else { VERSION }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Results {
    version: u32,
    pub sweep: Sweep,
    pub curves: Option<Curves>,
    pub search: Option<Search>,
    /// The curves that the linguistic analysis counts, with their translations.
    pub category_curves: Option<Curves>,
}

impl Results {
    pub fn new(sweep: Sweep) -> Self {
        Self { version: version_for(&sweep.experiment), sweep, curves: None, search: None, category_curves: None }
    }

    pub fn set_curves(&mut self, purpose: Purpose, curves: Curves) {
        match purpose {
            Purpose::Pruning => self.curves = Some(curves),
            Purpose::Categories => self.category_curves = Some(curves),
        }
    }

    /// Loses nothing: it adds to a file of the same run, and moves any other into the subfolder `earlier`.
    pub fn write(&self, folder: &Path, name: &str) -> Result<()> {
        let path = folder.join(format!("{name}{ENDING}"));
        let mut whole = Self { version: version_for(&self.sweep.experiment), ..self.clone() };
        if path.exists() && !Self::read(&path).is_ok_and(|old| whole.absorb(old)) {
            move_to_earlier(folder, name, ENDING)?;
        }
        checksummed::write(&path, &whole)
    }

    /// Checks results that were read from a file, and scores their translations.
    pub fn restored(self) -> Result<Self> {
        let mut results = self.checked()?;
        results.sweep.score()?;
        Ok(results)
    }

    fn checked(mut self) -> Result<Self> {
        for curves in self.curves.iter_mut().chain(&mut self.category_curves) {
            curves.restore(&self.sweep.experiment)?;
        }
        if let Some(search) = &mut self.search {
            search.restore(&self.sweep.experiment);
        }
        self.sweep.check()?;
        Ok(self)
    }

    /// The newest run there, with all of its parts.
    pub fn open(path: &Path) -> Result<Self> {
        let mut parts = Self::all_at(path);
        let mut newest = parts.next().with_context(|| format!("{} holds no results", path.display()))??;
        for part in parts {
            newest.absorb(part?);
        }
        newest.sweep.score()?;
        Ok(newest)
    }

    /// What is there of the same sweep by zeroing, if these are results under means.
    pub(super) fn open_zeroing(&self, path: &Path) -> Result<Option<Self>> {
        let experiment = Experiment::clone(&self.sweep.experiment);
        if experiment.ablation.is_zero() {
            return Ok(None);
        }
        let mut zeroing = Self::new(Sweep::new(experiment.under(&Edit::Zero)));
        let mut is_there = false;
        for part in Self::all_at(path) {
            is_there |= zeroing.take_up(part?)?;
        }
        Ok(is_there.then_some(zeroing))
    }

    fn all_at(path: &Path) -> impl Iterator<Item = Result<Self>> {
        result_files::at(path).into_iter().map(|file| Self::read(&file))
    }

    /// As [`Self::absorb`], and scores the translations that it gains.
    pub(super) fn take_up(&mut self, part: Self) -> Result<bool> {
        let is_same = self.absorb(part);
        if is_same {
            self.sweep.score()?;
        }
        Ok(is_same)
    }

    /// Fills its gaps from `part`, if that is of the same run.
    fn absorb(&mut self, part: Self) -> bool {
        let is_same = part.sweep.experiment.is_same(&self.sweep.experiment);
        if is_same {
            self.sweep.absorb(part.sweep);
            self.curves = self.curves.take().or(part.curves);
            self.search = self.search.take().or(part.search);
            self.category_curves = self.category_curves.take().or(part.category_curves);
        }
        is_same
    }

    /// Its translations are left unscored, since they may be of another run, known already, or only to be written again.
    pub(super) fn read(file: &Path) -> Result<Self> {
        checksummed::read(file, VERSION)
            .and_then(Self::checked)
            .with_context(|| format!("cannot open the results in {}", file_name(file)))
    }
}
