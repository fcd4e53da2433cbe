//! The margin of a correct translation over its rivals, from the least arithmetic that gives it.
//!
//! The correct translation is the *trunk*. A rival *forks* from it at the first token that differs, and runs as a
//! *branch* on the trunk's keys and values, so the source and the common start are read once. Before the fork, both
//! have the same log-probabilities, which cancel and are never computed. At the fork, the normaliser cancels too.

use std::ops::Range;

use anyhow::Result;

use super::Network;
use crate::common::control::Control;
use crate::engine::kernels::{gather, pick};
use crate::engine::model::body::{
    Capture, DecoderState, Pass, Passed, Recording, StackRecord, Step, ToScore, common_length,
};

/// A batch after its two passes. Each contest has one trunk, and a branch for each rival.
struct Forced<'a> {
    encoded: Vec<StackRecord>,
    trunks: Passed,
    branches: Passed,
    states: Vec<DecoderState<'a>>,
}

impl Network {
    /// A *contest* is two or more translations of one source under one mask, the correct one first. None may be empty.
    /// Their bases and donors must come from [`Network::record_contests`].
    pub fn margins(&self, contests: &[&[ToScore<'_>]], control: &dyn Control) -> Result<Vec<f32>> {
        // The states are kept to the end. Memory that lay free while the logits are made would go back to the system,
        // and the next batch would wait for new pages.
        let Forced { trunks, branches, states: _states, .. } = self.force_contests(contests, self.pass(control))?;
        let mut branch_rows = branches.rows.iter();
        // The rows and tokens that need log-probabilities, and those at the forks, which need only logits.
        let (mut rows, mut tokens) = (Vec::new(), Vec::new());
        let (mut fork_rows, mut fork_tokens) = (Vec::new(), Vec::new());
        for (contest, trunk_rows) in contests.iter().zip(&trunks.rows) {
            let correct = contest[0].target;
            let after_forks = &correct[first_fork(contest) + 1..];
            rows.push((&trunks.output, last(trunk_rows, after_forks.len())));
            tokens.extend(after_forks);
            for (rival, own_rows) in contest[1..].iter().zip(&mut branch_rows) {
                let fork = fork(correct, rival.target);
                let after_fork = &rival.target[fork + 1..];
                rows.push((&branches.output, last(own_rows, after_fork.len())));
                tokens.extend(after_fork);
                fork_rows.extend([last(trunk_rows, correct.len() - fork).start as u32; 2]);
                fork_tokens.extend([correct[fork], rival.target[fork]]);
            }
        }
        rows.retain(|(_, rows)| !rows.is_empty());
        let log_probs = match rows.is_empty() {
            true => Vec::new(),
            false => self.log_probs_of(&gather(rows.into_iter())?, &tokens, control)?,
        };
        let at_forks = self.scores_of(&pick(&trunks.output, fork_rows)?, &fork_tokens, control)?;

        let mut log_probs = log_probs.into_iter();
        let mut at_forks = at_forks.as_chunks().0.iter();
        let mut margins = Vec::new();
        for contest in contests {
            let (correct, first_fork) = (contest[0].target, first_fork(contest));
            let of_trunk = Vec::from_iter(log_probs.by_ref().take(correct.len() - first_fork - 1));
            let mut least = f64::INFINITY;
            for (rival, [own_score, rival_score]) in contest[1..].iter().zip(&mut at_forks) {
                let fork = fork(correct, rival.target);
                let own_rest: f64 = of_trunk[fork - first_fork..].iter().sum();
                let rival_rest: f64 = log_probs.by_ref().take(rival.target.len() - fork - 1).sum();
                let margin = own_score - rival_score + (own_rest - rival_rest);
                // `min` would hide a NaN.
                least = if margin < least || margin.is_nan() { margin } else { least };
            }
            margins.push(least as f32);
        }
        Ok(margins)
    }

    /// A recording for each translation of each contest. A rival's has only its branch.
    pub fn record_contests(&self, contests: &[&[ToScore<'_>]], control: &dyn Control) -> Result<Vec<Vec<Recording>>> {
        let pass = Pass { capture: Some(Capture::States), ..self.pass(control) };
        let Forced { encoded, trunks, branches, .. } = self.force_contests(contests, pass)?;
        let mut encoded = encoded.into_iter();
        let mut branches = branches.records.into_iter();
        let record = |(contest, trunk): (&&[ToScore<'_>], StackRecord)| {
            let mut recordings = vec![Recording::new(&contest[0], encoded.next(), trunk)];
            for (rival, branch) in contest[1..].iter().zip(&mut branches) {
                let inputs_left_out = self.shared_inputs(contest[0].target, rival.target);
                recordings.push(Recording { inputs_left_out, ..Recording::new(rival, None, branch) });
            }
            recordings
        };
        Ok(contests.iter().zip(trunks.records).map(record).collect())
    }

    /// One pass for all trunks, and one for all branches.
    fn force_contests<'a>(&self, contests: &[&[ToScore<'a>]], pass: Pass<'_>) -> Result<Forced<'a>> {
        let advance = |states: &mut [DecoderState<'_>], inputs: &[Vec<u32>]| {
            let steps = states.iter_mut().zip(inputs).map(|(state, inputs)| Step { state, inputs });
            self.body.advance(steps.collect(), pass)
        };
        let mut trunk_states = Vec::from_iter(contests.iter().map(|contest| self.body.state_for(contest[0].source)));
        let encoded = self.read_sources(&mut trunk_states, pass)?;
        if pass.capture.is_none() {
            for (state, contest) in trunk_states.iter_mut().zip(contests) {
                state.silent = first_fork(contest);
            }
        }
        let trunk_inputs = Vec::from_iter(contests.iter().map(|contest| self.inputs_for(&contest[0])));
        let trunks = advance(&mut trunk_states, &trunk_inputs)?;

        let (mut branch_states, mut branch_inputs) = (Vec::new(), Vec::new());
        for (trunk, contest) in trunk_states.into_iter().zip(contests) {
            for rival in &contest[1..] {
                let shared = self.shared_inputs(contest[0].target, rival.target);
                branch_inputs.push(self.inputs_for(rival).split_off(shared));
                branch_states.push(DecoderState {
                    memories: trunk.memories.clone(),
                    prompt_read: trunk.prompt_read,
                    len: shared,
                    ..self.body.state_for(rival.source)
                });
            }
        }
        let branches = advance(&mut branch_states, &branch_inputs)?;
        Ok(Forced { encoded, trunks, branches, states: branch_states })
    }

    /// How many inputs a branch takes over from the trunk. It keeps at least one of its own.
    fn shared_inputs(&self, correct: &[u32], rival: &[u32]) -> usize {
        // An LSTM cannot go back to the fork, so its branches share only the source.
        if self.checks_drafts() { (fork(correct, rival) + 1).min(rival.len() - 1) } else { 0 }
    }
}

/// The place of the first token that differs, or of the shorter translation's last if none does.
fn fork(correct: &[u32], rival: &[u32]) -> usize {
    common_length(correct, rival).min(correct.len().min(rival.len()) - 1)
}

fn first_fork(contest: &[ToScore<'_>]) -> usize {
    contest[1..].iter().map(|rival| fork(contest[0].target, rival.target)).min().unwrap_or(0)
}

/// Rows are counted from the end, since a body may or may not leave out those of silent inputs.
fn last(rows: &Range<usize>, count: usize) -> Range<usize> {
    rows.end - count..rows.end
}
