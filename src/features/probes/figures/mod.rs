//! The charts and tables of probes (Tang et al., Table 3 and Figs. 1 to 6).

mod charts;
mod tables;

use std::sync::Arc;

use super::choice::ProbeChoice;
use super::measure::{Probed, Score};
use super::probe::Probe;
use super::words::ProbeData;
use crate::analysis::figures::provenance;
use crate::common::wording::counted;
use crate::plot::{Figure, Picture};

/// The results of one model, and of any that it is compared with.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub data: &'a ProbeData,
    pub all: &'a [Arc<Probed>],
    pub choice: &'a ProbeChoice,
}

/// A probe that has a score.
struct Point<'a> {
    side: &'a Probed,
    /// Along the axis.
    place: usize,
    probe: Probe,
    score: Score,
}

impl<'a> Sides<'a> {
    pub fn only(self, place: usize) -> Self {
        Self { all: &self.all[place..=place], ..self }
    }

    fn points(&self, side: &'a Probed, probes: impl IntoIterator<Item = Probe>) -> Vec<Point<'a>> {
        let point = |(place, probe)| Some(Point { side, place, score: side.score(self.data, &probe)?, probe });
        probes.into_iter().enumerate().filter_map(point).collect()
    }

    fn figure(&self, name: &str, title: &str, note: &str, picture: impl Picture) -> Figure {
        let mut provenance = provenance::of_run(&self.all[0].run, &self.data.name, &self.all[0].mask);
        let described = |side: &Arc<Probed>| match &side.run.model {
            model if side.mask.is_empty() => model.clone(),
            model if only_zeroes(side) => format!("{model} without {}", side.mask),
            model => format!("{model} with {}", side.mask),
        };
        if self.all.len() > 1 {
            // The full model may come first, and only the side under the mask takes means.
            let means = self.all.iter().find_map(|side| side.mask.means());
            provenance = provenance::with_means(provenance, means);
            provenance = provenance.with("beside", Vec::from_iter(self.all[1..].iter().map(described)).join("; "));
        }
        Figure::new(name, title, note, provenance, picture)
    }
}

fn side_name(side: &Probed) -> String {
    let model = &side.run.model;
    let treated = if only_zeroes(side) { "masked" } else { "edited" };
    if side.mask.is_empty() {
        model.clone()
    } else {
        format!("{model}, {} {treated}", counted(side.mask.len(), "head"))
    }
}

fn only_zeroes(side: &Probed) -> bool {
    side.mask.edits().all(|(_, edit)| edit.is_zero())
}

/// A key of FEATS may differ from a task in its case alone, which some file systems ignore.
fn slug(task: &str) -> String {
    let plain = task.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    if task.starts_with(char::is_lowercase) { plain } else { format!("feats-{plain}") }
}
