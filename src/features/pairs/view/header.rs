//! The card above the pages: the page, the set, the page's own choices, and the rows that are left out.

use egui::{Align, Button, DragValue, Label, Layout, Popup, RichText, ScrollArea, Ui};

use super::dialogs::{AddDialog, OpenDialog, SaveDialog};
use super::waiting::start_button;
use crate::app::Stage;
use crate::common::wording::{counted, shortened};
use crate::data::corpus::CorpusSource;
use crate::engine::heads::Ablation;
use crate::features::pairs::state::{Choices, OWN_NAME, Pairs, PairsPage, Shown, open_own_set, open_set, view_pairs};
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::page_header::{about, is_narrow};
use crate::gui::theme::Palette;
use crate::gui::top_bar::{dialog_item, menu};
use crate::gui::widgets::{choice, from_right};

const PAGES: [(PairsPage, &str, &str); 4] = [
    (
        PairsPage::Accuracy,
        "Accuracy",
        "How often the model prefers the correct translation, in full and under the mask",
    ),
    (PairsPage::Heads, "Heads", "The heads that move the pairs most, and the pairs that the pinned one moves"),
    (PairsPage::Positions, "Positions", "At which words of a pair the pinned head does its work"),
    (
        PairsPage::Fewest,
        "Fewest heads",
        "The fewest heads without which the model gets the pairs wrong, checked on pairs that the search never saw",
    ),
];
/// Of a list of notes on the set.
const POPUP_SIZE: egui::Vec2 = egui::vec2(560.0, 320.0);

pub fn show(ui: &mut Ui, view: &mut View<'_>, shown: &Shown<'_>) {
    let state = view.state;
    let pairs = state.feature::<Pairs>();
    let mut choices = pairs.choices;
    let longest_name = if is_narrow(ui) { 11 } else { 32 };
    ui.horizontal(|ui| {
        choice(ui, &mut choices.page, &PAGES);
        from_right(ui, |ui| set_menu(ui, view, pairs, longest_name));
    });
    if let Ok(set) = pairs.sets.open(state) {
        controls(ui, view, &mut choices, shown);
        let left_out = match pairs.choices.page {
            PairsPage::Accuracy => shown.accuracy.findings.or(pairs.earlier_scores(state)).map(|found| &found.left_out),
            PairsPage::Heads => shown.heads.findings.map(|found| &found.left_out),
            PairsPage::Positions => shown.positions.findings.map(|found| &found.left_out),
            PairsPage::Fewest => shown.fewest.findings.map(|found| &found.left_out),
        };
        notes(ui, &Vec::from_iter(set.notes.iter().chain(left_out.into_iter().flatten())));
    }
    if choices != pairs.choices {
        view.act(view_pairs(choices));
    }
}

fn set_menu(ui: &mut Ui, view: &mut View<'_>, pairs: &Pairs, longest_name: usize) {
    let open = pairs.sets.open(view.state).ok();
    let source = pairs.sets.source();
    let title = match &open {
        _ if pairs.sets.is_opening() => "opening…".to_owned(),
        Some(set) => shortened(&set.name, longest_name),
        None => "none".to_owned(),
    };
    menu(ui, &format!("Set: {title}"), |ui| {
        let item = |is_open, name: &str, about: String| {
            Button::selectable(is_open, name.to_owned()).right_text(RichText::new(about).weak())
        };
        let bundled = item(source.is_some_and(CorpusSource::is_demo), "demo pairs", "model-written".to_owned());
        if ui.add(bundled).accessible_name("demo pairs").clicked() {
            view.act(open_set(CorpusSource::default()));
        }
        if let Some((file, set)) = source.filter(|source| !source.is_demo()).zip(open.as_ref()) {
            let reload = ui.add(item(true, &set.name, "read it again".to_owned()));
            if reload.on_hover_text(format!("Read: {}", set.taken)).clicked() {
                view.act(open_set(file.clone()));
            }
        }
        let own_count = pairs.sets.own_rows().len();
        let own = item(source.is_none(), OWN_NAME, counted(own_count, "pair"));
        if own_count > 0 && ui.add(own).accessible_name(OWN_NAME).clicked() {
            view.act(open_own_set());
        }
        ui.separator();
        dialog_item(ui, view, "Open a set…", Dialog::of::<OpenDialog>());
        dialog_item(ui, view, "Add the current comparison…", Dialog::of::<AddDialog>());
        if own_count > 0 {
            dialog_item(ui, view, "Save my pairs…", Dialog::of::<SaveDialog>());
        }
    })
    .on_hover_text("The pairs to test on: the bundled ones, a file, or those that you have written");
}

