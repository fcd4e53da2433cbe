//! The box under the grid. It holds the page's hint, or how far the cells are, and never changes its size.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use crate::analysis::run_context::Progress;
use crate::common::wording::out_of;
use crate::gui::theme::{Palette, font};

const LINE_HEIGHT: f32 = 14.0;
const PADDING: f32 = 8.0;
const BAR_HEIGHT: f32 = 3.0;
/// With less, a hint takes more lines.
const NARROW: f32 = 220.0;

pub fn show(ui: &mut Ui, hint: &str, progress: Option<&Progress>) {
    let palette = Palette::of(ui);
    let width = ui.available_width();
    let lines = if width < NARROW { 3 } else { 2 };
    let (rect, response) = ui.allocate_exact_size(vec2(width, lines as f32 * LINE_HEIGHT + 3.0), Sense::HOVER);
    let text = progress.map_or_else(|| hint.to_owned(), described);
    response.widget_info(|| WidgetInfo::labeled(Role::Status, true, &text));

    let mut job = LayoutJob::simple(text.clone(), font(12.0, progress.is_some()), palette.ink, 0.0);
    job.wrap = TextWrapping { max_rows: lines, ..TextWrapping::wrap_at_width(width - 2.0 * PADDING) };
    job.sections.iter_mut().for_each(|section| section.format.line_height = Some(LINE_HEIGHT));
    let galley = ui.fonts_mut(|fonts| fonts.layout_job(job));
    if progress.is_some() {
        response.on_hover_text("Striped squares are still being measured. You can go on clicking meanwhile");
    } else if galley.elided {
        response.on_hover_text(text);
    }

    let painter = ui.painter();
    painter.rect_filled(rect, 6.0, palette.control.lerp_to_gamma(palette.card, 0.35));
    painter.galley(pos2(rect.left() + PADDING, rect.center().y - galley.size().y / 2.0), galley, palette.ink);
    if let Some(share) = progress.and_then(Progress::share) {
        let corner = rect.left_bottom() + vec2(PADDING, -BAR_HEIGHT - 2.0);
        let track = Rect::from_min_size(corner, vec2(width - 2.0 * PADDING, BAR_HEIGHT));
        painter.rect_filled(track, 1.5, palette.rule);
        painter.rect_filled(track.with_max_x(track.left() + share * track.width()), 1.5, palette.accent);
    }
}

fn described(progress: &Progress) -> String {
    match progress.total {
        0 => format!("{}…", progress.stage),
        total => format!("{}: {}", progress.stage, out_of(progress.done, total)),
    }
}
