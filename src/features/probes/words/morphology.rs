//! The morphological tasks, from tagged sentences.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::data::ProbeData;
use super::tasks::MORPHOLOGY;
use crate::analysis::run_context::shuffled;
use crate::common::control::Control;
use crate::common::wording::counted;
use crate::data::annotate::{Annotator, Sentence, Word};
use crate::data::corpus::Corpus;

const GRAMMATICAL_CASES: [&str; 4] = ["Nom", "Gen", "Par", "Acc"];
const LOCATIVE_CASES: [&str; 8] = ["Ine", "Ela", "Ill", "Ade", "Abl", "All", "Ess", "Tra"];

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
        let mut seen = HashSet::new();
        let mut distinct: Vec<_> =
            sentences.iter().filter(|sentence| !sentence.words.is_empty() && seen.insert(&sentence.text)).collect();
        distinct.sort_by_key(|sentence| &sentence.text);
        let mut word_count = 0;
        let fits = |sentence: &&Sentence| {
            word_count += sentence.words.len();
            word_count <= most_words
        };
        let kept: Vec<_> = shuffled(distinct, 0).into_iter().take_while(fits).collect();
        let mut data = Self::new(name.to_owned(), kept.iter().map(|sentence| &*sentence.text));
        if kept.len() < seen.len() {
            data.name += &format!(", a sample of {}", counted(kept.len(), "sentence"));
        }

        let mut words = Vec::new();
        for sentence in kept {
            for token in sentence.words.chunk_by(|a, b| a.span == b.span) {
                // The words of a contraction have no letters of their own.
                let [word] = token else { continue };
                words.push((data.example(&sentence.text, word.span.clone()), word));
            }
        }
        let features = words.iter().flat_map(|(_, word)| word.feats.split('|'));
        let keys: BTreeSet<_> = features.filter_map(|feature| feature.split_once('=')).map(|(key, _)| key).collect();
        for task in MORPHOLOGY.into_iter().chain(keys.into_iter().filter(|key| !MORPHOLOGY.contains(key))) {
            data.add_task(task, words.iter().filter_map(|(example, word)| Some((example.clone(), label(task, word)?))));
        }
        data
    }

    /// The corpus's sources, of which `annotator` tags no more than the sample needs.
    pub fn of_corpus(corpus: &Corpus, annotator: &Annotator, most_words: usize, control: &dyn Control) -> Result<Self> {
        let distinct: BTreeSet<_> = corpus.pairs.iter().map(|pair| &*pair.source).collect();
        let mut sentences = Vec::new();
        for block in shuffled(Vec::from_iter(distinct), 0).chunks(256) {
            sentences.extend(annotator.annotate(block, control)?);
            if sentences.iter().map(|sentence| sentence.words.len()).sum::<usize>() > most_words {
                break;
            }
        }
        Ok(Self::of_morphology(&format!("{}, tagged by {}", corpus.name, annotator.name), &sentences, most_words))
    }
}
