//! Both models' BLEU and chrF, their difference with its interval, and what that comes to in plain words.

use emath::{Rect, lerp, pos2, vec2};

use super::SCORES;
use crate::analysis::beside;
use crate::analysis::figures::provenance::{self, Score};
use crate::common::wording::{counted, decimal, grouped, signed};
use crate::data::metrics::bootstrap::{Estimate, FEWEST_TO_TEST};
use crate::features::two_models::ROLES;
use crate::features::two_models::measure::{Compared, METRICS, Scored};
use crate::plot::{Cell, Figure, Label, Mark, Picture, Scale, Scene, Sheet};

const PLACES: usize = 2;
const MOST_ROWS_NAMED: usize = 10;
/// These lengths are in units of ordinary text.
const COLUMN_GAP: f32 = 1.3;
const INTERVALS_WIDTH: std::ops::RangeInclusive<f32> = 7.0..=16.0;
const ROW_HEIGHT: f32 = 1.7;
pub const TABLE_HEIGHT: f32 = 3.0 * ROW_HEIGHT;

/// `None` without references.
pub fn scores(compared: &Compared) -> Option<Figure> {
    let scored = compared.scored.clone()?;
    let experiment = compared.request.basis.experiment();
    let mut provenance = compared.request.provenance();
    provenance.0.extend([Score::Bleu, Score::Chrf].into_iter().filter_map(|of| provenance::signature(&experiment, of)));
    let sentences = [Some(compared.request.legend()), Some(scores_verdict(compared)), left_out(compared)];
    let note = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    Some(Figure::new(SCORES, "The scores of two models", &note, provenance, ScoreTable(scored)))
}

/// Whether the two differ, and whether by more than noise.
pub fn scores_verdict(compared: &Compared) -> String {
    let all = counted(compared.rows.len(), "sentence");
    let differing = compared.differing().len();
    match &compared.scored {
        _ if compared.rows.is_empty() => "There is no sentence that both models can translate.".to_owned(),
        _ if differing == 0 => format!("The two models write the same text for each of {all}."),
        None => format!("They differ on {} of {all}. Scores need references.", grouped(differing)),
        Some(scored) => verdict_on(scored),
    }
}

fn verdict_on(Scored { sentences, scores, tests }: &Scored) -> String {
    let [bleu_gain, chrf_gain] = scores.map(|[open, second]| second - open);
    let chrf = in_words(chrf_gain);
    let judgement = match tests.map(|tests| tests.map(|test| test.is_significant())) {
        None => format!("It takes {FEWEST_TO_TEST} sentences to tell a difference from noise."),
        Some([true, true]) if bleu_gain * chrf_gain < 0.0 => format!("But its chrF {chrf}. Both are more than noise."),
        Some([true, true]) => "That is more than noise.".to_owned(),
        Some([true, false]) => "That is more than noise, though the difference in chrF is not.".to_owned(),
        Some([false, true]) => format!("That is within noise. Its chrF {chrf}, which is more than noise."),
        Some([false, false]) => "That is within noise: other sentences could put either model ahead.".to_owned(),
    };
    format!("On {}, the second model's BLEU {}. {judgement}", counted(*sentences, "sentence"), in_words(bleu_gain))
}

fn in_words(gain: f64) -> String {
    match decimal(gain.abs(), PLACES) {
        size if size == decimal(0.0, PLACES) => "is the same".to_owned(),
        size if gain > 0.0 => format!("is {size} higher"),
        size => format!("is {size} lower"),
    }
}

/// Names the rows that one of the models cannot take, if there are any.
pub fn left_out(compared: &Compared) -> Option<String> {
    let names = beside::names(compared.request.setups());
    let refusals = compared.refused.iter().zip(names).filter(|(rows, _)| !rows.is_empty()).map(|(rows, name)| {
        let numbers = Vec::from_iter(rows.iter().take(MOST_ROWS_NAMED).map(|row| (row + 1).to_string())).join(", ");
        let rest = rows.len().saturating_sub(MOST_ROWS_NAMED);
        let more = if rest > 0 { format!(" and {} more", grouped(rest)) } else { String::new() };
        format!("{name} cannot take {} {numbers}{more}", if rows.len() == 1 { "row" } else { "rows" })
    });
    let refusals = Vec::from_iter(refusals).join("; ");
    (!refusals.is_empty()).then(|| format!("Left out for both: {refusals}."))
}

/// A row for each metric. Where there is room, the intervals are also drawn against a line at zero.
pub struct ScoreTable(Scored);

struct Column {
    heading: &'static str,
    meaning: &'static str,
    /// For each metric.
    texts: [String; 2],
}

impl ScoreTable {
    fn columns(&self) -> Vec<Column> {
        let Scored { scores, tests, .. } = &self.0;
        let column = |heading, meaning, texts| Column { heading, meaning, texts };
        let of_model = |model: usize| scores.map(|both| decimal(both[model], PLACES));
        let mut columns = vec![
            column("", "", METRICS.map(str::to_owned)),
            column(ROLES[0], "The score of the model in the Model menu, under your mask.", of_model(0)),
            column(ROLES[1], "The score of the model beside it, which is never masked.", of_model(1)),
            column(
                "Difference",
                "The second model's score minus the open model's. Above 0, the second is better.",
                scores.map(|[open, second]| signed(second - open, PLACES)),
            ),
        ];
        let Some(tests) = tests else { return columns };
        let range = |test: Estimate| format!("{} to {}", signed(test.low, PLACES), signed(test.high, PLACES));
        let p = |test: Estimate| if test.p < 0.001 { "<0.001".to_owned() } else { decimal(test.p, 3) };
        columns.extend([
            column("95% interval", "If it holds 0, the difference may be only noise.", tests.map(range)),
            column(
                "p-value",
                "How easily the choice of sentences alone could give such a difference. Up to 0.05, it counts as more than noise.",
                tests.map(p),
            ),
        ]);
        columns
    }
}

