//! Lights up the sentences by ALTI+: an output word's sources, or where a source word went.
//!
//! Every word takes a little from every other, so the light is relative to the strongest tie, and is squared.

use egui::Ui;

use crate::analysis::contributions::{Contributions, Method};
use crate::common::wording::percent;
use crate::engine::text::Word;
use crate::features::attention::view::{Lighting, Lit, WordAt};
use crate::features::explain::work::Flow;
use crate::gui::widgets::faint;

/// How many words a tooltip names.
const NAMED: usize = 3;

impl Lighting for Flow {
    fn lit_by(&self, pointed: WordAt) -> Lit {
        match pointed {
            WordAt::Output(word) => {
                let (source, earlier) = (self.given_by_source(word), self.given_by_earlier(word));
                // The source stays readable where the earlier words give far more, as they do in a language model.
                let strongest = largest(&source);
                Lit { source: light(&source, strongest), output: light(&earlier, strongest.max(largest(&earlier))) }
            }
            WordAt::Source(word) => {
                // Against its own strongest tie, a dropped word would seem to have gone somewhere.
                let words = 0..self.output_words.len();
                let usual = words.map(|word| largest(&self.given_by_source(word))).sum::<f32>();
                Lit { source: Vec::new(), output: light(&self.given_to(word), usual / self.output_words.len() as f32) }
            }
        }
    }

    fn describe(&self, ui: &mut Ui, pointed: WordAt) {
        let Contributions { method, word_shares, .. } = self.contributions();
        let (verb, ties) = match pointed {
            WordAt::Output(word) => ("Comes most from", strongest(&self.given_by_source(word), &self.source_words)),
            WordAt::Source(word) => ("Goes most into", strongest(&self.given_to(word), &self.output_words)),
        };
        if !ties.is_empty() {
            ui.label(format!("{verb} {ties}."));
        }
        if let (WordAt::Output(word), Method::Alti) = (pointed, method)
            && let Some(shares) = word_shares.get(word)
        {
            let [source, prompt, output] =
                [shares.source, shares.prompt, shares.output].map(|share| percent(share.into()));
            let rest = if self.has_prompt { format!(", the rest of the prompt {prompt},") } else { String::new() };
            ui.label(format!("The source gives {source}{rest} and the earlier words {output}."));
        }
        ui.label(faint(match method {
            Method::Alti => "Words are lit by their contribution through all layers (ALTI+).",
            Method::Attention => "Words are lit by the LSTM's attention.",
        }));
    }
}

impl Flow {
    fn contributions(&self) -> &Contributions {
        &self.sources.contributions
    }

    /// What each word of the source gives to the output's `word`. Whatever is no word of the sentence counts as 0.
    fn given_by_source(&self, word: usize) -> Vec<f32> {
        let Contributions { by_word, uses, .. } = self.contributions();
        let shares = if word < by_word.rows { by_word.row(word) } else { &[] };
        shares.iter().zip(uses).map(|(&share, used)| if used.is_some() { share } else { 0.0 }).collect()
    }

    /// What each word before it gives to the output's `word`.
    fn given_by_earlier(&self, word: usize) -> Vec<f32> {
        let Contributions { method, by_token, .. } = self.contributions();
        let Some(written) = self.output_words.get(word).filter(|_| *method == Method::Alti) else { return Vec::new() };
        // The last columns are the output's own tokens, but for the one that ends it.
        let first = by_token.columns + 1 - by_token.rows;
        let given = |earlier: &Word| {
            let shares = written.tokens.clone().flat_map(|token| &by_token.row(token)[first..][earlier.tokens.clone()]);
            shares.sum::<f32>() / written.tokens.len() as f32
        };
        self.output_words[..word].iter().map(given).collect()
    }

    /// What the source's `word` gives to each word of the output.
    fn given_to(&self, word: usize) -> Vec<f32> {
        let by_word = &self.contributions().by_word;
        (0..by_word.rows).filter_map(|row| by_word.row(row).get(word).copied()).collect()
    }
}

fn largest(shares: &[f32]) -> f32 {
    shares.iter().copied().fold(f32::MIN_POSITIVE, f32::max)
}

fn light(shares: &[f32], brightest: f32) -> Vec<f32> {
    shares.iter().map(|share| (share / brightest).min(1.0).powi(2)).collect()
}

/// The words with the largest shares, as a list.
fn strongest(shares: &[f32], words: &[Word]) -> String {
    let mut ties = Vec::from_iter(shares.iter().zip(words).filter(|&(&share, _)| share > 0.0));
    ties.sort_by(|one, other| other.0.total_cmp(one.0));
    let named =
        ties.into_iter().take(NAMED).map(|(&share, word)| format!("“{}” {}", word.label, percent(share.into())));
    Vec::from_iter(named).join(", ")
}
