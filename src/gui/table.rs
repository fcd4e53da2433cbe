//! A figure's table on screen, whose cells can be clicked.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align, Align2, Color32, CursorIcon, FontId, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};

use super::explaining::with_terms;
use super::theme::{Palette, figure_style, font};
use super::widgets::{faint, title_row};
use crate::common::wording::{decimal, grouped};
use crate::plot::{Cell, Figure, Scale, Style, Table};

const ROW: f32 = 26.0;
const TEXT: f32 = 13.5;
const HEADING_TEXT: f32 = 11.5;
/// Room for two lines.
const HEADING_ROW: f32 = 34.0;
const PADDING: f32 = 5.0;
const WIDEST_COLUMN: f32 = 96.0;
/// Longer names are cut short before the table has to scroll sideways.
const NARROWEST_NAMES: f32 = 110.0;

/// How one of the table's columns is shown.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub name: &'a str,
    /// It takes two lines if it has a line break.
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

/// What stands in the first column.
pub struct RowName {
    pub name: String,
    pub meaning: String,
    /// Whether its cells can be clicked. Otherwise the row is a footnote to the others.
    pub is_choice: bool,
}

/// Returns the row that was clicked, and the column, of which 0 is that of the names.
pub fn show(
    ui: &mut Ui,
    figure: &Figure,
    rows: &[RowName],
    shown: &[Shown<'_>],
    selected: Option<usize>,
) -> Option<(usize, usize)> {
    let table = figure.picture::<Table>()?;
    let cells_of = |name| table.columns().iter().find_map(|(other, cells)| (other == name).then_some(&cells[..]));
    let columns = Vec::from_iter(shown.iter().filter_map(|shown| Some((shown, cells_of(shown.name)?))));
    ui.spacing_mut().item_spacing.y = 3.0;
    title_row(ui, &figure.title, |_| {});
    with_terms(ui.add(egui::Label::new(faint(&figure.note)).wrap()), &figure.note);

    let widths = column_widths(ui, rows, &columns);
    let on_screen = OnScreen { rows, columns, widths };
    let sideways = ScrollArea::horizontal().id_salt((&figure.name, "sideways"));
    let contents = |ui: &mut Ui| {
        on_screen.headings(ui);
        ScrollArea::vertical().id_salt(&figure.name).show(ui, |ui| on_screen.body(ui, selected)).inner
    };
    sideways.show(ui, contents).inner
}

type Column<'a> = (&'a Shown<'a>, &'a [Cell<'a>]);

/// The names' first. No number or heading is ever cut short.
fn column_widths(ui: &Ui, rows: &[RowName], columns: &[Column<'_>]) -> Vec<f32> {
    let width_of =
        |text: String, font| ui.painter().layout_no_wrap(text, font, Color32::WHITE).size().x + 2.0 * PADDING;
    let least_of = |(shown, cells): &Column<'_>| {
        let numbers = cells.iter().map(|cell| width_of(text(cell, shown.places), font(TEXT, false)));
        numbers.fold(width_of(shown.heading.to_owned(), font(HEADING_TEXT, true)), f32::max)
    };
    let least = Vec::from_iter(columns.iter().map(least_of));
    // The scroll bar floats over the right edge.
    let room = ui.available_width() - ui.spacing().scroll.bar_width - least.iter().sum::<f32>();
    let longest_name = rows.iter().map(|row| width_of(row.name.clone(), font(TEXT, false))).fold(0.0, f32::max);
    let names = (longest_name + 1.0).min(room.max(NARROWEST_NAMES));
    let spare = (room - names).max(0.0) / columns.len().max(1) as f32;
    [names].into_iter().chain(least.iter().map(|&least| (least + spare).min(WIDEST_COLUMN.max(least)))).collect()
}

struct OnScreen<'a> {
    rows: &'a [RowName],
    columns: Vec<Column<'a>>,
    widths: Vec<f32>,
}

impl OnScreen<'_> {
    fn line(&self, ui: &mut Ui, height: f32) -> Rect {
        ui.allocate_space(vec2(self.widths.iter().sum(), height)).1
    }

    fn cell(&self, line: Rect, column: usize) -> Rect {
        let left = line.left() + self.widths[..column].iter().sum::<f32>();
        line.with_min_x(left).with_max_x(left + self.widths[column])
    }

    fn headings(&self, ui: &mut Ui) {
        let palette = Palette::of(ui);
        let line = self.line(ui, HEADING_ROW);
        for (column, (shown, _)) in (1..).zip(&self.columns) {
            let rect = self.cell(line, column);
            let mut job =
                LayoutJob::simple(shown.heading.into(), font(HEADING_TEXT, true), palette.faint_ink, f32::INFINITY);
            job.halign = Align::RIGHT;
            let galley = ui.painter().layout_job(job);
            ui.painter().galley(rect.right_bottom() - vec2(PADDING, galley.size().y + 3.0), galley, palette.faint_ink);
            let response = ui.interact(rect, ui.scope_id().with(("heading", column)), Sense::HOVER);
            response.widget_info(|| WidgetInfo::labeled(Role::ColumnHeader, true, one_line(shown.heading)));
            response.on_hover_text(shown.meaning);
        }
        ui.painter().hline(line.x_range(), line.bottom(), (1.0, palette.rule));
    }

    fn body(&self, ui: &mut Ui, selected: Option<usize>) -> Option<(usize, usize)> {
        let palette = Palette::of(ui);
        let style = figure_style(ui);
        let mut clicked = None;
        ui.spacing_mut().item_spacing.y = 0.0;
        // Leaves the scroll bar its room.
        ui.set_min_width(self.widths.iter().sum::<f32>() + ui.spacing().scroll.bar_width - 0.5);
        for (row, RowName { name, meaning, is_choice }) in self.rows.iter().enumerate() {
            let line = self.line(ui, ROW);
            if selected == Some(row) {
                ui.painter().rect_filled(line, 5.0, palette.selection.gamma_multiply(0.6));
            }
            let ink = if *is_choice { palette.ink } else { palette.faint_ink };
            write(ui, self.cell(line, 0), Align2::LEFT_CENTER, name, font(TEXT, false), ink);
            let mut labels = vec![name.clone()];
            for (column, (shown, cells)) in (1..).zip(&self.columns) {
                let Some(value) = cells.get(row) else { break };
                let rect = self.cell(line, column);
                let fill = shown.colour(value, &style).filter(|_| *is_choice);
                if let Some(fill) = fill {
                    ui.painter().rect_filled(rect.shrink(1.5), 4.0, fill);
                }
                let written = text(value, if *is_choice { shown.places } else { 2 });
                write(ui, rect, Align2::RIGHT_CENTER, &written, font(TEXT, false), fill.map_or(ink, Style::ink_on));
                labels.push(format!("{name}, {}: {written}", one_line(shown.heading)));
            }
            for (column, label) in labels.iter().enumerate() {
                let hint = if column == 0 { meaning } else { self.columns[column - 1].0.meaning };
                if respond(ui, self.cell(line, column), (row, column), label, hint, *is_choice) {
                    clicked = Some((row, column));
                }
            }
        }
        clicked
    }
}

