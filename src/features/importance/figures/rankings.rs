//! The ranking by zeroing against that by means.
//!
//! Zeroing takes away what a head says about the sentence, and also the constant that later layers expect from it.
//! A mean takes away only the first. So a head that is important only when zeroed is an artefact of zeroing.

use std::collections::BTreeMap;

use super::scatter::{MOST_NAMED, head_points};
use super::{Findings, column_text};
use crate::analysis::figures::provenance;
use crate::common::wording::{counted, decimal, signed};
use crate::data::metrics::spearman;
use crate::engine::heads::HeadId;
use crate::features::importance::Column;
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Series, SeriesKind, Table};

/// The note says how many of so many first heads the two rankings share.
const TOP: usize = 10;

/// Two sweeps that differ only in their ablation.
#[derive(Clone, Copy)]
pub struct Rankings<'a> {
    pub by_zeroing: Findings<'a>,
    pub by_means: Findings<'a>,
}

/// One head. Each pair is by zeroing, and then by means.
struct Ranked {
    head: HeadId,
    changes: [f64; 2],
    /// From 1, for the most important. Heads that tie share the mean of their places.
    ranks: [f64; 2],
}

impl Ranked {
    /// By what factor its ranks differ, since far down a ranking many places are mere noise. Both ranks first grow by
    /// a tenth of the number of `heads`, so that a swap among the very first does not count as large either.
    fn disagreement(&self, heads: usize) -> f64 {
        let [one, other] = self.ranks.map(|rank| rank + heads as f64 / 10.0);
        one.max(other) / one.min(other)
    }
}

impl Rankings<'_> {
    /// The columns that heads can be ranked by.
    pub const COLUMNS: [Column; 3] = [Column::Bleu, Column::Loss, Column::Changed];

    pub fn figure_name(column: Column) -> String {
        format!("zeroing-against-means-{}", column_text(column).code)
    }

    /// One for each column that both sweeps have finished.
    pub fn figures(&self) -> Vec<Figure> {
        Self::COLUMNS.into_iter().filter_map(|column| self.figure(column)).collect()
    }

    fn figure(&self, column: Column) -> Option<Figure> {
        let heads = self.ranked(column)?;
        let named = most_disagreeing(&heads);
        let chart = Chart {
            x_title: "Rank by zeroing (1 is the most important)".to_owned(),
            y_title: "Rank by means".to_owned(),
            categories: Vec::new(),
            series: series(&heads, &named, column),
            table: table(&heads, &named, column),
        };
        let title = format!("Zeroing against means: {}", ranked_by(column));
        let provenance = provenance::of_experiment(&self.by_means.sweep.experiment, column.score())
            .replacing("ablation", "zero and mean".to_owned());
        Some(Figure::new(&Self::figure_name(column), &title, &self.note(&heads, &named, column), provenance, chart))
    }

    /// The heads in use, in grid order.
    fn ranked(&self, column: Column) -> Option<Vec<Ranked>> {
        let both = [self.by_zeroing, self.by_means];
        let is_whole = |one: &Findings<'_>| one.sweep.is_finished(column.pass()) && one.summary.sentences(column) > 0;
        let heads = Vec::from_iter(self.by_means.sweep.experiment.heads_in_use().map(|(_, head)| head));
        if heads.is_empty() || !both.iter().all(is_whole) {
            return None;
        }
        let changes = both.map(|findings| {
            let values = findings.summary.values(column);
            Vec::from_iter(heads.iter().map(|head| values[head]))
        });
        // An important head lowers BLEU, and raises the others.
        let sign = if column == Column::Bleu { 1.0 } else { -1.0 };
        let ranks = changes.each_ref().map(|changes| ranks_from_least(changes.iter().map(|change| sign * change)));
        let at = |place: usize, both: &[Vec<f64>; 2]| both.each_ref().map(|values| values[place]);
        let ranked = |(place, head)| Ranked { head, changes: at(place, &changes), ranks: at(place, &ranks) };
        Some(heads.into_iter().enumerate().map(ranked).collect())
    }

    fn note(&self, heads: &[Ranked], named: &[HeadId], column: Column) -> String {
        let (by_zeroing, by_means): (Vec<_>, Vec<_>) = heads.iter().map(|head| (head.ranks[0], head.ranks[1])).unzip();
        let agreement = spearman(&by_zeroing, &by_means).map_or("undefined".to_owned(), |found| decimal(found, 2));
        let sentences = counted(self.by_means.summary.sentences(column), "sentence");
        let mut note = format!("Spearman's correlation of the two rankings is {agreement}, over {sentences}.");
        if heads.len() >= 2 * TOP {
            let shared = heads.iter().filter(|head| head.ranks.iter().all(|&rank| rank <= TOP as f64)).count();
            note += &format!(" Their first {TOP} have {} in common.", counted(shared, "head"));
        }
        if !named.is_empty() {
            let names = Vec::from_iter(named.iter().map(HeadId::to_string)).join(", ");
            note += &format!(" They disagree most on {names}.");
            note += " Above the line, zeroing makes a head look more important.";
        }
        let can_rank = |one: Findings<'_>| one.summary.can_rank(column);
        if column != Column::Changed && !(can_rank(self.by_zeroing) && can_rank(self.by_means)) {
            note += " This corpus is too small to rank most heads, so some of the disagreement is noise.";
        }
        note
    }
}

