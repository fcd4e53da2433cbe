//! Labels beside rows.

use super::lettering::{Lettering, Written};
use super::spreading::{Wanted, spread};
use super::{LEADING, Labels, widest};

impl Labels<'_> {
    /// For rows that have this `height` together, in about this `width` at most.
    pub fn beside_rows(&self, height: f32, width: f32) -> Lettering<'_> {
        let mut lettering = Lettering::new(self, height);
        let factor = (height / self.len() as f32 / (LEADING * self.style.text)).min(1.0);
        let has_room_for_each = factor > self.smallest() - 1e-3;
        if has_room_for_each {
            self.write_each_row(&mut lettering, factor, width);
        }
        // Letters that run down the page are hard to read as words, so they get those too.
        if !has_room_for_each || self.are_characters {
            self.write_words_beside(&mut lettering, width);
        }
        lettering
    }

    fn write_each_row(&self, lettering: &mut Lettering<'_>, factor: f32, width: f32) {
        let gap = 0.35 * self.style.text;
        // Among characters, a token such as `</s>` is written with the words.
        let own =
            self.singles.iter().filter(|band| !self.are_characters || self.axis.units[band.units.start].is_character);
        let bands = Vec::from_iter(own.map(|band| band.within(width / factor, &self.style)));
        let column = factor * widest(&bands).max(0.7 * self.style.text);
        for band in bands {
            let (label, along) = (self.label(&band, factor), self.middle(&band, lettering.length));
            let (label, out) = if self.are_characters { (label.centred(), gap + column / 2.0) } else { (label, gap) };
            lettering.written.push(Written { band, label, along, out, bracket: None });
        }
        lettering.depth = gap + column;
    }

    fn write_words_beside(&self, lettering: &mut Lettering<'_>, width: f32) {
        let (text, height) = (self.style.text, lettering.length);
        let phrases = self.phrases(((height / self.least_line() + 1e-3) as usize).max(1));
        let line = (height / phrases.len() as f32).min(1.2 * text);
        let bracket = lettering.depth + 0.3 * text;
        let out = bracket + 0.7 * text;
        let room = (width - out).max(3.0 * text);
        let factor = (line / (LEADING * text)).min(room / widest(&phrases)).clamp(self.smallest(), 1.0);
        let wanted =
            Vec::from_iter(phrases.iter().map(|band| Wanted { middle: self.middle(band, height), size: line }));
        for (band, along) in phrases.iter().zip(spread(&wanted, height)) {
            let band = band.within(room / factor + 0.01, &self.style);
            lettering.depth = lettering.depth.max(out + factor * band.width);
            let label = self.label(&band, factor);
            lettering.written.push(Written { band, label, along, out, bracket: Some(bracket) });
        }
    }
}