/// True if the cell is clicked.
fn respond(ui: &Ui, rect: Rect, place: (usize, usize), label: &str, hint: &str, is_choice: bool) -> bool {
    let response = ui.interact(rect, ui.scope_id().with(place), if is_choice { Sense::CLICK } else { Sense::HOVER });
    let response = response.on_hover_text(hint);
    if !is_choice {
        return false;
    }
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, label));
    if response.hovered() || response.has_focus() {
        ui.painter().rect_stroke(rect, 4.0, (1.0, Palette::of(ui).faint_ink), egui::StrokeKind::Inside);
    }
    response.on_hover_cursor(CursorIcon::PointingHand).clicked()
}

fn write(ui: &Ui, cell: Rect, side: Align2, text: &str, font: FontId, colour: Color32) {
    let mut job = LayoutJob::simple_singleline(text.to_owned(), font, colour);
    if side == Align2::LEFT_CENTER {
        job.wrap = TextWrapping::truncate_at_width(cell.width() - 2.0 * PADDING);
    }
    let galley = ui.painter().layout_job(job);
    let place = side.align_size_within_rect(galley.size(), cell.shrink2(vec2(PADDING, 0.0)));
    ui.painter().galley(place.min, galley, colour);
}

fn one_line(heading: &str) -> String {
    heading.replace('\n', " ")
}

fn text(cell: &Cell<'_>, places: usize) -> String {
    match cell {
        Cell::Text(text) => text.to_string(),
        Cell::Count(count) => grouped(*count),
        Cell::Number(number) if number.is_finite() => decimal(*number, places),
        _ => "–".to_owned(),
    }
}
