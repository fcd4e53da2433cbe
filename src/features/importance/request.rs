//! Everything that decides a sweep, pruning curves or a budget search, and the command that gives each again.
//!
//! A `run` adds to results of its basis's experiment, and so skips what an earlier run has swept.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::{Curves, Pass, Purpose, RankCorpus, RankedOn, Results, Search, Split, Sweep, Verdict};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::RunContext;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::heads::Edit;

const UNKNOWN_RANKING: &str = "An earlier Headscope did not record which corpus ranked these heads.";

pub struct SweepRequest {
    pub basis: Basis,
    pub passes: Vec<Pass>,
    /// Translates only under the heads that it takes to find so many of the most important. It needs all rows.
    pub top: Option<usize>,
    pub shard: Option<Shard>,
}

pub struct CurvesRequest {
    pub basis: Basis,
    pub purpose: Purpose,
    pub ranked_on: RankedOn,
    /// How many heads to mask at each point. If there are none, the purpose chooses.
    pub counts: Vec<usize>,
}

pub struct SearchRequest {
    pub basis: Basis,
    pub ranked_on: RankedOn,
    /// In BLEU.
    pub budget: f64,
}

/// What the curves and the search tell their caller on the way.
pub enum Update<'a> {
    ReadRankCorpus(&'a Corpus),
    /// The sweep has the rows that rank the heads.
    Ranked(&'a Results),
    /// The curves have more sentences, or the search has a larger mask.
    Measured(&'a Results),
}

impl SweepRequest {
    /// Of all heads and all rows.
    pub fn whole(basis: Basis, passes: Vec<Pass>) -> Self {
        Self { basis, passes, top: None, shard: None }
    }

    /// `on_block` gets the sweep so far.
    pub fn run(&self, context: RunContext<'_>, sweep: &mut Sweep, mut on_block: impl FnMut(&Sweep)) -> Result<()> {
        let mut rows = sweep.experiment.all_rows();
        if let Some(Shard { number, count }) = self.shard {
            rows.retain(|row| row % count == number - 1);
        }
        self.passes.iter().try_for_each(|&pass| match self.top {
            Some(top) if pass == Pass::Translations => sweep.find_top(context, top, &mut on_block),
            _ => sweep.extend(context, pass, &rows, &mut on_block),
        })
    }

    /// For the whole corpus.
    pub fn command(&self) -> CommandLine {
        let top = self.top.filter(|_| self.passes.contains(&Pass::Translations));
        self.basis.command("sweep").choosing("measures", self.passes.iter().copied()).with("top", top)
    }

    /// The sweep that this one, which is under means, is compared with.
    pub fn by_zeroing(&self) -> Self {
        let basis = Basis { ablation: Edit::Zero, ..self.basis.clone() };
        Self { basis, passes: self.passes.clone(), ..*self }
    }

    /// Runs both, and draws the one ranking against the other.
    pub fn command_against_zeroing(&self) -> CommandLine {
        self.command().switch("against-zeroing", true)
    }
}

impl CurvesRequest {
    /// Ranks the heads and measures the curves, which replace those that `results` have for the same purpose.
    pub fn run(&self, context: RunContext<'_>, results: &mut Results, mut tell: impl FnMut(Update<'_>)) -> Result<()> {
        let experiment = results.sweep.experiment.clone();
        let counts = self.purpose.checked_counts(&experiment, &self.counts)?;
        let other = read_rank_corpus(&self.ranked_on, context, &experiment, &mut tell)?;
        let split = match &other {
            Some(other) => Split::corpora(other, &experiment)?,
            None if self.ranked_on == RankedOn::SameSentences => Split::same(&experiment)?,
            None => Split::halves(&experiment)?,
        };
        if self.purpose == Purpose::Categories {
            results.sweep.extend(context, Pass::Translations, &experiment.all_rows(), |_| {})?;
        }
        let mut other_sweep = other.map(Sweep::new);
        let sweep = other_sweep.as_mut().unwrap_or(&mut results.sweep);
        sweep.extend(context, Pass::Translations, &split.rank_rows, |_| {})?;
        let (_, ranking) = sweep.rank(&split.rank_rows);
        tell(Update::Ranked(results));

        let mut curves = Curves::unscored(&self.ranked_on, &split, &ranking, &counts);
        curves.measure(context, &experiment, &split.score_rows, self.purpose, |so_far| {
            results.set_curves(self.purpose, so_far.clone());
            tell(Update::Measured(results));
        })?;
        results.set_curves(self.purpose, curves);
        Ok(())
    }

    pub fn command(&self) -> CommandLine {
        let name = if self.purpose == Purpose::Categories { "linguistics" } else { "prune" };
        let counts: Vec<_> = self.counts.iter().map(usize::to_string).collect();
        let counts = (!counts.is_empty()).then(|| counts.join(","));
        ranking_command(name, &self.basis, &self.ranked_on).with("counts", counts)
    }

    /// The command of the request that gave `curves`.
    pub fn repeating(basis: Basis, purpose: Purpose, curves: &Curves) -> CommandLine {
        let mut counts = curves.counts();
        if counts == purpose.usual_counts(&basis.experiment()) {
            counts.clear();
        }
        let ranked_on = curves.ranked_on.clone().unwrap_or_default();
        Self { basis, purpose, ranked_on, counts }.command().unless(curves.ranked_on.is_none(), UNKNOWN_RANKING)
    }
}

impl SearchRequest {
    /// Replaces the search that `results` have.
    pub fn run(&self, context: RunContext<'_>, results: &mut Results, mut tell: impl FnMut(Update<'_>)) -> Result<()> {
        ensure!(
            self.ranked_on != RankedOn::SameSentences,
            "a budget must be checked on sentences that the ranking never saw: leave out --same-split"
        );
        let experiment = results.sweep.experiment.clone();
        let other = read_rank_corpus(&self.ranked_on, context, &experiment, &mut tell)?;
        let found = Search::run(context, &experiment, other.as_ref(), &self.ranked_on, self.budget, |so_far| {
            results.search = Some(so_far);
            tell(Update::Measured(results));
        })?;
        results.search = Some(found);
        Ok(())
    }

    pub fn command(&self) -> CommandLine {
        ranking_command("prune", &self.basis, &self.ranked_on).with("budget", [self.budget])
    }

    /// The command of the request that gave `search`.
    pub fn repeating(basis: Basis, search: &Search) -> CommandLine {
        Self { basis, ranked_on: search.ranked_on.clone().unwrap_or_default(), budget: search.budget }
            .command()
            .unless(search.verdict == Verdict::Unchecked, "No command repeats the search of an earlier Headscope.")
            .unless(search.ranked_on.is_none(), UNKNOWN_RANKING)
    }
}

