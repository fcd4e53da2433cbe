//! The Characters tab's tallies and charts, for the open model and for one beside it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::worker::Job;
use super::{Colouring, Event, ModelSource, State, Studied, Tab};
use crate::analysis::trace::Trace;
use crate::common::by_address::ByAddress;
use crate::data::corpus::Corpus;
use crate::data::metrics::Tokenize;
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadKind, HeadMask};
use crate::features::characters::figures as characters;
use crate::features::characters::figures::{ALL_MASKED, Charts};
use crate::features::characters::{Choices, Class, Group, Scope, Tally};
use crate::plot::Figure;

/// How many cross heads, around the pinned one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    Head,
    Layer,
    #[default]
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CharacterView {
    pub reach: Reach,
    pub choices: Choices,
    /// Whose weights and sentences are shown. By default, the separator's, or else the most frequent character's.
    pub group: Option<Group>,
}

/// A figure, or why there is none.
pub type Shown = Result<Arc<Figure>, &'static str>;

pub struct CharacterCharts {
    pub group: Group,
    pub totals: Shown,
    pub means: Shown,
    pub top_shares: Shown,
    pub places: Shown,
    pub distribution: Shown,
    pub against_importance: Shown,
}

pub(super) type TallyKey = (Setup, ByAddress<Corpus>, HeadMask, Choices, Tokenize);
pub(super) type ChartsKey = (ByAddress<Tally>, Scope, Option<Group>, Option<ByAddress<Studied>>);
/// A source under a mask, where it is from, the scope, and whether it is norm-weighted.
pub(super) type SentenceKey = (Setup, String, HeadMask, String, Scope, bool);

/// Arrays of two are for the open model and for the one beside it.
#[derive(Default)]
pub struct Characters {
    pub view: CharacterView,
    pub beside: Option<Setup>,
    pub(super) wanted_beside: Option<ModelSource>,
    pub(super) tallies: [Option<(TallyKey, Arc<Tally>)>; 2],
    pub(super) charts: [Option<(ChartsKey, CharacterCharts)>; 2],
    pub(super) sentences: [Option<(SentenceKey, Shown)>; 2],
}

impl State {
    /// That of the pinned head, or of the last cross layer while another kind is pinned.
    pub fn scope(&self) -> Option<Scope> {
        let head =
            self.pinned.filter(|head| head.layer.kind == HeadKind::Cross).unwrap_or(self.layout()?.first_pinned());
        Some(match self.characters.view.reach {
            Reach::Head => Scope::Head(head),
            Reach::Layer => Scope::Layer(head.layer),
            Reach::All => Scope::All,
        })
    }

    /// The model beside has the open one's beam, no mask, and all its heads.
    pub(super) fn side(&self, side: usize) -> Option<(Setup, HeadMask, Scope)> {
        let setup = self.setup()?;
        Some(match side {
            0 => (setup.clone(), self.mask.get().clone(), self.scope()?),
            _ => (
                Setup { beam: setup.beam, length_penalty: setup.length_penalty, ..self.characters.beside.clone()? },
                HeadMask::default(),
                Scope::All,
            ),
        })
    }

    fn tally_key(&self, side: usize) -> Option<TallyKey> {
        let ((setup, mask, _), table) = (self.side(side)?, self.table()?);
        Some((setup, ByAddress(table.corpus.clone()), mask, self.characters.view.choices, table.tokenize))
    }

    /// What there is so far of the current tally.
    pub fn tally(&self, side: usize) -> Option<&Arc<Tally>> {
        self.characters.tallies[side]
            .as_ref()
            .filter(|(key, _)| self.tally_key(side).as_ref() == Some(key))
            .map(|tally| &tally.1)
    }

    /// The tallies that are in view and unfinished.
    pub(super) fn wanted_tallies(&self) -> [Option<TallyKey>; 2] {
        let is_in_view =
            |side| self.tab == Tab::Characters || (side == 0 && self.chosen_colouring == Colouring::Separators);
        [0, 1].map(|side| {
            self.tally_key(side)
                .filter(|_| is_in_view(side) && !self.tally(side).is_some_and(|tally| tally.is_finished()))
        })
    }