impl Picture for ScoreTable {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let height = ROW_HEIGHT * style.text;
        let middle_of = |line: usize| room.top() + (line as f32 + 0.5) * height;
        let bottom = room.top() + TABLE_HEIGHT * style.text;
        let mut right = room.left();
        for (place, Column { heading, meaning, texts }) in self.columns().into_iter().enumerate() {
            let is_bold = place == 0 || heading == "Difference";
            let [bleu, chrf] = texts.map(|text| Label { is_bold, ..style.label(&text) });
            let labels = [style.faint(&scene.worded(heading)).sized(0.9), bleu, chrf];
            let left = right + if place == 0 { 0.0 } else { COLUMN_GAP * style.text };
            right = left + Label::widest(&labels);
            for (line, label) in labels.into_iter().enumerate() {
                let (x, label) = if place == 0 { (left, label) } else { (right, label.ending()) };
                scene.text(pos2(x, middle_of(line)), label);
            }
            if !meaning.is_empty() {
                scene.explain(Rect::from_x_y_ranges(left..=right, room.top()..=bottom), meaning);
            }
        }
        let left = right + 1.5 * COLUMN_GAP * style.text;
        let width = (room.right() - left).min(INTERVALS_WIDTH.end() * style.text);
        if let Some(tests) = self.0.tests.filter(|_| width >= INTERVALS_WIDTH.start() * style.text) {
            draw_intervals(scene, Rect::from_min_size(pos2(left, room.top()), vec2(width, bottom - room.top())), tests);
            right = left + width;
        }
        let rule = room.top() + height;
        scene.line(pos2(room.left(), rule), pos2(right, rule), style.rule, style.hairline());
        Rect::from_min_max(room.min, pos2(right, bottom))
    }

    fn sheet(&self) -> Sheet<'_> {
        let Scored { sentences, scores, tests } = self.0;
        let row = move |metric: usize| {
            let [open, second] = scores[metric];
            let test = tests.map(|tests| tests[metric]);
            let mut cells = vec![Cell::text(METRICS[metric].to_lowercase())];
            cells.extend([open, second, second - open].map(Cell::Number));
            cells.extend(match test {
                Some(test) => [test.low, test.high, test.p].map(Cell::Number),
                None => [Cell::Blank, Cell::Blank, Cell::Blank],
            });
            cells.push(test.map_or(Cell::Blank, |test| Cell::Flag(test.is_significant())));
            cells.push(Cell::Count(sentences));
            cells
        };
        let columns = ["metric", "open", "second", "difference", "low", "high", "p", "significant", "sentences"];
        Sheet::new(&columns, (0..METRICS.len()).map(row))
    }
}

/// `rect` has a line for the heading, and one for each metric.
fn draw_intervals(scene: &mut Scene, rect: Rect, tests: [Estimate; 2]) {
    let style = scene.style;
    let height = rect.height() / 3.0;
    let ends = Vec::from_iter(tests.iter().flat_map(|test| [test.low, test.high, test.change]));
    let limit = Scale::fitting(ends.iter(), true).limit;
    let x_of = |value: f64| lerp(rect.shrink(0.3 * style.text).x_range(), (0.5 + 0.5 * value / limit) as f32);
    let heading = |text| style.faint(text).sized(0.9);
    let top = rect.top() + 0.5 * height;
    scene.text(pos2(rect.left(), top), heading("worse"));
    scene.text(pos2(x_of(0.0), top), heading("0").centred());
    scene.text(pos2(rect.right(), top), heading("better").ending());
    scene.line(pos2(x_of(0.0), rect.top() + height), pos2(x_of(0.0), rect.bottom()), style.faint_ink, style.hairline());
    for (metric, test) in tests.into_iter().enumerate() {
        let y = top + (metric + 1) as f32 * height;
        let strength = 0.7_f32.copysign(test.change as f32);
        let colour = if test.is_significant() { Scale::colour_at(strength, &style) } else { style.faint_ink };
        scene.line(pos2(x_of(test.low), y), pos2(x_of(test.high), y), colour, 2.5 * style.hairline());
        scene.marks.push(Mark::Dot(pos2(x_of(test.change), y), colour, 0.3 * style.text));
    }
    scene.explain(
        rect,
        "The dot is how much worse or better the second model is, and the bar is its interval. \
        A bar that crosses 0 is grey: that difference is within noise.",
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chrf_that_tells_another_story_is_spelled_out() {
        let verdict = |p_values: [f64; 2]| {
            let tests = p_values.map(|p| Estimate { change: 0.0, low: 0.0, high: 0.0, p, corrected_p: p });
            verdict_on(&Scored { sentences: 40, scores: [[30.0, 32.0], [60.0, 55.0]], tests: Some(tests) })
        };
        assert!(verdict([0.01, 0.01]).contains("BLEU is 2.00 higher. But its chrF is 5.00 lower."));
        assert!(verdict([0.5, 0.01]).contains("within noise. Its chrF is 5.00 lower"));
    }
}
