//! What a figure was made from.

use crate::analysis::importance::{Run, Subject};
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
    /// Whatever else decides its numbers.
    more: Vec<(&'static str, String)>,
}

impl Provenance {
    pub fn new(setup: &Setup, corpus: &str, mask: &HeadMask) -> Self {
        Self::named(&setup.model.checkpoint.name, corpus, setup.model.with_removed(mask), &setup.decoding())
    }

    pub fn of(subject: &Subject) -> Self {
        let (run, [signature, _]) = (&subject.run, subject.signatures());
        let named = Self::of_run(run, &subject.corpus.name, &subject.base);
        if subject.corpus.has_references() { named.with("signature", signature) } else { named }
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
        Self { model: model.to_owned(), corpus: corpus.to_owned(), mask, decoding, more: Vec::new() }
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
        always.into_iter().chain(self.more.iter().cloned()).collect()
    }

    /// Leaves out what a figure's note tells.
    pub(super) fn caption(&self) -> String {
        let parts = self.fields().into_iter().filter(|field| !["split", "heads", "estimate"].contains(&field.0)).map(
            |(name, value)| match name {
                "mask" if self.mask.len() > MOST_HEADS_NAMED => (name, counted(self.mask.len(), "head")),
                "mask" => (name, value.replace(',', ", ")),
                "signature" => ("BLEU", value.replace('|', " | ")),
                _ => (name, value),
            },
        );
        parts.map(|(name, value)| format!("{name}:\u{a0}{value}")).collect::<Vec<_>>().join(" · ")
    }
}
