//! How sure the model was of each token, and how near it came to ending there.
//!
//! A guess is a token of low probability. A loop is found in the text, since a model can be sure of every token of one.

mod figure;

use anyhow::Result;

use crate::analysis::figures::provenance;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::text::TokenId;
use crate::plot::Figure;

pub const FIGURE: &str = "confidence";

/// A token that is less likely than this is a guess.
const GUESS_BELOW: f64 = 0.3;
/// Fewer tokens are often repeated on purpose, as in "very, very".
const SHORTEST_LOOP: usize = 3;

/// One for each token of a translation.
pub struct Confidence {
    pub steps: Vec<Step>,
    is_capped: bool,
}

pub struct Step {
    piece: String,
    label: String,
    pub probability: f64,
    /// That the translation would end with the token in this place.
    pub ending: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Plain,
    Guess,
    Loop,
}

impl Confidence {
    pub fn of(trace: &Trace, control: &dyn Control) -> Result<Self> {
        let Trace { setup, target, log_probs, recording, .. } = trace;
        let endings = setup.model.ending_probabilities(recording, control)?;
        let looping = looping(&recording.target);
        let step = |(place, label): (usize, String)| {
            let probability = f64::from(log_probs[place]).exp();
            // A language's tag is forced, so the model may well find it unlikely.
            let is_forced = place == 0 && setup.model.network.forced_first_token.is_some();
            let verdict = match looping[place] {
                true => Verdict::Loop,
                false if probability < GUESS_BELOW && !is_forced => Verdict::Guess,
                false => Verdict::Plain,
            };
            Step { piece: target.tokens[place].piece.clone(), label, probability, ending: endings[place], verdict }
        };
        let steps = target.token_labels().into_iter().enumerate().map(step).collect();
        Ok(Self { steps, is_capped: setup.model.is_capped(&recording.target) })
    }

    /// `trace` is the one that it is of, and `origin` says where the sentence comes from.
    pub fn figure(&self, trace: &Trace, origin: &str) -> Figure {
        figure::chart(self, provenance::of_setup(&trace.setup, origin, trace.mask()))
    }
}

/// Whether each token is in a stretch that says again, in full, what stands just before it.
fn looping(tokens: &[TokenId]) -> Vec<bool> {
    let mut looping = vec![false; tokens.len()];
    for period in 1..=tokens.len() / 2 {
        let mut run = 0;
        for place in period..=tokens.len() {
            if tokens.get(place) == Some(&tokens[place - period]) {
                run += 1;
                continue;
            }
            if run >= period.max(SHORTEST_LOOP) {
                looping[place - run..place].fill(true);
            }
            run = 0;
        }
    }
    looping
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_and_immediate_repeat_is_a_loop() {
        let marks = |text: &str| {
            let looping = super::looping(&Vec::from_iter(text.chars().map(u32::from)));
            String::from_iter(looping.into_iter().map(|is_looping| if is_looping { '^' } else { '.' }))
        };
        assert_eq!(marks("xabcabcaby"), "....^^^^^.");
        assert_eq!(marks("xaaaa"), "..^^^");
        assert_eq!(marks("ababx"), ".....");
        assert_eq!(marks("abcxyabcz"), ".........");
        assert_eq!(marks(""), "");
    }
}
