//! Signs that a score says more about the corpus's preparation than about the model.
//!
//! A few rows spread over the corpus are enough to see them, so a command can warn before its long run.

use std::collections::BTreeMap;

use anyhow::Result;

use super::batch::translate_all;
use crate::common::control::Control;
use crate::common::wording::{counted, decimal};
use crate::data::corpus::Pair;
use crate::data::metrics::{Counts, Scores, Tokenize};
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;

const SAMPLE: usize = 64;
/// One or two sentences can score nothing by chance.
const FEWEST_TO_JUDGE: usize = 3;
/// Unrelated sentences of one language reach about this chrF.
const CHANCE_CHRF: f64 = 20.0;
/// With this much chrF the translations are right, whatever BLEU says.
const GOOD_CHRF: f64 = 35.0;
/// How many rows up and down a reference is looked for.
const WIDEST_SHIFT: isize = 2;

/// Translations of some rows of a corpus.
pub struct Sample<'a> {
    pub pairs: &'a [Pair],
    /// By row.
    pub outputs: BTreeMap<usize, String>,
    pub tokenize: Tokenize,
}

/// The rows to translate for a [`Sample`].
pub fn sampled_rows(pairs: &[Pair]) -> Vec<usize> {
    let scorable =
        || (0..pairs.len()).filter(|&row| !pairs[row].source.is_empty() && !pairs[row].references.is_empty());
    scorable().step_by(scorable().count().div_ceil(SAMPLE).max(1)).collect()
}

impl<'a> Sample<'a> {
    /// By the full model.
    pub fn translated(setup: &Setup, pairs: &'a [Pair], tokenize: Tokenize, control: &dyn Control) -> Result<Self> {
        let rows = sampled_rows(pairs);
        let sentences: Vec<_> = rows.iter().map(|&row| (pairs[row].source.as_str(), &[][..])).collect();
        let outcomes = translate_all(setup, &sentences, HeadMask::NONE, control)?;
        let texts = outcomes.into_iter().map(|outcome| Some(setup.model.tokenizer.decode(&outcome.ok()?).text));
        let outputs = rows.into_iter().zip(texts).filter_map(|(row, text)| Some((row, text?))).collect();
        Ok(Self { pairs, outputs, tokenize })
    }

    /// Of `pairs` whose sources are the translations to be scored.
    pub fn of_translations(pairs: &'a [Pair], tokenize: Tokenize) -> Self {
        let outputs = sampled_rows(pairs).into_iter().map(|row| (row, pairs[row].source.clone())).collect();
        Self { pairs, outputs, tokenize }
    }

    /// Each names a likely cause.
    pub fn warnings(&self) -> Vec<String> {
        let of_references = self.preparation("references", &self.references());
        let of_outputs = self.preparation("translations", &self.translations());
        [of_references.or(of_outputs), self.near_zero()].into_iter().flatten().collect()
    }

    fn references(&self) -> Vec<&str> {
        self.outputs.keys().flat_map(|&row| &self.pairs[row].references).map(String::as_str).collect()
    }

    fn translations(&self) -> Vec<&str> {
        self.outputs.values().map(String::as_str).collect()
    }

    /// Whether `texts` were split for a model and never joined again.
    fn preparation(&self, name: &str, texts: &[&str]) -> Option<String> {
        let share = |marks: &[&str]| {
            let marked = texts.iter().filter(|text| marks.iter().any(|mark| text.contains(mark)));
            marked.count() as f64 / texts.len().max(1) as f64
        };
        let ends_apart = texts.iter().filter(|text| text.ends_with(" .") || text.ends_with(" 。")).count();
        let is_tokenised = 2 * ends_apart > texts.len() || share(&[" &apos;", "&quot; ", " @-@ "]) > 0.1;
        if share(&["@@ "]) > 0.05 {
            Some(format!(
                "the {name} hold \"@@ \", so they are still split by BPE, and the scores are wrong: remove it"
            ))
        } else if share(&[" ▁"]) > 0.5 {
            Some(format!(
                "the {name} hold \"▁\", so they are still SentencePiece's pieces, and the scores are wrong: decode them"
            ))
        } else if is_tokenised && self.tokenize != Tokenize::None {
            Some(format!(
                "the {name} look tokenised, so the scores do not compare with published ones: detokenise them"
            ))
        } else {
            None
        }
    }

    fn near_zero(&self) -> Option<String> {
        let scores = self.scores(0);
        // Smoothing lifts the BLEU of a few unrelated sentences above 1.
        let is_near_zero = scores.bleu < 1.0 || (scores.bleu < 4.0 && scores.chrf < CHANCE_CHRF);
        (is_near_zero && self.outputs.len() >= FEWEST_TO_JUDGE).then(|| {
            let rows = counted(self.outputs.len(), "row");
            format!("BLEU is near zero ({} on {rows}): {}", decimal(scores.bleu, 1), self.cause(scores))
        })
    }

    fn cause(&self, scores: Scores) -> String {
        let references = self.references();
        let is_most =
            |test: fn(&str) -> bool| 2 * references.iter().filter(|text| test(text)).count() > references.len();
        let fits_better = |&shift: &isize| self.scores(shift).chrf > GOOD_CHRF.max(1.5 * scores.chrf);
        if is_most(|text| !text.contains(char::is_alphabetic)) {
            "the references are numbers, so the wrong column was probably taken".to_owned()
        } else if let Some(shift) = (-WIDEST_SHIFT..=WIDEST_SHIFT).find(fits_better) {
            let direction = if shift > 0 { "down" } else { "up" };
            let rows = counted(shift.unsigned_abs(), "row");
            format!("the translations fit the references {rows} further {direction}, so the rows are out of step")
        } else if scores.chrf > GOOD_CHRF && is_most(|text| text.split_whitespace().count() < 4) {
            "BLEU needs four words in a row, and the references have fewer. Read chrF, or choose another --tokenize"
                .to_owned()
        } else if scores.chrf > GOOD_CHRF {
            "the letters match but the words do not, so the two sides are probably split or cased differently"
                .to_owned()
        } else if scores.chrf < CHANCE_CHRF / 4.0 {
            "the references are in another script than the translations. Are the sides swapped, or is the target language wrong?".to_owned()
        } else {
            "the references are probably in another language, the wrong column or out of step, or the model does not know this source language".to_owned()
        }
    }

    /// Against the references that lie `shift` rows further down.
    fn scores(&self, shift: isize) -> Scores {
        let count = |(row, output): (&usize, &String)| {
            let pair = self.pairs.get(row.checked_add_signed(shift)?).filter(|pair| !pair.references.is_empty())?;
            Counts::of(&[output], &pair.references, self.tokenize).pop()
        };
        let counts: Vec<_> = self.outputs.iter().filter_map(count).collect();
        counts.iter().sum::<Counts>().scores()
    }
}
