//! How the names of a chart's categories stand under it.
//!
//! Turned text is hard to read, so every upright arrangement is tried first: one line, numbers above the name that they
//! share, each name on two lines, and names on alternating lines. Short names are never turned.

use std::ops::RangeInclusive;

use emath::pos2;

use crate::plot::{Label, Scene, Style};

/// In units of ordinary text, as all sizes and gaps here are.
const SIZES: [f32; 2] = [0.9, 0.78];
const SMALLEST_TURNED: f32 = 0.65;
const LINE: f32 = 1.1;
/// A name may reach so far past either end of the axis.
const OVERHANG: f32 = 0.9;
/// In characters.
const LONGEST_SHORT_NAME: usize = 4;

pub(super) struct Names(Vec<Name>);

struct Name {
    label: Label,
    /// The categories that it names. It is centred under them.
    places: RangeInclusive<usize>,
    line: usize,
}

impl Name {
    fn of(place: usize, line: usize, label: Label) -> Self {
        Self { label, places: place..=place, line }
    }

    /// From the start of the axis.
    fn middle(&self, pitch: f32) -> f32 {
        pitch * (0.6 + (self.places.start() + self.places.end()) as f32 / 2.0)
    }
}

/// What there is to arrange, and the room for it.
pub(super) struct NameRoom<'a> {
    pub categories: &'a [String],
    pub style: Style,
    pub width: f32,
    /// A turned name that is longer is cut short.
    pub height: f32,
}

impl NameRoom<'_> {
    pub fn arrange(&self) -> Names {
        let mut upright = (SIZES.into_iter().map(|size| Some(self.alternating(1, 1, size))))
            .chain(SIZES.into_iter().map(|size| self.grouped(size)))
            .chain(SIZES.into_iter().map(|size| self.folded(size)))
            .chain(SIZES.into_iter().map(|size| Some(self.alternating(2, 1, size))))
            .flatten();
        if let Some(names) = upright.find(|names| self.fits(names)) {
            return names;
        }
        if self.categories.iter().any(|name| name.chars().count() > LONGEST_SHORT_NAME) {
            return self.turned();
        }
        // A reader can fill in numbers that are left out, but not letters.
        let are_numbers = self.categories.iter().all(|name| name.parse::<i64>().is_ok());
        let lines = if are_numbers { 1 } else { 3 };
        let mut thinned = (1..=self.categories.len()).map(|every| self.alternating(lines, every, SIZES[1]));
        thinned.find(|names| self.fits(names)).unwrap_or(Names(Vec::new()))
    }

    fn pitch(&self) -> f32 {
        pitch(self.width, self.categories.len())
    }

    fn label(&self, text: &str, size: f32) -> Label {
        self.style.faint(text).sized(size).centred()
    }

    /// Names one category in `every`.
    fn alternating(&self, lines: usize, every: usize, size: f32) -> Names {
        let named = self.categories.iter().enumerate().step_by(every);
        Names(named.map(|(place, name)| Name::of(place, place / every % lines, self.label(name, size))).collect())
    }

    /// `enc.0`, `enc.1` and `enc.2` become 0, 1 and 2 above one `enc`.
    fn grouped(&self, size: f32) -> Option<Names> {
        let parts = self.categories.iter().map(|name| name.split_once('.').filter(|(_, end)| is_number(end)));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let mut names = Vec::new();
        let mut first = 0;
        for group in parts.chunk_by(|one, next| one.0 == next.0) {
            let numbers = (first..).zip(group).map(|(place, (_, number))| Name::of(place, 0, self.label(number, size)));
            names.extend(numbers);
            names.push(Name { label: self.label(group[0].0, size), places: first..=first + group.len() - 1, line: 1 });
            first += group.len();
        }
        Some(Names(names))
    }

    /// Each name that is too wide breaks once, where its halves are most alike.
    fn folded(&self, size: f32) -> Option<Names> {
        let mut names = Vec::new();
        for (place, name) in self.categories.iter().enumerate() {
            let whole = self.label(name, size);
            let breaks = name.match_indices([' ', '-', '–', '_', '.']).map(|(at, mark)| at + mark.len());
            let best = breaks.filter(|&at| at < name.len()).min_by_key(|&at| at.abs_diff(name.len() / 2));
            match best.filter(|_| whole.width() > self.pitch() - self.style.text / 2.0) {
                Some(at) => {
                    let halves = [name[..at].trim_end(), &name[at..]].into_iter().enumerate();
                    names.extend(halves.map(|(line, half)| Name::of(place, line, self.label(half, size))));
                }
                None => names.push(Name::of(place, 0, whole)),
            }
        }
        names.iter().any(|name| name.line > 0).then_some(Names(names))
    }

    fn turned(&self) -> Names {
        let room_of_one = self.pitch() / self.style.text / 1.05;
        let every = (SMALLEST_TURNED / room_of_one).ceil().max(1.0);
        let size = (every * room_of_one).min(SIZES[0]);
        let named = self.categories.iter().enumerate().step_by(every as usize);
        let label = |name| self.label(name, size).cut_to(self.height).ending().upward();
        Names(named.map(|(place, name)| Name::of(place, 0, label(name))).collect())
    }

    fn fits(&self, names: &Names) -> bool {
        let text = self.style.text;
        let mut ends = [-OVERHANG * text; 3];
        names.0.iter().all(|name| {
            let half = name.label.width() / 2.0;
            let middle = name.middle(self.pitch());
            // Words need more air than single letters do, or they read as one.
            let gap = text * if name.label.text.chars().count() > 1 { 0.4 } else { 0.12 };
            let end_before = std::mem::replace(&mut ends[name.line], middle + half + gap);
            middle - half >= end_before && middle + half <= self.width + OVERHANG * text
        })
    }
}

impl Names {
    pub fn height(&self, style: &Style) -> f32 {
        let depth = |name: &Name| match name.label.reads_upward {
            true => name.label.width(),
            false => style.text * (1.0 + LINE * name.line as f32),
        };
        self.0.iter().map(depth).fold(style.text, f32::max)
    }

    /// Under the `plot` of so many categories.
    pub fn draw(&self, scene: &mut Scene, plot: emath::Rect, count: usize) {
        let style = scene.style;
        let pitch = pitch(plot.width(), count);
        for name in &self.0 {
            let drop = if name.label.reads_upward { 0.5 } else { 1.0 + LINE * name.line as f32 };
            let at = pos2(plot.left() + name.middle(pitch), plot.bottom() + drop * style.text);
            scene.text(at, name.label.clone());
            // Rules on both sides show how far a shared name reaches.
            let reach = pitch * ((name.places.end() - name.places.start()) as f32 / 2.0 + 0.25);
            let clear = name.label.width() / 2.0 + 0.3 * style.text;
            for side in [-1.0, 1.0].into_iter().filter(|_| name.places.start() < name.places.end() && reach > clear) {
                let [from, to] = [clear, reach].map(|distance| pos2(at.x + side * distance, at.y));
                scene.line(from, to, style.rule, style.hairline());
            }
        }
    }
}

/// The axis reaches 0.6 past its first category and its last.
fn pitch(width: f32, count: usize) -> f32 {
    width.max(1.0) / (count as f32 + 0.2)
}

fn is_number(text: &str) -> bool {
    text.parse::<usize>().is_ok()
}
