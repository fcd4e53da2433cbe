//! What lights up in the sentences while one of their words is pointed at. Attention does, unless a tab brings its own.

use egui::{Color32, Ui};

use crate::engine::heads::HeadKind;
use crate::features::attention::links::Links;
use crate::gui::widgets::faint;
use crate::plot::{Scale, Style};

/// A word by its number in the source or in the translation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordAt {
    Source(usize),
    Output(usize),
}

/// A strength from 0 to 1 for each word. Words beyond the end of a list stay dark.
#[derive(Default)]
pub struct Lit {
    pub source: Vec<f32>,
    pub output: Vec<f32>,
}

/// The ties between the words of one translation and its source.
pub trait Lighting {
    fn lit_by(&self, pointed: WordAt) -> Lit;

    /// Adds what the light means to the word's tooltip.
    fn describe(&self, ui: &mut Ui, pointed: WordAt);
}

/// For each of the two translations, once it is known.
#[derive(Clone, Copy, Default)]
pub struct Lightings<'a> {
    pub full: Option<&'a dyn Lighting>,
    /// The full model's again, if nothing is masked.
    pub masked: Option<&'a dyn Lighting>,
}

impl Lighting for Links {
    fn lit_by(&self, pointed: WordAt) -> Lit {
        let given = |kind, word| self.given_by_word(kind, word).to_vec();
        match pointed {
            WordAt::Source(word) => Lit { source: given(HeadKind::Encoder, word), output: Vec::new() },
            WordAt::Output(word) => {
                Lit { source: given(HeadKind::Cross, word), output: given(HeadKind::Decoder, word) }
            }
        }
    }

    /// Says which heads of each kind light up the words, unless all of them are masked.
    fn describe(&self, ui: &mut Ui, pointed: WordAt) {
        if self.is_of_language_model && self.has(HeadKind::Decoder) {
            let heads = self.head.map_or("the mean of the heads".to_owned(), |head| head.to_string());
            let note = format!("Words are lit by {heads}, as shares of its attention on the source and the output.");
            ui.label(faint(note));
            return;
        }
        let kinds: &[HeadKind] = match pointed {
            WordAt::Source(_) => &[HeadKind::Encoder],
            WordAt::Output(_) => &[HeadKind::Cross, HeadKind::Decoder],
        };
        for &kind in kinds.iter().filter(|&&kind| self.has(kind)) {
            let pinned = self.head.filter(|head| head.layer.kind == kind);
            let heads = pinned.map_or("the mean of its heads".to_owned(), |head| head.to_string());
            ui.label(faint(format!("{} is lit by {heads}.", kind.attention_name())));
        }
    }
}

/// The colour behind a word that is lit this much. Text stays readable on the strongest.
pub fn glow(strength: f32, style: &Style) -> Color32 {
    Scale::amount_at(0.55, style).gamma_multiply(strength.clamp(0.0, 1.0).powf(0.7))
}
