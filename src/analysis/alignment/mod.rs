//! Word alignment from attention: each target word is linked to the source word that it attends to most.
//!
//! For any recording, `WordAttention::of_recording(..)?.links(Method::Vote)` gives links between the
//! words that the window shows. A sentence's links depend on no other sentence.

mod gloss;
mod vote;
mod words;

use anyhow::{Context, Result, ensure};

use super::attention::RowLabel;
use super::scope::{Scope, ScopeInUse};
use crate::data::links::{Link, Links};
use crate::engine::decode::Translator;
use crate::engine::heads::HeadMask;
use crate::engine::model::Recording;
use crate::engine::text::Tokenized;
pub use gloss::{Gloss, glosses};
pub use words::{LinkedWord, Splitting};

/// Whose attention decides the links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// All heads in use, each as far as this sentence shows it to align. The file `vote.rs` says how.
    Vote,
    /// The plain mean of the heads in use.
    Mean { scope: Scope, rows: RowLabel },
}

impl Method {
    /// Fails unless it has a head to read.
    pub fn check(self, model: &Translator, mask: &HeadMask) -> Result<()> {
        let layout = model.layout();
        let scope = self.scope();
        ensure!(
            layout.heads().any(|head| scope.contains(head, layout)),
            "this model has no {scope} among the {} heads, which read its source",
            layout.source_kind().code()
        );
        find_in_use(&ScopeInUse::all(model, mask), scope).map(|_| ())
    }

    fn scope(self) -> Scope {
        match self {
            Self::Vote => Scope::All,
            Self::Mean { scope, .. } => scope,
        }
    }
}

fn find_in_use(in_use: &[ScopeInUse], scope: Scope) -> Result<&ScopeInUse> {
    in_use.iter().find(|in_use| in_use.scope == scope).with_context(|| match scope {
        Scope::All => "no words can be aligned, since every head that reads the source is masked".to_owned(),
        _ => format!("no words can be aligned by {scope}, which is masked"),
    })
}

/// One sentence's attention from target words to source words, for every head that reads the source.
pub struct WordAttention {
    pub source: Vec<LinkedWord>,
    pub target: Vec<LinkedWord>,
    /// By [`RowLabel`]: heads x target words x source words.
    weights: [Vec<f32>; 2],
    head_count: usize,
    in_use: Vec<ScopeInUse>,
}

impl WordAttention {
    pub fn of_recording(
        model: &Translator,
        source: &Tokenized,
        target: &Tokenized,
        recording: &Recording,
        splitting: Splitting,
    ) -> Result<Self> {
        let layout = model.layout();
        let head_count = layout.heads().filter(|&head| Scope::All.contains(head, layout)).count();
        let by_token = model.network.cross_attention(recording, false)?;
        let steps = Vec::from_iter(by_token.chunks(head_count * source.tokens.len()));
        let mut attention = Self {
            source: words::of_source(source, splitting, model),
            target: words::of_target(target, splitting),
            weights: Default::default(),
            head_count,
            in_use: ScopeInUse::all(model, &recording.mask),
        };
        attention.weights = RowLabel::ALL.map(|rows| attention.merged(&steps, source.tokens.len(), rows));
        Ok(attention)
    }

    pub fn links(&self, method: Method) -> Result<Links> {
        let in_use = find_in_use(&self.in_use, method.scope())?;
        if self.map_size() == 0 {
            return Ok(Links::new());
        }
        let mut buffer = vec![0.0; self.map_size()];
        Ok(match method {
            // An LSTM's lone attention is there to choose the next word, and has no others to outvote it.
            Method::Vote if self.head_count == 1 => self.top_links(self.map(0, RowLabel::Predicted)),
            Method::Vote => {
                let maps = in_use.heads.iter().map(|&head| RowLabel::ALL.map(|rows| self.map(head, rows)));
                self.top_links(&vote::tally(maps, self.target.len(), self.source.len()))
            }
            Method::Mean { rows, .. } => self.top_links(in_use.mean_row(&self.weights[rows as usize], &mut buffer)),
        })
    }

    /// The pieces of a source word add up, and those of a target word are averaged.
    fn merged(&self, steps: &[&[f32]], source_tokens: usize, rows: RowLabel) -> Vec<f32> {
        let mut merged = vec![0.0; self.head_count * self.map_size()];
        for (number, word) in self.target.iter().enumerate() {
            // The last token of an output that was cut short is never an input.
            let own_steps = Vec::from_iter(word.tokens.iter().filter_map(|&token| steps.get(rows.step_of(token))));
            for step in &own_steps {
                for (head, weights) in step.chunks(source_tokens).enumerate() {
                    let cells = &mut merged[head * self.map_size() + number * self.source.len()..];
                    for (cell, key) in cells.iter_mut().zip(&self.source) {
                        *cell += key.tokens.iter().map(|&token| weights[token]).sum::<f32>() / own_steps.len() as f32;
                    }
                }
            }
        }
        merged
    }

    fn map_size(&self) -> usize {
        self.target.len() * self.source.len()
    }

    fn map(&self, head: usize, rows: RowLabel) -> &[f32] {
        &self.weights[rows as usize][head * self.map_size()..][..self.map_size()]
    }

    /// The first of equals wins. A word that gives the source no weight at all has no link.
    fn top_links(&self, map: &[f32]) -> Links {
        let link = |(target, row): (usize, &[f32])| {
            let top = row.iter().copied().fold(0.0, f32::max);
            let source = row.iter().position(|&weight| weight == top && top > 0.0)?;
            Some(Link { source, target })
        };
        map.chunks(self.source.len()).enumerate().filter_map(link).collect()
    }
}