    pub(super) fn charts_key(&self, side: usize) -> Option<ChartsKey> {
        let studied = self.studied().filter(|_| side == 0).cloned().map(ByAddress);
        Some((ByAddress(self.tally(side)?.clone()), self.side(side)?.2, self.characters.view.group.clone(), studied))
            .filter(|_| self.tab == Tab::Characters)
    }

    /// The last charts, and whether they are current.
    pub fn character_charts(&self, side: usize) -> Option<(&CharacterCharts, bool)> {
        let (key, charts) = self.characters.charts[side].as_ref().filter(|_| self.side(side).is_some())?;
        Some((charts, self.charts_key(side).as_ref() == Some(key)))
    }

    pub(super) fn sentence_key(&self, side: usize) -> Option<SentenceKey> {
        let ((setup, mask, scope), question) =
            (self.side(side)?, self.question().filter(|_| self.tab == Tab::Characters)?);
        Some((setup, question.source, mask, self.origin(), scope, self.characters.view.choices.is_norm_weighted))
    }

    /// The last picture of the open sentence, and whether it is current.
    pub fn character_picture(&self, side: usize) -> Option<(&Shown, bool)> {
        let (wanted, (key, picture)) = (self.sentence_key(side)?, self.characters.sentences[side].as_ref()?);
        Some((picture, *key == wanted))
    }
}

pub(super) fn tally_job(side: usize, key: TallyKey, begun: Option<Arc<Tally>>) -> Job {
    Box::new(move |reporter| {
        let (setup, corpus, mask, choices, tokenize) = &key;
        let send = |tally: &Tally| reporter.send(Event::Tallied(side, key.clone(), Arc::new(tally.clone())));
        match begun {
            Some(begun) => Tally::clone(&begun).finish(reporter, send),
            None => Tally::measure(setup, &corpus.0, mask, *choices, *tokenize, reporter, send),
        }
        .map(drop)
    })
}

pub(super) fn charts_job(keys: [Option<ChartsKey>; 2]) -> Job {
    Box::new(move |reporter| {
        for (side, key) in keys.into_iter().enumerate().filter_map(|(side, key)| Some((side, key?))) {
            let (ByAddress(tally), scope, group, studied) = &key;
            let most_frequent = || {
                tally
                    .groups
                    .iter()
                    .filter(|group| matches!(group.0, Group::Class(Class::Character(_))))
                    .max_by_key(|group| group.1.count)
            };
            let group = group
                .clone()
                .or_else(|| Some(most_frequent().filter(|_| !tally.has_separators)?.0.clone()))
                .unwrap_or(Group::Class(Class::Separator));
            let charts = Charts::new(tally, *scope)
                .ok_or(ALL_MASKED)
                .and_then(|charts| (tally.sentences > 0).then_some(charts).ok_or("No sentence is left to measure."));
            let shown = |make: &dyn Fn(Charts<'_>) -> characters::Charted| charts.and_then(make).map(Arc::new);
            let charts = CharacterCharts {
                totals: shown(&|charts| Ok(charts.totals())),
                means: shown(&|charts| Ok(charts.means())),
                top_shares: shown(&|charts| charts.top_shares()),
                places: shown(&|charts| charts.places()),
                distribution: shown(&|charts| charts.distribution(&group)),
                against_importance: shown(&|charts| {
                    charts.against_importance(studied.as_ref().map(|studied| studied.0.findings()))
                }),
                group,
            };
            reporter.send(Event::Charted(side, Box::new((key, charts))));
        }
        Ok(())
    })
}

pub(super) fn sentences_job(keys: [Option<SentenceKey>; 2]) -> Job {
    Box::new(move |reporter| {
        for (side, key) in keys.into_iter().enumerate().filter_map(|(side, key)| Some((side, key?))) {
            let (setup, source, mask, origin, scope, is_norm_weighted) = &key;
            let picture = match setup.source(source) {
                Ok(_) => characters::sentence(
                    &Trace::translating(setup, source, mask, reporter)?,
                    origin,
                    *scope,
                    *is_norm_weighted,
                    reporter,
                )?
                .ok_or(ALL_MASKED),
                Err(_) => Err("This model cannot take the sentence."),
            };
            reporter.send(Event::PicturedCharacters(side, Box::new((key, picture.map(Arc::new)))));
        }
        Ok(())
    })
}
