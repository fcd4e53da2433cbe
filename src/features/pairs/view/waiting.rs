//! What a page says while it has nothing to show: what is coming, what to press, or what is missing.

use egui::Ui;

use super::dialogs::{AddDialog, OpenDialog};
use crate::app::Stage;
use crate::features::pairs::state::{Choices, NoSet, Pairs, PairsPage, cancel_work, start_page, view_pairs};
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::offer::{self, Offer, Sketch};
use crate::gui::remedies::{Needs, dialog_button};

const PAIRS: Offer<'_> = Offer {
    title: "Right against wrong",
    gives: "A pair is a source with a correct translation and a wrong one that differs in one point, such as a \
            pronoun. This tab counts how often the model prefers the correct one, and finds the heads that decide it.",
    sketch: Sketch::Rows,
};

pub fn for_set(ui: &mut Ui, view: &mut View<'_>, cause: Option<NoSet<'_>>) {
    if PAIRS.is_lacking(ui, view, Needs::Model) {
        return;
    }
    let cause = match cause {
        None | Some(NoSet::NoModel | NoSet::Reading) => return PAIRS.waiting(ui, "Reading the pairs…"),
        Some(NoSet::NoneBundled) => "No pairs are bundled for this model's languages.",
        Some(NoSet::Unreadable(cause)) => cause,
    };
    PAIRS.blocked(ui, cause, |ui| set_buttons(ui, view));
}

fn set_buttons(ui: &mut Ui, view: &mut View<'_>) {
    let columns = "A table with the columns source, correct and wrong";
    dialog_button(ui, view, "Open a set of pairs…", columns, Dialog::of::<OpenDialog>());
    if ui.button("Write a pair…").on_hover_text("Start a set of your own, with one sentence").clicked() {
        view.dialog = Some(Dialog::of::<AddDialog>());
    }
}

pub fn for_findings(ui: &mut Ui, view: &mut View<'_>, page: PairsPage, stage: Stage<'_>) {
    let offer = offer_of(page);
    match stage {
        Stage::Blocked if page == PairsPage::Positions => {
            offer.waiting(ui, "Right-click a head in the grid to pin it.")
        }
        Stage::Blocked => offer.waiting_for_means(ui, view),
        Stage::Idle => offer.show(ui, |ui| start_button(ui, view, page)),
        Stage::Running(progress) => {
            if offer.running(ui, progress) {
                view.act(cancel_work());
            }
        }
        Stage::Finished => offer.blocked(ui, "None of these pairs could be measured.", |ui| set_buttons(ui, view)),
        Stage::Failed(cause) => offer.blocked(ui, cause, |ui| {
            set_buttons(ui, view);
            let choices = view.state.feature::<Pairs>().choices;
            let can_mask = choices.is_patching && matches!(page, PairsPage::Heads | PairsPage::Fewest);
            if can_mask && ui.button("Mask instead").on_hover_text("Masking needs no counterfactuals").clicked() {
                view.act(view_pairs(Choices { is_patching: false, ..choices }));
            }
        }),
    }
}

fn offer_of(page: PairsPage) -> Offer<'static> {
    let (title, gives, sketch) = match page {
        PairsPage::Accuracy => (
            "How often is the model right?",
            "This gives the accuracy and the margin of each category and each pair.",
            Sketch::Rows,
        ),
        PairsPage::Heads => (
            "Which heads decide the pairs?",
            "This scores every pair once for each head. It colours the grid by each head's effect on the margin, \
             and tells which effects are more than noise.",
            Sketch::Grid,
        ),
        PairsPage::Positions => (
            "Where does the pinned head act?",
            "This shows at which words the pinned head carries what tells the source from its counterfactual.",
            Sketch::Bars,
        ),
        PairsPage::Fewest => (
            "How few heads does it take to get the pairs wrong?",
            "This searches for the heads on one half of the pairs. It reports on the other half, beside as many \
             random heads, and gives their cost in BLEU on the open corpus.",
            Sketch::Curves,
        ),
    };
    Offer { title, gives, sketch }
}

pub fn start_button(ui: &mut Ui, view: &mut View<'_>, page: PairsPage) {
    let name = match page {
        PairsPage::Accuracy => "Score the pairs",
        PairsPage::Heads => "Measure every head",
        PairsPage::Positions => "Patch every pair",
        PairsPage::Fewest => "Find the fewest heads",
    };
    let state = view.state;
    if offer::start_button(ui, name, state.time_for(state.feature::<Pairs>().workload(page, state))) {
        view.act(start_page(page));
    }
}
