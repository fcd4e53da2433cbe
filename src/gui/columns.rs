//! A preview of a corpus's columns, to choose the source and the references from.

use egui::{Button, Grid, Label, ScrollArea, Ui};

use super::View;
use super::widgets::{from_right, primary_button, strong};
use crate::app::Action;
use crate::common::wording::{percent, shortened};
use crate::data::corpus::CorpusSource;

/// `chosen` is counted from 1: the source, then the references.
pub fn show(ui: &mut Ui, view: &mut View<'_>, chosen: &mut Vec<usize>, is_new: bool) {
    let undecided = view.state.undecided.as_ref();
    let open = view.state.corpus.as_ref().and_then(|open| Some((open.source.as_ref()?, &open.corpus.preview)));
    let Some((source, preview)) = undecided.map(|file| (&file.source, &file.ambiguous.preview)).or(open) else {
        return ui.close();
    };
    if is_new || chosen.is_empty() {
        chosen.clone_from(&preview.chosen);
    }
    ui.heading(format!("The columns of {}", shortened(&source.name(), 36)));
    if let Some(undecided) = undecided {
        ui.label(format!("Choose the source and the references: {}.", undecided.ambiguous.cause));
    }
    ScrollArea::horizontal().show(ui, |ui| {
        Grid::new("columns").striped(true).spacing([16.0, 2.0]).show(ui, |ui| {
            for name in &preview.names {
                ui.label(strong(shortened(name, 24)));
            }
            ui.end_row();
            for (column, name) in (1..).zip(&preview.names) {
                ui.vertical(|ui| choose(ui, chosen, column, name, source.references.is_empty()));
            }
            ui.end_row();
            for row in &preview.rows {
                for cell in row {
                    ui.add(Label::new(shortened(cell, 18)).extend());
                }
                ui.end_row();
            }
        });
    });
    if let Some(share) = view.state.table().filter(|_| undecided.is_none()).and_then(|table| table.unknown_share()) {
        ui.weak(format!("As it is read now, {} of the source tokens are unknown to the model.", percent(share)));
    }
    from_right(ui, |ui| {
        let is_confirmed = ui.add(primary_button(ui, "Use these")).clicked();
        let mut opened = is_confirmed.then(|| CorpusSource { columns: chosen.clone(), ..source.clone() });
        let has_references = chosen.len() > 1 || !source.references.is_empty();
        if ui.add_enabled(has_references, Button::new("Swap source and reference")).clicked() {
            opened = Some(source.swapped(chosen));
        }
        if ui.button("Cancel").clicked() || opened.is_some() {
            view.actions.extend(opened.map(Action::OpenCorpus));
            ui.close();
        }
    });
}

fn choose(ui: &mut Ui, chosen: &mut Vec<usize>, column: usize, name: &str, takes_references: bool) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let place = chosen.iter().position(|&other| other == column);
    if ui.radio(place == Some(0), "Source").accessible_name(format!("Source: {name}")).clicked() {
        match place {
            Some(place) => chosen.swap(0, place),
            None => chosen[0] = column,
        }
    }
    let mut is_reference = place.is_some_and(|place| place > 0);
    let tick =
        ui.add_enabled(takes_references && place != Some(0), egui::Checkbox::new(&mut is_reference, "Reference"));
    if tick.accessible_name(format!("Reference: {name}")).changed() {
        chosen.retain(|&other| other != column);
        chosen.extend(is_reference.then_some(column));
    }
}
