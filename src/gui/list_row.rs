//! One sentence in a list: its number, its source, and translations with their changes marked.

use std::ops::Range;

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Color32, Rect, Response, Role, Sense, Stroke, TextFormat, Ui, WidgetInfo, vec2};

use super::theme::{Palette, figure_style, font};
use crate::data::corpus::Corpus;

const LINE: f32 = 18.0;

pub struct ListRow<'a> {
    pub corpus: &'a Corpus,
    pub index: usize,
    pub badge: String,
    /// Under the source.
    pub lines: Vec<LayoutJob>,
    pub is_selected: bool,
}

pub fn height(lines: usize) -> f32 {
    10.0 + LINE * (1 + lines) as f32
}

impl ListRow<'_> {
    pub fn show(self, ui: &mut Ui, name: &str) -> Response {
        let source = plain(&self.corpus.pairs[self.index].source, Palette::of(ui).ink);
        self.show_as(ui, name, source)
    }

    /// With the source set as `first_line`.
    pub fn show_as(self, ui: &mut Ui, name: &str, first_line: LayoutJob) -> Response {
        let numbered = NumberedRow {
            number: self.index + 1,
            last_number: self.corpus.pairs.len(),
            source: &self.corpus.pairs[self.index].source,
            badge: self.badge,
            badge_colour: Palette::of(ui).faint_ink,
            is_selected: self.is_selected,
        };
        numbered.show(ui, name, first_line, self.lines)
    }
}

/// The same for a list of anything but the corpus.
pub struct NumberedRow<'a> {
    pub number: usize,
    pub last_number: usize,
    pub source: &'a str,
    pub badge: String,
    pub badge_colour: Color32,
    pub is_selected: bool,
}

impl NumberedRow<'_> {
    pub fn show(self, ui: &mut Ui, name: &str, first_line: LayoutJob, lines: Vec<LayoutJob>) -> Response {
        let palette = Palette::of(ui);
        let number = self.number;
        let size = vec2(ui.available_width(), height(lines.len()));
        let (rect, response) = ui.allocate_exact_size(size, Sense::CLICK);
        let label = || format!("{name} {number}: {}", self.source);
        response.widget_info(|| WidgetInfo::selected(Role::Button, true, self.is_selected, label()));
        let painter = ui.painter();
        if self.is_selected || response.hovered() {
            let fill = if self.is_selected { palette.selection.gamma_multiply(0.6) } else { palette.field };
            painter.rect_filled(rect, 5.0, fill);
        }
        let digits = self.last_number.ilog10() + 1;
        let text = Rect::from_min_max(rect.min + vec2(14.0 + 7.0 * digits as f32, 5.0), rect.max - vec2(12.0, 0.0));
        painter.text(text.min + vec2(-8.0, 2.0), Align2::RIGHT_TOP, number, font(11.0, false), palette.faint_ink);
        let corner = text.right_top() + vec2(0.0, 1.0);
        let badge = painter.text(corner, Align2::RIGHT_TOP, self.badge, font(11.5, true), self.badge_colour);
        for (line, mut job) in [first_line].into_iter().chain(lines).enumerate() {
            let right = if line == 0 { badge.left() - 6.0 } else { text.right() };
            job.wrap = TextWrapping::truncate_at_width(right - text.left());
            painter.galley(text.min + vec2(0.0, LINE * line as f32), painter.layout_job(job), palette.ink);
        }
        response
    }
}

pub fn plain(text: &str, colour: Color32) -> LayoutJob {
    // Only the start of a very long line can be seen.
    LayoutJob::simple_singleline(text[..text.floor_char_boundary(600)].to_owned(), font(13.5, false), colour)
}

/// With the word at `span` lit as a warning.
pub fn pointing_at(ui: &Ui, text: &str, span: Option<Range<usize>>, colour: Color32) -> LayoutJob {
    let Some(span) = span.filter(|span| text.get(span.clone()).is_some()) else { return plain(text, colour) };
    let palette = Palette::of(ui);
    let usual = TextFormat::simple(font(13.5, false), colour);
    let lit = TextFormat { color: palette.ink, background: palette.warning.gamma_multiply(0.25), ..usual.clone() };
    let mut job = LayoutJob::default();
    job.append(&text[..span.start], 0.0, usual.clone());
    job.append(&text[span.clone()], 0.0, lit);
    job.append(&text[span.end..], 0.0, usual);
    job
}

/// With the words at `spans` struck through if they are lost, and else underlined.
pub fn marked(ui: &Ui, text: &str, spans: &[Range<usize>], are_lost: bool) -> LayoutJob {
    let palette = Palette::of(ui);
    let kept = TextFormat::simple(font(13.5, false), palette.faint_ink);
    let mut changed = TextFormat { color: palette.ink, background: figure_style(ui).highlight(), ..kept.clone() };
    let line = if are_lost { &mut changed.strikethrough } else { &mut changed.underline };
    *line = Stroke::new(1.0, palette.ink);
    let mut job = LayoutJob::default();
    let mut written = 0;
    for span in spans {
        job.append(&text[written..span.start], 0.0, kept.clone());
        job.append(&text[span.clone()], 0.0, changed.clone());
        written = span.end;
    }
    job.append(&text[written..], 0.0, kept);
    job
}
