//! What a page says while it has nothing to show: what is coming, what to press, or what is missing.

use egui::{Label, RichText, Ui};

use super::dialogs::{AddDialog, OpenDialog};
use crate::app::Stage;
use crate::common::wording::as_sentence;
use crate::features::pairs::state::{NoSet, PairsPage, start_page};
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::theme::Palette;
use crate::gui::widgets::{centred_note, in_middle, primary_button, progress_bar};

pub fn for_set(ui: &mut Ui, view: &mut View<'_>, cause: Option<NoSet<'_>>) {
    let cause = match cause {
        None | Some(NoSet::NoModel) => return centred_note(ui, "Pairs are scored by a model, and none is open"),
        Some(NoSet::Reading) => return centred_note(ui, "Reading the pairs…"),
        Some(NoSet::NoneBundled) => "No pairs are bundled for this model's languages.".to_owned(),
        Some(NoSet::Unreadable(cause)) => as_sentence(cause),
    };
    in_middle(ui, |ui| {
        ui.label(cause);
        ui.weak(
            "A pair is a source with a correct translation and a wrong one that differs in one point, such as a \
             pronoun. This tab counts how often the model prefers the correct one, and finds the heads that decide it.",
        );
        if ui.add(primary_button(ui, "Open a set of pairs…")).clicked() {
            view.dialog = Some(Dialog::of::<OpenDialog>());
        }
        if ui.button("Write a pair…").clicked() {
            view.dialog = Some(Dialog::of::<AddDialog>());
        }
    });
}

pub fn for_findings(ui: &mut Ui, view: &mut View<'_>, page: PairsPage, stage: Stage<'_>) {
    in_middle(ui, |ui| {
        ui.weak(promise(page));
        match stage {
            Stage::Blocked => {
                ui.label("This waits for the heads' means.");
            }
            Stage::Idle => start_button(ui, view, page),
            Stage::Running(progress) => progress_bar(ui, progress),
            Stage::Finished => {}
            Stage::Failed(cause) => {
                ui.add(Label::new(RichText::new(as_sentence(cause)).color(Palette::of(ui).warning)).wrap());
            }
        }
    });
}

fn promise(page: PairsPage) -> &'static str {
    match page {
        PairsPage::Accuracy => "This gives the accuracy and the margin of each category and each pair.",
        PairsPage::Heads => {
            "This scores every pair once for each head. It colours the grid by each head's effect on the margin, \
             and tells which effects are more than noise."
        }
        PairsPage::Positions => {
            "This shows at which words the pinned head carries what tells the source from its counterfactual."
        }
        PairsPage::Fewest => {
            "This searches for the heads on one half of the pairs. It reports on the other half, beside as many \
             random heads, and gives their cost in BLEU on the open corpus."
        }
    }
}

pub fn start_button(ui: &mut Ui, view: &mut View<'_>, page: PairsPage) {
    let name = match page {
        PairsPage::Accuracy => "Score the pairs",
        PairsPage::Heads => "Measure every head",
        PairsPage::Positions => "Patch every pair",
        PairsPage::Fewest => "Find the fewest heads",
    };
    if ui.add(primary_button(ui, name)).on_hover_text(promise(page)).clicked() {
        view.act(start_page(page));
    }
}
