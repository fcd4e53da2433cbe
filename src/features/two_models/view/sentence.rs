//! The open sentence, with both models' translations and the words in which they differ.

use egui::{Align, Label, Layout, RichText, ScrollArea, Ui, vec2};

use crate::analysis::diff::TextDiff;
use crate::app::Action;
use crate::common::wording::as_sentence;
use crate::features::two_models::{ROLES, TwoModels};
use crate::gui::View;
use crate::gui::list_row::marked;
use crate::gui::theme::{Palette, font};
use crate::gui::widgets::{is_low, text_field};

const NAME_WIDTH: f32 = 92.0;
/// Long translations scroll, so that the list under them keeps some room.
const LARGEST_SHARE: f32 = 0.4;

/// `labels` name the two models.
pub fn show(ui: &mut Ui, view: &mut View<'_>, labels: &[String; 2]) {
    let state = view.state;
    let (text_size, line_height) = if is_low(ui) { (14.0, 19.0) } else { (16.0, 22.0) };
    ui.spacing_mut().item_spacing.y = if is_low(ui) { 2.0 } else { 4.0 };
    line(ui, "Source", "The sentence to translate. Type your own, or click one below", 26.0, |ui| {
        let mut source = state.sentence.source.clone();
        if text_field(ui, &mut source, "Source", "Type a sentence").changed() {
            view.act(Action::EditSource(source));
        }
    });

    let open = state.answer().map(|answer| Ok(answer.translation.text.as_str())).or(state.refusal().map(Err));
    let second = state.feature::<TwoModels>().translation(state);
    let second = second.map(|outcome| outcome.as_ref().map(|found| found.text.as_str()).map_err(String::as_str));
    let diff = match (open, second) {
        (Some(Ok(open)), Some(Ok(second))) => TextDiff::new(open, second),
        _ => TextDiff::default(),
    };
    let marks = ["Words that only it writes are struck through", "Words that only it writes are underlined"];
    let ink = Palette::of(ui).ink;
    let area = ScrollArea::vertical().id_salt("translations").min_scrolled_height(0.0);
    area.max_height(LARGEST_SHARE * ui.available_height()).auto_shrink([false, true]).show(ui, |ui| {
        for (model, (outcome, spans)) in [(open, &diff.removed), (second, &diff.added)].into_iter().enumerate() {
            line(ui, ROLES[model], &format!("{}. {}", labels[model], marks[model]), line_height, |ui| match outcome {
                Some(Ok(text)) => {
                    let mut job = marked(ui, text, spans, model == 0);
                    for section in &mut job.sections {
                        section.format.font_id = font(text_size, false);
                        section.format.color = ink;
                    }
                    ui.add(Label::new(job).wrap()).accessible_name(format!("{}: {text}", ROLES[model]));
                }
                Some(Err(refusal)) => {
                    ui.add(Label::new(RichText::new(as_sentence(refusal)).color(Palette::of(ui).warning)).wrap());
                }
                None if state.sentence.source.trim().is_empty() => {}
                None => drop(ui.weak("Translating…")),
            });
        }
        if !state.sentence.reference.is_empty() {
            line(ui, "Reference", "A translation that is taken as right", line_height, |ui| {
                let text = RichText::new(&state.sentence.reference).font(font(text_size, false)).weak();
                ui.add(Label::new(text).wrap());
            });
        }
    });
}

fn line(ui: &mut Ui, name: &str, meaning: &str, height: f32, contents: impl FnOnce(&mut Ui)) {
    ui.spacing_mut().interact_size.y = height;
    ui.horizontal_top(|ui| {
        let size = vec2(NAME_WIDTH, height);
        ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_size(size);
            ui.weak(name).on_hover_text(meaning);
        });
        contents(ui);
    });
}