fn ranked_by(column: Column) -> &'static str {
    match column {
        Column::Bleu => "BLEU",
        Column::Loss => "reference loss",
        _ => "sentences changed",
    }
}

fn ranks_from_least(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let rank = |value: f64| {
        let before = values.clone().filter(|&other| other < value).count();
        let tied = values.clone().filter(|&other| other == value).count();
        before as f64 + (tied as f64 + 1.0) / 2.0
    };
    values.clone().map(rank).collect()
}

fn most_disagreeing(heads: &[Ranked]) -> Vec<HeadId> {
    let disagreement = |head: &Ranked| head.disagreement(heads.len());
    let mut moving = Vec::from_iter(heads.iter().filter(|head| disagreement(head) > 1.0));
    moving.sort_by(|a, b| disagreement(b).total_cmp(&disagreement(a)));
    moving.into_iter().take(MOST_NAMED).map(|head| head.head).collect()
}

fn series(heads: &[Ranked], named: &[HeadId], column: Column) -> Vec<Series> {
    let points: BTreeMap<_, _> = heads.iter().map(|head| (head.head, (head.ranks[0], head.ranks[1]))).collect();
    let mut series = head_points(&points, named, |x, y| format!("rank {x} by zeroing and {y} by means"));
    for datum in series.iter_mut().flat_map(|series| &mut series.data) {
        let pointed_at = datum.target.as_ref().and_then(|target| target.get::<HeadId>());
        let Some(Ranked { changes, .. }) = heads.iter().find(|head| Some(head.head) == pointed_at) else {
            continue;
        };
        let [by_zeroing, by_means] = changes.map(|change| signed(change, if column == Column::Loss { 3 } else { 2 }));
        datum.description += &format!("\n{}: {by_zeroing} and {by_means}", column_text(column).name);
    }
    let ends = [1.0, heads.len() as f64].map(|rank| Datum { x: rank, y: rank, ..Datum::default() });
    series.insert(0, Series { name: String::new(), kind: SeriesKind::Guide, ink: Ink::Grey, data: ends.into() });
    series
}

fn table(heads: &[Ranked], named: &[HeadId], column: Column) -> Table {
    let code = column_text(column).code;
    let change = if column == Column::Changed { code.to_owned() } else { format!("delta_{code}") };
    let mut table = Table::default();
    table.add_column("head", heads.iter().map(|head| Cell::text(head.head.to_string())));
    for (side, ablation) in ["zero", "mean"].into_iter().enumerate() {
        table.add_column(&format!("{ablation}_{change}"), heads.iter().map(|head| Cell::Number(head.changes[side])));
        table.add_column(&format!("{ablation}_rank"), heads.iter().map(|head| Cell::Number(head.ranks[side])));
    }
    table.add_column("named", heads.iter().map(|head| Cell::Flag(named.contains(&head.head))));
    table
}

#[cfg(test)]
mod tests {
    #[test]
    fn heads_that_tie_share_the_mean_of_their_places() {
        assert_eq!(super::ranks_from_least([0.0, -3.0, -0.0, 2.0].into_iter()), [2.5, 1.0, 2.5, 4.0]);
    }
}
