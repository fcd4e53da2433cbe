//! Shows a page of the manual: headings, paragraphs, lists, code and tables, with links that can be followed.

use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Align, CursorIcon, FontId, Frame, Label, Layout, Sense, Stroke, TextFormat, Ui, vec2};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::gui::theme::{Palette, font};

const TEXT_SIZE: f32 = 14.0;
const COLUMN_GAP: f32 = 14.0;

pub struct Document(Vec<Block>);

enum Block {
    Heading(HeadingLevel, Text),
    Paragraph(Text),
    /// With its number, in a list that has them.
    Item(Option<u64>, Text),
    Code(Text),
    /// The first row is the header.
    Table(Vec<Vec<Text>>),
}

#[derive(Default)]
struct Text {
    plain: String,
    runs: Vec<(Range<usize>, Look)>,
}

#[derive(Clone, Default)]
struct Look {
    is_bold: bool,
    is_slanted: bool,
    is_code: bool,
    link: Option<String>,
}

impl Document {
    /// A link that `resolve` gives nothing for is plain text.
    pub fn parse(markdown: &str, resolve: impl Fn(&str) -> Option<String>) -> Self {
        let mut blocks = Vec::new();
        let mut text = Text::default();
        let mut look = Look::default();
        let mut rows: Vec<Vec<Text>> = Vec::new();
        let mut next_number = None;
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Text(piece) | Event::InlineHtml(piece) => text.push(&piece, &look),
                Event::Code(piece) => text.push(&piece, &Look { is_code: true, ..look.clone() }),
                Event::SoftBreak | Event::HardBreak => text.push(" ", &look),
                Event::Start(Tag::Strong) => look.is_bold = true,
                Event::Start(Tag::Emphasis) => look.is_slanted = true,
                Event::Start(Tag::CodeBlock(_)) => look.is_code = true,
                Event::Start(Tag::Link { dest_url, .. }) => look.link = resolve(&dest_url),
                Event::Start(Tag::List(first_number)) => next_number = first_number,
                Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
                Event::End(TagEnd::Strong) => look.is_bold = false,
                Event::End(TagEnd::Emphasis) => look.is_slanted = false,
                Event::End(TagEnd::Link) => look.link = None,
                Event::End(TagEnd::Heading(level)) => blocks.push(Block::Heading(level, text.take())),
                Event::End(TagEnd::Paragraph) => blocks.push(Block::Paragraph(text.take())),
                Event::End(TagEnd::Item) if !text.plain.is_empty() => {
                    blocks.push(Block::Item(next_number, text.take()));
                    next_number = next_number.map(|number| number + 1);
                }
                Event::End(TagEnd::CodeBlock) => {
                    look.is_code = false;
                    blocks.push(Block::Code(text.take()));
                }
                Event::End(TagEnd::TableCell) => rows.last_mut().into_iter().for_each(|row| row.push(text.take())),
                Event::End(TagEnd::Table) => blocks.push(Block::Table(std::mem::take(&mut rows))),
                _ => {}
            }
        }
        Self(blocks)
    }

    /// Scrolls to the heading whose `anchor` that is, and returns the link that is clicked.
    pub fn show(&self, ui: &mut Ui, anchor: Option<&str>) -> Option<String> {
        let mut clicked = None;
        for block in &self.0 {
            let in_block = match block {
                Block::Heading(level, text) => heading(ui, *level, text, anchor),
                Block::Paragraph(text) => text.show(ui, TEXT_SIZE, false),
                Block::Item(number, text) => item(ui, *number, text),
                Block::Code(text) => {
                    let frame = Frame::new().fill(Palette::of(ui).field).corner_radius(5).inner_margin(8);
                    frame.show(ui, |ui| ui.add(Label::new(code(text.plain.trim_end())).wrap().selectable(true)));
                    None
                }
                Block::Table(rows) => table(ui, rows),
            };
            clicked = clicked.or(in_block);
        }
        clicked
    }
}

fn code(text: &str) -> egui::RichText {
    egui::RichText::new(text).font(FontId::monospace(0.88 * TEXT_SIZE))
}

fn heading(ui: &mut Ui, level: HeadingLevel, text: &Text, anchor: Option<&str>) -> Option<String> {
    if level != HeadingLevel::H1 {
        ui.add_space(8.0);
    }
    if anchor.is_some_and(|anchor| anchor == anchor_of(&text.plain)) {
        ui.scroll_to_cursor_animation(Some(Align::Min), egui::style::ScrollAnimation::none());
    }
    text.show(ui, if level == HeadingLevel::H1 { 20.0 } else { 16.0 }, true)
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || matches!(character, '-' | '_');
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}

fn item(ui: &mut Ui, number: Option<u64>, text: &Text) -> Option<String> {
    let row = ui.horizontal_top(|ui| {
        ui.label(number.map_or_else(|| "•".to_owned(), |number| format!("{number}.")));
        text.show(ui, TEXT_SIZE, false)
    });
    row.inner
}

fn table(ui: &mut Ui, rows: &[Vec<Text>]) -> Option<String> {
    let columns = rows.first()?.len();
    // The root keeps a column of short names from being squeezed by one of sentences.
    let weight = |column: usize| (rows.iter().map(|row| row[column].plain.len() + 4).sum::<usize>() as f32).sqrt();
    let room = ui.available_width() - COLUMN_GAP * (columns - 1) as f32;
    let width_per_weight = room / (0..columns).map(weight).sum::<f32>();
    let mut clicked = None;
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing = vec2(COLUMN_GAP, 1.0);
        for (number, row) in rows.iter().enumerate() {
            ui.horizontal_top(|ui| {
                for (column, cell) in row.iter().enumerate() {
                    let width = width_per_weight * weight(column);
                    ui.allocate_ui_with_layout(vec2(width, 0.0), Layout::top_down(Align::Min), |ui| {
                        ui.set_width(width);
                        clicked = clicked.take().or(cell.show(ui, 0.95 * TEXT_SIZE, number == 0));
                    });
                }
            });
            ui.separator();
        }
    });
    clicked
}

impl Text {
    fn push(&mut self, piece: &str, look: &Look) {
        self.runs.push((self.plain.len()..self.plain.len() + piece.len(), look.clone()));
        self.plain.push_str(piece);
    }

    fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    /// Returns the link that is clicked.
    fn show(&self, ui: &mut Ui, size: f32, is_bold: bool) -> Option<String> {
        let palette = Palette::of(ui);
        let mut job = LayoutJob::default();
        job.wrap.max_width = ui.available_width();
        for (span, look) in &self.runs {
            let font = if look.is_code { FontId::monospace(0.9 * size) } else { font(size, is_bold || look.is_bold) };
            let mut format =
                TextFormat { italics: look.is_slanted, valign: Align::Center, ..TextFormat::simple(font, palette.ink) };
            if look.link.is_some() {
                format.color = palette.accent;
                format.underline = Stroke::new(1.0, palette.selection);
            }
            job.append(&self.plain[span.clone()], 0.0, format);
        }
        let galley = ui.painter().layout_job(job);
        let response = ui.add(Label::new(galley.clone()).sense(Sense::CLICK));
        let cursor = galley.cursor_from_pos(response.hover_pos()? - response.rect.min);
        let (byte, _) = self.plain.char_indices().nth(cursor.index.into())?;
        let link = self.runs.iter().find(|(span, _)| span.contains(&byte))?.1.link.clone()?;
        response.on_hover_cursor(CursorIcon::PointingHand).clicked().then_some(link)
    }
}
