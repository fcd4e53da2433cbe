//! The charts of the attention on each character, and on each place in the word.

use super::{NO_SEPARATORS, Scoped, Shown, chart, require, series};
use crate::common::wording::{decimal, grouped, percent};
use crate::features::characters::measure::{BIN_EDGES, Class, Exposure, Group};
use crate::plot::{Cell, Chart, Datum, Ink, SeriesKind, Table, Target};

const MOST_FREQUENT: usize = 20;
const MOST_LED: usize = 6;
/// A character is off the trend if it draws this many times more, or less, attention than its frequency predicts.
const OFF_TREND: f64 = 1.5;

/// A group, with the attention that one scope gives it.
struct Row<'a> {
    group: &'a Group,
    exposure: &'a Exposure,
    total: f64,
}

impl Row<'_> {
    fn mean(&self) -> f64 {
        self.total / self.exposure.chances
    }

    fn ratio_to_uniform(&self) -> f64 {
        self.total / self.exposure.uniform
    }

    fn is_special(&self) -> bool {
        matches!(self.group, Group::Class(Class::Special(_)))
    }

    fn datum(&self, x: f64, y: f64) -> Datum {
        let count = grouped(self.exposure.count);
        let total = decimal(self.total, 1);
        let mean = decimal(self.mean(), 4);
        let ratio = decimal(self.ratio_to_uniform(), 2);
        let description =
            format!("{}: {count} times, total {total}, mean {mean}, {ratio} times uniform", self.group.label());
        Datum { x, y, description, target: Some(Target::to(self.group.clone())), ..Datum::default() }
    }
}

impl Scoped<'_> {
    fn rows(&self, is_wanted: impl Fn(&Group) -> bool) -> Vec<Row<'_>> {
        let wanted = self.tally.groups.iter().filter(|(group, _)| is_wanted(group));
        wanted.map(|(group, exposure)| Row { group, exposure, total: exposure.totals[self.number] }).collect()
    }

    fn classes_by_frequency(&self) -> Vec<Row<'_>> {
        let mut rows = self.rows(|group| matches!(group, Group::Class(_)));
        rows.sort_by_key(|row| std::cmp::Reverse(row.exposure.count));
        rows
    }

    /// Tang et al., Fig. 7. Its table has every character.
    pub fn totals(self) -> Shown {
        let rows = self.classes_by_frequency();
        let count = |row: &Row<'_>| row.exposure.count as f64;
        let ordinary = || rows.iter().filter(|row| !row.is_special());
        let slope = ordinary().map(|row| row.total).sum::<f64>() / ordinary().map(count).sum::<f64>().max(1.0);
        let trend = [0.0, rows.first().map_or(1.0, count)].map(|x| Datum { x, y: slope * x, ..Datum::default() });
        let mut off_trend = Vec::new();
        let mut on_trend = Vec::new();
        for (rank, row) in rows.iter().enumerate() {
            let ratio = row.total / (slope * count(row));
            // The ratio of a rare character is mostly noise.
            let is_off = rank < 2 * MOST_FREQUENT && !(1.0 / OFF_TREND..=OFF_TREND).contains(&ratio);
            let label = if is_off || rank < MOST_FREQUENT { row.group.label() } else { "" };
            let points = if is_off { &mut off_trend } else { &mut on_trend };
            // Those off the trend are named even in a crowd.
            let has_leader = is_off && points.len() < MOST_LED;
            points.push(Datum { label: label.to_owned(), has_leader, ..row.datum(count(row), row.total) });
        }
        let series = vec![
            series("In proportion", SeriesKind::Guide, Ink::Grey, trend),
            series(&format!("Over {OFF_TREND} times above or below it"), SeriesKind::Points, Ink::Purple, off_trend),
            series("Near it, or rare", SeriesKind::Points, Ink::Green, on_trend),
        ];
        let chart = chart("Occurrences in the sources", "Total attention", series, table("character", &rows));
        self.figure("characters", "Total attention against frequency", "", chart)
    }

    /// Tang et al., Fig. 8.
    pub fn means(self) -> Shown {
        let frequent = self.classes_by_frequency().into_iter().filter(|row| !row.is_special()).take(MOST_FREQUENT);
        let chart = mean_bars("Character", &frequent.collect::<Vec<_>>());
        self.figure("character-means", "Mean attention on the most frequent characters", "", chart)
    }

    pub fn places(self) -> Shown {
        require(self.tally.has_separators, NO_SEPARATORS)?;
        let chart = mean_bars("Position", &self.rows(|group| matches!(group, Group::Place(_))));
        let note = "Punctuation and words of one character stand alone.";
        self.figure("word-positions", "Attention by position in the word", note, chart)
    }

    pub fn distribution(self, group: &Group) -> Shown {
        let exposure = self.tally.groups.get(group).ok_or("The sources do not have this character.")?;
        let ends = BIN_EDGES.map(|edge| (100.0 * f64::from(edge)).round());
        let hundredths: Vec<_> = [0.0].into_iter().chain(ends).chain([100.0]).collect();
        let names: Vec<_> = hundredths.windows(2).map(|bin| format!("{}–{}", bin[0] / 100.0, bin[1] / 100.0)).collect();
        let counts = exposure.bins[self.number];
        let shares = counts.map(|count| count as f64 / exposure.chances);
        let bins = hundredths.windows(2).zip(shares).zip(&names).map(|((bin, share), name)| Datum {
            x: (bin[0] + bin[1]) / 200.0,
            y: share / (bin[1] - bin[0]),
            width: (bin[1] - bin[0]) / 100.0,
            description: format!("{name}: {} of its weights", percent(share)),
            target: Some(Target::to(group.clone())),
            ..Datum::default()
        });
        let bins = series("", SeriesKind::Bins, Ink::Green, bins);
        let mut table = Table::default();
        table.add_column("weight", names.into_iter().map(Cell::text));
        table.add_column("count", counts.map(|count| Cell::Count(count as usize)));
        table.add_column("share", shares.map(Cell::Number));
        table.add_column("share_per_hundredth", bins.data.iter().map(|bin| Cell::Number(bin.y)));
        let chart = chart("Weight at one step", "Share per 0.01", vec![bins], table);
        let note = "The bins differ in width, so a height is a bin's share of the weights for each 0.01 that it spans.";
        self.figure("weight-distribution", &format!("The weights on {}", group.description()), note, chart)
    }
}

