//! A tally: attention added up over a corpus, for every scope at once. No sentence's weights outlive its translation.

mod adding;
mod groups;
mod sentence;
mod units;

use std::collections::BTreeMap;

use super::TallyRequest;
use crate::analysis::basis::Basis;
pub use crate::analysis::scope::{Scope, ScopeInUse};
use crate::data::metrics::{Counts, Tokenize};
use crate::engine::heads::HeadId;
pub use groups::{Class, Group, Place};
pub use sentence::BIN_EDGES;
use sentence::{BINS, Steps};
pub use units::Units;

#[derive(Clone)]
pub struct Tally {
    pub request: TallyRequest,
    /// False for a script such as Chinese.
    pub has_separators: bool,
    pub groups: BTreeMap<Group, Exposure>,
    pub rows_done: usize,
    pub sentences: usize,
    /// Of the rows done, those longer than any in training, and those that cannot be translated.
    pub long_rows: usize,
    pub refused_rows: usize,
    /// For BLEU, if there are references. The second is there only if word-level attention has been switched.
    pub counts: Option<Counts>,
    pub counts_as_trained: Option<Counts>,
    tokenize: Tokenize,
    scopes: Vec<ScopeInUse>,
    steps: Steps,
    /// By scope, the steps whose top source position is a word's end.
    tops: Vec<Steps>,
    word_ends: u64,
    positions: u64,
}

/// The attention on one group.
#[derive(Clone, Default)]
pub struct Exposure {
    pub count: usize,
    /// Over sentences, occurrences times decoding steps.
    pub chances: f64,
    /// Its total, were attention the same on every token.
    pub uniform: f64,
    /// By scope.
    pub totals: Vec<f64>,
    pub bins: Vec<[u64; BINS]>,
    /// The rows where an occurrence draws the most attention from all heads.
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy)]
pub struct Example {
    pub row: usize,
    pub drawn: f32,
}

/// How often the top source position is a separator or, among subwords, a word's last piece.
#[derive(Clone, Copy, Default)]
pub struct TopShare {
    pub overall: Option<f64>,
    /// When the character being written is ordinary, and when it is a separator.
    pub ordinary: Option<f64>,
    pub separator: Option<f64>,
    /// Their share of the source positions.
    pub chance: Option<f64>,
}

impl Tally {
    pub(super) fn new(request: TallyRequest) -> Self {
        let Basis { setup, mask, corpus, .. } = &request.basis;
        let scopes = ScopeInUse::all(&setup.model, mask);
        let sources = corpus.pairs.iter().map(|pair| pair.source.as_str());
        Self {
            has_separators: Tokenize::for_target(None, sources) == Tokenize::V13a,
            groups: BTreeMap::new(),
            rows_done: 0,
            sentences: 0,
            long_rows: 0,
            refused_rows: 0,
            counts: None,
            counts_as_trained: None,
            tokenize: request.basis.experiment().tokenize,
            steps: Steps::default(),
            tops: vec![Steps::default(); scopes.len()],
            scopes,
            word_ends: 0,
            positions: 0,
            request,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.rows_done == self.request.basis.corpus.pairs.len()
    }

    pub fn reads_characters(&self) -> bool {
        self.request.basis.setup.model.word_ends.reads_characters
    }

    /// The scope's number in [`Exposure::totals`], unless all of its heads are masked.
    pub fn number_of(&self, scope: Scope) -> Option<usize> {
        self.scopes.iter().position(|in_use| in_use.scope == scope)
    }

    /// The separator or, in a script without any, the most frequent character.
    pub fn usual_group(&self) -> Group {
        let characters = self.groups.keys().filter(|group| matches!(group, Group::Class(Class::Character(_))));
        let most_frequent = characters.max_by_key(|group| self.groups[group].count);
        most_frequent.filter(|_| !self.has_separators).cloned().unwrap_or(Group::SEPARATOR)
    }

    pub fn top_share(&self, scope_number: usize) -> TopShare {
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let tops = self.tops[scope_number];
        TopShare {
            overall: share(tops.all, self.steps.all),
            ordinary: share(tops.ordinary, self.steps.ordinary),
            separator: share(tops.separator, self.steps.separator),
            chance: share(self.word_ends, self.positions),
        }
    }

    /// For each head in use, the share of its attention on the source that is on separators.
    pub fn separator_shares(&self) -> BTreeMap<HeadId, f64> {
        let separator = self.groups.get(&Group::SEPARATOR).filter(|_| self.has_separators);
        let totals = separator.into_iter().flat_map(|separator| &separator.totals);
        let shares = self.scopes.iter().zip(totals).filter_map(|(in_use, total)| match in_use.scope {
            Scope::Head(head) => Some((head, total / self.steps.all as f64)),
            _ => None,
        });
        shares.collect()
    }
}
