//! A table of layers by written tokens, coloured by each token's probability.
//!
//! A long output wraps into *bands* of tokens. Each band has a panel for the full model and one for the masked, whose
//! columns line up. The table grows downwards past its room, so the window scrolls it.

use std::ops::Range;

use emath::{Pos2, Rect, pos2, vec2};

use crate::common::wording::{percent, shortened};
use crate::plot::{Cell, Label, Picture, Scale, Scene, Sheet, Style, colour_bar};

/// With more cells than this, words would take many pages, and only the colours are drawn.
const MOST_WORDED_CELLS: usize = 4000;
/// With more layers than this, one panel above the other could not be seen together.
const MOST_STACKED_LAYERS: usize = 12;
const LONGEST_LABEL: usize = 12;
/// The next are in units of ordinary text.
const WORD_SIZE: f32 = 0.9;
const WIDEST_COLUMN: f32 = 6.0;
const NARROWEST_PANEL: f32 = 25.0;
const MARGIN: f32 = 4.4;
const GAP: f32 = 0.9;

pub struct LensTable {
    panels: Vec<Panel>,
}

/// One translation.
pub(super) struct Panel {
    pub name: &'static str,
    pub columns: Vec<Column>,
}

/// One written token.
pub(super) struct Column {
    pub piece: String,
    pub label: String,
    /// One for each layer.
    pub guesses: Vec<Guess>,
}

/// The token that one layer would choose.
pub(super) struct Guess {
    pub piece: String,
    pub label: String,
    pub is_written: bool,
    pub log_prob: f32,
    pub written_log_prob: f32,
}

/// A cell, for a view that lets it be pointed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LensSpot {
    /// 0 is the full model's, and 1 the masked one's.
    pub panel: usize,
    pub layer: usize,
    pub token: usize,
}

/// The lengths that all panels share.
struct Sizes {
    has_words: bool,
    /// One for each token of the longer translation.
    widths: Vec<f32>,
    header_height: f32,
    row_height: f32,
}

impl LensTable {
    pub(super) fn new(panels: Vec<Panel>) -> Self {
        Self { panels }
    }

    /// What a cell says, in full.
    pub fn describe(&self, LensSpot { panel, layer, token }: LensSpot) -> Option<String> {
        let column = self.panels.get(panel)?.columns.get(token)?;
        let guess = column.guesses.get(layer)?;
        let [best, written] = [guess.log_prob, guess.written_log_prob].map(|log_prob| percent(probability(log_prob)));
        let choice = format!("Layer {layer} would write “{}”, at {best}", guess.label);
        Some(match guess.is_written {
            true => format!("{choice}, as the model did."),
            false => format!("{choice}. It gives the written “{}” {written}.", column.label),
        })
    }

    pub(super) fn has_words(&self) -> bool {
        self.columns().count() * self.layers() <= MOST_WORDED_CELLS
    }

    fn columns(&self) -> impl Iterator<Item = &Column> {
        self.panels.iter().flat_map(|panel| &panel.columns)
    }

    fn layers(&self) -> usize {
        self.columns().next().map_or(0, |column| column.guesses.len())
    }

    fn sizes(&self, style: &Style) -> Sizes {
        let tokens = self.panels.iter().map(|panel| panel.columns.len()).max().unwrap_or(0);
        let is_deep = self.layers() > MOST_STACKED_LAYERS;
        if !self.has_words() {
            let longest = Label::widest(self.columns().map(|column| word(&column.label, true, style)));
            return Sizes {
                has_words: false,
                widths: vec![1.1 * style.text; tokens],
                header_height: longest + 0.5 * style.text,
                row_height: style.text * if is_deep { 0.4 } else { 1.0 },
            };
        }
        let width_of = |token: usize| {
            let columns = self.panels.iter().filter_map(|panel| panel.columns.get(token));
            let words = columns.flat_map(|column| {
                let guesses = column.guesses.iter().map(|guess| word(&guess.label, guess.is_written, style));
                guesses.chain([word(&column.label, true, style)])
            });
            (Label::widest(words) + 0.7 * style.text).clamp(2.0 * style.text, WIDEST_COLUMN * style.text)
        };
        Sizes {
            has_words: true,
            widths: (0..tokens).map(width_of).collect(),
            header_height: 1.6 * style.text,
            row_height: style.text * if is_deep { 1.15 } else { 1.5 },
        }
    }

