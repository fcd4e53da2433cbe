//! A bar for each token's probability, and a line for the probability of ending. Guesses and loops stand on stripes.

use super::{Confidence, FIGURE, GUESS_BELOW, Step, Verdict};
use crate::common::wording::{counted, percent, shortened};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Provenance, Series, SeriesKind, Table};

const LONGEST_LABEL: usize = 12;
const BAR_WIDTH: f64 = 0.72;

pub(super) fn chart(confidence: &Confidence, provenance: Provenance) -> Figure {
    let steps = &confidence.steps;
    let mut series = stripes(steps);
    series.push(ceiling(steps));
    series.extend([Verdict::Plain, Verdict::Guess, Verdict::Loop].map(|verdict| bars(steps, verdict)));
    series.retain(|series| !series.data.is_empty());
    series.push(ending_line(steps));
    let chart = Chart {
        x_title: "The translation, token by token".to_owned(),
        y_title: "Probability".to_owned(),
        categories: steps.iter().map(|step| shortened(&step.label, LONGEST_LABEL)).collect(),
        series,
        table: table(steps),
    };
    Figure::new(FIGURE, "How sure the model was", &note(confidence), provenance, chart)
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Self::Plain => "Written token",
            Self::Guess => "A guess",
            Self::Loop => "A loop",
        }
    }

    fn ink(self) -> Ink {
        match self {
            Self::Plain => Ink::Sky,
            // As an unlikely word is in the window.
            Self::Guess => Ink::Purple,
            Self::Loop => Ink::Orange,
        }
    }
}

fn note(Confidence { steps, is_capped }: &Confidence) -> String {
    let count = |verdict| steps.iter().filter(|step| step.verdict == verdict).count();
    let threshold = percent(GUESS_BELOW);
    let mut notes = vec![match count(Verdict::Guess) {
        0 => format!("It made no guess: no new token is below {threshold}."),
        guesses => format!("It guessed {}, at less than {threshold}.", counted(guesses, "token")),
    }];
    if let looping @ 1.. = count(Verdict::Loop) {
        notes.push(format!("It loops: {} repeat what came just before.", counted(looping, "token")));
    }
    notes.extend(is_capped.then(|| "It never ended, and stopped at the length cap.".to_owned()));
    notes.join(" ")
}

fn point(x: f64, y: f64) -> Datum {
    Datum { x, y, ..Datum::default() }
}

fn described(place: usize, y: f64, step: &Step) -> Datum {
    let [written, ending] = [step.probability, step.ending].map(percent);
    Datum { description: format!("“{}”: {written}. Ending here: {ending}", step.label), ..point(place as f64, y) }
}

fn bars(steps: &[Step], verdict: Verdict) -> Series {
    let own = steps.iter().enumerate().filter(|(_, step)| step.verdict == verdict);
    let data = own.map(|(place, step)| described(place, step.probability, step)).collect();
    Series { name: verdict.name().to_owned(), kind: SeriesKind::Bars(BAR_WIDTH), ink: verdict.ink(), data }
}

fn ending_line(steps: &[Step]) -> Series {
    let data = steps.iter().enumerate().map(|(place, step)| described(place, step.ending, step)).collect();
    Series { name: "Ending here".to_owned(), kind: SeriesKind::Line, ink: Ink::Black, data }
}

/// A guess's own bar is short, and would be the hardest to see.
fn stripes(steps: &[Step]) -> Vec<Series> {
    let mut stripes = Vec::new();
    let mut left = -0.5;
    for run in steps.chunk_by(|one, next| one.verdict == next.verdict) {
        let right = left + run.len() as f64;
        if run[0].verdict != Verdict::Plain {
            let data = vec![point(left, 1.0), point(right, 1.0)];
            stripes.push(Series { name: String::new(), kind: SeriesKind::Band, ink: run[0].verdict.ink(), data });
        }
        left = right;
    }
    stripes
}

/// It keeps the axis at 1, so that a translation of nothing but doubts does not look sure.
fn ceiling(steps: &[Step]) -> Series {
    let data = vec![point(-0.5, 1.0), point(steps.len() as f64 - 0.5, 1.0)];
    Series { name: String::new(), kind: SeriesKind::Guide, ink: Ink::Grey, data }
}

fn table(steps: &[Step]) -> Table {
    let mut table = Table::default();
    table.add_column("position", (0..steps.len()).map(Cell::Count));
    table.add_column("token", steps.iter().map(|step| Cell::text(step.piece.clone())));
    table.add_column("probability", steps.iter().map(|step| Cell::Number(step.probability)));
    table.add_column("ending_probability", steps.iter().map(|step| Cell::Number(step.ending)));
    table.add_column("guess", steps.iter().map(|step| Cell::Flag(step.verdict == Verdict::Guess)));
    table.add_column("loop", steps.iter().map(|step| Cell::Flag(step.verdict == Verdict::Loop)));
    table
}
