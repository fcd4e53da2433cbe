//! Grids that show what toggling each head does to one sentence.

use std::collections::BTreeMap;

use super::measure::Contrast;
use crate::analysis::figures::Measure;
use crate::common::wording::{excerpt, signed};
use crate::engine::heads::{Edit, HeadId};
use crate::plot::Scale;

fn of_toggles(name: &str, title: String, note: String, unit: &str, values: BTreeMap<HeadId, f64>) -> Measure {
    let scale = Scale { is_square_root: true, ..Scale::fitting(values.values(), true) };
    let [name, unit] = [name, unit].map(str::to_owned);
    Measure { name, title, note, unit, values, scale, dots: None, estimates: BTreeMap::new(), unmeasured: Vec::new() }
}

/// The effect of each toggle on a translation, or on one `word` of it.
pub fn effect(translation: &str, word: Option<&str>, values: BTreeMap<HeadId, f64>) -> Measure {
    let title = format!("Each head's effect on {}", word.map_or("the sentence".to_owned(), excerpt));
    let note = format!("The translation is held fixed at {}", excerpt(translation));
    of_toggles("effects", title, note, "Change in log-probability when toggled", values)
}

/// Without a `contrast`, nothing has been measured yet.
pub fn contrast(translations: [&str; 2], contrast: Option<&Contrast>, is_at_fork: bool) -> Measure {
    let changes = contrast.map(|contrast| contrast.margin(is_at_fork).changes.clone()).unwrap_or_default();
    let reach = match contrast.map(|contrast| &contrast.fork) {
        Some([a, b]) if is_at_fork => format!("At the first difference, {a} against {b}"),
        _ => "Over the whole sentence".to_owned(),
    };
    let margin = contrast.map(|contrast| format!(", A − B is {}", signed(contrast.margin(is_at_fork).now, 2)));
    let [a, b] = translations.map(excerpt);
    let note = format!("A: {a} B: {b} {reach}{}. Below 0, a toggle moves it towards B.", margin.unwrap_or_default());
    let title = "Which heads favour A over B".to_owned();
    of_toggles("contrast", title, note, "Change in log P(A) − log P(B) when toggled", changes)
}

/// Says what a toggle does, unless it zeroes the head as usual.
pub fn under(ablation: &Edit, mut measure: Measure) -> Measure {
    if let Edit::Mean(_) = ablation {
        measure.unit = measure.unit.replace("when toggled", "when toggled, by means");
        measure.note += " A toggle replaces a head by its mean, or restores one that is edited.";
    }
    measure
}
