//! The word-sense tasks, from files in MuCoW's format (Raganato, Scherrer and Tiedemann 2019).

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::data::{Example, ProbeData, Split};
use crate::common::files::file_name;
use crate::data::corpus::{ensure_aligned, read_lines};

/// On the whole file; and trained on what is not subtitles, to be tested there and on subtitles.
pub const SENSE_TASKS: [&str; 3] = ["sense", "sense-in-domain", "sense-out-of-domain"];

pub struct Senses {
    name: String,
    texts: Vec<String>,
    keys: Vec<String>,
}

fn prefix_of(file: &str) -> Option<&str> {
    [".text.txt", ".key.txt", ".ref.txt"].iter().find_map(|ending| file.strip_suffix(ending))
}

fn bare_prefix(typed: &Path) -> String {
    let whole = typed.to_string_lossy();
    prefix_of(&whole).or(whole.strip_suffix('.')).unwrap_or(&whole).to_owned()
}

impl Senses {
    pub fn sample() -> Self {
        let lines = |text: &str| text.lines().map(str::to_owned).collect();
        let (texts, keys) =
            (include_str!("../../../assets/senses.text.txt"), include_str!("../../../assets/senses.key.txt"));
        Self { name: "model-written sample".to_owned(), texts: lines(texts), keys: lines(keys) }
    }

    /// Whether `file` is named as one of MuCoW's.
    pub fn are_in(file: &Path) -> bool {
        prefix_of(&file.to_string_lossy()).is_some()
    }

    /// From `PREFIX.text.txt` and `PREFIX.key.txt`. The path of one of the files serves as well.
    /// The texts and the keys that `prefix`, or one of its files, stands for.
    pub fn files(prefix: &Path) -> [PathBuf; 2] {
        ["text", "key"].map(|part| format!("{}.{part}.txt", bare_prefix(prefix)).into())
    }

    pub fn read(prefix: &Path) -> Result<Self> {
        let [texts, keys] = Self::files(prefix).map(|file| read_lines(&file));
        let (name, texts, keys) = (file_name(bare_prefix(prefix).as_ref()), texts?, keys?);
        ensure_aligned((&format!("{name}.text.txt"), &texts), (&format!("{name}.key.txt"), &keys))?;
        Ok(Self { name, texts, keys })
    }

    #[must_use]
    pub fn first(mut self, lines: usize) -> Self {
        self.texts.truncate(lines);
        self
    }

    pub fn into_data(self) -> Result<ProbeData> {
        let mut data = ProbeData::new(
            format!("{} senses", self.name),
            self.texts.iter().filter(|text| !text.is_empty()).map(String::as_str),
        );
        let (mut all, mut patterns) = (Vec::new(), HashMap::new());
        for ((text, key), line) in self.texts.iter().zip(&self.keys).zip(1..).filter(|line| !line.0.1.is_empty()) {
            let [_, origin, word, right, wrong] = key.split('\t').map(str::trim).collect::<Vec<_>>()[..] else {
                bail!(
                    "line {line} of {}.key.txt must have five tab-separated columns: id, origin, word, right and wrong translations",
                    self.name
                )
            };
            let mut find = |edge: &'static str| {
                let compile = || regex::Regex::new(&format!("(?i){edge}{}{edge}", regex::escape(word))).ok();
                patterns
                    .entry((word, edge))
                    .or_insert_with(compile)
                    .as_ref()?
                    .find(text)
                    .filter(|found| !found.is_empty())
            };
            let found = find(r"\b")
                .or_else(|| find(""))
                .with_context(|| format!("line {line} of {}.text.txt lacks the word \"{word}\"", self.name))?;
            for (candidates, label) in [(right, "right"), (wrong, "wrong")] {
                let example = |candidate: &str| Example {
                    candidate: Some(candidate.to_owned()),
                    ..data.example(text, found.range())
                };
                all.extend(
                    candidates
                        .split_whitespace()
                        .map(|candidate| (example(candidate), label.to_owned(), origin.contains("sub"))),
                );
            }
        }
        let chosen = |keep: &dyn Fn(&Example, bool) -> Option<Split>| {
            Vec::from_iter(all.iter().filter_map(|(example, label, is_out)| {
                Some((Example { split: keep(example, *is_out)?, ..example.clone() }, label.clone()))
            }))
        };
        let in_domain: HashSet<_> = all.iter().filter(|entry| !entry.2).map(|entry| entry.0.sentence).collect();
        data.add_task(SENSE_TASKS[0], chosen(&|example, _| Some(example.split)));
        data.add_task(SENSE_TASKS[1], chosen(&|example, is_out| (!is_out).then_some(example.split)));
        let across = |example: &Example, is_out| match is_out {
            true => (!in_domain.contains(&example.sentence)).then_some(Split::Test),
            false => Some(example.split).filter(|&split| split != Split::Test),
        };
        data.add_task(SENSE_TASKS[2], chosen(&across));
        Ok(data)
    }
}
