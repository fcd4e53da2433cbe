//! Where a head acts: token by token in one pair, and by part and by word over a set.

use std::collections::BTreeMap;

use super::{PairRow, add_numbers, extent, mark, provenance_of, series};
use crate::common::wording::{counted, excerpt, signed};
use crate::data::metrics::bootstrap::{FEWEST_TO_TEST, RESAMPLES};
use crate::engine::heads::{Edit, Patch};
use crate::features::pairs::{Part, Position, Positions};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Provenance, Series, SeriesKind, Table, Target};

const MOST_WORDS: usize = 20;
const BARS: SeriesKind = SeriesKind::Bars(0.72);
const CHANGE: &str = "Change in the margin, in nats";
/// For a result that is not finished, and is soon drawn again.
const QUICK_RESAMPLES: usize = 500;

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeCue => "before the cue",
            Self::Cue => "the cue",
            Self::AfterCue => "after the cue",
            Self::BeforeChoice => "before the choice",
            Self::Choice => "the choice",
            Self::AfterChoice => "after the choice",
        }
    }

    fn is_in_source(self) -> bool {
        self < Self::BeforeChoice
    }
}

/// A word's changes, each summed over its tokens in one row.
struct WordChanges<'a> {
    word: &'a str,
    by_row: BTreeMap<usize, f64>,
}

impl WordChanges<'_> {
    fn mean(&self) -> f64 {
        self.by_row.values().sum::<f64>() / self.by_row.len() as f64
    }
}

impl Positions {
    pub const CHARTS: [&str; 2] = ["contrast-positions", "contrast-words"];
    pub const TABLE: &str = "contrast-tokens";

    pub fn summary(&self) -> String {
        let wholes = Vec::from_iter(self.rows.scored().map(|(_, row)| f64::from(row.whole_change)));
        if wholes.is_empty() {
            return format!("{}.", extent(&self.rows));
        }
        let whole = signed(wholes.iter().sum::<f64>() / wholes.len() as f64, 2);
        format!(
            "{}, patching {} at all positions at once changes the margin by {whole}.",
            extent(&self.rows),
            self.head
        )
    }

    pub fn figures(&self) -> Vec<Figure> {
        let table = self.row.is_none().then(|| self.tokens_figure());
        [self.chart(), self.words_chart(), table].into_iter().flatten().collect()
    }

    /// By token if one row was asked for, and else by part.
    pub fn chart(&self) -> Option<Figure> {
        self.row.map_or_else(|| self.parts_chart(), |row| self.row_chart(row))
    }

    pub fn row_chart(&self, row: usize) -> Option<Figure> {
        let measured = self.rows.get(row)?.as_ref().ok()?;
        let bar = |(x, position): (usize, &Position)| {
            let change = f64::from(position.change);
            mark(x as f64, change, format!("{}, {}: {}", position.piece, position.part.name(), signed(change, 2)))
        };
        let bars = |name, ink, is_shown: fn(Part) -> bool| {
            let shown = measured.positions.iter().enumerate().filter(|(_, position)| is_shown(position.part));
            series(name, BARS, ink, shown.map(bar))
        };
        let series = vec![
            bars("The cue", Ink::Blue, |part| part == Part::Cue),
            bars("The choice", Ink::Green, |part| part == Part::Choice),
            bars("Other tokens", Ink::Orange, |part| !matches!(part, Part::Cue | Part::Choice)),
        ];
        let categories = measured.positions.iter().map(|position| position.piece.clone()).collect();
        let table = self.tokens_table(measured.positions.iter().map(|position| (row, position)));
        let chart =
            Chart { x_title: "The token patched".to_owned(), y_title: CHANGE.to_owned(), categories, series, table };
        let pair = &self.basis.set.rows[row];
        let note = format!(
            "{} is patched from {}, one token at a time. {} The margin is {}, and all tokens at once change it by {}.",
            excerpt(&pair.source),
            excerpt(pair.counterfactual.as_deref().unwrap_or_default()),
            explanation(measured.positions.iter().map(|position| position.part)),
            signed(measured.margin.into(), 2),
            signed(measured.whole_change.into(), 2),
        );
        let title = format!("Where {} acts in pair {}", self.head, self.basis.row_number(row));
        Some(Figure::new(Self::CHARTS[0], &title, &note, self.provenance(), chart))
    }

    fn parts_chart(&self) -> Option<Figure> {
        let parts = self.by_part(if self.rows.is_finished() { RESAMPLES } else { QUICK_RESAMPLES });
        if parts.is_empty() {
            return None;
        }
        let is_tested = self.rows.scored().count() >= FEWEST_TO_TEST;
        let bars = parts.iter().enumerate().map(|(x, (part, estimate))| {
            mark(x as f64, estimate.change, format!("Patching {}: {}", part.name(), signed(estimate.change, 2)))
        });
        let mut all_series = bars_by_sign(bars);
        let mut table = Table::default();
        table.add_column("part", parts.iter().map(|(part, _)| Cell::text(part.name())));
        add_numbers(&mut table, "delta_margin", parts.iter().map(|(_, estimate)| estimate.change));
        let mut note = format!(
            "Each token is patched alone, and the changes are summed within each part. {} {}",
            explanation(parts.iter().map(|&(part, _)| part)),
            self.summary()
        );
        if is_tested {
            let intervals = parts.iter().enumerate();
            all_series.extend(intervals.map(|(x, (_, estimate))| interval(x as f64, [estimate.low, estimate.high])));
            add_numbers(&mut table, "low", parts.iter().map(|(_, estimate)| estimate.low));
            add_numbers(&mut table, "high", parts.iter().map(|(_, estimate)| estimate.high));
            note += " The lines are 95% intervals.";
        }
        let categories = parts.iter().map(|(part, _)| part.name().to_owned()).collect();
        let [x_title, y_title] = ["The tokens patched", CHANGE].map(str::to_owned);
        let chart = Chart { x_title, y_title, categories, series: all_series, table };
        Some(Figure::new(Self::CHARTS[0], &format!("Where {} acts", self.head), &note, self.provenance(), chart))
    }

