//! A figure's table on screen, whose cells can be clicked.

use egui::{Align2, CursorIcon, Label, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, pos2, vec2};

use super::theme::{Palette, figure_style, font};
use super::widgets::{faint, strong};
use crate::figure::{Body, Cell, Figure, Scale, Style};
use crate::wording::{decimal, grouped};

const ROW: f32 = 26.0;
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
}

/// The first column names the rows, of which the first `choices` can be clicked. Returns the row and column that were.
pub fn show(
    ui: &mut Ui,
    figure: &Figure,
    shown: &[Shown<'_>],
    choices: usize,
    selected: Option<usize>,
) -> Option<(usize, usize)> {
    let Body::Table(table) = &figure.body else { return None };
    let columns: Vec<_> = shown
        .iter()
        .filter_map(|shown| Some((shown, &table.columns().iter().find(|column| column.0 == shown.name)?.1)))
        .collect();
    let (palette, style, mut clicked) = (Palette::of(ui), figure_style(ui), None);
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.add(Label::new(strong(&figure.title)).truncate());
    ui.add(Label::new(faint(&figure.note)).wrap());
    ScrollArea::vertical().id_salt(&figure.name).show(ui, |ui| {
        let (names, rows) = (columns[0].1, columns[0].1.len());
        let widths = names.iter().map(|name| style.label(&text(name, 0)).bold().width() * 13.5 / style.text);
        let first = (widths.fold(40.0, f32::max) + 14.0).min(0.4 * ui.available_width());
        let width = ((ui.available_width() - first) / (columns.len() - 1).max(1) as f32).min(WIDEST_COLUMN);
        let (_, whole) = ui.allocate_space(vec2(first + width * (columns.len() - 1) as f32, ROW * (rows + 1) as f32));
        let line = |row: usize| Rect::from_min_size(whole.min + vec2(0.0, ROW * row as f32), vec2(whole.width(), ROW));
        ui.painter().hline(whole.x_range(), line(0).bottom(), (1.0, palette.rule));
        if let Some(row) = selected {
            ui.painter().rect_filled(line(row + 1), 5.0, palette.selection.gamma_multiply(0.6));
        }
        for (place, (shown, cells)) in columns.iter().enumerate() {
            let right = whole.left() + first + width * place as f32;
            let cell = |row| line(row).with_min_x(right - if place == 0 { first } else { width }).with_max_x(right);
            let write = |ui: &Ui, rect: Rect, text: &str, font, colour| {
                let (x, side) = if place == 0 {
                    (rect.left() + 7.0, Align2::LEFT_CENTER)
                } else {
                    (rect.right() - 7.0, Align2::RIGHT_CENTER)
                };
                ui.painter_at(rect).text(pos2(x, rect.center().y), side, text, font, colour);
            };
            write(ui, cell(0), shown.heading, font(11.5, true), palette.faint_ink);
            if !shown.meaning.is_empty() {
                ui.interact(cell(0), ui.scope_id().with(place), Sense::HOVER).on_hover_text(shown.meaning);
            }
            for (row, value) in cells.iter().enumerate() {
                let (rect, written) = (cell(row + 1), text(value, if row < choices { shown.places } else { 2 }));
                let mut colour = palette.ink;
                if let (Some(scale), &Cell::Number(value), true) = (shown.scale, value, row < choices && written != "–")
                {
                    ui.painter().rect_filled(rect.shrink(1.5), 4.0, scale.colour(value, &style));
                    colour = Style::ink_on(scale.colour(value, &style));
                }
                write(
                    ui,
                    rect,
                    &written,
                    font(13.5, place == 0),
                    if row < choices { colour } else { palette.faint_ink },
                );
                if row < choices {
                    let response = ui
                        .interact(rect, ui.scope_id().with((place, row)), Sense::CLICK)
                        .on_hover_cursor(CursorIcon::PointingHand);
                    response.widget_info(|| {
                        WidgetInfo::labeled(
                            Role::Button,
                            true,
                            format!("{}, {}: {written}", text(&names[row], 0), shown.heading),
                        )
                    });
                    if response.hovered() || response.has_focus() {
                        ui.painter().rect_stroke(rect, 4.0, (1.0, palette.faint_ink), egui::StrokeKind::Inside);
                    }
                    clicked = clicked.or(response.clicked().then_some((row, place)));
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
