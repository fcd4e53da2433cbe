//! The Characters tab's tallies and charts, for the open model and for one beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::figures::{self as characters, ALL_MASKED, Charts};
use super::{Choices, Class, Group, Scope, Separators, TAB, Tally};
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::Progress;
use crate::analysis::trace::Trace;
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, ModelSource, News, Replaced, Restoring, Runner, Saved, SavedModel,
    Slot, Snapshot, State, Tab, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::data::metrics::Tokenize;
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadKind, HeadMask};
use crate::features::importance::{Importance, Studied};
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

#[derive(Default)]
pub struct Characters {
    pub view: CharacterView,
    pub beside: Option<Setup>,
    wanted_beside: Option<ModelSource>,
    opening_beside: Runner<ModelSource, Setup>,
    /// For the open model, and for the one beside it.
    sides: [Side; 2],
}

#[derive(Default)]
struct Side {
    tally: Slot<TallyKey, Arc<Tally>>,
    charts: Slot<ChartsKey, CharacterCharts>,
    picture: Slot<SentenceKey, Shown>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    beside: Option<SavedModel>,
    characters: (Reach, Choices),
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        if let Some(model) = &mut self.beside {
            model.change_path(change);
        }
    }
}

/// A second model, or none.
pub fn open_beside(source: Option<ModelSource>) -> Action {
    Action::new(|state| match source {
        Some(source) => {
            state.notice = None;
            state.feature_mut::<Characters>().wanted_beside = Some(source);
        }
        None => state.feature_mut::<Characters>().set_beside(None),
    })
}

pub fn cancel_opening() -> Action {
    Action::on(|characters: &mut Characters| characters.wanted_beside = None)
}

pub fn view_characters(view: CharacterView) -> Action {
    Action::on(|characters: &mut Characters| characters.view = view)
}

impl Characters {
    fn set_beside(&mut self, setup: Option<Setup>) {
        self.beside = setup;
        self.wanted_beside = None;
        self.sides[1] = Side::default();
    }

    /// That of the model beside, while it opens.
    pub fn opening(&self) -> Option<&Progress> {
        self.opening_beside.progress()
    }

    /// That of the pinned head, or of the last cross layer while another kind is pinned.
    fn scope(&self, state: &State) -> Option<Scope> {
        let head =
            state.pinned.filter(|head| head.layer.kind == HeadKind::Cross).unwrap_or(state.layout()?.first_pinned());
        Some(match self.view.reach {
            Reach::Head => Scope::Head(head),
            Reach::Layer => Scope::Layer(head.layer),
            Reach::All => Scope::All,
        })
    }

    /// The model beside has the open one's beam, no mask, and all its heads.
    fn side(&self, state: &State, side: usize) -> Option<(Setup, HeadMask, Scope)> {
        let setup = state.setup()?;
        Some(match side {
            0 => (setup.clone(), state.mask.get().clone(), self.scope(state)?),
            _ => (
                Setup { beam: setup.beam, length_penalty: setup.length_penalty, ..self.beside.clone()? },
                HeadMask::default(),
                Scope::All,
            ),
        })
    }

    fn tally_key(&self, state: &State, side: usize) -> Option<TallyKey> {
        let ((setup, mask, _), table) = (self.side(state, side)?, state.table()?);
        Some((setup, ByAddress(table.corpus.clone()), mask, self.view.choices, table.tokenize))
    }

    /// What there is so far of the current tally.
    pub fn tally(&self, state: &State, side: usize) -> Option<&Arc<Tally>> {
        self.sides[side].tally.current(self.tally_key(state, side))
    }

    fn charts_key(&self, state: &State, side: usize) -> Option<ChartsKey> {
        let studied = state.feature::<Importance>().studied(state).filter(|_| side == 0).map(ByAddress::of);
        Some((ByAddress::of(self.tally(state, side)?), self.side(state, side)?.2, self.view.group.clone(), studied))
            .filter(|_| state.tab == TAB)
    }

    /// The last charts, and whether they are current.
    pub fn character_charts(&self, state: &State, side: usize) -> Option<(&CharacterCharts, bool)> {
        self.side(state, side)?;
        self.sides[side].charts.latest(self.charts_key(state, side)).map(|latest| (latest.value, latest.is_current))
    }

    fn sentence_key(&self, state: &State, side: usize) -> Option<SentenceKey> {
        let ((setup, mask, scope), question) =
            (self.side(state, side)?, state.question().filter(|_| state.tab == TAB)?);
        Some((setup, question.source, mask, state.origin(), scope, self.view.choices.is_norm_weighted))
    }

    /// The last picture of the open sentence, and whether it is current.
    pub fn character_picture(&self, state: &State, side: usize) -> Option<(&Shown, bool)> {
        let wanted = self.sentence_key(state, side)?;
        self.sides[side].picture.latest(Some(wanted)).map(|latest| (latest.value, latest.is_current))
    }

