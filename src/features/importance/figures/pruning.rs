//! The pruning curves, and the table of a search.

use crate::analysis::experiment::Experiment;
use crate::analysis::figures::provenance::{self, Score};
use crate::common::wording::{counted, decimal, grouped};
use crate::data::metrics::Scores;
use crate::engine::heads::HeadMask;
use crate::features::importance::{Curves, FEWEST_CHECKED, NEW_SENTENCES, Order, Point, Search, Verdict};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Provenance, Series, SeriesKind, Table, Target};

/// A line for each ranked order, and the random ones as a band. `value` gives the height of a point by its place.
pub fn order_series(experiment: &Experiment, curves: &Curves, unit: &str, value: impl Fn(usize) -> f64) -> Vec<Series> {
    let valued: Vec<_> = curves.points.iter().enumerate().map(|(place, point)| (point, value(place))).collect();
    let datum = |&(point, y): &(&Point, f64), which: &str| Datum {
        x: point.heads.len() as f64,
        y,
        description: format!("{} masked, {which}: {unit} {}", counted(point.heads.len(), "head"), decimal(y, 2)),
        target: Some(Target::to(experiment.base.with(point.heads.iter().copied()))),
        ..Datum::default()
    };
    let line = |name: &str, order, ink| {
        let data = valued.iter().filter(|point| point.0.order == order).map(|point| datum(point, &name.to_lowercase()));
        Series { name: name.to_owned(), kind: SeriesKind::Line, ink, data: data.collect() }
    };
    let mut random: Vec<_> = valued.iter().filter(|point| matches!(point.0.order, Order::Random(_))).collect();
    random.sort_by(|a, b| a.0.heads.len().cmp(&b.0.heads.len()).then(a.1.total_cmp(&b.1)));
    let draws = random.chunk_by(|a, b| a.0.heads.len() == b.0.heads.len());
    let band = draws.clone().map(|draws| Datum { low: draws[0].1, target: None, ..datum(draws[draws.len() - 1], "") });
    let middle = draws.map(|draws| datum(draws[draws.len() / 2], "the median random draw"));
    vec![
        Series { name: String::new(), kind: SeriesKind::Band, ink: Ink::Grey, data: band.collect() },
        Series { name: "Random".to_owned(), kind: SeriesKind::Line, ink: Ink::Grey, data: middle.collect() },
        line("Unimportant first", Order::Unimportant, Ink::Blue),
        line("Important first", Order::Important, Ink::Orange),
    ]
}

pub fn seed_cell(order: Order) -> Cell<'static> {
    if let Order::Random(seed) = order { Cell::Count(seed as usize) } else { Cell::Blank }
}

/// Which sentences are behind the curves.
pub fn progress_note(curves: &Curves) -> String {
    let so_far = if curves.is_finished { String::new() } else { format!(" So far, {} are scored.", curves.sentences) };
    format!("{}{so_far}", curves.split)
}

fn split_provenance(experiment: &Experiment, split: &str) -> Provenance {
    provenance::of_experiment(experiment, Some(Score::Bleu)).with_uncaptioned("split", split.to_owned())
}

/// Zhou et al., Fig. 2.
pub fn curves(experiment: &Experiment, curves: &Curves) -> Figure {
    let mask = |point: &Point| experiment.base.with(point.heads.iter().copied());
    let series = order_series(experiment, curves, "BLEU", |point| curves.points[point].scores.bleu);
    let (mut table, points) = (Table::default(), curves.points.iter());
    table.add_column("order", points.clone().map(|point| Cell::text(point.order.code())));
    table.add_column("masked", points.clone().map(|point| Cell::Count(point.heads.len())));
    table.add_column("seed", points.clone().map(|point| seed_cell(point.order)));
    table.add_column("bleu", points.clone().map(|point| Cell::Number(point.scores.bleu)));
    table.add_column("chrf", points.clone().map(|point| Cell::Number(point.scores.chrf)));
    table.add_column("heads", points.map(|point| Cell::Long(mask(point).to_string())));

    let draws = curves.points.iter().filter(|point| matches!(point.order, Order::Random(_)) && point.heads.is_empty());
    let note =
        format!("{} The band spans {} random orders, around their median.", progress_note(curves), draws.count());
    let [x_title, y_title] = ["Heads masked", "BLEU"].map(str::to_owned);
    let chart = Chart { x_title, y_title, categories: Vec::new(), series, table };
    Figure::new("curves", "BLEU as heads are masked", &note, split_provenance(experiment, &curves.split), chart)
}

