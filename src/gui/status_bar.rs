//! What is going on, and what went wrong.

use egui::{Frame, Label, Margin, ProgressBar, RichText, ScrollArea, Sides, Ui};

use super::dialogs::Dialog;
use super::theme::Palette;
use super::widgets::faint;
use super::{Page, View};
use crate::analysis::run_context::Progress;
use crate::app::{Action, Filter, MeansWait, Order};
use crate::common::wording::{duration, out_of};

/// A narrower window has no room for the bars of two runs.
const WIDTH_FOR_BARS: f32 = 1100.0;

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>, pages: &[Box<dyn Page>]) {
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = if has_room_for_bars(ui) { 18.0 } else { 10.0 };
        // However many runs there are, each one's Cancel can be reached.
        ScrollArea::horizontal().show(ui, |ui| activities(ui, view, pages));
        if let Some(notice) = view.state.notice.as_ref().filter(|notice| !notice.is_error) {
            ui.add(Label::new(RichText::new(&notice.text).small().color(Palette::of(ui).accent)).truncate());
        }
    });
}

fn has_room_for_bars(ui: &Ui) -> bool {
    ui.ctx().content_rect().width() >= WIDTH_FOR_BARS
}

fn activities(ui: &mut Ui, view: &mut View<'_>, pages: &[Box<dyn Page>]) {
    let state = view.state;
    if let Some(reported) = &state.opening {
        if opening(ui, reported) {
            view.act(Action::CancelOpening);
        }
    } else if state.question().is_some() && state.refusal().is_none() {
        ui.label(faint(match state.results.latency.filter(|_| state.answer().is_some()) {
            Some(latency) if latency.as_micros() < 1000 => "Translated in under 1 ms".to_owned(),
            Some(latency) => format!("Translated in {} ms", latency.as_millis()),
            None => "Translating…".to_owned(),
        }));
    }
    super::beside_menu::status(ui, view);
    if let Some(MeansWait::Measuring(reported)) = state.means_wait()
        && long_run(ui, reported)
    {
        view.act(Action::GiveUpMeans);
    }
    if let Some(table) = state.table().filter(|table| !table.is_whole()) {
        ui.label(faint(format!("Corpus {}", out_of(table.done(), table.corpus.pairs.len()))));
    }
    if state.list.measuring.is_some() && long_run(ui, state.list.measuring.as_ref()) {
        view.act(Action::SetFilter(Filter { order: Order::AsInFile, ..state.list.filter.clone() }));
    }
    if state.is_exporting() {
        ui.label(faint("Exporting…"));
    }
    for page in pages {
        page.status(ui, view);
    }
}

/// True if the user cancels.
pub fn opening(ui: &mut Ui, reported: &Progress) -> bool {
    progress(ui, &reported.stage, reported.share())
}

/// True if the user cancels.
pub fn long_run(ui: &mut Ui, reported: Option<&Progress>) -> bool {
    let Some(reported) = reported else { return progress(ui, "Starting", None) };
    let left = reported.time_left.map(|time| format!(", {} left", duration(time))).unwrap_or_default();
    let message = format!("{}: {}{left}", reported.stage, out_of(reported.done, reported.total));
    progress(ui, &message, Some(reported.share().unwrap_or(0.0)))
}

fn progress(ui: &mut Ui, message: &str, share: Option<f32>) -> bool {
    ui.label(faint(message));
    if let Some(share) = share.filter(|_| has_room_for_bars(ui)) {
        ui.add(ProgressBar::new(share).desired_width(140.0).desired_height(6.0).fill(Palette::of(ui).accent))
            .accessible_name(message);
    }
    ui.small_button("Cancel").clicked()
}

/// An error stays until it is dismissed, and what a workspace lacks until it is found.
pub fn notices(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    if state.notice.as_ref().is_some_and(|notice| notice.is_error && banner(ui, &notice.text, "Dismiss")) {
        view.act(Action::DismissNotice);
    }
    if let Some(recovered) = &state.recovered {
        let buttons = |ui: &mut Ui| {
            if ui.button("Not now").on_hover_text("It stays under File").clicked() {
                view.act(Action::OfferRecovered(None));
            }
            if ui.button("Restore it").clicked() {
                view.act(Action::OpenWorkspace(recovered.clone()));
            }
        };
        banner_with(ui, "A window did not close properly, and its workspace was kept.", buttons);
    }
    if let Some(MeansWait::Impossible(cause)) = state.means_wait() {
        banner_with(ui, &format!("There are no means: {cause}"), |ui| without_means(ui, view));
    }
    super::beside_menu::notice(ui, view);
    let missing = [
        ("model", state.missing.model.as_ref().map(|lost| &lost.cause), Dialog::OpenModel),
        ("corpus", state.missing.corpus.as_ref().map(|lost| &lost.cause), Dialog::OpenCorpus),
    ];
    for (what, cause, dialog) in missing {
        let Some(cause) = cause else { continue };
        if banner(ui, &format!("The workspace's {what} did not open: {cause}"), &format!("Locate the {what}…")) {
            view.dialog = Some(dialog);
        }
    }
}

fn without_means(ui: &mut Ui, view: &mut View<'_>) {
    let explanation = "Go back to Zero, and unmask the heads that take their mean";
    if ui.button("Do without").on_hover_text(explanation).clicked() {
        view.act(Action::GiveUpMeans);
    }
    if view.state.mean_corpus.is_some() && ui.button("Use the open corpus").clicked() {
        view.act(Action::ForgetMeanCorpus);
    }
}

/// True if its button is clicked.
fn banner(ui: &mut Ui, text: &str, button: &str) -> bool {
    banner_with(ui, text, |ui| ui.button(button).clicked())
}

pub(super) fn banner_with<R>(ui: &mut Ui, text: &str, buttons: impl FnOnce(&mut Ui) -> R) -> R {
    let palette = Palette::of(ui);
    let frame = Frame::new()
        .fill(palette.card.lerp_to_gamma(palette.warning, 0.14))
        .corner_radius(8)
        .inner_margin(Margin::symmetric(12, 6));
    let text = |ui: &mut Ui| ui.add(Label::new(text).wrap().selectable(true));
    frame.show(ui, |ui| Sides::new().shrink_left().wrap().show(ui, text, buttons).1).inner
}
