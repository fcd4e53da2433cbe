//! What a figure was made from.

use crate::analysis::importance::{Column, Run, Subject};
use crate::decode::{Decoding, Setup};
use crate::heads::HeadMask;
use crate::language;
use crate::wording::counted;

/// A caption counts the heads of a longer mask.
const MOST_HEADS_NAMED: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance {
    pub model: String,
    pub corpus: String,
    pub mask: HeadMask,
    pub decoding: String,
    /// sacreBLEU's, for BLEU and for chrF, where there are references.
    signatures: Option<[String; 2]>,
    /// The measure that the figure shows, which decides on the signature.
    measure: Option<Column>,
    /// Whatever else decides its numbers.
    more: Vec<(&'static str, String)>,
}

impl Provenance {
    pub fn new(setup: &Setup, corpus: &str, mask: &HeadMask) -> Self {
        Self::named(&setup.model.checkpoint.name, corpus, setup.model.with_removed(mask), &setup.decoding())
    }

    /// Of a figure that shows BLEU.
    pub fn of(subject: &Subject) -> Self {
        Self {
            signatures: subject.corpus.has_references().then(|| subject.signatures()),
            measure: Some(Column::Bleu),
            ..Self::of_run(&subject.run, &subject.corpus.name, &subject.base)
        }
    }

    /// For a figure that shows another measure, or none of a sweep's.
    #[must_use]
    pub fn showing(self, measure: Option<Column>) -> Self {
        Self { measure, ..self }
    }

    pub fn of_run(run: &Run, corpus: &str, mask: &HeadMask) -> Self {
        Self::named(&run.model, corpus, mask.clone(), &run.decoding)
    }

    fn named(model: &str, corpus: &str, mask: HeadMask, settings: &Decoding) -> Self {
        let (mut decoding, Decoding { prefix, word_level, languages, .. }) =
            (settings.search_name().to_lowercase(), settings);
        if let Some([source, target]) = languages {
            decoding += &format!(", {} to {}", language::bare(source), language::bare(target));
        }
        if !prefix.is_empty() {
            decoding += &format!(", prefix \"{prefix}\"");
        }
        decoding += match word_level {
            Some(true) => ", word-level attention on though trained without it",
            Some(false) => ", word-level attention off though trained with it",
            None => "",
        };
        Self {
            model: model.to_owned(),
            corpus: corpus.to_owned(),
            mask,
            decoding,
            signatures: None,
            measure: None,
            more: Vec::new(),
        }
    }

    pub(super) fn with(mut self, name: &'static str, value: String) -> Self {
        self.more.push((name, value));
        self
    }

    /// In full, as the files' metadata has it.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let mask = if self.mask.is_empty() { "none".to_owned() } else { self.mask.to_string() };
        let always = [
            ("model", self.model.clone()),
            ("corpus", self.corpus.clone()),
            ("mask", mask),
            ("decoding", self.decoding.clone()),
        ];
        let signature = self.signatures.clone().and_then(|[bleu, chrf]| match self.measure? {
            Column::Bleu => Some(("signature", bleu)),
            Column::Chrf => Some(("chrf_signature", chrf)),
            _ => None,
        });
        always.into_iter().chain(signature).chain(self.more.iter().cloned()).collect()
    }

    /// Leaves out what a figure's note tells.
    pub(super) fn caption(&self) -> String {
        let parts = self.fields().into_iter().filter(|field| !["split", "heads", "estimate"].contains(&field.0)).map(
            |(name, value)| match name {
                "mask" if self.mask.len() > MOST_HEADS_NAMED => (name, counted(self.mask.len(), "head")),
                "mask" => (name, value.replace(',', ", ")),
                "signature" => ("BLEU", value.replace('|', " | ")),
                "chrf_signature" => ("chrF", value.replace('|', " | ")),
                _ => (name, value),
            },
        );
        parts.map(|(name, value)| format!("{name}:\u{a0}{value}")).collect::<Vec<_>>().join(" · ")
    }
}