    /// `None` if one row was asked for.
    pub fn words_chart(&self) -> Option<Figure> {
        let words = Some(self.strongest_words()).filter(|words| self.row.is_none() && !words.is_empty())?;
        let bars = words.iter().enumerate().map(|(x, word)| {
            let pairs = counted(word.by_row.len(), "pair");
            let description = format!("{}: {} on average, in {pairs}", word.word, signed(word.mean(), 2));
            let strongest = word.by_row.iter().max_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs()));
            let target = strongest.map(|(&row, _)| Target::to(PairRow(row)));
            Datum { target, ..mark(x as f64, word.mean(), description) }
        });
        let series = bars_by_sign(bars);
        let mut table = Table::default();
        table.add_column("word", words.iter().map(|word| Cell::text(word.word.to_owned())));
        table.add_column("pairs", words.iter().map(|word| Cell::Count(word.by_row.len())));
        add_numbers(&mut table, "delta_margin", words.iter().map(WordChanges::mean));
        let categories = words.iter().map(|word| word.word.to_owned()).collect();
        let [x_title, y_title] = ["The word patched", CHANGE].map(str::to_owned);
        let chart = Chart { x_title, y_title, categories, series, table };
        let note = format!(
            "The words at which a patch does most, on average over the pairs that have them. {}",
            self.summary()
        );
        let title = format!("The words at which {} acts", self.head);
        Some(Figure::new(Self::CHARTS[1], &title, &note, self.provenance(), chart))
    }

    fn strongest_words(&self) -> Vec<WordChanges<'_>> {
        let mut by_word = BTreeMap::<&str, BTreeMap<usize, f64>>::new();
        for (row, position) in self.all_positions() {
            *by_word.entry(&position.word).or_default().entry(row).or_default() += f64::from(position.change);
        }
        let mut words = Vec::from_iter(by_word.into_iter().map(|(word, by_row)| WordChanges { word, by_row }));
        words.sort_by(|a, b| b.mean().abs().total_cmp(&a.mean().abs()));
        words.truncate(MOST_WORDS);
        words
    }

    fn all_positions(&self) -> impl Iterator<Item = (usize, &Position)> + Clone {
        self.rows.scored().flat_map(|(row, measured)| measured.positions.iter().map(move |position| (row, position)))
    }

    fn tokens_figure(&self) -> Figure {
        let title = format!("{} patched at each token of each pair", self.head);
        Figure::new(Self::TABLE, &title, &self.summary(), self.provenance(), self.tokens_table(self.all_positions()))
    }

    fn tokens_table<'a>(&self, tokens: impl Iterator<Item = (usize, &'a Position)> + Clone) -> Table {
        let positions = tokens.clone().map(|(_, position)| position);
        let mut table = Table::default();
        table.add_column("pair", tokens.map(|(row, _)| Cell::Count(self.basis.row_number(row))));
        table.add_column("position", positions.clone().map(|position| Cell::Count(position.index)));
        table.add_column("token", positions.clone().map(|position| Cell::text(position.piece.clone())));
        table.add_column("word", positions.clone().map(|position| Cell::text(position.word.clone())));
        table.add_column("part", positions.clone().map(|position| Cell::text(position.part.name())));
        table.add_column("delta_margin", positions.map(|position| Cell::Single(position.change)));
        table
    }

    fn provenance(&self) -> Provenance {
        provenance_of(&self.basis, &Edit::Patch(Patch::default())).with_uncaptioned("head", self.head.to_string())
    }
}

/// Orange where the margin falls, and blue where it rises, as in the grid.
fn bars_by_sign(bars: impl Iterator<Item = Datum>) -> Vec<Series> {
    let (falls, rises): (Vec<_>, Vec<_>) = bars.partition(|bar| bar.y < 0.0);
    vec![series("", BARS, Ink::Orange, falls), series("", BARS, Ink::Blue, rises)]
}

fn interval(x: f64, ends: [f64; 2]) -> Series {
    series("", SeriesKind::Guide, Ink::Black, ends.map(|y| mark(x, y, String::new())))
}

/// Of the terms that a chart of these parts uses.
fn explanation(mut parts: impl Iterator<Item = Part> + Clone) -> String {
    let cue = parts.clone().any(Part::is_in_source).then_some("The cue is what the counterfactual changes.");
    let has_choice = parts.any(|part| !part.is_in_source());
    let choice = has_choice.then_some("The choice is the token after which the translations first differ.");
    Vec::from_iter(cue.into_iter().chain(choice)).join(" ")
}
