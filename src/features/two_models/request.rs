//! Everything that decides a comparison of two models, and the command that gives it again.

use std::sync::Arc;

use anyhow::Result;

use super::measure::{Compared, Translated, translate_corpus};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::{Progress, RunContext};
use crate::analysis::{beside, means};
use crate::common::control::Control;
use crate::data::corpus::CorpusSource;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{Edit, HeadMask};
use crate::engine::text::Tokenized;
use crate::features::importance::{Pass, Sweep, SweepRequest};

/// Both models on the corpus.
#[derive(Clone, PartialEq)]
pub struct CompareRequest {
    /// The open model's, with its mask.
    pub basis: Basis,
    pub second: Setup,
}

impl CompareRequest {
    pub fn bases(&self) -> [Basis; 2] {
        [self.basis.clone(), self.basis.beside(self.second.clone())]
    }

    pub fn setups(&self) -> [&Setup; 2] {
        [&self.basis.setup, &self.second]
    }

    /// A model whose translations are `known` is not run.
    pub fn run(&self, context: RunContext<'_>, known: [Option<Arc<Translated>>; 2]) -> Result<Compared> {
        let [open_basis, second_basis] = self.bases();
        let [open_name, second_name] = beside::names(self.setups());
        let [open, second] = known;
        let translate = |basis, name| translate_corpus(context, basis, &format!("Translating with {name}"));
        let open = open.map_or_else(|| translate(&open_basis, open_name), Ok)?;
        let second = second.map_or_else(|| translate(&second_basis, second_name), Ok)?;
        context.control.proceed()?;
        Ok(Compared::new(self.clone(), [open, second]))
    }

    pub fn command(&self) -> CommandLine {
        with_second(self.basis.command("compare"), &self.second)
    }
}

/// A sweep of each model's heads, as `sweep` makes it.
#[derive(Clone, PartialEq)]
pub struct HeadsRequest {
    pub models: CompareRequest,
    /// What is done to the second model's heads. Its means are its own, and are measured if they are not given.
    pub second_ablation: Edit,
    /// Where those then come from, in place of the corpus.
    pub mean_corpus: Option<CorpusSource>,
}

impl HeadsRequest {
    /// Goes on from the sweeps that are `known`. `on_block` sees both as they grow.
    pub fn run(
        &self,
        context: RunContext<'_>,
        known: [Option<Sweep>; 2],
        mut on_block: impl FnMut([&Sweep; 2]),
    ) -> Result<[Sweep; 2]> {
        let [open_basis, mut second_basis] = self.models.bases();
        second_basis.ablation = self.ablation_of_second(context, &second_basis)?;
        let [open_name, second_name] = beside::names(self.models.setups());
        let [open, second] = known;
        let mut open = open.unwrap_or_else(|| Sweep::new(open_basis.experiment()));
        let mut second = second.unwrap_or_else(|| Sweep::new(second_basis.experiment()));

        let stage = format!("Sweeping {open_name}, the first of two");
        sweep(context, open_basis, &stage, &mut open, |open| on_block([open, &second]))?;
        let stage = format!("Sweeping {second_name}, the second of two");
        sweep(context, second_basis, &stage, &mut second, |second| on_block([&open, second]))?;
        Ok([open, second])
    }

    fn ablation_of_second(&self, context: RunContext<'_>, second: &Basis) -> Result<Edit> {
        if self.second_ablation != Edit::Mean(None) {
            return Ok(self.second_ablation.clone());
        }
        let context = RunContext { setup: &second.setup, ..context };
        let means = match &self.mean_corpus {
            Some(source) => means::of_own_corpus(context, &means::read(source, &self.models.basis.setup)?, source),
            None => means::of_open_corpus(context, &second.corpus, second.source.as_ref()),
        };
        Ok(Edit::Mean(Some(means?)))
    }

    pub fn command(&self) -> CommandLine {
        self.models.command().switch("heads", true)
    }
}

fn sweep(
    context: RunContext<'_>,
    basis: Basis,
    stage: &str,
    sweep: &mut Sweep,
    on_block: impl FnMut(&Sweep),
) -> Result<()> {
    let request = SweepRequest::whole(basis, vec![Pass::Translations]);
    let report = &|progress| (context.report)(Progress { stage: stage.to_owned(), ..progress });
    request.run(RunContext { setup: &request.basis.setup, report, ..context }, sweep, on_block)
}

/// Both models on one sentence.
#[derive(Clone, PartialEq)]
pub struct SentenceRequest {
    pub open: Setup,
    pub mask: HeadMask,
    pub second: Setup,
    pub source: String,
    pub reference: String,
    /// Where the sentence comes from.
    pub origin: String,
}

impl SentenceRequest {
    pub fn run(&self, control: &dyn Control) -> Result<[Tokenized; 2]> {
        let open = translate_sentence(&self.open, &self.source, &self.mask, control)?;
        Ok([open, translate_sentence(&self.second, &self.source, HeadMask::NONE, control)?])
    }

    pub fn command(&self) -> CommandLine {
        let on_model = CommandLine::new("compare", Some(&self.open), &self.mask);
        with_second(on_model, &self.second).on_sentence(&self.source, &self.reference)
    }
}

pub fn translate_sentence(setup: &Setup, source: &str, mask: &HeadMask, control: &dyn Control) -> Result<Tokenized> {
    let tokens = setup.translate_one(ToTranslate::new(&setup.source(source)?.ids(), mask), control)?;
    Ok(setup.model.tokenizer.decode(&tokens))
}

/// The second model needs no other flag, since it follows the open one.
fn with_second(command: CommandLine, second: &Setup) -> CommandLine {
    command.with("beside", [second.model.checkpoint.address()])
}
