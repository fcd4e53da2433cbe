//! Everything that decides a tally over a corpus, its charts, and the picture of one sentence.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::figures::{Scoped, Shown};
use super::{Group, Scope, Tally, figures};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::trace::Trace;
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::features::importance::Studied;
use crate::plot::Figure;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    /// Each head's weights are multiplied by the lengths of their values, and then made to sum to 1.
    pub is_norm_weighted: bool,
    /// Leaves out the sentences that are longer than any that the model was trained on.
    pub short_only: bool,
}

#[derive(Clone, PartialEq)]
pub struct TallyRequest {
    pub basis: Basis,
    pub choices: Choices,
}

impl TallyRequest {
    /// The same for a second model.
    pub fn beside(&self, setup: Setup) -> Self {
        Self { basis: self.basis.beside(setup), choices: self.choices }
    }

    /// Goes on from a tally that was `begun`, if there is one. `on_block` sees it as it grows.
    pub fn run(&self, begun: Option<&Tally>, control: &dyn Control, on_block: impl Fn(&Tally)) -> Result<Tally> {
        begun.cloned().unwrap_or_else(|| Tally::new(self.clone())).finish(control, on_block)
    }

    pub fn command(&self) -> CommandLine {
        // BLEU's tokenizer is named only where the command would choose another.
        let unnamed = Basis { tokenize: None, ..self.basis.clone() };
        let basis = if self.basis.tokenize == Some(unnamed.experiment().tokenize) { &unnamed } else { &self.basis };
        let Choices { is_norm_weighted, short_only } = self.choices;
        basis.command("characters").switch("norm-weighted", is_norm_weighted).switch("short-only", short_only)
    }
}

#[derive(Clone, PartialEq)]
pub struct ChartsRequest {
    pub tally: ByAddress<Tally>,
    pub scope: Scope,
    /// Whose weights are charted, in place of [`Tally::usual_group`].
    pub group: Option<Group>,
    /// The sweep that attention is charted against.
    pub studied: Option<ByAddress<Studied>>,
}

pub struct Charts {
    pub totals: Shown,
    pub means: Shown,
    pub top_shares: Shown,
    pub places: Shown,
    pub group: Group,
    /// Of the weights on `group`.
    pub distribution: Shown,
    pub against_importance: Shown,
}

impl ChartsRequest {
    pub fn run(&self) -> Charts {
        let group = self.group.clone().unwrap_or_else(|| self.tally.usual_group());
        let findings = self.studied.as_ref().map(|studied| studied.findings());
        let scoped = Scoped::new(&self.tally, self.scope);
        Charts {
            totals: scoped.and_then(Scoped::totals),
            means: scoped.and_then(Scoped::means),
            top_shares: scoped.and_then(Scoped::top_shares),
            places: scoped.and_then(Scoped::places),
            distribution: scoped.and_then(|scoped| scoped.distribution(&group)),
            against_importance: scoped.and_then(|scoped| scoped.against_importance(findings)),
            group,
        }
    }

    /// Writes the charts that need neither a group nor a sweep.
    pub fn command(&self) -> CommandLine {
        self.tally.request.command().with("heads", [self.scope])
    }

    pub fn distribution_command(&self, group: &Group) -> CommandLine {
        match group {
            Group::Class(class) => self.command().with("character", [class.label()]),
            Group::Place(place) => self.command().choosing("position", [*place]),
        }
    }

    pub fn importance_command(&self) -> CommandLine {
        let unmasked = self.tally.request.basis.setup.model.with_removed(HeadMask::NONE);
        let is_masked = self.studied.as_ref().is_some_and(|studied| studied.experiment().base != unmasked);
        let ablation = self.studied.as_ref().map(|studied| studied.experiment().ablation.clone());
        let command = self.command().ablating(&ablation.unwrap_or_default()).switch("against-importance", true);
        command.unless(is_masked, "This sweep was made under a mask, and the command sweeps the full model.")
    }
}

#[derive(Clone, PartialEq)]
pub struct PictureRequest {
    pub setup: Setup,
    pub mask: HeadMask,
    pub source: String,
    /// Where the sentence comes from.
    pub origin: String,
    pub scope: Scope,
    pub is_norm_weighted: bool,
}

impl PictureRequest {
    pub fn run(&self, control: &dyn Control) -> Result<Shown> {
        if self.setup.source(&self.source).is_err() {
            return Ok(Err("This model cannot take the sentence."));
        }
        let trace = Trace::translating(&self.setup, &self.source, &self.mask, control)?;
        control.proceed()?;
        figures::picture(self, &trace)
    }

    pub fn command(&self, reference: &str) -> CommandLine {
        let on_model = CommandLine::new("characters", Some(&self.setup), &self.mask);
        let chosen = on_model.switch("norm-weighted", self.is_norm_weighted).with("heads", [self.scope]);
        chosen.on_sentence(&self.source, reference)
    }
}

/// The open model's picture and the second's, to be joined.
#[derive(Clone, PartialEq)]
pub struct BothRequest {
    pub requests: [PictureRequest; 2],
    pub pictures: [ByAddress<Figure>; 2],
}

impl BothRequest {
    /// `None` unless both have a picture, and of the same sentence.
    pub fn new([(open, of_open), (second, of_second)]: [(&PictureRequest, &Shown); 2]) -> Option<Self> {
        let pictures = [of_open.as_ref().ok()?, of_second.as_ref().ok()?].map(ByAddress::of);
        (open.source == second.source).then(|| Self { requests: [open.clone(), second.clone()], pictures })
    }

    pub fn run(&self) -> Result<Arc<Figure>> {
        figures::both_pictures(self).map(Arc::new).context("only heatmaps can be joined")
    }

    pub fn command(&self, reference: &str) -> CommandLine {
        let [open, second] = &self.requests;
        open.command(reference).with("beside", [second.setup.model.checkpoint.address()])
    }
}