    /// Draws the `band` of one panel from its top left corner. A translation that has ended before it takes no room.
    fn draw_panel(&self, scene: &mut Scene, number: usize, band: &Range<usize>, corner: Pos2, sizes: &Sizes) -> Rect {
        let Panel { name, columns } = &self.panels[number];
        if columns.len() <= band.start {
            return Rect::NOTHING;
        }
        let style = scene.style;
        let top = corner.y + sizes.header_height;
        let mut left = corner.x + MARGIN * style.text;
        let margin_end = left - 0.5 * style.text;
        let name = if self.panels.len() > 1 { name } else { "Written" };
        scene.text(
            pos2(margin_end, top - 0.8 * style.text),
            style.faint(&scene.worded(name)).sized(WORD_SIZE).bold().ending(),
        );
        let layers_per_name = (style.text / sizes.row_height).ceil() as usize;
        for layer in (0..self.layers()).step_by(layers_per_name.max(1)) {
            let middle = pos2(margin_end, top + (layer as f32 + 0.5) * sizes.row_height);
            scene.text(middle, style.faint(&format!("Layer {layer}")).sized(WORD_SIZE).ending());
        }
        for (token, column) in columns.iter().enumerate().take(band.end).skip(band.start) {
            let width = sizes.widths[token];
            column.draw_header(scene, pos2(left + width / 2.0, top), width, sizes.has_words);
            for (layer, guess) in column.guesses.iter().enumerate() {
                let cell_corner = pos2(left, top + layer as f32 * sizes.row_height);
                let cell = Rect::from_min_size(cell_corner, vec2(width, sizes.row_height));
                guess.draw(scene, cell, sizes.has_words);
                scene.spot(cell, LensSpot { panel: number, layer, token });
            }
            left += width;
        }
        Rect::from_min_max(corner, pos2(left, top + self.layers() as f32 * sizes.row_height))
    }
}

impl Picture for LensTable {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let sizes = self.sizes(&style);
        let gap = GAP * style.text;
        let is_wide = room.width() >= self.panels.len() as f32 * NARROWEST_PANEL * style.text;
        let across = if self.layers() > MOST_STACKED_LAYERS && is_wide { self.panels.len() } else { 1 };
        let pitch = (room.width() + gap) / across as f32;
        let numbers = Vec::from_iter(0..self.panels.len());
        let mut used = Rect::from_min_max(room.min, room.min);
        let mut top = room.top();
        for band in bands(&sizes.widths, pitch - gap - MARGIN * style.text) {
            for row in numbers.chunks(across) {
                for (place, &number) in row.iter().enumerate() {
                    let corner = pos2(room.left() + place as f32 * pitch, top);
                    used = used.union(self.draw_panel(scene, number, &band, corner, &sizes));
                }
                top = used.bottom() + 0.4 * gap;
            }
            top += gap;
        }
        let bar_corner = pos2(room.left() + MARGIN * style.text, used.bottom() + gap);
        let bar_width = (room.right() - bar_corner.x).clamp(style.text, 18.0 * style.text);
        let bottom = colour_bar::draw(scene, bar_corner, bar_width, &Scale::SHARE, "Probability of the written token");
        used.union(Rect::from_min_max(bar_corner, pos2(bar_corner.x + bar_width, bottom)))
    }

    fn sheet(&self) -> Sheet<'_> {
        let columns = self.panels.iter().flat_map(|panel| {
            panel.columns.iter().enumerate().map(|(token, column)| (panel.name.to_lowercase(), token, column))
        });
        let rows = columns.flat_map(|(side, token, column)| {
            column.guesses.iter().enumerate().map(move |(layer, guess)| {
                vec![
                    Cell::text(side.clone()),
                    Cell::Count(token),
                    Cell::text(&column.piece),
                    Cell::Count(layer),
                    Cell::Number(probability(guess.written_log_prob)),
                    Cell::text(&guess.piece),
                    Cell::Number(probability(guess.log_prob)),
                ]
            })
        });
        Sheet::new(&["side", "position", "token", "layer", "probability", "best_token", "best_probability"], rows)
    }

    fn may_span_columns(&self) -> bool {
        true
    }
}

impl Column {
    /// `foot` is the middle of the column's top edge.
    fn draw_header(&self, scene: &mut Scene, foot: Pos2, width: f32, is_upright: bool) {
        let style = scene.style;
        let label = word(&self.label, true, &style);
        match is_upright {
            true => scene.text(foot - vec2(0.0, 0.8 * style.text), label.fitted(width - 0.4 * style.text).centred()),
            false => scene.text(foot - vec2(0.0, 0.3 * style.text), label.upward()),
        }
    }
}

impl Guess {
    fn draw(&self, scene: &mut Scene, cell: Rect, has_word: bool) {
        let style = scene.style;
        let colour = Scale::SHARE.colour(probability(self.written_log_prob), &style);
        scene.fill(cell.shrink(0.5 * style.hairline()), colour);
        if has_word {
            let label = word(&self.label, self.is_written, &style).fitted(cell.width() - 0.4 * style.text);
            scene.text(cell.center(), label.coloured(Style::ink_on(colour)).centred());
        }
    }
}

fn probability(log_prob: f32) -> f64 {
    f64::from(log_prob).exp()
}

fn word(text: &str, is_bold: bool, style: &Style) -> Label {
    Label { is_bold, ..style.label(&shortened(text, LONGEST_LABEL)).sized(WORD_SIZE) }
}

/// Runs of columns that fit `room`. Each has at least one, however narrow that is.
fn bands(widths: &[f32], room: f32) -> Vec<Range<usize>> {
    let mut bands = Vec::<Range<usize>>::new();
    for next in 0..widths.len() {
        match bands.last_mut() {
            Some(band) if widths[band.start..=next].iter().sum::<f32>() <= room => band.end += 1,
            _ => bands.push(next..next + 1),
        }
    }
    bands
}
