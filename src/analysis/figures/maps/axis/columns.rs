//! Labels below columns.

use super::lettering::{Lettering, Written};
use super::spreading::{Wanted, spread};
use super::{Band, LEADING, Labels, widest};

/// Tokens on more lines than this are harder to follow than turned ones.
const MOST_LINES_OF_TOKENS: usize = 2;
/// The least width of a phrase that is cut short, in units of ordinary text.
const NARROWEST_PHRASE: f32 = 5.0;

impl Labels<'_> {
    /// For columns that have this `width` together, in about this `height` at most.
    pub fn below_columns(&self, width: f32, height: f32) -> Lettering<'_> {
        let most_lines = ((height / (1.1 * self.least_line())) as usize).max(1);
        let each = self.upright(width).or_else(|| match self.are_characters {
            true => None,
            false => self
                .staggered(&self.singles, width, most_lines.min(MOST_LINES_OF_TOKENS))
                .or_else(|| self.turned(width, height)),
        });
        each.or_else(|| self.staggered(&self.words, width, most_lines)).unwrap_or_else(|| self.cut_short(width))
    }

    /// How far a token such as `</s>` may reach past the first and the last of columns of characters.
    pub fn overhang(&self) -> [f32; 2] {
        let reach = |band: Option<&Band>| {
            let token = band.filter(|band| self.are_characters && !self.axis.units[band.units.start].is_character);
            token.map_or(0.0, |band| self.smallest() * band.width)
        };
        [reach(self.singles.first()), reach(self.singles.last())]
    }

    /// Each unit under its own column, if there is room.
    fn upright(&self, width: f32) -> Option<Lettering<'_>> {
        let (text, pitch) = (self.style.text, width / self.len() as f32);
        let [before, after] = self.overhang();
        let last = self.len() - 1;
        let overhang = |index: usize| match index {
            0 if before > 0.0 => -before,
            _ if index == last => after,
            _ => 0.0,
        };
        // Letters may stand as close as in a word, but tokens need a space between them.
        let space = if self.are_characters { 0.02 } else { 0.45 } * text;
        let own_width = |index: usize| if overhang(index) == 0.0 { self.singles[index].width } else { 0.0 };
        let neighbours = (0..last).map(|index| own_width(index).midpoint(own_width(index + 1)));
        let needed = neighbours.fold(own_width(0).max(own_width(last)), f32::max) + space;
        let factor = Some((pitch / needed).min(1.0)).filter(|factor| *factor >= self.smallest())?;

        let mut lettering = Lettering::new(self, width);
        for (index, band) in self.singles.iter().enumerate() {
            let reach = overhang(index);
            let label = self.label(band, if reach == 0.0 { factor } else { self.smallest() }).centred();
            // What overhangs begins at the middle of its column, and so is clear of its neighbour.
            let along = self.middle(band, width) + if reach.abs() > pitch { reach / 2.0 } else { 0.0 };
            let out = (0.25 + 0.55 * factor) * text;
            lettering.written.push(Written { band: band.clone(), label, along, out, bracket: None });
        }
        lettering.depth = (0.25 + 1.2 * factor) * text;
        Some(lettering)
    }

    /// The `bands` take turns on as few lines as will hold them.
    fn staggered(&self, bands: &[Band], width: f32, most_lines: usize) -> Option<Lettering<'_>> {
        let text = self.style.text;
        let length = width + self.overhang()[1];
        let size = |band: &Band| band.width + 0.5 * text;
        let factor_on = |lines: usize| {
            let taken = (0..lines).map(|line| bands.iter().skip(line).step_by(lines).map(size).sum::<f32>());
            (length / taken.fold(0.0, f32::max)).min(1.0)
        };
        let lines = (1..=most_lines).find(|&lines| factor_on(lines) >= self.smallest())?;
        // Smaller labels stay nearer to their bands.
        let factor = if lines > 1 { self.smallest() } else { (0.9 * factor_on(1)).max(self.smallest()) };

        let (bracket, line_height) = (0.3 * text, 1.1 * LEADING * factor * text);
        let first_line = bracket + 0.4 * text + line_height / 2.0;
        let mut lettering = Lettering::new(self, width);
        for line in 0..lines {
            let own = || bands.iter().skip(line).step_by(lines);
            let wanted = own().map(|band| Wanted { middle: self.middle(band, width), size: factor * size(band) });
            for (band, along) in own().zip(spread(&Vec::from_iter(wanted), length)) {
                let (label, out) = (self.label(band, factor).centred(), first_line + line as f32 * line_height);
                lettering.written.push(Written { band: band.clone(), label, along, out, bracket: Some(bracket) });
            }
        }
        lettering.written.sort_by_key(|written| written.band.units.start);
        lettering.depth = first_line + (lines as f32 - 0.5) * line_height;
        Some(lettering)
    }

    fn turned(&self, width: f32, height: f32) -> Option<Lettering<'_>> {
        let fitting = (width / self.len() as f32 / (LEADING * self.style.text)).min(0.9);
        let factor = Some(fitting).filter(|factor| *factor >= self.smallest())?;
        let bands = Vec::from_iter(self.singles.iter().map(|band| band.within(height / factor, &self.style)));
        let out = 0.4 * self.style.text;
        let mut lettering = Lettering::new(self, width);
        lettering.depth = out + factor * widest(&bands);
        for band in bands {
            let (label, along) = (self.label(&band, factor).ending().upward(), self.middle(&band, width));
            lettering.written.push(Written { band, label, along, out, bracket: None });
        }
        Some(lettering)
    }

    /// The first words of a few phrases, for a text far too long for its room.
    fn cut_short(&self, width: f32) -> Lettering<'_> {
        let text = self.style.text;
        let phrases = self.phrases(((width / (NARROWEST_PHRASE * text)) as usize).max(1));
        let room = width / phrases.len() as f32 / self.smallest() - 0.6 * text;
        let phrases = Vec::from_iter(phrases.iter().map(|band| band.within(room, &self.style)));
        self.staggered(&phrases, width, 1).unwrap_or_else(|| Lettering::new(self, width))
    }
}