pub fn search(experiment: &Experiment, search: &Search) -> Figure {
    let Search { budget, split, mask, searched, held_out, .. } = search;
    let (mut table, rows) = (Table::default(), [searched, held_out]);
    table.add_column("sentences", ["ranking", "scoring"].map(Cell::text));
    table.add_column("budget", [*budget; 2].map(Cell::Number));
    table.add_column("masked", [mask.len(); 2].map(Cell::Count));
    table.add_column("baseline_bleu", rows.map(|scores| Cell::Number(scores[0].bleu)));
    table.add_column("bleu", rows.map(|scores| Cell::Number(scores[1].bleu)));
    table.add_column("baseline_chrf", rows.map(|scores| Cell::Number(scores[0].chrf)));
    table.add_column("chrf", rows.map(|scores| Cell::Number(scores[1].chrf)));
    table.add_column("heads", [mask, mask].map(HeadMask::to_string).map(Cell::Long));
    let bound = if let Verdict::Within { bound } = search.verdict { Some(bound) } else { None };
    table.add_column("loss_bound", [Cell::Blank, bound.map_or(Cell::Blank, Cell::Number)]);
    let title = match search.verdict {
        Verdict::Within { .. } => format!("The largest mask found within {budget} BLEU"),
        Verdict::Unchecked => format!("A mask fitted to {budget} BLEU on its ranking sentences"),
        Verdict::NoHeadFits { .. } | Verdict::TooFewSentences { .. } => format!("No mask within {budget} BLEU"),
    };
    Figure::new("budget", &title, &search_note(experiment, search), split_provenance(experiment, split), table)
}

/// What the search found, and what that says about new text.
fn search_note(experiment: &Experiment, search: &Search) -> String {
    let change = |[before, after]: [Scores; 2]| format!("{} → {}", decimal(before.bleu, 2), decimal(after.bleu, 2));
    let added = search.mask.distance(&experiment.base);
    let heads = counted(added, if experiment.base.is_empty() { "head" } else { "more head" });
    let budget = search.budget;
    match search.verdict {
        Verdict::Within { bound } => format!(
            "{heads}{} within {budget} BLEU: {} on sentences that the ranking never saw. On {} or more new sentences \
             like these, expect to lose at most {}, about nine times in ten.",
            if search.is_partial { " so far" } else { "" },
            change(search.held_out),
            grouped(NEW_SENTENCES),
            decimal(bound, 2)
        ),
        Verdict::NoHeadFits { bound } => format!(
            "No mask: these sentences cannot promise {budget} BLEU, since even one head might lose {} on new text. \
             Use a larger corpus or budget.",
            decimal(bound, 2)
        ),
        Verdict::TooFewSentences { checked } => format!(
            "No mask: the corpus is too small to promise anything. It leaves {} to check on after the ranking, \
             and a budget needs {FEWEST_CHECKED}.",
            counted(checked, "different sentence")
        ),
        Verdict::Unchecked => format!(
            "{heads}, from an earlier Headscope, whose search promises nothing for new text: BLEU {} on the sentences \
             that it was fitted to{}. Search again for a mask that keeps the budget.",
            change(search.searched),
            if search.is_held_out { format!(", and {} on others", change(search.held_out)) } else { String::new() }
        ),
    }
}
