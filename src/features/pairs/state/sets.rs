//! Which contrastive set the tab is on: the bundled one, a file, or the pairs that the user has collected.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Pairs;
use crate::app::{Action, Export, Jobs, News, Runner, State, Urgency};
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::common::language::Languages;
use crate::common::wording::counted;
use crate::data::contrastive::{ContrastiveRow, ContrastiveSet};
use crate::data::corpus::CorpusSource;

pub const OWN_NAME: &str = "my pairs";

#[derive(Default)]
pub struct Sets {
    /// The default is the bundled set for the model's languages.
    source: CorpusSource,
    /// It is kept while another set is open.
    own: Arc<ContrastiveSet>,
    is_own_open: bool,
    /// A source that the user has asked for. What is open stays until it has been read.
    wanted: Option<CorpusSource>,
    reading: Runner<SetKey, Read>,
    read: Option<(SetKey, Read)>,
    /// The export that saves `own` fills this in once the file is whole.
    saved_as: Arc<OnceLock<PathBuf>>,
}

/// The languages choose the bundled set, and may choose a file's columns.
#[derive(Clone, PartialEq)]
struct SetKey {
    source: CorpusSource,
    languages: Languages,
}

type Read = Result<Arc<ContrastiveSet>, String>;

/// Why there is no set to show.
pub enum NoSet<'a> {
    NoModel,
    Reading,
    NoneBundled,
    Unreadable(&'a str),
}

/// The part of a workspace file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedSets {
    source: CorpusSource,
    own_rows: Vec<ContrastiveRow>,
    is_own_open: bool,
}

impl SavedSets {
    pub fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        for path in self.source.file.iter_mut().chain(&mut self.source.references) {
            *path = change(path);
        }
    }
}

/// The default source is the bundled set.
pub fn open_set(source: CorpusSource) -> Action {
    Action::new(|state| {
        state.notice = None;
        state.feature_mut::<Pairs>().sets.wanted = Some(source);
    })
}

pub fn open_own_set() -> Action {
    Action::on(|pairs: &mut Pairs| pairs.sets.open_own(pairs.sets.own.clone()))
}

/// Adds to the user's own pairs, and opens those.
pub fn add_pair(row: ContrastiveRow) -> Action {
    Action::new(|state| {
        let sets = &mut state.feature_mut::<Pairs>().sets;
        if let Some(refusal) = sets.refusal_of(&row) {
            return state.report(refusal);
        }
        sets.open_own(own_set([&sets.own.rows[..], &[row]].concat()));
        let count = counted(sets.own.rows.len(), "pair");
        state.inform(format!("Added to {OWN_NAME}, under Pairs: {count} so far"));
    })
}

pub fn remove_pair(row: ContrastiveRow) -> Action {
    Action::on(move |pairs: &mut Pairs| {
        let others = pairs.sets.own.rows.iter().filter(|&other| *other != row);
        pairs.sets.open_own(own_set(others.cloned().collect()));
    })
}

/// Writes the user's own pairs and then opens the file, which a command can name.
pub fn save_own_set(path: PathBuf) -> Action {
    Action::new(|state| {
        let sets = &mut state.feature_mut::<Pairs>().sets;
        sets.open_own(sets.own.clone());
        let own = sets.own.clone();
        let saved_as = sets.saved_as.clone();
        let file = Some(path.clone());
        let write = move |_: &dyn Control| {
            own.write_tsv(&path)?;
            Ok(format!("Saved {}", saved_as.get_or_init(|| path.clone()).display()))
        };
        state.queue_export(Export::OfFeature { file, write: Box::new(write) });
    })
}

fn own_set(rows: Vec<ContrastiveRow>) -> Arc<ContrastiveSet> {
    Arc::new(ContrastiveSet { name: OWN_NAME.to_owned(), rows, ..ContrastiveSet::default() })
}

impl Sets {
    pub fn open(&self, state: &State) -> Result<ByAddress<ContrastiveSet>, NoSet<'_>> {
        let wanted = self.key_of(&self.source, state).ok_or(NoSet::NoModel)?;
        if self.is_own_open {
            return Ok(ByAddress::of(&self.own));
        }
        match self.read.as_ref().filter(|(key, _)| *key == wanted) {
            None => Err(NoSet::Reading),
            Some((_, Ok(set))) => Ok(ByAddress::of(set)),
            Some((_, Err(_))) if self.source.is_demo() => Err(NoSet::NoneBundled),
            Some((_, Err(cause))) => Err(NoSet::Unreadable(cause)),
        }
    }

    /// That of the open set. The user's own has none.
    pub fn source(&self) -> Option<&CorpusSource> {
        Some(&self.source).filter(|_| !self.is_own_open)
    }

    pub fn own_rows(&self) -> &[ContrastiveRow] {
        &self.own.rows
    }

    pub fn is_opening(&self) -> bool {
        self.wanted.is_some()
    }

    /// Why `row` cannot join the user's own pairs, if it cannot.
    pub fn refusal_of(&self, row: &ContrastiveRow) -> Option<String> {
        let repeated = self.own.rows.contains(row).then(|| format!("This pair is in {OWN_NAME} already"));
        row.fault().map(|fault| format!("A pair with {fault} cannot be scored")).or(repeated)
    }

    /// Without any rows, the set from before comes back.
    fn open_own(&mut self, own: Arc<ContrastiveSet>) {
        self.is_own_open = !own.rows.is_empty();
        self.own = own;
        self.wanted = None;
        // A file that is still being written may lack this change, and so must not take its place.
        self.saved_as = Arc::default();
    }

    fn key_of(&self, source: &CorpusSource, state: &State) -> Option<SetKey> {
        Some(SetKey { source: source.clone(), languages: state.setup()?.languages() })
    }

    /// Returns why the set that the user asked for did not open, if it has just failed to.
    pub(super) fn follow(&mut self, state: &State, jobs: &Jobs, is_needed: bool) -> Option<String> {
        if let Some(file) = self.saved_as.get().cloned() {
            self.wanted = Some(CorpusSource::files(&[file]));
            self.saved_as = Arc::default();
        }
        let is_unread = is_needed && matches!(self.open(state), Err(NoSet::Reading));
        let source = self.wanted.as_ref().or(is_unread.then_some(&self.source));
        let wanted = source.and_then(|source| self.key_of(source, state));
        let all_news = self.reading.follow(jobs, Urgency::Files, wanted.clone(), |key, _| {
            Ok(ContrastiveSet::load(&key.source, &key.languages).map(Arc::new).map_err(|error| format!("{error:#}")))
        });
        let read = match all_news.into_iter().next_back()? {
            News::Partial(read) | News::Done(read) => read,
            News::Failed => Err("the set could not be read".to_owned()),
        };
        if let Some(asked) = self.wanted.take() {
            match read {
                Err(cause) if !asked.is_demo() => return Some(cause),
                _ => self.source = asked,
            }
            self.is_own_open = false;
        }
        self.read = wanted.zip(Some(read));
        None
    }

    pub(super) fn saved(&self) -> SavedSets {
        SavedSets { source: self.source.clone(), own_rows: self.own.rows.clone(), is_own_open: self.is_own_open }
    }

    pub(super) fn restored(SavedSets { source, mut own_rows, is_own_open }: SavedSets) -> Self {
        own_rows.retain(|row| row.fault().is_none());
        let is_own_open = is_own_open && !own_rows.is_empty();
        Self { source, own: own_set(own_rows), is_own_open, ..Self::default() }
    }
}