/// What the page shows, its choices, and the button that takes up work that was cancelled.
fn controls(ui: &mut Ui, view: &mut View<'_>, choices: &mut Choices, shown: &Shown<'_>) {
    let page = choices.page;
    from_right(ui, |ui| {
        if matches!(page, PairsPage::Heads | PairsPage::Fewest) {
            edit_choice(ui, view, choices);
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            about(ui, purpose(page));
            if page == PairsPage::Fewest {
                let goal = DragValue::new(&mut choices.goal).range(0.0..=99.0).max_decimals(0).suffix("%");
                ui.add(goal.update_while_editing(false))
                    .accessible_name("Accuracy to reach")
                    .on_hover_text("The search stops at this accuracy. At 50%, the model does no better than chance");
            }
        });
    });
    let (stage, has_findings) = match page {
        PairsPage::Accuracy => (shown.accuracy.stage, shown.accuracy.findings.is_some()),
        PairsPage::Heads => (shown.heads.stage, shown.heads.findings.is_some() || shown.first_look.findings.is_some()),
        PairsPage::Positions => (shown.positions.stage, shown.positions.findings.is_some()),
        PairsPage::Fewest => (shown.fewest.stage, shown.fewest.findings.is_some()),
    };
    // A page with nothing to show has the button in its offer.
    if stage == Stage::Idle && has_findings {
        start_button(ui, view, page);
    }
}

fn purpose(page: PairsPage) -> &'static str {
    match page {
        PairsPage::Accuracy => {
            "A pair is right if its correct translation is the likelier. The margin says by how much."
        }
        PairsPage::Heads => "Each head is changed alone, in the full model.",
        PairsPage::Positions => "The pinned head is patched from the counterfactual, at one token at a time.",
        PairsPage::Fewest => "The fewest heads that bring the accuracy to",
    }
}

fn edit_choice(ui: &mut Ui, view: &View<'_>, choices: &mut Choices) {
    let masking = if view.state.switch == Ablation::Zero { "Zeroing" } else { "Means" };
    let edits = [
        (false, masking, "Mask each head as the switch under the grid says: with zero, or with its mean"),
        (
            true,
            "Patching",
            "Give each head the output that it has for a changed source, for which the wrong translation would be right",
        ),
    ];
    choice(ui, &mut choices.is_patching, &edits);
}

/// The first in a line, and all on a click.
fn notes(ui: &mut Ui, notes: &[&String]) {
    let Some(first) = notes.first() else { return };
    let text = match notes.len() {
        1 => format!("Note: {first}"),
        count => format!("{count} notes: {first}; …"),
    };
    let line = Label::new(RichText::new(text).small().color(Palette::of(ui).warning));
    let line = ui.add(line.truncate().sense(egui::Sense::click())).on_hover_cursor(egui::CursorIcon::PointingHand);
    let line = line.on_hover_text("Click to read every note on this set");
    Popup::menu(&line).width(POPUP_SIZE.x).show(|ui| {
        ScrollArea::vertical().max_height(POPUP_SIZE.y).show(ui, |ui| {
            for note in notes {
                ui.add(Label::new(*note).wrap());
            }
        });
    });
}
