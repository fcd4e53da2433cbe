//! The pruning curves, and the table of a search.

pub use super::pruning_marks::{CurrentMask, Marks};
use super::worded_for;
use crate::analysis::experiment::Experiment;
use crate::analysis::figures::provenance::{self, Score};
use crate::common::wording::{counted, decimal, grouped};
use crate::data::metrics::Scores;
use crate::engine::heads::HeadMask;
use crate::features::importance::{Curves, FEWEST_CHECKED, NEW_SENTENCES, Order, Results, Search, Verdict};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Provenance, Series, SeriesKind, Table, Target};

/// A line for each ranked order, and the random ones as a band. `value` gives the height of a point by its place.
pub fn order_series(experiment: &Experiment, curves: &Curves, unit: &str, value: impl Fn(usize) -> f64) -> Vec<Series> {
    let points = &curves.points;
    let heights: Vec<_> = (0..points.len()).map(value).collect();
    let masked = |place: usize| points[place].heads.len();
    let ablated = worded_for(&experiment.ablation, "masked");
    let datum = |place: usize, which: &str| {
        let y = heights[place];
        let description = format!("{} {ablated}, {which}: {unit} {}", counted(masked(place), "head"), decimal(y, 2));
        let target = Some(Target::to(points[place].mask(experiment)));
        Datum { x: masked(place) as f64, y, description, target, ..Datum::default() }
    };
    let line = |name: &str, order, ink| {
        let places = (0..points.len()).filter(|&place| points[place].order == order);
        let data = places.map(|place| datum(place, &name.to_lowercase())).collect();
        Series { name: name.to_owned(), kind: SeriesKind::Line, ink, data }
    };
    let mut random: Vec<_> = (0..points.len()).filter(|&at| matches!(points[at].order, Order::Random(_))).collect();
    random.sort_by(|&a, &b| masked(a).cmp(&masked(b)).then(heights[a].total_cmp(&heights[b])));
    let draws = random.chunk_by(|&a, &b| masked(a) == masked(b));
    let span = |draws: &[usize]| Datum { low: heights[draws[0]], target: None, ..datum(draws[draws.len() - 1], "") };
    let band = draws.clone().map(span);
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

/// The curves of `results`, with their search marked.
pub fn curves_of(results: &Results) -> Option<Figure> {
    let marks = Marks { search: results.search.as_ref(), current: None };
    Some(curves(&results.sweep.experiment, results.curves.as_ref()?, marks))
}

/// Zhou et al., Fig. 2.
pub fn curves(experiment: &Experiment, curves: &Curves, marks: Marks<'_>) -> Figure {
    let mut series = order_series(experiment, curves, "BLEU", |point| curves.points[point].scores.bleu);
    let points = curves.points.iter();
    let mut table = Table::default();
    table.add_column("order", points.clone().map(|point| Cell::text(point.order.code())));
    table.add_column("masked", points.clone().map(|point| Cell::Count(point.heads.len())));
    table.add_column("seed", points.clone().map(|point| seed_cell(point.order)));
    table.add_column("bleu", points.clone().map(|point| Cell::Number(point.scores.bleu)));
    table.add_column("chrf", points.clone().map(|point| Cell::Number(point.scores.chrf)));
    table.add_column("heads", points.map(|point| Cell::Long(point.mask(experiment).to_string())));

    let draws = curves.points.iter().filter(|point| matches!(point.order, Order::Random(_)) && point.heads.is_empty());
    let mut note =
        format!("{} The band spans {} random orders, around their median.", progress_note(curves), draws.count());
    for mark in marks.on(experiment, curves) {
        note += &format!(" {}", mark.note);
        series.push(mark.series);
    }
    let [title, x_title, y_title] =
        ["BLEU as heads are masked", "Heads masked", "BLEU"].map(|label| worded_for(&experiment.ablation, label));
    let chart = Chart { x_title, y_title, categories: Vec::new(), series, table };
    let mut provenance = split_provenance(experiment, &curves.split);
    provenance.0.extend(marks.fields());
    Figure::new("curves", &title, &note, provenance, chart)
}

pub fn search(experiment: &Experiment, search: &Search) -> Figure {
    let Search { budget, split, mask, searched, held_out, .. } = search;
    let rows = [searched, held_out];
    let mut table = Table::default();
    table.add_column("sentences", ["ranking", "scoring"].map(Cell::text));
    table.add_column("budget", [*budget; 2].map(Cell::Number));
    table.add_column("masked", [mask.len(); 2].map(Cell::Count));
    table.add_column("baseline_bleu", rows.map(|[before, _]| Cell::Number(before.bleu)));
    table.add_column("bleu", rows.map(|[_, after]| Cell::Number(after.bleu)));
    table.add_column("baseline_chrf", rows.map(|[before, _]| Cell::Number(before.chrf)));
    table.add_column("chrf", rows.map(|[_, after]| Cell::Number(after.chrf)));
    table.add_column("heads", [mask, mask].map(HeadMask::to_string).map(Cell::Long));
    let bound = if let Verdict::Within { bound } = search.verdict { Cell::Number(bound) } else { Cell::Blank };
    table.add_column("loss_bound", [Cell::Blank, bound]);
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
    let noun = if experiment.ablation.is_zero() { "head" } else { "mean-ablated head" };
    let heads = counted(added, &if experiment.base.is_empty() { noun.to_owned() } else { format!("more {noun}") });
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
