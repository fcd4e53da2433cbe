//! The lists of the tab: pairs with their two translations, and lines of numbers beside a bar.

use egui::{Align2, Color32, CursorIcon, Rect, Response, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};

use crate::analysis::diff::TextDiff;
use crate::app::Action;
use crate::common::wording::{shortened, signed};
use crate::data::contrastive::ContrastiveRow;
use crate::features::pairs::PairsBasis;
use crate::features::pairs::state::remove_pair;
use crate::features::why::{compare, compare_at_fork};
use crate::gui::View;
use crate::gui::list_row::{self, NumberedRow, marked, plain};
use crate::gui::theme::{Palette, font};
use crate::gui::widgets::{faint, long_list, strong};

pub const PADDING: f32 = 7.0;
const LONGEST_IN_MENU: usize = 70;

/// What a list says of one pair.
#[derive(Default)]
pub struct Remark {
    pub badge: String,
    pub is_warning: bool,
    pub is_selected: bool,
    /// For the tooltip.
    pub detail: Option<String>,
}

impl Remark {
    /// A margin, and what an edit makes of it.
    pub fn of_margins(before: f32, after: Option<f32>) -> Self {
        let margins = Vec::from_iter([before].into_iter().chain(after).map(|margin| signed(margin.into(), 2)));
        Self { badge: margins.join(" → "), is_warning: after.unwrap_or(before) <= 0.0, ..Self::default() }
    }

    pub fn left_out(reason: &str) -> Self {
        let detail = Some(format!("Left out: {reason}"));
        Self { badge: "left out".to_owned(), is_warning: true, detail, ..Self::default() }
    }
}

pub struct PairList<'a> {
    pub basis: &'a PairsBasis,
    /// Places in the set.
    pub rows: &'a [usize],
    pub area: ScrollArea,
    /// What a click does, for the tooltip.
    pub hint: &'a str,
}

impl PairList<'_> {
    /// Returns the row that was clicked.
    pub fn show(self, ui: &mut Ui, view: &mut View<'_>, remark_on: impl Fn(usize) -> Remark) -> Option<usize> {
        let Self { basis, rows, area, hint } = self;
        let mut clicked = None;
        long_list(ui, area, list_row::height(2), rows.len(), |ui, places| {
            for &row in &rows[places] {
                let pair = &basis.set.rows[row];
                let remark = remark_on(row);
                let response = show_pair(ui, basis, row, &remark);
                response.context_menu(|ui| pair_menu(ui, view, pair, basis.source.is_none()));
                if response.on_hover_ui(|ui| describe(ui, pair, &remark, hint)).clicked() {
                    clicked = Some(row);
                }
            }
        });
        clicked
    }
}

fn show_pair(ui: &mut Ui, basis: &PairsBasis, row: usize, remark: &Remark) -> Response {
    let palette = Palette::of(ui);
    let ContrastiveRow { source, correct, wrong, .. } = &basis.set.rows[row];
    let wrong = wrong.first().map_or("", String::as_str);
    let diff = TextDiff::new(wrong, correct);
    let numbered = NumberedRow {
        number: basis.row_number(row),
        last_number: basis.row_number(basis.set.rows.len() - 1),
        source,
        badge: remark.badge.clone(),
        badge_colour: if remark.is_warning { palette.warning } else { palette.ink },
        is_selected: remark.is_selected,
    };
    let lines = vec![marked(ui, correct, &diff.added, false), marked(ui, wrong, &diff.removed, true)];
    numbered.show(ui, "Pair", plain(source, palette.ink), lines)
}

