//! Which sentences rank the heads, and which score the masks. Using the same for both flatters pruning.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize, Serializer};

use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::shuffled;
use crate::common::wording::{counted, grouped};

/// With fewer sentences to check a budget on, the bootstrap misses the rare ones that a mask ruins.
pub const FEWEST_CHECKED: usize = 100;
/// More would hardly narrow a bound, since the new text's own noise is then most of it.
const MOST_CHECKED: usize = 4000;
/// For a budget, a tenth of the corpus ranks the heads, within these limits. Gradients settle on few sentences.
const FEWEST_RANKED: usize = 64;
const MOST_RANKED: usize = 256;
const SPLIT_SEED: u64 = 2024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RankedOn {
    /// A part of the corpus that is not scored.
    #[default]
    OtherPart,
    SameSentences,
    Corpus(RankCorpus),
}

impl RankedOn {
    pub fn one_corpus(same_split: bool) -> Self {
        if same_split { Self::SameSentences } else { Self::OtherPart }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankCorpus {
    /// As it was typed.
    #[serde(serialize_with = "as_text")]
    pub file: PathBuf,
    pub columns: Vec<usize>,
    pub limit: Option<usize>,
}

/// Serde would refuse a path that is not UTF-8, and the results would be lost.
fn as_text<S: Serializer>(file: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&file.display())
}

pub struct Split {
    pub rank_rows: Vec<usize>,
    pub score_rows: Vec<usize>,
    /// For a caption.
    pub description: String,
}

impl Split {
    pub fn halves(experiment: &Experiment) -> Result<Self> {
        let name = &experiment.corpus.name;
        let rows = shuffled(scorable(experiment)?, SPLIT_SEED);
        ensure!(
            rows.len() > 1,
            "holding sentences out needs at least 2 with a reference, and {name} has 1; --same-split holds none out"
        );
        // A source that is in the corpus twice stays on one side.
        let ranked = sources(experiment, &rows[..rows.len() / 2]);
        let (rank_rows, score_rows): (Vec<_>, Vec<_>) =
            rows.iter().partition(|&&row| ranked.contains(&experiment.corpus.pairs[row].source));
        ensure!(!score_rows.is_empty(), "{name} has too few different sentences to hold any out");
        let ranked = counted(rank_rows.len(), "sentence");
        let description = format!("Ranked on {ranked} and scored on the other {}.", grouped(score_rows.len()));
        Ok(Self { rank_rows, score_rows, description })
    }

    pub fn same(experiment: &Experiment) -> Result<Self> {
        let rows = scorable(experiment)?;
        let description =
            format!("Ranked and scored on the same {}, which flatters pruning.", counted(rows.len(), "sentence"));
        Ok(Self { rank_rows: rows.clone(), score_rows: rows, description })
    }

    pub fn corpora(ranked_on: &Experiment, scored_on: &Experiment) -> Result<Self> {
        let rank_rows = scorable(ranked_on)?;
        let score_rows = scorable(scored_on)?;
        let ranked = sources(ranked_on, &rank_rows);
        let shared = scored_on.pairs(&score_rows).into_iter().filter(|pair| ranked.contains(&pair.source)).count();
        let overlap = if shared > 0 { format!(", of which {shared} were also ranked on") } else { String::new() };
        let ranked = counted_in(ranked_on, &rank_rows);
        let description = format!("Ranked on {ranked} and scored on {}{overlap}.", grouped(score_rows.len()));
        Ok(Self { rank_rows, score_rows, description })
    }

    /// No source is there twice, since a repeat is no new evidence. The description tells of the ranking alone.
    pub fn for_budget<'a>(rank_corpus: Option<&'a Experiment>, experiment: &'a Experiment) -> Result<Self> {
        let mut seen = HashSet::new();
        let mut unseen_rows = |experiment: &'a Experiment| {
            let mut rows = shuffled(experiment.rows_with_references(), SPLIT_SEED);
            rows.retain(|&row| seen.insert(&experiment.corpus.pairs[row].source));
            rows
        };
        let ranked_on = rank_corpus.unwrap_or(experiment);
        let mut rank_rows = unseen_rows(ranked_on);
        let ranked = (rank_rows.len() / 10).clamp(FEWEST_RANKED, MOST_RANKED).min(rank_rows.len() / 2);
        let mut score_rows = if rank_corpus.is_some() { unseen_rows(experiment) } else { rank_rows.split_off(ranked) };
        score_rows.truncate(MOST_CHECKED);
        ensure!(
            !rank_rows.is_empty() && !score_rows.is_empty(),
            "a budget needs sentences with a reference to rank on, and at least {FEWEST_CHECKED} others to check on"
        );
        let description = format!("Ranked by gradient on {}", counted_in(ranked_on, &rank_rows));
        Ok(Self { rank_rows, score_rows, description })
    }
}

fn counted_in(experiment: &Experiment, rows: &[usize]) -> String {
    format!("{} of {}", counted(rows.len(), "sentence"), experiment.corpus.name)
}

fn scorable(experiment: &Experiment) -> Result<Vec<usize>> {
    let rows = experiment.rows_with_references();
    let name = &experiment.corpus.name;
    ensure!(!rows.is_empty(), "pruning needs at least 1 sentence with a reference, and {name} has 0");
    Ok(rows)
}

fn sources<'a>(experiment: &'a Experiment, rows: &[usize]) -> HashSet<&'a String> {
    experiment.pairs(rows).into_iter().map(|pair| &pair.source).collect()
}
