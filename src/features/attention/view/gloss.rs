//! Sets the source with room under each word for its gloss.

use std::sync::Arc;

use egui::text::LayoutJob;
use egui::{Galley, TextFormat, Ui};

use super::look::Look;
use crate::analysis::alignment::Gloss;
use crate::common::wording::shortened;
use crate::gui::theme::{Palette, font};

/// What the glosses add to each line.
pub const HEIGHT: f32 = 18.0;
/// The least room between two glosses.
const GAP: f32 = 9.0;
const MOST_CHARACTERS: usize = 24;

pub fn lettering(ui: &Ui, gloss: &Gloss) -> Arc<Galley> {
    let text = shortened(&gloss.text, MOST_CHARACTERS);
    ui.painter().layout_no_wrap(text, font(12.0, false), Palette::of(ui).faint_ink)
}

/// A word that is narrower than its gloss gets space on both sides.
pub fn spread(ui: &Ui, text: &str, glosses: &[Gloss], look: Look, width: f32) -> Arc<Galley> {
    let font = font(look.text_size(), false);
    let ink = Palette::of(ui).ink;
    let line_height = Some(1.25 * look.text_size() + HEIGHT);
    let format = TextFormat { line_height, ..TextFormat::simple(font.clone(), ink) };
    let mut job = LayoutJob::default();
    job.wrap.max_width = width;
    let mut written = 0;
    let mut owed = 0.0;
    for gloss in glosses {
        // The text may have been edited in this very frame.
        let Some((between, word)) = text.get(written..gloss.span.start).zip(text.get(gloss.span.clone())) else {
            break;
        };
        if !between.is_empty() {
            job.append(between, std::mem::take(&mut owed), format.clone());
        }
        let word_width = ui.painter().layout_no_wrap(word.to_owned(), font.clone(), ink).size().x;
        let padding = ((lettering(ui, gloss).size().x + GAP - word_width) / 2.0).max(0.0);
        job.append(word, std::mem::replace(&mut owed, padding) + padding, format.clone());
        written = gloss.span.end;
    }
    job.append(&text[written..], owed, format);
    ui.painter().layout_job(job)
}