fn mean_bars(x_title: &str, rows: &[Row<'_>]) -> Chart {
    let placed = || rows.iter().enumerate().map(|(place, row)| (place as f64, row));
    let bar = |(x, row): (f64, &Row<'_>)| row.datum(x, row.mean());
    let separators = placed().filter(|(_, row)| row.group.is_separator()).map(bar);
    let others = placed().filter(|(_, row)| !row.group.is_separator()).map(bar);
    let uniform =
        placed().map(|(x, row)| Datum { x, y: row.exposure.uniform / row.exposure.chances, ..Datum::default() });
    let series = vec![
        series("Separator", SeriesKind::Bars(0.72), Ink::Purple, separators),
        series("", SeriesKind::Bars(0.72), Ink::Green, others),
        series("Under uniform attention", SeriesKind::Points, Ink::Black, uniform),
    ];
    let categories = rows.iter().map(|row| row.group.label().to_owned()).collect();
    Chart { categories, ..chart(x_title, "Mean attention", series, table(&x_title.to_lowercase(), rows)) }
}

fn table(first_column: &str, rows: &[Row<'_>]) -> Table {
    let mut table = Table::default();
    table.add_column(first_column, rows.iter().map(|row| Cell::text(row.group.label().to_owned())));
    table.add_column("count", rows.iter().map(|row| Cell::Count(row.exposure.count)));
    table.add_column("total", rows.iter().map(|row| Cell::Number(row.total)));
    table.add_column("mean", rows.iter().map(|row| Cell::Number(row.mean())));
    table.add_column("ratio_to_uniform", rows.iter().map(|row| Cell::Number(row.ratio_to_uniform())));
    table
}
