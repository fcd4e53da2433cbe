//! A probe's confusion matrix, and the words behind a cell.

use egui::text::TextWrapping;
use egui::{Button, CursorIcon, Label, Rect, Role, ScrollArea, Sense, StrokeKind, Ui, WidgetInfo, vec2};

use super::Probes;
use crate::app::Action;
use crate::common::wording::counted;
use crate::features::probes::{Example, ProbeData};
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::list_row::marked;
use crate::gui::theme::Palette;
use crate::gui::widgets::{faint, long_list, strong};
use crate::plot::{Confusion, ConfusionCells, Figure};

#[derive(Default)]
pub struct ConfusionPanel {
    canvas: Canvas<Confusion>,
    /// A true label and a predicted one.
    chosen: Option<[String; 2]>,
}

impl ConfusionPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Figure) {
        let Some(confusion @ Confusion { labels, counts }) = figure.picture() else { return };
        let cells = || {
            (0..labels.len())
                .flat_map(|row| (0..labels.len()).map(move |column| (row, column)))
                .filter(|&(row, column)| counts[row][column] > 0)
        };
        let names = |(row, column): (usize, usize)| [labels[row].clone(), labels[column].clone()];
        // Until one is clicked, the commonest mistake is open.
        let chosen = cells()
            .find(|&cell| Some(names(cell)) == self.chosen)
            .or_else(|| cells().max_by_key(|&(row, column)| (row != column, counts[row][column])));
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.add(Label::new(strong(&figure.title)).truncate());
        ui.add(Label::new(faint(&figure.note)).wrap());
        ui.add_space(6.0);
        ui.columns_const(|[left, right]| {
            let drawn =
                self.canvas.show(left, left.available_rect_before_wrap(), confusion.clone(), |_, scene, room| {
                    figure.picture.draw(scene, room)
                });
            let Some(whole) = drawn.place_of(ConfusionCells) else { return };
            let pitch = whole.size() / labels.len() as f32;
            for (row, column) in cells() {
                let rect = Rect::from_min_size(whole.min + pitch * vec2(column as f32, row as f32), pitch);
                let name = format!("{} taken for {}: {}", labels[row], labels[column], counts[row][column]);
                let response = left
                    .interact(rect, left.scope_id().with((row, column)), Sense::CLICK)
                    .on_hover_cursor(CursorIcon::PointingHand);
                response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &name));
                if chosen == Some((row, column)) || response.has_focus() {
                    left.painter().rect_stroke(rect, 3.0, (2.0, Palette::of(left).ink), StrokeKind::Middle);
                }
                if response.on_hover_text(name).clicked() {
                    self.chosen = Some(names((row, column)));
                }
            }
            chosen.into_iter().for_each(|cell| words(right, view, cell));
        });
    }
}

fn words(ui: &mut Ui, view: &mut View<'_>, (label, predicted): (usize, usize)) {
    let state = view.state;
    let (Some((sides, _)), Some((data, task))) =
        (state.feature::<Probes>().probed(state), state.feature::<Probes>().probe_task(state))
    else {
        return;
    };
    let (probe, Some(task)) = (state.feature::<Probes>().view.probe(sides[0].encoder, task), data.task(task)) else {
        return;
    };
    let predictions = sides[0].predictions(task, &probe).into_iter().flatten();
    let examples: Vec<_> = predictions
        .filter(|found| found.1 == predicted)
        .map(|found| &task.examples[found.0])
        .filter(|example| example.label == label)
        .collect();
    let verdict =
        if label == predicted { ", rightly".to_owned() } else { format!(" taken for {}", task.labels[predicted]) };
    ui.add(
        Label::new(strong(format!("{}{verdict}: {}", task.labels[label], counted(examples.len(), "word")))).truncate(),
    );
    long_list(ui, ScrollArea::vertical().id_salt((label, predicted)), 26.0, examples.len(), |ui, places| {
        for example in &examples[places] {
            let (text, word) = in_context(data, example);
            let mut line = marked(ui, &text, &[word], false);
            line.wrap = TextWrapping::truncate_at_width(ui.available_width() - 16.0);
            let row = Button::new(line).frame_when_inactive(false).truncate().min_size(vec2(0.0, 26.0));
            if ui.add(row).on_hover_text(&data.sentences[example.sentence]).clicked() {
                view.actions
                    .extend([Action::EditSource(data.sentences[example.sentence].clone()), Action::ShowSentence]);
            }
        }
    });
}

/// From a little before the word, with its place there.
fn in_context(data: &ProbeData, example: &Example) -> (String, std::ops::Range<usize>) {
    let sentence = &data.sentences[example.sentence];
    let from = sentence.floor_char_boundary(example.span.start.saturating_sub(18));
    let candidate = example.candidate.as_ref().map(|candidate| format!("{candidate}? ")).unwrap_or_default();
    let before = format!("{candidate}{}{}", if from > 0 { "…" } else { "" }, &sentence[from..example.span.start]);
    (format!("{before}{}", &sentence[example.span.start..]), before.len()..before.len() + example.span.len())
}