/// The same experiment on the corpus that ranks the heads, if that is another one.
fn read_rank_corpus(
    ranked_on: &RankedOn,
    context: RunContext<'_>,
    experiment: &Experiment,
    tell: &mut impl FnMut(Update<'_>),
) -> Result<Option<Experiment>> {
    let RankedOn::Corpus(RankCorpus { file, columns, limit }) = ranked_on.clone() else { return Ok(None) };
    let source = CorpusSource { file: Some(file), columns, limit, ..CorpusSource::default() };
    let corpus = source.load(&context.setup.languages())?;
    tell(Update::ReadRankCorpus(&corpus));
    Ok(Some(Experiment { corpus: corpus.into(), ..experiment.clone() }))
}

fn ranking_command(name: &str, basis: &Basis, ranked_on: &RankedOn) -> CommandLine {
    let command = basis.command(name).switch("same-split", *ranked_on == RankedOn::SameSentences);
    let (RankedOn::Corpus(other), Some(open)) = (ranked_on, &basis.source) else { return command };
    // One --columns and one --limit serve both corpora.
    command.with("rank-corpus", [other.file.display()]).unless(
        open.columns != other.columns || open.limit != other.limit,
        "For a command, open the corpus with the columns and the limit that these results were made with.",
    )
}

/// One of several equal parts of a corpus, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        parse().filter(|shard| (1..=shard.count).contains(&shard.number)).context("write it as K/N, with K from 1 to N")
    }
}
