//! The word-sense tasks, from files in MuCoW's format (Raganato, Scherrer and Tiedemann 2019).

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::data::{Example, ProbeData, Split};
use super::tasks::SENSES;
use crate::common::files::file_name;
use crate::common::wording::grouped;
use crate::data::corpus::read_lines;

/// In place of a prefix, this names the bundled files.
pub const SAMPLE: &str = "sample";

struct Candidate {
    example: Example,
    label: &'static str,
    is_subtitle: bool,
}

fn prefix_of(file: &str) -> Option<&str> {
    [".text.txt", ".key.txt", ".ref.txt"].iter().find_map(|ending| file.strip_suffix(ending))
}

fn bare_prefix(typed: &Path) -> String {
    let whole = typed.to_string_lossy();
    prefix_of(&whole).or(whole.strip_suffix('.')).unwrap_or(&whole).to_owned()
}

/// Whether `file` is named as one of MuCoW's.
pub fn are_in(file: &Path) -> bool {
    prefix_of(&file.to_string_lossy()).is_some()
}

/// The texts and the keys that `prefix`, or one of its files, stands for.
pub fn files(prefix: &Path) -> [PathBuf; 2] {
    ["text", "key"].map(|part| format!("{}.{part}.txt", bare_prefix(prefix)).into())
}

impl ProbeData {
    /// From the first `limit` lines of `PREFIX.text.txt` and `PREFIX.key.txt`.
    pub fn of_senses(prefix: &Path, limit: usize) -> Result<Self> {
        if prefix.as_os_str() == SAMPLE {
            let texts = include_str!("../../../../assets/senses.text.txt").lines().take(limit).map(str::to_owned);
            let keys = include_str!("../../../../assets/senses.key.txt").lines().map(str::to_owned);
            return Self::of_sense_lines("model-written sample", texts.collect(), keys.collect());
        }
        let name = file_name(bare_prefix(prefix).as_ref());
        let [text_file, key_file] = files(prefix);
        let texts = read_lines(&text_file)?;
        let keys = read_lines(&key_file)?;
        // Blank lines at the end of the longer file do not count.
        let is_aligned = texts.iter().skip(keys.len()).chain(keys.iter().skip(texts.len())).all(String::is_empty);
        let [text_count, key_count] = [texts.len(), keys.len()].map(grouped);
        ensure!(is_aligned, "{name}.text.txt has {text_count} lines but {name}.key.txt has {key_count}");
        Self::of_sense_lines(&name, texts.into_iter().take(limit).collect(), keys)
    }

    fn of_sense_lines(name: &str, texts: Vec<String>, keys: Vec<String>) -> Result<Self> {
        let sentences = texts.iter().filter(|text| !text.is_empty()).map(String::as_str);
        let mut data = Self::new(format!("{name} senses"), sentences);
        let mut all = Vec::new();
        let mut patterns = HashMap::new();
        for (line, (text, key)) in (1..).zip(texts.iter().zip(&keys)).filter(|(_, (_, key))| !key.is_empty()) {
            let [_, origin, word, right, wrong] = key.split('\t').map(str::trim).collect::<Vec<_>>()[..] else {
                bail!(
                    "line {line} of {name}.key.txt must have five tab-separated columns: id, origin, word, right and wrong translations"
                )
            };
            // As a whole word if it is there so, and else inside another.
            let found = [r"\b", ""].into_iter().find_map(|edge| {
                let written = format!("(?i){edge}{}{edge}", regex::escape(word));
                let pattern = patterns.entry(written).or_insert_with_key(|written| Regex::new(written).ok());
                pattern.as_ref()?.find(text).filter(|found| !found.is_empty())
            });
            let found = found.with_context(|| format!("line {line} of {name}.text.txt lacks the word \"{word}\""))?;
            for (translations, label) in [(right, "right"), (wrong, "wrong")] {
                for translation in translations.split_whitespace().map(str::to_owned) {
                    let example = Example { candidate: Some(translation), ..data.example(text, found.range()) };
                    all.push(Candidate { example, label, is_subtitle: origin.contains("sub") });
                }
            }
        }

        let in_domain = || all.iter().filter(|candidate| !candidate.is_subtitle);
        let seen: HashSet<_> = in_domain().map(|candidate| candidate.example.sentence).collect();
        let tested_on_subtitles = all.iter().filter_map(|Candidate { example, label, is_subtitle }| {
            let is_taken = if *is_subtitle { !seen.contains(&example.sentence) } else { example.split != Split::Test };
            let split = if *is_subtitle { Split::Test } else { example.split };
            is_taken.then(|| (Example { split, ..example.clone() }, label.to_string()))
        });
        let labelled = |candidate: &Candidate| (candidate.example.clone(), candidate.label.to_owned());
        let [whole, within, across] = SENSES;
        data.add_task(whole, all.iter().map(labelled));
        data.add_task(within, in_domain().map(labelled));
        data.add_task(across, tested_on_subtitles);
        Ok(data)
    }
}
