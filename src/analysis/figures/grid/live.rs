//! What the grid that is clicked in the window has beyond a figure: states of its cells, and a key in plain words.

use std::collections::BTreeMap;

use emath::{Rangef, Rect, pos2};

use super::Grid;
use crate::analysis::figures::signs::{self, Sign};
use crate::engine::heads::{HeadId, HeadLayout};
use crate::plot::{Label, Scale, Scene, Style, colour_bar};

/// Of the key's words, and of its lines, in units of the text's size.
const WORDS: f32 = 0.85;
const LINE: f32 = 1.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub meanings: Meanings,
    /// The strengths under the mask before, which heads show faintly until they are measured again.
    pub earlier: BTreeMap<HeadId, f32>,
    /// Whether the heads that have no value are shown to be waiting for one.
    pub is_measuring: bool,
    /// Leaves the unit to the scale's tooltip, and its line to the cells.
    pub has_brief_key: bool,
}

/// What the two colours of a change say of a head, each in two short lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Meanings {
    pub orange: [&'static str; 2],
    pub blue: [&'static str; 2],
}

impl Grid {
    /// Takes the values from the edited heads. Theirs is the effect of restoring them,
    /// so the same colour would mean the opposite of what it does beside them.
    pub fn switch_off_edited(&mut self) {
        self.values.retain(|&head, _| !self.mask.contains(head));
        self.approximations.retain(|&head, _| !self.mask.contains(head));
        if let Some((_, dotted)) = &mut self.dots {
            dotted.retain(|&head| !self.mask.contains(head));
        }
    }

    /// To the values and estimates that it has now.
    pub fn refit_scale(&mut self) {
        self.fitted_scale.limit = Scale::fitting(self.values.values().chain(self.approximations.values()), true).limit;
    }

    pub(super) fn is_switched_off(&self, head: HeadId) -> bool {
        self.live.is_some() && self.mask.contains(head) && self.value_or_estimate(head).is_none()
    }

    pub(super) fn is_awaited(&self, head: HeadId) -> bool {
        let is_measuring = self.live.as_ref().is_some_and(|live| live.is_measuring);
        is_measuring && !self.mask.contains(head) && self.value_or_estimate(head).is_none()
    }

    pub(super) fn earlier_strength(&self, head: HeadId) -> Option<f32> {
        self.live.as_ref()?.earlier.get(&head).copied()
    }

    /// A lone head has a narrow panel, where the parts of the key stand under each other.
    pub(super) fn is_narrow(&self) -> bool {
        self.layout == HeadLayout::ONE_HEAD
    }

    pub(super) fn live_key_height(&self, live: &Live, style: &Style) -> f32 {
        let lines = match (self.is_narrow(), live.has_brief_key) {
            (true, true) => 5.7,
            (true, false) => 9.4,
            (false, true) => 3.4,
            (false, false) => 4.3,
        };
        lines * style.text
    }

    /// The bar between the meanings of its ends, and under it the unit and the signs.
    pub(super) fn draw_live_key(&self, scene: &mut Scene, live: &Live, across: Rangef, top: f32) {
        let style = scene.style;
        let scale = self.scale();
        let line = LINE * style.text;
        let words = |text: &str| style.label(text).sized(WORDS);
        let [left, right] = ends(&scale, live.meanings);
        for (row, (left, right)) in left.into_iter().zip(right).enumerate() {
            let y = top + (row as f32 + 0.5) * line;
            scene.text(pos2(across.min, y), words(left));
            scene.text(pos2(across.max, y), words(right).ending());
        }

        let beside = Label::widest(left.into_iter().chain(right).map(words)) + 0.5 * style.text;
        let (inset, drop) = if self.is_narrow() { (0.0, 2.2 * line) } else { (beside, 0.15 * line) };
        let corner = pos2(across.min + inset, top + drop);
        let bar = colour_bar::draw_shades(scene, corner, across.span() - 2.0 * inset, &scale);
        // Until something is measured, the range is unknown.
        if !(self.values.is_empty() && self.approximations.is_empty()) {
            colour_bar::draw_ticks(scene, bar, &scale);
        }

        let below = bar.bottom() + 1.35 * line;
        let bend = if scale.is_square_root { " (not linear)" } else { "" };
        let unit = style.faint(&format!("{}{bend}", self.unit)).sized(WORDS);
        let legend_top = if live.has_brief_key {
            below - 0.2 * line
        } else if self.is_narrow() {
            scene.paragraph(pos2(across.min, below), across.span(), unit)
        } else {
            scene.text(pos2(across.center(), below + 0.5 * line), unit.fitted(across.span()).centred());
            below + 0.8 * line
        };
        scene.explain(Rect::from_x_y_ranges(across, top..=below), format!("{}. {}", self.unit, scale.explanation()));

        let legend = self.legend(&style);
        let bottom = signs::draw_legend(scene, pos2(across.min, legend_top), across.span(), &legend);
        let explanations = Vec::from_iter(legend.iter().map(|&(sign, name)| explanation(sign, name)));
        if !legend.is_empty() {
            scene.explain(Rect::from_x_y_ranges(across, legend_top + 0.3 * line..=bottom), explanations.join("\n"));
        }
    }
}

/// From left to right.
fn ends(scale: &Scale, Meanings { orange, blue }: Meanings) -> [[&'static str; 2]; 2] {
    match (scale.is_diverging, scale.is_reversed) {
        (true, false) => [orange, blue],
        (true, true) => [blue, orange],
        (false, false) => [["Less", ""], ["More", ""]],
        (false, true) => [["Better", ""], ["Worse", ""]],
    }
}

fn explanation(sign: Sign, name: &str) -> String {
    let meaning = match sign {
        Sign::Dot => return format!("A dot: {name}. Point at a dotted head for more."),
        Sign::Masked => "A cross: the head is switched off.",
        Sign::Mean => "A bar: the head gives its average output, whatever the sentence.",
        Sign::ScaledDown => "A triangle that points down: the head is turned down.",
        Sign::ScaledUp => "A triangle that points up: the head is turned up.",
        Sign::Diamond => "A diamond: a quick estimate, which can be far off.",
        Sign::Unmeasured => "A stroke: the head was left out, so its effect is not known.",
        Sign::Clamped => "A marked corner: the value lies beyond the ends of the scale.",
        _ => name,
    };
    meaning.to_owned()
}
