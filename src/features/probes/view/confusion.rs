//! A probe's confusion matrix, and the words behind a cell.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Button, CursorIcon, Label, Rect, Role, ScrollArea, Sense, StrokeKind, Ui, WidgetInfo, vec2};

use crate::app::Action;
use crate::common::wording::counted;
use crate::data::annotate::glossary::{Meaning, form_name};
use crate::features::probes::state::Shown;
use crate::features::probes::words::Example;
use crate::gui::View;
use crate::gui::canvas::Canvas;
use crate::gui::explaining::with_terms;
use crate::gui::list_row::marked;
use crate::gui::theme::Palette;
use crate::gui::widgets::{faint, is_low, long_list, strong};
use crate::plot::{Confusion, ConfusionCells, Figure};

#[derive(Default)]
pub struct ConfusionPanel {
    canvas: Canvas<Confusion>,
    /// The names of the cell's true label and its predicted one, which outlast a change of the labels' order.
    chosen: Option<[String; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
struct Cell {
    label: usize,
    predicted: usize,
}

impl ConfusionPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, shown: &Shown<'_>, figure: &Figure) {
        let Some(confusion @ Confusion { labels, counts }) = figure.picture() else { return };
        let count = |cell: Cell| counts[cell.label][cell.predicted];
        let names = |cell: Cell| [labels[cell.label].clone(), labels[cell.predicted].clone()];
        let row = |label| (0..labels.len()).map(move |predicted| Cell { label, predicted });
        let cells = || (0..labels.len()).flat_map(row).filter(|&cell| count(cell) > 0);
        let commonest_mistake = cells().max_by_key(|&cell| (cell.label != cell.predicted, count(cell)));
        let chosen = cells().find(|&cell| Some(names(cell)) == self.chosen).or(commonest_mistake);
        ui.spacing_mut().item_spacing.y = 3.0;
        let explanation = "Each row is a true label, and each column the label that the probe gave. \
                           The diagonal is right, and the rest are errors. Click a cell to see its words";
        ui.add(Label::new(strong(&figure.title)).wrap()).on_hover_text(explanation);
        with_terms(ui.add(Label::new(faint(&figure.note)).wrap()), &figure.note);
        ui.add_space(if is_low(ui) { 0.0 } else { 6.0 });
        ui.columns_const(|[left, right]| {
            let room = left.available_rect_before_wrap();
            let drawn =
                self.canvas.show(left, room, confusion.clone(), |_, scene, room| figure.picture.draw(scene, room));
            let Some(whole) = drawn.place_of(ConfusionCells) else { return };
            let pitch = whole.size() / labels.len() as f32;
            for cell in cells() {
                let rect =
                    Rect::from_min_size(whole.min + pitch * vec2(cell.predicted as f32, cell.label as f32), pitch);
                let [label, predicted] = names(cell).map(|code| plain_label(&code));
                let name = format!("{label} taken for {predicted}: {}", count(cell));
                let response = left.interact(rect, left.scope_id().with(cell), Sense::CLICK);
                response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &name));
                if chosen == Some(cell) || response.has_focus() {
                    left.painter().rect_stroke(rect, 3.0, (2.0, Palette::of(left).ink), StrokeKind::Middle);
                }
                if response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text(name).clicked() {
                    self.chosen = Some(names(cell));
                }
            }
            if let Some(cell) = chosen {
                words(right, view, shown, cell);
            }
        });
    }
}

fn words(ui: &mut Ui, view: &mut View<'_>, Shown { request, data, task, sides, .. }: &Shown<'_>, cell: Cell) {
    let probe = request.choice.deepest(sides[0].encoder, &task.name);
    let mut found = sides[0].predictions(task, &probe).unwrap_or_default();
    found.retain(|&(example, predicted)| Cell { label: example.label, predicted } == cell);
    let [label, predicted] = [cell.label, cell.predicted].map(|label| plain_label(&task.labels[label]));
    let verdict = if cell.label == cell.predicted {
        format!("{label}, rightly")
    } else {
        format!("{label} taken for {predicted}")
    };
    ui.add(Label::new(strong(format!("{verdict}: {}", counted(found.len(), "word")))).wrap())
        .on_hover_text("Each word is marked in its sentence. Click one to translate that");
    long_list(ui, ScrollArea::vertical().id_salt(cell), 26.0, found.len(), |ui, places| {
        for (example, _) in &found[places] {
            let sentence = &data.sentences[example.sentence];
            let mut line = in_context(ui, sentence, example);
            line.wrap = TextWrapping::truncate_at_width(ui.available_width() - 16.0);
            let row = Button::new(line).frame_when_inactive(false).truncate().min_size(vec2(0.0, 26.0));
            if ui.add(row).on_hover_text(sentence).clicked() {
                view.actions.extend([Action::EditSource(sentence.clone()), Action::ShowSentence]);
            }
        }
    });
}

fn plain_label(code: &str) -> String {
    let of_tag = || Meaning::of_tag(code).map(|meaning| meaning.name);
    form_name(code).map(str::to_owned).or_else(of_tag).unwrap_or_else(|| code.to_owned())
}

/// The sentence from a little before the word, which is marked.
fn in_context(ui: &Ui, sentence: &str, example: &Example) -> LayoutJob {
    let from = sentence.floor_char_boundary(example.span.start.saturating_sub(18));
    let candidate = example.candidate.as_ref().map(|candidate| format!("{candidate}? ")).unwrap_or_default();
    let before = format!("{candidate}{}{}", if from > 0 { "…" } else { "" }, &sentence[from..example.span.start]);
    let word = before.len()..before.len() + example.span.len();
    marked(ui, &(before + &sentence[example.span.start..]), &[word], false)
}