fn describe(ui: &mut Ui, pair: &ContrastiveRow, remark: &Remark, hint: &str) {
    ui.spacing_mut().item_spacing.y = 3.0;
    ui.label(strong(&pair.source));
    let texts = [("Correct", std::slice::from_ref(&pair.correct)), ("Wrong", &pair.wrong[..])];
    let optional = [("Counterfactual", pair.counterfactual.as_slice()), ("Category", pair.category.as_slice())];
    for (name, texts) in texts.into_iter().chain(optional) {
        for text in texts {
            ui.label(format!("{name}: {text}"));
        }
    }
    if remark.badge.contains(|character: char| character.is_ascii_digit()) {
        ui.label(format!("Margin: {}. Above 0, the model prefers the correct one.", remark.badge));
    }
    if let Some(detail) = &remark.detail {
        ui.label(detail);
    }
    ui.label(faint(format!("{hint}, right-click for more")));
}

fn pair_menu(ui: &mut Ui, view: &mut View<'_>, pair: &ContrastiveRow, is_own: bool) {
    for (place, wrong) in pair.wrong.iter().enumerate() {
        if ui.button(format!("Open in Translate, against “{}”", shortened(wrong, LONGEST_IN_MENU))).clicked() {
            view.actions.extend(open_in_translate(pair, place));
        }
    }
    if is_own && ui.button("Remove from my pairs").clicked() {
        view.act(remove_pair(pair.clone()));
    }
}

/// With its correct translation as A, and the wrong one at the place `wrong` as B.
pub fn open_in_translate(pair: &ContrastiveRow, wrong: usize) -> [Action; 5] {
    [
        Action::EditSource(pair.source.clone()),
        Action::EditReference(pair.correct.clone()),
        Action::ShowSentence,
        compare_at_fork(false),
        compare(Some(pair.correct.clone()), pair.wrong.get(wrong).cloned().unwrap_or_default()),
    ]
}

/// A line across the card that can be clicked. `label` is what a screen reader says of it.
pub fn clickable_line(ui: &mut Ui, height: f32, is_selected: bool, label: &str) -> Response {
    let palette = Palette::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::CLICK);
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_selected, label));
    if is_selected || response.hovered() {
        let fill = if is_selected { palette.selection.gamma_multiply(0.6) } else { palette.field };
        ui.painter().rect_filled(rect, 5.0, fill);
    }
    response.on_hover_cursor(CursorIcon::PointingHand)
}

/// The two columns of numbers at the right end of a line.
pub struct Columns {
    pub widths: [f32; 2],
}

impl Columns {
    /// The room left of the columns, and then each column.
    pub fn cells(&self, line: Rect) -> [Rect; 3] {
        let line = line.shrink2(vec2(PADDING, 0.0));
        let (rest, second) = line.split_left_right_at_x(line.right() - self.widths[1]);
        let (name, first) = rest.split_left_right_at_x(rest.right() - self.widths[0]);
        [name, first, second]
    }

    /// Each with what it means.
    pub fn headings(&self, ui: &mut Ui, headings: [(&str, &str); 3]) {
        let palette = Palette::of(ui);
        let (_, line) = ui.allocate_space(vec2(ui.available_width(), 20.0));
        self.write(ui, line, headings.map(|(heading, _)| heading), font(11.5, true), palette.faint_ink);
        for (cell, (heading, meaning)) in self.cells(line).into_iter().zip(headings) {
            ui.interact(cell, ui.scope_id().with(heading), Sense::HOVER).on_hover_text(meaning);
        }
        ui.painter().hline(line.x_range(), line.bottom(), (1.0, palette.rule));
    }

    pub fn write(&self, ui: &Ui, line: Rect, texts: [&str; 3], font: egui::FontId, colour: Color32) {
        let sides = [Align2::LEFT_CENTER, Align2::RIGHT_CENTER, Align2::RIGHT_CENTER];
        for ((cell, side), text) in self.cells(line).into_iter().zip(sides).zip(texts) {
            let mut job = egui::text::LayoutJob::simple_singleline(text.to_owned(), font.clone(), colour);
            job.wrap = egui::text::TextWrapping::truncate_at_width(cell.width());
            let galley = ui.painter().layout_job(job);
            ui.painter().galley(side.align_size_within_rect(galley.size(), cell).min, galley, colour);
        }
    }
}