    fn follow_side(&mut self, state: &State, jobs: &Jobs, side: usize) {
        let is_in_view = state.tab == TAB || (side == 0 && state.has_chosen(&Separators));
        let begun = self.tally(state, side).cloned();
        let is_finished = begun.as_ref().is_some_and(|tally| tally.is_finished());
        let wanted = self.tally_key(state, side).filter(|_| is_in_view && !is_finished);
        self.sides[side].tally.follow(
            jobs,
            Urgency::Corpus,
            wanted,
            move |(setup, corpus, mask, choices, tokenize), reporter| {
                let send = |tally: &Tally| reporter.send(Arc::new(tally.clone()));
                match begun {
                    Some(begun) => Tally::clone(&begun).finish(reporter, send),
                    None => Tally::measure(&setup, &corpus, &mask, choices, tokenize, reporter, send),
                }
                .map(Arc::new)
            },
        );
        let wanted = self.charts_key(state, side);
        self.sides[side].charts.follow(jobs, Urgency::View, wanted, |key, _| Ok(charts(key)));
        let wanted = self.sentence_key(state, side);
        self.sides[side].picture.follow(jobs, Urgency::View, wanted, |key, reporter| picture(key, reporter));
    }

    fn characters_command(&self, state: &State, side: usize) -> CommandLine {
        let Some((setup, mask, _)) = self.side(state, side) else {
            return CommandLine::new("characters", None, state.mask.get());
        };
        CommandLine::new("characters", Some(&setup), &mask).switch("norm-weighted", self.view.choices.is_norm_weighted)
    }

    pub(super) fn tally_command(&self, state: &State, side: usize) -> CommandLine {
        let knows_length = self.side(state, side).is_some_and(|(setup, ..)| setup.model.longest_trained.is_some());
        let command =
            self.characters_command(state, side).switch("short-only", self.view.choices.short_only && knows_length);
        let Some(open) = state.corpus.as_ref().filter(|_| side > 0) else {
            return command.on_corpus(state.corpus_source()).choosing("tokenize", state.tokenize);
        };
        // By itself, the second model might choose other columns for its languages.
        let source =
            open.source.clone().map(|source| CorpusSource { columns: open.corpus.preview.chosen.clone(), ..source });
        command.on_corpus(source.as_ref()).choosing("tokenize", state.table().map(|table| table.tokenize))
    }

    fn character_figures(&self, state: &State, side: usize) -> Vec<Exportable> {
        let picture =
            self.character_picture(state, side).filter(|picture| picture.1).and_then(|picture| picture.0.clone().ok());
        let scope = self.side(state, side).map(|side| side.2);
        let mut found = Exportable::all(
            picture,
            &self
                .characters_command(state, side)
                .with("heads", scope)
                .on_sentence(&state.sentence.source, &state.sentence.reference),
        );
        if let Some((charts, true)) = self.character_charts(state, side)
            && self.tally(state, side).is_some_and(|tally| tally.is_finished())
        {
            let command = self.tally_command(state, side).with("heads", scope);
            let of_group = match &charts.group {
                Group::Class(class) => command.clone().with("character", [class.label()]),
                Group::Place(place) => command.clone().choosing("position", [*place]),
            };
            let usual = [&charts.totals, &charts.means, &charts.top_shares, &charts.places];
            found.extend(Exportable::all(usual.into_iter().flatten().cloned(), &command));
            found.extend(Exportable::all(charts.distribution.clone(), &of_group));
            found.extend(Exportable::all(
                charts.against_importance.clone(),
                &command.switch("against-importance", true),
            ));
        }
        found
    }
}

impl Feature for Characters {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let options = state.options.clone();
        let all_news =
            self.opening_beside.follow(jobs, Urgency::Files, self.wanted_beside.clone(), move |source, reporter| {
                source.open(&options.library, reporter)
            });
        for news in all_news {
            self.wanted_beside = None;
            if let News::Done(setup) = news {
                self.set_beside(Some(setup));
            }
        }
        self.follow_side(state, jobs, 0);
        self.follow_side(state, jobs, 1);
        Vec::new()
    }

    fn forget(&mut self, replaced: Replaced) {
        if replaced == Replaced::Model {
            self.sides[0] = Side::default();
        }
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        vec![Arc::new(Separators)]
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        [grid, self.character_figures(state, 0), self.character_figures(state, 1)].concat()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings {
            beside: self.beside.as_ref().map(SavedModel::of),
            characters: (self.view.reach, self.view.choices),
        });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        let Settings { beside, characters: (reach, choices) } = file.settings()?;
        self.view = CharacterView { reach, choices, group: None };
        match beside.map(|saved| file.open_model(&saved)).transpose() {
            Ok(opened) => self.beside = opened.map(|opened| opened.setup),
            Err(error) => file.error = Some(format!("the model beside is not shown: {error:#}")),
        }
        Ok(())
    }
}

fn charts(key: ChartsKey) -> CharacterCharts {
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
    CharacterCharts {
        totals: shown(&|charts| Ok(charts.totals())),
        means: shown(&|charts| Ok(charts.means())),
        top_shares: shown(&|charts| charts.top_shares()),
        places: shown(&|charts| charts.places()),
        distribution: shown(&|charts| charts.distribution(&group)),
        against_importance: shown(&|charts| {
            charts.against_importance(studied.as_ref().map(|studied| studied.0.findings()))
        }),
        group,
    }
}

fn picture(
    (setup, source, mask, origin, scope, is_norm_weighted): SentenceKey,
    control: &dyn Control,
) -> Result<Shown> {
    if setup.source(&source).is_err() {
        return Ok(Err("This model cannot take the sentence."));
    }
    let trace = Trace::translating(&setup, &source, &mask, control)?;
    Ok(characters::sentence(&trace, &origin, scope, is_norm_weighted, control)?.map(Arc::new).ok_or(ALL_MASKED))
}
