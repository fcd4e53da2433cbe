//! A figure's table on screen, whose cells can be clicked.

use egui::{Align2, Color32, CursorIcon, Label, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};

use super::theme::{Palette, figure_style, font};
use super::widgets::{faint, strong};
use crate::common::wording::{decimal, grouped};
use crate::plot::{Cell, Figure, Scale, Style, Table, cell_at};

const ROW: f32 = 26.0;
const TEXT: f32 = 13.5;
const PADDING: f32 = 7.0;
const WIDEST_COLUMN: f32 = 96.0;

/// How one of the table's columns is shown.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub name: &'a str,
    pub heading: &'a str,
    pub meaning: &'a str,
    pub places: usize,
    /// Colours its cells.
    pub scale: Option<Scale>,
}

impl<'a> Shown<'a> {
    pub const fn new(name: &'a str, heading: &'a str, meaning: &'a str) -> Self {
        Self { name, heading, meaning, places: 1, scale: None }
    }

    fn colour(&self, cell: &Cell<'_>, style: &Style) -> Option<Color32> {
        let Cell::Number(value) = *cell else { return None };
        self.scale.filter(|_| value.is_finite()).map(|scale| scale.colour(value, style))
    }
}

/// The first column names the rows, of which the first `choices` can be clicked. Returns the row and column that were.
pub fn show(
    ui: &mut Ui,
    figure: &Figure,
    shown: &[Shown<'_>],
    choices: usize,
    selected: Option<usize>,
) -> Option<(usize, usize)> {
    let table = figure.picture::<Table>()?;
    let cells_of = |name| table.columns().iter().find_map(|(other, cells)| (other == name).then_some(cells));
    let columns: Vec<_> = shown.iter().filter_map(|shown| Some((shown, cells_of(shown.name)?))).collect();
    let (_, names) = *columns.first()?;
    let palette = Palette::of(ui);
    let style = figure_style(ui);
    let mut clicked = None;
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.add(Label::new(strong(&figure.title)).truncate());
    ui.add(Label::new(faint(&figure.note)).wrap());
    ScrollArea::vertical().id_salt(&figure.name).show(ui, |ui| {
        let widths = names.iter().map(|name| style.label(&text(name, 0)).bold().width() * TEXT / style.text);
        let first = (widths.fold(40.0, f32::max) + 2.0 * PADDING).min(0.4 * ui.available_width());
        let others = (columns.len() - 1) as f32;
        let width = ((ui.available_width() - first) / others.max(1.0)).min(WIDEST_COLUMN);
        let (_, whole) = ui.allocate_space(vec2(first + width * others, ROW * (names.len() + 1) as f32));
        let line = |number| cell_at(whole.min, vec2(whole.width(), ROW), 0, number);
        ui.painter().hline(whole.x_range(), line(0).bottom(), (1.0, palette.rule));
        if let Some(row) = selected {
            ui.painter().rect_filled(line(row + 1), 5.0, palette.selection.gamma_multiply(0.6));
        }
        for (column, (shown, cells)) in columns.iter().enumerate() {
            let right = whole.left() + first + width * column as f32;
            let cell = |row| line(row).with_min_x(right - if column == 0 { first } else { width }).with_max_x(right);
            let side = if column == 0 { Align2::LEFT_CENTER } else { Align2::RIGHT_CENTER };
            let write = |rect: Rect, text: &str, font, colour| {
                ui.painter_at(rect).text(side.pos_in_rect(&rect.shrink(PADDING)), side, text, font, colour);
            };
            write(cell(0), shown.heading, font(11.5, true), palette.faint_ink);
            if !shown.meaning.is_empty() {
                ui.interact(cell(0), ui.scope_id().with(column), Sense::HOVER).on_hover_text(shown.meaning);
            }
            for (row, value) in cells.iter().enumerate() {
                let rect = cell(row + 1);
                if row >= choices {
                    write(rect, &text(value, 2), font(TEXT, column == 0), palette.faint_ink);
                    continue;
                }
                let fill = shown.colour(value, &style);
                if let Some(fill) = fill {
                    ui.painter().rect_filled(rect.shrink(1.5), 4.0, fill);
                }
                let written = text(value, shown.places);
                write(rect, &written, font(TEXT, column == 0), fill.map_or(palette.ink, Style::ink_on));
                let response = ui.interact(rect, ui.scope_id().with((column, row)), Sense::CLICK);
                let name = || format!("{}, {}: {written}", text(&names[row], 0), shown.heading);
                response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name()));
                if response.hovered() || response.has_focus() {
                    ui.painter().rect_stroke(rect, 4.0, (1.0, palette.faint_ink), egui::StrokeKind::Inside);
                }
                if response.on_hover_cursor(CursorIcon::PointingHand).clicked() {
                    clicked = Some((row, column));
                }
            }
        }
    });
    clicked
}

fn text(cell: &Cell<'_>, places: usize) -> String {
    match cell {
        Cell::Text(text) => text.to_string(),
        Cell::Count(count) => grouped(*count),
        Cell::Number(number) if number.is_finite() => decimal(*number, places),
        _ => "–".to_owned(),
    }
}
