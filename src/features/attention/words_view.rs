//! A translation as words that can be pointed at.

use egui::{
    Color32, CursorIcon, Rect, Response, Role as WidgetRole, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2,
};

use crate::app::Answer;
use crate::common::wording::percent;
use crate::engine::heads::HeadKind;
use crate::engine::text::{Role, Word};
use crate::features::attention::links::Links;
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::{faint, strong};
use crate::plot::{Scale, Style};

pub const TEXT_SIZE: f32 = 17.0;
const LINE_HEIGHT: f32 = 26.0;
const INDENT: f32 = 6.0;
const SPACE: f32 = 0.28 * TEXT_SIZE;

pub struct Line<'a> {
    pub name: &'a str,
    pub answer: &'a Answer,
    /// For each word, whether the other translation lacks it.
    pub changed: &'a [bool],
    pub is_before: bool,
    pub links: Option<&'a Links>,
    pub picked: Option<&'a Word>,
}

#[derive(Default)]
pub struct Pointed {
    pub hovered: Option<usize>,
    pub clicked: Option<usize>,
}

/// The colour behind a word that gets this much attention. Text stays readable on the strongest.
pub fn glow(weight: f32, style: &Style) -> Color32 {
    Scale::colour_at(0.55, style).gamma_multiply(weight.clamp(0.0, 1.0).powf(0.7))
}

pub fn lighting_note(links: &Links, kind: HeadKind) -> String {
    match links.head.filter(|head| head.layer.kind == kind) {
        Some(head) => format!("{} is lit by {head}.", kind.attention_name()),
        None => format!("{} is lit by the mean of its heads.", kind.attention_name()),
    }
}

pub fn show(ui: &mut Ui, line: &Line<'_>) -> Pointed {
    let (palette, style, room) = (Palette::of(ui), figure_style(ui), ui.available_rect_before_wrap());
    let mut cursor = room.min + vec2(INDENT, 0.0);
    let mut place = |width: f32, gap: f32| {
        cursor.x += gap;
        if cursor.x + width > room.right() && cursor.x > room.left() + INDENT + gap {
            cursor = pos2(room.left() + INDENT, cursor.y + LINE_HEIGHT);
        }
        cursor.x += width;
        Rect::from_min_size(cursor - vec2(width, -1.0), vec2(width, LINE_HEIGHT - 2.0))
    };

    let (mut pointed, mut placed) = (Pointed::default(), Vec::new());
    for (index, word) in line.answer.words.iter().enumerate() {
        // The text leaves these out, so they are small; the end of the sentence is there to be picked too.
        let is_dropped = word.span.is_empty();
        let colour = if word.role == Role::Unknown {
            palette.warning
        } else if is_dropped {
            palette.faint_ink
        } else {
            palette.ink
        };
        let galley = ui.painter().layout_no_wrap(
            word.label.clone(),
            font(if is_dropped { 11.0 } else { TEXT_SIZE }, false),
            colour,
        );
        let rect = place(galley.size().x, if index > 0 && (word.follows_space || is_dropped) { SPACE } else { 0.0 });
        let response = ui.interact(rect.expand2(vec2(1.0, 0.0)), ui.scope_id().with((line.name, index)), Sense::CLICK);
        response
            .widget_info(|| WidgetInfo::labeled(WidgetRole::Button, true, format!("{}: {}", line.name, word.label)));
        pointed.hovered = pointed.hovered.or(response.hovered().then_some(index));
        pointed.clicked = pointed.clicked.or(response.clicked().then_some(index));
        describe(response, line, word);
        placed.push((rect, galley));
    }

    let attended =
        pointed.hovered.zip(line.links).map_or(&[][..], |(word, links)| links.from_word(HeadKind::Decoder, word));
    let (painter, sign) = (ui.painter(), if line.is_before { -1.0 } else { 1.0 });
    for (index, (rect, galley)) in placed.into_iter().enumerate() {
        let padded = rect.expand2(vec2(2.0, 0.0));
        if line.changed.get(index) == Some(&true) {
            painter.rect_filled(padded, 4.0, Scale::colour_at(0.22 * sign, &style));
            let level = if line.is_before { rect.center().y + 1.0 } else { rect.bottom() - 2.0 };
            painter.hline(rect.x_range(), level, Stroke::new(1.2, Scale::colour_at(0.8 * sign, &style)));
        }
        if let Some(&weight) = attended.get(index) {
            painter.rect_filled(padded, 4.0, glow(weight, &style));
        }
        let is_picked = line.picked == Some(&line.answer.words[index]);
        if is_picked || pointed.hovered == Some(index) {
            let stroke = if is_picked { Stroke::new(2.0, palette.accent) } else { Stroke::new(1.0, palette.faint_ink) };
            painter.rect_stroke(padded, 4.0, stroke, StrokeKind::Middle);
        }
        painter.galley(rect.left_center() - vec2(0.0, galley.size().y / 2.0), galley, palette.ink);
    }
    if line.answer.is_capped {
        let galley = painter.layout_no_wrap("stopped at the length cap".to_owned(), font(12.0, true), palette.warning);
        painter.galley(
            place(galley.size().x, 2.0 * SPACE).left_center() - vec2(0.0, galley.size().y / 2.0),
            galley,
            palette.warning,
        );
    }
    ui.allocate_space(vec2(room.width(), cursor.y + LINE_HEIGHT - room.top()));
    pointed
}

fn describe(response: Response, line: &Line<'_>, word: &Word) {
    response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui(|ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        if let Some(trace) = &line.answer.trace {
            ui.label(strong(format!(
                "{}: probability {}",
                word.label,
                percent(trace.log_prob(word.tokens.clone()).exp())
            )));
            if word.tokens.len() > 1 {
                let piece = |token: usize| {
                    format!("{} {}", trace.target.tokens[token].piece, percent(trace.log_prob(token..token + 1).exp()))
                };
                ui.label(word.tokens.clone().map(piece).collect::<Vec<_>>().join(" · "));
            }
        }
        if word.span.is_empty() {
            ui.label("This token is left out of the text.");
        }
        if let Some(links) = line.links {
            [HeadKind::Cross, HeadKind::Decoder]
                .into_iter()
                .filter(|&kind| links.has(kind))
                .for_each(|kind| drop(ui.label(faint(lighting_note(links, kind)))));
        }
        ui.label(faint("Click to see which heads carry it."));
    });
}
