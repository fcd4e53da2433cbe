//! What is marked on the pruning curves: the budget, the search's mask and the current one.
//!
//! Only a score on the curves' own sentences gets a height. Any other mask is an upright rule at its number of heads.

use crate::analysis::experiment::Experiment;
use crate::common::wording::{counted, decimal};
use crate::data::metrics::Scores;
use crate::engine::heads::HeadMask;
use crate::features::importance::{Curves, Search};
use crate::plot::{Datum, Field, Ink, Series, SeriesKind, Target};

#[derive(Clone, Copy, Default)]
pub struct Marks<'a> {
    pub search: Option<&'a Search>,
    pub current: Option<CurrentMask<'a>>,
}

#[derive(Clone, Copy)]
pub struct CurrentMask<'a> {
    pub mask: &'a HeadMask,
    /// On the sentences that the curves are scored on, once they are all translated.
    pub bleu: Option<f64>,
}

/// A series of one datum, and what the note says of it.
pub(super) struct Marked {
    pub series: Series,
    pub note: String,
}

impl Marks<'_> {
    pub(super) fn on(self, experiment: &Experiment, curves: &Curves) -> Vec<Marked> {
        let baseline = curves.points.first().map(|point| point.scores).unwrap_or_default();
        let budget = self.search.and_then(|search| budget(search, baseline.bleu));
        let found = self.successful_search().map(|search| found(experiment, search, baseline));
        let current = self.current.map(|mask| current(experiment, mask));
        [budget, found, current].into_iter().flatten().collect()
    }

    /// The heads that the marks stand for, to go into a picture's metadata.
    pub(super) fn fields(self) -> impl Iterator<Item = Field> {
        let masks = [
            ("search_mask", self.successful_search().map(|search| search.mask.to_string())),
            ("current_mask", self.current.map(|current| current.mask.to_string())),
        ];
        masks.into_iter().filter_map(|(name, mask)| Some(Field::lengthy(name, mask?)))
    }

    fn successful_search(&self) -> Option<&Search> {
        self.search.filter(|search| search.has_mask())
    }
}

fn marked(name: String, kind: SeriesKind, ink: Ink, datum: Datum, note: String) -> Marked {
    let data = vec![Datum { description: note.clone(), ..datum }];
    Marked { series: Series { name, kind, ink, data }, note }
}

/// A budget that is more than there is to lose has no place on the axis.
fn budget(Search { budget, .. }: &Search, baseline: f64) -> Option<Marked> {
    let datum = Datum { y: baseline - budget, ..Datum::default() };
    let note = format!("The budget is drawn {budget} below these sentences' baseline of {}.", decimal(baseline, 2));
    (datum.y >= 0.0).then(|| marked(format!("Budget: {budget} BLEU"), SeriesKind::Level, Ink::Black, datum, note))
}

fn found(experiment: &Experiment, search: &Search, baseline: Scores) -> Marked {
    let added = search.mask.distance(&experiment.base);
    let heads = counted(added, "head") + if search.is_partial { " so far" } else { "" };
    let [before, after] = search.held_out.map(|scores| decimal(scores.bleu, 2));
    // As when another corpus ranked the heads for both.
    let is_of_same_sentences = search.held_out[0] == baseline;
    let (kind, score) = match is_of_same_sentences {
        true => (SeriesKind::Spotlight, format!("It scores {after} on the curves' sentences")),
        false => (
            SeriesKind::Upright,
            format!("It was scored on a different set of sentences ({before} → {after}), so it has no height here"),
        ),
    };
    let note = format!("The search found {heads}, in an order of its own. {score}.");
    let y = if is_of_same_sentences { search.held_out[1].bleu } else { 0.0 };
    let datum = Datum { x: added as f64, y, target: Some(Target::to(search.mask.clone())), ..Datum::default() };
    marked(format!("Search: {heads}"), kind, Ink::Green, datum, note)
}

fn current(experiment: &Experiment, CurrentMask { mask, bleu }: CurrentMask<'_>) -> Marked {
    let heads = mask.distance(&experiment.base);
    let subject = format!("The current mask, of {},", counted(heads, "head"));
    let (kind, note) = match bleu {
        Some(bleu) => {
            let caveat = "which flatters it if it was chosen on them";
            (
                SeriesKind::Spotlight,
                format!("{subject} scores {} on the curves' sentences, {caveat}.", decimal(bleu, 2)),
            )
        }
        None => (SeriesKind::Upright, format!("{subject} has no score on the curves' sentences yet.")),
    };
    let datum = Datum { x: heads as f64, y: bleu.unwrap_or_default(), ..Datum::default() };
    marked("Current mask".to_owned(), kind, Ink::Purple, datum, note)
}
