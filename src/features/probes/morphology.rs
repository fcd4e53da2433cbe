//! The morphological tasks, from tagged sentences.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::data::ProbeData;
use crate::analysis::run_context::shuffled;
use crate::common::control::Control;
use crate::common::wording::counted;
use crate::data::annotate::{Annotator, Sentence, Word};
use crate::data::corpus::Corpus;

pub const PAPER_TASKS: [&str; 6] = ["pos", "grammatical", "locative", "number", "infinitive", "voice"];
const GRAMMATICAL_CASES: [&str; 4] = ["Nom", "Gen", "Par", "Acc"];
const LOCATIVE_CASES: [&str; 8] = ["Ine", "Ela", "Ill", "Ade", "Abl", "All", "Ess", "Tra"];

/// A task's own name, from one that a user might write. A key of FEATS, such as `Case`, stays as it is.
pub fn task_name(typed: &str) -> String {
    match &*typed.trim().replace(['_', ' '], "-").to_lowercase() {
        "pos" | "upos" => "pos",
        "grammatical-case" => "grammatical",
        "locative-case" => "locative",
        "wsd" | "word-sense" => "sense",
        _ => typed.trim(),
    }
    .to_owned()
}

fn label(task: &str, word: &Word) -> Option<String> {
    let case_among = |cases: &[&str]| word.feature("Case").filter(|case| cases.contains(case));
    let label = match task {
        "pos" => Some(&*word.upos).filter(|tag| !tag.is_empty()),
        "grammatical" => case_among(&GRAMMATICAL_CASES),
        "locative" => case_among(&LOCATIVE_CASES),
        "number" => return Some(format!("{}{}", word.feature("Number")?, word.feature("Person").unwrap_or_default())),
        "infinitive" => word.feature("InfForm"),
        "voice" => word.feature("Voice"),
        key => word.feature(key),
    };
    label.map(str::to_owned)
}

impl ProbeData {
    /// The paper's six tasks, and one for every other key of FEATS. Over `most_words`, a seeded sample of the sentences is used.
    pub fn of_morphology(name: &str, sentences: &[Sentence], most_words: usize) -> Self {
        let (mut seen, mut words) = (HashSet::new(), 0);
        let mut distinct: Vec<_> =
            sentences.iter().filter(|sentence| !sentence.words.is_empty() && seen.insert(&sentence.text)).collect();
        distinct.sort_by_key(|sentence| &sentence.text);
        let fits = |sentence: &&Sentence| {
            words += sentence.words.len();
            words <= most_words
        };
        let kept: Vec<_> = shuffled(distinct, 0).into_iter().take_while(fits).collect();
        let name = if kept.len() < seen.len() {
            format!("{name}, a sample of {}", counted(kept.len(), "sentence"))
        } else {
            name.to_owned()
        };
        let mut data = Self::new(name, kept.iter().map(|sentence| &*sentence.text));

        // The words of a contraction have no letters of their own.
        let own_words = |sentence: &&'_ Sentence| {
            Vec::from_iter(
                sentence
                    .words
                    .chunk_by(|a, b| a.span == b.span)
                    .filter(|token| token.len() == 1)
                    .map(|token| (data.example(&sentence.text, token[0].span.clone()), token[0].clone())),
            )
        };
        let words: Vec<_> = kept.iter().flat_map(own_words).collect();
        let keys: BTreeSet<_> = words
            .iter()
            .flat_map(|(_, word)| word.feats.split('|'))
            .filter_map(|feature| Some(feature.split_once('=')?.0))
            .collect();
        for task in PAPER_TASKS.into_iter().chain(keys.into_iter().filter(|key| !PAPER_TASKS.contains(key))) {
            data.add_task(
                task,
                words.iter().filter_map(|(example, word)| Some((example.clone(), label(task, word)?))).collect(),
            );
        }
        data
    }

    /// The corpus's sources, as `annotator` tags them.
    pub fn of_corpus(corpus: &Corpus, annotator: &Annotator, most_words: usize, control: &dyn Control) -> Result<Self> {
        let texts =
            shuffled(corpus.pairs.iter().map(|pair| &*pair.source).collect::<BTreeSet<_>>().into_iter().collect(), 0);
        let (mut sentences, mut words) = (Vec::new(), 0);
        for block in texts.chunks(256) {
            if words > most_words {
                break;
            }
            let annotated = annotator.annotate(block, control)?;
            words += annotated.iter().map(|sentence| sentence.words.len()).sum::<usize>();
            sentences.extend(annotated);
        }
        Ok(Self::of_morphology(&format!("{}, tagged by {}", corpus.name, annotator.name), &sentences, most_words))
    }
}
